"""One page for a reviewer. It holds counts and summaries, and no row of the data."""

import base64
import hashlib
import os
import platform
from collections.abc import Iterator
from dataclasses import fields
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import numpy as np

from ermsolve import __version__
from ermsolve.analysis.held_out import text
from ermsolve.analysis.held_out.cut_offs import points_of
from ermsolve.analysis.held_out.evaluation import Evaluation
from ermsolve.analysis.held_out.folds import options_of
from ermsolve.analysis.held_out.metrics import ranged
from ermsolve.analysis.held_out.text import Sheet
from ermsolve.basics.atomic import FilePath, replacing
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import spell
from ermsolve.basics.text import counted, percent, printable
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.core.result import Result
from ermsolve.plots import rendered

_MOST_COLUMNS = 40
_FEWEST = 5  # rows behind any value that the summary of a column shows
_LIBRARIES = "numpy", "scipy", "numba", "matplotlib"
_KINDS = {"ordinal": "ordered", "category": "categorical"}


def check_format(path: FilePath) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"cannot write the report to {path}; end its name in .html")


def write(found: Evaluation, path: FilePath, command: str | None) -> None:
    from jinja2 import Environment, StrictUndefined

    check_format(path)
    source = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    environment = Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined
    )
    page = environment.from_string(source).render(_context(found, command))
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _context(found: Evaluation, command: str | None) -> dict[str, Any]:
    problem, result = found.splits.problem, found.result
    source, kind = problem.source, problem.hypotheses
    label = printable(source.reading["label"] if source else "the label")
    sided = problem.positive_label is not None
    outcome = f"{label} is {printable(problem.positive_label)}" if sided else label
    noun = {"card": "points card", "score": "risk score"}.get(kind.size_words[0], "rule")
    given = found.given and found.trials[-3].pred[0].rule
    marked, ours = text.own_cut_off(found), found.ours
    keys = (
        ["auc", "log_loss", "calibration_slope"] if found.metric == "log_loss" else [*text.METRICS]
    )
    keys += ["sensitivity", "specificity"] * (found.cut_off is not None)
    return {
        "found": found,
        "noun": noun,
        "outcome": outcome,
        "name": printable(Path(source.name).name) if source else "",
        "headline": [
            (text.METRICS[key], ranged(key, figure))
            for key in keys
            if ours and (figure := ours.figure(key))
        ],
        "verdicts": list(text.verdicts(found, f"our {noun}")),
        "shortfalls": list(text.shortfalls(found)),
        "data": list(_data(problem, found)),
        "columns": _columns(problem, result.hypothesis if result else None),
        "rule": result and result.hypothesis and _rule(result.hypothesis),
        "given": given and _rule(given),
        "proof": list(_proof(found, result)),
        "capped": bool(problem.caps),
        "sheets": {
            make.__name__: make(found)
            for make in (text.sizes, text.metrics, text.differences, text.items, text.totals)
        }
        | {"cut_offs": text.cut_offs(found), "groups": text.groups(found, intervals=True)},
        "group_cut_offs": [
            text.cut_off_sheet(printable(f"{found.by}: {group.value}"), group.cut_offs, marked)
            for group in found.groups
            if group.cut_offs[1:]
        ],
        "figures": {
            name: {form: _address(figure, form) for form in ("svg", "pdf")}
            for name, figure in found.figures().items()
        },
        "command": "\n".join(map(printable, [command] if command else _python(found))),
        "versions": {"ermsolve": __version__, "Python": platform.python_version()}
        | {library: metadata.version(library) for library in _LIBRARIES},
        "fingerprint": hashlib.sha256(
            problem.table.values.tobytes() + problem.y.tobytes()
        ).hexdigest()[:16],
    }


def _address(figure: Any, form: str) -> str:
    kind = {"svg": "image/svg+xml", "pdf": "application/pdf"}[form]
    return f"data:{kind};base64,{base64.b64encode(rendered(figure, form)).decode()}"


def _data(problem: Problem, found: Evaluation) -> Iterator[str]:
    m, d = problem.table.shape
    sizes = zip(
        problem.labels, np.bincount(problem.places, minlength=len(problem.labels)), strict=True
    )
    each = [f"{label} in {counted(n, 'row')} ({percent(n / m)})" for label, n in sizes if n]
    label = problem.source.reading["label"] if problem.source else ""
    yield printable(
        f"There are {counted(m, 'row')} and {counted(d, 'feature')}. "
        f"The label{label and f' {label}'} is {', '.join(each[:-1])}{' and ' * (len(each) > 1)}"
        f"{each[-1]}."
    )
    if found.weighted:
        yield "Rows differ in weight. Every fit and every rate goes by weight."
    yield from map(printable, problem.source.notes if problem.source else ())
    yield from (f"Test rows: {printable(note)}" for note in found.splits.notes)


def _columns(problem: Problem, rule: Hypothesis | None) -> Sheet:
    """Those that the rule uses come first."""
    table, used = problem.table, set(rule.used() if rule else ())
    order = sorted(range(len(table.names)), key=lambda j: j not in used)[:_MOST_COLUMNS]
    cells = []
    for name in (table.names[j] for j in order):
        (values, levels), column = table.column(name), table.described(name)
        present = values[~np.isnan(values)]
        summary, (found, counts) = "", np.unique(present, return_counts=True)
        if levels or (len(found) <= 2 and len(present)):
            summary, top = counted(len(found), "value"), found[counts.argmax()] if len(found) else 0
            if counts.max(initial=0) >= _FEWEST:
                value = levels[int(top)] if levels else column.spell(top)
                summary += f"; {value[:40]} in {percent(counts.max() / len(present))}"
        elif len(present) >= 4 * _FEWEST:
            quartiles = np.quantile(present, [0.5, 0.25, 0.75], method="lower").tolist()
            short = (q if column.kind != "number" else float(f"{q:.4g}") for q in quartiles)
            summary = "median {} (quartiles {} and {})".format(*map(column.spell, short))
        kind = "categorical" if levels else _KINDS.get(column.kind, column.kind)
        cells.append([printable(name), kind, f"{len(values) - len(present):,}", printable(summary)])
    more = len(table.names) - len(cells)
    notes = [f"{counted(more, 'more feature')} {'is' if more == 1 else 'are'} not listed."]
    return Sheet(
        "The features", ["Column", "Kind", "Missing", "Summary"], cells, notes * (more > 0)
    )


def _rule(rule: Hypothesis) -> dict[str, Any]:
    if not (form := points_of(rule)):
        return {"sheet": None, "lines": list(map(printable, rule.lines()))}
    cells = [[printable(term.words), str(term.weight)] for term in form.terms]
    least, lines = int(form.threshold // 1) + 1, []
    if form.curve:
        slope, intercept = form.curve
        logit = f"{spell(slope)} × total {'−' if intercept < 0 else '+'} {spell(abs(intercept))}"
        lines.append(f"The risk is 1 / (1 + exp(−({logit}))).")
    lines.append(f"It says {printable(rule.positive_label)} from a total of {least}.")
    if not all(rule.column(term.column).complete for term in form.terms):
        lines.append("A missing value answers no to every item but “is missing”.")
    return {"sheet": Sheet("", ["Item", "Points"], cells or [["no items", ""]]), "lines": lines}


def _proof(found: Evaluation, result: Result | None) -> Iterator[str]:
    if result:
        yield str(result).partition("\n")[0]
        yield from filter(None, [result.tally and result.hypotheses.scope(result.tally)])
    if (row := found.ours) and found.fits > 1:
        proven = sum(own.optimal for own in row.results)
        yield f"In {proven} of the {found.fits} folds, the rule was proven optimal on its rows."


def _python(found: Evaluation) -> Iterator[str]:
    """A call that repeats it. Arguments that may hold rows are only named."""
    problem = found.splits.problem

    def written(key: str, value: Any) -> str:
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        plain = isinstance(value, str | int | float | None) or key == "sizes"
        return f"{key}={repr(value) if plain else key}"

    given = [written(key, value) for key, value in found.arguments.items()]
    options = [f"{key}={value!r}" for key, value in options_of(problem).items()]
    options += ["side_columns=True"] * (problem.side is not None)
    kind = f"hypotheses=ermsolve.{_short(problem.hypotheses)}"
    yield "import ermsolve"
    yield from ["from fractions import Fraction"] * ("Fraction(" in kind)
    if problem.source:
        yield f"problem = ermsolve.read({', '.join([repr(problem.source.name), kind, *options])})"
    else:
        yield f"problem = ermsolve.Problem(X, y, {kind}, ...)"
    yield f"found = ermsolve.evaluate({', '.join(['problem', *given])})"


def _short(kind: Any) -> str:
    """Without the fields that are at their defaults."""
    given = {f.name: v for f in fields(kind) if (v := getattr(kind, f.name)) != f.default}
    if caps := kind.group_caps:
        given["group_caps"] = list(map(tuple, caps))
    own = [f"{name}={value!r}" for name, value in given.items()]
    return f"{type(kind).__name__}({', '.join(own)})"
