"""A closed form in few parts of each root: a = m/ρ, u = 1 − a, and T or v where they are needed.

With Bernoulli weights every part is rational in a and n = αr, since x = a/n. None but v has a pole at λ = 0.
"""

import dataclasses
from enum import Enum

import sympy as sp

from symboot.algebra.shortest import Shortener
from symboot.problem.parameters import alpha, lam
from symboot.problem.weights import UNIT, Bernoulli
from symboot.theory.ridge.root import Root, parts_in, roots_in


class Unknowns(Enum):
    """What the parts will be written as, with the letters that a, u, v and T will then each be worth."""

    OWN = (1, 1.2, 1, 1)
    PAPER = (1, 2, 1, 1)
    WRITTEN_OUT = (12, 12, 12, 12)


def compact(closed: sp.Expr, unknowns: Unknowns = Unknowns.WRITTEN_OUT) -> sp.Expr:
    closed = closed.xreplace({root["excess"]: _excess(root) for root in roots_in(closed)})
    roots = [root for root in roots_in(closed) if root.penalty != 0]
    forms = [closed.xreplace({part: value for root in roots for part, value in _in_a(root).items()})]
    if closed.has(lam) or any(part.part == "v" for part in parts_in(closed)):
        # λ and v cancel against other parts only through the root's equation.
        v = {x["v"]: x["a"] / (x.size * x.law.kept - x["a"]) for x in roots if isinstance(x.law, Bernoulli)}
        forms += [
            forms[0].xreplace({lam: (1 - x["a"]) / x["v"]}).xreplace(v) for x in roots if x.penalty == lam
        ]
    short = Shortener(
        forms,
        leading=[root[part] for part in "aT" for root in roots],
        names=[name for root in roots for name in _names(root, unknowns)],
        weights={root[part]: k for root in roots for part, k in zip("auvT", unknowns.value, strict=True)},
        large=alpha,
    )
    forms = [short.shortest(forms[0]), *(x for x in map(short.factored, forms[1:]) if x is not None)]
    return min(forms, key=lambda form: (_gaps(form, roots), short.size(form)))


def _excess(root: Root) -> sp.Expr:
    """It occurs only in the difference of two fits' a, from which x then cancels."""
    full = dataclasses.replace(root, law=UNIT)
    return (full["a"] - root["a"]) * (root["u"] + root.size * root["x"] * full["y"]) / root["u"]


def _in_a(root: Root) -> dict[sp.Expr, sp.Expr]:
    a, x, T = root["a"], root["v"] / (1 + root["v"]), root["T"]
    if isinstance(root.law, Bernoulli):
        x = a / (root.size * root.law.kept)
        T = a * x
    return {root["u"]: 1 - a, root["x"]: x, root["y"]: 1 - x, root["T"]: T, root["slack"]: 1 - T}


def _names(root: Root, unknowns: Unknowns) -> list[tuple[sp.Expr, sp.Expr]]:
    a: sp.Expr = root["a"]
    names = [(1 - a, root["u"])]
    if isinstance(root.law, Bernoulli) and unknowns is Unknowns.WRITTEN_OUT:
        n = root.size * root.law.kept
        names.append((a**2 - (n + root.penalty + 1) * a + n, sp.S.Zero))  # leaves a polynomial one radical
    return [(polynomial, name) for polynomial, name in names if polynomial.is_polynomial()]


def _gaps(form: sp.Expr, roots: list[Root]) -> int:
    """On how many sides of the interpolation threshold it reads 0/0 at λ = 0."""
    determined, interpolating = {lam: sp.S.Zero}, {lam: sp.S.Zero}
    for root in (root for root in roots if root.penalty == lam):
        n = root.size * root.law.kept if isinstance(root.law, Bernoulli) else sp.Dummy()
        determined |= {root["a"]: sp.S.One, root["u"]: sp.S.Zero}
        interpolating |= {root["a"]: n, root["u"]: 1 - n, root["v"]: sp.zoo}
    return sum(sp.S(form.xreplace(side)).has(sp.nan) for side in (determined, interpolating))
