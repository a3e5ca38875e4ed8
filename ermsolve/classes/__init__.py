"""The hypothesis classes, by the names that `--class` and result files use."""

from ermsolve.classes.card.rule import Cards
from ermsolve.classes.halfspace.polynomial import Polynomials
from ermsolve.classes.halfspace.rule import Halfspaces
from ermsolve.classes.multiclass.rule import Multiclass
from ermsolve.classes.textbook.box import Boxes
from ermsolve.classes.textbook.conjunction import Conjunctions
from ermsolve.classes.textbook.finite import Finite
from ermsolve.classes.textbook.grid import GridHalfspaces
from ermsolve.classes.textbook.polygon import Polygons
from ermsolve.classes.textbook.stump import Stumps
from ermsolve.core.hypothesis import HypothesisClass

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
