"""Overlaps of two fits, through Mehler's expansion E[f₁(ξ₁)f₂(ξ₂)] = Σₖ τᵏ E[H₁ₖH₂ₖ] at correlation τ.

Each half of the fixed point maps the correlation that enters it to the one that leaves, so a pair costs one
scalar root. What is private to a fit (its weights, or fresh labels) is averaged inside H first.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from symboot.errors import NoAnswerError
from symboot.problem.schemes import Shared
from symboot.theory.data_step import shape_of
from symboot.theory.means.quadrature import MAX_TERMS, Level
from symboot.theory.means.sites import sites_for
from symboot.theory.one_fit import FixedPoint
from symboot.theory.penalty_step import Coefficients

FIRST_TERMS = 24


class Half:
    """Several fits' responses, each of unit norm, as Hermite coefficients [site, k] on common sites.

    `nonlinear_share` gives the first fit's sum of squares from k = 2 on, if that fit has nothing private.
    """

    def __init__(
        self,
        level: Level,
        weights: Any,
        hermite: Callable[[int, int], Any],
        limit: int,
        nonlinear_share: Callable[[], Any] = float,
    ) -> None:
        self.level, self.weights, self.limit = level, weights, min(limit, MAX_TERMS)
        self.terms = min(FIRST_TERMS, limit)
        self.nonlinear_share = nonlinear_share
        self._hermite = functools.lru_cache(maxsize=2)(hermite)

    def coefficients(self, fit: int) -> Any:
        return self._hermite(fit, self.terms)

    def spectrum(self, first: int, second: int) -> Any:
        return self.weights @ (self.coefficients(first) * self.coefficients(second))

    def tail(self, spectrum: Any) -> float:
        """What the terms left out may sum to: they fall at least as fast as k^(−5/2)."""
        return float(abs(self.level.arithmetic.floats(spectrum[-4:])).max()) * len(spectrum)

    def extend(self, neglected: float, tau: float, allowed: float) -> bool:
        """Take more terms if those left out, which fall like τᵏ, could matter."""
        if neglected <= allowed or self.terms >= self.limit:
            if neglected > allowed and self.terms >= MAX_TERMS:
                raise NoAnswerError(
                    "two resamples give too nearly the same fit; try a larger lam, or weights that vary more"
                )
            return False
        enough = self.terms + np.log(neglected / allowed) / max(1 - tau, 1e-9)
        self.terms = int(min(self.limit, max(1.5 * self.terms, min(enough, 6 * self.terms))))
        return True


def halves(fits: Sequence[FixedPoint], shared: Shared) -> list[Half]:
    """The data half, if the fits share any data, and the penalty half, if it is not linear."""
    setting, level = fits[0].setting, fits[0].level
    result = []
    if shared is not Shared.NOTHING:
        shapes = [shape_of(setting, fit.weights, fit.state) for fit in fits]
        sites = sites_for(setting, level, shapes, by_z=shared is Shared.COVARIATES)
        parts = []
        for fit in fits:
            fit.data.respond(fit.state, sites=sites)
            samples, response = fit.data.samples, fit.data.response
            probabilities, starts = samples.probabilities, samples.first_of_site
            if shared is Shared.COVARIATES:
                probabilities = probabilities * sites.label_probabilities[samples.site]
                starts = starts[sites.first_of_z]
            parts.append(
                (response, probabilities / (samples.weights @ response.mean_square()) ** 0.5, starts)
            )
        weights = (
            sites.weights
            if shared is Shared.DATA
            else (sites.weights / sites.label_probabilities)[sites.first_of_z]
        )
        limit = max(response.resolved_terms for response, _, _ in parts)

        def nonlinear_share() -> Any:
            response, scale, _ = parts[0]
            return weights @ (scale * scale * response.nonlinear_square())

        result.append(
            Half(level, weights, lambda i, terms: _padded(terms, *parts[i]), limit, nonlinear_share)
        )
    if setting.l1 != 0:
        coefficients = Coefficients(setting, level, [(fit.state, fit.final_hats()) for fit in fits])
        result.append(
            Half(level, coefficients.weights, coefficients.hermite, MAX_TERMS, coefficients.nonlinear_share)
        )
        result[-1].terms += coefficients.least_terms
    return result


def _padded(terms: int, response: Any, probabilities: Any, starts: np.ndarray) -> Any:
    known = response.hermite(min(terms, response.resolved_terms), probabilities, starts)
    return known if known.shape[1] == terms else np.pad(known, ((0, 0), (0, terms - known.shape[1])))


def smallest_root(level: Level, maps: Sequence[Any]) -> list[Any]:
    """The τ that a chain of power series takes to itself, followed by its image under each of them.

    The chain is convex, so Newton's method from zero climbs to its first fixed point.
    """
    arithmetic = level.arithmetic
    orders = [np.arange(len(spectrum)) for spectrum in maps]
    slopes = [spectrum[1:] * k[1:] for spectrum, k in zip(maps, orders, strict=True)]
    tau = arithmetic.number(0.0)
    for _ in range(100):
        chain, slope = [tau], 1
        for spectrum, derivative, k in zip(maps, slopes, orders, strict=True):
            powers = np.power(chain[-1], k)
            chain.append(spectrum @ powers)
            slope = slope * (derivative @ powers[:-1])
        step = (chain[-1] - tau) / (1 - slope)
        if not abs(float(step)) > 8 * arithmetic.eps * abs(float(tau)) / abs(float(1 - slope)):
            return chain
        tau = arithmetic.number(tau + step)
    raise NoAnswerError("the overlap of two fits did not converge; try a larger lam")


def correlations(chain: Sequence[Half], first: int, second: int) -> list[Any]:
    """The correlation c/(s₁s₂) that enters the first half, and the one that leaves each."""
    level = chain[0].level
    while True:
        spectra = [half.spectrum(first, second) for half in chain]
        taus = smallest_root(level, spectra)
        allowed = level.accuracy * max(min(1 - float(taus[0]), float(taus[0])), 1e-6)
        entering = (min(abs(float(tau)), 1.0) for tau in taus)
        extended = [
            half.extend(half.tail(spectrum) * tau**half.terms, tau, allowed)
            for half, spectrum, tau in zip(chain, spectra, entering, strict=False)
        ]
        if not any(extended):
            return taus


def correlation(fits: Sequence[FixedPoint], shared: Shared) -> Any:
    chain = halves(fits, shared)
    if shared is Shared.NOTHING:  # independent noise enters the penalty half, so only its k = 0 term is left
        return chain[0].spectrum(0, len(fits) - 1)[0] if chain else 0 * fits[0].state.s
    return correlations(chain, 0, len(fits) - 1)[0]


def squared_bias(full: FixedPoint, resample: FixedPoint) -> Any:
    """‖θ̂ − E θ̂*‖²/d as a sum of squares, so that it keeps its digits and its sign however small it is.

    The mean resample has coefficients Bₖ = H₁ₖ·τ₁₁^(k/2). If δ is one minus its correlation with the full
    fit, a half takes δ to Σₖ E[(Aₖ − Bₖ)²/2 + (1 − (1 − δ)ᵏ)AₖBₖ].
    """
    level, chain = full.level, halves([full, resample], Shared.DATA)
    (a0, s0, _), (a1, s1, _) = full.state, resample.state
    along = full.setting.rho * (a0 - a1) ** 2
    # A threshold can leave the fits nearly orthogonal; then nothing cancels, and δ is near 1.
    if len(chain) > 1:
        across = s0 * s0 + s1 * s1 * correlations(chain, 1, 1)[0] - 2 * s0 * s1 * correlations(chain, 0, 1)[0]
        if across > (s0 * s0 + s1 * s1) / 10:
            return along + across
    while True:
        taus = correlations(chain, 1, 1)
        maps = [
            _misalignment(half, *pair) for half, pair in zip(chain, itertools.pairwise(taus), strict=True)
        ]
        deltas = _smallest_misalignment(level, maps)
        extended = [
            half.extend(half.tail(cross), float(tau) ** 0.5, level.accuracy * max(float(delta), 1e-12) * 100)
            for half, (_, cross), tau, delta in zip(chain, maps, taus, deltas[1:], strict=False)
        ]
        if not any(extended):
            break
    mean_s1 = s1 * taus[0] ** 0.5
    return along + (s0 - mean_s1) ** 2 + 2 * s0 * mean_s1 * deltas[0]


def _misalignment(half: Half, entering: Any, leaving: Any) -> tuple[Any, Any]:
    A = half.coefficients(0)
    B = half.coefficients(1) * (np.power(entering**0.5, np.arange(half.terms)) / leaving**0.5)
    # Where B has died out, A alone is left, and Parseval's identity sums it.
    beyond = max(half.nonlinear_share() - half.spectrum(0, 0)[2:].sum(), 0)
    return ((half.weights @ np.square(A - B)).sum() + beyond) / 2, half.weights @ (A * B)


def _smallest_misalignment(level: Level, maps: Sequence[tuple[Any, Any]]) -> list[Any]:
    delta = level.arithmetic.number(0.0)
    for _ in range(100):
        chain, slope = [delta], 1
        for offset, cross in maps:
            k = np.arange(len(cross))
            lost = -np.expm1(k * np.log1p(-chain[-1]))
            chain.append(offset + cross @ lost)
            slope = slope * ((cross * k) @ (1 - lost)) / (1 - chain[-2])
        # The map is concave: where it is steep, a plain iteration is the safe step.
        step = (chain[-1] - delta) / (1 - slope) if slope < 1 else chain[-1] - delta
        delta = level.arithmetic.number(min(delta + step, (1 + delta) / 2))
        if abs(float(step)) <= level.accuracy**0.6 * float(delta) and slope < 1:
            return [delta, *chain[1:]]
    raise NoAnswerError("the squared bias did not converge; try a larger lam")
