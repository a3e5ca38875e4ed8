"""ermsolve ambiguity"""

import argparse
import json

import ermsolve
from ermsolve import plots
from ermsolve.basics.atomic import check_outputs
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
    check_outputs([args.plot], [args.file])
    plots.check_format(args.plot)
    problem = reading.read_and_describe(args)
    found = ermsolve.ambiguity(problem, args.slack, **options.limits(args))
    print(json.dumps(found.to_json()) if args.json else found)
    if args.plot:
        plots.save(ermsolve.plot(problem, found), args.plot)
    return 130 if found.stop == "interrupted" else 0
