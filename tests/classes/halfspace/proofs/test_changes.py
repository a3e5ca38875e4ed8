"""Real proofs, changed part by part: two checkers agree on each, and neither beats brute force."""

import copy
import io
import json
import random

import pytest

from ermsolve import Halfspaces, Problem, RefutedClaim, solve, solver
from ermsolve.classes.halfspace.proofs.check import check_proof
from ermsolve.classes.halfspace.proofs.format import MAGIC
from ermsolve.classes.halfspace.search.cones import proof_writer
from tests.brute_force import least_loss
from tests.classes.halfspace.proofs.second_checker import flattened, parse, proven
from tests.restricted import CHOICES, restricted
from tests.samples import KINDS


def accepted(problem, pieces, target):
    proof = MAGIC + b'{"conflict": null}\n'
    for head, trees in pieces:
        body = proof_writer.encoded(*(number for tree in trees for number in flattened(tree)))
        proof += json.dumps(head | {"bytes": f"{len(body):x}"}).encode() + b"\n" + body
    try:
        check_proof(problem, io.BytesIO(proof), target)
    except RefutedClaim:
        return False
    return True


def nodes(trees):
    for tree in trees:
        yield tree
        yield from nodes(tree[5:])


def change_node(node, rng, m, n):
    def factor():
        return [rng.randrange(1, 9), rng.randrange(6)]

    def group():
        extra = rng.choice([0, 0, 1, 2])
        rows = rng.choices(range(m), k=2 + extra)
        return [rng.randrange(1, 9), rows, [factor() for _ in range(extra)]]

    way = rng.randrange(8)
    if way == 0:
        node[:] = rng.choice([["open"], ["leaf", []], *node[5:]])
    elif way == 1 and n > 1:
        halves = copy.deepcopy(node), copy.deepcopy(node)
        node[:] = ["split", *rng.sample(range(n), 2), factor(), factor(), *halves]
    elif node[0] == "split":
        k = rng.randrange(1, 7)
        node[k] = rng.randrange(n) if k < 3 else factor() if k < 5 else copy.deepcopy(node[11 - k])
    elif node[0] == "leaf" and node[1] and way < 7:
        weight, rows, factors = chosen = rng.choice(node[1])
        if way == 2:
            chosen[0] = weight * rng.choice([2, 2**70])
        elif way == 3:
            rows[rng.randrange(len(rows))] = rng.randrange(m)
        elif way == 4:
            rng.shuffle(rows)
        elif way == 5:
            factors[:] = [factor() for _ in factors]
        else:
            node[1].append(copy.deepcopy(chosen))
    elif node[0] == "leaf":
        node[1].append(group())


def change_head(pieces, rng):
    head, trees = rng.choice(pieces)
    old, way = head["space"], rng.randrange(8)
    space = copy.deepcopy(old)
    lists = [space["columns"], space["signs"], *space["basis"], *head["generators"]]
    if way == 0:
        head[rng.choice(["flip", "unit"])] = str(rng.randrange(4))
    elif way == 1:
        space["cancel"] = not space["cancel"]
    elif way == 2:
        del trees[rng.randrange(len(trees) + 1) :]
    elif way == 3:
        pieces.append(copy.deepcopy((head, trees)))
    elif numbers := rng.choice(lists):
        k = rng.randrange(len(numbers))
        numbers[k] = rng.choice(["0", "1", "-1", f"{-int(numbers[k], 16):x}"])
    for other, _ in pieces:
        if other["space"] == old:
            other["space"] = space


def change_problem(sample, fields, rng):
    """One label, one weight or one restriction is different."""
    X, y, weights = (part.copy() for part in sample)
    fields, i, way = dict(fields), rng.randrange(len(y)), rng.randrange(3)
    if way == 0:
        y[i] = -y[i]
    elif way == 1 and i:
        weights[i] = rng.choice([0, 3])
    elif fields:
        del fields[rng.choice(sorted(fields))]
    problem = Problem(X, y, positive=1, hypotheses=Halfspaces(**fields), sample_weight=weights)
    return problem, least_loss(X, y, weights, **fields)


def compare(problem, pieces, least):
    bound, empty = proven(problem, pieces), int(problem.weights.sum()) + 1
    if bound is None:
        assert not accepted(problem, pieces, -(2**99))
        return
    assert accepted(problem, pieces, min(bound, empty))
    assert bound >= empty or not accepted(problem, pieces, bound + 1)
    assert least is None or bound <= least / problem.unit


def try_changes(kind, seed, path, changes):
    rng = random.Random(seed)
    problem, sample, fields = restricted(kind, seed, CHOICES[seed % len(CHOICES)])
    solve(problem, solver("cones", proof=path, heuristic=False), threads=1)
    if not (pieces := parse(path.read_bytes())):
        return
    least = least_loss(*sample, **fields)
    assert proven(problem, pieces) is not None
    compare(problem, pieces, least)
    other, its_least = change_problem(sample, fields, rng)
    compare(other, pieces, its_least)
    for _ in range(changes):
        changed = copy.deepcopy(pieces)
        for _ in range(rng.choice([1, 1, 2, 4])):
            head, trees = rng.choice(changed)
            if trees and rng.random() < 0.7:
                change_node(
                    rng.choice([*nodes(trees)]), rng, len(problem.y), len(head["generators"])
                )
            else:
                change_head(changed, rng)
        compare(*rng.choice([(problem, changed, least), (other, changed, its_least)]))


@pytest.mark.parametrize("kind", KINDS)
def test_changed_proofs(tmp_path, kind):
    for seed in range(KINDS.index(kind), len(CHOICES), len(KINDS)):
        try_changes(kind, seed, tmp_path / "proof", changes=8)
