import sys
from importlib.metadata import version

import pytest

from ermsolve.cli import main


@pytest.mark.parametrize(
    ("words", "mend"),
    [
        ("solve iris --class boxes", "see ermsolve solve --help"),
        ("solve iris --timeout 5", "--timeout 5; see ermsolve solve --help"),
        ("solve iris --time 5", "did you mean --time-limit?"),
        ("solve iris --time_limit=5", "did you mean --time-limit?"),
        ("solve iris --ouput r.json", "did you mean --output?"),
        ("compare iris --solver cones", "did you mean --solvers?"),
        ("generate flips --row 3", "--rows?); see ermsolve generate flips --help"),
        ("solve iris --features petal_length petal_width", "write a list as a,b"),
        ("solve --one-hot iris", "put it before --one-hot"),
        ("--quick", "see ermsolve --help"),
        ("--json solve iris", "arguments: --json;"),
        *[("theory shatter 0,0 -1,1", "put -- before negative points")]
        * (sys.version_info < (3, 14)),
        ("theory shatter 0,0 1", "differ in length"),
        ("solve iris.csv", "did you mean the instance iris?"),
        ("solve iris --class polygon", "--features"),
        ("solve xor --ignore x1,x2", "keep one"),
    ],
)
def test_a_slip_gets_one_line_with_its_mend(words, mend, capsys):
    try:
        status = main(words.split())
    except SystemExit as stop:
        status = stop.code
    (line,) = capsys.readouterr().err.splitlines()
    assert status == 2
    assert mend in line


@pytest.mark.parametrize(("command", "choice"), [("generate", "flips"), ("theory", "shatter")])
def test_a_bare_command_lists_its_choices(command, choice, capsys):
    with pytest.raises(SystemExit):
        main([command])
    assert choice in capsys.readouterr().out


def test_a_back_end_is_named_after_a_colon_only(capsys):
    assert main(["solve", "xor", "--solver", "milp", "--option", "backend=scip"]) == 2
    assert "its options are margin, indicators" in capsys.readouterr().err


def test_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"ermsolve {version('ermsolve')}\n"


@pytest.mark.parametrize("command", ["solve", "separation", "theory margin"])
@pytest.mark.parametrize("cell", ["east", "<1"])
def test_a_class_is_advised_only_where_it_is_taken(command, cell, write, capsys):
    other = "west" if cell == "east" else 7
    path = write(f"x,y\n{cell},0\n{other},1\n{cell},1\n{other},0\n")
    assert main([*command.split(), str(path)]) == 2
    assert ("--class card" in capsys.readouterr().err) == (command == "solve")


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("solve xor --output r.html", "convert it with ermsolve deploy"),
        ("evaluate xor --output r.sql", "convert it with ermsolve deploy"),
        ("predict r.json xor --output p.xlsx", "end its name in .csv"),
    ],
)
def test_an_output_is_not_written_under_the_name_of_another_format(
    words, advice, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert main(words.split()) == 2
    assert advice in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
