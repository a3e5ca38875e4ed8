"""Read a risk score as `solve` prints it."""

import math
import re
from fractions import Fraction

from ermsolve.basics.errors import InputError
from ermsolve.classes.card.typed import otherwise, outcome
from ermsolve.classes.card.typed_items import Lines, at_line, read_items
from ermsolve.classes.risk.rule import RiskScore
from ermsolve.tables.available import Available

_HEADING = re.compile(r"risk score(?: ?: ?(?:the chance that )?| for )(.+)", re.I)
_NUMBER = r"\d{1,40}(?:\.\d{1,40})?(?:e[-+]?\d{1,2})?"
_CURVE = re.compile(  # without its spaces
    rf"theriskis1/\(1\+exp\(-\((?:({_NUMBER})[×x*]total)?([-+]?{_NUMBER})?\)\)\)\.?",
    re.I,
)
_THRESHOLD = re.compile(r"As a label,.* from a total of (-?\d{1,9})\b.*")


def read_score(lines: Lines, data: Available) -> tuple[RiskScore, str | None] | None:
    """The score and the name of its label column; None if these lines are no score."""
    for k, (number, text) in enumerate(lines):
        if heading := _HEADING.fullmatch(text):
            rest = lines[k + 1 :]
            with at_line(number):
                label, labels = outcome(heading[1], otherwise(rest), data)
                slope, intercept = _curve(rest)
            items, schema = read_items(rest, data)
            given = (int(found[1]) for _, own in rest if (found := _THRESHOLD.fullmatch(own)))
            even = math.floor(-intercept / slope) + 1 if slope else int(intercept <= 0)
            threshold = next(given, even) - Fraction(1, 2)
            score = RiskScore(items, threshold, slope, intercept, schema=schema)
            return score.named(tuple(column.name for column in schema), labels), label
    return None


def _curve(lines: Lines) -> tuple[Fraction, Fraction]:
    for _, text in lines:
        if found := _CURVE.fullmatch(text.replace(" ", "").replace("−", "-")):
            return Fraction(found[1] or 0), Fraction(found[2] or 0)
    raise InputError(
        "a risk score needs a line such as 'The risk is 1 / (1 + exp(-(0.9 × total - 5.1))).'"
    )
