"""The study of cards, with its solvers' answers made up."""

import json
import subprocess

import numpy as np

import ermsolve
from ermsolve.bench.blocks import Finding
from ermsolve.bench.isolation import Worker
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Journal
from ermsolve.bench.studies import cards


def always_negative(_, job):
    if reason := job.solver.name == "fasterrisk" and job.solver.unsupported(job.problem):
        return {"status": "skipped", "reason": reason}
    found = {"mistakes": int((job.problem.y > 0).sum()), "seconds": 1.0, "details": {}}
    return found | {"status": "limit", "hypothesis": {"items": [], "threshold": "0.5"}}


def test_held_out_mistakes_are_on_the_other_rows_and_an_absent_peer_is_skipped(monkeypatch):
    monkeypatch.setattr(Worker, "run", always_negative)
    monkeypatch.delenv("FASTERRISK_PYTHON", raising=False)
    with Lab(Journal(), quick=True) as lab:
        cards.run(lab)
    first = lab.records[0]
    assert (first["rows"], first["test_rows"]) == (233, 100)
    assert first["mistakes"] + first["test_mistakes"] == 168  # the males
    findings = [block.text for block in cards.report(lab.records) if isinstance(block, Finding)]
    assert findings[0].startswith("Skipped fasterrisk: set FASTERRISK_PYTHON")


def test_the_peer_is_credited_with_its_best_score_at_its_best_threshold(monkeypatch):
    answer = subprocess.CompletedProcess([], 0, json.dumps([[[1.0, 0.0], [2.0, 3.0]], 0.5]))
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: answer)
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    problem = ermsolve.Problem(X, [0, 1, 0, 1], hypotheses=ermsolve.Cards())
    result = ermsolve.solve(problem, cards.FasterRisk("python3"))
    assert (result.mistakes, result.hypothesis.least) == (0, 3)
