"""Proving that a ridge expression is exactly zero, by reduction modulo the equations for its roots.

A zero remainder is a proof. Any other remainder proves nothing: where a law has infinitely many values,
its v and T are treated as unrelated unknowns.
"""

import functools
import math

import sympy as sp
from flint import fmpq_mpoly

from symboot.algebra.field import Element, Field, field_of, irrationals_in, is_rational
from symboot.algebra.products import Product
from symboot.errors import DIVIDES_BY_ZERO, NoAnswerError
from symboot.problem.atoms import Placeholder
from symboot.theory.ridge.root import roots_in, shares_of


def _in_unknowns(closed: sp.Expr) -> tuple[sp.Expr, dict[sp.Symbol, sp.Expr]]:
    """With dummies for the roots, and the equations of those that have one."""
    equations: dict[sp.Symbol, sp.Expr] = {}
    unknowns: dict[object, sp.Symbol] = {}
    for root in roots_in(closed):
        law = frozenset(shares_of(root.law).items()) or root.law
        v = unknowns.setdefault((root.penalty, root.size, law), sp.Dummy("v", positive=True))
        closed = closed.xreplace(root.parts(v, sp.Dummy("T", positive=True)))
        if root.law.support is not None:
            equations[v] = root.equation(v).lhs - 1
    return closed, equations


def explicit_factors(closed: sp.Expr) -> list[sp.Expr]:
    """The irreducible factors of its numerator that hold only parameters, once the equations are used."""
    closed, equations = _in_unknowns(closed)
    field = field_of(closed, *equations.values())
    factors = _reduced(field, field(closed).numerator, equations).factor()[1]
    found = (field.polynomial_expr(factor) for factor, _ in factors)
    return [factor for factor in found if not factor.has(sp.Dummy, Placeholder)]


@functools.lru_cache(maxsize=4096)
def vanishes(closed: sp.Expr) -> bool:
    """Whether `closed` is zero wherever its roots are finite."""
    closed, equations = _in_unknowns(closed)
    if closed.has(sp.oo, -sp.oo, sp.zoo, sp.nan):
        return False
    # Nearly every expression is not zero, which shows at once with numbers for all but the roots.
    kept = set(equations).union(*(node.free_symbols for node in irrationals_in(closed)))
    others = sorted(set().union(*(e.free_symbols for e in (closed, *equations.values()))) - kept, key=str)
    probe = {symbol: sp.Rational(211 + 52 * i, 997) for i, symbol in enumerate(others)}
    at_probe = {v: equation.xreplace(probe) for v, equation in equations.items()}
    return _reduces_to_zero(sp.S(closed.xreplace(probe)), at_probe) and _reduces_to_zero(closed, equations)


def _reduces_to_zero(closed: sp.Expr, equations: dict[sp.Symbol, sp.Expr]) -> bool:
    field = field_of(closed, *equations.values())

    def is_zero(polynomial: fmpq_mpoly) -> bool:
        return Element(field, _reduced(field, polynomial, equations)).is_zero()

    try:
        return is_zero(field(closed).numerator) and not any(map(is_zero, field.factors))
    except NoAnswerError:
        return False


def _reduced(field: Field, polynomial: fmpq_mpoly, equations: dict[sp.Symbol, sp.Expr]) -> fmpq_mpoly:
    for v, equation in equations.items():
        polynomial = _remainder(polynomial, _with_positive_root(field, equation), field.generators.index(v))
    return polynomial


def _with_positive_root(field: Field, equation: sp.Expr) -> fmpq_mpoly:
    """Without the factors that are positive throughout, as happens where v is rational."""
    polynomial = field(equation).numerator
    if not (is_rational(equation) and all(symbol.is_nonnegative for symbol in equation.free_symbols)):
        return polynomial
    return math.prod(Product.of(polynomial).doubtful or [polynomial], start=field.one.numerator)


def _remainder(polynomial: fmpq_mpoly, equation: fmpq_mpoly, variable: int) -> fmpq_mpoly:
    """The remainder in one variable, up to powers of the equation's leading coefficient."""
    degree = equation.degrees()[variable]
    if degree < 1:  # there is no finite root
        raise NoAnswerError(DIVIDES_BY_ZERO)
    top = polynomial.context().gen(variable) ** degree
    leading, tail = divmod(equation, top)
    while polynomial.degrees()[variable] >= degree:
        quotient, rest = divmod(polynomial, top)
        polynomial = leading * rest - quotient * tail
    return polynomial
