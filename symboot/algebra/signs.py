"""Where an expression in the parameters is positive, negative or zero. An answer is a proof, or None."""

import itertools
import math

import sympy as sp

from symboot.algebra.domain import Domain
from symboot.algebra.moments import J, known_sign
from symboot.errors import NoAnswerError

Bounds = tuple[tuple[sp.Expr, Domain], ...]
"""Ranges of parameters, and of ratios of two."""
PROBE_DIGITS = 50


def sign(expr: sp.Expr, bounds: Bounds) -> int | None:
    """±1 if the factored `expr` has that sign inside the bounds, but for its zeros."""
    if expr.is_Mul:
        signs = [sign(factor, bounds) for factor in expr.args]
        return None if None in signs else math.prod(s or 0 for s in signs)
    if expr.is_Pow and expr.exp.is_Integer:
        return 1 if expr.exp.is_even else sign(expr.base, bounds)
    if expr.is_nonnegative or expr.is_nonpositive:
        return 1 if expr.is_nonnegative else -1
    if not expr.free_symbols:
        return None
    if expr.has(J) and (known := known_sign(expr)):
        return known
    domains = dict(bounds)
    symbol, *others = expr.free_symbols
    if not others and symbol in domains and expr.is_polynomial(symbol) and sp.degree(expr, symbol) == 1:
        root, slope = sp.cancel(-expr.subs(symbol, 0) / expr.diff(symbol)), int(sp.sign(expr.diff(symbol)))
        below, above = (sp.cancel(root - end) for end in domains[symbol].ends)
        return slope if below.is_extended_nonpositive else -slope if above.is_extended_nonnegative else None
    # Map each interval onto (0, ∞): a polynomial whose coefficients then agree in sign keeps that sign.
    onto = {key: _from_half_line(domain) for key, domain in bounds if expr.free_symbols & key.free_symbols}
    maps = [{key: image for key, image in onto.items() if key.is_Symbol}]
    for ratio in (key for key in onto if not key.is_Symbol):
        above, below = sp.fraction(ratio)
        maps.append(maps[0] | {above: onto[ratio] * maps[0].get(below, below)})
    return next(filter(None, (_sign_on_half_lines(expr, each) for each in maps)), None)


def _sign_on_half_lines(expr: sp.Expr, onto: dict[sp.Expr, sp.Expr]) -> int | None:
    mapped = sp.expand(sp.numer(sp.together(expr.xreplace(onto))))
    if (
        expr.is_polynomial()
        and len(mapped.free_symbols) == 1
        and not (mapped.is_positive or mapped.is_negative)
    ):
        polynomial = sp.Poly(mapped)
        if len(polynomial.gens) == 1 and polynomial.gen.is_positive and polynomial.domain.is_Numerical:
            inner = polynomial.terms_gcd()[1]
            return None if inner.count_roots(0) else int(sp.sign(inner.LC()))
    if sp.denom(sp.together(expr)).is_positive and (mapped.is_nonnegative or mapped.is_nonpositive):
        return 1 if mapped.is_nonnegative else -1
    return None


def _from_half_line(domain: Domain) -> sp.Expr:
    is_whole_line = all(end.is_infinite for end in domain.ends)
    return sp.Dummy(real=True) if is_whole_line else domain.from_half_line(sp.Dummy(positive=True))


def is_zero(expr: sp.Expr) -> bool:
    """Whether an expression with roots, logs or abs in it vanishes identically."""
    if expr.has(sp.Abs):  # an abs survives only where its sign is open, so it is no polynomial
        return not _shows_at_a_probe(expr) and sp.expand(expr) == 0
    expr = sp.expand(expr)
    return expr == 0 or (not _shows_at_a_probe(expr) and reduces_to_zero(expr))


def _shows_at_a_probe(expr: sp.Expr) -> bool:
    probe = {s: sp.Rational(37, 101 + 6 * i) for i, s in enumerate(sorted(expr.free_symbols, key=str))}
    terms = [term.evalf(PROBE_DIGITS, subs=probe) for term in sp.Add.make_args(expr)]
    return (abs(sum(terms)) - max(map(abs, terms)) * 10 ** (10 - PROBE_DIGITS)).is_positive is True


def reduces_to_zero(expr: sp.Expr) -> bool:
    """For what is zero to many digits: true if algebra confirms that, and otherwise an error."""
    if sp.expand(sp.numer(sp.together(sp.radsimp(expr)))) == 0:
        return True
    raise NoAnswerError(f"cannot decide whether the coefficient {expr} is zero; try writing it more simply")


def zeros(expr: sp.Expr, bounds: Bounds) -> list[sp.Eq]:
    """The parameter values at which the factored `expr` vanishes, each solved for a parameter if possible."""
    found: list[sp.Eq] = []
    for factor in sp.Mul.make_args(expr):
        base, power = factor.as_base_exp()
        base = base.args[0] if isinstance(base, sp.Abs) else base
        if not (power.is_number and power > 0 and base.free_symbols) or isinstance(base, J):
            continue
        if base.is_Mul:
            found += zeros(base, bounds)
        elif sign(base, bounds) is None:
            found += _zeros_inside(base, bounds)
        else:
            found += _zeros_on_edges(base, bounds)
    return list(dict.fromkeys(found))


def _zeros_inside(factor: sp.Expr, bounds: Bounds) -> list[sp.Eq]:
    domains = dict(bounds)
    for symbol in sorted(factor.free_symbols, key=lambda s: (s.name != "lam", s.name)):
        if not factor.is_polynomial(symbol):
            continue
        polynomial = sp.Poly(factor, symbol)
        if polynomial.degree() == 1:
            slope, intercept = polynomial.all_coeffs()
            roots = [sp.factor(-intercept / slope)]
        elif polynomial.degree() == 2 and factor.free_symbols == {symbol}:
            roots = list(sp.roots(polynomial))
        else:
            continue
        domain = domains.get(symbol, Domain(-math.inf))
        return [sp.Eq(symbol, root, evaluate=False) for root in roots if _may_lie_in(root, domain, bounds)]
    return [sp.Eq(factor, 0, evaluate=False)]


def _may_lie_in(root: sp.Expr, domain: Domain, bounds: Bounds) -> bool:
    if not root.free_symbols:
        return root.is_real is not False and bool(domain.holds(root))
    return not (domain.low == 0 and sign(root, bounds) == -1 and not zeros(root, bounds))


def edges_of(expr: sp.Expr, bounds: Bounds) -> list[tuple[sp.Symbol, sp.Expr]]:
    """Each of its parameters with each end that it may take."""
    return [(key, end) for key, domain in bounds if key in expr.free_symbols for end in domain.closed_ends]


def _zeros_on_edges(factor: sp.Expr, bounds: Bounds) -> list[sp.Eq]:
    edges = edges_of(factor, bounds)
    alone = [sp.Eq(*edge, evaluate=False) for edge in edges if sp.cancel(factor.subs(*edge)) == 0]
    in_a_corner = any(factor.subs(corner) == 0 for corner in itertools.combinations(edges, 2))
    return alone or ([sp.Eq(factor, 0, evaluate=False)] if in_a_corner else [])
