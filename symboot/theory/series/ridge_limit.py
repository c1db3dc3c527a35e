"""Ridge at any limit, and along any path: balance each fit, then run the closed forms on series."""

import functools

import sympy as sp

from symboot.algebra.lazy import LazySeries
from symboot.algebra.signs import Bounds
from symboot.problem.atoms import Atom
from symboot.problem.parameters import POSITIVE, Point, substitute
from symboot.problem.problem import Problem
from symboot.theory.ridge import constants
from symboot.theory.ridge.identities import vanishes
from symboot.theory.ridge.root import Part, Root, roots_in
from symboot.theory.ridge.unpenalised import MOST_MOMENTS, Regime, Unpenalised, inverse_moment_symbol
from symboot.theory.series.balance import Balance, may_interpolate
from symboot.theory.series.engine import InfiniteError
from symboot.theory.series.moving import MovingSeries


def _simplest_first(roots: list[Root]) -> list[Root]:
    """So that the case α < 1 is taken before αr < 1, which it settles."""
    return sorted(roots, key=lambda root: (len(root.law.symbols), root.law.args != (1,), str(root)))


class RidgeLimit(MovingSeries):
    max_order = deepest_order = 16
    search_order = 10

    @functools.cached_property
    def _balances(self) -> dict[Root, Balance]:
        return {}

    @staticmethod
    def approaches(fixed: Point) -> bool:
        return True

    @staticmethod
    def with_values(problem: Problem, formula: sp.Expr, fixed: Point, bounds: Bounds) -> sp.Expr:
        return formula  # λ = 0 is a limit, which depends on the side of each threshold

    def regime(self, whole: Unpenalised) -> Regime:
        return {root: self.sign(whole.margins[root]) for root in _simplest_first(whole.roots)}

    def _deciding(self, formula: sp.Expr) -> list[sp.Expr]:
        whole = Unpenalised(formula, self.fixed, self.field.bounds, self.problem.linear_part)
        deciding = [*self.fixed.values(), *whole.margins.values()]
        variable = self.limit.variable
        deciding += self.problem.domains.get(variable, POSITIVE).margins(variable)
        for root in roots_in(whole.closed):
            deciding += [*root.law.args, root.penalty, root.size]
            if root not in whole.roots and may_interpolate(self, root):
                deciding.append(root.margin)
        return deciding

    def _closed(self, formula: sp.Expr) -> sp.Expr:
        whole = Unpenalised(formula, self.fixed, self.field.bounds, self.problem.linear_part)
        power, closed = whole.limit(self.regime(whole))
        if power < 0:
            raise InfiniteError(f"the expression is infinite at lam = 0 as {self.limit}")
        named = (
            (inverse_moment_symbol(root.law, k), constants.inverse_moment(root.law, k))
            for root in whole.roots
            for k in range(1, MOST_MOMENTS + 1)
            if inverse_moment_symbol(root.law, k) in whole.inverse_moments
        )
        return closed.xreplace(dict(named))

    def expand(self, formula: sp.Expr) -> LazySeries:
        for symbol, domain in self.problem.domains.items():
            self.require_inside(symbol.name, substitute(symbol, self.fixed), domain)
        closed = self._closed(formula)
        for root in _simplest_first(roots_in(closed)):
            if root not in self._balances:
                self._balances[root] = Balance(self, root)
        return self.run(closed)

    def vanishes(self, formula: sp.Expr) -> bool:
        return vanishes(self._closed(formula))

    def _atom(self, atom: Atom) -> LazySeries:
        assert isinstance(atom, Part)
        balance = self._balances[atom.root]
        if atom.part == "v" or atom.power:
            return balance.leverage(atom.power) if atom.power else balance.v
        return self.run(atom.in_v_and_T())
