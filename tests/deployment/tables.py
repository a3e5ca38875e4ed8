"""Seeded tables with awkward names and cells, and rules that are solved on them."""

import csv
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from ermsolve import Cards, Halfspaces, RiskScores, read, solve
from ermsolve.files.prediction import predict

NAMES = [
    "age",
    "it's",
    'a "quoted" name',
    "=SUM(A1)",
    "</script><b>",
    "größe; DROP TABLE data --",
    "x >= 5",
    "who is it",
    "{{ 7 * 7 }}",
    "cell",
]
WORDS = ["O'Neil", '5" tall', "=1+1", "</script>", "not known", "65+", "Ünï", "a*", "50%_", "plain"]
LABELS = [("0", "1"), ("no", "yes"), ("=low", "it's </script>"), ("B", "A")]
CODE = "-999"


def _decimals(rng, values):
    return [f"{v / 10 - 0.3:.1f}" for v in values]


def _words(rng, values):
    chosen = rng.permutation(WORDS)[:4]
    return [str(chosen[v % 4]) for v in values]


KINDS = {
    "whole": lambda _, values: [str(v - 2) for v in values],
    "decimals": _decimals,
    "long": lambda _, values: [f"{(v + 1) / 7:.15g}" for v in values],
    "binary": lambda _, values: [str(v % 2) for v in values],
    "percent": lambda _, values: [f"{v * 1.1:.1f}%" for v in values],
    "money": lambda _, values: [f"${v * 410.35:,.2f}" for v in values],
    "date": lambda _, values: [str(date(2023, 12, 29) + timedelta(int(v))) for v in values],
    "words": _words,
}


class Case(NamedTuple):
    path: object
    kinds: dict  # of each column, by name
    rows: list  # of cells by name
    result: object
    labels: list
    totals: list | None
    risks: list | None


def draw(seed, folder):
    """Columns have few values, so that many rows lie exactly on a cut."""
    rng, rows = np.random.default_rng(seed), 40
    kind = (Cards(items=4), RiskScores(items=4), Halfspaces())[seed % 3]
    linear = not kind.takes_table
    drawn = rng.choice([k for k in KINDS if not (linear and k == "date")], 3, replace=False)
    kinds = dict(zip(rng.permutation(NAMES)[:3].tolist(), drawn.tolist(), strict=True))
    columns = {name: KINDS[own](rng, rng.integers(7, size=rows)) for name, own in kinds.items()}
    for cells in columns.values() if not linear else ():
        for row in rng.integers(rows, size=rng.choice([0, 8])):
            cells[row] = str(rng.choice(["", "NA", "?", CODE]))
    columns["outcome"] = rng.choice(LABELS[seed % 4], rows).tolist()
    with open(path := folder / "data.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    problem = read(path, hypotheses=kind, missing=[CODE], one_hot=linear)
    result = solve(problem, "logistic" if linear else "auto")
    found = predict(result, path)
    outputs = {name: values.tolist() for name, values in found.outputs.items()}
    labels = [str(result.hypothesis.outcomes[pick]) for pick in found.picks]
    cells = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return Case(path, kinds, cells, result, labels, outputs.get("total"), outputs.get("risk"))


def typed(kind, cell):
    """The cell as a database or a spreadsheet would hold it."""
    if cell in ("", "NA", "?") or (cell == CODE and kind in ("date", "percent")):
        return None
    if kind == "words":
        return cell
    if kind == "date":
        return date.fromisoformat(cell)
    return float(cell.replace("$", "").replace(",", "").replace("%", "e-2"))
