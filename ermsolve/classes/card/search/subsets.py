"""The depth-first search over sets of questions. Its state is in arrays, so it runs in slices."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ermsolve.classes.card.search.cells import (
    Cells,
    Rows,
    aligned,
    empty_cells,
    extend,
    origin,
    pair_table,
    with_all_later,
)
from ermsolve.classes.card.search.monotone import (
    INFINITE,
    fill,
    may_be_monotone,
    with_one_more,
    with_two_more,
)
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import (
    WIDTH,
    Array,
    add,
    at,
    less_equal,
    load,
    lowest_bit,
    minimum,
    reduce_min,
    splat,
    store,
    where,
)

Ranges: TypeAlias = Sequence[Sequence[int]]  # for each question of a set but the last

# A stack frame chooses the next question, between LOW and HIGH. Its current run of consecutive
# questions is from RUN to NEXT and at most LONGEST long, and its last run ends at STOP. COVERED
# counts the required columns of its prefix, and ALONE bounds the prefix with the run. CREDIT is a
# token bucket that limits how often the costly bound of all later questions is tried.
LOW, HIGH, RUN, NEXT, STOP, LONGEST, COVERED, ALONE, CREDIT, FRAME = range(10)
# Estimates, which only choose runs: the least bound of a frame's sets, and its ratio to ALONE.
LEAST, RATIO, ESTIMATES = range(3)
DEPTH, FOUND, NODES, WORK, STATE = range(5)

_BATCH = 256  # the sets that are found before a slice ends
_TRY, _SUCCESS = 32, 256  # what such a try costs and earns; each chance earns 1
_CAUTION = 1.3  # rows left out lower a bound by about this many times their share


class _State(NamedTuple):
    frames: Array
    estimates: Array
    state: Array
    alone: Array  # (depth, a): a bound for the prefix and a
    found: Array  # (set, question)
    sides: Array
    cube: Array
    signs: Array


class SubsetSearch:
    """Lists the sets of `size` questions that may hold a card within a rounded loss."""

    def __init__(self, rows: Rows, size: int) -> None:
        q = len(rows.signs)
        self.rows, self.size, self._cells = rows, size, empty_cells(rows, size - 2)
        self._state = _State(
            np.zeros((size - 1, FRAME), np.int64),
            np.zeros((size - 1, ESTIMATES)),
            np.zeros(STATE, np.int64),
            aligned(size - 1, q),
            np.zeros((_BATCH + q, size), np.int64),
            aligned(q // WIDTH, 1 << size, WIDTH),
            aligned(1 << size, WIDTH),
            aligned(size, WIDTH),
        )
        self.done = True

    def start(self, ranges: Ranges) -> None:
        self._state.frames[:, [LOW, HIGH]], self._state.state[DEPTH], self.done = ranges, -1, False

    def advance(self, limit: int, budget: int) -> tuple[Array, int, int]:
        """The next such sets, the number of sets that were looked at, and the work."""
        self.done = _explore(self.rows, self._cells, self._state, limit, budget)
        found, nodes, work = self._state.state[[FOUND, NODES, WORK]].tolist()
        return self._state.found[:found], nodes, work

    def rest(self) -> list[Ranges]:
        """What has not been listed, the nearest last."""
        frames = self._state.frames.tolist()
        return [
            [
                *((frame[RUN], frame[NEXT]) for frame in frames[:depth]),
                (frames[depth][NEXT], frames[depth][STOP]),
                *((frame[LOW], frame[HIGH]) for frame in frames[depth + 1 :]),
            ]
            for depth in range(0 if self.done else self._state.state[DEPTH] + 1)
            if frames[depth][NEXT] < frames[depth][STOP]
        ]


@bare
def _explore(rows: Rows, cells: Cells, search: _State, limit: int, budget: int) -> bool:
    frames, state, size = search.frames, search.state, len(search.signs)
    depth, entering = max(state[DEPTH], 0), state[DEPTH] < 0
    state[FOUND] = state[NODES] = state[WORK] = 0
    bound = 0  # after a run has failed, a pause would have it tried again
    while entering or bound < 0 or (state[WORK] < budget and state[FOUND] < _BATCH):
        if entering:
            entering = False
            _enter(rows, cells, search, depth)
        frame, left, bound = frames[depth], size - depth, 0
        if not _next_run(rows, search, depth, limit):
            if not depth:
                return True
            depth -= 1
            _learn(rows, search, depth, search.estimates[depth + 1, LEAST])
            continue
        covered = frame[COVERED]
        covered += covered < len(rows.ends) - 1 and rows.column[frame[RUN]] == covered
        if len(rows.ends) - covered > left:
            continue
        if left > 2:
            frame[CREDIT] += 1
            if frame[CREDIT] > 0:
                state[WORK] += 3 * len(rows.net)
                frame[CREDIT] -= _TRY
                if with_all_later(rows, cells, depth, frame[RUN]) > limit:
                    frame[CREDIT], frame[STOP] = min(frame[CREDIT] + _SUCCESS, 8 * _SUCCESS), 0
                    continue
            depth, entering = depth + 1, True
            frames[depth, COVERED] = covered
            state[WORK] += extend(rows, cells, depth, frame[RUN], frame[NEXT])
            continue
        loose = depth  # the deepest run of several questions
        while loose >= 0 and frames[loose, NEXT] == frames[loose, RUN] + 1:
            loose -= 1
        bound = _last_two(rows, cells, search, rows.ends[covered], limit, loose >= 0)
        if bound >= 0:
            _learn(rows, search, depth, float(bound))
        else:  # that run is taken up again, in shorter ones
            depth, frame = loose, frames[loose]
            frame[LONGEST], frame[NEXT] = frame[NEXT] - frame[RUN] >> 1, frame[RUN]
    state[DEPTH] = depth
    return False


@bare
def _enter(rows: Rows, cells: Cells, search: _State, depth: int) -> None:
    frame, q = search.frames[depth], len(rows.signs)
    frame[NEXT] = max(search.frames[depth - 1, RUN] + 1 if depth else 0, frame[LOW])
    frame[STOP] = min(q - len(search.signs) + depth + 1, rows.ends[frame[COVERED]], frame[HIGH])
    frame[LONGEST], search.estimates[depth, LEAST] = q, INFINITE
    for a in range(frame[NEXT] & -WIDTH, frame[STOP], WIDTH):
        bounds = with_one_more(cells.lines, search.sides, depth, a, q, cells.sums[depth, 0, q])
        store(search.alone, depth * q + a, bounds)
    search.state[WORK] += 50 + (q - frame[NEXT] << depth >> 4)


@bare
def _next_run(rows: Rows, search: _State, depth: int, limit: int) -> bool:
    """Skip the questions after which too little can be saved, and estimate a run's length."""
    frame, q, later = search.frames[depth], len(rows.signs), len(search.signs) - depth - 1
    a, stop = frame[NEXT], frame[STOP]
    while (
        a < stop
        and at(search.alone, depth * q + a) - at(rows.savable, later * (q + 1) + a + 1) > limit
    ):
        a += 1
    frame[RUN] = frame[NEXT] = a
    if a >= stop:
        return False
    if frame[COVERED] < len(rows.ends) - 1 and (later == 1 or rows.column[a] < frame[COVERED]):
        stop = a + 1
    alone, end, ratio = at(search.alone, depth * q + a), a + 1, search.estimates[depth, RATIO]
    while end < min(stop, a + frame[LONGEST]):
        lower = min(alone, at(search.alone, depth * q + end))
        # The places after this one in the set will want as much of the room above the limit.
        kept = 1 - (rows.distance[end] - rows.distance[a]) * later * _CAUTION
        if lower * ratio * kept <= limit or (later == 1 and rows.chain[end] != rows.chain[a]):
            break
        alone, end = lower, end + 1
    frame[NEXT], frame[ALONE] = end, alone
    return True


@bare
def _learn(rows: Rows, search: _State, depth: int, bound: float) -> None:
    """Note the least bound of the sets with the frame's run."""
    frame, estimates = search.frames[depth], search.estimates[depth]
    kept = 1 - (rows.distance[frame[NEXT] - 1] - rows.distance[frame[RUN]])
    bound = min(bound / max(kept, 0.1), frame[ALONE])
    estimates[LEAST], estimates[RATIO] = min(estimates[LEAST], bound), bound / (frame[ALONE] + 1)
    frame[LONGEST] = len(rows.signs)


@bare
def _last_two(rows: Rows, cells: Cells, search: _State, stop: int, limit: int, loose: bool) -> int:
    """Screen the prefix and its next run with each later question, and return their least bound.

    Returns -1 if a set passes while the prefix is `loose`: a run of it has several questions.
    """
    lines, sides, state, q, depth = (
        cells.lines,
        search.sides,
        search.state,
        len(rows.signs),
        len(search.frames) - 1,
    )
    wide, narrow, width = search.frames[depth, RUN], search.frames[depth, NEXT] - 1, q + WIDTH
    first = end = narrow + 1 & -WIDTH
    need = search.frames[depth, ALONE] - limit
    while end < stop and at(rows.savable, q + 1 + max(end, narrow + 1)) >= need:
        end += WIDTH
    end = max(end, first + WIDTH)  # it also stands for a second question of the run
    for side in range(1 + (wide < narrow)):
        state[WORK] += pair_table(rows, cells, wide if side else narrow, end, 2 + side << depth)

    sums, plus, minus = cells.sums, 2 * depth * width, (2 * depth + 1) * width
    positive = at(sums, plus + q) - at(sums, plus + wide) + at(sums, plus + narrow)
    negative = at(sums, minus + q) - at(sums, minus + wide) + at(sums, minus + narrow)
    second = (2 + (wide < narrow)) * WIDTH << depth
    run = 2 * WIDTH << depth, origin(sides, narrow), second, origin(sides, wide)
    lows = splat(INFINITE)
    state[NODES] += min(end, stop) - narrow - 1
    state[WORK] += 30 + (end - first + WIDTH << depth >> 3)
    for b in range(first, end, WIDTH):
        lanes = -1 << max(narrow + 1 - b, 0) & (1 << min(stop - b, WIDTH)) - 1
        bounds = with_two_more(lines, sides, b, run, (positive, negative))
        bounds = where(lanes, bounds, splat(INFINITE))
        lows = minimum(lows, bounds)
        passed = less_equal(bounds, splat(limit))
        if passed:
            passed = _screened(rows, cells, search, b, run, limit - positive, passed)
            if passed and loose:
                return -1
            while passed:
                for j in range(depth + 1):
                    search.found[state[FOUND], j] = search.frames[j, RUN]
                search.found[state[FOUND], depth + 1] = b + lowest_bit(passed)
                state[FOUND] += 1
                passed &= passed - 1
    return reduce_min(lows)


@bare
def _screened(
    rows: Rows, cells: Cells, search: _State, b: int, run: Any, slack: int, passed: int
) -> int:
    size = len(search.signs)
    for j in range(size - 1):
        a, end = search.frames[j, RUN], search.frames[j, NEXT]
        store(search.signs, j * WIDTH, splat(rows.signs[a] * (end == a + 1)))
    store(search.signs, (size - 1) * WIDTH, load(rows.signs, b))
    gain = fill(search.cube, cells.lines, search.sides, b, run)
    search.state[WORK] += size << size
    return may_be_monotone(search.cube, search.signs, add(gain, splat(slack)), passed)
