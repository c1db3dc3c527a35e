"""Overlaps of two fits, through Mehler's expansion E[f₁(ξ₁)f₂(ξ₂)] = Σₖ τᵏ E[H₁ₖH₂ₖ] at correlation τ.

Each half of the fixed point maps the correlation that enters it to the one that leaves, so a pair costs one
scalar root. What is private to a fit (its weights, or fresh labels) is averaged inside H first.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from symboot.algebra.reals import Indices, Real, Reals, column, greater, lesser, most, rounded
from symboot.errors import NoAnswerError
from symboot.problem.schemes import Shared
from symboot.solvers.fixed_point import solve
from symboot.solvers.linear import Vector
from symboot.solvers.newton import Newton
from symboot.solvers.system import Image, Unknown
from symboot.theory import norm
from symboot.theory.data_step import Response, shape_of
from symboot.theory.means.quadrature import MAX_TERMS, Level
from symboot.theory.means.sites import sites_for
from symboot.theory.one_fit import FixedPoint
from symboot.theory.penalty_step import Coefficients

FIRST_TERMS = 24  # enough for most smooth losses
LEAST_GROWTH, MOST_GROWTH = 1.5, 6  # of the count of terms at a time, since the need is only estimated
TAIL_TERMS = 4  # the tail is judged by several terms, since symmetry can make every other one zero
LEAST_CORRELATION = 1e-6  # τ and 1 − τ are resolved relative to themselves, down to this
LEAST_MISALIGNMENT = 1e-12  # and so is δ
FAR_APART = 0.1  # of s₀² + s₁²: a squared distance beyond this loses at most a digit as a plain difference
BIAS_SLACK = 100  # a squared bias is promised two digits fewer than the rest
# Powers of the error allowed. Newton's method squares a step, and the rest is a margin for the maps' curvature.
LAST_STEP_OF_TAU, LAST_STEP_OF_DELTA = 2 / 3, 0.6

CORRELATION, MISALIGNMENT = Unknown("tau"), Unknown("delta", ceiling=1.0)
Map = Callable[[Real], tuple[Real, Real]]


class Half:
    """Several fits' responses, each of unit norm, as Hermite coefficients [site, k] on common sites.

    `nonlinear_share` gives the first fit's sum of squares from k = 2 on, if that fit has nothing private.
    """

    def __init__(
        self,
        level: Level,
        weights: Reals,
        hermite: Callable[[int, int], Reals],
        limit: int,
        nonlinear_share: Callable[[], Real] = float,
    ) -> None:
        self.level, self.weights, self.limit = level, weights, min(limit, MAX_TERMS)
        self.terms = min(FIRST_TERMS, limit)
        self.nonlinear_share = nonlinear_share
        self._hermite = hermite
        self._known: dict[int, Reals] = {}  # by fit, for the present count of terms

    def coefficients(self, fit: int) -> Reals:
        if fit not in self._known:
            self._known[fit] = self._hermite(fit, self.terms)
        return self._known[fit]

    def spectrum(self, first: int, second: int) -> Reals:
        """[k]: E[H₁ₖH₂ₖ], the coefficient of τᵏ."""
        return self.mean_product(self.coefficients(first), self.coefficients(second))

    def mean_product(self, A: Reals, B: Reals) -> Reals:
        return np.einsum("s,...sk,...sk->...k", self.weights, A, B)  # with no array as large as theirs

    def tail(self, spectrum: Reals) -> Real:
        """What the terms left out may sum to: they fall at least as fast as k^(−5/2)."""
        return (
            abs(self.level.arithmetic.floats(spectrum[..., -TAIL_TERMS:])).max(axis=-1) * spectrum.shape[-1]
        )

    def extend(self, neglected: Real, tau: Real, allowed: Real) -> bool:
        """Take more terms if those left out, which fall like τᵏ, could matter."""
        excess = most(neglected / allowed)
        if excess <= 1 or self.terms >= self.limit:
            if excess > 1 and self.terms >= MAX_TERMS:
                raise NoAnswerError(
                    "two resamples give too nearly the same fit; try a larger lam, or weights that vary more"
                )
            return False
        enough = self.terms + np.log(excess) / max(1 - most(tau), 1e-9)
        self.terms = int(
            min(self.limit, max(LEAST_GROWTH * self.terms, min(enough, MOST_GROWTH * self.terms)))
        )
        self._known.clear()
        return True


def halves(fits: Sequence[FixedPoint], shared: Shared) -> list[Half]:
    """The data half, if the fits share any data, and the penalty half, if it changes the correlation."""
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
            size = (response.mean_square() @ samples.weights) ** 0.5
            parts.append((response, probabilities / column(size), starts))
        weights = (
            sites.weights
            if shared is Shared.DATA
            else (sites.weights / sites.label_probabilities)[sites.first_of_z]
        )
        limit = max(response.resolved_terms for response, _, _ in parts)

        def nonlinear_share() -> Real:
            response, scale, _ = parts[0]
            return (scale * scale * response.nonlinear_square()) @ weights

        result.append(
            Half(level, weights, lambda i, terms: _padded(terms, *parts[i]), limit, nonlinear_share)
        )
    if setting.l1 != 0:
        coefficients = Coefficients(setting, level, [(fit.state, fit.final_hats()) for fit in fits])
        result.append(
            Half(level, coefficients.weights, coefficients.hermite, MAX_TERMS, coefficients.nonlinear_share)
        )
        result[-1].terms += coefficients.least_terms
    elif not setting.problem.is_isotropic:
        # A bend of the signal is common to all fits, and the noise is linear.
        signal = np.sqrt(setting.spectrum.teacher * setting.rho)
        lines = [
            np.stack([(bend / fit.state.s).T * signal, (noise / fit.state.s).T], axis=-1)
            for fit in fits
            for *_, bend, noise in [fit.profile]
        ]
        result.append(Half(level, setting.spectrum.shares, lambda i, _: lines[i], limit=2))
    return result


def _padded(terms: int, response: Response, probabilities: Reals, starts: Indices) -> Reals:
    known = response.hermite(min(terms, response.resolved_terms), probabilities, starts)
    missing = terms - known.shape[-1]
    return np.pad(known, [*[(0, 0)] * (known.ndim - 1), (0, missing)]) if missing else known


class Chain:
    """One unknown that maps, one after another, take to itself. Each gives its value and its slope.

    It remembers the last pass through the maps.
    """

    def __init__(self, unknown: Unknown, maps: Sequence[Map]) -> None:
        self.unknowns, self.maps = (unknown,), maps

    def image(self, unknowns: Vector, distance: float) -> Image:
        (x,) = unknowns
        slope: Real = 1.0
        self._tried, self._links = x, []
        for link in self.maps:
            x, factor = link(x)
            slope = slope * factor
            self._links.append((x, slope))
        return Image((x,), ((slope,),))

    def from_zero(self, zero: Real, level: Level, last_step: float, failure: str) -> list[Real]:
        """The first fixed point above zero, followed by its image under each map.

        Newton's method climbs to it if the chain is convex. A concave one may start steeper than 1, and
        there a plain iteration is the safe step.
        """
        method = Newton(last_step, longest_step=math.inf, dampings=(0,))
        search = solve(self, [zero], method, level.arithmetic)
        (root,) = search.solution(lambda: NoAnswerError(f"{failure} did not converge; try a larger lam"))
        # The last pass was one step short of the root, and its slopes bridge that step.
        return [root, *(image + slope * (root - self._tried) for image, slope in self._links)]


def _dot(x: Reals, y: Reals) -> Real:
    return x.dot(y) if x.ndim == 1 else np.vecdot(x, y)


def _power_series(spectrum: Reals) -> Map:
    k = np.arange(spectrum.shape[-1])
    slopes = spectrum[..., 1:] * k[1:]

    def link(tau: Real) -> tuple[Real, Real]:
        powers = np.power(np.asarray(column(tau)), k)
        return _dot(spectrum, powers), _dot(slopes, powers[..., :-1])

    return link


def smallest_root(level: Level, maps: Sequence[Reals]) -> list[Real]:
    """The τ that a chain of power series [k] takes to itself, followed by its image under each of them.

    Only rounding is left of its error, whatever the level, since 1 − τ may be tiny.
    """
    chain = Chain(CORRELATION, [_power_series(spectrum) for spectrum in maps])
    return chain.from_zero(
        0 * maps[0].T[0], level, level.arithmetic.eps**LAST_STEP_OF_TAU, "the overlap of two fits"
    )


def correlations(chain: Sequence[Half], first: int, second: int) -> list[Real]:
    """The correlation c/(s₁s₂) that enters the first half, and the one that leaves each."""
    level = chain[0].level
    while True:
        spectra = [half.spectrum(first, second) for half in chain]
        taus = smallest_root(level, spectra)
        allowed = level.accuracy * greater(lesser(1 - rounded(taus[0]), rounded(taus[0])), LEAST_CORRELATION)
        entering = (lesser(abs(rounded(tau)), 1.0) for tau in taus)
        extended = [
            half.extend(half.tail(spectrum) * tau**half.terms, tau, allowed)
            for half, spectrum, tau in zip(chain, spectra, entering, strict=False)
        ]
        if not any(extended):
            return taus


class Correlation(NamedTuple):
    of_fits: Real
    """c/(s₁s₂)."""
    of_noise: Real
    """That of the hats' noises, which leaves the data half."""


def correlation(fits: Sequence[FixedPoint], shared: Shared) -> Correlation:
    chain, zero = halves(fits, shared), 0 * fits[0].state.s
    if shared is Shared.NOTHING:  # independent noise enters the penalty half, so only its k = 0 term is left
        return Correlation(chain[0].spectrum(0, len(fits) - 1).T[0] if chain else zero, zero)
    return Correlation(*correlations(chain, 0, len(fits) - 1)[:2])


def squared_bias(full: FixedPoint, resample: FixedPoint) -> Real:
    """‖θ̂ − E θ̂*‖²/d as a sum of squares, so that it keeps its digits and its sign however small it is.

    The mean resample has coefficients Bₖ = H₁ₖ·τ₁₁^(k/2). If δ is one minus its correlation with the full
    fit, a half takes δ to Σₖ E[(Aₖ − Bₖ)²/2 + (1 − (1 − δ)ᵏ)AₖBₖ].
    """
    level, chain = full.level, halves([full, resample], Shared.DATA)
    (a0, s0), (a1, s1) = full.state[:2], resample.state[:2]
    along = full.setting.rho * (a0 - a1) ** 2
    # A threshold can leave the fits nearly orthogonal; then nothing cancels, and δ is near 1.
    if full.setting.l1 != 0:
        across = s0 * s0 + s1 * s1 * correlations(chain, 1, 1)[0] - 2 * s0 * s1 * correlations(chain, 0, 1)[0]
        if across > (s0 * s0 + s1 * s1) * FAR_APART:
            return along + across
    while True:
        taus = correlations(chain, 1, 1)
        maps = [
            _misalignment(half, *pair) for half, pair in zip(chain, itertools.pairwise(taus), strict=True)
        ]
        links = [_misalignment_map(*terms) for terms in maps]
        deltas = Chain(MISALIGNMENT, links).from_zero(
            0 * s0, level, level.accuracy**LAST_STEP_OF_DELTA, "the squared bias"
        )
        extended = [
            half.extend(
                half.tail(cross),
                rounded(tau) ** 0.5,
                BIAS_SLACK * level.accuracy * greater(rounded(delta), LEAST_MISALIGNMENT),
            )
            for half, (_, cross), tau, delta in zip(chain, maps, taus, deltas[1:], strict=False)
        ]
        if not any(extended):
            break
    if not full.setting.problem.is_isotropic:
        return norm.from_full_fit(full, resample, taus[1], deltas[1])
    mean_s1 = s1 * taus[0] ** 0.5
    return along + (s0 - mean_s1) ** 2 + 2 * s0 * mean_s1 * deltas[0]


def _misalignment(half: Half, entering: Real, leaving: Real) -> tuple[Real, Reals]:
    """Σₖ E(Aₖ − Bₖ)²/2, and E[AₖBₖ] for each k."""
    A = half.coefficients(0)
    decay = np.power(np.asarray(column(entering**0.5)), np.arange(half.terms)) / column(leaving**0.5)
    B = half.coefficients(1) * decay[..., None, :]
    # Where B has died out, A alone is left, and Parseval's identity sums it.
    beyond = greater(half.nonlinear_share() - half.spectrum(0, 0)[..., 2:].sum(axis=-1), 0)
    cross = half.mean_product(A, B)
    B -= A
    return (half.mean_product(B, B).sum(axis=-1) + beyond) / 2, cross


def _misalignment_map(offset: Real, cross: Reals) -> Map:
    k = np.arange(cross.shape[-1])
    slopes = cross * k

    def link(delta: Real) -> tuple[Real, Real]:
        lost = -np.expm1(k * np.log1p(np.asarray(column(-delta))))
        return offset + _dot(cross, lost), _dot(slopes, 1 - lost) / (1 - delta)

    return link
