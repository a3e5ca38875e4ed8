from ermsolve import Halfspaces
from tests.brute_force import least_loss
from tests.contract import Case
from tests.samples import KINDS, awkward, some_weights


def sample(seed):
    X, y = awkward(KINDS[seed % len(KINDS)], seed, rows=8)
    return Halfspaces(bias=seed % 4 > 0), X, y, some_weights(seed, len(y))


def optimum(kind, X, y, weights):
    return least_loss(X, y, weights, bias=kind.bias)


CASES = [Case("halfspace", sample, optimum, exact=("auto", "cones", "cover"))]
