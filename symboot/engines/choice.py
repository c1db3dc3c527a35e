"""The engines, and which of them answers for a problem."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

import sympy as sp

from symboot.engines.engine import Engine, View
from symboot.errors import UnsupportedError
from symboot.language.question import Question
from symboot.problem.atoms import resolve
from symboot.problem.problem import PROBLEMS, Problem
from symboot.support.exclusive import exclusive
from symboot.theory.ridge import overlaps, spectral
from symboot.theory.series.engine import SeriesEngine
from symboot.theory.series.ridge import RidgeSeries

if TYPE_CHECKING:  # NumPy, which a table does without
    from symboot.problem.grid import Column, Grid


class ClosedForms(Engine):
    """Ridge regression. Every view comes from the closed form."""

    is_exact = True

    def _require(self, view: View, formula: sp.Expr) -> None:
        overlaps.closed_form(formula)

    def accuracy(self, formula: sp.Expr) -> float:
        from symboot.theory.ridge.numbers import TOLERANCE

        return TOLERANCE

    @exclusive
    def values(self, formulas: Sequence[sp.Expr], grid: Grid, digits: int | None) -> list[Column]:
        from symboot.theory.ridge.numbers import closed_values

        if grid.has_offset:
            return engine_for(self.problem.with_offset).values(formulas, grid, digits)
        return [closed_values(overlaps.closed_form(formula), grid, digits) for formula in formulas]

    def closed_form(self, question: Question) -> sp.Expr:
        from symboot.theory.ridge.explicit import explicit

        return explicit(question.formula, tuple(question.model.fixed.items()), question.bounds())

    def _series(self, moving: bool = False) -> type[SeriesEngine]:
        if not moving:
            return RidgeSeries
        from symboot.theory.series.ridge_limit import RidgeLimit

        return RidgeLimit


class SpectralRidge(Engine):
    """Ridge regression with a covariance or an offset, from closed forms in means over the eigenvalues."""

    is_exact = False  # no proof knows those means

    def _require(self, view: View, formula: sp.Expr) -> None:
        spectral.forms_for(self.problem).closed_form(formula)

    accuracy = ClosedForms.accuracy

    @exclusive
    def values(self, formulas: Sequence[sp.Expr], grid: Grid, digits: int | None) -> list[Column]:
        from symboot.theory.ridge.numbers import closed_values
        from symboot.theory.ridge.spectral_numbers import spectral_program

        problem = self.problem.with_offset if grid.has_offset else self.problem
        compiled = functools.partial(spectral_program, problem, digits is not None)
        closed_forms = map(spectral.forms_for(problem).closed_form, formulas)
        return [closed_values(closed, grid, digits, compiled) for closed in closed_forms]

    def closed_form(self, question: Question) -> sp.Expr:
        from symboot.theory.ridge.spectral_explicit import explicit

        return explicit(self.problem, question.formula, question.model.fixed)

    def _series(self, moving: bool = False) -> type[SeriesEngine]:
        if moving:
            raise UnsupportedError(
                "with a covariance or an offset, ridge has series only as alpha -> inf with all else held;"
                " try evaluate, which also takes the limit lam = 0"
            )
        from symboot.theory.series.spectral_ridge import SpectralRidgeSeries

        return SpectralRidgeSeries


class FixedPoints(Engine):
    """Any convex loss, by quadrature; and by series if the loss is the labels' likelihood."""

    is_exact = False

    def _require(self, view: View, formula: sp.Expr) -> None:
        if view is View.CLOSED_FORM:
            self._refuse_closed_form()
        elif view is View.SERIES:
            resolve(formula, self._series().supports, f"the series of {self.problem}")
        else:
            self.accuracy(formula)

    def accuracy(self, formula: sp.Expr) -> float:
        from symboot.engines.formula import compiled_formula

        return compiled_formula(self.problem, formula).tolerance

    @exclusive
    def values(self, formulas: Sequence[sp.Expr], grid: Grid, digits: int | None) -> list[Column]:
        from symboot.engines.precision import solved_values

        return solved_values(self.problem, formulas, grid, digits)

    def closed_form(self, question: Question) -> sp.Expr:
        self._refuse_closed_form()

    def _refuse_closed_form(self) -> NoReturn:
        raise UnsupportedError(f"only ridge has closed forms; for {self.problem}, try evaluate or simulate")

    def _series(self, moving: bool = False) -> type[SeriesEngine]:
        if not self.problem.has_series and self.problem.plain.has_series and not self.problem.second:
            raise UnsupportedError(
                "at an offset, series exist for ridge, and for poisson with an intercept;"
                f" for {self.problem}, set offset = 0, or try evaluate or simulate"
            )
        if not self.problem.has_series:
            raise UnsupportedError(
                f"series exist for ridge, logistic and poisson; for {self.problem}, try evaluate or simulate"
            )
        from symboot.theory.series.scaled import ScaledPenalty
        from symboot.theory.series.smooth import SmoothSeries

        return ScaledPenalty if moving else SmoothSeries


@functools.lru_cache(maxsize=64)
def engine_for(problem: Problem) -> Engine:
    if problem.second or problem.plain != PROBLEMS["ridge"]:
        return FixedPoints(problem)
    return ClosedForms(problem) if problem.is_isotropic and not problem.has_offset else SpectralRidge(problem)
