"""How samples respond to a fit: g(ξ) = −p·ℓ′(y, ω + v·g) and h = −∂g/∂ω, along ω = centre + s·ξ.

Each row is one sample (a label, a weight and a centre). A response can give the Gaussian means over ξ that
the fixed points need, and its Hermite coefficients, from which the overlaps of two fits follow.
"""

from collections.abc import Iterator

import numpy as np

from symboot.algebra.reals import Indices, Real, Reals
from symboot.problem.losses import Loss
from symboot.theory.means.prox import prox_for
from symboot.theory.means.quadrature import Level, Rule

BLOCK = 6000  # nodes at a time, which keeps Newton's temporaries in the cache
ROUNDINGS = 16  # of the largest ω: no proximal point can be found more exactly

Place = tuple[Reals, Real, Real]  # the centres, s and v


def blocks(count: int, width: float, size: int) -> Iterator[slice]:
    """Of `count` items of this width, so that each block has about `size` numbers."""
    step = max(1, int(size / width))
    return (slice(start, start + step) for start in range(0, count, step))


def reachable(tolerance: float, centre: float, s: float, eps: float) -> float:
    """The tolerance, or what rounding allows at the farthest centre and nodes some 10 deviations out."""
    return max(tolerance, ROUNDINGS * (10 + centre + 10 * s) * eps)


def moved_along(
    u: Reals, g: Reals, h: Reals, omega: Reals, v: Real | Reals, new_omega: Reals, new_v: Real | Reals
) -> Reals:
    """Proximal points at a new ω and v, to first order."""
    return u + (new_omega - omega + (new_v - v) * g) * (1 - v * h)


class RowsOwnNodes:
    """The means of a response whose `xi` and `weights` are [row, node] too."""

    g: Reals
    h: Reals
    xi: Reals
    weights: Reals
    _s: Reals

    def mean(self, f: Reals) -> Reals:
        return (f * self.weights).sum(axis=-1)

    def _line(self) -> Reals:
        """[k, row, 1]: the first two Hermite coefficients of g, the second by Stein's lemma."""
        return np.array([self.mean(self.g), -self._s * self.mean(self.h)])[..., None]

    def nonlinear_square(self) -> Reals:
        level, slope = self._line()
        return self.mean(np.square(self.g - level - slope * self.xi))


class SmoothResponse:
    """On one rule for all rows. Moving it starts Newton's method from where it was.

    `y`, `first` (the first fit's prediction) and a centre are [row], and so is `p` unless all rows share it.
    `u`, `g` and `h` are [row, node]. Each mean is [row].
    """

    u: Reals
    g: Reals
    h: Reals

    def __init__(
        self,
        loss: Loss,
        level: Level,
        rule: Rule,
        y: Reals,
        p: Real | Reals,
        first: Reals | None = None,
    ) -> None:
        level.afford(len(y) * len(rule.nodes))
        self.rule, self.resolved_terms = rule, rule.resolved_terms
        self._prox, self._eps = prox_for(loss, level.arithmetic), level.arithmetic.eps
        self._p = p[:, None] if isinstance(p, np.ndarray) else p
        self._y, self._first = y[:, None], first if first is None else first[:, None]
        self._blocks = list(blocks(len(y), len(rule.nodes), BLOCK))
        self._at: Place | None = None

    def move(self, centre: Reals, s: Real, v: Real, tolerance: float = 0.0, near: bool = True) -> None:
        outermost = max(abs(float(centre[0])), abs(float(centre[-1])))
        tolerance, to = reachable(tolerance, outermost, float(s), self._eps), (centre, s, v)
        if len(self._blocks) == 1:
            self.u, self.g, self.h = self._solve(slice(None), to, tolerance, near)
        else:
            if self._at is None:
                shape = len(centre), len(self.rule.nodes)
                self.u, self.g, self.h = (np.empty(shape, self.rule.nodes.dtype) for _ in range(3))
            for rows in self._blocks:  # in place, since fresh memory costs more than the arithmetic
                self.u[rows], self.g[rows], self.h[rows] = self._solve(rows, to, tolerance, near)
        self._at = to

    def _solve(self, rows: slice, to: Place, tolerance: float, near: bool) -> list[Reals]:
        (centre, s, v), p, start = to, self._p, None
        omega = centre[rows, None] + s * self.rule.nodes
        if near and self._at is not None:
            before = self._at[0][rows, None] + self._at[1] * self.rule.nodes
            start = moved_along(self.u[rows], self.g[rows], self.h[rows], before, self._at[2], omega, v)
        if isinstance(p, np.ndarray):
            p = p[rows].repeat(omega.shape[1], axis=1)
        first = None if self._first is None else self._first[rows]
        u, g, h = self._prox.solve(
            self._y[rows].repeat(omega.shape[1], axis=1), first, omega, v * p, start, tolerance
        )
        if not isinstance(h, np.ndarray):  # the square loss
            h = h + 0 * g
        return [u, p * g, p * h] if isinstance(p, np.ndarray) or p != 1 else [u, g, h]

    @property
    def xi(self) -> Reals:
        return self.rule.nodes

    def mean(self, f: Reals) -> Reals:
        """Of f [row, node], in each row."""
        return f @ self.rule.weights

    def means(self) -> tuple[Reals, Reals, Reals]:
        """E g, E h and E g² in each row."""
        return self.g @ self.rule.weights, self.h @ self.rule.weights, self.mean_square()

    def mean_square(self) -> Reals:
        return np.concatenate([np.square(self.g[rows]).dot(self.rule.weights) for rows in self._blocks])

    def moments(self) -> Reals:
        """[F, row, k]: the mean of F·Heₖ(ξ), for F in g, h, g², gh, g²h and k = 0, 1, 2."""
        parts = []
        for rows in self._blocks:
            g, h = self.g[rows], self.h[rows]
            gh = g * h
            parts.append(np.array([f.dot(self.rule.low_orders) for f in (g, h, g * g, gh, gh * g)]))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def nonlinear_square(self) -> Reals:
        """E of the square of what the best straight line leaves of g: the sum of Hₖ² from k = 2 on."""
        line = self.g @ self.rule.low_orders[:, :2]
        return np.square(self.g - line[:, :1] - line[:, 1:] * self.rule.nodes) @ self.rule.weights

    def mean_square_slope(self) -> Reals:
        return (self.h * self.h) @ self.rule.weights

    def hermite(self, terms: int, probabilities: Reals, starts: Indices) -> Reals:
        """[run, k]: the Hermite coefficients of g, once each run of rows is summed with these probabilities."""
        averaged = probabilities[:, None] * self.g
        if len(starts) < len(averaged):
            averaged = np.add.reduceat(averaged, starts)
        return averaged @ self.rule.hermite(terms)
