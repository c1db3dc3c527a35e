"""The jackknife: subsampling's exact limit r → 1, by differentiating the fixed point in α."""

import math

import numpy as np

from symboot.algebra.reals import Real, Reals, column, greater
from symboot.theory.means.piecewise import KinkedResponse
from symboot.theory.means.prox import derivatives
from symboot.theory.one_fit import FixedPoint


def _at_nodes(x: Real) -> Reals:
    return np.asarray(column(column(x)))


def _leverage(fit: FixedPoint) -> Real:
    """T = α·E h²·E η′²: how much of a small change of the fit returns to it."""
    fit.settle()
    return (
        fit.setting.alpha
        * fit.mean_square_gain()
        * (fit.data.response.mean_square_slope() @ fit.data.samples.weights)
    )


def variance(fit: FixedPoint) -> Real:
    """That of the predictions."""
    setting, square = fit.setting, fit.mean_square_gain()
    if not setting.loss.is_piecewise_linear:
        return square * fit.final_hats().q / (1 - _leverage(fit))
    # Here h is 0 or 1/v, so that 1 − T is the l2 penalty's share of the stiffness.
    if setting.l2 == 0:
        return math.inf
    spectrum, gain = setting.spectrum, fit.profile.gain
    per_l2 = square if setting.problem.is_isotropic else spectrum.shares @ (gain * gain / spectrum.sigma)
    return square * fit.final_hats().q * fit.state.v / (setting.l2 * per_l2)


def squared_bias(fit: FixedPoint) -> Real:
    """Infinite where the loss or the penalty has a kink: subsampling's grows like (1 − r)^(−1/2)."""
    setting, T, var_jk = fit.setting, _leverage(fit), variance(fit)
    samples, response = fit.data.samples, fit.data.response
    if setting.l1 != 0 or isinstance(response, KinkedResponse):
        return math.inf
    a, s, v = fit.state.a, fit.state.s, fit.state.v
    a_dot, s_dot, v_dot, b_dot = fit.growth()
    c1 = s * s_dot + var_jk / 2
    g, h, xi = response.g, response.h, response.xi
    (third,) = derivatives(setting.loss, setting.arithmetic, slice(2, 3))(
        samples.y[:, None], response.u, None
    )
    dh_domega = third * (1 - _at_nodes(v) * h) ** 3

    def mean(f: Reals) -> Real:
        return setting.alpha * (response.mean(f) @ samples.weights)

    # The mean force moves by g + P, and by −h times the move of ω that is free of z and ξ, of variance `free`.
    spread, give, level, along, across = map(_at_nodes, (var_jk / 2, v_dot, b_dot, a_dot, c1 / s))
    P = spread * dh_domega - h * (give * g + level + along * samples.z[:, None] + across * xi)
    along_g = mean(P * g) / fit.final_hats().q
    rest = mean(np.square(P - g * _at_nodes(along_g)))
    spectrum, (gain, _, bend, noise), square = setting.spectrum, fit.profile, fit.mean_square_gain()
    gain_rate = gain * (v_dot / square)  # d log gain/d log α
    bend_dot = bend * (a_dot / a) + gain_rate * (bend - spectrum.energies @ (bend * bend) / a)
    noise_dot = noise * (gain_rate + (1 + along_g))
    known = setting.rho * (spectrum.energies @ (bend_dot * bend_dot)) + spectrum.shares @ (
        noise_dot * noise_dot
    )
    free = (known + square * rest - (c1 / s) ** 2) / (1 - T)
    across = spectrum.across(noise_dot, noise_dot) + spectrum.stretch(gain) * (square * rest + T * free)
    return setting.rho * spectrum.along(bend_dot + a_dot, bend_dot + a_dot) + greater(across, 0)
