"""One SELECT that adds the total, the prediction and the risk to each row of a table.

A column may hold typed values or text. A cell that `predict` would refuse makes the total NULL.
"""

import string
from collections.abc import Iterable
from datetime import date, timedelta

from ermsolve.basics.errors import InputError
from ermsolve.basics.text import printable
from ermsolve.core.additive import Term
from ermsolve.deployment.model import Model, comparison, missing_numbers, missing_words, spellings
from ermsolve.tables.column import MISSING, Column

_TARGET = "SQL"
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # as in SQLite
_DOUBLE = "DOUBLE PRECISION"
_NEWLINE = "\0"  # stands for one within a user's text until the query is laid out


def written(model: Model) -> bytes:
    model.check_cells(_TARGET)
    form, (negative, positive) = model.form, map(_text, model.labels)
    total = _sum([_part(model, column) for column in model.columns.values()], model)
    test = f">= {model.least}" if form.points else "> 0"
    added = [
        f"CASE WHEN total {test} THEN {positive} WHEN total IS NOT NULL THEN {negative} END"
        " AS prediction"
    ]
    if risks := model.risks():
        lines = "".join(f"\n  WHEN {t} THEN {risk:.16e}" for t, risk in risks.items())
        added.append(f"CASE total{lines}\nEND AS risk")
    table = ".".join(map(_name, model.table.split(".")))
    # The total comes first, so that a column of the table with that name cannot take its place.
    inner = f"SELECT\n{_indented(total)} AS total,\n  t.*\nFROM {table} AS t"
    selected = ",\n".join([*added, "scored.*"])
    text = (
        f"-- {model.verdict}.\n"
        "-- The total is NULL for a row with a value that the rule cannot read.\n"
        f"SELECT\n{_indented(selected)}\nFROM (\n{_indented(inner)}\n) AS scored;\n"
    )
    return text.replace(_NEWLINE, "\n").encode()


def _indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.split("\n"))


def _sum(parts: list[str], model: Model) -> str:
    if model.form.points:
        return "\n+ ".join(parts) or "0"
    names = [f"term{k}" for k in range(1, len(parts) + 1)]
    total = " + ".join([*names, constant := _number(model.form.constant)])
    if not parts:
        return total
    sizes = " + ".join(f"ABS({name})" for name in [*names, constant])
    terms = ",\n".join(f"{part} AS {name}" for part, name in zip(parts, names, strict=True))
    return (
        "(\n  -- Within rounding of 0, a row is on the boundary.\n"
        f"  SELECT CASE WHEN ABS({total}) <= {model.rounding:.2e} * ({sizes})\n"
        f"    THEN 0 ELSE {total} END\n"
        f"  FROM (SELECT\n{_indented(_indented(terms))}\n  ) AS terms\n)"
    )


def _part(model: Model, column: Column) -> str:
    """What one column adds. `cell` is its text, and `x` its value or NULL if it is missing."""
    if column.thousands == ".":
        raise model.refuse(_TARGET, column, "has points between thousands")
    terms = model.terms_of(column)
    if column.kind == "date" and not model.form.points:
        raise model.refuse(_TARGET, column, "has dates, whose arithmetic is not portable")
    source = f"t.{_name(column.name)}"
    cell = f"COALESCE(TRIM(CAST({source} AS VARCHAR(1000))), '')"
    reading = {"number": _as_number, "date": _as_date}.get(column.kind, _as_category)
    value, readable = reading(column, terms, source)
    added = "\n+ ".join(f"{_term(column, term)}  -- {printable(term.words)}" for term in terms)
    rows = f"SELECT cell, {value} AS x\nFROM (SELECT {cell} AS cell) AS stored"
    if codes := missing_numbers(column) if column.kind in ("number", "date") else []:
        listed = ", ".join(map(_day if column.kind == "date" else _number, codes))
        kept = f"WHERE {readable}\n"
        rows = (
            f"SELECT CASE WHEN x IN ({listed}) THEN NULL ELSE x END AS x\n"
            f"FROM (\n{_indented(rows)}\n) AS parsed\n{kept}"
        ).rstrip()
        readable = ""
    known = "" if model.form.points else "x IS NOT NULL"
    if where := " AND ".join(filter(None, [readable, known])):
        where = f"WHERE {where}\n"
    query = f"SELECT\n{_indented(added)}\nFROM (\n{_indented(rows)}\n) AS reading\n{where}"
    return f"(\n{_indented(query.rstrip())}\n)"


def _as_number(column: Column, _: list[Term], source: str) -> tuple[str, str]:
    digits = "cell"
    for mark in filter(None, (column.prefix.strip(), column.suffix.strip(), column.thousands)):
        digits = f"REPLACE({digits}, {_text(mark)}, '')"
    digits = f"REPLACE({digits}, ',', '.')" if column.decimal == "," else digits
    numeral = f"LTRIM(LOWER(TRIM({digits})), '0123456789.e+-') = ''"
    numeral += f" AND LTRIM({digits}, '.eE+-') <> ''"
    if column.unit == "%":  # a bare 8.5 could be 8.5% or 850%
        share = f"CAST(TRIM({digits}) || 'e-2' AS {_DOUBLE})"
        cases = [f"cell <> REPLACE(cell, '%', '') AND {numeral} THEN {share}"]
        cases.append("cell IN ('0', '0.0') THEN 0")
    else:
        cases = [f"LOWER(cell) = '{word}' THEN {k}" for k, word in enumerate(("false", "true"))]
        cases.append(f"NOT ({numeral}) THEN NULL")
        if digits != "cell":
            cases.append(f"cell <> {digits} THEN CAST({digits} AS {_DOUBLE})")
        if column.binary:  # it may be stored as a boolean, which PostgreSQL casts only to text
            return _value(column, [*cases, f"cell <> '' THEN CAST(cell AS {_DOUBLE})"])
        # The text of a 4-byte float is its short decimal, but SQLite's text of a double is rounded.
        cases.append(f"CAST(cell AS REAL) = CAST({source} AS REAL) THEN CAST(cell AS {_DOUBLE})")
        cases.append(f"cell <> '' THEN CAST({source} AS {_DOUBLE})")
    return _value(column, cases)


def _as_date(column: Column, _: list[Term], __: str) -> tuple[str, str]:
    day = "SUBSTR(cell, 1, 10)"
    iso = f"cell LIKE '____-__-__%' AND LTRIM({day}, '0123456789-') = '' THEN {day}"
    return _value(column, [iso])


def _value(column: Column, cases: list[str]) -> tuple[str, str]:
    """The value of an ordered column, and the condition that it could be read."""
    missing = f"LOWER(cell) IN {_list(missing_words(column))}"
    value = _case([f"{missing} THEN NULL", *cases])
    return value, f"(x IS NOT NULL OR {missing})"


def _as_category(column: Column, terms: list[Term], _: str) -> tuple[str, str]:
    ordinal, words = column.kind == "ordinal", missing_words(column)
    asked = {term.value for term in terms}
    cases = [
        f"{_is(column, value)} THEN {k if ordinal else _text(value)}"
        for k, value in enumerate(column.values)
        if ordinal or value in asked or value.lower() in words
    ]
    missing = f"LOWER(cell) IN {_list(words)}"
    if ordinal:
        return _case(cases), f"(x IS NOT NULL OR {missing})"
    cases.append(f"{missing} THEN {_text(MISSING) if column.keep_missing else 'NULL'}")
    return _case(cases, otherwise="''"), ""


def _is(column: Column, value: str) -> str:
    found = spellings(column, value)
    if column.keep_case:
        return f"cell IN {_list(found)}"
    lowered = (s for cell in found for s in (cell.lower(), cell.translate(_ASCII_LOWER)))
    return f"LOWER(cell) IN {_list(lowered)}"


def _term(column: Column, term: Term) -> str:
    if term.test == "times":
        return f"{_number(term.weight)} * x"
    if term.test in (">", "<="):
        sign, cut = comparison(column, term)
        test = f"{sign} {_day(cut) if column.kind == 'date' else _number(cut)}"
    elif term.value is None:
        test = "IS NULL" if term.test == "missing" else "IS NOT NULL"
    else:
        test = f"{'=' if term.test == '=' else '<>'} {_text(term.value)}"
    return f"CASE WHEN x {test} THEN {_number(term.weight)} ELSE 0 END"


def _case(cases: list[str], otherwise: str = "") -> str:
    lines = [*(f"WHEN {case}" for case in cases), *[f"ELSE {otherwise}"] * bool(otherwise)]
    return "\n".join(["CASE", _indented("\n".join(lines)), "END"])


def _number(value: object) -> str:
    """With an exponent if it is not whole, or some databases would take it for a short decimal."""
    text = repr(float(value)).removesuffix(".0")  # type: ignore[arg-type]
    return f"{text}e0" if "." in text and "e" not in text else text


def _day(days: float) -> str:
    return f"'{date(1970, 1, 1) + timedelta(days)}'"


def _list(texts: Iterable[str]) -> str:
    return f"({', '.join(map(_text, dict.fromkeys(texts)))})"


def _text(text: str, quote: str = "'") -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {text!r}")
    return quote + text.replace(quote, quote * 2).replace("\n", _NEWLINE) + quote


def _name(name: str) -> str:
    return _text(name, '"')
