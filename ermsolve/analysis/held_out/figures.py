"""The pictures of an evaluation: the loss against the size, ROC, calibration and cut-offs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ermsolve.analysis.held_out.evaluation import Evaluation
from ermsolve.analysis.held_out.metrics import rate, roc, shown
from ermsolve.analysis.held_out.predictions import Trial
from ermsolve.analysis.held_out.rates import Row, by_row, ranked, scored_weights
from ermsolve.analysis.held_out.text import own_cut_off
from ermsolve.plots import GREY, POSITIVE, colour, literal, panels

_COLUMN = 3.9, 3.9  # inches; the text is still legible at the width of a journal's column
_GIVEN = "#AA3377"
_ROWS_A_BIN, _MOST_BINS = 30, 10


def evaluation_figure(found: Evaluation) -> Figure:
    drawings = _drawings(found)
    if found.parameter or not (found.totals and "roc" in drawings and "calibration" in drawings):
        return _sizes(found)
    figure, grid = panels(2, size=(2 * _COLUMN[0], _COLUMN[1] + 0.3))
    for axes, name in zip(grid, ("roc", "calibration"), strict=True):
        drawings[name](axes, found)
    figure.suptitle(f"Held out, on {found.title}", size=11)
    return figure


def figures(found: Evaluation) -> dict[str, Figure]:
    made = {}
    for name, draw in _drawings(found).items():
        made[name], (axes,) = panels(size=_COLUMN)
        draw(axes, found)
    return made | ({"sizes": _sizes(found)} if found.parameter else {})


def _drawings(found: Evaluation) -> dict[str, Callable[[Axes, Evaluation], None]]:
    drawings: dict[str, Callable[[Axes, Evaluation], None]] = {}
    if any(row.auc is not None for row, _ in found.compared):
        drawings["roc"] = _roc
    if found.metric == "log_loss" and found.ours and found.ours.intervals:
        drawings["calibration"] = _calibration
    elif found.totals[1:]:
        drawings["calibration"] = _shares
    if found.cut_offs[1:]:
        drawings["cut-offs"] = _cut_offs
    return drawings


def _look(found: Evaluation, row: Row) -> tuple[str, dict[str, Any]]:
    """Each has its own dashes, for print in grey."""
    if not row.baseline:
        name = found.splits.problem.hypotheses.size_words[0]
        return f"our {name}", {"color": POSITIVE, "linestyle": "-", "zorder": 4}
    if row is found.given:
        return "given rule", {"color": _GIVEN, "linestyle": "-.", "zorder": 3}
    return "logistic", {"color": colour("logistic"), "linestyle": "--", "zorder": 2}


def _finish(axes: Axes, x: str, y: str, corner: Any, square: float | None = None) -> None:
    if square:
        ends = -0.02 * square, 1.02 * square
        axes.plot([0, square], [0, square], c=GREY, lw=0.7, ls=":", zorder=1)
        axes.set(xlim=ends, ylim=ends, aspect="equal")
        axes.xaxis.set_major_formatter(lambda x, _: f"{100 * x:g}%")
    else:
        axes.set_ylim(-0.02, 1.02)
        axes.locator_params("x", integer=True)
    axes.yaxis.set_major_formatter(lambda y, _: f"{100 * y:g}%")
    axes.set(xlabel=x, ylabel=y)
    look: dict[str, Any] = {"fontsize": 9, "edgecolor": "none", "handlelength": 2.4}
    if corner:
        axes.legend(loc=corner, **look)
    else:
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, **look)


def _roc(axes: Axes, found: Evaluation) -> None:
    grid, splits = np.linspace(0, 1, 401), found.splits
    for row, trial in found.compared:
        parts = ranked([trial.whole] if trial.whole else trial.pred)
        if (curve := roc(parts, splits.y > 0, splits.weights, grid)) is not None:
            name, look = _look(found, row)
            label = f"{name}, AUC {shown('auc', row.auc)}"
            axes.plot(np.r_[0, grid], np.r_[0, curve], lw=1.5, label=label, **look)
    _finish(axes, "1 − specificity", "Sensitivity", "lower right", square=1)


def _bins(trial: Trial) -> Any:
    """The mean risk and the observed share with its interval, in bins of about equal weight."""
    splits, weights = trial.splits, scored_weights(trial)
    risks, counts = by_row(trial, lambda pred: pred.risks), weights > 0
    bins = int(np.clip(counts.sum() // _ROWS_A_BIN, 2, _MOST_BINS))
    shares = np.arange(1, bins) / bins
    edges = np.quantile(risks[counts], shares, weights=weights[counts], method="inverted_cdf")
    places = np.searchsorted(np.unique(edges), risks)
    found = []
    for place in np.unique(places[counts]):
        own = weights * (places == place)
        observed = rate(splits.y > 0, own, splits.groups)
        assert observed
        found.append([np.average(risks, weights=own), *observed])
    return np.array(found).T


def _calibration(axes: Axes, found: Evaluation) -> None:
    top = 0.0
    for row, trial in found.compared:
        if row.log_loss is None:
            continue
        (risk, share, low, high), (name, look) = _bins(trial), _look(found, row)
        slope = shown("calibration_slope", row.calibration_slope)
        look |= {"label": name + (slope and f", slope {slope}"), "lw": 1.2}
        if row.baseline:
            axes.plot(risk, share, **look)
        else:
            axes.errorbar(
                risk, share, np.abs([share - low, high - share]), marker="o", ms=4, **look
            )
        top = max(top, risk.max(), (share if row.baseline else high).max())
    _finish(axes, "Predicted risk", "Observed share", "upper left", square=min(1.1 * top, 1))


def _threshold(axes: Axes, found: Evaluation, between: bool) -> None:
    if (k := own_cut_off(found)) is not None:
        x = found.totals[k].total - 0.5 * between
        axes.axvline(x, c=GREY, lw=0.9, ls=":", label="the rule's threshold", zorder=1)


def _shares(axes: Axes, found: Evaluation) -> None:
    held = [(level.total, *level.share) for level in found.totals if level.share]
    x, share, low, high = np.reshape(held, (-1, 4)).T
    reach = np.abs([share - low, high - share])
    axes.errorbar(x, share, reach, fmt="o", c=POSITIVE, ms=4.5, lw=1.2, label="held out")
    train = np.array([(level.total, level.train_share) for level in found.totals], float).T
    axes.plot(*train, "s", c="black", mfc="none", ms=5, label="training", zorder=3)
    _threshold(axes, found, between=True)
    _finish(axes, "Total", "Share of positives", None)


def _cut_offs(axes: Axes, found: Evaluation) -> None:
    x, sensitivity, specificity, ppv, *_ = np.array(found.cut_offs, float).T
    axes.plot(x, sensitivity, "o-", c=POSITIVE, ms=3.5, lw=1.4, label="sensitivity")
    axes.plot(x, specificity, "s--", c="black", ms=3.5, lw=1.2, label="specificity")
    axes.plot(x, ppv, "^-.", c="#009988", ms=3.5, lw=1.2, label="PPV")
    _threshold(axes, found, between=False)
    _finish(axes, "Flagged from a total of", "Held-out rate", None)


def _sizes(found: Evaluation) -> Figure:
    figure, (axes,) = panels(size=(6.4, 4.8))
    metric, risks, logistic = found.metric, found.metric == "log_loss", found.rows[-2]
    scale = 1 if risks else 100
    rows: list[Any] = [row for row in found.own or [logistic] if row.complete]
    x = np.array([row.size or 0 for row in rows])
    values = [[r.train_log_loss if risks else r.train_loss, *r.figure(metric)] for r in rows]
    train, test, low, high = scale * np.reshape(values, (-1, 4)).T
    reach = np.abs([test - low, high - test])
    axes.errorbar(x, test, reach, c=POSITIVE, marker="o", capsize=3, label="held-out, 95% interval")
    axes.plot(x, train, "s-", c="black", ms=5, label="training")
    if (doubt := np.array([not all(r.optimal for r in row.results) for row in rows])).any():
        axes.plot(x[doubt], train[doubt], "s", c="black", mfc="white", ms=5, label="not all proven")
    if found.choice is not None:
        ring: dict[str, Any] = {"c": POSITIVE, "mfc": "none", "ms": 14}
        axes.plot(found.choice, test[x == found.choice], "o", label="choice", **ring)
    top = float(max([*high, *train, scale * (getattr(logistic, metric) or 0), scale / 100]))
    for row, dashes in (found.given, "-."), (logistic, "--"), (found.rows[-1], ":"):
        if row and row.complete and (value := getattr(row, metric)) is not None:
            level, shade = scale * value, _GIVEN if row is found.given else colour(row.solver)
            top = max(top, level) if level < 1.5 * top else top  # far above, it would flatten all
            name = f"{row.solver}, held-out: {shown(metric, value)}{' (above)' * (level > top)}"
            axes.axhline(level, c=shade, ls=dashes, label=name, zorder=1)
    if not found.parameter:
        axes.set_xticks(x, [literal(row.solver) for row in rows])
    else:
        axes.set(xticks=x[:: 1 + len(x) // 20], xlabel=found.parameter.replace("_", " "))
    if risks:
        axes.set_ylim(top=top + 0.06 * (top - min(axes.get_ylim()[0], 0.99 * top)))
        axes.set_ylabel("mean log loss")
    else:
        axes.set(ylim=(0, 1.06 * top), ylabel=f"{'weight' if found.weighted else 'rows'} wrong, %")
    axes.set_title(f"{'Log loss' if risks else 'Errors'} on {found.title}", size=11)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
