"""One point of a problem at a finite size, and the teachers, covariates and labels drawn there."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from symboot.errors import InputError, suggestion
from symboot.fitting.losses import Array, Objective, array_loss
from symboot.problem.covariance import Autoregressive, Eigenvalues
from symboot.problem.labels import Labels
from symboot.problem.losses import HINGE, LOGISTIC
from symboot.problem.parameters import Point, substitute, whole_number
from symboot.problem.problem import Problem
from symboot.simulation.laws import Rng, sampler_of

MAX_SIZE = 10**9  # of d; memory runs out long before
CLEARANCE = 1e4  # how many times a real cause of differences must exceed what counts as rounding
ROUNDING = (1e-14, 1e-10)  # of a fit, relative to its size: from a well-conditioned solve, to one at n = d
# An intercept is the coefficient of a constant feature, so large that the penalty moves it by a share of only
# 1e-4/n, far below what a finite n does. Every solver then fits one as it is.
CONSTANT = 100.0

COVARIATES: dict[str, Callable[[Rng, tuple[int, int]], Array]] = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "rademacher": lambda rng, shape: 2.0 * rng.integers(2, size=shape, dtype=np.int8) - 1,
}


@dataclass(frozen=True)
class Experiment:
    """`point` holds the exact value of every parameter of the problem.

    Features are drawn along the covariance's eigenvectors, and followed by a constant if an intercept is fitted.
    They are divided by their `scale`, since the solvers' tolerances and the constant suit a variance of 1.
    """

    problem: Problem
    point: Point
    d: int
    covariates: str = "gaussian"

    def __post_init__(self) -> None:
        whole_number("d", self.d, 2, MAX_SIZE)
        if not isinstance(self.covariates, str) or self.covariates not in COVARIATES:
            hint = suggestion(str(self.covariates), COVARIATES)
            raise InputError(f"covariates must be {' or '.join(COVARIATES)}, not {self.covariates!r}{hint}")
        labels = self.problem.labels
        if labels.steep and self.point["rho"] == 0 == self.point.get(labels.noise_level or ""):
            raise InputError(
                f"{labels.name} labels cannot be drawn without a teacher or noise; set one of them"
            )
        if self.n < 2:
            raise InputError(f"n = round(alpha*d) is {self.n}, and a fit needs 2 samples; raise d or alpha")
        self.problem.covariance.require_known()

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
        noise = math.sqrt(values.get("Delta", 0) / (values["rho"] or 1))
        causes = (noise, values.get("lam", 0) / self.scale**2)
        return max(ROUNDING[0], min([ROUNDING[1], *(cause / CLEARANCE for cause in causes if cause)]))

    @functools.cached_property
    def _quantiles(self) -> tuple[Array, Array]:
        """d eigenvalues, and the teacher's relative energy at each."""
        covariance, quantiles = self.problem.covariance, (np.arange(self.d) + 0.5) / self.d
        if isinstance(covariance, Autoregressive):
            phi = float(covariance.phi)
            sigma = (1 - phi * phi) / ((1 - phi) ** 2 + 4 * phi * np.sin(np.pi * quantiles / 2) ** 2)
            return sigma, sigma**0
        assert isinstance(covariance, Eigenvalues)
        below = np.cumsum(np.array(covariance.shares, dtype=float))
        chosen = np.searchsorted(below, quantiles * below[-1])
        sigma = np.array(covariance.values, dtype=float)[chosen]
        energies = np.array(covariance.energies, dtype=float)[chosen] if covariance.energies else sigma**0
        if not (sigma * energies).any():
            raise InputError(
                f"at d = {self.d} no feature has both a variance and a part of the teacher; raise d"
            )
        return sigma, energies

    @functools.cached_property
    def scale(self) -> float:
        return 1.0 if self.problem.is_isotropic else math.sqrt(self._quantiles[0].mean())

    @functools.cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The eigenvalues and the energies of the scaled features, so that ⟨σ⟩ = ⟨σt⟩ = 1."""
        sigma, energies = self._quantiles[0] / self.scale**2, self._quantiles[1]
        return sigma, energies / np.mean(sigma * energies)

    @functools.cached_property
    def constant(self) -> float:
        return CONSTANT * max(1, math.sqrt(self.objective.l2), self.objective.l1)

    def intercept(self, fits: Array) -> Array | float:
        """Of each fit, along the last axis."""
        return self.constant * fits[..., -1] if self.problem.intercept else 0.0

    def predictive(self, fits: Array) -> Array:
        """The coefficients, in units in which the mean square is the variance of a prediction."""
        return fits[..., : self.d] * np.sqrt(self.spectrum[0])

    def measured(self, fits: Array) -> Array:
        """The coefficients, in units in which the mean square is the problem's squared norm."""
        return (
            self.predictive(fits) if self.problem.norm == "predictions" else fits[..., : self.d] / self.scale
        )

    @functools.cached_property
    def offset(self) -> float:
        return float(self.point.get("offset", 0))

    @property
    def objective(self) -> Objective:
        penalty = self.problem.penalty
        l2, l1 = (float(substitute(strength, self.point)) for strength in (penalty.l2, penalty.l1))
        return Objective(
            array_loss(self.problem.loss, self.point), l2 / self.scale**2, l1, lasso=penalty.l2 == 0
        )

    @property
    def margin_objective(self) -> Objective | None:
        """For the logistic loss without a penalty, one whose fit has the largest margin if the labels are separable."""
        if self.problem.loss != LOGISTIC or (own := self.objective).l2 or own.l1:
            return None
        return replace(own, loss=array_loss(HINGE, self.point))


class Data(NamedTuple):
    """Of shapes (d,), (n, d) and (n,), with d + 1 for an intercept. The teacher's is 0: the offset is apart."""

    teacher: Array
    X: Array
    y: Array


def draw_data(experiment: Experiment, rng: Rng, teacher: Array | None = None) -> Data:
    """n samples, from a new teacher unless one is given."""
    teacher = draw_teacher(experiment, rng) if teacher is None else teacher
    X = draw_covariates(experiment, rng)
    z = X @ teacher + experiment.offset
    return Data(teacher, X, draw_labels(experiment.problem.labels, z, experiment.values, rng))


def draw_teacher(experiment: Experiment, rng: Rng) -> Array:
    """z has exactly the variance ρ, and exactly round(density·d) coefficients are not zero."""
    d, values = experiment.d, experiment.values
    nonzero = round(values.get("density", 1) * d)
    if nonzero == 0:
        raise InputError(f"a teacher of density {values['density']:g} is all zeros at d = {d}; raise d")
    teacher = rng.standard_normal(d) * (rng.permutation(d) < nonzero) * np.sqrt(experiment.spectrum[1])
    teacher *= math.sqrt(values["rho"] / np.mean(experiment.predictive(teacher) ** 2))
    return np.pad(teacher, (0, int(experiment.problem.intercept)))


def draw_covariates(experiment: Experiment, rng: Rng, n: int | None = None) -> Array:
    X = COVARIATES[experiment.covariates](rng, (n or experiment.n, experiment.d))
    X /= math.sqrt(experiment.d)
    if not experiment.problem.is_isotropic:
        X *= np.sqrt(experiment.spectrum[0])
    return np.column_stack([X, np.full(len(X), experiment.constant)]) if experiment.problem.intercept else X


def draw_labels(labels: Labels, z: Array, values: Mapping[str, float], rng: Rng) -> Array:
    """One label for each prediction in z, whatever its shape."""
    return sampler_of(labels).draw(z, values, rng)
