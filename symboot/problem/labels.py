"""How a label y is drawn given the teacher's prediction z."""

from dataclasses import dataclass
from typing import ClassVar

import sympy as sp

from symboot.problem.parameters import Delta, Domain, Parameter

y, z = sp.symbols("y z", real=True)
noise = Parameter("noise", nonnegative=True)
outliers = Parameter("outliers", nonnegative=True)
outlier_scale = Parameter("outlier_scale", positive=True)


@dataclass(frozen=True)
class Labels:
    name: ClassVar[str]
    domains: ClassVar[dict[sp.Symbol, Domain]] = {}
    binary: ClassVar[bool] = False
    """Whether y is ±1."""
    additive: ClassVar[bool] = False
    """Whether y is z plus a mixture of centred Gaussians."""
    noise_level: ClassVar[str | None] = None
    """The parameter, if any, that at zero makes y a function of z."""
    symmetric: ClassVar[bool] = True
    """Whether −y at −z is as likely as y at z."""
    examples: ClassVar[tuple[float, ...]] = (-5, -1, 0, 0.5, 2, 10)
    """Some values that y can take, at which a user's loss is checked."""


class GaussianLabels(Labels):
    """y = z + N(0, Δ)."""

    name = "gaussian"
    additive = True
    noise_level = "Delta"
    domains: ClassVar = {Delta: Domain(0, includes_low=True, default=1)}


class ContaminatedLabels(Labels):
    """y = z + N(0, Δ), but a fraction `outliers` has `outlier_scale` times that standard deviation."""

    name = "contaminated"
    additive = True
    noise_level = "Delta"
    domains: ClassVar = GaussianLabels.domains | {
        outliers: Domain(0, 1, includes_low=True, includes_high=True, default=0, typical=(0.01, 0.3)),
        outlier_scale: Domain(0, default=10, typical=(2, 20)),
    }


class LogisticLabels(Labels):
    """y = ±1 with probability σ(±z)."""

    name = "logistic"
    binary = True
    examples = (-1, 1)


class SignLabels(Labels):
    """y = sign(z + N(0, noise)): `noise` is a variance, like Δ."""

    name = "sign"
    noise_level = "noise"
    binary = True
    examples = (-1, 1)
    domains: ClassVar = {noise: Domain(0, includes_low=True, default=0, typical=(0.01, 2))}


class PoissonLabels(Labels):
    """y = Poisson(eᶻ)."""

    name = "poisson"
    symmetric = False
    examples = (0, 1, 2, 5, 20)


LABELS = {
    kind.name: kind()
    for kind in (GaussianLabels, ContaminatedLabels, LogisticLabels, SignLabels, PoissonLabels)
}
