"""Run each page's Python blocks and `ermsolve` commands, in order, and each docstring."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

import ermsolve
from ermsolve.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    blocks = re.findall(
        r'^```(\w*)(?: title="(.*?)")?\n(.*?)^```', page.read_text(encoding="utf-8"), re.M | re.S
    )
    for language, title, code in blocks:
        if title:
            Path(title).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh":
            for line in re.findall(r"^ermsolve (.*)", code.replace("\\\n", ""), re.M):
                assert main(shlex.split(line, comments=True)) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("module", [ermsolve, ermsolve.generate, ermsolve.theory])
def test_each_public_name_has_an_example_that_holds(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    for name in module.__all__:
        value = getattr(module, name)
        assert ">>>" in value.__doc__, name
        for example in doctest.DocTestFinder(recurse=isinstance(value, type)).find(value):
            runner.run(example)
    assert runner.failures == 0
