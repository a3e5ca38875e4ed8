"""What `ambiguity` does for cards."""

from dataclasses import replace

import numpy as np

from ermsolve.classes.card.search.presolve import Presolved
from ermsolve.classes.card.search.task import task_of
from ermsolve.classes.card.search.tree import CardTree
from ermsolve.engine.rivals.probes import ProbeProblem
from ermsolve.engine.rivals.search import RivalSearch
from ermsolve.runtime.run import Run


class CardRivals(RivalSearch):
    def prepare(self, method: object, run: Run) -> bool:
        task = task_of(self.rivals.problem)  # the questions are those of the problem's own rows

        def make_tree(probed: ProbeProblem, _: int) -> CardTree:
            own = replace(
                task,
                answers=np.ascontiguousarray(task.answers[:, probed.rows]),
                positive=probed.y > 0,
                weights=probed.weights,
                caps=probed.caps,
                item_weight=probed.item_weight,
            )
            return CardTree(probed, Presolved(own))

        self.make_tree, self.force = make_tree, None
        return True
