"""What a class gives the contract suite: each tests/classes/*/cases.py lists its `CASES`."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple


class Case(NamedTuple):
    name: str  # of the class
    sample: Callable  # from a seed: the class, X, y and the weights or None
    least_loss: Callable  # of such a sample, by a brute force that shares no code with ermsolve
    exact: tuple = ("auto",)  # the solvers that must close the gap
    seeds: int = 12


def cases():
    folders = sorted(path.parent.name for path in Path(__file__).parent.glob("classes/*/cases.py"))
    return [case for name in folders for case in import_module(f"tests.classes.{name}.cases").CASES]
