from fractions import Fraction

import numpy as np
import pytest

from ermsolve import InputError, read

MIXED = """name,colour,size,cost,class
ann,red,1,0.5,yes

bob,Red ,2,1,no
cy,blue,?,2,no
di,blue,4,0.25,no
"""
PLAIN = {"ignore": ["name", "colour"], "drop_missing": True}


def weights(problem):
    return [weight * problem.unit for weight in problem.weights.tolist()]


def test_one_hot_and_dropped_rows(write):
    problem = read(write(MIXED), ignore=["name", 4], one_hot=True, drop_missing=True)
    assert problem.features == ("colour=blue", "colour=red", "size")
    assert problem.X.tolist() == [[0, 1, 1], [0, 1, 2], [1, 0, 4]]
    assert problem.source.lines.tolist() == [2, 4, 6]
    assert "Left out 1 row with missing values: line 5." in problem.source.notes


def test_columns_are_chosen_by_name_or_number(write):
    problem = read(write(MIXED), label="Colour", features=["cost"], positive="BLUE")
    assert (problem.features, problem.y.tolist()) == (("cost",), [-1, -1, 1, 1])
    assert read(write(MIXED), features="cost", one_hot=4).X.shape == (4, 4)


def test_one_against_the_rest(write):
    problem = read(write("x,y\n1,1\n2,2.0\n3,3\n4,2\n5,2\n"), positive=2)
    assert problem.y.tolist() == [-1, 1, -1, 1, 1]
    assert (problem.positive_label, problem.negative_label) == ("2", "not 2")


def test_the_larger_number_is_positive(write):
    assert read(write("x,y\n1,9\n2,10\n")).positive_label == "10"


def test_a_table_of_words_with_and_without_names(write):
    body = "red,big,a\nblue,big,b\nred,small,b\n"
    assert len(read(write(body), one_hot=True).y) == 3
    assert read(write("colour,size,y\n" + body), one_hot=True).features[0] == "colour=blue"


def test_a_name_may_also_be_a_value(write):
    assert len(read(write("a,b,y\nn,y,y\ny,n,n\ny,y,n\n"), one_hot=True).y) == 3


def test_a_few_numbers_and_words_are_categories(write):
    problem = read(write("seats,y\n2,a\nmore,b\n4,a\nmore,b\n2,a\n"), one_hot=True)
    assert problem.features == ("seats=2", "seats=4", "seats=more")


def test_repeated_names_are_told_apart(write):
    assert read(write("a,a,y\n1,2,0\n3,4,1\n")).features == ("a", "a.2")


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["1,234", "2.5"], {}, [1234, 2.5]),
        (["1,234", "2,5"], {}, [1.234, 2.5]),
        (["1.234,5", "1.000"], {}, [1234.5, 1000]),
        (["1,234", "2"], {"decimal": "comma"}, [1.234, 2]),
        (["1,234", "2"], {"decimal": "point"}, [1234, 2]),
        (["TRUE", "false"], {}, [1, 0]),
        (["−１.５", "1\xa0000"], {}, [-1.5, 1000]),
    ],
)
def test_spellings_of_numbers(cells, options, values, write):
    problem = read(write("x;y\n{};a\n{};b\n".format(*cells)), **options)
    assert problem.X.ravel().tolist() == values


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (MIXED, {}, "line 2, column 'name': 'ann' is text.*--one-hot --drop-missing"),
        (MIXED, {"features": "size"}, "line 5, column 'size'.*--drop-missing"),
        (MIXED, {"features": "weight"}, "no column 'weight'; the columns are name, colour"),
        (MIXED, {"features": ["size", "class"]}, "'class' is the label"),
        (MIXED, {"features": "cost", "label": "name"}, "4 values.*--positive"),
        (MIXED, PLAIN | {"positive": "maybe"}, "the labels are no, yes"),
        (MIXED, PLAIN | {"class_weight": {"maybe": 2}}, "the labels are no, yes"),
        (MIXED, PLAIN | {"class_weight": {"no": -1}}, "a class weight is a number"),
        (MIXED, PLAIN | {"class_weight": {"no": "1e999999999"}}, "a class weight is a number"),
        (MIXED, PLAIN | {"class_weight": {"no": 0, "yes": 0}}, "every row has weight 0"),
        ("x,w,y\n1,1,a\n2,-1,b\n", {"weight_column": "w"}, "line 3, column 'w'"),
        ("x,y\n1,a\n2,\n3,b\n", {}, "line 3, column 'y'.*--drop-missing"),
        ("x,z,y\n1,,a\n2,,b\n", {"drop_missing": True}, "--ignore z"),
        ("x;y\n1,234;a\n2;b\n", {}, "--decimal"),
        ("x,y\n1,a\n1_2,b\n3,a\n", {}, "line 3.*not a finite number"),
        ("x,y\n1,a\n1e999,b\n3,a\n", {"drop_missing": True}, "line 3.*not a finite number"),
        ("x,y\n1,a\noops,b\n3,a\n4,b\n", {"one_hot": True}, "line 3.*correct that cell"),
        ("y,x,z\na,1,2\nb,3,4\n", {}, "--label y"),
        ("x,y\ncm,\n1,a\n2,b\n3,a\n", {}, "line 2"),
        ("one,2,a\n3,4,b\n5,6,a\n7,8,b\n", {}, "line 1, column 'x1'"),
        ("d,x,y\n" + "".join(f"day {d},1,a\n" for d in range(10, 30)), {}, "add --ignore d$"),
    ],
)
def test_refusals_name_the_place_and_the_mend(content, options, message, write):
    with pytest.raises(InputError, match=message):
        read(write(content), **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("patient_id,x,y\n7,1,a\n3,1,b\n", "'patient_id' looks like an ID"),
        ("".join(f"{100000 + 37 * i},1,{i % 2}\n" for i in range(30)), "--ignore x1"),
        ("x,y\n9007199254740993,a\n1,b\n", "too long for float64"),
        ("x,y\n1,a\n2,a\n", "every row has the label 'a'"),
    ],
)
def test_warnings(content, message, write):
    with pytest.warns(UserWarning, match=message):
        read(write(content))


def test_weights_stay_exact(write):
    path = write(MIXED)
    by_row = read(path, **PLAIN, weight_column="cost", class_weight={"no": Fraction(1, 3)})
    assert by_row.features == ("size",)
    assert weights(by_row) == [Fraction(1, 2), Fraction(1, 3), Fraction(1, 12)]
    assert weights(read(path, **PLAIN, class_weight={"yes": 0.1})) == [Fraction(1, 10), 1, 1]
    assert weights(read(path, **PLAIN, class_weight="balanced")) == [1.5, 0.75, 0.75]


def test_balanced_sides_have_equal_totals_under_row_weights(write):
    problem = read(write(MIXED), **PLAIN, weight_column="cost", class_weight="balanced")
    assert np.dot(problem.weights, problem.y) == 0
    assert sum(weights(problem)) == Fraction(7, 4)


def test_names_in_a_small_table_are_not_taken_for_categories(write):
    path = write("name,group,y\nal,a,0\nbo,b,1\ncy,a,1\ndi,b,0\ned,a,1\n")
    with pytest.raises(InputError, match="add --ignore name --one-hot"):
        read(path)


@pytest.mark.parametrize("cell", ["3 bags", "2.5 cups"])
def test_a_number_with_a_unit_is_told_from_a_category(write, cell):
    with pytest.raises(InputError, match="without its unit"):
        read(write(f"a,b,y\n{cell},1,0\n{cell},2,1\n"))


def test_data_in_memory_is_sent_to_problem():
    with pytest.raises(InputError, match=r"Problem\(X, y\)"):
        read(np.eye(2))
