"""A hit-and-run walk among the rivals of a halfspace, in floats. It proves nothing.

Each step looks along a line, and may go to any segment of it that is within the limit.
"""

from fractions import Fraction
from operator import mul
from typing import Any, NamedTuple

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.linear.boundary import normalised
from ermsolve.classes.halfspace.linear.lifted import Lifted
from ermsolve.classes.halfspace.linear.system import linear_class, sign_rows, weight_signs
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.engine.rivals.rivals import Rivals
from ermsolve.runtime.run import Run

_ENTRIES, _MAX_WALKERS = 2**14, 24  # a step of all walkers looks at about so many rows
_LONGEST_STEP = 1e9  # products; a longer step could overrun the time limit
_THIN = 1e-9  # of a score or a segment, which may be nothing but rounding


class Walk:
    def __init__(self, rivals: Rivals, seed: int) -> None:
        problem = rivals.problem
        self._rivals, self._kind = rivals, linear_class(problem)
        self._random = np.random.default_rng(seed)
        self._rows, places, weights = rivals.rows, rivals.places, rivals.weights
        self._counts = np.bincount(places)
        # What a mistake adds to the cost and to each cap, as a share of what is allowed.
        limits = [rivals.limit, *(cap.most for cap in problem.caps)]
        costs = [weights, *(np.bincount(places, cap.rows).astype(int) for cap in problem.caps)]
        self._shares = [
            np.array([min(2 * n, 4 * most + 2) / (2 * most + 1) for n in cost.tolist()])
            for cost, most in zip(costs, limits, strict=True)
        ]
        self._signs = weight_signs(problem)

    def go(self, start: Any, run: Run, patience: int) -> None:
        """Walk from a rival until so many steps in a row have found nothing new."""
        kind, free = self._kind, self._kind.max_features is None
        pairs = zip(start.weights, self._signs, strict=True)
        columns = [j for j, (w, sign) in enumerate(pairs) if w or (free and sign is not None)]
        if not columns or len(self._rows) * len(columns) ** 2 > _LONGEST_STEP:
            return
        with np.errstate(all="ignore"):
            X = Lifted(kind, self._rivals.problem.X, self._rows).floats(slice(None))[:, columns]
            X = X - (centre := np.median(X, axis=0) * kind.bias)
            spread = np.abs(X).mean(axis=0)
            spread[spread == 0] = 1
            if not (np.isfinite(X / spread).all() and np.isfinite(spread).all()):
                return
            frame = _Frame(columns, [*map(Fraction, centre)], [*map(Fraction, spread)], kind.bias)
            A = np.column_stack([X / spread, np.ones((len(X), int(kind.bias)))])
            A *= self._rivals.problem.y[self._rows, None]
            signs = np.array([self._signs[j] for j in columns] + [0] * kind.bias)
            self._walk(np.vstack([A, sign_rows(signs)]), frame, start, run, patience)

    def _walk(self, A: Floats, frame: "_Frame", start: Halfspace, run: Run, patience: int) -> None:
        rivals, rows, (m, n) = self._rivals, self._rows, A.shape
        walkers, past = min(max(_ENTRIES // m, 2), _MAX_WALKERS), (0, m - len(rows))
        shares = np.array([np.pad(share, past, constant_values=2) for share in self._shares])
        was_wrong, counts = np.pad(rivals.wrong[rows], past), np.pad(self._counts, past)
        V = frame.vector(start) + _THIN * (A[len(rows) :].sum(axis=0) + np.zeros((walkers, n)))
        idle = 0
        while idle < patience and not run.over:
            fresh = np.pad(rivals.open[rows], past)
            # A new row outweighs any distance.
            reward = np.where(was_wrong, -1, 1) * (counts + fresh * len(rivals.wrong))
            V = self._step(A, V, shares, reward)
            idle += 1
            wrong = V @ A.T <= 0
            flipped = (wrong != was_wrong) & (wrong @ shares.T <= 1).all(axis=1)[:, None]
            for k in np.argsort(-(flipped @ np.abs(reward))).tolist():
                new = (flipped[k, : len(rows)] & rivals.open[rows]).any()
                if (new or flipped[k] @ counts > rivals.distance) and not run.over:
                    *w, b = frame.coefficients(V[k], len(start.weights))
                    idle *= not rivals.offer(normalised(rivals.problem, self._kind.build(w, b)))

    def _step(self, A: Floats, V: Floats, shares: Floats, reward: Floats) -> Floats:
        """Each walker flips a new row if it can. Every second one also favours distance."""
        random, (walkers, n), each = self._random, V.shape, np.arange(len(V))
        scores = V @ A.T
        # Directions are drawn so that the nearest rows' scores change least.
        near = np.partition(np.abs(scores), min(2 * n, len(A) - 1), axis=1)[:, : 2 * n + 1]
        soft = near.max(axis=1) * 10 ** random.uniform(-2, 0.5, walkers) + _THIN
        closeness = 1 / (np.abs(scores) + soft[:, None])
        scaled = A * closeness[..., None]
        shape = scaled.transpose(0, 2, 1) @ scaled
        shape += np.eye(n) * _THIN * (1 + shape.max(axis=(1, 2), keepdims=True))
        push = (random.standard_normal((walkers, 1, len(A))) @ scaled)[:, 0]
        D = np.linalg.solve(shape, push[..., None])[..., 0]
        slopes = D @ A.T

        crossings = np.clip(np.nan_to_num(-scores / slopes), -1 / _THIN, 1 / _THIN)
        order = crossings.argsort(axis=1)
        crossings = np.take_along_axis(crossings, order, axis=1)
        # Far back on the line, the rows with a rising score are wrong. Each changes once.
        rising = slopes > 0
        steps = np.where(np.take_along_axis(rising, order, axis=1), -1.0, 1.0)[:, :-1]

        def along(cost: Floats) -> Floats:
            return (rising @ cost)[:, None] + (steps * cost[order[:, :-1]]).cumsum(axis=1)

        widths = np.diff(crossings, axis=1)
        fit = widths > _THIN * (1 + np.abs(crossings[:, 1:]))
        for share in shares:
            fit &= along(share) <= 1
        if not fit.size:
            return V
        noise = random.gumbel(size=fit.shape)
        greed = np.where(each % 2, 2.0, 0.3)[:, None]
        best = np.where(fit, along(reward) * greed + noise, -np.inf).argmax(axis=1)
        t = crossings[each, best] + widths[each, best] * random.uniform(0.05, 0.95, walkers)
        V = V + np.where(fit[each, best], t, 0)[:, None] * D
        return V / (np.abs(V).max(axis=1, keepdims=True) + _THIN)


class _Frame(NamedTuple):
    """Some columns, each less its centre and over its spread, and then the bias if there is one."""

    columns: list[int]
    centre: list[Fraction]
    spread: list[Fraction]
    bias: bool

    def vector(self, rule: Halfspace) -> Floats:
        w = [rule.weights[j] for j in self.columns]
        b = rule.bias + sum(map(mul, w, self.centre))
        return exact.floats([*map(mul, w, self.spread), *[b] * self.bias])

    def coefficients(self, v: Floats, d: int) -> list[Fraction]:
        """(w, b) in the user's units."""
        w = [Fraction(x) / s for x, s in zip(v.tolist(), self.spread, strict=False)]
        b = Fraction(v[-1]) * self.bias - sum(map(mul, w, self.centre))
        placed = dict(zip(self.columns, w, strict=True))
        return [*(placed.get(j, Fraction(0)) for j in range(d)), b]
