"""Arrays of numbers with 30 digits, each the sum of two floats (Dekker's arithmetic).

An operation is a few dozen NumPy calls, which is far quicker than Arb at each point. Floats mix in, as exact
numbers. What overflows is nan.
"""

from __future__ import annotations

from decimal import Decimal
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx

from symboot.algebra.balls import to_ball
from symboot.algebra.domain import SIMPLE_DENOMINATOR, rational

BITS = 128  # of an Arb ball that fills both floats
SPLITTER = 2.0**27 + 1


class Twofold:
    __slots__ = ("high", "low")
    __array_ufunc__ = None  # so that an array on the left defers to the methods here
    eps = 2.0**-102
    """Bounds the error of an operation, relative to the result; for a sum, to its terms."""

    def __init__(self, high: Any, low: Any = 0.0) -> None:
        self.high, self.low = high, low

    @classmethod
    def of(cls, numbers: Any) -> Twofold:
        """From an exact number or an Arb ball, or an array of them."""
        if isinstance(numbers, np.ndarray):
            return cls(*np.array([halves(cls.of(number)) for number in numbers]).T)
        with ctx.workprec(BITS):
            ball = arb(numbers) if isinstance(numbers, arb | int) else to_ball(numbers)
            return cls(float(ball), float(ball - float(ball)))

    @classmethod
    def meant_by(cls, floats: np.ndarray) -> Twofold:
        """The numbers that `rational` reads them as, at a tenth of its cost."""
        distinct, places = np.unique(floats, return_inverse=True)
        lows = []
        for x, may_be_simple in zip(distinct.tolist(), _may_be_simple(distinct).tolist(), strict=True):
            p, q = rational(x).as_numer_denom() if may_be_simple else Decimal(repr(x)).as_integer_ratio()
            a, b = x.as_integer_ratio()
            lows.append((int(p) * b - a * int(q)) / (int(q) * b))
        return cls(floats, np.array(lows)[places])

    def exact(self) -> sp.Rational:
        return sp.Rational(self.high) + sp.Rational(self.low)

    def __abs__(self) -> Any:
        """In floats, as it serves only to bound errors."""
        return abs(self.high)

    def __getitem__(self, index: Any) -> Twofold:
        return Twofold(np.asarray(self.high)[index], np.asarray(self.low)[index])

    def __neg__(self) -> Twofold:
        return Twofold(-self.high, -self.low)

    def __add__(self, other: Any) -> Twofold:
        high, low = halves(other)
        total = self.high + high
        taken = total - self.high
        return _normalised(total, (self.high - (total - taken)) + (high - taken) + (self.low + low))

    def __mul__(self, other: Any) -> Twofold:
        high, low = halves(other)
        product, lost = _product(self.high, high)
        return _normalised(product, lost + (self.high * low + self.low * high))

    def __truediv__(self, other: Any) -> Twofold:
        high, low = halves(other)
        quotient = self.high / high
        product, lost = _product(quotient, high)
        return _normalised(quotient, (self.high - product - lost + self.low - quotient * low) / high)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Any) -> Twofold:
        return self + -other

    def __rsub__(self, other: Any) -> Twofold:
        return -self + other

    def __rtruediv__(self, other: Any) -> Twofold:
        return Twofold(other) / self

    def __pow__(self, n: int) -> Twofold:
        if n < 1:
            return 1 / self**-n if n else self * 0 + 1
        return self * self ** (n - 1) if n > 1 else self

    def __matmul__(self, vector: Twofold) -> Twofold:
        """Along the last axis, summed by halves."""
        terms, rest = self * vector, Twofold(0.0)
        while count := terms.high.shape[-1]:
            if count % 2:
                rest += terms[..., -1]
            terms = terms[..., : count // 2] + terms[..., count // 2 : count - count % 2]
        return rest


def halves(number: Any) -> tuple[Any, Any]:
    return (number.high, number.low) if type(number) is Twofold else (number, 0.0)


def nearest(number: Any) -> Any:
    """In floats, whether or not it was."""
    return halves(number)[0]


def _normalised(large: Any, small: Any) -> Twofold:
    high = large + small
    return Twofold(high, small - (high - large))


def _product(a: Any, b: Any) -> tuple[Any, Any]:
    """The rounded product, and exactly what that lost."""
    product, (a1, a2), (b1, b2) = a * b, _split(a), _split(b)
    return product, a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2


def _split(x: Any) -> tuple[Any, Any]:
    scaled = SPLITTER * x
    upper = scaled - (scaled - x)
    return upper, x - upper


@np.errstate(all="ignore")
def _may_be_simple(floats: np.ndarray) -> np.ndarray:
    """Whether some fraction with a small denominator rounds to each. It is a convergent, unless floats are sparse."""
    found, rest = abs(floats) > 2**30, abs(floats) % 1
    before, denominator = np.zeros_like(floats), np.ones_like(floats)
    while (is_small := denominator <= SIMPLE_DENOMINATOR).any():
        found |= is_small & (np.round(floats * denominator) / denominator == floats)
        whole = np.floor(1 / rest)
        rest, before, denominator = 1 / rest - whole, denominator, whole * denominator + before
    return found
