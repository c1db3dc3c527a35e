"""Rational functions of positive variables, kept factored so that their signs can be read off."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from flint import fmpq, fmpq_mpoly

from symboot.algebra.budget import CALL, PRODUCT, TERM, Budget
from symboot.algebra.field import Element

FACTORED_TERMS = 60  # a longer polynomial is only freed of squares and contents, which is far quicker


def in_powers_of(polynomial: fmpq_mpoly, divisor: fmpq_mpoly) -> list[fmpq_mpoly]:
    """The coefficients of the divisor's powers, lowest first."""
    parts = []
    while polynomial:
        polynomial, rest = divmod(polynomial, divisor)
        parts.append(rest)
    return parts


def by_powers(polynomial: fmpq_mpoly, variable: int) -> list[fmpq_mpoly]:
    return in_powers_of(polynomial, polynomial.context().gen(variable))


@dataclass(frozen=True)
class Factor:
    """A power of a polynomial. An `evident` one has only positive coefficients."""

    polynomial: fmpq_mpoly
    power: int
    evident: bool

    @classmethod
    def of(cls, polynomial: fmpq_mpoly, power: int = 1) -> Factor:
        return cls(polynomial, power, min(polynomial.coeffs()) > 0)


@dataclass(frozen=True)
class Product:
    constant: fmpq
    factors: tuple[Factor, ...] = ()

    @classmethod
    def of(cls, polynomial: fmpq_mpoly) -> Product:
        if len(polynomial) <= FACTORED_TERMS:
            constant, factors = polynomial.factor()  # each with a positive first coefficient
            return cls(constant, tuple(Factor.of(f, int(power)) for f, power in factors))
        constant, factors = polynomial.factor_squarefree()
        parts = [
            (cls.of(f) if len(f) <= FACTORED_TERMS else cls(fmpq(1), (Factor.of(f),)), int(k))
            for f, k in factors
        ]
        return cls.joined([(cls(constant), 1), *parts])

    @classmethod
    def of_element(cls, element: Element) -> Product:
        below = zip(element.field.factors, element.powers, strict=False)
        divisors = tuple(Factor.of(f, -power) for f, power in below if power)
        return cls.joined([(cls.of(element.numerator), 1), (cls(fmpq(1), divisors), 1)])

    @classmethod
    def joined(cls, powers: Iterable[tuple[Product, int]]) -> Product:
        """Raises ZeroDivisionError for a negative power of zero."""
        constant, factors = fmpq(1), list[Factor]()
        for product, exponent in powers:
            constant *= product.constant**exponent
            for new in product.factors:
                same = next((i for i, old in enumerate(factors) if old.polynomial == new.polynomial), None)
                before = 0 if same is None else factors.pop(same).power
                factors.append(Factor(new.polynomial, before + new.power * exponent, new.evident))
        return cls(constant, tuple(factor for factor in factors if factor.power and constant))

    def __neg__(self) -> Product:
        return Product(-self.constant, self.factors)

    def __mul__(self, other: Product) -> Product:
        return Product.joined([(self, 1), (other, 1)])

    def __truediv__(self, other: Product) -> Product:
        return Product.joined([(self, 1), (other, -1)])

    @property
    def doubtful(self) -> list[fmpq_mpoly]:
        """The factors that may change its sign."""
        return [factor.polynomial for factor in self.factors if factor.power % 2 and not factor.evident]

    @property
    def sign(self) -> int | None:
        """The sign that it has but for its zeros, if that is evident."""
        return None if self.doubtful else (self.constant > 0) - (self.constant < 0)

    def part(self, side: int, one: fmpq_mpoly) -> fmpq_mpoly:
        """The numerator for `side` 1, and the denominator for −1."""
        powers = (f.polynomial ** (side * f.power) for f in self.factors if side * f.power > 0)
        return math.prod(powers, start=one * (self.constant.p if side == 1 else self.constant.q))

    def substituted(self, step: Step) -> Product:
        powers, degree = [(Product(self.constant), 1)], 0
        for factor in self.factors:
            if factor.polynomial.degrees()[step.variable] == 0:
                powers.append((Product(fmpq(1), (factor,)), 1))
                continue
            *lower, total = by_powers(factor.polynomial, step.variable)
            scale = step.below
            for part in reversed(lower):  # Horner's rule, with the denominator cleared
                step.budget.spend(PRODUCT * (len(total) * len(step.above) + len(part) * len(scale)))
                total, scale = total * step.above + part * scale, scale * step.below
            step.budget.spend(TERM * len(total) + CALL)
            is_plain = factor.evident and step.is_evident and len(total) > FACTORED_TERMS
            image = Product(fmpq(1), (Factor(total, 1, True),)) if is_plain else Product.of(total)
            powers.append((image, factor.power))
            degree += len(lower) * factor.power
        return Product.joined([*powers, (step.divisor, -degree)])


class Step:
    """variable := value. If the value holds that variable, it is a new one in the old one's place."""

    def __init__(self, variable: int, value: Product, one: fmpq_mpoly, budget: Budget) -> None:
        self.variable, self.value, self.budget = variable, value, budget
        self.above, self.below = value.part(1, one), value.part(-1, one)
        self.divisor = Product.of(self.below)
        self.is_evident = value.constant > 0 and all(factor.evident for factor in value.factors)
