"""How samples respond to a fit: g(ξ) = −p·ℓ′(y, ω + v·g) and h = −∂g/∂ω, along ω = centre + s·ξ.

Each row is one sample (a label, a weight and a centre). A response can give the Gaussian means over ξ that
the fixed points need, and its Hermite coefficients, from which the overlaps of two fits follow.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from symboot.problem.losses import Loss
from symboot.theory.means.prox import Prox
from symboot.theory.means.quadrature import Level, Trapezoids

BLOCK = 6000  # nodes at a time, which keeps Newton's temporaries in the cache


class SmoothResponse:
    """On a trapezoid rule. Moving it starts Newton's method from where it was."""

    u: Any
    g: Any
    h: Any
    _omega: Any

    def __init__(self, loss: Loss, level: Level, rule: Trapezoids, y: Any, p: Any, first: Any = None) -> None:
        level.afford(len(y) * len(rule.nodes))
        self.rule, self.resolved_terms = rule, rule.resolved_terms
        self._prox, self._eps = Prox(loss, level.arithmetic), level.arithmetic.eps
        self._p = p if np.ndim(p) == 0 else p[:, None]
        self._y, self._first = y[:, None], first if first is None else first[:, None]
        self._rows = max(1, BLOCK // len(rule.nodes))
        self._v: Any = None

    def _blocks(self) -> Iterator[slice]:
        return (slice(start, start + self._rows) for start in range(0, len(self._y), self._rows))

    def move(self, centre: Any, s: Any, v: Any, tolerance: float = 0.0, near: bool = True) -> None:
        omega = centre[:, None] + s * self.rule.nodes
        guess = None
        if near and self._v is not None:
            guess = self.u + (omega - self._omega + (v - self._v) * self.g) * (1 - self._v * self.h)
        extent = 10 + max(abs(float(centre[0])), abs(float(centre[-1]))) + 10 * float(s)
        tolerance = max(tolerance, 16 * extent * self._eps)
        if len(centre) <= self._rows:
            parts = self._solve(slice(None), omega, v, guess, tolerance)
        else:
            parts = [np.empty_like(omega) for _ in range(3)]
            for rows in self._blocks():
                for whole, part in zip(parts, self._solve(rows, omega, v, guess, tolerance), strict=True):
                    whole[rows] = part
        self.u, self.g, self.h = parts
        self._omega, self._v = omega, v

    def _solve(self, rows: slice, omega: Any, v: Any, guess: Any, tolerance: float) -> list[Any]:
        omega, weighted = omega[rows], np.ndim(self._p) > 0
        p = self._p[rows].repeat(omega.shape[1], axis=1) if weighted else self._p
        first, start = (x if x is None else x[rows] for x in (self._first, guess))
        u, g, h = self._prox.solve(
            self._y[rows].repeat(omega.shape[1], axis=1), first, omega, v * p, start, tolerance
        )
        if np.ndim(h) == 0:  # the square loss
            h = h + 0 * g
        return [u, p * g, p * h] if weighted or p != 1 else [u, g, h]

    def means(self) -> tuple[Any, Any, Any]:
        """E g, E h and E g² in each row."""
        return self.g @ self.rule.weights, self.h @ self.rule.weights, self.mean_square()

    def mean_square(self) -> Any:
        return (self.g * self.g) @ self.rule.weights

    def moments(self) -> Any:
        """[F, row, k]: the mean of F·Heₖ(ξ), for F in g, h, g², gh, g²h and k = 0, 1, 2."""
        parts = []
        for rows in self._blocks():
            g, h = self.g[rows], self.h[rows]
            gh = g * h
            parts.append(np.array([f @ self.rule.low_orders for f in (g, h, g * g, gh, gh * g)]))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def nonlinear_square(self) -> Any:
        """E of the square of what the best straight line leaves of g: the sum of Hₖ² from k = 2 on."""
        line = self.g @ self.rule.low_orders[:, :2]
        return np.square(self.g - line[:, :1] - line[:, 1:] * self.rule.nodes) @ self.rule.weights

    def mean_square_slope(self) -> Any:
        return (self.h * self.h) @ self.rule.weights

    def hermite(self, terms: int, probabilities: Any, starts: np.ndarray) -> Any:
        """[run, k]: the Hermite coefficients of g, once each run of rows is summed with these probabilities."""
        averaged = probabilities[:, None] * self.g
        if len(starts) < len(averaged):
            averaged = np.add.reduceat(averaged, starts)
        return averaged @ self.rule.hermite(terms)
