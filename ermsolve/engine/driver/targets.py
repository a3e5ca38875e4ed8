"""Which pass over a tree to work on: the whole proof, or one of a series of rising targets.

As in iterative deepening, a pass with a target below the incumbent proves that lower bound.
"""

import math
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any

from ermsolve.engine.driver.frontier import Frontier
from ermsolve.engine.driver.tree import WORK_PER_SECOND, Tree
from ermsolve.runtime.run import Run

if TYPE_CHECKING:
    from ermsolve.engine.driver import Driver

_NEAR = 0.35  # of the incumbent's cost; targets further below it say little about the whole proof
_GROWTH = 5  # each target should take about this many times the work of the last


class _Pass(Frontier):
    """A frontier with its place in the proof log, fresh or from a checkpoint."""

    def __init__(self, tree: Tree[Any], driver: "Driver", target: int, saved: Any = None) -> None:
        pieces = tree.from_json(saved["pieces"]) if saved else [tree.root()]
        saved = saved or {"target": target, "counts": {}, "spans": []}
        self.spans = saved["spans"]
        log = partial(driver.proof.append, self.spans) if driver.proof else None
        super().__init__(tree, driver.incumbent, saved["target"], pieces, log)
        self.count(**saved["counts"])

    def saved(self) -> dict[str, Any]:
        return {
            "pieces": self.tree.to_json(self.unfolded()),
            "target": self.cutoff,
            "counts": dict(self.counts),
            "spans": self.spans,
        }


class Search:
    """Work is given in seconds on one core, as a total over all calls and all resumed runs."""

    def __init__(self, tree: Tree[Any], driver: "Driver", saved: Any = None) -> None:
        self._tree, self._driver, self._incumbent = tree, driver, driver.incumbent
        saved = saved or dict.fromkeys(("whole", "partial", "proven", "ceiling", "spent"))
        self._whole = _Pass(tree, driver, self._incumbent.cutoff, saved["whole"])
        self._partial = saved["partial"] and _Pass(tree, driver, 0, saved["partial"])
        self._proven = saved["proven"] or [(0, 0)]  # targets, and the work that each took
        self._ceiling = saved["ceiling"]  # of the next target, after one that took too long
        self._spent: Counter[str] = Counter(saved["spent"])  # on earlier targets

    @property
    def counts(self) -> Counter[str]:
        return self._whole.counts + self._on_targets

    def count(self, name: str) -> int:
        """One of `counts`, which may be asked for while threads add to them."""
        partial = self._partial
        return (
            self._whole.counts[name] + self._spent[name] + (partial.counts[name] if partial else 0)
        )

    @property
    def whole_counts(self) -> Counter[str]:
        return self._whole.counts

    @property
    def finished(self) -> bool:
        """Whether the whole proof is finished."""
        return self._whole.finished

    @property
    def _on_targets(self) -> Counter[str]:
        return self._spent + self._partial.counts if self._partial else self._spent

    def saved(self) -> dict[str, Any]:
        return {
            "whole": self._whole.saved(),
            "partial": self._partial and self._partial.saved(),
            "proven": self._proven,
            "ceiling": self._ceiling,
            "spent": dict(self._spent),
        }

    def attempt(self, run: Run, seconds: float = math.inf) -> None:
        """Go on with the whole proof, until it has had this much work."""
        self._advance(self._whole, run, seconds * WORK_PER_SECOND)

    def prove(self, run: Run, seconds: float = math.inf) -> None:
        """Raise the bound with this much work, and finish the whole proof once it is in reach."""
        if self._tree.best_first:
            self.attempt(run, seconds)
        elif self.climb(run, seconds):
            self.attempt(run)

    def climb(self, run: Run, seconds: float = math.inf) -> bool:
        """Prove rising targets, until the whole proof looks within reach (True) or time is up.

        A depth-first pass that is cut short proves nothing, so this is what a limit leaves.
        """
        incumbent = self._incumbent
        # A search that can be resumed has all the time that it needs.
        plan = replace(run, time_limit=math.inf) if self._driver.checkpoint else run
        while not (run.over or incumbent.closed):
            if not self._partial:
                if (target := self._next_target(plan)) >= incumbent.cutoff:
                    return True
                if self._on_targets["work"] >= seconds * WORK_PER_SECOND:
                    break
                self._partial = _Pass(self._tree, self._driver, target)
            current, target = self._partial, self._partial.target
            # If a long step takes too much work, a shorter one is tried.
            patience = max(30 * self._proven[-1][1], WORK_PER_SECOND / 4)
            if self._advance(current, run, patience if target > incumbent.bound + 1 else math.inf):
                self._proven.append((target, current.counts["work"] + 1))
                self._ceiling = None
            elif run.over:
                break
            else:
                self._ceiling = (2 * incumbent.bound + target) // 3
            self._spent, self._partial = self._spent + current.counts, None
        return incumbent.closed

    def _advance(self, current: _Pass, run: Run, work: float) -> bool:
        """Go on with a pass until it has had this much work in all. True if it is finished."""
        driver, incumbent = self._driver, self._incumbent
        run = run.part(until=lambda: incumbent.closed)
        current.pausing = lambda: current.counts["work"] >= work or driver.due()
        while not (current.finished or run.over or current.counts["work"] >= work):
            # A short search is not worth sending to the cluster.
            if driver.workers and work > driver.LOCAL_WORK:
                driver.workers.advance(current, run)
            else:
                current.advance(run)
            shown = current.finished or self._tree.best_first
            if driver.proof and shown and current.bound >= max(incumbent.bound, 1):
                driver.proof.proven, driver.proof.format = current.spans, self._tree.proof_format
            if driver.due():
                driver.save()
        incumbent.prove(current.bound)
        return current.finished

    def _next_target(self, run: Run) -> int:
        """Extrapolate the logarithm of the work. Returns the cutoff if the whole proof is near."""
        cost, bound = self._incumbent.cutoff, self._incumbent.bound
        # Steps are shares of the cost, which may be too long for a float.
        step = (cost - bound) / cost / 8
        if len(self._proven) > 2:
            (before, less), (last, work) = self._proven[-2:]
            stride, rest = max((last - before) / cost, 1e-9), (cost - last) / cost
            slope = max(math.log(work / less), 0.1) / stride
            speed = run.threads * WORK_PER_SECOND
            reach = min(2 * run.time_limit * speed, 3000 * work)
            if rest < _NEAR and slope * rest < math.log(reach / work):
                return cost
            growth = min(_GROWTH, max(run.remaining * speed / work / 1.5, 1))
            step = min(math.log(growth) / slope, 2 * stride, 3 * step)
        ceiling = cost if self._ceiling is None else self._ceiling
        return max(min(bound + int(Fraction(step) * cost), ceiling), bound + 1)
