"""Every zero of a curve, and one zero to all the digits that it can have. An optimum is a zero of the slope."""

import contextlib
import itertools
import math
from typing import NamedTuple

import numpy as np
import sympy as sp
from scipy.optimize import brentq

from symboot.algebra.domain import Domain
from symboot.engines.search.curves import Array, Curve
from symboot.engines.search.scan import around, landmarks, other_scales, scales, within
from symboot.errors import NoAnswerError
from symboot.solvers.minimum import FINE, brent

# Seen from WIDER times as far, a curve is taken to vanish at least as the power SLOWEST of the distance.
WIDER, SLOWEST = 1000, 0.2
SHALLOW = 0.1  # a dip whose bottom keeps this share of its lowest sample is far from zero
DEEP = 0.5  # between two points of a scan, only a dip to below this share of a neighbour can reach zero
SHARES = (1e-4, 1e-2, 0.9)  # of the way to the higher points: how far from a minimum its slope may vanish
FIRST_STEP = 1e-9  # of the secant method, relative
LISTED, GUARD_DIGITS, MOST_STEPS = 6, 10, 40


class Spot(NamedTuple):
    x: float
    doubt: float
    """How far off x may be."""
    is_zero: bool
    """Whether the curve, or for an optimum its slope, vanishes there."""


def crossing(curve: Curve, low: float, high: float) -> Spot | None:
    """Where the sign changes between two points; None if their signs are not opposite."""
    ends = curve.signed(np.array([low, high]))
    if not ends[0] * np.sign(ends[1]) < 0:
        return None
    known = dict(zip((low, high), ends, strict=True))

    def height(x: float) -> float:  # a value that cannot be resolved is as good as zero
        return float(known[x] if x in known else np.nan_to_num(curve.signed(np.array([x]))[0]))

    size = min(abs(low), abs(high)) or high - low
    x = brentq(height, low, high, xtol=curve.effort.doubts[0] * size / 10, disp=False)
    for doubt in np.multiply(curve.effort.doubts, abs(x) or size).tolist():
        beside = curve.signed(np.clip([x - doubt, x + doubt], low, high))
        if (beside * np.sign(ends) >= 0).all():
            # A zero shrinks with the interval around it, and a jump or a pole does not.
            wider = np.clip([x - WIDER * doubt, x + WIDER * doubt], low, high)
            shrinks = (2 * doubt / np.ptp(wider)) ** SLOWEST
            return Spot(x, doubt, abs(beside).max() < shrinks * abs(curve.signed(wider)).max())
    raise NoAnswerError(
        f"{curve.quantity} changes sign for {curve.over} between {low:.3g} and {high:.3g}, but is too flat there, or"
        " has no value, for the place to be found"
    )


def level_near(curve: Curve, left: float, x: float, right: float) -> Spot | None:
    """The minimum near x, between two higher points. Values locate it to half their digits, and the slope to all."""
    with contextlib.suppress(NoAnswerError):
        for share in SHARES:
            if spot := crossing(curve.slope, x - share * (x - left), x + share * (right - x)):
                return spot
    return None


def height_at(curve: Curve, spot: Spot) -> tuple[float, float]:
    """The value, and what the doubt about the place does to it. Where that could make it zero, it is."""
    value, *beside = (curve.value(spot.x + side * spot.doubt) for side in (0, -1, 1))
    change = np.fmax.reduce([0, *abs(np.subtract(beside, np.nan_to_num(value)))])
    return (value if abs(value) > change else 0.0), float(change)


def only_zero(curve: Curve, domain: Domain, thresholds: set[sp.Expr], own: Domain) -> Spot:
    """The ends of the parameter's `own` range do not count, since many a difference vanishes at λ = 0."""
    effort = curve.effort
    marks = around(landmarks(thresholds, domain, effort), effort)
    scan = within(domain, scales(domain, effort, effort.farthest), marks, other_scales(curve))
    values = curve.signed(scan)
    counts = np.isfinite(values) & ~((values == 0) & np.isin(scan, (own.low, own.high)))
    if not counts.any():
        raise curve.failure
    scan, values, name = scan[counts], values[counts], curve.over
    if (flat := np.flatnonzero((values[:-1] == 0) & (values[1:] == 0))).size:
        raise NoAnswerError(
            f"{curve.quantity} is zero for every {name} from {scan[flat[0]]:.3g} to {scan[flat[-1] + 1]:.3g}"
        )
    spots = [Spot(x, 0.0, True) for x in scan[values == 0].tolist()]
    for i in np.flatnonzero(values[:-1] * np.sign(values[1:]) < 0).tolist():
        spots += filter(None, [crossing(curve, scan[i], scan[i + 1])])
    for i in range(1, len(scan) - 1):
        spots += _in_a_dip(curve, scan[i - 1 : i + 2], values[i - 1 : i + 2])
    # Two neighbouring dips find the same zeros.
    roots = sorted(spot for spot in spots if spot.is_zero)
    roots[1:] = [b for a, b in itertools.pairwise(roots) if b.x - a.x > 2 * (a.doubt + b.doubt)]
    if len(roots) == 1:
        return roots[0]
    if not roots:
        jumps = f"; it only jumps across zero, at {spots[0].x:.6g}" if spots else ""
        raise NoAnswerError(
            f"{curve.quantity} has no root for {name} from {scan[0]:.3g} to {scan[-1]:.3g}{jumps}"
        )
    listed = ", ".join(f"{root.x:.7g}" for root in roots[:LISTED]) + ", ..." * (len(roots) > LISTED)
    raise NoAnswerError(
        f"{curve.quantity} has {len(roots)} roots, at {name} = {listed}; choose one with root(A, {name}, FROM, TO)"
    )


@np.errstate(all="ignore")
def _in_a_dip(curve: Curve, scan: Array, values: Array) -> list[Spot]:
    """Two zeros, or a double one, that hide between three points of one sign."""
    side = np.sign(values[1])
    if not (side * values > 0).all():
        return []
    # A power of x through the outer points is divided out, since a steep slope would hide the dip.
    power = np.log(values[2] / values[0]) / np.log(scan[2] / scan[0]) if scan[0] > 0 else 0.0
    left, middle, right = side * values / (scan / scan[1]) ** power
    if not (left > middle <= right and middle < DEEP * max(left, right)):
        return []

    def height(x: float) -> float:
        return float(side * np.nan_to_num(curve.signed(np.array([x]))[0]) / (x / scan[1]) ** power)

    x, least = brent(height, scan[0], scan[2], FINE * np.ptp(scan))
    if least > SHALLOW * middle:
        return []
    spot = level_near(curve, scan[0], x, scan[2]) if least >= 0 else Spot(x, 0.0, False)
    if spot is None:
        return []
    if (value := side * height_at(curve, spot)[0]) < 0:
        halves = itertools.pairwise((scan[0], spot.x, scan[2]))
        return list(filter(None, (crossing(curve, *half) for half in halves)))
    return [spot._replace(is_zero=True)] * bool(value == 0)


def refined(curve: Curve, spot: Spot, digits: int) -> sp.Float:
    """A simple zero to more digits, by the secant method."""
    working = digits + GUARD_DIGITS
    step = FIRST_STEP if math.isnan(curve.value(spot.x * (1 - FIRST_STEP))) else -FIRST_STEP  # into the range
    before, x = (sp.Float(spot.x * (1 + shift), working) for shift in (step, 0))
    # Beside this offset the values keep their digits, though they are nearly zero.
    offset = sp.Rational(abs(curve.value(float(before))) / FIRST_STEP)
    earlier = curve.precise(before, offset, working)
    for _ in range(MOST_STEPS if offset.is_positive else 0):
        if (value := curve.precise(x, offset, working)) == earlier:
            break
        before, earlier, x = x, value, x - value * (x - before) / (value - earlier)
        if abs(x - before) * 10 ** (digits + 1) <= abs(x):
            return x
    raise NoAnswerError(
        f"the zero of {curve.quantity} is not simple, so it has no more digits than a float's"
    )
