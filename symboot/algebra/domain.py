"""Intervals with exact ends, and conditions that narrow them."""

import functools
import itertools
import math
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import sympy as sp

from symboot.errors import InputError

SIMPLE_DENOMINATOR = 1000


def rational(value: float | numbers.Number) -> sp.Rational:
    """The number that was meant: 0.1 is 1/10, and the float 1/3 is a third. Raises ValueError unless it is finite."""
    decimal = Fraction(str(value))
    simple = decimal.limit_denominator(SIMPLE_DENOMINATOR) if isinstance(value, float) else decimal
    meant = simple if simple is decimal or float(simple) == value else decimal
    return sp.Rational(*meant.as_integer_ratio())


@dataclass(frozen=True)
class Domain:
    """An interval. Numeric work falls back on `default`; claims draw from `typical` instead."""

    low: float | sp.Expr
    high: float | sp.Expr = math.inf
    includes_low: bool = False
    includes_high: bool = False
    default: int | None = None
    typical: tuple[float, float] = (0.1, 10)
    low_may_be_set: bool = False
    """Whether an open lower end may still be given as a value. A claim about all values leaves it out."""

    @property
    def settable(self) -> "Domain":
        return replace(self, includes_low=True, low_may_be_set=False) if self.low_may_be_set else self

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

    def margins(self, expr: sp.Expr) -> list[sp.Expr]:
        """How far `expr` is inside each finite end."""
        return [side * (expr - end) for side, end in zip((1, -1), self.ends, strict=True) if end.is_finite]

    def between(self, low: sp.Expr, high: sp.Expr) -> "Domain":
        """The part between two ends, which has those of them that the whole has."""
        return Domain(low, high, bool(self.holds(low)), bool(self.holds(high)))

    def from_half_line(self, s: sp.Expr) -> sp.Expr:
        """Runs over the interval as s runs over (0, ∞). The whole line is left to s itself."""
        low, high = self.ends
        if low.is_infinite:
            return s if high.is_infinite else high - s
        return low + s if high.is_infinite else (low + high * s) / (1 + s)

    def holds(self, value: Any) -> Any:
        above = value >= self.low if self.includes_low else value > self.low
        return above & (value <= self.high if self.includes_high else value < self.high)

    def check(self, name: str, value: Any) -> None:
        if not self.holds(value) and not self.settable.holds(value):
            raise InputError(f"{name} must be {self.settable}, not {value}")

    def __str__(self) -> str:
        if self.high < math.inf:
            return f"in {'(['[self.includes_low]}{float(self.low):g}, {float(self.high):g}{')]'[self.includes_high]}"
        if self.low == -math.inf:
            return "finite"
        return f"{'at least' if self.includes_low else 'greater than'} {float(self.low):g}"


class EmptyError(InputError):
    """No parameters meet every condition."""


def both(one: Domain, other: Domain) -> Domain:
    low, high = max(one.ends[0], other.ends[0]), min(one.ends[1], other.ends[1])
    includes_low, includes_high = (bool(one.holds(end) & other.holds(end)) for end in (low, high))
    return Domain(low, high, includes_low, includes_high, typical=one.typical)


def narrowed(
    ranges: Mapping[sp.Expr, Domain], further: Iterable[tuple[sp.Expr, Domain]]
) -> dict[sp.Expr, Domain]:
    """With the `further` ranges too. Of two ranges of one thing, what they share is kept."""
    merged = dict(ranges)
    for key, domain in further:
        merged[key] = both(merged.get(key, domain), domain)
    return merged


def _solved(expr: sp.Expr, domain: Domain) -> tuple[sp.Symbol, Domain] | None:
    """The same condition as a range of a parameter, if `expr` is linear in one, or in its reciprocal."""
    if expr.is_Symbol:
        return expr, domain
    if len(expr.free_symbols) != 1:
        return None
    (symbol,) = expr.free_symbols
    offset, rest = expr.as_independent(symbol, as_Add=True)
    slope, power = rest.as_coeff_exponent(symbol)
    if abs(power) != 1 or slope.has(symbol) or not slope.is_number:
        return None
    ends = [((end - offset) / slope, bool(domain.holds(end))) for end in domain.ends]
    if power == -1:
        ends = [(1 / end, closed) if end > 0 else (sp.oo, False) for end, closed in ends]
    (low, includes_low), (high, includes_high) = sorted(ends, key=lambda end: end[0])
    return symbol, Domain(low, high, includes_low, includes_high)


def impose(domains: dict[sp.Expr, Domain], expr: sp.Expr, domain: Domain) -> bool:
    """Impose the condition, if it is a range of one symbol or holds anyway. Otherwise the answer is false."""
    if not expr.free_symbols:
        if not (expr.is_finite and domain.holds(expr)):
            raise EmptyError(f"a value of {expr} is set where it must be {domain}")
    elif alone := _solved(expr, domain):
        symbol = alone[0]
        domains[symbol] = within = both(domains.get(symbol, alone[1]), alone[1])
        if within.low > within.high or (within.low == within.high and not within.includes_low):
            raise EmptyError(f"no value of {symbol} is left, since {expr} must be {domain}")
    else:
        return False
    return True
