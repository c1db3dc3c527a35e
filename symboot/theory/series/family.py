"""The cumulants of an exponential family, as far as a series needs to know them.

Everything follows from the log-partition function A. Its derivatives are the label's cumulants, and here
each is a polynomial in the mean μ = A′(z). So every coefficient is a Gaussian mean of zˡμᵏ, and Stein's
lemma reduces those to the means of μᵏ.
"""

import functools

import sympy as sp
from flint import fmpq, fmpq_poly

from symboot.errors import UnsupportedError
from symboot.problem.labels import Family, Labels, z
from symboot.problem.parameters import Point, offset, substitute
from symboot.problem.problem import Problem

FAMILIES_KEPT = 8  # in each cache: more than there are laws


def family_of(labels: Labels) -> Family:
    if labels.family is None:
        raise labels.lacks("exponential family, which a series needs", "problem/labels.py")
    return labels.family


def offset_of(problem: Problem, fixed: Point) -> sp.Expr:
    return substitute(offset, fixed) if problem.has_offset else sp.S.Zero


def shifted_family(problem: Problem, fixed: Point) -> Family:
    """With its means taken at the problem's offset."""
    family = family_of(problem.labels)
    return family.shifted(offset_of(problem, fixed)) if problem.has_offset and family.shifted else family


@functools.lru_cache(maxsize=FAMILIES_KEPT)
def variance_function(family: Family) -> fmpq_poly:
    """A″ as a polynomial in μ: found from the Taylor coefficients at 0, then verified."""
    mean = family.log_partition.diff(z)
    m0, m1, m2, m3 = (mean.diff(z, k).subs(z, 0) for k in range(4))
    offset = sp.Dummy()
    curve = m1 + m2 / m1 * offset + (m3 * m1 - m2**2) / (2 * m1**3) * offset**2
    if sp.cancel(curve.subs(offset, mean - m0) - mean.diff(z)) != 0:
        raise UnsupportedError("a series needs a family whose variance is quadratic in its mean")
    coefficients = sp.Poly(curve.subs(offset, offset - m0), offset).all_coeffs()[::-1]
    return fmpq_poly([fmpq(int(c.p), int(c.q)) for c in coefficients])


def cumulant(family: Family, k: int) -> fmpq_poly:
    """The k-th derivative of A, as a polynomial in μ."""
    return fmpq_poly([0, 1]) if k == 1 else cumulant(family, k - 1).derivative() * variance_function(family)
