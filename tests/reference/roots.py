"""Fixed points by SciPy's root finders. Each raises unless it has converged."""

import numpy as np
from scipy import optimize


def fixed_point(update, start, tolerance):
    """The vector that `update` leaves alone."""
    x = optimize.root(lambda x: update(x) - x, start, tol=tolerance, options={"eps": 1e-13}).x
    assert np.allclose(update(x), x, rtol=0, atol=tolerance), "the reference did not converge"
    return x


def fixed_point_above(update, low, tolerance):
    """For a rising, convex `update` of one number, where secants from below never overshoot."""
    first = update(low)
    if abs(first - low) <= tolerance:
        return first
    return optimize.newton(lambda x: update(x) - x, low, x1=first, tol=tolerance)
