"""One table, saved in many ways, is one problem."""

import bz2
import gzip
import io
import lzma
import sys

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from ermsolve import InputError, Problem, read
from ermsolve.tables import cells, textual
from ermsolve.tables import raw as table

X = [[1.5, 20], [-2.25, 3], [0.1, 0], [4, 7.5]]
Y = [1, -1, 1, -1]
BODY = "1.5,20,yes\n-2.25,3,no\n0.1,0,yes\n4,7.5,no\n"
CSV = "a,b,class\n" + BODY
FRAME = pd.read_csv(io.StringIO(CSV))
ARFF = "@relation r\n@attribute a numeric\n@attribute 'b' real [0, 9]\n@attribute class{no,yes}\n"

NAMED = {
    "plain": CSV,
    "semicolons": CSV.replace(",", ";"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", "|"),
    "aligned": FRAME.to_string(index=False),
    "aligned with an index": FRAME.to_string(),
    "spaces after commas": CSV.replace(",", ", "),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "title": "Trial 7, second run\n\nExported: today\n" + CSV,
    "padded title": "Trial 7,,\n,,\n" + CSV + ",,\n,,\n",
    "long title above spaces": "The second run of trial seven\n" + CSV.replace(",", " "),
    "sep line": "sep=;\n" + CSV.replace(",", ";"),
    "groups above the names": "size,size,outcome\n" + CSV,
    "blank rows": CSV.replace("no\n", "no\n\n  \n"),
    "trailing commas": CSV.replace("\n", ",\n"),
    "trailing commas below only": "a,b,class\n" + BODY.replace("\n", ",\n"),
    "pandas index": FRAME.to_csv(),
    "pandas index read back": FRAME.to_csv(index_label="Unnamed: 0"),
    "R table": FRAME.to_csv(sep=" ", index_label=False, quoting=2),
    "savetxt": "# " + CSV,
    "savetxt with spaces": "# " + CSV.replace(",", " "),
    "label spellings": CSV.replace("20,yes", "20, Yes ").replace("3,no", "3,no "),
    "gzip": gzip.compress(CSV.encode()),
    "bz2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "arff": "% about\n" + ARFF + "@DATA\n% more\n" + BODY.replace("yes", "'yes'"),
    "keel": ARFF + "@inputs a, b\n@outputs class\n@data\n" + BODY.replace(",", ", "),
    "sparse arff": ARFF + "@data\n{0 1.5,1 20,2 yes}\n{0 -2.25, 1 3}\n{0 .1,2 yes}\n{0 4,1 7.5}",
    "parquet": FRAME.set_index(pd.Index(list("pqrs"))).to_parquet(),
}
UNNAMED = {
    "plain": BODY,
    "title": "My data\n" + BODY,
    "decimal commas": BODY.replace(",", ";").replace(".", ","),
    "libsvm": "+1 1:1.5 2:20\n-1 1:-2.25 2:3 # note\n\n1 1:0.1\n-1 qid:3 1:4 2:7.5\n",
}


def check(problem, features=("a", "b")):
    assert (problem.X.tolist(), problem.features) == (X, features)
    assert problem.y.tolist() == Y


@pytest.mark.parametrize("way", NAMED)
def test_a_table_with_names(way, write):
    check(read(write(NAMED[way]), positive="yes"))


@pytest.mark.parametrize("way", UNNAMED)
def test_a_table_without_names(way, write):
    check(read(write(UNNAMED[way])), ("x1", "x2"))


@pytest.mark.parametrize("index", [False, True])
def test_the_numbers_that_pandas_gives_to_columns_are_a_header(index, write):
    check(read(write(pd.DataFrame(np.c_[X, Y]).to_csv(index=index))), ("0", "1"))


def test_a_first_row_that_only_resembles_those_numbers_is_data(write):
    assert len(read(write("0,1,1\n1,0,1\n0,0,0\n")).y) == 3


def test_header_can_be_forced(write):
    check(read(write("2019,2020,1\n" + BODY), header=True), ("2019", "2020"))


@pytest.mark.parametrize(
    ("encoding", "name", "label"),
    [
        ("utf-8", "größe", "décédé"),
        ("utf-8", "a", "38 ℃"),
        ("utf-8", "a", "Boge ✅✅"),
        ("utf-8", "a", "Nee\u0308 Ge\u0301ti\u0302"),
        ("cp1252", "durée", "décédé"),
        ("cp1252", "Größe", "zurück"),
        ("cp1251", "возраст пациента", "здоров"),
        ("cp932", "ねんれい", "はい"),
    ],
)
def test_encodings(encoding, name, label, write):
    text = f"{name},b,class\n" + BODY.replace("yes", label)
    check(read(write(text.encode(encoding)), positive=label), (name, "b"))


def test_a_named_encoding_and_delimiter(write):
    path = write(CSV.replace("a,", "łódź,").replace(",", "!").encode("cp1250"))
    check(read(path, encoding="cp1250", delimiter="!"), ("łódź", "b"))
    for options in ({"encoding": "utf-8"}, {"encoding": "nothing"}, {"delimiter": "ab"}):
        with pytest.raises(InputError, match=f"--{next(iter(options))}"):
            read(path, **options)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV.encode())))
    check(read("-"))


def test_a_workbook_keeps_its_row_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Exported today"])
    sheet = book.create_sheet("data")
    for row in [["Trial"], [], [None, "a", "b", "class"], *([None, *r] for r in FRAME.values)]:
        sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    check(problem := read(path))
    assert problem.source.lines.tolist() == [4, 5, 6, 7]
    with pytest.raises(InputError, match="the sheets are Sheet, data"):
        read(path, sheet="other")


def test_npz(tmp_path):
    np.savez_compressed(path := tmp_path / "a.npz", X=X, y=Y)
    check(read(path), ("x1", "x2"))
    np.savez(path, X=np.array(X, object), y=Y)
    with pytest.raises(InputError, match="allow_pickle"):
        read(path)


@pytest.mark.parametrize("frame", [FRAME, pl.from_pandas(FRAME)], ids=["pandas", "polars"])
def test_problem_takes_frames(frame):
    check(Problem(frame[["a", "b"]], frame["class"]))


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.coo_matrix])
def test_problem_takes_sparse_matrices(kind):
    check(Problem(kind(np.array(X)), Y), ("x1", "x2"))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.booleans())
def test_every_float_survives(values, comma):
    mark = "," if comma else "."
    texts = [repr(value).replace(".", mark) for value in values]
    assert cells.numbers(np.array(texts, table.TEXT), mark).tolist() == values
    assert [cells.number(text, mark) for text in texts] == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("a,b,class\n", "no rows below the header"),
        (CSV + "1,2\n", "line 6 has 2 cells"),
        (CSV + "1,5,2,no\n", "line 6 has 4 cells"),
        ("a,b\n" + BODY, "2 names for 3 columns"),
        (CSV.replace("20,yes", '20,"yes'), "quote"),
        ("1 1:1\n-1 1000000000000:1\n", "over the limit"),
        ("1 1:1 1:2\n", "line 1 is not a label and"),
        (ARFF, "@data"),
        (ARFF + "@data\n{7 1}", "line 6"),
        (NAMED["gzip"][:-9], "gzip data cannot be read"),
        (NAMED["parquet"][:-9], "Parquet data cannot be read"),
        (b"PK\x03\x04 cut off", "archive cannot be read"),
        (b"\xd0\xcf\x11\xe0", "save it as xlsx"),
        (bytes(range(256)) * 9, "data.csv: "),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_damaged_files_are_refused(content, message, write):
    with pytest.raises(InputError, match=message):
        read(write(content))


def test_a_missing_file_is_refused():
    with pytest.raises(InputError, match="no such file"):
        read("no-such-instance")


@pytest.mark.parametrize(
    ("limit", "modules"),
    [("MAX_BYTES", [table]), ("MAX_CELLS", [table]), ("MAX_LINE", [textual])],
)
def test_limits_hold_after_unpacking(limit, modules, monkeypatch, write):
    for module in modules:
        monkeypatch.setattr(module, limit, 1000)
    with pytest.raises(InputError, match="over the limit"):
        read(write(gzip.compress((b"1," * 600 + b"1\n") * 50)))
