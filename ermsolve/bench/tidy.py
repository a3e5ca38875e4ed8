"""The records of all studies as one table, with a row for each run or draw."""

from collections.abc import Iterator, Mapping

from ermsolve.bench.blocks import Tabular
from ermsolve.bench.records import Record

_FIRST = (
    "study",
    "instance",
    "solver",
    "seed",
    "rows",
    "columns",
    "status",
    "seconds",
    "cpu_seconds",
)
_NESTED = ("details", "options", "versions")  # their keys become columns, as in details_nodes
_LEFT_OUT = ("record_format", "format", "key", "checksum")


def tidy(studies: Mapping[str, list[Record]]) -> Tabular:
    rows = [
        {"study": name} | row
        for name, records in studies.items()
        for record in records
        for row in _rows(record)
    ]
    header = list(dict.fromkeys([*_FIRST, *(key for row in rows for key in row)]))
    return Tabular(header, [[row.get(key) for key in header] for row in rows])


def _rows(record: Record) -> Iterator[Record]:
    """A record of many draws holds a list of each measure."""
    nested = {f"{name}_{k}": v for name in _NESTED for k, v in (record.get(name) or {}).items()}
    row = {k: v for k, v in (record | nested).items() if _scalar(v) and k not in _LEFT_OUT}
    if "draws" not in record:
        yield row
        return
    lists = {k: v for k, v in record.items() if isinstance(v, list) and all(map(_scalar, v))}
    for draw in range(record["draws"]):
        yield row | {"draw": draw} | {key: values[draw] for key, values in lists.items()}


def _scalar(value: object) -> bool:
    return isinstance(value, str | int | float)
