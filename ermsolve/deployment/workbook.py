"""A workbook whose formulas score the rows that are typed or pasted into it.

Users' text is only ever a cell of text, to which formulas refer. A cell that `predict` would refuse
makes the total #N/A.
"""

import io
from collections.abc import Sequence
from itertools import chain
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import DEFAULT_FONT, Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter as letter
from openpyxl.worksheet.datavalidation import DataValidation

from ermsolve.basics.errors import InputError
from ermsolve.basics.text import printable, width
from ermsolve.core.additive import Term
from ermsolve.deployment.model import Model, comparison, missing_numbers, missing_words, spellings
from ermsolve.tables.column import MISSING, Column

ROWS = 500  # that have formulas; users can fill them down
_TARGET = "a workbook"
_EPOCH = 25_569  # the serial number of 1970-01-01
_MOST_TERMS = 200  # so that the total's formula stays within Excel's length
_FIRST_TERM = 4  # its line on the sheet Rule
_CENTRED = Alignment(horizontal="center")
_RESULT = PatternFill("solid", fgColor="DDEBF7")


def written(model: Model) -> bytes:
    model.check_cells(_TARGET)
    if len(model.form.terms) > _MOST_TERMS:
        raise InputError(f"a workbook takes at most {_MOST_TERMS} terms; write SQL instead")
    book = _Book(model)
    book.write_rule()
    book.write_rows()
    book.file.save(content := io.BytesIO())
    return content.getvalue()


def _put(sheet: Any, row: int, values: Sequence[Any], column: int = 1, bold: bool = False) -> None:
    for j, value in enumerate(values, column):
        cell = sheet.cell(row, j, printable(value) if isinstance(value, str) else value)
        if isinstance(value, str):
            cell.data_type, cell.quotePrefix = "s", value[:1] in tuple("=+-@")
        if bold:
            cell.font = Font(DEFAULT_FONT.name, DEFAULT_FONT.size, bold=True)


class _Book:
    def __init__(self, model: Model) -> None:
        self.model, self.file = model, Workbook()
        self.rows: Any = self.file.active
        self.rows.title = "Rows"
        self.rule, self.cells = self.file.create_sheet("Rule"), self.file.create_sheet("Cells")
        self.fixed: dict[str, str] = {}  # the addresses of the rule's other numbers and labels

    def write_rule(self) -> None:
        model, form, sheet = self.model, self.model.form, self.rule
        _put(sheet, 1, [model.verdict], bold=True)
        _put(sheet, 3, ["Item", "Points" if form.points else "Weight", "Compared with"], bold=True)
        for row, term in enumerate(form.terms, _FIRST_TERM):
            column, value = model.columns[term.column], term.value
            if term.test in (">", "<="):
                value = comparison(column, term)[1] + _EPOCH * (column.kind == "date")
                sheet.cell(row, 3).number_format = _number_format(column)
            _put(sheet, row, [term.words, float(term.weight), value])
        named: dict[str, Any] = (
            {"Positive from": model.least} if form.points else {"Bias": float(form.constant)}
        )
        named |= dict(zip(("Negative label", "Positive label"), model.labels, strict=True))
        named |= dict(zip(("Slope", "Intercept"), map(float, form.curve or ()), strict=False))
        for row, (name, value) in enumerate(named.items(), _FIRST_TERM + len(form.terms) + 1):
            _put(sheet, row, [name, value])
            self.fixed[name] = f"Rule!$B${row}"
        longest = max(map(width, ["Negative label", *(term.words for term in form.terms)]))
        for name, size in zip("ABC", (min(longest + 3, 80), 14, 16), strict=True):
            sheet.column_dimensions[name].width = size

    def write_rows(self) -> None:
        """The inputs, the results, each term, and then each input as it is read."""
        form, sheet, columns = self.model.form, self.rows, list(self.model.columns.values())
        results = ["total", "prediction", *["risk"] * bool(form.curve)]
        first_result = len(columns) + 1
        first_term = first_result + len(results) + 1
        first_read = first_term + len(form.terms)
        heads = [*(column.name for column in columns), *results, None]
        heads += [*(term.words for term in form.terms), *(f"{c.name}, as read" for c in columns)]
        _put(sheet, 1, heads, bold=True)
        reading = {c.name: f"{letter(first_read + j)}#" for j, c in enumerate(columns)}
        formulas = [*self._results(first_result, first_term), None]
        formulas += [self._term(k, term, reading[term.column]) for k, term in enumerate(form.terms)]
        formulas += [self._read(column, j) for j, column in enumerate(columns, 1)]
        blank = f"COUNTA(A#:{letter(len(columns))}#)=0" if columns else "ROW()>2"
        for row in range(2, ROWS + 2):
            for j, formula in enumerate(formulas, first_result):
                if formula:
                    sheet.cell(row, j, f'=IF({blank},"",{formula})'.replace("#", str(row)))
            for j, column in enumerate(columns, 1):
                sheet.cell(row, j).number_format = _number_format(column)
            if form.curve:
                sheet.cell(row, first_result + 2).number_format = "0.0%"
        for j, head in enumerate(heads, 1):
            words = [head or "", *(columns[j - 1].values if j < first_result else ())]
            sheet.column_dimensions[letter(j)].width = min(max(*map(width, words), 9) + 3, 40)
            for row in range(1, ROWS + 2):
                sheet.cell(row, j).alignment = _CENTRED
            if first_result <= j < first_term - 1:
                sheet.cell(1, j).fill = _RESULT
        sheet.column_dimensions[letter(first_term - 1)].width = 3
        sheet.freeze_panes = "A2"
        # On paper, a row's results stand beside its inputs, without the working.
        sheet.print_area, sheet.print_title_rows = f"A1:{letter(first_term - 2)}{ROWS + 1}", "1:1"
        sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.page_setup.fitToHeight = True, 0

    def _results(self, total_at: int, first_term: int) -> list[str]:
        form, fixed, total = self.model.form, self.fixed, f"{letter(total_at)}#"
        terms = f"{letter(first_term)}#:{letter(first_term + len(form.terms) - 1)}#"
        added, sizes = (f"SUM({terms})", f"SUMPRODUCT(ABS({terms}))") if form.terms else ("0", "0")
        if form.points:
            positive = f"{total}>={fixed['Positive from']}"
        else:
            bias, positive = fixed["Bias"], f"{total}>0"
            within = f"{self.model.rounding:.2E}*({sizes}+ABS({bias}))"
            added = f"IF(ABS({added}+{bias})<={within},0,{added}+{bias})"
        formulas = [added, f"IF({positive},{fixed['Positive label']},{fixed['Negative label']})"]
        if form.curve:
            logit = f"{fixed['Slope']}*{total}+{fixed['Intercept']}"
            formulas.append(f"1/(1+EXP(MIN(-({logit}),700)))")
        return formulas

    def _term(self, k: int, term: Term, x: str) -> str:
        weight, value = (f"Rule!${name}${_FIRST_TERM + k}" for name in "BC")
        column = self.model.columns[term.column]
        if_missing = "0" if self.model.form.points else "NA()"
        if term.test == "times":
            own = f"({x}-{_EPOCH})" if column.kind == "date" else x
            return f'IF({x}="",NA(),{weight}*{own})'
        if term.value is None:
            return f'IF({x}{"=" if term.test == "missing" else "<>"}"",{weight},0)'
        if term.test in (">", "<="):
            test = f"{x}{comparison(column, term)[0]}{value}"
        else:
            test = f"EXACT({x},{value})" if term.test == "=" else f"NOT(EXACT({x},{value}))"
        return f'IF({x}="",{if_missing},IF({test},{weight},0))'

    def _read(self, column: Column, j: int) -> str:
        """The value in input column j, or "" if it is missing."""
        cell, at = f"{letter(j)}#", 4 * j - 3
        text = f'TRIM({cell}&"")'
        words = self._listed(at, column, "missing", missing_words(column))
        missing = f"SUMPRODUCT(--EXACT(LOWER({text}),{words}))"
        if column.kind in ("number", "date"):
            shift = _EPOCH * (column.kind == "date")
            value = f"INT({cell})" if shift else cell
            if codes := missing_numbers(column):
                coded = ",".join(f"{value}={code + shift!r}" for code in codes)
                value = f'IF(OR({coded}),"",{value})'
            value = f'IF(ISNUMBER({cell}),{value},IF({missing},"",NA()))'
            return f'IF(ISERROR({cell}),"",IF(ISLOGICAL({cell}),1*{cell},{value}))'
        ordinal = column.kind == "ordinal"
        pairs = {
            spelling if column.keep_case else spelling.lower(): k if ordinal else value
            for k, value in enumerate(column.values)
            for spelling in spellings(column, value)
        }
        other = "NA()" if ordinal else '" "'
        absent = f'"{MISSING}"' if column.keep_missing else '""'
        value = f"IF({missing},{absent},{other})"
        if pairs:
            keys = self._listed(at + 1, column, "spelling", list(pairs))
            values = self._listed(at + 2, column, "read as", list(pairs.values()))
            key = text if column.keep_case else f"LOWER({text})"
            place = f"SUMPRODUCT(EXACT({key},{keys})*(ROW({keys})-1))"
            value = f"IF({place},INDEX({values},{place}),{value})"
            choices = DataValidation(
                "list", formula1=self._listed(at + 3, column, "choices", column.values)
            )
            choices.add(f"{letter(j)}2:{letter(j)}{ROWS + 1}")
            self.rows.add_data_validation(choices)
        return f"IF(ISERROR({cell}),{absent},{value})"

    def _listed(self, at: int, column: Column, title: str, values: Sequence[Any]) -> str:
        """Write a list on the sheet Cells, and give its address."""
        for row, value in enumerate(chain([f"{column.name}: {title}"], values), 1):
            _put(self.cells, row, [value if value != "" else None], at, bold=row == 1)
        self.cells.column_dimensions[letter(at)].width = 22
        return f"Cells!${letter(at)}$2:${letter(at)}${max(len(values), 1) + 1}"


def _number_format(column: Column) -> str:
    if column.kind == "date":
        return "yyyy-mm-dd"
    return "0.0##%" if column.unit == "%" else "General"
