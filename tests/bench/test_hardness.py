"""The hardness study, against made-up clocks."""

from pathlib import Path

import numpy as np
import pytest

from ermsolve.bench.blocks import Finding, Picture
from ermsolve.bench.isolation import Worker
from ermsolve.bench.lab import Lab, Overrides
from ermsolve.bench.records import Journal, grouped, read_records
from ermsolve.bench.studies import hardness
from ermsolve.bench.studies.hardness import design


def records_of(monkeypatch, hard, easy):
    def made_up(_, job):
        size = job.tags.get("flips", job.problem.X.shape[1])
        law = hard if job.tags["family"] in design.HARD else easy
        seconds = 0.01 + law(size) * (1 + job.seed / 20)
        nodes = round(100 * seconds) * (1 if job.label == design.WARM else 4)
        return {
            "status": "optimal" if seconds < job.time_limit else "limit",
            "seconds": min(seconds, job.time_limit),
            **{"mistakes": 3, "loss": 3, "details": {"nodes": nodes, "start_loss": 3}},
        }

    monkeypatch.setattr(Worker, "run", made_up)
    with Lab(Journal(), quick=True, overrides=Overrides(time_limit=5)) as lab:
        hardness.run(lab)
    return lab.records


def findings(records):
    return (block.text for block in hardness.report(records) if isinstance(block, Finding))


def doubling(d):
    return 1e-3 * 2.0**d


def test_an_exponential_beside_a_polynomial_is_reported_so(monkeypatch):
    records = records_of(monkeypatch, doubling, lambda d: 1e-4 * d**2)
    first, *others = findings(records)
    assert first.startswith("Noise slows even the best of these solvers: at d = 13")
    assert "Noise clearly slows 5 of the 5 solvers." in first
    assert "d^2.0 (interval within rounding) without noise, up to d = 48." in first
    assert "the exponential 2^d" in first
    assert any("It saves nodes." in text for text in others)
    assert others[-2].startswith("The limit stops each of these solvers on the random graphs.")
    for (family, _), runs in grouped(records, "family", "solver").items():
        assert (runs[-1]["status"] == "limit") == (family in design.HARD)


def test_a_closed_model_that_left_out_the_optimum_is_counted(monkeypatch):
    records = records_of(monkeypatch, lambda d: 99, lambda d: 0)
    records[-1].update(status="closed model", reason="auto attains 2, outside this model")
    records[-2].update(status="closed model")
    *_, last = findings(records)
    assert last.startswith("Of the 2 runs")
    assert "1 had a model that left out a better halfspace" in last


def test_a_control_that_is_as_steep_shows_no_cost_of_noise(monkeypatch):
    first = next(findings(records_of(monkeypatch, doubling, doubling)))
    assert first.startswith("These runs do not show that noise slows")
    assert "not clearly steeper with noise" in first


def test_a_steep_power_is_not_called_exponential(monkeypatch):
    first = next(findings(records_of(monkeypatch, lambda d: 1e-4 * d**5, lambda d: 1e-4 * d**2)))
    assert first.endswith("With noise, that power fits better than an exponential.")


@pytest.mark.parametrize("seconds", [0, 99])
def test_series_that_never_or_always_reach_the_limit_give_no_law(monkeypatch, seconds):
    sizes = {"dimensions": [2, 3], "flips": [0, 1], "vertices": [4]}
    monkeypatch.setattr(Lab, "sizes", lambda _, name, default: sizes[name])
    first, *_ = findings(records_of(monkeypatch, lambda d: seconds, lambda d: seconds))
    assert first.endswith("too short or too flat to compare how they grow.")


def test_each_control_differs_in_one_thing():
    noisy, separable = (design.instance(family, 5, seed=1) for family in ("noisy", "separable"))
    assert np.array_equal(noisy.X, separable.X)
    assert np.mean(noisy.y != separable.y) == design.NOISE
    graph, bipartite = (design.instance(family, 12, seed=1) for family in ("graph", "bipartite"))
    assert graph.X.shape == bipartite.X.shape == (12 + 18, 12)
    assert (bipartite.X[12:, :6].sum(axis=1) == 1).all()
    assert not (graph.X[12:, :6].sum(axis=1) == 1).all()


def test_stored_records_without_a_control_are_drawn_with_no_conclusion():
    records = read_records(Path(__file__).with_name("hardness_1.jsonl"))
    first, picture, *_ = hardness.report(records)
    assert "They do not show what noise costs" in first.text
    assert isinstance(picture, Picture)
