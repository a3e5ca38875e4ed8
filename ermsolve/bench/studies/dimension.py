"""Time against the number of rows, and against noise, in the plane."""

from collections.abc import Iterable, Iterator

from ermsolve import generate, plots, solver
from ermsolve.bench import curves, growth
from ermsolve.bench.blocks import Block, Finding, Picture
from ermsolve.bench.growth import Series
from ermsolve.bench.job import Job
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Record, grouped

TITLE = "A fixed dimension"

SOLVERS = ("milp", "cones")
NOISE = 0.1
ROWS = (20, 30, 40, 50, 70, 100, 140, 200, 300, 1000, 3000, 10**4, 30_000, 10**5, 300_000, 10**6)
NOISES = (0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
FIXED_ROWS = (("milp", 60), ("cones", 60), ("cones", 10**4))


def run(lab: Lab) -> None:
    seeds, limit = range(lab.seeds(4, quick=3)), lab.time_limit(3.0, quick=0.3)

    def steps(name: str, varied: str, sizes: Iterable[tuple[int, float]]) -> Iterator[list[Job]]:
        for m, noise in sizes:
            title, tags = f"m={m} noise={noise}", {"varied": varied, "noise": noise}
            problems = (generate.flips(m, 2, noise=noise, seed=seed) for seed in seeds)
            yield [
                Job(title, problem, solver(name), limit, seed, label=name, tags=tags)
                for seed, problem in enumerate(problems)
            ]

    rows = list(lab.sizes("rows", ROWS[: -3 if lab.quick else None]))
    by_rows = [
        steps(n, "rows", [(m, noise) for m in rows]) for noise in (NOISE, 0) for n in SOLVERS
    ]
    by_noise = [steps(n, "noise", [(m, noise) for noise in NOISES]) for n, m in FIXED_ROWS]
    lab.series(by_rows + by_noise)


def report(records: list[Record]) -> Iterator[Block]:
    yield (
        "In a fixed dimension d, m points can be split by a hyperplane in only O(m^d) ways, so "
        "the fewest mistakes can be found in polynomial time. That is a theorem about the problem, "
        "and a solver need not keep to it. The points lie in the plane and are labelled by a line, "
        f"with a small margin. Each solver runs on them with {NOISE:.0%} of the labels flipped, "
        "and with none. Without noise, cones finds a separator in its start and never searches. "
        "The MILP is timed until it closes its big-M model."
    )
    varied = grouped(records, "varied")
    by_rows = {
        k: Series(r, "rows", "m") for k, r in grouped(varied["rows"], "solver", "noise").items()
    }
    by_noise = {
        k: Series(r, "noise", "noise")
        for k, r in grouped(varied["noise"], "solver", "rows").items()
    }
    yield _picture(by_rows, by_noise)
    for name in SOLVERS:
        noisy, control = by_rows[name, NOISE], by_rows.get((name, 0))
        text = f"With noise, {name} {noisy.reach()}."
        if control:  # which older records lack
            text = growth.contrast(noisy, control, ("with noise", "without noise"))
        yield Finding(f"{text} {noisy.law('With noise, its time')}")
    for (name, m), series in by_noise.items():
        yield Finding(f"On {m:,} rows, {name} {series.reach()}.{_rise(series)}")
    yield growth.method(records)
    yield growth.table([(f"{noise:.0%} noise", series) for (_, noise), series in by_rows.items()])


def _rise(series: Series) -> str:
    """The most noise that it ran on against the least, on the same points."""
    first, last = series.points[0].size, series.points[-1].size
    levels = grouped(series.records, "noise")
    found = growth.effect(*(Series(levels[noise], "rows", "m") for noise in (last, first)))
    if first == last or not found:
        return ""
    return f" At {series.at(last)} it takes {found.text()} as long as at {series.at(first)}."


def _picture(
    by_rows: dict[tuple[str, float], Series], by_noise: dict[tuple[str, int], Series]
) -> Picture:
    figure, (left, right) = plots.panels(2, sharey=True, size=(10, 4.8))
    for (name, noise), series in by_rows.items():
        curves.draw(left, series, f"{name}, {noise:.0%} noise", "-" if noise else "--")
    fewest = min(m for _, m in by_noise)
    for (name, m), series in by_noise.items():
        curves.draw(right, series, f"{name}, {m:,} rows", "-" if m == fewest else "-.")
    left.set(xscale="log", xlabel="rows m", title="Against the number of rows")
    right.set(xlabel="share of labels flipped", ylabel="", title="Against noise")
    for axes, drawn in ((left, by_rows), (right, by_noise)):
        axes.axhline(
            next(iter(drawn.values())).points[0].limit, color=plots.GREY, linewidth=0.6, zorder=1
        )
        axes.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2, frameon=False, handlelength=4
        )
    return Picture("dimension", figure, curves.CAPTION)
