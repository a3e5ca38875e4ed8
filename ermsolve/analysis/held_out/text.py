"""An evaluation in tables and sentences, for the terminal and for the report."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ermsolve.analysis.held_out.cut_offs import CutOff, Total, points_of
from ermsolve.analysis.held_out.evaluation import Evaluation
from ermsolve.analysis.held_out.folds import options_of
from ermsolve.analysis.held_out.given import GIVEN
from ermsolve.analysis.held_out.metrics import WithInterval, changed, ranged, shown
from ermsolve.analysis.held_out.rates import Row
from ermsolve.basics.text import counted, places, printable
from ermsolve.core.result import Result

METRICS = {
    "test_loss": "Error rate",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "auc": "AUC",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
}
_REFERENCES = {GIVEN: "the given rule", "logistic": "logistic regression"}
_RATES = "Sensitivity", "Specificity", "PPV", "NPV", "Flagged"
_MOST_ITEMS = 8  # beside those of the rule


class Sheet(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    marked: int | None = None  # the row of the choice, or of the rule's own threshold

    def __str__(self) -> str:
        from tabulate import tabulate

        sides = ["left", *["right"] * (len(self.header) - 1)]
        table = tabulate(self.rows, self.header, "plain", disable_numparse=True, colalign=sides)
        return "\n".join([f"{self.title}:", table, *self.notes])


def text(found: Evaluation) -> str:
    notes = [f"Test rows: {printable(note)}" for note in found.splits.notes]
    first = "\n".join([*notes, str(sizes(found)), *shortfalls(found), *verdicts(found)])
    sheets = metrics, differences, items, totals, cut_offs, groups
    return "\n\n".join([first, *(str(own) for sheet in sheets if (own := sheet(found)))])


def name(found: Evaluation, row: Row) -> str:
    return printable(row.solver) if row.size is None else f"{found.parameter} {row.size}"


def title(row: Row) -> str:
    return printable(row.solver).capitalize() if row.baseline else "Ours"


def sizes(found: Evaluation) -> Sheet:
    metric, risks = found.metric, found.metric == "log_loss"

    def cells(row: Row) -> list[str]:
        value, low, high = (shown(metric, part) for part in row.figure(metric) or [None] * 3)
        proven = f"{sum(result.optimal for result in row.results)} of {found.fits}"
        return [
            printable(row.solver),
            *["" if row.size is None else str(row.size)] * bool(found.parameter),
            shown(metric, row.train_log_loss if risks else row.train_loss),
            value,
            low and f"{low} to {high}",
            changed(metric, row.differences.get("logistic", {}).get(metric)),
            *[shown("auc", row.auc)] * risks,
            "" if row.baseline else proven,
        ]

    header = ["Solver", *filter(None, [found.parameter]), "Training", "Held-out", "95% interval"]
    header += ["Against logistic", *["AUC"] * risks, "Proven"]
    words = f"Errors on {found.title}, as shares of the {'weight' if found.weighted else 'rows'}"
    if risks:
        words = f"Mean log loss on {found.title}{', by weight' * found.weighted}"
    marked = next((k for k, row in enumerate(found.rows) if row is found.ours), None)
    return Sheet(words, header, list(map(cells, found.rows)), marked=marked)


def shortfalls(found: Evaluation) -> Iterator[str]:
    def folds(row: Row, fails: Callable[[Result], bool]) -> str | None:
        if not (failed := [k for k, result in enumerate(row.results, 1) if fails(result)]):
            return None
        some = len(failed) < len(row.results)
        return name(found, row) + (f" in {places('fold', failed, 5)}" if some else "")

    own, logistic = found.own, found.rows[-2]
    why = "Interrupted" if found.stop == "interrupted" else "Out of time"
    if short := [r for r in found.rows if len(r.results) < found.fits and r is not found.given]:
        each = (f"{name(found, r)} has {len(r.results)} of {found.fits} fits" for r in short)
        yield f"{why}: {'; '.join(each)}."
    elif found.items and not found.result:
        yield f"{why}: no rule was fitted to all rows."
    lists = {
        "No rule within the caps was found": [
            folds(row, lambda x: not x.hypothesis) for row in (*own, logistic)
        ],
        "Not proven optimal": [folds(row, lambda x: bool(x.score) > x.optimal) for row in own],
        "Stopped before it converged": [folds(logistic, lambda x: x.stop == "limit")],
    }
    for words, parts in lists.items():
        if any(parts):
            yield f"{words}: {'; '.join(filter(None, parts))}."


def verdicts(found: Evaluation, subject: str | None = None) -> Iterator[str]:
    if not (row := found.ours):
        return
    if found.parameter:
        yield (
            f"Choice: {name(found, row)}, the smallest within one standard error of the best "
            "on held-out rows."
        )
    for solver, changes in row.differences.items():
        # A card has no risks, and a score's threshold is an afterthought; both rank the rows.
        metric = found.metric if found.metric in changes else "auc"
        if change := changes.get(metric):
            better, worse = change.high < 0, change.low > 0
            better, worse = (worse, better) if metric == "auc" else (better, worse)
            words = "better" if better else "worse" if worse else "not clearly better or worse"
            how = {"log_loss": ", by log loss", "auc": ", by AUC"}.get(metric, "")
            who = subject or name(found, row)
            if solver == GIVEN and found.splits.problem.caps:
                how += ", which is not held to the caps"
            yield f"On held-out rows, {who} is {words} than {_REFERENCES[solver]}{how}."
    if row.results and all(result.rare_label_advice() for result in row.results):
        yield from (found.result or row.results[0]).rare_label_advice()


def _shown_metrics(found: Evaluation) -> list[str]:
    """Those of risks are left out if only logistic regression has any."""
    rows = [row for row, _ in found.compared]
    return [m for m in METRICS if any(m in row.intervals for row in rows[:-1] or rows)]


def metrics(found: Evaluation) -> Sheet | None:
    rows = [row for row, _ in found.compared]
    if len(names := _shown_metrics(found)) < 2:
        return None
    cells = [[METRICS[m], *(ranged(m, row.figure(m)) for row in rows)] for m in names]
    size = f" for {name(found, found.ours)}" if found.ours and found.parameter else ""
    words = f"Held-out figures{size}{', by weight' * found.weighted}, with 95% intervals"
    notes = ["The given rule is not fitted here. If these rows chose it, they flatter it."]
    notes *= bool(found.given)
    if found.cut_off is not None:
        notes.append(
            f"Ours flags a total of {found.cut_off} or more. The others keep their own thresholds."
        )
    return Sheet(words, ["", *map(title, rows)], cells, notes)


def differences(found: Evaluation) -> Sheet | None:
    changes = found.ours.differences if found.ours else {}
    if len(names := [m for m in METRICS if any(m in own for own in changes.values())]) < 2:
        return None
    cells = [[METRICS[m], *(changed(m, own.get(m)) for own in changes.values())] for m in names]
    header = ["", *(f"Ours less {solver}" for solver in changes)]
    return Sheet("Differences, paired by row, with shares in percentage points", header, cells)


def items(found: Evaluation) -> Sheet | None:
    if not found.items or not found.ours:
        return None
    fits = sum(bool(result.hypothesis) for result in found.ours.results)
    own = sum(item.points is not None for item in found.items)
    cells = [
        [
            printable(item.item),
            "" if item.points is None else str(item.points),
            *(f"{count} of {fits}" for count in (item.fits, item.column_fits) if found.fits > 1),
        ]
        for item in found.items[: own + _MOST_ITEMS]
    ]
    more = len(found.items) - len(cells)
    notes = [f"The folds also chose {counted(more, 'rarer item')}."] * (more > 0)
    if found.result and not found.result.optimal:
        notes.append("The rule of all rows is not proven optimal.")
    if found.fits == 1:
        return Sheet("The rule of the training rows", ["Item", "Points"], cells, notes)
    header = ["Item", "Points", "Folds with it", "With its column"]
    return Sheet("The rule of all rows, and the items that the folds chose", header, cells, notes)


def span(level: Total) -> str:
    return f"{level.total}..{level.highest}" if level.highest > level.total else str(level.total)


def own_cut_off(found: Evaluation) -> int | None:
    """The place of the first total at which the rule says positive."""
    form = points_of(found.result.hypothesis if found.result else None)
    above = (k for k, level in enumerate(found.totals) if form and level.total > form.threshold)
    return next(above, None)


def totals(found: Evaluation) -> Sheet | None:
    if len(found.totals) < 2:
        return None
    risks = found.metric == "log_loss"
    header = ["Total", *["Risk"] * risks, "Training rows", "Positive", "Held-out rows", "Positive"]
    cells = [
        [
            span(level),
            *[shown("", level.risk)] * risks,
            f"{level.train_rows:,}",
            shown("", level.train_share),
            f"{level.rows:,.1f}".removesuffix(".0"),
            ranged("", level.share),
        ]
        for level in found.totals
    ]
    by = "in risk" if risks else "in distance from the threshold"
    notes = [f"A held-out row counts at the total that is nearest {by} to its fold's."]
    words = f"The share of positives at each total{', by weight' * found.weighted}"
    return Sheet(words, header, cells, notes * (found.fits > 1), own_cut_off(found))


def cut_off_sheet(words: str, rates: Sequence[CutOff], marked: int | None) -> Sheet:
    cells = [
        [f"≥ {total}{' *' * (k == marked)}", *(shown("", rate) for rate in own)]
        for k, (total, *own) in enumerate(rates)
    ]
    return Sheet(words, ["Total", *_RATES], cells, marked=marked)


def cut_offs(found: Evaluation) -> Sheet | None:
    if len(found.cut_offs) < 2:
        return None
    marked = own_cut_off(found)
    note = "The rule's own threshold flags no row." if marked is None else "* is the rule's own."
    if marked is not None and found.cut_off is not None:
        note = "* is the chosen cut-off."
    elif marked is not None and found.metric == "log_loss" and found.fits > 1:
        note += " Each fold has another, so the other tables' rates differ a little."
    notes = ["PPV and NPV are the predictive values of a flag and of none.", note]
    if options_of(found.splits.problem).get("class_weight"):
        notes.append(
            "Class weights move PPV, NPV and the share flagged away from those of your rows."
        )
    words = f"Cut-offs: held-out rates if these totals are flagged{', by weight' * found.weighted}"
    return cut_off_sheet(words, found.cut_offs, marked)._replace(notes=notes)


def groups(found: Evaluation, intervals: bool = False) -> Sheet | None:
    """Without `intervals`, only sensitivity and specificity have one, to fit a terminal."""
    if not found.groups:
        return None

    def cell(k: int, figure: WithInterval | None) -> str:
        return ranged("", figure) if k < 2 or intervals else shown("", figure and figure.value)

    order = list(dict.fromkeys(group.value for group in found.groups))
    cells = [
        [
            printable(g.value) + (", given rule" if g.solver == GIVEN else ""),
            f"{g.rows:,}",
            f"{g.positives:,}",
            *map(cell, range(5), (g.sensitivity, g.specificity, g.ppv, g.npv, g.flagged)),
        ]
        for g in sorted(found.groups, key=lambda group: order.index(group.value))
    ]
    at = "the rule's own threshold" if found.cut_off is None else f"a cut-off of {found.cut_off}"
    words = f"Held-out rates by {printable(found.by)}, at {at}"
    words += ", by weight" * found.weighted
    return Sheet(words, [printable(found.by), "Rows", "Positive", *_RATES], cells)
