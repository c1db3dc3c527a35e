"""The solver: it takes a system to its fixed point, by any method and in any arithmetic."""

import enum
import math
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from symboot.algebra.reals import Arithmetic, Batches, Real, least, lesser, longest, most, rounded
from symboot.solvers.linear import Vector
from symboot.solvers.system import Image, System, Unknown

IN_FLOATS, IN_BATCHES = Arithmetic(), Batches()


class Status(enum.Enum):
    CONVERGED = "converged"
    UNFINISHED = "the steps ran out"
    DIVERGED = "an unknown or its image was not finite, or not positive on a log scale"


class Search:
    """The progress so far. `image` and `residual` belong to the last x tried, from which `step` was taken."""

    __slots__ = ("arithmetic", "count", "distance", "image", "residual", "status", "step", "unknowns", "x")
    image: Image
    residual: Vector
    step: Vector

    def __init__(
        self, start: Vector, distance: float, unknowns: Sequence[Unknown], arithmetic: Arithmetic
    ) -> None:
        self.x, self.distance = list(map(arithmetic.number, start)), distance
        self.unknowns, self.arithmetic = unknowns, arithmetic
        self.count, self.status = 0, Status.UNFINISHED

    def solution(self, failure: Callable[[], Exception]) -> Vector:
        """The fixed point. Without one it raises `failure()`."""
        if self.status is not Status.CONVERGED:
            raise failure()
        return self.x

    def amplification(self) -> list[float]:
        """By how many roundings each unknown may be off."""
        return self.image.amplification(list(map(Unknown.size, self.unknowns, self.x)))

    def advance(self, image: Image, method: "Method") -> None:
        """Take one step, given the image of x."""
        residual = self._residual(image)
        if residual is not None:
            step, may_stop = method.step(self, image, residual)
            self.image, self.residual, self.step = image, residual, step
        if residual is None or not self._move(step):
            self.status = Status.DIVERGED
        elif may_stop and not image.is_rough and method.has_converged(self):
            self.status = Status.CONVERGED

    def _residual(self, image: Image) -> Vector | None:
        residual = []
        for k, unknown in enumerate(self.unknowns):
            old, new, move = self.x[k], image.values[k], image.moves.get(k) if image.moves else None
            if unknown.scale == "linear":
                change = new - old if move is None else move
            elif not least(new) > 0.0:
                return None
            else:
                change = self.arithmetic.log(new / old) if move is None else self.arithmetic.log1p(move / old)
            if not longest(change) < math.inf:
                return None
            residual.append(change)
        return residual

    def _move(self, step: Vector) -> bool:
        arithmetic, x, distance = self.arithmetic, [], 0.0
        for k, unknown in enumerate(self.unknowns):
            old, is_log = self.x[k], unknown.scale == "log"
            new: Real = old * arithmetic.exp(step[k]) if is_log else old + step[k]
            if unknown.ceiling < math.inf:
                new = lesser(new, (old + unknown.ceiling) / 2)
            if not (least(new) > (0.0 if is_log else -math.inf) and most(new) < math.inf):
                return False
            x.append(arithmetic.number(new))
            distance = max(distance, longest(step[k] if is_log else rounded(step[k]) / unknown.size(new)))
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


def solve(
    system: System, start: Vector, method: Method, arithmetic: Arithmetic = IN_FLOATS, distance: float = 1.0
) -> Search:
    """Where `method` leads from `start`, which is roughly `distance` off, relative to its size."""
    is_batch = isinstance(start[0], np.ndarray)
    search = Search(start, distance, system.unknowns, IN_BATCHES if is_batch else arithmetic)
    for _ in range(method.max_steps):
        search.advance(system.image(search.x, search.distance), method)
        if search.status is not Status.UNFINISHED:
            break
    return search
