"""Check a lower bound for halfspaces against a proof. Costs are in the problem's units."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from fractions import Fraction
from functools import lru_cache
from itertools import chain, product
from typing import Any, BinaryIO

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.atomic import FilePath
from ermsolve.basics.errors import RefutedClaim
from ermsolve.classes.halfspace.proofs.format import (
    COVER_MAGIC,
    first_line,
    integers,
    matrix,
    numbers,
    records,
    require,
    unending,
)
from ermsolve.classes.halfspace.proofs.packing import check_nodes
from ermsolve.classes.halfspace.proofs.rows import Rows
from ermsolve.classes.halfspace.proofs.space import KEPT_SPACES, Space
from ermsolve.classes.halfspace.proofs.tree import Rays, check_tree, rays
from ermsolve.classes.halfspace.rule import LinearClass
from ermsolve.core.conflict import Conflict, checked_plain_bound
from ermsolve.core.problem import Problem
from ermsolve.runtime.run import cores


def check_conflict(kind: LinearClass, problem: Problem, conflict: Conflict) -> None:
    rows = list(conflict.rows)
    if not rows or len(rows) != len(conflict.multipliers) or min(conflict.multipliers) <= 0:
        raise RefutedClaim("a conflict needs a positive multiplier for each of its rows")
    # Whole numbers spare a gcd at each step, and positive scales change no sign.
    signed = np.array(exact.whole(conflict.multipliers)[0], object) * problem.y[rows].astype(object)
    up, down = kind.signed_columns(problem.features)
    for j, column in enumerate(kind.lift(problem.X[rows]).T):
        total = signed @ exact.integer_column(column)[0]
        if (total > 0 and j not in down) or (total < 0 and j not in up):
            raise RefutedClaim("the rows of the conflict do not cancel")
    if kind.bias and sum(signed):
        raise RefutedClaim("the labels of the conflict do not cancel")


def plain_bound(_: LinearClass, problem: Problem, conflict: Conflict | None = None) -> int:
    """The cost that opposite rows force, and a conflict on top of them."""
    data = Rows(problem, None, cancel=True)
    more = min(data.costs[data.merged[i], 0] for i in conflict.rows) if conflict else 0
    return data.certain + int(more)


def check_bound(
    kind: LinearClass, problem: Problem, target: int, proof: FilePath | None
) -> str | None:
    if proof is not None:
        with open(proof, "rb") as file:
            check_proof(problem, file, target)
    elif target and kind.integer_weights is not None:
        return "cannot be checked, as this class has no proofs"
    elif target:
        return "needs a proof; write one with solve --proof, and pass it to verify"
    return None


def check_proof(problem: Problem, file: BinaryIO, target: int) -> None:
    """Confirm that no member of the class costs less than `target`, or raise RefutedClaim."""
    magic, heads = first_line(file), records(file)
    try:
        plain = checked_plain_bound(problem, _conflict(next(heads)["conflict"]))
        if (first := next(heads, None)) is None:
            if plain < target:
                raise RefutedClaim("the proof does not reach the bound")
        elif magic != COVER_MAGIC:
            with ThreadPoolExecutor(cores()) as pool:
                _check_pieces(problem, file, chain([first], heads), target, pool)
        else:
            check_nodes(problem, file, first, heads, target if target > plain else 0)
    except (LookupError, TypeError, RecursionError, StopIteration) as error:
        raise RefutedClaim("the proof is malformed: a part is missing or out of range") from error


def _conflict(given: Any) -> Conflict | None:
    if given is None:
        return None
    rows, multipliers = integers(given["rows"]), integers(given["multipliers"])
    return Conflict(tuple(rows), tuple(map(Fraction, multipliers)))


def _check_pieces(
    problem: Problem, file: BinaryIO, pieces: Iterator[dict[str, Any]], target: int, pool: Executor
) -> None:
    """Each root, and each open leaf, needs a tree of its own; so no tree can rest on itself."""
    space_of = lru_cache(KEPT_SPACES)(lambda name: Space(problem, json.loads(name)))
    surplus: dict[str, Counter[Rays]] = {}  # for each space: its trees, less its open cones
    signs, covered, boxes, boxed = {}, set(), None, None
    for piece in pieces:
        name = json.dumps(piece["space"], sort_keys=True)
        space, trees = space_of(name), surplus.setdefault(name, Counter())
        signs[name] = space.signs
        covered.add(tuple(space.columns))
        if "box" not in piece:
            _check_piece(space, piece, file, target, trees)
            continue
        if not boxes:
            from ermsolve.classes.halfspace.proofs.boxes import Boxes  # which loads numba

            boxes, boxed = Boxes(space, piece, target, pool), name
        require(name == boxed, "its boxes differ in their space")
        boxes.add(piece, file)
    for name, trees in surplus.items():
        if boxes and name == boxed:
            trees.subtract(boxes.cones())
        else:
            _subtract_orthants(signs[name], trees)
        if min(trees.values(), default=0) < 0:
            raise RefutedClaim("the proof leaves out a cone")
    given, size = space.kind.choice(problem.features, space.d)
    if len(covered) < math.comb(space.d - len(given), size - len(given)):
        raise RefutedClaim("the proof leaves out a choice of features")


def _subtract_orthants(signs: list[int], surplus: Counter[Rays]) -> None:
    axes = np.identity(len(signs), object)
    for flips in product(*([sign] if sign else [1, -1] for sign in signs)):
        surplus[orthant := rays(axes * np.array(flips, object))] -= 1
        if surplus[orthant] < 0:  # there may be far more orthants than trees
            break


def _check_piece(
    space: Space, piece: dict[str, Any], file: BinaryIO, target: int, surplus: Counter[Rays]
) -> None:
    n = len(space.signs)
    flip, unit, size = integers([piece["flip"], piece["unit"], piece["bytes"]])
    given = matrix(piece["generators"], n)
    require(len(given) == n and min(flip, unit, size) >= 0, "a cone has the wrong size")
    generators = np.array(given, object).reshape(n, n)
    held = space.reserve(0, n * len(space.kept), generators.flat)
    values, stream = generators @ space.lines, numbers(file, size)
    for first in stream:
        require(not flip >> n, "a piece has too many trees")
        flips = np.array([-1 if flip >> k & 1 else 1 for k in range(n)], object)[:, None]
        root, nodes = generators * flips, unending(chain([first], stream))
        surplus[rays(root)] += 1
        surplus.subtract(check_tree(space, root, values * flips, held, nodes, unit, target))
        flip += 1
