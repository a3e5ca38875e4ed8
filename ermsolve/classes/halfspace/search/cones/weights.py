"""The rows' weights, quantised to the number of bits that the kernel takes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.classes.halfspace.search.cones.blocks import WEIGHT_BITS
from ermsolve.classes.halfspace.search.cones.cone import Coordinates
from ermsolve.engine.incumbent import Incumbent


class Weights(NamedTuple):
    """Any set of rows weighs at least the sum of `scaled`, times 2**shift, less `excess`."""

    scaled: NDArray[np.int32]
    shift: int = 0
    excess: int = 0

    def to_kernel(self, cost: int) -> int:
        """The least sum of scaled weights that proves this cost."""
        return min(-(-(cost + self.excess) >> self.shift), 2**62) if cost > 0 else 0

    def from_kernel(self, total: int) -> int:
        return (total << self.shift) - self.excess


def quantised(space: Coordinates, incumbent: Incumbent) -> Weights:
    """Round down, except on the incumbent's mistakes.

    Those are rounded up, and the excess is subtracted from bounds, so that the incumbent's own cell
    loses nothing to the rounding. Otherwise no cone that touches it could be pruned.
    """
    system, best, weights = space.system, incumbent.hypothesis, space.weights
    if (heaviest := int(weights.max())) >> WEIGHT_BITS == 0:
        return Weights(weights.astype(np.int32))
    # A row that alone prunes a cone need weigh no more, and would round the others to zero.
    heaviest = min(heaviest, incumbent.cost)
    weights = np.minimum(weights, heaviest)
    shift = max(heaviest.bit_length() - WEIGHT_BITS + 1, 0)
    scaled = (weights >> shift).astype(np.int32)
    if not (shift and best):
        return Weights(scaled, shift)
    up = (exact.signs(system.X, best.weights, best.bias) != system.y)[space.order]
    scaled += up
    return Weights(
        scaled, shift, (int(scaled[up].sum(dtype=int)) << shift) - int(weights[up].sum())
    )
