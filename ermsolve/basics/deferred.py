"""Code that a class names and that is imported on first use, since it loads heavy libraries."""

from pkgutil import resolve_name
from typing import Any


class _Deferred:
    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else resolve_name(self._name).__get__(instance, owner)


def deferred(name: str) -> Any:
    """A method that is the function "module:function", whose first argument is the instance."""
    return _Deferred(name)
