"""The mixed-integer exponential-cone program for risk scores (Ustun and Rudin, 2019)."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.arguments import check_switch
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, rational
from ermsolve.classes.card.milp import checked_questions, choose_items
from ermsolve.classes.risk.fit import with_threshold
from ermsolve.classes.risk.rule import RiskScore
from ermsolve.core.problem import Problem
from ermsolve.programs.formulation import Formulation, Values, costs
from ermsolve.programs.program import Builder

if TYPE_CHECKING:
    from ermsolve.programs.backends import cvxpy_

_WHOLE = 1e-4  # above the tolerances of solvers


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConicFormulation(Formulation):
    """Its `program` holds the linear part. Only cvxpy can state the logistic loss."""

    slope: float
    answers: NDArray[np.bool_]  # the distinct rows of answers
    weights: Floats  # of each one's negative and positive rows, shape (2, n)

    def to_cvxpy(self) -> "cvxpy_.Model":
        import cvxpy

        model = super().to_cvxpy()
        logits = model.variables["intercept"][0] * np.ones(len(self.answers))
        if self.questions:
            logits += self.slope * self.answers @ model.variables["points"]
        loss = self.weights[0] @ cvxpy.logistic(logits) + self.weights[1] @ cvxpy.logistic(-logits)
        return replace(model, objective=cvxpy.Minimize(loss + model.objective.expr))

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise InputError(
            "a risk score's program has exponential cones, which LP and MPS files, PuLP and SciPy "
            "lack; use ermsolve.formulate(problem).to_cvxpy(), or the MILP of --class card"
        )

    to_pulp = to_scipy = write = _refuse


def formulate(problem: Problem, *, slope: Any = 1, integer: bool = True) -> Formulation:
    """Give each question its `points`; `plus` or `minus` is 1 for those in the score, by sign.

        minimise    Σ weightᵢ ln(1 + exp(-yᵢ (slope · totalᵢ + intercept)))
                        + item_cost · Σ (plus + minus)
        subject to  plus - P minus ≤ points ≤ P plus - minus,  Σ (plus + minus) ≤ K

    A free slope would multiply two variables, so the optimum is that of the class only at the best
    slope. `integer=False` gives the continuous relaxation, which cvxpy's own solvers take.
    """
    check_switch("integer", integer)
    if not (isinstance(slope, Real) and 0 < float(slope) < 1e6):
        raise InputError(f"slope must be a number above 0 and below a million, not {slope!r}")
    asked, builder = checked_questions(problem), Builder()
    choose_items(builder, asked, float(costs(problem, np.array([problem.item_weight]))[0]))
    builder.variables("intercept", 1)
    program = builder.build()
    answers, copies = np.unique(asked.answers, axis=0, return_inverse=True)
    each = (problem.weights.astype(object) * problem.unit).astype(float)
    weights = [np.bincount(copies.ravel(), each * (problem.y == side)) for side in (-1, 1)]

    def read(values: Values) -> RiskScore | None:
        points = np.rint(values["points"])
        if np.abs(points - values["points"]).max(initial=0) > _WHOLE:
            return None
        items, shift = asked.items(dict(enumerate(map(int, points))))
        intercept = rational(values["intercept"][0]) - rational(slope) * shift
        return with_threshold(problem, items, rational(slope), intercept)

    return ConicFormulation(
        problem,
        replace(program, integer=program.integer & integer),
        read,
        narrowed=f"risk scores with the slope {float(slope):g}",
        questions=tuple(map(str, asked.asked)),
        slope=float(slope),
        answers=answers,
        weights=np.array(weights),
    )
