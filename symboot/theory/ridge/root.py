"""The one unknown of a weighted ridge fit: the positive root v of λv + α E[pv/(1 + pv)] = 1 (Eq. 111).

The closed forms are rational in a few `Part`s of that root. Each part is a simple function of v, but it
has its own name because floats must not form it by subtraction, and because it stays finite as λ → 0.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import sympy as sp

from symboot.problem.atoms import Atom, Placeholder, atoms_in
from symboot.problem.parameters import Point, alpha, lam, substitute
from symboot.problem.weights import Bernoulli, WeightLaw

PARTS = ("v", "u", "a", "x", "y", "T", "slack", "excess")
SMALL = sp.Dummy("vanishing lam", positive=True)
"""A penalty that tends to zero."""


@dataclass(frozen=True)
class Root:
    law: WeightLaw
    penalty: sp.Expr = lam
    size: sp.Expr = alpha

    def __getitem__(self, part: str) -> Placeholder:
        return Part(self, part).symbol

    def at(self, point: Point) -> Root:
        return Root(self.law.at(point), substitute(self.penalty, point), substitute(self.size, point))

    @property
    def symbols(self) -> set[sp.Symbol]:
        return self.law.symbols.union(self.penalty.free_symbols, self.size.free_symbols)

    @property
    def margin(self) -> sp.Expr:
        """Without a penalty, the fit interpolates unless this is positive."""
        return self.size * self.law.kept - 1

    def parts(self, v: sp.Expr, T: sp.Expr) -> dict[Placeholder, sp.Expr]:
        """Every part, from v and T = α E[(pv/(1 + pv))²]. A law with finite support does not use `T`."""
        a = 1 - self.penalty * v
        if self.law.support is not None:
            T = self.leverage(v)
        values = (v, self.penalty * v, a, v / (1 + v), 1 / (1 + v), T, 1 - T, self.size * v / (1 + v) - a)
        return dict(zip(map(self.__getitem__, PARTS), values, strict=True))

    def saturation(self, k: int) -> Placeholder:
        """α E[(pv/(1 + pv))ᵏ], which is T for k = 2. Derivatives and limits at λ = 0 bring a higher k."""
        return self["T" if k == 2 else f"T{k}"]

    def equation(self, v: sp.Expr) -> sp.Eq:
        return sp.Eq(self.penalty * v + self.leverage(v, 1), 1, evaluate=False)

    def leverage(self, v: sp.Expr, k: int = 2) -> sp.Expr:
        return self.size * self.law.mean(lambda p: (p * v / (1 + p * v)) ** k)

    def radical(self) -> sp.Expr | None:
        """v itself, where the equation is a quadratic (Eqs. 132, 134)."""
        if not isinstance(self.law, Bernoulli):
            return None
        b = self.margin + self.penalty
        return 2 / (b + sp.sqrt(b**2 + 4 * self.penalty))


@dataclass(frozen=True)
class Part(Atom):
    root: Root
    part: str

    @property
    def power(self) -> int | None:
        return power_of(self.part)

    def in_v_and_T(self) -> sp.Expr:
        root = self.root
        return 1 - root["T"] if self.part == "slack" else root.parts(root["v"], root["T"])[self.symbol]

    def __str__(self) -> str:
        return f"{self.part}[{self.root.law}, {self.root.penalty}, {self.root.size}]"


def power_of(part: str) -> int | None:
    """The k of `Root.saturation`, if this part is one."""
    return int(part[1:] or 2) if part.startswith("T") else None


def shares_of(law: WeightLaw) -> Counter[sp.Expr]:
    """The probability of each of finitely many values. Two spellings of one law have the same, and share a root."""
    shares: Counter[sp.Expr] = Counter()
    for value, probability in law.support or ():
        shares[value] += probability
    return shares


def parts_in(*formulas: sp.Expr) -> list[Part]:
    return [atom for atom in atoms_in(*formulas) if isinstance(atom, Part)]


def roots_in(*formulas: sp.Expr) -> list[Root]:
    return list(dict.fromkeys(part.root for part in parts_in(*formulas)))


def symbols_in(closed: sp.Expr) -> set[sp.Symbol]:
    """Those inside its roots too."""
    return set(closed.free_symbols).union(*(root.symbols for root in roots_in(closed)))


def fix(formula: sp.Expr, point: Point) -> sp.Expr:
    """A closed form with parameters set, inside its roots too."""
    moved = {part.symbol: part.root.at(point)[part.part] for part in parts_in(formula)} if point else {}
    fixed = substitute(formula.xreplace(moved), point)
    return sp.nan if fixed.has(sp.AccumBounds) else fixed  # what SymPy makes of atan(1/0)
