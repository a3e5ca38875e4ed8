"""ermsolve evaluate"""

import argparse
import json
import shlex

import ermsolve
from ermsolve import plots
from ermsolve.analysis.evaluate import SIZES, evaluate
from ermsolve.basics.atomic import check_outputs, check_suffix
from ermsolve.basics.errors import InputError
from ermsolve.cli import options, reading
from ermsolve.files.results import save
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
    options.add_against_argument(parser, "held-out rows")
    parser.add_argument("--by", metavar="COLUMN", help="also give the rates for each of its values")
    reading.add_cut_off_argument(parser)
    parser.add_argument("--solver", default="auto", metavar="NAME", help="as for solve")
    options.add_option_argument(parser, "an option of the solver")
    options.add_run_arguments(parser, "for all the fits together; ")
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print one JSON object")
    output.add_argument("--report", metavar="PAGE", help="write one HTML file for a reviewer")
    output.add_argument(
        "--output", metavar="RESULT", help="save the rule of all rows, as solve does"
    )
    output.add_argument(
        "--plot",
        metavar="PICTURE",
        help="draw the loss by size, or a score's ROC and calibration, as PNG, SVG or PDF",
    )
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
    check_outputs([args.plot, args.report, args.output], [args.file, args.test, args.against])
    check_suffix(args.output, "JSON", ", and convert it with ermsolve deploy")
    plots.check_format(args.plot)
    if args.report:
        from ermsolve.analysis.held_out.report import check_format

        check_format(args.report)
    side = args.against is not None or [args.by] * (args.by is not None)
    problem = reading.read_and_describe(args, side)
    keys = "test", "against", "by", "cut_off", "time_limit", "threads", "seed"
    given = {key: getattr(args, key) for key in keys} | split
    refit = bool(args.report or args.output)
    found = evaluate(problem, method, sizes=sizes or None, refit=refit, **given)
    print(json.dumps(found.to_json()) if args.json else found, flush=True)
    if args.output and found.result:
        save(found.result, args.output)
    if args.report:
        found.report(args.report, command=shlex.join(["ermsolve", *args.words]))
    if args.plot:
        plots.save(ermsolve.plot(problem, found), args.plot)
    if found.stop == "interrupted":
        return 130
    if args.output and not found.result:
        raise InputError(f"no rule was fitted to all rows, so {args.output} was not written")
    return 0
