"""Generalised approximate message passing with sample weights (Algorithm 1).

The loss of B resamples is a sum over them, so the algorithm's B × B matrices stay diagonal, and each is
held as one number a resample.
"""

from dataclasses import dataclass

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from symboot.errors import InputError, NoAnswerError, UnsupportedError
from symboot.fitting.arrays import checked_problem, checked_weights, number
from symboot.fitting.losses import (
    MAX_PRIOR_VARIANCE,
    Array,
    Objective,
    soft_threshold,
)
from symboot.fitting.newton import has_firm_penalty, row_space
from symboot.problem.parameters import POSITIVE, REAL, Domain, whole_number
from symboot.support.shared import kept_filters

DAMPING = Domain(0, 1, includes_low=True)
MOST_ITERATIONS = 10**7  # that may be asked for: hours, even on a small X
DIVERGED = 1e100  # a coefficient this large never comes back, and would soon overflow
VANISHING = 1e-18  # beside a curvature: a penalty that is lost in its rounding


@dataclass(frozen=True)
class GampResult:
    """Arrays of shape (d,), or (B, d) for B rows of weights."""

    theta: Array
    variances: Array
    """Ĉ: the response of each coefficient to a force on it; with `bayes`, its posterior variance."""
    iterations: int
    iterates: Array | None = None
    """With `keep_iterates`, θ after each iteration, along a new first axis."""


@kept_filters
def gamp(
    X: ArrayLike,
    y: ArrayLike,
    loss: str | sp.Expr = "square",
    *,
    lam: float,
    l1: float = 0,
    weights: ArrayLike | None = None,
    threshold: float | None = None,
    offset: float = 0,
    bayes: bool = False,
    damping: float = 0,
    tolerance: float = 1e-12,
    max_iterations: int = 5000,
    keep_iterates: bool = False,
) -> GampResult:
    """Minimise Σ weightsᵢ·loss(yᵢ, θ·xᵢ) + lam·‖θ‖²/2 + l1·‖θ‖₁, for X with independent centred entries.

    Iterates start from θ = 0 and Ĉ = 1, and follow state evolution unless they are damped.

    Args:
        X: Covariates, of shape (n, d).
        y: Labels, of shape (n,).
        loss: "square", "logistic", "poisson", "huber", "hinge", "absolute", or a smooth convex expression in y and z.
        lam: The strength of the l2 penalty.
        l1: The strength of the l1 penalty.
        weights: Of shape (n,), or (B, n) for B fits at once; by default ones.
        threshold: Where Huber's loss turns linear.
        offset: A known constant that is added to each prediction.
        bayes: Return the posterior mean for the likelihood exp(−loss) and the prior N(0, 1/lam).
        damping: The share of the old value that each update keeps.
        tolerance: The relative change at which the iterates have settled.
        max_iterations: After this many, raise NoAnswerError.
        keep_iterates: Also return θ after each iteration.

    >>> import numpy as np
    >>> import symboot as sb
    >>> X = np.random.default_rng(0).standard_normal((200, 50)) / 50**0.5
    >>> y = X @ np.ones(50)
    >>> ridge = np.linalg.solve(X.T @ X + np.eye(50), X.T @ y)
    >>> np.allclose(sb.gamp(X, y, lam=1).theta, ridge)
    True
    """
    X, y, objective = checked_problem(X, y, loss, lam, l1, threshold)
    weights = checked_weights(weights, len(X))
    damping, tolerance = number("damping", damping, DAMPING), number("tolerance", tolerance, POSITIVE)
    offset = number("offset", offset, REAL)
    max_iterations = whole_number("max_iterations", max_iterations, 1, MOST_ITERATIONS)
    if bayes:
        _check_posterior(objective, weights)
    pull = objective.loss.posterior_pull if bayes else objective.loss.pull

    def damped(old: Array, new: Array) -> Array:
        return new + damping * (old - new)

    squares, l2 = X**2, objective.l2
    if not (l2 or objective.l1) and objective.loss.always_has_fit:
        # These fits always exist, but without any penalty the iterates drift where no sample sees them.
        curvatures = weights @ squares
        l2 = VANISHING * curvatures.min(where=curvatures > 0, initial=1)
    theta = np.zeros((*weights.shape[:-1], X.shape[1]))
    variances, g, iterates = np.ones_like(theta), np.zeros_like(weights), []
    anchor, h = theta, None
    with np.errstate(all="ignore"):
        for iteration in range(1, max_iterations + 1):
            v, z = variances @ squares.T, theta @ X.T + offset
            new_g, new_h = pull(y, z - v * g, v, weights)
            # In units of predictions, since g itself vanishes with the penalty when the fit interpolates.
            settled = _settled(v * (new_g - g), abs(z) + abs(v * new_g), tolerance)
            g, h = (new_g, new_h) if h is None else (damped(g, new_g), damped(h, new_h))
            anchor = damped(anchor, theta)
            A = h @ squares
            b = A * anchor + g @ X
            new_theta = soft_threshold(b, objective.l1) / (A + l2)
            variances = damped(variances, (abs(b) >= objective.l1) / (A + l2))
            settled, theta = settled and _settled(new_theta - theta, new_theta, tolerance), new_theta
            if not abs(theta).max() < DIVERGED:
                break
            if keep_iterates:
                iterates.append(theta)
            if settled:
                theta = theta if objective.l1 else _least_norm(X, weights, theta, objective.l2)
                return GampResult(theta, variances, iteration, np.array(iterates) if keep_iterates else None)
    raise NoAnswerError(
        f"GAMP had not converged after {iteration} iterations; it needs X with independent centred entries"
        " and a fit that exists; try damping=0.5, a larger lam or more max_iterations"
    )


def _least_norm(X: Array, weights: Array, theta: Array, l2: float) -> Array:
    """θ without its part that no sample sees, which a weak penalty would take too long to remove."""
    if has_firm_penalty(X, l2):
        return theta
    if weights.ndim == 2:
        return np.array([_least_norm(X, *row, l2) for row in zip(weights, theta, strict=True)])
    span = row_space(X[weights > 0], l2)
    return theta if span is None else span.basis @ (theta @ span.basis)


def _settled(change: Array, size: Array, tolerance: float) -> bool:
    return bool((abs(change).max(axis=-1) <= tolerance * abs(size).max(axis=-1)).all())


def _check_posterior(objective: Objective, weights: Array) -> None:
    if not objective.loss.has_posterior or objective.l1 or (weights != 1).any():
        raise UnsupportedError("bayes=True takes the square or the logistic loss, without weights or l1")
    if objective.l2 * MAX_PRIOR_VARIANCE < 1:
        raise InputError(f"the prior variance, rho or 1/lam, must be at most {MAX_PRIOR_VARIANCE}")
