"""Files as other programs save them are read right, or the message says how."""

import bz2
import io
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ermsolve import Cards, Halfspaces, InputError, read

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SAVED = Path(__file__).parent / "saved"
CLEAN = (SAVED / "clean.csv").read_text()


def same(problem, other):
    return (problem.X.tolist(), problem.y.tolist()) == (other.X.tolist(), other.y.tolist())


def unavoidable(problem):
    """The fewest mistakes on one one-hot column, each of whose values can have its own label."""
    sides = np.array([problem.X[problem.y == side].sum(axis=0) for side in (1, -1)])
    return sides.min(axis=0).sum()


@pytest.mark.parametrize(
    ("name", "options", "refusal"),
    [
        ("inputs.dat", {}, None),
        ("savetxt_note.txt", {}, None),
        ("comments.arff", {}, None),
        ("tabs.arff", {}, None),
        ("weights.arff", {}, None),
        ("stata_dot.csv", {"drop_missing": True}, "line 12.*--drop-missing"),
        ("spss_null.xlsx", {"drop_missing": True}, "line 12.*--drop-missing"),
        ("missing_code.csv", {"missing": -999, "drop_missing": True}, None),
        ("missing_code.csv", {"missing": "-99,-999.0", "drop_missing": True}, None),
        ("units.csv", {"skip_lines": 2}, "second header, which --skip-lines 2 "),
        ("footer.csv", {"skip_lines": "12-"}, "footnote, which --skip-lines 13 "),
    ],
)
def test_files_with_the_clean_rows(name, options, refusal):
    problem = read(SAVED / name, **options)
    assert same(problem, read(SAVED / "clean.csv"))
    assert problem.features == ("dose", "visits")
    if refusal:
        with pytest.raises(InputError, match=refusal):
            read(SAVED / name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Source: ward records\n", "--skip-lines 12 if it is a footnote"),
        (CLEAN + "Notes,,\nSource: us,,\n", "footnote, which --skip-lines 12- "),
        (CLEAN + CLEAN, "second header, which --skip-lines 12 "),
        ("a,b,y\np,1,0\nq,2,1\np,3,1\nSource: us,,\n", "footnote, which --skip-lines 5 "),
        ("a,b,y\n1,1,0\n2,2,1\n1,3,1\n2,3,1\n1,3,0\nNotes,,\nSource,,\n", "--skip-lines 7- "),
        (CLEAN + "n.d.,1,0\n", "--missing=n.d."),
    ],
)
def test_lines_that_are_no_rows_are_refused_with_their_mend(text, message, write):
    for options in ({"one_hot": True}, {"hypotheses": Cards()}):
        with pytest.raises(InputError, match=message):
            read(write(text), **options)


def test_skipped_lines_keep_the_others_numbers_in_every_format(write):
    libsvm = "1 1:1\n-1 2:1\n1 1:3\n-1 1:4\n"
    assert read(write(libsvm), skip_lines="2,3").source.lines.tolist() == [1, 4]
    book = read(SAVED / "spss_null.xlsx", skip_lines=["2-8", 12, 13])
    assert book.source.lines.tolist() == [9, 10, 11]
    for bad in ("0", "5-3", "last"):
        with pytest.raises(InputError, match="--skip-lines takes"):
            read(SAVED / "clean.csv", skip_lines=bad)


@pytest.mark.parametrize("one_hot", ["branch", True])
def test_a_code_keeps_its_leading_zero(one_hot):
    problem = read(SAVED / "codes.csv", one_hot=one_hot)
    assert (len(problem.features), unavoidable(problem)) == (4, 0)


def test_codes_are_never_numbers_without_a_word(write):
    with pytest.raises(InputError, match=r"'0117' is a code.*--one-hot"):
        read(SAVED / "codes.csv")
    path = write("month,y\n01,a\n02,b\n11,a\n")
    with pytest.warns(UserWarning, match="leading zeros.*--one-hot month"):
        assert read(path).X.ravel().tolist() == [1, 2, 11]
    assert read(path, one_hot=True).features == ("month=01", "month=02", "month=11")
    assert read(path, hypotheses=Cards()).table.levels == (("01", "02", "11"),)
    assert read(write("x,y\n1,01\n2,1\n"), positive="01").y.tolist() == [1, -1]


def test_merging_spellings_is_never_silent(write):
    with pytest.warns(UserWarning, match="'AA' as 'aa', 'Aa' as 'aa'; --keep-case"):
        assert unavoidable(read(SAVED / "genotype.csv", one_hot=True)) == 4
    assert unavoidable(read(SAVED / "genotype.csv", one_hot=True, keep_case=True)) == 0
    path = write("version,y\n1.1,a\n1.10,A\n1.1,a\n")
    with pytest.warns(UserWarning, match="--keep-case|every row") as caught:
        read(path, one_hot="version")
    assert [str(warning.message)[:12] for warning in caught[:2]] == ["column 'vers", "column 'y': "]
    problem = read(path, one_hot="version", keep_case=True, positive="A")
    assert (problem.X.shape, problem.y.tolist()) == ((3, 2), [-1, 1, -1])


@pytest.mark.parametrize("positive", [["A", "B"], "A,B", ["a", "B", "A"]])
def test_several_labels_may_be_positive(positive):
    problem = read(SAVED / "grades.csv", positive=positive)
    assert problem.X[problem.y > 0].ravel().tolist() == [4, 7, 8, 10, 11, 12]
    assert (problem.positive_label, problem.negative_label) == ("A or B", "neither A nor B")


def test_a_list_of_answers_is_no_decimal_without_a_word():
    with pytest.warns(UserWarning, match="column 'reasons'.*--one-hot reasons"):
        read(SAVED / "multiselect.csv")
    assert "reasons=1,3" in read(SAVED / "multiselect.csv", one_hot="reasons").features
    assert read(SAVED / "multiselect.csv", decimal="comma").X[2, 0] == 1.3


def test_a_row_counter_with_gaps_is_an_id(write):
    with pytest.warns(UserWarning, match="'X' looks like an ID"):
        read(SAVED / "r_twice.csv")
    with pytest.warns(UserWarning, match="'n' looks like an ID"):
        read(write("a,n,y\n" + "".join(f"{i % 3},{i * i},{i % 2}\n" for i in range(20))))


def test_a_comment_names_the_columns_only_if_it_fits(write):
    problem = read(SAVED / "savetxt_title.txt")
    assert problem.features == ("x1", "x2")
    assert same(problem, read(SAVED / "clean.csv"))
    body = CLEAN.partition("\n")[2].replace(",", " ")
    for above, first in [
        ("# second batch\n", "x1"),
        ("# trial 7 today\n", "x1"),
        ("# my own notes\ndose visits cured\n", "dose"),
        ("# about\n# dose visits cured\n#\n", "dose"),
    ]:
        problem = read(write(above + body + "# end of run\n#done\n"))
        assert (problem.features[0], len(problem.y)) == (first, 10)
    assert read(write("# my own notes\n" + body), header=False).features == ("x1", "x2")
    with pytest.raises(InputError, match=r"lines 1, 2 could each name.*--skip-lines"):
        read(write("# dose visits cured\n# my own notes\n" + body))


def test_a_hash_does_not_hide_a_row(write):
    assert (
        len(read(write("#,c,y\n#1,#f00,a\n#N/A,#0f0,b\n#3,#f00,a\n"), features="c", one_hot=True).y)
        == 3
    )
    with pytest.warns(UserWarning, match="line 12 for the # in front"):
        assert len(read(write(CLEAN + "# 11,2,0\n")).y) == 10


def test_na_may_be_a_value(write):
    with pytest.raises(InputError, match="--not-missing NA"):
        read(SAVED / "region.csv", one_hot=True)
    problem = read(SAVED / "region.csv", one_hot=True, not_missing="NA")
    assert (problem.X.shape, unavoidable(problem)) == ((9, 3), 0)
    path = write("region,x,y\nNA,1,a\nEU,NA,b\nEU,2,b\n")
    problem = read(path, one_hot=True, not_missing="NA", drop_missing=True)
    assert problem.X.tolist() == [[0, 1, 1], [1, 0, 2]]


@pytest.mark.parametrize("code", [99.9, "99,9", "99,90"])
def test_a_missing_code_among_decimal_commas(code, write):
    problem = read(write("x;y\n99,9;a\n9;a\n1,5;b\n"), missing=code, drop_missing=True)
    assert problem.X.ravel().tolist() == [9, 1.5]


def test_a_blank_may_be_a_value():
    with pytest.raises(InputError, match="--keep-missing"):
        read(SAVED / "missing_is_a_bin.csv", one_hot=True)
    problem = read(SAVED / "missing_is_a_bin.csv", one_hot=True, keep_missing=True)
    assert (problem.X.shape, problem.features[0]) == ((40, 4), "housing=(missing)")
    assert problem.X[:4, 0].tolist() == [0, 0, 1, 1]


def test_names_with_commas(write):
    path, young, old = SAVED / "bins.csv", "age (0, 40]", "age (40, 99]"
    assert read(path, features=f"{young},dose").features == (young, "dose")
    assert read(path, ignore=[f"dose, {old}"]).features == (young,)
    assert read(path, one_hot=f"{young},{old}").X.shape == (10, 5)
    kind = read(path, hypotheses=Halfspaces(nonnegative=f"dose,{old}")).hypotheses
    assert kind.nonnegative == ("dose", old)
    path = write('a,b,"a,b",y\n1,2,3,"p,q"\n4,5,6,p\n7,8,9,q\n')
    problem = read(path, features="a,b", positive="p,q")
    assert (problem.features, problem.y.tolist()) == (("a,b",), [1, -1, -1])
    assert read(path, features=["a", "b"], positive="p").features == ("a", "b")


def test_arff_weights(write):
    assert read(SAVED / "weights.arff").weights.tolist() == [1, 1, 5, *[1] * 7]
    head = "@relation r\n@attribute w real\n@attribute x real\n@attribute y {a,b}\n@data\n"
    problem = read(write(head + "{0 2,2 b}, {0.5}\n3 1 a {2}\n{0 1}\n"), weight_column="w")
    assert (problem.weights * problem.unit).tolist() == [1, 6, 1]
    for weight in ("-1", "heavy"):
        with pytest.raises(InputError, match=r"line 6.*a weight must be"):
            read(write(head + f"1,1,a,{{{weight}}}\n1,2,b\n"))


def test_arff_values_stay_as_declared():
    problem = read(SAVED / "nominal.arff", one_hot=True)
    assert problem.features == ("site=A", "site=NA", "site=a", "site=it's")
    assert unavoidable(problem) == 0


ARFF = r"""@RELATION 'a table'
@ATTRIBUTE "it's, 5%"	{'p, q', "r's", '?', '{x}'} % four of them
@attribute note STRING
@attribute y{no , yes}
@DATA
"""


@pytest.mark.parametrize(
    "rows",
    [
        "'p, q',\"50%\",no\n\"r's\", 'a\\\\b', yes % ok\n'?',\tNA,yes\n'{x}' na no\n?,NA,no",
        "{1 '50%'}\n{0 'r\\'s', 1 \"a\\\\b\",2 yes}\n{0 '?',1 NA,2 yes}\n{0\t'{x}',1 na}\n{0 ?}",
    ],
    ids=["dense", "sparse"],
)
def test_arff_quoting(rows, write):
    problem = read(write(ARFF + rows), hypotheses=Cards(), drop_missing=True)
    columns = zip(problem.table.values.T, problem.table.levels, strict=True)
    assert [[levels[int(code)] for code in codes] for codes, levels in columns] == [
        ["p, q", "r's", "?", "{x}"],
        ["50%", "a\\b", "NA", "na"],
    ]
    assert (problem.features, problem.y.tolist()) == (("it's, 5%", "note"), [-1, 1, 1, -1])


def test_arff_numbers_as_nominal_values(write):
    text = (
        "@attribute k {1,2,3}\n@attribute b {0,1}\n@attribute y {0,1}\n@data\n1,0,0\n2,1,1\n3,1,0"
    )
    assert read(write(text), one_hot=True).features == ("k=1", "k=2", "k=3", "b")
    with pytest.warns(UserWarning, match="'k' is declared as categories"):
        assert read(write(text)).features == ("k", "b")
    with pytest.warns(UserWarning, match="line 8, column 'k': '4' is not among the declared"):
        read(write(text + "\n4,1,1"), one_hot=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "'p, q,a,no", "line 6 has a quote"),
        (ARFF + "'?',a", "line 6 does not have one value for each of the 3"),
        (ARFF + "{1 a,1 b}", "each index once"),
        ("@relation r\n@attribute bag relational\n", "relational"),
        ("@attribute a real\n@attribute y real\n@inputs b\n@data\n1,1", "'b', which is no attr"),
    ],
    ids=range(5),
)
def test_damaged_arff_is_refused(text, message, write):
    with pytest.raises(InputError, match=message):
        read(write(text))


@pytest.mark.parametrize("level", [1, 5, 9])
def test_bzip2_at_any_level(level, write):
    assert same(read(write(bz2.compress(CLEAN.encode(), level))), read(SAVED / "clean.csv"))


def test_stata_and_spss_are_named(write):
    for version in (114, 118):
        pd.read_csv(SAVED / "clean.csv").to_stata(file := io.BytesIO(), version=version)
        with pytest.raises(InputError, match="a Stata file"):
            read(write(file.getvalue()))
    with pytest.raises(InputError, match="an SPSS file"):
        read(write(b"$FL2@(#) IBM SPSS STATISTICS" + bytes(200)))


@pytest.mark.parametrize("sparse", [True, False], ids=["libsvm", "one-hot"])
def test_the_matrix_is_held_once(sparse, write):
    if sparse:
        text = "".join(f"{i % 2} {i + 1}:1.5\n" for i in range(1000)) + "1 1:nan\n"
    else:
        text = "a,y\n" + "".join(f"v{i % 500},{i % 2}\n" for i in range(2000))
    path = write(text)
    read(SAVED / "clean.csv")  # the imports
    tracemalloc.start()
    problem = read(path, one_hot=True, drop_missing=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert problem.X.size == 10**6
    assert peak < 1.5 * problem.X.nbytes


def test_a_plain_file_loads_no_heavy_library(write):
    path = write("blood type,age,y\nA,3,no\nB,4,yes\n")
    heavy = {"clevercsv", "numba", "openpyxl", "pandas", "polars", "pyarrow", "scipy"}
    code = "import sys, ermsolve; ermsolve.read(sys.argv[1], one_hot=True); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    assert not heavy & set(loaded)
