"""Is the rule the only one? The rows on which nearly optimal rules disagree."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from ermsolve.basics.arguments import check_number
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import rational
from ermsolve.basics.text import counted, printable, rows_or_lines
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem, check_problem
from ermsolve.core.result import Rational, Result, judge
from ermsolve.core.score import plain, readable
from ermsolve.files import results
from ermsolve.runtime.progress import showing
from ermsolve.runtime.run import Stop, check_limits, start
from ermsolve.solvers import solver

FORMAT = 1


@dataclass(frozen=True, kw_only=True, repr=False)
class Ambiguity:
    """Where the hypotheses within a slack of the optimum disagree.

    Attributes
    ----------
    result : Result
        The reported rule, as `solve` gives it.
    ambiguous_rows : tuple of int
        The positions of the rows that one such hypothesis gets right and another gets wrong.
    undecided_rows : tuple of int
        Those that the run did not decide. Every other row is proven stable.
    rivals : dict
        For each ambiguous row, a hypothesis within the slack that is right on it if the reported
        rule is wrong, and the reverse.
    farthest : hypothesis or None
        The rival that was found to differ from the reported rule on the most rows.
    distance, distance_bound : int
        The number of those rows, and a number that no rival exceeds.
    stop : "finished", "limit" or "interrupted"
    """

    result: Result
    slack: Rational
    ambiguous_rows: tuple[int, ...] = ()
    undecided_rows: tuple[int, ...] = ()
    rivals: Mapping[int, Hypothesis] = field(default_factory=dict)
    farthest: Hypothesis | None = None
    distance: int = 0
    distance_bound: int = 0
    stop: Stop
    seconds: float
    problem: Problem

    def __repr__(self) -> str:
        return (
            f"<Ambiguity: {len(self.ambiguous_rows)} ambiguous, {len(self.undecided_rows)} "
            f"undecided, distance={self.distance}, stop={self.stop!r}>"
        )

    def __str__(self) -> str:
        result, lines = self.result, [str(self.result)]
        if result.stop == "infeasible":
            return lines[0]
        lines += ["", self.verdict()]
        if self.ambiguous_rows:
            lines.append(f"Ambiguous: {self._places(self.ambiguous_rows)}")
        if 0 < len(self.undecided_rows) < result.rows - len(self.ambiguous_rows):
            lines.append(f"Undecided: {self._places(self.undecided_rows)}")
        if self.undecided_rows:
            cause = "Interrupted" if self.stop == "interrupted" else "Stopped at a limit"
            lines.append(f"{cause}{'' if result.optimal else ' before the optimum was proven'}.")
        if rival := self.farthest:
            mistakes, loss = self._score(rival)
            made = counted(mistakes, "mistake") + f", loss {readable(loss)}," * (loss != mistakes)
            most = (
                "more" if self.distance == self.distance_bound else f"over {self.distance_bound:,}"
            )
            lines.append(
                f"The farthest rival{' found' * (most != 'more')} makes {made} and differs on "
                f"{counted(self.distance, 'row')}. None differs on {most} (exact)."
            )
            lines.append(f"Rival: {printable(rival)}")
        return "\n".join([*lines, f"Time: {self.seconds:.3g} s in all"])

    def verdict(self) -> str:
        rows, ambiguous, undecided = self.result.rows, self.ambiguous_rows, self.undecided_rows
        within = (
            counted(int(self.slack), "mistake")
            if self._plain
            else f"a loss of {readable(self.slack)}"
        )
        rules = f"Rules within {within} of the optimum" if self.slack else "Optimal rules"
        if not (ambiguous or undecided):
            return f"{rules} agree on every row (exact)."
        found = f"{rules} disagree on {len(ambiguous):,} of {counted(rows, 'row')}"
        if not undecided:
            return f"{found}{', and on no other' * (len(ambiguous) < rows)} (exact)."
        stable = rows - len(ambiguous) - len(undecided)
        return f"{found} so far: {len(undecided):,} undecided, {stable:,} proven stable."

    def to_json(self) -> dict[str, Any]:
        """Plain JSON values. Each rival comes once, with the ambiguous rows that it stands for."""
        shown: dict[int, list[int]] = {}
        for row, rival in self.rivals.items():
            shown.setdefault(id(rival), []).append(row)
        data = {
            "format": FORMAT,
            **results.loss_to_json("slack", self.slack),
            "ambiguous_rows": self.ambiguous_rows,
            "undecided_rows": self.undecided_rows,
            "ambiguous_lines": self.problem.lines(self.ambiguous_rows),
            "undecided_lines": self.problem.lines(self.undecided_rows),
            "rivals": [
                self._json(self.rivals[rows[0]]) | {"rows": rows} for rows in shown.values()
            ],
            "farthest": self.farthest and self._json(self.farthest),
            "distance": self.distance,
            "distance_bound": self.distance_bound,
            "stop": self.stop,
            "seconds": self.seconds,
            "result": results.to_json(self.result),
        }
        return json.loads(json.dumps(data))

    @property
    def _plain(self) -> bool:
        """Whether the loss is the number of mistakes, and the slack whole."""
        problem = self.problem
        counting = problem.unit == 1 and (problem.weights == 1).all() and not problem.item_weight
        return bool(counting) and isinstance(self.slack, int)

    def _score(self, rival: Hypothesis) -> tuple[int, Fraction]:
        problem = self.problem
        wrong = problem.wrong(rival) & (problem.weights > 0)
        return int(wrong.sum()), problem.cost(rival) * problem.unit

    def _json(self, rival: Hypothesis) -> dict[str, Any]:
        mistakes, loss = self._score(rival)
        rule = results.hypothesis_to_json(rival)
        return {"mistakes": mistakes, **results.loss_to_json("loss", loss), "hypothesis": rule}

    def _places(self, rows: tuple[int, ...]) -> str:
        return rows_or_lines(rows, self.problem.lines(rows), 20)


def ambiguity(
    problem: Problem,
    slack: float | Fraction = 0,
    *,
    time_limit: float | None = 60,
    threads: int | None = None,
    seed: int = 0,
) -> Ambiguity:
    """Solve a problem, and find the rows on which nearly optimal hypotheses disagree.

    Parameters
    ----------
    problem : Problem
    slack : number
        How many more mistakes than the optimum a rival may make; with weights, how much more loss.
    time_limit, threads, seed
        As for `solve`. The limit is for everything, and leaves the remaining rows undecided.

    Examples
    --------
    >>> import ermsolve
    >>> found = ermsolve.ambiguity(ermsolve.read("haberman"))
    >>> len(found.ambiguous_rows), found.undecided_rows
    (5, ())
    """
    from ermsolve.analysis.rivals import find_rivals, shown

    check_problem("ambiguity", problem)
    check_number("the slack", slack, 0)
    check_number("the slack", slack, 0, 1e300)
    check_limits(time_limit, threads, seed)
    if reason := problem.hypotheses.no_ambiguity:
        raise InputError(f"ambiguity {reason}")
    slack, method = rational(slack), solver("auto")
    method.load_ahead(problem)
    run = start(time_limit, threads, seed)
    status = [run.status]
    with run.catching_ctrl_c(), showing(lambda: status[-1]()):
        result = judge(problem, method.claim(problem, run), method.name, run)
        # Only what is this near the lower bound is sure to be within the slack.
        limit = (result.lower_bound + slack) // problem.unit
        every = range(0 if result.stop == "infeasible" else result.rows)
        found: dict[str, Any] = {"undecided_rows": tuple(every), "distance_bound": len(every)}
        if result.hypothesis and problem.cost(result.hypothesis) <= limit:
            rivals = find_rivals(problem, result, limit, run, status.append)
            examples, farthest = shown(rivals, run)
            found = {
                "ambiguous_rows": tuple(examples),
                "undecided_rows": tuple(np.flatnonzero(rivals.open).tolist()),
                "rivals": examples,
                "farthest": farthest,
                "distance": rivals.distance,
                "distance_bound": rivals.bound,
            }
        closed = not found["undecided_rows"] and (
            found.get("distance", 0) == found["distance_bound"] or not run.over
        )
        return Ambiguity(
            result=result,
            slack=plain(slack),
            stop=run.stop(closed),
            seconds=run.seconds,
            problem=problem,
            **found,
        )
