import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import ermsolve

# Each part imports only from those before it.
LAYERS = [
    *("basics", "runtime", "tables", "core", "plots", "engine", "programs", "classes", "solvers"),
    *("files", "deployment", "analysis", "theory", "generate", "estimators", "bench", "cli"),
    "__main__",
]
ROOT = Path(ermsolve.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}
TREES = {name: ast.parse(path.read_text(encoding="utf-8")) for name, path in MODULES.items()}
del TREES["ermsolve"]


def modules_named(nodes):
    """By an import, or by a string that is imported later."""
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            assert not node.level
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value.partition(":")[0]


def part(module):
    return module.split(".")[1]


# Those in functions and for annotations count too.
IMPORTS = {
    (module, other)
    for module, tree in TREES.items()
    for other in modules_named(ast.walk(tree))
    if other in TREES
} - {
    ("ermsolve.core.hypothesis_class", "ermsolve.classes"),  # the registry loads the classes
    ("ermsolve.engine.cache", "ermsolve.classes"),  # a prefix of names, and no import
}


def test_each_part_imports_only_from_those_before_it():
    assert not {(a, b) for a, b in IMPORTS if LAYERS.index(part(a)) < LAYERS.index(part(b))}


def test_only_studies_and_commands_use_the_public_names():
    """Those load any part, which would get round the layers."""
    for module, tree in TREES.items():
        if part(module) != "cli" and not module.startswith("ermsolve.bench.studies"):
            imports = [n for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom)]
            own = [node for node in imports if node.names[0].name != "__version__"]
            assert "ermsolve" not in modules_named(own), module


def test_no_modules_import_each_other_as_they_load():
    graph = {module: set(modules_named(tree.body)) & set(TREES) for module, tree in TREES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(TREES)


def test_other_parts_import_no_concrete_class():
    assert {(a, b) for a, b in IMPORTS if part(a) != "classes" == part(b)} == {
        ("ermsolve.theory", "ermsolve.classes.halfspace.margins"),  # for its public name
        # Other packages' heuristics get our questions, and our slope and intercept.
        ("ermsolve.bench.studies.peers", "ermsolve.classes.card.questions"),
        ("ermsolve.bench.studies.risk", "ermsolve.classes.risk.fit"),
    }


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
