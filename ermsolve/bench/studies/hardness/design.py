"""The families of instances, their sizes, and the solvers that run on each."""

from collections.abc import Iterable, Iterator
from itertools import chain, takewhile

from ermsolve import Problem, generate, solver
from ermsolve.bench import growth
from ermsolve.bench.job import Job
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Record, grouped

ROWS_PER_FEATURE, NOISE = 10, 0.2
FIXED_DIMENSION = 12
FIXED_ROWS = ROWS_PER_FEATURE * FIXED_DIMENSION
WARM, COLD_CONES = "milp, warm start", "cones, no start"
SOLVERS = {
    "milp": solver("milp"),
    WARM: solver("milp", warm_start=True),
    "auto": solver("auto"),
    "cover": solver("cover"),
    "cones": solver("cones"),
    COLD_CONES: solver("cones", heuristic=False),  # with its start, the LP would settle the control
}
HARD = {
    "flipped": ("milp", "auto", "cover"),
    "graph": ("milp", "auto", "cover", "cones"),
    "noisy": ("milp", WARM, "auto", "cover", COLD_CONES),
}
CONTROLS = {"noisy": "separable", "graph": "bipartite"}
_FLAGS = {"noisy": "dimensions", "flipped": "flips", "graph": "vertices"}
# How many times further than its hard series a control goes, unless the limit ends it first.
_EXTENT = {"noisy": 12, "graph": 2}
_QUICK_EXTENT = {"noisy": 4, "graph": 1}


def run(lab: Lab) -> None:
    hard = lab.series(
        _steps(lab, family, name, lab.sizes(_FLAGS[family], _sizes(family)))
        for family, names in HARD.items()
        for name in names
    )
    lab.series(
        _steps(lab, CONTROLS[family], name, _control_sizes(lab, family, runs))
        for (family, name), runs in grouped(hard, "family", "solver").items()
        if family in CONTROLS
    )


def _sizes(family: str) -> Iterable[int]:
    if family == "flipped":  # flipping half of the labels leaves them random
        return takewhile(lambda flips: 2 * flips <= FIXED_ROWS, growth.sizes(0, 4))
    return growth.sizes(8, 4) if family == "graph" else growth.sizes(1, 8)


def _control_sizes(lab: Lab, family: str, runs: list[Record]) -> Iterable[int]:
    """Those of the hard series, and then some larger ones."""
    shared = list(grouped(runs, "columns"))
    end = shared[-1] * (_QUICK_EXTENT if lab.quick else _EXTENT)[family]
    larger = (size for size in takewhile(end.__ge__, growth.sizes(1, 2)) if size > shared[-1])
    return lab.sizes(_FLAGS[family], chain(shared, larger))


def _steps(lab: Lab, family: str, name: str, sizes: Iterable[int]) -> Iterator[list[Job]]:
    seeds, limit = range(lab.seeds(5, quick=3)), lab.time_limit(3.0, quick=0.3)
    for size in sizes:
        title = f"{family} {size}"
        tags: Record = {"family": family}
        if family in ("noisy", "flipped"):
            tags |= {"noise": NOISE} if family == "noisy" else {"flips": size}
        yield [
            Job(title, instance(family, size, k), SOLVERS[name], limit, k, label=name, tags=tags)
            for k in seeds
        ]


def instance(family: str, size: int, seed: int) -> Problem:
    if family in ("graph", "bipartite"):
        # In sparse graphs the LP bound of cover is nearly tight, and it hardly branches.
        edges = size * size // 8
        return generate.vertex_cover(edges, vertices=size, bipartite=family != "graph", seed=seed)
    if family == "flipped":
        return generate.flips(FIXED_ROWS, FIXED_DIMENSION, noise=size / FIXED_ROWS, seed=seed)
    noise = NOISE if family == "noisy" else 0
    return generate.flips(ROWS_PER_FEATURE * size, size, noise=noise, seed=seed)
