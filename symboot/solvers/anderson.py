"""Anderson's acceleration of a fixed-point iteration, for systems in floats whose Jacobian is not at hand."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from symboot.solvers.fixed_point import Search, Status, solve
from symboot.solvers.linear import Vector
from symboot.solvers.system import Guess, Image, Pointwise, Unknown

Array = NDArray[np.float64]  # [unknown]
Secants = list[tuple[Array, Array]]  # moves of x, each with the change of the residual

MEMORY = 6  # secants: one more than the largest system here has unknowns
MISLED = 3  # a residual this many times the best so far discredits the secants
LONGEST_STEP = 0.5  # in units of the scale, unless the residual is longer
DEPENDENT = 1e-7  # secants that are parallel to within this count as one


@dataclass
class _Progress:
    scale: Array
    x: Array
    best: float = math.inf
    error: float = math.inf


class AndersonSteps:
    """A method for `solve`. It stops when residual and step are below `tolerance`, in units of `scale`.

    `secants` holds, by point, what is known of the map's slope. It is updated, so it can serve another solve.
    """

    def __init__(
        self, scale: Array, tolerance: float, max_steps: int, secants: dict[int, Secants] | None = None
    ) -> None:
        self.scale, self.tolerance, self.max_steps = scale, tolerance, max_steps
        self.secants = {} if secants is None else secants
        self.progress: dict[int, _Progress] = {}

    def step(self, search: Search, image: Image, residual: Vector) -> tuple[Vector, bool]:
        x, change = np.array(search.x), np.array(residual)
        secants = self.secants.setdefault(search.point, [])
        if search.count:
            progress = self.progress[search.point]
            secants[:] = [*secants[1 - MEMORY :], (np.array(search.step), change - np.array(search.residual))]
            is_linear = [unknown.scale == "linear" for unknown in search.unknowns]
            progress.x, progress.scale = x, np.maximum(progress.scale, np.abs(x) / 2 * is_linear)
        else:
            progress = self.progress[search.point] = _Progress(self.scale, x)
        size = np.abs(change / progress.scale).max()
        if size > MISLED * progress.best:
            secants.clear()
            progress.best = size
        step = _extrapolated(secants, change, progress.scale)
        length, limit = np.abs(step / progress.scale).max(), max(LONGEST_STEP, size)
        progress.best, progress.error = min(progress.best, size), max(size, length)
        return (step if length <= limit else step * limit / length).tolist(), True

    def has_converged(self, search: Search) -> bool:
        return self.progress[search.point].error < self.tolerance


def _extrapolated(secants: Secants, residual: Array, scale: Array) -> Array:
    if not secants:
        return residual
    moves, changes = (np.array(part).T for part in zip(*secants, strict=True))
    norms = np.linalg.norm(changes / scale[:, None], axis=0) + 1e-300
    mix = np.linalg.lstsq(changes / scale[:, None] / norms, residual / scale, rcond=DEPENDENT)[0] / norms
    return residual - (moves + changes) @ mix


class _OneMap(Pointwise):
    def __init__(self, image_of: Callable[[Array], Array], size: int) -> None:
        self.image_of, self.unknowns = image_of, [Unknown(f"x{k}") for k in range(size)]

    def image_at(self, trial: Guess) -> Image:
        return Image(self.image_of(np.array(trial.x)).tolist())


class Anderson:
    """Solves one map after another like it, such as on ever finer quadratures, keeping what it has learnt."""

    def __init__(self) -> None:
        self._secants: dict[int, Secants] = {}

    def solve(
        self, image_of: Callable[[Array], Array], x: Array, scale: Array, tolerance: float, steps: int
    ) -> tuple[Array, bool]:
        """x with image_of(x) = x, and whether that was reached. If not, x is the place to go on from."""
        method = AndersonSteps(scale, tolerance, steps, self._secants)
        (search,) = solve(_OneMap(image_of, len(x)), x[None], method).searches
        if search.error:
            raise search.error
        if search.status is Status.DIVERGED:
            self._secants.clear()
            return method.progress[0].x if method.progress else x, False
        return np.array(search.x), search.status is Status.CONVERGED
