"""A data frame and its CSV are one problem."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ermsolve import Cards, InputError, Problem, read

CSV = """id,"age, years",ward,smokes,cost,outcome
p1,30,east,True,1,well
p2,,west,False,2,ill
p3,41.5,?,True,0.5,dead
p4,-999,East,False,1,ill
p5,52,,True,3,well
p6,63,west,False,1,dead
"""
READERS = {
    "pandas": pd.read_csv,
    "nullable": lambda path: pd.read_csv(path, dtype_backend="numpy_nullable"),
    "arrow": lambda path: pd.read_csv(path, dtype_backend="pyarrow"),
    "strings": lambda path: pd.read_csv(path, dtype=str),
    "polars": pl.read_csv,
}


def content(problem):
    table, reading = problem.table, problem.source.reading
    labels = problem.positive_label, problem.negative_label, problem.y.tolist()
    weights = (problem.weights * problem.unit).tolist()
    return str(table.values.tolist()), table.names, table.levels, labels, weights, reading


@pytest.mark.filterwarnings("ignore:column 'ward'")
@pytest.mark.parametrize("kind", READERS)
@pytest.mark.parametrize(
    "options",
    [
        {"ignore": "id", "one_hot": True, "drop_missing": True, "weight_column": "cost"},
        {"features": "age, years,ward", "hypotheses": Cards(), "missing": -999},
        {"features": [3, 4], "one_hot": True, "keep_missing": True, "keep_case": True},
        {"features": "ward,cost", "one_hot": "cost,ward", "not_missing": "?", "drop_missing": True},
        {"features": "cost", "class_weight": "balanced"},
    ],
)
def test_a_frame_and_its_file(kind, options, write):
    path, options = write(CSV), options | {"positive": ["ill", "dead"]}
    assert content(read(READERS[kind](path), **options)) == content(read(path, **options))


def test_the_frame_is_left_alone_and_its_rows_count_from_one():
    frame = pd.DataFrame({"x": [np.nan, -0.0, 2, 3], "y": [0, 1, 0, 1]}, index=[7, 5, 3, 1])
    before = frame.copy()
    with pytest.raises(InputError, match=r"data frame: line 1, column 'x'.*--drop-missing"):
        read(frame)
    problem = read(frame, drop_missing=True, skip_lines=4)
    assert (problem.source.lines.tolist(), problem.positive_label) == ([2, 3], 1)
    assert frame.equals(before)


def test_an_integer_names_a_column_that_has_it_for_a_name():
    frame = pd.DataFrame([[5, 0, 7], [6, 1, 9]])
    assert read(frame, label=1).X.tolist() == [[5, 7], [6, 9]]


def test_an_index_that_was_read_back_is_left_out(write):
    path = write(",x,y\n0,5,a\n1,3,b\n")
    assert read(pd.read_csv(path)).features == read(pl.read_csv(path)).features == ("x",)


def test_categories_that_are_numbers():
    frame = pd.DataFrame({"k": pd.Categorical([1, 2, 3]), "y": [0, 1, 0]})
    assert read(frame, one_hot=True).features == ("k=1", "k=2", "k=3")


@pytest.mark.parametrize("data", [pd.DataFrame(), pd.Series([1]), pl.LazyFrame({"a": [1]})])
def test_other_things_are_refused(data):
    with pytest.raises(InputError, match=r"no rows|a data frame of pandas or polars"):
        read(data)


def test_a_column_of_records_is_text():
    frame = pl.DataFrame({"s": [{"a": 1}, {"a": 2}], "y": [0, 1]})
    with pytest.raises(InputError, match=r"column 's'.*is text"):
        read(frame)


def test_problem_says_what_to_do_with_text():
    with pytest.raises(InputError, match=r"'sex' holds text.*ermsolve.read\(frame, one_hot=True"):
        Problem(pd.DataFrame({"sex": ["male", "female"]}), [0, 1])
