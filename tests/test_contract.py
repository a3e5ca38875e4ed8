"""What every class, and every solver that takes it, promises."""

import signal
import threading
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import count

import numpy as np
import pytest

import ermsolve
from ermsolve import Problem, RefutedClaim
from ermsolve.core.hypothesis_class import classes
from ermsolve.core.result import judge
from ermsolve.runtime.run import Run
from ermsolve.solvers import solvers, suited
from tests.contract import cases

pytestmark = pytest.mark.filterwarnings("ignore:logistic regression", "ignore:one label is in")

CASES = cases()


@cache
def instance(case, seed):
    kind, X, y, weights = case.sample(seed)
    sided = {"positive": 1} if kind.most_labels == 2 else {}
    problem = Problem(X, y, hypotheses=kind, sample_weight=weights, **sided)
    return problem, case.least_loss(kind, X, y, weights)


def takes(name, problem):
    return not suited(ermsolve.solver(name), problem).unsupported(problem)


def bare(name):
    """The solver without its heuristics, which would hide a false bound."""
    method = ermsolve.solver(name)
    return replace(method, heuristic=False) if hasattr(method, "heuristic") else method


def check(result, problem, optimum):
    """A brute force in floats may be off by a hundredth of a real-valued loss's tolerance."""
    error = Fraction(problem.hypotheses.loss.tolerance(problem.total_weight)) / 100
    assert result.lower_bound - error <= optimum <= result.loss + error
    assert not problem.violation(result.hypothesis)
    assert result.stop == "finished" or not result.optimal


each_class = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
each_solver = pytest.mark.parametrize(
    ("case", "name"),
    [
        pytest.param(case, name, id=f"{case.name}-{name}")
        for case in CASES
        for name in solvers()
        if takes(name, instance(case, 0)[0])
    ],
)


def test_every_class_has_a_case():
    assert {case.name for case in CASES} == set(classes())


@each_solver
def test_bounds_agree_with_brute_force_from_a_bad_incumbent(case, name):
    exact = name in case.exact
    for seed in range(case.seeds if exact else 3):
        problem, optimum = instance(case, seed)
        if exact or takes(name, problem):
            result = ermsolve.solve(problem, bare(name), time_limit=60 if exact else 0.3, threads=1)
            check(result, problem, optimum)
            assert not exact or (result.optimal, result.evidence) == (True, "exact")


@each_solver
def test_no_time_is_an_ordinary_result(case, name):
    problem, optimum = instance(case, 0)
    result = ermsolve.solve(problem, name, time_limit=0)
    check(result, problem, optimum)
    assert result.stop in ("limit", "finished")


@pytest.mark.parametrize(
    "case", [c for c in CASES if takes("milp", instance(c, 0)[0])], ids=lambda case: case.name
)
def test_a_milp_that_is_cut_short_is_no_worse_than_a_constant_rule(case, monkeypatch):
    for seed in range(4):
        problem, _ = instance(case, seed)
        if not takes("milp", problem):
            continue
        members = [rule for rule in problem.fallbacks if not problem.violation(rule)]
        early = ermsolve.Claim(max(members, key=problem.cost), stop="limit")
        monkeypatch.setattr("ermsolve.programs.backends.prepare", lambda *_: "a formulation")
        monkeypatch.setattr("ermsolve.programs.milp.solve_formulation", lambda *_, c=early: c)
        result = judge(problem, ermsolve.solver("milp").claim(problem, Run()), "milp", Run())
        if getattr(problem.hypotheses, "bias", True) and not problem.caps:
            commonest = max(problem.weights[problem.y == code].sum() for code in problem.codes)
            assert problem.cost(result.hypothesis) <= problem.weights.sum() - commonest


@each_class
def test_a_run_that_is_cut_short_at_any_point_keeps_a_valid_bound(case):
    stops = set()
    for seed in range(min(case.seeds, 12)):
        problem, optimum = instance(case, seed)
        for patience in (0, 1, 3, 9, 27, 10**9):
            calls = count()
            run = replace(Run(), also_over=lambda calls=calls, last=patience: next(calls) >= last)
            result = judge(problem, bare("auto").claim(problem, run), "auto", run)
            check(result, problem, optimum)
            stops.add(result.stop)
    assert stops == {"finished", "limit"}


@pytest.mark.skipif(threading.current_thread() is not threading.main_thread(), reason="no signals")
@each_solver
def test_ctrl_c_is_an_ordinary_result(case, name, monkeypatch):
    problem, optimum = instance(case, 0)
    kind = type(suited(ermsolve.solver(name), problem))
    claim = kind.claim

    def interrupted(self, problem, run):
        monkeypatch.undo()
        signal.raise_signal(signal.SIGINT)
        return claim(self, problem, run)

    suited(ermsolve.solver(name), problem).load_ahead(problem)
    monkeypatch.setattr(kind, "claim", interrupted)
    result = ermsolve.solve(problem, name)
    check(result, problem, optimum)
    assert result.stop in ("interrupted", "finished")


@each_class
def test_a_saved_result_loads_describes_and_predicts_alike(case, tmp_path):
    for seed in range(6):
        kind, X, y, weights = case.sample(seed)
        labels = np.array([f"label {label}" for label in y])
        problem = Problem(X, labels, hypotheses=kind, sample_weight=weights)
        result = ermsolve.solve(problem, threads=1)
        ermsolve.save(result, tmp_path / "result.json")
        loaded = ermsolve.load(tmp_path / "result.json")
        assert (loaded.hypotheses, loaded.hypothesis) == (kind, result.hypothesis)
        assert str(loaded) == str(result)
        assert "Proven optimal" in str(loaded)
        on_boundary = loaded.hypothesis.sides(problem.X) == 0
        wrong = (loaded.hypothesis.predict(X) != labels) | on_boundary
        missed = np.flatnonzero(wrong & (problem.weights > 0))
        assert tuple(missed) == result.wrong_rows


@each_class
def test_verify_takes_a_true_result_and_refuses_a_false_bound(case):
    for seed in range(6):
        problem, _ = instance(case, seed)
        result = ermsolve.solve(problem, threads=1)
        ermsolve.verify(problem, replace(result, lower_bound=0))
        with pytest.raises(RefutedClaim):
            ermsolve.verify(problem, replace(result, lower_bound=0, mistakes=result.mistakes + 1))
        poor = ermsolve.solve(problem, Nothing())
        if poor.loss > 1.01 * result.loss:
            with pytest.raises(RefutedClaim):
                ermsolve.verify(problem, replace(poor, lower_bound=poor.loss))


class Nothing(ermsolve.Solver):
    def claim(self, problem, run):
        return ermsolve.Claim()


@each_class
def test_a_result_is_drawn(case):
    for seed in (0, 1):
        problem, _ = instance(case, seed)
        figure = ermsolve.plot(problem, ermsolve.solve(problem, threads=1))
        titles = [figure.get_suptitle(), *(axes.get_title() for axes in figure.axes)]
        assert "proven optimal" in " ".join(titles).lower()


@each_class
def test_evaluate_holds_rows_out(case):
    problem, _ = instance(case, 0)
    own, *_ = ermsolve.evaluate(problem, folds=2, threads=1).rows
    assert [result.optimal for result in own.results] == [True, True]
    assert 0 <= own.test_error <= 1
