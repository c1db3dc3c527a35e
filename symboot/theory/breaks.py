"""Finding the jumps, bends and narrow features of a user's rule that `breaks` does not list.

Two quadratures agree when both step over a narrow window. So the rule alone, which is cheap, is integrated
over short cells in two ways: by Gauss's rule, which needs it smooth, and by a great many midpoints.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from symboot.errors import NoAnswerError
from symboot.problem import losses
from symboot.problem.rules import PerSample, Rule, Rules
from symboot.theory.means.arithmetic import FLOATS
from symboot.theory.means.prox import derivatives
from symboot.theory.second_fit import Cases

MIDPOINTS = 2**19  # in each of two passes, so that a window that holds 1e-6 of the samples is met
LEAST_MIDPOINTS = 256  # in a cell
SHIFTS = (0.309, 0.809)  # of the cells in the two passes, since a bend at an edge does not show
WIDEST_CELL = 0.2  # near zero; with GAUSS, finer than the finest quadrature of the second fit
EVEN_UP_TO = 4.0  # beyond this, cells widen with their distance from zero
GAUSS = np.polynomial.legendre.leggauss(12)
# Quantiles of the other argument; a line is searched in each band between them.
BANDS = (1e-3, 0.03, 0.2, 0.5, 0.8, 0.97, 0.999)
OWN_BANDS = 30  # the smallest counts have a band each, since a rule may single one out
# Roughness, as a share of the rule's mean size. The second fit's error can be fifty times as much.
ALLOWED, HARMLESS = 5e-8, 5e-10
PROBE = 0.37  # a prediction at which a second loss's slope stands for its dependence on u

Line = Callable[[np.ndarray], np.ndarray]
"""A rule along one of its arguments, for an array of any shape."""


def _quantiles(x: PerSample, weights: PerSample, shares: Sequence[float]) -> np.ndarray:
    return np.quantile(x, shares, weights=weights, method="inverted_cdf")


def _bands(x: PerSample, weights: PerSample, continuous: bool) -> Iterator[tuple[float, np.ndarray]]:
    """A typical x of each band, and which cases are in it."""
    singled_out = () if continuous else np.unique(x)[:OWN_BANDS]
    band = np.searchsorted(np.union1d(_quantiles(x, weights, BANDS), singled_out), x)
    for members in (band == k for k in np.unique(band)):
        yield _quantiles(x[members], weights[members], [0.5])[0], members


def _midpoints(edges: np.ndarray, count: int) -> np.ndarray:
    return edges[0] + np.arange(0.5, count) * ((edges[1] - edges[0]) / count)


def _roughness(line: Line, x: PerSample, weights: PerSample, breaks: Sequence[float]) -> tuple[float, float]:
    """How much of the line's integral under these cases escapes Gauss's rule, and where most of it does."""
    order = np.argsort(x)
    x, below = x[order], np.cumsum(weights[order])
    sd = math.sqrt(np.cov(x, aweights=weights[order], ddof=0))
    if not sd > 1e-9 * abs(x).max():
        return 0.0, x[0]
    step = min(sd / 4 / math.hypot(1, np.median(x) / EVEN_UP_TO), WIDEST_CELL) / EVEN_UP_TO
    low, high = np.arcsinh(x[[0, -1]] / EVEN_UP_TO)
    found = []
    for shift in SHIFTS:
        edges = np.append(EVEN_UP_TO * np.sinh(np.arange(low + shift * step, high, step)), breaks)
        edges = np.unique(np.clip(np.append(edges, x[[0, -1]]), x[0], x[-1]))
        cells, widths = np.column_stack([edges[:-1], edges[1:]]), np.diff(edges)
        # The cases are too lumpy to give a density, but their tails give its size.
        share = np.interp(cells, x, below)
        masses = np.minimum(share[:, 1], below[-1] - share[:, 0]) * widths / sd
        gauss = line(edges[:-1, None] + widths[:, None] * (1 + GAUSS[0]) / 2) @ GAUSS[1] / 2
        for cell, mass, smooth in zip(cells, masses, gauss, strict=True):
            if mass > HARMLESS:
                count = max(LEAST_MIDPOINTS, int(MIDPOINTS * mass))
                found.append((mass * abs(line(_midpoints(cell, count)).mean() - smooth), *cell, count))
    if not found:
        return 0.0, x[0]
    _, left, right, count = max(found)
    points = _midpoints(np.array([left, right]), count)
    return sum(error for error, *_ in found), points[1 + np.argmax(abs(np.diff(line(points), 2)))]


def _named(rules: Rules, seen: bool) -> Iterator[tuple[str, Rule]]:
    if rules.weight or (rules.unseen_weight and not seen):
        name = "unseen_weight" if rules.unseen_weight and not seen else "weight"
        yield f"the {name} rule", functools.partial(rules.weights, seen=seen)
    if rules.label:
        yield "the label rule", rules.labels
    if rules.loss and rules.loss.expr.has(losses.u):
        slopes = derivatives(rules.loss, FLOATS)
        yield "the second loss", lambda u, y: sum(slopes(rules.labels(u, y), PROBE + 0 * u, u))


def _along(rule: Rule, variable: str, other: float, x: np.ndarray) -> np.ndarray:
    pair = (x.ravel(), np.full(x.size, other))
    return np.reshape(rule(*(pair if variable == "u" else pair[::-1])), x.shape)


def is_slightly_rough(rules: Rules, branches: dict[bool, Cases], continuous_labels: bool) -> bool:
    """Whether a rule is rough enough for two levels to agree by chance. If it is rougher, this raises.

    `branches` has the samples that the first fit has seen under True, and the others under False.
    """
    is_rough = False
    for seen, cases in branches.items():
        axes = [("u", cases.u, cases.y, rules.breaks or ())]
        if continuous_labels:
            axes.append(("y", cases.y, cases.u, ()))
        for name, rule in _named(rules, seen):
            size = np.average(np.abs(rule(cases.u, cases.y)), weights=cases.weights)
            for variable, x, other, breaks in axes:
                lines = [
                    _roughness(
                        functools.partial(_along, rule, variable, held), x[band], cases.weights[band], breaks
                    )
                    for held, band in _bands(other, cases.weights, continuous_labels)
                ]
                roughness = sum(error for error, _ in lines)
                is_rough |= roughness > HARMLESS * size
                if roughness > ALLOWED * size:
                    advice = "list each such u in `breaks`, or smooth it" if variable == "u" else "smooth it"
                    raise NoAnswerError(
                        f"{name} jumps, bends or changes sharply near {variable} = {max(lines)[1]:.4g}; {advice}"
                    )
    return is_rough
