"""Does logistic regression have a finite estimate?"""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Integers
from ermsolve.basics.text import counted, listed, printable, rows_or_lines
from ermsolve.classes.halfspace.linear.system import weight_signs
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.search.convex.gordan import independent
from ermsolve.classes.halfspace.search.convex.overlap import Directions, Split
from ermsolve.classes.halfspace.solvers.logistic import Logistic
from ermsolve.core.problem import Problem, check_problem
from ermsolve.runtime.progress import showing
from ermsolve.runtime.run import Run, Stop, check_limits, in_time, start

FORMAT = 1
_SIGNS = 5  # seconds at least for the signs of the infinities, which take a search each
_SHORT = 200  # characters of a direction that is worth reading
_WORDS = {
    "+inf": "To +infinity",
    "-inf": "To -infinity",
    "any": "No finite estimate, and no one sign",
    "undecided": "No finite estimate; the sign was not decided in time",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class Separation:
    """Whether some direction raises the likelihood for ever.

    Attributes
    ----------
    separation : "complete", "quasi-complete", "overlap" or "undecided"
        Only with "overlap" is there a finite estimate. "undecided" means that the run ended first.
    rows : tuple of int
        The positions of the separated rows, whose fitted probabilities go to 0 or 1.
    columns : tuple of str
        The features whose coefficients have no finite estimate.
    limits : dict
        For each of those: "+inf" or "-inf" if it must go there, else "any", or "undecided".
    bias : str
        The same for the bias, or "finite".
    aliased : tuple of str
        Under quasi-complete separation, features that depend on others and are held at 0.
    direction : Halfspace or None
        It is right on `rows`, and has all other rows of positive weight on its boundary.
    stop : "finished", "limit" or "interrupted"
    """

    separation: Literal["complete", "quasi-complete", "overlap", "undecided"]
    rows: tuple[int, ...] = ()
    lines: tuple[int, ...] | None = None
    limits: Mapping[str, str]
    bias: str = "finite"
    aliased: tuple[str, ...] = ()
    direction: Halfspace | None = None
    total: int  # rows of positive weight
    stop: Stop
    seconds: float

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.limits)

    def __repr__(self) -> str:
        return f"<Separation: {self.separation}, rows={len(self.rows)}, columns={self.columns}>"

    def __str__(self) -> str:
        if self.separation == "undecided":
            if self.stop == "interrupted":
                return "Undecided: interrupted."
            return "Undecided: this needs a longer time limit, or fewer columns."
        if self.direction is None:
            return "Overlap: logistic regression has a finite estimate (exact)."
        lines = [
            f"{self.separation.capitalize()} separation: "
            "logistic regression has no finite estimate (exact)."
        ]
        if self.separation == "complete":
            lines.append(f"Separated: all {counted(self.total, 'row')}")
        else:
            where = rows_or_lines(self.rows, self.lines)
            lines.append(f"Separated: {len(self.rows):,} of {counted(self.total, 'row')}, {where}")
        for limit, words in _WORDS.items():
            names = ["the bias"] * (self.bias == limit)
            if names := names + [name for name in self.limits if self.limits[name] == limit]:
                lines.append(f"{words}: {listed(names, 20)}")
        if self.aliased:
            lines.append(f"Held at 0, as they depend on other columns: {listed(self.aliased)}")
        if len(condition := self.direction.condition()) <= _SHORT:
            rule = printable(f"{self.direction.positive_label} if {condition}")
            others = "; the other rows are on its boundary" * (self.separation != "complete")
            lines.append(f"Direction: {rule}{others}")
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        rule = self.direction
        lists = {key: list(getattr(self, key)) for key in ("rows", "columns", "aliased")}
        return {
            "format": FORMAT,
            "separation": self.separation,
            **lists,
            "lines": None if self.lines is None else list(self.lines),
            "limits": dict(self.limits),
            "bias": self.bias,
            "direction": rule and {"features": list(rule.features), **rule.to_json()},
            "stop": self.stop,
            "seconds": self.seconds,
        }


def separation(problem: Problem, *, time_limit: float | None = 60) -> Separation:
    """Decide exactly whether logistic regression has a finite estimate, and if not, why.

    Parameters
    ----------
    problem : Problem
        Over halfspaces or polynomials, with or without a bias and fixed signs.
    time_limit : float or None
        In seconds. Reaching it, like Ctrl-C, returns what is known.

    Examples
    --------
    >>> import ermsolve
    >>> X = [[1, 40], [0, 35], [0, 45], [0, 55]]
    >>> problem = ermsolve.Problem(X, [1, 0, 1, 0], features=["rash", "age"])
    >>> ermsolve.separation(problem)
    <Separation: quasi-complete, rows=1, columns=('rash',)>
    """
    check_problem("separation", problem)
    check_limits(time_limit, None, 0)
    if reason := Logistic().unsupported(problem):
        raise InputError(f"separation is about logistic regression, which refuses this: {reason}")
    run = start(time_limit)
    with (
        run.catching_ctrl_c(),
        showing(lambda: f"{run.seconds:.0f} s (Ctrl-C stops here)"),
    ):
        directions = Directions(problem, run)
        found = in_time(run, lambda: _explained(directions, run))
    found = found or {"separation": "undecided", "limits": {}, "bias": "undecided"}
    stop = run.stop("undecided" not in (found.get("bias"), *found["limits"].values()))
    return Separation(**found, total=len(directions.rows), stop=stop, seconds=run.seconds)


def _explained(directions: Directions, run: Run) -> dict[str, Any]:
    problem, split = directions.problem, directions.split()
    aliased: list[int] = []
    lines = problem.lines(split.separated)
    if not len(split.separated):
        return {"separation": "overlap", "limits": {}, "lines": lines}
    if not (complete := len(split.separated) == len(directions.rows)):
        split, aliased = _without_aliases(directions, split)
    *w, b = map(Fraction, split.direction)
    direction = problem.named(directions.kind.build(w, b))
    names, limits = direction.terms(), _limits(problem, split, run)
    return {
        "separation": "complete" if complete else "quasi-complete",
        "rows": tuple(split.separated.tolist()),
        "lines": lines,
        "bias": limits.pop(len(names), "finite"),
        "limits": {names[j]: limit for j, limit in limits.items()},
        "aliased": tuple(names[j] for j in aliased),
        "direction": direction,
    }


def _without_aliases(directions: Directions, split: Split) -> tuple[Split, list[int]]:
    """Hold some columns at 0, as the scores alone do not fix the weights of dependent ones.

    The densest go first, so that the commonest level of a one-hot feature is its reference. A level
    that only separated rows have is kept, or all other levels would be reported as infinite.
    """
    assert split.space is not None
    if not len(flat := directions.flat(split.space, split.separated)):
        return split, []
    overlap = np.setdiff1d(directions.rows, split.separated)
    filled = np.zeros(directions.n - 1)
    for part in np.array_split(overlap, 1 + len(overlap) // 1000):
        filled += np.count_nonzero(directions.kind.lift(directions.problem.X[part]), axis=0)
    order = [*np.argsort(filled, kind="stable")[::-1].tolist(), directions.n - 1]
    aliased = sorted(independent(flat.T, order))
    space = directions.narrowed(split.space, split.space[:, aliased].T)
    return directions.split_within(space, split.separated), aliased


def _limits(problem: Problem, split: Split, run: Run) -> dict[int, str]:
    """A weight must go to infinity if holding it at 0 leaves some row unseparated."""
    directions = Directions(problem, run.part(max(_SIGNS, 3 * run.seconds, run.time_limit / 10)))
    v, space = split.direction, split.space
    free = [j for j, sign in enumerate(weight_signs(problem)) if sign is not None]
    free += [len(v) - 1] * directions.kind.bias
    limits = {j: "undecided" if v[j] else "any" for j in free if space is None or space[:, j].any()}

    def decide(space: Integers) -> None:
        for j in limits:
            if limits[j] == "undecided":
                held = directions.narrowed(space, space[None, :, j])
                other = directions.split_within(held, split.separated)
                if len(other.separated) < len(split.separated):
                    limits[j] = "+inf" if v[j] > 0 else "-inf"
                else:  # some mixture of the two has a 0 wherever their signs differ
                    limits.update({k: "any" for k in limits if other.direction[k] * v[k] <= 0})

    in_time(directions.run, lambda: decide(directions.whole_space() if space is None else space))
    return limits
