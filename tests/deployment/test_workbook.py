from openpyxl import load_workbook

from ermsolve import Cards, Problem, deploy, solve


def test_a_row_prints_with_its_result_and_its_category_in_full(tmp_path):
    rows = [{"contract": "Month-to-month, paperless"}, {"contract": "Two year"}]
    deploy(solve(Problem(rows, [1, 0], hypotheses=Cards())), path := tmp_path / "rule.xlsx")
    sheet = load_workbook(path)["Rows"]
    assert [cell.value for cell in sheet[1][:3]] == ["contract", "total", "prediction"]
    assert sheet.print_area == "'Rows'!$A$1:$C$501"
    assert sheet.sheet_properties.pageSetUpPr.fitToPage
    assert sheet.column_dimensions["A"].width > len(rows[0]["contract"])
