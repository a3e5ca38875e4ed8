"""A scikit-learn classifier that makes the fewest training mistakes."""

import math
import warnings
from dataclasses import fields, is_dataclass, replace
from fractions import Fraction
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.basics.text import listed
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import HypothesisClass, class_for_many_labels, class_or_default
from ermsolve.core.problem import Problem
from ermsolve.core.solver import Solver
from ermsolve.solvers import solve
from ermsolve.solvers import solver as solver_named
from ermsolve.tables.frames import is_frame

try:
    from joblib import effective_n_jobs
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils.class_weight import compute_class_weight
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data
except ImportError as error:
    raise ImportError(
        "ERMClassifier needs scikit-learn 1.6 or later: pip install --upgrade scikit-learn"
    ) from error

_NESTED = "hypotheses", "solver"


def _fields(value: Any) -> dict[str, Any]:
    names = [f.name for f in fields(value) if f.init] if is_dataclass(value) else []
    return {name: getattr(value, name) for name in names}


class ERMClassifier(ClassifierMixin, BaseEstimator):
    """The hypothesis with the least weighted count of training mistakes.

    `fit` gives a ConvergenceWarning unless its result is proven optimal.

    Parameters
    ----------
    hypotheses : hypothesis class, optional
        By default all halfspaces, or `Multiclass()` for more than two labels.
        `Halfspaces(max_features=2)`, say, sets a restriction.
        With `Cards()` or `RiskScores()`, X may hold categories and missing values.
        `RiskScores()` minimises the logistic loss, and gives `predict_proba`.
    solver : str or Solver
    class_weight : dict or "balanced", optional
        The cost of a mistake by label. It multiplies `sample_weight`.
    time_limit : float or None
        In seconds, for each fit.
    n_jobs : int or None
        Threads. None is 1, on which a fit that finishes is reproducible, and -1 is all cores.
    random_state : int, RandomState or None
        The solver's seed.

    Attributes
    ----------
    result_ : Result
        The exact hypothesis, its loss and the lower bound.
    classes_ : array of the k labels
        Of two, the second is the positive one. A risk score chooses as it does in `Problem`.
    coef_ : array, shape (1, d), or (k, d) for more than two labels
    intercept_ : array, shape (1,) or (k,)
        The weights and biases, rounded to floats.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.ERMClassifier().fit([[1], [2], [3]], [0, 1, 1]).predict([[0], [4]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        hypotheses: HypothesisClass | None = None,
        *,
        solver: str | Solver = "auto",
        class_weight: Any = None,
        time_limit: float | None = 60,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.hypotheses = hypotheses
        self.solver = solver
        self.class_weight = class_weight
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, also the fields of the class and the solver, as in `hypotheses__items`."""
        params = super().get_params(deep=False)
        for name in _NESTED if deep else ():
            params |= {f"{name}__{key}": value for key, value in _fields(params[name]).items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Classes and solvers are immutable, so setting a field of one puts a copy in its place."""
        nested = tuple(f"{name}__" for name in _NESTED)
        super().set_params(**{key: v for key, v in params.items() if not key.startswith(nested)})
        for name, prefix in zip(_NESTED, nested, strict=True):
            own = {k.removeprefix(prefix): v for k, v in params.items() if k.startswith(prefix)}
            if own:
                value: Any = getattr(self, name) or class_or_default(None)
                value = solver_named(value) if isinstance(value, str) else value
                if unknown := sorted(own.keys() - _fields(value).keys()):
                    raise InputError(
                        f"{type(value).__name__} has no parameter {listed(unknown)}; "
                        f"it has {listed(list(_fields(value)), 20) or 'none'}"
                    )
                setattr(self, name, replace(value, **own))
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = getattr(self.hypotheses, "most_labels", math.inf) > 2
        # With lopsided class weights on noise, the training optimum misses the checks' test score.
        tags.classifier_tags.poor_score = True
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = tags.input_tags.string = self._takes_table
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve for the rows X, shape (m, d), their labels y, and the cost of each mistake."""
        if self._takes_table or is_frame(X):  # scikit-learn would refuse or convert their cells
            y = validate_data(self, y=y)
            X = self._checked(X, reset=True)
        else:
            X, y = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(y)
        labels, rows = np.unique(y, return_counts=True)
        several = class_for_many_labels()() if len(labels) > 2 else None
        kind = class_or_default(self.hypotheses or several)
        if len(labels) > kind.most_labels == 2:
            raise InputError(
                f"Only binary classification is supported by the class {kind.name}. "
                f"For {len(labels)} labels, leave out hypotheses, or use OneVsRestClassifier."
            )
        if len(labels) < 2:
            raise InputError("y has only one class; a classifier needs rows of two")
        build = partial(
            Problem,
            X,
            y,
            positive=kind.default_positive(list(labels), list(rows))
            if kind.most_labels == 2
            else None,
            features=getattr(self, "feature_names_in_", None),
        )
        problem = build(hypotheses=kind, sample_weight=sample_weight)
        weighted = kind if sample_weight is None else kind.for_repeated_rows(problem)
        if self.class_weight is not None:
            problem = build(hypotheses=weighted, sample_weight=self._weights(problem, y, labels))
        elif weighted is not kind:
            problem = build(hypotheses=weighted, sample_weight=sample_weight)
        if weighted is not kind:  # rows that are repeated 0 times must not break ties either
            problem = problem.take(np.flatnonzero(np.asarray(sample_weight) > 0))
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        result = solve(
            problem,
            self.solver,
            time_limit=self.time_limit,
            threads=effective_n_jobs(self.n_jobs),
            seed=int(seed) % 2**31,
        )
        if result.stop == "interrupted":
            raise KeyboardInterrupt  # or a grid search would go on to its next fit
        verdict = str(result).partition("\n")[0]
        if result.hypothesis is None:
            raise InputError(f"{verdict} Loosen the restrictions.")
        if not result.optimal:
            advice = "Raise time_limit" if result.stop == "limit" else "Use solver='auto'"
            warnings.warn(f"{verdict} {advice} for a proof.", ConvergenceWarning, stacklevel=2)
        self.classes_, self.result_ = labels, result
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The label of each row, decided exactly. A row on a boundary gets the earlier label."""
        picks = self._hypothesis().picks(self._matrix(X))
        return self.classes_[np.argsort(self._order())[picks]]

    def decision_function(self, X: Any) -> Floats:
        """w·x + b for each row, positive exactly where `predict` gives `classes_[1]`.

        Cards and risk scores give the total less the threshold, and other rules 1 or -1.
        With more than two labels it has a column for each, and is highest for the prediction.
        """
        scores = self._hypothesis().decision_scores(self._matrix(X))
        return self._for_classes(scores.T).T

    @available_if(lambda self: self._member.gives_risks)
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes_`, from a risk score.

        `predict` goes by the score's threshold, which may lie a little off a risk of one half.
        """
        risks = self._hypothesis().outputs(self._matrix(X))["risk"]
        return np.c_[1 - risks, risks][:, self._order()]

    @property
    def coef_(self) -> Floats:
        return self._coefficients()[:, :-1]

    @property
    def intercept_(self) -> Floats:
        return self._coefficients()[:, -1]

    def _hypothesis(self) -> Hypothesis:
        check_is_fitted(self)
        assert self.result_.hypothesis is not None
        return self.result_.hypothesis

    def _order(self) -> list[int]:
        """The place of each of `classes_` among the rule's labels, which may sort otherwise."""
        return list(map(self._hypothesis().outcomes.index, self.classes_.tolist()))

    def _coefficients(self) -> Floats:
        if (lines := (hypothesis := self._hypothesis()).coefficients()) is None:
            raise AttributeError(f"a {hypothesis.name} has no coef_ or intercept_; see result_")
        return np.atleast_2d(self._for_classes(lines))

    def _for_classes(self, scores: Floats) -> Floats:
        """Scores for the positive label, or a row for each label, as scikit-learn orders them."""
        if scores.ndim == 1:
            return scores if self._order()[1] else -scores
        scores = scores[self._order()]
        return scores if len(scores) > 2 else scores[1] - scores[0]

    @property
    def _member(self) -> type[Hypothesis]:
        return getattr(self.hypotheses, "member", Hypothesis)

    @property
    def _takes_table(self) -> bool:
        return getattr(self.hypotheses, "takes_table", False)

    def _matrix(self, X: Any) -> Any:
        hypothesis, X = self._hypothesis(), self._checked(X, reset=False)
        # Where names differ, scikit-learn has warned that it goes by position.
        return hypothesis.matched(X, by_position=True)

    def _checked(self, X: Any, reset: bool) -> Any:
        if is_frame(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if not self._takes_table:
            return validate_data(self, X, accept_sparse="csr", reset=reset)
        # As objects, or a list's numbers and None would turn into text beside its text.
        dtype = None if hasattr(X, "dtype") else object
        given = {"accept_sparse": "csr", "ensure_all_finite": False, "dtype": dtype}
        return validate_data(self, X, reset=reset, **given)

    def _weights(self, problem: Problem, y: Any, labels: NDArray[Any]) -> NDArray[Any]:
        """The weights of the rows times those of their labels, in exact fractions."""
        weights, places, k = problem.weights.astype(object), problem.places, len(labels)
        if self.class_weight == "balanced":
            totals = [weights[places == place].sum() for place in range(k)]
            factors = [Fraction(weights.sum(), k * total or 1) for total in totals]
        else:
            found = compute_class_weight(self.class_weight, classes=labels, y=y)
            given = dict(zip(labels.tolist(), found, strict=True))
            factors = [exact.rational(given[label]) for label in problem.labels]
        return weights * (np.array(factors) * problem.unit)[places]
