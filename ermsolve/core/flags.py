"""How the fields of a hypothesis class are set on the command line."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple


class Flag(NamedTuple):
    """Classes that share a field give it one spelling and one set of `settings`."""

    name: str
    help: str
    settings: Mapping[str, Any]  # for argparse
    parse: Callable[[Any], Any] | None = None  # from argparse's value to that of the field
    replaces: str | None = None  # the field of another class that users may reach for instead


COUNT = {"type": int, "metavar": "K"}
# Split by `read`, since only the table knows which commas belong to a name.
COLUMNS = {"action": "append", "metavar": "COLUMNS"}
FEATURES = COLUMNS | {"metavar": "FEATURES"}


def whole(text: str) -> int | str:
    """Anything else is left for the class to refuse."""
    return int(text) if text.isdecimal() and len(text) < 10 else text


CAP = {"type": whole, "metavar": "K"}


def _group_caps(caps: Sequence[Sequence[str]]) -> list[tuple[Any, ...]]:
    return [(*words, whole(most)) for *words, most in caps]


SIGNS = {
    "nonnegative": Flag("--nonnegative", "their weights are 0 or more", FEATURES),
    "nonpositive": Flag("--nonpositive", "their weights are 0 or less", FEATURES),
}
CAPS = {
    "max_false_positives": Flag(
        "--max-false-positives", "at most K mistakes on negative rows, or a rate such as 5%%", CAP
    ),
    "max_false_negatives": Flag(
        "--max-false-negatives", "at most K mistakes on positive rows, or a rate such as 5%%", CAP
    ),
    "group_caps": Flag(
        "--group-cap",
        "at most K mistakes, false-positives or false-negatives among the rows with this value",
        {"action": "append", "nargs": 4, "metavar": ("COLUMN", "VALUE", "KIND", "K")},
        _group_caps,
    ),
}
