"""Fits of the hinge and the absolute loss. An iterative solver finds the samples on the margin, a linear solve the fit.

Throughout, Aθ are the margins and b their targets: the rows of A are yᵢxᵢ and b is 1 for the hinge, and they are
xᵢ and yᵢ for the absolute loss. A has shape (n, d). A sample's force is between `floor` and 1, times its weight.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from symboot.errors import NoAnswerError
from symboot.fitting.losses import Array, ArrayLoss, HingeLoss, Objective, soft_threshold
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
    """A fit, and how far below and above its target a sample's margin may be for it to count as on the margin."""

    theta: Array
    below: float
    above: float


class Margins(NamedTuple):
    A: Array
    b: Array
    weights: Array
    floor: float


def hinge_fit(X: Array, y: Array, weights: Array, objective: Objective, start: Array) -> Array:
    assert isinstance(objective.loss, HingeLoss)
    signs, b = objective.loss.signs_and_targets(y)
    unit = float(np.median(abs(b[b != 0]))) if b.any() else 1.0  # the tolerances are for targets near 1
    margins = Margins(X * signs[:, None], b / unit, weights, objective.loss.floor)
    objective = replace(objective, l2=objective.l2 * unit)
    if objective.l2 == 0:
        return unit * _linear_fit(margins, objective)
    for guess in _guesses(margins, objective, start / unit):
        theta = _certified(margins, objective, guess)
        if theta is not None:
            return unit * theta
    raise no_fit(X, objective)


def _guesses(margins: Margins, objective: Objective, start: Array) -> Iterator[Guess]:
    """Ever better fits, the cheap ones first."""
    A, b, weights, floor = margins
    if start.any():
        yield Guess(start, ON_MARGIN, ON_MARGIN)
    if objective.l1:
        theta = _dual_ascent(margins, objective)
        yield from (Guess(theta, width, width) for width in DUAL_WIDTHS)
        # A weak l2 penalty, which slows the dual, does not move the vertex of the linear program.
        yield Guess(_linear_fit(margins, objective), PROGRAM_WIDTH, PROGRAM_WIDTH)
        return
    if len(A) > 1 and not (floor or start.any()):
        yield Guess(start := _liblinear(A, weights, objective.l2), LIBLINEAR_WIDTH, LIBLINEAR_WIDTH)
    # Coordinate descent crawls under a weak penalty, which Newton's method on a rounded corner does not mind.
    for width in ROUNDED_WIDTHS:
        rounded = Objective(_RoundedHinge(objective.loss.expr, width=width, floor=floor), objective.l2)
        found = newton(A, b, weights, rounded, start)
        if found is not None:
            yield Guess(start := found, width, -floor * width)


@dataclass(frozen=True)
class _RoundedHinge(ArrayLoss):
    """The loss of the margin z and the target y, made quadratic over `width` for each unit of its slope."""

    width: float = 1.0
    floor: float = 0.0

    def slope(self, y: Array, z: Array) -> Array:
        return np.clip((z - y) / self.width, -1, -self.floor)

    def curvature(self, y: Array, z: Array) -> Array:
        return ((y - self.width < z) & (z <= y - self.floor * self.width)) / self.width


def _liblinear(A: Array, weights: Array, l2: float) -> Array:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    classes = np.resize([1.0, -1.0], len(A))  # it wants both classes, and only yᵢxᵢ matters
    machine = LinearSVC(C=1 / l2, loss="hinge", fit_intercept=False, max_iter=2000, random_state=0)
    with ignoring(ConvergenceWarning):
        return machine.fit(A * classes[:, None], classes, sample_weight=weights).coef_[0]


def _dual_ascent(margins: Margins, objective: Objective) -> Array:
    from scipy.optimize import Bounds, minimize

    A, b, weights, floor = margins

    def primal(forces: Array) -> Array:
        return soft_threshold(forces @ A, objective.l1) / objective.l2

    def value_and_gradient(forces: Array) -> tuple[float, Array]:
        theta = primal(forces)
        return objective.l2 * theta @ theta / 2 - (forces * b).sum(), A @ theta - b

    options = {"ftol": 0, "gtol": 1e-10, "maxiter": 50_000, "maxfun": 100_000}
    return primal(
        minimize(
            value_and_gradient,
            0 * weights,
            jac=True,
            bounds=Bounds(floor * weights, weights),
            options=options,
        ).x
    )


def _certified(margins: Margins, objective: Objective, guess: Guess) -> Array | None:
    """The exact fit, if a few exchanges of samples and signs from `guess` meet the optimality conditions."""
    from scipy.linalg import lstsq

    (A, b, weights, floor), l2, l1 = margins, objective.l2, objective.l1
    slack, signs = A @ guess.theta - b, np.sign(guess.theta)
    inside = slack < -guess.below
    on = ~inside & (slack <= guess.above)
    for _ in range(MAX_EXCHANGES):
        active = signs != 0 if l1 else np.ones(len(signs), bool)
        forces, edge = weights * np.where(inside, 1, floor * ~on), A[on][:, active]
        theta = active * (forces @ A - l1 * signs) / l2
        # Samples on the margin may be linearly dependent, and then share the force by their weights.
        root = np.sqrt(weights[on])
        gram = edge @ edge.T * np.outer(root, root)
        for _ in range(2 if edge.size else 0):  # the second pass restores the digits that a small l2 cancels
            shortfall = root * (b[on] - edge @ theta[active])
            multipliers = root * lstsq(gram, shortfall, cond=DEPENDENT, lapack_driver="gelsy")[0]
            forces[on] += l2 * multipliers
            theta[active] += multipliers @ edge
        slack = A @ theta - b
        rounding = ON_MARGIN * abs(forces).max()
        released, saturated = on & (forces < floor * weights - rounding), on & (forces > weights + rounding)
        crossed = ~on & np.where(inside, slack > ON_MARGIN, slack < -ON_MARGIN)
        new_signs = np.sign(soft_threshold(forces @ A, l1)) if l1 else signs
        if not (released | saturated | crossed).any() and (new_signs == signs).all():
            return theta if (abs(slack[on]) <= ON_MARGIN).all() else None
        on, inside = (on & ~released & ~saturated) | crossed, (inside & ~crossed) | saturated
        signs = new_signs
        if np.count_nonzero(on) > 2 * len(signs):  # the exchanges are running away
            break
    return None


def _linear_fit(margins: Margins, objective: Objective) -> Array:
    """Without an l2 penalty the fit is a linear program; with none at all, fits of no loss tie."""
    A, b, _, floor = margins
    n, d = A.shape
    theta = _program(margins, objective.l1)
    gaps = b - A @ theta
    if objective.l1 or (abs(gaps).max() > PROGRAM_WIDTH if floor else gaps.max() > 0.5):
        return theta
    if objective.lasso:
        return _program(margins, 1, is_hard=True)
    if floor:
        return np.linalg.lstsq(A, b)[0]
    from scipy.optimize import nnls

    # The widest margin is a least-distance problem, whose dual is nonnegative least squares.
    forces, _ = nnls(np.vstack([A.T, np.ones(n)]), np.append(np.zeros(d), 1), maxiter=100 * n)
    return np.linalg.lstsq(A[forces > 0], np.ones(np.count_nonzero(forces)))[0]


def _program(margins: Margins, l1: float, is_hard: bool = False) -> Array:
    """θ from the multipliers of the dual program. If it `is_hard`, no sample may have a loss."""
    from scipy.optimize import linprog

    A, b, weights, floor = margins
    n, d = A.shape
    unit = l1 or 1  # the solver's tolerances are absolute, and must stay far below the penalty
    most = np.full(n, np.inf) if is_hard else weights / unit
    bounds = np.column_stack([floor * most if floor else np.zeros(n), most])
    program = linprog(-b, A_ub=np.vstack([A.T, -A.T]), b_ub=np.full(2 * d, l1 / unit), bounds=bounds)
    if not program.success:
        raise NoAnswerError(f"a piecewise linear fit was not found: {program.message}; try an l2 penalty")
    return program.ineqlin.marginals[d:] - program.ineqlin.marginals[:d]
