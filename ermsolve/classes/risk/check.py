"""Check a lower bound for risk scores by going through every set of questions.

No function of the cells into which a set cuts the rows beats their entropy, which clears nearly
all sets. On the others the points are fixed one at a time, while the rest may be any real numbers,
until a dual solution bounds the loss. This shares no code with the search, and needs no proof file.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from ermsolve.basics.atomic import FilePath
from ermsolve.basics.errors import RefutedClaim
from ermsolve.classes.card.questions import Questions, questions
from ermsolve.classes.risk.duality import SCALE, Regressions
from ermsolve.core.problem import Problem
from ermsolve.engine.compiled import announced, inlined, kernel

# Within these a check takes seconds to a few minutes.
MAX_ITEMS = 7
MAX_POINTS = 20
MAX_SETS = 100_000_000
MAX_WORK = 10**12  # sets times distinct rows
MAX_ANSWERS = 50_000_000
MAX_FITS = 3_000_000

_COARSE = 2**20  # the most that the weights add up to where entropies are looked up
_LOOKUP_ERROR = 1e-11  # relative to that sum; 400 entries below 14 times it round by under 1e-12
_BATCH = 2048  # regressions


class _Unsettled(Exception):
    """Why the bound is neither confirmed nor refuted."""


class _Rows(NamedTuple):
    """The distinct rows. Their weights are rounded down, which can only lower a loss."""

    answers: NDArray[np.uint8]  # (m, q)
    labels: NDArray[np.int64]  # 1 for positive, else 0
    fine: NDArray[np.int64]  # weights that add up to at most SCALE
    coarse: NDArray[np.int32]  # and to at most `whole`
    whole: int


def check_bound(_: object, problem: Problem, target: int, proof: FilePath | None) -> str | None:
    if proof is not None:
        raise RefutedClaim("a proof speaks of halfspaces only")
    try:
        if target:
            with announced():
                _check(problem, target * problem.cost_unit)
    except _Unsettled as reason:
        return f"cannot be checked for this class, as {reason}"
    return None


def _check(problem: Problem, bound: Fraction) -> None:
    asked = questions(problem)
    kind, q = asked.kind, len(asked.asked)
    most = min(kind.items, q)
    if most > MAX_ITEMS or kind.points > MAX_POINTS:
        raise _Unsettled(f"it has over {MAX_ITEMS} items, or over {MAX_POINTS} points for one")
    if (sets := sum(math.comb(q, size) for size in range(most + 1))) > MAX_SETS:
        raise _Unsettled(f"it has {sets:,} sets of questions, and the limit is {MAX_SETS:,}")
    if q * len(problem.y) > MAX_ANSWERS:
        raise _Unsettled(f"its rows times its questions are over {MAX_ANSWERS:,}")
    rows = _distinct(problem, asked)
    if sets * len(rows.labels) > MAX_WORK:
        raise _Unsettled(f"its sets of questions times its rows are over {MAX_WORK:,}")
    tree = _PointsTree(asked)
    for size in range(len(asked.required), most + 1):
        share = (bound - size * kind.item_cost) / problem.total_weight
        if share > 0:
            needed = math.nextafter(float(min(share, 1)), math.inf)
            for chosen in _promising(rows, size, needed):
                chosen = chosen[_allowed(asked, chosen)]
                cells = _cell_weights(rows.answers, rows.labels, rows.fine, chosen)
                tree.clear(chosen, cells, np.zeros((len(chosen), 0), np.int64), needed)


def _distinct(problem: Problem, asked: Questions) -> _Rows:
    labelled = np.c_[asked.answers, problem.y > 0]
    packed = np.ascontiguousarray(np.packbits(labelled, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
    weights = np.zeros(len(first), object)
    np.add.at(weights, copies, problem.weights.astype(object))
    whole = min(weights.sum(), _COARSE)
    return _Rows(
        answers=np.ascontiguousarray(labelled[first, :-1], np.uint8),
        labels=labelled[first, -1].astype(np.int64),
        fine=(weights * SCALE // weights.sum()).astype(np.int64),
        coarse=(weights * whole // weights.sum()).astype(np.int32),
        whole=whole,
    )


def _promising(rows: _Rows, size: int, needed: float) -> Iterator[NDArray[np.int64]]:
    """In batches, all sets of this size whose entropy may be below this share of the weight."""
    q = rows.answers.shape[1]
    if size < 2:
        yield np.array(list(combinations(range(q), size)), np.int64, ndmin=2)
        return
    counts = np.arange(rows.whole + 1.0)
    x_log_x, room = xlogy(counts, counts), (needed + _LOOKUP_ERROR) * rows.whole
    weighted = rows.answers * rows.coarse[:, None]
    found: list[tuple[int, ...]] = []
    for head in combinations(range(q - 2), size - 2):
        arguments = rows.answers, weighted, rows.labels, rows.coarse, np.array(head, np.int64)
        found += [(*head, a, b) for a, b in _last_two(*arguments, x_log_x, room)]
        while len(found) >= _BATCH:
            yield np.array(found[-_BATCH:])
            del found[-_BATCH:]
    if found:
        yield np.array(found)


@kernel
def _last_two(
    answers: Any, weighted: Any, labels: Any, weights: Any, head: Any, x_log_x: Any, room: float
) -> list[tuple[int, int]]:
    """The pairs of later questions that bring the entropy of `head` below `room`."""
    m, q = answers.shape
    start, groups = head[-1] + 1 if len(head) else 0, 2 << len(head)
    # A row's group is twice its cell, plus its label.
    group, whole, one = labels.copy(), np.zeros(groups, np.int32), np.zeros((groups, q), np.int32)
    for i in range(m):
        for place in range(len(head)):
            group[i] += np.int64(answers[i, head[place]]) * (2 << place)
        whole[group[i]] += weights[i]
        _add(one[group[i], start:], weighted[i, start:])
    found, both = [(0, 0) for _ in range(0)], np.zeros((groups, q), np.int32)
    for a in range(start, q - 1):
        both[:] = 0
        for i in range(m):
            if answers[i, a]:
                _add(both[group[i], a + 1 :], weighted[i, a + 1 :])
        for b in range(a + 1, q):
            entropy = 0.0
            for g in range(0, groups, 2):
                n, p = both[g, b], both[g + 1, b]
                n_a, p_a, n_b, p_b = one[g, a], one[g + 1, a], one[g, b], one[g + 1, b]
                entropy += _entropy(x_log_x, n, p) + _entropy(x_log_x, n_a - n, p_a - p)
                entropy += _entropy(x_log_x, n_b - n, p_b - p)
                entropy += _entropy(x_log_x, whole[g] - n_a - n_b + n, whole[g + 1] - p_a - p_b + p)
            if entropy < room:
                found.append((a, b))
    return found


@inlined
def _add(sums: Any, terms: Any) -> None:
    for k in range(len(sums)):
        sums[k] += terms[k]


@inlined
def _entropy(x_log_x: Any, n: int, p: int) -> float:
    return x_log_x[np.uint32(n + p)] - x_log_x[np.uint32(n)] - x_log_x[np.uint32(p)]


@kernel
def _cell_weights(answers: Any, labels: Any, weights: Any, chosen: Any) -> Any:
    """For each set, the weight of each label in each cell."""
    count, size = chosen.shape
    cells = np.zeros((count, 2, 1 << size), np.int64)
    for s in range(count):
        for i in range(len(labels)):
            cell = np.int64(0)
            for place in range(size):
                cell += np.int64(answers[i, chosen[s, place]]) << place
            cells[s, labels[i], cell] += weights[i]
    return cells


def _allowed(asked: Questions, chosen: NDArray[np.int64]) -> NDArray[np.bool_]:
    columns = asked.column[chosen]
    most = (columns[:, :, None] == columns[:, None]).sum(axis=2).max(axis=1, initial=0)
    present = (columns[:, :, None] == np.array(asked.required, np.int64)).any(axis=1)
    return (most <= (asked.kind.per_column or math.inf)) & present.all(axis=1)


class _PointsTree:
    def __init__(self, asked: Questions) -> None:
        self.asked, self.fits = asked, 0
        self.values = np.setdiff1d(np.arange(-asked.kind.points, asked.kind.points + 1), 0)

    def clear(self, chosen: Any, cells: Any, points: Any, needed: float) -> None:
        """Confirm the bound for each set, with these points on its first questions."""
        self.fits += len(chosen)
        if self.fits > MAX_FITS:
            raise _Unsettled(f"it takes over {MAX_FITS:,} logistic regressions")
        fits = self._regressions(chosen, cells, points)
        bounds, losses = fits.solve(needed)
        chosen, cells, points, losses = (
            a[~(bounds >= needed)] for a in (chosen, cells, points, losses)
        )
        if points.shape[1] == chosen.shape[1] and len(chosen):
            if not losses.min() < needed:
                raise _Unsettled("it is within rounding of the loss of a score")
            texts = "; ".join(str(self.asked.asked[k]) for k in chosen[losses.argmin()])
            raise RefutedClaim(
                f"a score does better than the bound allows, with: {texts or 'no items'}"
            )
        if len(chosen):
            signs = self.asked.signs[chosen[:, points.shape[1]]]
            parents, picks = np.nonzero(signs[:, None] * self.values >= 0)
            longer = np.c_[points[parents], self.values[picks]]
            for start in range(0, len(parents), _BATCH):
                part = parents[start : start + _BATCH]
                self.clear(chosen[part], cells[part], longer[start : start + _BATCH], needed)

    def _regressions(self, chosen: Any, cells: Any, points: Any) -> Regressions:
        """On a constant, the total of the points that are fixed, and each other question."""
        (count, size), fixed = chosen.shape, points.shape[1]
        bits = np.arange(1 << size)[:, None] >> np.arange(size) & 1
        design = np.ones((count, 1 << size, 2 + size - fixed), np.int64)
        design[:, :, 1], design[:, :, 2:] = points @ bits[:, :fixed].T, bits[:, fixed:]
        signs = np.c_[np.zeros(count), np.ones(count), self.asked.signs[chosen[:, fixed:]]]
        return Regressions(design, signs, negative=cells[:, 0], positive=cells[:, 1])
