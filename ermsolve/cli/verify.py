"""ermsolve verify"""

import argparse
import json
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from ermsolve.basics.errors import InputError, RefutedClaim
from ermsolve.basics.text import counted, printable
from ermsolve.cli import reading
from ermsolve.core.result import Result
from ermsolve.files.instance import read_again
from ermsolve.files.results import load
from ermsolve.files.verification import verify


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the data that was solved")
    parser.add_argument("result", metavar="RESULT", help="a file from solve --output")
    parser.add_argument("--proof", metavar="PROOF", help="a file from solve --proof")


def run(args: argparse.Namespace) -> int:
    try:
        result = _load(args)
        problem = read_again(args.file, result)
        print(reading.describe(problem), *_settings(result), sep="\n", flush=True)
        if (args.proof or result.tally) and sys.stderr and sys.stderr.isatty():
            print("Checking the bound, which can take far longer than the search.", file=sys.stderr)
        verify(problem, result, args.proof)
    except BrokenPipeError:  # which `main` would take for success
        raise RefutedClaim("the output was closed before the check was done") from None
    print(f"Verified: {_established(result)}.")
    return 0


def _load(args: argparse.Namespace) -> Result:
    try:
        return load(args.result)
    except InputError as error:
        if args.file.endswith(".json"):
            raise InputError(f"{args.result} is not a result; give the data first") from error
        raise


def _settings(result: Result) -> Iterator[str]:
    """The result chooses how the data is read and what it is compared with, so show both."""
    if options := (result.reading or {}).get("options"):
        yield printable(f"Read with: {_pairs(options)}")
    kind = result.hypotheses
    shown = {
        name: value
        for name, value in kind.to_json().items()
        if name in kind.flags and value not in (None, (), "0") and value is not True
    }
    if shown:
        yield printable(f"Class {kind.name}: {_pairs(shown)}")


def _pairs(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in values.items())


def _established(result: Result) -> str:
    noun, text = result.hypotheses.noun(), result.hypotheses.loss.text
    if result.stop == "infeasible":
        return f"there is no {noun}"
    bound = f"no {noun} has a loss below {text(max(result.lower_bound, 0))}"
    if result.mistakes is None or result.loss is None:
        return bound
    found = counted(result.mistakes, "mistake")
    if not result.hypotheses.loss.counts_mistakes:
        found = f"a loss of {text(result.loss)}"
    elif result.loss != result.mistakes:
        found += f", loss {text(result.loss)}"
    return f"{found}, and {f'no {noun} does better' if result.optimal else bound}"
