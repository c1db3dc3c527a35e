"""The fixed point of a second fit on the same data as a first.

Leaving a sample out of the second fit no longer frees that fit of it, since the sample has shaped the
first. So the second fit predicts ω + χ·g₀ + v·g on it, where g₀ is the sample's pull on the first fit and

    ω = intercept + a·z + b·s₀ξ₀ + s·ξ

has a part along the teacher, a part along the first fit's noise, and a new part. Every mean is taken by
Stein's lemma on g itself, so a rule may jump. Along an eigenvector of the covariance, the second fit is its
gain times a field with the same three parts.
"""

import math
from typing import NamedTuple

import numpy as np

from symboot.errors import NoAnswerError
from symboot.problem.labels import u as first_prediction
from symboot.problem.losses import Loss
from symboot.problem.rules import PerSample, Rules
from symboot.theory.means.arithmetic import FLOATS
from symboot.theory.means.lattice import LatticeResponse
from symboot.theory.means.laws import COUNT_STRIP, Outcomes, law_of
from symboot.theory.means.prox import Prox, derivatives
from symboot.theory.means.quadrature import Level, Rule, gauss_hermite, hermite_count, panels, trapezoids
from symboot.theory.means.response import SmoothResponse
from symboot.theory.means.setting import Setting, State, WeightNodes
from symboot.theory.means.sites import BLUR, Shape, Sites, run_starts, sites_for
from symboot.theory.one_fit import FixedPoint

NEAR = 0.3  # the relative move within which the last proximal points are a good start
WIDEST_PANEL = 2.2  # in standard deviations: what the Gaussian density alone allows
STRIPS_A_PANEL = 1.2  # a wider panel than this many of the loss's strips of analyticity converges slowly
RULE_SCALE = 1.5  # the widest panel in u, since a user's rule is taken to vary on a scale of about 1
RULE_STRIP = 1.0  # for a start: where a rule is sharper, finer levels show it
# Shares of a level's accuracy. Many cases are dropped, and each has several outcomes, so these must add up to less.
NEGLIGIBLE_CASE, NEGLIGIBLE_OUTCOME = 1e-3, 1e-4
PROX_SHARE = 1e-2  # proximal points are well within it, so that the quadrature's error leads
FEW_NODES = 8  # of a Gauss rule, which suit a fit with so little noise that cases would share no lattice
LEAST_S = 1e-9  # of the expected s: an iterate may have none, and a lattice needs a step
RARE = 0.01  # a smaller share of the samples still makes the whole first fit, so is pruned as if it were this


class Second(NamedTuple):
    """The unknowns, as the module's formula names them."""

    a: float
    b: float
    chi: float
    s: float
    v: float
    intercept: float = 0.0

    def noise(self, first: State) -> float:
        """The norm of the part orthogonal to the teacher."""
        return math.hypot(self.b * first.s, self.s)


class Parts(NamedTuple):
    """The second fit along each eigenvector, as multiples [eigenvalue] of the teacher and of two unit noises."""

    gain: PerSample
    signal: PerSample
    carried: PerSample
    """Of the first fit's noise."""
    new: PerSample


class Cases(NamedTuple):
    """Samples as the first fit leaves them, one for each node of a quadrature."""

    z: PerSample
    y: PerSample
    xi0: PerSample
    g0: PerSample
    u: PerSample
    p: PerSample
    """The weight in the second fit."""
    weights: PerSample
    """The weight in the quadrature."""
    boost: PerSample
    """How many times its weight a case counts for, when cases are pruned."""


def _importance(y: PerSample, first: State) -> PerSample:
    """How much more than its probability a label can count: its force grows with it, until the fit gives way."""
    return 1 + np.minimum(abs(y), 3 / first.v) ** 2


def _cases(
    setting: Setting,
    level: Level,
    first: State,
    rules: Rules,
    near: Second,
    sites: Sites,
    seen: bool,
    share: float,
) -> Cases:
    a0, s0, v0, b0 = first
    loss = setting.loss
    strip = (
        min(loss.strip, level.blurred((rules.loss or loss).strip, BLUR * near.s) / max(abs(near.b), 1e-9))
        / s0
    )
    if rules.redraws_labels and not loss.mean.is_Symbol:
        strip = min(strip, COUNT_STRIP / s0)
    if rules.breaks is None:
        rule = trapezoids(level, strip)
        xi0, weights = np.tile(rule.nodes, (len(sites.z), 1)), rule.weights
    else:
        breaks = np.asarray(rules.breaks, dtype=float) + 0 * sites.y[:, None]
        if seen:  # u = break where ω₀ = break + v₀·ℓ′(y, break)
            breaks = breaks + v0 * derivatives(loss, FLOATS)(sites.y[:, None], breaks, None)[0]
        widest = min(WIDEST_PANEL, STRIPS_A_PANEL * strip, math.inf if rules.symmetric else RULE_SCALE / s0)
        xi0, weights = panels(level, (breaks - b0 - a0 * sites.z[:, None]) / s0, widest=widest)
    weights = share * sites.weights[:, None] * weights
    boost = max(RARE / share, 1)
    site, node = np.nonzero(
        boost * weights * _importance(sites.y[:, None], first) > level.accuracy * NEGLIGIBLE_CASE
    )
    z, y, xi0 = sites.z[site], sites.y[site], xi0[site, node]
    u, g0 = b0 + a0 * z + s0 * xi0, np.zeros_like(z)
    if seen:
        u, g0, _ = Prox(loss, FLOATS).solve(y, None, u, v0, None, 1e-12 * (1 + np.abs(u).max()))
    return Cases(z, y, xi0, g0, u, rules.weights(u, y, seen), weights[site, node], np.full(len(u), boost))


def _response(
    setting: Setting, level: Level, loss: Loss, near: Second, labels: PerSample, p: PerSample, u: PerSample
) -> SmoothResponse | LatticeResponse:
    rule: Rule = (even := trapezoids(level, loss.strip / max(near.s, 1e-9)))
    if not (np.ptp(p) or loss.expr.has(first_prediction) or setting.problem.labels.additive):
        if loss.is_built_in and (count := hermite_count(level, max(near.s, 1e-9)) + 1) <= FEW_NODES:
            rule = gauss_hermite(level, count)
        elif near.s > 1e-6 and 2 * len(np.unique(labels)) < len(p):
            return LatticeResponse(loss, level, even, labels, WeightNodes(p[:1], np.ones(1)))
    return SmoothResponse(loss, level, rule, labels, p if np.ptp(p) else p[0], u)


class SecondFitMap:
    """The map whose fixed point is sought, on one quadrature that suits states like `near`."""

    def __init__(
        self, setting: Setting, level: Level, fit: FixedPoint, rules: Rules, initial: float, near: Second
    ) -> None:
        self.setting = setting = setting if rules.symmetric else setting.unfolded()
        self.level, self._profile = level, fit.profile
        self.first = first = fit.state
        loss = rules.loss or setting.loss
        strip = setting.loss.strip if rules.breaks is None else 0.0
        bends = (
            np.array([0.0, first.v, -first.v, *(rules.breaks or ())])
            if setting.problem.labels.binary
            else None
        )
        shapes = [
            Shape(first.a, first.s, strip, bends, first.b),
            Shape(near.a, near.noise(first), loss.strip),
        ]
        if rules.breaks is not None:  # between breaks ω₀ is confined, and no longer blurs the second fit
            a, b = near.a - near.b * first.a, near.intercept - near.b * first.b
            shapes.append(Shape(a, near.s, loss.strip, None if bends is None else np.zeros(1), b))
        # Sites for a loss of the residual would resolve y − a·z alone, but a rule may see u and y themselves.
        if setting.problem.labels.additive and setting.loss.is_of_residual and not rules.is_of_differences:
            shapes.append(Shape(0.0, first.s / (1 + first.v), RULE_STRIP))
        # The new mean exp(u) grows doubly exponentially, and the faster where v is too small to damp it.
        if rules.redraws_labels and not loss.mean.is_Symbol:
            shapes.append(Shape(1.0, 0.0, COUNT_STRIP if first.v > 0.5 else COUNT_STRIP / 2))
        sites = sites_for(setting, level, shapes)
        shares = {False: 1.0} if rules.held_out else {True: initial, False: 1 - initial}
        self.branches = {
            seen: _cases(setting, level, first, rules, near, sites, seen, share)
            for seen, share in shares.items()
            if share > 0
        }
        """The samples that the first fit has seen under True, and the others under False."""
        cases = Cases(*map(np.concatenate, zip(*self.branches.values(), strict=True)))
        self.e00 = float(setting.alpha) * float(cases.weights @ cases.g0**2)

        parent, labels, probabilities = self._outcomes(cases, rules)
        weights = cases.weights[parent] * probabilities
        kept = (cases.p[parent] > 0) & (
            cases.boost[parent] * weights * _importance(labels, first) > level.accuracy * NEGLIGIBLE_OUTCOME
        )
        if not kept.any():
            raise NoAnswerError("the rule gives every sample the weight zero, so there is no second fit")
        parent, self.probabilities, self.weights = parent[kept], probabilities[kept], weights[kept]
        self.first_of_case = run_starts(parent)
        self.case_weights = cases.weights[parent[self.first_of_case]]
        self._directions = np.array([cases.z, first.s * cases.xi0, cases.g0])[:, parent]  # (3, outcomes)
        p = cases.p[parent]
        self.response = _response(setting, level, loss, near, labels[kept], p, cases.u[parent])
        self._least_s = LEAST_S * near.s
        self._last: np.ndarray | None = None

    def _outcomes(self, cases: Cases, rules: Rules) -> Outcomes:
        if not rules.redraws_labels:
            return Outcomes(np.arange(len(cases.u)), rules.labels(cases.u, cases.y), np.ones(len(cases.u)))
        return law_of(self.setting, self.level).redrawn(cases.u, self.e00 / float(self.setting.alpha))

    def move(self, second: Second) -> None:
        x = np.array(second)
        near = self._last is not None and bool(np.all(abs(x - self._last) < NEAR * abs(x).max()))
        centre = second.intercept + x[:3] @ self._directions
        self.response.move(
            centre, max(second.s, self._least_s), second.v, self.level.accuracy * PROX_SHARE, near
        )
        self._last = x

    def image(self, second: Second) -> Second:
        self.move(second)
        s0, alpha, rho = self.first.s, self.setting.alpha, self.setting.rho
        g, h, g2 = self.response.means()
        along_teacher, along_noise, e01 = alpha * self._directions @ (self.weights * g)
        v_hat, e11 = alpha * self.weights @ h, alpha * self.weights @ g2
        k, regression = along_noise / s0**2 + v_hat * second.b, e01 / self.e00 if self.e00 else 0.0
        self.shared_force = regression * e01
        """e₀₁²/e₀₀: the part of α E g² that the first fit's own forces account for."""

        spectrum, (gain0, _, bend0, noise0) = self.setting.spectrum, self._profile
        gain = spectrum.sigma / (self.setting.l2 + v_hat * spectrum.sigma)
        signal = gain * (along_teacher / rho + v_hat * second.a + k * bend0)
        carried, new = (
            gain * noise0 * (k + regression / gain0),
            gain * math.sqrt(max(e11 - self.shared_force, 0)),
        )
        self.parts = Parts(gain, signal, carried, new)
        a = spectrum.energies @ signal
        b = (rho * spectrum.energies @ (signal * bend0) + spectrum.shares @ (carried * noise0)) / s0**2
        self.bent = (
            rho * spectrum.energies @ (signal - a - b * bend0) ** 2
            + spectrum.shares @ (carried - b * noise0) ** 2
        )
        """The part of s² that is no new noise, but comes from gains that differ between eigenvectors."""
        s, intercept = math.sqrt(self.bent + spectrum.shares @ new**2), 0.0
        if self.setting.solves_intercept:  # a bounded step towards E g = 0
            force = alpha * self.weights @ g
            intercept = second.intercept + force / math.hypot(v_hat, force / (1 + second.noise(self.first)))
        return Second(a, b, k * spectrum.shares @ (gain * gain0), s, spectrum.shares @ gain, intercept)

    def overlaps(self) -> dict[str, float]:
        """Those of the last image, in the problem's norm."""
        spectrum, rho, first = self.setting.spectrum, self.setting.rho, self._profile
        _, signal, carried, new = self.parts
        known = {
            "m": rho * spectrum.along(signal, 1.0),
            "q": rho * spectrum.along(signal, signal)
            + spectrum.across(carried, carried)
            + spectrum.across(new, new),
            "q01": rho * spectrum.along(signal, first.signal) + spectrum.across(carried, first.noise),
        }
        return {name: float(x) for name, x in known.items()}
