"""Training and held-out error against the size."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ermsolve.analysis.evaluation import Evaluation
from ermsolve.basics.text import percent
from ermsolve.plots.style import POSITIVE, colour, literal, panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def evaluation_figure(found: Evaluation) -> "Figure":
    figure, (axes,) = panels(size=(6.4, 4.8))
    *own, logistic, constant = found.rows
    rows: list[Any] = [row for row in own or [logistic] if row.complete]
    x = np.array([row.size or 0 for row in rows])
    shares = [[row.train_loss, row.test_loss, *row.interval] for row in rows]
    train, test, low, high = 100 * np.reshape(shares, (-1, 4)).T
    reach = np.abs([test - low, high - test])
    axes.errorbar(x, test, reach, c=POSITIVE, marker="o", capsize=3, label="held-out, 95% interval")
    axes.plot(x, train, "s-", c="black", ms=5, label="training")
    if (doubt := np.array([not all(r.optimal for r in row.results) for row in rows])).any():
        axes.plot(x[doubt], train[doubt], "s", c="black", mfc="white", ms=5, label="not all proven")
    if found.choice is not None:
        ring: dict[str, Any] = {"c": POSITIVE, "mfc": "none", "ms": 14}
        axes.plot(found.choice, test[x == found.choice], "o", label="choice", **ring)
    top = float(max([*high, *train, 100 * (logistic.test_loss or 0), 1]))
    for row, dashes in (logistic, "--"), (constant, ":"):
        if row.complete and row.test_loss is not None:
            level = 100 * row.test_loss
            top = max(top, level) if level < 1.5 * top else top  # far above, it would flatten all
            name = f"{row.solver}, held-out: {percent(row.test_loss)}{' (above)' * (level > top)}"
            axes.axhline(level, c=colour(row.solver), ls=dashes, label=name, zorder=1)
    if not found.parameter:
        axes.set_xticks(x, [literal(row.solver) for row in rows])
    else:
        axes.set(xticks=x[:: 1 + len(x) // 20], xlabel=found.parameter.replace("_", " "))
    axes.set(ylim=(0, 1.06 * top), ylabel=f"{found.measure} wrong, %")
    axes.set_title(f"Errors on {found.title}", size=11)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
