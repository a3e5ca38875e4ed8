"""ermsolve compile"""

import argparse

from ermsolve.engine.precompile import precompile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "how many searches to compile at once; default: all cores"
    parser.add_argument("--threads", type=int, metavar="N", help=text)


def run(args: argparse.Namespace) -> int:
    compiled = precompile(threads=args.threads)
    print("All searches are compiled now." if compiled else "All searches were already compiled.")
    return 0
