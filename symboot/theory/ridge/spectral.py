"""What ridge under a covariance is written in: each fit's κ, and means over the eigenvalues, with their derivatives.

A fit filters the teacher by f = σ/(σ + κ), where κ = λv/a, and a = ⟨f⟩. So its v is the `Root` at the penalty
λ⟨1/(σ + κ)⟩/⟨f⟩, and has the same parts.
"""

import functools
from dataclasses import dataclass

import sympy as sp

from symboot.problem.atoms import Atom, Placeholder, atoms_in
from symboot.problem.chain_rule import chain_rule
from symboot.problem.parameters import Delta, Point, alpha, lam, rho, substitute
from symboot.problem.schemes import Fit
from symboot.problem.weights import UNIT, WeightLaw
from symboot.theory.ridge.root import Part, Root
from symboot.theory.ridge.slopes import bend_of, slope_at_fixed_v

Nodes = tuple["Filter", ...]
"""Of a divided difference in κ."""


@dataclass(frozen=True)
class Filter(Atom):
    """A fit on these weights. As an atom it is the penalty that its root is at.

    The Bayes-optimal estimator is the fit with σt/ρ for its eigenvalues and Δ/ρ for λ.
    """

    law: WeightLaw = UNIT
    is_bayes: bool = False
    penalty: sp.Expr = lam
    size: sp.Expr = alpha

    @property
    def root(self) -> Root:
        return Root(self.law, self.symbol, self.size)

    @property
    def kappa(self) -> sp.Expr:
        return Kappa(self).symbol

    def at(self, point: Point) -> "Filter":
        moved = (substitute(x, point) for x in (self.penalty, self.size))
        return Filter(self.law.at(point), self.is_bayes, *moved)

    def __str__(self) -> str:
        name, own = ("bayes", BAYES) if self.is_bayes else (str(Fit(self.law)), WHOLE)
        moved = [f"alpha={self.size}"] * (self.size != own.size)
        moved += [f"lam={self.penalty}"] * (self.penalty != own.penalty)
        return f"{name}[{', '.join(moved)}]" if moved else name


@dataclass(frozen=True)
class Kappa(Atom):
    """λv/a, which stays finite as λ → 0 where v does not."""

    fit: Filter

    def definition(self) -> sp.Expr:
        return self.fit.penalty * self.fit.root["v"] / self.fit.root["a"]

    def __str__(self) -> str:
        return f"kappa[{self.fit}]"


@dataclass(frozen=True)
class Mean(Atom):
    """⟨σ^power/Π(σ + κ)⟩ over the eigenvalues that are not zero; by the teacher's energy if it `is_taught`."""

    power: int
    filters: Nodes
    is_taught: bool

    def __str__(self) -> str:
        return f"mean[{self.power}; {', '.join(map(str, self.filters))}{'; t' * self.is_taught}]"


class Unseen(Atom):
    """The teacher's squared norm, over ρ, where the eigenvalue is zero."""

    head = "unseen"


WHOLE, BAYES = Filter(), Filter(is_bayes=True, penalty=Delta / rho)


def mean(power: int, filters: Nodes, is_taught: bool = False) -> sp.Expr:
    return Mean(power, tuple(sorted(filters, key=str)), is_taught).symbol


def filters_in(*atoms: Atom) -> list[Filter]:
    found: list[Filter] = []
    for atom in atoms:
        match atom:
            case Kappa(fit) | Part(Root(penalty=Placeholder(atom=Filter() as fit))):
                found.append(fit)
            case Mean():
                found += atom.filters
    return list(dict.fromkeys(found))


def fix(closed: sp.Expr, point: Point) -> sp.Expr:
    """With parameters set, inside its fits too."""

    def moved(atom: Atom) -> sp.Expr:
        match atom:
            case Mean(power, filters, is_taught):
                return mean(power, tuple(fit.at(point) for fit in filters), is_taught)
            case Kappa(fit):
                return fit.at(point).kappa
            case Part(root, part):
                return root.penalty.atom.at(point).root[part]
        return atom.symbol

    return substitute(closed.xreplace({atom.symbol: moved(atom) for atom in atoms_in(closed)}), point)


@functools.lru_cache(maxsize=256)
def _rates(fit: Filter, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The derivatives of κ, log v and a, from κa = λv and a = ⟨f⟩ = α E[pv/(1 + pv)]."""
    root, kappa, is_bayes = fit.root, fit.kappa, fit.is_bayes
    a, held, bend = root["a"], slope_at_fixed_v(root, 1, x), bend_of(root, 1)
    fall = mean(int(not is_bayes), (fit, fit), is_bayes)  # −∂⟨f⟩/∂κ
    firm = 1 - kappa * fall / a if is_bayes else mean(2, (fit, fit)) / a  # ⟨f²⟩/⟨f⟩
    # κ·∂log λ, written so that it has its limit at λ = 0.
    push = -kappa / rho if is_bayes and x == rho else fit.penalty.diff(x) * root["v"] / a
    slack = kappa * fall + firm * bend
    of_kappa = (push * bend - kappa * held) / slack
    return of_kappa, -(push * fall + firm * held) / slack, -fall * of_kappa


def derivative(closed: sp.Expr, x: sp.Symbol) -> sp.Expr:
    def slope(atom: Atom) -> sp.Expr:
        match atom:
            case Mean(power, filters, is_taught):
                return -sp.Add(*(_rates(f, x)[0] * mean(power, (*filters, f), is_taught) for f in filters))
            case Kappa(fit):
                return _rates(fit, x)[0]
            case Part(root, part):
                _, growth, of_a = _rates(root.penalty.atom, x)
                if k := atom.power:
                    return slope_at_fixed_v(root, k, x) + bend_of(root, k) * growth
                of_x = root["x"] * root["y"] * growth
                excess = alpha.diff(x) * root["x"] + alpha * of_x - of_a
                return {"v": root["v"] * growth, "a": of_a, "x": of_x, "y": -of_x, "excess": excess}[part]
        return sp.S.Zero

    return chain_rule(closed, x, slope)
