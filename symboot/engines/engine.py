"""What an engine is: the theory of one problem, which says itself what it can answer and how accurately."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import TYPE_CHECKING, ClassVar

import sympy as sp

from symboot.errors import UnsupportedError
from symboot.language.question import Question
from symboot.problem.calculus import searched
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.problem.parameters import Domain
from symboot.problem.problem import Problem
from symboot.theory.ridge.compact import Unknowns
from symboot.theory.series.engine import SeriesEngine
from symboot.theory.series.expansion import Expansion

if TYPE_CHECKING:  # NumPy, which a table does without
    from symboot.problem.grid import Column, Failures, Grid


class View(Enum):
    """What the theory can give, by its letter in the table of views."""

    CLOSED_FORM = "C"
    SERIES = "S"
    NUMBER = "N"


class Engine(ABC):
    is_exact: ClassVar[bool] = False
    """Whether every number is from a closed form, and so is cheap at any precision."""
    has_proofs: ClassVar[bool] = False
    """Whether the formulas that have closed forms can be proved on a region."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def refusal(self, view: View, formula: sp.Expr) -> str | None:
        """Why the formula has no such view; None if it has."""
        try:
            self._require(view, formula)
        except UnsupportedError as error:
            return str(error)
        return None

    def has_closed_forms(self, *formulas: sp.Expr) -> bool:
        return self.has_proofs and not any(self.refusal(View.CLOSED_FORM, formula) for formula in formulas)

    @abstractmethod
    def _require(self, view: View, formula: sp.Expr) -> None: ...

    def in_roots(self, formula: sp.Expr) -> sp.Expr:
        """The closed form as proofs take it, in the parts of each fit's root."""
        raise UnsupportedError(f"{self.problem} has no closed forms")

    @abstractmethod
    def accuracy(self, formula: sp.Expr) -> float:
        """The relative error that a float may have."""

    def digits(self, formulas: Sequence[sp.Expr]) -> int:
        """How many digits of these formulas' floats are right."""
        return min(int(-math.log10(self.accuracy(formula))) for formula in formulas)

    @abstractmethod
    def values(
        self, formulas: Sequence[sp.Expr], grid: Grid, digits: int | None, failures: Failures = None
    ) -> list[Column]:
        """For each formula, its values at the points of the grid. No formula may await a search."""

    def rough_values(self, formula: sp.Expr, grid: Grid, failures: Failures) -> Column:
        """Values whose signs are sure, at no more cost than that takes."""
        return self.values([formula], grid, None, failures)[0]

    @abstractmethod
    def closed_form(self, question: Question, unknowns: Unknowns = Unknowns.WRITTEN_OUT) -> sp.Expr: ...

    @abstractmethod
    def _series(self, question: Question, limit: Limit) -> type[SeriesEngine]:
        """For a formula without a search."""

    def _any_series(self, question: Question, limit: Limit) -> type[SeriesEngine]:
        if not searched(question.formula):
            return self._series(question, limit)
        from symboot.theory.series.searches import SearchSeries

        return SearchSeries.over(self._any_series)

    def expansion(
        self, question: Question, over: Mapping[sp.Expr, Domain] | None = None, limit: Limit = LARGE_ALPHA
    ) -> Expansion:
        """The lazy expansion at the `limit`; `over` narrows parameters, to settle signs."""
        kind = self._any_series(question, limit)
        return Expansion(
            kind, self.problem, question.formula, question.model.fixed, question.bounds(over), limit
        )
