"""ermsolve predict"""

import argparse
import json
import sys
from collections.abc import Iterable
from itertools import chain

from ermsolve.basics.atomic import check_outputs, check_suffix
from ermsolve.basics.errors import InputError
from ermsolve.basics.text import places, printable
from ermsolve.cli import reading
from ermsolve.core.score import number, summary
from ermsolve.files.prediction import predict
from ermsolve.files.rules import is_typed
from ermsolve.files.writing import inert, write_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", metavar="RULE", help="from solve --output, or a typed card")
    parser.add_argument("file", metavar="FILE", help="the rows to label, with or without labels")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--output", metavar="CSV", help="save the predictions")
    parser.add_argument(
        "--carry", action="append", default=[], metavar="COLUMNS", help="copy these, such as an ID"
    )
    parser.add_argument(
        "--reasons", action="store_true", help="list the items that gave each row its points"
    )
    reading.add_cut_off_argument(parser)
    reading.add_table_arguments(parser)


def run(args: argparse.Namespace) -> int:
    check_outputs([args.output], [args.result, args.file])
    check_suffix(args.output, "CSV")
    if args.file.endswith(".json") and is_typed(args.result):
        raise InputError(f"{args.result} is not a result; give the result first")
    given = reading.table_options(args)
    found = predict(args.result, args.file, carry=args.carry, cut_off=args.cut_off, **given)
    outcomes = found.hypothesis.outcomes
    labels = [f"not {outcomes[1]}" if label is None else str(label) for label in outcomes]
    lines, picks = found.lines.tolist(), found.picks.tolist()
    wrong, score = found.lines[found.wrong].tolist(), found.score
    outputs = {name: values.tolist() for name, values in found.outputs.items()}
    reasons = found.hypothesis.reasons(found.table) if args.reasons else None
    if args.output or not args.json:
        cells = list(map(inert, labels))
        columns: list[tuple[str, Iterable[object]]] = [("line", lines)]
        columns += [("prediction", (cells[pick] for pick in picks)), *outputs.items()]
        columns += [(inert(name), map(inert, own)) for name, own in found.carried.items()]
        columns += [("reasons", map(_in_words, reasons))] if reasons else []
        names, values = zip(*columns, strict=True)
        write_rows(chain([names], zip(*values, strict=True)), args.output)
    if args.json:
        data = {"format": 1, "lines": lines, "predictions": [labels[pick] for pick in picks]}
        data |= {f"{name}s": values for name, values in outputs.items()}
        data |= {"carried": found.carried} if args.carry else {}
        data |= {"reasons": reasons} if reasons else {}
        mistakes = len(wrong) if found.scored else None
        data |= {"scored": found.scored, "mistakes": mistakes, "wrong_lines": wrong}
        print(json.dumps({**data, "loss": score and number(score.loss), **summary(score)}))
    notes = list(found.notes)
    if score:
        where = f": {places('line', wrong)}" if wrong else ""
        count = score.count(rows=found.scored, noun="labelled row")
        share = f"{score.loss / score.weight * 100.0:.1f}%{' of the weight' * score.weighted}"
        notes += [f"{count} ({share}){where}.", *score.context()]
    for note in notes:
        print(printable(note), file=sys.stderr)
    return 0


def _in_words(reasons: Iterable[tuple[str, int]]) -> str:
    return inert("; ".join(f"{words} ({points:+})" for words, points in reasons))
