"""Studies on a real scheduler and worker processes, on loopback."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from ermsolve import InputError, Solver, compare, generate, solver
from ermsolve.bench.records import read_records
from ermsolve.cli import main
from tests.bench.solvers import Faulty, Honest, line
from tests.cluster import until

pytest.importorskip("distributed")


def test_hard_limits_hold_and_spare_the_workers(client):
    before = client.run(os.getpid)
    solvers = {fault: Faulty(fault) for fault in ["hangs", "greedy", "dies"]} | {"a": Honest()}
    records = compare(line(), solvers, time_limit=0.1, memory_limit=64, client=client).records
    assert [r["status"] for r in records] == ["hung", "out of memory", "crashed", "optimal"]
    assert client.run(os.getpid) == before
    assert records[-1]["details"]["process"] not in [os.getpid(), *before.values()]


def test_the_command_sends_the_rows_and_resumes(client, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text("x,label\n1,a\n2,b\n3,a\n4,b\n")
    words = ["compare", "rows.csv", "--class", "stump", "--solvers", "auto", "--records", "runs"]
    for _ in range(2):
        assert main([*words, "--scheduler", client.scheduler.address]) == 0
    [record] = read_records("runs")
    assert (record["mistakes"], record["status"], record["threads"]) == (1, "optimal", 1)
    assert main([*words, "--threads", "1"]) == 0
    assert len(read_records("runs")) == 2  # a cluster's time is not this machine's


def test_a_record_names_the_machine_of_its_run(client, monkeypatch):
    monkeypatch.setattr("ermsolve.bench.records.environment", lambda: {"cpu": "the caller's"})
    [record] = compare(line(), Honest(), client=client).records
    assert record["cpu"] != "the caller's"


SCRIPT = """
import sys, ermsolve
from tests.bench.solvers import Logging, line
done = ermsolve.compare(line(), Logging(sys.argv[1]), seed=2, time_limit=None, client=sys.argv[2])
print(done.interrupted, len(done.records))
"""


@pytest.mark.parametrize(("how", "said"), [(signal.SIGINT, b"True 0\n"), (signal.SIGKILL, b"")])
def test_no_run_outlives_its_caller(client, tmp_path, how, said):
    command = [sys.executable, "-c", SCRIPT, tmp_path, client.scheduler.address]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as study:
        log = tmp_path / "log"
        run = psutil.Process(int(until(lambda: log.exists() and log.read_text()).split()[1]))
        study.send_signal(how)
        assert study.communicate(timeout=60)[0] == said
    until(lambda: not run.is_running())


def test_a_worker_killed_mid_run_costs_no_record(client, tmp_path):
    note, exact = tmp_path / "stalled", solver("cones")

    class Stalling(Solver):
        """Stalls in its first run of seed 1, and names the Dask worker above it."""

        def load(self, problem):
            exact.load(problem)

        def claim(self, problem, run):
            if run.seed == 1 and len(problem.y) == 30 and not note.exists():
                note.write_text(str(os.getppid()))
                time.sleep(600)
            return exact.claim(problem, run)

    problems = {f"{m} rows": generate.flips(m, 2, seed=m) for m in (20, 30, 40)}
    options = {"repeats": 3, "records": tmp_path / "runs", "client": client}
    with ThreadPoolExecutor(1) as pool:
        study = pool.submit(compare, problems, Stalling(), **options)
        doomed = int(until(lambda: note.exists() and note.read_text()))
        assert doomed in client.run(os.getpid).values()
        os.kill(doomed, signal.SIGKILL)
        records = study.result().records

    def outcomes(records):
        return [(r["instance"], r["seed"], r["mistakes"], r["status"]) for r in records]

    local = outcomes(compare(problems, exact, repeats=3, threads=1).records)
    assert {status for *_, status in local} == {"optimal"}
    assert outcomes(records) == sorted(outcomes(read_records(tmp_path / "runs"))) == local
    assert len(client.nthreads()) == 1


def test_dask_is_needed_only_with_a_scheduler(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["bench", "--scheduler", "inproc://unused", "--output", str(tmp_path)]) == 2
    assert "pip install 'dask[distributed]'" in capsys.readouterr().err
    assert compare(line(), Honest()).records[0]["status"] == "optimal"


@pytest.mark.parametrize("address", ["", 3, "nonsense://127.0.0.1"])
def test_what_is_no_cluster_is_refused(address):
    with pytest.raises(InputError, match="address"):
        compare(line(), Honest(), client=address)
