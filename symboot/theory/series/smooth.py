"""Large-α series for a loss A(z) − yz with an l2 penalty: the fixed points, solved order by order.

With 1 − a = βU, v = βV and s² = βS, the equations for one fit and for a pair become

    V·E h = 1 − λβV        S = V²·E g²        λρ(1 − βU) = E[zg]/β        C = V₁V₂·E[g₁g₂]

Each is explicit in its unknown at leading order, so lazy series solve them by referring to themselves.
"""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import sympy as sp
from flint import fmpq, fmpq_mpoly

from symboot.algebra.field import Element, Field
from symboot.algebra.lazy import LazySeries
from symboot.problem import atoms
from symboot.problem.atoms import Atom, resolve
from symboot.problem.parameters import Point, lam, rho, substitute
from symboot.problem.problem import Problem
from symboot.problem.schemes import FULL, Fit, Shared, Source, Subsampling
from symboot.problem.weights import WeightLaw
from symboot.theory.ridge.identities import vanishes
from symboot.theory.series import local
from symboot.theory.series.engine import SeriesEngine
from symboot.theory.series.family import FAMILIES
from symboot.theory.series.local import INDEX, Substitution, mapped, variable

# The jackknife is subsampling at this rate, which is then set to 1.
_RATE = sp.Dummy("jackknife_rate", positive=True)


@dataclass
class Unknowns:
    U: LazySeries
    V: LazySeries
    S: LazySeries


def deferred(field: Field, definition: Callable[[], LazySeries]) -> LazySeries:
    """A series of order one that may appear in its own definition, at higher order."""
    once = functools.cache(definition)
    return LazySeries(field, 0, lambda k: once()[k])


def isolate(series: LazySeries, name: str) -> tuple[LazySeries, LazySeries]:
    """series = name·slope + rest, where the leading term of `rest` is free of that variable."""
    slope = LazySeries.monomial(Element(local.RING, series[0].numerator.derivative(INDEX[name])))
    return slope, series - mapped(slope, lambda c: c * variable(name))


class SmoothSeries(SeriesEngine):
    max_order = search_order = 6
    deepest_order = 8

    def __init__(self, problem: Problem, fixed: Point, field: Field) -> None:
        super().__init__(problem, fixed, field)
        self.family = FAMILIES[problem.labels.name]
        self.responses = local.responses(self.family)
        self.one = LazySeries.monomial(field.one)
        self.beta = LazySeries.monomial(field.one, 1)
        self.lam, self.rho = (LazySeries.monomial(self.constant(symbol)) for symbol in (lam, rho))
        self.fit = functools.cache(self._fit)
        self._gaussian_mean = functools.cache(self._stein)

    @staticmethod
    def constants(problem: Problem, fixed: Point) -> list[sp.Expr]:
        return [*FAMILIES[problem.labels.name].constants(substitute(rho, fixed)), _RATE]

    @staticmethod
    def supports(atom: Atom) -> bool:
        sources = {fit.source for fit in atom.fits}
        if sources == {Source.PARENT_FIT}:
            return isinstance(atom, atoms.V | atoms.M | atoms.Q | atoms.Q12 | atoms.OfScheme)
        return sources == {Source.TEACHER} and bool(atom.subject) and atom.definition() is None

    def _primitive(self, formula: sp.Expr) -> sp.Expr:
        return resolve(formula, self.supports, f"the series of {self.problem}")

    def vanishes(self, formula: sp.Expr) -> bool:
        return vanishes(substitute(self._primitive(formula), self.fixed))

    def constant(self, expr: sp.Expr) -> Element:
        return self.field(substitute(expr, self.fixed))

    def _atom(self, atom: Atom) -> LazySeries:
        scheme = atom.scheme if isinstance(atom, atoms.OfScheme) and atom.resamples is None else None
        if scheme and scheme.dropped is not None and substitute(scheme.dropped, self.fixed) == 0:
            near_one = self.atom(type(atom)(Subsampling(_RATE)))  # type: ignore[call-arg]
            return near_one.map(lambda _, c: c.at_one(_RATE))
        primitive = self._primitive(atom.symbol)
        if primitive != atom.symbol:
            return self.run(substitute(primitive, self.fixed))
        if atom.fits[0].source is Source.PARENT_FIT:
            return self._residual_bootstrap[atom.head]
        if isinstance(atom, atoms.C):
            return self.beta * self._pair(atom.pair.first, atom.pair.second, atom.pair.shared)
        unknowns = self.fit(atom.fits[0].weights.at(self.fixed))
        return self.beta * {"shrinkage": unknowns.U, "v": unknowns.V, "s2": unknowns.S}[atom.head]

    @functools.cached_property
    def _residual_bootstrap(self) -> dict[str, LazySeries]:
        from symboot.theory.series.residual import residual_bootstrap

        return residual_bootstrap(self)

    def _stein(self, power_of_z: int, power_of_mu: int) -> Element:
        """E[zˡμᵏ], by E[z·f] = ρ·E f′."""
        if power_of_z == 0:
            return self.field(self.family.mean_power(power_of_mu, substitute(rho, self.fixed)))
        slope = self.family.variance_function.coeffs() if power_of_mu else []
        terms = [(power_of_mu * c, power_of_z - 1, power_of_mu - 1 + j) for j, c in enumerate(slope) if c]
        terms += [(fmpq(power_of_z - 1), power_of_z - 2, power_of_mu)] * (power_of_z > 1)
        total = self.field.dot(
            (self.field.one.scaled(c) for c, _, _ in terms), (self._gaussian_mean(*t[1:]) for t in terms)
        )
        return total * self.constant(rho)

    def averaging(
        self, values: Mapping[str, LazySeries], laws: Mapping[str, WeightLaw], mu: str = "mu"
    ) -> Substitution:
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

        return Substitution(values, mean, self.one)

    @staticmethod
    def _along_teacher(series: LazySeries) -> LazySeries:
        """With w = −U·z for each fit; the variables w then stand for U."""
        images = [variable(n) * (-variable("z") if n in ("w1", "w2") else 1) for n in local.NAMES]
        return mapped(series, lambda c: c.compose(*images, local.RING.zero.numerator))

    def _fit(self, law: WeightLaw) -> Unknowns:
        means, along = self.responses, self._along_teacher
        pull = LazySeries(local.RING, 0, lambda k: along(means.g)[k + 1] * Element(local.RING, variable("z")))
        slope, rest = isolate(pull, "w1")
        V = deferred(self.field, lambda: (self.one - self.lam * self.beta * V) / mean(along(means.h)))
        S = deferred(self.field, lambda: V * V * mean(along(means.g2)))
        U = deferred(
            self.field, lambda: (self.lam * self.rho * (self.one - self.beta * U) - mean(rest)) / mean(slope)
        )
        mean: Substitution = self.averaging({"w1": U, "V1": V, "S1": S}, {"1": law})
        return Unknowns(U, V, S)

    def _pair(self, first: Fit, second: Fit, shared: Shared) -> LazySeries:
        if shared is Shared.NOTHING:
            return LazySeries.monomial(self.field.zero)
        laws = {"1": first.weights.at(self.fixed), "2": second.weights.at(self.fixed)}
        one, two = map(self.fit, laws.values())
        if shared is Shared.DATA and laws["1"] == laws["2"] == FULL.weights:
            return one.S
        product = self._along_teacher(self.responses.g_g[shared is Shared.DATA])
        values = {"w1": one.U, "V1": one.V, "S1": one.S}
        if one is two:  # fewer distinct products of the unknowns
            product = local.renamed(product, {"w2": "w1", "V2": "V1", "S2": "S1"})
        else:
            values |= {"w2": two.U, "V2": two.V, "S2": two.S}
        C: LazySeries = deferred(
            self.field, lambda: one.V * two.V * self.averaging(values | {"C": C}, laws)(product)
        )
        return C
