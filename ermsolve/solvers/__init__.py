"""The table of solvers, and `solve`."""

import math
from dataclasses import fields
from pkgutil import resolve_name
from typing import Any

from ermsolve.basics.arguments import check_limit, check_options, check_whole
from ermsolve.basics.errors import InputError
from ermsolve.hypotheses.multiclass import Multiclass
from ermsolve.problem import Problem, check_problem
from ermsolve.result import Result, judge
from ermsolve.runtime.progress import showing
from ermsolve.runtime.run import Run, cores
from ermsolve.solvers.base import Solver

# Each is imported when it is asked for. One with a `backend` field takes "name:backend".
SOLVERS = {
    "auto": "auto:Auto",
    "lp": "lp:LP",
    "milp": "milp:MILP",
    "perceptron": "perceptron:Perceptron",
    "cones": "cones:Cones",
    "cover": "cover:Cover",
    "cards": "cards:CardSearch",
    "local": "local:Local",
    "hinge": "hinge:Hinge",
    "logistic": "logistic:Logistic",
    "margin": "margin:Margin",
    "direct": "direct:Direct",
}


def solver(name: str, **options: Any) -> Solver:
    """A solver with options, for `solve` and `compare`.

    Parameters
    ----------
    name : str
        A solver's name, with a back end after a colon if it takes one: "milp:scip".
    **options
        The solver's own options, such as `margin` for "milp".
    """
    method, colon, backend = str(name).partition(":")
    if method not in SOLVERS:
        raise InputError(f"there is no solver {name!r}; choose one of {', '.join(SOLVERS)}")
    kind = resolve_name(f"{__name__}.{SOLVERS[method]}")
    known = [field.name for field in fields(kind)]
    check_options(f"solver {method}", options, [name for name in known if name != "backend"])
    if colon and "backend" not in known:
        raise InputError(f"solver {method} takes no back end; leave out the colon and what follows")
    return kind(**options, backend=backend) if colon else kind(**options)


def as_solver(choice: str | Solver) -> Solver:
    return choice if isinstance(choice, Solver) else solver(choice)


def suited(method: Solver, problem: Problem) -> Solver:
    """For several labels, a solver of halfspaces gives way to its namesake, with its options."""
    if isinstance(problem.hypotheses, Multiclass):
        from ermsolve.solvers.labels import NAMESAKES

        if namesake := NAMESAKES.get(type(method)):
            return namesake(**vars(method))
    return method


def check_limits(time_limit: float | None, threads: int | None, seed: int) -> None:
    check_limit("the time limit", time_limit)
    if threads is not None:
        check_whole("threads", threads, 1, 1024)
    check_whole("the seed", seed, 0, 2**31 - 1)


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
    """
    check_problem("solve", problem)
    check_limits(time_limit, threads, seed)
    method = suited(as_solver(solver), problem)
    if reason := method.unsupported(problem):
        raise InputError(f"solver {method.name} cannot take this problem: {reason}; try auto")
    method.load_ahead(problem)
    run = Run(math.inf if time_limit is None else time_limit, int(threads or cores()), int(seed))
    with run.catching_ctrl_c(), showing(run.status):
        return judge(problem, method.claim(problem, run), method.name, run)
