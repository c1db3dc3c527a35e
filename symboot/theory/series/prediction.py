"""Large-α series of the test error, the training error and the Bayes-optimal variance, for an exponential family."""

import functools
import math
from fractions import Fraction

import sympy as sp
from flint import fmpq, fmpq_mpoly

from symboot.algebra.field import Element
from symboot.algebra.lazy import LazySeries
from symboot.algebra.moments import J
from symboot.problem.labels import Family
from symboot.problem.parameters import rho
from symboot.theory.series import local
from symboot.theory.series.averages import Averages, Mean, deferred
from symboot.theory.series.family import FAMILIES_KEPT, cumulant
from symboot.theory.series.local import INDEX, RING, variable


def misclassified(averages: Averages, variance: LazySeries, margin: LazySeries) -> LazySeries:
    """The chance that y·(z + N(0, variance)) < −margin for logistic labels. Both are of order β.

    That is 2·E F(N(−margin, variance)) with F′ = σ times the density of z, so it needs F's Taylor series at 0.
    """
    field, family, constant = averages.field, averages.family, averages.constant

    def of_sigmoid(k: int) -> fmpq:
        return cumulant(family, k + 1)(0) / math.factorial(k) if k else fmpq(1, 2)

    @functools.cache
    def moment(n: int) -> LazySeries:
        if n < 2:
            return -margin if n else averages.one
        return (variance * moment(n - 2)).scaled(n - 1) - margin * moment(n - 1)

    def term(k: int) -> LazySeries:
        parts = (
            (constant(-1 / (2 * rho)) ** j).scaled(2 * of_sigmoid(k - 2 * j), math.factorial(j) * (k + 1))
            for j in range(k // 2 + 1)
        )
        return LazySeries.monomial(sum(parts, field.zero)) * moment(k + 1)

    excess = LazySeries.summed(field, term, Fraction(1, 2), Fraction(1, 2), 1)
    floor, density = (LazySeries.monomial(constant(x)) for x in (J(0, rho), 1 / sp.sqrt(2 * sp.pi * rho)))
    return floor + density * excess


@functools.lru_cache(maxsize=FAMILIES_KEPT)
def _information(family: Family) -> LazySeries:
    """Σ_y Z′²/Z, where Z(ω) is the chance of y given z ~ N(ω, βV)."""

    @functools.cache
    def score(k: int) -> fmpq_mpoly:
        """The k-th derivative of p(y | z), over p."""
        if k == 0:
            return RING.one.numerator
        last = score(k - 1)
        slope = last.derivative(INDEX["mu"]) - last.derivative(INDEX["eps"])
        return variable("eps") * last + local.label_variance(family) * slope

    def smoothed(k: int) -> LazySeries:
        def coefficient(n: int) -> Element:
            return Element(RING, variable("V1") ** n * score(2 * n + k) / (2**n * math.factorial(n)))

        return LazySeries(RING, 0, coefficient)

    slope = smoothed(1)
    return local.mapped(slope * slope / smoothed(0), local.responses(family).over_label)


def posterior_variance(averages: Averages) -> LazySeries:
    """V = ⟨1/(1/e + α·I(ρ − V, V))⟩, where e = σt is the prior's variance along an eigenvector."""
    field, over, beta = averages.field, averages.over, averages.beta
    information = deferred(field, lambda: mean(local.moved(averages.family, _information(averages.family))))
    remaining = deferred(field, lambda: averages.one / (information + beta * over.inverse / averages.rho))
    V = over.by_prior(remaining)
    mean: Mean = averages.over_z({"V1": V, "spread": -V, "shift": averages.zero}, {})
    return beta * over.by_prior(remaining, in_norm=True)
