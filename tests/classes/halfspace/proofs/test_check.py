"""Proofs of true bounds are accepted, and no change to one gets a false bound accepted."""

import codecs
import io
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from ermsolve import Halfspaces, Polynomials, Problem, RefutedClaim, read, solve, solver
from ermsolve.classes.halfspace.proofs import space
from ermsolve.classes.halfspace.proofs.check import check_proof
from ermsolve.classes.halfspace.proofs.format import GROUP_SIZES, LEAF, MAGIC, OPEN, SPLIT
from ermsolve.classes.halfspace.search.cones import descent, proof_writer
from ermsolve.core.conflict import Conflict, checked_plain_bound
from ermsolve.files.verification import verify
from tests.brute_force import least_loss
from tests.restricted import CHOICES, restricted
from tests.samples import KINDS, TRAP_OPTIMA, TRAPS, awkward

XOR = Problem([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])


@pytest.fixture
def prove(tmp_path):
    def run(problem, threads=1, time_limit=60, **options):
        method = solver("cones", proof=tmp_path / "proof", **options)
        result = solve(problem, method, threads=threads, time_limit=time_limit)
        verify(problem, result, tmp_path / "proof")
        return result, (tmp_path / "proof").read_bytes()

    return run


def accepted(problem, proof, target):
    try:
        check_proof(problem, io.BytesIO(proof), target)
    except RefutedClaim:
        return False
    return True


def pieces(proof):
    file = io.BytesIO(proof.split(b"\n", 2)[2])
    heads = map(json.loads, iter(file.readline, b""))
    return [(head, file.read(int(head["bytes"], 16))) for head in heads]


def joined(parts):
    lines = (json.dumps(h | {"bytes": f"{len(t):x}"}).encode() + b"\n" + t for h, t in parts)
    return MAGIC + b'{"conflict": null}\n' + b"".join(lines)


def by_hand(*nodes, n=2, **space):
    """A proof with the axes as its basis and one piece."""
    axes = [[str(int(j == k)) for j in range(n)] for k in range(n)]
    columns = list(map(str, range(n - 1)))
    space = {"columns": columns, "basis": axes, "signs": ["0"] * n, "cancel": False} | space
    size = len(space["basis"])
    generators = [line[:size] for line in axes[:size]]
    head = {"space": space, "generators": generators, "flip": "0", "unit": "1"}
    return joined([(head, proof_writer.encoded(*nodes))])


@pytest.mark.parametrize("name", TRAP_OPTIMA)
def test_traps(prove, name):
    result, _ = prove(read(TRAPS / name))
    assert result.lower_bound == TRAP_OPTIMA[name]


@pytest.mark.parametrize("kind", KINDS)
def test_restricted_classes(prove, kind):
    for seed, names in list(enumerate(CHOICES))[KINDS.index(kind) % 2 :: 2]:
        problem, sample, fields = restricted(kind, seed, names)
        result, proof = prove(problem, heuristic=bool(seed % 3 == 1))
        least = least_loss(*sample, **fields)
        if least is None:
            assert result.stop == "infeasible"
        else:
            assert result.lower_bound == least
            assert not accepted(problem, proof, int(least / problem.unit) + 1)


@pytest.mark.parametrize("kind", KINDS)
def test_cones_handed_between_threads(prove, monkeypatch, kind):
    monkeypatch.setattr(descent, "_SLICE", 3000)
    monkeypatch.setattr(proof_writer, "FULL", 300)
    for seed in range(4):
        X, y = awkward(kind, seed, rows=60)
        weights = np.random.default_rng(seed).integers(1, [2, 5, 2**20, 2][seed], len(y))
        problem = Problem(X, y, sample_weight=weights)
        result, proof = prove(problem, threads=3, heuristic=False)
        assert result.optimal
        assert not accepted(problem, proof, int(result.loss / problem.unit) + 1)


def test_weights_too_long_for_the_kernel(prove):
    X, y = awkward("grid", 2, rows=40)
    weights = [3**50 + i * 3**40 for i in range(len(y))]
    assert prove(Problem(X, y, sample_weight=np.array(weights, object)))[0].optimal


def test_polynomials(prove):
    X, y = awkward("decimal", 5, rows=40, features=1)
    assert prove(Problem(X, y, hypotheses=Polynomials(degree=2)))[0].optimal


def test_writing_a_proof_keeps_the_tree(prove):
    problem = read("gaussians")
    assert prove(problem)[0].details == solve(problem, "cones", threads=1).details


@pytest.mark.parametrize("seconds", [0, 0.2])
def test_a_run_cut_short_proves_its_bound(prove, seconds):
    result, _ = prove(read("bupa"), time_limit=seconds)
    assert not result.optimal


def test_a_stored_proof():
    proof = (Path(__file__).parent / "parity_format_1.proof").read_bytes()
    assert accepted(read("parity"), proof, 5)
    assert not accepted(read("parity"), proof, 6)


@pytest.mark.parametrize("kind", KINDS)
def test_no_change_proves_a_false_bound(prove, kind):
    rng = np.random.default_rng(0)
    X, y = awkward(kind, 1, rows=10, features=2)
    problem, least = Problem(X, y, positive=1), least_loss(X, y)
    _, proof = prove(problem, heuristic=False)
    for _ in range(100):
        changed = bytearray(proof)
        at = rng.integers(len(proof))
        changed[at : at + rng.integers(3)] = rng.choice([*proof, 0, 1, 2], rng.integers(3)).tolist()
        assert not accepted(problem, bytes(changed), least + 1)
    for i in range(3):
        flipped = np.where(np.arange(len(y)) == i, -y, y)
        other = Problem(X, flipped, positive=1)
        assert not accepted(other, proof, least_loss(X, flipped) + 1)


def test_a_part_left_out_is_missed(prove, monkeypatch):
    monkeypatch.setattr(proof_writer, "FULL", 100)
    problem = read("parity")
    _, proof = prove(problem)
    parts = pieces(proof)
    assert len(parts) > 3
    assert accepted(problem, joined(parts[::-1]), 5)
    for i in np.random.default_rng(0).permutation(len(parts))[:10]:
        assert not accepted(problem, joined(parts[:i] + parts[i + 1 :]), 5)
    for end in range(0, len(proof), len(proof) // 40):
        assert not accepted(problem, proof[:end], 5)


def test_a_choice_of_features_left_out_is_missed(prove):
    problem = read("iris", hypotheses=Halfspaces(max_features=1))
    result, proof = prove(problem)
    rest = [part for part in pieces(proof) if part[0]["space"]["columns"] != ["0"]]
    with pytest.raises(RefutedClaim, match="choice of features"):
        check_proof(problem, io.BytesIO(joined(rest)), result.lower_bound)


SEPARABLE = Problem([[1], [2]], [0, 1])
PAIR = LEAF, GROUP_SIZES, 0, 1, 0


@pytest.mark.parametrize(
    ("proof", "reason"),
    [
        (by_hand(*PAIR * 4), "no conflict"),
        (by_hand(*[LEAF, 0] * 4), "does not reach"),
        (by_hand(*[OPEN] * 4), "leaves out a cone"),
        (by_hand(LEAF, 0), "leaves out a cone"),
        (by_hand(LEAF, 0, signs=["1", "1"]), "basis"),
        (by_hand(*[LEAF, 0] * 2, basis=[["0", "1"]], signs=["0"]), "basis"),
        (by_hand(LEAF, 0, columns=[]), "features do not fit"),
        (by_hand(SPLIT, 0, 0, 1, 0, 1, 0), "no edge"),
        (by_hand(SPLIT, 0, 1, 0, 0, 1, 0), "factor"),
        (by_hand(SPLIT, 0, 1, 1, 2**40, 1, 0), "factor"),
        (by_hand(SPLIT, 0, 1, 2**70000, 0, 1, 0), "too long"),
        (by_hand(*[SPLIT, 0, 1, 1, 0, 1, 0] * 3000), "too deep"),
        (by_hand(SPLIT, 0), "cut off"),
        (by_hand(7), "no known kind"),
        (MAGIC + b"[" * 100_000 + b"\n", "damaged"),
        (MAGIC + b'{"conflict": 3}\n', "malformed"),
        (MAGIC, "malformed"),
        (b"ermsolve proof 4\n", "format 1"),
        (b"", "format 1"),
        (by_hand(*PAIR).replace(b"\n", b"\r\n"), "saved as text"),
        (codecs.BOM_UTF8 + by_hand(*PAIR), "saved as text"),
        (by_hand(), "leaves out a cone"),
        (by_hand(LEAF, 0, cancel="false"), "cancel"),
        (by_hand(LEAF, 0, columns=["1"]), "features do not fit"),
        (MAGIC + b'{"conflict":{"rows":["0","0","0"],"multipliers":["1","1","1"]}}\n', "more rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(proof, reason):
    with pytest.raises(RefutedClaim, match=reason):
        check_proof(SEPARABLE, io.BytesIO(proof), 1)


LONG = f"{2**60000:x}"


@pytest.mark.parametrize(
    "proof",
    [
        by_hand(SPLIT, 0, 1, 1, 0, 1, 60000, *[SPLIT, 0, 1, 1, 0, 1, 0] * 50),
        by_hand(OPEN, basis=[[LONG, "1"], ["1", LONG]]),
        by_hand(OPEN).replace(b'"generators": [["1"', f'"generators": [["{LONG}"'.encode()),
    ],
    ids=["splits", "basis", "generators"],
)
def test_a_short_proof_cannot_fill_the_memory(monkeypatch, proof):
    monkeypatch.setattr(space, "ROOM", 0)
    problem = Problem(-np.arange(1, 101)[:, None], np.arange(100) % 2)
    with pytest.raises(RefutedClaim, match="too much memory"):
        check_proof(problem, io.BytesIO(proof), 1)


def test_the_memory_allowed_grows_with_the_data(monkeypatch):
    monkeypatch.setattr(space, "ROOM", 0)
    X = np.random.default_rng(0).integers(1, 9, (50, 60))
    kind = Halfspaces(nonnegative=range(60), bias=False)
    problem = Problem(X, np.zeros(50), hypotheses=kind, positive=1)
    columns, signs = [f"{j:x}" for j in range(60)], ["1"] * 61
    assert accepted(problem, by_hand(LEAF, 0, n=61, columns=columns, signs=signs), 50)


def test_a_row_is_not_spent_twice():
    problem = Problem([[1], [1]], [0, 1])
    assert accepted(problem, by_hand(*PAIR * 4), 1)
    twice = LEAF, GROUP_SIZES, 0, 1, GROUP_SIZES, 0, 1, 0
    with pytest.raises(RefutedClaim, match="does not reach"):
        check_proof(problem, io.BytesIO(by_hand(*twice * 4)), 1)


def test_a_conflict_adds_to_opposite_rows_only_what_they_leave():
    conflict = Conflict((0, 1, 2, 3), (Fraction(1),) * 4)
    assert checked_plain_bound(XOR, conflict) == 1
    X, y = [*XOR.X, [0, 0], [5, 5], [5, 5]], [0, 1, 1, 0, 1, 0, 1]
    assert checked_plain_bound(Problem(X, y), conflict) == 2 == least_loss(X, 2 * np.array(y) - 1)
