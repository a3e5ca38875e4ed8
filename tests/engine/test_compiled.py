"""Kernels are cached, never stale, and compiled off the clock."""

import inspect
import os
import subprocess
import sys
import time
from pathlib import Path
from pkgutil import resolve_name

import ermsolve
from ermsolve.core.hypothesis_class import classes
from ermsolve.runtime.run import Run

# These modules stand beside the package's own, as far as imports can tell.
START = """
import sys, ermsolve.classes
ermsolve.classes.__path__.append(".")
from ermsolve.engine import cache
from ermsolve.classes import outer
"""
# File modes would not stop root.
READ_ONLY = """
def refuse(*_, **__):
    raise PermissionError
cache.caching.tempfile.TemporaryFile = refuse
"""
FILES = {
    "numbers_": "STEP = 1",
    "inner": "from ermsolve.engine.compiled import bare\n"
    "from ermsolve.classes.numbers_ import STEP\n"
    "@bare\ndef helper(x):\n    return x + STEP",
    "outer": "from ermsolve.engine.compiled import announced, kernel\n"
    "from ermsolve.classes.inner import helper\n"
    "@kernel\ndef twice(x):\n    return helper(helper(x))\n"
    "def load():\n    with announced():\n        print(twice(0))",
}


def ran(folder, code="outer.load()", **changed):
    for name, text in (FILES | changed).items():
        (folder / f"{name}.py").write_text(text)
    environment = os.environ | {"NUMBA_CACHE_DIR": "cache", "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", START + code]
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout.strip(), run.stderr.strip()


def test_a_changed_helper_or_constant_is_compiled_again(tmp_path):
    compiling = "ermsolve: compiling kernels; later runs skip this"
    assert ran(tmp_path) == ("2", compiling)
    assert ran(tmp_path) == ("2", "")
    changed = FILES["inner"].replace("+", "-")
    assert ran(tmp_path, inner=changed) == ("-2", compiling)
    assert ran(tmp_path, inner=changed, numbers_="STEP = 5") == ("-10", compiling)


def test_a_save_that_is_cut_short_leaves_no_way_to_the_old_kernel(tmp_path):
    assert ran(tmp_path)[0] == "2"
    cut_short = "cache.caching.IndexDataCacheFile._save_data = lambda *_: None\nouter.load()"
    assert ran(tmp_path, cut_short, numbers_="STEP = 5")[0] == "10"
    assert ran(tmp_path, numbers_="STEP = 5")[0] == "10"


def test_without_a_cache_the_mend_is_named(tmp_path):
    output, said = ran(tmp_path, READ_ONLY + "outer.load()")
    assert output == "2"
    assert "NUMBA_CACHE_DIR" in said


def test_a_cache_that_has_become_read_only_is_still_used(tmp_path):
    ran(tmp_path)
    assert ran(tmp_path, READ_ONLY + "outer.load()") == ("2", "")


PRECOMPILE = """
from ermsolve.cli import main
from ermsolve.core.hypothesis_class import classes
for kind in classes().values():
    kind.kernels = ()
kind.kernels = "beside:load", "beside:also"
main(["compile"])
"""
BESIDE = f"{START}\nload = also = outer.load"


def test_compile_fills_the_cache_for_later_solves(tmp_path):
    assert ran(tmp_path, PRECOMPILE, beside=BESIDE) == ("All searches are compiled now.", "")
    assert ran(tmp_path, READ_ONLY + "outer.load()") == ("2", "")


def test_compile_says_when_nothing_can_be_kept(tmp_path):
    assert "no folder can hold" in ran(tmp_path, READ_ONLY + PRECOMPILE, beside=BESIDE)[1]
    assert "could not be saved" in ran(tmp_path, PRECOMPILE, beside=BESIDE + READ_ONLY)[1]


def test_every_search_is_listed_by_a_class():
    listed = {resolve_name(name) for kind in classes().values() for name in kind.kernels}
    sources = Path(ermsolve.__file__).parent.joinpath("classes").rglob("*.py")
    loaders = {str(path) for path in sources if "\ndef load() " in path.read_text("utf-8")}
    assert {inspect.getfile(inspect.unwrap(load)) for load in listed} >= loaders


def test_ctrl_c_ends_compiling(tmp_path):
    code = (
        "from ermsolve.engine.loading import Run, load_together\n"
        "run = Run(); run.interrupt.set(); load_together(run, outer.load); print('stopped')"
    )
    assert ran(tmp_path, code)[0] == "stopped"


def test_the_clock_stands_still_for_every_part_of_a_run():
    run = Run()
    part = run.part(100)
    with run.off_the_clock():
        before = part.seconds
        time.sleep(0.05)
        assert abs(part.seconds - before) < 1e-6
        assert run.status() == ""
    assert run.status().startswith("best none yet, bound 0")
