"""Check a lower bound for points cards by going through every set of questions.

No card beats the majority of each cell into which its questions cut the rows. That clears nearly
all sets, and on the others every choice of points and threshold is tried. It needs no proof file.
"""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.atomic import FilePath
from ermsolve.basics.errors import RefutedClaim
from ermsolve.classes.card.questions import Questions, questions
from ermsolve.core.problem import Problem

# Within these a check takes seconds to a few minutes.
MAX_ITEMS = 5
MAX_CHOICES = 2_000_000  # of points, for one set
MAX_SETS = 50_000_000
MAX_WORK = 2 * 10**11  # sets times rows
MAX_PAIRS = 2000**2


def beyond_reach(problem: Problem) -> str | None:
    """Say why the check would take too long, if it would."""
    asked = questions(problem)
    m, q = len(problem.y), len(asked.asked)
    size = min(asked.kind.items, q)
    if size > MAX_ITEMS or (2 * asked.kind.points) ** size > MAX_CHOICES:
        return f"it has over {MAX_ITEMS} items, or too many points"
    sets = math.comb(q, size)
    if sets > min(MAX_SETS, MAX_WORK / m) or (size > 1 and q * q > MAX_PAIRS):
        return f"it has {sets:,} sets of questions, too many to go through"
    return None


def check_cards(problem: Problem, target: int) -> None:
    """Confirm that no card costs less than `target`, or raise RefutedClaim."""
    asked = questions(problem)
    # Floats add whole numbers exactly up to 2**53, and far faster.
    weights = problem.weights.astype(float if int(problem.weights.sum()) < 2**53 else object)
    rules = cache(lambda signs: _rules(signs, asked.kind.points))
    for size in range(min(asked.kind.items, len(asked.asked)) + 1):
        if (room := min(target - size * problem.item_weight, int(weights.sum()) + 1)) <= 0:
            return
        for chosen in _promising(asked.answers, weights * problem.y, size, room):
            if not _allowed(asked, chosen):
                continue
            cells = asked.answers[:, chosen] @ (1 << np.arange(size))
            says = rules(tuple(asked.signs[chosen].tolist()))
            good = _wrong(says, cells, problem.y, weights) < room
            for cap in problem.caps:
                good &= _wrong(says, cells, problem.y, cap.rows.astype(float)) <= cap.most
            if good.any():
                texts = "; ".join(str(asked.asked[k]) for k in chosen) or "no items"
                raise RefutedClaim(f"a card does better than the bound allows, with: {texts}")


def _promising(answers: Any, signed: Any, size: int, room: int) -> Iterator[list[int]]:
    """The sets of this size whose cells' minorities weigh less than `room`."""
    q = answers.shape[1]
    if size < 2:
        yield from map(list, combinations(range(q), size))
        return
    # A cell's minority is half of: its weight, less the size of its signed weight.
    needed, numbers = np.abs(signed).sum() - 2 * room, answers.astype(np.int8).astype(signed.dtype)
    for head in combinations(range(q - 2), size - 2):
        start = head[-1] + 1 if head else 0
        cells, leads = answers[:, head] @ (1 << np.arange(size - 2)), 0
        for cell in range(1 << size - 2):
            rows = cells == cell
            later, own = numbers[rows, start:], signed[rows]
            both = (later.T * own) @ later
            one = both.diagonal()
            first = one[:, None] - both
            sizes = np.abs(first)
            leads = leads + np.abs(both) + sizes + sizes.T + np.abs(own.sum() - one - first)
        for a, b in np.argwhere(leads > needed).tolist():
            if a < b:
                yield [*head, start + a, start + b]


def _allowed(asked: Questions, chosen: list[int]) -> bool:
    counts = Counter(asked.column[chosen].tolist())
    crowded = max(counts.values(), default=0) > (asked.kind.per_column or math.inf)
    return not crowded and all(j in counts for j in asked.required)


def _rules(signs: tuple[int, ...], most: int) -> NDArray[np.float64]:
    """Each way in which points with these signs, none 0, can label the cells: 1 for positive."""
    choices = ([p for p in range(-most, most + 1) if p and p * sign >= 0] for sign in signs)
    cells = np.arange(1 << len(signs))
    points = np.array(list(product(*choices)), np.int32)
    totals = points @ (cells >> np.arange(len(signs))[:, None] & 1).astype(np.int32)
    codes = [np.unique((totals >= least[:, None]) @ (1 << cells)) for least in totals.T]
    return (np.unique(np.concatenate([[0], *codes]))[:, None] >> cells & 1).astype(np.float64)


def _wrong(says: Any, cells: Any, y: Any, weights: Any) -> Any:
    """For each rule, the weight of the rows that it gets wrong."""
    signed = np.zeros(says.shape[1], weights.dtype)
    np.add.at(signed, cells, weights * y)
    if weights.dtype == object:
        says = says.astype(np.int8).astype(object)
    return weights[y > 0].sum() - says @ signed


def check_bound(_: object, problem: Problem, target: int, proof: FilePath | None) -> str | None:
    if proof is not None:
        raise RefutedClaim("a proof speaks of halfspaces only")
    if target and (reason := beyond_reach(problem)):
        return f"cannot be checked for this class, as {reason}"
    if target:
        check_cards(problem, target)
    return None
