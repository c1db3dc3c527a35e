"""The numbers of a truncated series, to draw beside the exact curve."""

from collections.abc import Mapping

import numpy as np
import sympy as sp

from symboot.engines import cases
from symboot.errors import InputError
from symboot.language.moving import limit_from
from symboot.language.question import Question
from symboot.problem.grid import Grid
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.problem.parameters import substitute
from symboot.support import display
from symboot.theory.series.cases import SeriesCases


def _series_label(limit: Limit, order: int) -> str:
    base, power = limit.power(order)
    shown = display.bracketed(base, display.latex)
    where = "" if limit == LARGE_ALPHA else f" as ${limit.latex()}$"
    return f"series through ${shown}^{{{power}}}${where}"


def partial_sums(quantity: Question, order: int, typed: str | None, grid: Grid) -> tuple[str, list[float]]:
    """The legend of the series, and its values: each in its own case, and NaN on the wrong side of the limit."""
    limit = limit_from(typed, quantity)
    if unset := sorted(s.name for s in limit.point.free_symbols if s.name not in grid.floats):
        raise InputError(f"the limit {limit} needs a value for {unset[0]}")
    points = [grid.exact_point(index) for index in range(grid.size)]
    free = {symbol.name for symbol in quantity.parameters} - {limit.variable.name}
    held = {name: x for name, x in points[0].items() if name in free and isinstance(grid.floats[name], float)}
    series = cases.series(quantity.fixing(held), {}, limit, order)
    sums = {
        conditions: _with_decimals(case.removeO())
        for conditions, case in (series.cases if isinstance(series, SeriesCases) else {(): series}).items()
    }

    def value(point: Mapping[str, sp.Expr]) -> float:
        if limit.side and substitute(limit.small, point).is_negative:
            return np.nan
        expr = next((sums[case] for case in sums if all(substitute(each, point) for each in case)), sp.nan)
        number = substitute(expr, point).evalf()
        return float(number) if number.is_real else np.nan

    return _series_label(limit, order), list(map(value, points))


def _with_decimals(expr: sp.Expr) -> sp.Expr:
    return expr.xreplace({f: f.evalf(30) for f in expr.atoms(sp.Function) if not f.free_symbols})
