"""How a label y is drawn given the teacher's prediction z: what can be said of each law in symbols.

A law is declared here. Its quadrature is in theory/means/laws.py, and its draws in simulation/laws.py.
"""

import enum
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, SupportsFloat

import sympy as sp

from symboot.algebra.field import is_rational
from symboot.algebra.moments import MAX_MOMENT, J
from symboot.errors import UnsupportedError
from symboot.problem.parameters import Delta, Domain, Parameter

y, z = sp.symbols("y z", real=True)
u = sp.Symbol("u", real=True)
"""The first fit's prediction, which the loss of a second fit may use."""
noise = Parameter("noise", nonnegative=True)
outliers = Parameter("outliers", nonnegative=True)
outlier_scale = Parameter("outlier_scale", positive=True)
dof = Parameter("dof", positive=True)


class Support(enum.Enum):
    """The values that a label can take, as messages name them."""

    REALS = "real labels"
    SIGNS = "labels ±1"
    COUNTS = "counts"


_EXAMPLES = {
    Support.REALS: (-5, -1, 0, 0.5, 2, 10),
    Support.SIGNS: (-1, 1),
    Support.COUNTS: (0, 1, 2, 5, 20),
}


@dataclass(frozen=True)
class Family:
    """An exponential family whose likelihood is A(z) − yz, where the label's mean is μ = A′(z)."""

    log_partition: sp.Expr
    mean_power: Callable[[int, sp.Expr], sp.Expr]
    """E μᵏ over z ~ N(0, ρ), given k and ρ."""
    constants: Callable[[sp.Expr], list[sp.Expr]] = lambda rho: []
    """Given ρ, the numbers beside ρ in which `mean_power` is written."""
    dispersion: sp.Expr = sp.S.One
    """The label's variance is dispersion·A″."""
    shifted: Callable[[sp.Expr], "Family"] | None = None
    """Given an offset, the family whose means are over z ~ N(offset, ρ)."""


@dataclass(frozen=True)
class Labels:
    """A law is a subclass. Each default claims nothing, so a fact left out costs a view or some speed."""

    name: ClassVar[str]
    support: ClassVar[Support] = Support.REALS
    domains: ClassVar[dict[sp.Symbol, Domain]] = {}
    additive: ClassVar[bool] = False
    """Whether y is z plus a mixture of centred Gaussians."""
    noise_level: ClassVar[str | None] = None
    """The parameter, if any, that at zero makes y a function of z."""
    tail_index: ClassVar[str | None] = None
    """The parameter, if any, that is the order from which the noise's moments are infinite."""
    symmetric: ClassVar[bool] = False
    """Whether −y at −z is as likely as y at z."""
    steep: ClassVar[bool] = False
    """Whether the law may change abruptly at z = 0."""
    likelihood: ClassVar[sp.Expr | None] = None
    """−log p(y | z) at unit dispersion, up to a term free of z. With it as the loss, a fit can draw labels."""
    family: ClassVar[Family | None] = None
    """With it, a fit of the likelihood has series."""

    @property
    def binary(self) -> bool:
        return self.support is Support.SIGNS

    @property
    def examples(self) -> tuple[float, ...]:
        """Some values that y can take, at which a user's loss is checked."""
        return _EXAMPLES[self.support]

    def finite_below(self, values: Mapping[str, SupportsFloat]) -> float:
        """The order from which a label's moments are infinite."""
        is_heavy = self.tail_index and values.get(self.noise_level or "") != 0
        return float(values.get(self.tail_index or "", math.inf)) if is_heavy else math.inf

    def lacks(self, piece: str, place: str) -> UnsupportedError:
        """The error for a piece of this law that nobody has written."""
        return UnsupportedError(f"{self.name} labels have no {piece}; try other labels, or add it in {place}")


def _gaussian_mean_power(k: int, rho: sp.Expr) -> sp.Expr:
    return sp.S.Zero if k % 2 else sp.factorial2(k - 1) * rho ** (k // 2)


class GaussianLabels(Labels):
    """y = z + N(0, Δ)."""

    name = "gaussian"
    additive = symmetric = True
    noise_level = "Delta"
    domains: ClassVar = {Delta: Domain(0, includes_low=True, default=1)}
    likelihood = (y - z) ** 2 / 2
    family = Family(z**2 / 2, _gaussian_mean_power, dispersion=Delta)


class ContaminatedLabels(Labels):
    """y = z + N(0, Δ), but a fraction `outliers` has `outlier_scale` times that standard deviation."""

    name = "contaminated"
    additive = symmetric = True
    noise_level = "Delta"
    domains: ClassVar = GaussianLabels.domains | {
        outliers: Domain(0, 1, includes_low=True, includes_high=True, default=0, typical=(0.01, 0.3)),
        outlier_scale: Domain(0, default=10, typical=(2, 20)),
    }


class LaplaceLabels(Labels):
    """y = z + Laplace noise of variance Δ."""

    name = "laplace"
    additive = symmetric = True
    noise_level = "Delta"
    domains: ClassVar = GaussianLabels.domains


class StudentLabels(Labels):
    """y = z + √Δ·t, where t is Student's with `dof` degrees of freedom; 1 gives Cauchy noise."""

    name = "student"
    additive = symmetric = True
    noise_level = "Delta"
    tail_index = "dof"
    domains: ClassVar = GaussianLabels.domains | {dof: Domain(0, typical=(2.5, 30))}


def _logistic_mean_power(k: int, rho: sp.Expr) -> sp.Expr:
    # μ = σ − 1/2 is odd in z, and μ² = 1/4 − σ′.
    terms = (sp.binomial(k // 2, j) * (-4) ** j * (J(j, rho) if j else 1) for j in range(k // 2 + 1))
    return sp.S.Zero if k % 2 else sp.Add(*terms) / 2**k


class LogisticLabels(Labels):
    """y = ±1 with probability σ(±z)."""

    name = "logistic"
    support = Support.SIGNS
    symmetric = True
    likelihood = sp.log(1 + sp.exp(-y * z))
    family = Family(
        sp.log(1 + sp.exp(z)) - z / 2,  # with labels ±1/2
        _logistic_mean_power,
        lambda rho: [J(k, rho) for k in range(1, MAX_MOMENT + 1)],
    )


class SignLabels(Labels):
    """y = sign(z + N(0, noise)): `noise` is a variance, like Δ."""

    name = "sign"
    support = Support.SIGNS
    symmetric = steep = True
    noise_level = "noise"
    domains: ClassVar = {noise: Domain(0, includes_low=True, default=0, typical=(0.01, 2))}


def _poisson_family(offset: sp.Expr = sp.S.Zero) -> Family:
    def constants(rho: sp.Expr) -> list[sp.Expr]:
        # They are independent of the parameters only if they are transcendental, which at ρ = log 2 one is not.
        if not (is_rational(rho) and is_rational(offset)):
            return []
        if (ratio := sp.cancel(2 * offset / rho)).is_Rational:
            return [sp.exp(rho / (2 * ratio.q))]
        return [sp.exp(rho / 2), sp.exp(offset)]

    def mean_power(k: int, rho: sp.Expr) -> sp.Expr:
        return sp.exp(k * offset) * sp.exp(k * k * rho / 2)

    return Family(sp.exp(z), mean_power, constants, shifted=_poisson_family)


class PoissonLabels(Labels):
    """y = Poisson(eᶻ)."""

    name = "poisson"
    support = Support.COUNTS
    likelihood = sp.exp(z) - y * z
    family = _poisson_family()


LABELS = {
    kind.name: kind()
    for kind in (
        *(GaussianLabels, ContaminatedLabels, LaplaceLabels, StudentLabels),
        *(LogisticLabels, SignLabels, PoissonLabels),
    )
}
