"""One thread's stack of cones of directions, and the way from them to cones with a bias."""

from fractions import Fraction

import numpy as np

from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.search.cones.blocks import Array
from ermsolve.classes.halfspace.search.cones.cone import Cone, Coordinates, reduced
from ermsolve.classes.halfspace.search.cones.kernel import (
    COST,
    DEPTH,
    END,
    MISSED,
    NEXT,
    NODES,
    STALLED,
)
from ermsolve.classes.halfspace.search.cones.path import Path
from ermsolve.classes.halfspace.search.cones.values import unscaled_bounds
from ermsolve.classes.halfspace.search.directions import kernel
from ermsolve.classes.halfspace.search.directions.bits import WORDS
from ermsolve.classes.halfspace.search.directions.matching import Paths
from ermsolve.classes.halfspace.search.directions.orders import LARGEST_KEY, Orders

_DEEPEST = 160
_TAILS = 0.02, 0.98  # outliers must not take all the keys


def sides(space: Coordinates) -> tuple[Array, Array]:
    """The rows on the left and on the right. Each comes as often as it weighs."""
    rows = np.repeat(np.arange(len(space.weights)), space.weights.astype(np.intp))
    positive = space.lines[-1, rows] > 0
    left, right = sorted((rows[positive], rows[~positive]), key=len)
    return left, right


class DirectionStack(Path):
    """The cone has no generator for the bias, which is the last axis and may take any value."""

    def __init__(self, cone: Cone) -> None:
        super().__init__(_DEEPEST, MISSED)
        self.space, n = cone.space, len(cone.generators)
        left, right = sides(self.space)
        words = -(-len(right) // (64 * WORDS)) * WORDS
        self.size = len(left) * words
        bounds, self._generators = unscaled_bounds(cone)
        self._orders = orders = _new_orders(2 * n + _DEEPEST, len(left), len(right), words)
        values = orders.values.reshape(orders.keys.shape)[: 2 * n]
        values[:, : len(left)] = bounds[:, left]
        values[:, -64 * words :][:, : len(right)] = bounds[:, right]
        places = np.hstack([bounds[:, left], -bounds[:, right]]).astype(np.float64)
        orders.centres[: 2 * n], orders.spreads[: 2 * n] = _centres_and_spreads(places)
        for k, rank in enumerate(_ranks(cone, left)):
            _pack(rank[left, None] <= rank[right], orders.conflicts[k])
            _pack(rank[left, None] >= rank[right], orders.conflicts[n + k])

        self._frames[0, [NEXT, END]] = cone.flips.start, cone.flips.stop
        self._state = state = kernel.State(
            frames=self._frames,
            splits=self._splits,
            counters=self._counters,
            slots=np.empty((_DEEPEST, n), np.int64),
            single=np.empty((_DEEPEST, len(left)), np.int16),
            partners=np.zeros((_DEEPEST, 64 * words), np.int16),
            free=np.empty((_DEEPEST, words), np.int64),
            votes=np.empty(n, np.int64),
        )
        state.single[0] = np.arange(len(left))
        _pack(np.ones((1, len(right)), bool), state.free[:1])
        self._paths = Paths(
            graph=_aligned((len(left), words)),
            seen=np.empty(words, np.int64),
            dead=np.empty(words, np.int64),
            queue=np.empty(64 * words, np.int16),
            before=np.empty(64 * words, np.int16),
        )
        self._tangles = 0
        self.advance(cutoff=0, nodes=0)

    def advance(self, cutoff: int, nodes: int) -> tuple[int, int]:
        """Search up to so many nodes. Returns the kernel's event, and how many they were."""
        self._counters[NODES] = 0
        event = kernel.explore(self._state, self._orders, self._paths, cutoff, nodes)
        if self._counters[NODES] == nodes:
            self._tangles //= 2
        return event, int(self._counters[NODES])

    @property
    def cost(self) -> int:
        """After STUCK: the bound of the cone that the kernel left out."""
        return int(self._counters[COST])

    def candidate(self) -> Halfspace:
        """After STUCK: the direction at the centre of that cone, with its best bias."""
        space, generators = self.space, self._at(int(self._counters[DEPTH]) + 1)
        values, _, powers = space.enclosures(generators)
        sizes = np.abs(values).mean(axis=1) + 2.0**-200
        signs = space.lines[-1]
        places = (1 / sizes) @ values / signs
        order = np.argsort(places)
        places, errors = places[order], np.cumsum((space.weights * np.sign(signs))[order])
        cut = np.where(np.diff(places) > 0, errors[:-1], np.inf).argmin()
        mix = [Fraction(1 / size) / 2**power for size, power in zip(sizes, powers, strict=True)]
        bias = -Fraction(places[cut] + places[cut + 1]) / 2
        return space.hypothesis((*generators, _bias(space)), [*mix, bias])

    def hand_back(self) -> Cone:
        """After STUCK: a cone with a bias that holds the one left out, and leaves the stack.

        Ties stall this search along whole faces. So the cone reaches back to where the stall
        began, and further each time, unless the search has made headway since.
        """
        depth = int(self._counters[DEPTH]) + 1
        depth = max(depth - int(self._frames[depth, STALLED]) - self._tangles, 1)
        self._counters[DEPTH], self._tangles = depth - 1, self._tangles + 1
        return Cone(self.space, (_bias(self.space), *reduced(self._at(depth))), range(2))


def _bias(space: Coordinates) -> tuple[int, ...]:
    return (0,) * (space.n - 1) + (1,)


def _new_orders(slots: int, lefts: int, rights: int, words: int) -> Orders:
    line = lefts + -lefts % 16 + 64 * words
    keys = np.zeros((slots, line), np.int16)
    keys[:, line - 64 * words + rights :] = -LARGEST_KEY
    return Orders(
        values=np.zeros(slots * line, np.float32),
        keys=keys,
        centres=np.empty(slots),
        spreads=np.empty(slots),
        conflicts=_aligned((slots, lefts, words)),
        distances=np.empty((slots, slots)),
        rights=rights,
    )


def _aligned(shape: tuple[int, ...]) -> Array:
    words = np.empty(np.prod(shape) + 8, np.int64)
    return words[-words.ctypes.data // 8 % 8 :][: np.prod(shape)].reshape(shape)


def _pack(members: Array, sets: Array) -> None:
    packed, places = np.packbits(members, axis=1, bitorder="little"), sets.view(np.uint8)
    places[:, : packed.shape[1]], places[:, packed.shape[1] :] = packed, 0


def _centres_and_spreads(places: Floats) -> tuple[Floats, Floats]:
    clipped = np.clip(places, *np.quantile(places, _TAILS, axis=1, keepdims=True))
    places = np.where(np.ptp(clipped, axis=1, keepdims=True) > 0, clipped, places)
    centres = places.mean(axis=1)
    return centres, np.abs(places - centres[:, None]).mean(axis=1)


def _ranks(cone: Cone, left: Array) -> list[Array]:
    """The exact order of the rows' places at each generator, with equal ranks for ties."""
    space, generators = cone.space, cone.generators
    values, errors, _ = space.enclosures(generators)
    if errors.any():
        values = space.exact_values(np.arange(len(space.weights)), generators)
    places = np.where(space.lines[-1] == space.lines[-1, left[0]], values, -values)
    return [np.unique(line, return_inverse=True)[1].astype(np.int16) for line in places]
