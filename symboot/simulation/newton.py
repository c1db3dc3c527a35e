"""One smooth fit, to ten digits or more: least squares in one solve, anything else by Newton's method."""

import numpy as np

from symboot.errors import NoAnswerError
from symboot.simulation.losses import Array, Objective, Square

MAX_STEPS = 300
ROUGH_STEPS = 10
NEARBY = 0.01
LAST_STEP = 1e-8  # relative to θ; such a step leaves a hundredth of itself at most, and usually rounding


def no_fit(X: Array, objective: Objective) -> NoAnswerError:
    n, d = X.shape
    if objective.l2 or objective.l1:
        return NoAnswerError(
            f"a fit on {n} samples did not converge, or is not unique; try a larger lam or d"
        )
    return NoAnswerError(
        f"no unpenalised fit exists on a draw of {n} distinct samples of rank {min(n, d)}, as happens when"
        " they are separable; give lam > 0, or a larger alpha"
    )


def hessian(X: Array, curvature: Array, l2: float, precision: type = np.float64) -> Array:
    scaled = np.multiply(X, np.sqrt(curvature)[:, None], dtype=precision)
    matrix = (scaled.T @ scaled).astype(float, copy=False)
    matrix.flat[:: len(matrix) + 1] += l2
    return matrix


def solve_positive(matrix: Array, right: Array) -> Array | None:
    """matrix⁻¹·right, or None if the matrix is not positive definite in floats."""
    from scipy.linalg.lapack import dposv

    _, solution, failed = dposv(matrix.T, right, lower=True)
    return None if failed or not np.isfinite(solution).all() else solution


def inverse_root(matrix: Array) -> Array | None:
    """R with RᵀR = matrix⁻¹, or None if the matrix is not positive definite in floats."""
    from scipy.linalg.lapack import dpotrf, dtrtri

    factor, failed = dpotrf(matrix.T, lower=True)
    return None if failed else dtrtri(factor, lower=True, overwrite_c=True)[0]


def row_space(X: Array) -> tuple[Array, Array]:
    """A square design and a basis with X = design·basisᵀ. With n < d a ridge fit lies in that basis."""
    basis, triangle = np.linalg.qr(X.T)
    return np.ascontiguousarray(triangle.T), basis


def least_squares(X: Array, y: Array, weights: Array, l2: float) -> Array:
    """The ridge fit of y, or of each row of y; at l2 = 0, the one of least norm."""
    n, d = X.shape
    root = np.sqrt(weights)
    A, targets = X * root[:, None], (y * root).T
    if l2 > 0:
        gram = A.T @ A if n > d else A @ A.T
        gram.flat[:: len(gram) + 1] += l2
        solution = solve_positive(gram, A.T @ targets if n > d else targets)
        if solution is not None:
            return solution.T if n > d else solution.T @ A
    from scipy.linalg import lstsq

    return lstsq(A, targets, cond=1e-13, lapack_driver="gelsy")[0].T


def smooth_fit(X: Array, y: Array, weights: Array, objective: Objective, start: Array) -> Array:
    """The minimiser, for positive weights; where there are many, the one of least norm."""
    if objective.is_quadratic:
        return least_squares(X, y, weights, objective.l2)
    if len(X) >= X.shape[1]:
        theta = newton(X, y, weights, objective, start)
    else:
        design, basis = row_space(X)
        theta = newton(design, y, weights, objective, start @ basis)
        theta = None if theta is None else basis @ theta
    if theta is None:
        raise no_fit(X, objective)
    return theta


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
        rough = count < ROUGH_STEPS and len(X) > 3 * len(theta) and not isinstance(loss, Square)
        if count == 0 or not rough or np.linalg.norm(theta - anchor) > NEARBY * np.linalg.norm(theta):
            matrix, anchor = hessian(X, curvature, l2, np.float32 if rough else np.float64), theta
        step = solve_positive(matrix, -gradient)
        if step is None:  # flat directions, as when few residuals are within Huber's threshold
            step = solve_positive(hessian(X, curvature + 1e-6 * weights, l2), -gradient)
            if step is None:
                return None
        elif isinstance(loss, Square) or np.linalg.norm(step) <= LAST_STEP * np.linalg.norm(theta):
            return theta + step
        length = _line_minimum(y, z, X @ step, weights, objective, (l2 * theta + tilt) @ step, step @ step)
        if length is None:
            return None
        theta = theta + length * step
    return None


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
