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
from symboot.problem.grid import Grid
from symboot.problem.operations import at
from symboot.support.record import Record


def minimize(
    quantity: Question, over: str | sp.Symbol, between: Between, parameters: Mapping[str, Values]
) -> tuple[Grid, Record]:
    """The grid of the other parameters, and on it the best `over` with the `value` there."""
    if not isinstance(over, str | sp.Symbol):
        raise InputError(
            f"over must name one parameter, such as 'lam', not {over!r}; minimise over each in turn"
        )
    # A value given as an expression may follow the parameter that varies, and is then set inside the search.
    tied = {name: x for name, x in parameters.items() if isinstance(x, str | sp.Expr)}
    quantity = quantity.fixing(tied)
    model, symbols = quantity.model, {symbol.name: symbol for symbol in quantity.domains}
    free = named({name: x for name, x in parameters.items() if name not in tied}, symbols, {})
    (variable,) = (symbols[name] for name in named({over: None}, symbols, {}))
    if variable.name in (*free, *model.fixed):
        raise InputError(f"{variable} is to be found, so it cannot be set")
    following = {symbols[name]: x for name, x in model.fixed.items() if x.has(variable)}
    steady = model.with_fixed({name: x for name, x in model.fixed.items() if not x.has(variable)})
    inner = Question(steady, at(model.problem, quantity.formula, following))
    least = dataclasses.replace(inner.min(variable, between).formula.atom, may_tie=True)
    both = [Question(steady, search.symbol) for search in (least.place, least)]
    grid = grid_for(both, free)
    found = (np.reshape(x, grid.shape) if grid.shape else x.item() for x in values_on(both, grid))
    return grid, Record(dict(zip((variable.name, "value"), found, strict=True)))
