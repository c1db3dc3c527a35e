"""Large-α series for a loss A(z) − yz with an l2 penalty: the fixed points, solved order by order.

With 1 − a = βU, v = βV and s² = βS, the equations for one fit and for a pair become

    V·E h = 1 − λβV        S = V²·E g²        λρ(1 − βU) = E[zg]/β        C = V₁V₂·E[g₁g₂]

Each is explicit in its unknown at leading order, so lazy series solve them by referring to themselves. That
rescaling is why they are stated here again, apart from the data step, whose forms avoid cancellation in floats.
"""

import functools

import sympy as sp

from symboot.algebra.field import Element, Field
from symboot.algebra.lazy import LazySeries
from symboot.problem import atoms, parameters
from symboot.problem.atoms import Atom, resolve
from symboot.problem.calculus import Operator
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.problem.parameters import Point, substitute
from symboot.problem.problem import Problem
from symboot.problem.schemes import FULL, Fit, Shared, Source, Subsampling
from symboot.problem.weights import UNIT, WeightLaw
from symboot.theory.ridge.identities import vanishes
from symboot.theory.series import local
from symboot.theory.series.averages import Averages, Unknowns, deferred, isolate
from symboot.theory.series.engine import SeriesEngine
from symboot.theory.series.family import family_of
from symboot.theory.series.local import Substitution, mapped, variable
from symboot.theory.series.residual import residual_bootstrap

# The jackknife is subsampling at this rate, which is then set to 1.
_RATE = sp.Dummy("jackknife_rate", positive=True)


class SmoothSeries(SeriesEngine):
    max_order = search_order = 6
    deepest_order = 8

    def __init__(self, problem: Problem, fixed: Point, field: Field, limit: Limit = LARGE_ALPHA) -> None:
        super().__init__(problem, fixed, field, limit)
        self._averages = Averages(family_of(problem.labels), fixed, field)
        self.fit = functools.cache(self._fit)

    @staticmethod
    def constants(problem: Problem, fixed: Point) -> list[sp.Expr]:
        return [*family_of(problem.labels).constants(substitute(parameters.rho, fixed)), _RATE]

    @staticmethod
    def supports(atom: Atom) -> bool:
        if isinstance(atom, Operator | atoms.BaggedError):
            return False
        sources = {fit.source for fit in atom.fits}
        if sources == {Source.PARENT_FIT}:
            return isinstance(atom, atoms.V | atoms.M | atoms.Q | atoms.Q12 | atoms.Variance | atoms.Bias2)
        return sources == {Source.TEACHER} and bool(atom.subject) and atom.definition() is None

    def _primitive(self, formula: sp.Expr) -> sp.Expr:
        return resolve(formula, self.supports, f"the series of {self.problem}")

    def vanishes(self, formula: sp.Expr) -> bool:
        return vanishes(substitute(self._primitive(formula), self.fixed))

    def _atom(self, atom: Atom) -> LazySeries:
        if isinstance(atom, atoms.OfScheme) and atom.resamples is None:
            dropped = atom.scheme.dropped
            if dropped is not None and substitute(dropped, self.fixed) == 0:
                return self.atom(type(atom)(Subsampling(_RATE))).map(lambda _, c: c.at_one(_RATE))
        primitive = self._primitive(atom.symbol)
        if primitive != atom.symbol:
            return self.run(substitute(primitive, self.fixed))
        if atom.fits[0].source is Source.PARENT_FIT:
            return self._residual_bootstrap[atom.head]
        if isinstance(atom, atoms.C):
            return self._averages.beta * self._pair(atom.pair.first, atom.pair.second, atom.pair.shared)
        unknowns = self.fit(atom.fits[0].weights.at(self.fixed))
        return self._averages.beta * {"shrinkage": unknowns.U, "v": unknowns.V, "s2": unknowns.S}[atom.head]

    @functools.cached_property
    def _residual_bootstrap(self) -> dict[str, LazySeries]:
        return residual_bootstrap(self._averages, self.fit(UNIT))

    @staticmethod
    def _along_teacher(series: LazySeries) -> LazySeries:
        """With w = −U·z for each fit; the variables w then stand for U."""
        images = [variable(n) * (-variable("z") if n in ("w1", "w2") else 1) for n in local.NAMES]
        return mapped(series, lambda c: c.compose(*images, local.RING.zero.numerator))

    def _fit(self, law: WeightLaw) -> Unknowns:
        averages, along = self._averages, self._along_teacher
        means, one, beta, lam, rho = (
            averages.responses,
            averages.one,
            averages.beta,
            averages.lam,
            averages.rho,
        )
        pull = LazySeries(local.RING, 0, lambda k: along(means.g)[k + 1] * Element(local.RING, variable("z")))
        slope, rest = isolate(pull, "w1")
        V = deferred(self.field, lambda: (one - lam * beta * V) / mean(along(means.h)))
        S = deferred(self.field, lambda: V * V * mean(along(means.g2)))
        U = deferred(self.field, lambda: (lam * rho * (one - beta * U) - mean(rest)) / mean(slope))
        mean: Substitution = averages.over_z({"w1": U, "V1": V, "S1": S}, {"1": law})
        return Unknowns(U, V, S)

    def _pair(self, first: Fit, second: Fit, shared: Shared) -> LazySeries:
        if shared is Shared.NOTHING:
            return LazySeries.monomial(self.field.zero)
        laws = {"1": first.weights.at(self.fixed), "2": second.weights.at(self.fixed)}
        one, two = map(self.fit, laws.values())
        if shared is Shared.DATA and laws["1"] == laws["2"] == FULL.weights:
            return one.S
        product = self._along_teacher(self._averages.responses.g_g[shared is Shared.DATA])
        values = {"w1": one.U, "V1": one.V, "S1": one.S}
        if one is two:  # fewer distinct products of the unknowns
            product = local.renamed(product, {"w2": "w1", "V2": "V1", "S2": "S1"})
        else:
            values |= {"w2": two.U, "V2": two.V, "S2": two.S}
        C: LazySeries = deferred(
            self.field, lambda: one.V * two.V * self._averages.over_z(values | {"C": C}, laws)(product)
        )
        return C
