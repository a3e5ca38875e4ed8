"""ermsolve bench"""

import argparse
from pathlib import Path

from ermsolve.basics.errors import InputError, RefutedClaim
from ermsolve.basics.text import listed, printable
from ermsolve.bench.lab import Overrides
from ermsolve.bench.report import write_report
from ermsolve.bench.studies import STUDIES
from ermsolve.bench.suite import finished_studies, run_studies
from ermsolve.cli import options
from ermsolve.cli.compare import add_solver_arguments, chosen_solvers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "studies", nargs="*", metavar="STUDY", help=f"{', '.join(STUDIES)}; default: all"
    )
    parser.add_argument(
        "--output", type=Path, default="results", metavar="FOLDER", help="default: results"
    )
    add_solver_arguments(parser, "for the study library, in place of its own")
    options.add_scheduler_argument(parser)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="small sizes and short limits")
    mode.add_argument(
        "--redraw", action="store_true", help="run nothing; write the report from the records"
    )


def run(args: argparse.Namespace) -> int:
    if args.redraw and args.studies:
        raise InputError("--redraw draws every study that has records; leave out the names")
    if args.redraw and args.scheduler is not None:
        raise InputError("--redraw runs nothing; leave out --scheduler")
    if args.option and not args.solvers:
        raise InputError("--option is for the solvers of --solvers; name them")
    if args.solvers and (args.redraw or "library" not in (args.studies or ["library"])):
        raise InputError("--solvers is for a run of the study library")
    if not args.redraw:
        solvers = args.solvers and chosen_solvers(args.solvers, args.option)
        names = args.studies or (["library"] if solvers else list(STUDIES))
        try:
            run_studies(
                names,
                args.output,
                quick=args.quick,
                scheduler=args.scheduler,
                overrides=Overrides(solvers=solvers),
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
