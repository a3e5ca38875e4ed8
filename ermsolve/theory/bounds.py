"""What m independent rows guarantee. docs/theory.md derives each constant."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from ermsolve.basics.arguments import check_number, check_switch, check_whole
from ermsolve.basics.errors import InputError
from ermsolve.core.result import Result

MAX_ROWS = 10**300  # so that a count of rows fits a float


@dataclass(frozen=True)
class _Capacity:
    """Either ln |H| or a VC dimension."""

    log_size: float | None = None
    vc: float = math.inf

    def realizable(self, m: int, delta: float) -> float:
        """No member without a training mistake has a higher true error."""
        if self.log_size is not None:
            return (self.log_size - math.log(delta)) / m
        return 2 * (self._log_growth(2 * m) + math.log(2) - math.log(delta)) / math.log(2) / m

    def deviation(self, m: int, delta: float) -> float:
        """No member's true error is further from its training error."""
        if self.log_size is not None:
            return math.sqrt((self.log_size + math.log(2) - math.log(delta)) / (2 * m))
        return math.sqrt(8 * (self._log_growth(2 * m) + math.log(4) - math.log(delta)) / m)

    def error(self, m: int, delta: float, agnostic: bool) -> float:
        return 2 * self.deviation(m, delta) if agnostic else self.realizable(m, delta)

    def _log_growth(self, n: int) -> float:
        """Sauer's bound on the log of the number of labellings of n points."""
        if n <= self.vc:
            return n * math.log(2)
        return self.vc and self.vc * (1 + math.log(n / self.vc))


def guaranteed_error(
    rows: int,
    delta: float = 0.05,
    *,
    size: int | None = None,
    log2_size: float | None = None,
    vc: float | None = None,
    agnostic: bool = False,
) -> float:
    """The ε that any ERM reaches on this many rows, with probability at least 1 - δ.

    It is the converse of `sample_size`, and takes the same options. From 1 on it says nothing.

    Examples
    --------
    >>> import ermsolve
    >>> round(ermsolve.theory.guaranteed_error(100, 0.05, size=1000), 3)
    0.099
    """
    check_whole("rows", rows, 1, MAX_ROWS)
    _check_share("delta", delta)
    check_switch("agnostic", agnostic)
    return _capacity(size, log2_size, vc).error(int(rows), delta, agnostic)


def sample_size(
    epsilon: float,
    delta: float = 0.05,
    *,
    size: int | None = None,
    log2_size: float | None = None,
    vc: float | None = None,
    agnostic: bool = False,
) -> int:
    """The rows with which any ERM has true error at most ε, with probability at least 1 - δ.

    Parameters
    ----------
    epsilon, delta : float
        Between 0 and 1.
    size, log2_size, vc : number
        Exactly one of |H|, log₂|H| and the VC dimension.
    agnostic : bool
        Drop the assumption that some member is perfect. ε is then the excess over the best one.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.theory.sample_size(0.1, 0.05, size=1000)
    100
    """
    _check_share("epsilon", epsilon)
    _check_share("delta", delta)
    check_switch("agnostic", agnostic)
    capacity = _capacity(size, log2_size, vc)
    if vc == math.inf:
        raise InputError("no number of rows is enough for a class of infinite VC dimension")
    if capacity.error(MAX_ROWS, delta, agnostic) > epsilon:
        raise InputError(f"that takes more than {MAX_ROWS:.0e} rows; raise epsilon")
    too_few, enough = 0, MAX_ROWS  # once the error is below 1, it falls with every row
    while enough - too_few > 1:
        m = (too_few + enough) // 2
        if capacity.error(m, delta, agnostic) <= epsilon:
            enough = m
        else:
            too_few = m
    return enough


@dataclass(frozen=True)
class Bound:
    """With probability at least 1 - `delta`, the true error is at most `error`."""

    error: float
    training_error: float
    delta: float
    basis: str  # the inequality that gave it, in words

    @property
    def vacuous(self) -> bool:
        return self.error >= 1

    def __str__(self) -> str:
        start = f"The training error is {self.training_error:.3g}."
        if self.vacuous:
            return f"{start} The bound is vacuous: {self.error:.3g} ({self.basis})."
        return (
            f"{start} With probability at least 1 - {self.delta:g}, "
            f"the true error is at most {self.error:.3g} ({self.basis})."
        )


def generalisation_bound(result: Result, delta: float = 0.05) -> Bound:
    """Bound the chance that a result's hypothesis errs on a new row.

    The rows must be independent draws, and the class must be chosen before seeing them. The
    result need not be optimal. Row weights are ignored: every mistake counts once.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.theory.generalisation_bound(ermsolve.solve(ermsolve.read("and"))).vacuous
    True
    """
    if not isinstance(result, Result) or result.hypothesis is None or result.mistakes is None:
        raise InputError("a generalisation bound needs a result that has a hypothesis")
    _check_share("delta", delta)
    check_whole("rows", result.rows, 1, MAX_ROWS)
    check_whole("mistakes", result.mistakes, 0, result.rows)
    kind, d, m = result.hypotheses, len(result.hypothesis.features), result.rows
    vc, attained = kind.vc_dimension(d)
    words = (
        "infinite VC dimension" if vc == math.inf else f"VC dimension {'≤ ' * (not attained)}{vc}"
    )
    capacities = {words: _Capacity(vc=vc)}
    if size := kind.size(d):
        capacities[f"log₂|H| ≤ {math.log2(size):.4g}"] = _Capacity(math.log(size))
    # The data decides which of two inequalities applies, so each gets half of δ. The choice of a
    # capacity depends on m and δ alone, and is free.
    weightless = len(result.score.weightless) if result.score else 0  # the bound ignores weights
    training, half = (result.mistakes + weightless) / m, delta / 2
    errors = {
        basis: training + capacity.deviation(m, half) if training else capacity.realizable(m, half)
        for basis, capacity in capacities.items()
    }
    basis = min(errors, key=errors.__getitem__)
    return Bound(errors[basis], training, delta, basis)


def _capacity(size: Any, log2_size: Any, vc: Any) -> _Capacity:
    if sum(value is None for value in (size, log2_size, vc)) != 2:
        raise InputError("give exactly one of size, log2_size and vc")
    if size is not None:
        check_number("size", size, 1)
        return _Capacity(math.log(size))
    if log2_size is not None:
        check_number("log2_size", log2_size, 0, MAX_ROWS)
        return _Capacity(log2_size * math.log(2))
    if not (isinstance(vc, float) and vc == math.inf):
        check_whole("vc", vc, 0, MAX_ROWS)
    return _Capacity(vc=vc)


def _check_share(name: str, value: Any) -> None:
    if not (isinstance(value, Real) and value < 1 and not value <= 0 and float(value)):
        raise InputError(f"{name} must be above 0 and below 1, not {value!r}")
