"""Whether a fit exists without a penalty.

It does unless some direction of θ raises no sample's loss. By Gordon's theorem, as Candès and Sur use it,
that has a sharp threshold: 1/α = min over t of E dist²(t·z − Z, the directions free for the label y).
"""

import math

import numpy as np

from symboot.errors import NoAnswerError
from symboot.theory.means.arithmetic import FLOATS
from symboot.theory.means.prox import derivatives
from symboot.theory.means.quadrature import Level
from symboot.theory.means.setting import Setting
from symboot.theory.means.sites import Shape, sites_for

FAR = 300.0  # a prediction at which ℓ′ has reached its limit, yet eᶻ is finite
FLAT = 1e-100  # a slope there that is below this tends to zero
LEVEL = Level(30)  # 13 digits
STEEP, STEEPER = 10.0, 50.0  # values of t: a cost that still falls between them falls to zero
WIDEST_ANGLE = 1.57  # t is sought as the tangent of an angle, just short of π/2
ANGLE_TOLERANCE = 1e-9  # the cost is flat at its minimum, so this leaves rounding


def threshold(setting: Setting) -> float:
    """The least number of samples per feature, counting those of non-zero weight."""
    floats = {name: float(value) for name, value in setting.values.items()}
    setting, loss = Setting(setting.problem, FLOATS, floats, setting.exact), setting.loss
    sd = float(setting.rho) ** 0.5

    def cost(t: float) -> float:
        sites = sites_for(setting, LEVEL, [Shape(abs(t) / sd, 1.0, 0.0, np.zeros(1))])
        if loss.smooth:
            slopes, centre = derivatives(loss, FLOATS), sites.y * (not setting.problem.labels.binary)
            down, up = (slopes(sites.y, centre + far, None)[0] for far in (-FAR, FAR))
        else:
            (_, down), (_, up) = setting.corners(sites.y)
        x = t * sites.z / sd
        upward = (1 + x * x) * FLOATS.normal_tail(-x) + x * FLOATS.normal_density(x)  # E (x − Z)₊²
        return float(sites.weights @ (~(up <= FLAT) * upward + ~(down >= -FLAT) * (1 + x * x - upward)))

    if setting.problem.labels.additive:
        return 1.0
    if setting.has_noiseless_labels and cost(STEEPER) < cost(STEEP):
        return math.inf
    from scipy.optimize import minimize_scalar

    best = minimize_scalar(
        lambda angle: cost(math.tan(angle)),
        bounds=(-WIDEST_ANGLE, WIDEST_ANGLE),
        options={"xatol": ANGLE_TOLERANCE},
    )
    return 1 / float(best.fun)


def require_fit(setting: Setting, kept: float) -> None:
    """Refuse an α at which no unpenalised fit exists on the share `kept` of the samples."""
    least = threshold(setting) / kept
    if float(setting.alpha) > least:
        return
    where = (
        "for no alpha, as the labels are separable" if least == math.inf else f"only for alpha > {least:.6g}"
    )
    if setting.loss.keeps_falling:
        raise NoAnswerError(f"at lam = 0 this fit exists {where}; set lam > 0")
    raise NoAnswerError(
        f"at lam = 0 a single best fit exists {where}; for the limit, set a small lam such as 1e-8"
    )
