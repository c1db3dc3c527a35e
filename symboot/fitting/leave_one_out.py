"""Every leave-one-out fit from the full one: a Newton step on the objective without each sample."""

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from symboot.fitting.arrays import checked_problem
from symboot.fitting.fits import ROWS_AT_ONCE, TOLERANCE, Refitter, fit
from symboot.fitting.losses import Array, Objective
from symboot.fitting.newton import FIRM, has_firm_penalty, hessian, inverse_root, penalised_qr, solve_positive
from symboot.fitting.span import DEPENDENT, Factors, factorise
from symboot.support.shared import kept_filters

LEAST_REMAINDER = 1e-5  # of 1 − leverage, below which dividing by it would cost too many digits


@kept_filters
def leave_one_out(
    X: ArrayLike, y: ArrayLike, loss: str | sp.Expr = "square", *, lam: float, threshold: float | None = None
) -> Array:
    """For each i, the prediction θ₋ᵢ·xᵢ of the fit that never saw sample i, from a single fit.

    The fit minimises Σ loss(yᵢ, θ·xᵢ) + lam·‖θ‖²/2. The result, of shape (n,), is exact for the square loss;
    otherwise its error vanishes as n and d grow together.

    Args:
        X: Covariates, of shape (n, d).
        y: Labels, of shape (n,).
        loss: "square", "logistic", "poisson", "huber", or a smooth convex expression in y and z.
        lam: The strength of the penalty. 0 is the limit of a small one, the fit of least norm.
        threshold: Where Huber's loss turns linear.

    With a constant covariate, each prediction is the mean of the other labels:

    >>> import symboot as sb
    >>> sb.leave_one_out([[1], [1], [1]], [1, 2, 6], lam=0).round(6).tolist()
    [4.0, 3.5, 1.5]
    """
    X, y, objective = checked_problem(X, y, loss, lam, threshold=threshold)
    if objective.loss.is_piecewise_linear:
        objective.loss.curvature(y, y)  # refuses before the cost of a fit
    theta = fit(X, y, objective)
    steps = _deletion_steps(X, y, theta, objective)
    predictions = X @ theta + np.vecdot(X, steps)
    for i in np.flatnonzero(np.isnan(predictions)):
        predictions[i] = X[i] @ fit(X, y, objective, 1.0 * (np.arange(len(X)) != i))
    return predictions


def jackknife_shifts(full: Refitter) -> Array:
    """θ₋ᵢ − θ̂ for each i, of shape (n, d), from real refits wherever one Newton step is not exact."""
    X, theta, objective = full.X, full.theta, full.objective
    n = len(X)
    shifts = _deletion_steps(X, full.y, theta, objective) if objective.is_smooth else np.zeros_like(X)
    missing = np.isnan(shifts).any(axis=1)
    shifts[missing] = 0
    inexact = np.flatnonzero(missing | (not objective.is_quadratic))
    for first in range(0, len(inexact), ROWS_AT_ONCE):
        rows = inexact[first : first + ROWS_AT_ONCE]
        weights = (np.arange(n) != rows[:, None]).astype(float)
        # The jackknife's bias multiplies the mean shift, and so its error, by n.
        shifts[rows] = (
            full.refit(weights=weights, start=theta + shifts[rows], tolerance=TOLERANCE / n) - theta
        )
    return shifts


@np.errstate(all="ignore")
def _deletion_steps(X: Array, y: Array, theta: Array, objective: Objective) -> Array:
    """Row i is the Newton step from θ̂ without sample i; nan where it takes a refit."""
    z = X @ theta
    slope, curvature = objective.loss.slope(y, z), objective.loss.curvature(y, z)
    steps = _newton_steps(X, theta, slope, curvature, objective.l2)
    # Where only the penalty holds an outlier, the step runs far past the next corner of the loss.
    flat = np.flatnonzero(curvature == 0)
    steps[flat[abs(np.vecdot(X[flat], steps[flat])) > X.shape[1] * abs(slope[flat])]] = np.nan
    return steps


def _newton_steps(X: Array, theta: Array, slope: Array, curvature: Array, l2: float) -> Array:
    """By Sherman and Morrison, in the cheapest space that keeps their digits."""
    if len(X) > X.shape[1]:
        root = inverse_root(hessian(X, curvature, l2), FIRM)
        if root is not None:
            responses = X @ (root.T @ root)
            multipliers = _multipliers(slope, curvature * np.vecdot(X, responses))
            if not np.isnan(multipliers).any():
                return np.multiply(responses, multipliers[:, None], out=responses)
    elif (steps := _steps_among_samples(X, X @ theta, slope, curvature, l2)) is not None:
        return steps
    return _steps_in_span(factorise(X), theta, slope, curvature, l2)


def _multipliers(slope: Array, leverage: Array) -> Array:
    return np.where(1 - leverage > LEAST_REMAINDER, slope / (1 - leverage), np.nan)


def _steps_among_samples(X: Array, z: Array, slope: Array, curvature: Array, l2: float) -> Array | None:
    """In the space of samples the slope and 1 − leverage lose their common factor l2, which may be zero."""
    gram = X @ X.T
    is_firm = has_firm_penalty(X.T, l2) or solve_positive(gram, z, FIRM) is not None
    if not (is_firm and (l2 or curvature.all())):
        return None
    inverse = np.linalg.inv(curvature[:, None] * gram + l2 * np.eye(len(X)))
    coefficients = inverse @ (curvature * z - slope)
    return -(inverse * (coefficients / inverse.diagonal())).T @ X


def _steps_in_span(factors: Factors, theta: Array, slope: Array, curvature: Array, l2: float) -> Array:
    """For X of any rank and any scales, and for samples of any leverage."""
    from scipy.linalg import solve_triangular

    (design, basis), left = factors.span, factors.left
    _, R = penalised_qr(design, curvature, l2)
    if not (abs(R.diagonal()) > DEPENDENT * np.linalg.norm(R, axis=0)).all():
        return np.full((len(design), len(theta)), np.nan)
    whitened = solve_triangular(R, design.T, trans="T")
    multipliers = _multipliers(slope, curvature * np.vecdot(whitened.T, whitened.T))

    # A sample may be alone in seeing some direction u. Its slope is then −l2·u·θ, and 1 − leverage is
    # l2·x·Hessian⁻¹·u, so l2 cancels.
    near = np.flatnonzero(np.vecdot(left, left) > 1 - FIRM)
    outside = left @ left[near].T - (np.arange(len(left))[:, None] == near)
    alone = near[np.linalg.norm(outside, axis=0) < DEPENDENT]
    exact_zeros = abs(left[alone]) < DEPENDENT  # a short column would magnify their rounding
    u = solve_triangular(factors.triangle, np.where(exact_zeros, 0, left[alone]).T, lower=factors.lower)
    remainders = np.vecdot(whitened[:, alone].T, solve_triangular(R, u, trans="T").T)
    multipliers[alone] = -(theta @ basis @ u) / remainders
    return (basis @ solve_triangular(R, whitened * multipliers.T, check_finite=False)).T
