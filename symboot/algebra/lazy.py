"""Laurent and Puiseux series in a small variable β, usually 1/α, whose coefficients are computed on demand.

Nothing is ever truncated, so no coefficient depends on how many were requested, and a quotient draws as
many terms from its operands as its pole needs. A coefficient is stored only once it is complete, which
makes an interrupted expansion safe to resume.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from fractions import Fraction

import sympy as sp

from symboot.algebra.field import Element, Field, whole_power
from symboot.algebra.signs import sign
from symboot.errors import NoAnswerError

SEARCH_DEPTH = 24
MAX_RAMIFICATION = 24


class LogarithmError(NoAnswerError):
    """The expansion would need log α."""


class LazySeries:
    """Σ self[k]·β^(k/q). All coefficients below `low`, which climbs from `start`, are zero, as are all from `stop`."""

    def __init__(
        self,
        field: Field,
        low: int,
        coefficient: Callable[[int], Element],
        stop: float = math.inf,
        q: int = 1,
    ) -> None:
        self.field, self.low, self.stop, self.q = field, low, stop, q
        self._coefficient = coefficient
        self.start = low
        self._known: list[Element] = []
        self._low_is_nonzero = False

    @classmethod
    def monomial(cls, c: Element, power: int = 0, q: int = 1) -> LazySeries:
        return cls(c.field, power, lambda k: c, power + 1 if c.numerator else power, q)

    @classmethod
    def summed(
        cls, field: Field, term: Callable[[int], LazySeries], first: Fraction, step: Fraction, q: int
    ) -> LazySeries:
        """Σₙ term(n), where term(n) starts no earlier than β^(first + n·step) and has steps of 1/q."""
        refined = functools.cache(lambda n: term(n)._refined(q))

        def coefficient(k: int) -> Element:
            count = math.floor((Fraction(k, q) - first) / step) + 1
            return sum((refined(n)[k] for n in range(count)), field.zero).reduced()

        return cls(field, math.ceil(first * q), coefficient, q=q)

    def __getitem__(self, k: int) -> Element:
        if not self.low <= k < self.stop:
            return self.field.zero
        known = self._known
        while len(known) <= k - self.start:
            known.append(self._coefficient(self.start + len(known)))
        return known[k - self.start]

    def _span(self, first: int, last: int) -> list[Element]:
        self[last]
        return self._known[first - self.start : last - self.start + 1]

    def _probe(self) -> None:
        """Look at the coefficient at `low`, and move past it if it is zero."""
        if self[self.low].is_zero():
            self.low += 1
        else:
            self._low_is_nonzero = True

    def leading(self, through: float | Fraction) -> Fraction | None:
        """The power of the first term, if there is one through β^through."""
        while not self._low_is_nonzero and self.low < self.stop and self.low <= through * self.q:
            self._probe()
        return Fraction(self.low, self.q) if self._low_is_nonzero and self.low <= through * self.q else None

    def terms(self, through: float | Fraction) -> Iterator[tuple[Fraction, Element]]:
        for k in range(self.low, math.floor(through * self.q) + 1):
            if not self[k].is_zero():
                yield Fraction(k, self.q), self[k]

    def _is_zero(self) -> bool:
        return self.low >= self.stop

    def has_no_terms(self) -> bool:
        """Whether it is a finite sum, and all of it is zero."""
        return self.leading(SEARCH_DEPTH) is None and self._is_zero()

    def _grows(self) -> bool:
        return self.leading(-1 / MAX_RAMIFICATION) is not None

    def first_coefficient(self, role: str) -> Element:
        """`role` names the series in the error, if no term of it is found."""
        depth = max(self.start // self.q, 0) + SEARCH_DEPTH
        if self.leading(depth) is None:
            extent = "zero" if self._is_zero() else f"zero through order {depth}"
            raise NoAnswerError(f"{role} is {extent} at these parameter values, so there is no series")
        return self[self.low]

    def first_power(self, role: str) -> Fraction:
        self.first_coefficient(role)
        return Fraction(self.low, self.q)

    def _refined(self, q: int) -> LazySeries:
        """The same series in the finer steps β^(1/q)."""
        if q > MAX_RAMIFICATION:
            raise NoAnswerError(f"powers in steps finer than 1/{MAX_RAMIFICATION} are not supported")
        assert q % self.q == 0
        n, zero = q // self.q, self.field.zero
        if n == 1:
            return self
        return LazySeries(
            self.field, self.low * n, lambda k: zero if k % n else self[k // n], self.stop * n, q
        )

    def _aligned(self, other: LazySeries) -> tuple[LazySeries, LazySeries]:
        q = math.lcm(self.q, other.q)
        return self._refined(q), other._refined(q)

    def map(self, change: Callable[[int, Element], Element], shift: int = 0) -> LazySeries:
        """Σ change(k, self[k])·β^((k + shift)/q)."""
        return LazySeries(
            self.field,
            self.low + shift,
            lambda k: change(k - shift, self[k - shift]),
            self.stop + shift,
            self.q,
        )

    def derivative(self) -> LazySeries:
        """In β."""
        return self.map(lambda k, c: c.scaled(k, self.q), -self.q)

    def scaled(self, factor: int) -> LazySeries:
        return self.map(lambda k, c: c.scaled(factor))

    def __neg__(self) -> LazySeries:
        return self.map(lambda k, c: -c)

    def __add__(self, other: LazySeries) -> LazySeries:
        a, b = self._aligned(other)
        return LazySeries(a.field, min(a.low, b.low), lambda k: a[k] + b[k], max(a.stop, b.stop), a.q)

    def __sub__(self, other: LazySeries) -> LazySeries:
        return self + -other

    def __mul__(self, other: LazySeries) -> LazySeries:
        a, b = self._aligned(other)
        if a._is_zero() or b._is_zero():
            return a if a._is_zero() else b
        for single, rest in ((a, b), (b, a)):
            if single.stop == single.low + 1:
                factor = single[single.low]
                return rest.map(lambda k, c, factor=factor: c * factor, single.low)  # type: ignore[misc]

        def coefficient(k: int) -> Element:
            # Leading zeros of one factor spare the other its dearest terms.
            while not (a._low_is_nonzero and b._low_is_nonzero) and a.low + b.low <= k:
                min((s for s in (a, b) if not s._low_is_nonzero), key=lambda s: s.low - s.start)._probe()
            first, last = int(max(a.low, k - b.stop + 1)), int(min(a.stop - 1, k - b.low))
            if first > last:
                return a.field.zero
            return a.field.dot(a._span(first, last), reversed(b._span(k - last, k - first)))

        return LazySeries(a.field, a.low + b.low, coefficient, a.stop + b.stop - 1, a.q)

    def __truediv__(self, other: LazySeries) -> LazySeries:
        a, b = self._aligned(other)
        inverse, shift = b.first_coefficient("a denominator").inverse(), b.low
        if b.stop == shift + 1 or a._is_zero():
            return a * LazySeries.monomial(inverse, -shift, a.q)

        def coefficient(k: int) -> Element:
            while not quotient._low_is_nonzero and quotient.low < k:
                quotient._probe()
            reach = int(min(k - quotient.low, b.stop - 1 - shift))
            known = b._span(shift + 1, shift + reach), reversed(quotient._span(k - reach, k - 1))
            return ((a[k + shift] - a.field.dot(*known)) * inverse).reduced()

        quotient = LazySeries(a.field, a.low - shift, coefficient, q=a.q)
        return quotient

    def _normalised(self, role: str) -> tuple[Element, LazySeries]:
        """The leading coefficient, and the series divided by its leading term."""
        lead = self.first_coefficient(role)
        if lead.sign() == -1:
            raise NoAnswerError(f"{role} is negative near the limit; take abs() of it first")
        return lead, self / LazySeries.monomial(lead, self.low, self.q)

    def _solve(self, weight: Callable[[int, int], Fraction]) -> LazySeries:
        """f = 1 + … with f[k] = Σⱼ weight(j, k)·self[j]·f[k − j], which both powers and exp obey."""

        def coefficient(k: int) -> Element:
            scaled = [self[j].scaled(*weight(j, k).as_integer_ratio()) for j in range(1, k + 1)]
            return self.field.dot(scaled, reversed(f._known[:k])) if k else self.field.one

        f = LazySeries(self.field, 0, coefficient, 1 if self.stop <= 1 else math.inf, self.q)
        return f

    def root(self, n: int) -> LazySeries:
        if self.has_no_terms():
            return self
        lead, unit = self._normalised("the argument of a root")
        power, parts = Fraction(self.low, self.q * n), sp.Mul.make_args(lead.expr())
        # Even powers leave the root with the sign that the bounds give them: sqrt((1 − r)²) is 1 − r.
        squares = [f.as_base_exp() for f in parts if f.is_Pow and f.exp.is_Integer and f.exp % n == 0]
        outside = (_absolute(self.field(base)) ** int(exponent // n) for base, exponent in squares)
        inside = sp.Mul(*(f for f in parts if f.as_base_exp() not in squares)) ** sp.Rational(1, n)
        front = math.prod(outside, start=self.field(inside))
        tail = unit._solve(lambda j, k: Fraction(j * (n + 1) - k * n, k * n))
        return LazySeries.monomial(front, power.numerator, power.denominator) * tail

    def reverted(self, coefficient: Callable[[int], Element], first: int) -> LazySeries:
        """The small h with Σₖ coefficient(k)·hᵏ = self, from k = first on; self must be of first order."""
        c, field = functools.cache(coefficient), self.field

        def of_rest(n: int) -> Element:  # the sum divided by h^first
            ks = range(1, n + 1)
            return field.dot((c(first + k) for k in ks), (h_to(k)[n] for k in ks)) if n else c(first)

        @functools.cache
        def image() -> LazySeries:
            power = self / LazySeries(field, 0, of_rest, q=first)
            return power if first == 1 else power.root(first)

        h = LazySeries(field, 1, lambda k: image()[k], q=first)
        h_to = powers_of(h)
        return h

    def exp(self) -> LazySeries:
        if self._grows():
            raise NoAnswerError("the argument of exp grows without bound, so there is no series in powers")
        return LazySeries.monomial(self.field(sp.exp(self[0].expr()))) * self._solve(Fraction)

    def log(self) -> LazySeries:
        lead, unit = self._normalised("the argument of a log")
        if self.low:
            raise LogarithmError(
                "the expansion has a log of its small variable, such as log(alpha); scale the argument of log to"
                " tend to a constant, as in log(alpha*var_true)"
            )
        derivative = unit.map(lambda k, c: c.scaled(k)) / unit
        # The log of each positive factor is a term of its own, so that equal logs are seen to cancel.
        factors = [factor.as_base_exp() for factor in sp.Mul.make_args(lead.expr())]
        apart = [(base, power) for base, power in factors if sign(base, self.field.bounds) == 1]
        rest = sp.Mul(*(base**power for base, power in factors if (base, power) not in apart))
        constant = self.field(
            sp.Add(sp.log(rest), *(power * sp.expand_log(sp.log(base)) for base, power in apart))
        )
        return derivative.map(lambda k, c: c.scaled(1, k) if k else constant)

    def atan(self) -> LazySeries:
        one = LazySeries.monomial(self.field.one)
        if self._grows():
            lead = self[self.low]
            return LazySeries.monomial(self.field(sp.pi / 2) * _absolute(lead) / lead) - (one / self).atan()
        constant = LazySeries.monomial(self.field(sp.atan(self[0].expr())))
        if self.stop <= 1:
            return constant
        derivative = self.map(lambda k, c: c.scaled(k)) / (one + self * self)
        return constant + derivative.map(lambda k, c: c.scaled(1, k) if k else c)

    def __abs__(self) -> LazySeries:
        if self.has_no_terms():
            return self
        lead = self.first_coefficient("the argument of abs")
        return self * LazySeries.monomial(_absolute(lead) / lead)


def powers_of(series: LazySeries) -> Callable[[int], LazySeries]:
    """Its whole powers, each made once."""

    @functools.cache
    def power(n: int) -> LazySeries:
        if n < 2:
            return series if n else LazySeries.monomial(series.field.one)
        return power(n // 2) * power(n - n // 2)

    return power


def _absolute(c: Element) -> Element:
    """|c|, with an abs kept only around the factors whose sign is open."""
    result = c.field.one
    for factor in sp.Mul.make_args(c.expr()):
        base, power = whole_power(factor)
        known = 1 if power % 2 == 0 else c.field(base).sign()
        content, primitive = base.as_content_primitive()  # so that |2x| is seen to be 2|x|
        result *= c.field(content * sp.Abs(primitive) if known is None else known * base) ** power
    return result
