"""The short cuts of the checker agree with Python's integers."""

import io
import random

import numpy as np

from ermsolve import Problem, RefutedClaim
from ermsolve.classes.halfspace.proofs import format, tree
from ermsolve.classes.halfspace.proofs.leaves import Leaf, certified
from ermsolve.classes.halfspace.proofs.space import Space
from ermsolve.classes.halfspace.search.cones.proof_writer import encoded


def test_floats_accept_only_what_integers_accept():
    problem = Problem(np.arange(6)[:, None], [0, 1] * 3, sample_weight=[1, 2, 3] * 2)
    given = {"columns": ["0"], "basis": [["1", "0"], ["0", "1"]], "signs": ["0"] * 2}
    space, rng, leaves = Space(problem, given | {"cancel": False}), random.Random(0), []
    for _ in range(3000):
        size = 2 ** rng.choice([1, 1, 24, 30, 51, 58])  # near ties, at each length
        values = [[rng.randint(-2, 1) * size + rng.randint(-1, 1) for _ in range(5)] for _ in "ab"]
        leaf = Leaf(np.array([0, 1, 2, 4, 5]), np.array(values), [], [], rng.randint(1, 3))
        for extra in rng.choices([0, 0, 1, 2], k=rng.randint(1, 2)):
            leaf.starts.append(len(leaf.numbers))
            leaf.numbers.extend([16 * rng.randint(1, 3) + extra, *rng.sample(range(7), 2 + extra)])
            for _ in range(extra):
                leaf.numbers.extend([rng.randrange(4), rng.choice([0, 0, 1, 2, 111, 3000])])
        leaves.append(leaf)
    for leaf, sure in zip(leaves, every := certified(leaves, space, 1), strict=True):
        try:
            tree._check_leaf(leaf, space, iter([0]), 1)
        except (RefutedClaim, IndexError):
            assert not sure
    assert every.sum() > 100


def test_numbers_of_every_length_across_chunks(monkeypatch):
    monkeypatch.setattr(format, "_CHUNK", 7)
    numbers = [2**k - less for k in range(140) for less in (0, 1)]
    data = encoded(*numbers)
    assert list(format.numbers(io.BytesIO(data), len(data))) == numbers
