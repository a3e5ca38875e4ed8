"""ermsolve generate"""

import argparse
import inspect
from collections.abc import Callable

from ermsolve import generate
from ermsolve.basics.atomic import check_writable
from ermsolve.files.writing import write_problem


def graph(text: str) -> int | list[tuple[str, ...]]:
    return int(text) if text.isdecimal() else [tuple(e.strip().split("-")) for e in text.split(",")]


# The flag for each parameter of a generator.
_FLAGS: dict[str, tuple[Callable[[str], object], str]] = {
    "rows": (int, "the number of rows"),
    "features": (int, "the number of features"),
    "margin": (float, "the least distance from the planted hyperplane"),
    "noise": (float, "the share of rows with the wrong label"),
    "distance": (float, "between the means, or to the outliers"),
    "edges": (graph, "how many random edges, or a graph such as a-b,b-c"),
    "vertices": (int, "of a random graph"),
    "bipartite": (bool, "make the random graph bipartite, whose smallest cover is easy to find"),
    "seed": (int, "the same seed gives the same rows"),
    "fresh": (int, "write so many new rows from the same distribution instead, as a test set"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    families = parser.add_subparsers(metavar="FAMILY", required=True)
    for name in generate.__all__:
        function = getattr(generate, name)
        summary = (function.__doc__ or "").partition("\n")[0]
        family = families.add_parser(name.replace("_", "-"), help=summary, description=summary)
        family.set_defaults(family=function)
        for option, parameter in inspect.signature(function).parameters.items():
            kind, text = _FLAGS[option]
            if kind is bool:
                family.add_argument(f"--{option}", action="store_true", help=text)
                continue
            default = parameter.default
            text += "" if default is None else f"; default: {default}"
            family.add_argument(f"--{option}", type=kind, default=default, help=text)
        family.add_argument("--output", metavar="CSV", help="default: standard output")


def run(args: argparse.Namespace) -> int:
    if args.output:
        check_writable(args.output)
    options = {name: value for name, value in vars(args).items() if name in _FLAGS}
    write_problem(args.family(**options), args.output)
    return 0
