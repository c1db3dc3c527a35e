"""Proving that a ridge expression is exactly zero, by reduction modulo the equations for its roots.

A zero remainder is a proof. Any other remainder proves nothing: where a law has infinitely many values,
its v and T are treated as unrelated unknowns.
"""

import functools
import math
from collections import Counter

import sympy as sp
from flint import fmpq_mpoly

from symboot.algebra.field import Element, Field, field_of, is_rational
from symboot.algebra.products import Product
from symboot.errors import DIVIDES_BY_ZERO, NoAnswerError
from symboot.problem.parameters import alpha
from symboot.theory.ridge.root import roots_in


@functools.lru_cache(maxsize=4096)
def vanishes(closed: sp.Expr, size: sp.Expr = alpha) -> bool:
    """Whether `closed` is zero wherever its roots are finite. `size` is the value that α has in it."""
    equations: dict[sp.Symbol, sp.Expr] = {}
    unknowns: dict[object, sp.Symbol] = {}  # two spellings of one law share their root
    for root in roots_in(closed):
        shares: Counter[sp.Expr] = Counter()
        for value, probability in root.law.support or ():
            shares[value] += probability
        law = frozenset(shares.items()) or root.law
        v = unknowns.setdefault((root.penalty, law), sp.Dummy("v", positive=True))
        parts = root.parts(v, sp.Dummy("T", positive=True))
        closed = closed.xreplace({part: value.xreplace({alpha: size}) for part, value in parts.items()})
        if root.law.support is not None:
            equations[v] = root.equation(v).lhs.xreplace({alpha: size}) - 1
    if closed.has(sp.oo, -sp.oo, sp.zoo, sp.nan):
        return False
    # Nearly every expression is not zero, which shows at once with numbers for all but the roots.
    irrational = (
        node for node in closed.atoms(sp.Pow, sp.Function) if not (node.is_Pow and node.exp.is_Integer)
    )
    kept = set(equations).union(*(node.free_symbols for node in irrational))
    others = sorted(set().union(*(e.free_symbols for e in (closed, *equations.values()))) - kept, key=str)
    probe = {symbol: sp.Rational(211 + 52 * i, 997) for i, symbol in enumerate(others)}
    at_probe = {v: equation.xreplace(probe) for v, equation in equations.items()}
    return _reduces_to_zero(sp.S(closed.xreplace(probe)), at_probe) and _reduces_to_zero(closed, equations)


def _reduces_to_zero(closed: sp.Expr, equations: dict[sp.Symbol, sp.Expr]) -> bool:
    field = field_of(closed, *equations.values())

    def is_zero(polynomial: fmpq_mpoly) -> bool:
        for v, equation in equations.items():
            polynomial = _remainder(
                polynomial, _with_positive_root(field, equation), field.generators.index(v)
            )
        return Element(field, polynomial).is_zero()

    try:
        return is_zero(field(closed).numerator) and not any(map(is_zero, field.factors))
    except NoAnswerError:
        return False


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
