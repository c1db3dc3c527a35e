"""Fits with an l1 penalty. A library solver finds the signs, and Newton's method the exact fit for them.

Throughout, X has shape (n, d), θ has shape (d,), and labels and weights have shape (n,).
"""

from collections.abc import Iterator

import numpy as np

from symboot.errors import NoAnswerError
from symboot.fitting.losses import Array, Objective
from symboot.fitting.newton import hessian, newton, no_fit, row_space, smooth_fit
from symboot.support.shared import ignoring

SLACK = 1e-9  # relative: a gradient this far past l1 is rounding
DESCENT_TOLERANCES = (1e-6, 1e-10)  # the first finds the signs on most draws
RESTART_TOLERANCES = (1e-11, 0, 0)  # L-BFGS-B stalls, and a restart clears its memory
LONG_COLUMN = 3  # times the median length
LEFT_BY_HOMOTOPY = 1e-12  # of the largest coefficient: what remains of one that has been dropped


def sparse_fit(X: Array, y: Array, weights: Array, objective: Objective, start: Array) -> Array:
    if objective.l1 == 0:
        return _unpenalised(X, y, weights, objective, start)
    guesses = _square_guesses if objective.loss.is_quadratic else _general_guesses
    for guess in guesses(X, y, weights, objective, start):
        theta = _certified(X, y, weights, objective, guess)
        if theta is not None:
            return theta
    raise no_fit(X, objective)


def _certified(X: Array, y: Array, weights: Array, objective: Objective, guess: Array) -> Array | None:
    """The minimiser with the signs of `guess`, if it meets the optimality conditions of the whole problem."""
    signs, theta = np.sign(guess), np.zeros_like(guess)
    active = signs != 0
    if active.any():
        inner = newton(X[:, active], y, weights, objective, guess[active], objective.l1 * signs[active])
        if inner is None:
            return None
        theta[active] = inner
    gradient = (weights * objective.loss.slope(y, X @ theta)) @ X
    optimal = (np.sign(theta) == signs).all() and (abs(gradient[~active]) <= objective.l1 * (1 + SLACK)).all()
    return theta if optimal else None


def _square_guesses(
    X: Array, y: Array, weights: Array, objective: Objective, start: Array
) -> Iterator[Array]:
    """Coordinate descent, ever finer; then the homotopy, which is slower but minds no conditioning."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import enet_path, lars_path_gram

    n, d = X.shape
    root, strength = np.sqrt(weights), objective.l1 + objective.l2
    design, targets = np.asfortranarray(X * root[:, None]), y * root
    penalty = {"alphas": [strength / n], "l1_ratio": objective.l1 / strength}
    for tolerance in DESCENT_TOLERANCES:
        with ignoring(ConvergenceWarning):
            path = enet_path(
                design,
                targets,
                **penalty,
                coef_init=start.copy(),
                tol=tolerance,
                precompute=False,
                check_input=False,
            )
        yield (start := path[1][:, 0])
    # The homotopy stops within 1e-7 of its target, so the problem is scaled to make that target 1.
    gram, correlations = hessian(X, weights, objective.l2), targets @ design / objective.l1
    with ignoring(ConvergenceWarning):
        end = lars_path_gram(
            correlations, gram, n_samples=1, alpha_min=1, method="lasso", max_iter=50 * d, return_path=False
        )[2]
    yield objective.l1 * end * (abs(end) > LEFT_BY_HOMOTOPY * abs(end).max())


def _general_guesses(
    X: Array, y: Array, weights: Array, objective: Objective, start: Array
) -> Iterator[Array]:
    """L-BFGS-B on θ = θ₊ − θ₋ with both parts nonnegative, where the penalty is smooth."""
    from scipy.optimize import Bounds, minimize

    d, loss, lengths = len(start), objective.loss, np.linalg.norm(X, axis=0)
    # A column far longer than the rest, such as an intercept's, would leave the method ill-conditioned.
    units = np.tile(np.fmin(1, LONG_COLUMN * np.median(lengths[lengths > 0]) / (lengths + 1e-300)), 2)

    @np.errstate(all="ignore")
    def value_and_gradient(scaled: Array) -> tuple[float, Array]:
        parts = units * scaled
        theta = parts[:d] - parts[d:]
        z = X @ theta
        gradient = (weights * loss.slope(y, z)) @ X + objective.l2 * theta
        value = weights @ loss.value(y, z) + objective.l2 * theta @ theta / 2 + objective.l1 * parts.sum()
        return value, units * (np.concatenate([gradient, -gradient]) + objective.l1)

    for tolerance in RESTART_TOLERANCES:
        parts = np.maximum(np.concatenate([start, -start]), 0)
        options = {"ftol": tolerance, "gtol": 0, "maxiter": 50_000, "maxfun": 100_000}
        parts = (
            units * minimize(value_and_gradient, parts / units, jac=True, bounds=Bounds(0), options=options).x
        )
        yield (start := parts[:d] - parts[d:])


def _unpenalised(X: Array, y: Array, weights: Array, objective: Objective, start: Array) -> Array:
    """The limit of a vanishing l1 penalty: of all the minimisers of the loss, the one of least ‖θ‖₁."""
    from scipy.optimize import linprog

    d = X.shape[1]
    theta = smooth_fit(X, y, weights, Objective(objective.loss, 0), start)
    span = row_space(X, 0)
    if span is None or span.design.shape[1] == d:
        return theta
    program = linprog(np.ones(2 * d), A_eq=np.hstack([X, -X]), b_eq=X @ theta)
    if not program.success:
        raise NoAnswerError(
            f"the interpolator of least l1 norm was not found: {program.message}; give lam > 0"
        )
    return program.x[:d] - program.x[d:]
