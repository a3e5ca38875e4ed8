"""Formulations in the hands of a script."""

import cvxpy
import numpy as np
import pulp
import pytest
from scipy import optimize

from ermsolve import Halfspaces, InputError, Problem, formulate

# The best rule falls with x, at 2,150. Of those that rise, the best makes two mistakes.
FALLING = Problem([[2000], [2100], [2100], [2200], [2300]], [1, 1, 1, 0, 0])


def solve_cvxpy(model, *more):
    problem = cvxpy.Problem(model.objective, [*model.constraints, *more])
    # Older versions default to SCIP, which takes a weight of 1e-10 for zero.
    problem.solve(cvxpy.HIGHS if problem.is_mixed_integer() else None)
    return model


def solve_pulp(model, *more):
    for constraint in more:
        model.problem.addConstraint(constraint)
    model.problem.solve(pulp.HiGHS(msg=False))
    return model


SOLVE = {
    "cvxpy": lambda formulation: solve_cvxpy(formulation.to_cvxpy()),
    "pulp": lambda formulation: solve_pulp(formulation.to_pulp()),
    "milp": lambda formulation: optimize.milp(**formulation.to_scipy().milp),
    "linprog": lambda formulation: optimize.linprog(**formulation.to_scipy().linprog),
}


@pytest.mark.parametrize("library", SOLVE)
@pytest.mark.parametrize("name", ["lp", "milp"])
@pytest.mark.parametrize("scale", [1e-10, 1, 1e10])
def test_every_library_separates(library, name, scale):
    X = np.column_stack([FALLING.X * scale, np.full(5, 7)])
    formulation = formulate(Problem(X, FALLING.y), name)
    assert formulation.decode(SOLVE[library](formulation)).mistakes == 0


@pytest.mark.parametrize("library", SOLVE)
def test_a_model_without_a_solution_is_refused(library):
    kind = Halfspaces(max_false_positives=0, max_false_negatives=0)
    for name, hypotheses in (("lp", Halfspaces()), ("milp", kind)):
        formulation = formulate(Problem([[0], [1], [2]], [0, 1, 0], hypotheses=hypotheses), name)
        with pytest.raises(InputError, match="no solution"):
            formulation.decode(SOLVE[library](formulation))


def test_an_unsolved_or_foreign_model_is_refused():
    formulation = formulate(FALLING)
    for model in (formulation.to_cvxpy(), formulation.to_pulp(), formulation.to_scipy(), [1, 2]):
        with pytest.raises(InputError):
            formulation.decode(model)


def test_a_side_constraint_holds_and_gives_no_bound():
    formulation = formulate(FALLING)
    model = formulation.to_cvxpy()
    result = formulation.decode(solve_cvxpy(model, model.variables["w"] >= 0))
    assert result.hypothesis.weights[0] >= 0
    assert (result.mistakes, result.lower_bound, result.optimal) == (2, 0, False)


def test_an_equivalent_model_gives_a_script_no_bound_either():
    formulation = formulate(FALLING.over(Halfspaces(integer_weights=3)))
    model = formulation.to_pulp()
    result = formulation.decode(solve_pulp(model, model.variables["w"][0] >= 2))
    assert result.hypothesis.weights[0] in (2, 3)
    assert (result.mistakes, result.lower_bound) == (2, 0)


def test_weights_are_in_the_users_units_and_not_refitted():
    formulation = formulate(FALLING)
    model = formulation.to_cvxpy()
    w, b = model.variables["w"], model.variables["b"]
    found = formulation.decode(solve_cvxpy(model, 2190 * w + b == 0)).hypothesis
    assert (float(found.weights[0]), float(found.bias)) == (w.value[0], b.value[0])
    assert float(-found.bias / found.weights[0]) == pytest.approx(2190)


def test_the_objective_is_the_loss():
    problem = Problem([[0], [1], [2]], [0, 1, 0], sample_weight=[0.75, 1.5, 2])
    assert optimize.milp(**formulate(problem).to_scipy().milp).fun == pytest.approx(0.75)


def test_one_way_indicators_can_lie_and_decoding_says_so():
    formulation = formulate(FALLING)
    model = formulation.to_pulp()
    z = model.variables["z"]
    with pytest.warns(UserWarning, match=r"contradicts z in 1 row \(0\); pass two_way"):
        result = formulation.decode(solve_pulp(model, z[0] == 1, z[1] == 0, z[4] == 0))
    assert (result.mistakes, result.details["contradicted"]) == (0, [0])


@pytest.mark.filterwarnings("error::UserWarning")
def test_two_way_indicators_cannot_lie():
    formulation = formulate(FALLING, two_way=True)
    model = formulation.to_pulp()
    result = formulation.decode(solve_pulp(model, model.variables["z"][4] == 1))
    assert (result.wrong_rows, result.details["contradicted"]) == ((3, 4), [])


def test_two_way_indicators_allow_the_origin_without_a_bias():
    problem = Problem([[0], [1], [-1]], [1, 1, 0], hypotheses=Halfspaces(bias=False))
    formulation = formulate(problem, two_way=True)
    assert formulation.decode(SOLVE["milp"](formulation)).wrong_rows == (0,)


def test_scipy_positions_name_the_variables():
    formulation = formulate(FALLING)
    model = formulation.to_scipy()
    model.milp["bounds"].lb[model.variables["w"]] = 0
    assert formulation.decode(optimize.milp(**model.milp)).mistakes == 2
    assert formulation.decode(SOLVE["milp"](formulation)).mistakes == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: formulate(FALLING, "qp"), "choose one of"),
        (lambda: formulate(FALLING, big_m=3), "its options are margin"),
        (lambda: formulate(FALLING.X), "takes a problem"),
        (lambda: formulate(FALLING.over(Halfspaces(max_features=1)), "lp"), "max_features"),
        (lambda: formulate(FALLING, indicators=True).to_pulp(), "milp:scip"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
