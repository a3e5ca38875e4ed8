"""What needs no application. `python -m tests.deployment.applications` runs the formulas."""

import json
import re

import pytest
from openpyxl import load_workbook

from ermsolve import deploy
from tests.deployment.tables import draw

AWKWARD = ["SUM(A1)", "1+1", "</script>", "O'Neil", "=low", "DROP"]


@pytest.mark.parametrize("seed", range(6))
def test_no_formula_holds_a_users_text(seed, tmp_path):
    case = draw(seed, tmp_path)
    deploy(case.result, path := tmp_path / "rule.xlsx")
    cells = [c for sheet in load_workbook(path) for row in sheet.iter_rows(max_row=30) for c in row]
    formulas = [cell.value for cell in cells if cell.data_type == "f"]
    assert formulas
    assert not [formula for formula in formulas for text in AWKWARD if text in formula]
    texts = {cell.value for cell in cells if cell.data_type == "s"}
    assert {column.name for column in case.result.hypothesis.needed()} <= texts


@pytest.mark.parametrize("seed", range(6))
def test_the_page_has_one_script_and_fetches_nothing(seed, tmp_path):
    case = draw(seed, tmp_path)
    deploy(case.result, path := tmp_path / "rule.html")
    page = path.read_text(encoding="utf-8")
    assert (page.count("<script"), page.count("</script"), page.count("<b>")) == (1, 1, 0)
    assert not re.search(r"https?:|\bsrc=|\bhref=", page)
    rule = json.loads(re.search(r"const rule = (.*);", page)[1])
    assert [f["name"] for f in rule["fields"]] == [c.name for c in case.result.hypothesis.needed()]
