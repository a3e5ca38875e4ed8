"""All columns, sorted once, and the kernel that builds the root for a subset of features."""

from typing import NamedTuple

import numpy as np

from ermsolve.basics.abandon import pausing
from ermsolve.classes.halfspace.linear.presolve import System
from ermsolve.classes.halfspace.search.cones.blocks import (
    NUMBERS,
    VALUES,
    WEIGHT_BITS,
    Pool,
    padded,
)
from ermsolve.classes.halfspace.search.cones.values import axis_bounds
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import Array


class Axes(NamedTuple):
    """A system's rows, shuffled. An axis is one of its columns: a feature, or last, the bias."""

    lines: Pool  # for axis k, upper bounds on x in line 2k, and on -x in line 2k + 1
    orders: Array  # for each feature, the rows by value; ~row starts a run of equal values
    negative: Array  # 1 for a row with that label, else 0
    weights: Array  # in all less than 2**WEIGHT_BITS
    cap_counts: Array
    signs: Array


class Merger(NamedTuple):
    """One thread's arrays for merging rows. A cell is the rows that agree on some features."""

    held: Array  # the features of the last choice, whose cells the next may share
    cells: Array  # line k: for each row, the first that agrees with it on k of those
    marks: Array  # for each cell, the last run that met it, and its first row in that run
    sums: Array  # the weight of cell c's positive rows at 2c, and of its negative ones next
    places: Array  # those of `sums` that make up the block
    root: Array  # for each generator, the line of `Axes.lines` that has its values


class SortedColumns:
    """`ranking` has the features that can matter, the best first, and the same on any machine."""

    def __init__(self, system: System, seed: int) -> None:
        self.system, (m, n) = system, system.A.shape
        self.axis = {
            min(vector): k for k, vector in enumerate(system.basis[: n - system.kind.bias])
        }
        shuffle = np.random.default_rng(seed).permutation(m)
        rows, y = system.rows[shuffle], system.y[shuffle]
        # Weights are rounded down, which only lowers a bound.
        self.shift = max(int(system.weights.sum()).bit_length() - WEIGHT_BITS, 0)
        weights = (system.weights[shuffle] >> self.shift).astype(np.int64)

        lines, self.powers = np.empty((2 * n, m), np.float32), [0] * n
        for k in pausing(range(n)):
            values, errors = system.A[shuffle, k] * y, system.error[shuffle, k]
            lines[2 * k : 2 * k + 2], self.powers[k] = axis_bounds(values, errors)
        orders, distances = np.empty((len(self.axis), m), np.int32), {}
        shares = weights * np.where(y > 0, weights[y < 0].sum(), -weights[y > 0].sum())
        for j, k in pausing(self.axis.items()):
            order = np.argsort(column := system.problem.X[rows, j], kind="stable")
            starts = np.append(True, column[order[1:]] != column[order[:-1]])
            orders[k] = np.where(starts, ~order, order)
            # The Kolmogorov-Smirnov distance between the two labels, scaled.
            distances[j] = np.abs(np.cumsum(shares[order])[np.roll(starts, -1)]).max()
        self.ranking = sorted(distances, key=lambda j: -distances[j])
        negative, counts = (y < 0).astype(np.int64), system.cap_counts[shuffle]
        self.axes = Axes(lines, orders, negative, weights, counts, system.signs)

    def merger(self, features: int) -> Merger:
        m = len(self.system.rows)
        return Merger(
            held=np.full(features, -1),
            cells=np.zeros((features + 1, m), np.int32),
            marks=np.empty((2, m), np.int32),
            sums=np.empty(2 * m, np.int64),
            places=np.empty(m + 1, np.int64),
            root=np.empty(features + self.system.kind.bias, np.int64),
        )


@bare
def gather(
    axes: Axes,
    merger: Merger,
    chosen: Array,
    enough: int,
    pool: Pool,
    integers: Array,
    cap_counts: Array,
) -> tuple[int, int, int]:
    """Start the pool with the root block of some axes, the bias last, as the cones search would.

    Equal rows are merged, and opposite ones cancel. Returns the number of rows that are left,
    the weight that cancelled, and how many generators, from the first on, may be negated.
    If `enough` cancelled, there is no block.
    """
    held, root, places = merger.held, merger.root, merger.places
    shared = True
    for level in range(len(held)):
        shared &= held[level] == chosen[level]
        if not shared:
            held[level] = chosen[level]
            _refine(axes.orders[held[level]], merger.cells, level, merger.marks)
    certain = _add_up(axes, merger.cells[-1], merger.sums)
    if certain >= enough:
        return 0, certain, 0
    count = _cancel(axes, merger, cap_counts)

    free = signed = 0
    for k in chosen:
        signed += axes.signs[k] != 0
        root[len(root) - signed if axes.signs[k] else free] = 2 * k + (axes.signs[k] < 0)
        free += axes.signs[k] == 0
    n, stride = len(root), padded(count)
    for i in range(count):
        integers[i], integers[NUMBERS * stride + i] = merger.sums[places[i]], places[i] + 1
    for k in range(2 * n):
        line, out = root[k % n] ^ (k >= n), pool[(VALUES + k) * stride :]
        for i in range(count):
            out[i] = axes.lines[_at(line ^ (places[i] & 1)), _at(places[i] >> 1)]
    for k in range(VALUES + 2 * n):
        for i in range(count, stride):
            pool[k * stride + i] = 0
    return count, certain, free


@bare
def _at(index: int) -> np.uint64:
    """An index that numba need not test for being negative."""
    return np.uint64(index)


@bare
def _refine(order: Array, cells: Array, level: int, marks: Array) -> None:
    """Cut the cells of one level by a feature, into those of the next."""
    for i in range(len(order)):
        marks[0, i] = 0
    run = 0
    for entry in order:
        run += entry < 0
        row = max(entry, ~entry)
        cell = _at(cells[level, _at(row)])
        first = row + (marks[1, cell] - row) * (marks[0, cell] == run)
        marks[0, cell], marks[1, cell], cells[level + 1, _at(row)] = run, first, first


@bare
def _add_up(axes: Axes, cells: Array, sums: Array) -> int:
    """Fill `sums`, and return the weight that opposite rows cost."""
    for place in range(len(sums)):
        sums[place] = 0
    for row in range(len(cells)):
        sums[_at(2 * cells[row] + axes.negative[row])] += axes.weights[row]
    certain = 0
    for cell in range(len(cells)):
        certain += min(sums[2 * cell], sums[2 * cell + 1])
    return certain


@bare
def _cancel(axes: Axes, merger: Merger, cap_counts: Array) -> int:
    """List the `places` that still matter. That of p has the number p + 1 in `cap_counts`."""
    sums, cells, caps = merger.sums, merger.cells[-1], cap_counts.shape[1]
    for k in range(caps):
        for number in range(len(cap_counts)):
            cap_counts[number, k] = 0
        for row in range(len(cells)):
            cap_counts[2 * cells[row] + axes.negative[row] + 1, k] += axes.cap_counts[row, k]
    count = 0
    for cell in range(len(cells)):
        both = min(sums[2 * cell], sums[2 * cell + 1])
        for place in range(2 * cell, 2 * cell + 2):
            sums[place] -= both
            matters = sums[place] > 0
            for k in range(caps):
                matters |= cap_counts[place + 1, k] > 0
            merger.places[count] = place
            count += matters
    return count
