"""Many smooth fits on one X at once, by Newton steps that conjugate gradients solve.

In coordinates where the full fit's Hessian is the identity, a resample's is I + Wᵀ(change of curvature)W,
which is well conditioned, and an iteration is two matrix products whatever the number of fits. Steps are
solved in single precision, which is twice as fast; gradients, which decide when a fit is done, in double.
For B fits, labels, weights and predictions have shape (B, n), and θ has shape (B, d).
"""

import numpy as np

from symboot.fitting.losses import Array, Objective

MAX_STEPS = 15  # a row that needs more is left to a direct solve
MAX_HALVINGS = 30  # of a step that overshoots, down to 1e-9 of it
ROUNDING = 1e-13  # of a gradient, relative to the Hessian times θ
LEAST_BUDGET = 50  # iterations; with d/2 more they cost about as much as a direct solve
NEWTON_SOLVES = 4  # that a direct fit takes, unless the loss is quadratic
TRUSTED_CONVEXITY = 0.2  # the share of the curvature along a step that every direction is taken to have
MODEL_ERROR = 0.3  # of a linear model, per relative length of the step: solving finer is wasted
COARSEST_SOLVE = 0.2  # so that every step gains something
FAR_AHEAD = 1e-4  # of the energy that is enough: a row below it waits, or it would underflow
FINEST_SOLVE = 1e-5  # as far as single precision goes
AMPLE_SAMPLES = 3  # times d: with so many, no direction is much flatter than those that a step explores


def _dot(a: Array, b: Array) -> Array:
    return np.vecdot(a, b)[:, None]


def _norm(a: Array) -> Array:
    return np.sqrt(_dot(a, a))


class Batch:
    """`curvature` is the full fit's at each sample, and rootᵀ·root the inverse of its Hessian."""

    @np.errstate(all="ignore")
    def __init__(self, X: Array, objective: Objective, curvature: Array, root: Array) -> None:
        self.X, self.objective, self._curvature = X, objective, curvature
        self._root = root.astype(np.float32)
        # Features may be of any scale, and differ widely in it.
        self._flattest = 1 / np.einsum("ij,ij->j", root, root).max(initial=0)
        self._least_square = np.einsum("ij,ij->j", X, X).min(initial=np.inf) / len(X)
        self._whitened = X.astype(np.float32) @ self._root.T

    @np.errstate(all="ignore")
    def solve(self, y: Array, weights: Array, theta: Array, tolerance: float) -> tuple[Array, Array]:
        """A fit for each row, and which rows met the tolerance before a direct solve became cheaper."""
        X, loss, l2 = self.X, self.objective.loss, self.objective.l2
        d = X.shape[1]
        budget = (LEAST_BUDGET + d // 2) * (1 if self.objective.is_quadratic else NEWTON_SOLVES)
        fits, solved, rows = np.zeros_like(theta), np.zeros(len(theta), bool), np.arange(len(theta))
        kept = np.count_nonzero(weights, axis=1, keepdims=True)
        # A fit is within ‖gradient‖/convexity of its minimiser, and the penalty gives l2 of convexity.
        convexity = np.full(kept.shape, float(l2))
        z = (theta[:1] if (theta == theta[0]).all() else theta) @ X.T
        z = np.broadcast_to(z, weights.shape)
        slopes = weights * loss.slope(y, z)
        for _ in range(MAX_STEPS):
            gradient = slopes @ X + l2 * theta
            curvature = weights * loss.curvature(y, z)
            # With too few samples the penalty alone fixes some directions, so even a tiny gradient matters.
            rounding = ROUNDING * (kept > d) * curvature.sum(axis=1, keepdims=True) * self._least_square
            goal, size = np.maximum(tolerance * convexity, rounding) * _norm(theta), _norm(gradient)
            done = (size < goal)[:, 0]
            fits[rows[done]], solved[rows[done]] = theta[done], True
            left = ~done & np.isfinite(size[:, 0])
            if not left.any() or budget <= 0:
                break
            if not left.all():
                state = (rows, y, weights, theta, z, gradient, curvature, size, goal, kept)
                rows, y, weights, theta, z, gradient, curvature, size, goal, kept = (a[left] for a in state)
            step, spent = self._newton_step(theta, gradient, curvature, goal, budget)
            budget -= spent
            trusted = np.fmin(TRUSTED_CONVEXITY * size / _norm(step), self._flattest)
            convexity = np.fmax(l2, (kept > AMPLE_SAMPLES * d) * trusted)
            theta, z, slopes = self._advance(y, weights, theta, z, gradient, step)
        return fits, solved

    def _newton_step(
        self, theta: Array, gradient: Array, curvature: Array, goal: Array, budget: int
    ) -> tuple[Array, int]:
        """−Hessian⁻¹·gradient, no finer than the goal needs or a linear model is worth; and its cost."""
        size = _norm(gradient)
        residual = (-gradient / size).astype(np.float32) @ self._root.T
        accuracy = np.maximum(0.5 * goal / size, FINEST_SOLVE)
        if not self.objective.is_quadratic:
            accuracy = np.fmax(accuracy, MODEL_ERROR * size * _norm(residual @ self._root) / _norm(theta))
        change = np.subtract(curvature, self._curvature, dtype=np.float32)
        step, spent = self._conjugate_gradients(
            change, residual, np.minimum(accuracy, COARSEST_SOLVE), budget
        )
        return size * (step @ self._root), spent

    def _conjugate_gradients(
        self, change: Array, residual: Array, accuracy: Array, budget: int
    ) -> tuple[Array, int]:
        W, tiny = self._whitened, np.float32(1e-35)
        step, direction, energy = np.zeros_like(residual), residual.copy(), _dot(residual, residual)
        enough, spent = accuracy**2 * energy, 0
        while spent < budget and (energy > enough).any():
            shift = direction @ W.T
            shift *= change
            image = shift @ W
            image += direction
            moving = energy > FAR_AHEAD * enough
            length = moving * energy / (_dot(direction, image) + tiny)
            step += length * direction
            residual -= length * image
            previous, energy = energy, _dot(residual, residual)
            direction *= moving * energy / (previous + tiny)
            direction += residual
            spent += 1
        return step, spent

    def _advance(
        self, y: Array, weights: Array, theta: Array, z: Array, gradient: Array, step: Array
    ) -> tuple[Array, Array, Array]:
        """θ, predictions and weighted slopes after the step, which is halved where it overshoots."""
        shift, descent = step @ self.X.T, _dot(gradient, step)
        for _ in range(MAX_HALVINGS):
            moved, predictions = theta + step, z + shift
            slopes = weights * self.objective.loss.slope(y, predictions)
            ascent = _dot(slopes, shift) + self.objective.l2 * _dot(moved, step)
            overshot = (~(ascent <= -descent / 2) & (descent < 0))[:, 0]
            if not overshot.any():
                break
            for part in (step, shift, descent):
                part[overshot] /= 2
        return moved, predictions, slopes
