"""Series that vary along the eigenvalues of a covariance, and their means.

At large α an eigenvalue enters only through λ/(ασ), so each coefficient is a polynomial in 1/σ, and its mean
is one in the moments.
"""

import functools
from collections.abc import Callable

import sympy as sp

from symboot.algebra.field import Element, Field
from symboot.algebra.lazy import LazySeries
from symboot.algebra.products import by_powers
from symboot.errors import UnsupportedError
from symboot.problem.covariance import MeanOf, Moment
from symboot.problem.parameters import Point, rho, substitute
from symboot.problem.problem import Problem

INVERSE = sp.Dummy("inverse_eigenvalue", positive=True)


def constants(problem: Problem) -> list[sp.Expr]:
    """What the coefficients are rational in, beside the parameters."""
    covariance = problem.covariance
    if problem.is_isotropic:
        return []
    if covariance.is_singular:
        raise UnsupportedError(
            f"a series is in the moments of 1/eigenvalue, and the covariance {covariance.name} has a zero"
            " eigenvalue; use evaluate, or leave the constant and the redundant features out"
        )
    found = (x for moment in covariance.moments.values() for x in moment.atoms(Moment, MeanOf))
    return [*dict.fromkeys(found), INVERSE]


class OverEigenvalues:
    def __init__(self, problem: Problem, fixed: Point, field: Field) -> None:
        self._covariance, self._fixed, self._field = problem.covariance, fixed, field
        self.is_isotropic, self._metric = problem.is_isotropic, 0 if problem.measures_predictions else -1
        self.inverse = LazySeries.monomial(field.one if problem.is_isotropic else field(INVERSE))
        """1/σ."""
        self.moment = functools.cache(self._moment)

    def _moment(self, k: int, j: int) -> Element:
        """⟨σᵏ(σt/ρ)ʲ⟩."""
        return self._field(substitute(self._covariance.mean(k + j, j) / rho**j, self._fixed))

    def mean(self, series: LazySeries, is_taught: bool = False, power: int = 0) -> LazySeries:
        """⟨σ^power·series⟩; by the teacher's energy σt/ρ if it `is_taught`."""
        return self.with_moments(series, lambda k: self.moment(power - k, int(is_taught)))

    def in_norm(self, series: LazySeries, is_taught: bool = False) -> LazySeries:
        return self.mean(series, is_taught, self._metric)

    def by_prior(self, series: LazySeries, in_norm: bool = False) -> LazySeries:
        """The mean in which `inverse` stands for ρ/(σt), the prior's precision."""
        return self.with_moments(series, lambda k: self.moment(self._metric * in_norm, -k))

    def weighted(self, series: LazySeries, weight: LazySeries, is_taught: bool = False) -> LazySeries:
        """The mean of `series` with this further weight."""
        if self.is_isotropic:
            return series
        return self.mean(weight * series, is_taught) / self.mean(weight, is_taught)

    def with_moments(self, series: LazySeries, moment: Callable[[int], Element]) -> LazySeries:
        """With moment(k) in place of σ⁻ᵏ."""
        if self.is_isotropic:
            return series
        field, index = self._field, self._field.generators.index(INVERSE)

        def averaged(_: int, c: Element) -> Element:
            parts = {k: part for k, part in enumerate(by_powers(c.numerator, index)) if part}
            return field.dot((Element(field, part, c.powers) for part in parts.values()), map(moment, parts))

        return series.map(averaged)
