"""The eigenvalues of a covariance that comes as numbers: an array, or a file of them."""

import csv
import itertools
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from symboot.errors import InputError
from symboot.support.remarks import remark, told

MAX_BYTES = 2 * 10**9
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
    return np.linalg.eigvalsh((matrix + matrix.T) / 2), np.linalg.norm(units, axis=1).max() * (
        len(matrix) > 2
    )


def read(path: Path) -> np.ndarray:
    """A .npy file, or a table as text, perhaps with a title and with names on its rows and columns."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is past the limit of {MAX_BYTES // 10**9} GB; give its eigenvalues")
        if path.suffix.lower() == ".npy":
            return np.load(path, allow_pickle=False)
        return _table(path.read_text(encoding="utf-8-sig"))
    except InputError:
        raise
    except OSError as error:
        raise InputError(error.strerror) from None
    except UnicodeDecodeError:
        raise InputError(
            "it is neither .npy nor UTF-8 text; save it as CSV with that encoding, or as .npy"
        ) from None
    except (ValueError, EOFError, csv.Error) as error:
        raise InputError(f"it is not an array of numbers: {error}") from None


def _value(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None


def _are_counted(cells: list[str]) -> bool:
    """Whether they are 0, 1, 2, ..., the names that pandas writes for want of others."""
    return [cell.strip() for cell in cells] == list(map(str, range(len(cells))))


def _table(text: str) -> np.ndarray:
    lines = ["" if line.lstrip().startswith("# ") else line.rstrip() for line in text.splitlines()]
    last = next((line for line in reversed(lines) if any(map(str.isdigit, line))), "")
    delimiter = next((mark for mark in ";\t,|" if mark in last), " ")
    rows, is_named = {}, False
    for number, row in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), start=1):
        if cells := [*itertools.dropwhile(lambda cell: not cell.strip(), reversed(row))][::-1]:
            rows[number] = cells
    while rows and all(_value(cell) is None for cell in rows[min(rows)]):  # a title, or names
        words = rows.pop(top := min(rows))
        is_named = not words[0].strip()
        if len(words) == len(rows.get(top + 1, ())) == len(rows.get(top + 2, ())):
            break  # those were names, so any more text stands where a number should
    if not rows:
        raise InputError("it has no numbers")
    first, *rest = rows.values()
    if first == ["0"] and rest and not any(row[0].strip().isdigit() for row in rest):
        raise InputError(
            f"line {min(rows)} is 0, which may be a heading; delete it, or write 0.0 for an eigenvalue"
        )
    has_corner = bool(rest) and not first[0].strip() and all(row[0].strip() for row in rest)
    if has_corner or (len(first) == len(rest) > 1 and _are_counted(first)):
        del rows[min(rows)]
    names, width = [row[0] for row in rows.values()], len(rows[min(rows)])
    is_named |= has_corner or all(_value(name) is None for name in names)
    is_named |= width - 1 == len(names) > 1 and _are_counted(names)
    for number, row in rows.items():
        if len(row) != width:
            raise InputError(f"line {number} has a length of {len(row)}, and line {min(rows)} of {width}")
        if wrong := [cell for cell in row[is_named:] if _value(cell) is None]:
            raise InputError(f"line {number} has '{wrong[0][:40]}', which is not a number")
    return np.array([list(map(_value, row[is_named:])) for row in rows.values()])
