"""Large-α series for a loss A(z) − yz with an l2 penalty: each atom, from the unknowns that `fits` solves for."""

import functools

import sympy as sp

from symboot.algebra.field import Field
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
from symboot.problem.weights import UNIT
from symboot.theory.ridge.identities import vanishes
from symboot.theory.series import eigenvalues, prediction
from symboot.theory.series.averages import Averages
from symboot.theory.series.engine import SeriesEngine
from symboot.theory.series.family import shifted_family
from symboot.theory.series.fits import Fits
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
        self._fits = Fits(self._averages)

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
            return averages.beta * self._fits.pair(atom.pair)[0]
        fit = self._fits.of(atom.fits[0])
        if isinstance(atom, atoms.Intercept):
            return self.run(averages.offset) + averages.beta * fit.b
        return averages.beta * {"shrinkage": fit.U, "v": fit.V, "s2": fit.S}[atom.head]

    def _require(self, atom: Atom, holds: bool = True) -> None:
        if not holds or self._averages.family.dispersion != 1:
            raise UnsupportedError(f"{atom} has no series for {self.problem}; try evaluate or simulate")

    def _error(self, atom: Atom) -> LazySeries:
        averages, one, beta = self._averages, self._averages.one, self._averages.beta
        fit, is_trained = self._fits.of(atom.fits[0]), isinstance(atom, atoms.TrainError)
        S = self._bagged(atom.scheme, atom.resamples) if isinstance(atom, atoms.BaggedError) else fit.S
        V = fit.V if is_trained else averages.zero
        if self.problem.labels.binary:  # a sample's own pull at the boundary is 1/2
            a = one - beta * fit.U
            return prediction.misclassified(averages, beta * S / (a * a), beta * V / (a + a))
        # The residual is the force on a sample of weight 1, to which a new sample's prediction does not give way.
        mean = averages.over_z({"w1": fit.U, "b1": fit.b, "V1": V, "S1": S}, {"1": UNIT})
        return mean(self._fits.along_teacher(averages.responses.g2))

    def _bagged(self, scheme: Scheme, resamples: sp.Expr | None) -> LazySeries:
        """s²/β for the mean of a scheme's fits."""
        spread = self._fits.of(scheme.fit).S - (C := self._fits.pair(scheme.pair)[0])
        return C + spread / self.run(substitute(resamples, self.fixed)) if resamples else C

    @functools.cached_property
    def _plug_in(self) -> dict[str, LazySeries]:
        """Each atom of the paper's residual bootstrap, by its head: fresh labels, from a teacher as long as θ̂."""
        averages, first, beta = self._averages, self._fits.of(FULL), self._averages.beta
        two = averages.one + averages.one
        other = Fits(averages.moved(first.S - averages.rho * first.U * (two - beta * first.U), first.b))
        fit, rho, C = other.of(FULL), other.averages.rho, other.pair(FRESH_LABELS.pair)[0]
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

    def _of_coefficients(self, atom: Atom) -> LazySeries:
        """An atom of `IN_NORM`, as a sum over the eigenvalues."""
        averages = self._averages
        beta, rho, in_norm, fit = averages.beta, averages.rho, averages.over.in_norm, atom.fits[0]

        def signal(of: Fit) -> LazySeries:
            return averages.one + beta * (self._fits.of(of).bend - self._fits.of(of).U)

        def noise(pair: Pair | None = None) -> LazySeries:
            """Of a pair, or of the fit with itself."""
            one, two = map(self._fits.of, (pair.first, pair.second) if pair else (fit, fit))
            return beta * (self._fits.pair(pair)[1] if pair else one.force) * in_norm(one.gain * two.gain)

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
        return residual_bootstrap(self._averages, self._fits.of(FULL))
