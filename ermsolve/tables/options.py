"""The options of `read`, as plain values that a result can record."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.tables.dates import ORDERS
from ermsolve.tables.raw import spelled

_SPAN = re.compile(r"(\d{1,15})(-(\d{0,15}))?")
_MOST_PIECES = 20  # of one name in a list; a name with more commas is given alone
_WEIGHT = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?|\d+/[1-9]\d*")


@dataclass(frozen=True, kw_only=True)
class Options:
    label: Any = None
    positive: Any = None
    features: Any = None
    ignore: Any = ()
    one_hot: Any = False  # True, or a list of columns, in which True stands for all text
    drop_missing: bool = False
    weight_column: Any = None
    class_weight: Any = None
    group_column: Any = None
    missing: Any = ()
    not_missing: Any = ()
    keep_missing: bool = False
    keep_case: bool = False
    skip_lines: Any = ()
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        one_hot = [column for column in _list(self.one_hot) if column is not False]
        positive = list(map(str, _list(self.positive)))
        plain = {
            "label": _plain(self.label),
            "header": _plain(self.header),
            "positive": positive[0] if len(positive) == 1 else positive or None,
            "features": None if self.features is None else _list(self.features),
            "ignore": _list(self.ignore) or (),
            "one_hot": bool(one_hot) if all(column is True for column in one_hot) else one_hot,
            "weight_column": _plain(self.weight_column),
            "group_column": _plain(self.group_column),
            "class_weight": _class_weight(self.class_weight),
        }
        for name in ("missing", "not_missing", "skip_lines"):
            plain[name] = list(map(spelled, _list(getattr(self, name)))) or ()
        for name in ("drop_missing", "keep_missing", "keep_case"):
            plain[name] = bool(getattr(self, name))
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        if self.decimal not in (None, "point", "comma", ".", ","):
            raise InputError(f"--decimal must be point or comma, not {self.decimal!r}")
        if self.date_order not in (None, *ORDERS):
            raise InputError(f"--date-order must be dmy, mdy or ymd, not {self.date_order!r}")

    def to_json(self) -> dict[str, Any]:
        """Those that were given."""
        return {f.name: v for f in fields(self) if (v := getattr(self, f.name)) != f.default}

    def each(self, name: str) -> list[Any]:
        """The values of an option that takes one or several."""
        return [value for value in _list(getattr(self, name)) if value is not False]

    @cached_property
    def skips(self) -> Callable[[int], bool]:
        """Whether `skip_lines` holds a line."""
        spans = [_span(span) for word in self.skip_lines for span in word.split(",")]
        firsts, lasts = (sorted(span[end] for span in spans) for end in (0, 1))
        return lambda line: bisect_right(firsts, line) > bisect_left(lasts, line)


def split(words: Iterable[Any], known: Callable[[str], object]) -> list[Any]:
    """Split words at their commas, but for those inside the longest name that is known."""
    names = []
    for word in words:
        if not isinstance(word, str) or "," not in word or known(word):
            names.append(word)
            continue
        pieces = word.split(",")
        while pieces:
            longer = range(min(len(pieces), _MOST_PIECES), 1, -1)
            count = next((n for n in longer if known(",".join(pieces[:n]).strip())), 1)
            names.append(",".join(pieces[:count]).strip())
            del pieces[:count]
    return names


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.integer | np.bool_) else value


def _list(given: Any) -> list[Any]:
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        return [] if given is None else [_plain(given)]
    return list(map(_plain, given))


def _span(text: str) -> tuple[int, float]:
    if found := _SPAN.fullmatch(text.replace(" ", "")):
        first = int(found[1])
        last = first if not found[2] else int(found[3]) if found[3] else math.inf
        if 0 < first <= last:
            return first, last
    raise InputError(f"--skip-lines takes lines from 1, as in 2, 1-3 or 40-, not {text!r}")


def _class_weight(given: Any) -> str | dict[str, str] | None:
    if given is None or (isinstance(given, str) and given == "balanced"):
        return given
    if not isinstance(given, Mapping):
        raise InputError("--class-weight is LABEL=WEIGHT, or balanced")
    for weight in map(str, given.values()):
        if len(weight) > 100 or not _WEIGHT.fullmatch(weight):
            raise InputError(f"a class weight is a number such as 2, 0.5 or 1/3, not {weight!r}")
    return {str(label): str(weight) for label, weight in given.items()}
