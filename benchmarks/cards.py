"""Time the card search at several sizes, on CSV files or on tables of the library.

python benchmarks/cards.py [TABLE:ITEMS[:CUTS] ...]
"""

import sys
import time

from tabulate import tabulate

import ermsolve

CASES = "bupa:5", "bupa:7", "bupa:4:all", "mammographic:7", "tic-tac-toe:7", "wdbc:4"


def measure(case: str) -> list[object]:
    name, items, cuts = (*case.split(":"), "9")[:3]
    kind = ermsolve.Cards(items=int(items), cuts=cuts if cuts == "all" else int(cuts))
    problem, method = ermsolve.read(name, hypotheses=kind), ermsolve.solver("cards")
    method.load(problem)
    start = time.process_time()
    result = ermsolve.solve(problem, method, time_limit=60)
    cpu = time.process_time() - start
    found = next(step.seconds for step in result.history if step.loss == result.history[-1].loss)
    shape = result.rows, result.tally and result.tally.questions
    return [case, *shape, result.loss, result.lower_bound, found, result.seconds, cpu]


if __name__ == "__main__":
    heads = "case", "rows", "questions", "loss", "bound", "found at", "seconds", "CPU seconds"
    print(tabulate(map(measure, sys.argv[1:] or CASES), heads, "github", floatfmt=".2f"))
