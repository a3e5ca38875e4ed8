import re
from fractions import Fraction

import pytest

from ermsolve import Claim, Halfspace, Halfspaces, Problem, RefutedClaim, solve, solver
from ermsolve.core.conflict import Conflict
from ermsolve.core.result import judge
from ermsolve.runtime.run import Run

LINE = Problem([[0.1, 0.2], [0.2, 0.3], [0.3, 0.4]], ["b", "a", "b"])


def judged(claim, problem=LINE):
    return judge(problem, claim, "test", Run())


def test_a_row_on_the_boundary_is_wrong_and_predicted_negative():
    result = judged(Claim(Halfspace([1, 1], -0.5)))
    assert result.wrong_rows == (0, 1)
    assert result.hypothesis.predict(LINE.X).tolist() == ["a", "a", "b"]
    assert not result.optimal


def test_a_conflict_is_a_bound():
    result = judged(Claim(conflict=Conflict((0, 1, 2), (1, 2, 1))))
    assert (result.mistakes, result.lower_bound, result.optimal) == (1, 1, True)


def test_a_model_bound_is_no_class_bound():
    result = judged(Claim(model_bound=1, model="halfspaces with a wide margin"))
    assert (result.lower_bound, result.optimal) == (0, False)
    assert "best among halfspaces with a wide margin" in str(result)


@pytest.mark.parametrize(
    "claim",
    [
        Claim(lower_bound=2),
        Claim(Halfspace([0, 0], 1), loss=0),
        Claim(Halfspace([1], 1)),
        Claim(stop="infeasible"),
        Claim(conflict=Conflict((0, 1, 2), (1, Fraction(201, 100), 1))),
        Claim(conflict=Conflict((0, 1, 2), (0, 0, 0))),
    ],
)
def test_false_claims_are_refuted(claim):
    with pytest.raises(RefutedClaim):
        judged(claim)


def test_restrictions_are_checked():
    with pytest.raises(RefutedClaim, match="bias"):
        judged(Claim(Halfspace([1, 1], 1)), LINE.over(Halfspaces(bias=False)))


def test_names_cannot_drive_the_terminal():
    problem = Problem([[0], [1]], ["a", "\x1b[2J"], features=["x\x1b]0;\n"])
    assert "\x1b" not in str(judged(Claim(Halfspace([1], -0.5)), problem))


def test_a_fractional_loss_and_a_constant_rule_read_plainly():
    problem = Problem([[0], [1]], ["no", "yes"], sample_weight=[Fraction(1, 3), 1])
    text = str(judge(problem, Claim(), "test", Run()))
    assert "Loss 1/3 ≈ 0.333333 of" in text
    assert "Rule: yes if true, else no" in text


def test_a_notebook_gets_a_table_in_which_names_stay_text():
    problem = Problem([[0], [1], [2]], ["<b>", "a", "<b>"], features=["<script>"])
    page = judge(problem, Claim(Halfspace([-1], 0.5)), "test", Run())._repr_html_()
    headings = re.findall("<th.*?>(.*?)</th>", page)
    assert headings == ["Mistakes", "Lower bound", "In context", "Rule", "Wrong", "Solver"]
    assert "&lt;script&gt;" in page
    assert not re.search("<script|<b>", page)


@pytest.mark.parametrize(
    ("loss", "text"),
    [
        (Fraction(1, 8), "0.125"),
        (Fraction(2, 7), "2/7 ≈ 0.285714"),
        (Fraction(1234567, 18225), "≈ 67.7403"),
        (Fraction("0.12345678901234567"), "≈ 0.123457"),
        (Fraction(10**10, 3), "≈ 3333333333.33"),
    ],
)
def test_a_long_loss_is_rounded_wherever_it_is_shown(loss, text):
    kind, weights = Halfspaces(max_features=1), [loss, 10**11, 10**11]
    problem = Problem([[0], [1], [1.5]], [1, 0, 1], hypotheses=kind, sample_weight=weights)
    result = solve(problem, solver("auto", each_size=True))
    assert str(result).startswith(f"Loss {text} of")
    assert f"lower_bound={text}," in repr(result)
    assert f"{text}  {text}" in str(result)
