"""Solving for a ridge root and its parts, on floats, `Twofold` numbers and Arb balls alike.

The left side of λv + α E[pv/(1 + pv)] = 1 is concave and increasing in v, so Newton's method climbs to
the root from any point below it. Jensen's inequality gives such a point, with the right asymptotes.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from flint import arb, ctx

from symboot.algebra.balls import BITS_PER_DIGIT, to_ball
from symboot.algebra.bounded import Bounded, eps_of
from symboot.algebra.twofold import Twofold, nearest
from symboot.problem.weights import Bernoulli, WeightLaw
from symboot.theory.ridge.root import PARTS, power_of

MAX_STEPS = 100
Convert = Callable[[Any], Any]
"""From an exact number to the arithmetic at hand: `float`, `Twofold.of` or `to_ball`."""


@dataclass(frozen=True)
class KeptWeights:
    """The non-zero values of a law and their probabilities, in the arithmetic at hand."""

    rule: Sequence[tuple[Any, Any]]
    kept: Any
    mean: Any
    shortfall: Any
    """1 − mean, which must be exactly zero for the bootstraps."""
    formula: Callable[[arb], Any] | None = None
    """E[x] and E[x²] in balls, where that stands in for the rule."""

    def sums(self, v: Any) -> tuple[Any, Any]:
        """E[x] and E[x(1 − x)] for x = pv/(1 + pv)."""
        if self.formula:
            mean, square = self.formula(v)
            return mean, mean - square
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

    def in_floats(self) -> "KeptWeights":
        rule = [(nearest(p), nearest(w)) for p, w in self.rule]
        return KeptWeights(rule, *map(nearest, (self.kept, self.mean, self.shortfall)))


def _weights(law: WeightLaw, digits: int, convert: Convert) -> KeptWeights:
    rule = [(convert(p), convert(w)) for p, w in zip(*law.rule(digits), strict=True) if p != 0]
    return KeptWeights(rule, convert(law.kept), convert(law.moment(1)), convert(1 - law.moment(1)))


@functools.lru_cache(maxsize=256)
def float_weights(law: WeightLaw, convert: Convert) -> KeptWeights:
    return _weights(law, 18 if convert is float else 33, convert)


def subsample_weights(r: Any) -> KeptWeights:
    return KeptWeights([(1.0, r)], r, r, 1 - r)


@functools.lru_cache(maxsize=256)
def ball_weights(law: WeightLaw, bits: int, is_summed: bool = False) -> KeptWeights:
    if isinstance(law, Bernoulli):
        return subsample_weights(to_ball(law.kept))
    if not is_summed and law.saturation(arb(1)) is not None:
        return replace(_weights(law, 3, to_ball), formula=law.saturation)
    return _weights(law, int(bits / BITS_PER_DIGIT) + 5, to_ball)


def start(weights: KeptWeights, alpha: Any, lam: Any) -> Any:
    """The root when every kept sample has the same weight: exact for subsampling, else a lower bound."""
    scale = weights.kept / weights.mean
    lam = lam * scale
    b = alpha * weights.kept - 1 + lam
    total = abs(b) + (b * b + 4 * lam) ** 0.5
    if isinstance(b, np.ndarray):
        return scale * np.where(b > 0, 2 / total, total / (2 * lam))
    positive = (b.mid() if isinstance(b, arb) else b) > 0
    return scale * (2 / total if positive else total / (2 * lam))


def _float_root(weights: KeptWeights, alpha: Any, lam: Any) -> tuple[Any, Any, Any, Any]:
    """v, its `sums`, and the residual of the equation."""
    if isinstance(alpha, Twofold):
        v = Twofold(_float_root(weights.in_floats(), alpha.high, nearest(lam))[0])
    else:
        v = start(weights, alpha, lam)
        if len(weights.rule) == 1:
            return v, *weights.sums(v), 0.0
    eps, step = eps_of(v), 1.0
    for _ in range(MAX_STEPS):
        first, second = weights.sums(v)
        residual = 1 - lam * v - alpha * first
        # A step leaves an error below its square. The residual alone may never settle, as it is rounded.
        if not anywhere((abs(residual) > 4 * eps) & (abs(step) > eps**0.5)):
            break
        step = residual / (lam * v + alpha * second)
        v = v * (1 + step)
    return v, first, second, residual


def anywhere(condition: Any) -> bool:
    """Far quicker than NumPy's `any` on a single value."""
    return bool(condition.any() if isinstance(condition, np.ndarray) else condition)


def firmness(v: Any, slope: Any) -> Any:
    """What a residual is divided by to bound v's error.

    Within a rounding of a threshold, Newton's method may be led to a negative root, which bounds nothing.
    """
    return abs(slope) * (nearest(v) > 0)


def float_parts(weights: KeptWeights, alpha: Any, lam: Any, wanted: Sequence[str]) -> dict[str, Bounded]:
    v, first, second, residual = _float_root(weights, alpha, lam)
    u, eps = lam * v, eps_of(v)
    slack = u + alpha * second  # 1 − T, and the derivative of the equation in log v
    error = (6 * eps + abs(residual)) / firmness(v, slack) + 6 * eps
    return float_parts_at(weights, alpha, v, error, wanted, u=u, a=alpha * first, slack=slack)


def float_parts_at(
    weights: KeptWeights, alpha: Any, v: Any, error: Any, wanted: Sequence[str], **known: Any
) -> dict[str, Bounded]:
    """`error` is v's, relative to it. The parts that depend on the penalty must be `known`."""
    y = 1 / (1 + v)
    formulas: dict[str, Callable[[], Any]] = {
        "v": lambda: v,
        "a": lambda: alpha * weights.sums(v)[0],
        "x": lambda: v * y,
        "y": lambda: y,
    }
    parts = {}
    for part in wanted:
        if part != "excess":
            k = power_of(part)
            value = (
                alpha * weights.saturation(v, k) if k else known[part] if part in known else formulas[part]()
            )
            parts[part] = Bounded(value, (k or 1) * error * abs(value))
    if "excess" in wanted:
        # αx − a = αxy·(1 − E[p] + v·E[(1 − p)²/(1 + pv)]), in which nothing cancels when E[p] = 1.
        spread = v * (1 - weights.kept + sum(w * (1 - p) ** 2 / (1 + p * v) for p, w in weights.rule))
        scale, rounding = alpha * v * y * y, 2 * eps_of(v) * abs(v if abs(1 - weights.kept) else v * v * y)
        bound = abs(scale) * (3 * error * (abs(weights.shortfall) + abs(spread)) + rounding)
        parts["excess"] = Bounded(scale * (weights.shortfall + spread), bound)
    return parts


def ball_parts(law: WeightLaw, alpha: arb, lam: arb, wanted: Sequence[str]) -> dict[str, arb]:
    weights = ball_weights(law, ctx.prec)
    v = start(weights, alpha, lam)
    if not isinstance(law, Bernoulli):
        for _ in range(MAX_STEPS):
            v = v.mid()
            first, second = weights.sums(v)
            step = (1 - lam * v - alpha * first) / (lam * v + alpha * second)
            if step.contains(0):
                break
            v *= 1 + step
        v *= arb(1, 2 * step.abs_upper())
    higher = {part: k for part in wanted if (k := power_of(part)) and k > 2}
    return ball_parts_at(weights, alpha, v, lam * v) | {
        part: alpha * ball_weights(law, ctx.prec, is_summed=True).saturation(v, k)
        for part, k in higher.items()
    }


def ball_parts_at(weights: KeptWeights, alpha: arb, v: arb, u: arb | None = None) -> dict[str, arb]:
    first, second = weights.sums(v)
    a, y = alpha * first, 1 / (1 + v)
    u = 1 - a if u is None else u
    values = (v, u, a, v * y, y, a - alpha * second, u + alpha * second, alpha * v * y - a)
    return dict(zip(PARTS, values, strict=True))
