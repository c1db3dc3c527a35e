"""Test and training error: the misclassification rate for labels ±1, else the mean squared error."""

import math

import numpy as np

from symboot.algebra.reals import Real, Reals, column, least, longest, most, rounded
from symboot.problem.labels import y, z
from symboot.theory.means.laws import law_of
from symboot.theory.means.piecewise import KinkedResponse
from symboot.theory.means.prox import derivatives
from symboot.theory.means.quadrature import FARTHEST, Level, trapezoids
from symboot.theory.means.setting import Setting
from symboot.theory.means.sites import Shape, binary_line, label_outcomes, sites_for
from symboot.theory.one_fit import FixedPoint


def _misclassified(setting: Setting, level: Level, a: Real, s: Real, boundaries: Reals) -> Real:
    """The chance that a·z + s·ξ is on the wrong side of `boundaries`, given for the labels 1 and −1."""
    arithmetic = level.arithmetic
    scale = np.asarray(column(most(a) / a) if setting.is_batch else 1.0)  # to the largest a's bends
    bends = np.append(arithmetic.floats(boundaries) * scale, 0.0)
    shape = Shape(most(a), least(column(rounded(s)) * scale), 0.0, bends)
    # Graded towards the labels' step as well, where a far tail of Φ falls much faster than 1/s.
    steep = shape._replace(
        s=shape.s / (1 + abs(bends).max() / shape.s), bends=np.array([-shape.a * float(setting.offset)])
    )
    teacher, weights = binary_line(setting, level, [shape, steep], FARTHEST)  # an error may be that rare
    parent, labels, probabilities = label_outcomes(setting, level, teacher)
    margins = labels * (column(a) * teacher[parent] - np.tile(boundaries, len(teacher))) / column(s)
    return arithmetic.normal_tail(margins) @ (weights[parent] * probabilities)


def test_error(setting: Setting, level: Level, a: Real, s: Real, b: Real) -> Real:
    """Of the prediction ω = b + a·z + s·ξ on a new sample."""
    if longest(s) == 0:  # the mean over fresh data has no noise, but the rules need a scale
        s = a * level.arithmetic.eps
    if longest(b) != 0:  # a second fit may have an intercept where the first has none
        setting = setting.unfolded()
    if setting.problem.labels.binary:
        return _misclassified(setting, level, a, s, level.arithmetic.array([-b, -b]).T)
    if setting.finite_below <= 2:
        return math.inf
    if (closed := law_of(setting, level).closed_test_error(a, s, b)) is not None:
        return closed
    strip = math.inf if setting.loss.mean == z else setting.loss.strip
    sites, rule = (
        sites_for(setting, level, [Shape(float(a), float(s), strip, b=float(b))]),
        trapezoids(level, strip / float(s)),
    )
    residuals = sites.y[:, None] - _predicted_label(
        setting, np.asarray(b) + a * sites.z[:, None] + s * rule.nodes
    )
    return sites.weights @ (residuals * residuals) @ rule.weights


def _predicted_label(setting: Setting, prediction: Reals) -> Reals:
    return setting.arithmetic.compile((z,), (setting.loss.mean,))(prediction)[0]


def train_error(fit: FixedPoint) -> Real:
    setting, level, (a, s, v, b) = fit.setting, fit.level, fit.state
    loss = setting.loss
    if setting.problem.labels.binary:  # u = 0 where ω = v·ℓ′(y, 0)
        labels = level.arithmetic.array([1.0, -1.0])
        if loss.smooth:
            slopes = derivatives(loss, level.arithmetic)(labels, 0 * labels, None)[0]
        else:
            slopes = np.array(
                list(map(_ramp_at_zero, *(x for corner in setting.corners(labels) for x in corner)))
            )
        return _misclassified(setting, level, a, s, column(v) * slopes - column(b))
    if setting.finite_below <= 2:
        return math.inf
    fit.settle()
    samples, response = fit.data.samples, fit.data.response
    if isinstance(response, KinkedResponse):
        return samples.weights @ response.mean_square_residual()
    # Under a canonical link the residual is g itself, which has its digits even when it is tiny.
    is_canonical = loss.derivatives[0] == loss.mean - y
    residuals = response.g if is_canonical else samples.y[:, None] - _predicted_label(setting, response.u)
    return samples.weights @ response.mean(residuals * residuals)


def _ramp_at_zero(u_low: Real, slope_low: Real, u_high: Real, slope_high: Real) -> Real:
    if u_low >= 0 or u_high <= 0:
        return slope_low if u_low >= 0 else slope_high
    return slope_low - u_low * (slope_high - slope_low) / (u_high - u_low)
