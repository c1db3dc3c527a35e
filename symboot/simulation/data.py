"""One point of a problem at a finite size, and the teachers, covariates and labels drawn there."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symboot.errors import InputError, suggestion
from symboot.fitting.losses import Array, Objective, array_loss
from symboot.problem.labels import Labels
from symboot.problem.parameters import Point, substitute, whole_number
from symboot.problem.problem import Problem
from symboot.simulation.laws import Rng, sampler_of

MAX_SIZE = 10**9  # of d; memory runs out long before
CLEARANCE = 1e4  # how many times a real cause of differences must exceed what counts as rounding
ROUNDING = (1e-14, 1e-10)  # of a fit, relative to its size: from a well-conditioned solve, to one at n = d

COVARIATES: dict[str, Callable[[Rng, tuple[int, int]], Array]] = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "rademacher": lambda rng, shape: 2.0 * rng.integers(2, size=shape, dtype=np.int8) - 1,
}


@dataclass(frozen=True)
class Experiment:
    """`point` holds the exact value of every parameter of the problem."""

    problem: Problem
    point: Point
    d: int
    covariates: str = "gaussian"

    def __post_init__(self) -> None:
        whole_number("d", self.d, 2, MAX_SIZE)
        if not isinstance(self.covariates, str) or self.covariates not in COVARIATES:
            hint = suggestion(str(self.covariates), COVARIATES)
            raise InputError(f"covariates must be {' or '.join(COVARIATES)}, not {self.covariates!r}{hint}")
        if self.n < 2:
            raise InputError(f"n = round(alpha*d) is {self.n}, and a fit needs 2 samples; raise d or alpha")

    @property
    def n(self) -> int:
        return (
            round(float(self.point["alpha"]) * self.d) if self.point["alpha"] < MAX_SIZE**2 else MAX_SIZE**3
        )

    @property
    def values(self) -> dict[str, float]:
        return {name: float(value) for name, value in self.point.items()}

    @functools.cached_property
    def resolution(self) -> float:
        """A relative difference below this is rounding. It stays well below what noise or a penalty causes."""
        values = self.values
        causes = (math.sqrt(values.get("Delta", 0) / values["rho"]), values.get("lam", 0))
        return max(ROUNDING[0], min([ROUNDING[1], *(cause / CLEARANCE for cause in causes if cause)]))

    @property
    def objective(self) -> Objective:
        penalty = self.problem.penalty
        l2, l1 = (float(substitute(strength, self.point)) for strength in (penalty.l2, penalty.l1))
        return Objective(array_loss(self.problem.loss, self.point), l2, l1, lasso=penalty.l2 == 0)


class Data(NamedTuple):
    """Of shapes (d,), (n, d) and (n,)."""

    teacher: Array
    X: Array
    y: Array


def draw_data(experiment: Experiment, rng: Rng, teacher: Array | None = None) -> Data:
    """n samples, from a new teacher unless one is given."""
    teacher = draw_teacher(experiment, rng) if teacher is None else teacher
    X = draw_covariates(experiment, rng)
    return Data(teacher, X, draw_labels(experiment.problem.labels, X @ teacher, experiment.values, rng))


def draw_teacher(experiment: Experiment, rng: Rng) -> Array:
    """‖θ*‖²/d is exactly ρ, and exactly round(density·d) coefficients are not zero."""
    d, values = experiment.d, experiment.values
    nonzero = round(values.get("density", 1) * d)
    if nonzero == 0:
        raise InputError(f"a teacher of density {values['density']:g} is all zeros at d = {d}; raise d")
    teacher = rng.standard_normal(d) * (rng.permutation(d) < nonzero)
    return teacher * math.sqrt(values["rho"] / np.mean(teacher**2))


def draw_covariates(experiment: Experiment, rng: Rng, n: int | None = None) -> Array:
    X = COVARIATES[experiment.covariates](rng, (n or experiment.n, experiment.d))
    X /= math.sqrt(experiment.d)
    return X


def draw_labels(labels: Labels, z: Array, values: Mapping[str, float], rng: Rng) -> Array:
    """One label for each prediction in z, whatever its shape."""
    return sampler_of(labels).draw(z, values, rng)
