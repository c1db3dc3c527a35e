"""One sample's response at large α, as power series in β = 1/α with polynomial coefficients.

A sample's label has mean μ = A′(z₀) and noise ε. The fit would predict z₀ + βw + √β·x without it, where
x ~ N(0, S), and gives way by v = βV. So its force g solves g = p·(ε − [A′(z₀ + δ) − A′(z₀)]) with
δ = βw + √β·x + βVg. The means over p, ε and x are taken here, once for each family; they leave polynomials
in μ, w, V, S and the moments of p, to be filled in by whoever knows those.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_poly

from symboot.algebra.field import Element, Field
from symboot.algebra.lazy import LazySeries, powers_of
from symboot.algebra.products import by_powers
from symboot.problem.labels import Family
from symboot.theory.series.family import FAMILIES_KEPT, cumulant

MOST_MOMENTS = 18  # of the weights: a term of order βᵏ needs up to 2k + 2, and series stop at k = 8
_PER_FIT = ["w", "b", "V", "S", "x", *(f"P{k}_" for k in range(1, MOST_MOMENTS + 1))]
NAMES = [
    *"z mu eps p dispersion C shrinkage mu0 eps0 x0 V0 S0 dispersion0 b0 A B X spread shift".split(),
    *(f"{name}{fit}" for fit in (1, 2) for name in _PER_FIT),
]
RING = Field(sp.symbols(NAMES))
INDEX = {name: i for i, name in enumerate(NAMES)}


def variable(name: str) -> fmpq_mpoly:
    return RING.context.gen(INDEX[name])


def monomial(polynomial: fmpq_mpoly, half_powers: int = 0) -> LazySeries:
    return LazySeries.monomial(Element(RING, polynomial), half_powers, q=2)


def mapped(series: LazySeries, change: Callable[[fmpq_mpoly], fmpq_mpoly], shift: int = 0) -> LazySeries:
    return series.map(lambda _, c: Element(RING, change(c.numerator)) if c.numerator else c, shift)


def in_whole_powers(series: LazySeries) -> LazySeries:
    """A series in √β whose odd terms have been averaged away, as one in β."""
    return LazySeries(RING, -(-series.low // 2), lambda k: series[2 * k])


def replace_powers(polynomial: fmpq_mpoly, name: str, value: Callable[[int], fmpq_mpoly]) -> fmpq_mpoly:
    """Put value(k) for the k-th power of a variable: its moments, to average over it."""
    parts = by_powers(polynomial, INDEX[name])
    return sum((part * value(k) if k else part for k, part in enumerate(parts) if part), RING.zero.numerator)


def renamed(series: LazySeries, names: Mapping[str, str]) -> LazySeries:
    images = [variable(names.get(name, name)) for name in NAMES] + [RING.zero.numerator]
    return mapped(series, lambda polynomial: polynomial.compose(*images))


def gaussian_mean(polynomial: fmpq_mpoly, x: str, variance: str) -> fmpq_mpoly:
    def moment(k: int) -> fmpq_mpoly:
        return variable(variance) ** (k // 2) * (0 if k % 2 else math.prod(range(k - 1, 0, -2)))

    return replace_powers(polynomial, x, moment)


def _at(polynomial: fmpq_poly, name: str) -> fmpq_mpoly:
    return sum((c * variable(name) ** k for k, c in enumerate(polynomial.coeffs())), RING.zero.numerator)


def label_variance(family: Family) -> fmpq_mpoly:
    """A″, which is dμ/dz."""
    return _at(cumulant(family, 2), "mu")


def moved(family: Family, series: LazySeries) -> LazySeries:
    """What has the same mean over z as `series` has once ρ grows by β·spread and the offset by β·shift."""
    slope = label_variance(family)

    def by_offset(f: fmpq_mpoly) -> fmpq_mpoly:
        return slope * f.derivative(INDEX["mu"])

    def by_z(f: fmpq_mpoly) -> fmpq_mpoly:
        return f.derivative(INDEX["z"]) + by_offset(f)

    @functools.cache
    def term(k: int, n: int) -> fmpq_mpoly:
        """The heat equation's n-th, of the coefficient of βᵏ."""
        if n == 0:
            return series[k].numerator
        f = term(k, n - 1)
        return (variable("spread") * by_z(by_z(f)) / 2 + variable("shift") * by_offset(f)) / n

    def coefficient(k: int) -> Element:
        return Element(RING, sum((term(k - n, n) for n in range(k + 1)), RING.zero.numerator))

    return LazySeries(RING, 0, coefficient)


class Responses:
    """The means for one family, each a series in whole powers of β."""

    def __init__(self, family: Family) -> None:
        self._family = family
        self._noise_moment = functools.cache(self._moment_from_cumulants)
        self.force = g = self._force()
        slope = mapped(g, lambda c: -c.derivative(INDEX["x1"]), shift=-1)
        slope.low = 0
        self.g, self.h, self.g2 = (self._mean(f) for f in (g, slope, g * g))
        self.g_g = {shared: self._pair(shared) for shared in (True, False)}
        """E g₁g₂ for independent weights, by whether the label is shared; x₁ and x₂ have covariance C."""

    def _force(self) -> LazySeries:
        def coefficient(n: int) -> Element:
            taylor = [
                _at(cumulant(self._family, k + 1), "mu") * fmpq(-1, math.factorial(k))
                for k in range(1, n + 1)
            ]
            total = RING.dot([Element(RING, c) for c in taylor], [delta_to(k)[n] for k in range(1, n + 1)])
            return Element(RING, variable("p") * (total.numerator if n else variable("eps")))

        g = LazySeries(RING, 0, coefficient, q=2)
        delta = monomial(variable("x1"), 1) + monomial(variable("w1"), 2) + monomial(variable("V1"), 2) * g
        delta_to = powers_of(delta)
        return g

    def _moment_from_cumulants(self, n: int, suffix: str) -> fmpq_mpoly:
        dispersion = variable("dispersion" + suffix) if self._family.dispersion != 1 else 1
        cumulants = {
            k: _at(cumulant(self._family, k), "mu" + suffix) * dispersion ** (k - 1) for k in range(2, n + 1)
        }
        terms = (
            math.comb(n - 1, k - 1) * c * self._noise_moment(n - k, suffix) for k, c in cumulants.items()
        )
        return sum(terms, RING.zero.numerator) if n else RING.one.numerator

    def over_label(self, polynomial: fmpq_mpoly, suffix: str = "") -> fmpq_mpoly:
        return replace_powers(polynomial, "eps" + suffix, lambda k: self._noise_moment(k, suffix))

    def _over_weight(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        return replace_powers(polynomial, "p", lambda k: variable(f"P{k}_1"))

    def _mean(self, f: LazySeries) -> LazySeries:
        return in_whole_powers(
            mapped(f, lambda c: self._over_weight(self.over_label(gaussian_mean(c, "x1", "S1"))))
        )

    def _pair(self, shared_label: bool) -> LazySeries:
        one = mapped(self.force, lambda c: self._over_weight(c if shared_label else self.over_label(c)))
        two = renamed(one, {f"{name}1": f"{name}2" for name in _PER_FIT})

        def mean(polynomial: fmpq_mpoly) -> fmpq_mpoly:
            # Price's theorem: the covariance C enters as exp(C·∂₁∂₂), acting before independent means.
            total, term, k = polynomial, polynomial, 0
            while term:
                k += 1
                term = term.derivative(INDEX["x1"]).derivative(INDEX["x2"]) * variable("C") / k
                total += term
            return self.over_label(gaussian_mean(gaussian_mean(total, "x1", "S1"), "x2", "S2"))

        return in_whole_powers(mapped(one * two, mean))


responses = functools.lru_cache(maxsize=FAMILIES_KEPT)(Responses)


class Substitution:
    """Puts series for some variables into a series of polynomials; products of them are shared.

    `rest` takes a polynomial in the other variables to a coefficient of the result.
    """

    def __init__(
        self, values: Mapping[str, LazySeries], rest: Callable[[fmpq_mpoly], Element], one: LazySeries
    ) -> None:
        self._names, self._values, self._rest = list(values), list(values.values()), rest
        self._products = {(0,) * len(values): one}
        self._field, self._q = one.field, one.q

    def _product(self, powers: tuple[int, ...]) -> LazySeries:
        if powers not in self._products:
            i = max(i for i, power in enumerate(powers) if power)
            lower = (*powers[:i], powers[i] - 1, *powers[i + 1 :])
            self._products[powers] = self._product(lower) * self._values[i]
        return self._products[powers]

    def _split(self, polynomial: fmpq_mpoly) -> Sequence[tuple[Element, LazySeries]]:
        parts: list[tuple[tuple[int, ...], fmpq_mpoly]] = [((), polynomial)]
        for name in self._names:
            parts = [
                ((*powers, k), c)
                for powers, part in parts
                for k, c in enumerate(by_powers(part, INDEX[name]))
                if c
            ]
        terms = ((self._rest(part), powers) for powers, part in parts)
        return [(c, self._product(powers)) for c, powers in terms if c.numerator]

    def __call__(self, series: LazySeries) -> LazySeries:
        split, q = functools.cache(lambda m: self._split(series[m].numerator)), self._q

        def coefficient(n: int) -> Element:
            terms = [(c, product[n - q * m]) for m in range(low, n // q + 1) for c, product in split(m)]
            return self._field.dot((c for c, _ in terms), (value for _, value in terms))

        low = series.low
        return LazySeries(self._field, q * low, coefficient, q=q)
