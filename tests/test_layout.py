import ast
import subprocess
import sys
from pathlib import Path

import ermsolve

LAYERS = [
    {"__version__", "basics"},
    {"runtime"},
    {"tables", "core", "engine", "programs", "classes", "solvers", "files", "analysis", "plots"},
    {"deployment"},
    *({name} for name in ("theory", "generate", "estimators", "bench", "cli", "__main__")),
]
ROOT = Path(ermsolve.__file__).parent


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("ermsolve"):
            yield from node.module.split(".")[1:2] or [alias.name for alias in node.names]


def test_each_part_imports_only_from_those_before_it():
    for path in set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"}:
        own = path.relative_to(ROOT).parts[0].removesuffix(".py")
        level = next(k for k, layer in enumerate(LAYERS) if own in layer)
        public = ermsolve.__all__ if "studies" in path.parts else []  # as a user's script would
        assert set(imported_parts(path)) <= set(public).union(*LAYERS[: level + 1]), path


def test_help_loads_no_heavy_library():
    code = (
        "import sys, contextlib, ermsolve.cli\n"
        "with contextlib.suppress(SystemExit): ermsolve.cli.main(['solve', '--help'])\n"
        "heavy = 'cvxpy pulp pyscipopt numba pandas matplotlib sklearn scipy'.split()\n"
        "print([name for name in heavy if name in sys.modules], file=sys.stderr)"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stderr.strip() == "[]"


def test_every_public_name_loads_and_is_in_the_reference():
    reference = (ROOT.parent / "docs" / "reference.md").read_text(encoding="utf-8")
    for name in ermsolve.__all__:
        assert getattr(ermsolve, name).__doc__
        assert f"`{name}" in reference


def test_a_star_import_needs_no_extra():
    code = "import sys; sys.modules['sklearn'] = None; from ermsolve import *; print(plot)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "function plot" in run.stdout


def test_analysis_imports_no_concrete_class():
    for path in (ROOT / "analysis").rglob("*.py"):
        assert "classes" not in set(imported_parts(path)), path
