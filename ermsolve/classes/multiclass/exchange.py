"""Large neighbourhood search: short exact searches that trade a few mistakes for others."""

from copy import copy
from dataclasses import replace

import numpy as np

from ermsolve.classes.halfspace.search.cover.branch import expand
from ermsolve.classes.halfspace.search.cover.model import DROPPED, FORCED, Model, Node
from ermsolve.classes.halfspace.search.cover.relaxation import Relaxation
from ermsolve.classes.multiclass.kesler import Kesler
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run, on_threads

_TRADED = 3  # mistakes that one search may trade, at most
_NODES = 6  # of one search


def exchange(system: Kesler, incumbent: Incumbent, run: Run) -> None:
    """Move among rules as good as the incumbent until the run is over. It proves nothing."""
    model = Model(system, run.seed)
    generators = np.random.default_rng(run.seed).spawn(run.threads)

    def worker(thread: int) -> None:
        rng, cost = generators[thread], None
        root = latest = Node.root(system)
        while not run.over:
            if cost != incumbent.cost:
                cost, rule = incumbent.cost, incumbent.hypothesis
            wrong = rng.permutation(np.flatnonzero(incumbent.problem.wrong(rule)[system.origins]))
            if not len(wrong):
                return
            state = root.state.copy()
            state[wrong[0]], state[wrong[rng.integers(1, _TRADED + 1) :]] = FORCED, DROPPED
            # A private incumbent, which also accepts a rule of equal cost.
            trial = copy(incumbent)
            trial.run, trial.cost = Run(), cost + 1
            stack = [replace(root, state=state, cuts=latest.cuts, status=latest.status)]
            for _ in range(_NODES):
                node = stack.pop()
                stack += expand(Relaxation(model, node, run, int(rng.integers(2**31))), node, trial)
                if not stack or trial.cost <= cost or run.over:
                    break
                latest = stack[-1]
            if trial.cost <= cost:
                incumbent.offer(rule := trial.hypothesis)

    on_threads(worker, run.threads)
