"""The outcome of `evaluate`, with a choice of size, as text and as JSON."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ermsolve.analysis.folds import Design
from ermsolve.analysis.rates import TIE, Row, Trial, row_of
from ermsolve.basics.exact import Integers
from ermsolve.basics.text import counted, percent, places, printable
from ermsolve.core.result import Result
from ermsolve.core.score import number
from ermsolve.runtime.run import Run, Stop

FORMAT = 1


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Evaluation:
    """Errors on training rows and on held-out rows.

    Attributes
    ----------
    rows : tuple of Row
        One for each size, rising, and then "logistic" and "constant".
    parameter : str or None
        What the sizes are of.
    choice : int or None
        The smallest complete size within one standard error of the least held-out loss.
    folds : array of shape (repeats, m), or None
        The fold, from 0, that held out each row. None with test rows.
    stop : "finished", "limit" or "interrupted"
    """

    rows: tuple[Row, ...]
    parameter: str | None
    choice: int | None
    folds: Integers | None
    fits: int  # for each row, if all are done
    weighted: bool
    title: str
    notes: tuple[str, ...]
    stop: Stop
    seconds: float

    def __repr__(self) -> str:
        return f"<Evaluation: {self.title}, choice={self.choice}, stop={self.stop!r}>"

    def __str__(self) -> str:
        from tabulate import tabulate

        header = ["Solver", self.parameter, "Training", "Held-out", "95% interval"]
        cells = [[*header, "Against logistic", "Proven"], *map(self._cells, self.rows)]
        cells = cells if self.parameter else [[line[0], *line[2:]] for line in cells]
        sides = ["left", *["right"] * (len(cells[0]) - 1)]
        table = tabulate(cells, "firstrow", "plain", disable_numparse=True, colalign=sides)
        title = f"Errors on {self.title}, as shares of the {self.measure}:"
        notes = [f"Test rows: {printable(note)}" for note in self.notes]
        return "\n".join([*notes, title, table, *self._shortfalls(), *self._verdict()])

    @property
    def measure(self) -> str:
        return "weight" if self.weighted else "rows"

    def _cells(self, row: Row) -> list[Any]:
        shares = [row.train_loss, row.test_loss, *(row.interval or (None, None))]
        train, test, low, high = ("" if share is None else percent(share) for share in shares)
        against = ""
        if row.difference is not None and row.difference_interval:
            against = "{:+z.1f} ({:+z.1f} to {:+z.1f})".format(
                *(100 * share for share in (row.difference, *row.difference_interval))
            )
        proven = f"{sum(result.optimal for result in row.results)} of {self.fits}"
        cells = [printable(row.solver), row.size, train, test, low and f"{low} to {high}", against]
        return [*cells, None if row.baseline else proven]

    def _name(self, row: Row) -> str:
        return printable(row.solver) if row.size is None else f"{self.parameter} {row.size}"

    def _shortfalls(self) -> Iterator[str]:
        def folds(row: Row, fails: Callable[[Result], bool]) -> str | None:
            if not (found := [k for k, result in enumerate(row.results, 1) if fails(result)]):
                return None
            some = len(found) < len(row.results)
            return self._name(row) + (f" in {places('fold', found, 5)}" if some else "")

        own, logistic = self.rows[:-2], self.rows[-2]
        if short := [row for row in self.rows if len(row.results) < self.fits]:
            why = "Interrupted" if self.stop == "interrupted" else "Out of time"
            each = (
                f"{self._name(row)} has {len(row.results)} of {self.fits} fits" for row in short
            )
            yield f"{why}: {'; '.join(each)}."
        lists = {
            "No rule within the caps was found": [
                folds(r, lambda x: not x.hypothesis) for r in own
            ],
            "Not proven optimal": [folds(r, lambda x: bool(x.score) > x.optimal) for r in own],
            "Stopped before it converged": [folds(logistic, lambda x: x.stop == "limit")],
        }
        for words, parts in lists.items():
            if any(parts):
                yield f"{words}: {'; '.join(filter(None, parts))}."

    def _verdict(self) -> Iterator[str]:
        row = next((row for row in self.rows[:-2] if row.size == self.choice), None)
        if row and self.parameter:
            yield (
                f"Choice: {self._name(row)}, the smallest within one standard error of the best "
                "on held-out rows."
            )
        if row and row.difference_interval:
            low, high = row.difference_interval
            verdict = "better than" if high < 0 else "worse than" if low > 0 else None
            verdict = verdict or "not clearly better or worse than"
            yield f"On held-out rows, {self._name(row)} is {verdict} logistic regression."

    def to_json(self) -> dict[str, Any]:
        keys = ("parameter", "choice", "weighted", "stop", "seconds")
        return {
            "format": FORMAT,
            "rows": list(map(_row_to_json, self.rows)),
            **{key: getattr(self, key) for key in keys},
            "folds": None if self.folds is None else self.folds.tolist(),
        }


def _row_to_json(row: Row) -> dict[str, Any]:
    data = {own.name: getattr(row, own.name) for own in fields(row) if own.repr}
    fits = [
        {
            "mistakes": result.score and result.score.mistakes,
            "test_mistakes": mistakes,
            "loss": result.loss and number(result.loss),
            "lower_bound": number(result.lower_bound),
            **{key: getattr(result, key) for key in ("optimal", "stop", "seconds")},
        }
        for result, mistakes in zip(row.results, row.test_mistakes, strict=True)
    ]
    return {k: list(v) if isinstance(v, tuple) else v for k, v in data.items()} | {"fits": fits}


def evaluation(
    design: Design, trials: Sequence[Trial], parameter: str | None, run: Run
) -> Evaluation:
    """The last two trials are logistic regression and the constant rule."""
    rows = tuple(row_of(trial, trials[-2]) for trial in trials)
    sized: list[Any] = [row for row in rows if row.size is not None and row.complete]
    choice = None
    if best := min(sized, key=lambda row: row.test_loss, default=None):
        most = best.test_loss + best.standard_error + TIE
        choice = next(row.size for row in sized if row.test_loss <= most)
    done = all(len(row.results) == design.count for row in rows)
    limited = any(result.stop == "limit" for row in rows for result in row.results)
    counts = design.weights[design.weights > 0]
    return Evaluation(
        rows=rows,
        parameter=parameter,
        choice=choice,
        folds=design.folds if design.test is None else None,
        fits=design.count,
        weighted=bool(np.ptp(counts)) or any(r.train_error != r.train_loss for r in rows),
        title=_title(design),
        notes=design.notes,
        stop=run.stop(done and not limited),
        seconds=run.seconds,
    )


def _title(design: Design) -> str:
    rows = np.count_nonzero(design.weights)
    if design.test is not None:
        return counted(int(rows), "test row")
    title = f"{design.count // len(design.folds):,} stratified folds of {rows:,} rows"
    if (groups := int(design.groups.max()) + 1) < len(design.groups):
        title += f" in {groups:,} groups"
    return title + f", drawn {len(design.folds):,} times" * (len(design.folds) > 1)
