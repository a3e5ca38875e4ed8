"""Made-up series, whose laws are known."""

import math
from collections import Counter

import numpy as np
import pytest

from ermsolve.bench import growth, intervals
from ermsolve.bench.growth import Series

SIZES = [*range(1, 17), 20, 24, 32, 48, 64]


def made_up(seconds, *, scatter=0.2, seeds=5, limit=60, draw=0, solver="made up"):
    """With a fixed cost and log-normal scatter, until half of the runs reach the limit."""
    rng, records = np.random.default_rng(draw), []
    for d in SIZES:
        times = 0.01 + seconds(d) * np.exp(scatter * rng.normal(size=seeds))
        for seed, t in enumerate(times):
            outcome = {"status": "limit" if t > limit else "optimal", "seconds": min(t, limit)}
            records.append({"solver": solver, "d": d, "seed": seed, "time_limit": limit} | outcome)
        if 2 * (times > limit).sum() >= seeds:
            break
    return Series(records, "d", "d")


def cubic(d):
    return 1e-3 * d**3


def doubling(d):
    return 2e-3 * 2.0**d


@pytest.mark.parametrize(
    ("series", "words"),
    [
        (made_up(cubic, scatter=0), "fits d^3.0 (interval within rounding) better"),
        (made_up(doubling, scatter=0), "fits 2^d (interval within rounding) better"),
        (made_up(cubic), "better than it fits an exponential"),
        (made_up(doubling), "better than it fits a power"),
        (made_up(lambda d: 1e-3 * d + 1e-7 * d**5, scatter=0.05, limit=3), "cannot tell"),
        (made_up(doubling, scatter=0, limit=0.3), "cannot tell"),
        (made_up(lambda d: 2e-8 * d**8, scatter=1.5, limit=3), "cannot tell"),
        (made_up(lambda d: d**2 / (100 if d % 2 else 10**4)), "neither law"),
        (made_up(doubling, seeds=2), "too few seeds to tell"),
        (made_up(lambda d: 1 + d / 100), "rises too little"),
        (made_up(lambda d: 1e-3 * 20.0**d), "too few sizes"),
    ],
)
def test_the_sentence_follows_the_law(series, words):
    assert words in series.law("It")


@pytest.mark.parametrize(
    ("seconds", "rate", "truth", "wrong"),
    [(cubic, "degree", 3, "exponential"), (doubling, "log_base", math.log(2), "power")],
)
def test_intervals_hold_the_true_rate_and_no_verdict_is_wrong(seconds, rate, truth, wrong):
    fits = [made_up(seconds, scatter=0.8, limit=5, draw=draw).fit for draw in range(12)]
    estimates = [getattr(fit, rate) for fit in fits]
    assert sum(estimate.low < truth < estimate.high for estimate in estimates) >= 10
    assert max(estimate.high - estimate.low for estimate in estimates) < truth
    assert not Counter(fit.verdict for fit in fits)[wrong]


def test_censored_runs_do_not_flatten_the_law():
    """Each size is run, so that more than a third of the runs are stopped."""
    rng = np.random.default_rng(0)
    times = [
        (d, k, 0.01 + doubling(d) * rng.lognormal(0, 0.5)) for d in SIZES[:16] for k in range(9)
    ]
    records = [
        {"d": d, "seed": k, "seconds": min(t, 2), "status": "limit" if t > 2 else "optimal"}
        for d, k, t in times
    ]
    assert math.exp(Series(records, "d", "d").fit.log_base.value) == pytest.approx(2, abs=0.1)
    at_the_limit = [record | {"status": "optimal"} for record in records]
    assert math.exp(Series(at_the_limit, "d", "d").fit.log_base.value) < 1.7


def test_a_crash_is_no_measurement():
    series = made_up(doubling)
    crashed = series.records[-1] | {"d": 9, "status": "crashed", "seconds": None}
    assert Series([*series.records, crashed], "d", "d").fit == series.fit


def test_a_stopped_or_refuted_run_counts_as_infinitely_slow():
    statuses = {1: ["optimal", "closed model", "limit"], 2: ["optimal", "wrong", "hung"]}
    records = [
        {"d": d, "status": status, "seconds": 3 - k, "time_limit": 9}
        for d in statuses
        for k, status in enumerate(statuses[d])
    ]
    series = Series(records, "d", "d")
    assert series.points == [(1, 2, 3, math.inf, 9), (2, 3, math.inf, math.inf, 9)]
    assert series.reach() == "takes a median of 3 s at d = 1, and reaches the limit at d = 2"


def test_a_run_that_ends_after_its_limit_is_censored_and_ends_the_series():
    runs = [(1, "optimal", 1), (2, "optimal", 3.01), (3, "limit", 3)]
    records = [{"d": d, "status": s, "seconds": t, "time_limit": 3} for d, s, t in runs]
    assert Series(records, "d", "d").reach().endswith("d = 1, and reaches the limit at d = 2")


def test_a_ratio_with_stopped_runs_has_no_upper_end():
    ratio = intervals.Estimate(*map(math.log, (350, 330, 370)))
    assert growth.Effect(12, ratio, at_least=True).text() == "at least 330 times"
    assert growth.Effect(12, ratio, at_least=False).text() == "350 times (330 to 370)"


def test_the_nodes_of_a_censored_run_are_only_a_lower_bound():
    runs = [("optimal", {}), ("limit", {"nodes": 70}), ("limit", {"nodes": 50})]
    records = [{"d": 1, "status": s, "details": found, "time_limit": 9} for s, found in runs]
    assert Series(records, "d", "d", nodes=True).points == [(1, 1, math.inf, math.inf, 50)]


@pytest.mark.parametrize(
    ("control", "words"),
    [
        (lambda d: 0, "at least 6,000 times as long with noise."),
        (
            doubling,
            "as long with noise, so it is not clearly 2 times slower. Both",
        ),
        (lambda d: doubling(d) / 9, "so the method itself is the obstacle."),
    ],
)
def test_a_steep_control_withdraws_the_conclusion(control, words):
    pair = made_up(doubling, scatter=0), made_up(control, scatter=0)
    text = growth.contrast(*pair, ("with noise", "without"))
    assert words in text
    assert ("obstacle" in text) == pair[1].stopped


def test_the_best_solver_is_taken_instance_by_instance():
    runs = [
        (0, "optimal", 2),
        (0, "optimal", 1),
        (0, "wrong", 0.1),
        (1, "limit", 3),
        (1, "hung", 9),
    ]
    records = [{"d": 1, "seed": k, "status": status, "seconds": t} for k, status, t in runs]
    best = growth.virtual_best(records, "d")
    assert [(run["status"], run["seconds"]) for run in best] == [("optimal", 1), ("limit", 3)]


def test_a_base_near_one_keeps_its_digits():
    assert [intervals.factor(math.log(b)) for b in (1.00083, 1.5, 123)] == ["1.00083", "1.5", "120"]


def test_the_jackknife_of_a_mean_is_students_interval():
    values = [1.0, 2.0, 4.0, 9.0]
    others = [(sum(values) - value) / 3 for value in values]
    assert intervals.mean(values) == pytest.approx((4, -1.6632, 9.6632), abs=1e-4)
    assert intervals.jackknife(4, others) == pytest.approx(intervals.mean(values))
