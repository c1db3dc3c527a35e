"""Penalties on the coefficients, and the law of the teacher's coefficients, which only an l1 part can see."""

from dataclasses import dataclass

import sympy as sp

from symboot.problem.parameters import Domain, Parameter, lam, rho

l1 = Parameter("l1", nonnegative=True)
density = Parameter("density", positive=True)
_STRENGTH = Domain(0, includes_low=True, typical=(0.01, 10))


@dataclass(frozen=True)
class Teacher:
    """A share `density` of the coefficients is N(0, ρ/density) and the rest zero, so that ‖θ*‖²/d = ρ."""

    density: sp.Expr = sp.S.One

    @property
    def domains(self) -> dict[sp.Symbol, Domain]:
        domains = {rho: Domain(0, default=1, typical=(0.1, 2), low_may_be_set=True)}
        if self.density != 1:
            domains[density] = Domain(0, 1, includes_high=True, default=1, typical=(0.05, 1))
        return domains


GAUSSIAN_TEACHER = Teacher()
SPARSE_TEACHER = Teacher(density)


@dataclass(frozen=True)
class Penalty:
    """l2·‖θ‖²/2 + l1·‖θ‖₁."""

    name: str
    l2: sp.Expr
    l1: sp.Expr = sp.S.Zero

    @property
    def domains(self) -> dict[sp.Symbol, Domain]:
        return {strength: _STRENGTH for strength in (self.l2, self.l1) if strength != 0}

    @property
    def smooth(self) -> bool:
        return bool(self.l1 == 0)

    @property
    def teacher(self) -> Teacher:
        """The most general teacher that this penalty can tell from a Gaussian one."""
        return GAUSSIAN_TEACHER if self.smooth else SPARSE_TEACHER


RIDGE = Penalty("ridge", l2=lam)
LASSO = Penalty("lasso", l2=sp.S.Zero, l1=lam)
ELASTIC_NET = Penalty("elastic-net", l2=lam, l1=l1)

PENALTIES = {penalty.name: penalty for penalty in (RIDGE, LASSO, ELASTIC_NET)}
