"""The box of parameters over which a claim is made, and seeded points in it."""

import dataclasses
import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from symboot import settings
from symboot.errors import InputError
from symboot.language.tokens import canonical_name
from symboot.problem.parameters import Domain
from symboot.quantity import Quantity

WIDEST = 1e100
DECADES = 1e6  # how far sampling follows a range that runs to 0 or to infinity


Over = Mapping[sp.Symbol, Domain]


def domains_within(whole: Quantity, over: Over) -> dict[sp.Symbol, Domain]:
    return whole.domains | dict(over)


def narrowed(over: Mapping[str, Any], whole: Quantity) -> dict[sp.Symbol, Domain]:
    """The ranges in `over`, checked."""
    symbols = {symbol.name: symbol for symbol in whole.domains}
    narrow = {}
    for name, ends in settings.named(over, symbols, whole.model.fixed).items():
        if isinstance(ends, str) or not hasattr(ends, "__len__") or len(ends) != 2:
            raise InputError(f"the range of {name} must be two numbers, as in [0.1, 10], not {ends!r}")
        low, high = (
            math.inf if canonical_name(str(end)) == "inf" else float(settings.symbolic(name, end, ()))
            for end in ends
        )
        domain = whole.domains[symbols[name]]
        if not domain.low <= low < high <= domain.high:
            raise InputError(f"the range of {name} must run upwards and be {domain}, not [{low:g}, {high:g}]")
        if any(0 < abs(end) < 1 / WIDEST or WIDEST < abs(end) < math.inf for end in (low, high)):
            raise InputError(
                f"the range of {name} is past the limit of {1 / WIDEST:g} to {WIDEST:g}; use 0 or inf"
            )
        top = high if high < math.inf else max(low, 1) * DECADES
        bottom = low if domain.holds(low) else min(top, 1) / DECADES
        ends_included = {"includes_low": bool(domain.holds(low)), "includes_high": bool(domain.holds(high))}
        narrow[symbols[name]] = dataclasses.replace(
            domain, low=low, high=high, typical=(bottom, top), **ends_included
        )
    return narrow


class Box:
    """Each free parameter's range: the claim's own, or else a typical one. Points are rows in [0, 1]ⁿ."""

    def __init__(self, whole: Quantity, over: Over) -> None:
        domains = domains_within(whole, over)
        self.ranges = {symbol.name: domains[symbol].typical for symbol in whole.parameters}
        self.rng = np.random.default_rng(0)

    def corners(self) -> np.ndarray:
        corners = list(itertools.islice(itertools.product((0.0, 1.0), repeat=len(self.ranges)), 64))
        return np.array(corners).reshape(len(corners), len(self.ranges))

    def scattered(self, count: int) -> np.ndarray:
        """A Latin hypercube, so that every stretch of every range is visited."""
        slots = self.rng.permuted(np.tile(np.arange(count)[:, None], (1, len(self.ranges))), axis=0)
        points = (slots + self.rng.random(slots.shape)) / count
        for name, column in self.values(points).items():  # to values that are short enough to retype
            low, high = self.ranges[name]
            digits = 4 + max(0, int(math.log10(max(abs(low), abs(high)) / (high - low))))
            points = self.moved(points, name, [float(f"{x:.{digits}g}") for x in column])
        return points

    def _log_start(self, name: str) -> float:
        """Where log-spacing starts; not positive for a range that is spaced evenly."""
        low, high = self.ranges[name]
        return low or min(high, 1) / DECADES

    def moved(self, points: np.ndarray, name: str, values: list[float]) -> np.ndarray:
        """The points with one parameter at these values, or as near as its range allows."""
        start, high, result = self._log_start(name), self.ranges[name][1], points.copy()
        x = np.clip(values, start, high)
        u = np.log(x / start) / math.log(high / start) if start > 0 else (x - start) / (high - start)
        result[:, list(self.ranges).index(name)] = u
        return result

    def around(self, centre: np.ndarray, radius: float, count: int) -> np.ndarray:
        return np.clip(centre + radius * self.rng.uniform(-1, 1, (count, len(centre))), 0, 1)

    def values(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """The parameters at the points."""
        columns = {}
        for (name, (low, high)), u in zip(self.ranges.items(), points.T, strict=True):
            start = self._log_start(name)
            spread = start * (high / start) ** u if start > 0 else low + (high - low) * u
            inside = np.clip([float(f"{x:.13g}") for x in spread], low, high)
            columns[name] = np.where(u == 0, low, np.where(u == 1, high, inside))
        return columns

    def __str__(self) -> str:
        return ", ".join(f"{name} in [{low:g}, {high:g}]" for name, (low, high) in self.ranges.items())
