"""No file that a command writes holds the cells of a column that its rule does without."""

import shutil
from pathlib import Path

import pytest

from ermsolve.cli import main

NAMES = Path(__file__).parents[1] / "tables" / "scoring" / "names.csv"
SAVED = "--output r.json --checkpoint c --plot p.svg"


@pytest.mark.parametrize(
    "words",
    [
        f"solve --class card --items 1 {SAVED}",
        f"solve --one-hot --max-features 1 --proof p {SAVED}",
        "solve --one-hot --max-features 0 --output r.json --plot p.svg",
        "compare --class card --items 1 --solvers auto --records r.jsonl",
        "ambiguity --class card --items 1 --json --plot p.svg",
    ],
)
def test_unused_names_stay_in_the_data(words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command, *flags = words.split()
    assert main([command, shutil.copy(NAMES, "data"), *flags]) == 0
    assert len(files := set(Path().iterdir()) - {Path("data")}) > 0
    assert [path.name for path in files if b"Person" in path.read_bytes()] == []
    assert "--json" not in flags or "Person" not in capsys.readouterr().out
