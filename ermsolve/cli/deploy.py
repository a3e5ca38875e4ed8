"""ermsolve deploy"""

import argparse

from ermsolve.basics.atomic import check_writable
from ermsolve.cli import reading
from ermsolve.deployment import deploy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", metavar="RULE", help="a file from solve --output, or a typed card")
    parser.add_argument(
        "--output",
        metavar="FILE",
        required=True,
        help="ending in .sql, .xlsx or .html",
    )
    parser.add_argument("--table", default="data", help="that the query reads; default: data")
    reading.add_cut_off_argument(parser)
    parser.add_argument("--data", metavar="FILE", help="rows to check a typed card against")
    reading.add_table_arguments(parser, but=("label", "drop_missing"))


def run(args: argparse.Namespace) -> int:
    check_writable(args.output, inputs=filter(None, [args.rule, args.data]))
    given = reading.table_options(args)
    deploy(args.rule, args.output, table=args.table, cut_off=args.cut_off, data=args.data, **given)
    return 0
