"""Large-α series for a loss A(z) − yz with an l2 penalty: the fixed points, solved order by order.

With 1 − a = βU, v = βV and s² = βS, the equations for one fit and for a pair become

    V·E h = 1 − λβV        S = V²·E g²        λρ(1 − βU) = E[zg]/β        C = V₁V₂·E[g₁g₂]

Each is explicit in its unknown at leading order, so lazy series solve them by referring to themselves. That
rescaling is why they are stated here again, apart from the data step, whose forms avoid cancellation in floats.
Under a covariance, λ/σ takes the place of λ along each eigenvector. An intercept solves E g = 0, together with U.
"""

import functools

import sympy as sp

from symboot.algebra.field import Element, Field
from symboot.algebra.lazy import LazySeries
from symboot.algebra.moments import J
from symboot.errors import UnsupportedError
from symboot.problem import atoms, parameters
from symboot.problem.atoms import Atom, resolve
from symboot.problem.calculus import Operator
from symboot.problem.definitions import by_definition
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.problem.parameters import Point, substitute
from symboot.problem.problem import Problem
from symboot.problem.schemes import FRESH_LABELS, FULL, Fit, Pair, Scheme, Shared, Source, Subsampling
from symboot.problem.weights import UNIT, WeightLaw
from symboot.theory.ridge.identities import vanishes
from symboot.theory.series import eigenvalues, local, prediction
from symboot.theory.series.averages import Averages, Mean, Unknowns, deferred
from symboot.theory.series.engine import SeriesEngine
from symboot.theory.series.family import shifted_family
from symboot.theory.series.local import mapped, variable
from symboot.theory.series.residual import residual_bootstrap

# The jackknife is subsampling at this rate, which is then set to 1.
_RATE = sp.Dummy("jackknife_rate", positive=True)
ERRORS = (atoms.TestError, atoms.TrainError, atoms.BaggedError)


class SmoothSeries(SeriesEngine):
    max_order = search_order = 6
    deepest_order = 8

    def __init__(self, problem: Problem, fixed: Point, field: Field, limit: Limit = LARGE_ALPHA) -> None:
        super().__init__(problem, fixed, field, limit)
        self._averages = Averages(problem, fixed, field)
        self.fit, self._pair = functools.cache(self._fit), functools.cache(self._pair_of)

    @staticmethod
    def constants(problem: Problem, fixed: Point) -> list[sp.Expr]:
        of_family = shifted_family(problem, fixed).constants(substitute(parameters.rho, fixed))
        of_family += [J(0, substitute(parameters.rho, fixed))] * problem.labels.binary
        return [*of_family, *eigenvalues.constants(problem), _RATE]

    @staticmethod
    def adjoins(problem: Problem, formula: sp.Expr) -> bool:
        return problem.labels.binary and any(isinstance(atom, ERRORS) for atom in atoms.atoms_in(formula))

    @staticmethod
    def supports(atom: Atom) -> bool:
        if isinstance(atom, Operator):
            return False
        sources = {fit.source for fit in atom.fits}
        if isinstance(atom, (*ERRORS, atoms.BayesVariance)):
            return sources <= {Source.TEACHER}
        if sources in ({Source.PARENT_FIT}, {Source.PLUG_IN}):
            return isinstance(atom, (atoms.V, atoms.Intercept, *atoms.IN_NORM))
        return sources == {Source.TEACHER} and bool(atom.subject) and atom.definition() is None

    def _is_of_coefficients(self, atom: Atom) -> bool:
        is_taught = all(fit.source is Source.TEACHER for fit in atom.fits)
        return not self.problem.measures_predictions and is_taught and isinstance(atom, atoms.IN_NORM)

    def vanishes(self, formula: sp.Expr) -> bool:
        primitive = by_definition(formula, self.problem, self.supports)
        return vanishes(substitute(primitive, self.fixed))

    def _atom(self, atom: Atom) -> LazySeries:
        if isinstance(atom, atoms.Variance | atoms.Bias2) and atom.resamples is None:
            dropped = atom.scheme.dropped
            if dropped is not None and substitute(dropped, self.fixed) == 0:
                return self.atom(type(atom)(Subsampling(_RATE))).map(lambda _, c: c.at_one(_RATE))
        primitive = resolve(
            atom.symbol,
            lambda x: self.supports(x) or self._is_of_coefficients(x),
            f"the series of {self.problem}",
        )
        if primitive != atom.symbol:
            return self.run(substitute(primitive, self.fixed))
        if isinstance(atom, ERRORS):
            return self._error(atom)
        if isinstance(atom, atoms.BayesVariance):
            self._require(atom)
            return prediction.posterior_variance(self._averages)
        if atom.fits[0].source is Source.PLUG_IN:
            self._require(atom, self.problem.is_isotropic)
            return self._plug_in[atom.head]
        if atom.fits[0].source is Source.PARENT_FIT:
            return self._residual_bootstrap[atom.head]
        if self._is_of_coefficients(atom):
            return self._of_coefficients(atom)
        averages = self._averages
        if isinstance(atom, atoms.C):
            return averages.beta * self._pair(atom.pair)[0]
        fit = self._of(atom.fits[0])
        if isinstance(atom, atoms.Intercept):
            return self.run(averages.offset) + averages.beta * fit.b
        return averages.beta * {"shrinkage": fit.U, "v": fit.V, "s2": fit.S}[atom.head]

    def _require(self, atom: Atom, holds: bool = True) -> None:
        if not holds or self._averages.family.dispersion != 1:
            raise UnsupportedError(f"{atom} has no series for {self.problem}; try evaluate or simulate")

    def _error(self, atom: Atom) -> LazySeries:
        averages, one, beta = self._averages, self._averages.one, self._averages.beta
        fit, is_trained = self._of(atom.fits[0]), isinstance(atom, atoms.TrainError)
        S = self._bagged(atom.scheme, atom.resamples) if isinstance(atom, atoms.BaggedError) else fit.S
        V = fit.V if is_trained else averages.zero
        if self.problem.labels.binary:  # a sample's own pull at the boundary is 1/2
            a = one - beta * fit.U
            return prediction.misclassified(averages, beta * S / (a * a), beta * V / (a + a))
        # The residual is the force on a sample of weight 1, to which a new sample's prediction does not give way.
        mean = averages.over_z({"w1": fit.U, "b1": fit.b, "V1": V, "S1": S}, {"1": UNIT})
        return mean(self._along_teacher(averages.responses.g2))

    def _bagged(self, scheme: Scheme, resamples: sp.Expr | None) -> LazySeries:
        """s²/β for the mean of a scheme's fits."""
        spread = self._of(scheme.fit).S - (C := self._pair(scheme.pair)[0])
        return C + spread / self.run(substitute(resamples, self.fixed)) if resamples else C

    @functools.cached_property
    def _plug_in(self) -> dict[str, LazySeries]:
        """Each atom of the paper's residual bootstrap, by its head: fresh labels, from a teacher as long as θ̂."""
        averages, first, beta = self._averages, self.fit(UNIT), self._averages.beta
        two = averages.one + averages.one
        other = SmoothSeries(self.problem, self.fixed, self.field, self.limit)
        other._averages = averages.moved(first.S - averages.rho * first.U * (two - beta * first.U), first.b)
        fit, rho, C = other.fit(UNIT), other._averages.rho, other._pair(FRESH_LABELS.pair)[0]
        a = averages.one - beta * fit.U
        return {
            "v": beta * fit.V,
            "b": self.run(averages.offset) + beta * (first.b + fit.b),
            "m": rho * a,
            "q": rho * a * a + beta * fit.S,
            "q12": rho * a * a + beta * C,
            "var": beta * (fit.S - C),
            "bias2": beta * (beta * rho * fit.U * fit.U + C),
        }

    def _of(self, fit: Fit) -> Unknowns:
        return self.fit(fit.weights.at(self.fixed))

    def _of_coefficients(self, atom: Atom) -> LazySeries:
        """An atom of `IN_NORM`, as a sum over the eigenvalues."""
        averages = self._averages
        beta, rho, in_norm, fit = averages.beta, averages.rho, averages.over.in_norm, atom.fits[0]

        def signal(of: Fit) -> LazySeries:
            return averages.one + beta * (self._of(of).bend - self._of(of).U)

        def noise(pair: Pair | None = None) -> LazySeries:
            """Of a pair, or of the fit with itself."""
            one, two = map(self._of, (pair.first, pair.second) if pair else (fit, fit))
            return beta * (self._pair(pair)[1] if pair else one.force) * in_norm(one.gain * two.gain)

        if not isinstance(atom, atoms.OfScheme):
            if isinstance(atom, atoms.M):
                return rho * in_norm(signal(fit), is_taught=True)
            along = rho * in_norm(signal(fit) * signal(atom.fits[-1]), is_taught=True)
            return along + noise(atom.pair if isinstance(atom, atoms.Q12) else None)
        scheme = atom.scheme
        dropped = self.run(substitute(scheme.dropped or sp.S.One, self.fixed))
        if isinstance(atom, atoms.Variance):
            return (noise() - noise(scheme.pair)) / dropped
        gap, across = signal(fit) - (signal(FULL) if scheme.is_estimate else averages.one), noise(scheme.pair)
        if scheme.is_estimate:
            crossed = noise(Pair(FULL, fit, Shared.DATA))
            across += noise(Pair(FULL, FULL, Shared.DATA)) - crossed - crossed
        return (rho * in_norm(gap * gap, is_taught=True) + across) / (dropped * dropped)

    @functools.cached_property
    def _residual_bootstrap(self) -> dict[str, LazySeries]:
        return residual_bootstrap(self._averages, self.fit(UNIT))

    def _along_teacher(self, series: LazySeries) -> LazySeries:
        """With w = b − U·z for each fit; the variables w then stand for U."""
        images = [variable(name) for name in local.NAMES]
        for fit in "12":
            intercept = variable(f"b{fit}") * int(self._averages.solves_intercept)
            images[local.INDEX[f"w{fit}"]] = intercept - variable(f"w{fit}") * variable("z")
        return mapped(series, lambda c: c.compose(*images, local.RING.zero.numerator))

    def _fit(self, law: WeightLaw) -> Unknowns:
        averages, along, field = self._averages, self._along_teacher, self.field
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
        averages, over = self._averages, self._averages.over
        bent = averages.beta * averages.rho * over.mean(one.bend * two.bend, is_taught=True)
        return over.mean(one.gain * two.gain) * force + bent

    def _pair_of(self, pair: Pair) -> tuple[LazySeries, LazySeries]:
        """c/β and E g₁g₂."""
        averages, shared = self._averages, pair.shared
        laws = {"1": pair.first.weights.at(self.fixed), "2": pair.second.weights.at(self.fixed)}
        one, two = map(self.fit, laws.values())
        if shared is Shared.NOTHING:
            return averages.zero if self.problem.is_isotropic else self._across(
                one, two, averages.zero
            ), averages.zero
        if shared is Shared.DATA and laws["1"] == laws["2"] == FULL.weights:
            return one.S, one.force
        product = self._along_teacher(averages.responses.g_g[shared is Shared.DATA])
        values = {"w1": one.U, "b1": one.b, "V1": one.V, "S1": one.S}
        if one is two:  # fewer distinct products of the unknowns
            product = local.renamed(product, {"w2": "w1", "b2": "b1", "V2": "V1", "S2": "S1"})
        else:
            values |= {"w2": two.U, "b2": two.b, "V2": two.V, "S2": two.S}
        force = deferred(self.field, lambda: averages.over_z(values | {"C": C}, laws)(product))
        C: LazySeries = self._across(one, two, force)
        return C, force
