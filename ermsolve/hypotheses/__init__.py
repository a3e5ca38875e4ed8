"""The hypothesis classes, by the names that `--class` and result files use."""

from ermsolve.hypotheses.base import HypothesisClass
from ermsolve.hypotheses.box import Boxes
from ermsolve.hypotheses.card import Cards
from ermsolve.hypotheses.conjunction import Conjunctions
from ermsolve.hypotheses.finite import Finite
from ermsolve.hypotheses.grid import GridHalfspaces
from ermsolve.hypotheses.halfspace import Halfspaces
from ermsolve.hypotheses.multiclass import Multiclass
from ermsolve.hypotheses.polygon import Polygons
from ermsolve.hypotheses.polynomial import Polynomials
from ermsolve.hypotheses.stump import Stumps

CLASSES: dict[str, type[HypothesisClass]] = {
    kind.name: kind
    for kind in (
        Halfspaces,
        Polynomials,
        Multiclass,
        Cards,
        Stumps,
        Conjunctions,
        Boxes,
        Polygons,
        GridHalfspaces,
        Finite,
    )
}
