"""Fits of the hinge loss. An iterative solver finds the samples on the margin, and a linear solve the fit.

Throughout, the rows of A are yᵢxᵢ, so that Aθ are the margins. A has shape (n, d).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symboot.errors import NoAnswerError
from symboot.fitting.losses import Array, ArrayLoss, Objective, soft_threshold
from symboot.fitting.newton import newton, no_fit
from symboot.fitting.span import DEPENDENT
from symboot.support.shared import ignoring

ON_MARGIN = 1e-9  # what a linear solve leaves of a margin that is exactly 1
MAX_EXCHANGES = 6  # a guess that needs more is poor, and the next one is cheaper
DUAL_WIDTHS = (1e-6, 1e-5, 1e-4, 1e-3)  # the dual's error in the margins is unknown, so each is tried
PROGRAM_WIDTH = 1e-7  # the linear program's tolerance
LIBLINEAR_WIDTH = 1e-3  # ten times its tolerance
ROUNDED_WIDTHS = np.logspace(-1, -8, 8)  # each fit starts the next


class Guess(NamedTuple):
    """A fit, and how far below and above 1 a sample's margin may be for it to count as on the margin."""

    theta: Array
    below: float
    above: float


def hinge_fit(X: Array, y: Array, weights: Array, objective: Objective, start: Array) -> Array:
    A = X * y[:, None]
    if objective.l2 == 0:
        return _linear_fit(A, weights, objective)
    for guess in _guesses(A, weights, objective, start):
        theta = _certified(A, weights, objective, guess)
        if theta is not None:
            return theta
    raise no_fit(X, objective)


def _guesses(A: Array, weights: Array, objective: Objective, start: Array) -> Iterator[Guess]:
    """Ever better fits, the cheap ones first."""
    if start.any():
        yield Guess(start, ON_MARGIN, ON_MARGIN)
    if objective.l1:
        theta = _dual_ascent(A, weights, objective)
        yield from (Guess(theta, width, width) for width in DUAL_WIDTHS)
        # A weak l2 penalty, which slows the dual, does not move the vertex of the linear program.
        yield Guess(_linear_fit(A, weights, objective), PROGRAM_WIDTH, PROGRAM_WIDTH)
        return
    if len(A) > 1 and not start.any():
        yield Guess(start := _liblinear(A, weights, objective.l2), LIBLINEAR_WIDTH, LIBLINEAR_WIDTH)
    # Coordinate descent crawls under a weak penalty, which Newton's method on a rounded corner does not mind.
    for width in ROUNDED_WIDTHS:
        rounded = Objective(_RoundedHinge(objective.loss.expr, width=width), objective.l2)
        found = newton(A, np.ones(len(A)), weights, rounded, start)
        if found is not None:
            yield Guess(start := found, width, 0)


@dataclass(frozen=True)
class _RoundedHinge(ArrayLoss):
    """The hinge of the margin z, made quadratic between 1 − width and 1."""

    width: float = 1.0

    def slope(self, y: Array, z: Array) -> Array:
        return np.clip((z - 1) / self.width, -1, 0)

    def curvature(self, y: Array, z: Array) -> Array:
        return ((1 - self.width < z) & (z <= 1)) / self.width


def _liblinear(A: Array, weights: Array, l2: float) -> Array:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    classes = np.resize([1.0, -1.0], len(A))  # it wants both classes, and only yᵢxᵢ matters
    machine = LinearSVC(C=1 / l2, loss="hinge", fit_intercept=False, max_iter=2000, random_state=0)
    with ignoring(ConvergenceWarning):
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


def _certified(A: Array, weights: Array, objective: Objective, guess: Guess) -> Array | None:
    """The exact fit, if a few exchanges of samples and signs from `guess` meet the optimality conditions."""
    from scipy.linalg import lstsq

    l2, l1 = objective.l2, objective.l1
    slack, signs = A @ guess.theta - 1, np.sign(guess.theta)
    inside = slack < -guess.below
    on = ~inside & (slack <= guess.above)
    for _ in range(MAX_EXCHANGES):
        active = signs != 0 if l1 else np.ones(len(signs), bool)
        forces, edge = weights * inside, A[on][:, active]
        theta = active * (forces @ A - l1 * signs) / l2
        # Samples on the margin may be linearly dependent, and then share the force by their weights.
        root = np.sqrt(weights[on])
        gram = edge @ edge.T * np.outer(root, root)
        for _ in range(2 if edge.size else 0):  # the second pass restores the digits that a small l2 cancels
            shortfall = root * (1 - edge @ theta[active])
            multipliers = root * lstsq(gram, shortfall, cond=DEPENDENT, lapack_driver="gelsy")[0]
            forces[on] += l2 * multipliers
            theta[active] += multipliers @ edge
        slack = A @ theta - 1
        rounding = ON_MARGIN * abs(forces).max()
        released, saturated = on & (forces < -rounding), on & (forces > weights + rounding)
        crossed = ~on & np.where(inside, slack > ON_MARGIN, slack < -ON_MARGIN)
        new_signs = np.sign(soft_threshold(forces @ A, l1)) if l1 else signs
        if not (released | saturated | crossed).any() and (new_signs == signs).all():
            return theta if (abs(slack[on]) <= ON_MARGIN).all() else None
        on, inside = (on & ~released & ~saturated) | crossed, (inside & ~crossed) | saturated
        signs = new_signs
        if np.count_nonzero(on) > 2 * len(signs):  # the exchanges are running away
            break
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
    unit = l1 or 1  # the solver's tolerances are absolute, and must stay far below the penalty
    bounds = np.column_stack([np.zeros(n), np.full(n, np.inf) if weights is None else weights / unit])
    program = linprog(-np.ones(n), A_ub=np.vstack([A.T, -A.T]), b_ub=np.full(2 * d, l1 / unit), bounds=bounds)
    if not program.success:
        raise NoAnswerError(f"a hinge fit was not found: {program.message}; try an l2 penalty")
    return program.ineqlin.marginals[d:] - program.ineqlin.marginals[:d]
