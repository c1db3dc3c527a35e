"""An engine whose atoms come from other expansions, in which a parameter is κ times a power of the small variable.

Putting a series for κ then gives a quantity at a value that is itself a series, such as an optimum.
"""

import functools
import itertools
import math
from abc import abstractmethod
from fractions import Fraction

import sympy as sp

from symboot.algebra.lazy import LazySeries
from symboot.algebra.signs import Bounds
from symboot.algebra.tape import Tape
from symboot.errors import NoAnswerError, UnsupportedError
from symboot.problem.atoms import Placeholder
from symboot.problem.limits import Limit
from symboot.problem.operations import at
from symboot.problem.parameters import POSITIVE, Domain, Parameter, Point
from symboot.theory.series.engine import InfiniteError
from symboot.theory.series.expansion import Expansion
from symboot.theory.series.moving import MovingSeries, OpenSignError
from symboot.theory.series.results import term


class Nested(MovingSeries):
    @abstractmethod
    def expansion(self, formula: sp.Expr, fixed: Point, bounds: Bounds, limit: Limit) -> Expansion:
        """By whichever engine suits that formula."""

    @functools.cached_property
    def inner_provisos(self) -> list[str]:
        return []

    @functools.cached_property
    def kappa(self) -> sp.Symbol:
        symbols = (Parameter(f"kappa {k}", positive=True) for k in itertools.count())
        return next(symbol for symbol in symbols if symbol not in self.field.generators)

    @staticmethod
    def first_power(series: LazySeries) -> Fraction | None:
        """None for zero."""
        return None if series.has_no_terms() else series.first_power("a value")

    def inner(self, formula: sp.Expr, of_kappa: Domain = POSITIVE) -> LazySeries:
        """A series in another field, which has κ too."""
        try:
            expansion = self.expansion(
                formula, self.fixed, (*self.field.bounds, (self.kappa, of_kappa)), self.limit
            )
        except InfiniteError as error:  # one atom's being so says nothing of the formula around it
            raise NoAnswerError(str(error)) from None
        except OpenSignError as error:
            if not error.key.has(self.kappa):
                raise
            raise NoAnswerError(
                "a fit starts to interpolate, or a sign changes, within the range searched; give ends that avoid it"
            ) from None
        self.inner_provisos.extend(expansion.provisos)
        return expansion.lazy

    def composed(self, inner: LazySeries, kappa: LazySeries) -> LazySeries:
        """`inner` in this field, with a series that starts at order 0 for κ."""
        q, low = math.lcm(inner.q, kappa.q), inner.low

        def leaf(expr: sp.Expr) -> LazySeries:
            if expr != self.kappa and expr.has(self.kappa):
                raise UnsupportedError(f"{expr.func} has no series at an optimum or a root; use `eval`")
            return kappa if expr == self.kappa else LazySeries.monomial(self.field(expr))

        def each(n: int) -> LazySeries:
            (coefficient,) = Tape([inner[low + n].expr()])(leaf)
            if coefficient.leading(-Fraction(1, q)) is not None:
                raise NoAnswerError(
                    "the optimum or the root tends to a place at which the series breaks down"
                )
            return coefficient * LazySeries.monomial(self.field.one, low + n, inner.q)

        return LazySeries.summed(self.field, each, Fraction(low, inner.q), Fraction(1, inner.q), q)

    def with_series(self, formula: sp.Expr, x: sp.Symbol, value: LazySeries) -> LazySeries:
        """Of the formula at x = value, atom by atom, since the formula may be singular where they are not."""
        power, one = self.first_power(value), LazySeries.monomial(self.field.one)
        is_exact = power is None or value.stop == value.low + 1
        scale = sp.S.Zero if power is None else value[value.low].expr() if is_exact else self.kappa
        moved = at(self.problem, formula, {x: term(scale, power or 0, self.limit)})
        if power is None or is_exact:
            return self.composed(self.inner(moved), one)
        kappa = value / LazySeries.monomial(self.field.one, power.numerator, power.denominator)

        def leaf(expr: sp.Expr) -> LazySeries:
            is_plain = not (isinstance(expr, Placeholder) or expr.has(self.kappa))
            return self.run(expr) if is_plain else self.composed(self.inner(expr), kappa)

        return Tape([moved])(leaf)[0]

    def is_root(self, formula: sp.Expr, x: sp.Symbol, start: sp.Expr, g: Fraction) -> bool:
        """Whether a single term is exactly a root."""
        moved = at(self.problem, formula, {x: term(start, g, self.limit)})
        return self.expansion(moved, self.fixed, self.field.bounds, self.limit).is_exactly_zero
