"""Rules for means over a standard Gaussian.

The trapezoid rule converges exponentially for an integrand that is analytic in a strip, with a step that
follows from the strip's width. Where there is a jump or a sharp bend, Gauss-Legendre panels end on it.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from symboot.algebra.reals import Reals
from symboot.errors import NoAnswerError
from symboot.theory.means.arithmetic import FLOATS, Floats

MAX_TERMS = 40_000  # of a Hermite expansion; two fits that need more are refused as too nearly the same
FARTHEST = 37.0  # standard deviations, beyond which a float cannot hold the density
EXTRA_DEPTH = 12  # beyond the arithmetic's own digits, a longer reach changes nothing
EXTRA_REACH = 0.6  # standard deviations, for integrands that grow like a power
NARROWEST = 1e-12  # strip: a kink has none, and gets a count that nothing can afford
COUNTS_IN_AN_OCTAVE = 12  # so a rule has at most 6% more nodes than it needs
LEAST_ROWS = 200  # nodes that a rule is taken to cost for each of its own on a side, once crossed with sites
LARGEST_KEPT = 1_000_000  # entries of a Hermite matrix that stays with its cached rule
DEPTH_PER_NODE = 2.7  # what each Gauss-Legendre node of a panel gains, in the log of the error
MOST_DOUBLINGS = 60  # finer panels than this would be lost to the rounding of their edges


class TooManyNodesError(NoAnswerError):
    def __init__(self) -> None:
        super().__init__(
            "the quadrature would need too many nodes here; try a larger lam, a smaller rho or fewer digits"
        )


@dataclass(frozen=True)
class Level:
    """How hard to try: every rule is built for a relative error near exp(−depth)."""

    depth: float
    arithmetic: Floats = FLOATS

    def __hash__(self) -> int:
        return hash(self.depth)  # quicker than the default, for the key of every cached rule

    @functools.cached_property
    def accuracy(self) -> float:
        return max(math.exp(-self.depth), self.arithmetic.eps)

    @functools.cached_property
    def useful_depth(self) -> float:
        """For a rule whose error is known: beyond this the arithmetic shows no gain."""
        return min(self.depth, EXTRA_DEPTH - math.log(self.arithmetic.eps))

    @functools.cached_property
    def reach(self) -> float:
        """How many standard deviations the rules cover."""
        return math.sqrt(2 * self.useful_depth) + EXTRA_REACH

    def blurred(self, strip: float, blur: float) -> float:
        """The strip that a function behaves as if it had, once averaged over a Gaussian of width `blur`."""
        return (strip + math.sqrt(strip * strip + 2 * self.depth * blur * blur)) / 2

    def half_count(self, strip: float) -> int:
        """Trapezoids on each side of zero. Counts are rounded up to a few values, so that rules recur."""
        if strip * strip > 2.0 * self.depth:  # beyond this, the Gaussian's own growth outweighs a wider strip
            strip = math.sqrt(2 * self.depth)
        elif strip < NARROWEST:
            strip = NARROWEST
        count = self.reach * (self.depth + 0.5 * strip * strip) / (math.tau * strip)
        return math.ceil(math.exp2(math.ceil(COUNTS_IN_AN_OCTAVE * math.log2(count)) / COUNTS_IN_AN_OCTAVE))

    def afford(self, nodes: float) -> None:
        if nodes > self.arithmetic.max_nodes:
            raise TooManyNodesError


class Rule:
    """`nodes` and `weights` are [node]. Hermite polynomials beyond `resolved_terms` oscillate faster than those."""

    def __init__(self, arithmetic: Floats, nodes: Reals, weights: Reals, resolved_terms: int) -> None:
        self.arithmetic, self.nodes, self.weights = arithmetic, nodes, weights
        self.resolved_terms = resolved_terms
        self._hermite = np.empty((0, 0))

    @functools.cached_property
    def low_orders(self) -> Reals:
        """[node, k]: the weights times 1, ξ and ξ² − 1."""
        xi, w = self.nodes, self.weights
        return np.stack([w, w * xi, w * (xi * xi - 1)], axis=1)

    def hermite(self, terms: int) -> Reals:
        """[node, k]: it turns values at the nodes into coefficients of the orthonormal Hermite polynomials."""
        if self._hermite.shape[1] < terms:
            if terms * len(self.nodes) > 3 * self.arithmetic.max_nodes:
                raise TooManyNodesError
            polynomials = np.stack(
                list(hermite_sequence(self.nodes, self.nodes**0, terms, self.arithmetic)), axis=1
            )
            matrix = self.weights[:, None] * polynomials
            # The large constant and linear parts of an integrand must not leak into its small high terms.
            for k in range(3):
                matrix[:, k + 1 :] -= np.outer(matrix[:, k], polynomials[:, k] @ matrix[:, k + 1 :])
            if matrix.size > LARGEST_KEPT:
                return matrix
            self._hermite = matrix
        return self._hermite[:, :terms]


class Trapezoids(Rule):
    """There are `extra` more nodes above zero than below."""

    def __init__(self, level: Level, half_count: int, extra: int) -> None:
        level.afford(LEAST_ROWS * half_count)
        self.half_count, self.step = half_count, level.reach / half_count
        nodes = level.arithmetic.array(np.arange(-half_count, half_count + extra) + 0.5) * self.step
        density = level.arithmetic.normal_density(nodes)
        super().__init__(
            level.arithmetic, nodes, density / density.sum(), max(8, int((math.pi / self.step) ** 2))
        )


def hermite_sequence(x: Reals, first: Reals, terms: int, arithmetic: Floats) -> Iterator[Reals]:
    """`first` times each orthonormal Hermite polynomial at x."""
    roots = np.sqrt(arithmetic.array(np.arange(terms + 1)))
    previous, current = 0 * first, first
    for k in range(terms):
        yield current
        previous, current = current, arithmetic.settle((x * current - roots[k] * previous) / roots[k + 1])


_trapezoids = functools.lru_cache(maxsize=128)(Trapezoids)


def trapezoids(level: Level, strip: float, tilt: float = 0.0) -> Trapezoids:
    """`strip` and `tilt` are in standard deviations; `tilt` extends the upper end, for a growing integrand."""
    half_count = level.half_count(strip)
    return _trapezoids(level, half_count, math.ceil(tilt * half_count / level.reach) if tilt else 0)


def hermite_count(level: Level, drift: float) -> int:
    """For a quadratic times a function that moves by `drift` of its strip over a standard deviation."""
    return 2 + math.ceil(level.depth / math.log1p(2 / (level.depth * drift * drift)) - 0.5) if drift else 2


@functools.lru_cache(maxsize=64)
def gauss_hermite(level: Level, count: int) -> Rule:
    """For integrands that are nearly polynomials, which need far fewer nodes than trapezoids would give."""
    arithmetic = level.arithmetic
    nodes = arithmetic.array(np.polynomial.hermite_e.hermegauss(count)[0])
    for _ in range(5):  # Newton's method, from floats to the arithmetic's precision
        *_, below, top = hermite_sequence(nodes, nodes**0, count + 1, arithmetic)
        nodes = arithmetic.settle(nodes - top / (below * arithmetic.number(float(count)) ** 0.5))
    return Rule(arithmetic, nodes, 1 / (count * below * below), count)


@functools.lru_cache(maxsize=64)
def _legendre(level: Level) -> tuple[Reals, Reals]:
    nodes, weights = level.arithmetic.legendre(math.ceil(level.depth / DEPTH_PER_NODE))
    return (nodes + 1) / 2, weights / 2


def panels(
    level: Level, edges: Reals, reach: float | None = None, widest: float = 2.0
) -> tuple[Reals, Reals]:
    """Nodes and Gaussian weights [row, node] for `edges` [row, edge], the places at which panels must end.

    Edges beyond the reach give nodes of weight zero, so that all rows have the same length.
    """
    arithmetic, reach = level.arithmetic, reach or level.reach
    count = math.ceil(reach / widest)
    even = np.broadcast_to(np.arange(-count, count + 1) * (reach / count), (len(edges), 2 * count + 1))
    nodes, weights = plain_panels(level, np.hstack([even, np.clip(edges, -reach, reach)]))
    return nodes, weights * arithmetic.normal_density(nodes)


def plain_panels(level: Level, edges: Reals) -> tuple[Reals, Reals]:
    """Nodes and weights [row, node] for a plain integral from the least of a row's edges to the largest."""
    unit_nodes, unit_weights = _legendre(level)
    level.afford((edges.size - len(edges)) * len(unit_nodes))
    ends = level.arithmetic.array(np.sort(edges, axis=1))
    widths = np.diff(ends, axis=1)[:, :, None]
    nodes = ends[:, :-1, None] + widths * unit_nodes
    return nodes.reshape(len(edges), -1), (widths * unit_weights).reshape(len(edges), -1)


def graded(centres: Sequence[float] | np.ndarray, finest: float, coarsest: float) -> np.ndarray:
    """Edges `finest` apart near the centres, whose spacing doubles with distance up to `coarsest`."""
    doublings = max(0, min(MOST_DOUBLINGS, math.ceil(math.log2(coarsest / finest))))
    widths = finest * 2.0 ** np.arange(doublings)[:, None, None]
    return np.unique((np.round(np.asarray(centres)[:, None] / widths) + np.arange(-2, 3)) * widths)
