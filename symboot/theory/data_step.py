"""The half of the fixed point that sees the data (Eq. 79): from a fit's state to its hats.

    m̂ = α(E[zg]/ρ + a·E h)        q̂ = α E g²        v̂ = α E h

An intercept b solves E g = 0. Derivatives in a, s and b come from the same table of means by
Stein's lemma, and ∂g/∂v = −gh.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from symboot.algebra.reals import Indices, Real, column, least, longest, most, rounded
from symboot.problem.weights import UNIT
from symboot.solvers.linear import Matrix
from symboot.theory.means.lattice import LatticeResponse
from symboot.theory.means.laws import require_finite_pull
from symboot.theory.means.piecewise import KinkedResponse
from symboot.theory.means.quadrature import Level, TooManyNodesError, Trapezoids, trapezoids
from symboot.theory.means.response import SmoothResponse
from symboot.theory.means.setting import Setting, State, WeightNodes
from symboot.theory.means.sharp import Bends, SharpResponse, bends_of
from symboot.theory.means.sites import Shape, Sites, run_starts, sites_for

Response = SmoothResponse | LatticeResponse | SharpResponse | KinkedResponse

SHARP = 30  # a/s beyond which s blurs a smooth loss's bends so little that the sites must seek them out
MOST_EVEN = 150  # trapezoids on a side; beyond this, panels in the proximal point are cheaper
OVERLAPPING = 12  # a√ρ/s up to which the sites' windows overlap enough for a lattice to pay
WORTH_A_LATTICE = 5000  # nodes; fewer are quicker to solve than to lay out
# Nodes over the depth squared, so that the first level tells. If the hardest point of a batch needs more, each is
# quicker on a quadrature of its own.
WORTH_A_BATCH = 16
NEAR = 0.3  # a relative move of the state within which the last proximal points are a good start
RARE = 1e-3  # of the level's accuracy: a sample that weighs less is dropped
LEAST_STIFFNESS = 1e-250  # E h underflows where every sample is on a straight part of the loss


class Hats(NamedTuple):
    """m̂, q̂ and v̂: the data act on a coefficient as a field m̂θ* + √q̂·ξ and a stiffness v̂."""

    m: Real
    q: Real
    v: Real


def _found_bends(setting: Setting, weights: WeightNodes, state: State) -> Bends | None:
    """Those of a user's smooth loss of the residual or of labels ±1, if they are sharp."""
    loss = setting.loss
    if loss.is_built_in or not (loss.smooth and (loss.is_of_residual or setting.problem.labels.binary)):
        return None
    return bends_of(loss, float(state.v) * setting.arithmetic.floats(weights.values))


def shape_of(setting: Setting, weights: WeightNodes, state: State) -> Shape:
    loss, bends = setting.loss, None
    if setting.is_batch:  # one that is as sharp as any of them
        return Shape(most(state.a), least(state.s), loss.strip)
    if found := _found_bends(setting, weights, state):
        bends = found.places if setting.problem.labels.additive or not loss.is_of_residual else None
        return Shape(float(state.a), float(state.s), found.strip, bends, float(state.b))
    if loss.corners and (not loss.smooth or setting.problem.labels.steep or state.a > SHARP * state.s):
        arithmetic = setting.arithmetic
        labels = arithmetic.array([[1.0], [-1.0]] if setting.problem.labels.binary else [[0.0]])
        corners = setting.corners(labels)
        bends = arithmetic.floats(np.ravel([u + state.v * weights.values * slope for u, slope in corners]))
    return Shape(float(state.a), float(state.s), loss.strip, bends, float(state.b))


def _is_near(new: State, old: State) -> bool:
    moves = (new.a / old.a - 1, new.s / old.s - 1, new.v / old.v - 1, (new.b - old.b) / (1 + old.s))
    return max(map(longest, moves)) < NEAR


def rule_for(setting: Setting, level: Level, s: Real, strip: float) -> Trapezoids:
    # Under an exponential link the integrand grows like e^(2sξ), until the proximal step tames it.
    loss, s = setting.loss, max(most(s), 1e-300)
    return trapezoids(level, strip / s, 0.0 if loss.mean.is_Symbol else min(2 * s, 1.0))


class Samples:
    """Sites crossed with weights, less the combinations too rare to matter. Rows of a site are adjacent.

    Each array is [row], but for `z_powers` [power of z, row], and `p` if all rows have the same weight.
    """

    def __init__(self, sites: Sites, weights: WeightNodes, level: Level) -> None:
        self.sites = sites
        if len(weights.values) == 1:
            site = np.arange(len(sites.z))
            self.p, self.probabilities = weights.values[0], weights.probabilities.repeat(len(site))
        else:
            floats = level.arithmetic.floats
            importance = floats(weights.probabilities) * (1 + floats(weights.values) ** 2)
            joint = np.outer(abs(floats(sites.weights)) * (1 + floats(sites.y) ** 2), importance)
            # Far below a rounding if need be, since all that is dropped adds to a squared bias.
            is_kept = (joint > math.exp(-level.useful_depth) * RARE) | (importance == importance.max())
            site, value = np.nonzero(is_kept)
            self.p, self.probabilities = weights.values[value], weights.probabilities[value]
        self.site, self.z, self.y = site, sites.z[site], sites.y[site]
        self.weights = self.probabilities * sites.weights[site]
        self.z_powers = np.array([self.weights, self.weights * self.z, self.weights * self.z * self.z])

    @functools.cached_property
    def first_of_site(self) -> Indices:
        return run_starts(self.site)


samples_for = functools.lru_cache(maxsize=16)(Samples)


class DataStep:
    """It keeps its quadrature and its proximal points for as long as they suit the state."""

    def __init__(self, setting: Setting, weights: WeightNodes, level: Level) -> None:
        require_finite_pull(setting)
        self.setting, self.weights, self.level = setting, weights, level
        self._quadrature: tuple[Sites, Trapezoids | None] | None = None
        self._state: State | None = None
        self._tolerance = 0.0

    def respond(self, state: State, tolerance: float = 0.0, sites: Sites | None = None) -> None:
        """Bring `samples` and `response` to this state, on given sites if it is to meet another fit."""
        setting, level, loss = self.setting, self.level, self.setting.loss
        sites = sites or sites_for(setting, level, [shape_of(setting, self.weights, state)])
        found = _found_bends(setting, self.weights, state)
        strip = found.strip if found else loss.strip
        if found and level.half_count(strip / (float(state.s) + 1e-300)) <= MOST_EVEN:
            found = None
        rule = rule_for(setting, level, state.s, strip) if loss.smooth and not found else None
        near = self._state is not None and _is_near(state, self._state)
        if (sites, rule) != self._quadrature or (found and state is not self._state):
            self._quadrature = None  # until the new response has moved, which may fail
            self.samples, self.response = self._laid_out(state, sites, rule, found)
        elif state is self._state and (found or tolerance >= self._tolerance):
            return
        centres = column(state.b) + column(state.a) * self.samples.z
        self.response.move(centres, state.s, state.v, tolerance, near)
        self._quadrature, self._state, self._tolerance = (sites, rule), state, tolerance

    def _laid_out(
        self, state: State, sites: Sites, rule: Trapezoids | None, bends: Bends | None
    ) -> tuple[Samples, Response]:
        setting, level, loss = self.setting, self.level, self.setting.loss
        if rule and self._suits_a_lattice(state, len(sites.z) * len(rule.nodes)):
            rows = samples_for(sites, setting.weights(UNIT, level), level)
            return rows, LatticeResponse(loss, level, rule, rows.y, self.weights)
        rows = samples_for(sites, self.weights, level)
        if rule:
            return rows, SmoothResponse(loss, level, rule, rows.y, rows.p)
        if bends:
            return rows, SharpResponse(loss, level, bends, rows.y, rows.p)
        return rows, KinkedResponse(setting, level, rows.y, rows.p)

    def _suits_a_lattice(self, state: State, nodes: int) -> bool:
        setting = self.setting
        if setting.is_batch and nodes > WORTH_A_BATCH * self.level.depth**2 * len(self.weights.values) ** 0.5:
            raise TooManyNodesError
        return setting.is_batch or (
            not setting.problem.labels.additive
            and nodes * len(self.weights.values) > WORTH_A_LATTICE
            and state.a * setting.rho**0.5 < OVERLAPPING * state.s
        )

    def __call__(self, state: State, tolerance: float = 0.0) -> tuple[Hats, Matrix]:
        """The hats, and the derivatives of their logs in the logs of a, s and v, as [hat][unknown].

        If b is an unknown, it has a fourth column; and a fourth row is that of `imbalance`, at its zero.
        """
        self.respond(state, tolerance)
        a, s, v, _ = state
        alpha, rho = self.setting.alpha, self.setting.rho
        moments = self.response.moments()
        table = self.samples.z_powers @ moments
        # Each is [power of z][k].
        g, h, g2, gh, g2h = table.transpose(0, 2, 3, 1) if self.setting.is_batch else table.tolist()
        self.net_pull = alpha * g[1][0] / rho
        """m̂ − a·v̂, with the digits that the difference would lose."""
        self._pulls = (self.samples.z_powers[1], moments[0, ..., 0], a * h[2][0])
        stiffness = h[0][0] + LEAST_STIFFNESS
        pull, force = g[1][0] / rho + a * stiffness, g2[0][0]
        d_stiffness = (a * h[1][1] / s, h[0][2], v * gh[0][1] / s)
        d_pull = (
            a * (stiffness + d_stiffness[0] - h[2][0] / rho),
            a * d_stiffness[1] - s * h[1][1] / rho,
            a * d_stiffness[2] - v * gh[1][0] / rho,
        )
        d_force = (-2 * a * gh[1][0], -2 * s * gh[0][1], -2 * v * g2h[0][0])
        jacobian = [
            [d / x for d in row] for x, row in ((pull, d_pull), (force, d_force), (stiffness, d_stiffness))
        ]
        if self.setting.solves_intercept:
            in_b = ((a * h[0][1] / s - h[1][0] / rho) / pull, -2 * gh[0][0] / force, h[0][1] / s / stiffness)
            jacobian = [[*row, d] for row, d in zip(jacobian, in_b, strict=True)]
            jacobian.append([-d / stiffness for d in (a * h[1][0], s * h[0][1], v * gh[0][0], stiffness)])
            self.imbalance = g[0][0] / stiffness
            """E g/E h: how far b is from its equation's root."""
        return Hats(alpha * pull, alpha * force, alpha * stiffness), jacobian

    def gross_pull(self) -> Real:
        """The size of the terms of `net_pull`, and of what rounding ω does to them."""
        weighted_z, g, through_omega = self._pulls
        return rounded(self.setting.alpha * (abs(g) @ abs(weighted_z) + through_omega) / self.setting.rho)
