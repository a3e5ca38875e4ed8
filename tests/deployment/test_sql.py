import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import pytest

from ermsolve import (
    Cards,
    Halfspace,
    Halfspaces,
    InputError,
    Polynomials,
    Problem,
    deploy,
    read,
    solve,
)
from ermsolve.cli import main
from tests.deployment.tables import draw, typed

ENGINES = pytest.mark.parametrize("engine", [sqlite3, duckdb], ids=["sqlite", "duckdb"])


def query(engine, path, types, rows, table="data"):
    columns = ", ".join('"{}" {}'.format(n.replace('"', '""'), own) for n, own in types.items())
    with closing(engine.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE {table} (place INTEGER, {columns})")
        marks = ", ".join("?" * (len(types) + 1))
        numbered = [(place, *row) for place, row in enumerate(rows)]
        database.executemany(f"INSERT INTO {table} VALUES ({marks})", numbered)
        cursor = database.execute(path.read_text(encoding="utf-8"))
        names, found = [column[0] for column in cursor.description], cursor.fetchall()
    found.sort(key=lambda row: row[names.index("place")])
    return {name: [row[names.index(name)] for row in found] for name in names}


@ENGINES
@pytest.mark.parametrize("seed", range(18))
def test_the_query_agrees_with_predict_on_text_and_on_typed_columns(seed, engine, tmp_path):
    case = draw(seed, tmp_path)
    deploy(case.result, sql := tmp_path / "rule.sql")
    stored = {"words": "TEXT", "percent": "TEXT", "date": "DATE" if engine is duckdb else "TEXT"}
    for types in (
        dict.fromkeys(case.kinds, "TEXT"),
        {name: stored.get(kind, "DOUBLE") for name, kind in case.kinds.items()},
    ):
        rows = [
            [
                row[n] if types[n] == "TEXT" else typed(kind, row[n])
                for n, kind in case.kinds.items()
            ]
            for row in case.rows
        ]
        found = query(engine, sql, types, rows)
        assert found["prediction"] == case.labels
        if case.totals:
            assert found["total"] == case.totals
        if case.risks:
            assert found["risk"] == pytest.approx(case.risks, rel=1e-14)


@ENGINES
def test_a_cell_that_predict_refuses_gives_no_prediction(engine, write, tmp_path):
    card = write("ill is yes if the total is 1 or more\nage >= 50  1\n", "card.txt")
    deploy(card, sql := tmp_path / "rule.sql", table="visits", missing=["-1"])
    cells = ["50", "49.9", "old", None, "-1", "-1.0", " 51 "]
    found = query(engine, sql, {"age": "TEXT"}, [[cell] for cell in cells], "visits")
    assert found["total"] == [1, 0, None, 0, 0, 0, 1]
    assert found["prediction"] == ["yes", "no", None, "no", "no", "no", "yes"]


@ENGINES
def test_a_column_named_total_does_not_take_the_place_of_the_rules(engine, write, tmp_path):
    deploy(
        write("y is 1 if the total is 2 or more\ntotal > 5  2", "c.txt"), sql := tmp_path / "r.sql"
    )
    found = query(engine, sql, {"total": "INTEGER"}, [[3], [9]])
    assert (found["total"], found["prediction"]) == ([0, 2], ["0", "1"])


@ENGINES
def test_a_row_on_the_boundary_is_negative_although_floats_round(engine, tmp_path):
    rule = Halfspace([1, 1], "-0.3").named(("a", "b"), ["no", "yes"])
    deploy(rule, sql := tmp_path / "rule.sql")
    found = query(engine, sql, {"a": "DOUBLE", "b": "DOUBLE"}, [[0.1, 0.2], [0.1, 0.21], [None, 1]])
    assert found["prediction"] == ["no", "yes", None]


def test_a_float32_on_a_cut_is_its_short_decimal(write, tmp_path):
    deploy(
        write("y is 1 if the total is 1 or more\nx > 1.1  1", "c.txt"), sql := tmp_path / "r.sql"
    )
    assert query(duckdb, sql, {"x": "FLOAT"}, [[1.1], [1.2]])["total"] == [0, 1]


@ENGINES
def test_ordered_categories_keep_their_order(engine, tmp_path):
    pain = pd.Categorical(["mild", "moderate", "severe"], ["mild", "moderate", "severe"], True)
    problem = read(pd.DataFrame({"pain": pain, "y": [0, 1, 1]}), hypotheses=Cards(items=1))
    deploy(solve(problem), sql := tmp_path / "rule.sql")
    found = query(engine, sql, {"pain": "TEXT"}, [["mild"], ["Severe"], ["moderate"], ["odd"]])
    assert found["prediction"] == ["0", "1", "1", None]


@pytest.mark.parametrize(
    ("cells", "kind", "suffix", "cause"),
    [
        (["<5", "<5", "7", "9"], Cards(), "sql", "censored"),
        (["<5", "<5", "7", "9"], Cards(), "xlsx", "censored"),
        (["08:00", "09:00", "17:00", "18:30"], Cards(), "sql", "times of day"),
        ([f"2024-01-0{day}" for day in range(1, 5)], Halfspaces(), "sql", "dates"),
    ],
)
def test_a_column_that_the_target_cannot_read_is_named(cells, kind, suffix, cause, write, tmp_path):
    rows = "".join(f"{cell},{label}\n" for cell, label in zip(cells, "aabb", strict=True))
    result = solve(read(write(f"seen,y\n{rows}"), hypotheses=kind))
    with pytest.raises(InputError, match=f"column 'seen' .* {cause}"):
        deploy(result, output := tmp_path / f"rule.{suffix}")
    assert not output.exists()


def test_other_classes_and_formats_are_refused(tmp_path, capsys):
    result = solve(Problem([[0], [1], [2]], [0, 1, 0], hypotheses=Polynomials(degree=2)))
    with pytest.raises(InputError, match="not a polynomial"):
        deploy(result, tmp_path / "rule.sql")
    saved = str(tmp_path / "rule.json")
    assert main(["solve", "and", "--output", saved]) == 0
    assert main(["deploy", saved, "--output", str(tmp_path / "rule.pdf")]) == 2
    assert main(["deploy", saved, "--output", saved]) == 2
    assert "end its name in .sql, .xlsx or .html" in capsys.readouterr().err


@ENGINES
@pytest.mark.parametrize("cells", [("f", "t"), ("FALSE", "TRUE"), (0, 1)])
def test_a_boolean_column_serves_however_it_was_exported(cells, engine, tmp_path):
    frame = pd.DataFrame({"flag": [*cells] * 2, "y": [0, 1] * 2})
    result = solve(read(frame, hypotheses=Cards(items=1)))
    deploy(result, sql := tmp_path / "rule.sql")
    assert query(engine, sql, {"flag": "BOOLEAN"}, [[False], [True]])["prediction"] == ["0", "1"]
    assert result.hypothesis.predict(pd.DataFrame({"flag": [False, True]})).tolist() == [0, 1]
    assert 'CAST(t."flag" AS REAL)' not in sql.read_text()  # which PostgreSQL refuses


def test_the_categories_of_a_typed_card_are_called_unchecked_without_data(tmp_path):
    (card := tmp_path / "card.txt").write_text("ill is 1 if the total is 1 or more\nage is 65-74 1")
    with pytest.warns(UserWarning, match="age is 65-74; add --data"):
        deploy(card, tmp_path / "rule.sql")
