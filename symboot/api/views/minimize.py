"""`argmin` and `min` together, in numbers."""

import dataclasses
from collections.abc import Mapping

import numpy as np
import sympy as sp

from symboot.api.views.evaluation import values_on
from symboot.errors import InputError
from symboot.language.points import grid_for
from symboot.language.question import Between, Question
from symboot.language.values import Values, named
from symboot.problem.calculus import at
from symboot.problem.grid import Grid
from symboot.support.record import Record


def minimize(
    quantity: Question, over: str | sp.Symbol, between: Between, parameters: Mapping[str, Values]
) -> tuple[Grid, Record]:
    """The grid of the other parameters, and on it the best `over` with the `value` there."""
    variable = quantity.variable(over)
    given = named(parameters, [symbol.name for symbol in quantity.domains], {})
    if variable.name in (*given, *quantity.model.fixed):
        raise InputError(f"{variable} is to be found, so it cannot be set")
    # A value given as an expression may follow the parameter that varies, and is then set inside the search.
    tied = {name: x for name, x in given.items() if isinstance(x, str | sp.Expr)}
    quantity = quantity.fixing(tied)
    model, symbols = quantity.model, {symbol.name: symbol for symbol in quantity.domains}
    following = {symbols[name]: x for name, x in model.fixed.items() if x.has(variable)}
    steady = model.with_fixed({name: x for name, x in model.fixed.items() if not x.has(variable)})
    inner = Question(steady, at(model.problem, quantity.formula, following))
    least = dataclasses.replace(inner.min(variable, between).formula.atom, may_tie=True)
    both = [Question(steady, search.symbol) for search in (least.place, least)]
    grid = grid_for(both, {name: x for name, x in given.items() if name not in tied})
    found = (np.reshape(x, grid.shape) if grid.shape else x.item() for x in values_on(both, grid))
    return grid, Record(dict(zip((variable.name, "value"), found, strict=True)))
