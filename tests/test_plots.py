from fractions import Fraction

import numpy as np
import pytest

import ermsolve
from ermsolve import Boxes, Claim, Halfspace, Halfspaces, InputError, Problem, plots
from ermsolve.classes.textbook.stump import Stumps
from ermsolve.core.result import judge
from ermsolve.runtime.run import Run
from ermsolve.solvers import solve


def drawn(d, **naming):
    """The axes for the rule x1 > 0.5, which gets only the last of four rows wrong."""
    X = np.outer([-1, 0, 1, 2], np.arange(1, d + 1))
    problem = Problem(X, ["$a^$", "$a^$", "b", "$a^$"], **naming)
    claim = Claim(Halfspace([10**400] + [int(d > 2)] * (d - 1), -(10**400) // 2))
    return ermsolve.plot(problem, judge(problem, claim, "test", Run())).axes[0]


def artist(axes, label):
    return next(artist for artist in axes.get_children() if artist.get_label() == label)


def test_the_plane_shows_the_mistakes_and_the_boundary():
    axes = drawn(2)
    assert axes.get_title() == "1 mistake in 4 rows, not proven optimal"
    assert artist(axes, "mistake").get_xydata().tolist() == [[2, 4]]
    assert axes.collections[-1].get_paths()[0].vertices[:, 0] == pytest.approx(0.5)


def test_more_features_show_the_scores_of_every_row():
    axes = drawn(3)
    assert [sum(bar.get_height() for bar in bars) for bars in axes.containers] == [1, -3, -1]


def test_another_class_is_drawn_from_its_sides():
    problem = Problem([[0, 0], [1, 5], [4, 0], [5, 5]], [0, 0, 1, 1], hypotheses=Stumps())
    axes = ermsolve.plot(problem, solve(problem, "direct")).axes[0]
    boundary = axes.collections[-1].get_paths()[0].vertices[:, 0]
    assert 0.9 < boundary.min() == boundary.max() < 4.1


def test_a_rule_without_scores_shows_its_mistakes_by_label():
    problem = Problem(np.outer([0, 1, 2], [1, 1, 1]), [1, 0, 1], hypotheses=Boxes())
    axes = ermsolve.plot(problem, solve(problem, "direct")).axes[0]
    assert sum(bar.get_height() for bar in axes.containers[-1]) == 1


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("SVG", b"<?xml")])
def test_names_are_never_read_as_mathematics(tmp_path, suffix, start):
    path = tmp_path / f"picture.{suffix}"
    plots.save(drawn(1, features=["$\\frac$ --><script>"]).figure, path)
    assert path.read_bytes().startswith(start)
    assert b"<script>" not in path.read_bytes()


def test_rows_are_counted_in_whole_numbers():
    assert not (drawn(3).get_yticks() % 1).any()


def test_the_title_gives_a_weighted_loss():
    title = drawn(2, sample_weight=[1, 1, 1, Fraction(1, 3)]).get_title()
    assert title == "1 mistake in 4 rows, loss 0.333333, not proven optimal"


def test_the_title_tells_an_empty_class_from_a_failed_search():
    caps = Halfspaces(max_false_positives=0, max_false_negatives=0)
    problem = Problem([[0], [0]], [0, 1], hypotheses=caps)
    for stop, start in [("infeasible", "There is no halfspace"), ("limit", "No halfspace")]:
        result = judge(problem, Claim(stop=stop), "test", Run())
        assert ermsolve.plot(problem, result).axes[0].get_title().startswith(start)


def test_an_unknown_format_is_refused():
    with pytest.raises(InputError, match=r"\.png"):
        plots.check_format("picture.doc")


def test_a_result_needs_its_own_problem():
    problem = Problem([[0], [1]], [0, 1])
    result = judge(problem, Claim(), "test", Run())
    with pytest.raises(InputError, match="then its result"):
        ermsolve.plot(result, problem)
    with pytest.raises(InputError, match="other rows"):
        ermsolve.plot(Problem([[0], [1], [2]], [0, 1, 1]), result)


WIDE = Problem([[5, 0, 1, 0], [5, 1, 0, 1], [5, 2, 1, 4], [5, 3, 0, 5]], [0, 0, 1, 1])


def test_rows_alone_are_drawn_where_the_labels_differ_and_a_notebook_shows_them():
    figure = ermsolve.plot(WIDE)
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("x2", "x4")
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_bare_rule_on_two_features_is_drawn_in_their_plane_on_given_axes():
    _, (axes,) = plots.panels()
    assert ermsolve.plot(WIDE, Halfspace([0, 1, -4, 0], -0.5), ax=axes) is axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("x2", "x3")
    assert axes.get_title() == "2 mistakes in 4 rows"
    assert artist(axes, "mistake").get_xydata().tolist() == [[1, 0], [2, 1]]
    assert axes.collections[-1].get_paths()[0].vertices @ [1, -4] == pytest.approx(0.5)


def test_a_rule_for_other_labels_or_features_is_refused():
    rule = solve(WIDE.over(Stumps())).hypothesis
    assert ermsolve.plot(WIDE.take([0, 3]), rule).axes[0].get_title() == "0 mistakes in 2 rows"
    for naming in ({"positive": 0}, {"features": ["x4", "x3", "x2", "x1"]}):
        with pytest.raises(InputError, match="other features or labels"):
            ermsolve.plot(Problem(WIDE.X, [0, 0, 1, 1], **naming), rule)


def test_lp_marks_its_conflict():
    problem = Problem([[0, 0], [9, 9], [2, 2], [0, 2], [2, 0]], [0, 0, 0, 1, 1])
    result = solve(problem, "lp")
    marked = artist(ermsolve.plot(problem, result).axes[0], "conflict").get_xydata()
    assert marked.tolist() == problem.X[list(result.conflict_rows)].tolist() != []


def test_the_band_of_margin_touches_the_nearest_rows():
    problem = Problem([[0, 0], [-1, 3], [3, 4], [9, 2]], [0, 0, 1, 1])
    result = solve(problem, "margin")
    edges = ermsolve.plot(problem, result).axes[0].collections[-1].get_paths()
    w, b = np.array(result.hypothesis.weights, float), float(result.hypothesis.bias)
    scores = problem.X @ w + b
    for edge, nearest in zip(edges, (scores[:2].max(), scores[2:].min()), strict=True):
        assert edge.vertices @ w + b == pytest.approx(nearest, rel=1e-5)
