"""The jackknife: subsampling's exact limit r → 1, by differentiating the fixed point in α."""

import math

import numpy as np

from symboot.algebra.reals import Real
from symboot.theory.means.prox import derivatives
from symboot.theory.means.response import SmoothResponse
from symboot.theory.one_fit import FixedPoint


def _leverage(fit: FixedPoint) -> Real:
    """T = α·E h²·E η′²: how much of a small change of the fit returns to it."""
    fit.settle()
    return (
        fit.setting.alpha
        * fit.mean_square_gain()
        * (fit.data.samples.weights @ fit.data.response.mean_square_slope())
    )


def variance(fit: FixedPoint) -> Real:
    T = _leverage(fit)
    return fit.mean_square_gain() * fit.final_hats().q / (1 - T)


def squared_bias(fit: FixedPoint) -> Real:
    """Infinite where the loss or the penalty has a kink: subsampling's grows like (1 − r)^(−1/2)."""
    setting, T, var_jk = fit.setting, _leverage(fit), variance(fit)
    samples, response = fit.data.samples, fit.data.response
    if setting.l1 != 0 or not isinstance(response, SmoothResponse):
        return math.inf
    s, v = fit.state.s, np.asarray(fit.state.v)
    a_dot, s_dot, v_dot, b_dot = fit.growth()
    c1 = s * s_dot + var_jk / 2
    g, h, xi = response.g, response.h, response.rule.nodes
    (third,) = derivatives(setting.loss, setting.arithmetic, slice(2, 3))(
        samples.y[:, None], response.u, None
    )
    dh_domega = third * (1 - v * h) ** 3
    P = (v + v_dot) * g + v * (
        var_jk * dh_domega / 2 - v_dot * g * h - h * (b_dot + a_dot * samples.z[:, None] + c1 / s * xi)
    )
    across = setting.alpha * (samples.weights @ (P * P) @ response.rule.weights) - T * (c1 / s) ** 2
    return setting.rho * a_dot**2 + max(across, 0) / (1 - T)
