"""What engines share in which parameters move with the limit: the sign and the size of a moving expression."""

import math
from fractions import Fraction
from typing import NamedTuple

import sympy as sp

from symboot.algebra.constants import FieldOfConstants
from symboot.algebra.domain import Domain
from symboot.algebra.field import Element, factored, whole_power
from symboot.algebra.signs import sign, zeros
from symboot.errors import InputError, NoAnswerError
from symboot.support import display
from symboot.theory.series.engine import SeriesEngine

DEEPEST_START = 24  # no parameter is taken to be smaller than this power of the small variable


class Size(NamedTuple):
    """A first term. Zero has the power ∞."""

    power: Fraction | float
    coefficient: Element


class OpenSignError(NoAnswerError):
    """The expansion depends on the sign of `margin`, which is that of key − threshold."""

    def __init__(self, margin: sp.Expr, places: list[sp.Eq]) -> None:
        self.places = places
        """Where the margin is zero."""
        numerator = sp.expand(sp.numer(sp.together(margin)))
        constant, rest = numerator.as_independent(*margin.free_symbols, as_Add=True)
        scale, self.key = sp.factor_terms(rest).as_independent(*margin.free_symbols, as_Add=False)
        self.threshold = sp.factor(sp.cancel(-constant / scale))
        self.equality = sp.Eq(self.key, self.threshold, evaluate=False)
        super().__init__(
            f"the expansion differs on the two sides of {display.text(self.equality)}; choose one with `over`"
        )

    def sides(self) -> dict[sp.Rel, Domain]:
        return {
            sp.Lt(self.key, self.threshold, evaluate=False): Domain(-math.inf, self.threshold),
            sp.Gt(self.key, self.threshold, evaluate=False): Domain(self.threshold),
        }


class MovingSeries(SeriesEngine):
    field_type = FieldOfConstants
    field: FieldOfConstants

    def size(self, expr: sp.Expr) -> Size:
        """Of an expression in the parameters, whose fixed values are set."""
        if expr == 0 or (expr.is_Add and factored(expr) == 0):
            return Size(math.inf, self.field.zero)
        series = self.run(expr)
        if (power := series.leading(DEEPEST_START)) is None:
            raise NoAnswerError(f"{display.text(expr)} is zero through order {DEEPEST_START} as {self.limit}")
        return Size(power, series[series.low])

    def sign(self, expr: sp.Expr) -> int:
        """Near the limit. If other parameters decide it, the caller must take each case."""
        power, coefficient = self.size(expr)
        if power == math.inf:
            return 0
        if power % 2 and not self.limit.side:
            raise self.limit.missing_side()
        return math.prod(map(self._sign_of_factor, sp.Mul.make_args(coefficient.expr())))

    def thresholds(self, formula: sp.Expr) -> list[sp.Eq]:
        firsts = (self.size(expr).coefficient.expr() for expr in self._deciding(formula))
        return [place for first in firsts for place in zeros(first, self.field.bounds)]

    def _deciding(self, formula: sp.Expr) -> list[sp.Expr]:
        """What the form of the expansion depends on, by its size."""
        return list(self.fixed.values())

    def _sign_of_factor(self, factor: sp.Expr) -> int:
        bounds = self.field.bounds
        if known := sign(factor, bounds):
            return known
        base, _ = whole_power(factor)
        error = OpenSignError(base, zeros(base, bounds))
        slope = factored(base / (error.key - error.threshold))
        if (direction := sign(slope, bounds)) is None:
            raise NoAnswerError(f"the sign of {display.text(base)} is open; set a parameter in it")
        for key, domain in bounds:
            if (scale := sp.cancel(key / error.key)).is_number:
                ends = [sp.cancel(end / scale - error.threshold) for end in domain.ends]
                for side in (1, -1):
                    if all((side * end).is_extended_nonnegative for end in ends):
                        return side * direction
        raise error

    def require_inside(self, what: str, expr: sp.Expr, domain: Domain) -> None:
        """Refuse a path that leaves a parameter's range on its way to the limit."""
        if not expr.has(self.limit.variable):
            return
        message = f"{what} must be {domain} as {self.limit}, which {display.text(expr)}"
        try:
            if any(self.sign(margin) == -1 for margin in domain.margins(expr)):
                raise InputError(f"{message} is not")
        except OpenSignError as error:
            raise InputError(f"{message} may not be; give {error.key} a range with `over`") from None
