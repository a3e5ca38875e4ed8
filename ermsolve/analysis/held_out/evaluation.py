"""The outcome of `evaluate`, with a choice of size, and its JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from ermsolve.analysis.held_out.cut_offs import CutOff, Group, ItemCount, Total
from ermsolve.analysis.held_out.folds import Splits
from ermsolve.analysis.held_out.given import GIVEN
from ermsolve.analysis.held_out.metrics import TIE, WithInterval
from ermsolve.analysis.held_out.predictions import Trial
from ermsolve.analysis.held_out.rates import Row, estimates_of, row_of
from ermsolve.basics.atomic import FilePath
from ermsolve.basics.exact import Integers
from ermsolve.basics.text import counted
from ermsolve.core.result import Result
from ermsolve.core.score import number
from ermsolve.files.results import to_json
from ermsolve.runtime.run import Stop

if TYPE_CHECKING:
    import matplotlib.figure

FORMAT = 1


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Evaluation:
    """How rules do on training rows and on held-out rows.

    Attributes
    ----------
    rows : tuple of Row
        One for each size, rising, then "given" if there is one, and "logistic" and "constant".
    parameter : str or None
        What the sizes are of.
    choice : int or None
        The smallest complete size within one standard error of the best held-out `metric`.
    metric : "log_loss" for a class with risks, and else "test_loss"
    result : Result or None
        The rule of the chosen size, fitted to all rows.
    totals, cut_offs, items : tuples of named tuples
        For a card or a risk score: the held-out share of positives at each of that rule's totals,
        the rates if rows are flagged from that total, and how often each item was chosen.
    groups : tuple of named tuples
        The held-out rates for each value of the column `by`.
    folds : array of shape (repeats, m), or None
        The fold, from 0, that held out each row. None with test rows.
    stop : "finished", "limit" or "interrupted"
    """

    rows: tuple[Row, ...]
    parameter: str | None
    choice: int | None
    result: Result | None
    totals: tuple[Total, ...]
    cut_offs: tuple[CutOff, ...]
    items: tuple[ItemCount, ...]
    by: str | None
    groups: tuple[Group, ...]
    stop: Stop
    seconds: float
    # The rest are internal.
    trials: tuple[Trial, ...]  # one for each row
    arguments: Mapping[str, Any] = field(default_factory=dict)  # of the call, but for defaults

    def __repr__(self) -> str:
        return f"<Evaluation: {self.title}, choice={self.choice}, stop={self.stop!r}>"

    def __str__(self) -> str:
        from ermsolve.analysis.held_out.text import text

        return text(self)

    def report(self, path: FilePath, *, command: str | None = None) -> None:
        """Write one HTML file for a reviewer, with no row of the data.

        `command` is what repeats the evaluation, in place of the Python that is shown by default.
        """
        from ermsolve.analysis.held_out.report import write

        write(self, path, command)

    def figures(self) -> dict[str, "matplotlib.figure.Figure"]:
        """Those that apply of "roc", "calibration", "cut-offs" and "sizes"."""
        from ermsolve.analysis.held_out.figures import figures

        return figures(self)

    @property
    def splits(self) -> Splits:
        return self.trials[0].splits

    @property
    def metric(self) -> str:
        return metric_of(self.splits)

    @property
    def cut_off(self) -> int | None:
        """The one that was asked for, if there is a rule to have it."""
        return self.arguments.get("cut_off") if self.result else None

    @property
    def folds(self) -> Integers | None:
        return self.splits.folds if self.splits.test is None else None

    @property
    def fits(self) -> int:
        """For each row, if all are done."""
        return self.splits.count

    @property
    def weighted(self) -> bool:
        counts = self.splits.weights[self.splits.weights > 0]
        return bool(np.ptp(counts)) or any(r.train_error != r.train_loss for r in self.rows)

    @property
    def own(self) -> list[Row]:
        return [row for row in self.rows if not row.baseline]

    @property
    def ours(self) -> Row | None:
        """The row of the chosen size."""
        return next((row for row in self.own if row.size == self.choice), None)

    @property
    def given(self) -> Row | None:
        return next((row for row in self.rows if row.baseline and row.solver == GIVEN), None)

    @property
    def compared(self) -> list[tuple[Row, Trial]]:
        """Ours, the given rule and logistic regression, if they have figures."""
        pairs = zip(self.rows[:-1], self.trials, strict=False)
        return [(r, t) for r, t in pairs if (r.baseline or r is self.ours) and r.intervals]

    @property
    def title(self) -> str:
        splits, rows = self.splits, int(np.count_nonzero(self.splits.weights))
        if splits.test is not None:
            return counted(rows, "test row")
        title = f"{splits.count // len(splits.folds):,} stratified folds of {rows:,} rows"
        if (groups := int(splits.groups.max()) + 1) < len(splits.groups):
            title += f" in {groups:,} groups"
        return title + f", drawn {len(splits.folds):,} times" * (len(splits.folds) > 1)

    def to_json(self) -> dict[str, Any]:
        keys = ("parameter", "choice", "metric", "weighted", "stop", "seconds")
        tables = ("totals", "cut_offs", "items", "by", "groups")
        return {
            "format": FORMAT,
            "rows": list(map(_row_to_json, self.rows)),
            **{key: _plain(getattr(self, key)) for key in (*keys, *tables)},
            "result": self.result and to_json(self.result),
            "folds": None if self.folds is None else self.folds.tolist(),
        }


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict") and not isinstance(value, WithInterval):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    return list(map(_plain, value)) if isinstance(value, tuple) else value


def _row_to_json(row: Row) -> dict[str, Any]:
    data = {own.name: getattr(row, own.name) for own in fields(row) if own.repr}
    fits = [
        {
            "mistakes": result.score and result.score.mistakes,
            "test_mistakes": mistakes,
            "loss": result.loss and _number(result.loss),
            "lower_bound": _number(result.lower_bound),
            **{key: getattr(result, key) for key in ("optimal", "stop", "seconds")},
        }
        for result, mistakes in zip(row.results, row.test_mistakes, strict=True)
    ]
    return _plain(data) | {"fits": fits}


def _number(loss: Any) -> float:
    return loss if isinstance(loss, float) else number(loss)


def metric_of(splits: Splits) -> str:
    return "log_loss" if splits.problem.hypotheses.member.gives_risks else "test_loss"


def chosen(trials: Sequence[Trial]) -> Trial | None:
    """The smallest complete size within one standard error of the best, or the only trial."""
    if not trials or trials[0].size is None:
        return trials[0] if trials else None
    metric = metric_of(trials[0].splits)
    found = [(t, estimates_of(t, [metric])[metric]) for t in trials if t.complete]
    best = min((estimate for _, estimate in found), key=lambda own: own.value, default=None)
    for trial, estimate in found:
        assert best
        # Rows differ far more in log loss than sizes do, so there the error is paired by row.
        error = (estimate - best).error if metric == "log_loss" else best.binomial_error
        if estimate.value <= best.value + error + TIE:
            return trial
    return None


def rows_of(trials: Sequence[Trial]) -> tuple[Row, ...]:
    """The last two trials are logistic regression and the constant rule."""
    known = {trial: estimates_of(trial) for trial in trials[:-1] if trial.kind is None}
    references = {trial.solver: own for trial, own in known.items() if trial.complete}
    return tuple(row_of(t, known[t] if t in known else estimates_of(t), references) for t in trials)
