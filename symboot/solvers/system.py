"""Equations x = image(x), at one point or a batch of them, and nothing about solving them.

Each unknown has a coordinate: itself, or its log. Residuals, steps and derivatives are all in coordinates.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from symboot.algebra.reals import Real, greater, most, rounded
from symboot.errors import NoAnswerError, UnsupportedError
from symboot.solvers.linear import Matrix, Vector, solve_shifted

LEAST_SUBNORMAL = math.ulp(0)


@dataclass(frozen=True, slots=True)
class Unknown:
    name: str
    scale: Literal["linear", "log"] = "linear"
    ceiling: float = math.inf
    """No step goes more than half of the way to this."""
    unit: float = 0.0
    """On a linear scale, errors are relative to the value, or to this if it is larger."""

    def size(self, value: Real) -> Real:
        """What a change of the coordinate is compared with."""
        return 1.0 if self.scale == "log" else greater(abs(rounded(value)), self.unit or LEAST_SUBNORMAL)


@dataclass(slots=True)
class Image:
    """Where the equations take an x, with whatever else is known there."""

    values: Vector
    jacobian: Matrix | None = None
    """J[i][j] = ∂imageᵢ/∂xⱼ."""
    by_parameter: Mapping[str, Vector] | None = None
    """∂image/∂parameter, by the parameter's name."""
    moves: Mapping[int, Real] | None = None
    """imageᵢ − xᵢ by i, where it is known to more digits than a subtraction would leave."""
    roundings: Callable[[], Sequence[float]] | None = None
    """By how many roundings each residual may be off, if not by one."""
    is_rough: bool = False
    """Whether digits were spared because x is still far off, so that the solver may not stop here."""

    def derivative(self, parameter: str) -> Vector:
        """How a fixed point at this x moves with the parameter: (I − J)⁻¹·∂image/∂parameter."""
        if not self.by_parameter or parameter not in self.by_parameter:
            raise UnsupportedError(f"these equations give no derivative in {parameter}")
        return self._fed_back([self.by_parameter[parameter]])[0]

    def amplification(self, sizes: Vector) -> list[float]:
        """By how many roundings each unknown of a fixed point at this x may be off, relative to `sizes`."""
        n = len(sizes)
        errors = [[0.0] * n for _ in sizes]
        for k, count in enumerate(self.roundings() if self.roundings else [1.0] * n):
            errors[k][k] = count
        totals = [0.0] * n
        for source, effects in zip(sizes, self._fed_back(errors), strict=True):
            for k in range(n):
                totals[k] += abs(rounded(effects[k])) * (source / sizes[k])
        return [max(1.0, most(total)) for total in totals]

    def _fed_back(self, changes: Matrix) -> Matrix:
        """What each of these changes of the image does to the fixed point."""
        if self.jacobian is None:
            raise UnsupportedError("these equations have no Jacobian")
        effects, _ = solve_shifted(self.jacobian, 1.0, changes)
        if not effects:
            raise NoAnswerError("the fixed point is singular here; try a nearby point")
        return effects


class System(Protocol):
    @property
    def unknowns(self) -> Sequence[Unknown]: ...

    def image(self, x: Vector, distance: float) -> Image:
        """`distance` is roughly how far x is from the solution, relative to its size."""
