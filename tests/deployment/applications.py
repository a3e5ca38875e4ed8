"""Compare `predict` with workbooks in LibreOffice, and with calculators in Chromium.

Run `python -m tests.deployment.applications [SEEDS]`. It needs `soffice` and `chromium` on the
path, and `pip install playwright`.
"""

import math
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from openpyxl import load_workbook
from playwright.sync_api import sync_playwright

from ermsolve import deploy
from tests.deployment.tables import CODE, draw, typed

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def compare(case, found, what):
    for row, (label, total, risk) in enumerate(found):
        where = what, case.rows[row], label, total, risk
        assert label == case.labels[row], where
        assert not case.totals or total == case.totals[row], where
        assert not case.risks or math.isclose(risk, case.risks[row], rel_tol=1e-12), where
    assert len(found) == len(case.rows)


def fill_workbook(case, path):
    deploy(case.result, path)
    book = load_workbook(path)
    for j, column in enumerate(case.result.hypothesis.needed(), 1):
        for i, row in enumerate(case.rows, 2):
            value = typed(case.kinds[column.name], row[column.name])
            cell = book["Rows"].cell(i, j, (row[column.name] or "NA") if value is None else value)
            if isinstance(cell.value, str):
                cell.data_type = "s"
    book.save(path)


def check_workbooks(cases, folder):
    paths = [folder / f"{seed}.xlsx" for seed in range(len(cases))]
    for case, path in zip(cases, paths, strict=True):
        fill_workbook(case, path)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [
        "soffice",
        profile,
        "--headless",
        "--convert-to",
        "xlsx",
        "--outdir",
        folder / "done",
    ]
    subprocess.run([*command, *paths], check=True, capture_output=True)
    for case, path in zip(cases, paths, strict=True):
        sheet = load_workbook(folder / "done" / path.name, data_only=True)["Rows"]
        first = len(case.result.hypothesis.needed()) + 1
        rows = sheet.iter_rows(2, len(case.rows) + 1, first, first + 2, values_only=True)
        compare(case, [(label, total, risk) for total, label, risk in rows], path.name)


def enter(field, kind, cell):
    missing = typed(kind, cell) is None
    if field.evaluate("field => field.tagName") == "SELECT":
        field.select_option(label="missing" if missing or cell == CODE else cell)
    else:
        field.fill("" if missing else cell.strip("$%").replace(",", ""))


def check_calculators(cases, folder):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_context(offline=True).new_page()
        page.on("pageerror", lambda error: sys.exit(str(error)))
        for seed, case in enumerate(cases):
            deploy(case.result, path := folder / f"{seed}.html")
            page.goto(path.as_uri())
            found = []
            for row in case.rows:
                for k, column in enumerate(case.result.hypothesis.needed()):
                    enter(page.locator(f"#field{k}"), case.kinds[column.name], row[column.name])
                found.append(
                    page.evaluate("""() => [byId("prediction").value, Number(byId("total").value),
                                            Number(byId("risk")?.dataset.value)]""")
                )
            compare(case, found, path.name)
            assert page.pdf().count(b"/Type /Page\n") == 1


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        cases = [draw(seed, Path(name)) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 12)]
        check_workbooks(cases, Path(name))
        print(f"{len(cases)} workbooks agree with predict")
        check_calculators(cases, Path(name))
        print(f"{len(cases)} calculators agree with predict, and print on one page")
