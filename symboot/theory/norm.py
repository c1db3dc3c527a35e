"""Overlaps, variances and biases under a covariance, summed over its eigenvalues in the problem's norm.

The fixed points give those of the predictions. All that is taken from them here is each fit's profile, and how
the noises of two fits are correlated, which is the same in every direction.
"""

from symboot.algebra.reals import Real
from symboot.theory.one_fit import FixedPoint


def overlap(first: FixedPoint, second: FixedPoint, correlation: Real) -> Real:
    spectrum, one, two = first.setting.spectrum, first.profile, second.profile
    along, across = spectrum.along(one.signal, two.signal), spectrum.across(one.noise, two.noise)
    return first.setting.rho * along + correlation * across


def alignment(fit: FixedPoint) -> Real:
    """The overlap with the teacher."""
    return fit.setting.rho * fit.setting.spectrum.along(fit.profile.signal, 1.0)


def from_teacher(fit: FixedPoint, correlation: Real) -> Real:
    """The squared distance of the fit's mean over draws whose noises have this correlation."""
    spectrum, profile = fit.setting.spectrum, fit.profile
    lost = profile.bend + (fit.state.a - 1)
    along = spectrum.along(lost, lost) + spectrum.unseen
    return fit.setting.rho * along + correlation * spectrum.across(profile.noise, profile.noise)


def from_full_fit(full: FixedPoint, resample: FixedPoint, correlation: Real, misalignment: Real) -> Real:
    """The same from the full fit, whose noise has the correlation 1 − `misalignment` with the mean resample's."""
    spectrum, one, two = full.setting.spectrum, full.profile, resample.profile
    mean = two.noise * correlation**0.5
    signal, noise = one.bend - two.bend + (full.state.a - resample.state.a), one.noise - mean
    across = spectrum.across(noise, noise) + 2 * misalignment * spectrum.across(one.noise, mean)
    return full.setting.rho * spectrum.along(signal, signal) + across
