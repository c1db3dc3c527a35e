"""Which engine gives which view of which problem. Engines are imported only when they are chosen."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sympy as sp

from symboot.errors import UnsupportedError
from symboot.problem.problem import PROBLEMS, Problem
from symboot.support.exclusive import exclusive

if TYPE_CHECKING:
    from symboot.problem.grid import Grid
    from symboot.theory.series.engine import SeriesEngine

RIDGE = PROBLEMS["ridge"]


def require_closed_form(problem: Problem) -> None:
    if problem != RIDGE:
        raise UnsupportedError(f"only ridge has closed forms; for {problem}, try evaluate or simulate")


def series_engine(problem: Problem) -> "type[SeriesEngine]":
    if problem == RIDGE:
        from symboot.theory.series.ridge import RidgeSeries

        return RidgeSeries
    if problem.is_likelihood:
        from symboot.theory.series.smooth import SmoothSeries

        return SmoothSeries
    raise UnsupportedError(
        f"series exist for ridge, logistic and poisson; for {problem}, try evaluate or simulate"
    )


def promised_digits(problem: Problem, formulas: Sequence[sp.Expr]) -> int:
    """How many digits of a float are worth showing."""
    if problem == RIDGE:
        return 12
    from symboot.engines.formula import compiled_formula

    return min(int(-math.log10(compiled_formula(problem, formula).tolerance)) for formula in formulas)


@exclusive
def numbers(problem: Problem, formulas: Sequence[sp.Expr], grid: "Grid", digits: int | None) -> list[Any]:
    """For each formula, a flat array of its values on the grid."""
    if problem != RIDGE:
        from symboot.engines import precision

        return precision.solved_values(problem, formulas, grid, digits)
    from symboot.theory.ridge.numbers import closed_values
    from symboot.theory.ridge.overlaps import closed_form

    return [closed_values(closed_form(formula), grid, digits) for formula in formulas]
