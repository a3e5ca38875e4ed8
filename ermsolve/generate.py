"""Synthetic problems. The same arguments and seed give the same rows, labelled 1 and -1.

Examples
--------
>>> import ermsolve
>>> ermsolve.generate.flips(50, 3, seed=1)
<Problem: 50 rows, 3 features, halfspace>
"""

import math
from collections.abc import Hashable, Iterable
from numbers import Integral

import numpy as np

from ermsolve.basics.arguments import check_number, check_switch, check_whole
from ermsolve.basics.arrays import MAX_CELLS
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Signs
from ermsolve.core.problem import Problem

__all__ = ["flips", "gaussians", "outliers", "separable", "slow_perceptron", "vertex_cover"]

_PLACES = 6  # short enough to read and for integer arithmetic, long enough that ties are rare


def separable(
    rows: int = 100,
    features: int = 2,
    *,
    margin: float = 0.1,
    seed: int = 0,
    fresh: int | None = None,
) -> Problem:
    """Points in the unit ball, labelled by a random hyperplane through the origin.

    Parameters
    ----------
    rows, features : int
    margin : float
        Every point is at least this far from the hyperplane. From 1e-9 to 0.99.
    seed : int
        It fixes the hyperplane and the rows.
    fresh : int, optional
        In place of those rows, so many new ones from the same distribution, as for a test set.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.generate.separable(30, 3, fresh=1000)
    <Problem: 1,000 rows, 3 features, halfspace>
    """
    X, y, _, _ = _planted(rows, features, margin, seed, fresh)
    return Problem(X, y)


def flips(
    rows: int = 100,
    features: int = 2,
    *,
    noise: float = 0.1,
    margin: float = 0.01,
    seed: int = 0,
    fresh: int | None = None,
) -> Problem:
    """Separable points with some labels flipped, whose number bounds the optimum from above.

    Parameters
    ----------
    rows, features, margin, seed, fresh
        As in `separable`, which gives the same points.
    noise : float
        Exactly `round(noise * rows)` labels are flipped.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.solve(ermsolve.generate.flips(50, noise=0.1)).mistakes <= 5
    True
    """
    X, y, _, rng = _planted(rows, features, margin, seed, fresh)
    y[_share(len(y), noise, rng)] *= -1
    return Problem(X, y)


def gaussians(
    rows: int = 100,
    features: int = 2,
    *,
    distance: float = 2.0,
    seed: int = 0,
    fresh: int | None = None,
) -> Problem:
    """Two overlapping Gaussians of unit variance, with half of the rows each.

    Parameters
    ----------
    rows, features, seed : int
    distance : float
        Between the two means. The least true error of any rule is Φ(-distance / 2).
    fresh : int, optional
        In place of those rows, so many new ones from the same distribution, as for a test set.
        The direction between the means depends on `rows` too, so repeat that as well as `seed`.

    Examples
    --------
    >>> import ermsolve
    >>> rule = ermsolve.solve(ermsolve.generate.gaussians(200)).hypothesis
    >>> ermsolve.generate.gaussians(200, fresh=10_000).score(rule).mistakes < 2000
    True
    """
    _check_shape(rows, features)
    check_number("distance", distance, 0, 10**6)
    rng = _generator(seed)
    y = _halves(rows, rng)
    direction = _directions(1, features, rng)
    if fresh is not None:
        rng = _independent_stream(seed, fresh, features)
        y = _halves(fresh, rng)
    means = np.outer(y, direction) * float(distance) / 2
    return Problem(np.round(means + rng.normal(size=means.shape), _PLACES), y)


def outliers(
    rows: int = 100,
    features: int = 2,
    *,
    noise: float = 0.05,
    distance: float = 10.0,
    margin: float = 0.1,
    seed: int = 0,
    fresh: int | None = None,
) -> Problem:
    """Separable points and a far cluster on the wrong side, which misleads convex losses.

    Parameters
    ----------
    rows, features, margin, seed, fresh
        As in `separable`.
    noise : float
        Exactly `round(noise * rows)` rows are outliers. That bounds the optimum from above.
    distance : float
        How far into the positive side these negative rows are moved.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.solve(ermsolve.generate.outliers(100, noise=0.05)).mistakes
    5
    """
    check_number("distance", distance, 0, 10**6)
    X, y, normal, rng = _planted(rows, features, margin, seed, fresh)
    moved = _share(len(y), noise, rng)
    X[moved] = np.round(X[moved] + float(distance) * normal, _PLACES)
    y[moved] = -1
    return Problem(X, y)


def slow_perceptron(features: int = 8) -> Problem:
    """Separable rows on which the perceptron makes at least 2 ** (features - 1) updates.

    Positive row i is (-1, ..., -1, 1, 0, ..., 0) with the 1 in place i, and its mirror image is
    negative. A separator has wᵢ > w₁ + ... + wᵢ₋₁, so whole weights double from each place to
    the next, while an update moves a weight by at most 1.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.solve(ermsolve.generate.slow_perceptron(4), "perceptron").details["updates"] >= 8
    True
    """
    check_whole("features", features, 1, 1000)
    X = np.eye(features) - np.tri(features, k=-1)
    return Problem(np.vstack([X, -X]), np.repeat([1, -1], features))


def vertex_cover(
    edges: int | Iterable[tuple[Hashable, Hashable]] = 20,
    *,
    vertices: int = 12,
    bipartite: bool = False,
    seed: int = 0,
    fresh: int | None = None,
) -> Problem:
    """A graph as rows, whose fewest mistakes equal the size of its smallest vertex cover.

    Vertex v is the positive row 2eᵥ, and edge uv is the negative row eᵤ + eᵥ, midway between its
    ends. No halfspace gets an edge and both its ends right, so the wrong vertices and one end of
    each wrong edge form a cover. Conversely, the weights -2 on a cover and 1 elsewhere get only
    the cover wrong. So finding the fewest mistakes is NP-hard.

    Parameters
    ----------
    edges : int, or pairs of vertex names
        The graph, or the number of edges of a random one.
    vertices, seed : int
        For a random graph.
    bipartite : bool
        Whether each random edge joins the first half of the vertices to the second. The smallest
        cover of such a graph takes only polynomial time, as a largest matching gives it.
    fresh : int, optional
        In place of that random graph, an independent one with so many edges.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.solve(ermsolve.generate.vertex_cover([(1, 2), (2, 3), (3, 1)])).mistakes
    2
    """
    check_switch("bipartite", bipartite)
    if isinstance(edges, Iterable):
        if fresh is not None or bipartite:
            raise InputError("fresh and bipartite are for a random graph; give a number of edges")
        pairs = [tuple(edge) if isinstance(edge, Iterable) else () for edge in edges]
        if not pairs or any(len(pair) != 2 for pair in pairs):
            raise InputError(
                "edges must be a number, or pairs of vertices such as [(1, 2), (2, 3)]"
            )
        names = list(dict.fromkeys(end for pair in pairs for end in pair))
        _check_shape(len(names) + len(pairs), len(names))
        position = {name: j for j, name in enumerate(names)}
        u, v = np.array([[position[end] for end in pair] for pair in pairs]).T
    else:
        check_whole("vertices", vertices, 2, 2000)
        u, v = np.triu_indices(vertices, 1)
        if bipartite:
            across = (u < vertices // 2) & (v >= vertices // 2)
            u, v = u[across], v[across]
        check_whole("edges", edges, 1, len(u))
        rng = _generator(seed)
        if fresh is not None:
            check_whole("fresh", fresh, 1, len(u))
            edges, (rng,) = fresh, rng.spawn(1)
        _check_shape(vertices + edges, vertices)
        names = list(range(1, vertices + 1))
        chosen = np.sort(rng.choice(len(u), edges, replace=False))
        u, v = u[chosen], v[chosen]
    unit = np.eye(len(names))
    return Problem(
        np.vstack([2 * unit, unit[u] + unit[v]]),
        np.repeat([1, -1], [len(names), len(u)]),
        features=[f"v{name}" if isinstance(name, Integral) else str(name) for name in names],
    )


def _planted(
    rows: int, features: int, margin: float, seed: int, fresh: int | None
) -> tuple[Floats, Signs, Floats, np.random.Generator]:
    """Points, labels, the unit normal that separates them, and what to draw any noise from."""
    _check_shape(rows, features)
    check_number("margin", margin, 1e-9, 0.99)
    normal = _directions(1, features, rng := _generator(seed))[0]
    if fresh is not None:
        rows, rng = fresh, _independent_stream(seed, fresh, features)
    y = _halves(rows, rng)
    ball = _directions(rows, features, rng) * rng.random((rows, 1)) ** (1 / features)
    along = ball @ normal
    scale = 10.0 ** max(_PLACES, 4 - math.floor(math.log10(margin)))
    gap = margin + math.sqrt(features) / scale  # cutting off digits moves a point by less than this
    # Squeezing each half of the ball into its cap takes linear time, where rejection would not.
    height = gap + (1 - gap) * np.abs(along)
    across = (ball - np.outer(along, normal)) * np.sqrt((1 - height**2) / (1 - along**2))[:, None]
    return np.trunc((across + np.outer(y * height, normal)) * scale) / scale, y, normal, rng


def _directions(count: int, features: int, rng: np.random.Generator) -> Floats:
    vectors = rng.normal(size=(count, features))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _halves(rows: int, rng: np.random.Generator) -> Signs:
    return rng.permutation(np.resize(np.array([1, -1], np.int8), rows))


def _share(rows: int, noise: float, rng: np.random.Generator) -> np.ndarray:
    check_number("noise", noise, 0, 1)
    return rng.choice(rows, round(noise * rows), replace=False)


def _generator(seed: int) -> np.random.Generator:
    check_whole("seed", seed, 0, 2**63 - 1)
    return np.random.default_rng(seed)


def _independent_stream(seed: int, rows: int, features: int) -> np.random.Generator:
    """A stream that is independent of every seed's own."""
    check_whole("fresh", rows, 2, MAX_CELLS // int(features))
    return _generator(seed).spawn(1)[0]


def _check_shape(rows: int, features: int) -> None:
    check_whole("rows", rows, 2, MAX_CELLS)
    check_whole("features", features, 1, MAX_CELLS // int(rows))
