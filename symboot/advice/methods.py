"""Each method's variance against the truth, what its intervals cover, and how many resamples it needs."""

from __future__ import annotations

import contextlib
import dataclasses
import math
from typing import Any

from scipy.special import ndtr, ndtri, stdtr

from symboot.advice import scikit_learn
from symboot.advice.result import CORRELATIONS, FINITE_B_ERROR, STEADY, Advice, Method
from symboot.api.model import Model, as_model
from symboot.api.quantity import Quantity
from symboot.api.views.evaluation import evaluate
from symboot.errors import InputError, NoAnswerError, UnsupportedError
from symboot.language.covariance import Given
from symboot.language.points import grid_for
from symboot.problem.names import SCHEMES
from symboot.problem.parameters import exact, resample_count, substitute

METHODS = {"pb": "pair bootstrap", "ss": "subsampling", "jk": "jackknife", "rb": "residual bootstrap"}
LEVEL, SUBSAMPLING_RATE = 0.95, "4/5"


def advise(
    model: Model | str = "ridge",
    *,
    n: int,
    d: int,
    covariance: Given | None = None,
    norm: str | None = None,
    intercept: bool | None = None,
    resamples: int | None = None,
    sklearn: scikit_learn.Strength | None = None,
    **parameters: Any,
) -> Advice:
    """How far each method misjudges the variance and the bias of `model`, with `n` samples of `d` features.

    `covariance`, `norm` and `intercept` are as for a `Model`. Without a covariance, each method is also tried on
    correlated features, and has a multiplier only if that hardly moves it.

    Other keywords set parameters, and `resamples` makes their number finite. `sklearn`, as "C=1" or
    {"alpha": 100}, is scikit-learn's penalty on standardised features, in place of `lam`.

    >>> import symboot as sb
    >>> "jackknife" in str(sb.advise("ridge", n=400, d=200, lam=0.1)).lower()
    True
    """
    for name, size in (("n", n), ("d", d)):
        if not (exact(size, name).is_Integer and size >= 1):
            raise InputError(f"{name} must be a whole number, at least 1, not {size}")
    if resamples is not None and resample_count(resamples) == 1:
        raise InputError("one resample gives no variance; resamples must be at least 2")
    model = as_model(model).with_features(covariance, norm, intercept)
    model = _at_size(model.fixing(parameters), n, d, sklearn)
    point = grid_for([model["var_ss"]], {}).float_point(0)
    variance, bias2, conditional = evaluate([model[name] for name in ("var_true", "bias2_true", "var_cond")])
    if not 0 < variance < math.inf:
        raise NoAnswerError(f"the true variance is {variance:g} here, so no ratio to it exists; change lam")
    methods = {tag: _method(model, tag, resamples, variance, variance + bias2) for tag in METHODS}
    if not model.knows_covariance:
        correlated = {phi: model.with_features(f"ar1({phi})") for phi in CORRELATIONS}
        methods = {tag: _hedged(method, tag, correlated, resamples) for tag, method in methods.items()}
    shares = bias2 / (variance + bias2), conditional / variance
    return Advice(
        model.problem, int(n), int(d), {"alpha": point["alpha"]} | point, resamples, *shares, methods
    )


def _at_size(model: Model, n: int, d: int, sklearn: scikit_learn.Strength | None) -> Model:
    if model.problem.second is not None:
        raise UnsupportedError(
            "a two-stage model has no resampling estimates to advise on; use its `evaluate`"
        )
    if model.problem.penalty.l1 != 0:
        raise UnsupportedError(
            "an l1 fit's errors are not normal, so there is no advice; compare variances with `eval`"
        )
    if "alpha" in model.fixed:
        raise InputError("alpha is n/d here, so it cannot be set; scikit-learn's alpha goes in `sklearn`")
    values = {"alpha": exact(n) / exact(d)} | ({} if "r" in model.fixed else {"r": SUBSAMPLING_RATE})
    if sklearn is not None and "lam" in model.fixed:
        raise InputError("give either lam or scikit-learn's parameter, not both")
    if sklearn is not None:
        values["lam"] = scikit_learn.as_lam(model.problem, sklearn, n, d)
    return model.fixing(values)


def _has_resamples(model: Model, tag: str) -> bool:
    dropped = SCHEMES[tag].dropped
    return dropped is None or substitute(dropped, model.fixed) != 0


def _reported(model: Model, tag: str, resamples: int | None) -> Quantity:
    return model.variance(SCHEMES[tag], resamples=resamples if _has_resamples(model, tag) else None)


def _hedged(method: Method, tag: str, correlated: dict[float, Model], resamples: int | None) -> Method:
    """With its ratio under each correlation, and without its multiplier unless all of them nearly agree."""
    ratios: dict[float, float | None] = dict.fromkeys(correlated)
    for phi, model in correlated.items():
        with contextlib.suppress(NoAnswerError, UnsupportedError):
            ratios[phi] = (_reported(model, tag, resamples) / model.var_true).evaluate()
    hedged = dataclasses.replace(method, correlated_ratios=ratios)
    low, high = hedged.ratio_range
    return hedged if high <= low * (1 + STEADY) ** 2 else dataclasses.replace(hedged, se_multiplier=None)


def _method(model: Model, tag: str, resamples: int | None, truth: float, squared_error: float) -> Method:
    scheme, name, has_b = SCHEMES[tag], METHODS[tag], _has_resamples(model, tag)
    try:
        reported = _reported(model, tag, resamples).evaluate()
    except (NoAnswerError, UnsupportedError) as error:
        return Method(name, unavailable=str(error))

    def coverage(variance: float) -> float:
        # A coefficient's error is normal; from B resamples its variance is a χ² with B − 1 degrees of freedom.
        x = ndtri((1 + LEVEL) / 2) * math.sqrt(variance / squared_error)
        return float(2 * (stdtr(resamples - 1, x) if resamples and has_b else ndtr(x)) - 1)

    ratio = reported / truth
    if not 0 < ratio < math.inf:
        return Method(name, ratio, None, coverage(reported))
    for_variance, for_bias2 = (
        _resamples_needed(q(scheme)) if has_b else None for q in (model.variance, model.bias2)
    )
    return Method(name, ratio, ratio**-0.5, coverage(reported), coverage(truth), for_variance, for_bias2)


def _resamples_needed(estimate: Quantity) -> int | None:
    """The error of B resamples is that of one, over B."""
    try:
        limit = estimate.evaluate()
        error = abs(estimate.evaluate(resamples=1) / limit - 1) if limit else math.inf
    except NoAnswerError:
        return None
    return math.floor(error / FINITE_B_ERROR + 1e-9) + 1 if math.isfinite(error) else None
