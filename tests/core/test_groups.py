"""Caps for groups, which may overlap, and may part rows that are equal."""

import json
import os
from dataclasses import replace

import numpy as np
import pytest

import ermsolve
from ermsolve import Cards, Halfspaces, InputError, Problem, RefutedClaim, solve, solver, verify
from ermsolve.cli import main
from ermsolve.core.fingerprints import for_checkpoints, for_records
from tests.brute_force import least_loss
from tests.classes.card.every_card import best_card
from tests.restricted import least_integer_loss
from tests.samples import KINDS, awkward

SIDES = {"mistakes": (1, -1), "false_positives": (-1,), "false_negatives": (1,)}
SEEDS = range(int(os.environ.get("SEEDS", 16)))


def grouped(X, y, seed):
    """Repeat some points, and draw weights, two columns and some caps, also as masks."""
    rng = np.random.default_rng(seed)
    X, m = X.copy(), len(y)
    X[rng.integers(m, size=2)] = X[rng.integers(m, size=2)]
    columns = {"ward": rng.choice(["east", "west"], m), "shift": rng.integers(2, size=m)}
    caps, masks = [], []
    for _ in range(rng.integers(1, 5)):
        name, kind = rng.choice([*columns]), rng.choice([*SIDES])
        value, most = rng.choice(columns[name]), rng.integers(3)
        caps.append((name, value, kind, most))
        masks.append(((columns[name] == value) & np.isin(y, SIDES[kind]), most))
    weights = np.append(1, rng.choice([0, 1, 1, 3], m - 1))
    given = {"positive": 1, "sample_weight": weights, "side_columns": columns}
    return (
        X,
        weights,
        masks,
        lambda kind: Problem(X, y, hypotheses=replace(kind, group_caps=caps), **given),
    )


def check(result, optimum):
    assert result.loss == optimum
    assert result.stop == "infeasible" if optimum is None else result.optimal


@pytest.mark.parametrize("seed", SEEDS)
def test_halfspaces_agree_with_brute_force_and_have_proofs(seed, tmp_path):
    X, y = awkward(KINDS[seed % 8], seed, features=2)
    X, weights, masks, over = grouped(X, y, seed)
    more = [{}, {"bias": False}, {"max_features": 1}, {}, {"max_false_positives": 1}][seed % 5]
    problem, optimum = over(Halfspaces(**more)), least_loss(X, y, weights, groups=masks, **more)
    for method in ("auto", solver("cones", heuristic=False)):
        check(solve(problem, method, threads=1), optimum)
    result = solve(problem, solver("cones", heuristic=False, proof=tmp_path / "p"), threads=1)
    check(result, optimum)
    verify(problem, result, tmp_path / "p")
    if optimum != least_loss(X, y, weights, **more):  # then the proof must lean on the caps
        free = problem.over(Halfspaces(**more))
        with pytest.raises(RefutedClaim):
            verify(free, replace(result, hypotheses=free.hypotheses), tmp_path / "p")


@pytest.mark.parametrize("seed", SEEDS)
def test_integer_weights_agree_with_brute_force(seed):
    X, y = awkward(KINDS[seed % 8], seed)
    X, weights, masks, over = grouped(1.0 * (X > 0) if seed % 3 == 0 else X, y, seed)
    more = [{}, {"bias": False}, {"max_features": 1}, {}][seed % 4]
    result = solve(over(Halfspaces(integer_weights=2, **more)), solver("auto", heuristic=False))
    check(result, least_integer_loss(X, y, weights, 2, groups=masks, **more))


@pytest.mark.parametrize("seed", SEEDS)
def test_cards_agree_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.resize([1, -1], 14))
    X, weights, masks, over = grouped(rng.integers(3, size=(14, 3)).astype(float), y, seed)
    best = best_card(X, (y > 0).astype(int), weights, items=2, points=2, caps=masks)
    problem = over(Cards(items=2, points=2))
    check(result := solve(problem, solver("cards", heuristic=False), threads=1), best and best[0])
    verify(problem, result)


def test_the_milp_agrees_on_part_of_haberman():
    caps = [("nodes", 0, "false_negatives", 1), ("nodes", 1, "mistakes", 2)]
    problem = ermsolve.read("haberman", hypotheses=Halfspaces(group_caps=caps)).take(
        range(0, 306, 7)
    )
    result, free = solve(problem), solve(problem.over(Halfspaces()))
    assert free.loss < result.loss == result.lower_bound == solve(problem, "milp").model_bound


@pytest.mark.parametrize("flags", [["--proof", "proof"], ["--class", "card", "--items", "1"]])
def test_from_a_file_to_verify(tmp_path, monkeypatch, capsys, flags):
    monkeypatch.chdir(tmp_path)
    table = "x,Ward,y\n1,west,1\n2,,1\n3,{},0\n4,{},1\n5,west,1\n"
    (data := tmp_path / "data.csv").write_text(table.format("east", "west"))
    cap = ["--ignore", "ward", "--group-cap", "ward", "East", "false-positives", "0"]
    assert main(["solve", "data.csv", *cap, *flags, "--output", "r.json"]) == 0
    text = capsys.readouterr().out
    assert "2 mistakes" in text
    assert "Cap: at most 0 false positives where ward = East" in text
    saved = json.loads((tmp_path / "r.json").read_text())
    assert saved["hypotheses"]["group_caps"] == [["ward", "East", "false_positives", 0]]
    again = ["verify", "data.csv", "r.json", *flags * ("--proof" in flags)]
    assert main(again) == 0
    assert main(["predict", "r.json", "data.csv"]) == 0
    data.write_text(table.format("west", "east"))
    assert main(again) == 1


def test_groups_are_part_of_a_problems_identity_and_follow_its_rows():
    kind = Halfspaces(group_caps=[("g", True, "mistakes", 0)])
    a, b = (
        Problem([[0], [1], [2]], [0, 1, 0], hypotheses=kind, side_columns={"g": g})
        for g in ([True, False, False], [False, False, True])
    )
    assert for_records(a) != for_records(b)
    assert for_checkpoints(a) != for_checkpoints(b)
    assert b.take([2, 1]).caps[0].rows.tolist() == [True, False]
    assert not a.take([2, 1]).caps[0].rows.any()
    assert "group_caps" not in Halfspaces().to_json() | Cards().to_json()


@pytest.mark.parametrize(
    ("caps", "columns", "message"),
    [
        (("x1", 0, "mistakes", 1), None, "list of"),
        ([("x1", 0, "errors", 1)], None, "counts mistakes"),
        ([("x1", 0, "mistakes", -1)], None, "number in a group cap"),
        ([("x1", 7, "mistakes", 1)], None, "its values are 0, 1"),
        ([("sex", "f", "mistakes", 1)], None, "side_columns"),
        ([("sex", "f", "mistakes", 1)], {"sex": ["f"]}, "each of 2 rows"),
    ],
)
def test_bad_caps_are_refused(caps, columns, message):
    with pytest.raises(InputError, match=message):
        Problem([[0], [1]], [0, 1], hypotheses=Halfspaces(group_caps=caps), side_columns=columns)
