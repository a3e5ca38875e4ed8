"""Power laws and exponential laws, fitted to runs of which some were stopped at a limit.

The model is log-normal regression with right censoring (the Tobit model):
log(cost) = log(c + a·f(size)) + σ·noise. Without the fixed cost c, the flat start of any series
would make it look exponential. A stopped run enters the likelihood as the probability of a cost
above the one that it reached; to drop it, or to take it at the limit, would flatten the law.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_ndtr

from ermsolve.basics.exact import Floats
from ermsolve.bench.intervals import MIN_REPETITIONS, Estimate, jackknife

MIN_SIZES = 5  # a law has three parameters, and nearly any four points fit both
MIN_RISE = 4  # costs that span less than this factor show mostly the fixed cost of a call
EXPONENTIAL_RISE = 100  # over less, searches that never branch have passed for exponential
_MIN_SIGMA = 0.05  # timings never repeat more closely, and σ = 0 has no likelihood
_TOLERATED_ERROR = math.log(1.5)  # a law that is this close to every size's mean is not rejected

Verdict = Literal["exponential", "power", "cannot tell", "neither", "too few seeds"]


class Sample(NamedTuple):
    """An entry for each run."""

    sizes: Floats
    seeds: NDArray[np.int64]
    log_costs: Floats
    censored: NDArray[np.bool_]

    def where(self, chosen: NDArray[np.bool_]) -> "Sample":
        return Sample._make(column[chosen] for column in self)


@dataclass(frozen=True)
class Law:
    """A fixed cost, plus a multiple of exp(slope·size) or of size^slope."""

    exponential: bool
    log_fixed: float
    log_factor: float
    slope: float
    log_likelihood: float = math.nan  # per run

    def log_costs(self, sizes: Floats) -> Floats:
        x = sizes if self.exponential else np.log(sizes)
        return np.logaddexp(self.log_fixed, self.log_factor + self.slope * x)


class Fit(NamedTuple):
    """Both laws, with intervals over the seeds."""

    power: Law
    exponential: Law
    degree: Estimate
    log_base: Estimate
    verdict: Verdict


def fit(sample: Sample) -> Fit | None:
    """None if the series is too short or too flat to show a law."""
    sizes = [sample.where(sample.sizes == size) for size in np.unique(sample.sizes)]
    solved = sum(2 * runs.censored.sum() < len(runs.censored) for runs in sizes)
    medians = [np.median(runs.log_costs) for runs in sizes]
    rise = math.exp(max(medians[-2:]) - min(medians))
    if solved < MIN_SIZES or rise < MIN_RISE:
        return None
    whole = _most_likely(sample, exponential=False), _most_likely(sample, exponential=True)
    seeds = np.unique(sample.seeds)
    if len(seeds) < MIN_REPETITIONS:
        return Fit(*whole, Estimate(whole[0].slope), Estimate(whole[1].slope), "too few seeds")
    parts = [
        _statistics(*(_most_likely(rest, exponential=law.exponential, near=law) for law in whole))
        for rest in (sample.where(sample.seeds != seed) for seed in seeds)
    ]
    degree, log_base, advantage = map(jackknife, _statistics(*whole), zip(*parts, strict=True))
    doubtful = degree.low <= 0 or (advantage.sign > 0 and rise < EXPONENTIAL_RISE)
    if doubtful or not _holds_at_the_top(sample, advantage.sign):
        advantage = Estimate(advantage.value)
    return Fit(*whole, degree, log_base, _verdict(*whole, advantage, sizes))


def _holds_at_the_top(sample: Sample, sign: int) -> bool:
    """Whether the larger half of the sizes favours the same law.

    The lower terms of a polynomial bend its curve as an exponential would, but they fade there.
    """
    top = sample.where(sample.sizes >= np.median(np.unique(sample.sizes)))
    laws = (_most_likely(top, exponential=exponential) for exponential in (False, True))
    return sign * _statistics(*laws)[2] > 0


def _statistics(power: Law, exponential: Law) -> tuple[float, float, float]:
    return power.slope, exponential.slope, exponential.log_likelihood - power.log_likelihood


def _verdict(power: Law, exponential: Law, advantage: Estimate, sizes: list[Sample]) -> Verdict:
    """Vuong's test of two models, with the seeds as the independent units."""
    complete = [runs for runs in sizes if len(runs.sizes) > 1 and not runs.censored.any()]
    if complete and all(_lacks_fit(law, complete) for law in (power, exponential)):
        return "neither"
    if not advantage.sign:
        return "cannot tell"
    return "exponential" if advantage.sign > 0 else "power"


def _lacks_fit(law: Law, sizes: list[Sample]) -> bool:
    """Whether it misses the sizes' means by much, and by twice what the seeds' scatter explains."""
    errors = [np.mean(runs.log_costs - law.log_costs(runs.sizes)) for runs in sizes]
    variances = [runs.log_costs.var(ddof=1) / len(runs.sizes) for runs in sizes]
    return bool(np.mean(np.square(errors)) > max(_TOLERATED_ERROR**2, 4 * np.mean(variances)))


def _most_likely(sample: Sample, *, exponential: bool, near: Law | None = None) -> Law:
    x = sample.sizes if exponential else np.log(sample.sizes)
    end, width = x.max(), np.ptp(x) or 1.0
    low, high = sample.log_costs.min(), sample.log_costs.max()
    arguments = (x - end) / width, sample.log_costs, sample.censored
    bounds = (low - 10, high), (low - 10, high + 30), (0, 500), (math.log(_MIN_SIGMA), 3)
    # The likelihood is not concave, so try several slopes.
    starts = [[low, high, steepness * (high - low), 0] for steepness in (1, 4)]
    if near:
        starts = [[near.log_fixed, near.log_factor + near.slope * end, near.slope * width, -0.5]]
    found = (minimize(_objective, s, arguments, jac=True, bounds=bounds) for s in starts)
    best = min(found, key=lambda result: result.fun)
    log_fixed, at_end, rise, _ = best.x.tolist()
    return Law(exponential, log_fixed, at_end - rise * end / width, rise / width, -float(best.fun))


def _objective(
    parameters: Floats, x: Floats, y: Floats, censored: NDArray[np.bool_]
) -> tuple[float, Floats]:
    """The mean negative log-likelihood, up to a constant, and its gradient."""
    log_fixed, at_end, rise, log_sigma = parameters
    growth, sigma = at_end + rise * x, math.exp(log_sigma)
    predicted = np.logaddexp(log_fixed, growth)
    z, share = (y - predicted) / sigma, np.exp(growth - predicted)
    log_survival = log_ndtr(-z)
    hazard = np.exp(-(z**2) / 2 - log_survival) / math.sqrt(2 * math.pi)
    by_z = np.where(censored, hazard, z)
    by_mean = -by_z / sigma
    gradient = by_mean * (1 - share), by_mean * share, by_mean * share * x, ~censored - by_z * z
    value = np.where(censored, -log_survival, z**2 / 2 + log_sigma)
    return float(value.mean()), np.mean(gradient, axis=1)
