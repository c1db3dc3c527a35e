"""Every atom at one point, on one level of quadrature. Atoms share the fits that they need."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, field

import numpy as np
import sympy as sp

from symboot.algebra.reals import Real, greater, longest, most, rounded
from symboot.errors import NoAnswerError, UnsupportedError
from symboot.problem import atoms
from symboot.problem.atoms import Atom
from symboot.problem.labels import Support
from symboot.problem.problem import Problem
from symboot.problem.schemes import FRESH_DATA, FULL, Fit, Pair, Scheme, Shared, Source
from symboot.theory import jackknife, norm, pairs, prediction
from symboot.theory.bayes import posterior_variance
from symboot.theory.continuation import followed_state
from symboot.theory.existence import THRESHOLD_ERROR, require_fit, threshold
from symboot.theory.means.laws import is_overwhelmed, require_finite_pull
from symboot.theory.means.quadrature import Level, TooManyNodesError
from symboot.theory.means.setting import Setting, State
from symboot.theory.one_fit import FixedPoint, first_guess, solve_fit
from symboot.theory.residual_bootstrap import redrawing_solver, residual_bootstrap
from symboot.theory.second_fit import SecondFitSolver

ROUGH_DEPTH = 11
WELL_CONDITIONED = 30  # an amplification below this is much the same on every level, so is found once
ROUNDINGS = 4  # what a converged number is taken to have lost, beside what two levels reveal
# Atoms are not resolved below this. A fit thresholded penalty_step.DEEPEST = 30 standard deviations deep keeps
# exp(−30²/2) ≈ 1e-196 of its size, and this leaves that room for the factors that it comes with.
UNDERFLOW = 1e-185
_OF_ANY_FIT = (atoms.V, atoms.Intercept, atoms.M, atoms.Variance, atoms.Bias2)
_OF_DATA_FITS = (atoms.Shrinkage, atoms.S2, atoms.C, atoms.TestError, atoms.TrainError)
_GROW_WITH_NOISE = (atoms.Variance, atoms.S2, atoms.Q, atoms.TestError, atoms.TrainError, atoms.BaggedError)
LIGHT_TAIL = 100.0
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
    witnesses = 1
    """How many coarser levels must agree with this one."""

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
            if setting.is_batch or setting.problem.labels.support is Support.COUNTS:  # each step is dear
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
        values = residual_bootstrap(solver, self.setting, self.level, self.fit())
        self.starts.residual_bootstrap = solver
        return values

    def estimate(self, atom: Atom) -> tuple[Real, float]:
        """The value, and a bound on its rounding error, which counts the differences taken inside it.

        Only an exact zero has no error. A true bias keeps the part of the teacher that no sample sees.
        """
        eps = ROUNDINGS * self.level.arithmetic.eps
        if isinstance(atom, atoms.LeastAlpha):
            least = threshold(self.setting)
            return least, THRESHOLD_ERROR * least
        if not isinstance(atom, atoms.BayesVariance) and is_overwhelmed(self.setting):
            return self._under_infinite_noise(atom)
        if self._is_recovered_exactly(atom) or self._is_zero_by_symmetry(atom):
            is_true_bias = isinstance(atom, atoms.Bias2) and not atom.scheme.is_estimate
            unseen = self.setting.rho * self.setting.spectrum.unseen if is_true_bias else 0.0
            return unseen, eps * float(unseen)
        value = self.value(atom)
        solved = [self._amplification(fit) for fit in (FULL, *atom.fits) if fit in self._fits]
        lost = State(*map(max, zip(State(1, 1, 1, 1), *solved, strict=True)))
        magnitude = abs(rounded(value))
        size = magnitude * max(lost)
        if isinstance(atom, atoms.Shrinkage):
            size = (magnitude + 1) * lost.a
        elif isinstance(atom, atoms.Intercept):
            size += max(lost)
        elif isinstance(atom, atoms.Variance | atoms.Bias2) and most(size) < math.inf:
            along, across = self._sizes(atom.scheme.fit if atom.scheme.shared is Shared.DATA else FULL)
            dropped = float(self._dropped(atom.scheme)) or 1.0
            if isinstance(atom, atoms.Bias2):  # the square of a difference between fits of this norm
                if self.setting.l1 != 0 and atom.scheme.shared is Shared.DATA:
                    # Deep in the dead zone, the mean resample is far shorter than any one of them.
                    kept = abs(float(self._correlation(atom.scheme.pair).of_fits)) ** 0.5
                    across = max(across * kept, self._sizes(FULL)[1])
                length = np.hypot(lost.a * along, lost.s * across) / dropped
                size += length * (2 * magnitude**0.5 + eps * length)
            else:
                size += across * across / dropped
        if most(magnitude) < UNDERFLOW:  # not zero, which would pass for exact in a product or a root
            return UNDERFLOW, 2 * UNDERFLOW + eps * size
        return value, UNDERFLOW + eps * size

    def _under_infinite_noise(self, atom: Atom) -> tuple[Real, float]:
        """A fit's norm is infinite. But ridge is linear in the noise, so its mean is as under any that has one."""
        setting, weights = self.setting, self.setting.weights(atom.fits[0].weights, self.level)
        is_ridge = setting.loss.derivatives[2] == 0 and setting.loss.is_of_residual and setting.l1 == 0
        is_estimate = isinstance(atom, atoms.OfScheme) and atom.scheme.is_estimate
        is_fixed = isinstance(atom, atoms.OfScheme) and is_estimate and atom.scheme.dropped is None
        if not (is_fixed and weights.probabilities[0] == 1) and (
            isinstance(atom, _GROW_WITH_NOISE) or (is_estimate and is_ridge and setting.l2 != 0)
        ):
            return math.inf, 0.0
        is_of_mean = isinstance(atom, atoms.M | atoms.Shrinkage | atoms.Intercept | atoms.Bias2)
        if (
            not is_ridge
            or is_estimate
            or not (isinstance(atom, atoms.V) or (is_of_mean and setting.finite_below > 1))
        ):
            require_finite_pull(setting)
        lighter = setting.changed(**{str(setting.problem.labels.tail_index): LIGHT_TAIL})
        return Solution(lighter, self.level, Starts()).estimate(atom)

    def _sizes(self, fit: Fit) -> tuple[float, float]:
        """The norms of a fit's parts along the teacher and across it."""
        solved, spectrum = self.fit(fit), self.setting.spectrum
        a, s = rounded(solved.state.a), rounded(solved.state.s)
        if not self.setting.problem.is_isotropic:
            gain, signal, *_ = solved.profile
            a, s = rounded(spectrum.along(signal, signal)) ** 0.5, s * rounded(spectrum.stretch(gain)) ** 0.5
        return a * float(self.setting.rho) ** 0.5, s

    def _amplification(self, fit: Fit) -> State:
        known = self.starts.amplifications.get(fit)
        if known is None or max(known) > WELL_CONDITIONED:
            known = self.starts.amplifications[fit] = self._fits[fit].amplification
        return known

    def _is_recovered_exactly(self, atom: Atom) -> bool:
        """Without noise or a penalty, every fit that has enough samples is the teacher itself."""
        setting = self.setting
        is_error = not isinstance(atom, atoms.V | atoms.Intercept | atoms.M | atoms.Q | atoms.Q12)
        if not (setting.has_noiseless_labels and setting.problem.labels.additive and is_error):
            return False
        if isinstance(atom, atoms.BayesVariance):
            return bool(self.value(atom) == 0)
        if not (setting.is_unpenalised and setting.loss.is_of_residual and setting.folded):
            return False
        for fit in atom.fits:
            require_fit(setting, setting.weights(fit.weights, self.level).kept)
        return True

    def _is_zero_by_symmetry(self, atom: Atom) -> bool:
        if isinstance(atom, atoms.C) and atom.pair.shared is Shared.NOTHING and self.setting.l1 == 0:
            return longest(self.value(atom)) == 0  # independent noise; the fits must exist
        if isinstance(atom, atoms.Intercept) and not self.setting.solves_intercept:
            return longest(self.value(atom)) == 0
        if not isinstance(atom, atoms.Shrinkage | atoms.Variance | atoms.Bias2):
            return False
        setting, loss, fit = self.setting, self.setting.loss, atom.fits[0]
        scheme = atom.scheme if isinstance(atom, atoms.OfScheme) else FRESH_DATA
        if fit.source is not Source.TEACHER or (most(setting.l2) != 0 and scheme.shared is Shared.NOTHING):
            return False
        self.fit(fit)  # it must exist
        weights = setting.weights(fit.weights, self.level)
        if scheme.shared is Shared.DATA and scheme.dropped is None and weights.probabilities[0] == 1:
            return isinstance(atom, atoms.Variance) or self._is_whole(fit)  # every resample is the same
        if isinstance(atom, atoms.Variance):
            return scheme.shared is Shared.COVARIATES and setting.has_noiseless_labels
        # Without a penalty, an even loss of the residual is unbiased, and a quadratic one is in every resample.
        unbiased = setting.is_unpenalised and setting.problem.labels.additive and loss.is_of_residual
        if setting.offset != 0 and scheme.shared is Shared.COVARIATES:  # it is noise that fresh labels keep
            return False
        return (
            unbiased
            and loss.is_even
            and (not scheme.is_estimate or (loss.smooth and loss.derivatives[2] == 0))
        )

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
