"""The value of a parameter, usually λ, that minimises a quantity."""

import math
from collections.abc import Mapping

import numpy as np
import sympy as sp

from symboot.api.views.evaluation import grid_for
from symboot.api.views.minimize.curves import ExactCurve, SolvedCurve
from symboot.api.views.minimize.scan import zeros_to_approach
from symboot.api.views.minimize.search import MinimumSearch
from symboot.engines.choice import engine_for
from symboot.errors import InputError
from symboot.language.question import Question
from symboot.language.space import Space
from symboot.language.values import Values, named, symbolic
from symboot.problem.grid import Grid
from symboot.problem.parameters import Domain
from symboot.support.progress import track
from symboot.support.record import Record


def minimize(
    quantity: Question, over: str | sp.Symbol, between: object, parameters: Mapping[str, Values]
) -> tuple[Grid, Record]:
    """The grid of the other parameters, and on it the best `over` with the `value` there."""
    if not isinstance(over, str | sp.Symbol):
        raise InputError(
            f"over must name one parameter, such as 'lam', not {over!r}; minimise over each in turn"
        )
    names = {symbol.name: quantity.domains[symbol] for symbol in quantity.parameters}
    (over,) = named({over: None}, names, quantity.model.fixed)
    given = named(parameters, [symbol.name for symbol in quantity.domains], {})
    if over in given:
        raise InputError(f"{over} is to be found, so it cannot be set")
    # A value given as an expression may follow the parameter that varies, so it is fixed in the model.
    tied = {name: x for name, x in given.items() if isinstance(x, str | sp.Expr)}
    free = {name: x for name, x in given.items() if name not in tied}
    quantity, domain = quantity.fixing(tied), _narrowed(over, names[over], between)
    grid = _grid(quantity, over, free)
    curve = ExactCurve if engine_for(quantity.model.problem).is_exact else SolvedCurve
    rows = []
    for index in track(range(grid.size), grid.size, "minimising"):
        point = {name: x for name, x in grid.exact_point(index).items() if name != over}
        given = {name: point[name] for name in free}
        rows.append(
            MinimumSearch(curve(quantity, over, given), domain, zeros_to_approach(quantity, point)).minimum()
        )
    return grid, Record.of_rows(rows, grid.shape)


def _grid(quantity: Question, over: str, free: Mapping[str, Values]) -> Grid:
    """The parameters alone, with 1 in place of `over`, which need not meet the quantity's constraints."""
    model = quantity.model
    steady = {name: x for name, x in model.fixed.items() if over not in map(str, x.free_symbols)}
    return grid_for([Space(model.with_fixed(steady), *quantity.parameters)], {**free, over: 1})


def _narrowed(over: str, domain: Domain, between: object) -> Domain:
    if between is None:
        return domain
    ends = between.tolist() if isinstance(between, np.ndarray) else between
    if isinstance(ends, list | tuple | range | sp.Tuple) and len(ends) == 2:
        low, high = (symbolic(f"an end of the range of {over}", end, ()) for end in ends)
        if low.is_number and high.is_number and domain.low <= float(low) < float(high) <= domain.high:
            first, last = float(low), float(high)
            if math.isfinite(last - first):
                return Domain(first, last, domain.holds(first), domain.holds(last))
    raise InputError(
        f"the range of {over} must be two numbers, each {domain}, the smaller first, not {between!r}"
    )
