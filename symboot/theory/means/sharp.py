"""The response of a smooth loss of the residual, or of labels ±1, that is steep, or nearly kinked.

Such a response turns abruptly in ω. But in the proximal point's own residual t = u − y it is the loss's slope, and
ω − y = t + c·ℓ′(t), where c = v·p. So the means are taken over t, on panels that end where the loss bends, and
only the panels' ends need a proximal point. Any other loss of labels ±1 has t = u, and panels for each label.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from symboot.algebra.reals import Indices, Real, Reals
from symboot.problem.losses import Loss
from symboot.theory.means.arithmetic import FLOATS
from symboot.theory.means.prox import derivatives, prox_for
from symboot.theory.means.quadrature import (
    DEPTH_PER_NODE,
    MAX_TERMS,
    Level,
    hermite_sequence,
    plain_panels,
    trapezoids,
)
from symboot.theory.means.response import BLOCK, RowsOwnNodes, blocks

TRIAL = Level(13)  # a panel that this level resolves is resolved by any other, to that one's accuracy
LONGEST = 50  # doublings of the residual that are searched for bends
LONGEST_MARGIN = 18  # far beyond this, a slope such as the probit's is all rounding
MOST_HALVINGS = 40
MOST_KNOTS = 400  # more are the rounding of ℓ″, and no bends
FARTHEST = 1e20  # of ω − y
NARROW = 3  # times the narrowest panel: the ends of a wider one are no bends
WIDEST = 1.5  # standard deviations, of a panel
ENDS = 1e-9  # the tolerance of the panels' ends, which need not be exact
SHARED_COST, PROX_COST = 0.05, 25  # of a product in a matrix and a proximal point, in steps of a recurrence
MOST_SHARED = 2_000_000  # proximal points at once
TERMS_AT_ONCE = 128


def _slopes(loss: Loss, label: float | Reals, t: Reals, level: Level = TRIAL) -> list[Reals]:
    """ℓ′ and ℓ″. A loss of the residual has the label 0."""
    zero = 0 * t
    return [x + zero for x in derivatives(loss, level.arithmetic)(zero + label, t, None)]


@functools.lru_cache(maxsize=256)
@np.errstate(all="ignore")
def _knots(loss: Loss, label: float, c: float) -> np.ndarray:
    """The ends of panels in t that resolve the stiffness 1 + c·ℓ″ and its inverse."""
    doubling = 4.0 ** np.arange(1, (LONGEST_MARGIN if label else LONGEST) // 2)
    knots = np.concatenate([-doubling[::-1], [0.0], doubling])
    for _ in range(MOST_HALVINGS):
        low, high, middle = knots[:-1], knots[1:], (knots[:-1] + knots[1:]) / 2
        moved = knots + c * _slopes(loss, label, knots)[0]
        sums = []
        for edges in ((low, high), (low, middle, high)):
            t, weights = plain_panels(TRIAL, np.stack(edges, axis=1))
            stiffness = 1 + c * _slopes(loss, label, t)[1]
            sums.append([(weights * f).sum(axis=1) for f in (stiffness, 1 / stiffness)])
        # The stiffness has a known integral, so that no bend can hide between the nodes.
        errors = np.array(sums[0]) / [np.diff(moved), sums[1][1]] - 1
        is_near = np.fmin(abs(moved[:-1]), abs(moved[1:])) < FARTHEST
        rough = is_near & ~(abs(errors).max(axis=0) < TRIAL.accuracy)
        if not rough.any() or len(knots) > MOST_KNOTS:
            break
        knots = np.union1d(knots, middle[rough])
    return knots[abs(knots + c * _slopes(loss, label, knots)[0]) < FARTHEST]


class Bends(NamedTuple):
    knots: dict[float, np.ndarray]
    """In t, for each label."""
    places: np.ndarray
    """The ω − y, or for labels ±1 the ω, near which the response turns."""
    strip: float
    """About how far from the real axis it stays analytic."""


@functools.lru_cache(maxsize=256)
def _is_gentle(loss: Loss, label: float, least: float, most: float) -> bool:
    knots = _knots(loss, label, most)
    return bool(
        2 * np.diff(knots + least * _slopes(loss, label, knots)[0]).min() >= min(loss.strip, Loss.strip)
    )


def bends_of(loss: Loss, c: np.ndarray) -> Bends | None:
    """For samples whose v·p are these; None if the response is as smooth as the loss says, or is lost to rounding."""
    least, most = (4.0 ** math.ceil(math.log(x, 4)) for x in (c.min() / 4, c.max()))
    labels = (0.0,) if loss.is_of_residual else (-1.0, 1.0)
    if all(_is_gentle(loss, label, least, most) for label in labels):
        return None
    knots, turns, narrowest = {label: _knots(loss, label, most) for label in labels}, [], math.inf
    for label, t in knots.items():
        places = t + c[:, None] * _slopes(loss, label, t)[0]
        widths = np.diff(places, axis=1)
        narrow = widths < NARROW * widths.min(axis=1, keepdims=True)
        turns += [places[:, :-1][narrow], places[:, 1:][narrow]]
        narrowest = min(narrowest, float(widths.min()))
    return Bends(knots, np.unique(np.concatenate(turns)), narrowest / 2) if narrowest > 0 else None


class SharpResponse(RowsOwnNodes):
    """Like a `SmoothResponse`, but each row has nodes of its own: `xi` and `weights` are [row, node] too."""

    resolved_terms = MAX_TERMS

    def __init__(self, loss: Loss, level: Level, bends: Bends, y: Reals, p: Real | Reals) -> None:
        self._loss, self._level, self._bends = loss, level, bends
        self._p, self._label = (p + 0 * y)[:, None], (0 * y if loss.is_of_residual else y)[:, None]
        self._origin = y[:, None] - self._label

    def move(self, centre: Reals, s: Real, v: Real, tolerance: float = 0.0, near: bool = True) -> None:
        self._centre, self._s, self._c = (
            centre[:, None] - self._origin,
            np.asarray(s),
            self._p * np.asarray(v),
        )
        t, self.xi, self.weights, self.g, self.h = self._on_panels(slice(None), WIDEST)
        self.u = self._origin + t

    def _on_panels(self, rows: slice, widest: float) -> list[Reals]:
        """t, ξ, the weights, g and h."""
        level = self._level
        centre, c, p, labels = (x[rows] for x in (self._centre, self._c, self._p, self._label))
        even = np.linspace(-level.reach, level.reach, math.ceil(2 * level.reach / widest) + 1)
        ends = self._proximal_points(rows, even)
        edges = [ends, np.clip(self._knots_between(rows, ends[:, [0, -1]]), ends[:, :1], ends[:, -1:])]
        t, weights = plain_panels(level, np.hstack(edges))
        slope, curvature = _slopes(self._loss, labels, t, level)
        stiffness, xi = 1 + c * curvature, (t + c * slope - centre) / self._s
        # A row so far out that floats cannot tell its nodes apart is left with equal weights.
        weights = weights * stiffness * level.arithmetic.normal_density(xi) + 1e-250
        return [t, xi, weights / weights.sum(axis=1)[:, None], -p * slope, p * curvature / stiffness]

    def _knots_between(self, rows: slice, ends: np.ndarray) -> np.ndarray:
        """[row, knot]: a row that has fewer than others goes on past its end."""
        labels, by_label = self._level.arithmetic.floats(self._label[rows]), self._bends.knots.items()
        first, last = np.sum(
            [(label == labels.T) * np.searchsorted(t, ends.T) for label, t in by_label], axis=0
        )
        places = first[:, None] + np.arange((last - first).max())
        return np.asarray(sum((label == labels) * t.take(places, mode="clip") for label, t in by_label))

    def _proximal_points(self, rows: slice, xi: np.ndarray) -> np.ndarray:
        """In floats. Between two knots the stiffness varies little, so Newton's method starts from the chord."""
        labels, centre, c = (
            self._level.arithmetic.floats(x[rows]) for x in (self._label, self._centre, self._c)
        )
        omega = centre + float(self._s) * xi
        start = np.empty_like(omega)
        for label, knots in self._bends.knots.items():
            slopes = _slopes(self._loss, label, knots)[0]
            for value in np.unique(c):
                own = ((c == value) & (labels == label))[:, 0]
                start[own] = np.interp(omega[own], knots + value * slopes, knots)
        return prox_for(self._loss, FLOATS).solve(labels + 0 * omega, None, omega, c, start, ENDS)[0]

    def mean_square(self) -> Reals:
        return self.mean(self.g * self.g)

    def mean_square_slope(self) -> Reals:
        return self.mean(self.h * self.h)

    def moments(self) -> Reals:
        g, h, xi, w = self.g, self.h, self.xi, self.weights
        orders, gh = np.stack([w, w * xi, w * (xi * xi - 1)], axis=2), g * h
        return np.array([(f[:, None] @ orders)[:, 0] for f in (g, h, g * g, gh, gh * g)])

    def hermite(self, terms: int, probabilities: Reals, starts: Indices) -> Reals:
        """The large straight part of g is kept out of the other coefficients."""
        level, line, rows = self._level, self._line(), len(self.xi)
        widest = min(WIDEST, level.depth / DEPTH_PER_NODE / terms**0.5)
        size = self.xi.shape[1] * WIDEST / widest
        # Nodes that resolve a high polynomial nearly resolve the bends too, and then all rows can share them.
        strip = 1 / (float(self._s) / self._bends.strip + (terms**0.5 + level.reach) / level.depth)
        nodes = 2 * level.half_count(strip)
        shared = nodes * (1 + SHARED_COST * len(starts) + PROX_COST * rows / terms)
        is_shared = level.arithmetic is FLOATS and shared < size * rows and nodes * rows < MOST_SHARED
        level.afford(terms * (shared if is_shared else size * rows) / 100)
        if is_shared:
            coefficients = self._on_shared_nodes(terms, strip, probabilities, starts)
        else:
            parts = []
            for block in blocks(rows, size, 5 * BLOCK):
                _, xi, weights, g, _ = self._on_panels(block, widest)
                bent = weights * (g - line[0, block] - line[1, block] * xi)
                parts.append([x.sum(axis=1) for x in hermite_sequence(xi, bent, terms, level.arithmetic)])
            coefficients = np.add.reduceat(probabilities[:, None] * np.hstack(parts).T, starts)
        coefficients[:, :2] = np.add.reduceat((probabilities * line[:, :, 0]).T, starts)
        return coefficients

    def _on_shared_nodes(self, terms: int, strip: float, probabilities: Reals, starts: Indices) -> Reals:
        rule, (level, slope) = trapezoids(self._level, strip), self._line()
        g = -self._p * _slopes(self._loss, self._label, self._proximal_points(slice(None), rule.nodes))[0]
        bent = np.add.reduceat(probabilities[:, None] * (g - level - slope * rule.nodes), starts)
        polynomials = hermite_sequence(rule.nodes, rule.weights, terms, FLOATS)
        batches = (list(itertools.islice(polynomials, TERMS_AT_ONCE)) for _ in range(0, terms, TERMS_AT_ONCE))
        return np.hstack([bent @ np.transpose(batch) for batch in batches])
