"""Two fits in a row on the same data: the second stage's fixed point.

Leaving a sample out of the second fit no longer frees that fit of it, since the sample has shaped the
first. So the second fit predicts ω + χ·g₀ + v·g on it, where g₀ is the sample's pull on the first fit and

    ω = a·z + b·s₀ξ₀ + s·ξ

has a part along the teacher, a part along the first fit's noise, and a new part. Every mean is taken by
Stein's lemma on g itself, so a rule may jump.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from symboot.errors import NoAnswerError
from symboot.problem.labels import GaussianLabels
from symboot.problem.refit import Refit
from symboot.solvers.anderson import Anderson
from symboot.theory.continuation import follow
from symboot.theory.means.arithmetic import FLOATS
from symboot.theory.means.prox import Prox, derivatives
from symboot.theory.means.quadrature import Level, panels, trapezoids
from symboot.theory.means.response import SmoothResponse
from symboot.theory.means.setting import Setting, State
from symboot.theory.means.sites import (
    BLUR,
    COUNT_STRIP,
    Outcomes,
    Shape,
    Sites,
    label_outcomes,
    noisy_outcomes,
    run_starts,
    sites_for,
)
from symboot.theory.one_fit import NotConvergedError

ROUGH, ON_A_PATH = Level(7), Level(12)
MOST_RUNS, STEPS_IN_A_RUN = 12, 30
RUNS_FROM_A_GUESS = 4  # after these, following the penalty down is the quicker way


class Second(NamedTuple):
    a: float
    b: float
    chi: float
    s: float
    v: float

    def noise(self, first: State) -> float:
        """The norm of the part orthogonal to the teacher."""
        return math.hypot(self.b * first.s, self.s)


class Cases(NamedTuple):
    """Samples as the first fit leaves them."""

    z: np.ndarray
    y: np.ndarray
    xi0: np.ndarray
    g0: np.ndarray
    u: np.ndarray
    p: np.ndarray
    weights: np.ndarray


def _importance(y: np.ndarray, first: State) -> np.ndarray:
    """How much more than its probability a label can count: its force grows with it, until the fit gives way."""
    return 1 + np.minimum(abs(y), 3 / first.v) ** 2


def _cases(
    setting: Setting, level: Level, first: State, refit: Refit, near: Second, sites: Sites, seen: bool
) -> Cases:
    a0, s0, v0 = first
    loss = setting.loss
    strip = (
        min(loss.strip, level.blurred((refit.loss or loss).strip, BLUR * near.s) / max(abs(near.b), 1e-9))
        / s0
    )
    if refit.redraws_labels and not loss.mean.is_Symbol:
        strip = min(strip, COUNT_STRIP / s0)
    if refit.breaks is None:
        rule = trapezoids(level, strip)
        xi0, weights = np.tile(rule.nodes, (len(sites.z), 1)), rule.weights
    else:
        breaks = np.asarray(refit.breaks, dtype=float) + 0 * sites.y[:, None]
        if seen:  # u = break where ω₀ = break + v₀·ℓ′(y, break)
            breaks = breaks + v0 * derivatives(loss, FLOATS)(sites.y[:, None], breaks, None)[0]
        # A user's rule may vary on a scale of its own, which is taken to be 1.
        widest = min(2.2, 1.2 * strip, math.inf if refit.symmetric else 1.5 / s0)
        xi0, weights = panels(level, (breaks - a0 * sites.z[:, None]) / s0, widest=widest)
    share = 1.0 if refit.held_out else refit.initial if seen else 1 - refit.initial
    weights = share * sites.weights[:, None] * weights
    site, node = np.nonzero(weights * _importance(sites.y[:, None], first) > level.accuracy * 1e-3)
    z, y, xi0 = sites.z[site], sites.y[site], xi0[site, node]
    u, g0 = a0 * z + s0 * xi0, np.zeros_like(z)
    if seen:
        u, g0, _ = Prox(loss, FLOATS).solve(y, None, u, v0, None, 1e-12 * (1 + np.abs(u).max()))
    return Cases(z, y, xi0, g0, u, refit.weights(u, y, seen), weights[site, node])


class SecondStage:
    """The map whose fixed point is sought, on one quadrature that suits states like `near`."""

    def __init__(self, setting: Setting, level: Level, first: State, refit: Refit, near: Second) -> None:
        self.setting = setting = setting if refit.symmetric else setting.unfolded()
        self.level, self.first = level, first
        loss = refit.loss or setting.loss
        strip = setting.loss.strip if refit.breaks is None else 0.0
        bends = (
            np.array([0.0, first.v, -first.v, *(refit.breaks or ())])
            if setting.problem.labels.binary
            else None
        )
        shapes = [Shape(first.a, first.s, strip, bends), Shape(near.a, near.noise(first), loss.strip)]
        if refit.breaks is not None:  # between breaks ω₀ is confined, and no longer blurs the second fit
            shapes.append(
                Shape(near.a - near.b * first.a, near.s, loss.strip, None if bends is None else np.zeros(1))
            )
        if refit.redraws_labels and not loss.mean.is_Symbol:  # the new mean exp(u) grows doubly exponentially
            shapes.append(Shape(1.0, 0.0, COUNT_STRIP if first.v > 0.5 else COUNT_STRIP / 2))
        sites = sites_for(setting, level, shapes)
        branches = [False] if refit.held_out else [True, False] if refit.initial < 1 else [True]
        self.branches = {seen: _cases(setting, level, first, refit, near, sites, seen) for seen in branches}
        cases = Cases(*map(np.concatenate, zip(*self.branches.values(), strict=True)))
        self.e00 = setting.alpha * cases.weights @ cases.g0**2

        parent, labels, probabilities = self._outcomes(cases, refit)
        weights = cases.weights[parent] * probabilities
        kept = (cases.p[parent] > 0) & (weights * _importance(labels, first) > level.accuracy * 1e-4)
        if not kept.any():
            raise NoAnswerError("the rule gives every sample the weight zero, so there is no second fit")
        parent, self.probabilities, self.weights = parent[kept], probabilities[kept], weights[kept]
        self.first_of_case = run_starts(parent)
        self.case_weights = cases.weights[parent[self.first_of_case]]
        self._directions = np.array([cases.z, first.s * cases.xi0, cases.g0])[:, parent]
        p = cases.p[parent]
        rule = trapezoids(level, loss.strip / max(near.s, 1e-9))
        self.response = SmoothResponse(
            loss, level, rule, labels[kept], p if np.ptp(p) else p[0], cases.u[parent]
        )
        self._last: np.ndarray | None = None

    def _outcomes(self, cases: Cases, refit: Refit) -> Outcomes:
        if not refit.redraws_labels:
            return Outcomes(np.arange(len(cases.u)), refit.labels(cases.u, cases.y), np.ones(len(cases.u)))
        if isinstance(self.setting.problem.labels, GaussianLabels):  # Eq. 32: the residuals give the noise
            return noisy_outcomes(self.level, cases.u, math.sqrt(self.e00 / self.setting.alpha), math.inf)
        return label_outcomes(self.setting, self.level, cases.u)

    def move(self, second: Second) -> None:
        x = np.array(second)
        near = self._last is not None and bool(np.all(abs(x - self._last) < 0.3 * abs(x).max()))
        self.response.move(x[:3] @ self._directions, second.s, second.v, self.level.accuracy * 1e-2, near)
        self._last = x

    def image(self, second: Second) -> Second:
        self.move(second)
        (_, s0, v0), alpha = self.first, self.setting.alpha
        g, h, g2 = self.response.means()
        along_teacher, along_noise, e01 = alpha * self._directions @ (self.weights * g)
        v_hat, e11 = alpha * self.weights @ h, alpha * self.weights @ g2
        v = 1 / (self.setting.l2 + v_hat)
        k, kappa = along_noise / s0**2 + v_hat * second.b, e01 / (self.e00 * v0) if self.e00 else 0.0
        self.shared_force = kappa * v0 * e01
        """e₀₁²/e₀₀: the part of α E g² that the first fit's own forces account for."""
        a = v * (along_teacher / self.setting.rho + v_hat * second.a)
        return Second(a, v * (k + kappa), v * k * v0, v * math.sqrt(max(e11 - self.shared_force, 0)), v)


def _first_guess(first: State) -> Second:
    return Second(first.a, 0.5, first.v / 2, 0.8 * first.s, first.v)


def _from_path(x: np.ndarray) -> Second:
    """On a path, a fit is held as its shape and the logs of its size and its give."""
    a, b, chi, s = x[:4] * math.exp(x[4])
    return Second(a, b, chi, abs(s), math.exp(x[5]))


class SecondStageSolver:
    """Solves on one level after another, each starting from the last."""

    def __init__(self, refit: Refit) -> None:
        self.refit, self._anderson = refit, Anderson()
        self.second: Second | None = None

    def solve(self, setting: Setting, level: Level, first: State) -> Second:
        settled = True
        if self.second is None:
            self.second = _first_guess(first)
            settled = self._settle(setting, ROUGH, first, RUNS_FROM_A_GUESS) or setting.is_unpenalised
        if not (settled and self._settle(setting, level, first, MOST_RUNS)):
            if setting.is_unpenalised:
                raise NoAnswerError(
                    "the second fit was not found; at lam = 0 it may not exist, so set lam > 0"
                )
            self.second = _from_path(follow(setting, functools.partial(self._stride, first)))
            if not self._settle(setting, level, first, MOST_RUNS):
                raise NotConvergedError
        return self.second

    def _stride(self, first: State, setting: Setting, start: np.ndarray | None) -> np.ndarray:
        """Only the second fit's penalty moves along the path."""
        self.second, self._anderson = _first_guess(first) if start is None else _from_path(start), Anderson()
        if not self._settle(setting, ON_A_PATH, first, RUNS_FROM_A_GUESS if start is None else 2):
            raise NotConvergedError
        a, b, chi, s, v = self.second
        norm = self.second.noise(first)
        return np.array([a / norm, b / norm, chi / norm, s / norm, math.log(norm), math.log(v)])

    def _settle(self, setting: Setting, level: Level, first: State, runs: int) -> bool:
        """Iterate in short runs, each on a quadrature built for where the last one ended."""
        for _ in range(runs):
            assert self.second is not None
            near = self.second
            self.second, converged = self._run(setting, level, first, near)
            if converged and abs(self.second.noise(first) / near.noise(first) - 1) < 0.2:
                return True
        return False

    def _run(self, setting: Setting, level: Level, first: State, near: Second) -> tuple[Second, bool]:
        self.stage = stage = SecondStage(setting, level, first, self.refit, near)
        noise = near.noise(first)
        norm = math.hypot(near.a * setting.rho**0.5, noise)

        def unpacked(x: np.ndarray) -> Second:
            a, b, chi, s2, log_v = x.tolist()
            return Second(a, b, chi, math.sqrt(max(s2, 0)), math.exp(min(log_v, 200)))

        def packed(second: Second) -> np.ndarray:
            return np.array([second.a, second.b, second.chi, second.s**2, math.log(second.v)])

        scale = np.array(
            [norm / setting.rho**0.5, noise / first.s, first.v * noise / first.s, 2 * noise**2, 1.0]
        )
        tolerance = max(level.accuracy * (1 if level is ROUGH else 0.1), 3e-14)
        x, converged = self._anderson.solve(
            lambda x: packed(stage.image(unpacked(x))), packed(near), scale, tolerance, STEPS_IN_A_RUN
        )
        return unpacked(x), converged


def overlaps(setting: Setting, first: State, second: Second) -> dict[str, Any]:
    rho = setting.rho
    return {
        "m": rho * second.a,
        "q": rho * second.a**2 + second.noise(first) ** 2,
        "q01": rho * first.a * second.a + second.b * first.s**2,
        "v": second.v,
    }
