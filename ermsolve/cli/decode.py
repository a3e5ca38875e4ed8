"""ermsolve decode"""

import argparse
import json

from ermsolve.basics.atomic import check_outputs
from ermsolve.cli import export, options, reading
from ermsolve.files.results import save, to_json
from ermsolve.programs.formulation import formulate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_file_argument(parser)
    parser.add_argument(
        "solution",
        metavar="SOLUTION",
        help="a solution file of HiGHS, SCIP or CBC; repeat the flags that export had",
    )
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    parser.add_argument("--output", metavar="RESULT", help="save that JSON, for predict and verify")
    export.add_model_arguments(parser)


def run(args: argparse.Namespace) -> int:
    check_outputs([args.output], [args.file, args.solution])
    problem = reading.read_and_describe(args)
    formulation = formulate(problem, args.formulation, **options.keywords(args.option))
    result = formulation.decode(args.solution)
    if args.output:
        save(result, args.output)
    print(json.dumps(to_json(result)) if args.json else result)
    return 0
