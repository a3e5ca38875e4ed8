"""A rule that the user gives, scored on the same rows as ours."""

import copy
import warnings
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from ermsolve.analysis.held_out.folds import Splits, options_of
from ermsolve.analysis.held_out.metrics import WithInterval, auc, changed, log_losses, mean, shown
from ermsolve.analysis.held_out.predictions import Predicted, Trial, predicted_by, training
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.basics.text import listed
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem, float_weights
from ermsolve.core.score import Score, summary
from ermsolve.files.rules import rule_of
from ermsolve.tables import matching
from ermsolve.tables.cells import category
from ermsolve.tables.column import Column
from ermsolve.tables.features import one_hot
from ermsolve.tables.options import Options
from ermsolve.tables.raw import folded, spelled
from ermsolve.tables.table import Levels, Table, joined

GIVEN = "given"


@dataclass(frozen=True, eq=False)
class Given:
    rule: Hypothesis
    problem: Problem
    codes: dict[int, int]  # the problem's code for each of the rule's

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self.rule.needed()]

    def on(self, table: Table) -> Predicted:
        """In the terms of the problem, whose positive label may be the rule's negative one."""
        pred = predicted_by(self.rule, self.rule.seen(_features(self.rule, table)))
        sides = np.zeros_like(pred.sides)
        for own, code in self.codes.items():
            sides[pred.sides == own] = code
        if pred.scores is not None and self.codes[1] < 0:
            risks = None if pred.risks is None else 1 - pred.risks
            pred = pred._replace(scores=-pred.scores, risks=risks)
        return pred._replace(sides=sides)

    def on_training_rows(self) -> Predicted:
        return self.on(joined(self.problem.table, self.problem.side))

    def trial(self, splits: Splits) -> Trial:
        own = self.on_training_rows()
        whole = own if splits.test is None else self.on(splits.columns)
        pred = list(map(whole.of, splits.held_out))
        return Trial(splits, GIVEN, pred=pred, trained=[training(self.problem, own)], whole=whole)


def given_rule(against: Any, problem: Problem) -> Given:
    """From a hypothesis, a result, or the path of a result or of a typed card."""
    wide = copy.copy(problem)
    wide.table = joined(problem.table, problem.side)
    rule, _, label, _ = rule_of(against, wide, Options(**options_of(problem)))
    if not rule.features:  # made by hand
        rule = problem.named(rule)
    own = problem.source and problem.source.reading.get("label")
    if label and own and folded(label) != folded(own):
        warnings.warn(f"the given rule predicts {label!r}, but is scored on {own!r}", stacklevel=3)
    given = Given(rule, problem, _codes(rule, problem))
    given.on(wide.table[:1])  # any refusal comes before the search
    return given


def _codes(rule: Hypothesis, problem: Problem) -> dict[int, int]:
    def place(label: Any) -> int | None:
        for key in str, lambda text: category(str(text)):
            if key(label) in (names := list(map(key, problem.labels))):
                return problem.codes[names.index(key(label))]
        return None

    found = list(map(place, rule.outcomes))
    if len(found) == 2 == len(problem.codes) and found[1] is not None:
        # A typed card need not name its other label.
        found[0] = sum(problem.codes) - found[1]
    sided = -1 in (codes := rule.codes(len(found)))
    if set(found) != set(problem.codes) or len(found) > len(set(found)):
        raise InputError(
            f"the given rule says {listed([x for x in rule.outcomes if x is not None])}, but the "
            f"rows have the labels {listed(problem.labels)}; give both the same labels"
        )
    if sided != (-1 in problem.codes):
        raise InputError("only one of the given rule and this class has a positive label")
    return {own: code for own, code in zip(codes, found, strict=True) if code is not None}


def _features(rule: Hypothesis, table: Table) -> Table:
    """The features that a rule uses, read as its own description of their columns says."""
    parts, used = [], {rule.features[j] for j in rule.used()}
    for column in rule.needed():
        if column.name in table.names:
            values, levels = _conformed(table, column)
            plain = msgspec.structs.replace(column, one_hot=False)
            part = Table(values[:, None], (column.name,), (levels,), (plain,))
            if np.isnan(values).any() and not rule.order_only:
                raise InputError(
                    f"the given rule needs a value of {column.name!r} in every row, but some are "
                    "missing; leave those rows out"
                )
            parts.append(one_hot(part, [column]))
        elif not used.intersection(column.features) <= set(table.names):
            raise InputError(
                f"the given rule needs the column {column.name!r}, but the columns are "
                f"{listed(table.names)}; read(..., side_columns=True) keeps those that are ignored"
            )
    return joined(*parts, table)


def _conformed(table: Table, column: Column) -> tuple[Floats, Levels]:
    values, levels = matching.conformed(table, msgspec.structs.replace(column, one_hot=False))
    if column.missing and column.kind == "number" and not levels:
        cells = {spelled(value) or "": value for value in np.unique(values).tolist()}
        kept = [cells[cell] for cell in column.present(cells)]
        values = np.where(np.isin(values, kept), values, np.nan)
    return values, levels


@dataclass(frozen=True)
class Paired:
    """A given rule on a problem's own rows. The differences are ours less its, paired by row."""

    score: Score
    figures: dict[str, float]
    differences: dict[str, WithInterval]

    def __str__(self) -> str:
        names = {"error": "Error rate", "auc": "AUC", "log_loss": "Log loss"}
        first, *rest = f"{self.score.count()}.", *self.score.context()[:-1]
        lines = [f"The given rule: {first}", *rest]
        for key, change in self.differences.items():
            theirs = self.figures[key]
            ours, less = shown(key, theirs + change.value), changed(key, change)
            unit = " points" * (key == "error")
            lines.append(
                f"{names[key]}: ours {ours}, given {shown(key, theirs)}, "
                f"difference {less.replace(' (', f'{unit} (95% interval ')}."
            )
        caution = "These rows chose our rule, which flatters it; evaluate --against holds rows out."
        return "\n".join(lines + [caution] * bool(self.differences))

    def to_json(self) -> dict[str, Any]:
        score = self.score
        return {
            "mistakes": score.mistakes,
            "loss": float(score.loss),
            **{key: value for key, value in summary(score).items() if "constant" not in key},
            **{key: value for key, value in self.figures.items() if key != "error"},
            "differences": {key: list(figure) for key, figure in self.differences.items()},
        }


def paired(given: Given, ours: Hypothesis | None) -> Paired:
    problem, theirs = given.problem, given.on_training_rows()
    weights, positive = float_weights(problem.weights), problem.y > 0
    groups = np.arange(len(weights))

    def estimates(pred: Predicted) -> dict[str, Any]:
        found = {"error": mean((pred.sides != problem.y) * 1.0, weights, groups)}
        if pred.scores is not None:
            found["auc"] = auc([(pred.rows, pred.scores)], positive, weights, groups)
        if pred.risks is not None:
            found["log_loss"] = mean(log_losses(pred.risks, positive), weights, groups)
        return {key: estimate for key, estimate in found.items() if estimate}

    its, own = estimates(theirs), estimates(predicted_by(ours, problem.X)) if ours else {}
    return Paired(
        problem.hypotheses.member.score(
            theirs.sides, problem.y, problem.labels, problem.weights, problem.unit
        ),
        {key: estimate.value for key, estimate in its.items()},
        {
            key: (own[key] - its[key]).difference(np.inf if key == "log_loss" else 1)
            for key in its
            if key in own
        },
    )
