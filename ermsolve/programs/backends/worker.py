"""The calls that a back end's child process takes."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

from ermsolve.programs.backends.base import Report, Settings, Solution
from ermsolve.programs.program import Program


def load(_: Report, *modules: str) -> None:
    for module in modules:
        import_module(module)


def compute(_: Report, function: Callable[[], Any]) -> Any:
    return function()


def solve(say: Report, backend: str, program: Program, settings: Settings) -> Solution:
    library = import_module(f"ermsolve.programs.backends.{backend}_")

    def report(update: Solution) -> None:
        say(replace(update, engine=library.ENGINE))

    report(Solution("stopped"))  # names the engine, in case it must be killed
    try:
        answer = library.solve(program, settings, report)
    except Exception as error:
        answer = Solution("failed", message=f"{type(error).__name__}: {error}")
    return replace(answer, engine=library.ENGINE)
