import itertools
import json
import warnings
from pathlib import Path

import numpy as np
import pytest

import ermsolve
from ermsolve import Cards, Halfspaces, InputError, Polynomials, Problem, separation
from ermsolve.classes.halfspace.search.convex import overlap
from ermsolve.cli import main

SIGN = [[1, 40, 1], [1, 55, 1], [0, 35, 0], [0, 40, 1], [0, 45, 0], [0, 55, 1], [0, 60, 0]]
# With entries from -1 to 1, no minor of order 3 is above 4: these generate every cone.
GRID = np.array(list(itertools.product(range(-4, 5), repeat=4)))


def sample(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(-1, 2, (rng.integers(1, 13), 3))
    y = np.sign(X @ rng.integers(-1, 2, 3) + rng.integers(-1, 2)) * (seed % 4 > 0)
    y = np.where(y == 0, rng.choice([-1, 1], len(X)), y)
    weights = np.append(1, rng.integers(0, 5, len(X) - 1))
    signs = {"nonnegative": [0], "nonpositive": [seed % 3]} if seed % 5 == 0 else {}
    return X, y, weights, Halfspaces(bias=seed % 7 > 0, **signs)


def brute_force(X, y, weights, kind, aliased):
    """The separated rows, and the limit of each weight that some direction moves."""
    A = np.column_stack([X, np.ones(len(X), int)]) * (y * (weights > 0))[:, None]
    V = GRID[(GRID @ A.T >= 0).all(axis=1) & (kind.bias | (GRID[:, 3] == 0))]
    V = V[(V[:, kind.nonnegative] >= 0).all(axis=1) & (V[:, kind.nonpositive] <= 0).all(axis=1)]
    rows = (V @ A.T > 0).any(axis=0)
    V, limits = V[~V[:, aliased].any(axis=1)], {}
    for j in np.flatnonzero(V.any(axis=0)) if rows.any() else ():
        needed = ((V[V[:, j] == 0] @ A.T > 0).any(axis=0) != rows).any()
        limits[f"x{j + 1}"] = "any" if not needed else "+inf" if V[:, j].max() > 0 else "-inf"
    return tuple(np.flatnonzero(rows)), limits


@pytest.mark.parametrize("way", ["as it is", "a row at a time", "without the LP", "as if wide"])
def test_agrees_with_brute_force_on_tied_problems(way, monkeypatch):
    if way == "a row at a time":
        monkeypatch.setattr(overlap, "_sample", lambda rows, _: rows[:1])
    elif way == "without the LP":
        monkeypatch.setattr(overlap.DenseLP, "solve", lambda _: (None, False))
    elif way == "as if wide":
        monkeypatch.setattr(overlap, "_WIDE", 0)
    verdicts = set()
    for seed in range(100 if way == "as it is" else 30):
        X, y, weights, kind = sample(seed)
        problem = Problem(X, y, hypotheses=kind, sample_weight=weights, positive=1)
        found = separation(problem)
        aliased = [problem.features.index(name) for name in found.aliased]
        rows, limits = brute_force(X, y, weights, kind, aliased)
        verdict = "complete" if len(rows) == np.count_nonzero(weights) else "quasi-complete"
        assert (found.separation, found.rows) == (verdict if rows else "overlap", rows), seed
        assert (found.bias, found.limits) == (limits.pop("x4", "finite"), limits), seed
        if rows:
            sides = (found.direction.sides(problem.X) * y)[weights > 0]
            assert sides.tolist() == [int(i in rows) for i in np.flatnonzero(weights)]
            assert not problem.violation(found.direction)
        verdicts.add(found.separation)
    assert len(verdicts) == 3


def test_the_rows_do_not_depend_on_scale_or_offset():
    for seed in range(30):
        X, y, weights, _ = sample(seed)
        moved = [[float(f"{a}e-200"), 1e15 + b, float(f"{10**9 + c}e150")] for a, b, c in X]
        rows, _ = brute_force(X, y, weights, Halfspaces(), [])
        assert separation(Problem(moved, y, sample_weight=weights, positive=1)).rows == rows


@pytest.mark.parametrize(
    ("last", "verdict"),
    [(1 - 2e-16, "complete"), (1, "quasi-complete"), (1 + 2e-16, "overlap")],
)
def test_the_last_digit_decides(last, verdict):
    assert separation(Problem([[0], [last], [1], [2]], [0, 0, 1, 1])).separation == verdict


def test_a_wrong_guess_of_the_lp_changes_nothing(monkeypatch):
    solve = overlap.DenseLP.solve

    def all_overlap(lp):
        solution, _ = solve(lp)
        solution.col_value = [1.0] * len(solution.col_value)
        return solution, True

    monkeypatch.setattr(overlap.DenseLP, "solve", all_overlap)
    for seed in range(30):
        X, y, weights, kind = sample(seed)
        found = separation(Problem(X, y, hypotheses=kind, sample_weight=weights, positive=1))
        assert found.rows == brute_force(X, y, weights, kind, [])[0]


def test_a_rare_value_among_many_rows_gets_the_blame_alone():
    rng = np.random.default_rng(0)
    level, y = rng.choice(3, 3000, p=[0.2, 0.7, 0.1]), rng.integers(0, 2, 3000)
    level[[5, 1700]], y[[5, 1700]] = 3, 0
    found = separation(Problem(np.column_stack([np.eye(4)[level], rng.normal(size=3000)]), y))
    assert (found.rows, found.limits, found.aliased) == ((5, 1700), {"x4": "-inf"}, ("x2",))


def test_polynomials_are_taken_and_other_classes_refused():
    xor = ermsolve.read("xor")
    assert separation(xor).separation == "overlap"
    assert separation(xor.over(Polynomials(degree=2))).separation == "complete"
    for kind in Cards(), Halfspaces(max_features=1):
        with pytest.raises(InputError, match="about logistic regression"):
            separation(xor.over(kind))


def test_a_run_without_time_is_undecided():
    found = separation(ermsolve.read("iris"), time_limit=0)
    assert (found.separation, found.stop, found.rows) == ("undecided", "limit", ())
    assert "longer time limit" in str(found)


def test_the_command_and_logistic_name_the_separation(tmp_path, capsys):
    path = str(tmp_path / "t.csv")
    np.savetxt(path, SIGN, "%d", ",", header="sign,age,ill", comments="")
    assert main(["separation", path, "--json"]) == 0
    data = json.loads(capsys.readouterr().out)
    assert (data["separation"], data["rows"], data["columns"]) == (
        "quasi-complete",
        [0, 1],
        ["sign"],
    )
    assert main(["separation", path]) == 0
    assert "lines 2, 3\nTo +infinity: sign\n" in capsys.readouterr().out
    with pytest.warns(UserWarning, match="quasi-complete separation of 2 rows"):
        ermsolve.solve(ermsolve.read(path), "logistic")
    Path(path).write_text(Path(path).read_text() + "1,50,0\n")
    with warnings.catch_warnings(action="error"):
        assert ermsolve.solve(ermsolve.read(path), "logistic").details == {"separation": "overlap"}
