"""A bound for cards of any size, from a matching of similar positive and negative rows.

A card is wrong on a row of each matched pair unless one of its items scores the positive row
above the negative one. An item's load is the weight of the pairs for which it does. So a card of
k items loses at least the weight of the matching less the k largest loads: this is the dual of
the LP relaxation of maximum coverage. Floats only choose the matching, which is then integral.
"""

import math
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ermsolve.classes.card.search.presolve import Presolved
from ermsolve.engine.vectors import Array

_ROUNDS = 60  # after which the bound has all but stopped rising
_BATCH = 2**13  # rows between updates of the multipliers
_BLOCK, _PRODUCT = 1024, 4e8  # the most rows that are matched together, and rows² · questions
_SCALE = 2**20  # times the rounded weights is below 2^53, so floats add a matching up exactly
_ENTROPY = 0.04  # the regularisation of Sinkhorn's iteration
_SWEEPS = 20  # of that iteration
_RATE = 2.0  # the first step of the multiplicative weights


class Matchable(NamedTuple):
    net: Array  # whole weights, of at most 2^32 in all, with the sign of the label
    signs: Array  # that each question's points must have, or 0
    items: int
    of_rows: Callable[[Array], Array]  # their answers, with shape (rows, questions)
    of_question: Callable[[int], Array]  # the answers of all rows


def matching_bounds(data: Presolved) -> Iterator[int]:
    """Lower bounds on the cost, one after each short step."""

    def of_rows(rows: Array) -> Array:
        words = np.ascontiguousarray(data.rows.yes[:, rows].T, "<i2")
        bits = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")
        return bits[:, data.first : data.stop]

    net, signs = data.model.rounded.net, data.rows.signs[data.first :]
    own = Matchable(net, signs, data.items, of_rows, lambda j: data.answers(data.first + j))
    for weights in uncovered(own):
        losses = (data.model.least_loss(math.ceil(weight)) for weight in weights)
        yield min(loss + k * data.task.item_weight for k, loss in enumerate(losses))


def uncovered(data: Matchable) -> Iterator[list[float]]:
    """After each short step, the weight of pairs that 0, 1, ... items cannot put in order."""
    net, signs = data.net, data.signs
    allowed = np.array([signs >= 0, signs <= 0])  # an item's points may be positive, or negative
    logits = np.where(allowed, 0.0, -np.inf)
    mean = np.zeros(1 + allowed.size, np.int64)  # of a matching's weight, and then its loads
    blocks, updates, period = _blocks(data, np.flatnonzero(net)), 0, min(_BATCH, (net != 0).sum())
    for rounds in range(1, _ROUNDS + 1 if data.items else 0):
        total, batch, rows, seen = np.zeros_like(mean), np.zeros_like(mean), 0, []
        for block in blocks:
            shares = np.exp(logits - logits.max())
            multipliers = np.minimum(data.items * shares / shares.sum(), 1)
            found = _matching(data.of_rows(block), net[block], multipliers)
            total, batch, rows = total + found, batch + found, rows + len(block)
            seen.append(block)
            if rows >= period:
                loads, updates = batch[1:].reshape(2, -1) * allowed, updates + 1
                logits += _RATE / np.sqrt(updates) * loads / max(loads.max(), 1)
                batch, rows = np.zeros_like(mean), 0
            yield _left(total, allowed, data.items)
        # A mean of matchings is one too, with more even loads. It is rounded against the bound.
        share = max(rounds // 3, 1)
        mean = (mean.astype(object) * (share - 1) + total) // share
        mean = (mean + (np.arange(len(mean)) > 0)).astype(np.int64)
        blocks = iter(seen)
        yield _left(mean, allowed, data.items)


def _left(matching: Array, allowed: Array, items: int) -> list[float]:
    loads = np.sort((matching[1:].reshape(2, -1) * allowed).max(axis=0))[::-1][:items]
    covers = accumulate(loads.tolist(), initial=0)
    return [max(int(matching[0]) - covered, 0) / _SCALE for covered in covers]


def _blocks(data: Matchable, rows: Array) -> Iterator[Array]:
    """The leaves of a k-d tree, whose splits are those most correlated with the label."""
    size = min(_BLOCK, int(np.sqrt(_PRODUCT / len(data.signs))))
    if len(rows) <= size:
        yield rows
        return
    sample = rows[:: len(rows) // size]
    answers, labels = data.of_rows(sample), np.sign(data.net[sample])
    shares = answers.mean(axis=0)
    covariances = np.abs((labels - labels.mean()) @ answers) / len(sample)
    position = int(np.argmax((covariances + 0.05) * shares * (1 - shares)))
    yes = data.of_question(position)[rows] > 0
    if not 1 / 16 < yes.mean() < 15 / 16:  # a lopsided split would make the tree deep
        yes = np.arange(len(rows)) < len(rows) // 2
    yield from _blocks(data, rows[yes])
    yield from _blocks(data, rows[~yes])


def _matching(answers: Array, net: Array, multipliers: Array) -> Array:
    """The weight and the loads of a matching that nearly maximises weight - multipliers · loads."""
    if not (net > 0).any() or not (net < 0).any():
        return np.zeros(1 + multipliers.size, np.int64)
    A, B, (up, down) = answers[net > 0].astype(float), answers[net < 0].astype(float), multipliers
    gains = 1 - (A @ up)[:, None] - B @ down + (A * (up + down)) @ B.T
    plan = _transport(gains, net[net > 0] * _SCALE, -net[net < 0] * _SCALE)
    both = (A * (plan @ B)).sum(axis=0)
    loads = plan.sum(axis=1) @ A - both, plan.sum(axis=0) @ B - both
    return np.r_[plan.sum(), *loads].astype(np.int64)


def _transport(gains: Array, supply: Array, demand: Array) -> Array:
    """Whole amounts of nearly the most gain, whose rows and columns sum to at most these."""
    kernel = np.exp(np.maximum(gains, 0) / _ENTROPY) - 1
    rows, columns = supply.astype(float), demand / demand.sum()
    for _ in range(_SWEEPS):
        # Not BLAS, whose threads wait long for each other on a busy machine.
        rows = supply / np.maximum(np.einsum("pn,n", kernel, columns), 1)
        columns = demand / np.maximum(np.einsum("p,pn", rows, kernel), demand.sum())
    plan = np.floor(rows[:, None] * kernel * columns)
    # These sums of integers are exact, and a quotient's rounding is far below the margin.
    for axis, most in (1, supply[:, None]), (0, demand[None]):
        sums = plan.sum(axis=axis, keepdims=True)
        plan = np.floor(plan * np.where(sums > most, most / (sums + 1) * (1 - 1e-9), 1))
    return plan
