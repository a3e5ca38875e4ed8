"""Performance profiles and a ranking, for any solvers on any instances."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import geometric_mean
from typing import TYPE_CHECKING, Any

import numpy as np

from ermsolve import plots
from ermsolve.bench.audit import FAILED, SOLVED
from ermsolve.bench.blocks import Block, Picture, Tabular
from ermsolve.bench.records import Record, grouped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHIFT = 0.1  # seconds; it keeps differences of milliseconds from ruling a ratio or a mean
KEY = (
    "Dolan–Moré performance profiles: the share of instances that a solver solves within a "
    f"factor of the fastest solver in its panel. Times are shifted by {SHIFT} s, so that "
    "milliseconds do not decide."
)


def blocks(records: Sequence[Record]) -> Iterator[Block]:
    """A heuristic solves nothing, so the losses get a profile too."""
    figure, (left, right) = plots.panels(2, sharey=True, size=(10, 4.8))
    draw(left, ratios(records), "Time to a proof")
    draw(right, ratios(records, _loss), "Loss of the best rule found")
    left.set_ylabel("share of instances")
    right.set_xlabel("loss + 1, as a multiple of the least")
    yield Picture(
        "profiles",
        figure,
        f"{KEY} A run solves its instance if it proves its answer or closes its model. On the "
        "right, the same for the loss. Each seed counts as an instance.",
    )
    yield ranking(grouped(records, "solver"))


def solved_in(record: Record) -> float:
    return record["seconds"] if record["status"] in SOLVED else math.inf


def _time(record: Record) -> float:
    return solved_in(record) + SHIFT


def _loss(record: Record) -> float:
    return math.inf if record["status"] in FAILED or record["loss"] is None else record["loss"] + 1


def ratios(
    records: Sequence[Record], measure: Callable[[Record], float] = _time
) -> dict[str, list[float]]:
    """Each solver's measures over the least on each instance; infinite where it has none."""
    cases = grouped(records, "instance", "seed")
    best = {case: min(map(measure, runs)) for case, runs in cases.items()}

    def ratio(run: Record) -> float:
        least = best[run["instance"], run["seed"]]
        return measure(run) / least if least < math.inf else math.inf

    return {name: list(map(ratio, runs)) for name, runs in grouped(records, "solver").items()}


def shifted_mean(records: Sequence[Record]) -> float:
    """The shifted geometric mean of the times, with an unsolved run counted at its limit."""
    limits = (math.inf if r["time_limit"] is None else r["time_limit"] for r in records)
    return geometric_mean(t + SHIFT for t in map(min, map(solved_in, records), limits)) - SHIFT


def solved(records: Sequence[Record]) -> int:
    return sum(record["status"] in SOLVED for record in records)


def draw(axes: "Axes", profiles: Mapping[str, list[float]], title: str) -> None:
    end = 2 * max([1, *(r for found in profiles.values() for r in found if r < math.inf)])
    for (name, found), look in zip(profiles.items(), styles([*profiles]), strict=True):
        steps = sorted(ratio for ratio in found if ratio < math.inf)
        shares = np.array([*range(len(steps) + 1), len(steps)]) / len(found)
        # A legend would leave out a name that starts with an underscore.
        axes.step([1, *steps, end], shares, where="post", label=f" {plots.literal(name)}", **look)
    axes.set(xscale="log", xlim=(1, end), ylim=(-0.02, 1.02), title=title)
    axes.set_xlabel(f"time + {SHIFT} s, as a multiple of the least")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_formatter("{x:g}" if end < 10 else "")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2, frameon=False)


def styles(names: Sequence[str]) -> list[dict[str, Any]]:
    """The line of auto is wide, so that it shows under the line of the method that it chose."""
    return [
        {"color": shade, "linewidth": 2.8 if name == "auto" else 1.5, "linestyle": dashes}
        for name, (shade, dashes) in zip(names, plots.looks(names), strict=True)
    ]


def ranking(solvers: Mapping[str, list[Record]]) -> Tabular:
    rows = [
        [
            name,
            max(str(run.get("details", {}).get("backend", "")) for run in runs),
            solved(runs),
            *(sum(run["status"] == s for run in runs) for s in ("optimal", "closed model")),
            sum(run["status"] in FAILED for run in runs),
            shifted_mean(runs),
            *(sum(run.get(key) or 0 for run in runs) or None for key in ("seconds", "cpu_seconds")),
        ]
        for name, runs in sorted(solvers.items(), key=lambda item: shifted_mean(item[1]))
    ]
    return Tabular(
        [
            "solver",
            "engine",
            "solved",
            "proven optimal",
            "closed model",
            "failed",
            "mean seconds",
            "total wall",
            "total CPU",
        ],
        rows,
        f"The mean is geometric, shifted by {SHIFT} s. An unsolved run counts at the limit.",
    )
