"""Weighted ridge fits in the space of samples, for resamples that keep about as many as there are features.

Those are too ill conditioned for conjugate gradients. With K = XXᵀ, formed once, a fit is θ = Xᵀa, where
(K + l2/p)·a = y on its kept samples. That is factorised in single precision, and refined in double.
"""

import numpy as np

from symboot.fitting.losses import Array

MOST_SAMPLES = 3  # times d, so that K takes about as much memory as X
MAX_REFINEMENTS = 6  # each gains five digits, less those of the condition number
ITERATIONS = 8  # of conjugate gradients, per root of the condition number
OVERHEAD = 170  # of a factorisation, in operations for each entry


@np.errstate(all="ignore")
def is_quicker(X: Array, weights: Array, l2: float) -> bool:
    """Than a `Batch`, for these rows of weights, if the features are about independent."""
    (n, d), kept = X.shape, np.count_nonzero(weights, axis=1)
    if n > MOST_SAMPLES * d or not (l2 and kept.all()):
        return False
    flattest = (np.sqrt(kept / d) - 1).clip(0) ** 2 + l2 * n / np.einsum("ij,ij", X, X)  # Marchenko–Pastur
    condition = np.fmin(4 / flattest, weights.max(axis=1) / weights.min(axis=1))
    # A few changed weights are a few eigenvalues, which take an iteration in each of about three steps.
    iterations = np.minimum(ITERATIONS * np.sqrt(condition), 3 * np.count_nonzero(weights != 1, axis=1))
    return bool(np.sum(kept**2 * (kept / 2 + OVERHEAD)) < iterations.sum() * 4 * n * min(n, d))


class Kernel:
    @np.errstate(all="ignore")
    def __init__(self, X: Array, l2: float) -> None:
        single = X.astype(np.float32)
        self._X, self._l2, self._gram = X, l2, single @ single.T

    @np.errstate(all="ignore")
    def fit(self, y: Array, weights: Array, tolerance: float) -> Array | None:
        """Within `tolerance` of the minimiser, relative to its norm; None if single precision is too coarse."""
        from scipy.linalg.blas import strsv
        from scipy.linalg.lapack import spotrf

        X, kept = self._X, np.flatnonzero(weights)
        matrix, ridge = self._gram[kept].T[kept], self._l2 / weights[kept]
        matrix.flat[:: len(kept) + 1] += ridge
        factor, failed = spotrf(matrix.T, clean=False, overwrite_a=True)
        a, residual = np.zeros(len(X)), y[kept]
        for _ in range(0 if failed else MAX_REFINEMENTS):
            a[kept] += strsv(factor, strsv(factor, residual, trans=1))
            theta = a @ X
            residual = (y - X @ theta)[kept] - ridge * a[kept]
            # θ is off by the fit of these residuals, which is no longer than ‖residual/√ridge‖/2.
            if residual @ (residual / ridge) < 4 * tolerance**2 * (theta @ theta) < np.inf:
                return theta
        return None
