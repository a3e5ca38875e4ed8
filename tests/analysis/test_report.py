import base64
import shlex
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ermsolve
from ermsolve.cli import main

NASTY = '</pre><script>alert("$x$")</script>'


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({NASTY: rng.choice([NASTY, "plain"], 90), "x": rng.normal(size=90)})
    frame["name"] = [f"person{i}" for i in range(90)]
    frame["<y>"] = np.where(
        frame.x + 2 * (frame[NASTY] == NASTY) > rng.normal(1, 1, 90), "<b>", "n"
    )
    frame.to_csv("t.csv", index=False)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path(path).read_text(encoding="utf-8"))
        self.text = "".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def starting(self, words):
        return next(text for text in self.texts if text.startswith(words))


@pytest.mark.parametrize("kind", ["card", "risk"])
def test_the_report_is_whole_in_itself_and_holds_only_text_and_no_row(kind):
    words = ["t.csv", "--class", kind, "--ignore", "name", "--positive", "<b>", "--threads", "1"]
    assert main(["solve", *words, "--items", "1", "--output", "old.json"]) == 0
    words += ["--items", "1-2", "--against", "old.json", "--by", NASTY, "--report", "r.html"]
    assert main(["evaluate", *words]) == 0
    page = Page("r.html")
    assert "script" not in dict(page.tags)
    assert f"{NASTY} is " in page.text
    assert "“<y> is <b>”" in page.text
    assert "person" not in page.text
    assert not any(repr(x)[:9] in page.text for x in pd.read_csv("t.csv").x)
    for part in "Proven optimal", "The bound holds", "Ours less given", "PPV", "Folds with it":
        assert part in page.text
    addresses = [own[key] for _, own in page.tags for key in ("src", "href") if key in own]
    assert all(address.startswith("data:") for address in addresses)
    files = {own["download"]: own["href"] for tag, own in page.tags if tag == "a"}
    assert len(files) == 8
    assert base64.b64decode(files["roc.pdf"].partition(",")[2]).startswith(b"%PDF")
    assert b"<svg" in base64.b64decode(files["calibration.svg"].partition(",")[2])
    assert shlex.split(page.starting("ermsolve evaluate")) == ["ermsolve", "evaluate", *words]


def test_the_python_that_a_report_shows_repeats_it():
    kind = ermsolve.RiskScores(items=2, item_cost=0.5, require=["x"])
    problem = ermsolve.read("t.csv", hypotheses=kind, ignore="name", class_weight="balanced")
    found = ermsolve.evaluate(problem, folds=3, seed=4, by=NASTY, threads=1)
    found.report("r.html")
    exec(Page("r.html").starting("import ermsolve"), names := {})
    assert str(names["found"]) == str(found)
    assert [len(ermsolve.plot(problem, found).axes), len(found.figures())] == [2, 3]


@pytest.mark.parametrize(
    "flags",
    [
        "--features x --class stump",
        "--features x --solver logistic --test t.csv",
        "--features x --class multiclass --solver hinge",
        "--features x --class card --items 0",
        "--features x --class risk --items 1-2 --time-limit 0",
    ],
)
def test_any_evaluation_has_a_report(flags):
    assert main(["evaluate", "t.csv", *flags.split(), "--report", "r.html"]) == 0
    assert "There are 90 rows" in Page("r.html").text


@pytest.mark.parametrize("flags", ["--report t.csv", "--report r.pdf", "--report no/r.html"])
def test_a_bad_place_for_the_report_is_refused_first(flags, capsys):
    assert main(["evaluate", "t.csv", *flags.split()]) == 2
    assert not capsys.readouterr().out


@pytest.mark.parametrize("values", [(0, 1), (-2, 3), (False, True)])
def test_a_column_of_two_values_is_summarised_by_the_commoner(values):
    X = pd.DataFrame({"x": [values[0]] * 30 + [values[1]] * 10})
    problem = ermsolve.Problem(X, [0, 1] * 20, hypotheses=ermsolve.Cards(items=1))
    ermsolve.evaluate(problem, folds=2, threads=1).report("r.html")
    assert f"2 values; {str(values[0]).lower()} in 75" in Page("r.html").text
