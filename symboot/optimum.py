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
WIDEST_RANGE = (1e-5, 1e5)
PER_DECADE = 4
MOST_DIPS = 3
FLAT = 1e-7  # values this close, relative to the curve's size, cannot be ranked


def minimize(
    quantity: Quantity, over: str, between: Any, parameters: Mapping[str, Any]
) -> tuple[Grid, Record]:
    """The grid of the other parameters, and on it the best `over` with the `value` there."""
    names = {symbol.name: quantity.domains[symbol] for symbol in quantity.parameters}
    (over,) = settings.named({over: None}, names, quantity.model.fixed)
    given = settings.named(parameters, [symbol.name for symbol in quantity.domains], {})
    if over in given:
        raise InputError(f"{over} is to be found, so it cannot be set")
    # A value given as an expression may follow the parameter that varies, so it is fixed in the model.
    tied = {name: x for name, x in given.items() if isinstance(x, str | sp.Expr)}
    free = {name: x for name, x in given.items() if name not in tied}
    quantity = quantity.fixing(tied)
    grid, ends = grid_for([quantity], free | {over: 1}), _checked(over, between)
    rows = []
    for index in track(range(grid.size), grid.size, "minimising"):
        point = {name: x for name, x in grid.exact_point(index).items() if name in free}
        rows.append(_Curve(quantity, over, names[over], point).minimum(ends))
    return grid, Record.of_rows(rows, grid.shape)


def _checked(over: str, between: Any) -> list[float] | None:
    if between is None:
        return None
    ends = [] if isinstance(between, str) or np.ndim(between) != 1 else list(between)
    ends = [float(settings.symbolic(over, end, ())) for end in ends]
    if len(ends) != 2 or not 0 < ends[0] < ends[1]:
        raise InputError(
            f"the range of {over} must be two positive numbers, the smaller first, not {between}"
        )
    return ends


class _Curve:
    """The quantity as a function of one parameter."""

    def __init__(self, quantity: Quantity, over: str, domain: Domain, point: Point) -> None:
        self.quantity, self.over, self.domain, self.point = quantity, over, domain, point
        self._bottoms: set[float] = set()
        self._failure: Exception = NoAnswerError(f"{quantity} is infinite for every {over}")

    def at(self, x: float, size: float = 0.0) -> float:
        """Right relative to `size` if the value is smaller, as near a zero; infinite if there is no value."""
        offset = exact(float(f"{2 * size:.1g}"))
        try:
            return float((self.quantity + offset).evaluate(**self.point, **{self.over: x}) - float(offset))
        except NoAnswerError as error:
            self._failure = error
            return math.inf

    def minimum(self, ends: list[float] | None) -> dict[str, float]:
        low, high = ends or (FIRST_RANGE[0], min(FIRST_RANGE[1], self.domain.high))
        scan = np.geomspace(low, high, max(9, math.ceil(PER_DECADE * math.log10(high / low)) + 1))
        sizes = [abs(value) for value in map(self.at, scan[[1, len(scan) // 2]]) if math.isfinite(value)]
        size = max(sizes, default=0.0)
        curve = {x: self.at(x, size) for x in scan.tolist()}
        if min(curve.values()) == math.inf:
            raise self._failure
        self._refine(curve, size)
        while ends is None and (further := self._further(curve, size)):
            curve |= {x: self.at(x, size) for x in further}
            self._refine(curve, size)
        best = min(curve, key=curve.__getitem__)
        if ends is None and (edge := self._edge(curve, size)) is not None and edge != self.domain.high:
            return self._beyond(edge, curve)
        value = self.at(best)
        return {self.over: best, "value": value if value < math.inf else curve[best]}

    def _refine(self, curve: dict[float, float], size: float) -> None:
        """Add the bottom of each of the lowest dips, since a sharp one may hide between two points."""
        scan = np.array(sorted(curve))
        values = np.array([curve[x] for x in scan.tolist()])
        padded = np.concatenate([[math.inf], values, [math.inf]])
        dips = np.flatnonzero((values < padded[:-2]) & (values <= padded[2:]))
        for i in sorted(dips, key=values.__getitem__)[:MOST_DIPS]:
            near = slice(max(i - 1, 0), i + 2)
            if np.ptp(values[near]) > FLAT * size and scan[i] not in self._bottoms:
                local = max(float(abs(values[near])[np.isfinite(values[near])].max()), size / 1000)
                x = argmin(lambda x, local=local: self.at(x, local), scan[near], values[near])  # type: ignore[misc]
                curve[x] = self.at(x, local)
                self._bottoms.add(x)

    @staticmethod
    def _edge(curve: dict[float, float], size: float) -> float | None:
        """An end of the scan that is as low as anything on it."""
        lowest = min(curve.values()) + FLAT * size
        return next((x for x in (min(curve), max(curve)) if curve[x] <= lowest), None)

    def _further(self, curve: dict[float, float], size: float) -> list[float]:
        """One more decade, past an end towards which the curve falls."""
        edge = self._edge(curve, size)
        if edge is None:
            return []
        steps = np.arange(1, PER_DECADE + 1) / PER_DECADE * (1 if edge == max(curve) else -1)
        further = (edge * 10.0**steps).tolist()
        within = self.domain.holds(further[-1]) and WIDEST_RANGE[0] / 2 < further[-1] < 2 * WIDEST_RANGE[1]
        return further if within else []

    def _beyond(self, edge: float, curve: dict[float, float]) -> dict[str, float]:
        if edge == min(curve) and self.domain.holds(0) and (value := self.at(0)) <= curve[edge]:
            return {self.over: 0.0, "value": value}
        raise NoAnswerError(
            f"{self.quantity} keeps falling or levels off, as far as {self.over} = {edge:.0e}; bound the search"
            f" with between=(FROM, TO), or --over {self.over}=FROM:TO"
        )
