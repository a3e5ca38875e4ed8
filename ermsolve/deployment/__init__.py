"""Write a rule as a query, a workbook or a page that runs without ermsolve."""

import warnings
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from ermsolve.basics.atomic import FilePath, replacing
from ermsolve.basics.errors import InputError
from ermsolve.basics.text import listed
from ermsolve.deployment.model import Model
from ermsolve.files.rules import is_typed, rule_of
from ermsolve.tables.options import Options

_WRITERS = {".sql": "sql", ".xlsx": "workbook", ".html": "calculator"}


def deploy(
    rule: Any,
    path: FilePath,
    *,
    table: str = "data",
    cut_off: int | None = None,
    data: Any = None,
    **options: Any,
) -> None:
    """Write a card, a risk score or a halfspace as SQL, as a workbook or as a calculator page.

    Parameters
    ----------
    rule : hypothesis, Result or path
        A path is that of a result or of a typed card.
    path : path
        It ends in .sql, .xlsx or .html.
    table : str
        The table that the SQL selects from. A dot separates its schema.
    cut_off : int, optional
        A row is positive from this total, in place of the rule's own threshold.
    data, **options
        For a typed card, as for `load_rule`.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.deploy(ermsolve.solve(ermsolve.read("and")), "rule.sql", table="gates")
    >>> 'FROM "gates"' in open("rule.sql").read()
    True
    """
    if not (writer := _WRITERS.get(Path(path).suffix.lower())):
        raise InputError(f"cannot tell the format of {path}; end its name in .sql, .xlsx or .html")
    if table != "data" and writer != "sql":
        raise InputError("only SQL has a table to name; leave out --table")
    given = Options(**options)
    model = Model.of(rule_of(rule, data, given).at(cut_off), given, table)
    if data is None and is_typed(rule):
        named = [f"{c.name} is {value}" for c in model.columns.values() for value in c.values]
        if named:
            warnings.warn(
                f"these match only cells of that text: {listed(named, 5)}; "
                "add --data FILE to check them against a table",
                stacklevel=2,
            )
    content = resolve_name(f"{__name__}.{writer}:written")(model)
    with replacing(path) as scratch:
        scratch.write_bytes(content)
