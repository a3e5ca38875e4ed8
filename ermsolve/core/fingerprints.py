"""Hashes that tell one problem from another. Stored files hold them, so none may ever change."""

import hashlib
import json
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from ermsolve.core.hypothesis_class import stored_fields
from ermsolve.core.problem import Problem


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def for_checkpoints(problem: Problem) -> str:
    """Two problems with one hash have the same search, in multiples of their units."""
    kind = problem.hypotheses.former()
    points = hashlib.sha256(problem.table.values.astype("<f8").tobytes()).hexdigest()
    rows = problem.y.tolist(), problem.weights.tolist()
    return digest([points, *rows, problem.features, kind.name, kind.to_json(), *_more(problem)])


def for_records(problem: Problem) -> str:
    """Two problems with one hash have the same rows, weights and class, so the same optimum."""
    import cloudpickle

    weights, kind = problem.weights, problem.hypotheses
    names = [problem.X.shape, problem.features, problem.positive_label, problem.negative_label]
    sha = hashlib.sha256(repr([*names, problem.unit, kind.name, *_more(problem)]).encode())
    # A class that holds functions has no text that identifies it, so its pickle stands in.
    parameters = options(kind)
    sha.update(json.dumps(parameters, default=lambda v: cloudpickle.dumps(v).hex()).encode())
    sha.update(np.ascontiguousarray(problem.table.values).data)
    sha.update(np.ascontiguousarray(problem.y).data)
    sha.update(repr(weights.tolist()).encode() if weights.dtype == object else weights.tobytes())
    return sha.hexdigest()[:24]


def _more(problem: Problem) -> list[Any]:
    """What only some problems have: categories, an item cost, capped groups, a class that grew."""
    levels, groups = problem.table.levels, [np.flatnonzero(g).tolist() for g in problem.group_rows]
    grown = ["grown"] * problem.hypotheses.exceeds_former(problem)
    return [levels, problem.item_weight] * bool(any(levels) or problem.item_weight) + groups + grown


def options(value: object) -> dict[str, Any]:
    if is_dataclass(value):
        return stored_fields(value)
    return {name: value for name, value in vars(value).items() if not name.startswith("_")}
