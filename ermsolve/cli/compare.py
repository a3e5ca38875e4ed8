"""ermsolve compare"""

import argparse

from ermsolve.bench.compare import compare, named_problems, named_solvers
from ermsolve.bench.records import line
from ermsolve.cli import options, reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a table, a folder, or a name from `ermsolve instances`",
    )
    parser.add_argument(
        "--solvers",
        type=options.names,
        action="extend",
        metavar="NAMES",
        help="separated by commas; default: auto,milp,hinge",
    )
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
    output = parser.add_argument_group("output").add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print one record a line")
    output.add_argument("--csv", action="store_true", help="print the table as CSV")
    output.add_argument("--latex", action="store_true", help="print the table as LaTeX")
    reading.add_reading_arguments(parser)
    options.add_class_arguments(parser)


def run(args: argparse.Namespace) -> int:
    solvers = named_solvers(args.solvers or ["auto", "milp", "hinge"])
    kind = options.hypothesis_class(args)
    comparison = compare(
        named_problems(args.files, lambda file: reading.read_problem(file, args, kind)),
        solvers,
        time_limit=args.time_limit,
        memory_limit=args.memory_limit,
        threads=args.threads,
        seed=args.seed,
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
    if comparison.interrupted:
        return 130
    return int(any(record["status"] == "wrong" for record in comparison.records))
