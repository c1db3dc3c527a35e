"""The Gaussian moments Jₖ = E[σ′(z)ᵏ], z ~ N(0, ρ), in which the logistic series are written.

J₀ stands for E σ(−|z|), the share of logistic labels that the teacher itself misclassifies.
"""

import functools
import math
from typing import Any

import mpmath
import sympy as sp
from flint import fmpz
from mpmath.ctx_base import StandardBaseContext
from sympy.printing.pycode import MpmathPrinter

from symboot.errors import UnsupportedError

MAX_MOMENT = 16
GUARD_BITS = 40  # against rounding in a long recurrence


class J(sp.Function):
    """J(k, ρ), printed `Jk`. It stays exact when ρ is set, and `evalf` gives it to any precision."""

    is_positive = True

    @classmethod
    def eval(cls, k: sp.Expr, rho: sp.Expr) -> sp.Expr | None:
        return (4**-k if k else sp.S.Half) if rho == 0 else None

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        k, rho = self.args
        if rho.free_symbols or not rho.is_positive:
            return None
        return sp.Float(_moment(int(k), rho, 64 * (prec // 64 + 1)), precision=prec)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        """In ρ: the heat equation gives half the mean of (σ′ᵏ)″, which is a polynomial in σ′."""
        k, rho = self.args
        if k == 0:
            raise UnsupportedError("the derivative of J0 in rho is not among the Jk; evaluate it")
        return k**2 * self / 2 - k * (2 * k + 1) * J(k + 1, rho)

    @staticmethod
    def _imp_(k: int, rho: Any) -> Any:
        """What `lambdify` calls. The value is of ρ's kind: SymPy, mpmath at its precision, floats or an array."""
        if isinstance(rho, sp.Basic):
            return J(k, rho)
        if isinstance(rho, mpmath.mpf):
            return +_moment(k, sp.Float(rho, precision=mpmath.mp.prec), mpmath.mp.prec)
        import numpy as np

        with np.errstate(invalid="ignore"):  # comparing with nan raises the processor's flag
            values = np.vectorize(_float_moment, otypes=[float])(k, np.asarray(rho, float))
        return values if values.ndim else float(values)

    def _mpmathcode(self, printer: MpmathPrinter) -> str:
        k, rho = map(printer._print, self.args)
        return f"J({k}, {printer._module_format('mpmath.mpf')}({rho}))"

    def _sympystr(self, printer: Any) -> str:
        return f"J{self.args[0]}"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return f"J_{{{self.args[0]}}}" + ("" if exp is None else f"^{{{exp}}}")


def known_sign(expr: sp.Expr) -> int | None:
    """The sign of a multiple of E[−σ‴] or of E[z²σ′]/ρ, two sums of moments that are positive for every ρ."""
    rho = next(iter(expr.atoms(J))).args[1]
    if not expr.is_Add or len(expr.args) > 3:
        return None
    flatness = 6 * J(2, rho) - J(1, rho)  # positive because σ′ has a positive Fourier transform
    ratios = (sp.cancel(expr / positive) for positive in (flatness, J(1, rho) - rho * flatness))
    return next((int(sp.sign(ratio)) for ratio in ratios if ratio.is_Rational), None)


@functools.lru_cache(maxsize=4096)
def _moment(k: int, rho: sp.Expr, bits: int) -> mpmath.mpf:
    context = mpmath.MPContext()  # the global one's precision is shared with the user and with other threads
    context.prec = bits + GUARD_BITS
    return mpmath.mp.make_mpf(context.mpf(_trapezoid(context, k, context.mpf(rho.evalf(context.dps))))._mpf_)


def _float_moment(k: int, rho: float) -> float:
    return float(_trapezoid(mpmath.fp, int(k), float(rho)))


def _trapezoid(context: StandardBaseContext, k: int, variance: float | mpmath.mpf) -> float | mpmath.mpf:
    """To the context's precision. The step answers to the Gaussian's width and to σ′'s poles at ±iπ."""
    at_zero = context.mpf(4) ** -k if k else context.mpf(0.5)
    if context.isnan(variance) or variance < 0:
        return context.nan
    if variance < (context.eps / k if k else context.eps**2) or variance == math.inf:
        return at_zero if variance < 1 else context.zero
    depth, width = context.prec * context.ln2, context.sqrt(variance)
    if k == 0:  # its kink at 0 leaves no trapezoid rule
        unit = min(width, 1)

        def height_at(x: float) -> float:
            return context.exp(-((x * unit / width) ** 2) / 2 - x * unit) / (1 + context.exp(-x * unit))

        area = context.quad(height_at, [0, *(2**j for j in range(int(depth).bit_length() + 1))])
        return area * unit / width * context.sqrt(2 / context.pi)
    tail = context.sqrt(2 * depth) * width
    height = min(context.pi / 2, tail)
    step = 2 * context.pi * height / (depth + k + (height / width) ** 2 / 2)
    count = int(min(tail, depth / k + 2) / step) + 1
    if context is mpmath.fp:
        nodes = (n * step for n in range(1, count + 1))
        side = math.fsum(math.exp(-((z / width) ** 2) / 2) / (2 + 2 * math.cosh(z)) ** k for z in nodes)
    else:
        ratios = (context.exp(-step), context.exp(-((step / width) ** 2) / 2))
        bits = context.prec + 2 * k + GUARD_BITS
        whole = _summed(k, count, bits, *(fmpz(int(context.ldexp(x, bits))) for x in ratios))
        side = context.ldexp(int(whole), -bits)
    return (at_zero + 2 * side) * step / (context.sqrt(2 * context.pi) * width)


def _summed(k: int, count: int, bits: int, decay: fmpz, bell: fmpz) -> fmpz:
    """Σₙ bell^(n²)·σ′ᵏ at e⁻ᶻ = decayⁿ, in fixed point. An exact zero takes thousands of bits to see."""
    one = fmpz(1) << bits
    total, falling, weight, ratio, square = fmpz(0), one, one, bell, bell * bell >> bits
    for _ in range(count):
        falling, weight, ratio = falling * decay >> bits, weight * ratio >> bits, ratio * square >> bits
        slope = (falling << bits) // ((one + falling) ** 2 >> bits)
        total += weight * slope**k >> k * bits
    return total
