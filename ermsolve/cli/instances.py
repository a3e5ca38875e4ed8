"""ermsolve instances"""

import argparse
import json

from ermsolve.tables.library import FOLDER, index


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--json", action="store_true", help="print the index, with sources and licences"
    )


def run(args: argparse.Namespace) -> int:
    if args.json:
        print(json.dumps({"format": 1, "instances": index()}))
        return 0
    width = max(map(len, index()))
    print(f"{'name':{width}}  rows  features   optimum")
    for name, entry in index().items():
        best = f"{'' if entry['proven'] else '<= '}{entry['best']}"
        about = entry["about"] + (f"; for --class {entry['class']}" if "class" in entry else "")
        print(f"{name:{width}}  {entry['rows']:4}  {entry['features']:8}  {best:>8}  {about}")
    print(f"\nSolve one with: ermsolve solve NAME\nThe files are in {FOLDER}")
    return 0
