import pytest

from ermsolve import read, solve
from ermsolve.core.hypothesis_class import classes
from ermsolve.tables.library import FOLDER, index

# These take too long to close here, so only the bounds of a short run are compared.
SLOW = {"bupa", "breast-cancer-wisconsin", "ionosphere", "tic-tac-toe"}


def test_the_index_lists_every_file():
    assert {path.stem for path in FOLDER.glob("*.csv")} == set(index())
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 2_000_000


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", index())
def test_the_index_agrees_with_the_solvers(name):
    entry = index()[name]
    problem = read(name, hypotheses=classes()[entry.get("class", "halfspace")]())
    assert problem.X.shape == (entry["rows"], entry["features"])
    assert entry["source"]
    assert entry["licence"]
    result = solve(problem, time_limit=1 if name in SLOW else 60, threads=1)
    assert result.lower_bound <= entry["best"] <= result.loss
    assert result.optimal or name in SLOW


def test_a_file_comes_before_an_instance_of_its_name(write, monkeypatch):
    monkeypatch.chdir(write("x,y\n1,a\n2,b\n", "iris").parent)
    assert read("iris").features == ("x",)
