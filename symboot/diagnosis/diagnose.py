"""From a user's data and model to a diagnosis."""

import numbers

import numpy as np
import pandas as pd
import sympy as sp

from symboot.api.model import Model
from symboot.diagnosis import data
from symboot.diagnosis.recipe import from_model
from symboot.diagnosis.result import Diagnosis, Source
from symboot.diagnosis.scikit_learn import Estimator, check_fit, from_estimator
from symboot.errors import InputError
from symboot.fitting.arrays import checked_problem
from symboot.fitting.regression import Regression
from symboot.language.values import Scalar
from symboot.problem.labels import Support
from symboot.problem.parameters import resample_count
from symboot.support.shared import kept_filters


@kept_filters
def diagnose(
    X: data.Table,
    y: data.Table | str,
    model: Model | Estimator | str | sp.Expr = "ridge",
    *,
    loss: str | sp.Expr | None = None,
    intercept: bool | None = None,
    resamples: int | None = None,
    seed: int = 0,
    **parameters: Scalar,
) -> Diagnosis:
    """Standard errors and intervals that stay right when n/d is small, from a single fit.

    The fit minimises Σ loss(yᵢ, intercept + θ·xᵢ) + lam·‖θ‖²/2 on X as given. Rows must be independent.

    Args:
        X: Covariates, of shape (n, d). A DataFrame keeps its names, and its text columns become dummies.
        y: Labels, or the name of their column in X. Two classes may be written in any way.
        model: "ridge", "logistic", "poisson", "huber", a `Model`, a loss, or a fitted estimator of
            scikit-learn, which sets all that is minimised.
        loss: A smooth convex expression in y and z, in place of the model's loss.
        intercept: Whether to fit one, without a penalty. By default there is one.
        resamples: Also run the bootstrap and subsampling for the summary, with so many resamples each.
        seed: Of those resamples.
        parameters: `lam`, which is 0 by default, and Huber's `threshold`.

    >>> import symboot as sb
    >>> fit = sb.diagnose([[0], [0], [0], [1], [1], [1]], [1, 2, 3, 5, 7, 9])
    >>> fit.coefficients.round(3).tolist(), fit.stderr.round(3).tolist()
    ([5.0], [1.291])
    """
    if resamples is not None and resample_count(resamples) == 1:
        raise InputError("one resample gives no variance; resamples must be at least 2")
    if not (isinstance(seed, numbers.Integral) and seed >= 0):
        raise InputError(f"the seed must be a whole number, at least 0, not {seed}")
    if intercept not in (None, True, False):
        raise InputError(f"intercept must be True or False, not {intercept!r}")
    frame, labels = data.split(X, y)
    named = isinstance(X, pd.DataFrame | pd.Series)
    if isinstance(model, Model | str | sp.Expr):
        recipe = from_model(model, loss, intercept is None or bool(intercept), parameters)
    elif loss is not None or intercept is not None or parameters:
        raise InputError("a fitted estimator sets the loss, the penalty and the intercept; give none of them")
    else:
        recipe = from_estimator(model, len(frame), list(frame.columns) if named else None)
    columns = data.Columns(frame, bool(recipe.intercept))
    matrix = columns.matrix(frame)
    if recipe.fitted is not None and len(recipe.fitted) - 1 != len(columns.names):
        raise InputError(
            f"the estimator has {len(recipe.fitted) - 1} coefficients, and X {len(columns.names)}"
        )
    values, positive = (
        data.signs(labels, recipe.classes) if recipe.is_binary else (data.numbers(labels), None)
    )
    if np.ptp(values) == 0:
        raise InputError(f"column '{labels.name}' has the same label in every row")
    if recipe.loss.needs is Support.COUNTS:
        data.refuse(labels, values < 0, "but counts are never negative")
    typed = recipe.loss.expr if recipe.loss.typed else recipe.loss.name
    *_, objective = checked_problem(matrix[:, :1], values, typed, recipe.lam, threshold=recipe.threshold)
    regression = Regression(
        matrix, values, objective, recipe.intercept, columns.names, recipe.loss.is_of_residual
    )
    source = Source(columns, labels, positive, named)
    result = Diagnosis(regression, recipe, source, resamples, seed)
    if recipe.fitted is not None:
        result.notes += check_fit(recipe, recipe.fitted, result.to_frame())
    return result
