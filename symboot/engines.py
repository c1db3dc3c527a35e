"""Which engine gives which view of which problem. Engines are imported only when they are chosen."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sympy as sp

from symboot.errors import UnsupportedError
from symboot.exclusive import exclusive
from symboot.problem.problem import PROBLEMS, Problem

if TYPE_CHECKING:
    from symboot.problem.grid import Grid
    from symboot.series.engine import SeriesEngine

RIDGE = PROBLEMS["ridge"]


def require_closed_form(problem: Problem) -> None:
    if problem != RIDGE:
        raise UnsupportedError(f"only ridge has closed forms; for {problem}, try evaluate or simulate")


def series_engine(problem: Problem) -> "type[SeriesEngine]":
    if problem == RIDGE:
        from symboot.series.ridge import RidgeSeries

        return RidgeSeries
    if problem.is_likelihood:
        from symboot.series.smooth import SmoothSeries

        return SmoothSeries
    raise UnsupportedError(
        f"series exist for ridge, logistic and poisson; for {problem}, try evaluate or simulate"
    )


def promised_digits(problem: Problem, formulas: Sequence[sp.Expr]) -> int:
    """How many digits of a float are worth showing."""
    if problem == RIDGE:
        return 12
    from symboot.numeric.formula import compiled_formula

    return min(int(-math.log10(compiled_formula(problem, formula).tolerance)) for formula in formulas)


@exclusive
def numbers(problem: Problem, formulas: Sequence[sp.Expr], grid: "Grid", digits: int | None) -> list[Any]:
    """For each formula, a flat array of its values on the grid."""
    if problem != RIDGE:
        from symboot.numeric import precision

        return precision.values_on(problem, formulas, grid, digits)
    from symboot.closed_form.numbers import values_on
    from symboot.closed_form.overlaps import closed_form

    return [values_on(closed_form(formula), grid, digits) for formula in formulas]
