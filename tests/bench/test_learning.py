import pytest

from ermsolve.bench.blocks import Finding, Picture
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Journal
from ermsolve.bench.studies import overfitting, pac
from ermsolve.bench.tables import tidy


def reported(study):
    with Lab(Journal(), quick=True) as lab:
        study.run(lab)
    blocks = list(study.report(lab.records))
    assert {Finding, Picture} <= set(map(type, blocks))
    return lab.records


def test_true_errors_fall_and_keep_their_bounds():
    records = reported(pac)
    for record in records:
        for delta, bound in record["bounds"]:
            assert sum(error > bound for error in record["excess"]) <= delta * record["draws"]
    table = tidy({"pac": records})
    column = table.header.index("excess")
    assert [row[column] for row in table.rows] == [e for r in records for e in r["excess"]]
    assert all(max(record["excess"]) < 0.03 for record in records if record["rows"] > 2000)


def test_training_errors_fall_with_the_degree_and_memorising_fails():
    *records, memory, control = reported(overfitting)
    for series in (records[:10], records[10:]):
        for errors in zip(*(record["training"] for record in series), strict=True):
            assert list(errors) == sorted(errors, reverse=True)
    assert sum(records[9]["test"]) > sum(records[3]["test"])
    assert memory["training"] == [0]
    assert memory["test"][0] == pytest.approx(0.5, abs=0.02)
    assert control["test"][0] < 0.05
