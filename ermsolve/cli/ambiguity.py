"""ermsolve ambiguity"""

import argparse
import json

import ermsolve
from ermsolve.basics.atomic import check_writable
from ermsolve.cli import options, reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_file_argument(parser)
    parser.add_argument(
        "--slack",
        type=float,
        default=0,
        metavar="N",
        help="a rival may make N more mistakes than the optimum, or N more loss; default: 0",
    )
    options.add_run_arguments(parser)
    output = parser.add_argument_group("output")
    output.add_argument(
        "--json", action="store_true", help="print one JSON object, with each rival"
    )
    output.add_argument("--plot", metavar="PICTURE", help="mark the rows, in a PNG, SVG or PDF")
    reading.add_reading_arguments(parser)
    options.add_class_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from ermsolve.analysis.ambiguity import ambiguity

    if args.plot:
        from ermsolve import plots

        check_writable(args.plot, inputs=[args.file])
        plots.check_format(args.plot)
    problem = reading.read_problem(args.file, args, options.hypothesis_class(args))
    if not args.json:
        print(reading.describe(problem), flush=True)
    found = ambiguity(
        problem, args.slack, time_limit=args.time_limit, threads=args.threads, seed=args.seed
    )
    print(json.dumps(found.to_json()) if args.json else found)
    if args.plot:
        plots.save(ermsolve.plot(problem, found), args.plot)
    return 130 if found.stop == "interrupted" else 0
