"""Estimates with their standard errors, intervals and p-values."""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from symboot.diagnosis.data import INTERCEPT
from symboot.diagnosis.plot import draw
from symboot.errors import InputError
from symboot.fitting.influence import Spread
from symboot.fitting.losses import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Column: TypeAlias = Array | pd.Series
"""A series if the data came with names, and otherwise an array."""


class Interval(NamedTuple):
    low: Column
    high: Column


class Estimates:
    """Where the data cannot tell, the interval is the whole line, and `dof` and `pvalues` are nan."""

    def __init__(self, values: Array, spread: Spread, index: pd.Index | None = None) -> None:
        self._values, self._spread, self._index = values, spread, index
        self.estimate, self.stderr, self.dof = map(self._named, (values, spread.stderr, spread.dof))

    def _named(self, values: Array) -> Column:
        return values.copy() if self._index is None else pd.Series(values, self._index)

    def interval(self, level: float = 0.95) -> Interval:
        """The low ends and the high ends of intervals that each cover with probability `level`."""
        if not (isinstance(level, numbers.Real) and 0 < level < 1):
            raise InputError(f"the level must be between 0 and 1, such as 0.95, not {level}")
        (stderr, dof, floor), quantile = self._spread, (1 + level) / 2
        reach = np.maximum(stdtrit(dof, quantile) * stderr, ndtri(quantile) * floor)
        reach[np.isnan(reach)] = np.inf
        return Interval(self._named(self._values - reach), self._named(self._values + reach))

    @property
    @np.errstate(invalid="ignore", divide="ignore")
    def pvalues(self) -> Column:
        """Two-sided: 1 − the level at which the interval just reaches zero."""
        (stderr, dof, floor), distance = self._spread, -abs(self._values)
        return self._named(2 * np.maximum(stdtr(dof, distance / stderr), ndtr(distance / floor)))

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """The columns estimate, stderr, low and high."""
        return pd.DataFrame(
            {"estimate": self.estimate, "stderr": self.stderr} | self.interval(level)._asdict()
        )

    def __repr__(self) -> str:
        return repr(self.to_frame())


class Coefficients(Estimates):
    """One estimate for each column of X, and the intercept apart. Without one, that is 0 ± 0."""

    def __init__(self, values: Array, spread: Spread, names: list[str], named: bool, intercept: bool) -> None:
        """The arrays start with the intercept's entry. `named` says whether the names are the user's."""
        super().__init__(values[1:], Spread(*(x[1:] for x in spread)), pd.Index(names) if named else None)
        self.coefficients, self.names = self.estimate, names
        self.intercept, self.intercept_stderr = (
            float(values[0]),
            float(spread.stderr[0]) if intercept else 0.0,
        )
        self._whole, self._first = (values, spread), int(not intercept)

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """The columns estimate, stderr, low and high, with a row for the intercept and each coefficient."""
        return self._with_intercept().to_frame(level).iloc[self._first :]

    def _with_intercept(self) -> Estimates:
        return Estimates(*self._whole, pd.Index([INTERCEPT, *self.names], name="name"))

    def plot(self, level: float = 0.95, *, ax: Axes | None = None) -> Axes:
        """Draw each coefficient with its interval at `level`, on `ax` or new axes, and return the axes."""
        low, high = map(np.asarray, self.interval(level))
        return draw(ax, self.names, self._values, low, high, level)
