"""A table as text, CSV, LaTeX or HTML. In each of them, a user's names stay text."""

import csv
import io
import re
from numbers import Integral, Real

from tabulate import tabulate

from ermsolve.basics.text import printable
from ermsolve.bench.blocks import Tabular
from ermsolve.files.writing import inert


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
