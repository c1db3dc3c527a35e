"""Every leave-one-out fit from the full one: a Newton step on the objective without each sample."""

from typing import Any

import numpy as np
import sympy as sp

from symboot.errors import NoAnswerError
from symboot.simulation.arrays import checked_problem
from symboot.simulation.fits import ROWS_AT_ONCE, TOLERANCE, Refitter, fit
from symboot.simulation.losses import Array, Hinge, Objective
from symboot.simulation.newton import hessian, inverse_root


def leave_one_out(
    X: Any, y: Any, loss: str | sp.Expr = "square", *, lam: float, threshold: Any = None
) -> Array:
    """For each i, the prediction θ₋ᵢ·xᵢ of the fit that never saw sample i, from a single fit.

    The fit minimises Σ loss(yᵢ, θ·xᵢ) + lam·‖θ‖²/2. `loss` is "square", "logistic", "poisson", "huber"
    (with its `threshold`) or a SymPy expression in y and z. Exact for the square loss; otherwise the error
    vanishes as n and d grow together.
    """
    X, y, objective = checked_problem(X, y, loss, lam, threshold=threshold)
    if isinstance(objective.loss, Hinge):
        objective.loss.curvature(y, y)  # refuses before the cost of a fit
    theta = fit(X, y, objective)
    shifts = _deletion_steps(X, y, theta, objective)
    if shifts is None:
        raise NoAnswerError("the fit is not unique once a sample is left out; give a larger lam")
    return X @ theta + np.einsum("ij,ij->i", X, shifts)


def jackknife_shifts(full: Refitter) -> Array:
    """θ₋ᵢ − θ̂ for each i, from real refits wherever one Newton step is not exact."""
    X, theta, objective = full.X, full.theta, full.objective
    n = len(X)
    shifts = _deletion_steps(X, full.y, theta, objective) if objective.is_smooth else None
    if shifts is not None and objective.is_quadratic:
        return shifts
    shifts = np.zeros_like(X) if shifts is None else shifts
    for first in range(0, n, ROWS_AT_ONCE):
        rows = slice(first, min(first + ROWS_AT_ONCE, n))
        weights = 1 - np.eye(rows.stop - first, n, first)
        # The jackknife's bias multiplies the mean shift, and so its error, by n.
        shifts[rows] = (
            full.refit(weights=weights, start=theta + shifts[rows], tolerance=TOLERANCE / n) - theta
        )
    return shifts


@np.errstate(all="ignore")
def _deletion_steps(X: Array, y: Array, theta: Array, objective: Objective) -> Array | None:
    """Row i is the Newton step from θ̂ without sample i, by Sherman and Morrison; None if one is singular."""
    n, d = X.shape
    z = X @ theta
    slope, curvature = objective.loss.slope(y, z), objective.loss.curvature(y, z)
    if n > d:
        root = inverse_root(hessian(X, curvature, objective.l2))
        if root is None:
            return None
        steps = X @ (root.T @ root)
        remainder = 1 - curvature * np.einsum("ij,ij->i", X, steps)
        steps *= (slope / remainder)[:, None]
        return steps if (remainder > 1e-9).all() else None
    # In the space of samples the slope and the remainder lose their common factor l2, which may be zero.
    system = curvature[:, None] * (X @ X.T) + objective.l2 * np.eye(n)
    try:
        inverse = np.linalg.inv(system)
    except np.linalg.LinAlgError:
        return None
    if not abs(inverse @ system.sum(axis=1) - 1).max() < 1e-6:
        return None
    coefficients = inverse @ (curvature * z - slope)
    return -(inverse * (coefficients / inverse.diagonal())).T @ X
