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
MAX_QUESTIONS = 4000  # for more than one item

_BLOCK = 2**22  # answers that are held as floats at a time
_BITS = 52  # floats add whole numbers exactly, and far faster, if the sum has no more bits


def check_bound(_: object, problem: Problem, target: int, proof: FilePath | None) -> str | None:
    if proof is not None:
        raise RefutedClaim("a proof speaks of halfspaces only")
    if target and (reason := _beyond_reach(problem)):
        return f"cannot be checked for this class, as {reason}"
    if target:
        check_cards(problem, target)
    return None


def _beyond_reach(problem: Problem) -> str | None:
    asked = questions(problem)
    m, q = len(problem.y), len(asked.asked)
    size = min(asked.kind.items, q)
    if size > MAX_ITEMS or (2 * asked.kind.points) ** size > MAX_CHOICES:
        return f"it has over {MAX_ITEMS} items, or too many points"
    sets = math.comb(q, size)
    if sets > min(MAX_SETS, MAX_WORK / m) or (size > 1 and q > MAX_QUESTIONS):
        return f"it has {sets:,} sets of questions, too many to go through"
    return None


def check_cards(problem: Problem, target: int) -> None:
    """Confirm that no card costs less than `target`, or raise RefutedClaim."""
    asked, y, total = questions(problem), problem.y, int(problem.weights.sum())
    rules = cache(lambda signs: _rules(signs, asked.kind.points))
    caps = [(cap.rows.astype(float), cap.most) for cap in problem.caps]
    for size in range(min(asked.kind.items, len(asked.asked)) + 1):
        if (room := min(target - size * problem.item_weight, total + 1)) <= 0:
            return
        # A row that weighs all the room must be right, so more weight would change nothing.
        weights = np.minimum(problem.weights, room)
        # Rounding down lowers every loss, so the rounded weights clear no set that they should not.
        shift = max(int(weights.sum()).bit_length() - _BITS, 0)
        rounded, most = (weights >> shift).astype(float), room - 1 >> shift
        for chosen in _promising(asked.answers, rounded * y, size, most):
            if not _allowed(asked, chosen):
                continue
            cells, says = _cells(asked.answers, chosen), rules(tuple(asked.signs[chosen].tolist()))
            for costs, limit in (rounded, most), *caps:
                says = says[_wrong(says, cells, y, costs) <= limit]
            if len(says) and (not shift or _wrong(says, cells, y, weights).min() < room):
                texts = "; ".join(str(asked.asked[k]) for k in chosen) or "no items"
                raise RefutedClaim(f"a card does better than the bound allows, with: {texts}")


def _promising(answers: Any, signed: Any, size: int, most: int) -> Iterator[list[int]]:
    """The sets of this size whose cells' minorities weigh at most `most`."""
    q, total = answers.shape[1], np.abs(signed).sum()
    if size < 2:
        yield from map(list, combinations(range(q), size))
        return
    by_row, signed = np.ascontiguousarray(answers), signed.astype("f4" if total < 2**23 else "f8")
    for head in combinations(range(q - 2), size - 2):
        start, cells, margins = head[-1] + 1 if head else 0, _cells(answers, head), 0
        for cell in range(1 << size - 2):
            rows = np.flatnonzero(cells == cell)
            both = _weights_of_pairs(by_row[:, start:], signed, rows)
            one = both.diagonal()
            first = one[:, None] - both
            sizes, neither = np.abs(first), signed[rows].sum() - one - first
            margins = margins + np.abs(both) + sizes + sizes.T + np.abs(neither)
        # A cell's minority is half of: its weight, less the size of its signed weight.
        for a, b in np.argwhere(margins >= max(int(total) - 2 * most, 0)).tolist():
            if a < b:
                yield [*head, start + a, start + b]


def _weights_of_pairs(answers: Any, signed: Any, rows: Any) -> Any:
    """For each two questions, the signed weight of those of the rows that answer yes to both."""
    both, step = 0, _BLOCK // answers.shape[1] + 1
    for start in range(0, max(len(rows), 1), step):
        numbers = answers[block := rows[start : start + step]].astype(signed.dtype)
        both = both + (numbers.T * signed[block]) @ numbers
    return both


def _cells(answers: Any, chosen: Any) -> NDArray[np.uint8]:
    cells = np.zeros(len(answers), np.uint8)
    for place, k in enumerate(chosen):
        cells |= answers[:, k].view(np.uint8) << place
    return cells


def _allowed(asked: Questions, chosen: list[int]) -> bool:
    counts = Counter(asked.column[chosen].tolist())
    too_many = max(counts.values(), default=0) > (asked.kind.per_column or math.inf)
    return not too_many and all(j in counts for j in asked.required)


def _rules(signs: tuple[int, ...], most: int) -> NDArray[np.float64]:
    """Each way in which points with these signs, none 0, can label the cells: 1 for positive."""
    choices = ([p for p in range(-most, most + 1) if p and p * sign >= 0] for sign in signs)
    cells = np.arange(1 << len(signs))
    points = np.array(list(product(*choices)), np.int32)
    totals = points @ (cells >> np.arange(len(signs))[:, None] & 1).astype(np.int32)
    codes = [np.unique((totals >= least[:, None]) @ (1 << cells)) for least in totals.T]
    return (np.unique(np.concatenate([[0], *codes]))[:, None] >> cells & 1).astype(np.float64)


def _wrong(says: Any, cells: Any, y: Any, weights: Any) -> Any:
    """For each rule, the weight of the rows that it gets wrong: in floats, or in exact integers."""
    sides = np.zeros(2 * says.shape[1], weights.dtype)
    np.add.at(sides, 2 * cells + (y > 0), weights)
    if weights.dtype != float:
        says = says.astype(np.int8).astype(weights.dtype)
    return sides[1::2].sum() - says @ (sides[1::2] - sides[::2])
