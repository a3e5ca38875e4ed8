"""ermsolve theory"""

import argparse
from typing import Any

from ermsolve import theory
from ermsolve.basics.errors import InputError
from ermsolve.basics.text import counted
from ermsolve.cli import options, reading
from ermsolve.core.hypothesis_class import DEFAULT_CLASS, classes
from ermsolve.files.results import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    questions = parser.add_subparsers(metavar="QUESTION", required=True)

    def question(name: str, answer: Any, summary: str) -> argparse.ArgumentParser:
        command = questions.add_parser(name, help=summary, description=summary)
        command.set_defaults(answer=answer)
        return command

    samples = question("samples", _samples, "the rows that guarantee a true error")
    samples.add_argument("--epsilon", type=float, required=True, help="the true error, such as 0.1")
    error = question("error", _error, "the true error that some rows guarantee")
    error.add_argument("--rows", type=int, required=True, metavar="M", help="the number of rows")
    for command in (samples, error):
        _add_capacity_arguments(command)

    bound = question("bound", _bound, "the generalisation bound of a saved result")
    bound.add_argument("result", metavar="RESULT", help="a file from solve --output")
    for command in (samples, error, bound):
        command.add_argument(
            "--delta", type=float, default=0.05, help="the chance of failure; default: 0.05"
        )

    vc = question("vc", _vc, "the VC dimension of a class")
    vc.add_argument("--features", type=int, required=True, metavar="D", help="how many features")
    shatter = question("shatter", _shatter, "whether a class shatters some points")
    shatter.add_argument(
        "places", nargs="+", metavar="POINT", help="as in 0,1.5; put -- before negative ones"
    )
    for command in (vc, shatter):
        options.add_class_arguments(command)

    margin = question("margin", _margin, "the margin of separable data, and Novikoff's bound")
    reading.add_file_argument(margin)
    margin.add_argument("--no-bias", action="store_true", help="halfspaces through the origin")
    reading.add_reading_arguments(margin)


def _add_capacity_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group(required=True)
    group.add_argument("--size", type=int, metavar="N", help="the number of hypotheses")
    group.add_argument("--log2-size", type=float, metavar="BITS", help="its logarithm to base 2")
    group.add_argument("--vc", type=int, metavar="D", help="the VC dimension")
    parser.add_argument("--agnostic", action="store_true", help="no member need be perfect")


def run(args: argparse.Namespace) -> int:
    print(args.answer(args))
    return 0


def _setting(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("delta", "size", "log2_size", "vc", "agnostic")}


def _promise(rows: int, epsilon: float, args: argparse.Namespace) -> str:
    error = f"within {epsilon:.4g} of the best" if args.agnostic else f"at most {epsilon:.4g}"
    return (
        f"With {counted(rows, 'row')}, any ERM has a true error {error}, with probability at least "
        f"1 - {args.delta:g}{'' if args.agnostic else ', if some member is perfect'}."
    )


def _samples(args: argparse.Namespace) -> str:
    return _promise(theory.sample_size(args.epsilon, **_setting(args)), args.epsilon, args)


def _error(args: argparse.Namespace) -> str:
    epsilon = theory.guaranteed_error(args.rows, **_setting(args))
    return _promise(args.rows, epsilon, args) + " That is vacuous." * (epsilon >= 1)


def _bound(args: argparse.Namespace) -> object:
    return theory.generalisation_bound(load(args.result), args.delta)


def _vc(args: argparse.Namespace) -> str:
    kind = options.hypothesis_class(args, table=False)
    return f"VC dimension: {theory.vc_dimension(kind, args.features)}"


def _shatter(args: argparse.Namespace) -> object:
    try:
        points = [list(map(float, point.split(","))) for point in args.places]
    except ValueError as error:
        raise InputError(f"a point is numbers with commas between them: {error}") from None
    if len(set(map(len, points))) > 1:
        raise InputError("the points differ in length; write each without spaces, as in 0,1 2,3")
    return theory.shatters(options.hypothesis_class(args, table=False), points)


def _margin(args: argparse.Namespace) -> object:
    kind = classes()[DEFAULT_CLASS].from_json({"bias": not args.no_bias})
    return theory.margin(reading.read_numbers(args.file, args, kind))
