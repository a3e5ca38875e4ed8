"""The child process: programs come in on standard input, and solutions go out."""

import pickle
import signal
import sys
import threading
from dataclasses import replace
from importlib import import_module

from ermsolve.backends.base import Solution
from ermsolve.runtime.processes import listen, take_pipes


def serve(backend: str) -> None:
    inward, outward = take_pipes()
    signal.signal(signal.SIGINT, lambda *_: None)  # meant for CBC
    lock = threading.Lock()

    def say(kind: str, solution: Solution | None) -> None:
        with lock:
            pickle.dump((kind, solution and replace(solution, engine=library.ENGINE)), outward)
            outward.flush()

    library = import_module(f"ermsolve.backends.{backend}_")
    jobs = listen(inward)
    say("ready", None)
    while True:
        program, settings = jobs.get()
        say("report", Solution("stopped"))  # names the engine, in case it must be killed
        try:
            answer = library.solve(program, settings, lambda news: say("report", news))
        except Exception as error:
            answer = Solution("failed", message=f"{type(error).__name__}: {error}")
        say("answer", answer)


if __name__ == "__main__":
    serve(sys.argv[1])
