"""ermsolve evaluate"""

import argparse
import json

import ermsolve
from ermsolve.analysis.evaluate import SIZES, evaluate
from ermsolve.basics.atomic import check_writable
from ermsolve.basics.errors import InputError
from ermsolve.cli import options, reading
from ermsolve.solvers import solver


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_file_argument(parser)
    held = parser.add_argument_group("held-out rows")
    held.add_argument("--folds", type=int, metavar="K", help="stratified by label; default: 5")
    held.add_argument("--repeats", type=int, metavar="N", help="draw the folds N times")
    held.add_argument(
        "--group-column", metavar="COLUMN", help="rows with the same value stay in one fold"
    )
    held.add_argument("--test", metavar="FILE", help="score these rows, in place of folds")
    parser.add_argument("--solver", default="auto", metavar="NAME", help="as for solve")
    options.add_option_argument(parser, "an option of the solver")
    options.add_run_arguments(parser, "for all the fits together; ")
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print one JSON object")
    output.add_argument("--plot", metavar="PICTURE", help="draw the errors, as PNG, SVG or PDF")
    reading.add_reading_arguments(parser)
    options.add_class_arguments(parser, ranged=SIZES)


def run(args: argparse.Namespace) -> int:
    method = solver(args.solver, **options.keywords(args.option))
    split = {key: v for key in ("folds", "repeats") if (v := getattr(args, key)) is not None}
    if args.test is not None and (split or args.group_column is not None):
        raise InputError("--test takes the place of --folds, --repeats and --group-column")
    sizes = {key: values for key in SIZES if isinstance(values := getattr(args, key), list)}
    if len(sizes) > 1:
        flags = " and ".join(f"--{key.replace('_', '-')}" for key in sizes)
        raise InputError(f"{flags} have ranges; give a range to one, and a number to the rest")
    vars(args).update({key: values[0] for key, values in sizes.items()})
    if args.plot:
        from ermsolve import plots

        check_writable(args.plot, inputs=[args.file, args.test or args.file])
        plots.check_format(args.plot)
    problem = reading.read_problem(args.file, args, options.hypothesis_class(args))
    if not args.json:
        print(reading.describe(problem), flush=True)
    limits = {key: getattr(args, key) for key in ("time_limit", "threads", "seed")}
    found = evaluate(problem, method, sizes=sizes or None, test=args.test, **split, **limits)
    print(json.dumps(found.to_json()) if args.json else found)
    if args.plot:
        plots.save(ermsolve.plot(problem, found), args.plot)
    return 130 if found.stop == "interrupted" else 0
