"""From the parameter values that users give to a checked grid of points."""

from collections.abc import Mapping, Sequence

import sympy as sp

from symboot.errors import InputError
from symboot.language.space import Space, shared_model
from symboot.language.values import Values, named, numeric, untangled, with_declared
from symboot.problem.grid import Grid
from symboot.problem.parameters import REAL, Point, substitute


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
