"""The Gaussian moments Jₖ = E[σ′(z)ᵏ], z ~ N(0, ρ), in which the logistic series are written."""

import functools
from typing import Any

import mpmath
import sympy as sp

MAX_MOMENT = 16


class J(sp.Function):
    """J(k, ρ), printed `Jk`. It stays exact when ρ is set, and `evalf` gives it to any precision."""

    is_positive = True

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        k, rho = self.args
        if rho.free_symbols or not rho.is_positive:
            return None
        return sp.Float(_moment(int(k), rho, 64 * (prec // 64 + 1)), precision=prec)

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
    # The trapezoid rule. Its step answers to the Gaussian's width and to σ′'s poles at ±iπ.
    with mpmath.workprec(bits + 20):
        variance, depth = mpmath.mpf(rho.evalf(mpmath.mp.dps)), (bits + 20) * mpmath.ln2
        height = min(mpmath.pi / 2, mpmath.sqrt(2 * depth * variance))
        step = 2 * mpmath.pi * height / (depth + k + height**2 / (2 * variance))
        reach = min(mpmath.sqrt(2 * depth * variance), depth / k + 2)
        nodes = (n * step for n in range(1, int(reach / step) + 2))
        side = mpmath.fsum(
            mpmath.exp(-(z**2) / (2 * variance)) / (2 + 2 * mpmath.cosh(z)) ** k for z in nodes
        )
        return (mpmath.mpf(4) ** -k + 2 * side) * step / mpmath.sqrt(2 * mpmath.pi * variance)
