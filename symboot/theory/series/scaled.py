"""Smooth losses at large α with a penalty that moves, but grows more slowly than α.

λ enters the rescaled equations only as λ/α, so the coefficient of α⁻ᵏ at a fixed λ is a polynomial of degree at most k
in it. With λ of order αᵍ that term is O(α^(−k(1 − g))), and for g < 1 the series can be summed again.
"""

import functools
import math
from fractions import Fraction

import sympy as sp

from symboot.algebra.field import Field
from symboot.algebra.lazy import LazySeries
from symboot.errors import NoAnswerError, UnsupportedError
from symboot.problem.atoms import Atom, atoms_in
from symboot.problem.limits import LARGE_ALPHA
from symboot.problem.parameters import alpha, lam, substitute
from symboot.theory.series.moving import MovingSeries
from symboot.theory.series.smooth import SmoothSeries


class ScaledPenalty(MovingSeries):
    max_order, search_order, deepest_order = SmoothSeries.max_order, 4, SmoothSeries.deepest_order
    supports = staticmethod(SmoothSeries.supports)

    def expand(self, formula: sp.Expr) -> LazySeries:
        others = [x for name, x in self.fixed.items() if name != "lam"]
        others += [arg for atom in atoms_in(formula) for fit in atom.fits for arg in fit.weights.args]
        if self.limit != LARGE_ALPHA:
            raise self._refusal(f"as {self.limit}")
        if moving := [x for x in others if x.has(alpha)]:
            raise self._refusal(f"with {moving[0]} moving")
        self.require_inside("lam", substitute(lam, self.fixed), self.problem.domains[lam])
        if self._growth >= 1:
            raise self._refusal(f"with lam = {self.fixed['lam']}")
        return self.run(formula)

    def _refusal(self, where: str) -> UnsupportedError:
        return UnsupportedError(
            f"{self.problem} has no series {where}, only as alpha -> inf with lam of lower order than alpha;"
            " try evaluate, or ridge"
        )

    @functools.cached_property
    def _growth(self) -> Fraction:
        return Fraction(max(0, -self.size(substitute(lam, self.fixed)).power))

    @functools.cached_property
    def _at_fixed_penalty(self) -> SmoothSeries:
        fixed = {name: x for name, x in self.fixed.items() if name != "lam"}
        symbols = [key for key, _ in self.field.bounds if key.is_Symbol]
        field = Field([lam, *symbols, *SmoothSeries.constants(self.problem, fixed)], True, self.field.bounds)
        return SmoothSeries(self.problem, fixed, field)

    def vanishes(self, formula: sp.Expr) -> bool:
        return self._at_fixed_penalty.vanishes(formula)

    def _atom(self, atom: Atom) -> LazySeries:
        series, penalty = self._at_fixed_penalty.atom(atom), self.fixed["lam"]

        def term(k: int) -> LazySeries:
            if k > self.deepest_order:
                reach = math.ceil(k * (1 - self._growth)) - 1
                raise NoAnswerError(
                    f"with lam = {penalty}, the series of {self.problem} ends at order {reach}"
                )
            return self.run(series[k].expr().xreplace({lam: penalty}) / alpha**k)

        return LazySeries.summed(self.field, term, Fraction(0), 1 - self._growth, self.run(penalty).q)
