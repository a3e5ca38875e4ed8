"""Stumps, conjunctions, boxes, polygons, grids and finite classes."""

from abc import abstractmethod

from ermsolve.basics.exact import Floats
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import HypothesisClass
from ermsolve.core.problem import Problem

DIRECT = dict.fromkeys(("auto", "direct"), f"{__name__}.direct:Direct")


class RegionClass(HypothesisClass):
    """A class with a smallest member around any set of points. The inside is positive."""

    @abstractmethod
    def around(self, points: Floats) -> Hypothesis:
        """The smallest member that contains these points; the empty one if there are none."""

    def fallbacks(self, problem: Problem) -> list[Hypothesis]:
        return [self.around(problem.X[:0]), self.around(problem.X)]
