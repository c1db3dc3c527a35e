"""Fits on one X for any objective, one at a time or a batch of weights and labels at once."""

import functools

import numpy as np

from symboot.fitting.batch import ROUNDING, Batch
from symboot.fitting.hinge import hinge_fit
from symboot.fitting.kernel import Kernel, is_quicker
from symboot.fitting.losses import Array, HingeLoss, Objective
from symboot.fitting.newton import hessian, inverse_root, least_squares, row_space, smooth_fit
from symboot.fitting.sparse import sparse_fit

TOLERANCE = 3e-7
"""The distance of a batched fit from its minimiser, relative to its norm. Single fits are far closer."""
ROWS_AT_ONCE = 64  # enough for matrix products to run at full speed, and few enough to bound memory
SURELY_DISTINCT = 64  # two columns of this many random signs never coincide


def fit(X: Array, y: Array, objective: Objective, weights: Array | None = None) -> Array:
    """θ̂ of shape (d,), or (B, d) if y or weights has shape (B, n). Raises if any fit does not exist."""
    if y.ndim == 1 and (weights is None or weights.ndim == 1):
        return _single_fit(X, y, np.ones(len(X)) if weights is None else weights, objective)
    return Refitter(X, np.atleast_2d(y)[0], objective).refit(y, weights)


def _single_fit(
    X: Array, y: Array, weights: Array, objective: Objective, start: Array | None = None
) -> Array:
    kept, zero = weights > 0, np.zeros(X.shape[1])
    if not kept.any():
        return zero
    if not kept.all():
        X, y, weights = X[kept], y[kept], weights[kept]
    solver = smooth_fit if objective.is_smooth else sparse_fit
    if isinstance(objective.loss, HingeLoss):
        solver = hinge_fit
    return solver(X, y, weights, objective, zero if start is None else start)


class Refitter:
    """The full fit on (X, y), kept as the starting point and the preconditioner of its resamples."""

    def __init__(self, X: Array, y: Array, objective: Objective) -> None:
        self.X, self.y, self.objective = X, y, objective

    @functools.cached_property
    def theta(self) -> Array:
        return fit(self.X, self.y, self.objective)

    def refit(
        self,
        labels: Array | None = None,
        weights: Array | None = None,
        start: Array | None = None,
        tolerance: float = TOLERANCE,
    ) -> Array:
        """One fit for each row of labels and weights, which broadcast; by default y, and ones."""
        X, objective = self.X, self.objective
        labels = self.y if labels is None else labels
        if weights is None and objective.is_quadratic:
            return least_squares(X, np.atleast_2d(labels), np.ones(len(X)), objective.l2)
        labels, weights = np.broadcast_arrays(np.atleast_2d(labels), 1.0 if weights is None else weights)
        fits = np.array(np.broadcast_to(self.theta if start is None else start, (len(labels), X.shape[1])))
        solved = np.zeros(len(fits), bool)
        for row in range(len(fits) if objective.is_quadratic and is_quicker(X, weights, objective.l2) else 0):
            if (found := self._kernel.fit(labels[row], weights[row], tolerance)) is None:
                break  # the other rows are no better conditioned
            fits[row], solved[row] = found, True
        batched = np.flatnonzero(self._suits_batch(weights, tolerance) & ~solved)
        for first in range(0, len(batched), ROWS_AT_ONCE):
            rows = batched[first : first + ROWS_AT_ONCE]
            found, good = self._solve_batch(labels[rows], weights[rows], fits[rows], tolerance)
            fits[rows[good]], solved[rows] = found[good], good
        for row in np.flatnonzero(~solved).tolist():
            fits[row] = _single_fit(X, labels[row], weights[row], objective, fits[row])
        return fits

    def _suits_batch(self, weights: Array, tolerance: float) -> Array:
        """Not the rows that interpolate under a penalty too weak for their gradient to show it."""
        X, l2 = self.X, self.objective.l2
        kept = np.count_nonzero(weights, axis=1)
        suits = self.objective.is_smooth & ((kept > X.shape[1]) | (tolerance * l2 > ROUNDING / 10))
        if abs(X[0, 0]) == abs(X[-1, -1]):  # entries ±x, which may lose rank however many rows are kept
            for row in np.flatnonzero(suits & (kept > X.shape[1]) & (kept < SURELY_DISTINCT)):
                suits[row] = np.linalg.matrix_rank(X[weights[row] > 0]) == X.shape[1]
        return suits

    def _solve_batch(self, y: Array, weights: Array, start: Array, tolerance: float) -> tuple[Array, Array]:
        batch, basis = self._batch
        if batch is None:
            return start, np.zeros(len(start), bool)
        if basis is None:
            return batch.solve(y, weights, start, tolerance)
        fits, solved = batch.solve(y, weights, start @ basis, tolerance)
        return fits @ basis.T, solved

    @functools.cached_property
    def _kernel(self) -> Kernel:
        return Kernel(self.X, self.objective.l2)

    @functools.cached_property
    def _batch(self) -> tuple[Batch | None, Array | None]:
        X, objective = self.X, self.objective
        design, basis = row_space(X, objective.l2) or (X, None)
        curvature = objective.loss.curvature(self.y, X @ self.theta)
        root = inverse_root(hessian(design, curvature, objective.l2))
        return None if root is None else Batch(design, objective, curvature, root), basis
