"""What a fitted estimator of scikit-learn minimises, and whether it got there."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
import pandas as pd
import sympy as sp

from symboot.diagnosis.recipe import NOT_SMOOTH, Recipe
from symboot.errors import InputError, NoAnswerError, UnsupportedError
from symboot.fitting.losses import Array
from symboot.language.parts import loss_from
from symboot.problem.labels import y, z

ESTIMATORS = {
    "LinearRegression": "square",
    "Ridge": "square",
    "RidgeCV": "square",
    "RidgeClassifier": "square",
    "RidgeClassifierCV": "square",
    "LogisticRegression": "logistic",
    "LogisticRegressionCV": "logistic",
    "PoissonRegressor": "poisson",
    "GammaRegressor": y * sp.exp(-z) + z,
}
MEAN_LOSS = ("PoissonRegressor", "GammaRegressor")  # the others penalise the summed loss
NEAR, FAR = 0.03, 0.25  # distances from the minimiser, in standard errors: worth a note, or refused
SAME_DIGITS = 1e-5  # of the largest coefficient: as near as solvers get, even on data without noise


class Estimator(Protocol):
    def get_params(self) -> dict[str, Any]: ...


def from_estimator(estimator: Estimator, n: int, names: list[str] | None) -> Recipe:
    """`names` are those of X's columns, if it has any."""
    ours = (kind.__name__ for kind in type(estimator).__mro__ if kind.__module__.startswith("sklearn."))
    kind = next(ours, None)
    if kind not in ESTIMATORS:
        raise UnsupportedError(
            f"{type(estimator).__name__} is not one of {', '.join(ESTIMATORS)}; of a pipeline, pass its last step"
            " and the X that reaches it; of a search, its best_estimator_"
        )
    state = vars(estimator)
    if "coef_" not in state:
        raise InputError(f"this {kind} is not fitted; call its fit(X, y) first")
    coefficients = state["coef_"].toarray() if hasattr(state["coef_"], "toarray") else state["coef_"]
    if np.size(coefficients) != state["n_features_in_"]:
        raise UnsupportedError(
            f"this {kind} has several targets, or more than two classes; fit one at a time"
        )
    if names is not None and list(state.get("feature_names_in_", names)) != names:
        raise InputError(f"this {kind} was fitted on other columns, or on these in another order")
    if setting := next((name for name in ("class_weight", "positive") if state.get(name)), None):
        raise UnsupportedError(f"{setting}={state[setting]!r} changes what {kind} minimises; fit without it")
    intercept = bool(state["fit_intercept"])
    notes = ["The penalty was chosen by cross-validation, and is taken as fixed."] * kind.endswith("CV")
    is_padded = intercept and state.get("solver") == "liblinear"
    return Recipe(
        loss_from(ESTIMATORS[kind]),
        _strength(state) * (n if kind in MEAN_LOSS else 1),
        _number(state, "intercept_scaling", default=1) if is_padded else intercept,
        fitted=np.append(state["intercept_"], coefficients),
        classes=getattr(estimator, "classes_", None),
        notes=notes + ["The solver liblinear penalises the intercept too, and so does this fit."] * is_padded,
    )


def _number(state: Mapping[str, Any], *names: str, default: float) -> float:
    """The first that is set. Which exist depends on the estimator and on the version of scikit-learn."""
    values = (np.ravel(state[name])[0] for name in names if name in state)
    return next((float(x) for x in values if not isinstance(x, str | None)), float(default))


def _strength(state: Mapping[str, Any]) -> float:
    penalty = state.get("penalty", "deprecated")  # then l1_ratio alone decides
    if penalty is None:
        return 0.0
    inverse = _number(state, "C_", "C", default=0)  # where an estimator has both, C overrides alpha
    strength = 1 / inverse if inverse else _number(state, "alpha_", "alpha", default=0)
    if (
        strength
        and penalty != "l2"
        and (penalty == "l1" or _number(state, "l1_ratio_", "l1_ratio", default=0))
    ):
        raise UnsupportedError(f"{NOT_SMOOTH}; this estimator has an l1 penalty")
    return strength


def check_fit(recipe: Recipe, fitted: Array, table: pd.DataFrame) -> list[str]:
    """Notes, or an error: an estimator that stopped early, or saw other data, has another spread."""
    # Without a standard error, a coefficient's own size is all that there is to measure by.
    units = table.stderr.fillna(abs(table.estimate).max()) + SAME_DIGITS * abs(table.estimate).max()
    gaps = abs(table.estimate - fitted[-len(table) :]) / units
    distance = np.sqrt((gaps**2).mean())
    if distance > FAR:
        raise NoAnswerError(
            f"the estimator is not the minimiser on this X and y: its '{gaps.idxmax()}' is {gaps.max():.2g} standard"
            " errors off. If it was last fitted on these very rows, without weights, it has not converged;"
            " refit it with a larger max_iter and a smaller tol,"
            f" or pass '{recipe.loss.name}', lam={recipe.lam:g} in its place"
        )
    note = (
        f"The estimator is up to {gaps.max():.2g} standard errors from the minimiser, which is shown here:"
        " it stopped early, or was fitted with weights or on other rows."
    )
    return [note] if distance > NEAR else []
