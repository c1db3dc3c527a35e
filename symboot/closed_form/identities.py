"""Proving that a ridge expression is exactly zero, by reduction modulo the equations for its roots.

A zero remainder is a proof. Any other remainder proves nothing: where a law has infinitely many values,
its v and T are treated as unrelated unknowns.
"""

import functools
import itertools
from collections.abc import Collection, Iterator

import sympy as sp
from flint import fmpq_mpoly

from symboot.arithmetic.field import Element, field_of
from symboot.closed_form.root import Root, roots_in
from symboot.errors import NoAnswerError


@functools.lru_cache(maxsize=4096)
def vanishes(closed: sp.Expr, interpolating: frozenset[Root] = frozenset()) -> bool:
    """Whether `closed` is zero for every α; at λ = 0, every α at which just these roots interpolate."""
    equations: dict[sp.Symbol, sp.Expr] = {}
    unknowns: dict[object, sp.Symbol] = {}  # two spellings of one law share their root
    for root in roots_in(closed):
        if root in interpolating:
            closed = closed.xreplace(root.interpolating_parts())
            continue
        v = unknowns.setdefault(
            (root.penalty, frozenset(root.law.support or ()) or root.law), sp.Dummy("v", positive=True)
        )
        closed = closed.xreplace(root.parts(v, sp.Dummy("T", positive=True)))
        if root.law.support is not None:
            equations[v] = root.equation(v).lhs - 1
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
            polynomial = _remainder(polynomial, field(equation).numerator, field.generators.index(v))
        return Element(field, polynomial).is_zero()

    try:
        return is_zero(field(closed).numerator) and not any(map(is_zero, field.factors))
    except NoAnswerError:
        return False


def _remainder(polynomial: fmpq_mpoly, equation: fmpq_mpoly, variable: int) -> fmpq_mpoly:
    """The remainder in one variable, up to powers of the equation's leading coefficient."""
    degree = equation.degrees()[variable]
    top = polynomial.context().gen(variable) ** degree
    leading, tail = divmod(equation, top)
    while polynomial.degrees()[variable] >= degree:
        quotient, rest = divmod(polynomial, top)
        polynomial = leading * rest - quotient * tail
    return polynomial


def regimes(roots: Collection[Root]) -> Iterator[frozenset[Root]]:
    """Each choice of which unpenalised roots interpolate. The first, none, holds at large α."""
    unpenalised = [root for root in roots if root.penalty == 0]
    for size in range(len(unpenalised) + 1):
        for chosen in map(frozenset, itertools.combinations(unpenalised, size)):
            others = (root for root in unpenalised if root not in chosen)
            if not any(_sees_no_more(other, root) for other in others for root in chosen):
                yield chosen


def _sees_no_more(one: Root, other: Root) -> bool:
    return other.law.kept == 1 or bool((other.law.kept - one.law.kept).is_nonnegative)
