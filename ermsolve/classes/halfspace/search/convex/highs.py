"""Small dense LPs on HiGHS, called directly: `backends` starts a process and gives no duals."""

import highspy
import numpy as np

from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.linear.standard import Matrix
from ermsolve.runtime.run import Run

ENTRY = 4e-7  # seconds that HiGHS takes to set up an entry, during which it cannot be stopped
_OPTIONS: dict[str, bool | float | str] = {
    "output_flag": False,
    "presolve": "off",  # the rows are few and dense
    "solver": "simplex",  # a basic solution has few multipliers, and the next one starts from it
    "simplex_scale_strategy": 0,  # callers scale rows and columns themselves
    "small_matrix_value": 1e-12,  # these three are the least that HiGHS takes
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
}


class DenseLP:
    """Minimise cost·x with lower ≤ x ≤ upper, and the rows that have been added so far."""

    def __init__(self, cost: Floats, lower: Floats, upper: Floats, run: Run) -> None:
        self._highs = highspy.Highs()
        for name, value in _OPTIONS.items():
            self._highs.setOptionValue(name, value)
        self._highs.cbSimplexInterrupt.subscribe(lambda event: event.interrupt(run.over))
        self._highs.addVars(len(cost), lower, upper)
        self._highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost)

    def add(self, rows: Matrix, lower: Floats, upper: Floats) -> None:
        """Require lower ≤ rows·x ≤ upper."""
        i, j = (rows := rows if isinstance(rows, np.ndarray) else rows.tocsr()).nonzero()
        starts = np.searchsorted(i, np.arange(len(lower))).astype(np.int32)
        self._highs.addRows(
            len(lower), lower, upper, len(j), starts, j.astype(np.int32), rows[i, j]
        )

    def solve(self) -> tuple[highspy.HighsSolution, bool]:
        """Go on from the last basis. Returns where HiGHS ended, and whether that is optimal."""
        self._highs.run()
        optimal = self._highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
        return self._highs.getSolution(), optimal
