"""What rounding may have done to each atom of a `Solution`, and which are exactly zero or infinite."""

import math

import numpy as np

from symboot.algebra.reals import Real, longest, most, rounded
from symboot.problem import atoms
from symboot.problem.atoms import Atom
from symboot.problem.schemes import FRESH_DATA, FULL, Fit, Shared, Source
from symboot.theory.existence import THRESHOLD_ERROR, require_fit, threshold
from symboot.theory.means.laws import is_overwhelmed, require_finite_pull
from symboot.theory.means.setting import State
from symboot.theory.solution import Solution, Starts

WELL_CONDITIONED = 30  # an amplification below this is much the same on every level, so is found once
ROUNDINGS = 4  # what a converged number is taken to have lost, beside what two levels reveal
# Atoms are not resolved below this. A fit thresholded penalty_step.DEEPEST = 30 standard deviations deep keeps
# exp(−30²/2) ≈ 1e-196 of its size, and this leaves that room for the factors that it comes with.
UNDERFLOW = 1e-185
_GROW_WITH_NOISE = (atoms.Variance, atoms.S2, atoms.Q, atoms.TestError, atoms.TrainError, atoms.BaggedError)
LIGHT_TAIL = 100.0  # any order of tail that leaves the noise a variance


class BoundedSolution(Solution):
    witnesses = 1
    """How many coarser levels must agree with this one."""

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
        return BoundedSolution(lighter, self.level, Starts()).estimate(atom)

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
