"""What other solvers answer, and what is kept of it."""

import cvxpy
import highspy
import numpy as np
import pulp
import pyscipopt
import pytest
from scipy import optimize

from ermsolve import InputError, Problem, formulate, generate, read, solve
from ermsolve.programs.answers import answer_of
from ermsolve.programs.backends import pulp_

pytestmark = pytest.mark.filterwarnings("error:the (recount|vector)")
XOR = formulate(read("xor"))
POINT = "t_3 1\nv_0 1\nv_1 1\nc_0 0.5001\n"
CBC_POINT = "".join(f"{k:7} {line}   0\n" for k, line in enumerate(POINT.splitlines()))


def highs_for(formulation, path, **options):
    formulation.write(path)
    highs = highspy.Highs()
    for name, value in {"output_flag": False, **options}.items():
        highs.setOptionValue(name, value)
    highs.readModel(str(path))
    highs.run()
    return highs


@pytest.mark.parametrize("style", [0, 1, 3, 4])
@pytest.mark.parametrize(("name", "data", "mistakes"), [("milp", "xor", 1), ("lp", "and", 0)])
def test_each_style_of_highs_that_has_names(tmp_path, style, name, data, mistakes):
    formulation = formulate(read(data), name)
    highs_for(formulation, tmp_path / "m.lp").writeSolution(str(tmp_path / "m.sol"), style)
    assert formulation.decode(tmp_path / "m.sol").mistakes == mistakes


def test_models_that_read_the_file_are_decoded_by_name(tmp_path):
    highs = highs_for(XOR, tmp_path / "m.lp")
    scip = pyscipopt.Model()
    scip.hideOutput()
    scip.readProblem(str(tmp_path / "m.lp"))
    with pytest.raises(InputError, match="no solution"):
        XOR.decode(scip)
    scip.optimize()
    XOR.write(tmp_path / "m.mps")
    variables, problem = pulp.LpProblem.fromMPS(str(tmp_path / "m.mps"))
    problem.solve(pulp.HiGHS(msg=False))
    for solved in (highs, scip, problem):
        result = XOR.decode(solved)
        assert (result.mistakes, result.model_bound, result.stop) == (1, 1, "finished")
    assert XOR.decode({name: v.varValue for name, v in variables.items()}).mistakes == 1
    with pytest.warns(UserWarning, match="does not satisfy the program"):
        XOR.decode(highs.getSolution().col_value)


@pytest.mark.parametrize(
    ("text", "stop", "bound"),
    [
        (f"solution status: optimal solution found\nobjective value: 1\n{POINT}", "finished", None),
        (f"Model status\nOptimal\nObjective 1\n{POINT}", "finished", None),
        (f"Optimal - objective value 1\n{CBC_POINT}", "finished", None),
        (f"# Solution for model m\n# Objective value = 1\n{POINT}", "finished", None),  # Gurobi
        (f"solution status: time limit reached\nobjective value: 1\n{POINT}", "limit", None),
        (f"solution status: user interrupt\nobjective value: 1\n{POINT}", "interrupted", None),
        (f"Stopped on time - objective value 1.0\n{CBC_POINT}", "limit", None),
        (f"Optimal (within gap tolerance) - objective value 1.0\n{CBC_POINT}", "finished", None),
        (f"Optimal - objective value 7\n{CBC_POINT}", "finished", None),
        (
            f"Model status\nTime limit reached\nObjective 1\nObjective_bound 0.4\n{POINT}",
            "limit",
            1,
        ),
        ("\ufeff" + POINT.replace("\n", "\r\n"), "finished", None),
    ],
)
def test_a_file_keeps_its_stop_and_its_bound(tmp_path, text, stop, bound):
    (path := tmp_path / "m.sol").write_bytes(text.encode())
    result = XOR.decode(path)
    assert (result.mistakes, result.stop, result.model_bound) == (1, stop, bound)


@pytest.mark.parametrize(
    "text",
    [
        "solution status: infeasible\nno solution available\n",
        f"Infeasible - objective value 1\n{CBC_POINT}",
        f"Stopped on time (no integer solution - continuous used) - objective value 0\n{CBC_POINT}",
        "Model status\nTime limit reached\n\n# Primal solution values\nNone\n",
    ],
)
def test_a_file_without_a_solution_is_refused(tmp_path, text):
    (path := tmp_path / "m.sol").write_text(text)
    with pytest.raises(InputError, match="no solution"):
        XOR.decode(path)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"t_9": 1}, "no variable t_9"),
        ({"t_0": "yes"}, "finite"),
        ({"t_0": None}, "finite"),
        ({"w_0": 1, "b_0": 2}, "lacks"),
        ({"t_0": 1}, "does not satisfy"),
        (["a"] * 14, "14 numbers"),
    ],
)
def test_bad_values_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        XOR.decode(values)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
def test_a_stopped_search_keeps_its_stop_its_time_and_its_bound(tmp_path):
    formulation = formulate(generate.flips(40, 2, noise=0.3))
    limit = {"mip_max_improving_sols": 1}
    highs = highs_for(formulation, tmp_path / "m.mps", **limit)
    parts = formulation.to_cvxpy()
    problem = cvxpy.Problem(parts.objective, parts.constraints)
    problem.solve(cvxpy.HIGHS, **limit)
    for solved, info, seconds in [
        (highs, highs.getInfo(), highs.getRunTime()),
        (problem, problem.solver_stats.extra_stats, problem.solver_stats.solve_time),
    ]:
        result = formulation.decode(solved)
        assert (result.stop, result.lower_bound) == ("limit", 0)
        assert result.seconds >= seconds > 0
        bound = info.mip_dual_bound
        assert result.model_bound == (np.ceil(bound - 0.01) if np.isfinite(bound) else None)


def test_the_bound_is_a_loss_and_goes_with_the_objective():
    formulation = formulate(Problem([[0], [1], [2]], [0, 1, 0], sample_weight=[0.75, 1.5, 2]))
    model = formulation.to_scipy()
    assert formulation.decode(optimize.milp(**model.milp)).model_bound == 0.75
    model.milp["c"] *= 2
    assert formulation.decode(optimize.milp(**model.milp)).model_bound is None


def test_constraints_are_added_in_the_usual_way():
    model = XOR.to_pulp()
    model.problem += model.variables["z"][0] + model.variables["z"][3] == 0
    model.problem.solve(pulp.HiGHS(msg=False))
    result = XOR.decode(model)
    assert (result.wrong_rows in [(1,), (2,)], result.model_bound) == (True, 1)
    assert result.seconds >= model.problem.solverModel.getRunTime()
    parts = XOR.to_cvxpy()
    parts.constraints += [parts.variables["z"][1:] == 0]
    (problem := cvxpy.Problem(parts.objective, parts.constraints)).solve(cvxpy.HIGHS)
    assert XOR.decode(problem).wrong_rows == XOR.decode(parts).wrong_rows == (0,)


def test_optimal_within_a_gap_is_no_bound(tmp_path):
    problem = generate.flips(30, 2, noise=0.3)
    formulation, least = formulate(problem), solve(problem).mistakes
    highs = highs_for(formulation, tmp_path / "m.mps", mip_abs_gap=100)
    highs.writeSolution(str(tmp_path / "m.sol"), 0)
    parts = formulation.to_cvxpy()
    through_scipy = cvxpy.Problem(parts.objective, parts.constraints)
    through_scipy.solve(cvxpy.SCIPY, scipy_options={"mip_rel_gap": 1.0})
    model = formulation.to_pulp()
    model.problem.solve(cbc(gapAbs=100))
    results = list(map(formulation.decode, (highs, tmp_path / "m.sol", through_scipy, model)))
    assert max(result.mistakes for result in results) > least
    assert max(result.model_bound or 0 for result in results) <= least


def test_pulp_tells_its_stop_and_its_time_in_every_version():
    model = (formulation := formulate(generate.flips(30, 2, noise=0.3))).to_pulp()
    model.problem.solve(cbc(maxNodes=1))
    result = formulation.decode(model)
    assert (result.stop, result.model_bound) == ("limit", None)
    assert result.seconds >= answer_of(model).seconds > 0
    model.problem += pulp.lpSum(model.variables["z"]) <= -1
    for engine in cbc(), pulp.HiGHS(msg=False):
        model.problem.solve(engine)
        with pytest.raises(InputError, match="no solution"):
            formulation.decode(model.problem)


def cbc(**options):
    if not pulp_.ENGINE.startswith("CBC"):
        pytest.skip("CBC is not installed")
    return pulp.COIN_CMD(path=pulp_._CBC, msg=False, **options)
