import csv
import io
import signal
import subprocess
import sys
import threading
import time
from fractions import Fraction

import psutil
import pytest

from ermsolve import Claim, Finite, Halfspace, Halfspaces, InputError, Problem, Solver, compare
from ermsolve.bench.compare import Comparison, named_problems
from ermsolve.bench.job import Job, _solver_hash
from ermsolve.bench.records import read_records
from ermsolve.core.fingerprints import for_records
from tests.bench.solvers import Faulty, Honest, Logging, line

FAULTS = ["picky", "narrow", "false bound", "false loss", "raises", "dies", "greedy", "hangs"]


@pytest.fixture(scope="module")
def comparison():
    solvers = {fault: Faulty(fault) for fault in FAULTS} | {"a": Honest(), "b": Honest(1)}
    return compare({"line": line()}, solvers, time_limit=0.1, memory_limit=64)


@pytest.fixture(scope="module")
def by_solver(comparison):
    return {record["solver"]: record for record in comparison.records}


@pytest.mark.parametrize(
    ("solver", "status", "reason"),
    [
        ("picky", "skipped", "it is picky"),
        ("narrow", "closed model", "a attains 0, outside this model"),
        ("false bound", "wrong", "it claims a bound of 3, but a attains 0"),
        ("false loss", "wrong", "faulty claims a loss of 0, but it is 3"),
        ("raises", "crashed", "RuntimeError: boom"),
        ("dies", "crashed", "its process ended with signal 9"),
        ("greedy", "out of memory", "it took more than 64 MB"),
        ("hangs", "hung", "it was killed after 2.12 s without an answer"),
        ("a", "optimal", None),
        ("b", "finished", None),
    ],
)
def test_each_fault_costs_one_record_that_names_it(by_solver, solver, status, reason):
    record = by_solver[solver]
    assert (record["status"], record["reason"]) == (status, reason)
    assert record["optimal"] == (status == "optimal")


def test_memory_counts_child_processes():
    [record] = compare(line(), Faulty("greedy child"), memory_limit=64).records
    assert (record["status"], record["memory_mb"] > 64) == ("out of memory", True)


def test_sound_runs_share_a_process(by_solver):
    assert by_solver["a"]["details"]["process"] == by_solver["b"]["details"]["process"]
    assert not psutil.pid_exists(by_solver["a"]["details"]["process"])


def test_a_record_says_what_ran_and_where(by_solver):
    record = by_solver["b"]
    assert (record["instance"], record["options"], record["seed"]) == ("line", {"bias": 1}, 0)
    assert (record["mistakes"], record["hypothesis"]["bias"]) == (1, "1")
    assert record["data_hash"] == for_records(line())
    assert record["cpu"]
    assert "numpy" in record["versions"]


def test_a_refuted_run_is_never_shown_as_a_fast_one(comparison):
    rows = {row["solver"]: row for row in csv.DictReader(io.StringIO(comparison.to_csv()))}
    assert rows["false bound"]["seconds"] == rows["false bound"]["bound"] == ""
    assert float(rows["a"]["seconds"]) > 0


def test_repeats_give_medians_and_one_failure_spoils_them(by_solver):
    runs = [by_solver["a"] | {"seconds": seconds} for seconds in (9.0, 1.0, 2.0)]
    assert Comparison(runs).to_csv().splitlines()[1].startswith("line,a,0,0,2.0,")
    spoilt = Comparison([*runs, by_solver["raises"] | {"solver": "a"}]).to_csv()
    assert spoilt.splitlines()[1] == 'line,a,,,,,"3 optimal, 1 crashed: RuntimeError: boom"'


def test_names_stay_text_in_every_table(by_solver):
    names = ["=1+1", "<script>", "[a_b]&\x1b"]
    tables = Comparison([by_solver["a"] | {"instance": name} for name in names])
    assert "\n'=1+1," in tables.to_csv()
    assert "<script>" not in tables._repr_html_()
    assert r"{}[a\_b]\&\textbackslash{}x1b" in tables.to_latex()
    assert "\x1b" not in str(tables)


def test_records_are_reused_only_for_the_same_data_and_solver(tmp_path):
    def local(bias):
        class Mine(Solver):  # like a notebook's class, it cannot be imported
            def __init__(self):
                self.bias = bias

            def claim(self, problem, run):
                return Claim(Halfspace([1], self.bias))

        return Mine()

    path = tmp_path / "records.jsonl"
    first = compare({"x": line()}, [local(0)], records=path).records
    assert compare({"x": line()}, [local(0)], records=path, time_limit=60.0).records == first
    assert compare({"x": line(8)}, [local(0)], records=path).records[0]["rows"] == 8
    assert compare({"x": line()}, [local(1)], records=path).records[0]["mistakes"] == 1
    assert len(read_records(path)) == 3


def test_a_class_of_functions_can_be_compared():
    kind = Finite([lambda row: row[0] > 1, lambda row: row[0] > 0])
    [record] = compare(line().over(kind), ["direct"]).records
    assert (record["status"], record["mistakes"], record["hypothesis"]) == ("optimal", 0, None)


def test_a_solver_is_known_by_its_code_and_not_by_its_place():
    def known_as(place, size=1, step=1):
        names = {"Solver": Solver}
        text = f"class A(Solver):\n size = {size}\n def claim(self): return lambda: {step}"
        exec(compile("\n" * len(place) + text, place, "exec"), names)
        return Job("x", line(), names["A"](), 1).describe()["solver_hash"]

    assert known_as("cell") == known_as("another cell")
    assert len({known_as("cell"), known_as("cell", size=2), known_as("cell", step=2)}) == 3


def test_the_hash_covers_rows_labels_weights_and_class():
    X, y = [[0.0], [1.0]], [0, 1]
    problems = [
        Problem(X, y),
        Problem([[0.0], [2.0]], y),
        Problem(X, y[::-1]),
        Problem(X, y, sample_weight=[1, 2]),
        Problem(X, y, sample_weight=[2, 2]),
        Problem(X, y, sample_weight=[1, Fraction(1, 10**30)]),
        Problem(X, y, hypotheses=Halfspaces(bias=False)),
    ]
    assert len(set(map(for_records, problems))) == len(problems)


SCRIPT = """
import sys, ermsolve
from tests.bench.solvers import Logging, line
done = ermsolve.compare(line(), Logging(sys.argv[1]), repeats=4, records=sys.argv[1] + "/records")
print(done.interrupted, len(done.records))
"""


def stalled_study(folder):
    """A study in its third run, and the process of that run."""
    study = subprocess.Popen([sys.executable, "-c", SCRIPT, folder], stdout=subprocess.PIPE)
    log = folder / "log"
    while not log.exists() or log.read_text().count("\n") < 3:
        assert study.poll() is None
        time.sleep(0.02)
    return study, psutil.Process(int(log.read_text().split()[-1]))


def test_a_killed_study_resumes_with_nothing_lost_or_repeated(tmp_path):
    study, worker = stalled_study(tmp_path)
    study.kill()
    study.communicate()
    worker.wait(30)
    path = tmp_path / "records"
    before = read_records(path)
    path.write_bytes(path.read_bytes() + path.read_bytes()[:40])  # a torn last line
    (tmp_path / "go").touch()

    records = compare(line(), Logging(str(tmp_path)), repeats=4, records=path).records
    assert records[:2] == before
    assert read_records(path) == records
    assert (tmp_path / "log").read_text().split()[::2] == ["0", "1", "2", "2", "3"]


def test_ctrl_c_returns_the_finished_runs_and_blames_no_solver(tmp_path):
    study, worker = stalled_study(tmp_path)
    study.send_signal(signal.SIGINT)
    assert study.communicate()[0].split() == [b"True", b"2"]
    assert len(read_records(tmp_path / "records")) == 2
    assert not worker.is_running()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"repeats": 0}, "repeats"),
        ({"time_limit": -1}, "time limit"),
        ({"memory_limit": float("nan")}, "memory limit"),
        ({"solvers": []}, "no solver"),
        ({"solvers": ["nonesuch"]}, "no solver 'nonesuch'"),
        ({"solvers": [Honest(), Honest(1)]}, "given twice"),
        ({"solvers": [Honest(threading.Lock())]}, "cannot be sent"),
        ({"instances": [3]}, "Problem or a path"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        compare(**{"instances": line(), "solvers": [Honest()]} | arguments)


def test_a_folder_gives_its_tables_and_names_what_it_leaves_out(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n0,0\n1,1\n")
    (tmp_path / "notes.txt").write_text("")
    with pytest.warns(UserWarning, match=r"left out .*notes\.txt"):
        assert list(named_problems([tmp_path, "xor"])) == [str(tmp_path / "a.csv"), "xor"]


def test_a_solver_that_has_begun_is_never_skipped():
    faults = {"no solution": "no solution", "no claim": "no solution", "bad input": "crashed"}
    records = compare([line()], {fault: Faulty(fault) for fault in faults}).records
    assert {record["solver"]: record["status"] for record in records} == faults


def test_a_solver_whose_code_has_a_constant_slice_gets_a_hash():
    class First(Solver):
        def claim(self, problem, run):
            return problem.X[:1]

    class Second(Solver):
        def claim(self, problem, run):
            return problem.X[:2]

    assert _solver_hash(First()) != _solver_hash(Second())
