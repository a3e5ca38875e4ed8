from itertools import product

import cvxpy
import numpy as np
import pytest

import ermsolve
from ermsolve import InputError, Problem, RiskScores
from ermsolve.cli import main


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (60, 3))
    y = X @ [2, -1, 0.5] + rng.logistic(size=60) > 1
    kind = RiskScores(items=2, points=2, item_cost="0.25", nonnegative=[2])
    return Problem(X, y, hypotheses=kind, sample_weight=rng.integers(1, 4, 60) / 2)


def test_with_its_integers_fixed_in_turn_it_agrees_with_the_search(problem):
    best = ermsolve.solve(problem, threads=1)
    formulation = ermsolve.formulate(problem, slope=best.hypothesis.slope, integer=False)
    model, fixed = formulation.to_cvxpy(), cvxpy.Parameter((3, 3))
    chosen = cvxpy.vstack([model.variables[name] for name in ("points", "plus", "minus")])
    program = cvxpy.Problem(model.objective, [*model.constraints, chosen == fixed])
    found = []
    for points in map(np.array, product(range(-2, 3), repeat=3)):
        fixed.value = np.array([points, points > 0, points < 0])
        program.solve(cvxpy.CLARABEL)
        allowed = np.count_nonzero(points) <= 2 and points[2] >= 0
        assert (program.value < np.inf) == allowed
        if allowed:
            found.append((program.value, formulation.decode(model)))
            assert found[-1][1].loss == pytest.approx(program.value, abs=1e-4)
    value, result = min(found, key=lambda pair: pair[0])
    assert value == pytest.approx(best.loss, abs=1e-4)
    assert result.hypothesis.items == best.hypothesis.items


def test_it_is_a_mixed_integer_exponential_cone_program(problem):
    model = ermsolve.formulate(problem).to_cvxpy()
    program = cvxpy.Problem(model.objective, model.constraints)
    assert program.is_dcp()
    assert program.is_mixed_integer()
    assert cvxpy.logistic in program.atoms()


def test_linear_exports_are_refused(problem, tmp_path, capsys):
    formulation, path = ermsolve.formulate(problem), tmp_path / "model.mps"
    for export in (formulation.to_pulp, formulation.to_scipy, lambda: formulation.write(path)):
        with pytest.raises(InputError, match="to_cvxpy"):
            export()
    with pytest.raises(InputError, match="no formulation milp; it has conic"):
        ermsolve.formulate(problem, "milp")
    with pytest.raises(InputError, match="slope must be"):
        ermsolve.formulate(problem, slope=0)
    assert main(["export", "xor", "--class", "risk", "--output", str(path)]) == 2
    assert "exponential cones" in capsys.readouterr().err
    assert not path.exists()
