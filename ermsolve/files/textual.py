"""Tables in text: delimited, ARFF and KEEL, and LIBSVM."""

import csv
import io
import math
import re
from array import array
from collections.abc import Iterator
from itertools import chain, islice
from typing import TypeAlias

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.files.layout import gather, tabulate
from ermsolve.files.table import TEXT, Row, Table, check_shape, distinct, numbered

Lines: TypeAlias = Iterator[str]

MAX_LINE = 2**22  # characters; 40 for each of the most columns allowed

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251", "cp932", "gb18030", "cp949"]
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_SAMPLE_LINES, _SAMPLE_WIDTH = 40, 1000  # enough to tell the delimiter, and quick
_LIBSVM = re.compile(r"[^\s,;]+(\s+(\d+|qid):[^\s:,;]+)+\s*(#.*)?")
_ATTRIBUTE = re.compile(r"""(?i)@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(?:\{(.*)\})?""")


def read_text(
    content: bytes, encoding: str | None, delimiter: str | None, header: bool | None
) -> Table:
    """The table in a text file of any of the formats, which its first lines tell apart."""
    check_shape(content.count(b"\n"), 2)  # at once, where parsing would take minutes to get there
    encoding = encoding or _encoding(content)
    telling = (line.strip() for line in _lines(content, encoding))
    head = list(islice((line for line in telling if line[:1] not in "%#"), _SAMPLE_LINES))
    lines = _lines(content, encoding)
    if head and head[0].lower().startswith(("@relation", "@attribute")):
        return _arff(lines)
    paired = [line for line in head if len(line.split(maxsplit=1)) > 1]
    if not delimiter and paired and all(map(_LIBSVM.fullmatch, paired)):
        return _libsvm(lines)
    delimiter = _DELIMITERS.get(delimiter or "", delimiter) or _delimiter(head)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise InputError("--delimiter must be one character, or comma, semicolon, tab or space")
    if delimiter != " ":
        check_shape(content.count(delimiter.encode()), 1)
    return tabulate(_delimited(lines, delimiter), header)


def _encoding(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # No threshold: a table is no prose, and would often count as too messy to be text.
    found = from_bytes(content, threshold=math.inf, cp_isolation=_ENCODINGS)
    best = next((match for match in found if "utf_8" in match.could_be_from_charset), found.best())
    if best is None:
        raise InputError("this is no table in a known format; if it is text, name its --encoding")
    return best.encoding


def _lines(content: bytes, encoding: str) -> Lines:
    try:
        stream = io.TextIOWrapper(io.BytesIO(content), encoding)
        while line := stream.readline(MAX_LINE):
            if len(line) == MAX_LINE:
                raise InputError(f"a line is over the limit of {MAX_LINE:,} characters")
            yield line.removeprefix("\ufeff")
    except InputError:
        raise
    except (ValueError, LookupError) as error:
        raise InputError(f"{error}; name the right --encoding, such as cp1252") from None


def _delimiter(head: list[str]) -> str:
    sample = "\n".join(line[:_SAMPLE_WIDTH] for line in head).replace("\0", "")
    candidates = [mark for mark in ",;\t| " if mark in sample] or [","]
    if len(candidates) == 1:  # no choice to make, and the import is slow
        return candidates[0]
    from clevercsv import Detector

    dialect = Detector().detect(sample, delimiters=candidates)
    if dialect is None:
        raise InputError("the delimiter is not clear; name it with --delimiter")
    return dialect.delimiter or ","


def _delimited(lines: Lines, delimiter: str) -> Iterator[Row]:
    if delimiter == " ":
        lines = (" ".join(line.removeprefix("# ").split()) + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and _swallows_rows(cells, delimiter):
                raise csv.Error("a cell swallows the rows below it")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}; look for a quote that is not closed") from None


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Whether every further line of some cell could be a row, as after a stray quote."""
    further = (cell.strip().split("\n")[1:] for cell in cells)
    return delimiter != " " and any(
        lines and all(line.count(delimiter) == len(cells) - 1 for line in lines)
        for lines in further
    )


def _arff(lines: Lines) -> Table:
    """ARFF, and KEEL's dialect of it, which ARFF libraries refuse."""
    stripped = enumerate(map(str.strip, lines), 1)
    content = ((number, line) for number, line in stripped if line[:1] not in "%")
    names, defaults, label = [], [], None
    for _, line in content:
        if line.lower().startswith("@data"):
            break
        if found := _ATTRIBUTE.match(line):
            names.append(found[1] or found[2] or found[3] or "")
            defaults.append(_arff_cells(found[4])[0] if found[4] else "0")
        elif line.lower().startswith("@output"):
            label = line.split()[-1]
    first = next(content, None)
    if not names or first is None:
        raise InputError("an ARFF file needs @attribute lines, then @data and its rows")
    rows = (
        (number, _arff_sparse(number, line, defaults) if line[0] == "{" else _arff_cells(line))
        for number, line in chain([first], content)
    )
    names = distinct(names)
    return Table(names, *gather(rows, len(names)), label=label if label in names else None)


def _arff_cells(text: str) -> list[str]:
    quote = '"' if '"' in text.partition("'")[0] else "'"
    try:
        return next(csv.reader([text], quotechar=quote, escapechar="\\", skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{error}; look for a quote that is not closed") from None


def _arff_sparse(number: int, line: str, defaults: list[str]) -> list[str]:
    cells = defaults.copy()
    for pair in filter(None, map(str.strip, line.strip("{}").split(","))):
        index, _, value = pair.partition(" ")
        if not (value and index.isdecimal() and len(index) < 10 and int(index) < len(cells)):
            raise InputError(f"line {number}: {pair[:40]!r} is not an attribute's index and value")
        cells[int(index)] = value.strip("'\" ")
    return cells


def _libsvm(lines: Lines) -> Table:
    labels: list[str] = []
    numbers = []
    rows, columns, values = array("q"), array("q"), array("d")
    width = 0
    for number, line in enumerate(lines, 1):
        if not (words := line.partition("#")[0].split()):
            continue
        pairs = _pairs(number, words[1:])
        width = max(width, max(pairs, default=0))
        check_shape(len(labels) + 1, width)
        rows.extend([len(labels)] * len(pairs))
        columns.extend(pairs)
        values.extend(pairs.values())
        labels.append(words[0])
        numbers.append(number)
    X = np.zeros((width + 1, len(labels)))
    X[columns, rows] = values
    first = int(0 not in columns)
    names = [*numbered(width + 1 - first, first), "label"]
    cells = [*X[first:], np.array(labels, TEXT)]
    return Table(names, cells, np.array(numbers), named=False, label="label", sparse=True)


def _pairs(number: int, words: list[str]) -> dict[int, float]:
    pairs = [word.split(":") for word in words if not word.startswith("qid:")]
    try:
        found = {int(index): float(value) for index, value in pairs}
        if len(found) == len(pairs) and min(found, default=0) >= 0:
            return found
    except ValueError:
        pass
    raise InputError(f"line {number} is not a label and INDEX:NUMBER pairs, each index once")
