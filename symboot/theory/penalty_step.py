"""The half of the fixed point that sees the penalty (Eq. 72): from the hats to a fit's (a, s, v).

A coefficient is η(m̂θ* + √q̂·ξ), where η soft-thresholds by l1 and divides by l2 + v̂. Under a
covariance, l2/σ takes the place of l2 along each eigenvector, and the state is a mean over them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symboot.algebra.reals import Real, Reals
from symboot.solvers.linear import Matrix
from symboot.theory.data_step import Hats
from symboot.theory.means.piecewise import HORIZON, ThreePieces
from symboot.theory.means.quadrature import FARTHEST, Level, graded, panels
from symboot.theory.means.setting import Setting, State

DEEPEST = 30  # standard deviations: a fit thresholded deeper is solved at this depth, which bounds its size


class Penalised(NamedTuple):
    state: State
    jacobian: Matrix
    """The derivatives of the logs of a, s and v in the logs of the hats, as [unknown][hat]."""
    mean_square_gain: Real
    """E η′²."""
    stiffness: Real
    """The penalty's, as the teacher's direction feels it: a = m̂/(stiffness + v̂), but for a threshold."""


def penalty_step(setting: Setting, hats: Hats) -> Penalised:
    if not setting.problem.is_isotropic:
        return _over_eigenvalues(setting, hats)
    gain = 1 / (setting.l2 + hats.v)
    loss_of_gain = -hats.v * gain
    if setting.l1 == 0:
        jacobian = ((1, 0, loss_of_gain), (0, 0.5, loss_of_gain), (0, 0, loss_of_gain))
        return Penalised(
            State(gain * hats.m, gain * hats.q**0.5, gain, 0.0), jacobian, gain * gain, setting.l2
        )

    density, rho = setting.values["density"], setting.rho
    signal = hats.m**2 * rho / density
    on, d_on, on_square, d_on_square = _thresholded(setting, signal + hats.q)
    off, d_off, off_square, d_off_square = _thresholded(setting, hats.q)

    def mixed(nonzero: Real, zero: Real) -> Real:
        return density * nonzero + (1 - density) * zero

    active, aligned = mixed(on, off), rho * (hats.m * on) ** 2
    across = mixed(on * on * hats.q + _curved_square(setting, signal + hats.q, on, on_square), off_square)
    log_a = (1 + 2 * signal * d_on / on, hats.q * d_on / on)
    half_square = (density * signal * d_on_square, hats.q * mixed(d_on_square, d_off_square) / 2)
    log_s = [(total - aligned * along) / across for total, along in zip(half_square, log_a, strict=True)]
    log_v = (2 * density * signal * d_on / active, hats.q * mixed(d_on, d_off) / active)
    state = State(gain * hats.m * on, gain * across**0.5, gain * active, 0.0)
    rows = [(*row, loss_of_gain) for row in (log_a, log_s, log_v)]
    return Penalised(state, rows, active * gain * gain, setting.l2)


def _over_eigenvalues(setting: Setting, hats: Hats) -> Penalised:
    spectrum, rho = setting.spectrum, setting.rho
    gain, _, bend, _ = spectrum.profile(setting.l2, *hats)
    shares, energies, squares, bent = spectrum.shares, spectrum.energies, gain * gain, bend * bend
    v, along, square = shares @ gain, energies @ gain, shares @ squares
    signal, noise = rho * (energies @ bent), hats.q * square
    total = signal + noise
    # The gain falls by v̂·gain² in log v̂.
    fall = rho * (energies @ (bent * gain)) + signal * along + hats.q * (shares @ (squares * gain))
    jacobian = (
        (1, 0, -hats.v * (energies @ squares) / along),
        (signal / total, noise / (2 * total), -hats.v * fall / total),
        (0, 0, -hats.v * square / v),
    )
    stiffness = setting.l2 * energies.dot(gain / spectrum.sigma) / along
    return Penalised(State(hats.m * along, total**0.5, v, 0.0), jacobian, square, stiffness)


def dead_share(setting: Setting, hats: Hats) -> Real:
    """The share of the teacher's non-zero coefficients that are fitted as zero: 1 − a(l2 + v̂)/m̂."""
    if setting.l1 == 0:
        return 0
    variance = hats.m**2 * setting.rho / setting.values["density"] + hats.q
    return setting.arithmetic.erf(setting.l1 / (2 * variance) ** 0.5)


def _cut(setting: Setting, signal_and_noise: Real) -> Real:
    return min(setting.l1, DEEPEST * signal_and_noise**0.5)


def _thresholded(setting: Setting, variance: Real) -> tuple[Real, Real, Real, Real]:
    """For b ~ N(0, variance): P(|b| > l1) and E (|b| − l1)₊², each followed by its derivative in the variance."""
    t = _cut(setting, variance) / variance**0.5
    height = 2 * setting.arithmetic.normal_density(t)  # shared, since `square` cancels by a factor t⁴
    beyond, edge = height * setting.arithmetic.mills_ratio(t), height * t
    square = (1 + t * t) * beyond - edge
    if t > DEEPEST - 1e-9:
        return beyond, 0 * edge, variance * square, square
    return beyond, edge / (2 * variance), variance * square, beyond


def _curved_square(setting: Setting, variance: Real, beyond: Real, square: Real) -> Real:
    """What is left of `square` once the part linear in b is removed. For a light cut, that of the clipped b."""
    t, arithmetic = _cut(setting, variance) / variance**0.5, setting.arithmetic
    if t > 1:
        return square - variance * beyond * beyond
    inside = arithmetic.erf(t / arithmetic.number(2.0) ** 0.5)
    return variance * (inside * beyond - 2 * t * arithmetic.normal_density(t) + t * t * beyond)


class Coefficients:
    """The Hermite coefficients in ξ of (θ̂ − aθ*)/s, for several l1 fits on one quadrature over θ*."""

    def __init__(self, setting: Setting, level: Level, fits: Sequence[tuple[State, Hats]]) -> None:
        density = setting.values["density"]
        sd = (setting.rho / density) ** 0.5
        cuts = [_cut(setting, (hats.m * sd) ** 2 + hats.q) for _, hats in fits]
        # Deep in the dead zone, the few coefficients that survive come from far out in the teacher's tail.
        reach = level.reach + max(
            float(cut * h.m * sd / ((h.m * sd) ** 2 + h.q)) for cut, (_, h) in zip(cuts, fits, strict=True)
        )
        edges = [
            graded([float(cut / (h.m * sd))], float(h.q**0.5 / (h.m * sd)), 1.0)
            for cut, (_, h) in zip(cuts, fits, strict=True)
        ]
        nodes, weights = (
            x[0] for x in panels(level, np.concatenate(edges)[None], min(reach, FARTHEST), widest=1.0)
        )
        half = (level.arithmetic.floats(nodes) > 0) & (level.arithmetic.floats(weights) > 0)
        self._theta = np.append(sd * nodes[half], np.asarray(0 * sd))
        self.weights = np.append(2 * density * weights[half], np.asarray(1 - density))
        # A kink t deviations out shows only in the Hermite terms near t², so the expansion must get that far.
        depth = max(
            float(cut / ((h.m * sd) ** 2 + h.q) ** 0.5) for cut, (_, h) in zip(cuts, fits, strict=True)
        )
        self._horizon, self.least_terms = depth + HORIZON * level.reach, int(depth * (depth + 10))
        self._fits = []
        for cut, (state, hats) in zip(cuts, fits, strict=True):
            centre, noise, gain = hats.m * self._theta, hats.q**0.5, 1 / (setting.l2 + hats.v)
            lines = [(gain * (centre + cut), gain * noise), (0, 0), (gain * (centre - cut), gain * noise)]
            self._fits.append(
                (state, ThreePieces(level, (-cut - centre) / noise, (cut - centre) / noise, lines))
            )

    def nonlinear_share(self) -> Real:
        state, eta = self._fits[0]
        return self.weights @ eta.nonlinear_square() / state.s**2

    def hermite(self, index: int, terms: int) -> Reals:
        """[node of θ*, k]."""
        state, eta = self._fits[index]
        coefficients = eta.hermite(terms, self._theta * 0 + 1, np.arange(len(self._theta)), self._horizon)
        coefficients[:, 0] -= state.a * self._theta
        return coefficients / state.s
