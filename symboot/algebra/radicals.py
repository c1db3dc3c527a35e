"""Where a sum with square roots of the parameters vanishes: only where its norm does, which has none."""

import sympy as sp

from symboot.algebra.constants import FieldOfConstants, point_inside
from symboot.algebra.field import factored
from symboot.algebra.signs import Bounds, edges_of, sign, zeros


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
        edges = edges_of(base, bounds)
        found += [sp.Eq(*edge, evaluate=False) for edge in edges if sp.expand(base.subs(*edge)) == 0]
    return list(dict.fromkeys(found))


def positive_zeros(
    factor: sp.Expr, x: sp.Symbol, bounds: Bounds
) -> list[tuple[sp.Expr, list[sp.Expr]]] | None:
    """Those that an irreducible factor may have, each with what must be positive for it. None if they are unknown."""
    if not factor.is_polynomial(x):
        return None
    polynomial = sp.Poly(factor, x)
    if polynomial.degree() > 2:
        is_numeric = polynomial.domain.is_ZZ or polynomial.domain.is_QQ
        return [(root, []) for root in polynomial.real_roots() if root > 0] if is_numeric else None
    b, *c = (factored(each / polynomial.LC()) for each in polynomial.all_coeffs()[1:])
    if not c:
        found = [(-b, [-b])]
    else:
        square = factored(b**2 - 4 * c[0])
        if sign(square, bounds) == -1:
            return []
        larger, smaller = ((side * sp.sqrt(square) - b) / 2 for side in (1, -1))
        if (product := sign(c[0], bounds)) is None:
            return None
        found = [(larger, [])] if product == -1 else [(root, [square, -b]) for root in (smaller, larger)]
    return [(root, needs) for root, needs in found if all(sign(need, bounds) != -1 for need in needs)]
