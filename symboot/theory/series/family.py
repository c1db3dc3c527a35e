"""Exponential families with the loss A(z) − yz, as far as a series needs to know them.

Everything follows from the log-partition function A. Its derivatives are the label's cumulants, and here
each is a polynomial in the mean μ = A′(z). So every coefficient is a Gaussian mean of zˡμᵏ, and Stein's
lemma reduces those to the means of μᵏ.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp
from flint import fmpq, fmpq_poly

from symboot.algebra.field import is_rational
from symboot.errors import UnsupportedError
from symboot.problem.labels import z
from symboot.problem.moments import MAX_MOMENT, J
from symboot.problem.parameters import Delta


@dataclass(frozen=True)
class Family:
    log_partition: sp.Expr
    constants: Callable[[sp.Expr], list[sp.Expr]]
    """Given ρ, the numbers beside ρ in which `mean_power` is written."""
    mean_power: Callable[[int, sp.Expr], sp.Expr]
    """E μᵏ, given k and ρ."""
    dispersion: sp.Expr = sp.S.One
    """The label's variance is dispersion·A″."""

    @functools.cached_property
    def variance_function(self) -> fmpq_poly:
        """A″ as a polynomial in μ: found from the Taylor coefficients at 0, then verified."""
        mean = self.log_partition.diff(z)
        m0, m1, m2, m3 = (mean.diff(z, k).subs(z, 0) for k in range(4))
        offset = sp.Dummy()
        curve = m1 + m2 / m1 * offset + (m3 * m1 - m2**2) / (2 * m1**3) * offset**2
        if sp.cancel(curve.subs(offset, mean - m0) - mean.diff(z)) != 0:
            raise UnsupportedError("a series needs a family whose variance is quadratic in its mean")
        coefficients = sp.Poly(curve.subs(offset, offset - m0), offset).all_coeffs()[::-1]
        return fmpq_poly([fmpq(int(c.p), int(c.q)) for c in coefficients])

    def derivative(self, k: int) -> fmpq_poly:
        """The k-th derivative of A, as a polynomial in μ."""
        return fmpq_poly([0, 1]) if k == 1 else self.derivative(k - 1).derivative() * self.variance_function


def _logistic_mean_power(k: int, rho: sp.Expr) -> sp.Expr:
    # μ = σ − 1/2 is odd in z, and μ² = 1/4 − σ′.
    terms = (sp.binomial(k // 2, j) * (-4) ** j * (J(j, rho) if j else 1) for j in range(k // 2 + 1))
    return sp.S.Zero if k % 2 else sp.Add(*terms) / 2**k


def _poisson_constants(rho: sp.Expr) -> list[sp.Expr]:
    # It is independent of the parameters only if it is transcendental, which at ρ = log 2 it is not.
    return [sp.exp(rho / 2)] if is_rational(rho) else []


FAMILIES = {
    "logistic": Family(
        sp.log(1 + sp.exp(z)) - z / 2,  # with labels ±1/2
        lambda rho: [J(k, rho) for k in range(1, MAX_MOMENT + 1)],
        _logistic_mean_power,
    ),
    "poisson": Family(sp.exp(z), _poisson_constants, lambda k, rho: sp.exp(k * k * rho / 2)),
    "gaussian": Family(
        z**2 / 2,
        lambda rho: [],
        lambda k, rho: sp.S.Zero if k % 2 else sp.factorial2(k - 1) * rho ** (k // 2),
        Delta,
    ),
}
