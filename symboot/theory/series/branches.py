"""The roots of a formula in one parameter, each as a series: a simple zero of a first coefficient, lifted."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

import sympy as sp

from symboot.algebra.constants import point_inside
from symboot.algebra.field import Element, irrationals_in
from symboot.algebra.lazy import LazySeries
from symboot.algebra.radicals import positive_zeros
from symboot.algebra.signs import Bounds, sign
from symboot.errors import NoAnswerError, UnsupportedError
from symboot.problem.calculus import parameters_of
from symboot.problem.limits import Limit
from symboot.problem.operations import at
from symboot.problem.parameters import POSITIVE, Domain, substitute
from symboot.support import display
from symboot.theory.series import scales
from symboot.theory.series.nested import Nested
from symboot.theory.series.results import Power, term, written
from symboot.theory.series.scales import Scale

NEAR_THE_LIMIT = sp.Rational(1, 1009**2)
SHOWN_TERMS, DEEPEST = 2, 6


class Branch(NamedTuple):
    series: LazySeries
    scale: Scale
    start: sp.Expr
    """The κ at which the scale's coefficient vanishes."""
    needs: list[sp.Expr]
    """What must be positive for the root to exist, and may not be."""


class Branches:
    """`found` are the roots between the series `low` and `high`, of which None is ∞.

    `doubts` say in words where there may be others, and `deciding` must not vanish if all that is to hold.
    """

    def __init__(
        self, engine: Nested, formula: sp.Expr, x: sp.Symbol, low: LazySeries, high: LazySeries | None
    ) -> None:
        self._engine, self._x, self._low, self._high = engine, x, low, high
        self._formula, self._kappa = sp.numer(sp.together(formula)), engine.kappa
        self._ends = [None if end is None else engine.first_power(end) for end in (high, low)]
        self.found: list[Branch] = []
        self.doubts: list[str] = []
        self.deciding: list[sp.Expr] = []
        if any(x in parameters_of(engine.problem, f) for f in irrationals_in(self._formula)):
            self.doubts.append("a root, a log, an exp or an abs may hide others")
        self.scales = self._scales()
        for scale in self.scales:
            self._add(scale)

    def expansion(self, formula: sp.Expr, g: Fraction) -> LazySeries:
        """With x = κ·tᵍ."""
        engine = self._engine
        moved = at(engine.problem, formula, {self._x: term(self._kappa, g, engine.limit)})
        return engine.inner(moved, self.range_at(g))

    def range_at(self, g: Fraction) -> Domain:
        """Of κ. Only ends that are numbers can narrow it."""
        high, low = (
            end[end.low].expr() if end is not None and power == g else None
            for end, power in zip((self._high, self._low), self._ends, strict=True)
        )
        return Domain(low if low and low.is_number else 0, high if high and high.is_number else math.inf)

    def _at(self, g: Fraction) -> Scale:
        series = self.expansion(self._formula, g)
        power, kappa = series.first_power(f"with {self._of_order(g)}, the expression"), self._kappa
        coefficient = series[series.low].expr()
        probe = coefficient.xreplace(point_inside(self._engine.field.bounds))
        return Scale(g, power, coefficient, *(scales.growth(probe, kappa, side) for side in (-1, 1)))

    def _of_order(self, g: Fraction) -> str:
        return f"{self._x} of order {display.text(term(sp.S.One, g, self._engine.limit))}"

    def _scales(self) -> list[Scale]:
        """What cannot be searched is a doubt, as long as something can be."""
        engine, (first, last) = self._engine, self._ends
        own = scales.structural(self._formula, self._x, engine.fixed, engine.limit) | {Fraction(0)}
        inside = {g for g in own if (first is None or g > first) and (last is None or g < last)}
        known: list[Scale] = []
        failures = []
        for g in sorted(inside | {end for end in self._ends if end is not None}):
            try:
                known.append(self._at(g))
            except (NoAnswerError, UnsupportedError) as error:
                failures.append(error)
                self.doubts.append(f"{self._of_order(g)} could not be searched")
        if not known:
            raise NoAnswerError(f"{failures[-1]}; try other ends, which may hold {engine.limit.variable}")
        walks: list[Callable[[], Iterator[Scale]]] = [
            functools.partial(scales.between, *pair, self._at) for pair in itertools.pairwise(known)
        ]
        walks += [lambda: scales.beyond(known[0], -1, self._final(sp.oo), self._at)] * (first is None)
        walks += [lambda: scales.beyond(known[-1], 1, self._final(sp.S.Zero), self._at)] * (last is None)
        corners: list[Scale] = []
        for walk in walks:
            try:
                corners += walk()
            except (NoAnswerError, UnsupportedError):
                self.doubts += [f"not every scale of {self._x} could be searched"] * (not self.doubts)
        return sorted(known + corners, key=lambda scale: -scale.g)

    def _final(self, end: sp.Expr) -> Fraction:
        """The power of x at 0 or at ∞, which is the same for nearly all values of the other parameters."""
        engine, side = self._engine, 1 if end == 0 else -1
        point = {symbol.name: value for symbol, value in point_inside(engine.field.bounds).items()}
        point[engine.limit.variable.name] = substitute(engine.limit.at(NEAR_THE_LIMIT), point)
        point |= {name: substitute(value, point) for name, value in engine.fixed.items()}
        point.pop(self._x.name, None)
        limit = Limit(self._x, end, side)
        return side * engine.expansion(self._formula, point, (), limit).lazy.first_power("the expression")

    def _add(self, scale: Scale) -> None:
        kappa, bounds = self._kappa, self._engine.field.bounds
        for factor in sp.Mul.make_args(scale.coefficient):
            base, power = factor.as_base_exp()
            if not base.has(kappa):
                self.deciding.append(base)
            elif power.is_positive and not sign(base, (*bounds, (kappa, POSITIVE))):
                zeros = positive_zeros(base, kappa, bounds)
                if zeros is None or (zeros and power != 1):
                    if zeros or not sign(base, (*bounds, (kappa, self.range_at(scale.g)))):
                        self.doubts.append(f"there may be others with {self._of_order(scale.g)}")
                    continue
                self.deciding += [sp.discriminant(base, kappa)] * (sp.degree(base, kappa) == 2)
                for start, needs in zeros:
                    self._keep(Branch(self._lifted(scale, start), scale, start, needs))

    def _keep(self, branch: Branch) -> None:
        """If it may lie in the range. On an end it is left out, as a zero at the end of a parameter's range is."""
        series, needs = branch.series, list(branch.needs)
        margins = [series - self._low] * (self._ends[1] == branch.scale.g)
        margins += [self._high - series] if self._high is not None and self._ends[0] == branch.scale.g else []
        for margin in margins:
            if margin.leading(branch.scale.g + DEEPEST // 2) is None:
                if not self._engine.is_root(self._formula, self._x, branch.start, branch.scale.g):
                    self.doubts.append(f"one may lie just inside an end of the range of {self._x}")
                return
            needs.append(margin[margin.low].expr())
        bounds = self._engine.field.bounds
        self.deciding += [branch.start, *needs]
        if all(sign(need, bounds) != -1 for need in needs):
            self.found.append(branch._replace(needs=[need for need in needs if not sign(need, bounds)]))

    def _lifted(self, scale: Scale, start: sp.Expr) -> LazySeries:
        """Each term of κ takes away the first term that the earlier ones leave."""
        engine, field, kappa = self._engine, self._engine.field, self._kappa
        inner = self.expansion(self._formula, scale.g)
        first = int(inner.first_power("the expression") * inner.q)
        slope = functools.cache(lambda: field(scale.coefficient.diff(kappa).xreplace({kappa: start})))

        def coefficient(k: int) -> Element:
            if k == 0:
                return field(start)
            rest = engine.composed(inner, LazySeries(field, 0, factor.__getitem__, k, inner.q))
            return -rest[first + k] / slope()

        factor = LazySeries(field, 0, coefficient, q=inner.q)
        return factor * LazySeries.monomial(field.one, scale.g.numerator, scale.g.denominator)

    def condition(self, branch: Branch) -> str:
        needs = (_doubtful(need, self._engine.field.bounds) for need in branch.needs)
        return " and ".join(dict.fromkeys(f"{display.text(need)} > 0" for need in needs))

    def shown(self, branch: Branch) -> str:
        if branch.needs:
            return f"{self._of_order(branch.scale.g)} if {self.condition(branch)}"
        terms = itertools.islice(branch.series.terms(branch.scale.g + 1), SHOWN_TERMS)
        first: dict[Power, sp.Expr] = {
            k: x.evalf(7) if (x := c.expr()).has(sp.CRootOf) else x for k, c in terms
        }
        return f"{self._x} = {written(first, None, self._engine.limit)} + ..."


def _doubtful(expr: sp.Expr, bounds: Bounds) -> sp.Expr:
    """Without the factors whose signs are known."""
    return sp.Mul(*(sign(factor, bounds) or factor for factor in sp.Mul.make_args(expr)))
