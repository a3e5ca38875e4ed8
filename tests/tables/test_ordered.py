"""Percentages, money, dates, ordered categories and censored cells keep their order."""

import io
import itertools
import math
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ermsolve
from ermsolve import Cards, Halfspaces, InputError, Problem, Stumps, read, solve
from ermsolve.classes.card.typed_items import comparison
from ermsolve.files.prediction import predict

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
HERE = Path(__file__).parent / "scoring"
ONE = Cards(items=1, cuts="all")


def table(cells, labels="aabb"):
    return "x,y\n" + "".join(f'"{cell}",{y}\n' for cell, y in zip(cells, labels, strict=True))


def workbook(rows, number_format="General"):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell in book.active["A"]:
        cell.number_format = number_format
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("percent.csv", "rate is 13% or less"),
        ("currency.csv", "debt is $5,000 or less"),
        ("dates.csv", "opened is 2023-06-30 or earlier"),
        ("ordered.parquet", "pain is mild or below"),
        ("below_limit_few.csv", "crp is 8 or less"),
        ("below_limit.csv", "crp is 30 or less"),
        ("infinite.csv", "ratio is 1.2 or less"),
    ],
)
def test_one_item_separates_an_ordered_column(name, words):
    result = solve(read(HERE / name, hypotheses=ONE))
    assert (result.mistakes, f"  {words}  1") == (0, str(result).splitlines()[4])
    assert predict(result, HERE / name).score.mistakes == 0
    ermsolve.verify(HERE / name, result)
    assert solve(read(HERE / name, hypotheses=Stumps())).mistakes == 0
    if not name.startswith(("below", "inf")):
        assert solve(read(HERE / name)).mistakes == 0


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["7 %", "8,5 %", "8,6 %", "10 %"], "is above 8,5 %"),
        (["(€5.00)", "-€1.50", "€0.50", "€20"], "is above €0"),
        (["950 €", "1.250,50 €", "2.400 €", "10.000 €"], "is above 2.000 €"),
        (["2 days", "1 day", "10 days", "30 days"], "is above 2 days"),
        (["8.5 kg", "9 kg", "10 kg", "100 kg"], "is above 9 kg"),
        (["USD 9", "$10", "11", "$100"], "is above USD 10"),
        (["31/12/2023", "01/02/2024", "02/02/2024", "1/1/2025"], "is after 01/02/2024"),
        (["12/31/2023", "01/02/2024", "02/01/2024", "1/1/2025"], "is after 01/31/2024"),
        (["01.02.2024", "02.02.2024", "01.03.2024", "01.04.2024"], "is after 29.02.2024"),
        (["9 Dec 2023", "10 Dec 2023", "1 Apr 2024", "2 May 2024"], "is after 31 Dec 2023"),
        (["Nov 2023", "Dec 2023", "Apr 2024", "May 2024"], "is after Dec 2023"),
        (["2023Q3", "2023Q4", "2024Q1", "2024Q2"], "is after 2023Q4"),
        (["2020-W09", "2020-W53", "2021-W01", "2021-W10"], "is after 2020-W53"),
        (["9:30", "10:15", "13:00", "23:59"], "is after 10:15"),
        (["9:30:00", "25:00:01", "26:00:00", "100:00:00"], "is after 25:00:01"),
        (["12:30 AM", "11:15 am", "12:01 PM", "1:00 pm"], "is after 11:15"),
        (
            ["2024-01-01", "2024-01-01T12:00:01+02:00", "2024-01-01 11:00Z", "2024-01-02"],
            "is after 2024-01-01 10:00:01",
        ),
        (["<5", "<5", "5", "9"], "is 5 or more"),
        (["<0", "<0", "0", "9"], "is 0 or more"),
        (["80", "90", ">90", ">90"], "is above 90"),
        (["1", "2", "inf", "Infinity"], "is above 2"),
        (["-inf", "-inf", "1", "2"], "is 1 or more"),
        (["<1%", "<1%", "1%", "3%"], "is 1% or more"),
    ],
)
def test_a_cut_is_printed_in_its_columns_form_and_read_back(cells, words, write):
    decimal = "comma" if "," in cells[1] else None
    result = solve(read(write(table(cells)), hypotheses=ONE, decimal=decimal))
    (item,), column = result.hypothesis.items, result.hypothesis.column("x")
    assert (result.mistakes, str(item)) == (0, f"x {words}")
    for test in ">", "<=":
        assert comparison(column, column.phrase(test, item.value)) == (test, item.value)
    for cell, label in zip(cells, "aabb", strict=True):
        assert result.hypothesis.predict([[cell]]).tolist() == [label]


@pytest.mark.parametrize(
    "values",
    [
        pd.Categorical(["low", "mid", "high", "top"], ["low", "mid", "high", "top"], ordered=True),
        pl.Series(["low", "mid", "high", "top"], dtype=pl.Enum(["low", "mid", "high", "top"])),
        pd.Categorical([9, 5, 3, 1], [9, 5, 3, 1], ordered=True),
        pd.period_range("2023-11", periods=4, freq="M"),
        pd.period_range("2023-11", periods=4, freq="Q"),
        pd.period_range("2023-11", periods=4, freq="W"),
        pd.date_range("2023-11-01", periods=4, freq="h", tz="Asia/Tokyo"),
        pd.to_timedelta([2, 9, 10, 11], "D"),
    ],
    ids=range(8),
)
def test_the_ordered_types_of_a_frame(values):
    frame = (pl if isinstance(values, pl.Series) else pd).DataFrame({"x": values})
    for kind in ONE, Halfspaces():
        result = solve(Problem(frame, [0, 0, 1, 1], hypotheses=kind))
        assert result.hypothesis.predict(frame[2:]).tolist() == [1, 1]
        assert result.mistakes == 0


def test_periods_in_parquet_and_an_arrow_table(write):
    months = pd.period_range("2023-11", periods=4, freq="M")
    frame = pd.DataFrame({"z": 0, "x": months, "y": list("aabb")})
    rule = solve(read(write(frame.to_parquet()), hypotheses=ONE)).hypothesis
    assert str(rule.items[0]) == "x is after 2023-12"
    for X in frame, pa.Table.from_pandas(frame[["x", "z"]]):
        assert rule.predict(X).tolist() == list("aabb")


def test_an_ordered_category_is_matched_by_name_and_not_by_rank():
    rule = solve(read(HERE / "ordered.parquet", hypotheses=ONE)).hypothesis
    pain = pd.Categorical(["severe", "mild"], ["severe", "mild"], ordered=True)
    expected = ["admit", "home"]
    assert rule.predict(frame := pd.DataFrame({"pain": pain})).tolist() == expected
    assert Problem(frame, expected, hypotheses=ONE).score(rule).mistakes == 0
    with pytest.raises(InputError, match="'awful' is not one of none, slight"):
        rule.predict(pd.DataFrame({"pain": ["awful"]}))


@pytest.mark.parametrize("seed", range(25))
def test_no_cut_lies_where_a_censored_cell_could_be_on_either_side(seed, write):
    rng = np.random.default_rng(seed)
    marks = ["", "", "", *rng.choice(["<", "<=", ">", ">="], 3)]
    cells = [(m, int(rng.integers(*{"<": (1, 5), ">": (4, 9)}.get(m[:1], (0, 9))))) for m in marks]
    y = rng.permutation([True, False] * 3)
    grid = np.arange(-1, 10, 0.5)
    tests = {"": grid.__eq__, "<": grid.__lt__, "<=": grid.__le__, ">": grid.__gt__}
    truths = [grid[tests.get(mark, grid.__ge__)(limit)] for mark, limit in cells]
    best = 3
    for cut, side in itertools.product(grid, (True, False)):
        if all((own > cut).all() or (own <= cut).all() for own in truths):
            best = min(
                best, sum(((own[0] > cut) == side) != v for own, v in zip(truths, y, strict=True))
            )
    path = write(table([f"{mark}{limit}" for mark, limit in cells], y))
    for kind in ONE, Stumps():
        result = solve(read(path, hypotheses=kind))
        assert result.mistakes == best
        if best < 3:
            assert predict(result, path).score.mistakes == best


@pytest.mark.parametrize(
    ("cells", "kind", "message"),
    [
        (["03/04/2024", "04/04/2024", "1/1/2024", "5/6/2024"], ONE, "line 2.*--date-order dmy"),
        (["13/04/2024", "04/14/2024", "1/1/2024", "5/6/2024"], ONE, "not a date like the others"),
        (["13/04/65", "14/04/72", "1/1/68", "5/6/69"], ONE, "two centuries"),
        (["$5", "€6", "$7", "$8"], ONE, "line 3.*another currency.*--one-hot x"),
        (["5%", "6", "7%", "0"], ONE, "line 3.*has no %"),
        (["750 €", "1.250 €", "900 €", "2.000 €"], ONE, "--decimal"),
        (["<5", "6", "7", "8"], Halfspaces(), "'<5' is censored.*--class card"),
        (["<5", "<5", "7", "8"], Halfspaces(), "'<5' is censored"),
        (["5m", "6000", "7000", "8000"], ONE, "'5m' is not a finite number"),
        (["inf", "6", "7", "8"], Halfspaces(), "'inf' is an infinity"),
        (["<5", "6", "7", "8"], Cards(cuts={"x": [3]}), "either side of the cut 3"),
        (["$5", "$6", "$7", "$8"], Cards(cuts={"x": ["$5", "250"]}), "mark between thousands"),
        (["5%", "6%", "7%", "8%"], Cards(cuts={"x": [6]}), "write it as in 50%"),
    ],
)
def test_what_has_no_clear_order_or_value_is_refused(cells, kind, message, write):
    with pytest.raises(InputError, match=message):
        read(write(table(cells)), hypotheses=kind)


def test_the_order_of_a_date_is_kept_with_the_rule(write):
    path = write(table(["01/02/2024", "01/03/2024", "02/01/2024", "03/01/2024"]))
    assert (
        read(path, date_order="dmy").X[0, 0] == (datetime(2024, 2, 1) - datetime(1970, 1, 1)).days
    )
    rule = solve(read(path, hypotheses=ONE, date_order="mdy")).hypothesis
    new = [["01/12/2024"], ["2024-01-31 18:00"], ["12/01/2024"]]
    assert rule.predict(new).tolist() == ["a", "a", "b"]
    assert rule.predict(new, date_order="dmy").tolist() == ["b", "a", "a"]


def test_own_cuts_are_written_as_the_cells_are():
    for name, column, cut in (
        ("percent.csv", "rate", "12.7%"),
        ("dates.csv", "opened", "2023-06-15"),
    ):
        result = solve(read(HERE / name, hypotheses=Cards(items=1, cuts={column: [cut]})))
        assert (result.mistakes, cut in str(result.hypothesis)) == (0, True)


def test_a_censored_table_is_no_problem_for_a_class_that_needs_values():
    problem = read(HERE / "below_limit.csv", hypotheses=Stumps())
    with pytest.raises(InputError, match=r"'crp' has cells such as <5"):
        problem.over(Halfspaces())
    assert ermsolve.evaluate(problem, test=HERE / "below_limit.csv").rows[0].test_error == 0
    X = np.array([[1], [math.inf], [2]])
    assert solve(Problem(X, [0, 1, 0], hypotheses=ONE)).hypothesis.predict(X).tolist() == [0, 1, 0]


def test_a_percentage_means_the_same_in_a_workbook_and_in_text(write):
    rows = [["x", "y"], [0.07, "a"], [0.085, "a"], [0.09125, "b"], [0.1, "b"]]
    book = write(workbook(rows, "0.0%"), "t.xlsx")
    text = write(table(["7%", "8,5%", "9,125%", "10%"]).replace('",', '";').replace("x,", "x;"))
    assert read(book).X.tolist() == read(text).X.tolist() == [row[:1] for row in rows[1:]]
    for one, other in (book, text), (text, book):
        assert predict(solve(read(one, hypotheses=ONE)), other).score.mistakes == 0
    with pytest.raises(InputError, match="has no %"):
        solve(read(text, hypotheses=ONE)).hypothesis.predict(pd.DataFrame({"x": [8.5]}))


def test_a_dropped_row_does_not_limit_the_cuts(write):
    path = write("x,z,y\n<50,,a\n<1,0,a\n1,0,a\n2,0,b\n3,0,b\n")
    assert solve(read(path, hypotheses=ONE, drop_missing=True)).mistakes == 0


def test_two_decimal_marks_in_one_file_are_refused(write):
    with pytest.raises(InputError, match=r"'1,5' is no number with the decimal point of the other"):
        read(write("a;b;c;y\n1.5;2.5;1,5;p\n1.25;3.5;0,5;q\n"), hypotheses=ONE)


def test_measures_in_several_units_are_categories(write):
    problem = read(write(table(["1 day", "2 weeks", "3 days", "1 year"])), hypotheses=ONE)
    assert len(problem.table.levels[0]) == 4


def test_dates_and_amounts_are_names_only_above_plain_numbers(write):
    named = read(write("2020-01-01,30 days,y\n1,2,a\n3,4,b\n"))
    assert named.features == ("2020-01-01", "30 days")
    for first in "2020-01-01,5%,a", "2020-01-01,<1%,a":
        rows = write(f"{first}\n2020-01-02,6%,b\n2020-01-03,7%,c\n")
        assert read(rows, hypotheses=ONE, positive="b").table.shape == (3, 2)


def test_a_hidden_sheet_is_read_only_by_request():
    path = HERE / "hidden_sheet.xlsx"
    problem = read(path, hypotheses=ONE)
    assert problem.features == ("p", "q")
    assert "Sheet (hidden)" in problem.source.notes[0]
    assert read(path, sheet="Sheet").features == ("a", "b")


def test_a_formula_without_a_saved_value_is_refused(write):
    with pytest.raises(InputError, match=r"cell C2 .* formula with no saved value"):
        read(HERE / "uncalculated.xlsx", hypotheses=ONE)
    styled = write(workbook([["x", "y"], [1, "a"], [None, "b"]], "0.00"))
    assert np.isnan(read(styled, hypotheses=ONE).table.values[1, 0])
