"""The studies run against a made-up clock, so that their findings are known."""

import html
import json
import shutil

import pytest

from ermsolve.bench.isolation import Worker
from ermsolve.bench.profiles import ratios, shifted_mean
from ermsolve.cli import main

STUDIES = ["hardness", "dimension", "perceptron", "surrogates", "library"]


def made_up(_, job):
    m, d = job.problem.X.shape
    name = job.solver.name.partition(":")[0]
    if job.solver.name == "milp:pulp":
        return {"status": "crashed", "reason": "<script>alert(1)</script>"}
    laws = {"lp": 1e-6 * d**3, "milp": 1e-4 * 2**d}
    laws["cones"] = laws["milp"] if "family" in job.tags else 0.01
    seconds = 1e-7 * m**2 if "varied" in job.tags else laws.get(name, 0.01)
    mistakes = 6 if name == "hinge" else 3
    return {
        "status": "optimal" if seconds < job.time_limit else "limit",
        "stop": "finished",
        "seconds": min(seconds, job.time_limit),
        **{"mistakes": mistakes, "loss": mistakes, "lower_bound": 0, "optimal": True},
        "hypothesis": {"weights": ["0"] * d, "bias": "1"},
        "details": {"updates": 2, "nodes": 2**d},
        "history": [[seconds / 2, mistakes, 0]],
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Worker, "run", made_up)
        assert main(["bench", *STUDIES, "--quick", "--output", str(folder)]) == 0
    return folder


@pytest.mark.parametrize(
    "finding",
    [
        "The polynomial d^3.00 (typically off by a factor of 1.00) fits better",
        "cones on graphs: the exponential 2^d (typically off by a factor of 1.00) fits better",
        "cones takes a median of 0.1 s at m = 1,000, and is censored at m = 3,000.",
        "its time grows like m^2.00.",
        "The updates exceed (R/γ)² in none of",
        "the training error of logistic is on average 0.0 points above",
        # 3 more mistakes in 184, 90 and 129 training rows
        "the training error of hinge is on average 2.4 points above",
        "to milp:pulp (0.5 s, 0 of 6 solved)",
        "6 hung, crashed or ran out of memory",
    ],
)
def test_findings_follow_the_records(folder, finding):
    assert finding in html.unescape((folder / "report.html").read_text("utf-8"))


def test_the_page_stands_alone_and_keeps_text_as_text(folder):
    page = (folder / "report.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    figures = [len(list(folder.glob(f"figures/*.{kind}"))) for kind in ("svg", "png")]
    assert figures == [page.count("src="), page.count('src="data:')] == [8, 8]


def test_records_alone_give_the_same_figure(folder, tmp_path):
    (tmp_path / "records").mkdir()
    shutil.copy(folder / "records/hardness.jsonl", tmp_path / "records")
    assert main(["bench", "--redraw", "--output", str(tmp_path)]) == 0
    first, again = (place / "figures/hardness.svg" for place in (folder, tmp_path))
    assert first.read_bytes() == again.read_bytes()


def test_a_refuted_claim_fails_the_command_after_the_report(tmp_path, monkeypatch, capsys):
    def boastful(worker, job):
        return made_up(worker, job) | ({"lower_bound": 6} if job.solver.name == "hinge" else {})

    monkeypatch.setattr(Worker, "run", boastful)
    assert main(["bench", "surrogates", "--quick", "--output", str(tmp_path)]) == 1
    assert "refuted claims: hinge on" in capsys.readouterr().err
    assert "it claims a bound of 6" in (tmp_path / "report.html").read_text("utf-8")


def test_test_errors_are_counted_on_the_rows_left_out(folder):
    last = json.loads((folder / "records/surrogates.jsonl").read_text().splitlines()[-1])
    # Always positive is wrong on the negative half, and on the outliers from the other half.
    assert last["test_error"] == pytest.approx(0.5 + last["outliers"] / 2, abs=0.02)


def test_profiles_and_means_give_no_credit_for_a_fast_failure():
    runs = [("x", "a", "optimal", 0.9), ("x", "b", "wrong", 0.1), ("x", "c", "closed model", 1.9)]
    keys = ("instance", "solver", "status", "seconds")
    records = [dict(zip(keys, run, strict=True), time_limit=3.9, seed=0) for run in runs]
    assert ratios(records) == {"a": [1], "b": [float("inf")], "c": [2]}
    assert shifted_mean(records[:2]) == pytest.approx(1.9)


@pytest.mark.parametrize(("word", "message"), [("nope", "no study"), ("--redraw", "no records")])
def test_nothing_to_run_or_draw_is_refused(tmp_path, capsys, word, message):
    assert main(["bench", word, "--output", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err


def test_chosen_solvers_take_the_place_of_the_librarys_own(tmp_path, monkeypatch):
    monkeypatch.setattr(Worker, "run", made_up)
    solvers = ["--solvers", "cones,milp margin=0.01"]
    assert main(["bench", "--quick", *solvers, "--output", str(tmp_path)]) == 0
    (file,) = (tmp_path / "records").iterdir()
    names = {json.loads(line)["solver"] for line in file.read_text().splitlines()}
    assert names == {"cones", "milp margin=0.01"}
    assert "milp margin=0.01" in (tmp_path / "report.html").read_text("utf-8")
    assert main(["bench", "pac", *solvers, "--output", str(tmp_path)]) == 2
