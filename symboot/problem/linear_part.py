"""All that the square loss sees of a law of labels: y = slope·z + noise, where the noise is uncorrelated with z.

A fit is then ridge regression with the teacher slope·θ*. Unless the law is additive, part of that noise is a
function of z, which fresh labels keep.
"""

from dataclasses import dataclass, replace

import sympy as sp

from symboot.algebra.moments import J
from symboot.problem import labels
from symboot.problem.parameters import Delta, rho


@dataclass(frozen=True)
class LinearPart:
    fresh: sp.Expr
    """E Var(y | z)."""
    slope: sp.Expr = sp.S.One
    """E[yz]/ρ."""
    kept: sp.Expr = sp.S.Zero
    """E[E[y | z]²] − slope²·ρ."""
    total: sp.Expr | None = None
    """`fresh` + `kept`, where that has a shorter form."""
    mean: sp.Expr = sp.S.Zero
    """E y."""
    intercept: sp.Expr = sp.S.Zero
    is_binary: bool = False
    under_sign: sp.Expr | None = None
    """If y is the sign of z plus Gaussian noise, its variance."""

    @property
    def signal(self) -> sp.Expr:
        return self.slope**2 * rho

    @property
    def noise(self) -> sp.Expr:
        return self.fresh + self.kept if self.total is None else self.total

    def with_intercept(self) -> "LinearPart":
        """The intercept takes the mean out of the noise."""
        return replace(
            self, intercept=self.mean, kept=self.kept - self.mean**2, total=self.noise - self.mean**2
        )


def _of_signs(slope: sp.Expr, fresh: sp.Expr, under_sign: sp.Expr | None = None) -> LinearPart:
    total = 1 - slope**2 * rho
    return LinearPart(fresh, slope, total - fresh, total, is_binary=True, under_sign=under_sign)


LINEAR_PARTS: dict[type[labels.Labels], LinearPart] = {
    labels.ContaminatedLabels: LinearPart(
        Delta * (1 - labels.outliers + labels.outliers * labels.outlier_scale**2)
    ),
    labels.LaplaceLabels: LinearPart(Delta),
    labels.StudentLabels: LinearPart(Delta * labels.dof / (labels.dof - 2)),
    labels.LogisticLabels: _of_signs(2 * J(1, rho), 4 * J(1, rho)),
    labels.SignLabels: _of_signs(
        sp.sqrt(2 / (sp.pi * (rho + labels.noise))),
        2 * sp.atan(sp.sqrt(labels.noise) * sp.sqrt(2 * rho + labels.noise) / rho) / sp.pi,
        labels.noise,
    ),
    labels.PoissonLabels: LinearPart(
        sp.exp(rho / 2), sp.exp(rho / 2), sp.exp(2 * rho) - rho * sp.exp(rho), mean=sp.exp(rho / 2)
    ),
}
"""By exact type, at no offset and a finite variance. Gaussian labels are ridge itself; any other has fixed points."""
