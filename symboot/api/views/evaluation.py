"""From quantities and the parameter values that users give, to a checked grid of points and its numbers."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import sympy as sp

from symboot import engines
from symboot.api.quantity import shared_model
from symboot.errors import InputError
from symboot.language.values import named, numeric, untangled
from symboot.problem.grid import Grid
from symboot.problem.parameters import REAL, Point, substitute

if TYPE_CHECKING:
    from symboot.api.quantity import Quantity

MAX_DIGITS = 1000


def grid_for(quantities: Sequence[Quantity], parameters: Mapping[str, Any]) -> Grid:
    """The points that `parameters` describe, with the model's fixed values and the defaults filled in."""
    fixed = shared_model(quantities).fixed
    symbols = {symbol: domain for q in quantities for symbol, domain in q.domains.items()}
    domains = {symbol.name: domain for symbol, domain in symbols.items()}
    given = named(parameters, domains, fixed)
    values = {**fixed, **{name: numeric(name, value, symbols) for name, value in given.items()}}
    derived: Point = {name: x for name, x in values.items() if isinstance(x, sp.Expr) and x.free_symbols}
    needed = [symbol for q in quantities for symbol in q.parameters]
    if derived:
        derived = untangled(derived)
        values |= derived
        needed += [symbol for value in derived.values() for symbol in value.free_symbols]
    unset = {s.name: domains.get(s.name, REAL).default for s in needed if s.name not in values}
    if missing := [name for name, default in unset.items() if default is None]:
        raise InputError(f"a number needs a value for {' and '.join(missing)}, as in {missing[0]}=0.5")
    grid = Grid(values | unset, domains)
    for meaning, expr, domain in (constraint for q in quantities for constraint in q.constraints):
        grid.require(meaning, substitute(expr, derived), domain)
    return grid


def evaluate(
    quantities: Sequence[Quantity], *, digits: int | None = None, resamples: Any = None, **parameters: Any
) -> list[Any]:
    """The values of several quantities of one model, which share their solves."""
    shared_model(quantities)
    quantities = [quantity.with_resamples(resamples) for quantity in quantities]
    grid = grid_for(quantities, parameters)
    columns = values_on(quantities, grid, digits)
    return [column.reshape(grid.shape) if grid.shape else column.item() for column in columns]


def values_on(quantities: Sequence[Quantity], grid: Grid, digits: int | None = None) -> list[Any]:
    whole = isinstance(digits, numbers.Integral) and not isinstance(digits, bool)
    if digits is not None and not (whole and 1 <= digits <= MAX_DIGITS):
        raise InputError(f"digits must be a whole number from 1 to {MAX_DIGITS}, not {digits}")
    return engines.numbers(quantities[0].model.problem, [q.formula for q in quantities], grid, digits)
