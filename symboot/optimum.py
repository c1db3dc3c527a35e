"""The value of a parameter, usually λ, that minimises a quantity."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from symboot import settings
from symboot.errors import InputError, NoAnswerError
from symboot.evaluation import grid_for
from symboot.numeric.minimise import argmin
from symboot.problem.grid import Grid
from symboot.problem.parameters import Domain, Point, exact
from symboot.progress import track
from symboot.quantity import Quantity
from symboot.record import Record

FIRST_RANGE = (1e-2, 1e2)
WIDEST_RANGE = (1e-8, 1e8)
PER_DECADE = 4


def minimize(
    quantity: Quantity, over: str, between: Any, parameters: Mapping[str, Any]
) -> tuple[Grid, Record]:
    """The grid of the other parameters, and on it the best `over` with the `value` there."""
    names = {symbol.name: quantity.domains[symbol] for symbol in quantity.parameters}
    (over,) = settings.named({over: None}, names, quantity.model.fixed)
    if over in settings.named(parameters, [symbol.name for symbol in quantity.domains], {}):
        raise InputError(f"{over} is to be found, so it cannot be set")
    derived = {name: x for name, x in parameters.items() if isinstance(x, str | sp.Expr)}
    quantity = quantity.fixing(derived)
    grid = grid_for([quantity], {**{n: x for n, x in parameters.items() if n not in derived}, over: 1})
    rows = []
    for index in track(range(grid.size), grid.size, "minimising"):
        point = {
            n: x for n, x in grid.exact_point(index).items() if n != over and n in names and n not in derived
        }
        rows.append(_minimum(quantity, over, names[over], between, point))
    return grid, Record.of_rows(rows, grid.shape)


def _minimum(quantity: Quantity, over: str, domain: Domain, between: Any, point: Point) -> dict[str, float]:
    def at(x: Any, offset: Any = 0) -> Any:
        return (quantity + offset).evaluate(**point, **{over: x})

    low, high = _range(over, domain, between)
    scan = np.geomspace(low, high, max(9, math.ceil(PER_DECADE * math.log10(high / low)) + 1))
    values = at(scan)
    if np.ptp(values) == 0 or not np.isfinite(values).any():
        raise NoAnswerError(f"{quantity} does not change with {over} here, so it has no minimum")
    while between is None and (edge := int(np.argmin(values))) in (0, len(scan) - 1):
        beyond = scan[edge] * 10.0 ** (np.arange(1, PER_DECADE + 1) / PER_DECADE * (1 if edge else -1))
        if not domain.holds(beyond[-1]):
            break
        if not WIDEST_RANGE[0] <= beyond[-1] <= WIDEST_RANGE[1] or (
            edge == 0
            and scan[0] < 2e-4
            and _at_zero(at) <= values[0]
            and np.ptp(values[:3]) < 1e-2 * abs(values[0])
        ):
            if edge == 0 and _at_zero(at) <= values[0]:
                return {over: 0.0, "value": at(0)}
            raise NoAnswerError(
                f"{quantity} keeps falling as {over} -> {'inf' if edge else 0}; bound {over} with `between`"
            )
        scan, values = np.append(scan, beyond), np.append(values, at(beyond))
        scan, values = np.sort(scan), values[np.argsort(scan)]

    # The minimum may be a zero, which has no relative accuracy; an offset asks for absolute accuracy instead.
    nearby = abs(values[max(np.argmin(values) - 1, 0) :][:3])
    offset = exact(float(f"{2 * nearby[np.isfinite(nearby)].max():.2g}"))
    best = argmin(lambda x: at(x, offset), scan, values + float(offset))
    try:
        return {over: best, "value": at(best)}
    except NoAnswerError:
        return {over: best, "value": at(best, offset) - float(offset)}


def _at_zero(at: Any) -> float:
    try:
        return float(at(0))
    except (NoAnswerError, InputError):
        return math.inf


def _range(over: str, domain: Domain, between: Any) -> tuple[float, float]:
    if between is None:
        return FIRST_RANGE[0], min(FIRST_RANGE[1], domain.high)
    ends = [] if isinstance(between, str) or np.ndim(between) != 1 else list(between)
    ends = [float(settings.symbolic(over, end, ())) for end in ends]
    if len(ends) != 2 or not 0 < ends[0] < ends[1]:
        raise InputError(
            f"the range of {over} must be two positive numbers, the smaller first, not {between}"
        )
    return ends[0], ends[1]
