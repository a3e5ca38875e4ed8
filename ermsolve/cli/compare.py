"""ermsolve compare"""

import argparse
from collections.abc import Sequence
from inspect import signature

from ermsolve.basics.atomic import check_outputs, replacing
from ermsolve.basics.errors import InputError
from ermsolve.bench.compare import compare, distinct, named_problems
from ermsolve.bench.records import line
from ermsolve.cli import options, reading
from ermsolve.core.solver import Solver
from ermsolve.solvers import solver


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a table, a folder, or a name from `ermsolve instances`",
    )
    add_solver_arguments(parser, "default: auto,milp,hinge")
    options.add_run_arguments(parser)
    parser.add_argument(
        "--memory-limit", type=float, metavar="MB", help="default: half of the machine's memory"
    )
    parser.add_argument(
        "--repeats", type=int, default=1, metavar="N", help="runs of each pair, with rising seeds"
    )
    parser.add_argument(
        "--records", metavar="FILE", help="append each run to this file, and resume from it"
    )
    options.add_scheduler_argument(parser)
    outputs = parser.add_argument_group("output")
    outputs.add_argument("--report", metavar="PAGE", help="write an HTML page with profiles")
    output = outputs.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print one record a line")
    output.add_argument("--csv", action="store_true", help="print the table as CSV")
    output.add_argument("--latex", action="store_true", help="print the table as LaTeX")
    reading.add_reading_arguments(parser)
    options.add_class_arguments(parser)


def add_solver_arguments(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument(
        "--solvers",
        type=options.names,
        action="extend",
        metavar="NAMES",
        help=f'as in "cones,milp margin=1e-3,mine:Best", for a class in ./mine.py; {text}',
    )
    options.add_option_argument(parser, "an option for each of those solvers that has it")


def chosen_solvers(entries: Sequence[str], pairs: Sequence[str]) -> dict[str, Solver]:
    """Each entry is a name and its own options, which override the shared `pairs`."""
    shared, taken, chosen = options.keywords(pairs), set[str](), []
    for entry in entries:
        name, *words = entry.split() or [""]
        method = solver(name, **(own := options.keywords(words)))
        known = signature(type(method)).parameters.keys() - {"backend"}
        if fitting := {key: value for key, value in shared.items() if key in known}:
            method = solver(name, **fitting | own)
        taken.update(fitting)
        chosen.append((entry, method))
    if unused := shared.keys() - taken:
        raise InputError(f"none of the solvers has the option {min(unused)!r}")
    return distinct(chosen, "solver")


def run(args: argparse.Namespace) -> int:
    solvers = chosen_solvers(args.solvers or ["auto", "milp", "hinge"], args.option)
    if args.report:
        check_outputs([args.report, args.records], args.files)
    kind = options.hypothesis_class(args)
    comparison = compare(
        named_problems(args.files, lambda file: reading.read_problem(file, args, kind)),
        solvers,
        **options.limits(args),
        memory_limit=args.memory_limit,
        repeats=args.repeats,
        records=args.records,
        client=args.scheduler,
    )
    if args.json:
        print("".join(map(line, comparison.records)), end="")
    elif args.csv or args.latex:
        print(comparison.to_csv() if args.csv else comparison.to_latex(), end="")
    else:
        print(comparison)
    if args.report:
        with replacing(args.report) as scratch:
            scratch.write_text(comparison.to_html(), "utf-8")
    if comparison.interrupted:
        return 130
    return int(any(record["status"] == "wrong" for record in comparison.records))
