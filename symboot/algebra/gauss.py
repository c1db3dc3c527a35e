"""The Gauss rule of any weighted points, by Lanczos's method."""

import numpy as np

from symboot.algebra.reals import Reals

ROUNDING = 1e-13  # a polynomial of which the lower ones leave this share is no new one


def gauss_rule(x: Reals, weights: Reals, count: int) -> tuple[Reals, Reals]:
    """In floats, nodes and weights that give polynomials the same sums as these many do.

    There are `count` of them, or fewer if so many points are not distinct.
    """
    if len(x) <= count:
        return x, weights
    basis = np.sqrt(weights / weights.sum())[None]
    while len(basis) < count:
        new = raised = x * basis[-1]
        for _ in range(2):  # once leaves the rounding of what it removed
            new = new - basis @ new @ basis
        if (length := np.linalg.norm(new)) <= ROUNDING * np.linalg.norm(raised):
            break
        basis = np.vstack([basis, new / length])
    nodes, vectors = np.linalg.eigh(basis * x @ basis.T)
    return nodes, weights.sum() * vectors[0] ** 2
