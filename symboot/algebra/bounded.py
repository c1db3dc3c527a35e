"""Floats, or arrays of floats, that carry a first-order bound on their absolute error.

A difference that cancels keeps its operands' errors and loses their size, so it shows in `within`.
Run under `np.errstate(all="ignore")`; Python floats may raise ArithmeticError instead of giving nan.
"""

from __future__ import annotations

from typing import Any

import numpy as np

EPS = 2.0**-53
UNDERFLOW = 1e-300


class Bounded:
    __slots__ = ("error", "value")

    def __init__(self, value: Any, error: Any) -> None:
        self.value = value
        self.error = error

    @classmethod
    def rounded(cls, value: Any, roundings: float = 1) -> Bounded:
        return cls(value, roundings * EPS * abs(value))

    def within(self, tolerance: float) -> Any:
        """Whether the relative error is below `tolerance`; false for nan, infinity and zero."""
        return self.error < tolerance * abs(self.value)

    def __add__(self, other: Bounded) -> Bounded:
        value = self.value + other.value
        return Bounded(value, self.error + other.error + EPS * abs(value))

    def __mul__(self, other: Bounded) -> Bounded:
        size = abs(self.value)
        error = size * other.error + (abs(other.value) + other.error) * (self.error + EPS * size)
        return Bounded(self.value * other.value, error + UNDERFLOW)

    def __truediv__(self, other: Bounded) -> Bounded:
        value = self.value / other.value
        size, least = abs(value), abs(other.value) - other.error
        least = abs(least * (least > 0))  # a divisor that may be zero bounds nothing
        return Bounded(value, (self.error + size * other.error) / least + EPS * size + UNDERFLOW)

    def __abs__(self) -> Bounded:
        return Bounded(abs(self.value), self.error)

    def root(self, n: int) -> Bounded:
        value = np.power(self.value, 1 / n)
        return Bounded(value, value * (self.error / abs(self.value) + EPS * (2 + abs(np.log(value)))))

    def exp(self) -> Bounded:
        value = np.exp(self.value)
        return Bounded(value, value * (np.expm1(self.error) + 2 * EPS) + UNDERFLOW)

    def log(self) -> Bounded:
        value = np.log(self.value)
        return Bounded(value, -np.log1p(-self.error / abs(self.value)) + 2 * EPS * abs(value))

    def atan(self) -> Bounded:
        value = np.arctan(self.value)
        return Bounded(value, self.error + 2 * EPS * abs(value))
