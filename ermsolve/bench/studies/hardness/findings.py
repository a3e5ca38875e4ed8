"""The study's part of the report. Every verdict is computed from the records."""

import math
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from ermsolve.basics.text import listed
from ermsolve.bench import growth, intervals
from ermsolve.bench.audit import closed_models
from ermsolve.bench.blocks import Block, Finding, Heading
from ermsolve.bench.growth import BEST, Series
from ermsolve.bench.lab import censored
from ermsolve.bench.records import Record, grouped
from ermsolve.bench.studies.hardness import figures
from ermsolve.bench.studies.hardness.design import COLD_CONES, WARM

Family: TypeAlias = Mapping[str, Series]  # by solver

_AXES = {"flipped": ("flips", "k"), "graph": ("columns", "n"), "bipartite": ("columns", "n")}
_NOISE = "with noise", "without noise"


def report(records: list[Record]) -> Iterator[Block]:
    found = {name: _family(name, runs) for name, runs in grouped(records, "family").items()}
    if "flipped" not in found:
        yield Finding(
            "These records are from an earlier version of this study, in which the solver changed "
            "along with the data. They do not show what noise costs, so run the study again."
        )
        yield figures.solvers("hardness", found, "dimension d")
    else:
        yield from _dimension(found["noisy"], found["separable"])
        yield from _nodes(found["noisy"], found["separable"])
        yield from _mistakes(found["flipped"])
        yield from _graphs(found["graph"], found["bipartite"])
    yield Heading("All series")
    yield Finding(closed_models(records))
    yield growth.method(records)
    yield growth.table([(name, s) for name in sorted(found)[::-1] for s in found[name].values()])


def _family(name: str, records: list[Record]) -> Family:
    key, symbol = _AXES.get(name, ("columns", "d"))
    runs = grouped([*records, *growth.virtual_best(records, key)], "solver")
    return {solver: Series(runs[solver], key, symbol) for solver in runs}


def _dimension(noisy: Family, separable: Family) -> Iterator[Block]:
    first = noisy["auto"].records[0]
    yield (
        f"Random points in d dimensions, {first['rows'] // first['columns']}·d of them, are "
        "labelled by a halfspace with a small margin. Each solver must find the fewest mistakes on "
        f"these separable points, and on the same points with {first['noise']:.0%} of the labels "
        "flipped. So the rows and the flips grow along with d. The MILP is timed until it closes "
        "its big-M model, and the others until they prove the optimum for all halfspaces. "
        f"Brackets hold {intervals.LEVEL:.0%} intervals over the seeds, and “at least” is the "
        "lower end of one, where the limit stopped some runs."
    )
    yield figures.with_and_without_noise(noisy, separable)
    yield Finding(_conclusion(noisy, separable))
    yield (
        "The curves of auto can jump or fall where it changes method. Without noise it tries quick "
        "methods for separable rows, such as the LP, and needs no search."
    )
    yield (
        "No timing can prove that a problem is NP-hard: the reduction from vertex cover does that. "
        "These runs measure only what noise costs these solvers, on these points, at these sizes."
    )
    yield Heading("Every solver, and the best of them")
    yield figures.solvers(
        "hardness-solvers", {"separable": separable, "noisy": noisy}, "dimension d"
    )
    yield from (Finding(growth.contrast(noisy[name], separable[name], _NOISE)) for name in noisy)
    for family, words in zip((noisy, separable), _NOISE, strict=True):
        yield Finding(family[BEST].law(f"The best time {words}"))


def _conclusion(noisy: Family, separable: Family) -> str:
    effects = {n: growth.effect(noisy[n], separable[n]) for n in noisy}
    slowed = {name for name, effect in effects.items() if effect and effect.clear}
    if (best := effects.get(BEST)) and BEST in slowed:
        text = (
            f"Noise slows even the best of these solvers: at d = {best.size} it takes "
            f"{best.text()} as long as on the separable points. Noise clearly slows "
            f"{len(slowed) - 1} of the {len(noisy) - 1} solvers."
        )
    else:
        text = "These runs do not show that noise slows the best of these solvers."
    hard, easy = noisy[BEST].fit, separable[BEST].fit
    if not (hard and easy):
        return f"{text} The series are too short or too flat to compare how they grow."
    steep, flat = (
        f"{f[BEST].rates()[0]} {words}, up to d = {f[BEST].end}"
        for f, words in zip((noisy, separable), _NOISE, strict=True)
    )
    text += f" The power that is closest to the best time is {steep}, and {flat}"
    text += "." if hard.degree.low > easy.degree.high else "; it is not clearly steeper with noise."
    if hard.verdict == "exponential":
        return f"{text} With noise, the exponential {noisy[BEST].rates()[1]} fits better still."
    if hard.verdict == "power":
        return f"{text} With noise, that power fits better than an exponential."
    return f"{text} These runs cannot tell whether the growth with noise is exponential."


def _nodes(noisy: Family, separable: Family) -> Iterator[Block]:
    yield Heading("Nodes, and the MILP with and without a warm start")
    yield (
        "Nodes do not depend on the machine's speed, and hide no fixed cost. The warm start "
        "is a short run of the local search with which our own searches begin. Without its start, "
        "cones searches even on separable points, so it shows what growth a method causes alone."
    )
    pairs = {
        name: [Series(f[name].records, "columns", "d", nodes=True) for f in (noisy, separable)]
        for name in ("milp", WARM, COLD_CONES)
    }
    yield figures.nodes(pairs)
    for name, (hard, easy) in pairs.items():
        text = f"With noise, {growth.named(name)} {_span(hard)}; without noise, it {_span(easy)}. "
        text += hard.law("With noise, the count")
        yield Finding(text + f" {easy.law('Without noise, the count')}" * bool(easy.fit))
    yield Finding(_warm_start(pairs[WARM][0], pairs["milp"][0]))


def _span(nodes: Series) -> str:
    finished = [run for run in nodes.records if not censored(run)]
    if not (counts := list(map(nodes.cost, finished))):
        return "finishes no run"
    if max(counts) == 1:
        return "never branches"
    last = nodes.at(max(run[nodes.key] for run in finished))
    return f"finishes after {min(counts):,} to {max(counts):,} nodes, up to {last}"


def _warm_start(warm: Series, cold: Series) -> str:
    """Runs that both finished, by seed. The sizes of one seed are one repetition."""
    runs = grouped([*warm.records, *cold.records], "seed", "columns")
    both = [(a, b) for a, *others in runs.values() for b in others]
    pairs = [p for p in both if not any(map(censored, p)) and max(map(cold.cost, p)) > 1]
    if not pairs:
        return "The MILP branched in no run that finished both with and without a warm start."
    logs: dict[int, list[float]] = {}
    for a, b in pairs:
        logs.setdefault(a["seed"], []).append(math.log(warm.cost(a) / cold.cost(b)))
    ratio = intervals.mean([sum(values) / len(values) for values in logs.values()])
    kept = sum(a["details"].get("start_loss") == a["loss"] for a, _ in pairs)
    alone = [censored(a) - censored(b) for a, b in both]
    verdict = {-1: "It saves nodes.", 0: "It makes no clear difference.", 1: "It costs nodes."}
    return (
        f"On the {len(pairs)} noisy instances where the MILP branched and both runs finished, the "
        f"warm start multiplies the nodes by {ratio.text(intervals.factor)}. {verdict[ratio.sign]} "
        f"On {kept} of them the MILP found nothing better than its start. This leaves out "
        f"{alone.count(1)} where the limit stopped only the run with the start, and "
        f"{alone.count(-1)} where it stopped only the other."
    )


def _mistakes(flipped: Family) -> Iterator[Block]:
    first = flipped["auto"].records[0]
    yield Heading("More mistakes in a fixed dimension")
    yield (
        f"The same {first['rows']} points in {first['columns']} dimensions have k labels flipped. "
        "The fewest mistakes can be less than k, since a halfspace can fit some flipped labels. "
        "In a fixed dimension the work has a ceiling, so a law holds only over the range measured."
    )
    yield figures.mistakes(flipped)
    for name, series in flipped.items():
        text = f"With more flips, {growth.named(name)} {series.reach()}."
        if name == BEST and series.solved:
            runs = grouped(series.records, "flips")[k := series.solved[-1].size]
            fewest = [run["mistakes"] for run in runs if not censored(run)]
            text += f" Its finished runs at k = {k} make {min(fewest)} to {max(fewest)} mistakes."
        yield Finding(text + f" {series.law('Its time')}" * (name in ("milp", BEST)))


def _graphs(random: Family, bipartite: Family) -> Iterator[Block]:
    yield Heading("The reduction from vertex cover")
    yield (
        "A random graph with n vertices and n²/8 edges becomes rows whose fewest mistakes equal "
        "its smallest vertex cover. The control is a random bipartite graph with as many vertices "
        "and edges, whose smallest cover takes only polynomial time. Our solvers see only the "
        "rows, and a program that is made for graphs could go much further."
    )
    yield figures.solvers(
        "hardness-graphs", {"bipartite": bipartite, "graph": random}, "vertices n"
    )
    words = "on random graphs", "on bipartite ones"
    for name, series in random.items():
        alone = (
            f"On random graphs, {name} {series.reach()}. It has no control, so this does not show "
            "whether the graphs or its own heuristics take the time."
        )
        control = bipartite.get(name)
        yield Finding(growth.contrast(series, control, words) if control else alone)
    unstopped = [name for name, series in random.items() if name != BEST and not series.stopped]
    text = "The limit stops each of these solvers on the random graphs."
    if unstopped:
        text = f"The random graphs ended before the limit stopped {listed(unstopped)}."
    yield Finding(f"{text} {random[BEST].law('The best time on them')}")
