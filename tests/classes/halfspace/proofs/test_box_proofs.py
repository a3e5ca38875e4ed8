"""Proofs of format 3: by hand, and a stored one that is changed part by part."""

import copy
import io
import json
import math
import random
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from ermsolve import Problem, RefutedClaim
from ermsolve.classes.halfspace.proofs.check import check_proof
from ermsolve.classes.halfspace.proofs.format import BOX_MAGIC, CONE, LEAF, OPEN, PATH, SPLIT
from ermsolve.classes.halfspace.proofs.format import numbers as read_numbers
from ermsolve.classes.halfspace.search.cones.proof_writer import encoded
from tests.brute_force import least_loss

X = [[k * k * 37 % 101, k**3 * 11 % 103] for k in range(1, 31)]
Y = [1 if a + b + 60 * (k % 3) > 160 else -1 for k, (a, b) in enumerate(X)]
STORED = Path(__file__).with_name("thirty_format_3.proof")
OPTIMUM = 5
LINE = Problem([[0], [1], [2], [3]], [1, -1, 1, -1], positive=1)  # its optimum is 1


def pieces():
    file = io.BytesIO(STORED.read_bytes())
    assert file.readline() == BOX_MAGIC
    file.readline()
    return [
        (head, list(read_numbers(file, int(head["bytes"], 16))))
        for head in map(json.loads, iter(file.readline, b""))
    ]


def check(parts, problem=None, target=OPTIMUM):
    proof = BOX_MAGIC + b'{"conflict": null}\n'
    for head, numbers in parts:
        body = encoded(*numbers)
        proof += json.dumps(head | {"bytes": f"{len(body):x}"}).encode() + b"\n" + body
    check_proof(problem or Problem(X, Y, positive=1), io.BytesIO(proof), target)


def paths(head, numbers):
    """Where each starts, with its box."""
    ends = [Fraction(float.fromhex(end)) for end in head["box"]]
    at, boxes = 0, [list(zip(ends[:2], ends[2:], strict=True))]
    while boxes:
        if numbers[at] > PATH:
            yield at, boxes[-1]
            at += 2 + 2 * (numbers[at] - PATH)
        elif numbers[at] == SPLIT:
            box, j, at = boxes.pop(), numbers[at + 1], at + 2
            halves = (sum(box[j]) / 2, box[j][1]), (box[j][0], sum(box[j]) / 2)
            boxes += [[*box[:j], half, *box[j + 1 :]] for half in halves]
        else:
            boxes, at = boxes[:-1], at + 1


def face(way, *numbers, **changes):
    """A piece for LINE."""
    space = {"columns": ["0"], "basis": [["1", "0"], ["0", "1"]], "signs": ["0", "0"]}
    head = {"space": space | {"cancel": False}, "axes": [["1"]], "unbounded": [], "unit": "1"}
    return head | {"box": [float(way).hex()] * 2} | changes, numbers


UP, DOWN = (PATH + 1, 1, 0, 1, LEAF), (PATH + 1, 1, 2, 1, LEAF)


def test_a_stored_proof_proves_the_optimum_and_no_more():
    assert least_loss(np.array(X, float), np.array(Y)) == OPTIMUM
    check(pieces())
    with pytest.raises(RefutedClaim, match="does not reach"):
        check(pieces(), target=OPTIMUM + 1)


def test_one_pair_changed_is_refused():
    """One row of a pair becomes another, so that some direction of its box gets both right."""
    refused, rows = 0, np.array(X, object) * np.array(Y, object)[:, None]
    for k, (head, numbers) in enumerate(pieces()):
        axes = np.array([[int(x, 16) for x in axis] for axis in head["axes"]], object)
        basis = np.array([[int(x, 16) for x in v[:2]] for v in head["space"]["basis"][:2]], object)
        for at, box in paths(head, numbers):
            for row in range(at % 4, len(Y), 4):
                totals = axes @ basis @ (rows[row] + rows[numbers[at + 3]])
                most = sum(max(a * t, b * t) for (a, b), t in zip(box, totals, strict=True))
                if most > 0 and Y[row] == Y[numbers[at + 2]]:
                    changed, refused = pieces(), refused + 1
                    changed[k][1][at + 2] = row
                    with pytest.raises(RefutedClaim):
                        check(changed)
    assert refused > 30


def test_no_change_proves_more_than_the_optimum():
    rng, original = random.Random(0), pieces()
    for _ in range(150):
        parts = copy.deepcopy(original)
        for _ in range(rng.randrange(1, 4)):
            numbers = rng.choice(parts)[1]
            at = rng.randrange(len(numbers))
            numbers[at : at + rng.randrange(3)] = [rng.choice([*range(13), 2**62, 2**70])]
        with pytest.raises(RefutedClaim):
            check(parts, target=OPTIMUM + 1)


def test_each_piece_is_needed():
    for k in range(len(parts := pieces())):
        with pytest.raises(RefutedClaim, match="leaves out"):
            check(parts[:k] + parts[k + 1 :])


def test_a_proof_by_hand():
    check([face(1, *UP), face(-1, *DOWN)], LINE, 1)
    rerouted = (PATH + 1, 1, 3, 0, PATH + 2, 1, 1, 0, 3, 2, LEAF)
    check([face(1, *rerouted), face(-1, *DOWN)], LINE, 1)


@pytest.mark.parametrize(
    ("up", "fault"),
    [
        ((PATH + 1, 1, 2, 1, LEAF), "no conflict"),
        ((PATH + 1, 1, 0, 2, LEAF), "no conflict"),
        ((PATH + 1, 2, 0, 1, LEAF), "more than its weight"),
        ((PATH + 1, 1, 0, 1, PATH + 1, 1, 0, 3, LEAF), "more than its weight"),
        ((PATH + 2, 1, 1, 0, 3, 2, LEAF), "more than its weight"),  # takes from an empty pair
        ((SPLIT, 0, *UP, LEAF), "does not reach"),  # a half has nothing of the other's flow
        ((OPEN,), "leaves out a box"),
        ((CONE,), "leaves out a cone"),
        ((*UP, LEAF), "malformed"),
        (UP[:-1], "malformed"),
        ((PATH + 1, 1, 0, 4, LEAF), "malformed"),
        ((SPLIT, 1, *UP, *UP), "malformed"),
        ((SPLIT, 0) * 3000, "malformed"),
    ],
)
def test_a_wrong_tree_is_refused(up, fault):
    with pytest.raises(RefutedClaim, match=fault):
        check([face(1, *up), face(-1, *DOWN)], LINE, 1)


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"axes": [["0"]]}, "axes leave out"),
        ({"unbounded": ["0"]}, "axes do not fit"),
        ({"unit": "2"}, "more than its weight"),
        ({"box": ["nan", "nan"]}, "out of range"),
        ({"box": ["-inf", "inf"]}, "out of range"),
        ({"box": [math.pi, math.pi]}, "malformed"),
    ],
)
def test_a_wrong_head_is_refused(changes, fault):
    with pytest.raises(RefutedClaim, match=fault):
        check([face(1, *UP, **changes), face(-1, *DOWN, **changes)], LINE, 1)


def test_the_last_vector_must_be_the_bias():
    parts = [face(1, *UP), face(-1, *DOWN)]
    for head, _ in parts:
        head["space"]["basis"] = [["1", "0"], ["1", "1"]]
    with pytest.raises(RefutedClaim, match="not the bias"):
        check(parts, LINE, 1)


@pytest.mark.parametrize(("x", "conflict"), [(1.0, True), (0.9999999999999999, False)])
def test_a_near_tie_is_settled_exactly(x, conflict):
    problem = Problem([[1.0], [x], [2]], [1, -1, 1], positive=1)
    parts = [face(1, *UP), face(-1, *DOWN)]
    if conflict:
        check(parts, problem, 1)
    else:
        with pytest.raises(RefutedClaim, match="no conflict"):
            check(parts, problem, 1)
