"""Bit sets of 256 rows at a time, for kernels."""

from typing import Any

from ermsolve.engine.compiled import inlined
from ermsolve.engine.vectors import greater, loader, popcount, reduce_add, reduce_or

WORDS = 4
load, _load_keys = loader(WORDS), loader(64)


@inlined
def occupied(rows: Any) -> bool:
    return reduce_or(rows) != 0


@inlined
def size(rows: Any) -> int:
    return reduce_add(popcount(rows))


@inlined
def above(keys: Any, index: int, key: int) -> int:
    """One word, with a bit for each of 64 int16 keys that exceeds `key`."""
    return greater(_load_keys(keys, index), key)
