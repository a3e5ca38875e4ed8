"""The look that all figures share. Each class draws its own rules with these parts."""

import io
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.atomic import FilePath, replacing
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import to_digits
from ermsolve.basics.text import counted, printable
from ermsolve.core.problem import Problem
from ermsolve.core.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf")

# From the colour-blind-safe schemes of Okabe and Ito and, for the back ends and hinge, of Paul Tol.
COLOURS = {
    "auto": "#000000",
    "lp": "#009E73",
    "milp": "#D55E00",
    "cones": "#0072B2",
    "cover": "#56B4E9",
    "perceptron": "#CC79A7",
    "logistic": "#E69F00",
    "hinge": "#117733",
    "fasterrisk": "#AA4499",
    "imodels": "#999933",
    "milp:scipy": "#332288",
    "milp:cvxpy": "#44AA99",
    "milp:pulp": "#DDCC77",
    "milp:scip": "#882255",
}
GREY = "#666666"  # for bounds, fits and other guides
POSITIVE, NEGATIVE = "#0077BB", "#EE7733"  # for the two labels
_SEVERAL = POSITIVE, NEGATIVE, "#009988", "#EE3377", "#33BBEE", "#CC3311", "#999999"


def colour(solver: str) -> str:
    """A solver's colour in every figure."""
    name = solver.partition(",")[0]
    return COLOURS.get(name) or COLOURS.get(name.partition(":")[0], GREY)


def looks(solvers: Sequence[str]) -> list[tuple[str, str]]:
    """A colour and dashes for each. Other people's solvers get colours that are not in use."""
    shades = [colour(name.partition(" ")[0]) for name in solvers]
    spare = cycle([shade for shade in [*COLOURS.values()][:0:-1] if shade not in shades] or [GREY])
    shades = [next(spare) if shade == GREY else shade for shade in shades]
    dashes = "-", "--", ":", "-."
    return [(shade, dashes[shades[:k].count(shade) % 4]) for k, shade in enumerate(shades)]


def panels(
    columns: int = 1, rows: int = 1, *, size: tuple[float, float] | None = None, **sharing: Any
) -> tuple["Figure", list["Axes"]]:
    """A figure and its axes, row by row. `size` is in inches; pyplot's state is not touched."""
    from ermsolve.plots.figure import Figure

    size = size or (6.4 if columns == 1 else 10, 3.9 * rows)
    figure = Figure(figsize=size, layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#E8E8E8", linewidth=0.7)
        axes.set_axisbelow(True)
    return figure, grid


def legend_below(figure: "Figure") -> None:
    """One legend for panels that all show what the first does."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=5, frameon=False)


def literal(text: object) -> str:
    """A user's text, which matplotlib must not read as mathematics."""
    return printable(text).replace("$", r"\$")


def check_format(path: FilePath | None) -> None:
    if path and Path(path).suffix[1:].lower() not in FORMATS:
        raise InputError(f"cannot draw {path}; end its name in .png, .svg or .pdf")


def rendered(figure: "Figure", form: str) -> bytes:
    import matplotlib

    # With a fixed salt and no date, the same figure gives the same file.
    dates: Any = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    settings: Any = {"svg.hashsalt": "ermsolve", "pdf.fonttype": 42}  # journals refuse Type 3 fonts
    with matplotlib.rc_context(settings):
        figure.savefig(picture := io.BytesIO(), format=form, dpi=150, metadata=dates.get(form))
    return picture.getvalue()


def save(figure: "Figure", path: FilePath) -> None:
    check_format(path)
    with replacing(path) as scratch:
        scratch.write_bytes(rendered(figure, Path(path).suffix[1:].lower()))


def fitted(text: object, most: int) -> str:
    """Without its middle if it is too long, as a question's cut is at its end."""
    text = str(text)
    return literal(text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}")


def title(result: Result) -> str:
    if result.stop == "infeasible":
        return f"There is no {result.hypotheses.noun()}"
    if result.mistakes is None or result.loss is None:
        return f"No {result.hypotheses.noun()} found"
    verdict = "proven optimal" if result.optimal else "not proven optimal"
    if not (loss := result.hypotheses.loss).counts_mistakes:
        return f"Loss {loss.text(result.loss)} in {counted(result.rows, 'row')}, {verdict}"
    if result.loss != result.mistakes:  # it is the loss that is minimised, not the count
        verdict = f"loss {to_digits(result.loss, 6):g}, {verdict}"
    return f"{counted(result.mistakes, 'mistake')} in {counted(result.rows, 'row')}, {verdict}"


def by_label(problem: Problem) -> list[tuple[NDArray[np.bool_], str, str]]:
    """The rows, name and colour of each label that occurs."""
    each = list(zip(problem.codes, problem.labels, cycle(_SEVERAL), strict=False))
    if problem.positive_label is not None:
        each = [(1, problem.positive_label, POSITIVE), (-1, problem.negative_label, NEGATIVE)]
    return [
        (problem.y == side, f"label {literal(label)}", shade)
        for side, label, shade in each
        if side in problem.y
    ]
