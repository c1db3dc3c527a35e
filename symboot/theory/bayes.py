"""The Bayes-optimal posterior variance V = ρ − q, for a Gaussian teacher (Eqs. 77 and 182).

V = 1/(1/ρ + q̂), where q̂ is α times the information that a label holds about ω when z ~ N(ω, V).
"""

import math
from typing import Any

import numpy as np

from symboot.errors import NoAnswerError, UnsupportedError
from symboot.problem import losses
from symboot.problem.labels import LogisticLabels, PoissonLabels, SignLabels
from symboot.theory.means.prox import Prox
from symboot.theory.means.quadrature import Level, graded, panels, trapezoids
from symboot.theory.means.setting import Setting
from symboot.theory.means.sites import Shape, sites_for


def posterior_variance(setting: Setting, level: Level, start: Any = None) -> Any:
    if setting.values.get("density", 1) != 1:
        raise UnsupportedError("var_bayes is available for a Gaussian teacher only; set density = 1")
    arithmetic, alpha, rho = level.arithmetic, setting.alpha, setting.rho
    if setting.problem.labels.additive and setting.has_noiseless_labels:
        return rho * max(1 - alpha, 0)
    kinds = {LogisticLabels: _logistic, SignLabels: _sign, PoissonLabels: _poisson}
    information = kinds.get(type(setting.problem.labels), _additive)

    def residual(log_q_hat: Any) -> Any:
        q_hat = arithmetic.exp(log_q_hat)
        V = 1 / (1 / rho + q_hat)
        return arithmetic.log(alpha * information(setting, level, rho * q_hat * V, V)) - log_q_hat

    guess = float(alpha) / 3 if start is None else max(1 / start - 1 / rho, 1e-12 / rho)
    x, slope = arithmetic.log(arithmetic.number(guess)), -1.0
    f = residual(x)
    for count in range(80):  # the secant method
        step = -f / slope
        step = step * min(1, 3 / max(abs(float(step)), 1e-300))
        x = arithmetic.number(x + step)
        if abs(float(step)) < (level.accuracy**0.7 if count else level.accuracy):
            return 1 / (1 / rho + arithmetic.exp(x))
        previous, f = f, residual(x)
        slope = min((f - previous) / step, -0.02)
    raise NoAnswerError("the Bayes-optimal fixed point did not converge")


def _logistic(setting: Setting, level: Level, q: Any, V: Any) -> Any:
    outer = trapezoids(level, max(math.pi, 1.5 * float(V) ** 0.5) / float(q) ** 0.5)
    inner = trapezoids(level, math.pi / float(V) ** 0.5)
    level.afford(len(outer.nodes) * len(inner.nodes))
    sigma = 1 / (1 + np.exp(-(q**0.5 * outer.nodes[:, None] + V**0.5 * inner.nodes)))
    mean, slope = sigma @ inner.weights, (sigma * (1 - sigma)) @ inner.weights
    return 2 * outer.weights @ (slope * slope / (mean + 1e-300))


def _sign(setting: Setting, level: Level, q: Any, V: Any) -> Any:
    # The integrand φ(x)²/(Φ(x)Φ(−x)) in x = ω/width is nearly Gaussian, so that Gaussian joins the measure.
    arithmetic, width2 = level.arithmetic, V + setting.values["noise"]
    sd = (q / (q + width2)) ** 0.5
    rule = trapezoids(level, 2.0 / float(sd))
    x = sd * rule.nodes
    ratio = arithmetic.normal_density(x) / (arithmetic.normal_tail(x) * arithmetic.normal_tail(-x))
    return (rule.weights @ ratio) / (2 * arithmetic.pi * width2 * (q + width2)) ** 0.5


def _additive(setting: Setting, level: Level, q: Any, V: Any) -> Any:
    """The Fisher information of the noise, a mixture of Gaussians, once it is widened by V."""
    parts = [(share, (sd * sd + V) ** 0.5) for share, sd in setting.noise_mixture()]
    narrowest, widest = min(sd for _, sd in parts), max(sd for _, sd in parts)
    edges = np.append(
        graded([0.0], float(narrowest / widest), 2.0), np.arange(-24, 25) * float(narrowest / widest) / 2
    )
    nodes, weights = (x[0] for x in panels(level, edges[None]))
    densities = [
        (share / sd * level.arithmetic.normal_density(widest * nodes / sd), sd) for share, sd in parts
    ]
    density, slope = sum(d for d, _ in densities), sum(d * widest * nodes / sd**2 for d, sd in densities)
    return (weights * widest / level.arithmetic.normal_density(nodes)) @ (slope * slope / density)


def _poisson(setting: Setting, level: Level, q: Any, V: Any) -> Any:
    """E (E[z − ω | y, ω]/V)², with each posterior integrated around its own mode."""
    arithmetic, a, s = level.arithmetic, q / setting.rho, (q * V / setting.rho) ** 0.5
    sites = sites_for(setting, level, [Shape(float(a), float(s), math.pi)])
    rule = trapezoids(level, math.pi / float(s))
    weights = np.outer(sites.weights, rule.weights)
    site, node = np.nonzero(arithmetic.floats(weights * (1 + sites.y[:, None])) > level.accuracy * 1e-3)
    y, omega = sites.y[site], a * sites.z[site] + s * rule.nodes[node]
    mode, g, _ = Prox(losses.POISSON, arithmetic).solve(y, None, omega, V, None, 2000 * arithmetic.eps)
    rate = np.exp(mode)
    sd = (1 / V + rate) ** -0.5
    # At z = mode + x the posterior is exp(−x²/2V − rate·(eˣ − 1 − x)). Rows of like width share a rule.
    order, shift = np.argsort(arithmetic.floats(sd)), np.zeros_like(sd)
    for rows in np.array_split(order, 1 + len(order) // 400):
        widest = float(sd[rows[-1]])
        step = level.reach / level.half_count(1.4 / widest)
        left = level.reach * min(float(V**0.5 / sd[rows[0]]), 1 + widest * level.reach / 3)
        t = arithmetic.array(np.arange(-math.ceil(left / step), math.ceil(level.reach / step) + 1)) * step
        level.afford(len(order) * len(t) / 4)
        x = sd[rows, None] * t
        posterior = np.exp(-x * x / (2 * V) - rate[rows, None] * (np.expm1(x) - x))
        shift[rows] = sd[rows] * (posterior @ t) / posterior.sum(axis=1)
    return weights[site, node] @ (g + shift / V) ** 2
