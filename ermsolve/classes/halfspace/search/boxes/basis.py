"""Axes in which boxes fit the data. Any independent axes that keep the signs apart are sound.

A box loses from its bound what the L1 norm of a pair's difference costs it. So one axis is a good
rule's direction, and the others are sheared to make that norm small for pairs near its boundary.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.search.cones.cone import Coordinates
from ermsolve.core.equal import totals
from ermsolve.engine.incumbent import Incumbent

_SAMPLE, _PAIRS = 2000, 2000
_NEAR = 8  # times as many rows as the rule gets wrong count as near its boundary
_SWEEPS, _REWEIGHTINGS = 3, 4
_NEGLIGIBLE = 0.04  # a smaller shear gains nothing, and would hide the ties of a column
_OUTLIER = 1e4  # times a column's typical size
_MOST_UNBOUNDED = 3
_RANGE = 2.0**30  # of an unbounded column's nonzero values, and from each to its error
_CONDITION = 1e10  # far below what could make a singular matrix look regular


class Basis(NamedTuple):
    axes: tuple[tuple[float, ...], ...]  # d directions, in the coordinates of the cones
    unbounded: tuple[int, ...]  # axes that are exact columns, and that no face of the cube is on
    spreads: tuple[float, ...]  # along each axis, of the pairs near the boundary


def chosen_basis(space: Coordinates, incumbent: Incumbent, unbounded: tuple[int, ...]) -> Basis:
    """The rows of `space` are shuffled, so the first ones are a sample."""
    labels = np.sign(space.lines[-1, :_SAMPLE])
    points = (space.lines[:-1, :_SAMPLE] * labels).T
    scales = np.array([2.0 ** -np.frexp(_typical(column))[1] for column in points.T])
    points = np.clip(points * scales, -_OUTLIER, _OUTLIER)
    scores = _scores(space, incumbent, len(labels))
    near = np.argsort(np.abs(scores))[: _NEAR * max(int((scores * labels <= 0).sum()), 20)]
    differences = _differences(points[near], labels[near])

    bounded = [j for j in range(len(scales)) if j not in unbounded]
    free = space.system.signs[:-1] == 0
    axes = _sheared(points - points.mean(axis=0), scores, differences, bounded, free)
    axes[list(unbounded)] *= 2  # measured; a power of two keeps their values exact
    axes = axes.astype(np.float32).astype(float)
    if not (np.isfinite(axes).all() and _regular(axes)):
        axes = np.identity(len(scales))
    spreads = _spreads(differences @ axes.T) + 2.0**-20
    return Basis(tuple(map(tuple, (axes * scales).tolist())), unbounded, tuple(spreads.tolist()))


def _typical(column: Floats) -> float:
    sizes = np.abs(column[column != 0])
    return max(float(np.median(sizes)), 2.0**-500) if len(sizes) else 1.0


def _regular(axes: Floats) -> bool:
    values = np.linalg.svd(axes / (np.abs(axes).max(axis=1, keepdims=True) + 1e-300))[1]
    return bool(values[-1] * _CONDITION > values[0])


def _scores(space: Coordinates, incumbent: Incumbent, count: int) -> Floats:
    if not (rule := incumbent.hypothesis):
        return np.zeros(count)
    rows = space.system.X[space.order[:count]]
    ((scores, _),) = exact.many_scores(rows, [[*rule.weights, rule.bias]])
    scores = np.array(scores / (np.abs(scores).max() or 1), float)
    return np.clip(scores / _typical(scores), -_OUTLIER, _OUTLIER)


def _differences(points: Floats, labels: Floats) -> Floats:
    rng = np.random.default_rng(0)
    sides = points[labels > 0], points[labels < 0]
    first, second = (rng.choice(side if len(side) else points, _PAIRS) for side in sides)
    return np.asarray(first - second)


def tied_columns(space: Coordinates, cutoff: int) -> tuple[int, ...]:
    """The columns with so many rows on one value that pairs prove too little on their own axis.

    A box there holds the whole problem of the tied rows, at every scale. An axis without a bound
    has no such box, since another axis always has the factor 1.
    """
    labels, losses, weights = np.sign(space.lines[-1]), {}, space.weights
    for j, line in enumerate(space.lines[:-1]):
        ranks = np.unique(line * labels, return_inverse=True)[1]
        up, down = (totals(weights * (labels == side), ranks, ranks.max() + 1) for side in (1, -1))
        losses[j] = min(  # with the rows on the threshold as right
            (low.cumsum() - low + high.sum() - high.cumsum()).min()
            for low, high in ((up, down), (down, up))
        )
    tied = [j for j in losses if space.system.certain + losses[j] < cutoff and _in_order(space, j)]
    return tuple(sorted(sorted(tied, key=losses.__getitem__)[: min(_MOST_UNBOUNDED, space.n - 2)]))


def _in_order(space: Coordinates, j: int) -> bool:
    """Whether float32 keeps a column's order and its ties, and its errors are far below that's."""
    line, labels = space.lines[j], np.sign(space.lines[-1]).astype(int)
    sizes = np.abs(line[line != 0])
    if (space.errors[j] > _RANGE**-1 * np.abs(line)).any() or sizes.max() > _RANGE * sizes.min():
        return False
    exactly = line * labels
    if space.errors[j].any():
        axis = tuple(int(k == j) for k in range(space.n))
        exactly = space.exact_values(np.arange(len(line)), (axis,))[0] * labels.astype(object)
    rounded = (line * labels * 2.0 ** -np.frexp(sizes.max())[1]).astype(np.float32)
    true, seen = (np.unique(values, return_inverse=True)[1] for values in (exactly, rounded))
    return np.array_equal(true, seen)


def _sheared(
    points: Floats, scores: Floats, differences: Floats, bounded: list[int], free: NDArray[np.bool_]
) -> Floats:
    """Only columns with a free sign enter other axes, so a fixed sign stays an interval."""
    d = len(free)
    axes, rule = np.identity(d), np.linalg.lstsq(points, scores - scores.mean())[0]
    lead = max(bounded, key=lambda j: abs(rule[j]) * points[:, j].std())
    if abs(rule[lead]) > _NEGLIGIBLE * np.abs(rule).max():
        axes[lead] = rule * (free | (np.arange(d) == lead))
    along = points @ axes[lead]
    others = [j for j in bounded if j != lead]
    for j in others if free[lead] and along.any() else ():
        axes[j] -= points[:, j] @ along / (along @ along + 1e-300) * axes[lead]
    axes[lead] /= np.abs(along).mean() or 1
    for _ in range(_SWEEPS):
        lines = differences @ axes.T
        spreads = _spreads(lines)[others] + 1e-12
        axes[others] /= spreads[:, None]
        lines[:, others] /= spreads
        weights = _pair_weights(lines)
        for j in others:
            if given := [k for k in range(d) if free[k] and k not in (j, lead)]:
                fit = _least_deviations(lines[:, given] * weights[:, None], lines[:, j] * weights)
                lines[:, j] -= lines[:, given] @ fit
                axes[j] -= fit @ axes[given]
    axes[others] /= _spreads(differences @ axes.T)[others, None] + 1e-12
    return axes


def _pair_weights(lines: Floats) -> Floats:
    """Far pairs never conflict, so only the direction of a difference counts."""
    lengths = np.abs(lines) @ np.ones(lines.shape[1])
    weights = 1 / (lengths + 0.01 * np.median(lengths) + 1e-12)
    return np.asarray(weights / weights.mean())


def _spreads(lines: Floats) -> Floats:
    return np.asarray(_pair_weights(lines) @ np.abs(lines) / len(lines))


def _least_deviations(A: Floats, b: Floats) -> Floats:
    """Roughly the fit with the least absolute residuals, by reweighted least squares."""
    weights, scale = np.ones(len(b)), np.abs(b).mean() + 1e-12
    for _ in range(_REWEIGHTINGS):
        gram = (weighted := A.T * weights) @ A
        fit = np.linalg.solve(gram + np.diag(1e-9 * np.diag(gram) + 1e-30), weighted @ b)
        residuals = np.abs(b - A @ fit)
        scale = residuals.mean() + 1e-12
        weights = 1 / (residuals + 0.02 * scale)
    return np.asarray(fit * (np.abs(fit) * np.abs(A).mean(axis=0) > _NEGLIGIBLE * scale))
