"""Write rows as CSV, to a file or to standard output."""

import csv
import sys
from collections.abc import Iterable, Sequence
from itertools import chain

from ermsolve.basics.atomic import FilePath, replacing
from ermsolve.basics.text import printable
from ermsolve.core.problem import Problem
from ermsolve.tables.cells import is_number
from ermsolve.tables.raw import spelled


def inert(value: object) -> str:
    """A user's name or label, such that no spreadsheet takes it for a formula."""
    text = printable(value)
    return (
        f"'{text}"
        if text.lstrip()[:1] in tuple("=+-@") and text[1:] and not is_number(text)
        else text
    )


def write_rows(rows: Iterable[Sequence[object]], path: FilePath | None) -> None:
    if path is None:
        csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
        return
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def write_problem(problem: Problem, path: FilePath | None) -> None:
    """The features and labels, in digits that read back as the same floats."""
    labels = dict(zip(problem.codes, map(inert, problem.labels), strict=True))
    pairs = zip(problem.X, problem.y.tolist(), strict=True)
    rows = ([*map(spelled, x.tolist()), labels[y]] for x, y in pairs)
    write_rows(chain([[*map(inert, problem.features), "label"]], rows), path)
