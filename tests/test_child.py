"""A child process takes the programs that it started with it."""

import os
import subprocess
import sys
import time

import psutil

from ermsolve.runtime.child import Child
from ermsolve.runtime.run import Run


def test_without_process_groups_as_on_windows(monkeypatch):
    def start():
        return subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"]).pid

    child = Child()
    child.call("ermsolve.programs.backends.worker:compute", start)
    grandchild = psutil.Process(child.receive(60))
    monkeypatch.delattr(os, "killpg")
    child.kill()
    for _ in range(1000):
        try:
            if grandchild.status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.01)
    grandchild.kill()
    raise AssertionError("the grandchild is still running")


def test_the_clock_does_not_depend_on_a_coarse_one(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    run = Run()
    time.sleep(0.001)
    assert run.seconds > 0
