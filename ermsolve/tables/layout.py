"""From rows of cells to a table: where the title ends, and whether there is a header."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.text import counted, places
from ermsolve.tables.cells import category, is_censored, is_missing, is_number, is_value
from ermsolve.tables.raw import (
    INDEX_NAMES,
    TEXT,
    Cells,
    RawTable,
    Row,
    check_shape,
    distinct,
    numbered,
    repeated,
)

_HEAD = 60  # rows that decide the layout
_WIDE = 200  # columns that have a say in it
_BATCH = 100_000  # cells held as Python strings at a time


def tabulate(rows: Iterable[Row], header: bool | None) -> RawTable:
    """The table in a sheet or in delimited text. With `header` None, the cells decide."""
    comments: list[Row] = []
    rows = _content(rows, comments)
    head = list(islice(rows, _HEAD))
    if not head:
        raise InputError("there are no rows")
    cells = [[cell.strip() for cell in row] for _, row in head]
    start, named = _top(cells, header)
    top, names = head[start][0], cells[start] if named else []
    notes = []
    if header is not False and (comment := _naming_comment(comments, top, cells, header)):
        comments.remove(comment)
        top, names, named = comment[0], _uncommented(comment[1]), False
        notes.append(f"Took the names from the comment on line {top}; --no-header does not.")
    width = max(len(_trimmed(names)), _width(cells[start + named :]))
    columns, lines = gather(chain(head[start + named :], rows), width, comments)
    named = bool(names)
    if named and len(names) == width - 1 and _row_names(columns[0]):
        names = ["", *names]  # as R's write.table leaves them
    if named and len(names) < width:
        raise InputError(
            f"line {top} has {counted(len(names), 'name')} for {width} columns; "
            "add the missing ones, or set --delimiter"
        )
    names = names[:width] or [""] * width
    used = [j for j in range(width) if names[j] or (columns[j] != "").any()]
    indexed = named and len(used) > 1 and names[used[0]] in INDEX_NAMES
    given = [names[j] for j in used] if named else numbered(len(used))
    names = distinct(given)
    if above := [line for line, _ in head[:start]]:
        notes.append(f"Left out {places('line', above)}, above the table.")
    if comments:
        notes.append(f"Left out {places('comment line', sorted(line for line, _ in comments))}.")
    if alike := [n for n, row in comments if len(row) == width > 1 and _is_row(_uncommented(row))]:
        warnings.warn(
            f"left out {places('line', alike)} for the # in front, though shaped like a row",
            stacklevel=2,
        )
    index = names[0] if indexed else None
    columns = [columns[j] for j in used]
    return RawTable(names, columns, lines, tuple(notes), named, index, repeated=repeated(given))


def _content(rows: Iterable[Row], comments: list[Row]) -> Iterator[Row]:
    """Without blank rows and comments. A first cell such as #N/A, #12 or # makes no comment."""
    for row in rows:
        first = row[1][0] if row[1] else ""
        if (
            first[:1] == "#"
            and not is_missing(first)
            and (first[1:2] in (" ", "#") or not any(row[1][1:]))
        ):
            comments.append(row)
        elif first.strip() or any(map(str.strip, row[1])):
            yield row


def _uncommented(row: list[str]) -> list[str]:
    return _trimmed([cell.strip() for cell in (row[0].lstrip("#"), *row[1:])])


def _is_row(cells: list[str]) -> bool:
    return 2 * sum(map(is_number, cells)) >= len(cells) > 1


def _naming_comment(
    comments: list[Row], top: int, rows: list[list[str]], header: bool | None
) -> Row | None:
    """The one comment above a table without a header that has a word for each column."""
    lower = rows[len(rows) // 2 :]
    width = _width(lower)
    fitting = [
        (line, row)
        for line, row in comments
        if line < top
        and len(names := _uncommented(row)) == width
        and (header or not any(map(is_number, names)))
    ]
    if not fitting or (_numeric_columns(lower, width) and _top(rows, None)[1]):
        return None
    if len(fitting) > 1:
        raise InputError(
            f"the comments on {places('line', [line for line, _ in fitting])} could each name "
            "the columns; leave the others out with --skip-lines, or add --no-header"
        )
    return fitting[0]


def gather(
    rows: Iterator[Row], width: int, comments: list[Row]
) -> tuple[list[Cells], NDArray[np.int64]]:
    """The columns of rows of this many cells, and their lines. A shorter one may be a comment."""
    check_shape(1, width)
    blocks: list[Cells] = []
    lines: list[int] = []
    batch: list[str] = []
    for line, cells in rows:
        if len(cells) < width and cells[0].startswith("#"):
            comments.append((line, cells))
            continue
        lines.append(line)
        batch += cells if len(cells) == width else _fit(line, cells, width)
        if len(batch) >= _BATCH:
            check_shape(len(lines), width)
            blocks.append(np.array(list(map(str.strip, batch)), TEXT))
            batch.clear()
    check_shape(len(lines), width)
    blocks.append(np.array(list(map(str.strip, batch)), TEXT))
    if not lines:
        raise InputError("there are no rows below the header; if it is a row, add --no-header")
    return list(np.concatenate(blocks).reshape(len(lines), width).T), np.array(lines, np.int64)


def _fit(line: int, cells: list[str], width: int) -> list[str]:
    if len(cells) < width or any(map(str.strip, cells[width:])):
        raise InputError(
            f"line {line} has {counted(len(cells), 'cell')}, where the table has {width}; "
            f"correct that line, or add --skip-lines {line} if it is a footnote or the like, "
            "or set --delimiter"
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


def _numeric_columns(rows: list[list[str]], width: int) -> dict[int, Callable[[str], bool]]:
    """The columns of numbers, amounts or dates, each with the test that its cells pass."""
    found: dict[int, Callable[[str], bool]] = {}
    for j in range(min(width, _WIDE)):
        cells = [row[j] for row in rows if j < len(row) and not is_missing(row[j])]
        # Above plain numbers, "30 days" or a date is a name.
        for test in is_number, is_value:
            if 2 * sum(map(test, cells)) > len(cells):
                found[j] = test
                break
    return found


def _holds_names(
    row: list[str], below: list[list[str]], numeric: dict[int, Callable[[str], bool]]
) -> bool:
    """Words above numbers or, in a table of words, words that do not come again."""
    if numeric:
        cells = [(row[j], test) for j, test in numeric.items() if j < len(row) and row[j]]
        values = sum(test(cell) for cell, test in cells)
        words = sum(
            not (test(cell) or is_missing(cell) or is_censored(cell)) for cell, test in cells
        )
        return words > values or not (cells or _repeats(row, below))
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


def _row_names(column: Cells) -> bool:
    cells = column.tolist()
    return len(set(cells)) == len(cells) and all(c.isdigit() or not is_number(c) for c in cells)
