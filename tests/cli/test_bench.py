"""The studies run against a made-up clock, so that their findings are known."""

import csv
import html
import json
import shutil

import pytest

from ermsolve.bench.isolation import Worker
from ermsolve.bench.profiles import ratios, shifted_mean
from ermsolve.bench.records import read_records
from ermsolve.cli import main

STUDIES = ["dimension", "perceptron", "surrogates", "library"]


def made_up(_, job):
    m, d = job.problem.X.shape
    name = job.solver.name.partition(":")[0]
    if job.solver.name == "milp:pulp":
        return {"status": "crashed", "reason": "<script>alert(1)</script>"}
    seconds = 1e-7 * m**2 if "varied" in job.tags else 0.01
    mistakes = 6 if name == "hinge" else 3
    return {
        "status": "optimal" if seconds < job.time_limit else "limit",
        "stop": "finished",
        "seconds": min(seconds, job.time_limit),
        "cpu_seconds": min(seconds, job.time_limit) / 2,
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
        "cones takes a median of 0.1 s at m = 1,000, and reaches the limit at m = 3,000.",
        "its time fits m^2.0 (interval within rounding) better than it fits an exponential",
        "The updates exceed (R/γ)² in none of",
        "logistic has +0.0 (interval within rounding) in training error, which is higher on 0 of 6",
        # 3 more mistakes in 184, 90 and 129 training rows
        "hinge has +2.4 (+0.3 to +4.6) in training error, which is higher on 6 of 6",
        "to milp:pulp (0.4 s, 0 of 6 solved)",
        "6 failed in another way",
    ],
)
def test_findings_follow_the_records(folder, finding):
    assert finding in html.unescape((folder / "report.html").read_text("utf-8"))


def test_the_page_stands_alone_and_keeps_text_as_text(folder):
    page = (folder / "report.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    figures = [len(list(folder.glob(f"figures/*.{kind}"))) for kind in ("svg", "png", "pdf")]
    assert figures == [6, 6, 6]
    assert page.count("src=") == page.count('src="data:') == 6
    assert b"/Type3" not in (folder / "figures/dimension.pdf").read_bytes()


def test_the_csv_has_a_row_for_each_run(folder):
    with (folder / "records.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == sum(len(p.read_text().splitlines()) for p in folder.glob("records/*"))
    row = next(row for row in rows if row["instance"] == "m=1000 noise=0.1")
    assert (row["study"], row["noise"], row["details_nodes"]) == ("dimension", "0.1", "4")
    assert float(row["seconds"]) == 2 * float(row["cpu_seconds"])


def test_flags_set_the_seeds_the_limit_and_the_sizes(tmp_path, monkeypatch):
    monkeypatch.setattr(Worker, "run", made_up)
    flags = ["--seeds", "2", "--time-limit", "20", "--rows", "50,20"]
    assert main(["bench", "dimension", *flags, "--output", str(tmp_path)]) == 0
    runs = read_records(tmp_path / "records/dimension.jsonl")
    assert {(run["seed"], run["time_limit"]) for run in runs} == {(0, 20), (1, 20)}
    assert {run["rows"] for run in runs if run["varied"] == "rows"} == {20, 50}
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "CPU time is 50% of wall time. The machine was busy" in page


def test_records_alone_give_the_same_figure(folder, tmp_path):
    (tmp_path / "records").mkdir()
    shutil.copy(folder / "records/dimension.jsonl", tmp_path / "records")
    assert main(["bench", "--redraw", "--output", str(tmp_path)]) == 0
    first, again = (place / "figures/dimension.svg" for place in (folder, tmp_path))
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


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("nope", "no study"),
        ("--redraw", "no records"),
        ("--redraw --seeds 3", "leave out --seeds"),
        ("--seeds 0", "--seeds must be"),
        ("--time-limit nan", "--time-limit must be"),
        ("pac --seeds 3", "studies that time solvers"),
        ("hardness --rows 10", "--rows is for a run of the study dimension"),
        ("--flips 2,61", "from 0 to 60, not 61"),
    ],
)
def test_what_cannot_be_run_or_drawn_is_refused(tmp_path, capsys, words, message):
    assert main(["bench", *words.split(), "--output", str(tmp_path)]) == 2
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
