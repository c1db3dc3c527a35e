"""The order in which terms and factors are written. SymPy's own changes between its releases."""

import functools

import sympy as sp
from sympy.core.exprtools import decompose_power

Key = tuple[object, ...]


def terms(expr: sp.Expr) -> list[sp.Expr]:
    """In falling powers of the first variable, then of the next, and last by rising coefficient."""
    split = {term: _monomial(term) for term in sp.Add.make_args(expr)}
    variables = sorted({variable for powers, _ in split.values() for variable in powers}, key=rank)

    def place(term: sp.Expr) -> tuple[list[int], float]:
        powers, coefficient = split[term]
        return [-powers.get(variable, 0) for variable in variables], coefficient

    return sorted(sp.Add.make_args(expr), key=place)


def as_written(expr: sp.Expr) -> list[sp.Expr]:
    """The terms, with a positive one first if there is any."""
    ordered = terms(expr)
    positive = next((term for term in ordered if not term.could_extract_minus_sign()), ordered[0])
    return [positive, *(term for term in ordered if term is not positive)]


def _monomial(term: sp.Expr) -> tuple[dict[sp.Expr, int], float]:
    powers, coefficient = {}, 1.0
    for factor in sp.Mul.make_args(term):
        if factor.is_number:
            coefficient *= complex(factor).real
        else:
            variable, power = decompose_power(factor)
            powers[variable] = power
    return powers, coefficient


@functools.lru_cache(maxsize=4096)
def rank(expr: sp.Expr) -> Key:
    """Sorts factors: numbers, then names, sums and functions, and within each kind the shorter first."""
    if expr.is_Number:
        return expr.class_key(), 0, (), (), expr
    coefficient, rest = expr.as_coeff_Mul() if isinstance(expr, sp.Expr) else (1, expr)
    base, exponent = rest.args if rest.is_Pow else (rest, sp.S.One)
    parts = _parts(base)
    return base.class_key(), len(parts), parts, rank(exponent), coefficient


def _parts(base: sp.Expr) -> Key:
    if base.is_Atom:
        return (base if base.is_Number else str(base),)
    if base.is_Mul:
        return tuple(sorted(map(rank, base.args)))
    if not base.is_Add:
        return tuple(map(rank, base.args))
    first, *others = ordered = terms(base)
    # 1 − r ranks by its 1, which is written first.
    is_less_a_name = first.as_coeff_Mul()[0] < 0 and len(first.args) == 2
    if is_less_a_name and len(others) == 1 and others[0].is_Number and others[0] > 0:
        ordered.reverse()
    return tuple(map(rank, ordered))
