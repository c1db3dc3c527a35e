"""Where a sum with square roots of the parameters vanishes: only where its norm does, which has none."""

import sympy as sp

from symboot.algebra.constants import FieldOfConstants, point_inside
from symboot.algebra.signs import Bounds, sign, zeros


def _roots(expr: sp.Expr) -> set[sp.Expr]:
    """What stands under them."""
    return {x.base for x in expr.atoms(sp.Pow) if x.exp.is_Rational and x.exp.q == 2 and x.base.free_symbols}


def _sign_by_norm(expr: sp.Expr, bounds: Bounds) -> int | None:
    """What is never zero on a connected set has there the sign that it has at one point."""
    if expr.atoms(sp.Function):
        return None
    field, radicands = FieldOfConstants(sorted(expr.free_symbols, key=str), bounds=bounds), _roots(expr)
    numerator = field.normal(field(expr).numerator)
    norm = field.normal(numerator * field.rationaliser(numerator))
    factors = (field.polynomial_expr(factor) for factor, _ in norm.factor()[1])
    if not all(x in radicands or (not _roots(x) and sign(x, bounds)) for x in factors):
        return None
    value = expr.xreplace(point_inside(bounds)).evalf(30)
    return int(sp.sign(value)) if value.is_comparable else None


def _keeps_its_sign(expr: sp.Expr, bounds: Bounds) -> bool:
    if not expr.is_Add or not (radicands := _roots(expr)):
        return False
    under = set().union(*(radicand.free_symbols for radicand in radicands))
    outside = [s for s in expr.free_symbols - under if s.is_nonnegative and expr.is_polynomial(s)]
    parts: dict[sp.Expr, sp.Expr] = {}
    for term in expr.args:
        part, monomial = term.as_independent(*outside, as_Add=False) if outside else (term, sp.S.One)
        parts[monomial] = parts.get(monomial, 0) + part
    signs = {_sign_by_norm(x, bounds) if _roots(x) else sign(x, bounds) for x in parts.values()}
    return signs in ({1}, {-1}) and all(monomial.is_nonnegative for monomial in parts)


def zeros_with_roots(expr: sp.Expr, bounds: Bounds) -> list[sp.Eq]:
    """As `zeros`. A factor that its norm shows to keep its sign can vanish only on an edge, where one is found."""
    found: list[sp.Eq] = []
    for factor in sp.Mul.make_args(expr):
        base, power = factor.as_base_exp()
        if power.is_negative or not _keeps_its_sign(base, bounds):
            found += zeros(factor, bounds)
            continue
        edges = (
            (key, end) for key, domain in bounds if key in base.free_symbols for end in domain.closed_ends
        )
        found += [sp.Eq(*edge, evaluate=False) for edge in edges if sp.expand(base.subs(*edge)) == 0]
    return list(dict.fromkeys(found))
