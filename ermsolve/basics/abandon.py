"""Cooperative cancellation: long exact work stops at the time limit, at any call depth."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import NoReturn, TypeVar

T = TypeVar("T")

_over: ContextVar[Callable[[], bool]] = ContextVar("over", default=bool)


class _AbandonedError(Exception):
    pass


def unless(over: Callable[[], bool], work: Callable[[], T]) -> T | None:
    """The result of `work`, or None if `over` holds where it pauses. It must change no state."""
    token = _over.set(over)
    try:
        return work()
    except _AbandonedError:
        return None
    finally:
        _over.reset(token)


def pause() -> None:
    """A cancellation point for work under `unless`. Elsewhere it does nothing."""
    if _over.get()():
        raise _AbandonedError


def abandon() -> NoReturn:
    """Give up work under `unless` that could not end in time."""
    raise _AbandonedError


def pausing(items: Iterable[T]) -> Iterator[T]:
    """The items, with a `pause` before each."""
    for item in items:
        pause()
        yield item
