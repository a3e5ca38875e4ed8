"""A rule to apply: that of a result, or a card in a text file."""

import os
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, NamedTuple

from ermsolve.basics.atomic import FilePath
from ermsolve.basics.errors import InputError
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import classes
from ermsolve.core.problem import Problem
from ermsolve.core.result import Result
from ermsolve.files.results import load
from ermsolve.tables.available import Available
from ermsolve.tables.features import split_lists
from ermsolve.tables.formats import naming, read_table
from ermsolve.tables.options import Options
from ermsolve.tables.raw import folded
from ermsolve.tables.textual import decoded

_LARGEST = 2**20  # bytes of a typed card


class Rule(NamedTuple):
    hypothesis: Hypothesis
    takes_missing: bool
    label: str | None = None  # the name of the label column
    reading: Mapping[str, Any] | None = None  # of the training table

    def at(self, cut_off: int | None) -> "Rule":
        if cut_off is None:
            return self
        return self._replace(hypothesis=self.hypothesis.with_cut_off(cut_off))


def load_rule(path: FilePath, data: Any = None, **options: Any) -> Hypothesis:
    """The hypothesis of a result file, or of a card that is typed as `solve` prints it.

    Parameters
    ----------
    path : path
    data : Problem, path or data frame, optional
        Rows against which a typed card's columns and values are checked, and which show how its
        columns are written.
    **options
        Those of `read` for the layout and the cells of a table, such as `missing` and `decimal`.

    Examples
    --------
    >>> import ermsolve, pathlib
    >>> text = "Points card: sex is male if the total is 1 or more\\n  body_mass_g >= 4000   1"
    >>> _ = pathlib.Path("card.txt").write_text(text)
    >>> penguins = ermsolve.read("penguins", hypotheses=ermsolve.Cards())
    >>> penguins.score(ermsolve.load_rule("card.txt", penguins))
    <Score: 112 mistakes in 333 rows>
    """
    return rule_of(path, data, Options(**options)).hypothesis


def rule_of(given: Any, data: Any, options: Options) -> Rule:
    """From a hypothesis, a result, or the path of a result or of a typed card."""
    if isinstance(given, Hypothesis):
        return Rule(given, given.order_only)
    if is_typed(given):
        return _typed(given, data, options)
    if isinstance(given, str | os.PathLike):
        given = load(given)
    if not isinstance(given, Result):
        raise InputError("a rule is a hypothesis, a result, or the path of a result or of a card")
    if given.hypothesis is None:
        raise InputError("the result has no hypothesis to predict with")
    label = (given.reading or {}).get("label")
    return Rule(given.hypothesis, given.hypotheses.takes_table, label, given.reading)


def is_typed(given: Any) -> bool:
    """Whether it is the path of anything but a result."""
    if not isinstance(given, str | os.PathLike) or os.fspath(given).endswith(".json"):
        return False
    with open(given, "rb") as file:
        return b"{" not in file.read(8)


def _typed(path: FilePath, data: Any, options: Options) -> Rule:
    with open(path, "rb") as file:
        content = file.read(_LARGEST + 1)
    text = decoded(content) if len(content) <= _LARGEST else ""
    numbered = enumerate(text.splitlines(), 1)
    lines = [(number, " ".join(line.split())) for number, line in numbered if line.strip()]
    available = _available(data, options, folded(text))
    with naming(path):
        for reader in filter(None, (kind.typed for kind in classes().values())):
            if found := resolve_name(reader)(lines, available):
                return Rule(found[0], found[0].order_only, found[1])
    raise InputError(
        f"{path} is not a result, nor a card with a first line such as "
        "'Points card: died is yes if the total is 2 or more'"
    )


def _available(data: Any, options: Options, text: str) -> Available:
    if data is None:
        return Available(options=options)
    if isinstance(data, Problem):
        return Available.in_table(data.table)
    with naming(data):
        raw = read_table(data, options)
    return Available.in_raw(raw, split_lists(options, raw), lambda name: folded(name) in text)
