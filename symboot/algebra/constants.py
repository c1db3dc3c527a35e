"""A field whose adjoined constants are related: square roots, roots of polynomials, and named numbers.

A value at one point inside the bounds shows that an element is not zero. Only algebra may say that it is.
"""

from __future__ import annotations

import functools
import random
from collections.abc import Sequence

import sympy as sp
from flint import fmpq, fmpq_mpoly

from symboot.algebra.domain import Domain
from symboot.algebra.field import Element, Field
from symboot.algebra.signs import Bounds, is_zero, reduces_to_zero, sign
from symboot.errors import NoAnswerError

COARSE, FINE = 25, 40  # digits of the constants. What is not zero has nearly the same value with either.
DRAWS = 2000


_sign = functools.lru_cache(maxsize=1024)(sign)


def _draw(domain: Domain, rng: random.Random, spread: float) -> sp.Expr:
    return domain.from_half_line(sp.Rational(repr(round(10 ** rng.gauss(0, spread), 9) + 1e-9)))


@functools.lru_cache(maxsize=256)
def point_inside(bounds: Bounds) -> dict[sp.Expr, sp.Expr]:
    """A point with nothing special about it."""
    rng = random.Random(0)
    for count in range(DRAWS):
        point = {key: _draw(domain, rng, 0.3 + count / 500) for key, domain in bounds if key.is_Symbol}
        if all(domain.holds(key.xreplace(point)) for key, domain in bounds if not key.is_Symbol):
            return point
    raise NoAnswerError("no parameters were found inside their ranges; widen one")


class FieldOfConstants(Field):
    def __init__(self, generators: Sequence[sp.Expr], extensible: bool = True, bounds: Bounds = ()) -> None:
        """It is extensible even if the formulas are rational, since their expansions need not be."""
        self._radicands: dict[int, fmpq_mpoly] = {}
        self._relations: list[fmpq_mpoly] = []
        self._values: dict[tuple[int, int], fmpq] = {}
        super().__init__(generators, True, bounds)

    def adjoin(self, expr: sp.Expr) -> None:
        radicand = self(expr.base) if expr.is_Pow and expr.exp == sp.S.Half else None
        super().adjoin(expr)
        if radicand is not None and not radicand.powers:
            self._radicands[len(self.generators) - 1] = radicand.numerator

    def relate(self, zero: Element) -> None:
        """Take note that this is zero, as the equation of a constant in it says."""
        factors = (factor for factor, _ in zero.numerator.factor()[1])
        self._relations += [factor for factor in factors if not self._is_clearly_nonzero(factor)]

    def normal(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        for index, radicand in reversed(self._radicands.items()):
            square = self.context.gen(index) ** 2
            while (parts := divmod(polynomial, square))[0]:
                polynomial = parts[0] * radicand + parts[1]
        return polynomial

    def rationaliser(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        factor = self.one.numerator
        for index in reversed(self._radicands):
            root, current = self.context.gen(index), self.normal(polynomial * factor)
            odd, even = divmod(current, root)
            if odd and not self.is_zero(conjugate := even - odd * root if even else root):
                factor = self.normal(factor * conjugate)
        return factor

    def is_backwards(self, factor: fmpq_mpoly) -> bool:
        """A short factor is to be positive if it can, as α − 1 is above the threshold."""
        known = _sign(self.polynomial_expr(factor), self.bounds) if len(factor) == 2 else None
        return known == -1 if known else super().is_backwards(factor)

    def tidy(self, polynomial: fmpq_mpoly) -> sp.Expr:
        return self.polynomial_expr(polynomial)

    def is_zero(self, polynomial: fmpq_mpoly) -> bool:
        polynomial = self.normal(polynomial)
        if not self.uses_adjoined(polynomial):
            return not polynomial
        try:
            if self._is_clearly_nonzero(polynomial):
                return False
        except TypeError:  # a root that is not real at the probe
            return is_zero(self.polynomial_expr(polynomial))
        if any(not divmod(polynomial, relation)[1] for relation in self._relations):
            return True
        expr = sp.expand(self.polynomial_expr(polynomial))
        return expr == 0 or (not expr.has(sp.Abs) and reduces_to_zero(expr))

    def _is_clearly_nonzero(self, polynomial: fmpq_mpoly) -> bool:
        degrees = polynomial.degrees()
        fine, coarse = (
            polynomial(*(self._value(i, digits) if n > 0 else fmpq(0) for i, n in enumerate(degrees)))
            for digits in (FINE, COARSE)
        )
        return bool(1000 * abs(fine - coarse) < abs(fine))

    def _value(self, index: int, digits: int) -> fmpq:
        if (index, digits) not in self._values:
            number = self.generators[index].xreplace(point_inside(self.bounds)).evalf(FINE)
            for kept in (FINE, COARSE):  # the nudge keeps a short number from being the same in both
                value = sp.Rational(sp.Float(number, kept)) * (1 + sp.Rational(index + 1, 10**kept))
                self._values[index, kept] = fmpq(int(value.p), int(value.q))
        return self._values[index, digits]
