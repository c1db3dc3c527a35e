"""The Gaussian moments Jₖ = E[σ′(z)ᵏ], z ~ N(0, ρ), in which the logistic series are written."""

import functools
import math
from typing import Any

import mpmath
import sympy as sp
from mpmath.ctx_base import StandardBaseContext
from sympy.printing.pycode import MpmathPrinter

MAX_MOMENT = 16
GUARD_BITS = 20  # against rounding in a long sum


class J(sp.Function):
    """J(k, ρ), printed `Jk`. It stays exact when ρ is set, and `evalf` gives it to any precision."""

    is_positive = True

    @classmethod
    def eval(cls, k: sp.Expr, rho: sp.Expr) -> sp.Expr | None:
        return 4**-k if rho == 0 else None

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        k, rho = self.args
        if rho.free_symbols or not rho.is_positive:
            return None
        return sp.Float(_moment(int(k), rho, 64 * (prec // 64 + 1)), precision=prec)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        """In ρ: the heat equation gives half the mean of (σ′ᵏ)″, which is a polynomial in σ′."""
        k, rho = self.args
        return k**2 * self / 2 - k * (2 * k + 1) * J(k + 1, rho)

    @staticmethod
    def _imp_(k: int, rho: Any) -> Any:
        """What `lambdify` calls. The value is of ρ's kind: SymPy, mpmath at its precision, floats or an array."""
        if isinstance(rho, sp.Basic):
            return J(k, rho)
        if isinstance(rho, mpmath.mpf):
            return +_moment(k, sp.Float(rho, precision=mpmath.mp.prec), mpmath.mp.prec)
        import numpy as np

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
    at_zero = context.mpf(4) ** -k
    if context.isnan(variance) or variance < 0:
        return context.nan
    if variance < context.eps / k or variance == math.inf:
        return at_zero if variance < 1 else context.zero
    depth, width = context.prec * context.ln2, context.sqrt(variance)
    tail = context.sqrt(2 * depth) * width
    height = min(context.pi / 2, tail)
    step = 2 * context.pi * height / (depth + k + (height / width) ** 2 / 2)
    nodes = (n * step for n in range(1, int(min(tail, depth / k + 2) / step) + 2))
    side = context.fsum(context.exp(-((z / width) ** 2) / 2) / (2 + 2 * context.cosh(z)) ** k for z in nodes)
    return (at_zero + 2 * side) * step / (context.sqrt(2 * context.pi) * width)
