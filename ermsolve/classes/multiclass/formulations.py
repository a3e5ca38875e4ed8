"""The linear and the big-M program for several labels, by Kesler's construction."""

import numpy as np
from scipy import sparse

from ermsolve.basics.arguments import check_switch
from ermsolve.classes.halfspace.formulations.coordinates import Coordinates
from ermsolve.classes.halfspace.formulations.milp import MARGIN
from ermsolve.classes.multiclass.kesler import as_binary, other_labels
from ermsolve.classes.multiclass.rule import LinearMachine
from ermsolve.core.equal import Rows, distinct
from ermsolve.core.problem import Problem
from ermsolve.programs.formulation import Formulation, Values, check_margin, costs
from ermsolve.programs.program import Builder


def lp(problem: Problem) -> Formulation:
    """Find weights and biases with which each row's label outscores every other by 1.

    Rows of weight 0 are left out. `w` holds the weights of each label in turn, and `b` the biases.
    """
    rows, _, weights = distinct(problem)
    model = _Model(problem, rows[weights > 0], np.inf)
    model.builder.constrain(model.margins, lower=1)
    return model.formulation("linear rules that make no mistake")


def milp(problem: Problem, *, margin: float | None = None, indicators: bool = False) -> Formulation:
    """Minimise Σ weightᵢ zᵢ, where row i's label outscores every other by margin - M zᵢ.

    One binary serves all of a row's inequalities. The scaling, M and the options are those for
    halfspaces, and so the optimum is the true one only if some best rule has the margin.
    """
    check_margin(margin)
    check_switch("indicators", indicators)
    rows, groups, weights = distinct(problem)
    model, margin = _Model(problem, rows, np.inf if indicators else 1), margin or MARGIN
    t = model.builder.binaries("t", len(rows), cost=costs(problem, weights))
    owners = np.arange(len(rows)).repeat(model.k - 1)
    if indicators:
        model.builder.constrain(model.margins, lower=1, unless=t[owners])
        narrowed = "linear rules whose margin SCIP's tolerances can see"
    else:
        M = margin + sum(abs(block).sum(axis=1) for block in model.margins.values())
        slack = sparse.csr_array((M, (np.arange(len(owners)), owners)))
        model.builder.constrain(model.margins | {"t": slack}, lower=margin)
        narrowed = f"linear rules with margin at least {margin:g}"
    model.views["z"] = {"t": sparse.eye_array(len(rows), format="csr")[groups]}
    return model.formulation(narrowed)


class _Model:
    """The scaled weights v and biases c of every label but the first, which scores 0."""

    def __init__(self, problem: Problem, rows: Rows, size: float) -> None:
        self.problem, self.k = problem, len(problem.labels)
        self.space = space = Coordinates.of(as_binary(problem), rows)
        self.builder, k = Builder(), self.k
        limits = np.tile(np.where(space.upper, size, 0), k - 1)
        self.builder.variables("v", len(limits), -limits, limits)
        self.builder.variables("c", k - 1, -size, size)

        axes, places = sparse.eye_array(k, k - 1, k=-1, format="csr"), problem.places[rows]
        differences = axes[places.repeat(k - 1)] - axes[other_labels(places, k).ravel()]
        points = sparse.csr_array(space.A)[np.arange(len(rows)).repeat(k - 1)]
        blocks = [
            sparse.diags_array(column.toarray().ravel()) @ points
            for column in differences.T.tocsr()
        ]
        # By how much each row's label outscores each other one.
        self.margins = {"v": sparse.hstack(blocks, format="csr"), "c": differences}
        self.views = {
            name: {
                block: sparse.kron(axes, sparse.csr_array(term)) for block, term in terms.items()
            }
            for name, terms in space.views().items()
        }

    def formulation(self, narrowed: str) -> Formulation:
        program = self.builder.build()
        return Formulation(self.problem, program, self._read, narrowed=narrowed, views=self.views)

    def _read(self, values: Values) -> LinearMachine:
        lines = {name: values[name].reshape(self.k, -1) for name in "wb" if name in values}
        for name in "vc":
            lines[name] = np.pad(values[name].reshape(self.k - 1, -1), ((1, 0), (0, 0)))
        parts = ({name: line[c] for name, line in lines.items()} for c in range(self.k))
        return LinearMachine.of(list(map(self.space.read, parts)))
