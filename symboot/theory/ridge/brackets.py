"""Rational bounds, for every v > 0, on Φ(v) = E[pv/(1 + pv)] and on Φ′, from the moments of p alone.

Under the law weighted by p, they are means of 1/(1 + pv) and of its square, whose derivatives in p alternate in
sign. So Gauss's rule errs low, and Radau's, with a node at the least weight, errs high.
"""

import functools
import itertools

import sympy as sp

from symboot.problem.weights import WeightLaw


@functools.lru_cache(maxsize=64)
def brackets(law: WeightLaw, v: sp.Symbol, nodes: int) -> tuple[sp.Expr, sp.Expr]:
    """A function below Φ and one above it. Their derivatives lie below and above Φ′."""
    moments = [law.moment(k + 1) for k in range(2 * nodes)]
    shifted = [higher - law.least * lower for lower, higher in itertools.pairwise(moments)]
    gauss = _denominator(moments, v, nodes)
    radau = _denominator(shifted, v, nodes - 1) * (1 + law.least * v)
    series = sp.Add(*(moment * (-v) ** k for k, moment in enumerate(moments[:nodes])))
    # A rule's sum is a rational function that begins as Φ does, and its nodes are the poles.
    low, high = (v * sp.rem(q * series, v**nodes, v) / q for q in map(sp.expand, (gauss, radau)))
    return low, high


def _denominator(moments: list[sp.Expr], v: sp.Symbol, degree: int) -> sp.Expr:
    """A multiple of Π(1 + pᵢv) over the zeros pᵢ of the orthogonal polynomial of that degree."""
    rows = [moments[i : i + degree + 1] for i in range(degree)]
    matrix = sp.Matrix([*rows, [(-v) ** (degree - j) for j in range(degree + 1)]]).to_DM()
    return matrix.domain.to_sympy(matrix.det())
