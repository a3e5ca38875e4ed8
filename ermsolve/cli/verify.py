"""ermsolve verify"""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ermsolve.basics.errors import InputError, RefutedClaim
from ermsolve.basics.exact import spell
from ermsolve.basics.text import counted, printable
from ermsolve.cli import reading
from ermsolve.files.instance import read_again
from ermsolve.files.results import MAX_BYTES, from_json
from ermsolve.files.verification import verify
from ermsolve.hypotheses.halfspace import LinearClass
from ermsolve.result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the data that was solved")
    parser.add_argument("result", metavar="RESULT", help="a file from solve --output")
    parser.add_argument("--proof", metavar="PROOF", help="a file from solve --proof")


def run(args: argparse.Namespace) -> int:
    try:
        result = _load(args.result)
        problem = read_again(args.file, result)
        print(reading.describe(problem), *_settings(result), sep="\n", flush=True)
        if args.proof and sys.stderr and sys.stderr.isatty():
            print("Checking the proof, which can take far longer than the search.", file=sys.stderr)
        verify(problem, result, args.proof)
    except BrokenPipeError:  # which `main` would take for success
        raise RefutedClaim("the output was closed before the check was done") from None
    print(f"Verified: {_established(result)}.")
    return 0


def _load(path: str) -> Result:
    """Stricter than `load`, since other programs go by what the file says."""
    with open(path, "rb") as file:
        content = file.read(MAX_BYTES)
    try:
        data = json.loads(content, object_pairs_hook=_unambiguous)
    except (ValueError, RecursionError):
        raise InputError(
            f"{path} is not a result, or is cut off or too long; "
            "give the data first, and then a file from solve --output"
        ) from None
    result = from_json(data, name=path)
    if data.get("optimal") is not result.optimal:
        raise RefutedClaim('"optimal" does not agree with the loss and the bound')
    for key, value in result.hypotheses.to_json().items():  # "bias": "false" loads as true
        if key in data["hypotheses"] and json.dumps(data["hypotheses"][key]) != json.dumps(value):
            raise RefutedClaim(f'the "{key}" of the class is not written as solve writes it')
    return result


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Some readers of JSON take the first value of a repeated key, and some the last."""
    if twice := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise RefutedClaim(f'the result gives "{twice[0]}" twice')
    return dict(pairs)


def _settings(result: Result) -> Iterator[str]:
    """The result chooses how the data is read and what it is compared with, so show both."""
    if options := (result.reading or {}).get("options"):
        yield printable(f"Read with: {_pairs(options)}")
    kind = result.hypotheses
    if isinstance(kind, LinearClass) and kind.restrictions():
        limits = {name: getattr(kind, name) for name in kind.restrictions()}
        yield printable(f"Restrictions: {_pairs(limits)}")


def _pairs(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in values.items())


def _established(result: Result) -> str:
    noun = result.hypotheses.noun()
    if result.stop == "infeasible":
        return f"there is no {noun}"
    bound = f"no {noun} has a loss below {spell(max(result.lower_bound, 0))}"
    if result.mistakes is None or result.loss is None:
        return bound
    found = counted(result.mistakes, "mistake")
    if result.loss != result.mistakes:
        found += f", loss {spell(result.loss)}"
    return f"{found}, and {f'no {noun} does better' if result.optimal else bound}"
