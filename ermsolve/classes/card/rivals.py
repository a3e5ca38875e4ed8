"""What `ambiguity` does for cards."""

from dataclasses import replace

import numpy as np

from ermsolve.classes.card.search.table import Table
from ermsolve.classes.card.search.task import task_of
from ermsolve.classes.card.search.tree import CardTree
from ermsolve.engine.rivals.challenge import Challenge
from ermsolve.engine.rivals.search import RivalSearch
from ermsolve.runtime.run import Run


class CardRivals(RivalSearch):
    def prepare(self, method: object, run: Run) -> bool:
        task = task_of(self.rivals.problem)  # the questions are those of the problem's own rows

        def make_tree(challenge: Challenge, _: int) -> CardTree:
            own = replace(
                task,
                answers=np.ascontiguousarray(task.answers[:, challenge.rows]),
                positive=challenge.y > 0,
                weights=challenge.weights,
                caps=challenge.caps,
                item_weight=challenge.item_weight,
            )
            return CardTree(challenge, Table(own))

        self.make_tree, self.force = make_tree, None
        return True
