"""The response of a smooth loss to labels that take few values.

A sample's response depends on its label, its weight and ω, and not on its centre. So the proximal points are found
once, on a lattice in ω for each label, and averaged over the weights there. Each sample then reads the window of
the lattice around its centre, which is the usual trapezoid rule, shifted by up to half a step.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from symboot.algebra.reals import Indices, Real, Reals, column, longest, most
from symboot.problem.losses import Loss
from symboot.theory.means.prox import prox_for
from symboot.theory.means.quadrature import Level, Trapezoids
from symboot.theory.means.response import BLOCK, RowsOwnNodes, blocks, moved_along, reachable
from symboot.theory.means.setting import WeightNodes

LONGEST_SHIFT = 0.6  # in steps, from a window's middle; over a half, so that a small move keeps the lattice
SHIFT_SLACK = 100  # of the accuracy, since the terms that a shift leaves out are of small coefficients
BATCH_COST = 40  # in nodes, of a Hermite coefficient
G, H, G2, GH, G2H, H2 = range(6)  # the rows of the table


class LatticeResponse(RowsOwnNodes):
    """Its rows are labels with centres, and every mean is over the weights too.

    `u`, `g` and `h` [row, node] are for a single weight.
    """

    def __init__(self, loss: Loss, level: Level, rule: Trapezoids, y: Reals, weights: WeightNodes) -> None:
        self.rule, self.resolved_terms = rule, rule.resolved_terms
        self._level, self._prox, self._y, self._weights = level, prox_for(loss, level.arithmetic), y, weights
        self._kind = np.unique(level.arithmetic.floats(y), return_inverse=True)[1]
        self._found: list[tuple[Reals, Reals, Reals, Reals, Reals]] = []

    def move(self, centre: Reals, s: Real, v: Real, tolerance: float = 0.0, near: bool = True) -> None:
        arithmetic, step = self._level.arithmetic, self.rule.step
        self._s, position = np.asarray(column(s)), centre / column(s)
        in_steps = arithmetic.floats(position) / step
        if not (near and self._found and longest(in_steps - self._middle) < LONGEST_SHIFT):
            self._lay_out(np.rint(in_steps).astype(np.intp))
        self._shift = position - arithmetic.array(self._middle) * step
        omega, give = self._nodes * self._spread(s), self._spread(v)
        tolerance = reachable(tolerance, longest(arithmetic.floats(centre)), most(s), arithmetic.eps)
        p, last, self._found = self._weights.values[:, None], iter(self._found), []
        self._table = np.empty((6, len(omega)), dtype=omega.dtype)
        for part in blocks(len(omega), len(p), BLOCK):
            here = omega[part], give[part] if give.ndim else give
            guess = moved_along(*found, *here) if (found := next(last, None)) else None
            u, g, h = self._prox.solve(
                self._labels[part], None, here[0] + 0 * p, here[1] * p, guess, tolerance
            )
            g, h = p * g, p * h if np.shape(h) == g.shape else p * h + 0 * g
            self._found.append((u, g, h, *here))
            for row, f in enumerate((g, h, g * g, gh := g * h, gh * g, h * h)):
                self._table[row, part] = self._weights.probabilities.dot(f)

    def _lay_out(self, middle: Indices) -> None:
        """The lattice is the union of the windows, for one label and one point after another."""
        width, kinds = len(self.rule.nodes), self._kind.max() + 1
        self._level.afford(middle.size * width)
        points = np.arange(middle.size) // len(self._y)
        stretch = (points.reshape(middle.shape) * kinds + self._kind) * (np.ptp(middle) + width)
        order = np.argsort(key := (stretch + middle).ravel())
        lengths = np.minimum(np.diff(key[order], append=key.max() + width), width)
        places, owner = np.cumsum(lengths) - lengths, order.repeat(lengths)
        self._level.afford(len(owner) * len(self._weights.values))
        self._place = np.empty_like(order)
        self._place[order] = places
        index = np.arange(len(owner)) + (middle.ravel() - self._place)[owner]
        self._nodes = self._level.arithmetic.array(index + (0.5 - self.rule.half_count)) * self.rule.step
        self._middle: Indices = middle
        self._point, self._labels = points[owner], self._y[owner % len(self._y)]
        self._found = []

    def _spread(self, x: Real) -> Reals:
        """A value of each point of a batch, at each of that point's nodes."""
        return x[self._point] if isinstance(x, np.ndarray) else np.asarray(x)

    def _windows(self, values: Reals) -> Reals:
        """[…, place, node] of values […, lattice]: a view."""
        return sliding_window_view(values, len(self.rule.nodes), axis=-1)

    def _tilt(self, shift: Reals) -> Reals:
        """[row, node]: up to a factor in each row, what takes the rule's weights to a Gaussian at `shift` [row]."""
        return np.exp(shift[:, None].dot(self.rule.nodes[None]))

    def _sums(self, orders: dict[int, int]) -> Reals:
        """[F, k, row]: the mean of F·Heₖ about the middle of the window, for so many k of each F, and else 0."""
        shift, every, against = self._shift.ravel(), self._windows(self._table), self.rule.low_orders.T.copy()
        sums = np.zeros((len(orders), max(orders.values()), len(shift)), dtype=shift.dtype)
        for rows in blocks(len(shift), len(self.rule.nodes), 2 * BLOCK):
            tilt, place = self._tilt(shift[rows]), self._place[rows]
            total = tilt.dot(against[0])
            for means, (f, count) in zip(sums, orders.items(), strict=True):
                windows = every[f][place]
                windows *= tilt
                for k in range(count):
                    means[k, rows] = windows.dot(against[k]) / total
        return sums.reshape(*sums.shape[:2], *self._shift.shape)

    def _terms_of_shift(self, order: int) -> int:
        """How many take a Hermite coefficient of this order from the middle of a window to its centre."""
        count, bound = 0, 1.0
        while bound > SHIFT_SLACK * self._level.accuracy:
            count += 1
            bound *= LONGEST_SHIFT * self.rule.step * math.sqrt(order + count) / count
        return count

    def means(self) -> Reals:
        """E g, E h and E g² in each row, for far more rows than windows: each window has a series in the shift."""
        count, is_used = 2 + self._terms_of_shift(0), np.bincount(self._place) > 0
        matrix = self.rule.hermite(count) / np.sqrt([float(math.factorial(k)) for k in range(count)])
        windows = self._windows(self._table[: G2 + 1])[:, np.flatnonzero(is_used)]
        series = (windows @ matrix).transpose(2, 0, 1).copy()  # [power, F, window]
        window, means = (np.cumsum(is_used) - 1)[self._place], np.zeros((3, len(self._place)))
        for rows in blocks(len(window), 3, 5 * BLOCK):
            for term in series[::-1]:
                means[:, rows] *= self._shift[rows]
                means[:, rows] += term.take(window[rows], axis=1)
        return means

    def mean_square(self) -> Reals:
        return self._sums({G2: 1})[0, 0]

    def mean_square_slope(self) -> Reals:
        return self._sums({H2: 1})[0, 0]

    def moments(self) -> Reals:
        """Only those that the data step reads."""
        sums, shift = self._sums({G: 1, H: 3, G2: 1, GH: 2, G2H: 1}), self._shift
        sums[H, 2] -= shift * (2 * sums[H, 1] - shift * sums[H, 0])
        for f in (H, GH):
            sums[f, 1] -= shift * sums[f, 0]
        return np.moveaxis(sums, 1, -1)

    def _found_at_nodes(self, index: int) -> Reals:
        values = np.concatenate([found[index][0] for found in self._found])
        return self._windows(values)[self._place].reshape(*self._shift.shape, -1)

    u = property(lambda self: self._found_at_nodes(0))
    g = property(lambda self: self._found_at_nodes(1))
    h = property(lambda self: self._found_at_nodes(2))
    xi = property(lambda self: self.rule.nodes - self._shift[..., None])

    def _shifted_weights(self) -> Reals:
        weights = self.rule.weights * self._tilt(self._shift.ravel())
        return (weights / weights.sum(axis=1)[:, None]).reshape(*self._shift.shape, -1)

    weights = property(_shifted_weights)

    def hermite(self, terms: int, probabilities: Reals, starts: Indices) -> Reals:
        """About the middle of each window, and then about its centre by Taylor's series, as Hₖ′ = √(k + 1)·Hₖ₊₁.

        The rows of a run have the same centre.
        """
        place, shift = self._place.reshape(self._shift.shape), self._shift[..., starts]
        extra = self._terms_of_shift(terms)
        if shift.ndim > 1:  # a batch in which one point needs very many terms is better solved apart
            self._level.afford(BATCH_COST * shift.size * terms)
        windows, matrix = self._windows(self._table[G]), self.rule.hermite(terms + extra)
        probabilities, ends, parts = probabilities + 0 * place, np.append(starts, len(self._y)), []
        for runs in blocks(len(starts), place.size / len(starts) * len(matrix), 20 * BLOCK):
            rows = slice(starts[runs][0], ends[1:][runs][-1])
            averaged = windows[place[..., rows]]
            averaged *= probabilities[..., rows, None]
            if shift.size < place.size:
                averaged = np.add.reduceat(averaged, starts[runs] - rows.start, axis=-2)
            parts.append((averaged.reshape(-1, len(matrix)) @ matrix).reshape(*averaged.shape[:-1], -1))
        known = np.concatenate(parts, axis=-2).reshape(shift.size, -1).T.copy()
        roots = np.sqrt(self._level.arithmetic.array(np.arange(terms + extra)))[:, None]
        total = known[extra:].copy()
        for j in range(extra, 0, -1):
            total *= roots[j : j + terms] / j
            total *= shift.ravel()
            total += known[j - 1 : j - 1 + terms]
        return total.T.reshape(*shift.shape, terms)
