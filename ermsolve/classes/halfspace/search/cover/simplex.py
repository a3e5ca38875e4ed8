"""The packing LP: max Σ value·y over y ≥ 0, where the conflicts through a row share its capacity.

Its dual is the covering LP in z. A basis is k conflicts and k tight rows, and only the inverse of
that k × k block is kept: `inverse[q, p]` belongs to row `tight[q]` and conflict `basic[p]`.
Dropping a row zeroes values and forcing one lifts a limit, so a parent's basis stays feasible and
the primal simplex method serves throughout. No bound relies on the accuracy of anything here.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import Floats, Integers
from ermsolve.classes.halfspace.search.cover.dense import invert
from ermsolve.engine.compiled import kernel

_PIVOT = 1e-7  # a smaller pivot would spoil the inverse
_GAIN = 1e-6  # a smaller reduced cost is not worth a pivot
_VIOLATED = 0.01  # nor is a conflict violated by less; it costs at most this share of the packing
_NOISE = 1e-14  # a smaller entry of the inverse is zero, and skipping it keeps updates sparse


class Packing(NamedTuple):
    cuts: Integers  # conflicts, as padded lists of rows
    value: Floats  # of each conflict
    capacity: Floats  # of each row
    free: NDArray[np.bool_]  # the rows whose capacity counts


class Basis(NamedTuple):
    basic: Integers
    tight: Integers
    inverse: Floats
    y: Floats  # for each basic conflict
    z: Floats  # for each row


@kernel
def factor(cuts: Integers, tight: Integers, k: int, m: int, inverse: Floats) -> bool:
    """Invert the basis of the first k conflicts."""
    slot = np.full(m, -1)
    for q in range(k):
        slot[tight[q]] = q
    for p in range(k):
        for q in range(k):
            inverse[p, q] = 0
        for i in cuts[p]:
            if slot[i] >= 0:
                inverse[p, slot[i]] = 1
    return invert(inverse, k)


@kernel
def _subtract_load(cuts: Integers, basic: Integers, amounts: Floats, k: int, total: Floats) -> None:
    """Take each basic conflict's amount from the total of each of its rows."""
    for p in range(k):
        amount, c = amounts[p], basic[p]
        if amount != 0:
            for t in range(cuts.shape[1]):
                total[cuts[c, t]] -= amount


@kernel
def _conflicts_by_row(cuts: Integers, m: int) -> tuple[Integers, Integers]:
    """The conflicts through row i are `through[ends[i] : ends[i + 1]]`."""
    ends, through = np.zeros(m + 2, np.uint32), np.empty(cuts.size, np.uint32)
    for c in range(len(cuts)):
        for i in cuts[c]:
            ends[i + 2] += 1
    for i in range(m):
        ends[i + 2] += ends[i + 1]
    for c in range(len(cuts)):
        for i in cuts[c]:
            through[ends[i + 1]] = c
            ends[i + 1] += 1
    return ends, through


@kernel
def optimise(lp: Packing, basis: Basis, k: int, pivots: int, enough: float) -> tuple[int, float]:
    """Pivot until optimal or above `enough`. Fills y and z; returns k and Σ value·y."""
    cuts, value, capacity, free = lp
    basic, tight, inverse, y, z = basis
    m, count = len(z), len(cuts)
    slot, slack = np.full(m, -1), capacity.copy()
    column, change, line = np.zeros(len(y)), np.zeros(m), np.zeros(count)
    ends, through = _conflicts_by_row(cuts, m)
    norm, row_norm = np.ones(count), np.ones(m)  # Devex weights
    y[:] = 0
    z[:] = 0
    for q in range(k):
        i = tight[q]
        slot[i] = q
        for p in range(k):
            y[p] += inverse[q, p] * capacity[i]
            z[i] += inverse[q, p] * value[basic[p]]
    _subtract_load(cuts, basic, y, k, slack)
    total, gain = 0.0, np.empty(count)
    for p in range(k):
        total += y[p] * value[basic[p]]
    for c in range(count):
        gain[c] = value[c]
        for t in range(cuts.shape[1]):
            gain[c] -= z[cuts[c, t]]

    for _ in range(pivots):
        if total > enough or k == len(y):
            break
        # What enters: a conflict, or the slack of a tight row, which is free if the row is forced.
        cut, row, best = -1, -1, 0.0
        for c in range(count):
            if gain[c] > _VIOLATED and value[c] > 0 and gain[c] ** 2 > best * norm[c]:
                cut, best = c, gain[c] ** 2 / norm[c]
        for q in range(k):
            i = tight[q]
            if (-z[i] if free[i] else abs(z[i])) > _GAIN and z[i] ** 2 > best * row_norm[i]:
                cut, row, best = -1, i, z[i] ** 2 / row_norm[i]
        if best == 0:
            break
        column[:] = 0
        change[:] = 0
        if cut >= 0:
            sign, profit, weight = 1.0, gain[cut], norm[cut]
            for i in cuts[cut]:
                change[i] = 1
                if slot[i] >= 0:
                    source = inverse[slot[i]]
                    for p in range(k):
                        column[p] += source[p]
        else:
            sign, profit, weight = -np.sign(z[row]), abs(z[row]), row_norm[row]
            for p in range(k):
                column[p] = sign * inverse[slot[row], p]
        _subtract_load(cuts, basic, column, k, change)

        # What leaves: a conflict, or the slack of a row that becomes tight.
        leaving, blocking, step = -1, -1, np.inf
        for p in range(k):
            if column[p] > _PIVOT and max(y[p], 0.0) < step * column[p]:
                leaving, step = p, max(y[p], 0.0) / column[p]
        for i in range(m):
            limits = (change[i] > _PIVOT) & free[i] & (slot[i] < 0)
            if limits & (max(slack[i], 0.0) < step * change[i]):
                blocking, step = i, max(slack[i], 0.0) / change[i]
        if step == np.inf:
            break
        total += step * profit
        for p in range(k):
            y[p] -= step * column[p]
        for i in range(m):
            slack[i] -= step * change[i]
        if blocking >= 0:  # border the inverse with that row and its slack
            for q in range(k + 1):
                inverse[q, k] = inverse[k, q] = 0
            for p in range(k):
                hits = 0
                for t in range(cuts.shape[1]):
                    hits += cuts[basic[p], t] == blocking
                if hits:
                    for q in range(k):
                        inverse[q, k] -= inverse[q, p]
            inverse[k, k], column[k], tight[k], slot[blocking] = 1, change[blocking], blocking, k
            leaving, k = k, k + 1

        line[:] = 0
        for q in range(k):
            i, target = tight[q], inverse[q]
            entry = target[leaving] / column[leaving]
            if abs(entry) < _NOISE:
                target[leaving] = 0
            else:
                for t in range(ends[i], ends[i + 1]):
                    line[through[t]] += entry
                for p in range(k):
                    target[p] -= entry * column[p]
                target[leaving] = entry
                z[i] += profit * entry
                row_norm[i] = max(row_norm[i], entry * entry * weight)
        for c in range(count):
            gain[c] -= profit * line[c]
            norm[c] = max(norm[c], line[c] * line[c] * weight)
        basic[leaving], y[leaving] = cut, step
        if cut < 0:  # a basic slack needs no place in the inverse
            k -= 1
            q = slot[row]
            for p in range(k + 1):
                inverse[q, p] = inverse[k, p]
            tight[q], slot[tight[k]] = tight[k], q
            for q in range(k):
                inverse[q, leaving] = inverse[q, k]
            basic[leaving], y[leaving] = basic[k], y[k]
            slot[row], z[row], slack[row] = -1, 0, sign * step
    return k, total
