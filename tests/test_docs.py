"""Run the examples of each page in order, and those of each docstring.

Blocks marked `python` and `sh` are run, and one with a title is saved as that file. A block marked
`output` is an excerpt of what the last of them printed.
"""

import doctest
import re
import shlex
from pathlib import Path

import pytest

import ermsolve
from ermsolve.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.*?)")?\n(.*?)^```', re.M | re.S)


def run_command(line):
    """On one thread, where the choice among equally good rules is repeatable."""
    words = shlex.split(line, comments=True)
    if words[0] in ("solve", "evaluate", "ambiguity"):
        words += ["--threads", "1"]
    assert main(words) == 0, line


def normalised(text):
    """Its lines without times, and without the last digits of floats, which vary by machine."""
    text = re.sub(r"(\.\d{10})\d+", r"\1", re.sub(r"\d[\d.]* s\b", "TIME", text))
    return [line.rstrip() for line in text.splitlines()]


def shows(shown, printed):
    """Whether these are consecutive lines of the output. A line `...` stands for any number."""
    parts = (
        r"(?:.*\n)*?" if line == "..." else re.escape(line) + "\n" for line in normalised(shown)
    )
    return bool(re.search("^" + "".join(parts), "\n".join([*normalised(printed), ""]), re.M))


def test_only_whole_lines_in_their_order_count_as_shown():
    printed = "12 mistakes\nbound 11\nSolver: auto, 0.25 s\n"
    assert shows("12 mistakes\n...\nSolver: auto, 3 s\n", printed)
    for stale in (
        "2 mistakes",
        "bound 1",
        "bound 11\n12 mistakes",
        "12 mistakes\nSolver: auto, 3 s",
    ):
        assert not shows(stale, printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names, printed = {"__name__": "example"}, ""
    for language, title, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            Path(title).write_text(code, encoding="utf-8")
        elif language == "output":
            assert shows(code, printed), f"the page shows\n{code}\nbut the output is\n{printed}"
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
            printed = capsys.readouterr().out
        elif language == "sh":
            for line in re.findall(r"^ermsolve (.*)", code.replace("\\\n", ""), re.M):
                run_command(line)
            printed = capsys.readouterr().out


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_source_names_only_pages_that_exist():
    for path in (ROOT / "ermsolve").rglob("*.py"):
        for name in re.findall(r"docs/[\w-]+\.md", path.read_text(encoding="utf-8")):
            assert (ROOT / name).exists(), path


def test_the_manual_has_every_public_name():
    manual = " ".join(page.read_text(encoding="utf-8") for page in PAGES)
    names = {*ermsolve.__all__, *ermsolve.generate.__all__, *ermsolve.theory.__all__}
    assert names - set(re.findall(r"[`.](\w+)", manual)) == set()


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
