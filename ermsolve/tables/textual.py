"""Tables in text: which format it is, and delimited text and LIBSVM."""

import csv
import io
import math
import re
from array import array
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise
from typing import TypeAlias

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.tables.arff import read_arff
from ermsolve.tables.layout import tabulate
from ermsolve.tables.options import Options
from ermsolve.tables.raw import TEXT, Cells, RawTable, Row, Sparse, check_shape, folded, numbered

Lines: TypeAlias = Iterator[str]

MAX_LINE = 2**22  # characters; 40 for each of the most columns allowed

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251", "cp932", "gb18030", "cp949"]
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_SAMPLE_LINES, _SAMPLE_WIDTH = 40, 1000  # enough to tell the delimiter, and quick
_LIBSVM = re.compile(r"[^\s,;]+(\s+(\d+|qid):[^\s:,;]+)+\s*(#.*)?|\d+:[^\s:,;]+\s*(#.*)?")


def read_text(content: bytes, options: Options, alone: str | None) -> RawTable:
    """The table in a text file of any of the formats, which its first lines tell apart."""
    check_shape(content.count(b"\n"), 2)  # at once, where parsing would take minutes to get there
    encoding, delimiter = options.encoding or _encoding(content), options.delimiter
    telling = map(str.strip, _lines(content, encoding, options))
    head = list(islice((line for line in telling if line[:1] not in "%#"), _SAMPLE_LINES))
    lines = _lines(content, encoding, options)
    if head and head[0].lower().startswith(("@relation", "@attribute")):
        return read_arff(lines)
    paired = [line for line in head if len(line.split(maxsplit=1)) > 1] or head
    if not delimiter and paired and all(map(_LIBSVM.fullmatch, paired)):
        return _libsvm(lines)
    if alone and head and folded(head[0].strip('"')) == folded(alone):
        delimiter = delimiter or "\t"
    delimiter = _DELIMITERS.get(delimiter or "", delimiter) or _delimiter(head)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise InputError("--delimiter must be one character, or comma, semicolon, tab or space")
    if delimiter != " ":
        check_shape(content.count(delimiter.encode()), 1)
    return replace(tabulate(_delimited(lines, delimiter), options.header), delimiter=delimiter)


def decoded(content: bytes) -> str:
    return content.decode(_encoding(content)).removeprefix("\ufeff")


def _encoding(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # No threshold: a table is no prose, and would often count as too messy to be text.
    found = from_bytes(content, threshold=math.inf, cp_isolation=_ENCODINGS)
    best = next((match for match in found if "utf_8" in match.could_be_from_charset), found.best())
    if best is None:
        raise InputError("this is no table in a known format; if it is text, name its --encoding")
    return best.encoding


def _lines(content: bytes, encoding: str, options: Options) -> Lines:
    """All lines, with those to be skipped made blank, so that the others keep their numbers."""
    skips = options.skip_lines and options.skips
    try:
        stream = io.TextIOWrapper(io.BytesIO(content), encoding)
        for number, line in enumerate(iter(partial(stream.readline, MAX_LINE), ""), 1):
            if len(line) == MAX_LINE:
                raise InputError(f"a line is over the limit of {MAX_LINE:,} characters")
            yield "\n" if skips and skips(number) else line.removeprefix("\ufeff")
    except InputError:
        raise
    except (ValueError, LookupError) as error:
        raise InputError(f"{error}; name the right --encoding, such as cp1252") from None


def _delimiter(head: list[str]) -> str:
    lines = [line[:_SAMPLE_WIDTH].replace("\0", "") for line in head]
    candidates = [mark for mark in ",;\t| " if any(mark in line for line in lines)]
    common = [mark for mark in candidates if 2 * sum(mark in line for line in lines) > len(lines)]
    if len(candidates := common or candidates or [","]) == 1:  # and the import takes 0.2 s
        return candidates[0]
    from clevercsv import Detector

    dialect = Detector().detect("\n".join(lines), delimiters=candidates)
    if dialect is None:
        raise InputError("the delimiter is not clear; name it with --delimiter")
    return dialect.delimiter or ","


def _delimited(lines: Lines, delimiter: str) -> Iterator[Row]:
    if delimiter == " ":
        lines = (" ".join(line.split()) + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and _swallows_rows(cells, delimiter):
                raise csv.Error("a cell swallows the rows below it")
            if delimiter == " " and cells[:1] == ["#"]:  # the mark of a comment is no cell
                cells[:2] = [" ".join(cells[:2])]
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


def _libsvm(lines: Lines) -> RawTable:
    labels: list[str] = []
    numbers = []
    rows, columns, values = array("q"), array("q"), array("d")
    width = 0
    for number, line in enumerate(lines, 1):
        if not (words := line.partition("#")[0].split()):
            continue
        label = "" if ":" in words[0] else words.pop(0)
        pairs = _pairs(number, words)
        width = max(width, max(pairs, default=0))
        check_shape(len(labels) + 1, width)
        rows.extend([len(labels)] * len(pairs))
        columns.extend(pairs)
        values.extend(pairs.values())
        labels.append(label)
        numbers.append(number)
    order, first = np.argsort(columns), int(0 not in columns)
    ends = np.searchsorted(np.array(columns)[order], range(first, width + 2))
    i, x = np.array(rows)[order], np.array(values)[order]
    cells: list[Cells | Sparse] = [Sparse(i[a:b], x[a:b]) for a, b in pairwise(ends)]
    names = numbered(len(cells), first)
    if any(labels):
        names, cells = [*names, "label"], [*cells, np.array(labels, TEXT)]
    return RawTable(names, cells, np.array(numbers), named=False, label="label", sparse=True)


def _pairs(number: int, words: list[str]) -> dict[int, float]:
    pairs = [word.split(":") for word in words if not word.startswith("qid:")]
    try:
        found = {int(index): float(value) for index, value in pairs}
        if len(found) == len(pairs) and min(found, default=0) >= 0:
            return found
    except ValueError:
        pass
    raise InputError(f"line {number} is not a label and INDEX:NUMBER pairs, each index once")
