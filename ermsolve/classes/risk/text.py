"""A risk score as it is printed."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from ermsolve.basics.exact import rational, spell
from ermsolve.basics.text import counted, printable
from ermsolve.classes.card.tally import aligned, item_lines, otherwise, outcome, scope
from ermsolve.classes.risk.rule import RiskScore, RiskScores
from ermsolve.classes.risk.tally import Level, RiskTally, worded
from ermsolve.core.result import Result
from ermsolve.core.score import Score

_WIDTH = 100
_EVENTS_AN_ITEM = 10  # the usual rule of thumb for a logistic regression


def describe(kind: RiskScores, result: Result) -> Iterator[str]:
    rule, counts, score = result.hypothesis, result.tally, result.score
    assert isinstance(rule, RiskScore)
    if not (counts and score):
        yield from (f"Rule: {printable(rule)}", formula(rule))
        return
    yield _context(kind, counts, score)
    yield from ("", f"Risk score: {heading(rule, (result.reading or {}).get('label'))}")
    yield from item_lines(rule, counts) if rule.items else ["  no items"]
    yield from ("", *_table(counts.levels(rule)), "")
    yield formula(rule)
    if rule.items:
        yield "These rows chose the score, so its figures are optimistic; evaluate holds rows out."
    yield from _cautions(rule, counts, score)
    yield from _labelling(rule, counts, score)
    yield scope(kind, counts)
    for table in (list(_sizes(kind, result)), list(_alternatives(kind, result))):
        yield from ("", *table) if table else ()


def heading(rule: RiskScore, label: object) -> str:
    return f"the chance that {outcome(rule, label)}"


def formula(rule: RiskScore) -> str:
    logit = spell(rule.intercept)
    if rule.slope:
        sign = "-" if rule.intercept < 0 else "+"
        logit = f"{spell(rule.slope)} × total {sign} {spell(abs(rule.intercept))}"
    return f"The risk is 1 / (1 + exp(-({logit})))."


def percent(share: float, exact: bool = False) -> str:
    """With a decimal below 10% and above 99%. Only an `exact` share is ever 0% or 100%."""
    if 0.0995 <= share < 0.9905 or (exact and share in (0, 1)):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.0005 else ">99.9%" if share >= 0.9995 else f"{share:.1%}"


def _context(kind: RiskScores, counts: RiskTally, score: Score) -> str:
    shares = [float(rational(weight) / score.weight) for weight in score.weights]
    loss = float(score.weight) * -sum(share * math.log(share) for share in shares if share)
    ranks = counts.auc is not None and len(counts.totals) > 1
    auc = f" The score's AUC on these rows is {counts.auc:.3f}." if ranks else ""
    return (
        f"One risk for every row, {percent(shares[1], exact=True)}, "
        f"has a loss of {kind.loss.text(rational(loss))}.{auc}"
    )


def _table(levels: Sequence[Level]) -> Iterator[str]:
    titles = "Total", "Risk", "Observed", "95% from", "      to", "Events", "Rows"
    columns = [
        (
            level.name,
            percent(level.risk),
            *(percent(share, exact=True) for share in (level.observed, level.low, level.high)),
            f"{level.events:,}",
            f"{level.rows:,}",
        )
        for level in levels
    ]
    size = max(len(cell) for column in columns for cell in column)
    blocks = math.ceil(len(columns) / max((_WIDTH - len(titles[2])) // (size + 2), 1))
    each = math.ceil(len(columns) / blocks)
    for start in range(0, len(columns), each):
        yield from [""] * (start > 0)
        block = [[cell.rjust(size) for cell in column] for column in columns[start : start + each]]
        yield from aligned(list(zip(titles, *block, strict=True)))


def _cautions(rule: RiskScore, counts: RiskTally, score: Score) -> Iterator[str]:
    if score.weighted:
        yield "Risks and observed shares are by weight. Intervals use the effective number of rows."
    if not all(score.weights):
        yield "Every row has the same label, so these rows cannot estimate a risk."
    elif counts.separated:
        how = "" if counts.auc == 1 else ", but for one total"
        yield f"The data is separated: the totals tell the labels apart{how}, so no slope is best."
        yield "This one is steep enough for the tolerance, and its risks are too sure."
        yield "Go by the intervals, and look for a column that gives the label away."
    elif (fewest := min(score.sizes)) < _EVENTS_AN_ITEM * len(rule.items):
        yield (
            f"The rarer label has {counted(fewest, 'row')}, few for "
            f"{counted(len(rule.items), 'item')}: the score may not hold on new rows. See evaluate."
        )


def _labelling(rule: RiskScore, counts: RiskTally, score: Score) -> Iterator[str]:
    mistakes, positive = counted(score.mistakes, "mistake"), printable(rule.positive_label)
    negative = "".join(f" {line.strip()}" for line in otherwise(rule))
    yield (
        f"As a label, it says {positive} from a total of {rule.least}, "
        f"and makes {mistakes}.{negative}"
    )
    if counts.totals[0] < rule.least <= counts.totals[-1]:
        yield score.context()[0]
    else:
        yield "That gives every row the same label. Go by the risks, or choose a cut-off."


def _sizes(kind: RiskScores, result: Result) -> Iterator[str]:
    try:  # a file may have filled the details freely
        sizes = result.details["sizes"]
        scores = [[(str(c), printable(q), int(p)) for c, q, p in size["points"]] for size in sizes]
        heads = [printable(size["items"]) for size in sizes]
        feet = [
            [title, *(kind.loss.text(rational(size[key])) for size in sizes)]
            for title, key in (("Loss", "loss_exact"), ("Lower bound", "lower_bound_exact"))
        ]
    except (LookupError, TypeError, ValueError, ArithmeticError):
        return
    yield "Sizes: the best score of up to so many items"
    yield from _side_by_side(heads, scores, feet)


def _alternatives(kind: RiskScores, result: Result) -> Iterator[str]:
    if not (found := result.alternatives):
        return
    proven = result.details.get("alternatives_proven") is True
    best = f"{len(found)} best scores" if found[1:] else "best score"
    ranking = "proven" if proven else "the best that were found, not proven"
    yield f"Alternatives: the {best} with different questions ({ranking})"
    heads = [f"#{rank}" for rank in range(1, len(found) + 1)]
    feet = [["Loss", *(kind.loss.text(other.loss) for other in found)]]
    rules: list[Any] = [other.hypothesis for other in found]
    yield from _side_by_side(heads, [worded(result.tally, rule) for rule in rules], feet)


def _side_by_side(
    heads: list[str], scores: list[list[tuple[str, str, int]]], feet: list[list[str]]
) -> Iterator[str]:
    """A line for each question, and a column of points for each score."""
    each = 6  # which fit beside a question
    for start in range(0, len(scores), each):
        part = slice(start, start + each)
        points = [{(c, words): str(worth) for c, words, worth in items} for items in scores[part]]
        asked = list(dict.fromkeys(question for own in points for question in own))
        columns = [column for column, _ in asked]
        asked.sort(key=lambda question: columns.index(question[0]))
        lines = [["", *heads[part]]]
        lines += [[question[1], *(own.get(question, "·") for own in points)] for question in asked]
        lines += [[title, *cells[part]] for title, *cells in feet]
        yield from [""] * (start > 0)
        yield from (f"  {line}" for line in aligned(lines))
