"""PAC learning in numbers: sample sizes, generalisation bounds, shattering and margins.

Examples
--------
>>> import ermsolve
>>> ermsolve.theory.vc_dimension(ermsolve.Halfspaces(), 2).value
3
"""

from ermsolve.classes.halfspace.margins import margin
from ermsolve.theory.bounds import generalisation_bound, guaranteed_error, sample_size
from ermsolve.theory.shattering import shatters, vc_dimension

__all__ = [
    "generalisation_bound",
    "guaranteed_error",
    "margin",
    "sample_size",
    "shatters",
    "vc_dimension",
]
