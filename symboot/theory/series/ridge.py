"""Ridge at large α: revert the equation for v, then run the closed forms on series.

With E[pv/(1 + pv)] = −Σₖ E[pᵏ](−v)ᵏ the weights enter through their moments alone, so the Poisson
weights are exact. For unbounded weights the series is asymptotic, not convergent.
"""

import functools
import math
from collections.abc import Callable

import sympy as sp

from symboot.algebra.conditions import divisors_of
from symboot.algebra.field import Element, Field, is_rational
from symboot.algebra.lazy import LazySeries, powers_of
from symboot.algebra.signs import Bounds
from symboot.errors import DIVIDES_BY_ZERO, NoAnswerError
from symboot.problem.atoms import Atom, Placeholder
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.problem.parameters import Point, lam, rho, substitute
from symboot.problem.problem import Problem
from symboot.theory.ridge.identities import vanishes
from symboot.theory.ridge.overlaps import closed_form
from symboot.theory.ridge.root import Part, Root, fix
from symboot.theory.ridge.unpenalised import Unpenalised
from symboot.theory.series.engine import InfiniteError, SeriesEngine


class RidgeSeries(SeriesEngine):
    max_order = deepest_order = 60
    search_order = 24

    def __init__(self, problem: Problem, fixed: Point, field: Field, limit: Limit = LARGE_ALPHA) -> None:
        super().__init__(problem, fixed, field, limit)
        self._root = functools.cache(self._revert)

    @staticmethod
    def constants(problem: Problem, fixed: Point) -> list[sp.Expr]:
        if problem.linear_part is None:
            return []
        family, variance = problem.labels.family, substitute(rho, fixed)
        known = family.constants(variance) if family else [sp.pi] * all(map(is_rational, fixed.values()))
        return [x for x in known if not x.is_Rational]

    @staticmethod
    def approaches(fixed: Point) -> bool:
        return bool(fixed.get("lam") == 0)

    @staticmethod
    def with_values(problem: Problem, formula: sp.Expr, fixed: Point, bounds: Bounds) -> sp.Expr:
        # At large α every atom is finite and continuous at λ = 0, so only a divisor makes the limit differ.
        if fixed.get("lam") != 0 or not any(d.has(lam, Placeholder) for d in divisors_of(formula)):
            return substitute(formula, fixed)
        power, limit = Unpenalised(formula, fixed, bounds, problem.linear_part).limit({})
        if power < 0:
            raise InfiniteError("the expression is infinite at lam = 0, where a denominator is zero")
        return limit

    def _closed(self, formula: sp.Expr) -> sp.Expr:
        closed = fix(closed_form(formula, self.problem.linear_part), self.fixed)
        if closed.has(sp.nan, sp.zoo):
            raise NoAnswerError(DIVIDES_BY_ZERO)
        return closed

    def _atom(self, atom: Atom) -> LazySeries:
        if not isinstance(atom, Part):
            return self.run(self._closed(atom.symbol))
        v, saturation = self._root(atom.root)
        if atom.part == "v" or atom.power:
            return saturation(atom.power) if atom.power else v
        return self.run(atom.in_v_and_T())

    def vanishes(self, formula: sp.Expr) -> bool:
        return vanishes(self._closed(formula))

    def _revert(self, root: Root) -> tuple[LazySeries, Callable[[int], LazySeries]]:
        """v, and for each j ≥ 2 the series of α E[(pv/(1 + pv))ʲ] = ±α Σₖ C(k − 1, j − 1) E[pᵏ](−v)ᵏ."""
        field, penalty = self.field, self.run(root.penalty)
        moment = functools.cache(lambda k: field(root.law.at(self.fixed).moment(k)))
        inverse_mean = moment(1).inverse()

        def in_powers_of_v(n: int, weight: Callable[[int], int]) -> Element:
            """The coefficient of βⁿ in Σ_{k ≥ 2} weight(k)·E[pᵏ](−v)ᵏ."""
            scaled = [moment(k).scaled((-1) ** k * weight(k)) for k in range(2, n + 1)]
            return field.dot(scaled, [v_to(k)[n] for k in range(2, n + 1)])

        def coefficient(n: int) -> Element:
            source = field.one if n == 1 else -held[n - 1]
            return ((source + in_powers_of_v(n, lambda k: 1)) * inverse_mean).reduced()

        def saturation(j: int) -> LazySeries:
            return LazySeries(
                field, j - 1, lambda n: in_powers_of_v(n + 1, lambda k: (-1) ** j * math.comb(k - 1, j - 1))
            )

        v = LazySeries(field, 1, coefficient)
        held, v_to = penalty * v, powers_of(v)
        return v, saturation
