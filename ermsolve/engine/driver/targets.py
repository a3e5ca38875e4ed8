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
_GROWTH = 5.0  # each target should take about this many times the work of the last
_LEAP, _STEERED_LEAP = 3000, 12  # and the whole proof at most this many
_WINDOW = 0.6  # of the time left, after which a pass is steered
_SPARE = 0.02  # of a pass, as its progress is not known exactly
_POLE = 1.08  # measured on boxes: work grows as a power of 1 / (this - target / cost)
_TIMED = 0.3  # seconds; a shorter pass says little about the speed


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
        self._nodes = 0  # of the last target's pass, if this run made it
        self._speed: float | None = None  # its work in a second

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
            self.attempt(run.part(run.remaining / 2))
            # It is slower than it looked, so a limit must not leave the bound of the first moments.
            self._climb(run.part(run.remaining / 3), math.inf, leap=1)
            self.attempt(run)

    def climb(self, run: Run, seconds: float = math.inf) -> bool:
        """Prove rising targets, until the whole proof looks within reach (True) or time is up.

        A depth-first pass that is cut short proves nothing, so this is what a limit leaves.
        """
        return self._climb(run, seconds, _LEAP)

    def _climb(self, run: Run, seconds: float, leap: float) -> bool:
        incumbent = self._incumbent
        # A search that can be resumed has all the time that it needs.
        plan = replace(run, time_limit=math.inf) if self._driver.checkpoint else run
        while not (run.over or incumbent.closed):
            growth = _GROWTH
            if not self._partial:
                target, growth, in_reach = self._next_target(plan, leap)
                # What the whole proof has done already counts for more than a steered pass does.
                begun = 4 * self._whole.counts["work"] > growth * self._proven[-1][1]
                if target >= incumbent.cutoff and (begun or not self._steerable):
                    return True
                if self._on_targets["work"] >= seconds * WORK_PER_SECOND and not in_reach:
                    break
                self._partial = _Pass(self._tree, self._driver, target)
            current = self._partial
            # If a long step takes too much work, a shorter one is tried.
            patience = max(6 * max(growth, _GROWTH) * self._proven[-1][1], WORK_PER_SECOND / 4)
            long_step, began = current.target > incumbent.bound + 1, run.seconds
            last = current.target >= incumbent.cutoff
            if self._finish(current, run, patience if long_step and not last else math.inf):
                work, took = current.counts["work"] + 1, run.seconds - began
                self._proven.append((current.cutoff, work))
                self._ceiling, self._nodes = None, current.counts["nodes"]
                self._speed = work / took if took > _TIMED else None
            elif run.over:
                break
            else:
                self._ceiling = (2 * incumbent.bound + current.target) // 3
            self._spent, self._partial = self._spent + current.counts, None
        return incumbent.closed

    @property
    def _steerable(self) -> bool:
        """Whether the next pass can tell its progress, by the nodes of the last that it repeats."""
        known = self._nodes and len(self._proven) > 2 and self._spent["repeated"]
        return bool(known) and self._proven[-1][0] == self._incumbent.bound

    def _finish(self, current: _Pass, run: Run, work: float) -> bool:
        """Go on with a pass, and lower its target if it would miss the limit. That loses nothing,
        since what is pruned for one target is pruned for every lower one.
        """
        if self._driver.checkpoint or not self._steerable:
            return self._advance(current, run, work)
        lowest, done = self._incumbent.bound + 1, 0.0
        while not self._advance(current, run.part(run.remaining * _WINDOW), work):
            if run.over or self._incumbent.closed or current.counts["work"] >= work:
                return False
            before, done = done, current.counts["repeated"] / self._nodes
            pace = max(done - before, 0.01) * (1 - _WINDOW) / _WINDOW  # in the time that is left
            # Past 1, the tree has changed since the last pass, and more of it may be to come.
            if (too_slow := (abs(1 - done) + _SPARE) / pace) > 1:
                lower = self._moved(current.cutoff, -math.log(too_slow) / self._slope())
                current.settle_for(max(lower, lowest))
        return True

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
            if current.finished or self._tree.best_first:
                self._take_as_proof(current)
            if driver.due():
                driver.save()
        if current.finished:  # saving a checkpoint can close the last piece, also in an earlier run
            self._take_as_proof(current)
        incumbent.prove(current.bound)
        return current.finished

    def _take_as_proof(self, current: _Pass) -> None:
        if (proof := self._driver.proof) and current.bound >= max(self._incumbent.bound, 1):
            proof.proven, proof.format = current.spans, self._tree.proof_format

    def _place(self, target: int) -> float:
        """On a scale along which the logarithm of the work rises about evenly.

        It goes by shares of the cost, since costs may overflow floats.
        """
        share = min(target / self._incumbent.cutoff, 1)
        return -math.log(_POLE - share) if self._spent["repeated"] else share

    def _moved(self, target: int, step: float) -> int:
        """The target so far from this one, on the scale of `_place`."""
        if self._spent["repeated"]:
            step = math.exp(-self._place(target)) * -math.expm1(-max(step, -10))
        return target + math.floor(Fraction(step) * self._incumbent.cutoff)

    def _stride(self) -> float:
        (before, _), (last, _) = self._proven[-2:]
        return max(self._place(last) - self._place(before), 1e-9)

    def _slope(self) -> float:
        """Of the logarithm of the work."""
        (_, less), (_, work) = self._proven[-2:]
        return max(math.log(work / less), 0.1) / self._stride()

    def _next_target(self, run: Run, leap: float) -> tuple[int, float, bool]:
        """A target, its work in multiples of the last, and whether the whole proof is in reach.

        The target is the cutoff if the whole proof should take at most `leap` times the last.
        """
        cost, bound = self._incumbent.cutoff, self._incumbent.bound
        step, growth, in_reach = (self._place(cost) - self._place(bound)) / 8, _GROWTH, False
        if len(self._proven) > 2:
            last, work = self._proven[-1]
            slope = self._slope()
            needed = slope * (self._place(cost) - self._place(last))
            affordable = run.remaining * (self._speed or run.threads * WORK_PER_SECOND) / work
            reach = min(2 * run.time_limit * run.threads * WORK_PER_SECOND / work, leap)
            growth = min(growth, affordable / 1.5)
            if self._steerable:  # so the last pass can be planned to take nearly all the time
                reach = min(1.5 * affordable, leap)
                growth = affordable if affordable < 3 * _GROWTH else min(_GROWTH, affordable / 10)
            in_reach = (cost - last) / cost < _NEAR and needed < math.log(max(reach, 1))
            if in_reach and (needed < math.log(_STEERED_LEAP) or not self._steerable):
                return cost, math.exp(needed), True
            step = min(math.log(max(growth, 1)) / slope, 3 * step)
            step = min(step, (4 if self._steerable else 2) * self._stride())
        ceiling = cost if self._ceiling is None else self._ceiling
        return max(min(self._moved(bound, step), ceiling), bound + 1), growth, in_reach
