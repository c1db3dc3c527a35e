"""The fixed points of a loss A(z) − yz with an l2 penalty, solved order by order at large α.

With 1 − a = βU, v = βV and s² = βS, the equations for one fit and for a pair become

    V·E h = 1 − λβV        S = V²·E g²        λρ(1 − βU) = E[zg]/β        C = V₁V₂·E[g₁g₂]

Each is explicit in its unknown at leading order, so lazy series solve them by referring to themselves. That
rescaling is why they are stated here again, apart from the data step, whose forms avoid cancellation in floats.
Under a covariance, λ/σ takes the place of λ along each eigenvector. An intercept solves E g = 0, together with U.
"""

import functools

from symboot.algebra.field import Element
from symboot.algebra.lazy import LazySeries
from symboot.problem.schemes import FULL, Fit, Pair, Shared
from symboot.problem.weights import WeightLaw
from symboot.theory.series import local
from symboot.theory.series.averages import Averages, Mean, Unknowns, deferred
from symboot.theory.series.local import mapped, variable


class Fits:
    def __init__(self, averages: Averages) -> None:
        self.averages, self._by_law = averages, functools.cache(self._fit)
        self.pair = functools.cache(self._pair)

    def of(self, fit: Fit) -> Unknowns:
        return self._by_law(fit.weights.at(self.averages.fixed))

    def along_teacher(self, series: LazySeries) -> LazySeries:
        """With w = b − U·z for each fit; the variables w then stand for U."""
        images = [variable(name) for name in local.NAMES]
        for fit in "12":
            intercept = variable(f"b{fit}") * int(self.averages.solves_intercept)
            images[local.INDEX[f"w{fit}"]] = intercept - variable(f"w{fit}") * variable("z")
        return mapped(series, lambda c: c.compose(*images, local.RING.zero.numerator))

    def _fit(self, law: WeightLaw) -> Unknowns:
        averages, along, field = self.averages, self.along_teacher, self.averages.field
        means, over, one, beta = averages.responses, averages.over, averages.one, averages.beta
        penalty, g = averages.lam * over.inverse, along(means.g)
        pull = LazySeries(local.RING, 0, lambda k: g[k + 1] * Element(local.RING, variable("z")))
        mean_force = LazySeries(local.RING, 0, lambda k: g[k + 1])

        @functools.cache
        def centred() -> tuple[LazySeries, LazySeries]:
            return averages.centred(mean, "w1", pull, averages.rho * felt * (one - beta * U), mean_force)

        gain = deferred(field, lambda: one / (mean(along(means.h)) + beta * penalty))
        felt = deferred(field, lambda: over.weighted(penalty, gain, is_taught=True))
        U, b = deferred(field, lambda: centred()[0]), deferred(field, lambda: centred()[1])
        force = deferred(field, lambda: mean(along(means.g2)))
        S = deferred(field, lambda: self._across(fit, fit, force))
        fit = Unknowns(U, over.mean(gain), S, b, force, gain, (felt - penalty) * (gain * (one - beta * U)))
        mean: Mean = averages.over_z({"w1": U, "b1": b, "V1": fit.V, "S1": S}, {"1": law})
        return fit

    def _across(self, one: Unknowns, two: Unknowns, force: LazySeries) -> LazySeries:
        """c/β, given E g₁g₂."""
        averages, over = self.averages, self.averages.over
        bent = averages.beta * averages.rho * over.mean(one.bend * two.bend, is_taught=True)
        return over.mean(one.gain * two.gain) * force + bent

    def _pair(self, pair: Pair) -> tuple[LazySeries, LazySeries]:
        """c/β and E g₁g₂."""
        averages, shared = self.averages, pair.shared
        laws = {"1": pair.first.weights.at(averages.fixed), "2": pair.second.weights.at(averages.fixed)}
        one, two = map(self._by_law, laws.values())
        if shared is Shared.NOTHING:
            bent = averages.zero if averages.over.is_isotropic else self._across(one, two, averages.zero)
            return bent, averages.zero
        if shared is Shared.DATA and laws["1"] == laws["2"] == FULL.weights:
            return one.S, one.force
        product = self.along_teacher(averages.responses.g_g[shared is Shared.DATA])
        values = {"w1": one.U, "b1": one.b, "V1": one.V, "S1": one.S}
        if one is two:  # fewer distinct products of the unknowns
            product = local.renamed(product, {"w2": "w1", "b2": "b1", "V2": "V1", "S2": "S1"})
        else:
            values |= {"w2": two.U, "b2": two.b, "V2": two.V, "S2": two.S}
        force = deferred(averages.field, lambda: averages.over_z(values | {"C": C}, laws)(product))
        C: LazySeries = self._across(one, two, force)
        return C, force
