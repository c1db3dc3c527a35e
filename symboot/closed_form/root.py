"""The one unknown of a weighted ridge fit: the positive root v of λv + α E[pv/(1 + pv)] = 1 (Eq. 111).

The closed forms are rational in a few `Part`s of that root. Each part is a simple function of v, but it
has its own name because floats must not form it by subtraction, and because it stays finite as λ → 0.
"""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from symboot.problem.atoms import Atom, Placeholder, atoms_in
from symboot.problem.parameters import Point, alpha, lam, substitute
from symboot.problem.weights import Bernoulli, WeightLaw

PARTS = ("v", "u", "a", "x", "y", "T", "slack", "excess")


@dataclass(frozen=True)
class Root:
    law: WeightLaw
    penalty: sp.Expr = lam

    def __getitem__(self, part: str) -> Placeholder:
        return Part(self, part).symbol

    def at(self, point: Point) -> Root:
        return Root(self.law.at(point), substitute(self.penalty, point))

    def parts(self, v: sp.Expr, T: sp.Expr) -> dict[Placeholder, sp.Expr]:
        """Every part, from v and T = α E[(pv/(1 + pv))²]. A law with finite support does not use `T`."""
        a = 1 - self.penalty * v
        if self.law.support is not None:
            T = self.leverage(v)
        values = (v, self.penalty * v, a, v / (1 + v), 1 / (1 + v), T, 1 - T, alpha * v / (1 + v) - a)
        return dict(zip(map(self.__getitem__, PARTS), values, strict=True))

    def interpolating_parts(self) -> dict[Placeholder, sp.Expr]:
        """Every part at λ = 0 when the fit sees fewer samples than features: v is infinite, λv is not."""
        a = alpha * self.law.kept
        values = (sp.oo, 1 - a, a, sp.S.One, sp.S.Zero, a, 1 - a, alpha - a)
        return dict(zip(map(self.__getitem__, PARTS), values, strict=True))

    def equation(self, v: sp.Expr) -> sp.Eq:
        return sp.Eq(
            self.penalty * v + alpha * self.law.mean(lambda p: p * v / (1 + p * v)), 1, evaluate=False
        )

    def leverage(self, v: sp.Expr) -> sp.Expr:
        return alpha * self.law.mean(lambda p: (p * v / (1 + p * v)) ** 2)

    def radical(self) -> sp.Expr | None:
        """v itself, where the equation is a quadratic (Eqs. 132, 134)."""
        if not isinstance(self.law, Bernoulli):
            return None
        b = alpha * self.law.kept + self.penalty - 1
        return 1 / b if self.penalty == 0 else 2 / (b + sp.sqrt(b**2 + 4 * self.penalty))


@dataclass(frozen=True)
class Part(Atom):
    root: Root
    part: str

    def __str__(self) -> str:
        return f"{self.part}[{self.root.law}, {self.root.penalty}]"


def roots_in(*formulas: sp.Expr) -> list[Root]:
    return list(dict.fromkeys(atom.root for atom in atoms_in(*formulas) if isinstance(atom, Part)))


def fix(formula: sp.Expr, point: Point) -> sp.Expr:
    """A closed form with parameters set, inside its roots too."""
    moved = (
        {root[part]: root.at(point)[part] for root in roots_in(formula) for part in PARTS} if point else {}
    )
    return substitute(formula.xreplace(moved), point)
