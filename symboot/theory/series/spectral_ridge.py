"""Ridge at large α under any covariance: the closed forms of `spectral`, run on series."""

import functools

import sympy as sp

from symboot.algebra.field import Field
from symboot.algebra.lazy import LazySeries
from symboot.problem.atoms import Atom, atoms_in
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.problem.parameters import Point, substitute
from symboot.problem.problem import Problem
from symboot.theory.ridge.root import Part
from symboot.theory.ridge.spectral import Filter, Kappa, Mean, mean
from symboot.theory.ridge.spectral_forms import forms_for
from symboot.theory.series import eigenvalues
from symboot.theory.series.engine import SeriesEngine
from symboot.theory.series.ridge import RidgeSeries


class SpectralRidgeSeries(RidgeSeries):
    max_order = deepest_order = 12
    search_order = 8
    # λ = 0 is a value here, and no limit is taken.
    approaches, with_values = staticmethod(SeriesEngine.approaches), staticmethod(SeriesEngine.with_values)

    def __init__(self, problem: Problem, fixed: Point, field: Field, limit: Limit = LARGE_ALPHA) -> None:
        super().__init__(problem, fixed, field, limit)
        self._over = eigenvalues.OverEigenvalues(problem, fixed, field)
        self._filtered = functools.cache(self._product)

    @staticmethod
    def constants(problem: Problem, fixed: Point) -> list[sp.Expr]:
        return eigenvalues.constants(problem)

    def _closed(self, formula: sp.Expr) -> sp.Expr:
        closed = forms_for(self.problem).closed_form(formula)
        kappas = {atom.symbol: atom.definition() for atom in atoms_in(closed) if isinstance(atom, Kappa)}
        return substitute(closed.xreplace(kappas), self.fixed)

    def _atom(self, atom: Atom) -> LazySeries:
        match atom:
            case Filter(is_bayes=True):
                inverse = self._over.with_moments(
                    self._filtered((atom,)), lambda k: self._over.moment(0, -k - 1)
                )
                return self.run(self._closed(atom.penalty / mean(0, (atom,), is_taught=True))) * inverse
            case Filter():
                return self.run(self._closed(atom.penalty * mean(0, (atom,)) / mean(1, (atom,))))
            case Mean(power, (Filter(is_bayes=True),) as filters):
                return self._over.with_moments(
                    self._filtered(filters), lambda k: self._over.moment(power, -k)
                )
            case Mean(power, filters, is_taught):
                return self._over.mean(self._filtered(filters), is_taught, power - len(filters))
        return super()._atom(atom) if isinstance(atom, Part) else self.run(self._closed(atom.symbol))

    def _product(self, filters: tuple[Filter, ...]) -> LazySeries:
        """Π σ/(σ + κ)."""
        if len(filters) > 1:
            return self._filtered(filters[:1]) * self._filtered(filters[1:])
        closed = functools.cache(lambda: self.run(self._closed(filters[0].kappa)))
        kappa, one = LazySeries(self.field, 1, lambda k: closed()[k]), LazySeries.monomial(self.field.one)
        return one / (one + kappa * self._over.inverse)
