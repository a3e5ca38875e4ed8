"""Whatever form a table has, each route gives a saved rule's labels, for all rows and for one."""

import csv
import json
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import ermsolve
from ermsolve import Cards, ERMClassifier, Halfspaces, Stumps
from ermsolve.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ROWS = 14
KINDS = ("number", "large", "percent", "money", "date", "word", "code", "truth", "censored")


def drawn(kind, rng):
    """The typed values of a column. The first settles what the others leave open."""
    k = rng.integers(0, 9, ROWS).tolist()
    return {
        "number": [0.5] + [v / 8 + 1 for v in k[1:]],
        "large": [1250.5] + [400 * v + 125 for v in k[1:]],
        "percent": [v / 200 for v in k],
        "money": [2000.25] + [750 * v for v in k[1:]],
        "date": [date(2023, 12, 25)] + [date(2024, 1, 2) + timedelta(31 * v) for v in k[1:]],
        "word": [("red", "dark blue", "green")[v % 3] for v in k],
        "code": ["02139"] + [("02139", "10001", "00501")[v % 3] for v in k[1:]],
        "truth": [v > 4 for v in k],
        "censored": [9] + ["<2" if v < 2 else v for v in k[1:]],
    }[kind]


def written(kind, value, style, rng):
    if value is None:
        return str(rng.choice(style["missing"]))
    if kind == "date":
        return value.strftime(style["dates"])
    if kind in ("word", "truth"):
        return (str, str.upper, str.title)[rng.integers(3)](str(value))
    if isinstance(value, str):
        return value
    digits = f"{(Decimal(str(value)) * (100 if kind == 'percent' else 1)).normalize():,f}"
    digits = digits.translate(str.maketrans(",.", ".,")) if style["comma"] else digits
    return {"percent": "{}%", "money": "{} €" if style["comma"] else "${}"}.get(kind, "{}").format(
        digits
    )


def saved(path, form, typed, texts, style):
    names = list(typed)
    if form == "parquet":
        columns = {n: texts[n] if n in ("percent", "censored") else typed[n] for n in names}
        pd.DataFrame(columns).astype({"number": "float32"} if "number" in names else {}).to_parquet(
            path
        )
    elif form == "xlsx":
        book = openpyxl.Workbook()
        for row in [names, *zip(*typed.values(), strict=True)]:
            book.active.append(row)
        for name, cells in zip(names, book.active.columns, strict=True):
            for cell in cells if name == "percent" else ():
                cell.number_format = "0.0%"
        book.save(path)
    else:
        with open(path, "w", newline="", encoding="utf-8") as file:
            rows = [names, *zip(*(texts[name] for name in names), strict=True)]
            csv.writer(file, delimiter=style["delimiter"]).writerows(rows)
    return str(path)


@pytest.mark.parametrize("seed", range(20))
def test_every_route_gives_the_same_labels(seed, tmp_path, capsys):
    rng = np.random.default_rng(seed)
    kind = (Cards(items=2, cuts="all"), Cards(items=1), Stumps(), Halfspaces())[seed % 4]
    form = ("csv", "csv", "csv", "xlsx", "parquet")[seed % 5]
    style = {
        "delimiter": str(rng.choice([",", ";", "\t"])),
        "comma": form == "csv" and rng.random() < 0.5,
        "dates": str(rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])),
        "missing": ["", "NA", "?", "-999"],
    }
    names = rng.choice(KINDS if kind.member.order_only else KINDS[:-1], 3, replace=False).tolist()
    typed = {name: drawn(name, rng) for name in names}
    for name in names if kind.takes_table else ():
        typed[name][rng.integers(1, ROWS)] = None
    typed["y"] = rng.permutation(["no", "yes"] * (ROWS // 2)).tolist()
    texts = {n: [written(n, value, style, rng) for value in own] for n, own in typed.items()}
    path = saved(tmp_path / "train", form, typed, texts, style)
    problem = ermsolve.read(path, hypotheses=kind, one_hot=True, missing=-999)
    assert all(c.kind != "category" for c in problem.table.schema if c.name not in ("word", "code"))
    result = ermsolve.solve(problem, threads=1)
    expected = [problem.labels[pick] for pick in result.hypothesis.picks(problem.X)]
    ermsolve.save(result, tmp_path / "r.json")
    rule = ermsolve.load(tmp_path / "r.json").hypothesis

    def command(file):
        assert main(["predict", str(tmp_path / "r.json"), file, "--json"]) == 0
        return json.loads(capsys.readouterr().out)["predictions"]

    assert command(path) == expected
    test_error = ermsolve.evaluate(problem, test=path, threads=1).rows[0].test_error
    assert test_error == pytest.approx(result.mistakes / ROWS)
    for rows in [slice(None), *(slice(i, i + 1) for i in range(ROWS))]:
        order = rng.permutation(list(typed)).tolist()
        some, spelled = ({n: whole[n][rows] for n in order} for whole in (typed, texts))
        if rows.start is None or rows.start % 3 == seed % 3:
            assert command(saved(tmp_path / "new", form, some, spelled, style)) == expected[rows]
        if form == "csv":
            assert rule.predict(pl.DataFrame(spelled)).tolist() == expected[rows]
            assert (
                rule.predict([*zip(*(spelled[n] for n in names), strict=True)]).tolist()
                == expected[rows]
            )
        if "percent" not in names:
            frame = pd.DataFrame(some).rename(columns=str.upper)
            assert rule.predict(frame).tolist() == expected[rows]
    if kind.takes_table:
        X = pd.DataFrame({n: texts[n] if n in ("percent", "date") else typed[n] for n in names})
        X = X.mask(pd.DataFrame({n: typed[n] for n in names}).isna())
        model = ERMClassifier(kind).fit(X, typed["y"])
        assert model.result_.mistakes == result.mistakes == (model.predict(X) != typed["y"]).sum()
        assert [model.predict(X[i : i + 1])[0] for i in range(ROWS)] == model.predict(X).tolist()
