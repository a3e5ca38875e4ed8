"""Weka's ARFF, and KEEL's dialect of it, which ARFF libraries refuse."""

import re
import warnings
from collections.abc import Iterator
from itertools import chain

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.tables.layout import gather
from ermsolve.tables.raw import TEXT, Cells, RawTable, Row, distinct

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# Quotes count only at the start of a value, and % begins a comment only outside them.
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[,{{}}]|[^\s,{{}}%]+")
_SPECIAL = re.compile(r"""['"%{}\t]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_MISSING = ("?", "<null>")  # the second is KEEL's


def read_arff(lines: Iterator[str]) -> RawTable:
    stripped = enumerate(map(str.strip, lines), 1)
    content = ((number, line) for number, line in stripped if line[:1] not in "%")
    kinds: list[str | list[str]] = []  # for each attribute its type, or its nominal values
    names, roles = [], {}
    for number, line in content:
        keyword, *rest = line.split(maxsplit=1)
        if (keyword := keyword.lower().removesuffix("s")).startswith("@data"):
            break
        if keyword == "@attribute":
            name, kind = _attribute(number, _tokens(number, "".join(rest)))
            names.append(name)
            kinds.append(kind)
        elif keyword in ("@input", "@output"):
            roles[keyword] = number, _values(_tokens(number, "".join(rest)))
    first = next(content, None)
    if not names or first is None:
        raise InputError("an ARFF file needs @attribute lines, then @data and its rows")
    # A sparse row leaves out the number 0 and the first nominal value. Weka loses a string so.
    zeros = [k[0] if isinstance(k, list) else "" if k in ("string", "date") else "0" for k in kinds]
    rows = (_row(number, line, zeros) for number, line in chain([first], content))
    (*columns, weights), numbers = gather(rows, len(names) + 1, [])
    names = distinct(names)
    inputs, outputs = (_listed(names, *roles.get(role, (0, []))) for role in ("@input", "@output"))
    if len(outputs) > 1:
        warnings.warn(f"of the @outputs, {outputs[-1]!r} is the default --label", stacklevel=2)
    declared = list(zip(names, kinds, columns, strict=True))
    return RawTable(
        names,
        columns,
        numbers,
        label=outputs[-1] if outputs else None,
        inputs=set(inputs or set(names) - set(outputs)),
        weights=np.where(weights == "", np.array("1", TEXT), weights) if any(weights) else None,
        nominal={n for n, kind, _ in declared if isinstance(kind, list) or kind == "string"},
        verbatim={n for n, kind, cells in declared if _as_declared(n, kind, cells, numbers)},
    )


def _tokens(number: int, text: str) -> list[str]:
    tokens = [token for token in _TOKEN.findall(text) if token[0] != "%"]
    if any(token[0] in "'\"" and not re.fullmatch(_QUOTED, token) for token in tokens):
        raise InputError(f"line {number} has a quote that is not closed")
    return tokens


def _value(token: str) -> str:
    if token[0] not in "'\"":
        return "" if token in _MISSING else token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1]).strip()


def _values(tokens: list[str]) -> list[str]:
    """What stands between commas. KEEL does not quote values with spaces."""
    values: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            values.append([])
        else:
            values[-1].append(_value(token))
    return list(map(" ".join, values))


def _attribute(number: int, tokens: list[str]) -> tuple[str, str | list[str]]:
    if len(tokens) < 2 or (tokens[1] == "{" and "}" not in tokens):
        raise InputError(f"line {number}: an attribute has a name, and a type or {{its, values}}")
    if tokens[1].lower() == "relational":
        raise InputError(f"line {number}: a relational attribute holds tables; flatten it in Weka")
    if tokens[1] != "{":
        return _value(tokens[0]), tokens[1].lower()
    inner = tokens[2 : tokens.index("}")]
    return _value(tokens[0]), _values(inner) if "," in inner or not inner else [*map(_value, inner)]


def _listed(names: list[str], number: int, given: list[str]) -> list[str]:
    if unknown := set(given) - {"", *names}:
        raise InputError(f"line {number} names {min(unknown)!r}, which is no attribute")
    return list(filter(None, given))


def _row(number: int, line: str, zeros: list[str]) -> Row:
    """The row's cells, and then its weight or nothing."""
    if not _SPECIAL.search(line) and len(cells := line.split(",")) == len(zeros):
        return number, [*("" if cell.strip() in _MISSING else cell for cell in cells), ""]
    tokens, weight = _tokens(number, line), ""
    if len(tokens) > 3 and tokens[-3::2] == ["{", "}"]:
        weight, tokens = tokens[-2], tokens[:-3]
    if tokens[0] == "{":
        return number, [*_sparse(number, tokens, zeros), weight]
    between_commas = _values(tokens[:-1] if tokens[-1] == "," and weight else tokens)
    for cells in (between_commas, [_value(token) for token in tokens if token != ","]):
        if len(cells) == len(zeros):
            return number, [*cells, weight]
    raise InputError(
        f"line {number} does not have one value for each of the {len(zeros)} attributes; "
        f"correct it, or add --skip-lines {number}"
    )


def _sparse(number: int, tokens: list[str], zeros: list[str]) -> list[str]:
    *words, end = (token for token in tokens if token != ",")
    indices, cells = words[1::2], zeros.copy()
    pairs = {
        int(index): _value(token)
        for index, token in zip(indices, words[2::2], strict=False)
        if index.isdecimal() and len(index) < 10 and int(index) < len(cells)
    }
    if end != "}" or len(pairs) < len(indices):
        raise InputError(f"line {number} is not {{INDEX VALUE, ...}}, each index once and from 0")
    for index, value in pairs.items():
        cells[index] = value
    return cells


def _as_declared(name: str, kind: str | list[str], cells: Cells, lines: Cells) -> bool:
    if isinstance(kind, str):
        return kind == "string"
    if other := set(cells.tolist()) - {"", *kind}:
        warnings.warn(
            f"line {lines[(cells == min(other)).argmax()]}, column {name!r}: {min(other)[:40]!r} "
            "is not among the declared values, so the column is read as in a CSV file",
            stacklevel=2,
        )
    return not other
