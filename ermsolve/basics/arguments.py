"""Checks of the numbers and the options that users pass."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

from ermsolve.basics.errors import InputError


def check_whole(name: str, value: Any, low: int, high: float = math.inf) -> None:
    if not (isinstance(value, Integral) and _within(value, low, high)):
        raise InputError(f"{name} must be a whole number{_range(low, high)}, not {_shown(value)}")


def check_number(name: str, value: Any, low: float, high: float = math.inf) -> None:
    if not (isinstance(value, Real) and _within(value, low, high)):
        raise InputError(f"{name} must be a number{_range(low, high)}, not {_shown(value)}")


def check_limit(name: str, value: Any) -> None:
    """None and infinity set no limit. Any other must fit a float."""
    if not (value is None or (isinstance(value, Real) and value == math.inf)):
        check_number(name, value, 0)
        check_number(name, value, 0, 1e300)


def _within(value: Any, low: float, high: float) -> bool:
    number = value.item() if hasattr(value, "item") else value  # NumPy would cast the limits
    return not isinstance(number, bool) and low <= number <= high


def _shown(value: Any) -> str:
    try:
        return repr(value)
    except ValueError:
        return "a number with thousands of digits"


def _range(low: float, high: float) -> str:
    if high == math.inf:
        return f", {low:,} or more"
    return f" from {low:,} to {high:{',' if high < 1e20 else 'g'}}"


def check_switch(name: str, value: Any) -> None:
    if getattr(value, "ndim", 0) or value not in (True, False):
        raise InputError(f"{name} must be true or false, not {_shown(value)}")


def check_options(owner: str, given: Iterable[str], known: Collection[str]) -> None:
    if unknown := [option for option in given if option not in known]:
        others = f"its options are {', '.join(known)}" if known else "it has none"
        raise InputError(f"{owner} has no option {unknown[0]!r}; {others}")
