"""The table of solvers, and `solve`."""

import os
import sys
from dataclasses import fields
from importlib import import_module
from inspect import signature
from pkgutil import resolve_name
from typing import Any

from ermsolve.basics.arguments import check_options
from ermsolve.basics.errors import InputError, NoSolution
from ermsolve.core.hypothesis_class import classes
from ermsolve.core.problem import Problem, check_problem
from ermsolve.core.result import Result, judge
from ermsolve.core.solver import Solver
from ermsolve.runtime.progress import showing
from ermsolve.runtime.run import check_limits, start

_FOR_ALL_CLASSES = {"auto": "ermsolve.engine.auto:Auto", "milp": "ermsolve.programs.milp:MILP"}


def solvers() -> dict[str, str]:
    """Where each solver's code is, by its name. One with a `backend` field takes "name:backend"."""
    found = dict(_FOR_ALL_CLASSES)
    for kind in classes().values():
        found |= {name: code for name, code in kind.solvers.items() if name not in found}
    return found


def solver(name: str, **options: Any) -> Solver:
    """A solver with options, for `solve` and `compare`.

    Parameters
    ----------
    name : str
        A solver's name, with a back end after a colon if it takes one: "milp:scip".
        "mine:Best" is your own `Solver`, the class Best in an importable module or in ./mine.py.
    **options
        The solver's own options, such as `margin` for "milp".

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.solver("milp:scip", margin=1e-3)
    MILP(backend='scip', margin=0.001, indicators=False, warm_start=False)
    """
    method, colon, backend = str(name).partition(":")
    if method not in solvers():
        return _own_solver(str(name), options)
    kind = resolve_name(solvers()[method])
    known = [field.name for field in fields(kind)]
    check_options(f"solver {method}", options, [name for name in known if name != "backend"])
    if colon and "backend" not in known:
        raise InputError(f"solver {method} takes no back end; leave out the colon and what follows")
    return kind(**options, backend=backend) if colon else kind(**options)


def _own_solver(name: str, options: dict[str, Any]) -> Solver:
    module, _, attribute = name.partition(":")
    unknown = InputError(
        f"there is no solver {name!r}; choose one of {', '.join(solvers())}, "
        "or name your own as mine:Best, for the class Best in ./mine.py"
    )
    module = module.removesuffix(".py")
    if not all(part.isidentifier() for part in (*module.split("."), attribute)):
        raise unknown
    if "" not in sys.path and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # last, so that a file here hides no library
    try:
        kind = getattr(import_module(module), attribute, None)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise unknown from None
        raise InputError(f"cannot import {module}: {type(error).__name__}: {error}") from error
    if not (isinstance(kind, type) and issubclass(kind, Solver)):
        raise InputError(f"{module} has no class {attribute} below ermsolve.Solver")
    check_options(f"solver {name}", options, list(signature(kind).parameters))
    try:
        return kind(**options)
    except (TypeError, ValueError) as error:
        raise InputError(f"solver {name} cannot be made: {error}") from error


def as_solver(choice: str | Solver) -> Solver:
    return choice if isinstance(choice, Solver) else solver(choice)


def suited(method: Solver, problem: Problem) -> Solver:
    """The class's own implementation of a built-in solver, with the same options."""
    name = method.name.partition(":")[0]
    code = None if name in _FOR_ALL_CLASSES else problem.hypotheses.solvers.get(name)
    if code and type(method) is resolve_name(solvers()[name]):
        return resolve_name(code)(**vars(method))
    return method


def solve(
    problem: Problem,
    solver: str | Solver = "auto",
    *,
    time_limit: float | None = 60,
    threads: int | None = None,
    seed: int = 0,
) -> Result:
    """Find the hypothesis with the least loss, and a bound for its class.

    Parameters
    ----------
    problem : Problem
    solver : str or Solver
        A name such as "cones" or "milp:scip", or a value from `ermsolve.solver`.
    time_limit : float or None
        In seconds. Reaching it, like Ctrl-C, returns the best result so far.
    threads : int, optional
        All cores by default.
    seed : int
        On one thread, a run that finishes gives the same hypothesis for the same seed.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.solve(ermsolve.read("haberman"), time_limit=10).mistakes
    66
    """
    check_problem("solve", problem)
    check_limits(time_limit, threads, seed)
    method = suited(as_solver(solver), problem)
    if reason := method.unsupported(problem):
        raise InputError(f"solver {method.name} cannot take this problem: {reason}; try auto")
    method.load_ahead(problem)
    run = start(time_limit, threads, seed)
    with run.catching_ctrl_c(), showing(run.status):
        if (claim := method.claim(problem, run)) is None:
            raise NoSolution(f"solver {method.name} returned nothing; return an ermsolve.Claim")
        return judge(problem, claim, method.name, run)
