"""Bounds for sixteen sets of questions at a time: a card is monotone in each of its questions."""

from typing import Any

from ermsolve.classes.card.search.cells import origin
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import (
    WIDTH,
    Array,
    add,
    at,
    less_equal,
    load,
    maximum,
    minimum,
    splat,
    store,
    sub,
    where,
)

INFINITE = 1 << 30


@bare
def with_one_more(lines: Array, sides: Array, depth: int, a: int, q: int, positive: int) -> Any:
    """The least cost of a rule on the prefix and one question, if it is monotone in that one.

    It notes in `sides` the nets of each cell's yes and no, as positive and negative parts.
    """
    up = down = zero = splat(0)
    negative, first = positive, WIDTH << depth
    for c in range(1 << depth):
        net = at(lines, origin(lines, q) + first + c * WIDTH)
        yes = load(lines, origin(lines, a) + first + c * WIDTH)
        negative -= net
        up = add(up, maximum(maximum(splat(net), zero), yes))
        down = add(down, minimum(minimum(splat(net), zero), yes))
        place, no = origin(sides, a) + 4 * c * WIDTH, sub(splat(net), yes)
        store(sides, place, maximum(yes, zero))
        store(sides, place + WIDTH, minimum(yes, zero))
        store(sides, place + 2 * WIDTH, maximum(no, zero))
        store(sides, place + 3 * WIDTH, minimum(no, zero))
    return minimum(sub(splat(positive), up), add(splat(negative), down))


@bare
def with_two_more(lines: Array, sides: Array, b: int, run: Any, totals: Any) -> Any:
    """The same with a run of nested questions as well.

    `run` locates the pair table and the sides of its last question, and then those of its first.
    """
    up = down = splat(0)
    start, cells = origin(lines, b), sides.shape[1] >> 2
    for c in range(cells):
        line, yes, no = start + c * WIDTH, run[1] + 4 * c * WIDTH, run[3] + (4 * c + 2) * WIDTH
        with_yes = load(lines, line + run[0])
        with_no = sub(load(lines, line + cells * WIDTH), load(lines, line + run[2]))
        up = add(
            up,
            add(maximum(splat(at(sides, yes)), with_yes), maximum(splat(at(sides, no)), with_no)),
        )
        with_yes = minimum(splat(at(sides, yes + WIDTH)), with_yes)
        down = add(down, add(with_yes, minimum(splat(at(sides, no + WIDTH)), with_no)))
    return minimum(sub(splat(totals[0]), up), add(splat(totals[1]), down))


@bare
def fill(cube: Array, lines: Array, sides: Array, b: int, run: Any) -> Any:
    """Put the nets of all cells in `cube`, and return the sum of the positive ones."""
    gain = zero = splat(0)
    start, cells = origin(lines, b), sides.shape[1] >> 2
    for c in range(cells):
        for a in range(2):
            side = run[3 - 2 * a] + (4 * c + 2 - 2 * a) * WIDTH
            yes = load(lines, start + c * WIDTH + run[2 - 2 * a])
            if not a:
                yes = sub(load(lines, start + (cells + c) * WIDTH), yes)
            no = sub(splat(at(sides, side) + at(sides, side + WIDTH)), yes)
            store(cube, (c + a * cells) * WIDTH, no)
            store(cube, (c + (a + 2) * cells) * WIDTH, yes)
            gain = add(gain, add(maximum(no, zero), maximum(yes, zero)))
    return gain


@bare
def may_be_monotone(cube: Array, signs: Array, slack: Any, alive: int) -> int:
    """The lanes in which a monotone rule might cost at most `slack` more than the majorities.

    Two cells that differ in one answer, with majorities against that question's sign, cannot both
    be right. A sign whose conflicts weigh too much is ruled out. Once a question has one sign left,
    its conflicts are added to the bound and taken out of the cube, which may rule out more.
    """
    size, zero, never = len(signs), splat(0), splat(INFINITE)
    j, idle = size - 1, 0
    while alive and idle < size:
        step, up, down = 1 << j, zero, zero
        for pair in range(1 << size - 1):
            c = pair + (pair & -step)
            no, against = load(cube, c * WIDTH), sub(zero, load(cube, (c + step) * WIDTH))
            up = add(up, maximum(minimum(no, against), zero))
            down = sub(down, minimum(maximum(no, against), zero))
        sign = load(signs, j * WIDTH)
        up, down = (
            where(less_equal(zero, sign), up, never),
            where(less_equal(sign, zero), down, never),
        )
        may_rise, may_fall = less_equal(up, slack), less_equal(down, slack)
        alive &= may_rise | may_fall
        rises = alive & ~may_fall & ~less_equal(up, zero)
        falls = alive & ~may_rise & ~less_equal(down, zero)
        idle += 1
        if rises | falls:
            slack, idle = sub(slack, where(rises, up, where(falls, down, zero))), 1
            for pair in range(1 << size - 1):
                c = pair + (pair & -step)
                no, against = load(cube, c * WIDTH), sub(zero, load(cube, (c + step) * WIDTH))
                paid = where(falls, minimum(maximum(no, against), zero), zero)
                paid = where(rises, maximum(minimum(no, against), zero), paid)
                store(cube, c * WIDTH, sub(no, paid))
                store(cube, (c + step) * WIDTH, sub(paid, against))
        j = (j or size) - 1
    return alive
