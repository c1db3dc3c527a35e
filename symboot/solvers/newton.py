"""Newton's method for systems that have a Jacobian, and the secant method for one unknown that has none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from symboot.algebra.reals import Real, least, longest
from symboot.errors import UnsupportedError
from symboot.solvers.fixed_point import Search
from symboot.solvers.linear import Vector, solve_shifted
from symboot.solvers.system import Image

DAMPINGS = (0, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100)  # added to the I of I − J; the least that serves is taken
FREE_STEPS = 25  # a search that takes more is probably in a cycle,
SHRINKING = 0.9  # which this factor on the limit of each further step breaks
STALL = 8  # roundings: a step no longer than this is noise,
LONGEST_NOISE = 1e-2  # unless it is longer than this, however badly the equations are conditioned
STEEPEST = 0.98  # a secant's slope is held below this, so that its step follows the residual


def _length(vector: Vector) -> float:
    return max(map(longest, vector))


@dataclass(slots=True)
class Newton:
    """A step that is too long, or heads for an unstable fixed point, is damped towards plain iteration."""

    last_step: float
    """It stops after an undamped step this short, which leaves an error of about its square."""
    max_steps: int = 100
    longest_step: float = 1.5
    """In coordinates. A step may always be as long as the residual."""
    dampings: Sequence[float] = DAMPINGS
    patience: int = 7
    """After this many steps, rounding is suspected of keeping them longer than `last_step`."""

    def step(self, search: Search, image: Image, residual: Vector) -> tuple[Vector, bool]:
        if image.jacobian is None:
            raise UnsupportedError("Newton's method needs a Jacobian; use the secant method or Anderson's")
        length = _length(residual)
        limit = max(self.longest_step, length)
        if search.count > FREE_STEPS:
            limit *= SHRINKING ** (search.count - FREE_STEPS)
        for damping in self.dampings:
            steps, determinant = solve_shifted(image.jacobian, 1.0 + damping, (residual,))
            if least(determinant) > 0 and _length(steps[0]) <= limit:
                return steps[0], damping == 0
        return [x * (limit / length if length > limit else 1) for x in residual], False

    def has_converged(self, search: Search) -> bool:
        distance = search.distance
        return distance <= self.last_step or (
            search.count > self.patience
            and distance < LONGEST_NOISE
            and distance <= STALL * max(search.amplification()) * search.arithmetic.eps
        )


@dataclass(slots=True)
class Secant:
    """For one unknown. The first step is a plain iteration."""

    accuracy: float
    max_steps: int = 80
    longest_step: float = 3.0

    def step(self, search: Search, image: Image, residual: Vector) -> tuple[Vector, bool]:
        (change,) = residual
        slope: Real = 0.0
        if search.count:
            slope = 1.0 + (change - search.residual[0]) / search.step[0]
        step = change / (1.0 - (STEEPEST if slope > STEEPEST else slope))
        return (
            step if math.fabs(step) <= self.longest_step else math.copysign(self.longest_step, step),
        ), True

    def has_converged(self, search: Search) -> bool:
        # Its order is 1.6, so a step of accuracy^0.7 leaves less than the accuracy. A plain iteration's is 1.
        return search.distance < self.accuracy ** (0.7 if search.count > 1 else 1)
