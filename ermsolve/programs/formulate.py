"""From a problem to one of its class's formulations."""

from inspect import signature
from pkgutil import resolve_name
from typing import Any

from ermsolve.basics.arguments import check_options
from ermsolve.basics.errors import InputError
from ermsolve.core.hypothesis_class import classes
from ermsolve.core.problem import Problem, check_problem
from ermsolve.programs.formulation import Formulation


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
