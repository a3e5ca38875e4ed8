"""The `auto` solver, which runs the exact method that a problem's class names."""

from dataclasses import dataclass, fields, replace
from pkgutil import resolve_name

from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.core.solver import Solver
from ermsolve.engine.branching import Branching, OptionalPath
from ermsolve.runtime.run import Run

UNSIZED = "each_size lists only rules with items, or with real weights under a max_features"
NO_PROOF = "a proof is written only for halfspaces with real weights"
_LACKING = {
    "each_size": UNSIZED,
    "alternatives": "only risk scores have alternatives; for other classes, see ambiguity",
    "proof": NO_PROOF,
    "checkpoint": "the class {} has no checkpoints and no use for a cluster",
    "client": "the class {} has no checkpoints and no use for a cluster",
}


@dataclass(frozen=True, kw_only=True)
class Auto(Branching):
    """The methods that suit the class and the shape of the data. Every bound is exact.

    It has the options of `cones`, of which `each_size` serves cards and risk scores too.

    Parameters
    ----------
    alternatives : int, optional
        For risk scores: list so many of the best that differ in their questions.
    """

    proof: OptionalPath = None
    each_size: bool = False
    alternatives: int | None = None

    def unsupported(self, problem: Problem) -> str | None:
        method = self._method(problem)
        for option, reason in _LACKING.items():
            if getattr(self, option) not in (None, False) and not hasattr(method, option):
                return reason.format(problem.hypotheses.name)
        return method.unsupported(problem)

    def load(self, problem: Problem) -> None:
        self._method(problem).load(problem)

    def load_ahead(self, problem: Problem) -> None:
        self._method(problem).load_ahead(problem)

    def claim(self, problem: Problem, run: Run) -> Claim:
        claim = (method := self._method(problem)).claim(problem, run)
        details = {"method": method.name, "methods": [method.name], **claim.details}
        return replace(claim, details=details)

    def _method(self, problem: Problem) -> Solver:
        kind = resolve_name(problem.hypotheses.exact_solver(problem))
        shared = {field.name for field in fields(kind)} & vars(self).keys()
        return kind(**{name: getattr(self, name) for name in shared})
