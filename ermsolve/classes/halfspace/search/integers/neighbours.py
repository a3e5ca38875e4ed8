"""Large neighbourhood search: each move frees a few weights and searches their box."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from ermsolve.basics.exact import Integers
from ermsolve.classes.halfspace.search.integers.boxes import UNBOUNDED, Stack
from ermsolve.classes.halfspace.search.integers.merging import Rows, merged
from ermsolve.classes.halfspace.search.integers.points import Points
from ermsolve.engine.driver.tree import WORK_PER_SECOND
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run

_POINTS, _ENTRIES = 10_000, 5_000_000  # moves are judged on a sample of at most this size
_CALL = 80_000  # the work of setting up a move
_NODES = 150  # a move may take the work of so many nodes on all rows
_SCALES = 60  # at which real weights are rounded


class Neighbours:
    def __init__(self, points: Points, incumbent: Incumbent, seed: int) -> None:
        self._points, self._incumbent, self._rng = points, incumbent, np.random.default_rng(seed)
        (m, d), self._work = points.Z.shape, 0
        count = min(m, _POINTS, _ENTRIES // d + 2)
        sample, self._share = np.sort(self._rng.choice(m, count, replace=False)), count / m
        costs, self._shift = points.int64_costs(incumbent.cost)
        apart = np.arange(count, dtype=np.uint32)
        self._rows = rows = Rows(
            *merged(points.Z[sample], np.arange(d), apart, costs[sample], points.kind.bias)
        )
        self._columns = np.ascontiguousarray(rows.A.T)
        # A column whose side of the centre tells the labels apart is tried more often.
        signed = rows.costs[:, 0] * (rows.positive - rows.positive.mean() if len(rows.A) else 0)
        association = np.abs(signed @ np.sign(rows.A))
        self._preference = association + association.mean() / 4 + 1e-9

    def search(self, run: Run, seconds: float, real: Sequence[Fraction] = ()) -> None:
        """Iterated local search for this much work, from the incumbent or from real weights."""
        points = self._points
        incumbent = self._incumbent
        end = self._work + seconds * WORK_PER_SECOND
        run = run.part(until=lambda: incumbent.closed)
        known = points.vector(incumbent.hypothesis) if incumbent.hypothesis else []
        w, cost = np.zeros(len(points.columns), np.int64), UNBOUNDED
        for start in [
            *self._rounded(known, [max(map(abs, known), default=0)]),
            *self._rounded(real),
        ]:
            if not run.over and (found := self._best(start, cost)):
                w, cost = found
        centre, least, idle = w, UNBOUNDED, 0
        while True:
            if cost <= least:
                if cost < least:
                    self._offer(w)
                centre, least = w, cost
            if run.over or self._work >= end:
                return
            if idle > 10 + 2 * len(w):
                w, idle = self._perturbed(centre), 0
                w, cost = self._best(w, UNBOUNDED) or (w, UNBOUNDED)
            w = w * (points.size // max(np.abs(w).max(), 1))  # the same rule, with finer steps
            start, new = w.copy(), self._unused_column(w)
            if new and np.count_nonzero(w) == points.most:
                start[self._rng.choice(np.flatnonzero(w))] = 0
            found = self._best(start, cost, new + self._used_columns(start, 0 if new else 2))
            (w, cost), idle = found or (w, cost), 0 if found else idle + 1

    def simplify(self, run: Run, seconds: float) -> None:
        """Offer shorter vectors that cost less than the incumbent, which must prefer them."""
        points = self._points
        incumbent = self._incumbent
        end = self._work + seconds * WORK_PER_SECOND
        below = math.ceil(Fraction(self._share) * incumbent.cost / 2**self._shift)
        known = points.vector(incumbent.hypothesis)
        largest = int(max(map(abs, known)))
        for w in self._rounded(known, self._scales(min(largest - 1, points.size))):
            if run.over or (self._best(w, below) and self._offer(w)):
                break
        idle = 0
        while not (run.over or self._work >= end):
            known = points.vector(incumbent.hypothesis)
            if max(map(abs, known)) > points.size or idle > 5 * sum(map(bool, known)):
                return
            w = np.array(known, np.int64)
            total = UNBOUNDED if idle % 2 == 0 else int(np.abs(w).sum()) - 1
            if total == UNBOUNDED:
                w[self._rng.choice(np.flatnonzero(w))] = 0
            found = self._best(w, below, self._used_columns(w, 1), total)
            idle = 0 if found and self._offer(found[0]) else idle + 1

    def _offer(self, w: Integers) -> bool:
        self._work += 4 * _CALL + 50 * len(self._points.Z)
        rule = next(self._points.rules(w, self._incumbent.cost, exactly=False), None)
        return rule is not None and self._incumbent.offer(rule)

    def _scales(self, largest: int) -> list[int]:
        return np.unique(np.geomspace(1, max(largest, 1), _SCALES).round()).astype(int).tolist()

    def _rounded(
        self, real: Sequence[Fraction], scales: Sequence[Fraction | int] = ()
    ) -> Iterator[Integers]:
        """Multiples of some weights, rounded. A scale is the size of the largest."""
        if top := max(map(abs, real), default=0):
            shares = np.array([weight / top for weight in real], float)
            for scale in scales or self._scales(self._points.size):
                yield np.rint(shares * float(min(scale, self._points.size))).astype(np.int64)

    def _unused_column(self, w: Integers) -> list[int]:
        """Usually a column that is not in use, if there is one."""
        preference = self._preference * (w == 0)
        if not preference.any() or (w.any() and self._rng.random() < 0.25):
            return []
        return [int(self._rng.choice(len(w), p=preference / preference.sum()))]

    def _used_columns(self, w: Integers, least: int) -> list[int]:
        """Some columns that are in use: the fewer the rows, the more a move can afford."""
        count = least + self._rng.poisson(math.log2(1 + 2000 / (len(self._rows.A) + 20)))
        return self._rng.permutation(np.flatnonzero(w))[:count].tolist()

    def _perturbed(self, w: Integers) -> Integers:
        """With about two weights dropped, and the others scaled by random factors."""
        rng, size = self._rng, self._points.size
        kept = w * (rng.random(len(w)) * np.count_nonzero(w) > rng.uniform(0, 3))
        scale = size * rng.uniform(0.4, 1.3) / max(np.abs(kept).max(), 1)
        return np.rint(kept * scale * rng.lognormal(0, 0.2, len(w))).clip(-size, size).astype(int)

    def _best(
        self, w: Integers, below: int, free: Sequence[int] = (), total: int = UNBOUNDED
    ) -> tuple[Integers, int] | None:
        """The cheapest neighbour and its cost. A free weight of 0 may take any value."""
        points, free, held = self._points, list(free), w.copy()
        held[free] = 0
        used = np.flatnonzero(held)
        A = np.column_stack([held[used] @ self._columns[used], *self._columns[free]])
        reach = 1 + (np.abs(w[free]) * 0.7 * 50 ** -self._rng.random()).astype(np.int64)
        reach[w[free] == 0] = points.size
        box = np.ones((2, 1 + len(free)), np.int64)
        box[:, 1:] = np.clip([w[free] - reach, w[free] + reach], *points.ranges[:, free])
        stack = Stack(self._rows._replace(A=A), box, bias=points.kind.bias, whole=points.whole)
        limits = np.array([below - 1, *(int(cap * self._share) for cap in points.caps)])
        total -= int(np.abs(held).sum()) - 1  # the held weights stand in one column of weight 1
        self._work += _CALL + len(A) * len(used) // 4
        best, end = None, self._work + _NODES * (1000 + 8 * len(A))
        while stack and self._work < end:
            _, work, cost = stack.advance(limits, end - self._work, total)
            self._work += work + _CALL // 20
            if cost >= 0:
                held[free], limits[0] = stack.vector[1:], cost - 1
                best = held.copy(), cost
        return best
