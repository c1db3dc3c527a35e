"""A user's table as numbers. What cannot be read is refused by its column and row, and no row is dropped."""

from collections.abc import Collection, Hashable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from symboot.errors import InputError, suggestion
from symboot.fitting.losses import Array
from symboot.support.lines import listing

Table: TypeAlias = ArrayLike | pd.DataFrame
INTERCEPT = "(intercept)"
LARGEST = 1e50  # standard errors take fourth powers
LEVELS = 10, 1000  # a column of text may have one for every two rows, but that limit stays within these
_NUMBER_LIKE = r"[-+−($€£\s]*[.,]?\d[\d.,'’\s\u00a0\u202f]*(?:[eE][-+]?\d+)?[-%)$€£\s]*"


def as_frame(X: Table, flat_is_row: bool = False) -> pd.DataFrame:
    """Columns without names are called x0, x1, … A flat array is one column, or else one row."""
    if isinstance(X, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(X).rename(columns=str)
        if frame.columns.has_duplicates:
            raise InputError(f"two columns are called '{frame.columns[frame.columns.duplicated()][0]}'")
        return frame
    try:
        values = X.toarray() if sparse.issparse(X) else np.asarray(X)  # type: ignore[union-attr]
    except ValueError:
        raise InputError("the rows of a table must be equally long") from None
    values = np.where(X.mask, np.nan, values) if isinstance(X, np.ma.MaskedArray) else values
    if values.ndim == 1:
        values = values[None] if flat_is_row else values[:, None]
    if values.ndim != 2:
        raise InputError(
            f"expected a table with rows and columns, not {type(X).__name__} of shape {values.shape}"
        )
    return pd.DataFrame(values, columns=[f"x{j}" for j in range(values.shape[1])], copy=False)


def known(name: str, names: Collection[str]) -> str:
    if name not in names:
        hint = suggestion(name, names) or f", only {listing('column', names)}"
        raise InputError(f"there is no column '{name}'{hint}")
    return name


def split(X: Table, y: Table | str) -> tuple[pd.DataFrame, pd.Series]:
    """The covariates and the labels, which may be given as the name of a column."""
    frame = as_frame(X)
    if isinstance(y, str):
        frame, y = frame.drop(columns=known(y, frame.columns)), frame[y]
    if frame.shape[0] < 3 or frame.shape[1] < 1:
        raise InputError(f"at least 3 rows and 1 covariate are needed, not {len(frame)} and {frame.shape[1]}")
    labels, is_named = as_frame(y), isinstance(y, pd.DataFrame) or getattr(y, "name", None) is not None
    if labels.shape != (len(frame), 1):
        raise InputError(
            f"y must have one label for each of the {len(frame)} rows, not the shape {labels.shape}"
        )
    is_indexed = all(isinstance(each, pd.DataFrame | pd.Series) for each in (X, y))
    if is_indexed and not labels.index.equals(frame.index):
        odd = frame.index.symmetric_difference(labels.index, sort=False)
        fault = (
            f"only one of X and y has {listing('row', odd)}"
            if len(odd)
            else "X and y have their rows in different orders"
        )
        raise InputError(
            f"{fault}; align them, as with y.loc[X.index], or pair them by position with y.to_numpy()"
        )
    return frame, labels.iloc[:, 0].set_axis(frame.index).rename(labels.columns[0] if is_named else "y")


class Columns:
    """How a table becomes a matrix. A column of text gives a dummy for each of its levels but the first."""

    def __init__(self, frame: pd.DataFrame, intercept: bool) -> None:
        self.given = frame.columns
        self.levels = {name: levels for name in _not_numbers(frame) if (levels := _levels(frame[name]))}
        # Without an intercept, the first such column keeps all its levels to stand in for one.
        self.baselines = {
            name: levels[0] for name, levels in list(self.levels.items())[not intercept :] if len(levels) > 1
        }
        self.names = [
            f"{name}_{level}" if name in self.levels else name
            for name in self.given.tolist()
            for level in self.levels.get(name, [None])[name in self.baselines :]
        ]
        if (names := pd.Index([INTERCEPT] * intercept + self.names)).has_duplicates:
            raise InputError(
                f"two coefficients would be called '{names[names.duplicated()][0]}'; rename a column"
            )

    def matrix(self, frame: pd.DataFrame) -> Array:
        if not self.levels:
            return all_numbers(frame)
        return np.hstack([self._block(frame[name]) for name in self.given])

    def _block(self, column: pd.Series) -> Array:
        if column.name not in self.levels:
            return numbers(column)[:, None]
        codes = pd.Index(self.levels[column.name]).get_indexer(_present(column))
        refuse(column, codes < 0, "a level that the fit has not seen")
        return np.eye(len(self.levels[column.name]))[codes, int(column.name in self.baselines) :]


def points(
    given: Table | Mapping[str, object], names: pd.Index, default: float | None = None
) -> pd.DataFrame:
    """One point, or one in each row, with these columns. They go by their names if they have any."""
    if isinstance(given, pd.Series) and [str(given.name)] == list(names):
        given = given.to_frame()
    elif isinstance(given, Mapping | pd.Series):
        try:
            given = pd.DataFrame(
                given if any(map(pd.api.types.is_list_like, dict(given).values())) else [given]
            )
        except ValueError:
            raise InputError("the columns of a table must be equally long") from None
    if not isinstance(given, pd.DataFrame):
        frame = as_frame(given, flat_is_row=len(names) > 1)
        if frame.shape[1] != len(names):
            raise InputError(f"each row needs {len(names)} values, not {frame.shape[1]}")
        return frame.set_axis(names, axis=1)
    frame = as_frame(given)
    if default is None:
        return frame[[known(name, frame.columns) for name in names]]
    return frame[[known(name, names) for name in frame]].reindex(columns=names, fill_value=default)


def _not_numbers(frame: pd.DataFrame) -> list[str]:
    is_odd = [dtype.kind not in "biuf" for dtype in frame.dtypes.tolist()]
    return list(frame.columns[is_odd])


def _levels(column: pd.Series) -> list[Hashable]:
    """Empty for numbers, even if they are mistyped: those must not turn into dummies."""
    if column.dtype.kind in "mMc":
        raise InputError(
            f"column '{column.name}' is of type {column.dtype}; make it real numbers, or drop it"
        )
    if isinstance(_present(column).dtype, pd.CategoricalDtype):
        levels = list(column.cat.remove_unused_categories().cat.categories)
    elif column.dtype.kind in "biuf" or _is_mostly_numbers(column.astype(str)):
        return []
    else:
        levels = sorted(column.unique(), key=lambda level: (str(level).casefold(), str(level)))
    if len(levels) > np.clip(len(column) / 2, *LEVELS):
        raise InputError(
            f"column '{column.name}' has {len(levels)} different values in {len(column)} rows, such as"
            f" '{levels[0]}', which is too many for dummies; drop it, or make it numbers"
        )
    return levels


def _is_mostly_numbers(texts: pd.Series) -> bool:
    """Of the rows, or of the different texts."""
    counts = texts.value_counts()
    is_number = counts.index.str.fullmatch(_NUMBER_LIKE)
    return bool(max(is_number.mean(), np.average(is_number, weights=counts)) > 1 / 2)


def all_numbers(frame: pd.DataFrame) -> Array:
    if _not_numbers(frame):
        return np.column_stack([numbers(frame[name]) for name in frame])
    return _finite(frame)


def numbers(column: pd.Series) -> Array:
    if column.dtype.kind not in "biuf":
        values = pd.to_numeric(_present(column).astype(object), errors="coerce")
        hint = "; for labels of two classes, use the model logistic" * (column.nunique() == 2)
        wrong = values.isna() | (values.dtype.kind == "c")
        refuse(column, wrong, f"which is not a plain number like 1234.5{hint}")
        column = values
    return _finite(column.to_frame())[:, 0]


def signs(column: pd.Series, classes: ArrayLike | None = None) -> tuple[Array, Hashable]:
    """Two classes as ±1, and the one that is +1: the larger number, or the later word, as yes is to no."""
    found = _levels(column) or sorted(_present(column).unique())
    if len(found) != 2:
        raise InputError(f"column '{column.name}' must hold two classes, but has {listing('value', found)}")
    if classes is not None and set(found) != set(np.ravel(classes)):
        raise InputError(f"the estimator knows {listing('label', np.ravel(classes))}, which y does not hold")
    positive = found[1] if classes is None else np.ravel(classes)[1]
    return np.where(column == positive, 1.0, -1.0), positive


def _present(column: pd.Series) -> pd.Series:
    if (missing := column.isna()).any():
        raise InputError(
            f"column '{column.name}' has a missing value in {listing('row', column.index[missing])};"
            " fill it in, or remove the row"
        )
    return column


def _finite(frame: pd.DataFrame) -> Array:
    values = frame.to_numpy(float, na_value=np.nan)
    sizes = np.maximum(values.max(axis=0, initial=0), -values.min(axis=0, initial=0))
    for j in np.flatnonzero(~(sizes < LARGEST)):
        refuse(_present(frame.iloc[:, j]), abs(values[:, j]) >= LARGEST, f"and the limit is {LARGEST:g}")
    for name in frame.columns[(sizes > 0) & (sizes < 1 / LARGEST)]:
        raise InputError(f"column '{name}' is all below {1 / LARGEST:g}; rescale it")
    return values


def refuse(column: pd.Series, wrong: Array | pd.Series, reason: str) -> None:
    if wrong.any():
        row = int(np.argmax(wrong))
        raise InputError(
            f"column '{column.name}' has '{column.iloc[row]}' in row {column.index[row]}, {reason}"
        )
