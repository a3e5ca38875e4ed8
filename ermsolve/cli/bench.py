"""ermsolve bench"""

import argparse
from pathlib import Path

from ermsolve.basics.arguments import check_number, check_whole
from ermsolve.basics.errors import InputError, RefutedClaim
from ermsolve.basics.text import listed, printable
from ermsolve.bench.lab import Overrides
from ermsolve.bench.report import write_report
from ermsolve.bench.studies import STUDIES
from ermsolve.bench.suite import finished_studies, run_studies
from ermsolve.cli import options
from ermsolve.cli.compare import add_solver_arguments, chosen_solvers

_MAX_SEEDS = 1000
# For each flag: its study, the least and the greatest size, and its help.
_SIZES = {
    "dimensions": ("hardness", 1, 1000, "of the points with and without noise"),
    "flips": ("hardness", 0, 60, "flipped labels, of 120 in a fixed dimension"),
    "vertices": ("hardness", 4, 400, "of the graphs"),
    "rows": ("dimension", 2, 10**7, "points in the plane"),
}
_UNTIMED = {"pac", "overfitting"}


def sizes(text: str) -> list[int]:
    return sorted(set(map(int, text.split(","))))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "studies", nargs="*", metavar="STUDY", help=f"{', '.join(STUDIES)}; default: all"
    )
    parser.add_argument(
        "--output", type=Path, default="results", metavar="FOLDER", help="default: results"
    )
    text = "in each timed study; default: the study's own"
    parser.add_argument("--seeds", type=int, metavar="N", help=f"seeds or splits {text}")
    parser.add_argument("--time-limit", type=float, metavar="SECONDS", help=f"of a run {text}")
    for name, (study, *_, words) in _SIZES.items():
        parser.add_argument(
            f"--{name}", type=sizes, metavar="N,N,...", help=f"{words}, in the study {study}"
        )
    add_solver_arguments(parser, "for the study library, in place of its own")
    options.add_scheduler_argument(parser)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="small sizes and short limits")
    mode.add_argument(
        "--redraw", action="store_true", help="run nothing; write the report from the records"
    )


def _overrides(args: argparse.Namespace, names: list[str]) -> Overrides:
    if args.option and not args.solvers:
        raise InputError("--option is for the solvers of --solvers; name them")
    if args.solvers and "library" not in names:
        raise InputError("--solvers is for a run of the study library")
    if args.seeds is not None:
        check_whole("--seeds", args.seeds, 1, _MAX_SEEDS)
    if args.time_limit is not None:
        check_number("--time-limit", args.time_limit, 0.01, 10**6)
    if (args.seeds or args.time_limit) and set(names) <= _UNTIMED:
        raise InputError("--seeds and --time-limit are for the studies that time solvers")
    given = {name: values for name in _SIZES if (values := getattr(args, name))}
    for name, values in given.items():
        study, low, high, _ = _SIZES[name]
        if study not in names:
            raise InputError(f"--{name} is for a run of the study {study}")
        for value in values:
            check_whole(f"each of --{name}", value, low, high)
    solvers = args.solvers and chosen_solvers(args.solvers, args.option)
    return Overrides(args.seeds, args.time_limit, given, solvers)


def run(args: argparse.Namespace) -> int:
    if args.redraw:
        if args.studies:
            raise InputError("--redraw draws every study that has records; leave out the names")
        for name in ("scheduler", "solvers", "option", "seeds", "time_limit", *_SIZES):
            if getattr(args, name) not in (None, []):
                raise InputError(f"--redraw runs nothing; leave out --{name.replace('_', '-')}")
    else:
        names = args.studies or (["library"] if args.solvers else list(STUDIES))
        overrides = _overrides(args, names)
        try:
            run_studies(
                names, args.output, quick=args.quick, scheduler=args.scheduler, overrides=overrides
            )
        except KeyboardInterrupt:
            if finished_studies(args.output):
                print(printable(write_report(args.output)))
            print("Interrupted. The finished runs are saved, and the same command carries on.")
            raise
    print(printable(write_report(args.output)))
    refuted = [
        f"{record['solver']} on {record['instance']} ({name})"
        for name, records in finished_studies(args.output).items()
        for record in records
        if record.get("status") == "wrong"
    ]
    if refuted:
        raise RefutedClaim(f"the report lists refuted claims: {listed(refuted)}")
    return 0
