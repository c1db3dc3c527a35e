"""A start for Newton's method from gradients alone, which is nearly the fit if the columns are little correlated.

A step takes 4nd operations, where a Hessian takes nd².
"""

import numpy as np

from symboot.fitting.losses import Array, Objective

MANY_COLUMNS = 100  # with fewer, Hessians are as cheap
CLOSE = 1e-5  # of the first gradient; single precision leaves a tenth of that
GRACE, SLOWEST = 4, 0.8  # after so many steps, the gradient must shrink by this much a step, on average


@np.errstate(all="ignore")
def descend(X: Array, y: Array, objective: Objective) -> Array | None:
    """By conjugate gradients, in single precision and on columns of unit length. None if that is slow."""
    (n, d), loss = X.shape, objective.loss
    if not MANY_COLUMNS <= d < n:
        return None
    z, theta, direction, last_gradient, last_size = np.zeros(n), np.zeros(d), np.zeros(d), 0.0, np.inf
    scales = (np.einsum("ij,ij->j", X, X) * loss.curvature(y, z).mean() + objective.l2) ** -0.5
    A, penalty = np.multiply(X, scales, out=np.empty(X.shape, np.float32)), objective.l2 * scales**2
    for count in range(GRACE + int(np.log(CLOSE) / np.log(SLOWEST))):
        gradient = loss.slope(y, z).astype(A.dtype) @ A + penalty * theta
        size = float(np.linalg.norm(gradient))
        if count == 0:
            first = size
        if size < CLOSE * first:
            return theta * scales
        if not size < first * SLOWEST ** (count - GRACE):
            break
        direction = max(gradient @ (gradient - last_gradient) / last_size**2, 0) * direction - gradient
        shift, last_gradient, last_size = A @ direction.astype(A.dtype), gradient, size
        # One Newton step along the line.
        length = -gradient @ direction / (loss.curvature(y, z) @ shift**2 + penalty @ direction**2)
        theta, z = theta + length * direction, z + length * shift
    return None
