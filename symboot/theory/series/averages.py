"""What the series of one fit and of the residual bootstrap share: means over z, and implicit unknowns."""

import copy
import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import sympy as sp
from flint import fmpq, fmpq_mpoly

from symboot.algebra.field import Element, Field
from symboot.algebra.lazy import LazySeries
from symboot.problem.parameters import Point, lam, rho, substitute
from symboot.problem.problem import Problem
from symboot.problem.weights import WeightLaw
from symboot.theory.series import local
from symboot.theory.series.eigenvalues import OverEigenvalues
from symboot.theory.series.family import family_of, offset_of, shifted_family, variance_function
from symboot.theory.series.local import INDEX, Substitution, mapped, variable

Mean = Callable[[LazySeries], LazySeries]


@dataclass
class Unknowns:
    """One fit, where 1 − a = βU, v = βV, s² = βS and the intercept is offset + βb."""

    U: LazySeries
    V: LazySeries
    S: LazySeries
    b: LazySeries
    force: LazySeries
    """E g²."""
    gain: LazySeries
    """Along an eigenvector, over β. Its mean is V."""
    bend: LazySeries
    """The signal along an eigenvector less its mean a, over β."""


def deferred(field: Field, definition: Callable[[], LazySeries]) -> LazySeries:
    """A series of order one that may appear in its own definition, at higher order."""
    once = functools.cache(definition)
    return LazySeries(field, 0, lambda k: once()[k])


def isolate(series: LazySeries, name: str) -> tuple[LazySeries, LazySeries]:
    """series = name·slope + rest, where the leading term of `rest` is free of that variable."""
    slope = LazySeries.monomial(Element(local.RING, series[0].numerator.derivative(INDEX[name])))
    return slope, series - mapped(slope, lambda c: c * variable(name))


class Averages:
    """A family at given parameters. It turns one sample's responses into series with coefficients in `field`."""

    def __init__(self, problem: Problem, fixed: Point, field: Field) -> None:
        self.family, self.fixed, self.field = family_of(problem.labels), fixed, field
        self.responses = local.responses(self.family)
        self._mean_power = shifted_family(problem, fixed).mean_power
        self.over, self.offset = OverEigenvalues(problem, fixed, field), offset_of(problem, fixed)
        self.solves_intercept = problem.intercept and (problem.has_offset or not problem.labels.symmetric)
        self.zero = LazySeries.monomial(field.zero)
        self.one = LazySeries.monomial(field.one)
        self.beta = LazySeries.monomial(field.one, 1)
        self.lam, self.rho = (LazySeries.monomial(self.constant(symbol)) for symbol in (lam, rho))
        self._gaussian_mean = functools.cache(self._stein)
        self._moves: dict[str, LazySeries] = {}

    def moved(self, spread: LazySeries, shift: LazySeries) -> "Averages":
        """For a teacher with the variance ρ + β·spread, and with β·shift more of an offset."""
        other = copy.copy(self)
        other.rho, other._moves = self.rho + self.beta * spread, {"spread": spread, "shift": shift}
        return other

    def constant(self, expr: sp.Expr) -> Element:
        return self.field(substitute(expr, self.fixed))

    def centred(
        self, mean: Mean, name: str, pull: LazySeries, held: LazySeries, force: LazySeries
    ) -> tuple[LazySeries, LazySeries]:
        """The unknown `name` and the intercept b1 at which the mean of `pull` is `held`, and that of `force` is 0."""
        slope, rest = isolate(pull, name)
        if not self.solves_intercept:
            return (held - mean(rest)) / mean(slope), self.zero
        (cross, rest), (tilt, others) = isolate(rest, "b1"), isolate(force, name)
        stiffness, others = isolate(others, "b1")
        slope, cross, tilt, stiffness, others = map(mean, (slope, cross, tilt, stiffness, others))
        unknown = ((held - mean(rest)) * stiffness + cross * others) / (slope * stiffness - cross * tilt)
        return unknown, -(others + tilt * unknown) / stiffness

    def _stein(self, power_of_z: int, power_of_mu: int) -> Element:
        """E[zˡμᵏ], by E[z·f] = ρ·E f′."""
        if power_of_z == 0:
            return self.field(self._mean_power(power_of_mu, substitute(rho, self.fixed)))
        slope = variance_function(self.family).coeffs() if power_of_mu else []
        terms = [(power_of_mu * c, power_of_z - 1, power_of_mu - 1 + j) for j, c in enumerate(slope) if c]
        terms += [(fmpq(power_of_z - 1), power_of_z - 2, power_of_mu)] * (power_of_z > 1)
        total = self.field.dot(
            (self.field.one.scaled(c) for c, _, _ in terms), (self._gaussian_mean(*t[1:]) for t in terms)
        )
        return total * self.constant(rho)

    def over_z(self, values: Mapping[str, LazySeries], laws: Mapping[str, WeightLaw], mu: str = "mu") -> Mean:
        """Takes the mean over z, and fills in the weights' moments and the series of the unknowns."""
        known: dict[int, Callable[[], Element]] = {
            INDEX[f"P{k}_{fit}"]: functools.cache(lambda law=law, k=k: self.field(law.moment(k)))
            for fit, law in laws.items()
            for k in range(1, local.MOST_MOMENTS + 1)
        }
        known[INDEX[mu.replace("mu", "dispersion")]] = functools.cache(
            lambda: self.constant(self.family.dispersion)
        )
        used = sorted(known)

        def mean(polynomial: fmpq_mpoly) -> Element:
            grouped: dict[tuple[int, ...], list[tuple[Element, Element]]] = {}
            present = [i for i, degree in enumerate(polynomial.degrees()) if degree > 0 and i in used]
            for powers, c in polynomial.terms():
                term = (
                    self.field.one.scaled(c),
                    self._gaussian_mean(int(powers[INDEX["z"]]), int(powers[INDEX[mu]])),
                )
                grouped.setdefault(tuple(int(powers[i]) for i in present), []).append(term)
            factors = (
                math.prod(
                    (known[i]() ** n for i, n in zip(present, key, strict=True) if n), start=self.field.one
                )
                for key in grouped
            )
            return self.field.dot(
                factors, (self.field.dot(*zip(*terms, strict=True)) for terms in grouped.values())
            )

        filled = Substitution({**values, **self._moves}, mean, self.one)
        return (lambda series: filled(local.moved(self.family, series))) if self._moves else filled
