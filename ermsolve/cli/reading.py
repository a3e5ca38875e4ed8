"""Flags that say how a file is read."""

import argparse
from typing import Any

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.basics.text import counted, listed, printable
from ermsolve.cli.options import hypothesis_class
from ermsolve.core.flags import COLUMNS
from ermsolve.core.hypothesis_class import HypothesisClass
from ermsolve.core.problem import Problem
from ermsolve.files.instance import read
from ermsolve.tables.advice import ANOTHER_CLASS

_VALUES = {"action": "append", "metavar": "VALUE"}
# For each option of `read`: its help, and its settings. `predict` takes the first group only.
_TABLE_FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    "label": ("the column of labels, by name or number from 1", {"metavar": "COLUMN"}),
    "drop_missing": ("leave out rows with missing values", {"action": "store_true"}),
    "missing": ("a cell that means missing, such as -999", _VALUES),
    "not_missing": ("a cell that is a value in a column of text, such as NA", _VALUES),
    "skip_lines": ("leave out lines, as in 2, 1-3 or 40-", _VALUES | {"metavar": "LINES"}),
    "header": ("the first row holds names", {"nargs": 0, "const": True}),
    "delimiter": ("a character, tab or space", {"metavar": "CHARACTER"}),
    "decimal": ("the decimal mark", {"choices": ["point", "comma"]}),
    "date_order": ("the order in dates such as 03/04/24", {"choices": ["dmy", "mdy", "ymd"]}),
    "encoding": ("of a text file, such as cp1250", {"metavar": "NAME"}),
    "sheet": ("a sheet of a workbook", {"metavar": "NAME"}),
}
_PROBLEM_FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    "positive": (
        "these labels against all others; default: the larger of two, but for a risk score "
        "1, yes, true or else the rarer",
        _VALUES | {"metavar": "LABEL"},
    ),
    "features": ("use only these columns, as in a,b", COLUMNS),
    "ignore": ("leave these columns out", COLUMNS),
    "one_hot": (
        "a 0/1 feature for each value of these columns, or of all text columns",
        COLUMNS | {"nargs": "?", "const": True},
    ),
    "keep_missing": ("in a column of text, missing is a value too", {"action": "store_true"}),
    "keep_case": ("tell apart spellings such as AA and Aa", {"action": "store_true"}),
    "weight_column": ("the cost of a mistake in each row", {"metavar": "COLUMN"}),
    "class_weight": (
        "the cost of a mistake on a label, or balanced",
        {"action": "append", "metavar": "LABEL=W"},
    ),
}


def add_cut_off_argument(parser: argparse.ArgumentParser) -> None:
    text = "flag this total or more, in place of the rule's own threshold"
    parser.add_argument("--cut-off", type=int, metavar="TOTAL", help=text)


def add_file_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a table such as CSV or xlsx, by default with the labels last; - for standard input; "
        "or a name from `ermsolve instances`",
    )


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    _add(parser, _TABLE_FLAGS | _PROBLEM_FLAGS)


def add_table_arguments(parser: argparse.ArgumentParser, but: tuple[str, ...] = ()) -> None:
    _add(parser, {name: flag for name, flag in _TABLE_FLAGS.items() if name not in but})


def _add(parser: argparse.ArgumentParser, flags: dict[str, tuple[str, dict[str, Any]]]) -> None:
    group = parser.add_argument_group("reading")
    for name, (text, settings) in flags.items():
        group.add_argument(f"--{name.replace('_', '-')}", help=text, **settings)
        if name == "header":
            group.add_argument("--no-header", dest=name, nargs=0, const=False, help="it does not")


def table_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in _TABLE_FLAGS if name in args}


def read_problem(
    file: str, args: argparse.Namespace, hypotheses: HypothesisClass, side_columns: Any = None
) -> Problem:
    given = {name: getattr(args, name) for name in _TABLE_FLAGS | _PROBLEM_FLAGS}
    given["class_weight"] = args.class_weight and _class_weight(args.class_weight)
    given["group_column"] = getattr(args, "group_column", None)
    given["side_columns"] = side_columns
    return read(file, hypotheses=hypotheses, **{k: v for k, v in given.items() if v is not None})


def read_and_describe(args: argparse.Namespace, side_columns: Any = None) -> Problem:
    problem = read_problem(args.file, args, hypothesis_class(args), side_columns)
    if not getattr(args, "json", False):
        print(describe(problem), flush=True)
    return problem


def read_numbers(file: str, args: argparse.Namespace, hypotheses: HypothesisClass) -> Problem:
    """For a command that has no class for categorical or censored values to advise."""
    try:
        return read_problem(file, args, hypotheses)
    except InputError as error:
        raise InputError(str(error).replace(ANOTHER_CLASS, "")) from None


def _class_weight(words: list[str]) -> str | dict[str, str]:
    if set(words) == {"balanced"}:
        return "balanced"
    if not all("=" in word for word in words):
        raise InputError("--class-weight is LABEL=WEIGHT, once for each label, or balanced alone")
    pairs = dict.fromkeys(word.rpartition("=")[::2] for word in words)
    if len(weights := {label: weight.strip() for label, weight in pairs}) < len(pairs):
        raise InputError("--class-weight is given twice for one label; keep one")
    return weights


def describe(problem: Problem) -> str:
    """What was read and what was left out, for the text output."""
    assert problem.source is not None
    source, (m, d) = problem.source, problem.X.shape
    positives = int((problem.y > 0).sum())
    sides = f"{problem.positive_label} (positive) in {counted(positives, 'row')}"
    if problem.negative_label is not None:
        sides += f", {problem.negative_label} in {m - positives:,}"
    if problem.positive_label is None:
        sizes = zip(problem.labels, np.bincount(problem.places), strict=True)
        sides = listed([f"{label} in {counted(size, 'row')}" for label, size in sizes])
    lines = [
        f"Read {counted(m, 'row')} with {counted(d, 'feature')}: {listed(problem.features)}",
        f"Label {source.reading['label']}: {sides}",
        *source.notes,
    ]
    return "\n".join(map(printable, lines))
