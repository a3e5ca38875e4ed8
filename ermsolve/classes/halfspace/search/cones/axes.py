"""A change of basis that makes the orthants a good first partition. Any basis is sound."""

import math
from fractions import Fraction

import numpy as np

from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.linear.presolve import System, recombined

_CORRELATED = 0.6  # a column is replaced if others explain all but this share of its spread
# Rows that tie are decided at once on an axis, and slowly anywhere else.
_TIED = 0.05  # so a column stays out if this share of its values are equal,
_FINE = 50  # or if its spread, or that of its residual, is fewer steps of its grid than this
_MIN_COLUMNS = 4  # with fewer, the search is over before the exact columns are worked out
_MAX_COLUMNS = 32  # with more, the fits take seconds, and the orthants are too many anyway
_MIN_ROWS = 10  # for each column; fewer fit by chance
_MAX_PRODUCTS = 2e7  # of Python integers, which cannot be interrupted: about a second
_READING = 20, 120  # the cost in products of making an entry exact: a short one, and any other
_SAMPLE = 2000  # rows
_DRAWS = 128  # enough to meet a plane that holds half of the rows, in up to five columns
_NEGLIGIBLE = 1e-100  # dividing by a smaller entry could overflow
_NOISE = 1e-10  # a smaller share of the spread may be rounding


def decorrelated(system: System) -> System:
    """Replace each column that earlier ones largely explain by its exact residual.

    A free column only gains multiples of earlier free columns, so no labelling is lost.
    """
    (m, n), bias = system.A.shape, system.kind.bias
    products = m * n * (n + _READING[bool(system.error.any()) or system.X.dtype == object])
    if not _MIN_COLUMNS <= n <= min(_MAX_COLUMNS, m / _MIN_ROWS) or products > _MAX_PRODUCTS:
        return system
    stride = 1 + m // _SAMPLE
    points = system.A[::stride] * system.y[::stride, None]
    points[np.abs(points) < _NEGLIGIBLE] = 0
    steps = {k: _step(points[:, k]) for k in range(n - bias) if not system.signs[k]}
    columns = [k for k, step in steps.items() if points[:, k].std() > _FINE * step]
    fits = {}
    for i, k in enumerate(columns[1:], 1):
        others = columns[:i] + [n - 1] * bias
        given = points[:, others], points[:, k]
        if factors := _common_plane(*given) or _close_fit(*given, steps[k]):
            fits[k] = dict(zip(columns[:i], factors, strict=False))  # centring sets the bias
    return recombined(system, fits, centre=bias) if fits else system


def _step(column: Floats) -> float:
    """The least gap between two values, or infinity if many are equal."""
    values, counts = np.unique(column, return_counts=True)
    return math.inf if counts.max() > _TIED * len(column) else float(np.diff(values).min())


def _common_plane(others: Floats, column: Floats) -> list[Fraction] | None:
    """RANSAC for coefficients that fit a quarter of the rows exactly, as for a column of totals."""
    rows = np.random.default_rng(0).integers(len(column), size=(_DRAWS, others.shape[1]))
    fits = (np.linalg.pinv(others[rows]) @ column[rows, None])[..., 0]
    on_plane = np.abs(fits @ others.T - column) < _NOISE * column.std()
    best = on_plane[on_plane.sum(axis=1).argmax()]
    if best.mean() < 1 / 4:
        return None
    fit = np.linalg.lstsq(others[best], column[best])[0]
    return [Fraction(factor).limit_denominator() for factor in fit.tolist()]


def _close_fit(others: Floats, column: Floats, step: float) -> list[Fraction] | None:
    """Least squares, rounded to few bits to keep a column integral and agree between machines."""
    fit = np.linalg.lstsq(others, column)[0]
    rest, spread = (column - others @ fit).std(), column.std()
    if not max(_NOISE * spread, _FINE * step) < rest < _CORRELATED * spread:
        return None
    units = [Fraction(2) ** math.frexp(rest / (s or 1) / 16)[1] for s in others.std(axis=0)]
    return [round(Fraction(factor) / unit) * unit for factor, unit in zip(fit, units, strict=True)]
