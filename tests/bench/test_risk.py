"""The study of risk scores, with its peers' answers made up."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import ermsolve
from ermsolve.bench import worker
from ermsolve.bench.blocks import Finding
from ermsolve.bench.isolation import Worker
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Journal
from ermsolve.bench.studies import peers, risk


def test_peers_are_refitted_and_all_are_tested_on_the_other_rows(monkeypatch):
    def answer(_, problem):
        asked = peers.questions(problem)
        return asked, np.eye(len(asked.asked), dtype=int)[:4], 500

    def here(_, job):
        if reason := job.solver.unsupported(job.problem):
            return {"status": "skipped", "reason": reason}
        results.append(ermsolve.solve(job.problem, job.solver, threads=1))
        return worker._keys(results[-1])

    results = []
    monkeypatch.setattr(peers.Peer, "pool", answer)
    monkeypatch.setattr(Worker, "run", here)
    monkeypatch.setenv("FASTERRISK_PYTHON", "python3")
    monkeypatch.delenv("IMODELS_PYTHON", raising=False)
    with Lab(Journal(), quick=True) as lab:
        risk.run(lab)
    whole = ermsolve.read("mammographic", hypotheses=ermsolve.RiskScores())
    test = whole.take(np.random.default_rng(0).permutation(830)[581:])
    for record, result in zip(lab.records[:2], results, strict=True):
        risks = result.hypothesis.risks(test.X)
        assert record["log_loss"] == pytest.approx(log_loss(test.y, risks))
        assert record["auc"] == pytest.approx(roc_auc_score(test.y, risks))
    findings = [block.text for block in risk.report(lab.records) if isinstance(block, Finding)]
    assert findings[0].startswith("Skipped imodels: set IMODELS_PYTHON")
    assert "its training loss is higher on 1 and lower on 0" in findings[-1]
