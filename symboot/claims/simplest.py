"""From the points at which a hunt saw a statement fail to one that is easy to read, and confirmed."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from symboot.algebra.domain import SIMPLE_DENOMINATOR
from symboot.claims.box import Points
from symboot.claims.hunt import Hunt
from symboot.language.region import Coordinates

FAVOURITES = (1, 2, 1 / 2, 3, 1 / 3, 4, 1 / 4, 5, 1 / 5, 10, 1 / 10, 20, 1 / 20, 100, 1 / 100)
MOST_CONFIRMATIONS = 12
ROUGH = 1000
MOST_BASES, ZOOMS, ZOOM_POINTS = 16, 6, 97
ZERO_COST = 14  # an edge such as λ = 0 convinces less than a short number does


@functools.lru_cache(maxsize=4096)
def cost(x: float) -> float:
    """About the number of bits that it takes to write x."""
    if x == 0:
        return ZERO_COST
    ratio = Fraction(x).limit_denominator(SIMPLE_DENOMINATOR)
    mantissa, exponent = np.format_float_scientific(x, trim="-").split("e")
    as_decimal = (
        3.4 * len(mantissa.replace(".", "")) + 3 * math.log2(1 + abs(int(exponent))) - (mantissa == "1") * 3
    )
    return min(as_decimal, math.log2(ratio.numerator * ratio.denominator) if float(ratio) == x else math.inf)


def _simpler(x: float, ends: tuple[float, float], most: int) -> list[float]:
    """The simplest first. If there are too many, every so many of them."""
    size = math.floor(math.log10(x or 1e-12))
    decades = (float(f"1e{k}") for k in range(min(size, 0) - 1, max(size, 0) + 3))
    roundings = (
        float(f"{x * shift:.{digits}g}")
        for digits in range(1, 13)
        for shift in (1, 1 - 10.0**-digits * 4, 1 + 10.0**-digits * 4)
    )
    fractions = (float(Fraction(x).limit_denominator(n)) for n in (3, 10, 30, 100, SIMPLE_DENOMINATOR))
    costs = {y: cost(y) for y in itertools.chain(FAVOURITES, ends, decades, roundings, fractions) if y}
    simpler = sorted((y for y in costs if costs[y] < cost(x)), key=costs.__getitem__)
    return simpler if len(simpler) <= most else simpler[:3] + simpler[3 :: -(-len(simpler) // most)]


def simplified(hunt: Hunt, point: Points, fails: Callable[[Points], NDArray[np.bool_]]) -> Points:
    """One coordinate after another takes the simplest value at which the statement still fails."""
    box, point = hunt.box, point.copy()
    for axis in [*range(len(point))] * (2 if hunt.is_exact else 1):
        low, high = box.low[axis], box.high[axis]
        values = _simpler(point[axis], (low, high), most=100 if hunt.is_exact else 10)
        values = [x for x in values if min(low, point[axis]) <= x <= max(high, point[axis])]
        tried = np.tile(point, (len(values), 1))
        tried[:, axis] = values
        tried = box.rounded(tried)
        point = next(iter(tried[fails(tried)]), point) if values else point
    return point


def _roughness(points: Points) -> Points:
    """A quick stand-in for `cost`, which is below ROUGH for a point of favourite values."""
    sizes = np.where(points == 0, ZERO_COST, abs(np.log2(np.maximum(points, 1e-300))))
    return (sizes + ROUGH * ~np.isin(points, (0, *FAVOURITES))).sum(axis=1)


def counterexamples(hunt: Hunt) -> Iterator[Coordinates]:
    """Exact points of the region, the simplest first, at which the margin is confirmed to be negative."""
    failing, margins = hunt.points[hunt.margins < 0], hunt.margins[hunt.margins < 0]
    # Among points that are not plain anyway, the one that fails most has the most room to be rounded.
    order = np.lexsort((margins, np.minimum(_roughness(failing), ROUGH)))
    for point in failing[order[:MOST_CONFIRMATIONS]]:
        for each in (simplified(hunt, point, lambda points: hunt.add(points) < 0), point):
            values = hunt.box.exactly(each)
            difference = hunt.difference(values) if hunt.region.admits(values) else None
            if difference and (difference < 0 or hunt.statement.relation == "=="):
                yield values


def ties(hunt: Hunt, excused: Sequence[sp.Eq]) -> Iterator[Coordinates]:
    """Exact points at which the sides may be equal, off the `excused` edges.

    A tie lies on a thin set, so all coordinates but one are made simple, and that one is sought anew.
    """
    box = hunt.box
    tied = hunt.points[(hunt.margins == 0) & ~hunt.on_edges(hunt.points, excused)]
    for point in tied[np.argsort(_roughness(tied))[: hunt.effort.zeros]]:
        if hunt.is_exact and np.any(point == 0):  # a tie on an edge holds all along it
            yield box.exactly(simplified(hunt, point, lambda points: hunt.add(points, resolve=False) == 0))
        yield box.exactly(point)
    # A bound that is just met is mostly met on an end of some range.
    ends = (
        [1, *map(float, x.closed_ends)] if key in hunt.region.over else [1] for key, x in box.axes.items()
    )
    bases = box.clipped(box.grid(ends, MOST_BASES)) if hunt.is_exact else tied[:0]
    for base, axis in itertools.product(bases, range(len(box.axes))):
        low, high = box.low[axis], box.high[axis]
        for _ in range(ZOOMS):
            line = np.tile(base, (ZOOM_POINTS, 1))
            line[:, axis] = np.geomspace(low, high, ZOOM_POINTS)
            margins = np.nan_to_num(hunt.add(line, resolve=False), nan=math.inf)
            # The deepest dip inside the line, since the sides may also merge towards its ends.
            dips = 1 + np.flatnonzero((margins[1:-1] < margins[:-2]) & (margins[1:-1] <= margins[2:]))
            dips = dips[[bool(np.any(np.isfinite(margins[k:]) & (margins[k:] > margins[k]))) for k in dips]]
            if not len(dips):
                break
            best = dips[margins[dips].argmin()]
            low, high = line[best - 1, axis], line[best + 1, axis]
            if margins[best] == 0:
                middle = np.median(line[best:][np.cumprod(margins[best:] == 0) == 1, axis])
                line[0, axis] = float(Fraction(middle).limit_denominator(SIMPLE_DENOMINATOR)) or middle
                hunt.has_unresolved |= not hunt.on_edges(line[:1], excused)[0]  # even if no fraction hits it
                yield box.exactly(line[0])
                break
