"""A maximum matching of conflicts. A cone has all those of its parent, and extends its matching."""

from typing import NamedTuple

from ermsolve.classes.halfspace.search.cones.blocks import Array
from ermsolve.classes.halfspace.search.directions.bits import WORDS, load, occupied
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import and_not, at, bit_and, lowest_bit, put, store


class Matching(NamedTuple):
    single: Array  # the left rows, those without a partner first
    partners: Array  # of the right rows
    free: Array  # the set of the right rows without a partner


class Paths(NamedTuple):
    """What the search for an augmenting path works in."""

    graph: Array  # for each left row, the set of the right rows that it conflicts with
    seen: Array  # a set of right rows
    dead: Array  # another: those that lead to no free row
    queue: Array  # of right rows
    before: Array  # for each right row, the one whose partner reached it, or -1


@bare
def extended(matching: Matching, size: int, need: int, paths: Paths) -> int:
    """The size of the matching once it is a maximum, or has reached `need`."""
    single, lefts = matching.single, len(paths.graph)
    for w in range(len(paths.dead)):
        paths.dead[w] = paths.seen[w] = 0
    place = 0
    while place < lefts - size and size < need:
        start = at(single, place)
        j = _path_end(matching, start, paths)
        if j < 0:
            place += 1
            continue
        matching.free[j >> 6] &= ~(1 << (j & 63))
        while at(paths.before, j) >= 0:
            before = at(paths.before, j)
            put(matching.partners, j, at(matching.partners, before))
            j = before
        put(matching.partners, j, start)
        size += 1
        put(single, place, at(single, lefts - size))
    return size


@bare
def _path_end(matching: Matching, start: int, paths: Paths) -> int:
    """A free right row that an alternating path from `start` reaches, or -1."""
    graph, seen, dead, queue, before = paths
    words, free = len(seen), matching.free
    row, through, head, tail = start, -1, 0, 0
    while True:
        for block in range(0, words, WORDS):
            fresh = and_not(load(graph, row * words + block), load(seen, block))
            if not occupied(fresh):
                continue
            if occupied(bit_and(fresh, load(free, block))):
                end = 0
                for w in range(block, block + WORDS):
                    ends = at(graph, row * words + w) & at(free, w)
                    end = 64 * w + lowest_bit(ends) if ends else end
                put(before, end, through)
                _copy(dead, seen)
                return end
            for w in range(block, block + WORDS):
                rows = at(graph, row * words + w) & ~at(seen, w)
                put(seen, w, at(seen, w) | rows)
                while rows:
                    j = 64 * w + lowest_bit(rows)
                    rows &= rows - 1
                    put(before, j, through)
                    put(queue, tail, j)
                    tail += 1
        if head == tail:
            _copy(seen, dead)
            return -1
        through = at(queue, head)
        row, head = at(matching.partners, through), head + 1


@bare
def _copy(source: Array, target: Array) -> None:
    for w in range(0, len(source), WORDS):
        store(target, w, load(source, w))
