"""Solvers claim; `judge` recounts, checks and builds the result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ermsolve.basics.errors import RefutedClaim
from ermsolve.basics.exact import rational, spell
from ermsolve.basics.notebook import html_table
from ermsolve.basics.text import percent, printable, rows_or_lines
from ermsolve.core.conflict import Conflict
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import HypothesisClass
from ermsolve.core.problem import Problem
from ermsolve.core.score import Rational, Score, plain, readable
from ermsolve.core.sizes import size_lines
from ermsolve.runtime.run import Progress, Run, Stop

Evidence: TypeAlias = Literal["exact", "floating-point"]
SCRIPT_MODEL = "the solutions of the model that was solved"  # of which only its script knows
_RARE = 0.25  # of the weight; with more, a constant wins because the columns say little
_HEADINGS = {"Rule", "Points card", "Risk score", "Sizes", "Alternatives"}
_HEADINGS |= {"Cap", "Wrong", "Conflict", "Solver"}


class Alternative(NamedTuple):
    hypothesis: Hypothesis
    loss: Rational


@dataclass(frozen=True)
class Claim:
    """What a solver says that it found.

    Parameters
    ----------
    hypothesis : hypothesis or None
        With None, the judge takes a trivial member of the class.
    lower_bound : number
        No member of the class has a smaller loss.
    evidence : "exact" or "floating-point"
        What that bound rests on.
    stop : "finished", "limit", "interrupted" or "infeasible"
    details : dict
        Counts that are particular to the solver, as JSON values.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.Claim(ermsolve.Halfspace([1, 1], -0.5), lower_bound=1).evidence
    'exact'
    """

    hypothesis: Hypothesis | None = None
    _: KW_ONLY
    lower_bound: Rational = 0
    evidence: Evidence = "exact"
    stop: Stop = "finished"
    details: Mapping[str, Any] = field(default_factory=dict)
    # The rest are internal.
    loss: Rational | None = None  # that the solver vouches for; a higher recount refutes it
    conflict: Conflict | None = None
    model_bound: Rational | None = None
    model: str | None = None  # as in "halfspaces with margin at least 0.0001"
    alternatives: Sequence[Hypothesis] = ()  # the best few, of which the first is `hypothesis`


@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    """A hypothesis, recounted exactly, and a bound for its whole class.

    Attributes
    ----------
    hypothesis : hypothesis or None
        None only if none was found that meets the side constraints.
    mistakes : int
        The rows of weight above 0 that are not strictly on their label's side.
    loss : int or Fraction
        Their total weight, plus the cost of a card's items. For a risk score, it is the logistic
        loss as a float, rounded up, and the bound is a float that is rounded down.
    score : Score or None
        The mistakes by kind, and the best constant rule. None without a hypothesis, and in a
        result that was stored without it.
    lower_bound : int or Fraction
        No member of the class has a smaller loss.
    optimal : bool
        Whether `loss == lower_bound`, or within the tolerance of a real-valued loss.
    evidence : "exact" or "floating-point"
        What the bound rests on.
    stop : "finished", "limit", "interrupted" or "infeasible"
    model_bound, model
        A bound for a model that is narrower than the class, and that model in words.
    wrong_rows, conflict_rows : tuple of int
        Positions in X: the mistakes, and rows that no halfspace gets all right.
    alternatives : tuple of (hypothesis, loss)
        From the solver's option `alternatives`, the best first.
    details : dict
        Counts that are particular to the solver.
    history : tuple of (seconds, loss, bound)

    Examples
    --------
    >>> import ermsolve
    >>> result = ermsolve.solve(ermsolve.read("xor"))
    >>> result.mistakes, result.lower_bound, result.optimal
    (1, 1, True)
    """

    solver: str
    hypotheses: HypothesisClass
    hypothesis: Hypothesis | None
    rows: int
    mistakes: int | None
    loss: Rational | None
    lower_bound: Rational
    evidence: Evidence
    stop: Stop
    seconds: float
    model_bound: Rational | None
    model: str | None
    conflict: Conflict | None
    wrong_rows: tuple[int, ...]
    wrong_lines: tuple[int, ...] | None  # lines of the file, if there was one
    conflict_lines: tuple[int, ...] | None
    reading: Mapping[str, Any] | None
    details: Mapping[str, Any]
    history: tuple[Progress, ...]
    score: Score | None = None
    tally: Any = None  # from the `tally` of the class
    alternatives: tuple[Alternative, ...] = ()
    flaw: str | None = field(default=None, compare=False)  # in its file's text, for `verify`
    checksummed: bool = field(default=True, compare=False)  # False if an edit might not show

    @property
    def edited(self) -> bool:
        return self.hypothesis is not None and self.mistakes is None

    def without_claims(self) -> "Result":
        """What is left of a stored result that is no longer the one that was judged."""
        absent = "mistakes loss model_bound model conflict conflict_lines wrong_lines score tally"
        blank: dict[str, Any] = dict.fromkeys(absent.split())
        blank |= {"lower_bound": 0, "evidence": "exact", "stop": "finished", "checksummed": True}
        return replace(self, **blank, wrong_rows=(), details={}, history=(), alternatives=())

    @property
    def optimal(self) -> bool:
        tolerance = self.hypotheses.loss.tolerance(self.score.weight if self.score else 0)
        return self.loss is not None and 0 <= self.loss - self.lower_bound <= tolerance

    @property
    def conflict_rows(self) -> tuple[int, ...]:
        return self.conflict.rows if self.conflict else ()

    def __repr__(self) -> str:
        bound = self.hypotheses.loss.text(self.lower_bound)
        name = "mistakes" if self.hypotheses.loss.counts_mistakes else "loss"
        return (
            f"<Result: {name}={getattr(self, name)}, lower_bound={bound}, "
            f"optimal={self.optimal}, stop={self.stop!r}>"
        )

    def __str__(self) -> str:
        lines = [self._verdict()]
        if not self.checksummed:
            lines.append("Its file has no checksum, so an edit may not show; verify checks it.")
        if self.model_bound is not None and not self.optimal:
            if self.loss is not None and self.loss <= self.model_bound:
                lines.append(f"It is the best among {self.model}.")
            elif not 0 < self.model_bound == self.lower_bound:
                lines.append(f"Among {self.model}, the bound is {readable(self.model_bound)}.")
        counts_mistakes = self.hypotheses.loss.counts_mistakes
        lines += self.score.context() if self.score and counts_mistakes else []
        lines += self.hypotheses.describe(self) if self.hypothesis else []
        lines += self.rare_label_advice()
        lines += self._mistake_lines() if counts_mistakes else []
        if self.conflict:
            rows = rows_or_lines(self.conflict.rows, self.conflict_lines, 100)
            lines.append(f"Conflict: no {self.hypotheses.noun()} is right on all of {rows}")
        if not self.optimal and isinstance(advice := self.details.get("advice"), str):
            lines.append(printable(advice))
        counts = "".join(
            f", {value:,} {name}" for name, value in self.details.items() if type(value) is int
        )
        return "\n".join(
            [*lines, f"Solver: {printable(self.solver)}, {self.seconds:.3g} s{counts}"]
        )

    def rare_label_advice(self) -> list[str]:
        """Why the best rule is a constant, if the rarity of a label explains it."""
        score, kind = self.score, self.hypotheses
        if not (score and self.optimal and kind.loss.counts_mistakes and len(score.sizes) == 2):
            return []
        rare = int(score.weights[1] < score.weights[0])
        constant = score.losses[rare] == score.weights[rare] and not score.losses[1 - rare]
        share = score.weights[rare] / score.weight
        if not constant or not 0 < share <= _RARE or any(getattr(kind, s) == 0 for s in kind.sizes):
            return []
        label = printable(score.labels[rare])
        return [
            f"Label {label} is rare ({percent(float(share))}), so a constant rule is optimal: it "
            f"never says {label}.",
            "Try --class risk to estimate its risk, or --class-weight balanced to weigh both "
            "labels equally.",
        ]

    def _mistake_lines(self) -> Iterator[str]:
        yield from (printable(f"Cap: {cap}") for cap in self.hypotheses.group_caps)
        yield from size_lines(
            self.details.get("sizes"), *self.hypotheses.size_words, self.hypotheses.loss.text
        )
        if self.wrong_rows:
            yield f"Wrong: {rows_or_lines(self.wrong_rows, self.wrong_lines)}"

    def _repr_html_(self) -> str:
        """The figures, and then the lines of the text under their headings."""
        verdict, *lines = str(self).split("\n")
        loss = self.loss if self.loss != self.mistakes else None
        figures = {"Mistakes": self.mistakes, "Loss": loss, "Lower bound": self.lower_bound}
        rows = [
            (name, [self.hypotheses.loss.text(value)])
            for name, value in figures.items()
            if value is not None
        ]
        rows.append(("In context", []))
        for line in lines:
            heading, _, text = line.partition(":")
            if heading in _HEADINGS:
                rows.append((heading, [text.strip()] if text else []))
            else:
                rows[-1][1].append(line)
        return html_table(verdict, rows)

    def _verdict(self) -> str:
        noun = self.hypotheses.noun()
        evidence = "exact" if self.evidence == "exact" else "by a floating-point search"
        why = {"limit": " Stopped at a limit.", "interrupted": " Interrupted."}.get(self.stop, "")
        if self.edited:
            return "This result was edited after it was saved, so it has no counts and no bound."
        if self.stop == "infeasible":
            return f"Infeasible: there is no {noun} ({evidence})."
        if self.mistakes is None or self.loss is None:
            return f"Found no {noun}, and no proof that there is none.{why}"
        found = self.hypotheses.loss.headline(self)
        if self.optimal:
            return f"{found}. Proven optimal: no {noun} does better ({evidence})."
        bound = f"{self.hypotheses.loss.text(self.lower_bound)} ({evidence})"
        return f"{found}. Not proven optimal: the lower bound is {bound}.{why}"


def judge(problem: Problem, claim: Claim, solver: str, run: Run) -> Result:
    """Recount a claim in exact arithmetic. Raises RefutedClaim if it cannot be true."""
    hypothesis = claim.hypothesis or _fallback(problem)
    kind, unit = problem.hypotheses, problem.cost_unit
    bound = kind.loss.bound(problem, max(rational(claim.lower_bound), Fraction(0))) * unit
    evidence = claim.evidence if bound or claim.stop == "infeasible" else "exact"
    if claim.conflict and (forced := claim.conflict.bound(problem)) >= bound:
        bound, evidence = forced, "exact" if claim.stop != "infeasible" else evidence

    wrong: list[int] = []
    loss = found = None
    if hypothesis:
        if fault := problem.violation(hypothesis):
            raise RefutedClaim(f"the hypothesis of {solver} is not in the class: {fault}")
        if claim.stop == "infeasible":
            raise RefutedClaim(f"{solver} calls the class empty, but it has a member")
        sides = hypothesis.sides(problem.X)
        wrong = np.flatnonzero((sides != problem.y) & (problem.weights > 0)).tolist()
        found = hypothesis.score(sides, problem.y, problem.labels, problem.weights, problem.unit)
        loss = problem.cost(hypothesis) * unit
        if claim.loss is not None and loss > rational(claim.loss):
            raise RefutedClaim(f"{solver} claims a loss of {claim.loss}, but it is {spell(loss)}")
        if bound > loss:
            raise RefutedClaim(
                f"{solver} claims a bound of {spell(bound)}, but {spell(loss)} is attained"
            )
    run.report(loss, bound)
    closed = loss is not None and loss - bound <= kind.loss.tolerance(problem.total_weight)

    return Result(
        solver=solver,
        hypotheses=kind,
        hypothesis=hypothesis and problem.named(hypothesis),
        rows=len(problem.y),
        mistakes=len(wrong) if hypothesis else None,
        loss=None if loss is None else kind.loss.value(loss),
        lower_bound=kind.loss.value(bound),
        evidence=evidence,
        stop="finished" if closed else claim.stop,
        model_bound=None if claim.model_bound is None else plain(rational(claim.model_bound)),
        model=claim.model,
        conflict=claim.conflict,
        wrong_rows=tuple(wrong),
        wrong_lines=problem.lines(wrong),
        conflict_lines=problem.lines(claim.conflict.rows) if claim.conflict else None,
        reading=problem.source.reading if problem.source else None,
        details=dict(claim.details),
        history=tuple(run.history[1:]),
        score=found,
        tally=kind.tally(problem, hypothesis) if hypothesis else None,
        alternatives=recounted(problem, claim.alternatives),
        seconds=run.seconds,
    )


def recounted(problem: Problem, hypotheses: Sequence[Hypothesis]) -> tuple[Alternative, ...]:
    if fault := next(filter(None, map(problem.violation, hypotheses)), None):
        raise RefutedClaim(f"an alternative is not in the class: {fault}")
    value, unit = problem.hypotheses.loss.value, problem.cost_unit
    return tuple(Alternative(problem.named(h), value(problem.cost(h) * unit)) for h in hypotheses)


def _fallback(problem: Problem) -> Hypothesis | None:
    members = [h for h in problem.fallbacks if not problem.violation(h)]
    return min(members, key=problem.cost, default=None)
