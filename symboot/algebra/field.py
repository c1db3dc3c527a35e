"""Exact rational functions of the parameters, on FLINT's multivariate polynomials.

An element is a polynomial over a product of irreducible factors that the field has met. Denominators
come only from the few leading coefficients that get inverted, so sums need no gcd. What is not rational,
such as sqrt(Δ), is adjoined as a further generator; SymPy is then asked about the relations.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Iterable, Sequence

import sympy as sp
from flint import arb, fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from symboot.algebra.balls import to_ball
from symboot.algebra.signs import Bounds, is_zero, sign
from symboot.errors import DIVIDES_BY_ZERO, NoAnswerError

Powers = tuple[int, ...]
SPARE_GENERATORS = 24


class FieldFullError(NoAnswerError):
    """No generator is left to adjoin."""


def is_arithmetic(expr: sp.Basic) -> bool:
    """Whether it is a sum, a product or a whole power, of anything at all."""
    return bool(expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer))


def is_rational(expr: sp.Expr) -> bool:
    """Whether `expr` is a rational function of its symbols, with rational coefficients."""
    if is_arithmetic(expr):
        return all(map(is_rational, expr.args))
    return bool(expr.is_Rational or expr.is_Symbol)


def irrationals_in(expr: sp.Expr) -> list[sp.Expr]:
    """Its roots, other powers that are not whole, and functions."""
    return [node for node in expr.atoms(sp.Pow, sp.Function) if not is_arithmetic(node)]


def whole_power(factor: sp.Expr) -> tuple[sp.Expr, int]:
    """The base and the exponent of a whole power. Anything else is its own first power."""
    return (factor.base, int(factor.exp)) if factor.is_Pow and factor.exp.is_Integer else (factor, 1)


def to_rational(number: fmpq) -> sp.Rational:
    return sp.Rational(int(number.p), int(number.q))


class Field:
    """Rational functions of independent `generators`; if `extensible`, of adjoined irrationals too."""

    def __init__(self, generators: Sequence[sp.Expr], extensible: bool = False, bounds: Bounds = ()) -> None:
        self.generators = list(generators)
        self.independent = len(self.generators)
        self.bounds = bounds
        self.context = fmpq_mpoly_ctx.get(("x", self.independent + SPARE_GENERATORS * extensible + 1), "lex")
        self.factors: list[fmpq_mpoly] = []
        self._products: dict[Powers, fmpq_mpoly] = {}
        self.zero, self.one = self.number(0), self.number(1)

    def number(self, numerator: int, denominator: int = 1) -> Element:
        return Element(self, self.context.constant(fmpq(numerator, denominator)))

    def __call__(self, expr: sp.Expr) -> Element:
        if expr.is_Rational:
            return self.number(int(expr.p), int(expr.q))
        if expr.is_Add or expr.is_Mul:
            return functools.reduce(operator.add if expr.is_Add else operator.mul, map(self, expr.args))
        if expr.is_Pow and expr.exp.is_Rational and expr.exp.p != 1:
            return self(expr.base ** sp.Rational(1, expr.exp.q)) ** int(expr.exp.p)
        if expr not in self.generators and (isinstance(expr, sp.exp) or expr is sp.E):
            for known in self.generators:  # e^ρ is the square of e^(ρ/2)
                base, exponent = known.as_base_exp()
                if base is sp.E and (ratio := expr.as_base_exp()[1] / exponent).is_Integer:
                    return self(known) ** int(ratio)
        if expr not in self.generators:
            self.adjoin(expr)
        return Element(self, self.context.gen(self.generators.index(expr)))

    def adjoin(self, expr: sp.Expr) -> None:
        if len(self.generators) + 1 == self.context.nvars():
            raise FieldFullError(
                f"more than {SPARE_GENERATORS} roots, logs and constants; split the expression or lower the order"
            )
        self.generators.append(expr)

    def uses_adjoined(self, polynomial: fmpq_mpoly) -> bool:
        return len(self.generators) > self.independent and any(
            degree > 0 for degree in polynomial.degrees()[self.independent :]
        )

    def is_tangled(self, polynomial: fmpq_mpoly) -> bool:
        """Whether its adjoined generators are more than one positive factor, so that their relations matter."""
        if not self.uses_adjoined(polynomial):
            return False
        first, *others = {powers[self.independent :] for powers in polynomial.monoms()}
        adjoined = zip(self.generators[self.independent :], first, strict=False)
        return bool(others) or not all(x.is_positive for x, power in adjoined if power)

    def is_zero(self, polynomial: fmpq_mpoly) -> bool:
        return self.is_tangled(polynomial) and is_zero(self.polynomial_expr(polynomial))

    def normal(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """The same, made simpler by any relations that the field knows."""
        return polynomial

    def rationaliser(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """What to multiply a denominator by, to be rid of the square roots that the field knows."""
        return self.one.numerator

    def is_backwards(self, factor: fmpq_mpoly) -> bool:
        """Whether it reads better negated. The term of lowest degree is to be positive: 3 − 4λ, 1 − r."""
        return bool(min(factor.terms(), key=lambda term: sum(term[0]))[1] < 0)

    def tidy(self, polynomial: fmpq_mpoly) -> sp.Expr:
        """As SymPy, for a polynomial with adjoined generators, whose relations SymPy may know."""
        return sp.factor_terms(sp.expand(self.polynomial_expr(polynomial)))

    def product(self, powers: Powers) -> fmpq_mpoly:
        if powers not in self._products:
            parts = (factor**power for factor, power in zip(self.factors, powers, strict=False))
            self._products[powers] = math.prod(parts, start=self.context.constant(1))
        return self._products[powers]

    def dot(self, left: Iterable[Element], right: Iterable[Element]) -> Element:
        """Σ left·right in lowest terms. Series spend their time here, so no Element is built on the way."""
        sums: dict[Powers, fmpq_mpoly] = {}
        for a, b in zip(left, right, strict=False):
            if a.numerator and b.numerator:
                powers = _add(a.powers, b.powers) if a.powers and b.powers else a.powers or b.powers
                term = a.numerator * b.numerator
                sums[powers] = sums[powers] + term if powers in sums else term
        return self.common(sums).reduced() if sums else self.zero

    def common(self, fractions: dict[Powers, fmpq_mpoly]) -> Element:
        """The sum of numerators, each keyed by its denominator."""
        if len(fractions) == 1:
            ((powers, numerator),) = fractions.items()
            return Element(self, numerator, powers)
        highest = tuple(map(max, itertools.zip_longest(*fractions, fillvalue=0)))
        total = self.zero.numerator
        for powers, numerator in fractions.items():
            lacking = tuple(h - p for h, p in itertools.zip_longest(highest, powers, fillvalue=0))
            total += numerator if powers == highest else numerator * self.product(lacking)
        return Element(self, total, highest)

    def polynomial_ball(self, polynomial: fmpq_mpoly) -> arb:
        used = [
            (i, to_ball(self.generators[i])) for i, degree in enumerate(polynomial.degrees()) if degree > 0
        ]
        terms = (
            math.prod((x ** int(powers[i]) for i, x in used), start=arb(c))
            for powers, c in polynomial.terms()
        )
        return sum(terms, arb(0))

    def polynomial_expr(self, polynomial: fmpq_mpoly) -> sp.Expr:
        def term(monomial: Sequence[int], c: fmpq) -> sp.Expr:
            powers = (g ** int(e) for g, e in zip(self.generators, monomial, strict=False) if e)
            return sp.Mul(to_rational(c), *powers)

        return sp.Add(*itertools.starmap(term, polynomial.terms()))


@functools.lru_cache(maxsize=65536)
def _add(a: Powers, b: Powers) -> Powers:
    return tuple(i + j for i, j in itertools.zip_longest(a, b, fillvalue=0))


class Element:
    """numerator / Π field.factors[i]^powers[i]."""

    __slots__ = ("field", "numerator", "powers")

    def __init__(self, field: Field, numerator: fmpq_mpoly, powers: Powers = ()) -> None:
        self.field = field
        self.numerator = numerator
        self.powers = powers

    def __add__(self, other: Element) -> Element:
        if not (self.numerator and other.numerator):
            return self if self.numerator else other
        if self.powers == other.powers:
            return Element(self.field, self.numerator + other.numerator, self.powers)
        return self.field.common({self.powers: self.numerator, other.powers: other.numerator})

    def __neg__(self) -> Element:
        return Element(self.field, -self.numerator, self.powers)

    def __sub__(self, other: Element) -> Element:
        return self + -other

    def __mul__(self, other: Element) -> Element:
        return Element(self.field, self.numerator * other.numerator, _add(self.powers, other.powers))

    def __truediv__(self, other: Element) -> Element:
        return (self * other.inverse()).reduced()

    def __pow__(self, n: int) -> Element:
        if n < 0:
            return self.inverse() ** -n
        return Element(self.field, self.numerator**n, tuple(n * power for power in self.powers) if n else ())

    def scaled(self, numerator: int | fmpq, denominator: int = 1) -> Element:
        return Element(self.field, self.numerator * (fmpq(numerator) / denominator), self.powers)

    def at_one(self, generator: sp.Expr) -> Element:
        """With one generator set to 1, after cancelling any common factor that vanishes there."""
        field, reduced = self.field, self.reduced()
        value: dict[str | int, int] = {field.generators.index(generator): 1}
        above, below = (
            Element(field, part.subs(value)) for part in (reduced.numerator, field.product(reduced.powers))
        )
        return above / below

    def inverse(self) -> Element:
        if self.is_zero():
            raise NoAnswerError(DIVIDES_BY_ZERO)
        known = self.field.factors
        rationaliser = self.field.rationaliser(self.numerator)
        constant, factors = self.field.normal(self.numerator * rationaliser).factor()
        known.extend([factor for factor, _ in factors if factor not in known])
        found = {known.index(factor): int(power) for factor, power in factors}
        powers = tuple(found.get(i, 0) for i in range(max(found, default=-1) + 1))
        numerator = self.field.product(self.powers) * rationaliser / constant
        return Element(self.field, numerator, powers).reduced()

    def reduced(self) -> Element:
        numerator, powers = self.field.normal(self.numerator), list(self.powers)
        if not numerator:
            return self.field.zero
        for i, factor in enumerate(self.field.factors[: len(powers)]):
            while powers[i]:
                quotient, remainder = divmod(numerator, factor)
                if remainder:
                    break
                numerator, powers[i] = quotient, powers[i] - 1
        while powers and not powers[-1]:
            powers.pop()
        return Element(self.field, numerator, tuple(powers))

    def is_zero(self) -> bool:
        return not self.numerator or self.field.is_zero(self.numerator)

    def ball(self) -> arb:
        """The value at Arb's precision, when every generator in it is a number."""
        numerator, denominator = (
            self.field.polynomial_ball(p) for p in (self.numerator, self.field.product(self.powers))
        )
        return numerator / denominator

    def sign(self) -> int | None:
        """±1 if the sign is the same throughout the field's bounds, otherwise None."""
        return sign(self.expr(), self.field.bounds)

    def expr(self) -> sp.Expr:
        """As SymPy, factored."""
        if self.is_zero():
            return sp.S.Zero
        field, reduced = self.field, self.reduced()
        constant, factors = reduced.numerator.factor()
        factors += [(factor, -power) for factor, power in zip(field.factors, reduced.powers, strict=False)]
        parts, written = [], field.tidy if field.is_tangled(self.numerator) else field.polynomial_expr
        for factor, power in factors:
            if power and field.is_backwards(factor):
                factor, constant = -factor, constant * (-1) ** abs(int(power))
            parts.append(written(factor) ** int(power) if power else sp.S.One)
        return sp.Mul(to_rational(constant), *parts)


def field_of(*exprs: sp.Expr) -> Field:
    symbols = sorted({symbol for expr in exprs for symbol in expr.free_symbols}, key=str)
    return Field(symbols, extensible=not all(map(is_rational, exprs)))


def factored(expr: sp.Expr) -> sp.Expr:
    """Like `sympy.factor`, and many times quicker."""
    return field_of(expr)(expr).expr()
