"""Nodes and weights for the mean of a kinked function of one or two centred Gaussians."""

import numpy as np

REACH = 11  # standard deviations; a lasso may live on the tail past the seventh
NODES, WEIGHTS = np.polynomial.legendre.leggauss(12)
PANEL = 2  # twelve nodes integrate this many standard deviations of a density to rounding
MOST_PANELS = 500  # a plane of them takes 300 MB


def _panels(variance, kinks, detail):
    """Gauss–Legendre panels that end at each kink, and resolve a bump of width `detail`."""
    end = REACH * np.sqrt(variance)
    count = int(2 * end / (PANEL * detail)) + 1
    assert count <= MOST_PANELS, "the two fits are too alike for the reference"
    edges = np.union1d(np.linspace(-end, end, count + 1), [kink for kink in kinks if abs(kink) < end])
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (1 + NODES)).ravel(), (halves * WEIGHTS).ravel()


def density(x, variance):
    return np.exp(-(x**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)


def one(variance, kinks, detail=np.inf):
    """E f(x) is `weights @ f(x)`."""
    x, dx = _panels(variance, kinks, min(np.sqrt(variance), detail))
    return x, dx * density(x, variance)


def two(variance1, variance2, covariance, kinks1, kinks2, detail=np.inf):
    """E f(x1) g(x2) is `f(x1) @ weights @ g(x2)`."""
    unexplained = 1 - covariance**2 / (variance1 * variance2)
    x1, dx1 = _panels(variance1, kinks1, min(np.sqrt(variance1 * unexplained), detail))
    x2, dx2 = _panels(variance2, kinks2, min(np.sqrt(variance2 * unexplained), detail))
    given_x1 = density(x2 - covariance / variance1 * x1[:, None], variance2 * unexplained)
    return x1, x2, np.outer(dx1 * density(x1, variance1), dx2) * given_x1
