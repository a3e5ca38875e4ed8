"""Bounds for all scores at once, which rise step by step, for a search that is cut short."""

from collections.abc import Callable, Iterator

import numpy as np

from ermsolve.classes.card.search.matching import Matchable, uncovered
from ermsolve.classes.risk.search.design import Design, entropies
from ermsolve.classes.risk.search.families import WIDEST, Families
from ermsolve.engine.vectors import Array

_PART = 256  # rows for each question in one fit, which overfits by about half a nat a question
_SHORT = 1 - 1e-9  # covers the rounding of a few operations


def relaxation(design: Design, over: Callable[[], bool]) -> Iterator[float]:
    """Losses that no real coefficients for all questions beat, on more and more of the rows.

    Parts of a long table are fitted apart, which can only lower the sum of their losses.
    """
    rows, total = design.rows, 0.0
    parts = max(len(rows.label) // (_PART * max(design.count, 100)), 1)
    for k in range(parts * (design.count <= WIDEST)):
        if over():
            return
        own = np.flatnonzero(np.arange(len(rows.label)) // 64 % parts == k)
        bits = np.ascontiguousarray(rows.bits[:, k::parts])
        part = rows._replace(bits=bits, label=rows.label[own], weight=rows.weight[own])
        total += Families(part).split([], np.arange(design.count), 0.0, over)[2]
        yield total


def matching(design: Design) -> Iterator[float]:
    """Values that no score beats, by the matching of the card search.

    A unit of a pair has weights a and b of the two labels. Unless its positive row has the greater
    total, no logits do better than one that both share, whose loss is the entropy of a and b.
    """
    rows, bits = design.rows, design.rows.bits[: design.count]
    sums = np.bincount(rows.label, rows.weight, 2)
    if not (design.count and sums.all()):
        return
    b, a = shares = np.sqrt(sums / sums.min())  # between even odds and those of the table
    net = np.floor(rows.weight / shares[rows.label] * _SHORT).astype(np.int64)
    unit = float(entropies(a, b)) * _SHORT

    def of_rows(some: Array) -> Array:
        return (bits[:, some >> 6] >> (some & 63) & 1).T.astype(np.uint8)

    def of_question(j: int) -> Array:
        return np.unpackbits(bits[j].view(np.uint8), bitorder="little")

    signed = np.where(rows.label, net, -net)
    own = Matchable(signed, rows.signs[: design.count], design.items, of_rows, of_question)
    for weights in uncovered(own):
        costs = (design.penalty(max(k, design.fewest)) * _SHORT for k in range(len(weights)))
        yield min(unit * weight + cost for weight, cost in zip(weights, costs, strict=True))
