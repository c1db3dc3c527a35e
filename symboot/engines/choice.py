"""The engines, and which of them answers for a problem."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn

import sympy as sp

from symboot.engines.engine import Engine, View
from symboot.errors import UnsupportedError
from symboot.language.question import Question
from symboot.language.region import Region
from symboot.language.setup import Setup
from symboot.problem.atoms import resolve
from symboot.problem.calculus import (
    ENGINES_ORDER,
    At,
    Operator,
    awaited,
    operators_in,
    order_of,
    searched,
    with_operands,
)
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.problem.parameters import rho
from symboot.problem.problem import PROBLEMS, Problem
from symboot.support.exclusive import exclusive
from symboot.theory.ridge import overlaps, spectral_forms
from symboot.theory.ridge.compact import Unknowns
from symboot.theory.series.engine import SeriesEngine
from symboot.theory.series.ridge import RidgeSeries

if TYPE_CHECKING:  # NumPy, which a table does without
    from symboot.problem.grid import Column, Failures, Grid

# The relative error of a formula with an optimum or a root, without and with a second fit.
SEARCHED = (5e-7, 5e-4)


class ClosedForms(Engine):
    """Ridge regression. Every view comes from the closed form."""

    is_exact = has_proofs = True

    def _require(self, view: View, formula: sp.Expr) -> None:
        self.in_roots(formula)

    def in_roots(self, formula: sp.Expr) -> sp.Expr:
        return overlaps.closed_form(formula, self.problem.linear_part)

    def accuracy(self, formula: sp.Expr) -> float:
        from symboot.theory.ridge.numbers import TOLERANCE

        return TOLERANCE

    @exclusive
    def values(
        self, formulas: Sequence[sp.Expr], grid: Grid, digits: int | None, failures: Failures = None
    ) -> list[Column]:
        from symboot.theory.ridge.numbers import closed_values

        return [closed_values(self.in_roots(formula), grid, digits, failures) for formula in formulas]

    def closed_form(self, question: Question, unknowns: Unknowns = Unknowns.WRITTEN_OUT) -> sp.Expr:
        from symboot.theory.ridge.explicit import explicit

        formula = question.formula
        if searched(formula):
            from symboot.engines.optima import without_searches

            if (settled := without_searches(formula, Region.of(question, {}))) is None:
                raise UnsupportedError(
                    f"no closed form of {searched(formula)[0]} was found; try evaluate or series"
                )
            formula = settled[0]
        return explicit(
            formula,
            tuple(question.model.fixed.items()),
            question.bounds(),
            unknowns,
            self.problem.linear_part,
        )

    def _series(self, question: Question, limit: Limit) -> type[SeriesEngine]:
        if operators_in(question.formula) and limit == LARGE_ALPHA and self._is_long(question.formula):
            from symboot.theory.series.scaled import RidgeByTerms

            return RidgeByTerms
        if not question.moves_in(limit):
            return RidgeSeries
        from symboot.theory.series.ridge_limit import RidgeLimit

        return RidgeLimit

    def _is_long(self, formula: sp.Expr) -> bool:
        return order_of(formula) > ENGINES_ORDER or self.refusal(View.CLOSED_FORM, formula) is not None


class FixedPoints(Engine):
    """Any convex loss, by quadrature; and by series if the loss is the labels' likelihood."""

    def _require(self, view: View, formula: sp.Expr) -> None:
        if view is View.CLOSED_FORM:
            self._refuse_closed_form()
        elif view is View.SERIES:
            kind = self._series(Question(Setup(self.problem, {}), formula), LARGE_ALPHA)
            resolve(formula, kind.supports, f"the series of {self.problem}")
        else:
            self.accuracy(formula)

    def accuracy(self, formula: sp.Expr) -> float:
        from symboot.engines.formula import compiled_formula

        if not awaited(formula):
            return compiled_formula(self.problem, formula, False).tolerance
        inner = sp.Add(*{atom.symbol for atom in with_operands(formula) if not isinstance(atom, Operator)})
        return SEARCHED[compiled_formula(self.problem, inner, False).has_second_fit]

    @exclusive
    def values(
        self, formulas: Sequence[sp.Expr], grid: Grid, digits: int | None, failures: Failures = None
    ) -> list[Column]:
        from symboot.engines.precision import solved_values

        return solved_values(self.problem, formulas, grid, digits, failures)

    @exclusive
    def rough_values(self, formula: sp.Expr, grid: Grid, failures: Failures) -> Column:
        from symboot.engines.precision import solved_values

        return solved_values(self.problem, [formula], grid, None, failures, is_rough=True)[0]

    def closed_form(self, question: Question, unknowns: Unknowns = Unknowns.WRITTEN_OUT) -> sp.Expr:
        self._refuse_closed_form()

    def _refuse_closed_form(self) -> NoReturn:
        self._require_variance()
        raise UnsupportedError(
            "only ridge has closed forms, and the square loss with other built-in"
            " labels if there is no covariance or offset;"
            f" for {self.problem}, try evaluate or simulate"
        )

    def _require_variance(self) -> None:
        if (index := self.problem.labels.tail_index) and replace(
            self.problem, has_light_tail=True
        ).linear_part:
            raise UnsupportedError(
                f"{self.problem.labels.name} labels have closed forms and series only where they have a variance;"
                f" fix {index} above 2, or try evaluate"
            )

    def _series(self, question: Question, limit: Limit) -> type[SeriesEngine]:
        self._require_variance()
        if not self.problem.has_series and self.problem.plain.has_series and not self.problem.second:
            raise UnsupportedError(
                "at an offset, series exist for ridge, and for poisson with an intercept;"
                f" for {self.problem}, set offset = 0, or try evaluate or simulate"
            )
        if not self.problem.has_series:
            raise UnsupportedError(
                f"series exist for ridge, logistic and poisson, and for the closed forms of the square loss;"
                f" for {self.problem}, try evaluate or simulate"
            )
        from symboot.theory.series.scaled import ScaledPenalty
        from symboot.theory.series.smooth import SmoothSeries

        return SmoothSeries if _is_plain(question, limit) else ScaledPenalty


class SpectralRidge(Engine):
    """Ridge regression with a covariance or an offset, from closed forms in means that no proof knows."""

    def _require(self, view: View, formula: sp.Expr) -> None:
        if view is View.CLOSED_FORM or not operators_in(formula):
            self.in_roots(formula)

    def in_roots(self, formula: sp.Expr) -> sp.Expr:
        return spectral_forms.forms_for(self.problem).closed_form(formula)

    def accuracy(self, formula: sp.Expr) -> float:
        from symboot.theory.ridge.numbers import TOLERANCE

        return SEARCHED[0] if awaited(formula) else TOLERANCE

    @exclusive
    def values(
        self, formulas: Sequence[sp.Expr], grid: Grid, digits: int | None, failures: Failures = None
    ) -> list[Column]:
        from symboot.theory.ridge.numbers import closed_values
        from symboot.theory.ridge.spectral_numbers import spectral_program

        compiled = functools.partial(spectral_program, self.problem, digits is not None)
        return [
            closed_values(self.in_roots(formula), grid, digits, failures, compiled) for formula in formulas
        ]

    def closed_form(self, question: Question, unknowns: Unknowns = Unknowns.WRITTEN_OUT) -> sp.Expr:
        from symboot.theory.ridge.spectral_explicit import explicit

        if unknowns is Unknowns.PAPER:
            raise UnsupportedError("the paper has no covariance and no offset, so drop `paper`")
        return explicit(self.problem, question.formula, question.model.fixed)

    def _series(self, question: Question, limit: Limit) -> type[SeriesEngine]:
        from symboot.theory.series.scaled import SpectralRidgeByTerms

        return SpectralRidgeByTerms.plain if _is_plain(question, limit) else SpectralRidgeByTerms


class SquareLoss(Engine):
    """The square loss with other labels. It is ridge but for a few atoms, whose formulas go to the fixed points."""

    has_proofs = True

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._closed, self._solved = ClosedForms(problem), FixedPoints(problem)

    def _for(self, formula: sp.Expr) -> Engine:
        leaves = (
            atom.symbol
            for atom in with_operands(formula)
            if not isinstance(atom, Operator)
            or (isinstance(atom, At) and rho in atom.varied and not awaited(atom.symbol))
        )
        return self._closed if self._closed.has_closed_forms(*leaves) else self._solved

    def _require(self, view: View, formula: sp.Expr) -> None:
        (self._for(formula) if view is View.NUMBER else self._closed)._require(view, formula)

    def in_roots(self, formula: sp.Expr) -> sp.Expr:
        return self._closed.in_roots(formula)

    def accuracy(self, formula: sp.Expr) -> float:
        return (self._solved if awaited(formula) else self._for(formula)).accuracy(formula)

    def values(
        self, formulas: Sequence[sp.Expr], grid: Grid, digits: int | None, failures: Failures = None
    ) -> list[Column]:
        found: dict[sp.Expr, Column] = {}
        for engine in (self._closed, self._solved):
            if own := [formula for formula in formulas if self._for(formula) is engine]:
                found |= zip(own, engine.values(own, grid, digits, failures), strict=True)
        return [found[formula] for formula in formulas]

    def rough_values(self, formula: sp.Expr, grid: Grid, failures: Failures) -> Column:
        return self._for(formula).rough_values(formula, grid, failures)

    def closed_form(self, question: Question, unknowns: Unknowns = Unknowns.WRITTEN_OUT) -> sp.Expr:
        if unknowns is Unknowns.PAPER:
            raise UnsupportedError("the paper's closed forms are for Gaussian labels, so drop `paper`")
        return self._closed.closed_form(question, unknowns)

    def _series(self, question: Question, limit: Limit) -> type[SeriesEngine]:
        return self._closed._series(question, limit)


def _is_plain(question: Question, limit: Limit) -> bool:
    """Whether its series needs no taking apart, term by term."""
    return not (
        question.moves_in(limit) or operators_in(question.formula) or question.model.fixed.get("rho") == 0
    )


@functools.lru_cache(maxsize=64)
def engine_for(problem: Problem) -> Engine:
    if problem.linear_part:
        return SquareLoss(problem)
    if problem.second or problem.plain != PROBLEMS["ridge"]:
        return FixedPoints(problem)
    return ClosedForms(problem) if problem.is_isotropic and not problem.has_offset else SpectralRidge(problem)
