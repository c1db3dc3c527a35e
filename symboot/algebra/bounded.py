"""Floats, arrays of floats or `Twofold` numbers that carry a first-order bound on their absolute error.

A difference that cancels keeps its operands' errors and loses their size, so it shows in `within`.
Run under `np.errstate(all="ignore")`; Python floats may raise ArithmeticError instead of giving nan.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from symboot.algebra.twofold import Twofold, halves, nearest

EPS = 2.0**-53
UNDERFLOW = 1e-300


def eps_of(value: Any) -> float:
    return Twofold.eps if type(value) is Twofold else EPS


class Bounded:
    __slots__ = ("error", "value")

    def __init__(self, value: Any, error: Any) -> None:
        self.value = value
        self.error = error

    @classmethod
    def rounded(cls, value: Any, roundings: float = 1) -> Bounded:
        return cls(value, roundings * eps_of(value) * abs(value))

    def within(self, tolerance: float) -> Any:
        """Whether the relative error is below `tolerance`; false for nan, infinity and zero."""
        return self.error < tolerance * abs(self.value)

    def __add__(self, other: Bounded) -> Bounded:
        value = self.value + other.value
        size = abs(self.value) + abs(other.value) if type(value) is Twofold else abs(value)
        return Bounded(value, self.error + other.error + eps_of(value) * size)

    def __mul__(self, other: Bounded) -> Bounded:
        value, size = self.value * other.value, abs(self.value)
        error = size * other.error + (abs(other.value) + other.error) * (self.error + eps_of(value) * size)
        return Bounded(value, error + UNDERFLOW)

    def __truediv__(self, other: Bounded) -> Bounded:
        value = self.value / other.value
        size, least = abs(value), abs(other.value) - other.error
        least = abs(least * (least > 0))  # a divisor that may be zero bounds nothing
        return Bounded(value, (self.error + size * other.error) / least + eps_of(value) * size + UNDERFLOW)

    def __abs__(self) -> Bounded:
        return Bounded(self.value * np.copysign(1, nearest(self.value)), self.error)

    def root(self, n: int) -> Bounded:
        value = np.power(nearest(self.value), 1 / n)
        rounding = EPS * (2 + abs(np.log(value)))
        if type(self.value) is Twofold:  # a Newton step squares the error
            value = value + value * (self.value / Twofold(value) ** n - 1) / n
            rounding = n * rounding**2 + 4 * Twofold.eps + UNDERFLOW / abs(self.value)
        return Bounded(value, abs(value) * (self.error / abs(self.value) + rounding))

    # The rest have a float's digits, however many their argument has.

    def exp(self) -> Bounded:
        high, low = halves(self.value)
        value = np.exp(high)
        return Bounded(value, value * (np.expm1(self.error + abs(low)) + 2 * EPS) + UNDERFLOW)

    def log(self) -> Bounded:
        high, low = halves(self.value)
        value = np.log(high)
        error = -np.log1p(-self.error / abs(high)) + 2 * EPS * abs(value)
        if type(self.value) is Twofold:  # near 1, the low half matters
            return Bounded(value, error) + Bounded.rounded(low / high, 2)
        return Bounded(value, error)

    def atan(self) -> Bounded:
        high, low = halves(self.value)
        value = np.arctan(high)
        return Bounded(value, self.error + abs(low) + 2 * EPS * abs(value))
