"""The derivative of a closed form, which is one again.

With Tₖ = α E[xᵏ] and T₁ = a, the root solves λv + T₁ = 1. So everything follows from how each Tₖ changes with log v,
and with the parameter while v is held. Only a law with infinitely many values brings a higher Tₖ.
"""

import functools

import sympy as sp

from symboot.errors import UnsupportedError
from symboot.problem.atoms import Atom
from symboot.problem.chain_rule import chain_rule
from symboot.problem.weights import Bernoulli, PoissonCounts
from symboot.theory.ridge.root import Part, Root

LONGEST = 20_000  # nodes of a formula that may still be differentiated, which makes it ten times as long


@functools.lru_cache(maxsize=65536)
def _length(expr: sp.Expr) -> int:
    return 1 + sum(map(_length, expr.args))


def derivative(closed: sp.Expr, x: sp.Symbol) -> sp.Expr:
    if _length(closed) > LONGEST:
        raise UnsupportedError(
            "the closed form of so high a derivative would be too long; evaluate it, or take its series"
        )
    return chain_rule(closed, x, lambda part: _slope(part, x))


def _slope(part: Atom, parameter: sp.Symbol) -> sp.Expr:
    assert isinstance(part, Part)
    root = part.root
    v, u, x, y, slack = (root[name] for name in ("v", "u", "x", "y", "slack"))
    push, crowding = root.penalty.diff(parameter) * v, slope_at_fixed_v(root, 1, parameter)
    growth = -(push + crowding) / slack  # of log v
    if k := part.power or 2 * (part.part == "slack"):
        return (slope_at_fixed_v(root, k, parameter) + bend_of(root, k) * growth) * (1 if part.power else -1)
    # Nothing cancels in this, as the slack is u and the bend together.
    shrinking = (push * bend_of(root, 1) - u * crowding) / slack
    return {
        "v": v * growth,
        "u": shrinking,
        "a": -shrinking,
        "x": x * y * growth,
        "y": -x * y * growth,
        "excess": root.size.diff(parameter) * x + root.size * x * y * growth + shrinking,
    }[part.part]


def _T(root: Root, k: int) -> sp.Expr:
    return root.saturation(k) if k > 1 else root["a"] if k else root.size


def bend_of(root: Root, k: int) -> sp.Expr:
    """v·∂Tₖ/∂v, which is kα E[xᵏ(1 − x)]."""
    if isinstance(root.law, Bernoulli):
        return k * _T(root, k) * root["y"]
    if root.law.support is None:
        return k * (_T(root, k) - _T(root, k + 1))
    v = root["v"]
    return k * root.size * root.law.mean(lambda p: (p * v) ** k / (1 + p * v) ** (k + 1))


def slope_at_fixed_v(root: Root, k: int, parameter: sp.Symbol) -> sp.Expr:
    """∂Tₖ/∂parameter at a fixed v."""
    law, v, size = root.law, root["v"], root.size
    by_size = _T(root, k) * size.diff(parameter) / size
    if parameter not in law.symbols:
        return by_size
    if isinstance(law, Bernoulli):
        return by_size + _T(root, k) * law.kept.diff(parameter) / law.kept
    if law.support is not None:
        return by_size + size * law.mean(lambda p: (p * v / (1 + p * v)) ** k).diff(parameter)
    if not isinstance(law, PoissonCounts):
        raise UnsupportedError(
            f"{law} has no derivative in {parameter}; differentiate the terms of its series"
        )
    # p = 1 − t + tN, and the derivative of E f(N) in N's mean is E[(N/ratio − 1)·f(N)].
    (ratio, t), below, own, above = law.args, *(_T(root, k + j) for j in (-1, 0, 1))
    times_p = size * law.moment(1) - sp.Add(*(_T(root, j + 1) for j in range(k))) / v  # α E[p·xᵏ]
    by_ratio = (times_p - law.moment(1) * own) / (t * ratio)
    by_t = k * (own - above - v * (below - 2 * own + above)) / t
    return by_size + by_ratio * ratio.diff(parameter) + by_t * t.diff(parameter)
