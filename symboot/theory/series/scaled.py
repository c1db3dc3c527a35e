"""Large-α series taken term by term: with a penalty that moves, at other values, or differentiated.

λ enters the rescaled equations only as λ/α, so the coefficient of α⁻ᵏ at a fixed λ is a polynomial of degree at most k
in it. With λ of order αᵍ that term is O(α^(−k(1 − g))), and for g < 1 the series can be summed again.
"""

import functools
import math
from fractions import Fraction
from typing import ClassVar

import sympy as sp

from symboot.algebra.field import Field
from symboot.algebra.lazy import LazySeries
from symboot.algebra.moments import J
from symboot.errors import NoAnswerError, UnsupportedError
from symboot.problem.atoms import Atom, BayesVariance
from symboot.problem.calculus import At, Derivative, parameters_of
from symboot.problem.definitions import by_definition
from symboot.problem.limits import LARGE_ALPHA
from symboot.problem.parameters import alpha, lam, substitute
from symboot.theory.ridge.identities import vanishes
from symboot.theory.series.engine import SeriesEngine
from symboot.theory.series.moving import MovingSeries
from symboot.theory.series.ridge import RidgeSeries
from symboot.theory.series.smooth import ERRORS, SmoothSeries
from symboot.theory.series.spectral_ridge import SpectralRidgeSeries


class ScaledPenalty(MovingSeries):
    max_order, search_order, deepest_order = SmoothSeries.max_order, 4, SmoothSeries.deepest_order
    plain: ClassVar[type[SeriesEngine]] = SmoothSeries

    def expand(self, formula: sp.Expr) -> LazySeries:
        if self.limit != LARGE_ALPHA:
            raise self._refusal(f"as {self.limit}")
        return self.run(formula)

    def _refusal(self, where: str) -> UnsupportedError:
        return UnsupportedError(
            f"{self.problem} has no series {where}, only as alpha -> inf with lam of lower order than alpha;"
            " try evaluate, or ridge without a covariance or an offset"
        )

    @functools.cached_property
    def _plain_engines(self) -> dict[object, SeriesEngine]:
        return {}

    def _plain_engine(self, held: dict[str, sp.Expr], symbols: frozenset[sp.Symbol]) -> SeriesEngine:
        if (key := (frozenset(held.items()), symbols)) not in self._plain_engines:
            generators = [*sorted(symbols, key=str), *self.plain.constants(self.problem, held)]
            self._plain_engines[key] = self.plain(self.problem, held, Field(generators, True))
        return self._plain_engines[key]

    def vanishes(self, formula: sp.Expr) -> bool:
        primitive = by_definition(formula, self.problem, lambda atom: atom.definition() is None)
        return vanishes(substitute(primitive, self.fixed))

    def _atom(self, atom: Atom) -> LazySeries:
        point, leaf = dict(self.fixed), atom.symbol
        if isinstance(atom, At):
            point, leaf = point | atom.point_from(point), atom.of
        is_elsewhere = point.get("rho") != self.fixed.get("rho")
        if is_elsewhere and any(x.has(J) for x in self.plain.constants(self.problem, point)):
            raise UnsupportedError(
                f"the series of {atom} would hold the Jk at another rho; set rho, or evaluate it"
            )
        if leaf == lam:
            return self.run(point["lam"])
        variables: tuple[sp.Symbol, ...] = ()
        if isinstance(leaf.atom, Derivative):
            leaf, variables = leaf.atom.of, leaf.atom.variables
        size, penalty = (substitute(x, point) for x in (alpha, lam))
        others = [x for name, x in point.items() if name not in ("alpha", "lam")]
        others += [arg for fit in leaf.atom.fits for arg in fit.weights.args]
        if moving := [x for x in others if x.has(alpha)]:
            raise self._refusal(f"with {moving[0]} moving")
        self.require_inside("lam", penalty, self.problem.domains[lam])
        step = Fraction(-self.size(size).power - max(0, -self.size(penalty).power))
        if step <= 0:
            raise self._refusal(f"with lam = {penalty}" + f" and alpha = {size}" * (size != alpha))
        is_angle = self.problem.labels.binary and isinstance(leaf.atom, ERRORS)
        if point.get("rho") == 0 and (is_angle or isinstance(leaf.atom, BayesVariance)):
            raise UnsupportedError(
                f"the series of {leaf} is in powers of 1/(rho*alpha); at rho = 0, evaluate it"
            )
        symbols = parameters_of(self.problem, leaf).union(self.problem.domains) - {alpha}
        held = {x.name: point[x.name] for x in symbols - {*variables} if substitute(x, point).is_number}
        held = {name: x for name, x in held.items() if (name, x) != ("rho", 0)}  # the equations divide by it
        symbolic = frozenset(x for x in symbols if x.name not in held)
        series = self._plain_engine(held, symbolic).atom(leaf.atom)

        def term(k: int) -> LazySeries:
            if k > self.plain.deepest_order:
                reach = math.ceil(k * step) - 1
                raise NoAnswerError(
                    f"with lam = {penalty}, the series of {self.problem} ends at order {reach}"
                )
            each = series[k].expr() / alpha**k
            return self.run(substitute(each.diff(*variables) if variables else each, point))

        return LazySeries.summed(
            self.field, term, Fraction(0), step, math.lcm(*(self.run(x).q for x in (size, penalty)))
        )


class RidgeByTerms(ScaledPenalty):
    """For derivatives whose closed forms would be too long."""

    max_order = deepest_order = 30
    search_order, plain = 20, RidgeSeries


class SpectralRidgeByTerms(ScaledPenalty):
    plain = SpectralRidgeSeries
    max_order, search_order, deepest_order = plain.max_order, plain.search_order, plain.deepest_order
