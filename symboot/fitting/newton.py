"""One smooth fit, to ten digits or more: least squares in one solve, anything else by Newton's method.

Throughout, X has shape (n, d), θ has shape (d,), and labels, weights and curvatures have shape (n,).
"""

import numpy as np

from symboot.errors import NoAnswerError
from symboot.fitting.losses import Array, HuberLoss, Objective
from symboot.fitting.span import Span, factorise

MAX_STEPS = 300  # a fit that exists takes tens; one that runs off to infinity never stops
ROUGH_STEPS = 10  # that may use a rough Hessian, which is then given up in case it is what slows the fit
ROUGH_SAMPLES = 3  # times d: with so many, the Hessian is well enough conditioned to be rough
NEARBY = 0.01  # relative to θ: a Hessian from this near still gains two digits a step
FLAT_CURVATURE = 1e-6  # lent to each sample when the Hessian is singular; the line search sets the length
LAST_STEP = 1e-8  # relative to θ; such a step leaves a hundredth of itself at most, and usually rounding
ROUNDING = 1e-15  # a few units in the last place
ON_THRESHOLD = 1e-9  # relative: a residual this near Huber's threshold may be on either side
FIRM = 1e-6  # a Cholesky pivot below this share of its diagonal entry has lost too many digits


def no_fit(X: Array, objective: Objective) -> NoAnswerError:
    n, d = X.shape
    if objective.l2 or objective.l1:
        return NoAnswerError(
            f"a fit on {n} samples was not found{' or is not unique' * (not objective.l2)}; try a larger lam or d"
        )
    return NoAnswerError(
        f"no unpenalised fit exists on a draw of {n} distinct samples in {d} dimensions, as happens when"
        " they are separable; give lam > 0, or a larger alpha"
    )


def hessian(X: Array, curvature: Array, l2: float, precision: type = np.float64) -> Array:
    scaled = np.multiply(X, np.sqrt(curvature)[:, None], dtype=precision)
    matrix = (scaled.T @ scaled).astype(float, copy=False)
    matrix.flat[:: len(matrix) + 1] += l2
    return matrix


def solve_positive(matrix: Array, right: Array, firm: float = 0) -> Array | None:
    """matrix⁻¹·right, or None unless the matrix is positive definite in floats, with pivots that firm."""
    from scipy.linalg.lapack import dposv

    factor, solution, failed = dposv(matrix.T, right, lower=True)
    is_weak = failed or (firm and _is_weak(factor, matrix.diagonal(), firm))
    return None if is_weak or not np.isfinite(solution).all() else solution


def inverse_root(matrix: Array, firm: float = 0) -> Array | None:
    """R with RᵀR = matrix⁻¹, or None as for `solve_positive`."""
    from scipy.linalg.lapack import dpotrf, dtrtri

    factor, failed = dpotrf(matrix.T, lower=True)
    if failed or _is_weak(factor, matrix.diagonal(), firm):
        return None
    return dtrtri(factor, lower=True, overwrite_c=True)[0]


def _is_weak(factor: Array, diagonal: Array, firm: float) -> bool:
    return not (factor.diagonal() ** 2 > firm * diagonal).all()


def has_firm_penalty(X: Array, l2: float) -> bool:
    """Whether the penalty holds every direction far above rounding, even one that no sample sees."""
    return bool(l2 > FIRM * np.einsum("ij,ij->j", X, X).max())


def row_space(X: Array, l2: float) -> Span | None:
    """Fewer coordinates that hold every fit; None where those of X serve as well."""
    n, d = X.shape
    if n == 0:
        return Span(np.zeros((0, 0)), np.zeros((d, 0)))
    if n < d:
        basis, triangle = np.linalg.qr(X.T)
        if not _is_weak(triangle, np.vecdot(X, X), FIRM):
            return Span(np.ascontiguousarray(triangle.T), basis)
    elif has_firm_penalty(X, l2) or solve_positive(X.T @ X, np.zeros(d), FIRM) is not None:
        return None
    return factorise(X).span


def penalised_qr(design: Array, weights: Array, l2: float) -> tuple[Array, Array]:
    """R with RᵀR the Hessian, found without squaring its condition; and the samples' rows of Q."""
    Q, R = np.linalg.qr(
        np.vstack([design * np.sqrt(weights)[:, None], np.sqrt(l2) * np.eye(design.shape[1])])
    )
    return Q[: len(design)], R


def least_squares(X: Array, y: Array, weights: Array, l2: float) -> Array:
    """The ridge fit of y, or of each row of y; at l2 = 0, the one of least norm."""
    from scipy.linalg import lstsq, solve_triangular

    n, d = X.shape
    root = np.sqrt(weights)
    A, targets = X * root[:, None], (y * root).T
    if l2 > 0:
        gram = A.T @ A if n > d else A @ A.T
        gram.flat[:: len(gram) + 1] += l2
        solution = solve_positive(gram, A.T @ targets if n > d else targets, FIRM)
        if solution is not None:
            return solution.T if n > d else solution.T @ A
    else:
        solution, _, rank, _ = lstsq(A, targets, cond=FIRM, lapack_driver="gelsy")
        if rank == min(n, d):
            return solution.T
    design, basis = factorise(X).span
    Q, R = penalised_qr(design, weights, l2)
    return (basis @ solve_triangular(R, Q.T @ targets)).T


def smooth_fit(X: Array, y: Array, weights: Array, objective: Objective, start: Array) -> Array:
    """The minimiser, for positive weights; where there are many, the one of least norm."""
    if objective.is_quadratic:
        return least_squares(X, y, weights, objective.l2)
    span = row_space(X, objective.l2)
    if span is None:
        theta = newton(X, y, weights, objective, start)
    else:
        theta = newton(span.design, y, weights, objective, start @ span.basis) if X.any() else np.zeros(0)
        theta = None if theta is None else span.basis @ theta
    if theta is None:
        raise no_fit(X, objective)
    if isinstance(objective.loss, HuberLoss) and not has_firm_penalty(X, objective.l2):
        return _shortest_tie(X, y, weights, objective.loss, theta)
    return theta


def _shortest_tie(X: Array, y: Array, weights: Array, loss: HuberLoss, theta: Array) -> Array:
    """Outliers that pull equally in opposite ways leave a Huber fit free to slide, until one stops being one."""
    from scipy.linalg import null_space
    from scipy.optimize import nnls

    residuals = X @ theta - y
    outside = abs(residuals) > loss.threshold * (1 - ON_THRESHOLD)
    span = row_space(X[~outside], 0) if outside.any() else None
    if span is None or span.basis.shape[1] == len(theta):
        return theta
    free, signs = null_space(span.basis.T), np.sign(residuals[outside])
    held = theta - free @ (theta @ free)
    # The shortest slide with G·slide ≥ h is a least-distance problem, whose dual is nonnegative least squares.
    G = signs[:, None] * X[outside] @ free
    h = loss.threshold * (1 - 2 * ON_THRESHOLD) - signs * (X[outside] @ held - y[outside])
    forces, _ = nnls(np.vstack([G.T, h / loss.threshold]), np.append(np.zeros(free.shape[1]), 1))
    shorter = held + free @ np.linalg.lstsq(G[forces > 0], h[forces > 0])[0]
    before, after = (weights @ loss.value(y, X @ each) for each in (theta, shorter))
    return shorter if after <= before * (1 + 10 * ROUNDING) else theta


@np.errstate(all="ignore")
def newton(
    X: Array, y: Array, weights: Array, objective: Objective, theta: Array, tilt: Array | float = 0.0
) -> Array | None:
    """Minimise the loss and the l2 penalty, plus tilt·θ. None if the steps never shrink."""
    loss, l2, anchor = objective.loss, objective.l2, theta
    for count in range(MAX_STEPS):
        z = X @ theta
        gradient = (weights * loss.slope(y, z)) @ X + l2 * theta + tilt
        curvature = weights * loss.curvature(y, z)
        # With many samples a rough Hessian will do at first: in single precision, or from a point nearby.
        rough = count < ROUGH_STEPS and len(X) > ROUGH_SAMPLES * len(theta) and not loss.is_quadratic
        if count == 0 or not rough or np.linalg.norm(theta - anchor) > NEARBY * np.linalg.norm(theta):
            matrix, anchor = hessian(X, curvature, l2, np.float32 if rough else np.float64), theta
        step = solve_positive(matrix, -gradient)
        is_flat = step is None  # as when few residuals are within Huber's threshold
        if is_flat:
            step = solve_positive(hessian(X, curvature + FLAT_CURVATURE * weights, l2), -gradient)
        if step is None:
            return None
        shift = X @ step
        if not is_flat and (loss.is_quadratic or _is_last(step, theta, shift, z, y)):
            return theta + step
        length = _line_minimum(y, z, shift, weights, objective, (l2 * theta + tilt) @ step, step @ step)
        if length is None:
            break
        theta = theta + length * step
    # Along a flat stretch of Huber's loss the steps are rounding over next to nothing, and never shrink.
    balanced = abs(gradient) <= 10 * ROUNDING * (abs(weights * loss.slope(y, z)) @ abs(X))
    return theta if isinstance(loss, HuberLoss) and balanced.all() else None


def _is_last(step: Array, theta: Array, shift: Array, z: Array, y: Array) -> bool:
    """Small beside the predictions too, as the coefficient of a short column may dwarf the others."""
    moved = np.linalg.norm(shift)
    is_small = np.linalg.norm(step) <= LAST_STEP * np.linalg.norm(
        theta
    ) and moved <= LAST_STEP * np.linalg.norm(z)
    # A fit of zero has no relative accuracy.
    return bool(is_small or moved < ROUNDING * min(1, abs(y).max()) * len(y) ** 0.5)


def _line_minimum(
    y: Array, z: Array, shift: Array, weights: Array, objective: Objective, offset: float, square: float
) -> float | None:
    """The best length in (0, 1] for a step that moves the predictions by `shift`."""
    from scipy.optimize import brentq

    def descent(length: float) -> float:
        slopes = objective.loss.slope(y, z + length * shift)
        return float((weights * slopes) @ shift + offset + length * objective.l2 * square)

    if not descent(0) < 0:
        return None
    length = 1.0
    while not descent(length) <= 0:
        length /= 2
    if length == 1 or not np.isfinite(descent(2 * length)):
        return length
    return float(brentq(descent, length, 2 * length, xtol=1e-300, rtol=1e-10, disp=False)) if length else None
