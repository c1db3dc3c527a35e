"""The response of a smooth loss of the residual that is steep, or nearly kinked.

Such a response turns abruptly in ω. But in the proximal point's own residual t = u − y it is the loss's slope, and
ω − y = t + c·ℓ′(t), where c = v·p. So the means are taken over t, on panels that end where the loss bends, and
only the panels' ends need a proximal point.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from symboot.algebra.reals import Indices, Real, Reals
from symboot.problem.losses import Loss
from symboot.theory.means.arithmetic import FLOATS
from symboot.theory.means.prox import derivatives, prox_for
from symboot.theory.means.quadrature import DEPTH_PER_NODE, MAX_TERMS, Level, hermite_sequence, plain_panels
from symboot.theory.means.response import BLOCK, RowsOwnNodes

TRIAL = Level(13)  # a panel that this level resolves is resolved by any other, to that one's accuracy
LONGEST = 50  # doublings of the residual that are searched for bends
MOST_HALVINGS = 40
MOST_KNOTS = 400  # more are the rounding of ℓ″, and no bends
FARTHEST = 1e20  # of ω − y
NARROW = 3  # times the narrowest panel: the ends of a wider one are no bends
WIDEST = 1.5  # standard deviations, of a panel
ENDS = 1e-9  # the tolerance of the panels' ends, which need not be exact


def _slopes(loss: Loss, t: Reals, level: Level = TRIAL) -> list[Reals]:
    """ℓ′ and ℓ″ at the residuals t."""
    zero = 0 * t
    return [x + zero for x in derivatives(loss, level.arithmetic)(zero, t, None)]


@functools.lru_cache(maxsize=256)
@np.errstate(all="ignore")
def _knots(loss: Loss, c: float) -> np.ndarray:
    """The ends of panels in t that resolve the stiffness 1 + c·ℓ″ and its inverse."""
    doubling = 4.0 ** np.arange(1, LONGEST // 2)
    knots = np.concatenate([-doubling[::-1], [0.0], doubling])
    for _ in range(MOST_HALVINGS):
        low, high, middle = knots[:-1], knots[1:], (knots[:-1] + knots[1:]) / 2
        moved = knots + c * _slopes(loss, knots)[0]
        sums = []
        for edges in ((low, high), (low, middle, high)):
            t, weights = plain_panels(TRIAL, np.stack(edges, axis=1))
            stiffness = 1 + c * _slopes(loss, t)[1]
            sums.append([(weights * f).sum(axis=1) for f in (stiffness, 1 / stiffness)])
        # The stiffness has a known integral, so that no bend can hide between the nodes.
        errors = np.array(sums[0]) / [np.diff(moved), sums[1][1]] - 1
        is_near = np.fmin(abs(moved[:-1]), abs(moved[1:])) < FARTHEST
        rough = is_near & ~(abs(errors).max(axis=0) < TRIAL.accuracy)
        if not rough.any() or len(knots) > MOST_KNOTS:
            break
        knots = np.union1d(knots, middle[rough])
    return knots[abs(knots + c * _slopes(loss, knots)[0]) < FARTHEST]


class Bends(NamedTuple):
    knots: np.ndarray
    """In t."""
    places: np.ndarray
    """The ω − y near which the response turns."""
    strip: float
    """About how far from the real axis it stays analytic."""


@functools.lru_cache(maxsize=256)
def _is_gentle(loss: Loss, least: float, most: float) -> bool:
    knots = _knots(loss, most)
    return bool(2 * np.diff(knots + least * _slopes(loss, knots)[0]).min() >= min(loss.strip, Loss.strip))


def bends_of(loss: Loss, c: np.ndarray) -> Bends | None:
    """For samples whose v·p are these; None if the response is as smooth as the loss says."""
    least, most = (4.0 ** math.ceil(math.log(x, 4)) for x in (c.min() / 4, c.max()))
    if _is_gentle(loss, least, most):
        return None
    knots = _knots(loss, most)
    places = knots + c[:, None] * _slopes(loss, knots)[0]
    widths = np.diff(places, axis=1)
    narrow = widths < NARROW * widths.min(axis=1, keepdims=True)
    return Bends(knots, np.union1d(places[:, :-1][narrow], places[:, 1:][narrow]), float(widths.min()) / 2)


class SharpResponse(RowsOwnNodes):
    """Like a `SmoothResponse`, but each row has nodes of its own: `xi` and `weights` are [row, node] too."""

    resolved_terms = MAX_TERMS

    def __init__(self, loss: Loss, level: Level, knots: np.ndarray, y: Reals, p: Real | Reals) -> None:
        self._loss, self._level, self._knots = loss, level, knots
        self._y, self._p = y[:, None], (p + 0 * y)[:, None]

    def move(self, centre: Reals, s: Real, v: Real, tolerance: float = 0.0, near: bool = True) -> None:
        self._centre, self._s, self._c = centre[:, None] - self._y, np.asarray(s), self._p * np.asarray(v)
        t, self.xi, self.weights, self.g, self.h = self._on_panels(slice(None), WIDEST)
        self.u = self._y + t

    def _on_panels(self, rows: slice, widest: float) -> list[Reals]:
        """t, ξ, the weights, g and h."""
        level, floats, knots = self._level, self._level.arithmetic.floats, self._knots
        centre, c, p = self._centre[rows], self._c[rows], self._p[rows]
        even = np.linspace(-level.reach, level.reach, math.ceil(2 * level.reach / widest) + 1)
        omega = floats(centre) + float(self._s) * even
        ends = self._proximal_points(omega, floats(c))
        first, last = np.searchsorted(knots, ends[:, [0, -1]].T)
        inside = knots.take(first[:, None] + np.arange((last - first).max()), mode="clip")
        t, weights = plain_panels(level, np.hstack([ends, np.clip(inside, ends[:, :1], ends[:, -1:])]))
        slope, curvature = _slopes(self._loss, t, level)
        stiffness, xi = 1 + c * curvature, (t + c * slope - centre) / self._s
        # A row so far out that floats cannot tell its nodes apart is left with equal weights.
        weights = weights * stiffness * level.arithmetic.normal_density(xi) + 1e-250
        return [t, xi, weights / weights.sum(axis=1)[:, None], -p * slope, p * curvature / stiffness]

    def _proximal_points(self, omega: np.ndarray, c: np.ndarray) -> np.ndarray:
        """Between two knots the stiffness varies little, so Newton's method starts from the chord."""
        start, slopes = np.empty_like(omega), _slopes(self._loss, self._knots)[0]
        for value in np.unique(c):
            rows = c[:, 0] == value
            start[rows] = np.interp(omega[rows], self._knots + value * slopes, self._knots)
        return prox_for(self._loss, FLOATS).solve(0 * omega, None, omega, c, start, ENDS)[0]

    def mean_square(self) -> Reals:
        return self.mean(self.g * self.g)

    def mean_square_slope(self) -> Reals:
        return self.mean(self.h * self.h)

    def moments(self) -> Reals:
        g, h, xi, w = self.g, self.h, self.xi, self.weights
        orders, gh = np.stack([w, w * xi, w * (xi * xi - 1)], axis=2), g * h
        return np.array([(f[:, None] @ orders)[:, 0] for f in (g, h, g * g, gh, gh * g)])

    def hermite(self, terms: int, probabilities: Reals, starts: Indices) -> Reals:
        """On panels that resolve the last polynomial. The large straight part of g is kept out of the others."""
        line, parts = self._line(), []
        widest = min(WIDEST, self._level.depth / DEPTH_PER_NODE / terms**0.5)
        size = self.xi.shape[1] * WIDEST / widest
        self._level.afford(terms * size * len(self.xi) / 100)
        count = math.ceil(5 * BLOCK / size)
        for rows in (slice(start, start + count) for start in range(0, len(self.xi), count)):
            _, xi, weights, g, _ = self._on_panels(rows, widest)
            bent = weights * (g - line[0, rows] - line[1, rows] * xi)
            parts.append([x.sum(axis=1) for x in hermite_sequence(xi, bent, terms, self._level.arithmetic)])
        coefficients = np.hstack(parts)
        coefficients[:2] = line[:, :, 0]
        return np.add.reduceat(probabilities[:, None] * coefficients.T, starts)
