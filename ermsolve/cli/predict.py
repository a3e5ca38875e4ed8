"""ermsolve predict"""

import argparse
import json
import sys
from itertools import chain

from ermsolve.basics.atomic import check_writable
from ermsolve.basics.errors import InputError
from ermsolve.basics.text import places, printable
from ermsolve.cli import reading
from ermsolve.core.score import number, summary
from ermsolve.files.prediction import predict
from ermsolve.files.results import load
from ermsolve.files.writing import inert, write_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", help="a file from solve --output")
    parser.add_argument("file", metavar="FILE", help="the rows to label, with or without labels")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--output", metavar="CSV", help="save the predictions")
    reading.add_table_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.output:
        check_writable(args.output, inputs=[args.result, args.file])
    try:
        result = load(args.result)
    except InputError as error:
        if args.file.endswith(".json"):
            raise InputError(f"{args.result} is not a result; give the result first") from error
        raise
    found = predict(result, args.file, **reading.table_options(args))
    assert result.hypothesis is not None
    outcomes = result.hypothesis.outcomes
    labels = [f"not {outcomes[1]}" if label is None else str(label) for label in outcomes]
    lines, picks = found.lines.tolist(), found.picks.tolist()
    wrong, score = found.lines[found.wrong].tolist(), found.score
    outputs = {name: values.tolist() for name, values in found.outputs.items()}
    if args.output or not args.json:
        cells = list(map(inert, labels))
        more = outputs if result.hypothesis.gives_risks else {}
        rows = zip(lines, (cells[pick] for pick in picks), *more.values(), strict=True)
        write_rows(chain([("line", "prediction", *more)], rows), args.output)
    if args.json:
        data = {"format": 1, "lines": lines, "predictions": [labels[pick] for pick in picks]}
        data |= {f"{name}s": values for name, values in outputs.items()}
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
