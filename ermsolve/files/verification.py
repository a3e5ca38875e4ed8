"""Check all that a result claims, from the data and a proof."""

import os
from dataclasses import replace

import numpy as np

from ermsolve.basics.atomic import FilePath
from ermsolve.basics.errors import InputError, RefutedClaim
from ermsolve.basics.exact import rational
from ermsolve.core.conflict import checked_plain_bound
from ermsolve.core.problem import Problem, check_problem
from ermsolve.core.result import SCRIPT_MODEL, Result, recounted
from ermsolve.files.instance import read_again
from ermsolve.files.schemas import reads_alike, restored


def verify(problem: Problem | FilePath, result: Result, proof: FilePath | None = None) -> None:
    """Recount a result's hypothesis and check its bound, in exact arithmetic.

    Parameters
    ----------
    problem : Problem or path
        A file is read as the result records.
    result : Result
    proof : path, optional
        A file from a solver's `proof=`. Without one, the bound must follow from the
        result's conflict and from points that have both labels. A bound for cards or risk
        scores needs none: it is checked by going through their questions.

    Raises
    ------
    RefutedClaim
        With the reason, unless every claim is established.

    Examples
    --------
    >>> import ermsolve
    >>> problem = ermsolve.read("xor")
    >>> result = ermsolve.solve(problem, ermsolve.solver("auto", proof="xor.proof"))
    >>> ermsolve.verify(problem, result, "xor.proof")
    """
    if not isinstance(result, Result):
        raise InputError("verify takes a problem and then a result, as from ermsolve.load(path)")
    if result.flaw:
        raise RefutedClaim(result.flaw)
    if isinstance(problem, str | os.PathLike):
        problem = read_again(problem, result)
    check_problem("verify", problem)
    if result.hypotheses != problem.hypotheses:
        if result.hypotheses != problem.hypotheses.former():
            raise RefutedClaim("the result is for another hypothesis class")
        problem = problem.over(result.hypotheses)
    _same("number of rows", result.rows, len(problem.y))
    result = replace(result, hypothesis=result.hypothesis and restored(result.hypothesis, problem))
    _same_reading(problem, result)
    _recount(problem, result)
    _same_lines(problem, "mistakes", result.wrong_rows, result.wrong_lines)
    plain = checked_plain_bound(problem, result.conflict)
    _same_lines(problem, "conflict", result.conflict_rows, result.conflict_lines)
    target, claim = _target(problem, result)
    if reason := problem.hypotheses.check_bound(problem, target if target > plain else 0, proof):
        counted = "the mistakes are as stated, but " if result.hypothesis else ""
        raise RefutedClaim(f"{counted}{claim} {reason}")


def _target(problem: Problem, result: Result) -> tuple[int, str]:
    """The cost that every member of the class must be shown to reach, and that claim in words."""
    # A bound for the class is one for any narrower model, which has no proofs of its own.
    # A script's model may have any constraints, so its bound claims nothing about the data.
    modelled = result.model_bound if result.model != SCRIPT_MODEL else 0
    bound = max(result.lower_bound, modelled or 0, 0)
    loss = problem.hypotheses.loss
    target, total = loss.bound(problem, rational(bound)), loss.highest_cost(problem)
    if result.stop == "infeasible" or target > total:
        target, claim = total + 1, "infeasibility"
    else:
        whose = "model's " if bound > max(result.lower_bound, 0) else ""
        claim = f"the {whose}bound of {loss.text(target * problem.cost_unit)}"
    if result.loss is not None and (
        result.stop == "infeasible" or result.lower_bound > result.loss
    ):
        raise RefutedClaim("the result's own hypothesis does better than its bound allows")
    return target, claim


def _same_reading(problem: Problem, result: Result) -> None:
    """`predict` goes by this record, so with another it would apply a rule that was not checked."""
    if problem.source and result.reading is not None:
        for key, found in problem.source.reading.items():
            if key != "options" and result.reading.get(key) != found:
                raise RefutedClaim(f'the data does not have the "{key}" that the result records')
        if result.hypothesis and not reads_alike(problem, result.hypothesis, result.reading):
            raise RefutedClaim("the rule reads its columns otherwise than the data was read")


def _recount(problem: Problem, result: Result) -> None:
    hypothesis = result.hypothesis
    if hypothesis is None:
        if (result.mistakes, result.loss, result.wrong_rows) != (None, None, ()):
            raise RefutedClaim("the result has a loss but no hypothesis")
        return
    _same("features", hypothesis.features, problem.features)
    _same("labels", tuple(map(str, hypothesis.outcomes)), tuple(map(str, problem.labels)))
    if fault := problem.violation(hypothesis):
        raise RefutedClaim(f"the hypothesis is not in the class: {fault}")
    counted = (problem.weights > 0) | (result.score is None)  # older files count every row
    wrong = np.flatnonzero(problem.wrong(hypothesis) & counted)
    _same("number of mistakes", result.mistakes, len(wrong))
    loss = problem.cost(hypothesis) * problem.cost_unit
    _same("loss", result.loss, problem.hypotheses.loss.value(loss))
    if tuple(wrong.tolist()) != result.wrong_rows:
        raise RefutedClaim("the hypothesis is wrong on other rows than the result names")
    if result.score and result.score != problem.score(hypothesis):
        raise RefutedClaim("the mistakes are not of the kinds that the result records")
    if result.tally not in (None, problem.hypotheses.tally(problem, hypothesis)):
        raise RefutedClaim("the rows do not have the totals that the result records")
    if result.alternatives != recounted(problem, [other for other, _ in result.alternatives]):
        raise RefutedClaim("the alternatives do not have the losses that the result records")


def _same(what: str, claimed: object, found: object) -> None:
    if claimed != found:
        raise RefutedClaim(f"the result gives the {what} as {claimed}, but the data gives {found}")


def _same_lines(
    problem: Problem, what: str, rows: tuple[int, ...], lines: tuple[int, ...] | None
) -> None:
    if problem.source and lines not in (None, problem.lines(rows)):
        raise RefutedClaim(f"the lines of the {what} are not those that the result names")
