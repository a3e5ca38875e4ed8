"""From rows of cells to a table: where the title ends, and whether there is a header."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.text import counted, places
from ermsolve.files.cells import category, is_missing, is_number
from ermsolve.files.table import TEXT, Column, Row, Table, check_shape, distinct, numbered

_HEAD = 60  # rows that decide the layout
_WIDE = 200  # columns that have a say in it
_BATCH = 100_000  # cells held as Python strings at a time


def tabulate(rows: Iterable[Row], header: bool | None) -> Table:
    """The table in a sheet or in delimited text. With `header` None, the cells decide."""
    rows = (row for row in rows if any(map(str.strip, row[1])))
    head = list(islice(rows, _HEAD))
    if not head:
        raise InputError("there are no rows")
    cells = [[cell.strip() for cell in row] for _, row in head]
    start, named = _top(cells, header)
    names = _names(cells[start]) if named else []
    width = max(len(_trimmed(names)), _width(cells[start + named :]))
    body = chain(head[start + named :], rows)
    columns, lines = gather(body, width)
    if named and len(names) == width - 1 and _row_names(columns[0]):
        names = ["", *names]  # as R's write.table leaves them
    if named and len(names) < width:
        raise InputError(
            f"line {head[start][0]} has {counted(len(names), 'name')} for {width} columns; "
            "add the missing ones, or set --delimiter"
        )
    names = names[:width] or [""] * width
    used = [j for j in range(width) if names[j] or (columns[j] != "").any()]
    indexed = named and len(used) > 1 and names[used[0]] in ("", "Unnamed: 0")
    names = distinct([names[j] for j in used]) if named else numbered(len(used))
    above = [line for line, _ in head[:start]]
    return Table(
        names,
        [columns[j] for j in used],
        lines,
        named=named,
        index=names[0] if indexed else None,
        notes=(f"Left out {places('line', above)}, above the table.",) if above else (),
    )


def gather(rows: Iterator[Row], width: int) -> tuple[list[Column], NDArray[np.int64]]:
    """The columns of rows that must have this many cells, and the rows' lines."""
    check_shape(1, width)
    blocks: list[Column] = []
    lines: list[int] = []
    while batch := list(islice(rows, _BATCH // max(width, 1) + 1)):
        lines += [line for line, _ in batch]
        check_shape(len(lines), width)
        even = [cells if len(cells) == width else _fit(line, cells, width) for line, cells in batch]
        blocks.append(np.strings.strip(np.array(even, TEXT)))
    if not lines:
        raise InputError("there are no rows below the header; if it is a row, add --no-header")
    return list(np.concatenate(blocks).T), np.array(lines, np.int64)


def _fit(line: int, cells: list[str], width: int) -> list[str]:
    if len(cells) < width or any(map(str.strip, cells[width:])):
        raise InputError(
            f"line {line} has {counted(len(cells), 'cell')}, where the table has {width}; "
            "mend or delete that line, or set --delimiter"
        )
    return cells[:width]


def _top(rows: list[list[str]], header: bool | None) -> tuple[int, bool]:
    """The position of the table's first row, and whether that row holds names."""
    lower = rows[len(rows) // 2 :]
    width, longest = _width(lower), max(map(len, lower))
    numeric = _numeric_columns(lower, width)
    candidates = []
    for i, row in enumerate(rows):
        fits = width - 1 <= len(row) and len(_trimmed(row)) <= longest
        if not fits or (2 * sum(map(bool, row)) <= width and i + 1 < len(rows)):
            continue  # a title, if a header follows
        if not _holds_names(row, rows[i + 1 :], numeric):
            break
        candidates.append(i)
        if not numeric:
            break
    if candidates and header is not False:
        # Names differ from each other more than the groups above them or the units below do.
        return max(candidates, key=lambda i: len(set(rows[i]) - {""})), True
    titles = (width > 1 and len(_trimmed(row)) == 1 and not is_number(row[0]) for row in rows)
    start = next((i for i, title in enumerate(titles) if not title), 0)
    return start, _counts_columns(rows[start], rows[start + 1 :]) if header is None else header


def _width(rows: list[list[str]]) -> int:
    """The number of columns in use, among rows of the commonest length."""
    lengths = Counter(map(len, rows))
    usual = max(lengths, key=lengths.__getitem__, default=0)
    return max((len(_trimmed(row)) for row in rows if len(row) == usual), default=0)


def _trimmed(row: list[str]) -> list[str]:
    return row[: max((j + 1 for j, cell in enumerate(row) if cell), default=0)]


def _numeric_columns(rows: list[list[str]], width: int) -> list[int]:
    columns = ([row[j] for row in rows if j < len(row)] for j in range(min(width, _WIDE)))
    return [
        j
        for j, cells in enumerate(columns)
        if 2 * sum(map(is_number, cells)) > sum(not is_missing(cell) for cell in cells)
    ]


def _holds_names(row: list[str], below: list[list[str]], numeric: list[int]) -> bool:
    """Words above numbers or, in a table of words, words that do not come again."""
    if numeric:
        cells = [row[j] for j in numeric if j < len(row) and row[j]]
        words = sum(not is_number(cell) and not is_missing(cell) for cell in cells)
        return words > sum(map(is_number, cells)) or not (cells or _repeats(row, below))
    return not _repeats(row, below)


def _repeats(row: list[str], below: list[list[str]]) -> bool:
    """Whether at least half of the row's cells come again in their columns."""
    pairs = (enumerate(zip(row, other, strict=False)) for other in below)
    return 2 * len({j for j, (a, b) in chain.from_iterable(pairs) if a and a == b}) >= len(row)


def _counts_columns(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row is 0, 1, 2 ... as pandas names columns, and ends in no label from below."""
    *first, last = row[not row[0] :]
    labels = {category(other[-1]) for other in below}
    counts = first == [str(j) for j in range(len(first))]
    return counts and len(first) > 1 and len(labels) > 1 and category(last) not in labels


def _names(row: list[str]) -> list[str]:
    """The names without the # that NumPy's savetxt puts before them."""
    return [row[0].removeprefix("# "), *row[1:]]


def _row_names(column: Column) -> bool:
    cells = column.tolist()
    return len(set(cells)) == len(cells) and all(c.isdigit() or not is_number(c) for c in cells)
