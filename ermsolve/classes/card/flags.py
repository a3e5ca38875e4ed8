"""The command line's flags for the questions and points of a card."""

from collections.abc import Sequence
from typing import Any

from ermsolve.basics.errors import InputError
from ermsolve.core.flags import COLUMNS, COUNT, SIGNS, Flag, whole


def _cuts(words: Sequence[str]) -> Any:
    cuts: dict[str, Any] = {}
    for word in words:
        column, equals, text = (part.strip() for part in word.rpartition("="))
        if equals and text != "all" and cuts.get(column) != "all":
            cuts[column] = [*cuts.get(column, ()), *text.split(",")]
        elif "," in text and not equals:
            raise InputError(f"--cuts {word} needs its column, as in --cuts age={word}")
        elif (key := column if equals else "*") in cuts:
            raise InputError(f"--cuts {word} contradicts an earlier --cuts; keep one")
        else:
            cuts[key] = whole(text)
    return cuts["*"] if set(cuts) == {"*"} else cuts


FLAGS = {
    "items": Flag(
        "--items",
        "on a card or risk score: at most K questions; default: 5",
        COUNT,
        replaces="max_features",
    ),
    "points": Flag(
        "--points",
        "each worth from -P to P; default: 5",
        COUNT | {"metavar": "P"},
        replaces="integer_weights",
    ),
    "cuts": Flag(
        "--cuts",
        "N cuts in each numeric column, or all; default: 9. Again with age=40,60 for one column",
        {"action": "append", "metavar": "N"},
        _cuts,
    ),
    "item_cost": Flag("--item-cost", "an item must lower the loss by C", {"metavar": "C"}),
    "require": Flag("--require", "columns that must be on the card", COLUMNS, replaces="keep"),
    "per_column": Flag("--per-column", "at most K items about any one column", COUNT),
    **SIGNS,
}
