"""A table as text, CSV, LaTeX or HTML. In each of them, a user's names stay text."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from numbers import Integral, Real

from tabulate import tabulate

from ermsolve.basics.text import printable
from ermsolve.bench.blocks import Tabular
from ermsolve.bench.records import Record
from ermsolve.files.writing import inert

_FIRST = (
    "study",
    "instance",
    "solver",
    "seed",
    "rows",
    "columns",
    "status",
    "seconds",
    "cpu_seconds",
)
_NESTED = ("details", "options", "versions")  # their keys become columns, as in details_nodes
_LEFT_OUT = ("record_format", "format", "key", "checksum")


def number(value: float) -> str:
    """Whole numbers in full, and others to three digits."""
    if isinstance(value, Integral) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.3g}"


def as_text(table: Tabular) -> str:
    return _tabulated(table, "simple")


def as_html(table: Tabular) -> str:
    return _tabulated(table, "html")


def as_latex(table: Tabular) -> str:
    # After the \\ that ends a row, LaTeX would take a name's leading [ or * as an argument.
    return re.sub(r"(?m)^ (?=[\[*])", " {}", _tabulated(table, "latex_booktabs")) + "\n"


def as_csv(table: Tabular) -> str:
    text = io.StringIO()
    rows = [table.header, *table.rows]
    cells = ([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue()


def _tabulated(table: Tabular, style: str) -> str:
    columns = zip(*table.rows, strict=True)
    sides = ["right" if any(isinstance(c, Real) for c in cells) else "left" for cells in columns]
    rows = [list(map(_shown, row)) for row in table.rows]
    header = list(map(printable, table.header))
    return str(tabulate(rows, header, style, disable_numparse=True, colalign=sides or None))


def _shown(cell: object) -> str:
    return (
        number(cell) if isinstance(cell, int | float) else printable("" if cell is None else cell)
    )


def tidy(studies: Mapping[str, list[Record]]) -> Tabular:
    """The records of all studies as one table, with a row for each run or draw."""
    rows = [
        {"study": name} | row
        for name, records in studies.items()
        for record in records
        for row in _rows(record)
    ]
    header = list(dict.fromkeys([*_FIRST, *(key for row in rows for key in row)]))
    return Tabular(header, [[row.get(key) for key in header] for row in rows])


def _rows(record: Record) -> Iterator[Record]:
    """A record of many draws holds a list of each measure."""
    nested = {f"{name}_{k}": v for name in _NESTED for k, v in (record.get(name) or {}).items()}
    row = {k: v for k, v in (record | nested).items() if _scalar(v) and k not in _LEFT_OUT}
    if "draws" not in record:
        yield row
        return
    lists = {k: v for k, v in record.items() if isinstance(v, list) and all(map(_scalar, v))}
    for draw in range(record["draws"]):
        yield row | {"draw": draw} | {key: values[draw] for key, values in lists.items()}


def _scalar(value: object) -> bool:
    return isinstance(value, str | int | float)
