"""The minimum of a function of one parameter, near the lowest point of a scan."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar

POLISH_STEP = 0.01  # in logs: a five-point slope then errs by about its fourth power
FINE, ROUGH = 1e-8, 1e-4  # in logs: the square roots of a float's precision, and of a two-stage value's
NEARLY_A_PARABOLA = 0.1  # of the bend: with a larger next difference or slope, it is not polished


@np.errstate(invalid="ignore")  # a parabola through an infinite value is passed over
def brent(
    function: Callable[[float], float], low: float, high: float, tolerance: float
) -> tuple[float, float]:
    """A local minimum between two points, and its value. It is measured from `low`, to resolve a narrow dip."""
    found = minimize_scalar(
        lambda step: function(low + step), bounds=(0, high - low), options={"xatol": tolerance}
    )
    return low + float(found.x), float(found.fun)


def argmin(
    function: Callable[[float], float], scan: np.ndarray, values: np.ndarray, polish: bool = True
) -> float:
    """`values` are the function on the positive, increasing `scan`. The result may be either end of the scan."""
    best = int(np.argmin(values))
    low, high = math.log(scan[max(best - 1, 0)]), math.log(scan[min(best + 1, len(scan) - 1)])

    def in_logs(t: float) -> float:
        return function(min(max(math.exp(t), scan[0]), scan[-1]))

    t, least = brent(in_logs, low, high, FINE if polish else ROUGH)
    if not least < values[best]:
        return float(scan[best])
    if polish and math.log(scan[0]) < t - 2 * POLISH_STEP and t + 2 * POLISH_STEP < math.log(scan[-1]):
        # Values locate a flat minimum to only half their digits; its slope locates it to nearly all.
        far_left, left, right, far_right = (in_logs(t + k * POLISH_STEP) for k in (-2, -1, 1, 2))
        slope, bend = (far_left - 8 * left + 8 * right - far_right) / 12, left - 2 * least + right
        is_smooth = abs(far_left - 2 * least + far_right - 4 * bend) < NEARLY_A_PARABOLA * bend
        if is_smooth and abs(slope) < NEARLY_A_PARABOLA * bend:
            t -= POLISH_STEP * slope / bend
    return math.exp(t)
