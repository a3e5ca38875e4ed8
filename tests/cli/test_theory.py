import pytest

from ermsolve.cli import main


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ("samples --epsilon 0.1 --size 1000", "With 100 rows"),
        ("samples --epsilon 0.01 --log2-size 80000", "With 5,545,478 rows"),
        ("error --rows 10 --vc 3 --agnostic", "vacuous"),
        ("vc --class polynomial --degree 3 --features 2", "VC dimension: 10"),
        ("shatter 0,0 1,0 0,1", "Shattered"),
        ("shatter --class box -- -1 0 1", "labelling + - +"),
        ("margin and", "Margin: 0.3536"),
    ],
)
def test_a_question_is_answered(words, answer, capsys):
    assert main(["theory", *words.split()]) == 0
    assert answer in capsys.readouterr().out


def test_a_saved_result_states_its_bound(tmp_path, capsys):
    path = str(tmp_path / "result.json")
    assert main(["solve", "iris-setosa", "--class", "stump", "--output", path]) == 0
    assert main(["theory", "bound", path]) == 0
    assert "the true error is at most 0.493" in capsys.readouterr().out


@pytest.mark.parametrize(
    "words", ["shatter 0,a", "shatter 0,1 2", "samples --epsilon 2 --vc 1", "margin xor"]
)
def test_bad_input_gets_a_message(words, capsys):
    assert main(["theory", *words.split()]) == 2
    assert capsys.readouterr().err.startswith("ermsolve: error: ")
