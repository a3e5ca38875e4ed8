import pytest

from ermsolve import Boxes, Halfspaces, InputError, read, solve, solver
from ermsolve.classes.halfspace.schedule import schedule
from ermsolve.classes.halfspace.steps import Shape

TRY_CONES = "cones local cones local targets"


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (Shape(columns=4, mistakes=66), f"{TRY_CONES} local targets"),
        (Shape(columns=7, mistakes=33), f"{TRY_CONES} local targets"),
        (Shape(columns=7, mistakes=5), "cones local cones local cover cones cover"),
        (Shape(columns=8, mistakes=32), "local local local cover local cover"),
        (Shape(columns=9, mistakes=40), f"{TRY_CONES} local cover targets"),
        (Shape(columns=10, mistakes=147), "local local local cover local " + "local cover " * 3),
        (Shape(columns=35, mistakes=1), "local cover local cover"),
        (Shape(columns=35, mistakes=1, restricted=True), f"{TRY_CONES} local targets"),
    ],
)
def test_the_schedule(shape, expected):
    steps = ["targets" if step.targets else step.method for step in schedule(shape)]
    assert " ".join(steps) == f"lp local {expected.strip()}"


@pytest.mark.parametrize(
    ("shape", "last"),
    [
        (Shape(columns=7, mistakes=82, pairs=True), "boxes"),
        (Shape(columns=9, mistakes=147, pairs=True), "boxes"),
        (Shape(columns=9, mistakes=147, pairs=False), "cones"),
        (Shape(columns=4, mistakes=66, pairs=True), "cones"),
        (Shape(columns=6, mistakes=1155, rows=5404, pairs=True), "boxes"),
        (Shape(columns=5, mistakes=1155, rows=5404, pairs=True), "cones"),
        (Shape(columns=9, mistakes=9000, rows=10**5, pairs=True), "cones"),
        (Shape(columns=9, mistakes=147, pairs=True, stalled=True), "cones"),
        (Shape(columns=10, mistakes=406, pairs=True, stalled=True), "boxes"),
        (Shape(columns=14, mistakes=24, pairs=True), "cover"),
    ],
)
def test_the_bias_is_left_out_where_many_rows_are_wrong(shape, last):
    assert schedule(shape)[-1].method == last


@pytest.mark.parametrize(
    ("name", "kind", "method", "methods"),
    [
        ("separable", Halfspaces(), "lp", ["lp"]),
        ("haberman", Halfspaces(), "cones", ["lp", "local", "cones"]),
        ("breast-cancer-wisconsin", Halfspaces(), "cover", ["lp", "local", "cover"]),
        ("flips", Boxes(), "direct", ["direct"]),
    ],
)
def test_details_name_what_ran_and_what_gave_the_bound(name, kind, method, methods):
    details = solve(read(name, hypotheses=kind), threads=1).details
    assert (details["method"], details["methods"]) == (method, methods)
    assert "advice" not in details


def test_an_open_result_says_what_would_help():
    assert "card" in solve(read("tic-tac-toe"), time_limit=0).details["advice"]


@pytest.mark.parametrize("option", ["proof", "checkpoint"])
def test_an_option_that_the_class_cannot_use_is_refused(option):
    with pytest.raises(InputError, match=option):
        solve(read("flips", hypotheses=Boxes()), solver("auto", **{option: "file"}))
