"""Intervals with exact ends."""

import functools
import itertools
import math
import numbers
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import sympy as sp

from symboot.errors import InputError

SIMPLE_DENOMINATOR = 1000


def rational(value: float | numbers.Number) -> sp.Rational:
    """The number that was meant: 0.1 is 1/10, and the float 1/3 is a third. Raises ValueError unless it is finite."""
    decimal = Fraction(str(value))
    simple = decimal.limit_denominator(SIMPLE_DENOMINATOR) if isinstance(value, float) else decimal
    return sp.Rational(
        *(simple if simple is decimal or float(simple) == value else decimal).as_integer_ratio()
    )


@dataclass(frozen=True)
class Domain:
    """An interval. Numeric work falls back on `default`; claims draw from `typical` instead."""

    low: float | sp.Expr
    high: float | sp.Expr = math.inf
    includes_low: bool = False
    includes_high: bool = False
    default: int | None = None
    typical: tuple[float, float] = (0.1, 10)

    @functools.cached_property
    def ends(self) -> tuple[sp.Expr, sp.Expr]:
        """Exact, or SymPy's infinities."""
        low, high = (
            rational(end) if isinstance(end, float) and math.isfinite(end) else sp.S(end)
            for end in (self.low, self.high)
        )
        return low, high

    @property
    def closed_ends(self) -> list[sp.Expr]:
        return list(itertools.compress(self.ends, (self.includes_low, self.includes_high)))

    def holds(self, value: Any) -> Any:
        above = value >= self.low if self.includes_low else value > self.low
        return above & (value <= self.high if self.includes_high else value < self.high)

    def check(self, name: str, value: Any) -> None:
        if not self.holds(value):
            raise InputError(f"{name} must be {self}, not {value}")

    def __str__(self) -> str:
        if self.high < math.inf:
            return f"in {'(['[self.includes_low]}{float(self.low):g}, {float(self.high):g}{')]'[self.includes_high]}"
        if self.low == -math.inf:
            return "finite"
        return f"{'at least' if self.includes_low else 'greater than'} {float(self.low):g}"
