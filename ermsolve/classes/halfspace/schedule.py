"""Which methods run on a halfspace problem, in which order and for how long."""

import math
from dataclasses import dataclass
from typing import Literal

from ermsolve.classes.halfspace.steps import Shape, Sized
from ermsolve.engine.schedule import Step

# Measured limits. Columns are the features and the bias.
CONES_QUICK, _CONES_POSSIBLE = 7, 9  # columns
_FEW_MISTAKES = 32  # cover may prove so many
_MANY_MISTAKES = 100  # past this, it gets little beyond its first bound
_BOXES_FROM = 5  # columns
_FEW_ROWS, _MANY_ROWS = 3000, 30_000  # a box takes time for each pair of rows

# Is it separable? If not, get a rule whose mistakes tell how hard the proof is.
OPENING = [Step("lp"), Step("local", 0.0025)]


def schedule(shape: Shape) -> list[Step]:
    """The steps for halfspaces with real weights. The run ends as soon as one closes the gap.

    A step's number is its work, in seconds on one core; without one it runs to the limit. `clock`
    caps its wall time, and with `targets` it proves rising bounds. After each step this is asked
    again, with the mistakes of the best rule so far, for the first step that has not been taken.
    """
    few = shape.mistakes <= _FEW_MISTAKES
    if shape.screening is not None:
        return [*screen_first(shape, shape.screening), *schedule(shape._replace(screening=None))]
    if shape.restricted or by_boxes(shape) or (shape.columns <= CONES_QUICK and not few):
        tries = try_cones(shape)
        return [*OPENING, *tries, long_local(shape), Step(tries[-1].method, targets=True)]
    if shape.columns > _CONES_POSSIBLE or (shape.columns > CONES_QUICK and few):
        # If cover is slow, the cause may be a rule that is one mistake from the best.
        again = [Step("cover", 5), Step("local", 6, clock=shape.time_limit / 6), Step("cover")]
        return [*OPENING, *local_before_cover(shape), *again]
    if few:  # and few columns: either search may be the quicker by far, so they take turns
        first = [Step("cones", 0.01), Step("local", 0.01), Step("cones", 0.21)]
        turns = [Step("cover", 3), Step("cones", 3), Step("cover")]
        return [*OPENING, *first, *local_before_cover(shape), *turns]
    # 8 or 9 columns, and not by boxes: where cones is slow, cover raises the bound sooner.
    share = 0.3 if shape.mistakes <= _MANY_MISTAKES else 0.04
    turn = Step("cover", clock=share * min(shape.time_limit, 200))
    return [*OPENING, *try_cones(shape), long_local(shape), turn, Step("cones", targets=True)]


def by_boxes(shape: Shape) -> bool:
    """Whether to search boxes of directions. That pays when many rows are wrong."""
    many = shape.mistakes > max(_FEW_MISTAKES, 3.5 * shape.columns)
    fits = shape.rows <= _MANY_ROWS and shape.columns >= _BOXES_FROM + (shape.rows > _FEW_ROWS)
    # Ties stop its bound at some target, but here the other searches would stay far below that.
    alone = shape.columns > _CONES_POSSIBLE and shape.mistakes > _MANY_MISTAKES
    return shape.pairs and many and fits and (alone or not shape.stalled)


def screen_first(shape: Shape, estimate: float) -> list[Step]:
    """Go straight through the choices of features, if a first try shows that there is time."""
    seconds = min(shape.time_limit, 600)
    steps = [
        Step("swaps", min(seconds / 50, 2), clock=seconds / 8),
        Step("cones", min(seconds / 20, 1), clock=seconds / 8),
    ]
    in_reach = estimate < 2 * seconds * shape.threads
    return [*steps, Step("cones", clock=0.7 * seconds)] if in_reach else steps


def try_cones(shape: Shape) -> list[Step]:
    """Two short tries at the whole proof, and then rising targets, which show if it is in reach."""
    size = max(1, shape.rows * shape.columns / 50_000)  # a large set needs longer to show anything
    method: Literal["cones", "boxes"] = "boxes" if by_boxes(shape) else "cones"
    # Rising targets cost boxes little, so only a small set is worth a try without them.
    work = min(0.6, shape.time_limit / 4) * (size == 1) if method == "boxes" else 0.33 * size
    return [
        Step("cones", 0.03 * size),
        Step("local", 0.01),
        Step(method, work),
        Step("local", 0.1),
        Step(method, min(shape.time_limit / 20, 3), targets=True),
    ]


def long_local(shape: Shape) -> Step:
    """With a proof out of reach, a quarter of the time goes to a better rule."""
    seconds = min(shape.time_limit / 4, 120)
    return Step("local", seconds * shape.threads, clock=seconds)


def local_before_cover(shape: Shape) -> list[Step]:
    """A better rule prunes more, so the local search gets work that grows as cover's will."""
    turns = [Step("local", work) for work in (0.01, 0.03, 0.09, 0.27, 0.81)] + [long_local(shape)]
    hardness = shape.mistakes * shape.columns / 100
    turns = [step for k, step in enumerate(turns) if math.log(3**k / 2) < hardness]
    if len(turns) == 6:  # a strong LP bound, as on a graph, makes the longest turn needless
        turns[5:5] = [Step("cover", 1, clock=shape.time_limit / 30)]
    if len(turns) >= 4:
        turns[3:3] = [Step("cover", 0.1, clock=0.2)]
    return turns


def cones_alone(shape: Shape) -> list[Step]:
    return schedule(shape._replace(restricted=True))


@dataclass(frozen=True, kw_only=True)
class Portfolio(Sized):
    """What `auto` does for halfspaces with real weights."""

    def schedule(self, shape: Shape) -> list[Step]:
        return schedule(shape)
