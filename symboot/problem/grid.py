"""The points at which numbers are wanted: checked once, held as floats, and exact on demand."""

import contextlib
import copy
import math
from collections.abc import Iterator, Mapping
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from numpy.typing import NDArray

from symboot.algebra.twofold import Twofold
from symboot.errors import InputError, NoAnswerError
from symboot.problem.parameters import REAL, Domain, exact, substitute

Floats = NDArray[np.float64]
Column = np.ndarray
"""A value for each point of a grid, in a flat array: floats, or mpmath numbers."""

Failures = list[NoAnswerError] | None
"""Where to note why a point has no answer, which is then nan. With None, the first such point raises."""

MAX_POINTS = 20_000_000


class Grid:
    """Parameter values broadcast to `shape` and flattened, so that a point is an index below `size`.

    A value is a number, an array of numbers, or a SymPy expression in the other parameters.
    """

    def __init__(
        self, values: Mapping[str, float | sp.Expr | np.ndarray], domains: Mapping[str, Domain]
    ) -> None:
        self._given: dict[str, float | sp.Expr | np.ndarray] = {}
        self._derived: dict[str, sp.Expr] = {}
        self.floats: dict[str, Any] = {}
        """Each parameter as a float, or as a flat array if it varies."""
        arrays = {}
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                arrays[name] = value
            elif isinstance(value, sp.Expr) and value.free_symbols:
                self._derived[name] = value
            else:
                self._given[name], self.floats[name] = value, _to_float(name, value)
        self.shape: tuple[int, ...] = _common_shape(arrays) if arrays else ()
        self.size = math.prod(self.shape)
        for name, array in arrays.items():
            self._given[name] = flat = np.broadcast_to(array, self.shape).ravel()
            self.floats[name] = flat.astype(float, copy=False)
        for name, value in self._derived.items():
            self.floats[name] = self._derive(name, value)
        for name, value in self.floats.items():
            self._check(name, value, domains.get(name, REAL))

    @property
    def has_offset(self) -> bool:
        return "offset" in self.floats and bool(np.any(self.floats["offset"]))

    def part(self, indices: NDArray[np.intp]) -> "Grid":
        part = copy.copy(self)
        part.size, part.shape = len(indices), indices.shape
        part._given, part.floats = (
            {name: x[indices] if isinstance(x, np.ndarray) else x for name, x in values.items()}
            for values in (self._given, self.floats)
        )
        return part

    def float_point(self, index: int) -> dict[str, float]:
        return {name: x if isinstance(x, float) else float(x[index]) for name, x in self.floats.items()}

    def exact_point(self, index: int) -> dict[str, sp.Expr]:
        """The point as the user meant it: a float stands for the decimal that it prints as."""
        given = self._given.items()
        point = {name: exact(x[index] if isinstance(x, np.ndarray) else x, name) for name, x in given}
        return point | {name: substitute(value, point) for name, value in self._derived.items()}

    def twofold_points(self, indices: np.ndarray) -> dict[str, Twofold]:
        """`exact_point` at all of them, to 30 digits."""

        def column(name: str) -> Twofold:
            if isinstance(self.floats[name], float):
                return Twofold.of(self.exact_point(0)[name])
            if self._given.get(name) is self.floats[name]:
                return Twofold.meant_by(self.floats[name][indices])
            return Twofold.of(np.array([self.exact_point(index)[name] for index in indices]))

        return {name: column(name) for name in self.floats}

    def require(self, meaning: str, expr: sp.Expr, domain: Domain) -> None:
        self._check(meaning, self._derive(meaning, expr), domain)

    def _derive(self, name: str, value: sp.Expr) -> float | Floats:
        def exactly(index: int) -> float:
            return _to_float(name, exact(substitute(value, self.exact_point(index)), name))

        symbols = list(value.free_symbols)
        if all(isinstance(self.floats[symbol.name], float) for symbol in symbols):
            return exactly(0)
        # Floats serve only where nothing can cancel.
        if value.atoms(sp.Function) or not all(
            term.is_nonnegative for s in value.atoms(sp.Add) for term in s.args
        ):
            return np.array(list(map(exactly, range(self.size))))
        with np.errstate(all="ignore"):
            return sp.lambdify(symbols, value, "numpy", dummify=True)(*(self.floats[s.name] for s in symbols))

    def _check(self, name: str, value: float | Floats, domain: Domain) -> None:
        if not isinstance(value, float):
            domain.check(name, value[np.argmin(domain.settable.holds(value))])
        elif value in (domain.low, domain.high) or not domain.holds(value):
            domain.check(name, self._given.get(name, value))  # rounding may have carried it onto the edge


@contextlib.contextmanager
def left_blank(column: Column, index: int, failures: Failures) -> Iterator[None]:
    try:
        yield
    except NoAnswerError as error:
        if failures is None:
            raise
        failures.append(error.with_traceback(None))
        column[index] = math.nan if column.dtype == float else mpmath.nan


def spaced(first: float, last: float, count: int, log: bool) -> np.ndarray:
    """Shorn of rounding noise, so that a sweep through 1 meets exactly 1."""
    values = np.geomspace(first, last, count) if log else np.linspace(first, last, count)
    return np.array([float(f"{value:.14g}") for value in values.tolist()])


def _to_float(name: str, value: float | sp.Expr) -> float:
    number = float(value)
    if math.isnan(number):
        raise InputError(f"{name} is nan; give a number")
    if math.isinf(number) or (number == 0 and value != 0):
        raise InputError(f"{name} must be finite and within the range of a float, 1e-308 to 1e308")
    return number


def _common_shape(arrays: Mapping[str, np.ndarray]) -> tuple[int, ...]:
    shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
    try:
        shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
    except ValueError:
        raise InputError(f"the arrays do not broadcast together: {shapes}") from None
    if not 0 < math.prod(shape) <= MAX_POINTS:
        raise InputError(f"a sweep must not be empty, nor exceed {MAX_POINTS:,} points: {shapes}")
    return shape
