"""All sets of a prefix and three more questions c, a and b, at falling positions of an order.

Each set meets the screen, then its entropy, and then Newton's method, until one excludes it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ermsolve.classes.risk.search.counts import Rows, is_allowed
from ermsolve.classes.risk.search.fit import Fit, entropy, expand_patterns, minimise, workspace
from ermsolve.classes.risk.search.reals import LANES, padded, routine
from ermsolve.classes.risk.search.screen import (
    PRECISION,
    Screen,
    anchor,
    describe,
    excluded,
    new_screen,
)
from ermsolve.classes.risk.search.tallies import (
    CELLS,
    SLOTS,
    WORK,
    Tallies,
    gram,
    new_tallies,
    reach_limit,
    set_a,
    set_b,
    set_c,
    set_prefix,
)
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import Array, lowest_bit

_MOST_FOUND = 64  # sets that one call may return
_C, _A, _B, _FOUND, _SETS, _FITS = range(6)  # the entries of `Listing.state`


class Listing(NamedTuple):
    chosen: Array  # the prefix, c, a and b
    state: Array
    metric: Array  # the screen's, as `gram` takes it
    found: Array
    losses: Array


class Triples:
    """One thread's workspace for sets of one size, which is at least 3."""

    def __init__(self, rows: Rows, size: int) -> None:
        self._rows, m = rows, len(rows.label)
        cells, room = min(2 ** (size - 3), m), _MOST_FOUND + LANES
        chosen, state, found = (np.zeros(shape, np.int64) for shape in (size, 6, (room, size)))
        self._listing = Listing(chosen, state, np.zeros(2 * cells), found, np.zeros(room))
        self._tallies = new_tallies(rows, cells)
        self._screen = new_screen(2 * cells, size, len(rows.bits) + LANES)
        self._fits = workspace(2 * cells, size), workspace(min(2**size, m), size + 1)

    def start(self, prefix: list[int], order: Array, cursor: Sequence[int]) -> None:
        """The cursor is the next c and a, which fall, and b, which rises in steps of LANES."""
        self._order, self._listing.chosen[:-3], self._listing.state[:3] = order, prefix, cursor
        self._tallies.sizes[SLOTS] = self._fits[0].coefficients[:] = 0

    @property
    def cursor(self) -> list[int]:
        return list(self._listing.state[:3].tolist())

    def advance(
        self, end: tuple[int, int], limit: float, work: int
    ) -> tuple[Array, Array, dict[str, int]]:
        """Go on while (c, a) ≥ `end`. Returns sets whose loss may be below `limit`, with losses."""
        listing, tallies = self._listing, self._tallies
        listing.state[_FOUND:] = tallies.sizes[WORK] = 0
        work += len(self._rows.label) * (len(self._order) // 4 + len(listing.chosen))  # to set up
        spaces = self._rows, listing, tallies, self._screen, *self._fits
        _advance(*spaces, self._order, *end, limit, work)
        count, sets, fits = listing.state[_FOUND:].tolist()
        counts = {"nodes": sets, "fits": fits, "work": int(tallies.sizes[WORK])}
        return listing.found[:count].copy(), listing.losses[:count].copy(), counts


@routine
def _prepare_screen(
    rows: Rows, listing: Listing, tallies: Tallies, screen: Screen, prefix: Fit
) -> tuple[float, float, float]:
    """Fit the prefix and c, and return what `anchor` does."""
    n, width, metric = len(listing.chosen) - 1, padded(listing.state[_C]), listing.metric
    set_c(rows, tallies, listing.chosen[n - 2], n - 2, width, prefix)
    slots, cells = tallies.sizes[SLOTS], tallies.sizes[CELLS]
    expand_patterns(prefix, cells, n - 1)
    prefix.coefficients[n - 1] = 0
    work = minimise(prefix, cells, n, rows.norm, math.inf, PRECISION)[2]
    tallies.sizes[WORK] += work + cells * width * (n + 6) // 24
    anchored = anchor(screen, prefix, cells, n, rows.norm)
    describe(screen, prefix, cells, n, tallies.places, tallies.singles, width)
    for s in range(slots):
        metric[s] = 0
    for cell in range(cells):
        metric[tallies.places[cell] % slots + tallies.places[cell] // slots] = screen.metric[cell]
    for s in range(0, slots, 2):
        metric[s + 1] -= metric[s]
    return anchored


@bare
def _fit_set(rows: Rows, listing: Listing, prefix: Fit, fit: Fit, cells: int, limit: float) -> int:
    """Add the chosen set to those found, unless its fit reaches `limit`. Returns the work."""
    size, state = len(listing.chosen), listing.state
    if entropy(fit.positive, fit.negative, cells) >= limit:
        return 4 * cells
    expand_patterns(fit, cells, size)
    fit.coefficients[0] = prefix.coefficients[0]
    for j in range(1, size + 1):
        fit.signs[j] = rows.signs[listing.chosen[j - 1]]
        start = prefix.coefficients[j] if j < size - 1 else 0.0
        fit.coefficients[j] = start if start * fit.signs[j] >= 0 else 0.0
        listing.found[state[_FOUND], j - 1] = listing.chosen[j - 1]
    loss, bound, work = minimise(fit, cells, size + 1, rows.norm, limit, PRECISION)
    listing.losses[state[_FOUND]] = loss
    state[_FOUND] += not bound >= limit
    state[_FITS] += 1
    return work + 4 * cells


@routine
def _advance(
    rows: Rows,
    listing: Listing,
    tallies: Tallies,
    screen: Screen,
    prefix: Fit,
    fit: Fit,
    order: Array,
    low: int,
    last: int,
    limit: float,
    budget: int,
) -> None:
    state, chosen, size, sizes = listing.state, listing.chosen, len(listing.chosen), tallies.sizes
    if not sizes[SLOTS]:
        set_prefix(rows, tallies, chosen, size - 3, order, state[_C])
    for c in range(state[_C], low - 1, -1):
        chosen[size - 3] = order[c]
        if not is_allowed(rows, chosen, size - 2, 2):
            state[_C], state[_A], state[_B] = c - 1, c - 2, 0
            continue
        loss, decrement, share = _prepare_screen(rows, listing, tallies, screen, prefix)
        for a in range(state[_A], (last if c == low else 1) - 1, -1):
            chosen[size - 2] = order[a]
            wanted = is_allowed(rows, chosen, size - 1, 1)
            start = set_a(rows, tallies, order, c, a) if wanted else 0
            for b in range(state[_B], a * wanted, LANES):
                state[_SETS] += min(a - b, LANES)
                sizes[WORK] += 10 + sizes[SLOTS] // 2
                products = gram(tallies, listing.metric, start, a, b)
                left = (1 << min(a - b, LANES)) - 1
                left &= ~excluded(screen, size - 1, a, b, products, decrement, share, loss - limit)
                if left:
                    left &= ~reach_limit(tallies, start, a, b, limit)
                while left:
                    own, left = b + lowest_bit(left), left & left - 1
                    chosen[size - 1] = order[own]
                    if is_allowed(rows, chosen, size, 0):
                        cells = set_b(tallies, start, a, own, size - 3, fit)
                        sizes[WORK] += _fit_set(rows, listing, prefix, fit, cells, limit)
                if state[_FOUND] >= _MOST_FOUND or sizes[WORK] > budget:
                    state[_B] = b + LANES
                    return
            state[_A], state[_B] = a - 1, 0
        state[_C], state[_A], state[_B] = c - 1, c - 2, 0
