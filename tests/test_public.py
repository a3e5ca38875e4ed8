"""The public surface only grows. Each line of public.txt is a promise, and must stay."""

import argparse
import inspect
from dataclasses import asdict
from pathlib import Path

import ermsolve
from ermsolve.cli import build_parser
from ermsolve.files.results import to_json
from ermsolve.programs.backends import BACKENDS
from ermsolve.solvers import solvers

INTERNAL = {"ermsolve.Claim": ("loss", "conflict", "model_bound", "model", "alternatives")}
PROMISED = (Path(__file__).parent / "public.txt").read_text().splitlines()


def signature(name, value):
    """A line for the name, and one for each parameter: its place or keyword, and its default."""
    yield name
    if inspect.isclass(value) and issubclass(value, Exception | ermsolve.Result):
        return
    for place, parameter in enumerate(inspect.signature(value).parameters.values()):
        where = place if parameter.kind == parameter.POSITIONAL_OR_KEYWORD else "*"
        default = "" if parameter.default is parameter.empty else f"={plain(parameter.default)}"
        if parameter.name not in INTERNAL.get(name, ()):
            yield f"{name}({where}: {parameter.name}{default})"


def plain(default):
    return repr(default).partition("(")[0] or "()"


def flags(parser):
    yield parser.prog
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from flags(command)
        elif action.dest != "help":
            yield from (f"{parser.prog} {flag}" for flag in action.option_strings)


def surface():
    for module in (ermsolve, ermsolve.generate, ermsolve.theory):
        for name in module.__all__:
            if callable(value := getattr(module, name)):
                yield from signature(f"{module.__name__}.{name}", value)
    for name in solvers():
        yield f"solver {name}"
        options = asdict(ermsolve.solver(name)).items()
        yield from (
            f"solver {name}(*: {key}={value!r})" for key, value in options if key != "backend"
        )
    yield from (f"back end {name}" for name in BACKENDS)
    yield from flags(build_parser())


def test_every_promise_is_kept_and_every_addition_is_meant():
    assert sorted(surface()) == sorted(line for line in PROMISED if not line.startswith("has "))


def test_values_keep_their_attributes():
    problem = ermsolve.read("and")
    result = ermsolve.solve(problem)
    values = {
        "ermsolve": ermsolve,
        "problem": problem,
        "result": result,
        "halfspace": result.hypothesis,
        "score": result.score,
        "evaluation": (evaluation := ermsolve.evaluate(ermsolve.read("iris"), "logistic")),
        "row": evaluation.rows[0],
        "separation": ermsolve.separation(problem),
        "formulation": ermsolve.formulate(problem),
        "ambiguity": ermsolve.ambiguity(problem),
        "json": argparse.Namespace(**to_json(result)),
    }
    for line in PROMISED:
        if line.startswith("has "):
            owner, name = line.removeprefix("has ").split(".")
            assert hasattr(values[owner], name), line
