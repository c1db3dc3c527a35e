"""Anderson's acceleration of a fixed-point iteration, for maps whose Jacobian is not at hand."""

from collections.abc import Callable

import numpy as np

MEMORY = 6


class Anderson:
    """What it has learnt of the map's slope carries over to the next call, such as on a finer quadrature."""

    def __init__(self) -> None:
        self._secants: list[tuple[np.ndarray, np.ndarray]] = []

    def solve(
        self,
        image_of: Callable[[np.ndarray], np.ndarray],
        x: np.ndarray,
        scale: np.ndarray,
        tolerance: float,
        steps: int,
    ) -> tuple[np.ndarray, bool]:
        """x with image_of(x) = x, and whether that was reached, to `tolerance` in units of `scale`."""
        previous, best = None, np.inf
        for _ in range(steps):
            residual = image_of(x) - x
            size = np.abs(residual / scale).max()
            if not np.isfinite(size):
                self._secants = []
                return x if previous is None else previous[0], False
            if previous is not None:
                self._secants = [*self._secants[1 - MEMORY :], (x - previous[0], residual - previous[1])]
            if size > 3 * best:  # the extrapolation misled: forget it
                self._secants, best = [], size
            previous, best = (x, residual), min(best, size)
            step = self._step(residual, scale)
            length = np.abs(step / scale).max()
            x = x + (step if length <= max(0.5, size) else step * max(0.5, size) / length)
            if max(size, length) < tolerance:
                return x, True
            scale = np.maximum(scale, np.abs(x) / 2)
        return x, False

    def _step(self, residual: np.ndarray, scale: np.ndarray) -> np.ndarray:
        if not self._secants:
            return residual
        moves, changes = (np.array(part).T for part in zip(*self._secants, strict=True))
        norms = np.linalg.norm(changes / scale[:, None], axis=0) + 1e-300
        mix = np.linalg.lstsq(changes / scale[:, None] / norms, residual / scale, rcond=1e-7)[0] / norms
        return residual - (moves + changes) @ mix
