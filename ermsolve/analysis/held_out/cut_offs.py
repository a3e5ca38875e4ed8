"""For choosing a cut-off: held-out rates at each total and in each group, and the items' stability.

Each fold has a rule of its own. Its held-out rows are placed on the totals of the rule that was
fitted to all rows, by what the rule of their fold, which never saw them, says of them.
"""

import math
from bisect import bisect
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ermsolve.analysis.held_out.folds import Splits
from ermsolve.analysis.held_out.metrics import Mask, WithInterval, logits_of, rate
from ermsolve.analysis.held_out.predictions import Predicted, Trial
from ermsolve.analysis.held_out.rates import by_row, scored_weights
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Integers
from ermsolve.basics.text import listed
from ermsolve.core.additive import Additive
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem, float_weights
from ermsolve.core.result import Claim, Result, judge
from ermsolve.runtime.run import Run
from ermsolve.tables.cells import label_order
from ermsolve.tables.column import MISSING
from ermsolve.tables.raw import folded
from ermsolve.tables.table import Table

MAX_GROUPS = 50
_FEW_VALUES = 10  # an ordered column with more is cut at its quartiles
_MOST_TOTALS = 40  # more are joined into ranges


class Total(NamedTuple):
    """The rows with a total, or a range of them."""

    total: int
    highest: int
    risk: float | None
    train_rows: int
    train_share: float | None  # of positives, by weight
    rows: float  # held out, in the mean repeat
    share: WithInterval | None


class CutOff(NamedTuple):
    """Held-out rates by weight, if rows are flagged from this total."""

    total: int
    sensitivity: float | None
    specificity: float | None
    ppv: float | None
    npv: float | None
    flagged: float | None


class Group(NamedTuple):
    """Held-out rates of one solver's labels, among the rows with one value."""

    value: str
    solver: str
    rows: int
    positives: int
    sensitivity: WithInterval | None
    specificity: WithInterval | None
    ppv: WithInterval | None
    npv: WithInterval | None
    flagged: WithInterval | None
    cut_offs: tuple[CutOff, ...]


class ItemCount(NamedTuple):
    """In how many fits a question was an item, and in how many any question of its column."""

    item: str
    column: str
    points: int | None  # in the rule of all rows
    fits: int
    column_fits: int


def points_of(rule: Hypothesis | None) -> Additive | None:
    """The rule as a sum of points, if it is one."""
    form = rule and rule.additive()
    return form if form and form.points else None


class TotalScale:
    """The totals of the rule of all rows, with each fold's held-out rows placed on them."""

    def __init__(self, problem: Problem, rule: Hypothesis, trial: Trial) -> None:
        form, outputs, counts = points_of(rule), rule.outputs(problem.X), problem.weights > 0
        assert form
        self.form, self.trial, self.problem, self.outputs = form, trial, problem, outputs
        known = outputs["total"][counts]
        if trial.splits.test is not None:
            known = np.r_[known, rule.outputs(rule.seen(trial.splits.test))["total"]]
        self.totals = totals = np.unique(known)
        step = -(-(np.ptp(totals) + 1) // (_MOST_TOTALS - 1)) if len(totals) > _MOST_TOTALS else 1
        # No range spans the threshold.
        bands = np.floor((totals - float(form.threshold)) / step)
        self.bands = np.unique(bands, return_inverse=True)[1]
        self.ranges = np.split(totals, np.flatnonzero(np.diff(bands)) + 1)
        self.rows = np.concatenate([pred.rows for pred in trial.pred])
        self.places = self.bands[np.concatenate(list(map(self._placed, trial.pred)))]

    def _placed(self, pred: Predicted) -> Integers:
        form, own, totals = self.form, points_of(pred.rule), self.totals.astype(float)
        assert own
        assert pred.scores is not None
        if pred.risks is not None and form.curve and own.terms != form.terms:
            slope, intercept = map(float, form.curve)
            return _nearest(slope * totals + intercept, logits_of(pred.risks))
        if pred.risks is not None:  # with the same items, the total itself
            return _nearest(totals, pred.scores + float(own.threshold))
        ours, its = (sum(abs(int(term.weight)) for term in f.terms) or 1 for f in (form, own))
        margins = totals - float(form.threshold)
        places, first = _nearest(margins, pred.scores * float(ours / its)), (margins <= 0).sum()
        places = np.where(pred.scores > 0, np.maximum(places, first), np.minimum(places, first - 1))
        return places.clip(0, len(totals) - 1)

    def levels(self) -> tuple[Total, ...]:
        splits, weights, found = self.trial.splits, float_weights(self.problem.weights), []
        totals, risks = self.outputs["total"], self.outputs.get("risk")
        times = np.maximum(np.bincount(self.rows, minlength=len(splits.y)), 1)
        for band, own in enumerate(self.ranges):
            train = (own[0] <= totals) & (totals <= own[-1]) & (weights > 0)
            held = np.bincount(self.rows[self.places == band], minlength=len(times)) / times
            held *= splits.weights > 0
            risk = share = None
            if train.any():
                share = float(np.average(self.problem.y[train] > 0, weights=weights[train]))
            if risks is not None and self.form.curve:
                slope, intercept = map(float, self.form.curve)
                middle = (
                    np.average(totals[train], weights=weights[train]) if train.any() else own[0]
                )
                risk = float(np.exp(-np.logaddexp(0, -slope * middle - intercept)))
            observed = rate(splits.y > 0, held * splits.weights, splits.groups)
            ends = int(own[0]), int(own[-1])
            found.append(Total(*ends, risk, int(train.sum()), share, float(held.sum()), observed))
        return tuple(found)

    def cut_offs(self, members: Mask | None = None) -> tuple[CutOff, ...]:
        splits = self.trial.splits
        weights = splits.weights * (True if members is None else members)
        (fn, tp), (tn, fp) = (
            (np.r_[0, own.cumsum()[:-1]], own[::-1].cumsum()[::-1])
            for side in (splits.y > 0, splits.y < 0)
            for own in [np.bincount(self.places, (weights * side)[self.rows], len(self.ranges))]
        )
        pairs = (tp, fn), (tn, fp), (tp, fp), (tn, fn), (tp + fp, tn + fn)
        starts, threshold = [int(own[0]) for own in self.ranges], self.form.threshold
        # The rule's own cut-off keeps its number, even if none of these rows has that total.
        if (place := bisect(starts, threshold)) < len(starts):
            starts[place] = math.floor(threshold) + 1
        return tuple(
            CutOff(start, *(float(a[k] / n) if (n := a[k] + b[k]) else None for a, b in pairs))
            for k, start in enumerate(starts)
        )

    def matching_threshold(self, rule: Any) -> Fraction:
        """That at which a fold's risk score flags the rows that count at a flagged total."""
        totals = np.array(rule.additive().totals)
        scores = totals - float(rule.threshold)
        every = Predicted(totals, np.sign(scores), scores, rule.risks_at(totals), rule)
        flagged = self.totals[self._placed(every)] > float(self.form.threshold)
        return int(totals[flagged].min(initial=totals[-1] + 1)) - Fraction(1, 2)


def at_cut_off(trial: Trial, result: Result, total: int) -> tuple[Trial, Result]:
    """The fits of the folds and of all rows, if the risk score of all rows flags this total."""
    assert trial.kind
    assert result.hypothesis
    problem, rule = trial.splits.problem.over(trial.kind), result.hypothesis.with_cut_off(total)
    scale = TotalScale(problem, rule, trial)
    moved = Trial(trial.splits, trial.solver, trial.size, trial.kind)
    for fold, fit in zip(trial.splits, trial.results, strict=False):
        own: Any = fit.hypothesis
        same = trial.splits.test is not None
        own = rule if same else replace(own, threshold=scale.matching_threshold(own))
        moved.add(fold, _relabelled(fold.train.over(trial.kind), fit, own))
    return moved, _relabelled(problem, result, rule)


def _relabelled(problem: Problem, result: Result, rule: Hypothesis) -> Result:
    """A threshold plays no part in the logistic loss, so only the counts of labels change."""
    recount = judge(problem, Claim(rule), result.solver, Run())
    keys = "hypothesis", "mistakes", "score", "wrong_rows", "wrong_lines"
    return replace(result, alternatives=(), **{key: getattr(recount, key) for key in keys})


def _nearest(rising: Floats, values: Floats) -> Integers:
    return np.searchsorted(rising[:-1] / 2 + rising[1:] / 2, values)


def column_named(table: Table, wanted: Any) -> str:
    names = [name for name in table.names if folded(name) == folded(str(wanted))]
    if not names:
        raise InputError(
            f"there is no column {wanted!r} for the groups; the columns are {listed(table.names)}, "
            "and read(..., side_columns=NAME) keeps one that is no feature"
        )
    return wanted if wanted in names else names[0]


def groups_by(splits: Splits, name: str) -> dict[str, Mask]:
    """The scored rows with each value of a column, or in each quarter of its range."""
    table = splits.columns
    (values, levels), column = table.column(name), table.described(name)
    values = np.where(splits.weights > 0, values, np.inf)
    present = values[np.isfinite(values)]
    found = np.unique(present).tolist()
    if levels and len(found) > min(MAX_GROUPS, max(len(present) // 2, 2)):
        raise InputError(f"column {name!r} has {len(found):,} values, too many for groups")
    if levels:
        names = label_order([levels[int(v)] for v in found])
        groups = {name: values == levels.index(name) for name in names}
    elif len(found) <= _FEW_VALUES or column.kind == "ordinal":
        groups = {column.spell(v): values == v for v in found}
    else:
        cuts = np.unique(np.quantile(present, [0.25, 0.5, 0.75], method="lower")).tolist()
        groups = {}
        for low, high in pairwise([-np.inf, *cuts, np.inf]):
            words = [column.phrase(">", low)] if low > -np.inf else []
            words += [column.phrase("<=", high)] if high < np.inf else []
            title = ", ".join(part.removeprefix("is ") for part in words)
            groups[title] = (low < values) & (values <= high) & np.isfinite(values)
    groups[MISSING] = groups.get(MISSING, False) | np.isnan(values)
    return {value: members for value, members in groups.items() if members.any()}


def group_rates(trial: Trial, groups: dict[str, Mask], scale: TotalScale | None) -> list[Group]:
    splits, positive, found = trial.splits, trial.splits.y > 0, []
    weights = scored_weights(trial)
    flagged, cleared = by_row(trial, lambda s: s.sides > 0), by_row(trial, lambda s: s.sides < 0)
    for value, members in groups.items():
        own = weights * members
        rates: Any = [
            rate(hits, own * among, splits.groups)
            for hits, among in (
                (flagged, positive),
                (cleared, ~positive),
                (positive, flagged),
                (~positive, cleared),
                (flagged, 1),
            )
        ]
        counts = int(np.count_nonzero(own)), int(np.count_nonzero(own * positive))
        cut_offs = scale.cut_offs(members) if scale else ()
        found.append(Group._make([value, trial.solver, *counts, *rates, cut_offs]))
    return found


def chosen_items(trial: Trial, rule: Hypothesis | None) -> tuple[ItemCount, ...]:
    """Those of the rule of all rows come first, and then the others, the commonest first."""
    forms = list(filter(None, (points_of(pred.rule) for pred in trial.pred)))
    terms = final.terms if (final := points_of(rule)) else ()
    items = Counter((term.column, term.words) for form in forms for term in form.terms)
    columns = Counter(name for form in forms for name in {term.column for term in form.terms})
    points = {(term.column, term.words): int(term.weight) for term in terms}
    order = dict.fromkeys([*points, *(key for key, _ in items.most_common())])
    return tuple(ItemCount(k[1], k[0], points.get(k), items[k], columns[k[0]]) for k in order)
