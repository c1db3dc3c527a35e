"""A user's table as numbers. What cannot be read is refused by its column and row, and no row is dropped."""

from collections.abc import Hashable
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from symboot.errors import InputError, suggestion
from symboot.fitting.losses import Array
from symboot.support.lines import listing

Table: TypeAlias = ArrayLike | pd.DataFrame
LARGEST = 1e50  # standard errors take fourth powers
FEW_LEVELS = 10  # so many may be a category, however few the rows
_NUMBER_LIKE = r"[-+−($€£\s]*[.,]?\d[\d.,'’\s\u00a0\u202f]*(?:[eE][-+]?\d+)?[-%)$€£\s]*"


def as_frame(X: Table, what: str = "X") -> pd.DataFrame:
    """Columns without names are called x0, x1, …"""
    if isinstance(X, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(X).rename(columns=str)
        if frame.columns.has_duplicates:
            raise InputError(f"two columns are called '{frame.columns[frame.columns.duplicated()][0]}'")
        return frame
    try:
        values = X.toarray() if sparse.issparse(X) else np.asarray(X)  # type: ignore[union-attr]
    except ValueError:
        raise InputError(f"the rows of {what} must be equally long") from None
    if values.ndim != 2:
        raise InputError(f"{what} must have rows and columns, not the shape {values.shape}")
    values = np.where(X.mask, np.nan, values) if isinstance(X, np.ma.MaskedArray) else values
    return pd.DataFrame(values, columns=[f"x{j}" for j in range(values.shape[1])], copy=False)


def column_of(frame: pd.DataFrame, name: str) -> pd.Series:
    if name not in frame:
        hint = suggestion(name, frame.columns) or f", only {listing('column', frame.columns)}"
        raise InputError(f"there is no column '{name}'{hint}")
    return frame[name]


def split(X: Table, y: Table | str) -> tuple[pd.DataFrame, pd.Series]:
    """The covariates and the labels, which may be given as the name of a column."""
    frame = as_frame(X)
    if isinstance(y, str):
        frame, y = frame.drop(columns=y, errors="ignore"), column_of(frame, y)
    if frame.shape[0] < 3 or frame.shape[1] < 1:
        raise InputError(f"at least 3 rows and 1 covariate are needed, not {len(frame)} and {frame.shape[1]}")
    if np.shape(y) not in ((len(frame),), (len(frame), 1)):
        raise InputError(
            f"y must have one label for each of the {len(frame)} rows, not the shape {np.shape(y)}"
        )
    if not isinstance(y, pd.Series | pd.DataFrame):
        return frame, as_frame(np.reshape(y, (-1, 1))).set_axis(frame.index)["x0"].rename("y")
    labels = y.squeeze()
    if isinstance(X, pd.DataFrame) and not y.index.equals(X.index) and y.index.isin(X.index).all():
        raise InputError("X and y have their rows in different orders; pass y.loc[X.index]")
    return frame, labels.set_axis(frame.index).rename("y" if labels.name is None else labels.name)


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
        if len(set(self.names)) < len(self.names):
            repeated = next(name for name in self.names if self.names.count(name) > 1)
            raise InputError(f"a dummy and another column are both called '{repeated}'; rename one")

    def matrix(self, frame: pd.DataFrame) -> Array:
        if not len(_not_numbers(frame)) and not self.levels:
            return _finite(frame)
        return np.hstack([self._block(frame[name]) for name in self.given])

    def _block(self, column: pd.Series) -> Array:
        if column.name not in self.levels:
            return numbers(column)[:, None]
        codes = pd.Index(self.levels[column.name]).get_indexer(_present(column))
        refuse(column, codes < 0, "a level that the fit has not seen")
        return 1.0 * (
            codes[:, None] == np.arange(column.name in self.baselines, len(self.levels[column.name]))
        )

    def new_points(self, X: Table) -> Array:
        """A frame is read by its names, and anything else by position."""
        X = X.to_frame().T if isinstance(X, pd.Series) else X
        frame = as_frame([X] if np.ndim(X) == 1 else X)
        if isinstance(X, pd.DataFrame):
            return self.matrix(pd.concat([column_of(frame, name) for name in self.given], axis=1))
        if frame.shape[1] != len(self.given):
            raise InputError(f"new points need {len(self.given)} columns, not {frame.shape[1]}")
        return self.matrix(frame.set_axis(self.given, axis=1))


def _not_numbers(frame: pd.DataFrame) -> list[str]:
    is_odd = [dtype.kind not in "biuf" for dtype in frame.dtypes.tolist()]
    return list(frame.columns[is_odd])


def _levels(column: pd.Series) -> list[Hashable]:
    """None for numbers, even if they are mistyped: those must not turn into dummies."""
    if isinstance(_present(column).dtype, pd.CategoricalDtype):
        return list(column.cat.remove_unused_categories().cat.categories)
    if column.dtype.kind in "mMc":
        raise InputError(
            f"column '{column.name}' is of type {column.dtype}; make it real numbers, or drop it"
        )
    if column.dtype.kind in "biuf" or column.astype(str).str.fullmatch(_NUMBER_LIKE).mean() > 1 / 2:
        return []
    levels = sorted(column.unique(), key=lambda level: (str(level).casefold(), str(level)))
    if len(levels) > max(FEW_LEVELS, len(column) / 2):
        raise InputError(
            f"column '{column.name}' has {len(levels)} different texts in {len(column)} rows, such as"
            f" '{levels[0]}', which is too many for dummies; drop it, or make it numbers"
        )
    return levels


def numbers(column: pd.Series) -> Array:
    values = pd.to_numeric(_present(column), errors="coerce")
    refuse(column, values.isna(), "which is not a plain number such as 1234.5")
    return _finite(values.to_frame())[:, 0]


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
    return values


def refuse(column: pd.Series, wrong: Array | pd.Series, reason: str) -> None:
    if wrong.any():
        row = int(np.argmax(wrong))
        raise InputError(
            f"column '{column.name}' has '{column.iloc[row]}' in row {column.index[row]}, {reason}"
        )
