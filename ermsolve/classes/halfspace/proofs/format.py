"""Reading proof files. docs/proof-format.md describes the format."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO

import numpy as np

from ermsolve.basics.errors import RefutedClaim

# The first lines of trees of cones, of rows, and of boxes.
MAGIC, COVER_MAGIC, BOX_MAGIC = _MAGICS = tuple(b"ermsolve proof %d\n" % k for k in (1, 2, 3))
SPLIT, LEAF, OPEN, CONE = range(4)  # the kinds of node; only a box can be left to a cone
PATH = 3  # an augmenting path starts with this plus its number of new pairs
GROUP_SIZES = 16  # a group starts with its weight times this, plus its number of rows less two

# These bound the time and the memory that each byte of a proof can ask for.
MAX_BITS = 2**16
MAX_DEPTH = 2000
MAX_AXES, MAX_NOTES = 64, 2**16  # of a box; of open leaves and nearly tied pairs in its tree
ROOM, ROOM_PER_CELL = 2**32, 2**14  # bits for the rows' values on one path; more for larger data
LONGEST_LINE = 2**24
_CHUNK = 2**16


def require(holds: object, fault: str) -> None:
    if not holds:
        raise RefutedClaim(f"the proof is malformed: {fault}")


def first_line(file: BinaryIO) -> bytes:
    if (start := file.readline(2 * len(MAGIC))) not in _MAGICS:
        if start.removeprefix(BOM_UTF8).replace(b"\r", b"") in _MAGICS:
            raise RefutedClaim("the proof was saved as text, which damages it; copy it as binary")
        raise RefutedClaim("the file is not a proof of format 1 to 3; write one with solve --proof")
    return start


def records(file: BinaryIO) -> Iterator[dict[str, Any]]:
    """The head, and then the head of each piece. The caller reads the bytes in between."""
    while line := file.readline(LONGEST_LINE):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        require(isinstance(record, dict) and line.endswith(b"\n"), "it is cut off or damaged")
        yield record


def hexadecimal(numbers: Iterable[int]) -> list[str]:
    """Python limits the length of decimal numbers, and other readers of JSON round them."""
    return [f"{number:x}" for number in numbers]


def integers(texts: Any, length: int | None = None) -> list[int]:
    """A list of whole numbers, written in hexadecimal."""
    require(isinstance(texts, list) and length in (None, len(texts)), "a list has the wrong size")
    try:
        numbers = [int(text, 16) for text in texts]
    except (TypeError, ValueError):
        raise RefutedClaim("the proof is malformed: a number is not hexadecimal") from None
    require(all(x.bit_length() <= MAX_BITS for x in numbers), "a number is too long")
    return numbers


def matrix(lines: Any, width: int) -> list[list[int]]:
    require(isinstance(lines, list) and len(lines) <= width, "a matrix has the wrong size")
    return [integers(line, width) for line in lines]


def member_type(most: int) -> np.dtype[Any]:
    """How the members of conflicts are stored, which are numbers up to `most`."""
    return np.dtype("<u2" if most < 2**16 else "<u4")


def numbers(file: BinaryIO, size: int) -> Iterator[int]:
    """The unsigned LEB128 numbers in the next `size` bytes."""
    return chain.from_iterable(_chunks(file, size))


def _chunks(file: BinaryIO, size: int) -> Iterator[list[int]]:
    rest = b""  # the start of a number
    while size > 0:
        chunk = file.read(min(size, _CHUNK))
        require(chunk, "it is cut off")
        size, data = size - len(chunk), np.frombuffer(rest + chunk, np.uint8)
        edges = np.append(0, np.flatnonzero(data < 128) + 1)
        starts, lengths, rest = edges[:-1], np.diff(edges), data[edges[-1] :].tobytes()
        require(7 * max(len(rest), lengths.max(initial=0) - 1) <= MAX_BITS, "a number is too long")
        values, longer = (data[starts] & 127).astype(np.int64), np.flatnonzero(lengths > 1)
        for k in range(1, 9):  # so many bytes fit
            values[longer] |= (data[starts[longer] + k] & 127).astype(np.int64) << 7 * k
            longer = longer[lengths[longer] > k + 1]
        listed = values.tolist()
        for i in longer.tolist():
            digits = data[edges[i] : edges[i + 1]].tolist()
            listed[i] = sum((byte & 127) << 7 * k for k, byte in enumerate(digits))
        yield listed
    require(not rest, "it is cut off")


def unending(stream: Iterator[int]) -> Iterator[int]:
    """The same numbers, but reading past their end rejects the proof."""

    def end() -> int:
        raise RefutedClaim("the proof is malformed: a tree is cut off")

    return chain(stream, iter(end, None))


def dyadic(stream: Iterator[int]) -> tuple[int, int]:
    """The positive number a·2**e, as a and e."""
    a, code = next(stream), next(stream)
    require(a > 0 and code <= MAX_BITS, "a factor is zero or out of range")
    return a, -(code + 1) // 2 if code % 2 else code // 2
