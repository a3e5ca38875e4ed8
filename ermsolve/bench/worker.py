"""A job, in the process that runs it."""

import os
import pickle
import signal
import time
from collections.abc import Callable

from ermsolve.basics.errors import InputError, NoSolution, RefutedClaim
from ermsolve.bench.isolation import children_cpu_seconds, hard_limit, resident
from ermsolve.bench.job import Job
from ermsolve.bench.records import Record, line
from ermsolve.core.result import Result
from ermsolve.files.results import to_json
from ermsolve.solvers import solve, suited


def run(say: Callable[[str], None], pickled: bytes) -> str:
    """Answer twice, in JSON: when the solver is loaded and the clock starts, and at the end."""

    def measured(record: Record) -> str:
        return line(record | {"resident": resident(os.getpid())})

    return measured(_outcome(pickled, lambda: say(measured({}))))


def _outcome(pickled: bytes, starting: Callable[[], None]) -> Record:
    refusal = "skipped"
    try:
        job: Job = pickle.loads(pickled)
        method = suited(job.solver, job.problem)
        if reason := method.unsupported(job.problem):
            return {"status": "skipped", "reason": reason}
        started = time.perf_counter()
        method.load(job.problem)
        load_seconds = time.perf_counter() - started
        starting()
        # Built-in solvers may find an instance too large only once they have begun.
        if not type(method).__module__.startswith("ermsolve."):
            refusal = "crashed"
        _alarm(min(2 * hard_limit(job.time_limit), 2**30))
        children, own = children_cpu_seconds(), time.process_time()
        result = solve(
            job.problem, job.solver, time_limit=job.time_limit, threads=job.threads, seed=job.seed
        )
        cpu_seconds = time.process_time() - own + max(children_cpu_seconds() - children, 0)
        return _keys(result) | {"cpu_seconds": cpu_seconds, "load_seconds": load_seconds}
    except RefutedClaim as error:
        return {"status": "wrong", "reason": str(error)}
    except NoSolution as error:
        return {"status": "no solution", "reason": str(error)}
    except InputError as error:
        return {"status": refusal, "reason": str(error)}
    except MemoryError:
        return {"status": "out of memory", "reason": "an allocation failed"}
    except Exception as error:
        return {"status": "crashed", "reason": f"{type(error).__name__}: {error}"}
    finally:
        _alarm(0)


def _alarm(seconds: float) -> None:
    """If the parent is killed, only a signal ends a solver that holds the interpreter's lock."""
    if hasattr(signal, "alarm"):
        signal.alarm(round(seconds))


def _keys(result: Result) -> Record:
    if result.optimal:
        status = "optimal"
    elif result.stop == "finished" and result.model_bound is not None:
        status = "closed model"
    else:
        status = result.stop
    try:
        keys = to_json(result)
    except InputError:  # a class of Python functions has no JSON form
        keys = to_json(result, numbers_only=True)
    build = result.details.get("build_seconds", 0)
    return keys | {
        "status": status,
        "build_seconds": build,
        "solve_seconds": result.seconds - build,
        "history": result.history,
    }
