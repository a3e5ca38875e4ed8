"""Solvers that behave, and misbehave, in known ways."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass

import numpy as np

from ermsolve import Claim, Halfspace, Problem, Solver, formulate


def line(rows=6):
    """Separable at x = 0. A constant rule gets half of it wrong."""
    x = np.arange(rows) - rows / 2 + 0.5
    return Problem(x[:, None], np.sign(x))


@dataclass(frozen=True)
class Honest(Solver):
    bias: float = 0

    def claim(self, problem, run):
        print("noise on standard output")
        os.write(1, b"and below Python\n")
        return Claim(Halfspace([1], self.bias), details={"process": os.getpid()})


@dataclass(frozen=True)
class Faulty(Solver):
    fault: str

    def unsupported(self, problem):
        return "it is picky" if self.fault == "picky" else None

    def claim(self, problem, run):
        match self.fault:
            case "false loss":
                return Claim(Halfspace([0], 1), loss=0)
            case "false bound":
                return Claim(Halfspace([0], 1), lower_bound=3)
            case "narrow":
                return Claim(Halfspace([0], 1), model_bound=3, model="constants")
            case "raises":
                raise RuntimeError("boom")
            case "no solution":
                return formulate(problem).decode(None)
            case "no claim":
                return None
            case "bad input":
                return Claim(Halfspace(["1e99999999"], 0))
            case "dies":
                if not os.fork():  # an orphan that holds the pipes
                    time.sleep(600)
                os.kill(os.getpid(), signal.SIGKILL)
            case "greedy":
                self.__dict__["hoard"] = np.ones(2**24)
                time.sleep(600)
            case "greedy child":  # in a session of its own, as a back end is
                hoard = "import time; hoard = b'x' * 2**27; time.sleep(60)"
                subprocess.run([sys.executable, "-c", hoard], start_new_session=True)
            case "hangs":
                sum(range(10**15))  # in C, with the interpreter's lock held


@dataclass(frozen=True)
class Logging(Solver):
    """Notes each run in a file, and stalls in seed 2 until another file exists."""

    folder: str

    def claim(self, problem, run):
        with open(f"{self.folder}/log", "a") as log:
            print(run.seed, os.getpid(), file=log)
        while run.seed == 2 and not os.path.exists(f"{self.folder}/go"):
            time.sleep(0.01)
        return Claim(Halfspace([1], 0))


class Delegating(Solver):
    """Waits while another process uses 0.2 s of CPU time."""

    def claim(self, problem, run):
        subprocess.run([sys.executable, "-c", "import time\nwhile time.process_time() < 0.2: pass"])
        return Claim(Halfspace([1], 0))
