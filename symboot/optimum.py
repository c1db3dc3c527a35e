"""The value of a parameter, usually λ, that minimises a quantity."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from symboot import settings
from symboot.engines import RIDGE
from symboot.errors import InputError, NoAnswerError
from symboot.evaluation import grid_for
from symboot.numeric.minimise import argmin
from symboot.problem.grid import Grid
from symboot.problem.parameters import Domain, Point, exact
from symboot.progress import track
from symboot.quantity import Quantity
from symboot.record import Record

FIRST_RANGE = (1e-2, 1e2)
FARTHEST, FARTHEST_FOR_RIDGE = 1e5, 1e12  # from 1, as a factor
PER_DECADE = 4
MOST_DIPS = 3
WIDEST_TIE = 2  # a minimum that is uncertain by more than this factor is none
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
    """The quantity as a function of one parameter, measured from `base` and right relative to `size`.

    A minimum may be a zero, which has no relative accuracy, or a dip far smaller than the value itself.
    """

    def __init__(self, quantity: Quantity, over: str, domain: Domain, point: Point) -> None:
        self.quantity, self.over, self.domain, self.point = quantity, over, domain, point
        self.base, self.size = 0.0, 0.0
        self._is_ridge = quantity.model.problem == RIDGE
        self.values: dict[float, float] = {}
        self._bottoms: set[float] = set()
        self._failure: Exception = NoAnswerError(f"{quantity} is infinite for every {over}")

    def at(self, x: float, size: float) -> float:
        """Infinite if there is no value."""
        offset = exact(float(f"{2 * size:.1g}"))
        try:
            shifted = self.quantity + (offset - exact(self.base))
            return float(shifted.evaluate(**self.point, **{self.over: x}) - float(offset))
        except NoAnswerError as error:
            self._failure = error
            return math.inf

    def minimum(self, ends: list[float] | None) -> dict[str, float]:
        low, high = ends or (FIRST_RANGE[0], min(FIRST_RANGE[1], self.domain.high))
        scan = np.geomspace(low, high, max(9, math.ceil(PER_DECADE * math.log10(high / low)) + 1)).tolist()
        sizes = (abs(self.at(scan[i], 0.0)) for i in (1, len(scan) // 2))
        self.size = max(filter(math.isfinite, sizes), default=0.0)
        while scan:
            self.values |= {x: self.at(x, self.size) for x in scan}
            if min(self.values.values()) == math.inf:
                raise self._failure
            if len(self._lowest()) > 1 and self.base == 0:
                self._magnify()
            self._refine()
            scan = [] if ends else self._further()
        lowest = self._lowest()
        if lowest[-1] > WIDEST_TIE * lowest[0]:
            return self._flat(lowest)
        best = min(lowest, key=self.values.__getitem__)
        if ends is None and best in (min(self.values), max(self.values)) and best != self.domain.high:
            return self._beyond(best)
        return self._result(best)

    def _result(self, x: float) -> dict[str, float]:
        measured = self.base + self.values.get(x, math.inf)
        self.base = 0.0
        value = self.at(x, 0.0)
        return {self.over: x, "value": value if value < math.inf else measured}

    def _lowest(self) -> list[float]:
        """The points that cannot be told from the lowest."""
        least = min(self.values.values())
        return sorted(
            x for x, value in self.values.items() if value <= least + FLAT * (self.size + abs(least))
        )

    def _magnify(self) -> None:
        """Measure from the lowest value, as finely as the engine can at little cost."""
        self.base = min(self.values.values())
        self.size = max(abs(self.base), FLAT * self.size) * (1e-25 if self._is_ridge else 3e-5)
        self.values = {x: self.at(x, self.size) for x in self.values}

    def _refine(self) -> None:
        """Add the bottom of each of the lowest dips, since a sharp one may hide between two points."""
        scan = np.array(sorted(self.values))
        values = np.array([self.values[x] for x in scan.tolist()])
        padded = np.concatenate([[math.inf], values, [math.inf]])
        dips = np.flatnonzero((values < padded[:-2]) & (values <= padded[2:]))
        for i in sorted(dips, key=values.__getitem__)[:MOST_DIPS]:
            near = slice(max(i - 1, 0), i + 2)
            if np.ptp(values[near]) > FLAT * self.size and scan[i] not in self._bottoms:
                local = max(
                    abs(values[near])[np.isfinite(values[near])].max(), self.size / (1 if self.base else 1000)
                )
                x = argmin(functools.partial(self.at, size=local), scan[near], values[near])
                if self.base and not self._is_ridge:  # keep only the digits that rounding has left
                    x = float(
                        f"{x:.{max(1, int(math.log10(np.ptp(values[near]) / abs(1e-15 * self.base)) / 2))}e}"
                    )
                self.values[x] = self.at(x, local)
                self._bottoms.add(x)

    def _further(self) -> list[float]:
        """One more decade, past an end that is as low as anything."""
        farthest = FARTHEST_FOR_RIDGE if self._is_ridge else FARTHEST
        for end, direction in ((min(self.values), -1), (max(self.values), 1)):
            further = (end * 10.0 ** (direction * np.arange(1, PER_DECADE + 1) / PER_DECADE)).tolist()
            within = self.domain.holds(further[-1]) and 0.5 / farthest < further[-1] < 2 * farthest
            if within and end in self._lowest():
                return further
        return []

    def _flat(self, lowest: list[float]) -> dict[str, float]:
        # Such as a bias without a penalty.
        if lowest[0] == min(self.values) and self.domain.holds(0) and self._result(0.0)["value"] == 0:
            return {self.over: 0.0, "value": 0.0}
        if lowest[0] > min(self.values) and lowest[-1] == max(self.values):
            return self._beyond(lowest[-1])
        raise NoAnswerError(
            f"{self.quantity} is lowest for {self.over} from {lowest[0]:.2g} to {lowest[-1]:.2g}, and too flat there"
            " to have a minimum that can be found"
        )

    def _beyond(self, end: float) -> dict[str, float]:
        if end == min(self.values) and self.domain.holds(0) and self.at(0, self.size) <= self.values[end]:
            return self._result(0.0)
        raise NoAnswerError(
            f"{self.quantity} keeps falling, or levels off, as far as {self.over} = {end:.0e}; bound the search with"
            f" between=(FROM, TO), or --over {self.over}=FROM:TO"
        )
