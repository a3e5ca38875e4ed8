"""The `cones` solver: exact branch and bound, for few features and any number of rows."""

from dataclasses import dataclass

from ermsolve.classes.halfspace.schedule import cones_alone
from ermsolve.classes.halfspace.solvers import linear_only
from ermsolve.classes.halfspace.steps import Shape, Sized
from ermsolve.core.problem import Problem
from ermsolve.engine.schedule import Step


@dataclass(frozen=True, kw_only=True)
class Cones(Sized):
    """Branch and bound over cones of weight vectors. Its bound is exact.

    Parameters
    ----------
    heuristic : bool
        False leaves out the LP and the local search, which otherwise give it a start.
    proof : path, optional
        Where to write a proof of the bound, for `verify`.
    checkpoint : path, optional
        Where to save the search as it goes. If the file exists, the search carries on from it.
    client : distributed.Client or str, optional
        A Dask cluster to search on, or the address of its scheduler.
    each_size : bool
        Under `max_features`, also put the best rule of each smaller size in `details["sizes"]`.
    """

    def unsupported(self, problem: Problem) -> str | None:
        caps = "max_false_positives", "max_false_negatives", "group_caps"
        signs = "nonnegative", "nonpositive", "normalise"
        honours = *signs, "max_features", "keep", *caps
        return super().unsupported(problem) or linear_only(problem, honours)

    def schedule(self, shape: Shape) -> list[Step]:
        return cones_alone(shape)
