"""A quantity as a function of one parameter, with nan where it has no value.

A minimum may be a zero, which has no relative accuracy, or a dip far smaller than the value itself. So a
curve can be magnified: measured from one of its values, as finely as its engine can at little cost.
"""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

import mpmath
import numpy as np
import sympy as sp

from symboot.engines.choice import engine_for
from symboot.errors import InputError, NoAnswerError, SymbootError
from symboot.language.points import grid_for
from symboot.language.question import Question
from symboot.problem.calculus import awaited
from symboot.problem.grid import Failures, Grid
from symboot.problem.parameters import Point, exact
from symboot.solvers.minimum import FINE, argmin, brent
from symboot.support.remarks import silence

Array = np.ndarray
Evaluator = Callable[[Sequence[Question], Grid, int | None, Failures], list[Array]]
SPOILT = 100  # times the noise: a value this near the lowest is computed anew when the curve is magnified


class Effort(NamedTuple):
    """How much of a search an engine can afford. Lengths are in decades."""

    per_decade: int
    dense: int
    """The scan has `per_decade` points this far either side of 1, and fewer beyond."""
    first: int
    farthest: int
    """The scan reaches `first` at once, and `farthest`, a `stride` at a time, while the curve falls."""
    stride: int
    approach: Array
    """The relative distances at which a threshold or an upper end is approached."""
    dips: int
    doubts: tuple[float, ...]
    """The relative distances from a zero at which to look for signs that confirm it."""


class Curve(ABC):
    effort: ClassVar[Effort]
    base: float | mpmath.mpf = 0.0
    """What the values are measured from."""

    def __init__(self, quantity: Question, over: str, point: Point, evaluator: Evaluator) -> None:
        """The `evaluator` is handed in, since a curve may hold searches of its own."""
        self.quantity, self.over, self.point, self._evaluator = quantity, over, point, evaluator
        self.failure: SymbootError = NoAnswerError(f"{quantity} is infinite or zero for every {over}")

    @functools.cached_property
    def slope(self) -> Curve:
        return type(self)(self.quantity.diff(self.over), self.over, self.point, self._evaluator)

    def _grid(self, x: Array | float | sp.Expr) -> Grid:
        return grid_for([self.quantity], {**self.point, self.over: x})

    def _evaluate(
        self, quantity: Question, scan: Array, digits: int | None = None, is_rough: bool = False
    ) -> Array:
        failures: list[NoAnswerError] = []
        try:
            grid = self._grid(scan if len(scan) > 1 else float(scan[0]))
            with silence():
                if is_rough and not awaited(quantity.formula):
                    values = engine_for(quantity.model.problem).rough_values(quantity.formula, grid, failures)
                else:
                    (values,) = self._evaluator([quantity], grid, digits, failures)
        except InputError as error:  # x breaks a constraint
            self.failure = error
            if len(scan) == 1:
                return scan * math.nan
            halves = np.array_split(scan, 2)
            return np.concatenate([self._evaluate(quantity, half, digits, is_rough) for half in halves])
        self.failure = failures[len(failures) // 2] if failures else self.failure
        return values

    def signed(self, scan: Array) -> Array:
        """Values that have the right signs, and perhaps few digits."""
        return self._evaluate(self.quantity, scan, is_rough=True)

    def precise(self, x: sp.Float, offset: sp.Expr, digits: int) -> sp.Float:
        """To that many digits of the `offset`."""
        (column,) = self._evaluator([self.quantity + offset], self._grid(sp.Rational(x)), digits, None)
        return sp.Float(column[0], digits) - offset

    def value(self, x: float) -> float:
        """As `evaluate` gives it, however the curve is magnified."""
        return float(self._evaluate(self.quantity, np.array([x]))[0])

    @abstractmethod
    def __call__(self, scan: Array) -> Array: ...

    @abstractmethod
    def noise(self, values: Array) -> Array:
        """How far another value must be from each of these to be ranked against it."""

    @abstractmethod
    def magnified(self, scan: Array, values: Array) -> Array:
        """`values` again, measured from the lowest, as all later ones will be."""

    @abstractmethod
    def bottom(self, scan: Array, values: Array) -> tuple[float, float]:
        """The minimum of the dip that two or three points bracket, and the curve there."""

    @abstractmethod
    def ends_at(self, x: float, beyond: float) -> bool:
        """Whether x, the lowest point, is only the last before `beyond` that can be computed."""


class ExactCurve(Curve):
    """Closed forms take arrays, and give any number of digits."""

    effort = Effort(16, 4, 8, 24, 16, np.geomspace(1e-12, 0.9, 73), dips=8, doubts=(1e-15, 1e-12))
    DIGITS = 70  # a dip at 1e±24 is as shallow as the square of that

    _is_magnified = False

    def _precise(self, scan: Array) -> Array:
        return self._evaluate(self.quantity, scan, self.DIGITS)

    def __call__(self, scan: Array) -> Array:
        if not self._is_magnified:
            return np.asarray(self._evaluate(self.quantity, scan))
        return np.array([value - self.base for value in self._precise(scan)], dtype=float)

    def noise(self, values: Array) -> Array:
        rounding = 10 * engine_for(self.quantity.model.problem).accuracy(self.quantity.formula)
        return rounding * abs(values) + abs(float(self.base)) * 10.0 ** (2 - self.DIGITS)

    def magnified(self, scan: Array, values: Array) -> Array:
        shifted = values - np.nanmin(values)
        cancelled = np.isfinite(values) & (shifted <= SPOILT * self.noise(values))
        precise = self._precise(scan[cancelled])
        self.base, self._is_magnified = min(precise), True
        shifted[cancelled] = precise - self.base
        return shifted

    def bottom(self, scan: Array, values: Array) -> tuple[float, float]:
        level = self._precise(scan[[np.nanargmin(values)]])[0]

        def height(x: float) -> float:
            return float(np.fmin(float(self._precise(np.array([x]))[0] - level), math.inf))

        x, _ = brent(height, scan[0], scan[-1], FINE * np.ptp(scan) / 10)
        return x, float(self(np.array([x]))[0])

    def ends_at(self, x: float, beyond: float) -> bool:
        return math.isclose(x, beyond, rel_tol=10 * self.effort.approach[0])


class SolvedCurve(Curve):
    """Each point costs a fixed point, and is asked for only to the accuracy that `_size` calls for."""

    APPROACH = np.array([0.003, 0.02, 0.06, 0.15, 0.3])
    effort = Effort(4, 2, 3, 6, 1, APPROACH, dips=3, doubts=(1e-11, 1e-9, 1e-7, 1e-5, 1e-3))
    NOISE = 1e-7  # relative to the size
    DEEPEST_DIP = 1000  # a dip nearer to zero than this part of the size is not resolved relative to itself
    MAGNIFICATION = 3e-5  # any finer, and floats would give way to Arb

    _size = math.nan

    def _at(self, x: float, size: float) -> float:
        offset = exact(float(f"{2 * size:.1g}"))
        lifted = self.quantity + (offset - exact(self.base))
        return float(self._evaluate(lifted, np.array([x]))[0]) - float(offset)

    def __call__(self, scan: Array) -> Array:
        if math.isnan(self._size):
            sizes = (abs(self.value(float(scan[len(scan) * k // 4]))) for k in (1, 2))
            self._size = min((size for size in sizes if 0 < size < math.inf), default=0.0)
        return np.array([self._at(x, self._size) for x in scan])

    def noise(self, values: Array) -> Array:
        return self.NOISE * (self._size + abs(values))

    def magnified(self, scan: Array, values: Array) -> Array:
        self.base = float(np.nanmin(values))
        shifted = values - self.base
        cancelled = np.isfinite(values) & (shifted <= SPOILT * self.noise(values))
        self._size = max(abs(self.base), self.NOISE * self._size) * self.MAGNIFICATION
        shifted[cancelled] = self(scan[cancelled])
        return shifted

    def bottom(self, scan: Array, values: Array) -> tuple[float, float]:
        known = values[np.isfinite(values)]
        size = max(abs(known).max(), self._size / (1 if self.base else self.DEEPEST_DIP))

        def height(x: float) -> float:
            return float(np.fmin(self._at(x, size), math.inf))

        if scan[0] <= 0:
            return brent(height, scan[0], scan[-1], FINE * np.ptp(scan))
        x = argmin(height, scan, np.fmin(values, math.inf))
        if self.base and x not in scan:  # keep only the digits that rounding has left
            digits = int(math.log10(1 + np.ptp(known) / abs(1e-15 * self.base)) / 2)
            x = float(np.clip(float(f"{x:.{max(1, digits)}e}"), scan[0], scan[-1]))
        return x, height(x)

    def ends_at(self, x: float, beyond: float) -> bool:
        return math.isnan(self.value(x + (beyond - x) / 100))
