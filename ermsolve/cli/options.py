"""Flags that several commands share: the hypothesis class, and the limits of a run."""

import argparse
import json
import math
import re
from collections.abc import Sequence
from dataclasses import MISSING, fields
from typing import Any

from ermsolve.basics.errors import InputError
from ermsolve.classes import CLASSES
from ermsolve.core.hypothesis import HypothesisClass


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


# Split by `read`, since only the table knows which commas belong to a name.
COLUMNS = {"action": "append", "metavar": "COLUMNS"}
_FEATURES = COLUMNS | {"metavar": "FEATURES"}
_COUNT = {"type": int, "metavar": "K"}
# The flag for each field of a class.
_CLASS_FLAGS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "bias": ("--no-bias", "halfspaces through the origin", {"action": "store_false"}),
    "max_features": ("--max-features", "use at most K features", _COUNT),
    "keep": ("--keep", "they do not count against --max-features", _FEATURES),
    "normalise": ("--normalise", "its weight is positive, and scaled to 1", {"metavar": "FEATURE"}),
    "integer_weights": ("--integer-weights", "whole weights in [-K, K]; see --class card", _COUNT),
    "nonnegative": ("--nonnegative", "their weights are 0 or more", _FEATURES),
    "nonpositive": ("--nonpositive", "their weights are 0 or less", _FEATURES),
    "max_false_positives": ("--max-false-positives", "at most K mistakes on negative rows", _COUNT),
    "max_false_negatives": ("--max-false-negatives", "at most K mistakes on positive rows", _COUNT),
    "group_caps": (
        "--group-cap",
        "at most K mistakes, false-positives or false-negatives among the rows with this value",
        {"action": "append", "nargs": 4, "metavar": ("COLUMN", "VALUE", "KIND", "K")},
    ),
    "items": ("--items", "for --class card: at most K questions; default: 5", _COUNT),
    "points": ("--points", "each worth from -P to P; default: 5", _COUNT | {"metavar": "P"}),
    "cuts": (
        "--cuts",
        "N cuts in each numeric column, or all; default: 9. Again with age=40,60 for one column",
        {"action": "append", "metavar": "N"},
    ),
    "item_cost": ("--item-cost", "an item must save C mistakes", {"metavar": "C"}),
    "require": ("--require", "columns that must be on the card", COLUMNS),
    "per_column": ("--per-column", "at most K items about any one column", _COUNT),
    "degree": ("--degree", "for --class polynomial; default: 2", _COUNT),
}
_FOR_CARDS = {"max_features": "--items", "integer_weights": "--points", "keep": "--require"}


def sizes(text: str) -> int | list[int]:
    """A number, or several as in 1-6 or 1,2,4."""
    if re.fullmatch(r"\s*[-+]?\d+\s*", text):
        return int(text)
    spans = [
        re.fullmatch(r"(\d{1,4})(?: *(?:[-–:]|\.\.) *(\d{1,4}))?", word) for word in names(text)
    ]
    ranges = [range(int(span[1]), int(span[2] or span[1]) + 1) if span else () for span in spans]
    if not all(ranges):
        raise argparse.ArgumentTypeError(
            f"give a number, or sizes as in 1-6 or 1,2,4, not {text!r}"
        )
    return sorted(set().union(*ranges))


def add_class_arguments(parser: argparse.ArgumentParser, ranged: Sequence[str] = ()) -> None:
    group = parser.add_argument_group("hypothesis class")
    choices = [
        name
        for name, kind in CLASSES.items()
        if all(field.name in _CLASS_FLAGS or field.default is not MISSING for field in fields(kind))
    ]
    group.add_argument(
        "--class", dest="kind", choices=choices, default="halfspace", help="default: halfspace"
    )
    for field, (flag, text, settings) in _CLASS_FLAGS.items():
        if field in ranged:
            text, settings = f"{text}; or a range", settings | {"type": sizes}
        group.add_argument(flag, dest=field, default=None, help=text, **settings)


def hypothesis_class(args: argparse.Namespace, table: bool = True) -> HypothesisClass:
    """Without a `table` to come, lists of columns are split at every comma."""
    kind = CLASSES[args.kind]
    given = {name: value for name in _CLASS_FLAGS if (value := getattr(args, name)) is not None}
    if foreign := given.keys() - {field.name for field in fields(kind)}:
        name = min(foreign)
        owner = next(key for key, other in CLASSES.items() if name in other.__dataclass_fields__)
        instead = _FOR_CARDS.get(name) if args.kind == "card" else None
        raise InputError(
            f"{_CLASS_FLAGS[name][0]} does not apply to --class {args.kind}; "
            f"use {instead or f'--class {owner}'}"
        )
    for name in () if table else given.keys() & {"nonnegative", "nonpositive", "require", "keep"}:
        given[name] = names(",".join(given[name]))
    if caps := given.get("group_caps"):
        given["group_caps"] = [(*words, _whole(most)) for *words, most in caps]
    if "cuts" in given:
        given["cuts"] = _cuts(given["cuts"])
    return kind(**given)


def _whole(text: str) -> int | str:
    """Anything else is left for the class to refuse."""
    return int(text) if text.isdecimal() and len(text) < 10 else text


def _cuts(words: Sequence[str]) -> Any:
    cuts: dict[str, Any] = {}
    for word in words:
        column, equals, text = (part.strip() for part in word.rpartition("="))
        if equals and text != "all" and cuts.get(column) != "all":
            cuts[column] = [*cuts.get(column, ()), *text.split(",")]
        elif "," in text and not equals:
            raise InputError(f"--cuts {word} needs its column, as in --cuts age={word}")
        elif (key := column if equals else "*") in cuts:
            raise InputError(f"--cuts {word} contradicts an earlier --cuts; keep one")
        else:
            cuts[key] = _whole(text)
    return cuts["*"] if set(cuts) == {"*"} else cuts


def add_time_argument(parser: argparse.ArgumentParser, scope: str = "") -> None:
    text = f"{scope}default: 60; inf for none"
    parser.add_argument("--time-limit", type=float, default=60, metavar="SECONDS", help=text)


def add_run_arguments(parser: argparse.ArgumentParser, scope: str = "") -> None:
    add_time_argument(parser, scope)
    parser.add_argument("--threads", type=int, metavar="N", help="default: all cores")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")


def add_option_argument(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument("--option", action="append", default=[], metavar="NAME=VALUE", help=text)


def add_scheduler_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask cluster; default: this machine"
    )


def keywords(pairs: Sequence[str]) -> dict[str, Any]:
    """The NAME=VALUE words of `--option`, with numbers and true or false read as such."""
    options: dict[str, Any] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"an option is written NAME=VALUE, not {pair!r}")
        try:
            parsed = math.inf if value == "inf" else json.loads(value.lower())
        except ValueError:
            parsed = value
        if options.setdefault(name.replace("-", "_"), parsed) != parsed:
            raise InputError(f"--option gives {name} twice; keep one")
    return options
