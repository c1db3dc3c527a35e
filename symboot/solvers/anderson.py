"""Anderson's acceleration of a fixed-point iteration, for systems in floats whose Jacobian is not at hand."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from symboot.solvers.fixed_point import Search, Status, solve
from symboot.solvers.linear import Vector
from symboot.solvers.system import Image, Unknown

Array = NDArray[np.float64]  # [unknown]
Secants = list[tuple[Array, Array]]  # moves of x, each with the change of the residual

MEMORY = 6  # secants: one more than the largest system here has unknowns
MISLED = 3  # a residual this many times the best so far discredits the secants
LONGEST_STEP = 0.5  # in units of the scale, unless the residual is longer
DEPENDENT = 1e-7  # secants that are parallel to within this count as one


def _extrapolated(secants: Secants, residual: Array, scale: Array) -> Array:
    if not secants:
        return residual
    moves, changes = (np.array(part).T for part in zip(*secants, strict=True))
    norms = np.linalg.norm(changes / scale[:, None], axis=0) + 1e-300
    mix = np.linalg.lstsq(changes / scale[:, None] / norms, residual / scale, rcond=DEPENDENT)[0] / norms
    return residual - (moves + changes) @ mix


class _OneMap:
    def __init__(self, image_of: Callable[[Array], Array], size: int) -> None:
        self.image_of, self.unknowns = image_of, [Unknown(f"x{k}") for k in range(size)]

    def image(self, x: Vector, distance: float) -> Image:
        return Image(self.image_of(np.array(x)).tolist())


class Anderson:
    """Solves one map after another like it, such as on ever finer quadratures, keeping what it has learnt."""

    def __init__(self) -> None:
        self._secants: Secants = []

    def solve(
        self, image_of: Callable[[Array], Array], x: Array, scale: Array, tolerance: float, steps: int
    ) -> tuple[Array, bool]:
        """x with image_of(x) = x, and whether that was reached. If not, x is the place to go on from.

        It stops when residual and step are below `tolerance`, in units of `scale`.
        """
        self._x, self._scale, self._tolerance, self.max_steps = x, scale, tolerance, steps
        self._best = self._error = math.inf
        search = solve(_OneMap(image_of, len(x)), x.tolist(), self)
        if search.status is Status.DIVERGED:
            self._secants.clear()
            return self._x, False
        return np.array(search.x), search.status is Status.CONVERGED

    def step(self, search: Search, image: Image, residual: Vector) -> tuple[Vector, bool]:
        self._x, change, secants = np.array(search.x), np.array(residual), self._secants
        if search.count:
            secants[:] = [*secants[1 - MEMORY :], (np.array(search.step), change - np.array(search.residual))]
            self._scale = np.maximum(self._scale, np.abs(self._x) / 2)
        size = np.abs(change / self._scale).max()
        if size > MISLED * self._best:
            secants.clear()
            self._best = size
        step = _extrapolated(secants, change, self._scale)
        length, limit = np.abs(step / self._scale).max(), max(LONGEST_STEP, size)
        self._best, self._error = min(self._best, size), max(size, length)
        return (step if length <= limit else step * limit / length).tolist(), True

    def has_converged(self, search: Search) -> bool:
        return self._error < self._tolerance
