"""Whether a fit exists without a penalty.

It does unless some direction of θ raises no sample's loss. By Gordon's theorem, as Candès and Sur use it,
that has a sharp threshold: 1/α = min over t of E dist²(t·z − Z, the directions free for the label y).
An intercept adds a constant to t·z, over which the minimum is taken as well.
"""

import functools
import math

import numpy as np

from symboot.errors import NoAnswerError
from symboot.problem.losses import Loss
from symboot.theory.means.arithmetic import FLOATS
from symboot.theory.means.prox import derivatives
from symboot.theory.means.quadrature import Level
from symboot.theory.means.setting import Setting
from symboot.theory.means.sites import Shape, sites_for

FAR = 300.0  # a prediction at which ℓ′ has reached its limit, yet eᶻ is finite
FLAT = 1e-100  # a slope there that is below this tends to zero
LEVEL, THRESHOLD_ERROR = Level(30), 1e-12
STEEP, STEEPER = 10.0, 50.0  # values of t: a cost that still falls between them falls to zero
LEAST_SLOPE = 1e-11  # the cost is flat at its minimum, so this leaves rounding


class NoFitError(NoAnswerError):
    """Without a penalty, the loss has no minimum or many."""


def threshold(setting: Setting) -> float:
    """The α below which an unpenalised fit does not exist, counting the samples of non-zero weight."""
    return float(setting.spectrum.rank) * _per_direction(setting)


def _per_direction(setting: Setting) -> float:
    """Of those in which the features vary."""
    floats = {name: float(value) for name, value in setting.values.items()}
    setting, loss = Setting(setting.problem, FLOATS, floats, setting.exact), setting.loss
    sd, count = float(setting.rho) ** 0.5, 1 + setting.solves_intercept

    @functools.cache
    def cost(t: float, constant: float = 0.0) -> tuple[float, np.ndarray, np.ndarray]:
        """With its gradient and its Hessian."""
        sites = sites_for(setting, LEVEL, [Shape(t / sd or FLAT, 1.0, 0.0, np.zeros(1), constant)])
        if loss.smooth:
            slopes, beyond = derivatives(loss, FLOATS), FAR + abs(sites.y) * loss.is_of_residual
            down, up = (slopes(sites.y, side * beyond, None)[0] for side in (-1, 1))
        else:
            (_, down), (_, up) = setting.corners(sites.y)
        # A sample is charged E (x − Z)₊² if its loss rises upwards, and the same of −x if it does downwards.
        weights = np.concatenate([sites.weights * ~(up <= FLAT), sites.weights * ~(down >= -FLAT)])
        columns = np.kron([1, -1], np.array([sites.z / sd, sites.z**0]))
        x, columns = np.array([t, constant]) @ columns, columns[:count]
        below = FLOATS.normal_tail(-x)
        excess = x * below + FLOATS.normal_density(x)
        weighted = 2 * weights * columns
        return float(weights @ (x * excess + below)), weighted @ excess, (weighted * below) @ columns.T

    if setting.problem.labels.additive and (not loss.smooth or _rises_both_ways(loss)):
        return 1.0
    if setting.has_noiseless_labels and (setting.offset == 0 or setting.solves_intercept):
        steep, steeper = (cost(t, t * float(setting.offset) / sd)[0] for t in (STEEP, STEEPER))
        if steeper < steep:
            return math.inf
    from scipy.optimize import minimize

    best = minimize(
        lambda t: cost(*t)[:2],
        np.zeros(count),
        method="trust-exact",
        jac=True,
        hess=lambda t: cost(*t)[2],
        options={"gtol": LEAST_SLOPE},
    )
    return 1 / float(best.fun)


def _rises_both_ways(loss: Loss) -> bool:
    down, up = derivatives(loss, FLOATS)(np.zeros(2), np.array([-FAR, FAR]), None)[0]
    return not (up <= FLAT or down >= -FLAT)


def require_fit(setting: Setting, kept: float) -> None:
    """Refuse an α at which no unpenalised fit exists on the share `kept` of the samples."""
    least = threshold(setting) / kept
    if float(setting.alpha) > least:
        return
    where = (
        "for no alpha, as the labels are separable" if least == math.inf else f"only for alpha > {least:.6g}"
    )
    raise NoFitError(
        f"at lam = 0 {'this' if setting.loss.keeps_falling else 'a single best'} fit exists {where}; set lam > 0"
    )
