"""Quadrature over the teacher's prediction z and the label y. A node (z, y) is called a site."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symboot.algebra.reals import Real, Reals
from symboot.theory.means.laws import MOST_TRAPEZOIDS, Law, Outcomes, law_of, noisy_outcomes
from symboot.theory.means.quadrature import (
    Level,
    Trapezoids,
    gauss_hermite,
    graded,
    hermite_count,
    hermite_sequence,
    panels,
    plain_panels,
    trapezoids,
)
from symboot.theory.means.setting import Setting

BLUR = 0.7  # a product of two fits' responses is blurred by s/√2 at least
RARE_SITE = 1e-5  # of the accuracy: a site that weighs less is left out, since there may be this many
MOST_HERMITE_NODES = 16  # an integrand that needs more is not nearly a polynomial, so trapezoids suit it
FEW_GAUSSIANS = 8  # in a noise: up to this many get a rule each, and more share one
EVEN_PANELS = 16  # on a side, for a loss whose bends are unknown

Mixture = Sequence[tuple[Real, Real]]
"""Additive Gaussian noise as (share, standard deviation) pairs."""


class Shape(NamedTuple):
    """What the sites must resolve: the mean over ξ of a function of ω = b + a·z + s·ξ, analytic in a strip.

    `bends` are the ω near which it changes, if they are known; for a loss of y − ω, the ω − y.
    """

    a: float
    s: float
    strip: float
    bends: np.ndarray | None = None
    b: float = 0.0


@dataclass(frozen=True, eq=False)
class Sites:
    """Arrays of shape (sites,). `weights` are joint, and `label_probabilities` are given z."""

    z: Reals
    y: Reals
    weights: Reals
    label_probabilities: Reals
    first_of_z: np.ndarray
    """Sites that share a z are adjacent, and each run starts at one of these indices."""


def run_starts(parent: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(parent, prepend=-1))


def _assemble(
    level: Level, z: Reals, weights: Reals, outcomes: Outcomes, importance: np.ndarray | float = 1
) -> Sites:
    parent, y, probabilities = outcomes
    joint = weights[parent] * probabilities
    kept = abs(level.arithmetic.floats(joint)) * importance > level.accuracy * RARE_SITE
    return Sites(z[parent[kept]], y[kept], joint[kept], probabilities[kept], run_starts(parent[kept]))


def _line(nodes: Reals, weights: Reals, sd: Real, folded: bool) -> tuple[Reals, Reals]:
    half = np.asarray(nodes, dtype=float) > 0
    return (sd * nodes[half], 2 * weights[half]) if folded else (sd * nodes, weights)


def sites_for(setting: Setting, level: Level, shapes: Sequence[Shape], by_z: bool = False) -> Sites:
    """`by_z` asks that the sites can be averaged over the label at each z."""
    law = law_of(setting, level)
    if setting.problem.labels.additive:
        by_residual = setting.loss.is_of_residual and not by_z
        return (_residual_sites if by_residual else _gaussian_sites)(setting, level, shapes, law.noise())
    if setting.is_batch and setting.folded and not by_z:
        return _with_label_one(sites_for(setting, level, shapes, by_z=True))
    rule = law.teacher_rule(min(level.blurred(x.strip, BLUR * x.s) / max(abs(x.a), 1e-300) for x in shapes))
    if rule is None:
        z, weights = binary_line(setting, level, shapes)
        return _assemble(level, z, weights, label_outcomes(setting, level, z))
    if type(setting.rho) is float:
        return _recurring_sites(_LabelsOnly(law), level, rule)
    return _trapezoid_sites(law, rule)


@functools.lru_cache(maxsize=64)
def _with_label_one(sites: Sites) -> Sites:
    """Each site with the label −1 is replaced by its mirror image, so that one lattice serves all."""
    return dataclasses.replace(sites, z=sites.z * sites.y, y=abs(sites.y))


def _trapezoid_sites(law: Law, rule: Trapezoids) -> Sites:
    z, weights = _line(rule.nodes, rule.weights, law.setting.rho**0.5, law.setting.folded)
    outcomes = label_outcomes(law.setting, law.level, z)
    return _assemble(law.level, z, weights, outcomes, 1 + law.arithmetic.floats(outcomes.y) ** 2)


class _LabelsOnly:
    """A law as a cache key, blind to the parameters that its sites do not depend on."""

    def __init__(self, law: Law) -> None:
        self.law, setting = law, law.setting
        own = [setting.values[symbol.name] for symbol in setting.problem.labels.domains]
        self.key = (type(law), setting.rho, setting.offset, setting.folded, *own)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _LabelsOnly) and self.key == other.key


@functools.lru_cache(maxsize=64)
def _recurring_sites(labels: _LabelsOnly, level: Level, rule: Trapezoids) -> Sites:
    return _trapezoid_sites(labels.law, rule)


def binary_line(
    setting: Setting, level: Level, shapes: Sequence[Shape], reach: float | None = None
) -> tuple[Reals, Reals]:
    """Panels in z that resolve the labels' step and each shape's bends."""
    sd = float(setting.rho) ** 0.5
    step = law_of(setting, level).step_width()
    edges, widest = (
        [graded([0.0], step or 2 * sd, 2 * sd) - float(setting.offset)],
        2.0 if reach is None else 0.5,
    )
    for x in shapes:
        width = (x.strip + 2 * BLUR * x.s) / max(abs(x.a), 1e-300)
        if x.bends is None:
            widest = min(widest, width / sd)
        elif width < 2 * sd:
            edges.append(graded((x.bends - x.b) / x.a, width, 2 * sd))
    ends = np.concatenate(edges) / sd
    if not step and setting.offset != 0:  # a jump must be met to the last digit of the arithmetic
        ends = np.append(ends, np.asarray(-setting.offset / setting.rho**0.5))
    nodes, weights = panels(level, ends[None], reach, widest)
    return _line(nodes[0], weights[0], setting.rho**0.5, setting.folded)


def label_outcomes(setting: Setting, level: Level, z: Reals) -> Outcomes:
    """The law of a discrete label at each z."""
    return law_of(setting, level).outcomes(z + setting.offset)


def _all_bends(shapes: Sequence[Shape]) -> list[np.ndarray]:
    """Each shape's bends; none unless all are known."""
    known = [x.bends for x in shapes if x.bends is not None]
    return known if len(known) == len(shapes) else []


def _gaussian_sites(setting: Setting, level: Level, shapes: Sequence[Shape], mixture: Mixture) -> Sites:
    of_residual = setting.loss.is_of_residual
    if of_residual:  # then z matters only through (1 − a)z, and the noise blurs it too
        least = min(float(sd) for _, sd in mixture)
        z_strip = min(
            level.blurred(x.strip, BLUR * math.hypot(x.s, least)) / (abs(1 - x.a) + 1e-300) for x in shapes
        )
        y_strip = min(level.blurred(x.strip, BLUR * x.s) for x in shapes)
    else:
        z_strip, y_strip = min(x.strip / max(x.a, 1) for x in shapes), min(x.strip for x in shapes)
    if len(mixture) > FEW_GAUSSIANS:  # no noise blurs how two fits drift apart
        z_strip = min(z_strip, 1 / (_drift(level, shapes) + 1e-300))
    rule = trapezoids(level, z_strip / float(setting.rho) ** 0.5)
    z, weights = _line(rule.nodes, rule.weights, setting.rho**0.5, setting.folded)

    columns, bends = [], _all_bends(shapes)
    if len(mixture) > FEW_GAUSSIANS:
        return _sites_of_many(setting, level, shapes, mixture, z, weights)
    for share, sd in mixture:
        if of_residual and bends and sd > 0 and level.half_count(y_strip / float(sd)) > MOST_TRAPEZOIDS:
            rough, spread = level.arithmetic.floats(z)[:, None], float(sd)
            edges = [
                (x.a - 1) * rough
                + (x.b - float(setting.offset))
                - graded(at, 2 * BLUR * x.s + x.strip, 2 * spread)
                for x, at in zip(shapes, bends, strict=True)
            ]
            nodes, probabilities = panels(level, np.hstack(edges) / spread)
            y = z[:, None] + sd * nodes
        else:
            _, y, probabilities = noisy_outcomes(level, z, sd, y_strip)
        columns.append(
            (y.reshape(len(z), -1) + np.asarray(setting.offset), share * probabilities.reshape(len(z), -1))
        )
    return _assemble(level, z, weights, Outcomes.from_table(*map(np.hstack, zip(*columns, strict=True))))


def _drift(level: Level, shapes: Sequence[Shape]) -> float:
    """The most of its strip by which a shape moves from the first, for each unit of z."""
    return max(abs(shapes[0].a - x.a) / level.blurred(x.strip, BLUR * x.s) for x in shapes)


def _residual_sites(setting: Setting, level: Level, shapes: Sequence[Shape], mixture: Mixture) -> Sites:
    """For a loss of y − ω. A fit then sees only e = y − offset − a·z, so given e a few nodes in z are enough."""
    arithmetic, rho = level.arithmetic, setting.rho
    if len(mixture) > FEW_GAUSSIANS:
        return _residual_sites_of_many(setting, level, shapes, mixture)
    a = arithmetic.number(shapes[0].a)
    parts = []
    for share, noise in mixture:
        sd = (rho * (1 - a) ** 2 + noise * noise + 1e-200) ** 0.5
        regression, spread = rho * (1 - a) / (sd * sd), rho**0.5 * noise / sd
        stretches = [abs(1 + (shapes[0].a - x.a) * float(regression)) * float(sd) + 1e-200 for x in shapes]
        strips = [level.blurred(x.strip, BLUR * x.s) for x in shapes]
        strip = min(width / stretch for width, stretch in zip(strips, stretches, strict=True))
        if level.half_count(strip) > MOST_TRAPEZOIDS / 2 and (bends := _all_bends(shapes)):
            edges = [
                graded((x.b - float(setting.offset) - at) / k, (2 * BLUR * x.s + x.strip) / k, 2.0)
                for x, at, k in zip(shapes, bends, stretches, strict=True)
            ]
            e, weights = (row[0] for row in panels(level, np.concatenate(edges)[None]))
        else:
            e, weights = trapezoids(level, strip).nodes, trapezoids(level, strip).weights
        e, weights = _line(e, share * weights, sd, setting.folded)

        drift = _drift(level, shapes) * float(spread)
        count = hermite_count(level, drift)
        rule = gauss_hermite(level, count) if count <= MOST_HERMITE_NODES else trapezoids(level, 1 / drift)
        inner, inner_weights = rule.nodes, rule.weights
        level.afford(len(e) * len(inner))
        z = regression * e[:, None] + spread * inner
        parts.append([z.ravel(), (e[:, None] + a * z).ravel(), np.outer(weights, inner_weights).ravel()])
    z, y, weights = map(np.concatenate, zip(*parts, strict=True))
    return _assemble(level, z, weights, Outcomes(np.arange(len(z)), y + setting.offset, weights**0))


def _wide_panels(
    setting: Setting, level: Level, shapes: Sequence[Shape], sds: Reals, shifts: Sequence[np.ndarray]
) -> tuple[Reals, Reals]:
    """[row, node]: plain panels for Gaussians of all these widths. A shape sees the node less its shift [row, 1]."""
    sds = level.arithmetic.floats(sds)
    narrowest, end = sds.min(), level.reach * sds.max()
    doubling = narrowest * 2.0 ** np.arange(math.ceil(math.log2(end / narrowest)) + 1)
    edges = [np.concatenate([-doubling, [0.0], doubling]) + 0 * shifts[0]]
    for x, shift in zip(shapes, shifts, strict=True):
        if (width := 2 * BLUR * x.s + x.strip) < end:
            bends = width * np.arange(-EVEN_PANELS, EVEN_PANELS + 1) if x.bends is None else x.bends
            centre = shift + (x.b - float(setting.offset))
            farthest = abs(bends).max() + abs(centre).max()  # beyond it, the doubling edges serve
            edges.append(centre - graded(bends, width, max(farthest, 2 * width, narrowest)))
    ends = np.clip(np.hstack(edges), -end, end)
    return plain_panels(level, np.unique(ends)[None] if len(ends) == 1 else ends)


def _sites_of_many(
    setting: Setting, level: Level, shapes: Sequence[Shape], mixture: Mixture, z: Reals, weights: Reals
) -> Sites:
    """At each z, the density of a noise of many Gaussians."""
    arithmetic, rough = level.arithmetic, level.arithmetic.floats(z)[:, None]
    shares, sds = arithmetic.array(mixture).T
    # Unblurred, the density is smooth on each side of zero, however narrow its rare parts are.
    wide = sds[sds > sds[np.argmax(shares)] / 4]
    noise, widths = _wide_panels(setting, level, shapes, wide, [(x.a - 1) * rough for x in shapes])
    level.afford(noise.size * len(mixture) / 10)
    sizes, place = np.unique(abs(noise), return_inverse=True)  # most panels are the same at every z
    density = 0 * sizes
    for height, sd in zip(shares / sds, sds, strict=True):
        density += arithmetic.normal_density(sizes / sd) * height
    outcomes = Outcomes.from_table(z[:, None] + noise + np.asarray(setting.offset), widths * density[place])
    return _assemble(level, z, weights, outcomes, 1 + arithmetic.floats(outcomes.y) ** 2)


def _residual_sites_of_many(
    setting: Setting, level: Level, shapes: Sequence[Shape], mixture: Mixture
) -> Sites:
    """One rule in e for all the Gaussians. Given e, z is a mixture too, under which a polynomial through a few
    nodes is integrated; so a weight may be negative.
    """
    arithmetic, rho = level.arithmetic, np.asarray(setting.rho)
    drift = _drift(level, shapes) * float(rho) ** 0.5
    if (count := hermite_count(level, drift)) > MOST_HERMITE_NODES:
        return _gaussian_sites(setting, level, shapes, mixture)
    a, (shares, noise) = np.asarray(arithmetic.number(shapes[0].a)), arithmetic.array(mixture).T
    sds = np.sqrt(noise * noise + rho * (1 - a) ** 2)
    e, widths = (
        row[0] for row in _wide_panels(setting, level, shapes, sds, [np.zeros((1, 1))] * len(shapes))
    )
    e, widths = _line(e, widths, 1, setting.folded)
    level.afford(3 * len(e) * len(sds))
    densities, heights = arithmetic.normal_density(e[:, None] / sds), shares / sds  # [e, Gaussian]
    slopes, variances = rho * (1 - a) / sds**2, (noise / sds) ** 2 * rho  # of z given e, in each Gaussian
    total, *sums = (
        densities @ (heights * f)[:, None] + 1e-300 for f in (sds**0, slopes, slopes**2, variances)
    )
    slope, square, within = (x / total for x in sums)
    mean, spread = e[:, None] * slope, np.sqrt(within + e[:, None] ** 2 * abs(square - slope * slope))
    rule = gauss_hermite(level, 2 * count if drift else 2)
    inner, inner_weights = rule.nodes, rule.weights
    weights = total * inner_weights
    if drift:  # the means of the Hermite polynomials, in turn
        shift, excess = (e[:, None] * slopes - mean) / spread, variances / spread**2 - 1
        weights, previous, current = 0 * weights, 0 * densities, densities * heights
        roots = np.sqrt(arithmetic.array(np.arange(len(inner) + 1)))
        for k, polynomial in enumerate(hermite_sequence(inner, inner_weights, len(inner), arithmetic)):
            weights = weights + np.outer(current.sum(axis=1), polynomial)
            previous, current = current, (shift * current + excess * previous * roots[k]) / roots[k + 1]
    z = mean + spread * inner
    y = (e[:, None] + a * z).ravel()
    outcomes = Outcomes(np.arange(len(y)), y + setting.offset, y**0)
    return _assemble(
        level, z.ravel(), (widths[:, None] * weights).ravel(), outcomes, 1 + arithmetic.floats(y) ** 2
    )
