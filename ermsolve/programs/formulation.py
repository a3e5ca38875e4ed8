"""A problem as a mathematical program, and its solutions as hypotheses."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from scipy import sparse

from ermsolve.basics.arguments import check_options
from ermsolve.basics.atomic import FilePath, replacing
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Integers
from ermsolve.basics.text import counted
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import classes
from ermsolve.core.problem import Problem, check_problem
from ermsolve.core.result import SCRIPT_MODEL, Claim, Result, judge
from ermsolve.programs import decoding
from ermsolve.programs.answers import answer_of
from ermsolve.programs.program import Builder, Program
from ermsolve.runtime.run import Run

if TYPE_CHECKING:
    from ermsolve.programs.backends import cvxpy_, pulp_, scipy_

Values: TypeAlias = Mapping[str, Floats]

# Up to this total, integrality slack of 1e-6 on every indicator moves the objective by at most
# one unit, and a back end's relative error of 1e-9 by far less than _SLACK.
_SMALL_TOTAL = 10**6
_SLACK = 0.01  # how far above its true value a back end's bound may lie
# Back ends cut off true optima from coefficients of some thousands on. benchmarks/false_bounds.py
# counts how often, by size.
_TRUSTED = 100


def objective_unit(problem: Problem) -> Fraction:
    """The loss that 1 in an objective stands for: the problem's unit, unless that is too fine."""
    return problem.unit * Fraction(max(int(problem.weights.sum()), _SMALL_TOTAL), _SMALL_TOTAL)


def costs(problem: Problem, weights: Integers | None = None) -> Floats:
    """The objective's coefficients for the problem's weights, or for some sums of them."""
    weights = problem.weights if weights is None else np.asarray(weights)
    ratio = problem.unit / objective_unit(problem)
    if ratio == 1:
        return weights.astype(np.float64)
    return (weights.astype(object) * ratio.numerator / ratio.denominator).astype(np.float64)


@dataclass(frozen=True, eq=False, repr=False)
class Formulation:
    """A program whose objective is the loss. `ermsolve.formulate` makes one.

    A variable named z, with one entry for each row of the problem, is 1 for a mistake.
    """

    problem: Problem
    program: Program
    # The hypothesis for the values of the blocks. It is given the views as well, by `decode`.
    read: Callable[[Values], Hypothesis | None]
    # What the model covers, as in "halfspaces with margin at least 0.0001". None promises that its
    # coefficients are integers and that its optimum is provably that of the whole class.
    narrowed: str | None = field(kw_only=True)
    # More variables for scripts, in the user's units: each is a sum of matrices times blocks.
    views: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, kw_only=True)
    two_way: bool = field(default=False, kw_only=True)  # z = 1 forces a mistake
    questions: tuple[str, ...] = field(default=(), kw_only=True)  # of a card's `points`

    def __repr__(self) -> str:
        rows, columns = self.public.matrix.shape
        names = ", ".join(self.public.blocks)
        return f"<Formulation: {counted(rows, 'row')}, {counted(columns, 'variable')} in {names}>"

    @property
    def scope(self) -> str | None:
        """What the model covers, in words; None if that is the whole class."""
        if self.narrowed is None and objective_unit(self.problem) != self.problem.unit:
            return "the class with its row weights rounded"
        return self.narrowed

    @property
    def trusted(self) -> bool:
        """Whether a back end's bound, or its "infeasible", may stand for the class."""
        return self.scope is None and self.program.largest <= _TRUSTED

    @property
    def unit(self) -> float:
        """The loss that 1 stands for in the objective of `program`."""
        return float(objective_unit(self.problem))

    def loss_bound(self, bound: float) -> Fraction:
        """A back end's bound on the objective as a loss, rounded up to one that can occur."""
        if not _SLACK < bound < math.inf:
            return Fraction(0)
        loss = Fraction(bound - _SLACK) * objective_unit(self.problem)
        return math.ceil(loss / self.problem.unit) * self.problem.unit

    @cached_property
    def public(self) -> Program:
        """The program for scripts and files: with the views, and the loss as its objective."""
        if self.program.has_indicators:
            raise InputError("indicator constraints run only in the solver milp:scip")
        cost = self.program.cost * self.unit
        builder = Builder(replace(self.program, cost=cost))
        for name, terms in self.views.items():
            matrices = {block: sparse.csr_array(term) for block, term in terms.items()}
            size = sum(abs(matrix).sum(axis=1) for matrix in matrices.values())
            # Solvers drop tiny entries and refuse huge ones, so the two sides share the scale.
            balance = sparse.diags_array(2.0 ** -(np.frexp(size)[1] // 2))
            builder.variables(name, balance.shape[0])
            scaled = {block: balance @ matrix for block, matrix in matrices.items()}
            builder.constrain({name: -balance, **scaled}, 0, 0)
        return builder.build()

    def to_cvxpy(self) -> "cvxpy_.Model":
        """The `objective`, the `constraints` and the named `variables` of a cvxpy problem."""
        from ermsolve.programs.backends import cvxpy_

        return cvxpy_.translate(self.public)

    def to_pulp(self) -> "pulp_.Model":
        """A PuLP `problem` and its named `variables`, each a list."""
        from ermsolve.programs.backends import pulp_

        return pulp_.translate(self.public)

    def to_scipy(self) -> "scipy_.Model":
        """Keyword arguments for SciPy's `milp` and `linprog`, and the `variables`' positions."""
        from ermsolve.programs.backends import scipy_

        return scipy_.translate(self.public)

    def write(self, path: FilePath) -> None:
        """Write the program as an MPS or LP file, by the suffix. Entry k of w is named w_k.

        Examples
        --------
        >>> import ermsolve, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     ermsolve.formulate(ermsolve.read("xor")).write(f"{folder}/xor.mps")
        """
        from ermsolve.programs.backends import highs_

        check_model_name(path)
        with replacing(path) as scratch:
            highs_.write(self.public, scratch)

    def decode(self, solved: Any) -> Result:
        """Recount another solver's solution exactly. The weights are not refitted.

        The script may have changed the model, so the result's lower bound is 0. The solver's own
        bound becomes `model_bound`, and its stop and time are kept, if `solved` has them. Rows
        whose z the recount contradicts draw a warning, and are in `details["contradicted"]`.

        Parameters
        ----------
        solved
            A solved model from `to_cvxpy` or `to_pulp`, or one of cvxpy, PuLP, highspy or PySCIPOpt
            itself; what SciPy returned; the path of a solution file of HiGHS, SCIP or CBC; values
            by name, where absent ones are 0; or a vector in the order of `to_scipy`.

        Examples
        --------
        >>> import ermsolve, scipy.optimize
        >>> formulation = ermsolve.formulate(ermsolve.read("xor"))
        >>> result = formulation.decode(scipy.optimize.milp(**formulation.to_scipy().milp))
        >>> result.mistakes, result.model_bound, result.lower_bound
        (1, 1, 0)
        """
        answer = answer_of(solved)
        run = Run(started=time.perf_counter() - answer.seconds)
        # A file rounds its numbers, which the scaled variables survive and the views may not.
        program = self.program if isinstance(answer.point, Mapping) else self.public
        x, feasible = decoding.checked_point(program, answer)
        values = program.values(x)
        if not (hypothesis := self.read(values)):
            raise InputError("the solution stands for no member of the class")
        if program is self.program and (terms := self.views.get("z")):
            values["z"] = np.sum([term @ values[block] for block, term in terms.items()], axis=0)
        details = {}
        if len(values.get("z", ())) == len(self.problem.y):
            marked, wrong = values["z"] > 0.5, self.problem.wrong(hypothesis)
            details["contradicted"] = np.flatnonzero(marked != wrong).tolist()
            if feasible:
                decoding.warn_of_contradiction(marked, wrong, self.two_way, answer)
        claim = Claim(hypothesis, stop=answer.stop, details=details)
        loss = float(self.public.cost[: len(x)] @ x)
        if (bound := decoding.bound_on_loss(answer, loss, self.unit)) is not None:
            rounded = self.loss_bound(bound / self.unit)
            claim = replace(claim, model_bound=rounded, model=SCRIPT_MODEL)
        return judge(self.problem, claim, "script", run)


def check_model_name(path: FilePath) -> None:
    if Path(path).suffix not in (".mps", ".lp"):
        raise InputError(f"cannot tell the format of {path}; end the name in .mps or .lp")


def check_margin(margin: object) -> None:
    if margin is not None and not (isinstance(margin, float) and 0 < margin < 1):
        raise InputError(f"the margin must be a number above 0 and below 1, not {margin!r}")


def formulation_names() -> list[str]:
    return list(dict.fromkeys(name for kind in classes().values() for name in kind.formulations))


def formulate(problem: Problem, name: str | None = None, **options: Any) -> Formulation:
    """Write a problem as a program that a script can change and solve.

    Parameters
    ----------
    problem : Problem
    name : "milp", "lp", "cover" or "conic", optional
        By default "milp" or, for risk scores, "conic".
    **options
        The formulation's own options, such as `margin` and `two_way` for "milp".

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.formulate(ermsolve.read("xor"))
    <Formulation: 11 rows, 14 variables in v, c, t, w, b, z>
    """
    check_problem("formulate", problem)
    own = problem.hypotheses.formulations
    if name is None:
        name = "milp" if "milp" in own else next(iter(own), "milp")
    if name not in (known := formulation_names()):
        raise InputError(f"there is no formulation {name!r}; choose one of {', '.join(known)}")
    if name not in own:
        others = f"; it has {', '.join(own)}" if own else ""
        raise InputError(f"the class {problem.hypotheses.name} has no formulation {name}{others}")
    build = resolve_name(own[name])
    check_options(f"formulation {name}", options, list(signature(build).parameters)[1:])
    return build(problem, **options)
