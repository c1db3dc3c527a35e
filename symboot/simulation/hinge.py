"""Fits of the hinge loss. A library solver finds the samples on the margin, and a linear solve the exact fit.

Throughout, the rows of A are yᵢxᵢ, so that Aθ are the margins.
"""

import warnings
from collections.abc import Iterator

import numpy as np

from symboot.errors import NoAnswerError
from symboot.simulation.losses import Array, Objective, soft_threshold
from symboot.simulation.newton import no_fit, solve_positive

ON_MARGIN = 1e-9
MAX_EXCHANGES = 12


def hinge_fit(X: Array, y: Array, weights: Array, objective: Objective, start: Array) -> Array:
    A = X * y[:, None]
    if objective.l2 == 0:
        return _linear_fit(A, weights, objective)
    for guess, width in _guesses(A, weights, objective, start):
        theta = _certified(A, weights, objective, guess, width)
        if theta is not None:
            return theta
    raise no_fit(X, objective)


def _guesses(A: Array, weights: Array, objective: Objective, start: Array) -> Iterator[tuple[Array, float]]:
    """Ever better fits, each with the distance within which a sample may be taken to lie on the margin."""
    if start.any():
        yield start, ON_MARGIN
    if objective.l1 == 0 and len(A) > 1:
        for tolerance in (1e-3, 1e-6, 1e-9):
            yield _liblinear(A, weights, objective.l2, tolerance), 2 * tolerance
    guess = _dual_ascent(A, weights, objective)
    for width in (1e-6, 1e-5, 1e-4, 1e-3):
        yield guess, width


def _liblinear(A: Array, weights: Array, l2: float, tolerance: float) -> Array:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    classes = np.resize([1.0, -1.0], len(A))  # it wants both classes, and only yᵢxᵢ matters
    machine = LinearSVC(
        C=1 / l2, loss="hinge", fit_intercept=False, tol=tolerance, max_iter=1_000_000, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return machine.fit(A * classes[:, None], classes, sample_weight=weights).coef_[0]


def _dual_ascent(A: Array, weights: Array, objective: Objective) -> Array:
    from scipy.optimize import Bounds, minimize

    def primal(forces: Array) -> Array:
        return soft_threshold(forces @ A, objective.l1) / objective.l2

    def value_and_gradient(forces: Array) -> tuple[float, Array]:
        theta = primal(forces)
        return objective.l2 * theta @ theta / 2 - forces.sum(), A @ theta - 1

    options = {"ftol": 0, "gtol": 1e-10, "maxiter": 50_000, "maxfun": 100_000}
    return primal(
        minimize(value_and_gradient, 0 * weights, jac=True, bounds=Bounds(0, weights), options=options).x
    )


def _certified(A: Array, weights: Array, objective: Objective, guess: Array, width: float) -> Array | None:
    """The exact fit, if a few exchanges of samples and signs from `guess` meet the optimality conditions."""
    l2, l1 = objective.l2, objective.l1
    slack, signs = A @ guess - 1, np.sign(guess)
    on, inside = abs(slack) <= width, slack < -width
    for _ in range(MAX_EXCHANGES):
        active = signs != 0 if l1 else np.ones(len(signs), bool)
        forces, edge = weights * inside, A[on][:, active]
        theta = active * (forces @ A - l1 * signs) / l2
        if on.any():
            multipliers = solve_positive(edge @ edge.T, 1 - edge @ theta[active])
            if multipliers is None:
                return None
            forces[on] = l2 * multipliers
            theta[active] += multipliers @ edge
        slack = A @ theta - 1
        released, saturated = on & (forces < 0), on & (forces > weights)
        crossed = ~on & np.where(inside, slack > ON_MARGIN, slack < -ON_MARGIN)
        new_signs = np.sign(soft_threshold(forces @ A, l1)) if l1 else signs
        if not (released | saturated | crossed).any() and (new_signs == signs).all():
            return theta if (abs(slack[on]) <= ON_MARGIN).all() else None
        on, inside = (on & ~released & ~saturated) | crossed, (inside & ~crossed) | saturated
        signs = new_signs
    return None


def _linear_fit(A: Array, weights: Array, objective: Objective) -> Array:
    """Without an l2 penalty the fit is a linear program; with none at all, separable samples tie."""
    n, d = A.shape
    theta = _program(A, weights, objective.l1)
    if objective.l1 or (A @ theta).min() < 0.5:
        return theta
    if objective.lasso:
        return _program(A, None, 1)
    from scipy.optimize import nnls

    # The widest margin is a least-distance problem, whose dual is nonnegative least squares.
    forces, _ = nnls(np.vstack([A.T, np.ones(n)]), np.append(np.zeros(d), 1), maxiter=100 * n)
    return np.linalg.lstsq(A[forces > 0], np.ones(np.count_nonzero(forces)))[0]


def _program(A: Array, weights: Array | None, l1: float) -> Array:
    """θ from the multipliers of the dual program. No weights means that no margin may fall below 1."""
    from scipy.optimize import linprog

    n, d = A.shape
    bounds = np.column_stack([np.zeros(n), np.full(n, np.inf) if weights is None else weights])
    program = linprog(-np.ones(n), A_ub=np.vstack([A.T, -A.T]), b_ub=np.full(2 * d, l1), bounds=bounds)
    if not program.success:
        raise NoAnswerError(f"a hinge fit was not found: {program.message}; try an l2 penalty")
    return program.ineqlin.marginals[d:] - program.ineqlin.marginals[:d]
