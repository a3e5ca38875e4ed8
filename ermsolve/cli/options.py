"""Flags that several commands share: the hypothesis class, and the limits of a run."""

import argparse
import json
import math
import re
from collections.abc import Sequence
from dataclasses import MISSING, fields
from itertools import islice
from typing import Any

from ermsolve.basics.errors import InputError
from ermsolve.core.flags import Flag
from ermsolve.core.hypothesis_class import DEFAULT_CLASS, HypothesisClass, classes


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _class_flags() -> dict[str, Flag]:
    return {field: flag for kind in classes().values() for field, flag in kind.flags.items()}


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
        for name, kind in classes().items()
        if all(field.name in kind.flags or field.default is not MISSING for field in fields(kind))
    ]
    group.add_argument(
        "--class",
        dest="kind",
        choices=choices,
        default=DEFAULT_CLASS,
        help=f"default: {DEFAULT_CLASS}",
    )
    for field, (flag, text, settings, *_) in _class_flags().items():
        if field in ranged:
            text, settings = f"{text}; or a range", {**settings, "type": sizes}
        group.add_argument(flag, dest=field, default=None, help=text, **settings)


def hypothesis_class(args: argparse.Namespace, table: bool = True) -> HypothesisClass:
    """Without a `table` to come, lists of columns are split at every comma."""
    kind, flags = classes()[args.kind], _class_flags()
    given = {name: value for name in flags if (value := getattr(args, name)) is not None}
    if foreign := given.keys() - kind.flags.keys():
        name = min(foreign)
        owners = (f"--class {key}" for key, other in classes().items() if name in other.flags)
        instead = (flag.name for flag in kind.flags.values() if flag.replaces == name)
        advice = kind.instead.get(name) or f"use {next(instead, ' or '.join(islice(owners, 2)))}"
        raise InputError(f"{flags[name].name} does not apply to --class {args.kind}; {advice}")
    for name, value in given.items():
        if parse := kind.flags[name].parse:
            given[name] = parse(value)
        elif isinstance(value, list) and not table:
            given[name] = names(",".join(value))
    return kind(**given)


def add_time_argument(parser: argparse.ArgumentParser, scope: str = "") -> None:
    text = f"{scope}default: 60; inf for none"
    parser.add_argument("--time-limit", type=float, default=60, metavar="SECONDS", help=text)


def add_run_arguments(parser: argparse.ArgumentParser, scope: str = "") -> None:
    add_time_argument(parser, scope)
    parser.add_argument("--threads", type=int, metavar="N", help="default: all cores")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")


def limits(args: argparse.Namespace) -> dict[str, Any]:
    return {"time_limit": args.time_limit, "threads": args.threads, "seed": args.seed}


def add_option_argument(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument("--option", action="append", default=[], metavar="NAME=VALUE", help=text)


def add_against_argument(parser: argparse.ArgumentParser, rows: str) -> None:
    text = f"a typed card or a saved result, to score beside ours on the {rows}"
    parser.add_argument("--against", metavar="RULE", help=text)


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
