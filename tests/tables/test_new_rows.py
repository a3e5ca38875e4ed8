"""Every route reads new rows as the training rows were read."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import ermsolve
from ermsolve import Cards, ERMClassifier, Halfspaces, InputError, Problem, Stumps, read, solve
from ermsolve.cli import main
from ermsolve.files.prediction import predict

HERE = Path(__file__).parent / "scoring"
ONE = Cards(items=1, cuts="all")


@pytest.fixture
def trained(tmp_path):
    """The result for a table, after a trip through its file."""

    def trained(source, kind=ONE, **options):
        source = HERE / source if isinstance(source, str) else source
        ermsolve.save(solve(read(source, hypotheses=kind, **options)), tmp_path / "r.json")
        return ermsolve.load(tmp_path / "r.json")

    return trained


def labels(result, source, **options):
    found = predict(result, HERE / source if isinstance(source, str) else source, **options)
    return [result.hypothesis.outcomes[pick] for pick in found.picks]


@pytest.mark.parametrize(
    ("training", "new"),
    [("euro.csv", "euro.csv"), ("float32.csv", "float32.parquet"), ("days.xlsx", "days.csv")],
)
def test_the_same_rows_in_another_form(training, new, trained):
    for one, other in (training, new), (new, training):
        assert predict(trained(one), HERE / other).score.mistakes == 0
        found = ermsolve.evaluate(read(HERE / one, hypotheses=ONE), test=HERE / other)
        assert found.rows[0].test_error == 0


def test_the_decimal_mark_is_that_of_training_unless_the_rows_show_another(trained, write):
    result = trained("thousands.csv")
    assert labels(result, "thousands_new.csv") == ["gut", "gut", "schlecht", "schlecht"]
    assert labels(result, write("income,rate\n2.900,4.5\n")) == ["schlecht"]
    assert labels(result, write("income\n2.900\n"), decimal="point") == ["schlecht"]
    frame = pd.DataFrame({"income": ["2.900", 2.125]})
    assert result.hypothesis.predict(frame).tolist() == ["gut", "schlecht"]


def test_a_mark_between_thousands_that_training_lacked_is_not_guessed(trained, write):
    result = trained("float32.csv")
    with pytest.raises(InputError, match=r"'1,125' on line 2 .* --decimal"):
        labels(result, write("creat;age\n1,125;3\n"))


@pytest.mark.filterwarnings("ignore:column 'smoker'")
def test_python_matches_spellings_and_names(trained):
    rule = trained("bool_text.csv").hypothesis
    frame = pd.read_csv(HERE / "bool_text_case.csv")
    assert rule.predict(frame).tolist() == ["ill", "well", "well", "ill"]
    assert rule.predict(pl.DataFrame({"smoker": [True, False]})).tolist() == ["ill", "well"]
    rule = trained("reorder_numbers.csv", Halfspaces()).hypothesis
    assert rule.predict(pd.read_csv(HERE / "reorder_caps.csv")).tolist() == ["y", "n"]
    with pytest.raises(InputError, match="needs the column"):
        rule.predict(pd.DataFrame({"p": [1], "q": [2]}))


def test_python_applies_the_missing_codes(trained):
    result = trained("sentinel.csv", missing=-999)
    expected = ["good", "good", "bad", "good", "good"]
    assert labels(result, "sentinel_new.csv") == expected
    frame = pd.read_csv(HERE / "sentinel_new.csv")
    for X in frame, frame.to_numpy(), frame.astype(str):
        assert result.hypothesis.predict(X).tolist() == expected
    assert result.hypothesis.predict([["?", 1], ["NA", 1], ["3", 1]]).tolist() == expected[:3]


def test_a_code_that_lost_its_zero_is_the_only_one_that_fits(trained, write):
    result = trained("zip.csv")
    expected = labels(result, write("zip,age\n02139,40\n10001,40\n"))
    assert len(set(expected)) == 2
    with pytest.warns(UserWarning, match="'2139' as '02139'"):
        assert labels(result, "zip_new.csv") == expected
    with pytest.warns(UserWarning, match="'2139' as '02139'"):
        assert result.hypothesis.predict(pd.read_csv(HERE / "zip_new.csv")).tolist() == expected
    result = trained(write("k,y\n017,a\n0017,a\n20,b\n"))
    with pytest.warns(UserWarning, match="not in training.*: 17"):
        labels(result, write("k\n17\n"))


def test_two_columns_of_one_name_are_refused(trained, write):
    result = trained("dup_train.csv")
    with pytest.raises(InputError, match="two columns are named 'score'"):
        labels(result, "dup_new.csv")
    for names in ["score", "score"], ["Score", "SCORE"]:
        with pytest.raises(InputError, match="two columns are named 'score'"):
            result.hypothesis.predict(pd.DataFrame([[1, 9]], columns=names))
    path = write("a,a,y\n1,5,n\n2,5,p\n")
    assert labels(trained(path), path) == ["n", "p"]


def test_new_values_and_new_missing_values_draw_a_warning(trained):
    result = trained("gap_train.csv")
    frame = pd.read_csv(HERE / "gap_new.csv")
    for route, line in (
        (lambda: labels(result, "gap_new.csv"), 4),
        (
            lambda: result.hypothesis.predict(frame),
            3,
        ),
    ):
        with pytest.warns(UserWarning, match="column 'region'") as caught:
            route()
        unseen, missing = (str(warning.message) for warning in caught)
        assert "isles" in unseen
        assert f"no missing value in training, but has on line {line}" in missing


@pytest.mark.parametrize("y", [[0, 0, 1], [False, False, True], [0.5, 0.5, 2.0], ["0", "0", "1"]])
def test_labels_keep_the_type_of_their_frame(y, trained):
    frame = pd.DataFrame({"x": [1, 2, 3], "y": y})
    result = trained(frame)
    found = result.hypothesis.predict(frame).tolist()
    assert (found, list(map(type, found))) == (y, list(map(type, y)))
    assert predict(result, frame).score.mistakes == 0
    ermsolve.verify(read(frame, hypotheses=ONE), result)


def test_categorical_integers_are_categories_on_every_route(trained, tmp_path):
    frame = pd.DataFrame({"k": pd.Categorical([1, 2, 3] * 2), "y": [0, 1, 0] * 2})
    frame.to_parquet(tmp_path / "t.parquet")
    model = ERMClassifier(ONE).fit(frame[["k"]], frame.y)
    for result in trained(frame), trained(tmp_path / "t.parquet"), model.result_:
        assert (result.mistakes, str(result.hypothesis.items[0])) == (0, "k is 2")
    assert model.predict(pd.DataFrame({"k": [2, 3]})).tolist() == [1, 0]


def test_an_integer_of_128_bits_is_a_number():
    frame = pl.DataFrame({"x": pl.Series([10, None, 9], dtype=pl.Int128), "y": [0, 1, 0]})
    for problem in read(frame, hypotheses=ONE), Problem(frame[:, :1], [0, 1, 0], hypotheses=ONE):
        assert str(problem.table.values.ravel().tolist()) == "[10.0, nan, 9.0]"
        assert problem.table.levels == (None,)


@pytest.mark.parametrize("kind", [np.float16, np.float32])
def test_a_narrow_float_stands_for_its_shortest_decimal(kind):
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 256, 80_000, np.uint8).view(kind)
    tame = rng.normal(size=20_000) * 10.0 ** rng.integers(-6, 4, 20_000)
    X = np.r_[bits[np.isfinite(bits)], tame.astype(kind), tame.round(2).astype(kind)][:, None]
    assert np.array_equal(Problem(X, np.arange(len(X)) % 2).X, X.astype(str).astype(float))


def test_a_rule_takes_its_columns_raw_or_encoded(trained):
    frame = pd.DataFrame(
        {"c": list("pqpq"), "day": pd.date_range("2024-01-01", periods=4), "y": list("abbb")}
    )
    rule, problem = trained(frame, Halfspaces(), one_hot=True).hypothesis, read(frame, one_hot=True)
    for X in frame, problem.X, pd.DataFrame(problem.X, columns=problem.features):
        assert rule.predict(X).tolist() == list("abbb")


@pytest.mark.parametrize(
    "flags", ["--class card --items 1", "--one-hot --class stump", "--one-hot --max-features 1"]
)
def test_a_result_holds_no_value_of_a_column_that_its_rule_leaves_out(flags, tmp_path, capsys):
    data, saved = str(HERE / "names.csv"), str(tmp_path / "r.json")
    assert main(["solve", data, *flags.split(), "--output", saved]) == 0
    assert "'age' looks like an ID" not in capsys.readouterr().err
    assert "Person" not in Path(saved).read_text()
    result = ermsolve.load(saved)
    assert predict(result, data).score.mistakes == result.mistakes
    if "card" in flags or not result.mistakes:
        assert main(["verify", data, saved]) == 0
    ermsolve.plot(read(data, hypotheses=result.hypotheses, one_hot=True), result)


def test_verify_refuses_a_rule_that_reads_its_columns_otherwise(trained):
    result = trained("sentinel.csv")
    other = trained("sentinel.csv", missing=-999).hypothesis.schema
    with pytest.raises(ermsolve.RefutedClaim, match="columns"):
        ermsolve.verify(
            HERE / "sentinel.csv", replace(result, hypothesis=result.hypothesis.described(other))
        )


@pytest.mark.parametrize("path", sorted(HERE.glob("*_format_1.json")), ids=lambda path: path.stem)
def test_a_result_of_format_1_predicts_and_verifies(path, tmp_path):
    name = path.name.partition("_")[0]
    data = next(p for suffix in ("xlsx", "parquet", "csv") for p in HERE.glob(f"{name}.{suffix}"))
    ermsolve.save(ermsolve.load(path), tmp_path / "again.json")
    for result in map(ermsolve.load, [path, tmp_path / "again.json"]):
        assert predict(result, data).score.mistakes == json.loads(path.read_text())["mistakes"]
        if result.hypotheses.takes_table:
            ermsolve.verify(data, result)


def test_a_stump_takes_censored_cells_that_its_threshold_decides(trained, write):
    result = trained("below_limit.csv", Stumps())
    assert labels(result, write("crp\n<10\n>90\ninf\n")) == ["well", "ill", "ill"]
    with pytest.raises(InputError, match=r"line 2.*'<50' does not say whether"):
        labels(result, write("crp\n<50\n"))
