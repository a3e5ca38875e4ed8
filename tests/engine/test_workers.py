"""One search on a real scheduler and worker processes, on loopback."""

import json
import os
import signal

import numpy as np
import pytest

from ermsolve import Halfspaces, Problem, generate, read, solve, solver
from ermsolve.classes.halfspace.search.boxes.tree import BoxTree
from ermsolve.classes.halfspace.search.cones.tree import ConeTree
from ermsolve.cli import main
from ermsolve.engine import driver
from ermsolve.engine.driver import workers
from ermsolve.engine.driver.frontier import Frontier
from ermsolve.engine.incumbent import Incumbent
from ermsolve.files.verification import verify
from ermsolve.runtime.run import Run, start


@pytest.fixture(autouse=True)
def merged(tmp_path, monkeypatch):
    """The answers of the tasks. Nearly all of the search goes to the cluster, in small tasks."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ermsolve.engine.driver.Search.climb", lambda *_: True)
    monkeypatch.setattr("ermsolve.engine.driver.targets.WORK_PER_SECOND", 1)
    monkeypatch.setattr(workers, "TASK_SECONDS", 0)
    monkeypatch.setattr(workers, "_SPLIT_SECONDS", 0)
    answers, merge = [], workers._merge
    monkeypatch.setattr(workers, "_merge", lambda *args: answers.append(args[1]) or merge(*args))
    return answers


def test_workers_find_and_prove_the_optimum(client, merged, monkeypatch):
    monkeypatch.setattr(driver, "INTERVAL", 0.1)
    problem = read("iris-versicolor", hypotheses=Halfspaces(max_features=2))
    method = solver("cones", heuristic=False, proof="p", checkpoint="c", client=client)
    result = solve(problem, method)
    assert any(answer.better for answer in merged)
    assert result.optimal
    verify(problem, result, "p")


def test_workers_search_boxes(client, merged):
    problem = generate.gaussians(200, 4)
    incumbent = Incumbent(problem, run := start(60))
    incumbent.offer((best := solve(problem)).hypothesis)
    with driver.Driver(incumbent, client=client) as shared:
        shared.search(BoxTree(problem, 0)).attempt(run)
    assert merged
    assert incumbent.bound == incumbent.cost == best.mistakes


def test_workers_screen_choices_of_features(client, merged):
    problem = read("iris", hypotheses=Halfspaces(max_features=1, keep=[0], normalise=0))
    result = solve(problem, solver("cones", heuristic=False, client=client))
    assert merged
    assert result.lower_bound == result.loss == solve(problem).loss


def test_the_command_keeps_its_limit_and_resumes(client, merged):
    words = (
        f"solve ionosphere --scheduler {client.scheduler.address} --checkpoint c --output r.json"
    )
    nodes = []
    for _ in range(2):
        assert main([*words.split(), "--time-limit", "1.5", "--option", "heuristic=false"]) == 0
        with open("r.json") as file:
            result = json.load(file)
        assert result["stop"] == "limit"
        nodes.append(result["details"]["nodes"])
    assert nodes[1] > nodes[0]
    assert merged


def test_a_task_rounds_long_weights_to_suit_the_incumbent():
    iris, run = read("iris-versicolor"), Run()
    problem = Problem(iris.X, iris.y, sample_weight=np.random.default_rng(0).random(150))
    incumbent, tree = Incumbent(problem, run), ConeTree(problem, 0)
    incumbent.offer(solve(problem, "cones").hypothesis)
    job = workers._job(Frontier(tree, incumbent, incumbent.cost, []), [tree.root()], run)
    answer = workers._task(tree, workers._Opaque(job._replace(seconds=60)))
    assert (answer.pieces["open"], answer.better, answer.counts["cones"]) == ([], None, 1)


def test_cover_runs_on_the_workers(client, merged):
    problem = read("new-thyroid")
    result = solve(problem, solver("cover", heuristic=False, client=client, proof="proof"))
    verify(problem, result, "proof")
    assert len(merged) > 4
    assert result.lower_bound == result.loss == 11


def test_a_worker_dies(client, merged, monkeypatch):
    victim, merge = min(client.run(os.getpid).values()), workers._merge

    def killing(*args):
        merge(*args)
        if len(merged) == 2:
            os.kill(victim, signal.SIGKILL)

    monkeypatch.setattr(workers, "_merge", killing)
    problem = read("iris-versicolor")
    result = solve(problem, solver("cones", heuristic=False, proof="p", client=client))
    assert len(merged) > 6
    assert len(client.nthreads()) == 1
    assert result.lower_bound == result.loss == 25
    verify(problem, result, "p")


def test_the_search_outlives_its_scheduler(client, merged, monkeypatch):
    victim, merge = client.run_on_scheduler(os.getpid), workers._merge

    def killing(*args):
        merge(*args)
        if len(merged) == 1:
            os.kill(victim, signal.SIGKILL)

    monkeypatch.setattr(workers, "_merge", killing)
    problem = read("iris-versicolor")
    method = solver("cones", heuristic=False, proof="p", client=client.scheduler.address)
    with pytest.warns(UserWarning, match="the cluster failed"):
        result = solve(problem, method)
    assert result.lower_bound == result.loss == 25
    verify(problem, result, "p")
