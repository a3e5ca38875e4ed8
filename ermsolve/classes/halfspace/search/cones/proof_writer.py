"""Writing down trees of cones, as the pieces of a proof. docs/proof-format.md has the format."""

import json
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ermsolve.classes.halfspace.proofs.format import GROUP_SIZES, hexadecimal
from ermsolve.classes.halfspace.search.cones.cone import Coordinates, Generators
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import Array, lowest_bit

FULL = 2**22  # bytes; past this, the kernel pauses for the piece to be closed
_NODE, _ROW = 2**16, 128  # bytes that one more node can take, and more for each row


class Log(NamedTuple):
    data: Array  # bytes, of which there are none without a proof
    size: Array  # one number: how many are written
    names: Array  # for each row's number, its row in the problem, or ~row if its values are scaled
    full: int


def new_log(space: Coordinates | None, scaled: NDArray[np.bool_] | None) -> Log:
    """A log for a search in which these rows are scaled, or with None, one that keeps nothing."""
    at = np.zeros(1, np.int64)
    if space is None or scaled is None:
        return Log(np.empty(0, np.uint8), at, at, FULL)
    names = np.concatenate([[0], np.where(scaled, ~space.names, space.names)], dtype=np.int64)
    return Log(np.empty(FULL + _NODE + _ROW * len(names), np.uint8), at, names, FULL)


@bare
def put(log: Log, number: int) -> None:
    """Write a non-negative number as a varint. What does not fit only moves the position."""
    data, at = log.data, log.size[0]
    if not len(data):
        return
    while True:
        if at < len(data):
            data[at] = number & 127 | 128 * (number > 127)
        at, number = at + 1, number >> 7
        if number <= 0:
            break
    log.size[0] = at


@bare
def put_group(log: Log, weight: int, size: int) -> None:
    put(log, weight * GROUP_SIZES + size - 2)


@bare
def put_row(log: Log, number: int) -> None:
    put(log, max(log.names[number], ~log.names[number]))


@bare
def dyadic(number: float | np.float32) -> tuple[int, int]:
    """A positive float as an odd integer and a zigzag-coded power of two."""
    fraction, power = math.frexp(np.float64(number))
    whole = np.int64(fraction * 2.0**53)
    e = power + lowest_bit(whole) - 53
    return whole >> lowest_bit(whole), 2 * e if e >= 0 else -2 * e - 1


def encoded(*numbers: int) -> bytes:
    """The bytes of `put`, for Python's integers of any length."""
    result = bytearray()
    for number in numbers:
        while number > 127:
            result.append(number & 127 | 128)
            number >>= 7
        result.append(number)
    return bytes(result)


def piece(
    space: Coordinates, generators: Generators, flip: int, trees: bytes, unit: int = 1
) -> bytes:
    """The trees of a cone, one for each flip from `flip` on. Their weights count `unit` times."""
    head = {
        "space": space.description,
        "generators": list(map(hexadecimal, generators)),
        "flip": f"{flip:x}",
        "unit": f"{unit:x}",
        "bytes": f"{len(trees):x}",
    }
    return json.dumps(head, separators=(",", ":")).encode() + b"\n" + trees
