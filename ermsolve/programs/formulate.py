"""The table of formulations, and `formulate`."""

from inspect import signature
from pkgutil import resolve_name
from typing import Any

from ermsolve.basics.arguments import check_options
from ermsolve.basics.errors import InputError
from ermsolve.classes.halfspace.rule import LinearClass
from ermsolve.core.problem import Problem, check_problem
from ermsolve.programs.formulation import Formulation

# For each name and class, a module here, imported when it is asked for. "linear" stands for every
# LinearClass. The module defines, unless a colon names another function,
#     formulate(problem, *, <options with defaults>) -> Formulation
# which builds a Program with program.Builder, takes its objective from base.costs, and raises
# InputError for a problem that it cannot model. See Formulation for the rest.
FORMULATIONS = {
    "lp": {"linear": "halfspace.formulations.lp", "multiclass": "multiclass.formulations:lp"},
    "milp": {
        "linear": "halfspace.formulations.milp",
        "conjunction": "textbook.conjunction_milp",
        "box": "textbook.box_milp",
        "card": "card.milp",
        "multiclass": "multiclass.formulations:milp",
    },
    "cover": {"linear": "halfspace.formulations.cover"},
}


def module_for(problem: Problem, name: str) -> str | None:
    kind = problem.hypotheses
    return FORMULATIONS[name].get("linear" if isinstance(kind, LinearClass) else kind.name)


def formulate(problem: Problem, name: str = "milp", **options: Any) -> Formulation:
    """Write a problem as a program that a script can change and solve.

    Parameters
    ----------
    problem : Problem
    name : "milp", "lp" or "cover"
    **options
        The formulation's own options, such as `margin` and `two_way` for "milp".

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.formulate(ermsolve.read("xor"))
    <Formulation: 11 rows, 14 variables in v, c, t, w, b, z>
    """
    check_problem("formulate", problem)
    if name not in FORMULATIONS:
        names = ", ".join(FORMULATIONS)
        raise InputError(f"there is no formulation {name!r}; choose one of {names}")
    if not (module := module_for(problem, name)):
        raise InputError(f"the class {problem.hypotheses.name} has no formulation {name}")
    build = resolve_name(f"ermsolve.classes.{module}{'' if ':' in module else ':formulate'}")
    check_options(f"formulation {name}", options, list(signature(build).parameters)[1:])
    return build(problem, **options)
