"""Finite differences: where to sample a smooth function, and with what weights, for one of its derivatives."""

import functools
from fractions import Fraction

import sympy as sp


@functools.lru_cache(maxsize=256)
def stencil(order: int, accuracy: int, side: int) -> dict[int, Fraction]:
    """The weight of f(x + kh)/hᵒʳᵈᵉʳ for each k. The error is of the even order `accuracy` in h.

    `side` is 0 for a central difference, and 1 or −1 to keep to one side of x.
    """
    reach = (order + accuracy - 1) // 2
    steps = [side * k for k in range(order + accuracy)] if side else list(range(-reach, reach + 1))
    weights = sp.finite_diff_weights(order, steps, 0)[order][-1]
    return {k: Fraction(int(w.p), int(w.q)) for k, w in zip(steps, weights, strict=True) if w}
