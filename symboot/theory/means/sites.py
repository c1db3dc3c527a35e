"""Quadrature over the teacher's prediction z and the label y. A node (z, y) is called a site."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from symboot.problem.labels import LogisticLabels, PoissonLabels, SignLabels
from symboot.theory.means.quadrature import Level, gauss_hermite, graded, panels, trapezoids
from symboot.theory.means.setting import Setting

MOST_TRAPEZOIDS = 100  # on a side; beyond this, panels graded towards the bends are cheaper
BLUR = 0.7  # a product of two fits' responses is blurred by s/√2 at least
COUNT_STRIP = 1.6  # a Poisson law is bounded in its log-mean only within π/2 of the real axis


class Shape(NamedTuple):
    """What the sites must resolve: the mean over ξ of a function of ω = a·z + s·ξ, analytic in a strip.

    `bends` are the ω near which it changes, if they are known; for a loss of y − ω, the ω − y.
    """

    a: float
    s: float
    strip: float
    bends: Any = None


@dataclass(frozen=True, eq=False)
class Sites:
    z: Any
    y: Any
    weights: Any
    label_probabilities: Any
    first_of_z: np.ndarray
    """Sites that share a z are adjacent, and each run starts at one of these indices."""


class Outcomes(NamedTuple):
    """Labels for an array of predictions: label i belongs to prediction `parent[i]`."""

    parent: np.ndarray
    y: Any
    probabilities: Any


def run_starts(parent: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(parent, prepend=-1))


def _assemble(level: Level, z: Any, weights: Any, outcomes: Outcomes, importance: Any = 1) -> Sites:
    parent, y, probabilities = outcomes
    joint = weights[parent] * probabilities
    kept = level.arithmetic.floats(joint) * importance > level.accuracy * 1e-5
    return Sites(z[parent[kept]], y[kept], joint[kept], probabilities[kept], run_starts(parent[kept]))


def _table(y: Any, probabilities: Any) -> Outcomes:
    return Outcomes(np.repeat(np.arange(len(y)), y.shape[1]), y.ravel(), probabilities.ravel())


def _line(nodes: Any, weights: Any, sd: Any, folded: bool) -> tuple[Any, Any]:
    half = np.asarray(nodes, dtype=float) > 0
    return (sd * nodes[half], 2 * weights[half]) if folded else (sd * nodes, weights)


def sites_for(setting: Setting, level: Level, shapes: Sequence[Shape], by_z: bool = False) -> Sites:
    """`by_z` asks that the sites can be averaged over the label at each z."""
    labels, sd = setting.problem.labels, float(setting.rho) ** 0.5
    if labels.additive:
        by_residual = setting.loss.is_of_residual and not by_z
        return (_residual_sites if by_residual else _gaussian_sites)(setting, level, shapes)
    strip = min(level.blurred(x.strip, BLUR * x.s) / max(abs(x.a), 1e-300) for x in shapes)
    if isinstance(labels, PoissonLabels):
        extra = min(3 * sd, 8 / sd)  # integrands grow as fast as e^(3z)
        rule = trapezoids(level, min(strip, COUNT_STRIP) / sd, min(extra, max(0, 60 / sd - level.reach)))
    elif isinstance(labels, LogisticLabels) and level.half_count(strip / sd) <= 3 * MOST_TRAPEZOIDS:
        rule = trapezoids(level, min(strip, math.pi) / sd)
    else:
        z, weights = binary_line(setting, level, shapes)
        return _assemble(level, z, weights, label_outcomes(setting, level, z))
    if type(setting.rho) is float:
        return _recurring_sites(_LabelsOnly(setting), level, rule)
    return _trapezoid_sites(setting, level, rule)


def _trapezoid_sites(setting: Setting, level: Level, rule: Any) -> Sites:
    z, weights = _line(rule.nodes, rule.weights, setting.rho**0.5, setting.folded)
    outcomes = label_outcomes(setting, level, z)
    return _assemble(level, z, weights, outcomes, 1 + level.arithmetic.floats(outcomes.y) ** 2)


class _LabelsOnly:
    """A setting as a cache key, for label laws whose only parameter is ρ."""

    def __init__(self, setting: Setting) -> None:
        self.setting, self.key = setting, (setting.problem.labels.name, setting.rho, setting.folded)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _LabelsOnly) and self.key == other.key


@functools.lru_cache(maxsize=64)
def _recurring_sites(labels: _LabelsOnly, level: Level, rule: Any) -> Sites:
    return _trapezoid_sites(labels.setting, level, rule)


def binary_line(
    setting: Setting, level: Level, shapes: Sequence[Shape], reach: float | None = None
) -> tuple[Any, Any]:
    """Panels in z that resolve the labels' step at zero and each shape's bends."""
    sd = float(setting.rho) ** 0.5
    step = (
        1.5 * float(setting.values["noise"]) ** 0.5 if isinstance(setting.problem.labels, SignLabels) else 3.0
    )
    edges, widest = [graded([0.0], step or 2 * sd, 2 * sd)], 2.0 if reach is None else 0.5
    for x in shapes:
        width = (x.strip + 2 * BLUR * x.s) / max(abs(x.a), 1e-300)
        if x.bends is None:
            widest = min(widest, width / sd)
        elif width < 2 * sd:
            edges.append(graded(x.bends / x.a, width, 2 * sd))
    nodes, weights = panels(level, np.concatenate(edges)[None] / sd, reach, widest)
    return _line(nodes[0], weights[0], setting.rho**0.5, setting.folded)


def label_outcomes(setting: Setting, level: Level, z: Any) -> Outcomes:
    """The law of a binary or Poisson label at each z."""
    arithmetic, labels = level.arithmetic, setting.problem.labels
    if isinstance(labels, PoissonLabels):
        return _counts(level, np.exp(z))
    y = arithmetic.array(np.tile([1.0, -1.0], (len(z), 1)))
    margin = y * z[:, None]
    if isinstance(labels, LogisticLabels):
        return _table(y, 1 / (1 + np.exp(-margin)))
    if setting.values["noise"] == 0:
        return _table(y, arithmetic.array(1.0 * (arithmetic.floats(margin) > 0)))
    return _table(y, arithmetic.normal_tail(-margin / setting.values["noise"] ** 0.5))


def _counts(level: Level, mean: Any) -> Outcomes:
    # A wide Poisson law is smooth, so every k-th count serves, until its characteristic function shows.
    arithmetic, depth = level.arithmetic, level.depth + 5
    mu = arithmetic.floats(mean)
    stride = np.floor(np.pi / np.arcsin(np.sqrt(np.minimum(depth / (2 * mu), 1)))) - (2 * mu < depth)
    spread = np.sqrt(2 * depth * mu)
    lowest = np.floor(np.maximum(mu - spread, 0))
    highest = mu + spread + depth / np.log(np.e**2 + depth / mu) + 2
    counts = np.ceil((highest - lowest) / stride).astype(int)
    level.afford(counts.sum())
    parent, starts = np.repeat(np.arange(len(mu)), counts), np.cumsum(counts) - counts
    y = arithmetic.array(lowest[parent] + stride[parent] * (np.arange(len(parent)) - starts[parent]))
    probabilities = np.exp(arithmetic.log_poisson(y, mean[parent]))
    return Outcomes(parent, y, probabilities / np.add.reduceat(probabilities, starts)[parent])


def noisy_outcomes(level: Level, z: Any, sd: Any, strip: float) -> Outcomes:
    """z + N(0, sd²), for an integrand that is analytic within `strip` of the real y axis."""
    if sd == 0:
        return _table(z[:, None], z[:, None] * 0 + 1)
    rule = trapezoids(level, strip / float(sd))
    level.afford(len(z) * len(rule.nodes))
    return _table(z[:, None] + sd * rule.nodes, np.tile(rule.weights, (len(z), 1)))


def _gaussian_sites(setting: Setting, level: Level, shapes: Sequence[Shape]) -> Sites:
    mixture, of_residual = setting.noise_mixture(), setting.loss.is_of_residual
    if of_residual:  # then z matters only through (1 − a)z, and the noise blurs it too
        least = min(float(sd) for _, sd in mixture)
        z_strip = min(
            level.blurred(x.strip, BLUR * math.hypot(x.s, least)) / (abs(1 - x.a) + 1e-300) for x in shapes
        )
        y_strip = min(level.blurred(x.strip, BLUR * x.s) for x in shapes)
    else:
        z_strip, y_strip = min(x.strip / max(x.a, 1) for x in shapes), min(x.strip for x in shapes)
    rule = trapezoids(level, z_strip / float(setting.rho) ** 0.5)
    z, weights = _line(rule.nodes, rule.weights, setting.rho**0.5, setting.folded)

    columns = []
    for share, sd in mixture:
        known = of_residual and all(x.bends is not None for x in shapes)
        if known and sd > 0 and level.half_count(y_strip / float(sd)) > MOST_TRAPEZOIDS:
            rough, spread = level.arithmetic.floats(z)[:, None], float(sd)
            edges = [
                (x.a - 1) * rough - graded(x.bends, 2 * BLUR * x.s + x.strip, 2 * spread) for x in shapes
            ]
            nodes, probabilities = panels(level, np.hstack(edges) / spread)
            y = z[:, None] + sd * nodes
        else:
            _, y, probabilities = noisy_outcomes(level, z, sd, y_strip)
        columns.append((y.reshape(len(z), -1), share * probabilities.reshape(len(z), -1)))
    return _assemble(level, z, weights, _table(*map(np.hstack, zip(*columns, strict=True))))


def _residual_sites(setting: Setting, level: Level, shapes: Sequence[Shape]) -> Sites:
    """For a loss of y − ω. A fit then sees only e = y − a·z, so given e a few nodes in z are enough."""
    arithmetic, rho = level.arithmetic, setting.rho
    a = arithmetic.number(shapes[0].a)
    parts = []
    for share, noise in setting.noise_mixture():
        sd = (rho * (1 - a) ** 2 + noise * noise + 1e-200) ** 0.5
        regression, spread = rho * (1 - a) / (sd * sd), rho**0.5 * noise / sd
        stretches = [abs(1 + (shapes[0].a - x.a) * float(regression)) * float(sd) + 1e-200 for x in shapes]
        strips = [level.blurred(x.strip, BLUR * x.s) for x in shapes]
        strip = min(width / stretch for width, stretch in zip(strips, stretches, strict=True))
        if level.half_count(strip) > MOST_TRAPEZOIDS / 2 and all(x.bends is not None for x in shapes):
            edges = [
                graded(-x.bends / k, 2 * BLUR * x.s / k, 2.0) for x, k in zip(shapes, stretches, strict=True)
            ]
            e, weights = (row[0] for row in panels(level, np.concatenate(edges)[None]))
        else:
            e, weights = trapezoids(level, strip).nodes, trapezoids(level, strip).weights
        e, weights = _line(e, share * weights, sd, setting.folded)

        drift = max(
            abs(shapes[0].a - x.a) * float(spread) / width for x, width in zip(shapes, strips, strict=True)
        )
        count = (
            2 + math.ceil(level.depth / math.log1p(2 / (level.depth * drift * drift)) - 0.5) if drift else 2
        )
        if count <= 16:
            inner, inner_weights = gauss_hermite(level, count)
        else:
            inner, inner_weights = trapezoids(level, 1 / drift).nodes, trapezoids(level, 1 / drift).weights
        level.afford(len(e) * len(inner))
        z = regression * e[:, None] + spread * inner
        parts.append([z.ravel(), (e[:, None] + a * z).ravel(), np.outer(weights, inner_weights).ravel()])
    z, y, weights = map(np.concatenate, zip(*parts, strict=True))
    return _assemble(level, z, weights, Outcomes(np.arange(len(z)), y, weights**0))
