"""ermsolve separation"""

import argparse
import json

import ermsolve
from ermsolve.cli import options, reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_file_argument(parser)
    options.add_time_argument(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    reading.add_reading_arguments(parser)
    options.add_class_arguments(parser)


def run(args: argparse.Namespace) -> int:

    problem = reading.read_numbers(args.file, args, options.hypothesis_class(args))
    if not args.json:
        print(reading.describe(problem), flush=True)
    found = ermsolve.separation(problem, time_limit=args.time_limit)
    print(json.dumps(found.to_json()) if args.json else found)
    return 130 if found.stop == "interrupted" else 0
