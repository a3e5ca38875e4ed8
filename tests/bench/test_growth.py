import math

import pytest

from ermsolve.bench import growth


def series(seconds, sizes=range(2, 12)):
    return [growth.Point(size, *[seconds(size)] * 3, 600) for size in sizes]


@pytest.mark.parametrize(
    ("seconds", "start"),
    [
        (lambda d: 0.05 + 1e-3 * d**3, "The polynomial d^3.00 "),
        (lambda d: 0.05 + 1e-3 * 2**d, "The exponential 2^d "),
        (lambda d: 2**d if d < 10 else math.inf, "The exponential 2^d "),
        (lambda d: d**2 * (1 + 2 * (d % 2)), "These medians do not tell "),
        (lambda d: 1 + d / 100, "The medians are too few or too flat "),
    ],
)
def test_the_verdict_follows_the_times(seconds, start):
    assert growth.verdict(series(seconds), "d").startswith(start)


def test_a_stopped_or_refuted_run_counts_as_infinitely_slow():
    statuses = {1: ["optimal", "closed model", "limit"], 2: ["optimal", "wrong", "hung"]}
    records = [
        {"d": d, "status": status, "seconds": 3 - k, "time_limit": 9}
        for d in statuses
        for k, status in enumerate(statuses[d])
    ]
    points = growth.points(records, "d")
    assert points == [(1, 2, 3, math.inf, 9), (2, 3, math.inf, math.inf, 9)]
    assert growth.reach(points, "d") == "takes a median of 3 s at d = 1, and is censored at d = 2"


def test_the_nodes_of_a_censored_run_are_only_a_floor():
    runs = [("optimal", {}), ("limit", {"nodes": 70}), ("limit", {"nodes": 50})]
    records = [{"d": 1, "status": s, "details": found, "time_limit": 9} for s, found in runs]
    assert growth.points(records, "d", nodes=True) == [(1, 1, math.inf, math.inf, 50)]
