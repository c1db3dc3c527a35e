"""One ridge fit at any limit: dominant balance gives the first term of v, and Newton's method the rest.

The root of F = λv + αE[x] − 1, with x = pv/(1 + pv), is simple, and |vF″| ≤ 2F′. So each step of Newton's method
doubles the number of exact terms, however v behaves. With P = P(p > 0), w = 1/v and nₖ = E[p⁻ᵏ; p > 0]:

    λ + αE[p] → ∞        v → 0, like 1/(λ + αE[p])      E[xᵏ] is a series in the moments of p
    λ → 0, lim αP ≤ 1    v → ∞: αn₁w² = (αP − 1)w + λ   E[xᵏ] is a series in the nₖ
    otherwise            v → v₀, the limiting root      E[xᵏ] is a series in the Mₖ = E[x₀ᵏ]

A law with finitely many values needs none of these series: its mean is a sum.
"""

import functools
import itertools
import math
from collections.abc import Callable
from fractions import Fraction

import sympy as sp

from symboot.algebra.field import Element
from symboot.algebra.lazy import LazySeries, powers_of
from symboot.errors import UnsupportedError
from symboot.problem.parameters import NONNEGATIVE, POSITIVE
from symboot.problem.weights import Discrete, Moments, PoissonCounts
from symboot.theory.ridge import constants
from symboot.theory.ridge.root import Root, shares_of
from symboot.theory.series.moving import MovingSeries, Size

Means = Callable[[int], LazySeries]
"""E[xᵏ] for each k, at one v."""


def _binomial(k: int, n: int) -> int:
    """The coefficient of zⁿ in (1 + z)⁻ᵏ."""
    return (-1) ** n * math.comb(k + n - 1, n)


def _stiffness(engine: MovingSeries, root: Root) -> Size:
    return engine.size(root.penalty + root.size * root.law.moment(1))


def may_interpolate(engine: MovingSeries, root: Root) -> bool:
    """Whether the penalty vanishes while α·E[p] stays finite, so that the sign of αP − 1 decides."""
    return engine.size(root.penalty).power > 0 and _stiffness(engine, root).power >= 0


class Balance:
    """`v` is the root's series, and `leverage(k)` that of αE[xᵏ]."""

    def __init__(self, engine: MovingSeries, root: Root) -> None:
        self._engine, self._root, self._law, self._field = engine, root, root.law, engine.field
        self._alpha, self._one = root.size, LazySeries.monomial(engine.field.one)
        self._run, self._moves = functools.cache(engine.run), engine.limit.variable in root.law.symbols
        own = [("alpha", root.size, POSITIVE), ("lam", root.penalty, NONNEGATIVE)]
        for what, argument, domain in own + root.law.requirements():
            engine.require_inside(what, argument, domain)
        self._support = [(p, share) for p, share in root.law.support or () if p != 0]
        if any(engine.size(p).power != 0 for p, _ in self._support):
            raise self._unsupported("a weight tends to 0 or to infinity")
        inputs = (self._alpha, root.penalty, *root.law.args)
        self._power, self._first = self._first_term()
        self._q = math.lcm(Fraction(self._power).denominator, *(self._run(x).q for x in inputs))
        self._low = int(self._power * self._q)
        self._step = functools.cache(self._newton_step)
        self.v = LazySeries(self._field, self._low, self._coefficient, q=self._q)
        self._means_at_root = functools.cache(lambda: self._means(self.v))

    def leverage(self, k: int) -> LazySeries:
        return self._run(self._alpha) * self._means_at_root()(k)

    def _unsupported(self, why: str) -> UnsupportedError:
        return UnsupportedError(f"{self._law} has no series as {self._engine.limit}, since {why}; use `eval`")

    def _coefficient(self, k: int) -> Element:
        return -self._step((k - self._low).bit_length() - 1)[k] if k > self._low else self._first

    def _newton_step(self, doublings: int) -> LazySeries:
        count, samples = 2**doublings, self._run(self._alpha)
        v = LazySeries(self._field, self._low, self.v.__getitem__, self._low + count, self._q)
        means = self._means(v)
        left = self._run(self._root.penalty) * v + samples * means(1)
        residual, slope = left - self._one, left - samples * means(2)
        # The terms that are known to cancel are not looked at, which also imposes the equation of v₀.
        start = int(slope.first_power("the slope of a fit's equation") * self._q) + count
        return v * (LazySeries(self._field, start, residual.__getitem__, q=self._q) / slope)

    def _limit(self, expr: sp.Expr) -> Element:
        power, coefficient = self._engine.size(expr)
        if power < 0:
            raise self._unsupported(f"{expr} grows")
        return coefficient if power == 0 else self._field.zero

    def _sqrt(self, square: Element) -> Element:
        return LazySeries.monomial(square).root(2)[0]

    def _first_term(self) -> Size:
        engine, law = self._engine, self._law
        stiffness = _stiffness(engine, self._root)
        if stiffness.power < 0:
            return Size(-stiffness.power, stiffness.coefficient.inverse())
        if isinstance(law, Moments):
            raise self._unsupported("moments settle it only where v vanishes")
        if self._moves and not (self._support or self._is_sparse):
            raise self._unsupported("its own parameter moves while v does not vanish")
        margin = self._root.margin
        if not may_interpolate(engine, self._root) or (
            engine.sign(margin) == 1 and engine.size(margin).power == 0
        ):
            return Size(Fraction(0), self._limiting_root())
        power, w = self._interpolating(margin)
        return Size(-power, w.inverse())

    @property
    def _is_sparse(self) -> bool:
        """Whether the weights are Poisson counts whose mean tends to zero."""
        law = self._law
        return (
            isinstance(law, PoissonCounts) and law.args[1] == 1 and self._engine.size(law.args[0]).power > 0
        )

    def _inverse_moment(self, k: int) -> sp.Expr:
        if self._support:
            return self._law.inverse_moment(k)
        if self._is_sparse:  # to first order, which is all that a balance needs
            return self._law.args[0]
        if self._law.least == 0:
            raise self._unsupported(
                "a fit interpolates and E[1/p] is infinite, which brings logarithms or Lambert's W"
            )
        return constants.inverse_moment(self._law, k)

    def _interpolating(self, margin: sp.Expr) -> Size:
        """The first term of w."""
        engine = self._engine
        g, lam = engine.size(margin), engine.size(self._root.penalty)
        curvature = engine.size(self._alpha * self._inverse_moment(1)).coefficient
        if g.power > 0 and not engine.limit.side:
            raise engine.limit.missing_side()
        if 2 * g.power > lam.power:
            return Size(lam.power / 2, self._sqrt(lam.coefficient / curvature))
        if 2 * g.power == lam.power:
            root = self._sqrt(g.coefficient**2 + (curvature * lam.coefficient).scaled(4))
            return Size(g.power, (g.coefficient + root) / curvature.scaled(2))
        if engine.sign(margin) == 1:
            return Size(g.power, g.coefficient / curvature)
        return Size(lam.power - g.power, -lam.coefficient / g.coefficient)

    def _limiting_root(self) -> Element:
        law, field, lam = self._law, self._field, self._limit(self._root.penalty)
        support = [(sp.S.One, law.args[0])] if self._is_sparse else self._support
        masses: dict[sp.Expr, Element] = {}
        for p, share in support:
            if not (mass := self._limit(self._alpha * share)).is_zero():
                value = self._limit(p).expr()
                masses[value] = masses.get(value, field.zero) + mass
        if not masses and (support or self._limit(self._alpha).is_zero()):
            return lam.inverse()
        if len(masses) == 1:
            ((value, mass),) = masses.items()
            b = field(value) * (mass - field.one) + lam
            radical = b if lam.is_zero() else self._sqrt(b**2 + (field(value) * lam).scaled(4))
            return field.number(2) / (b + radical)
        limiting = type(law)(*(self._limit(argument).expr() for argument in law.args)) if law.args else law
        if limiting.support:
            limiting = Discrete(*itertools.chain(*sorted(shares_of(limiting).items(), key=str)))
        v = field(constants.root(limiting, self._limit(self._alpha).expr(), lam.expr()))
        if masses:
            terms = (mass * field(p) * v / (field.one + field(p) * v) for p, mass in masses.items())
            field.relate(sum(terms, lam * v - field.one))
        return v

    def _means(self, v: LazySeries) -> Means:
        one, q, run, law = self._one, self._q, self._run, self._law

        @functools.cache
        def saturated(p: sp.Expr) -> Callable[[int], LazySeries]:
            return powers_of(run(p) * v / (one + run(p) * v))

        def summed(
            term: Callable[[int], LazySeries], first: Fraction | float, step: Fraction | float
        ) -> LazySeries:
            return LazySeries.summed(self._field, term, Fraction(first), Fraction(step), q)

        if self._support:
            return lambda k: functools.reduce(
                LazySeries.__add__, (run(share) * saturated(p)(k) for p, share in self._support)
            )
        if self._power > 0:
            mean, powers = self._engine.size(law.moment(1)).power, powers_of(v)
            if self._moves and not isinstance(law, PoissonCounts):
                raise self._unsupported("its moments move")
            return lambda k: summed(
                lambda n: (run(law.moment(k + n)) * powers(k + n)).scaled(_binomial(k, n)),
                mean + k * self._power,
                self._power,
            )
        if self._is_sparse:
            ratio, order = law.args[0], self._engine.size(law.args[0]).power
            return lambda k: (
                run(sp.exp(-ratio))
                * summed(
                    lambda n: run(ratio ** (n + 1) / sp.factorial(n + 1)) * saturated(sp.S(n + 1))(k),
                    order,
                    order,
                )
            )
        if self._power < 0:
            powers = powers_of(one / v)

            def term(k: int, n: int) -> LazySeries:
                return (run(self._inverse_moment(n) if n else law.kept) * powers(n)).scaled(_binomial(k, n))

            return lambda k: summed(functools.partial(term, k), 0, -self._power)
        ratio = v / LazySeries.monomial(self._first)  # 1 + h, in x = x₀(1 + h)/(1 + x₀h)
        powers = powers_of(LazySeries(self._field, 1, ratio.__getitem__, ratio.stop, q))
        return lambda k: (
            powers_of(ratio)(k)
            * summed(
                lambda n: (self._saturation(k + n) * powers(n)).scaled(_binomial(k, n)), 0, Fraction(1, q)
            )
        )

    def _saturation(self, k: int) -> LazySeries:
        """Mₖ. The limiting equation gives M₁."""
        if k == 1 and not (samples := self._limit(self._alpha)).is_zero():
            return LazySeries.monomial(
                (self._field.one - self._limit(self._root.penalty) * self._first) / samples
            )
        return LazySeries.monomial(self._field(constants.saturation(self._law, k, self._first.expr())))
