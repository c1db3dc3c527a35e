"""What the user's fit minimises: from a model, a loss, or a fitted estimator of scikit-learn."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import sympy as sp

from symboot.api.model import Model
from symboot.errors import InputError, UnsupportedError
from symboot.fitting.losses import Array
from symboot.language.parts import choose, loss_from
from symboot.language.values import Scalar, fixed_with
from symboot.problem import losses
from symboot.problem.labels import y, z
from symboot.problem.losses import LOSSES, Loss
from symboot.problem.parameters import NONNEGATIVE, Point, lam
from symboot.problem.problem import PROBLEMS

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
NOT_SMOOTH = "standard errors from one fit need a smooth loss, and an l2 penalty or none"


class Estimator(Protocol):
    def get_params(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Recipe:
    """`intercept` is as for `Regression`. `fitted` is an estimator's own intercept and coefficients."""

    loss: Loss
    lam: float
    intercept: bool | float
    threshold: float | None = None
    fitted: Array | None = None
    classes: Array | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def is_binary(self) -> bool:
        """A loss of the margin y·z ignores a label 0, so it must be meant for ±1."""
        return self.classes is not None or not self.loss.expr.xreplace({y: sp.S.Zero}).has(z)


def from_model(
    model: Model | str | sp.Expr, loss: str | sp.Expr | None, intercept: bool, values: Mapping[str, Scalar]
) -> Recipe:
    chosen, fixed = _parts(model)
    chosen = (chosen if loss is None else loss_from(loss)).as_built_in
    if not (chosen.smooth or chosen == losses.HUBER):
        raise UnsupportedError(f"{NOT_SMOOTH}; the {chosen.name} loss has a corner")
    domains = {lam: NONNEGATIVE} | chosen.domains
    fixed = fixed_with({s.name: fixed[s.name] for s in domains if s.name in fixed}, values, domains)
    if symbolic := [name for name, value in fixed.items() if not value.is_number]:
        raise InputError(f"{symbolic[0]} must be a number, not {fixed[symbolic[0]]}")
    threshold = float(fixed["threshold"]) if "threshold" in fixed else None
    return Recipe(chosen, float(fixed.get("lam", 0)), intercept, threshold)


def _parts(model: Model | str | sp.Expr) -> tuple[Loss, Point]:
    """The loss and the fixed values of a model, or of a loss that stands for one."""
    if isinstance(model, str) and re.fullmatch(r"[A-Za-z]{2,}([-_][Nn]et)?", model.strip()):
        part = choose("model", model, LOSSES | PROBLEMS)
        return (part, {}) if isinstance(part, Loss) else _parts(Model(model))
    if not isinstance(model, Model):
        return loss_from(model), {}
    if model.problem.second or not model.problem.penalty.smooth:
        raise UnsupportedError(f"{NOT_SMOOTH}; {model.problem} is no such fit")
    return model.problem.loss, model.fixed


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
        float(state["intercept_scaling"]) if is_padded else intercept,
        fitted=np.append(state["intercept_"], coefficients),
        classes=getattr(estimator, "classes_", None),
        notes=notes + ["The solver liblinear penalises the intercept too, and so does this fit."] * is_padded,
    )


def _strength(state: Mapping[str, Any]) -> float:
    """Which attributes say so depends on the estimator and on the version of scikit-learn."""

    def first(*names: str, default: float) -> float:
        values = (np.ravel(state[name])[0] for name in names if name in state)
        return next((float(x) for x in values if not isinstance(x, str | None)), default)

    penalty = state.get("penalty", "l2")
    strength = (
        0.0 if penalty is None else first("alpha_", "alpha", default=1 / first("C_", "C", default=math.inf))
    )
    if strength and penalty != "l2" and (penalty == "l1" or first("l1_ratio_", "l1_ratio", default=0)):
        raise UnsupportedError(f"{NOT_SMOOTH}; this estimator has an l1 penalty")
    return strength
