"""ermsolve solve"""

import argparse
import json
import warnings

import ermsolve
from ermsolve import plots
from ermsolve.basics.atomic import check_outputs, check_suffix
from ermsolve.basics.errors import InputError
from ermsolve.cli import options, reading
from ermsolve.core.problem import Problem
from ermsolve.core.solver import Solver
from ermsolve.files.results import save, to_json
from ermsolve.solvers import solve, solver, solvers, suited

# The flags that only some solvers take, and the option that each sets.
_SOLVER_FLAGS = {
    "proof": "proof",
    "checkpoint": "checkpoint",
    "scheduler": "client",
    "each-size": "each_size",
    "alternatives": "alternatives",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_file_argument(parser)
    parser.add_argument(
        "--solver",
        default="auto",
        metavar="NAME",
        help=f"{', '.join(solvers())}; default: auto; lp and milp take a back end, as in milp:scip",
    )
    options.add_option_argument(parser, "an option of the solver, such as margin=1e-3 for milp")
    options.add_against_argument(parser, "training rows")
    options.add_run_arguments(parser)
    options.add_scheduler_argument(parser)
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print the result as one JSON object")
    output.add_argument(
        "--each-size", action="store_true", default=None, help="list the best rule of each size"
    )
    output.add_argument("--alternatives", type=int, metavar="N", help="list the N best risk scores")
    output.add_argument("--output", metavar="RESULT", help="save that JSON, for predict and verify")
    output.add_argument("--plot", metavar="PICTURE", help="draw the result, as PNG, SVG or PDF")
    output.add_argument(
        "--proof", metavar="PROOF", help="save a proof of the bound; verify also needs --output"
    )
    output.add_argument(
        "--checkpoint", metavar="PATH", help="save the search as it goes, and carry on from there"
    )
    reading.add_reading_arguments(parser)
    options.add_class_arguments(parser)


def run(args: argparse.Namespace) -> int:
    method = _method(args)
    check_outputs([args.output, args.plot, args.proof, args.checkpoint], [args.file, args.against])
    check_suffix(args.output, "JSON", ", and convert it with ermsolve deploy")
    plots.check_format(args.plot)
    kind = options.hypothesis_class(args)
    problem = reading.read_problem(args.file, args, kind, side_columns=args.against is not None)
    given = None
    if args.against is not None:
        from ermsolve.analysis.held_out.given import given_rule, paired

        given = given_rule(args.against, problem)
    _check_supported(args, method, problem)
    if args.proof and not (args.output or args.json):
        warnings.warn("verify needs the result beside the proof; add --output", stacklevel=1)
    if not args.json:
        print(reading.describe(problem), flush=True)
    result = solve(problem, method, **options.limits(args))
    try:
        if args.output:
            save(result, args.output)
    finally:
        against = given and paired(given, result.hypothesis)
        if args.json:
            print(json.dumps(to_json(result) | ({"against": against.to_json()} if against else {})))
        else:
            print(*filter(None, [result, against]), sep="\n\n")
    if args.plot:
        plots.save(ermsolve.plot(problem, result), args.plot)
    if result.details.get("unwritten"):
        return 1
    return 130 if result.stop == "interrupted" else 0


def _method(args: argparse.Namespace) -> Solver:
    keywords = options.keywords(args.option)
    for flag, option in _SOLVER_FLAGS.items():
        if (value := getattr(args, flag.replace("-", "_"))) is None:
            continue
        if not hasattr(solver(args.solver), option):
            raise InputError(f"solver {args.solver} has no {flag}; use auto, or drop --{flag}")
        keywords[option] = value
    return solver(args.solver, **keywords)


def _check_supported(args: argparse.Namespace, method: Solver, problem: Problem) -> None:
    """Name the flag, if that is all that keeps the solver from the problem."""
    flags = [
        f"--{flag}" for flag in _SOLVER_FLAGS if getattr(args, flag.replace("-", "_")) is not None
    ]
    reason = flags and suited(method, problem).unsupported(problem)
    if reason and not suited(solver(args.solver), problem).unsupported(problem):
        raise InputError(f"{reason}; drop {' and '.join(flags)}")
