import numpy as np
import pytest

import ermsolve
from ermsolve.programs import backends
from ermsolve.programs.program import Builder
from ermsolve.runtime.run import Run


@pytest.mark.parametrize("backend", backends.WARM_STARTED)
def test_a_back_end_completes_a_start_that_it_could_not_find(backend):
    rng = np.random.default_rng(0)
    A, planted = rng.integers(0, 100, (7, 60)), rng.integers(0, 2, 60)
    builder = Builder()
    builder.binaries("x", 60)
    builder.variables("slack", 7, 0, cost=1)
    builder.constrain({"x": A, "slack": np.eye(7)}, A @ planted, A @ planted)
    start = dict(enumerate(planted.astype(float).tolist()))
    solution = backends.solve(builder.build(), backend, Run(30), start=start)
    assert solution.status == "optimal"
    assert np.rint(solution.x[:60]).tolist() == planted.tolist()


@pytest.mark.parametrize("backend", backends.WARM_STARTED)
@pytest.mark.parametrize("labels", [2, 3])
def test_the_optimum_is_the_same_and_the_start_is_the_local_search(backend, labels, monkeypatch):
    rng = np.random.default_rng(1)
    X, y = rng.integers(0, 4, (18, 2)), np.arange(18) % labels  # with equal rows
    kind = ermsolve.Halfspaces() if labels == 2 else ermsolve.Multiclass()
    problem = ermsolve.Problem(X, y, hypotheses=kind)
    cold = ermsolve.solve(problem, f"milp:{backend}", threads=1)
    objectives, solve = [], backends.solve

    def spy(program, backend, run, report, start):
        objectives.append(sum(program.cost[j] * value for j, value in start.items()))
        return solve(program, backend, run, report, start)

    monkeypatch.setattr(backends, "solve", spy)
    warm = ermsolve.solve(problem, ermsolve.solver(f"milp:{backend}", warm_start=True), threads=1)
    assert warm.mistakes == warm.model_bound == cold.mistakes
    assert objectives == [warm.details["start_loss"]]
    assert cold.details["nodes"] >= 1


def test_what_cannot_be_warm_started_is_refused():
    with pytest.raises(ermsolve.InputError, match="milp:scipy takes no warm start"):
        ermsolve.solver("milp:scipy", warm_start=True)
    for kind in (ermsolve.Boxes(), ermsolve.Halfspaces(max_features=1)):
        problem = ermsolve.read("xor", hypotheses=kind)
        with pytest.raises(ermsolve.InputError, match="comes from the solver local"):
            ermsolve.solve(problem, ermsolve.solver("milp", warm_start=True))
