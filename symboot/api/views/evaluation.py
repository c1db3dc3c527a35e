"""From quantities and the parameter values that users give, to a checked grid of points and its numbers."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import overload

import mpmath
import sympy as sp

from symboot.api.views.sweeps import Sweep, Sweeps
from symboot.engines.choice import engine_for
from symboot.errors import InputError
from symboot.language.question import Question
from symboot.language.space import Space, shared_model
from symboot.language.values import Count, Scalar, Values, named, numeric, untangled, with_declared
from symboot.problem.grid import Column, Grid
from symboot.problem.parameters import REAL, Point, substitute

MAX_DIGITS = 1000


def grid_for(spaces: Sequence[Space], parameters: Mapping[str, Values]) -> Grid:
    """The points that `parameters` describe, with the model's fixed values and the defaults filled in."""
    fixed = shared_model(spaces).fixed
    symbols = {symbol: domain for space in spaces for symbol, domain in space.domains.items()}
    symbols = with_declared(symbols, {}, parameters)
    domains = {symbol.name: domain for symbol, domain in symbols.items()}
    given = named(parameters, domains, fixed)
    values = {**fixed, **{name: numeric(name, value, symbols) for name, value in given.items()}}
    derived: Point = {name: x for name, x in values.items() if isinstance(x, sp.Expr) and x.free_symbols}
    needed = [symbol for space in spaces for symbol in space.parameters]
    if derived:
        derived = untangled(derived)
        values |= derived
        needed += [symbol for value in derived.values() for symbol in value.free_symbols]
    unset = {s.name: domains.get(s.name, REAL).default for s in needed if s.name not in values}
    if missing := [name for name, default in unset.items() if default is None]:
        raise InputError(f"a number needs a value for {' and '.join(missing)}, as in {missing[0]}=0.5")
    grid = Grid(values | unset, domains)
    for meaning, expr, domain in dict.fromkeys(each for space in spaces for each in space.constraints):
        grid.require(meaning, substitute(expr, derived), domain)
    return grid


@overload
def evaluate(  # type: ignore[overload-overlap]
    quantities: Sequence[Question],
    *,
    digits: None = None,
    resamples: Count | None = None,
    **parameters: Scalar,
) -> Sweeps[float]: ...
@overload
def evaluate(
    quantities: Sequence[Question],
    *,
    digits: None = None,
    resamples: Count | None = None,
    **parameters: Values,
) -> Sweeps[Sweep]: ...
@overload
def evaluate(
    quantities: Sequence[Question], *, digits: int, resamples: Count | None = None, **parameters: Values
) -> Sweeps[mpmath.mpf]: ...
def evaluate(
    quantities: Sequence[Question],
    *,
    digits: int | None = None,
    resamples: Count | None = None,
    **parameters: Values,
) -> Sequence[float | Sweep | mpmath.mpf]:
    """The values of several `quantities` of one model, which share their solves; see `Quantity.evaluate`.

    >>> import symboot as sb
    >>> model = sb.Ridge(lam=0)
    >>> [round(x, 9) for x in sb.evaluate([model.var_true, model.var_jk], alpha=3)]
    [0.5, 0.75]
    """
    shared_model(quantities)
    questions = [quantity.with_resamples(resamples) for quantity in quantities]
    grid = grid_for(questions, parameters)
    return Sweeps(questions, grid, values_on(questions, grid, digits))


def columns_at(
    questions: Sequence[Question], parameters: Mapping[str, Values], digits: int | None = None
) -> list[Column]:
    """`evaluate` for names that must not pass for keywords, with flat arrays even at one point."""
    return values_on(questions, grid_for(questions, parameters), digits)


def values_on(questions: Sequence[Question], grid: Grid, digits: int | None = None) -> list[Column]:
    whole = isinstance(digits, numbers.Integral) and not isinstance(digits, bool)
    if digits is not None and not (whole and 1 <= digits <= MAX_DIGITS):
        raise InputError(f"digits must be a whole number from 1 to {MAX_DIGITS}, not {digits}")
    return engine_for(questions[0].model.problem).values([q.formula for q in questions], grid, digits)
