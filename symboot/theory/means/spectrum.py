"""A covariance as a quadrature over its eigenvalues, and what a fit is like along each of them.

Along an eigenvector, in units in which predictions have variance 1, a fit is signal·θ* + noise·ξ. With
D = λ + v̂σ its gain is σ/D, its signal m̂·gain and its noise √q̂·gain.
"""

from __future__ import annotations

import dataclasses
import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symboot.algebra.gauss import gauss_rule
from symboot.algebra.reals import Real, Reals
from symboot.problem.covariance import Autoregressive, Covariance, Eigenvalues
from symboot.theory.means.arithmetic import FLOATS, Floats

# Every mean is of a function of log σ that is analytic within π of the real axis.
NODES_TO_A_PANEL = 9  # of width 1 in log σ, where Gauss's rule then errs by 1e-20
SPARE_DEPTH, SPARE_NODES = 1.25, 10  # for AR(1), since those functions have multiple poles, and grow like σ³


class Profile(NamedTuple):
    """Of one fit; each is [eigenvalue]. `bend` is the signal less its mean a, with the digits that has."""

    gain: Reals
    signal: Reals
    bend: Reals
    noise: Reals


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Arrays are [eigenvalue], for those that are not zero."""

    sigma: Reals
    shares: Reals
    """They sum to the rank over d."""
    teacher: Reals
    """σt/ρ, whose mean is 1."""
    metric: Reals
    """The weight of a direction in the norm: 1/σ for coefficients, and 1 for predictions."""
    unseen: Real
    """The teacher's squared norm, over ρ, in directions whose eigenvalue is zero."""

    @functools.cached_property
    def energies(self) -> Reals:
        """The share of ρ at each eigenvalue."""
        return self.shares * self.teacher

    @functools.cached_property
    def rank(self) -> float:
        return min(round(float(self.shares.sum()), 14), 1.0)

    @functools.cached_property
    def typical(self) -> Real:
        """The mean eigenvalue."""
        return self.shares @ self.sigma / self.shares.sum()

    @functools.cached_property
    def for_batches(self) -> Spectrum:
        """One whose profiles are [eigenvalue, point]."""
        spectrum = dataclasses.replace(self, sigma=self.sigma[:, None], metric=self.metric[:, None])
        vars(spectrum)["typical"] = self.typical
        return spectrum

    def profile(self, lam: Real, m_hat: Real, q_hat: Real, v_hat: Real) -> Profile:
        inverse = 1 / (self.sigma * np.asarray(v_hat) + np.asarray(lam))
        gain = self.sigma * inverse
        bend = (self.sigma - self.typical) * inverse * (m_hat * lam / (lam + v_hat * self.typical))
        return Profile(
            gain, gain * np.asarray(m_hat), bend - self.energies @ bend, gain * np.asarray(q_hat**0.5)
        )

    def along(self, first: Reals, second: Reals | float) -> Real:
        """The product, in the norm and over ρ, of two multiples of the teacher."""
        return self.energies @ (self.metric * first * second)

    def across(self, first: Reals, second: Reals) -> Real:
        """The product, in the norm, of two multiples of the same noise."""
        return self.shares @ (self.metric * first * second)

    def stretch(self, gain: Reals) -> Real:
        """What the norm makes of noise that enters with this gain, and has the variance 1 in predictions."""
        return self.across(gain, gain) / (self.shares @ (gain * gain))

    def taught_by(self, fit: Profile, rho: Real) -> Spectrum:
        """With a fit in the teacher's place."""
        teacher = fit.signal * fit.signal * self.teacher * rho + fit.noise * fit.noise
        return dataclasses.replace(self, teacher=teacher / (self.shares @ teacher), unseen=0)


@functools.lru_cache(maxsize=64)
def spectrum_of(covariance: Covariance, norm: str, arithmetic: Floats) -> Spectrum:
    covariance.require_known()
    if not isinstance(covariance, Eigenvalues):
        assert isinstance(covariance, Autoregressive)
        sigma, shares = _autoregressive(
            arithmetic.number(2 * covariance.phi / (1 - covariance.phi)), arithmetic
        )
        energies = sigma**0
    elif arithmetic is FLOATS:
        given = compressed(covariance)
        sigma, shares = np.array([given.values, given.shares], dtype=float)
        energies = np.array(given.energies, dtype=float) if given.energies else sigma**0
    else:
        sigma, shares, energies = (np.array(list(map(arithmetic.number, x))) for x in covariance.exact)
    shares, seen = shares / shares.sum(), arithmetic.floats(sigma) > 0
    energies = energies / (shares @ (sigma * energies))
    power = -1 if norm == "coefficients" else 0
    unseen = shares[~seen] @ energies[~seen] if power and not seen.all() else 0
    return Spectrum(sigma[seen], shares[seen], (sigma * energies)[seen], sigma[seen] ** power, unseen)


def _autoregressive(excess: Real, arithmetic: Floats) -> tuple[Reals, Reals]:
    """Midpoints in θ, where log σ = L·cos θ runs between its ends ±L. Few are needed even as φ → 1.

    `excess` is the largest σ less 1.
    """
    L = arithmetic.log1p(excess)
    depth = SPARE_DEPTH * arithmetic.bits * math.log(2)
    count = SPARE_NODES + math.ceil(depth / (2 * math.asinh(math.pi / float(L))))
    half = arithmetic.array(np.arange(count) + 0.5) * (arithmetic.pi / (2 * count))
    above, below = np.sin(half) ** 2 * (2 * L), np.cos(half) ** 2 * (2 * L)  # log σ's distances from its ends
    density = np.sqrt(above * below / (np.expm1(-above) * np.expm1(-below) * np.exp(below)))
    return np.exp((below - above) / 2), density


@functools.lru_cache(maxsize=16)
def compressed(covariance: Eigenvalues) -> Eigenvalues:
    """With the same means to a float's digits: each crowded panel of log σ is replaced by its own Gauss rule."""
    if covariance.energies or len(covariance.values) <= NODES_TO_A_PANEL:
        return covariance
    sigma, shares = np.array([covariance.values, covariance.shares], dtype=float)
    with np.errstate(divide="ignore"):
        panels = np.floor(np.log(sigma))
    parts = []
    for members in np.split(np.arange(len(sigma)), np.unique(panels, return_index=True)[1][1:]):
        x, weights = sigma[members], shares[members]
        if len(x) > NODES_TO_A_PANEL:
            centre = math.exp(panels[members[0]] + 0.5)
            logs, weights = gauss_rule(np.log(x / centre), weights, NODES_TO_A_PANEL)
            x = centre * np.exp(logs)
        parts.append([x, weights])
    values, weights = np.hstack(parts).tolist()
    return Eigenvalues(covariance.name, tuple(values), tuple(weights))
