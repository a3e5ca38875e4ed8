"""A real scheduler and workers on loopback, each in an empty folder of its own."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def until(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


@contextmanager
def dask(folder, *words):
    folder.mkdir()
    variables = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "TMPDIR": str(folder)}
    command = [sys.executable, "-m", "dask", *words, *LOOPBACK]
    with subprocess.Popen(command, cwd=folder, env=variables) as process:
        try:
            yield process
        finally:
            process.kill()


def worker(folder, address):
    return dask(folder, "worker", address, "--nthreads", "1", "--no-nanny")


@contextmanager
def two_workers(folder):
    distributed = pytest.importorskip("distributed")
    file = folder / "scheduler.json"
    with ExitStack() as stack:
        stack.enter_context(dask(folder / "s", "scheduler", "--port=0", "--scheduler-file", file))
        until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for name in "ab":
            stack.enter_context(worker(folder / name, address))
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client
