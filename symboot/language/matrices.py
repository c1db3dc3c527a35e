"""The eigenvalues of a covariance that comes as an array of numbers."""

import numpy as np
from numpy.typing import ArrayLike

from symboot.errors import InputError
from symboot.support.remarks import remark, told

MAX_MATRIX, MAX_EIGENVALUES = 20_000, 10**7  # rows; the eigenvalues of the largest matrix take a few minutes
ROUNDING = 1e-6  # of the largest entry or eigenvalue: what single precision may leave
DECIMALS = range(2, 9)  # a matrix that was written with so many has lost the rest
HARMLESS = 1e-12  # of the largest eigenvalue: what double precision may leave


def eigenvalues(given: ArrayLike) -> list[float]:
    """Of a matrix, or as they are listed. What only rounding tells from zero is zero."""
    try:
        array = np.asarray(given)
        precision = float(np.finfo(array.dtype).eps) if array.dtype.kind == "f" else 0.0
        array = array.astype(float, casting="unsafe" if array.dtype == object else "same_kind")
    except (TypeError, ValueError):
        raise InputError("a covariance must hold real numbers, in rows of the same length") from None
    if array.ndim not in (1, 2) or array.size == 0:
        raise InputError(
            f"a covariance is a square matrix or a list of eigenvalues, not of shape {array.shape}"
        )
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0]
        where = ", column ".join(map(str, place + 1))
        raise InputError(f"a covariance must be finite, but has {array[tuple(place)]} in row {where}")
    is_matrix = array.ndim == 2 and min(array.shape) > 1
    if is_matrix and len({*array.shape}) > 1:
        raise InputError(
            f"a covariance matrix must be square, not {len(array)} by {array.shape[1]}; for data X, give numpy.cov(X.T)"
        )
    if max(array.shape) > (limit := MAX_MATRIX if is_matrix else MAX_EIGENVALUES):
        raise InputError(f"the covariance has {max(array.shape):,} rows, and the limit is {limit:,}")
    values, slack = _of_matrix(array, precision) if is_matrix else (array.ravel(), 0.0)
    least, largest = values.min(), abs(values).max()
    if least < -max(slack, ROUNDING * largest):
        if is_matrix:
            raise InputError(
                f"the covariance is not positive semi-definite: it has the negative eigenvalue {least:.3g},"
                " which is more than rounding explains"
            )
        raise InputError(f"an eigenvalue must not be negative, and one is {least:.3g}")
    noise = max(-2 * least, is_matrix * len(values) ** 0.5 * np.finfo(float).eps * largest)
    if noise > HARMLESS * largest:
        with told():
            remark(
                f"rounding hides {np.sum(values <= noise):,} of the covariance's {len(values):,} eigenvalues, those"
                f" below {noise:.2g}, and they are taken as zero. If they are not, results are wrong unless lam is"
                " well above alpha times that; give more digits"
            )
    return np.where(values > noise, values, 0.0).tolist()


def _last_place(numbers: np.ndarray) -> float:
    """The unit that they were all rounded to; 0 if they have so few or so many decimals as to be exact."""
    fits = (k for k in range(DECIMALS.stop) if np.allclose(numbers.round(k), numbers, rtol=1e-14, atol=0))
    return 10.0**-decimals if (decimals := next(fits, 0)) in DECIMALS else 0.0


def _of_matrix(matrix: np.ndarray, precision: float) -> tuple[np.ndarray, float]:
    """With how far its eigenvalues may have moved when it was stored, or written with few decimals or digits."""
    sizes, gaps, i = abs(matrix), abs(matrix - matrix.T), matrix.diagonal().argmin()
    if matrix[i, i] < -HARMLESS * sizes.max():
        raise InputError(
            f"the covariance is not positive semi-definite: row {i + 1} has the variance {matrix[i, i]:.3g}"
        )
    scales = 10.0 ** np.floor(np.log10(np.where(sizes, sizes, 1)))
    units = np.maximum(_last_place(matrix), sizes * max(precision, _last_place(matrix / scales)))
    if gaps.max() > max(min(1.5 * units.max(), 1e-3 * sizes.max()), ROUNDING * sizes.max()):
        i, j = np.unravel_index(gaps.argmax(), gaps.shape)
        raise InputError(
            f"a covariance matrix must be symmetric, but row {i + 1}, column {j + 1} is {matrix[i, j]:.7g}"
            f" and row {j + 1}, column {i + 1} is {matrix[j, i]:.7g}"
        )
    slack = np.linalg.norm(units, axis=1).max() if len(matrix) > 2 else 0.0
    return np.linalg.eigvalsh((matrix + matrix.T) / 2), slack
