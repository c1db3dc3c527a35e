"""Every atom at one point, on one level of quadrature. Atoms share the fits that they need."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field

import sympy as sp

from symboot.algebra.reals import Real, greater
from symboot.errors import NoAnswerError, UnsupportedError
from symboot.problem import atoms
from symboot.problem.atoms import Atom
from symboot.problem.labels import Support
from symboot.problem.problem import Problem
from symboot.problem.schemes import FULL, Fit, Pair, Scheme, Shared, Source
from symboot.theory import jackknife, norm, pairs, prediction
from symboot.theory.continuation import followed_state
from symboot.theory.existence import require_fit
from symboot.theory.means.quadrature import Level, TooManyNodesError
from symboot.theory.means.setting import Setting, State
from symboot.theory.one_fit import FixedPoint, first_guess, solve_fit
from symboot.theory.posterior import posterior_variance
from symboot.theory.residual_bootstrap import redrawing_solver, residual_bootstrap
from symboot.theory.second_solver import SecondFitSolver

ROUGH_DEPTH = 14  # of a first solve, where each step is dear
_OF_ANY_FIT = (atoms.V, atoms.Intercept, atoms.M, atoms.Variance, atoms.Bias2)
_OF_DATA_FITS = (atoms.Shrinkage, atoms.S2, atoms.C, atoms.TestError, atoms.TrainError)
_OF_NO_FIT = (atoms.BayesVariance, atoms.LeastAlpha)


def supports(problem: Problem, atom: Atom) -> bool:
    if problem.second is not None:
        return isinstance(atom, atoms.OfTwoStages) and atom.name in problem.second.results
    sources = {fit.source for fit in atom.fits}
    if isinstance(atom, atoms.BaggedError):
        return Source.PLUG_IN not in sources
    if sources <= {Source.TEACHER}:
        if isinstance(atom, atoms.Q | atoms.Q12):  # their definitions are those of predictions
            return not problem.is_isotropic
        return isinstance(atom, (*_OF_ANY_FIT, *_OF_DATA_FITS, *_OF_NO_FIT))
    return (
        problem.is_likelihood and len(sources) == 1 and isinstance(atom, (*_OF_ANY_FIT, atoms.Q, atoms.Q12))
    )


@dataclass
class Starts:
    """What earlier solves found, for later ones to start from."""

    fits: dict[Fit, tuple[State, float]] = field(default_factory=dict)
    """Each with how far off it may now be, in logs."""
    posterior: Real | None = None
    """Its q̂."""
    residual_bootstrap: SecondFitSolver | None = None
    amplifications: dict[Fit, State] = field(default_factory=dict)
    """At this point only."""

    def moved(self, distance: float) -> Starts:
        """For a point this far away."""
        fits = {fit: (state, distance) for fit, (state, _) in self.fits.items()}
        return Starts(fits, self.posterior, self.residual_bootstrap)


class Solution:
    def __init__(self, setting: Setting, level: Level, starts: Starts) -> None:
        self.setting, self.level, self.starts = setting, level, starts
        self._fits: dict[Fit, FixedPoint] = {}
        self._correlations: dict[Pair, pairs.Correlation] = {}

    def fit(self, fit: Fit = FULL) -> FixedPoint:
        if fit not in self._fits:
            setting = self.setting
            if fit.source is Source.PLUG_IN:
                a, s, _, b = self.fit().state
                setting = setting.changed(rho=setting.rho * a * a + s * s, offset=setting.origin + b)
                if setting.problem.labels.additive:
                    setting = setting.changed(Delta=self.value(atoms.TrainError()))
                if not setting.problem.is_isotropic:
                    setting.spectrum = self.setting.spectrum.taught_by(self.fit().profile, self.setting.rho)
            self._fits[fit] = self._solve(fit, setting)
            self.starts.fits[fit] = (self._fits[fit].state, 0.0)
        return self._fits[fit]

    def _solve(self, fit: Fit, setting: Setting) -> FixedPoint:
        weights, level = setting.weights(fit.weights, self.level), self.level
        start, distance = self.starts.fits.get(fit, (None, 1.0))
        if distance > 0 and setting.is_unpenalised:
            require_fit(setting, weights.kept)
        if start is not None:
            try:
                return solve_fit(setting, weights, level, start, distance)
            except NoAnswerError as error:  # a neighbour in a sweep may lie across a sharp transition
                if distance == 0 and isinstance(error, TooManyNodesError):
                    raise
        try:
            start, distance = first_guess(setting, weights), 1.0
            if setting.is_batch or setting.problem.labels.support is Support.COUNTS:
                few = setting.weights(fit.weights, rough := Level(ROUGH_DEPTH, level.arithmetic))
                start, distance = solve_fit(setting, few, rough, start, distance).state, rough.accuracy
            return solve_fit(setting, weights, level, start, distance)
        except (NoAnswerError, ZeroDivisionError, OverflowError):
            if setting.is_unpenalised or setting.is_batch:
                raise
        return solve_fit(setting, weights, level, followed_state(setting, weights), 0.0)

    def _correlation(self, pair: Pair) -> pairs.Correlation:
        if pair not in self._correlations:
            fits = [self.fit(fit) for fit in dict.fromkeys((pair.first, pair.second))]
            noiseless = fits[0].setting.has_noiseless_labels  # then fresh labels are the same labels
            same_data = pair.shared is Shared.DATA or (pair.shared is Shared.COVARIATES and noiseless)
            same = same_data and all(map(self._is_whole, (pair.first, pair.second)))
            self._correlations[pair] = (
                pairs.Correlation(1, 1) if same else pairs.correlation(fits, pair.shared)
            )
        return self._correlations[pair]

    def _is_whole(self, fit: Fit) -> bool:
        """Whether every weight is 1, so that a resample is the full fit."""
        weights = self.setting.weights(fit.weights, self.level)
        return len(weights.values) == 1 and weights.values[0] == 1 and weights.probabilities[0] == 1

    def _dropped(self, scheme: Scheme) -> Real:
        return 1 if scheme.dropped is None else 1 - self.setting.number(scheme.fit.weights.args[0])

    @functools.cached_property
    def _residual_bootstrap(self) -> dict[str, float]:
        solver = self.starts.residual_bootstrap or redrawing_solver()
        self.starts.residual_bootstrap = None  # one that fails is no start for the next point
        values = residual_bootstrap(solver, self.setting, self.level, self.fit())
        self.starts.residual_bootstrap = solver
        return values

    def value(self, atom: Atom) -> Real:
        if isinstance(atom, atoms.BaggedError):
            return self._bagged_error(atom.scheme, atom.resamples)
        if any(fit.is_redrawn for fit in atom.fits):
            if atom.head in self._residual_bootstrap:
                return self._residual_bootstrap[atom.head]
            raise UnsupportedError(f"the residual bootstrap has no equations for {atom}")
        if not self.setting.problem.is_isotropic and (value := self._in_norm(atom)) is not None:
            return value
        match atom:
            case atoms.V(fit) | atoms.Shrinkage(fit) | atoms.M(fit) | atoms.S2(fit) | atoms.Q(fit):
                solved = self.fit(fit)
                (a, s, v, _), rho = solved.state, solved.setting.rho
                return {"v": v, "shrinkage": 1 - a, "m": rho * a, "s2": s * s, "q": rho * a * a + s * s}[
                    atom.head
                ]
            case atoms.Intercept(fit):
                return self.setting.origin + self.fit(fit).state.b
            case atoms.C(pair) | atoms.Q12(pair):
                first, second = self.fit(pair.first), self.fit(pair.second)
                c = first.state.s * second.state.s * self._correlation(pair).of_fits
                return (
                    c if isinstance(atom, atoms.C) else first.setting.rho * first.state.a * second.state.a + c
                )
            case atoms.Variance(scheme):
                return self._variance(scheme)
            case atoms.Bias2(scheme):
                return self._squared_bias(scheme)
            case atoms.BayesVariance():
                variance, self.starts.posterior = posterior_variance(
                    self.setting, self.level, self.starts.posterior
                )
                return variance
            case atoms.TrainError():
                return prediction.train_error(self.fit())
            case atoms.TestError():
                a, s, _, b = self.fit().state
                return prediction.test_error(self.setting, self.level, a, s, b)
        raise UnsupportedError(f"the fixed points have no equations for {atom}")

    def _in_norm(self, atom: Atom) -> Real | None:
        """What is not the same for coefficients as for predictions. An estimate's squared bias sees to that itself."""
        match atom:
            case atoms.M(fit):
                return norm.alignment(self.fit(fit))
            case atoms.Q(fit):
                return norm.overlap(self.fit(fit), self.fit(fit), 1)
            case atoms.Q12(pair):
                return norm.overlap(
                    self.fit(pair.first), self.fit(pair.second), self._correlation(pair).of_noise
                )
            case atoms.Variance(scheme):
                return self._variance(scheme) * self.setting.spectrum.stretch(
                    self.fit(scheme.fit).profile.gain
                )
            case atoms.Bias2(scheme) if scheme.shared is not Shared.DATA:
                return norm.from_teacher(
                    self.fit(scheme.fit), greater(self._correlation(scheme.pair).of_noise, 0)
                )
        return None

    def _variance(self, scheme: Scheme) -> Real:
        """That of the predictions."""
        if (dropped := self._dropped(scheme)) == 0:
            return jackknife.variance(self.fit())
        return self.fit(scheme.fit).state.s ** 2 * (1 - self._correlation(scheme.pair).of_fits) / dropped

    def _bagged_error(self, scheme: Scheme, resamples: sp.Expr | None) -> Real:
        """The mean of B fits keeps the noise c that they share, and 1/B of the rest."""
        a: Real
        b: Real
        c: Real
        own: Real
        if scheme.fit.is_redrawn:
            a, b, c, own = (self._residual_bootstrap[name] for name in ("a", "intercept", "c", "own"))
        else:
            (a, s, _, b), tau = self.fit(scheme.fit).state, greater(self._correlation(scheme.pair).of_fits, 0)
            c, own = s * s * tau, s * s * (1 - tau)
        noise = c if resamples is None else c + own / self.setting.number(resamples)
        return prediction.test_error(self.setting, self.level, a, noise**0.5, b)

    def _squared_bias(self, scheme: Scheme) -> Real:
        if self._dropped(scheme) == 0:
            return jackknife.squared_bias(self.fit())
        if scheme.shared is not Shared.DATA:
            solved = self.fit(scheme.fit)
            a, s, *_ = solved.state
            return solved.setting.rho * (1 - a) ** 2 + s * s * greater(
                self._correlation(scheme.pair).of_fits, 0
            )
        return pairs.squared_bias(self.fit(), self.fit(scheme.fit)) / self._dropped(scheme) ** 2
