"""Proofs by `cover`: true bounds are accepted, and no change gets a false one accepted."""

import copy
import io
import json
import random
from pathlib import Path

import flint
import numpy as np
import pytest

from ermsolve import Halfspaces, Polynomials, Problem, RefutedClaim, read, solve, solver, verify
from ermsolve.basics.errors import InputError
from ermsolve.classes.halfspace.proofs import packing
from ermsolve.classes.halfspace.proofs.check import check_proof
from ermsolve.classes.halfspace.proofs.format import COVER_MAGIC, MAGIC, hexadecimal
from ermsolve.classes.halfspace.search.cover.relaxation import Relaxation
from ermsolve.classes.multiclass.rule import Multiclass
from tests.brute_force import least_loss
from tests.classes.halfspace.proofs.test_check import XOR, accepted, pieces
from tests.classes.halfspace.search.test_cover import noisy
from tests.engine.test_checkpoint import cut_short
from tests.samples import KINDS, awkward

STORED = (Path(__file__).parent / "parity_format_2.proof").read_bytes()
CLASSES = [
    {},
    {"bias": False},
    {"nonnegative": [0]},
    {"nonpositive": [0], "bias": False},
    {"nonnegative": [0], "nonpositive": [0]},
    {"nonnegative": [0], "nonpositive": [0], "bias": False},
]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def proof_of(problem, threads=1):
    result = solve(problem, solver("cover", proof="proof", heuristic=False), threads=threads)
    verify(problem, result, "proof")
    assert result.optimal
    return int(result.loss / problem.unit), Path("proof").read_bytes()


def joined(parts):
    lines = (json.dumps({"bytes": f"{len(b):x}"} | h).encode() + b"\n" + b for h, b in parts)
    return COVER_MAGIC + b'{"conflict": null}\n' + b"".join(lines)


def node(*conflicts, name="0", **changes):
    head = {"cancel": False, "unit": "1", "node": name, "amounts": ["1"] * len(conflicts)}
    head |= {"shift": "0", "forced": [], "branch": [], "next": []}
    members = [i + 1 for conflict in conflicts for i in (*conflict, -1)]
    return head | changes, np.array(members, "<u2").tobytes()


@pytest.mark.parametrize("floats", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_the_optimum_is_proven_and_no_more(monkeypatch, kind, floats):
    if not floats:  # every conflict then comes from the exact method
        monkeypatch.setattr(Relaxation, "vertex", lambda *_: None)
    for seed, fields in list(enumerate(CLASSES))[:: 1 if floats else 2]:
        X, y = awkward(kind, seed, rows=7, features=2)
        rng = np.random.default_rng(seed)
        some, spread = rng.integers(0, 4, len(y)), 10.0 ** rng.integers(-200, 200, len(y))
        weights = [np.ones(len(y)), np.append(some[1:], 1), spread][(seed + len(kind)) % 3]
        problem = Problem(X, y, positive=1, hypotheses=Halfspaces(**fields), sample_weight=weights)
        cost, proof = proof_of(problem)
        assert cost * problem.unit == least_loss(X, y, weights, **fields)
        assert not accepted(problem, proof, cost + 1)


def test_threads_and_polynomials():
    X, y = awkward("decimal", 5, rows=30, features=1)
    for problem in noisy(1), Problem(X, y, hypotheses=Polynomials(degree=2)):
        cost, proof = proof_of(problem, threads=3)
        assert not accepted(problem, proof, cost + 1)


def test_each_run_from_a_checkpoint_proves_its_bound():
    problem, bounds = noisy(2), set()
    method = solver("cover", heuristic=False, proof="proof", checkpoint="state")
    for looks in (4, 8, 16, 32, 10**9):
        result = cut_short(problem, method, looks)
        verify(problem, result, "proof")
        bounds.add(result.lower_bound)
    assert result.optimal
    assert len(bounds) > 2


def test_auto_keeps_its_schedule():
    problem = noisy(1, rows=50, features=10)
    result = solve(problem, solver("auto", proof="proof"), threads=1)
    verify(problem, result, "proof")
    assert result.details == solve(problem, threads=1).details
    assert result.details["method"] == "cover"


def test_several_labels_are_refused():
    problem = Problem([[0], [1], [2]], [0, 1, 2], hypotheses=Multiclass())
    with pytest.raises(InputError, match="proof"):
        solve(problem, solver("cover", proof="proof"))


def test_a_stored_proof_needs_all_its_parts():
    problem, parts = read("parity"), pieces(STORED)
    assert accepted(problem, STORED, 5)
    assert not accepted(problem, STORED, 6)
    assert not accepted(problem, STORED.replace(COVER_MAGIC, MAGIC), 5)
    for i in range(1, len(parts)):  # the root is there twice
        assert not accepted(problem, joined(parts[:i] + parts[i + 1 :]), 5)
    for end in range(0, len(STORED) - 1, len(STORED) // 10):
        assert not accepted(problem, STORED[:end], 5)


@pytest.mark.parametrize("kind", ["grid", "decimal", "nudged"])
def test_no_change_proves_a_false_bound(kind):
    rng, (X, y) = random.Random(0), awkward(kind, 3, rows=14, features=2)
    least, proof = proof_of(problem := Problem(X, y, positive=1))  # a rule has that loss
    parts = pieces(proof)
    for _ in range(60):
        changed = copy.deepcopy(parts)
        head, body = changed[at := rng.randrange(len(parts))]
        more = [rng.sample(range(len(y)), rng.randrange(1, 5)) for _ in range(rng.randrange(2))]
        head |= rng.choice(
            [
                {"amounts": [f"{int(a, 16) * rng.randrange(4):x}" for a in head["amounts"]]},
                {"shift": f"{rng.randrange(44):x}"},
                {"forced": hexadecimal(rng.sample(range(len(y)), 2))},
                {"branch": [], "next": head["next"][:1]},
                {"cancel": not head.get("cancel"), "unit": "3"},
            ]
        )
        head["amounts"] += [f"{1 << int(head['shift'], 16):x}"] * len(more)
        body += node(*more)[1]
        changed[at] = head | {"bytes": f"{len(body):x}"}, body
        assert not accepted(problem, joined(changed), least + 1)


def test_floats_never_take_a_near_conflict_for_one():
    rng, sure = np.random.default_rng(0), 0
    for _ in range(300):
        A = rng.integers(-(size := 2 ** rng.integers(2, 56)), size, (4, 3))
        A[1] = A[0] + rng.integers(-2, 3, 3) if rng.integers(2) else A[1]
        A[3] = -rng.integers(0, 2, 3) @ A[:3] + rng.integers(-1, 2, 3)
        if packing._certified_positive(A):
            sure += 1
            factors = flint.fmpz_mat(A[:3].T.tolist()).solve(flint.fmpz_mat(3, 1, A[3].tolist()))
            assert max(factors.entries()) < 0
    assert sure > 10


ALL, FORK = (0, 1, 2, 3), {"branch": ["0"], "next": ["1", "2"]}


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ([node(ALL, next=["1"])], "leaves out a node"),
        ([node((0, 1), (2, 3))], "no conflict"),
        ([node((0, 4))], "out of range"),  # a sign that the class does not fix
        ([node((0, 0))], "wrong size"),
        ([node(())], "wrong size"),
        ([node(ALL, ALL, next=["0"])], "leaves out a node"),
        ([node(ALL, unit="2", next=["1"])], "leaves out a node"),
        ([node(ALL, unit="-1")], "unit"),
        ([node(ALL, amounts=["-1"])], "amount is out"),
        ([node(ALL, shift="10001")], "amount is out"),
        ([node(ALL, amounts=[])], "do not match"),
        ([node(ALL, forced=["0"], next=["1"])], "forces a row"),
        ([node(**FORK), node(ALL, name="2")], "dropped already"),
        ([node(**FORK), node(name="1", **FORK)], "settled twice"),
        ([node(branch=["0"], next=["1", "1"])], "name"),
        ([node(branch=["0"], next=["1"])], "wrong size"),
        ([node(branch=["0", "1"])], "several rows"),
        ([node(branch=["-1"])], "negative"),
        ([node(branch=["4"])], "out of range"),
        ([node(cancel=1)], "cancel"),
        ([node(bytes="ff")], "cut off"),
        ([node(bytes="fffffffff")], "wrong size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(parts, reason):
    with pytest.raises(RefutedClaim, match=reason):
        check_proof(XOR, io.BytesIO(joined(parts)), 2)


def test_a_sign_counts_only_the_way_that_it_is_fixed():
    proof = joined([node((0, 1, 2))])
    for field, true in ("nonpositive", True), ("nonnegative", False):
        problem = Problem([[1], [2]], [0, 1], hypotheses=Halfspaces(**{field: [0]}))
        assert accepted(problem, proof, 1) == true


def test_waiting_nodes_cannot_fill_the_memory(monkeypatch):
    monkeypatch.setattr(packing, "ROOM", 3000)
    with pytest.raises(RefutedClaim, match="too much memory"):
        check_proof(XOR, io.BytesIO(joined([node(**FORK)])), 2)
