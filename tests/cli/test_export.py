import json
import subprocess

import highspy
import pyscipopt
import pytest

from ermsolve.cli import main
from ermsolve.programs.backends.pulp_ import _CBC
from tests.samples import TRAP_OPTIMA, TRAPS


def by_highs(path):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    assert highs.readModel(str(path)) == highspy.HighsStatus.kOk
    highs.run()
    assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    highs.writeSolution(str(path.with_name("answer")), 0)
    return highs.getObjectiveValue()


def by_scip(path):
    scip = pyscipopt.Model()
    scip.hideOutput()
    scip.readProblem(str(path))
    scip.optimize()
    assert scip.getStatus() == "optimal"
    scip.writeBestSol(str(path.with_name("answer")))
    return scip.getObjVal()


def by_cbc(path):
    answer = path.with_name("answer")
    answer.unlink(missing_ok=True)  # a recent CBC would append to it
    subprocess.run([_CBC, path, "-solve", "-solution", answer], check=True, capture_output=True)
    status, *_, value = answer.read_text().splitlines()[0].split()
    assert status == "Optimal"
    return float(value)


def optimum(path):
    """What every solver finds in the file, with its own reader."""
    value, *others = (read(path) for read in [by_highs, by_scip] + [by_cbc] * bool(_CBC))
    path.with_name("answer").unlink()
    assert others == pytest.approx([value] * len(others), abs=1e-5)
    return value


@pytest.mark.parametrize("suffix", [".mps", ".lp"])
@pytest.mark.parametrize("name", ["xor.csv", "alternating_line.csv", "lp_offset_nonsep.csv"])
def test_each_solver_reads_the_file_to_the_same_objective(tmp_path, name, suffix):
    path = tmp_path / f"model{suffix}"
    assert main(["export", str(TRAPS / name), "--output", str(path)]) == 0
    assert optimum(path) == pytest.approx(TRAP_OPTIMA[name])
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", [".mps", ".lp"])
@pytest.mark.parametrize(
    ("words", "loss"),
    [
        (["--formulation", "lp"], 0),
        (["--nonnegative", "end", "--integer-weights", "2", "--option", "two_way=true"], 1),
        (["--no-bias", "--max-features", "0"], 3),
        (["--max-features", "1", "--max-false-positives", "0", "--nonnegative", "end"], 1),
    ],
)
def test_options_reach_the_file_and_names_do_not(tmp_path, capsys, words, loss, suffix):
    data, path = tmp_path / "data.csv", tmp_path / f"model{suffix}"
    data.write_text("end,evil\x1b[2J ENDATA,label\n1,5,b\n2,5,a\n3,5,a\n")
    assert main(["export", str(data), "--output", str(path), *words]) == 0
    assert optimum(path) == pytest.approx(loss)
    assert "evil" not in path.read_text()
    assert r"w_1 is the weight of evil\x1b[2J ENDATA" in capsys.readouterr().out


def test_an_unknown_suffix_is_refused(tmp_path, capsys):
    assert main(["export", str(TRAPS / "xor.csv"), "--output", str(tmp_path / "m.txt")]) == 2
    assert ".mps or .lp" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".mps", ".lp"])
@pytest.mark.parametrize("word", ["--class=box", "--class=conjunction", "--formulation=cover"])
def test_other_programs_are_read_alike(tmp_path, word, suffix):
    path = tmp_path / f"model{suffix}"
    assert main(["export", "xor", "--output", str(path), word]) == 0
    assert optimum(path) == pytest.approx(1)


@pytest.mark.parametrize("suffix", [".mps", ".lp"])
@pytest.mark.parametrize("solve", [by_highs, by_scip] + [by_cbc] * bool(_CBC))
@pytest.mark.parametrize(
    ("flags", "mistakes"),
    [([], 1), (["--integer-weights", "1"], 3), (["--class", "card", "--items", "1"], 3)],
)
def test_a_solution_file_comes_home(tmp_path, capsys, flags, mistakes, solve, suffix):
    data, model, saved = tmp_path / "data.csv", tmp_path / f"model{suffix}", tmp_path / "r.json"
    rows = ["00n", "10n", "01n", "02n", "03n", "04y", "12y", "20y", "11n", "05y", "13n", "21y"]
    data.write_text("a,b,label\n" + "".join(f"{a},100{b}.5,{y}\n" for a, b, y in rows))
    assert main(["solve", str(data), "--json", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["mistakes"] == mistakes
    assert main(["export", str(data), "--output", str(model), *flags]) == 0
    solve(model)
    assert (
        main(["decode", str(data), str(tmp_path / "answer"), "--output", str(saved), *flags]) == 0
    )
    result = json.loads(saved.read_text())
    assert (result["mistakes"], result["lower_bound"]) == (mistakes, 0)
    stated = "Objective_bound" in (tmp_path / "answer").read_text()  # only by a recent HiGHS
    assert result["model_bound"] == (mistakes if stated else None)
    assert main(["verify", str(data), str(saved)]) == 0
    assert not capsys.readouterr().err


def test_a_solution_of_another_model_is_refused(tmp_path, capsys):
    model, answer = tmp_path / "model.mps", str(tmp_path / "answer")
    assert main(["export", "xor", "--output", str(model)]) == 0
    by_highs(model)
    for words, message in [
        (["and", answer], "does not satisfy"),
        (["xor", answer, "--class", "card"], "does not satisfy"),
        (["xor", str(model)], "gives no variable"),
    ]:
        assert main(["decode", *words]) == 2
        assert message in capsys.readouterr().err
