"""Many smooth fits on one X at once, by Newton steps that conjugate gradients solve.

Resamples have Hessians near that of the full fit, so its inverse preconditions them all, and an iteration
is three matrix products whatever the number of fits. Steps are solved in single precision, which is twice
as fast; gradients, which alone decide when a fit is done, are in double.
"""

from dataclasses import dataclass

import numpy as np

from symboot.simulation.losses import Array, Objective

MAX_STEPS = 15
MAX_HALVINGS = 30
ROUNDING = 1e-13
FINEST_SOLVE = 1e-4  # as far as single precision reliably goes


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->i", a, b)[:, None]


def _norm(a: Array) -> Array:
    return np.sqrt(_dot(a, a))


@dataclass(frozen=True)
class Batch:
    X: Array
    objective: Objective
    single_X: Array
    preconditioner: Array

    @classmethod
    @np.errstate(all="ignore")
    def near(cls, X: Array, objective: Objective, inverse_hessian: Array) -> "Batch":
        return cls(X, objective, X.astype(np.float32), inverse_hessian.astype(np.float32))

    @np.errstate(all="ignore")
    def solve(self, y: Array, weights: Array, theta: Array, tolerance: float) -> tuple[Array, Array]:
        """A fit for each row, and which rows met the tolerance before a direct solve became cheaper."""
        X, loss, l2 = self.X, self.objective.loss, self.objective.l2
        d = X.shape[1]
        budget = (50 + d // 2) * (1 if self.objective.is_quadratic else 4)
        fits, solved, rows = np.zeros_like(theta), np.zeros(len(theta), bool), np.arange(len(theta))
        # With too few samples the penalty alone fixes some directions, so even a tiny gradient matters.
        rounding = ROUNDING * (np.count_nonzero(weights, axis=1, keepdims=True) > d)
        z = theta @ X.T
        slopes = weights * loss.slope(y, z)
        for _ in range(MAX_STEPS):
            gradient = slopes @ X + l2 * theta
            curvature = weights * loss.curvature(y, z)
            # The objective is l2-strongly convex, so a fit is within ‖gradient‖/l2 of its minimiser.
            goal = np.maximum(tolerance * l2, rounding * curvature.sum(1, keepdims=True) / d) * _norm(theta)
            size = _norm(gradient)
            done = (size < goal)[:, 0]
            fits[rows[done]], solved[rows[done]] = theta[done], True
            left = ~done & np.isfinite(size[:, 0])
            if not left.any() or budget <= 0:
                break
            if not left.all():
                state = (rows, y, weights, theta, z, gradient, curvature, size, goal, rounding)
                rows, y, weights, theta, z, gradient, curvature, size, goal, rounding = (
                    a[left] for a in state
                )
            direction, spent = self._newton_step(
                gradient / size, curvature, self._accuracy(theta, gradient, goal), budget
            )
            budget -= spent
            theta, z, slopes = self._advance(y, weights, theta, z, gradient, size * direction)
        return fits, solved

    def _accuracy(self, theta: Array, gradient: Array, goal: Array) -> Array:
        """How well to solve for a step: no better than the goal needs, or than a linear model is worth."""
        accuracy = np.maximum(0.5 * goal / _norm(gradient), FINEST_SOLVE)
        if not self.objective.is_quadratic:
            distance = _norm(gradient.astype(np.float32) @ self.preconditioner) / _norm(theta)
            accuracy = np.fmax(accuracy, 0.3 * distance)
        return np.minimum(accuracy, 0.2)

    def _newton_step(
        self, gradient: Array, curvature: Array, accuracy: Array, budget: int
    ) -> tuple[Array, int]:
        """−Hessian⁻¹·gradient for each row, and the iterations that it took."""
        X, l2, tiny = self.single_X, np.float32(self.objective.l2), np.float32(1e-35)
        curvature, residual = curvature.astype(np.float32), -gradient.astype(np.float32)
        step, direction = np.zeros_like(residual), residual @ self.preconditioner
        energy = _dot(residual, direction)
        enough = accuracy**2 * energy
        spent = 0
        while spent < budget and (energy > enough).any():
            shift = direction @ X.T
            shift *= curvature
            image = shift @ X + l2 * direction
            length = (energy > 1e-4 * enough) * energy / (_dot(direction, image) + tiny)
            step += length * direction
            residual -= length * image
            preconditioned = residual @ self.preconditioner
            previous, energy = energy, _dot(residual, preconditioned)
            direction = preconditioned + (length > 0) * energy / (previous + tiny) * direction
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
