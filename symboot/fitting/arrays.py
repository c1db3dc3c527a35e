"""Checks of the arrays and the loss that users hand to `gamp` and `leave_one_out`."""

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from symboot.errors import InputError
from symboot.fitting.losses import Array, Objective, array_loss
from symboot.language.parts import loss_from
from symboot.problem import losses
from symboot.problem.labels import Support
from symboot.problem.parameters import NONNEGATIVE, POSITIVE, Domain, exact

CHECKED_LABELS = 9  # quantiles of y at which a typed loss must be convex; each takes milliseconds


def number(name: str, value: float, domain: Domain) -> float:
    checked = exact(value, name)
    if not checked.is_number:
        raise InputError(f"{name} must be a number, not {value}")
    domain.check(name, float(checked))
    return float(checked)


def _finite(name: str, values: ArrayLike) -> Array:
    try:
        array = np.asarray(values).astype(float, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of real numbers") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite, but holds nan or inf")
    return array


def _label_fault(support: Support | None, y: Array) -> str | None:
    if support is Support.SIGNS and (abs(y) != 1).any():
        return "labels -1 and 1; for labels 0 and 1 pass 2*y - 1"
    if support is Support.COUNTS and (y < 0).any():
        return "counts, but y has negative entries"
    return None


def checked_problem(
    X: ArrayLike, y: ArrayLike, loss: str | sp.Expr, lam: float, l1: float = 0, threshold: float | None = None
) -> tuple[Array, Array, Objective]:
    """X of shape (n, d) and y of shape (n,), as floats, and what a fit on them minimises."""
    X, y, chosen = _finite("X", X), _finite("y", y), loss_from(loss)
    if X.ndim != 2 or X.size == 0 or y.shape != X.shape[:1]:
        raise InputError(f"X must have shape (n, d) and y shape (n,), not {X.shape} and {y.shape}")
    if fault := _label_fault(chosen.needs, y):
        raise InputError(f"the {chosen.name} loss needs {fault}")
    if not _label_fault((built_in := chosen.as_built_in).needs, y):
        chosen = built_in
    if (losses.threshold in chosen.domains) != (threshold is not None):
        raise InputError("the huber loss needs a threshold, and no other loss takes one")
    losses.check_convex(
        chosen, tuple(np.unique(np.quantile(y, np.linspace(0, 1, CHECKED_LABELS), method="nearest")).tolist())
    )
    point = {} if threshold is None else {"threshold": exact(number("threshold", threshold, POSITIVE))}
    strengths = number("lam", lam, NONNEGATIVE), number("l1", l1, NONNEGATIVE)
    return X, y, Objective(array_loss(chosen, point), *strengths)


def checked_weights(weights: ArrayLike | None, n: int) -> Array:
    """Of shape (n,) or (B, n); None gives ones."""
    weights = np.ones(n) if weights is None else _finite("weights", weights)
    if weights.ndim not in (1, 2) or weights.shape[-1] != n or weights.size == 0:
        raise InputError(f"weights must have shape ({n},) or (B, {n}), not {weights.shape}")
    if (weights < 0).any():
        raise InputError("weights must not be negative")
    return weights
