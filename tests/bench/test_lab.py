from ermsolve.bench.job import Job
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Journal
from tests.bench.solvers import Delegating, Faulty, Honest, line


def test_a_series_ends_at_the_step_where_half_fail_and_the_others_go_on():
    def step(name, *solvers):
        return [Job(name, line(), solver, 5, seed) for seed, solver in enumerate(solvers)]

    good, bad = Honest(), Faulty("picky")
    ending = [step("a", good, good, bad), step("b", good, bad), step("c", good)]
    with Lab(Journal(), workers=2) as lab:
        lab.series([ending, [step("d", good), step("e", good)]])
    assert "".join(record["instance"] for record in lab.records) == "aaabbde"


def test_a_measurement_is_made_once_for_each_size_of_study(tmp_path):
    values = iter([1, 2, 3])

    def measured(quick):
        with Lab(Journal(tmp_path / "journal"), quick=quick) as lab:
            return lab.measure({"m": 10}, lambda: {"error": next(values)})["error"]

    assert [measured(True), measured(False), measured(True)] == [1, 2, 1]


def test_cpu_time_counts_a_solvers_child_processes():
    with Lab(Journal()) as lab:
        (record,) = lab.run([Job("line", line(), Delegating(), 60)])
    assert record["cpu_seconds"] > 0.15
