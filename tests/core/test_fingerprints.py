from ermsolve import Halfspaces, Problem
from ermsolve.core.fingerprints import for_checkpoints, for_records


def test_the_values_in_stored_files_never_change():
    X, kind = [[0.1, 2], [3, -4], [5, 6]], Halfspaces(max_features=1)
    problem = Problem(X, ["a", "b", "a"], sample_weight=[1, 0.5, 2], hypotheses=kind)
    assert for_records(problem) == "975bad66483411d5a67f5bb2"
    assert for_checkpoints(problem).startswith("c5f1d43915d2f8a6d08110eb5d9b374d")
