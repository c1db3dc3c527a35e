"""Conversions to and from Arb's balls, in which any precision comes with a rigorous error bound."""

import math

import mpmath
import sympy as sp
from flint import arb, ctx, fmpq

BITS_PER_DIGIT = math.log2(10)
GUARD_DIGITS = 7


def to_ball(number: sp.Expr | mpmath.mpf) -> arb:
    """An exact number, at Arb's current precision."""
    if isinstance(number, mpmath.mpf | sp.Float):
        sign, mantissa, exponent, _ = number._mpf_
        return arb((-int(mantissa) if sign else int(mantissa), int(exponent)))
    if number.is_Rational:
        return arb(fmpq(int(number.p), int(number.q)))
    return to_ball(number.evalf(int(ctx.prec / BITS_PER_DIGIT) + GUARD_DIGITS)) * arb(1, (1, -ctx.prec))


def to_mpf(ball: arb, digits: int) -> mpmath.mpf:
    """The ball's midpoint with `digits` digits, whatever mpmath's working precision."""
    mantissa, exponent = ball.mid().man_exp()
    return mpmath.mpf((int(mantissa), int(exponent)), dps=digits + 2)
