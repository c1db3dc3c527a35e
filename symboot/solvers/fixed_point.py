"""The solver: it takes every point of a grid towards its fixed point in step, and each stops on its own."""

import enum
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from symboot.algebra.reals import Arithmetic, Real, Reals
from symboot.solvers.linear import Matrix, Vector
from symboot.solvers.system import Guess, Image, System, Unknown

IN_FLOATS = Arithmetic()


class Status(enum.Enum):
    CONVERGED = "converged"
    UNFINISHED = "the steps ran out"
    DIVERGED = "an unknown or its image was not finite, or not positive on a log scale"
    UNDEFINED = "the equations raised an error"


class Search(Guess):
    """One point's progress. `image` and `residual` belong to the last x tried, from which `step` was taken."""

    __slots__ = ("arithmetic", "count", "error", "image", "residual", "status", "step", "unknowns")
    image: Image
    residual: Vector
    step: Vector

    def __init__(
        self, point: int, start: Vector, distance: float, unknowns: Sequence[Unknown], arithmetic: Arithmetic
    ) -> None:
        self.point, self.x, self.distance = point, list(map(arithmetic.number, start)), distance
        self.unknowns, self.arithmetic = unknowns, arithmetic
        self.count, self.status = 0, Status.UNFINISHED
        self.error: ArithmeticError | None = None

    def solution(self, failure: Callable[[], Exception]) -> Vector:
        """The fixed point. Without one it raises the equations' own error, or else `failure()`."""
        if self.status is not Status.CONVERGED:
            raise self.error or failure()
        return self.x

    def amplification(self) -> list[float]:
        """By how many roundings each unknown may be off."""
        return self.image.amplification(list(map(Unknown.size, self.unknowns, self.x)))

    def advance(self, image: Image | ArithmeticError, method: "Method") -> bool:
        """Take one step, given the image of x. Returns whether the search goes on."""
        try:
            if not isinstance(image, Image):
                raise image
            residual = self._residual(image)
            if residual is not None:
                step, may_stop = method.step(self, image, residual)
                self.image, self.residual, self.step = image, residual, step
            if residual is None or not self._move(step):
                self.status = Status.DIVERGED
            elif may_stop and not image.is_rough and method.has_converged(self):
                self.status = Status.CONVERGED
            else:
                return True
        except ArithmeticError as error:
            self.status, self.error = Status.UNDEFINED, error
        return False

    def _residual(self, image: Image) -> Vector | None:
        residual = []
        for k, unknown in enumerate(self.unknowns):
            old, new, move = self.x[k], image.values[k], image.moves.get(k) if image.moves else None
            if unknown.scale == "linear":
                change = new - old if move is None else move
            elif not (new > 0.0 and old > 0.0):
                return None
            else:
                change = self.arithmetic.log(new / old) if move is None else self.arithmetic.log1p(move / old)
            if not math.isfinite(change):
                return None
            residual.append(change)
        return residual

    def _move(self, step: Vector) -> bool:
        arithmetic, x, distance = self.arithmetic, [], 0.0
        for k, unknown in enumerate(self.unknowns):
            old, is_log = self.x[k], unknown.scale == "log"
            new: Real = old * arithmetic.exp(step[k]) if is_log else old + step[k]
            if unknown.ceiling < math.inf:
                new = min(new, (old + unknown.ceiling) / 2)
            if not (0.0 if is_log else -math.inf) < float(new) < math.inf:
                return False
            x.append(arithmetic.number(new))
            length = math.fabs(step[k]) if is_log else math.fabs(step[k]) / unknown.size(new)
            if length > distance:
                distance = length
        self.x, self.distance, self.count = x, distance, self.count + 1
        return True


class Method(Protocol):
    """A rule for the next step, and for when to stop."""

    @property
    def max_steps(self) -> int: ...

    def step(self, search: Search, image: Image, residual: Vector) -> tuple[Vector, bool]:
        """The step from `search.x`, and whether its length tells how far off the solution is."""

    def has_converged(self, search: Search) -> bool:
        """Asked after each step of which that is so."""


@dataclass(slots=True)
class Solved:
    """A system's fixed points. In the arrays, whatever a point does not have is NaN."""

    system: System
    searches: Sequence[Search]

    @property
    def status(self) -> list[Status]:
        return [search.status for search in self.searches]

    @property
    def values(self) -> Reals:
        """[point, unknown]."""
        return self._table({search.point: search.x for search in self._converged()}, axes=1)

    def jacobian(self) -> Reals:
        """[point, i, j]: ∂imageᵢ/∂xⱼ at the solution, in coordinates."""
        images = self._final_images()
        return self._table({k: x.jacobian for k, x in images.items() if x.jacobian is not None}, axes=2)

    def derivative(self, parameter: str) -> Reals:
        """[point, unknown]: the derivative of the solution's coordinates in a parameter."""
        return self._table({k: x.derivative(parameter) for k, x in self._final_images().items()}, axes=1)

    def _converged(self) -> list[Search]:
        return [search for search in self.searches if search.status is Status.CONVERGED]

    def _final_images(self) -> dict[int, Image]:
        """A search's own image is one step old, and so has only half of the solution's digits."""
        trials = [Guess(search.point, search.x, 0.0) for search in self._converged()]
        images = zip(trials, self.system.image(trials) if trials else (), strict=True)
        return {trial.point: image for trial, image in images if isinstance(image, Image)}

    def _table(self, known: dict[int, Vector | Matrix], axes: int) -> Reals:
        rows = np.array(list(known.values()))
        shape = (len(self.searches), *[len(self.system.unknowns)] * axes)
        table = np.full(shape, math.nan, dtype=np.result_type(rows, float))
        if known:
            table[list(known)] = rows
        return table


def solve(
    system: System,
    starts: Matrix | Reals,
    method: Method,
    arithmetic: Arithmetic = IN_FLOATS,
    distances: Sequence[float] | None = None,
) -> Solved:
    """The fixed point that `method` reaches from each row of `starts` [point, unknown].

    `distances` [point] say roughly how far off each start is, relative to its size; the default is 1.
    A point that fails gets a status that says so, and does not disturb the others.
    """
    unknowns = system.unknowns
    searches = active = [
        Search(point, start, 1.0 if distances is None else distances[point], unknowns, arithmetic)
        for point, start in enumerate(starts)
    ]
    for _ in range(method.max_steps):
        if not active:
            break
        images, unfinished = system.image(active), []
        for k, search in enumerate(active):
            if search.advance(images[k], method):
                unfinished.append(search)
        active = unfinished
    return Solved(system, searches)
