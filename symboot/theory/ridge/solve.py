"""Solving for a ridge root and its parts, on floats, arrays of floats and Arb balls alike.

The left side of λv + α E[pv/(1 + pv)] = 1 is concave and increasing in v, so Newton's method climbs to
the root from any point below it. Jensen's inequality gives such a point, with the right asymptotes.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, ctx

from symboot.algebra.balls import BITS_PER_DIGIT, to_ball
from symboot.algebra.bounded import EPS, Bounded
from symboot.problem.weights import Bernoulli, WeightLaw
from symboot.theory.ridge.root import PARTS, power_of

MAX_STEPS = 100


@dataclass(frozen=True)
class KeptWeights:
    """The non-zero values of a law and their probabilities, in the arithmetic at hand."""

    rule: Sequence[tuple[Any, Any]]
    kept: Any
    mean: Any
    shortfall: Any
    """1 − mean, which must be exactly zero for the bootstraps."""

    def sums(self, v: Any) -> tuple[Any, Any]:
        """E[x] and E[x(1 − x)] for x = pv/(1 + pv)."""
        first = second = 0
        for p, probability in self.rule:
            pv = p * v
            y = 1 / (1 + pv)
            term = probability * pv * y
            first, second = first + term, second + term * y
        return first, second

    def saturation(self, v: Any, k: int) -> Any:
        """E[xᵏ]."""
        return sum(w * (p * v / (1 + p * v)) ** k for p, w in self.rule)


def _weights(law: WeightLaw, digits: int, convert: Callable[[Any], Any]) -> KeptWeights:
    rule = [(convert(p), convert(w)) for p, w in zip(*law.rule(digits), strict=True) if p != 0]
    return KeptWeights(rule, convert(law.kept), convert(law.moment(1)), convert(1 - law.moment(1)))


@functools.lru_cache(maxsize=256)
def float_weights(law: WeightLaw) -> KeptWeights:
    return _weights(law, 18, float)


def subsample_weights(r: Any) -> KeptWeights:
    return KeptWeights([(1.0, r)], r, r, 1 - r)


@functools.lru_cache(maxsize=256)
def _ball_weights(law: WeightLaw, bits: int, is_summed: bool = False) -> KeptWeights:
    if isinstance(law, Bernoulli):
        return subsample_weights(to_ball(law.kept))
    has_formula = not is_summed and law.saturation(arb(1)) is not None
    return _weights(law, 3 if has_formula else int(bits / BITS_PER_DIGIT) + 5, to_ball)


def _start(weights: KeptWeights, alpha: Any, lam: Any) -> Any:
    """The root when every kept sample has the same weight: exact for subsampling, else a lower bound."""
    scale = weights.kept / weights.mean
    lam = lam * scale
    b = alpha * weights.kept - 1 + lam
    total = abs(b) + (b * b + 4 * lam) ** 0.5
    if isinstance(b, np.ndarray):
        return scale * np.where(b > 0, 2 / total, total / (2 * lam))
    positive = (b.mid() if isinstance(b, arb) else b) > 0
    return scale * (2 / total if positive else total / (2 * lam))


def float_parts(weights: KeptWeights, alpha: Any, lam: Any, wanted: Sequence[str]) -> dict[str, Bounded]:
    v, residual = _start(weights, alpha, lam), 0.0
    first, second = weights.sums(v)
    for _ in range(MAX_STEPS if len(weights.rule) > 1 else 0):
        residual = 1 - lam * v - alpha * first
        unsettled = abs(residual) > 4 * EPS
        if not (unsettled.any() if isinstance(unsettled, np.ndarray) else unsettled):
            break
        v = v * (1 + residual / (lam * v + alpha * second))
        first, second = weights.sums(v)
    u, y = lam * v, 1 / (1 + v)
    slack = u + alpha * second  # 1 − T, and the derivative of the equation in log v
    error = (6 * EPS + abs(residual)) / slack + 6 * EPS
    formulas: dict[str, Callable[[], Any]] = {
        "v": lambda: v,
        "u": lambda: u,
        "a": lambda: alpha * first,
        "x": lambda: v * y,
        "y": lambda: y,
        "slack": lambda: slack,
    }
    parts = {}
    for part in wanted:
        if part != "excess":
            k = power_of(part)
            value = alpha * weights.saturation(v, k) if k else formulas[part]()
            parts[part] = Bounded(value, (k or 1) * error * value)
    if "excess" in wanted:
        # αx − a = αxy·(1 − E[p] + v·E[(1 − p)²/(1 + pv)]), in which nothing cancels when E[p] = 1.
        spread = v * (1 - weights.kept + sum(w * (1 - p) ** 2 / (1 + p * v) for p, w in weights.rule))
        scale, rounding = alpha * v * y * y, 2 * EPS * v * (weights.kept != 1 or v * y)
        bound = scale * (3 * error * (abs(weights.shortfall) + spread) + rounding)
        parts["excess"] = Bounded(scale * (weights.shortfall + spread), bound)
    return parts


def ball_parts(law: WeightLaw, alpha: arb, lam: arb, wanted: Sequence[str]) -> dict[str, arb]:
    weights = _ball_weights(law, ctx.prec)

    def sums(v: arb) -> tuple[arb, arb]:
        means = law.saturation(v)
        return weights.sums(v) if means is None else (means[0], means[0] - means[1])

    v = _start(weights, alpha, lam)
    if not isinstance(law, Bernoulli):
        for _ in range(MAX_STEPS):
            v = v.mid()
            first, second = sums(v)
            step = (1 - lam * v - alpha * first) / (lam * v + alpha * second)
            if step.contains(0):
                break
            v *= 1 + step
        v *= arb(1, 2 * step.abs_upper())
    first, second = sums(v)
    a, y = alpha * first, 1 / (1 + v)
    values = (v, lam * v, a, v * y, y, a - alpha * second, lam * v + alpha * second, alpha * v * y - a)
    higher = {part: k for part in wanted if (k := power_of(part)) and k > 2}
    return dict(zip(PARTS, values, strict=True)) | {
        part: alpha * _ball_weights(law, ctx.prec, is_summed=True).saturation(v, k)
        for part, k in higher.items()
    }
