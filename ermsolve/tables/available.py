"""The columns that a typed card may name, each described only when it is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ermsolve.basics.exact import Floats
from ermsolve.tables.column import Column
from ermsolve.tables.inference import Inference
from ermsolve.tables.options import Options
from ermsolve.tables.raw import TEXT, RawTable
from ermsolve.tables.table import Table


@dataclass(frozen=True)
class Available:
    """Without `names` there are no rows, and a column is known only by how the card writes it."""

    names: Sequence[str] | None = None
    read: Callable[[str], tuple[Column, Floats]] | None = None
    options: Options = Options()  # noqa: RUF009

    @classmethod
    def in_table(cls, table: Table) -> Self:
        return cls(table.names, lambda name: (table.described(name), table.column(name)[0]))

    @classmethod
    def in_raw(cls, raw: RawTable, options: Options, mentioned: Callable[[str], bool]) -> Self:
        """The `mentioned` columns say which decimal mark the table has."""
        numeric = list(filter(mentioned, raw.names))
        reader = Inference(raw, options, numeric, codes=True, censored=True)
        return cls(raw.names, reader.infer, options)

    def like(self, name: str, cells: Sequence[str]) -> Column:
        """The description of a column that holds these cells."""
        raw = RawTable([name], [np.array(cells, TEXT)], np.zeros(len(cells), np.int64))
        return Inference(raw, self.options, [name], lenient=True).infer(name)[0]
