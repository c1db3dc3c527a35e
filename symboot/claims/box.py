"""The window of a region that a search looks at, and points in it."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from symboot.language.region import Coordinates, Region
from symboot.problem.parameters import Domain, alpha, exact, substitute

Points = NDArray[np.float64]
"""A row for each point, and a column for each of a box's axes."""

MOST_CORNERS = 256
SLACK = 1e-13  # the relative rounding that a condition on several parameters is forgiven in floats
WIDEST_STEP = 6.0  # in logs


def _inside(end: sp.Expr, domain: Domain, towards: float) -> float:
    """The float nearest to an end that stands for a number in the domain."""
    x = float(end)
    while not domain.holds(exact(x)):
        x = math.nextafter(x, towards) if domain.holds(end) else x + (towards - x) * 1e-9
    return x


def _slid(typical: tuple[float, float], low: float, high: float) -> tuple[float, float]:
    """A typical range, moved between these ends with its width in logs, since a cut could leave a sliver."""
    start, end = typical
    return max(low, start * min(high / end, 1)), min(high, end * max(low / start, 1))


@functools.lru_cache(maxsize=256)
def _compiled(symbols: tuple[sp.Expr, ...], expr: sp.Expr) -> Callable[..., Points]:
    return sp.lambdify(symbols, expr, "numpy", dummify=True)


class Box:
    """A range is followed towards 0 and ∞ by the factor `reach`. If `typical`, so are only those in `over`.

    Any other axis then keeps to its typical range, moved to where the region's conditions allow.
    """

    def __init__(self, region: Region, reach: float, typical: bool) -> None:
        self.region, self.axes = region, region.axes()
        windows = []
        for key, domain in self.axes.items():
            low, high = map(float, domain.ends)
            high = high if high < math.inf else max(low, 1) * reach
            low = low or min(high, 1) / reach
            usual = max(low, domain.typical[0]), min(high, domain.typical[1])
            is_cut = typical and key not in region.over and usual[0] < usual[1]
            usual = _slid(domain.typical, low, high) if is_cut else usual
            ends = [
                x if x != float(end) else _inside(end, domain, other)
                for x, end, other in zip((low, high), domain.ends, (high, low), strict=True)
            ]
            narrowed = max(usual[0], ends[0]), min(usual[1], ends[1])
            has_zero = (
                not is_cut and bool(domain.holds(0)) and (key.is_Symbol or sp.numer(key) not in self.axes)
            )
            windows.append(
                [*(narrowed if is_cut else ends), *(narrowed if usual[0] < usual[1] else ends), has_zero]
            )
        self.low, self.high, self._usual_low, self._usual_high, zero = np.reshape(windows, (-1, 5)).T
        self._has_zero = zero.astype(bool)
        self._is_whole = np.array([key in region.space.counts for key in self.axes], dtype=bool)
        self.spans = np.minimum(np.log(self.high / self.low), WIDEST_STEP)
        self.rng = np.random.default_rng(0)

    def window(self) -> dict[sp.Expr, Domain]:
        """It stops short of 0 even where 0 is tried, since what lies between is not searched."""
        ends = zip(self.axes.items(), self.low.tolist(), self.high.tolist(), strict=True)
        return {
            key: Domain(_as_given(low, given), _as_given(high, given), True, True)
            for (key, given), low, high in ends
        }

    def ways_out(self, point: Points) -> Points:
        """Directions in logs, to 0 or ∞: along each axis, and along all that the point is at an end of."""
        falls = np.array([x.low == 0 for x in self.axes.values()])
        rises = np.array([x.high == math.inf for x in self.axes.values()])
        corner = 1.0 * (rises & (point >= self.high)) - (falls & (point <= self.low))
        ways = np.vstack([-np.diag(1.0 * falls), np.diag(1.0 * rises), corner])
        return np.unique(ways[ways.any(axis=1)], axis=0)

    def clipped(self, points: Points) -> Points:
        inside = np.where(self._has_zero & (points < self.low), 0.0, np.clip(points, self.low, self.high))
        return self.rounded(inside)

    def rounded(self, points: Points) -> Points:
        return np.where(self._is_whole, np.round(points), points)

    def grid(self, choices: Iterable[Iterable[float]], most: int) -> Points:
        """Every combination, or a random `most` of them."""
        columns = [list(dict.fromkeys(values)) for values in choices]
        if math.prod(map(len, columns)) > most:
            return self.rounded(np.column_stack([self.rng.choice(values, most) for values in columns]))
        rows = list(itertools.product(*columns))
        return self.rounded(np.array(rows, dtype=float).reshape(len(rows), len(columns)))

    def corners(self) -> Points:
        edges = zip(self.low * ~self._has_zero, self.high, strict=True)
        grids = (
            edges,
            zip(self.low, self.high, strict=True),
            zip(self._usual_low, self._usual_high, strict=True),
        )
        return np.unique(np.vstack([self.grid(ends, MOST_CORNERS) for ends in grids]), axis=0)

    def plain(self, values: Sequence[float], most: int) -> Points:
        """Combinations of these values, each held to its axis."""
        return self.grid((np.clip(values, *ends) for ends in zip(self.low, self.high, strict=True)), most)

    def scattered(self, count: int) -> Points:
        """Latin hypercubes in logs: over the typical ranges, over the whole window, and over one between."""
        parts = []
        for share in (0, 0.25, 1):
            low, high = (
                usual ** (1 - share) * end**share
                for usual, end in ((self._usual_low, self.low), (self._usual_high, self.high))
            )
            slots = self.rng.permuted(np.tile(np.arange(count // 3)[:, None], (1, len(low))), axis=0)
            parts.append(low * (high / low) ** ((slots + self.rng.random(slots.shape)) / len(slots)))
        return self.clipped(np.vstack(parts))

    def on_thresholds(self, points: Points) -> Points:
        """The points moved in α to where each fit interpolates, since peaks there can be very narrow."""
        moved = [points[:0]]
        for kept in self.shares_kept() if alpha in self.axes else ():
            moved.append(points.copy())
            moved[-1][:, list(self.axes).index(alpha)] = 1 / self._floats(kept, points)
        return np.unique(self.clipped(np.vstack(moved)), axis=0)

    def shares_kept(self) -> list[sp.Expr]:
        shares = (substitute(law.kept, self.region.model.fixed) for law in self.region.space.laws)
        return list(dict.fromkeys([sp.S.One, *shares]))

    def columns(self, points: Points) -> dict[sp.Expr, Points]:
        """The parameters at the points."""
        with np.errstate(all="ignore"):
            return self.region.parameters_at(dict(zip(self.axes, points.T, strict=True)))

    def at(self, parameters: Sequence[Mapping[str, float]]) -> Points:
        """The points of these parameters, even beyond the window. Those left out take a typical value."""
        usual = self.columns(np.sqrt(self._usual_low * self._usual_high)[None])
        columns = {s: np.array([point.get(s.name, x[0]) for point in parameters]) for s, x in usual.items()}
        with np.errstate(all="ignore"):
            axes = [columns[sp.numer(key)] / columns.get(sp.denom(key), 1) for key in self.axes]
        points = np.reshape(axes, (len(axes), len(parameters))).T
        return self.rounded(points[np.isfinite(points).all(axis=1)])

    def _floats(self, expr: sp.Expr, points: Points) -> Points:
        columns = self.columns(points)
        if expr.is_Symbol or expr.is_number:
            return columns[expr] if expr.is_Symbol else np.full(len(points), float(expr))
        with np.errstate(all="ignore"):
            return _compiled(tuple(columns), expr)(*columns.values())

    def admitted(self, points: Points, region: Region | None = None) -> NDArray[np.bool_]:
        """Which points lie in the box's own region, or in another."""
        inside, region = np.ones(len(points), dtype=bool), region or self.region
        for expr, domain in (*region.domains.items(), *region.coupled):
            x, (low, high) = self._floats(expr, points), map(float, domain.ends)
            slack = SLACK * abs(x) * (expr not in self.axes)
            in_floats = Domain(low, high, domain.includes_low, domain.includes_high)
            with np.errstate(invalid="ignore"):
                inside &= in_floats.holds(np.clip(x, low, high))
                inside &= (low - slack <= x) & (x <= high + slack)
        return inside

    def exactly(self, point: Points) -> Coordinates:
        return self.region.parameters_at(dict(zip(self.axes, map(exact, point.tolist()), strict=True)))


def _as_given(x: float, domain: Domain) -> sp.Expr:
    """An end of a window, less the nudge that brought it inside."""
    given = next((end for end in domain.closed_ends if math.isclose(x, end, rel_tol=1e-14)), None)
    return given or exact(float(f"{x:.12g}"))
