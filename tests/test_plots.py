from fractions import Fraction

import numpy as np
import pytest

from ermsolve import Claim, Halfspace, Halfspaces, InputError, Problem, plots
from ermsolve.hypotheses.stump import Stumps
from ermsolve.result import judge
from ermsolve.runtime.run import Run
from ermsolve.solvers import solve


def drawn(d, **naming):
    """The axes for the rule x1 > 0.5, which gets only the last of four rows wrong."""
    X = np.outer([-1, 0, 1, 2], np.arange(1, d + 1))
    problem = Problem(X, ["$a^$", "$a^$", "b", "$a^$"], **naming)
    claim = Claim(Halfspace([10**400] + [0] * (d - 1), -(10**400) // 2))
    return plots.plot(problem, judge(problem, claim, "test", Run())).axes[0]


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
    axes = plots.plot(problem, solve(problem, "direct")).axes[0]
    boundary = axes.collections[-1].get_paths()[0].vertices[:, 0]
    assert 0.9 < boundary.min() == boundary.max() < 4.1


def test_a_rule_without_scores_shows_its_mistakes_by_label():
    problem = Problem(np.outer([0, 1, 2], [1, 1, 1]), [0, 1, 0], hypotheses=Stumps())
    axes = plots.plot(problem, solve(problem, "direct")).axes[0]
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
        assert plots.plot(problem, result).axes[0].get_title().startswith(start)


def test_an_unknown_format_is_refused():
    with pytest.raises(InputError, match=r"\.png"):
        plots.check_format("picture.doc")


def test_a_result_needs_its_own_problem():
    problem = Problem([[0], [1]], [0, 1])
    result = judge(problem, Claim(), "test", Run())
    with pytest.raises(InputError, match="then its result"):
        plots.plot(result, problem)
    with pytest.raises(InputError, match="other rows"):
        plots.plot(Problem([[0], [1], [2]], [0, 1, 1]), result)
