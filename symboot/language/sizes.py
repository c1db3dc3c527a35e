"""Numbers and powers, built only after checking that building them is cheap."""

import math
from fractions import Fraction

import sympy as sp

from symboot.errors import InputError

MAX_EXPONENT = 100
MAX_DIGITS_TYPED = 1200
MAX_TERMS = 10_000


def number(text: str) -> sp.Expr:
    mantissa, _, exponent = text.lower().partition("e")
    if len(exponent) > 6 or len(mantissa) + abs(int(exponent or 0)) > MAX_DIGITS_TYPED:
        raise InputError(f"the number {text[:20]} is past the limit of {MAX_DIGITS_TYPED} digits")
    return sp.Rational(*Fraction(text).as_integer_ratio())


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    size = max((abs(part) for part in _numeric_parts(exponent)), default=1)
    if size * (1 if base.is_Rational else _degree(base)) > MAX_EXPONENT:
        raise InputError(f"an exponent is past the limit of {MAX_EXPONENT} (nested powers multiply)")
    digits = (math.log10(max(abs(n.p), n.q)) for n in base.atoms(sp.Rational))
    if max(digits, default=0) * size > MAX_DIGITS_TYPED:
        raise InputError(f"a power is past the limit of {MAX_DIGITS_TYPED} digits")
    if base.is_Add and math.comb(int(size) + len(base.args) - 1, int(size)) > MAX_TERMS:
        raise InputError(f"a power of a sum would expand past the limit of {MAX_TERMS:,} terms")
    if exponent.is_Rational and exponent.q > 1000:
        raise InputError("an exponent has more than three decimals; write it as a fraction, such as 1/3")
    return base**exponent


def exponential(argument: sp.Expr) -> sp.Expr:
    if any(abs(part) > 10 * MAX_EXPONENT for part in _numeric_parts(argument)):
        raise InputError(f"a number inside exp is past the limit of {10 * MAX_EXPONENT}")
    return sp.exp(argument)


def _numeric_parts(exponent: sp.Expr) -> list[sp.Expr]:
    parts = (term.as_independent(*term.free_symbols, as_Add=False)[0] for term in sp.Add.make_args(exponent))
    return [part.evalf() for part in parts if part.is_finite]


def _degree(expr: sp.Expr) -> float:
    """The largest product of nested exponents."""
    if expr.is_Pow and expr.exp.is_Rational:
        return max(1.0, abs(float(expr.exp))) * _degree(expr.base)
    return max(map(_degree, expr.args), default=1.0)
