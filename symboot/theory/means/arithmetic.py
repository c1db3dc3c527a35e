"""The two arithmetics in which the same equations run: NumPy floats, and arrays of Arb numbers.

NumPy applies + − × /, exp, log and sqrt to either. What it cannot is here. Arb serves as a fast
multiprecision float: its radii are dropped, since the error that matters is the quadrature's.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from flint import arb

from symboot.algebra.balls import to_ball
from symboot.problem.vectorised import Formulas, Symbols, for_floats, function_names


class Floats:
    eps = 2.0**-52
    max_nodes = 40_000_000
    pi: Any = math.pi

    def number(self, value: sp.Expr | mpmath.mpf | float) -> Any:
        return float(value)

    def array(self, values: Any) -> Any:
        return np.asarray(values, dtype=float)

    def floats(self, values: Any) -> Any:
        return values

    def settle(self, values: Any) -> Any:
        return values

    exp: Any = staticmethod(math.exp)
    log: Any = staticmethod(math.log)
    log1p: Any = staticmethod(math.log1p)
    erf: Any = staticmethod(math.erf)

    def normal_tail(self, x: Any) -> Any:
        """P(N(0, 1) > x)."""
        from scipy.special import ndtr

        return ndtr(-x)

    def mills_ratio(self, x: float) -> Any:
        """The normal tail over the density, free of the x² roundings that each of them has."""
        from scipy.special import erfcx

        return erfcx(x / 2**0.5) * (math.pi / 2) ** 0.5

    def normal_density(self, x: Any) -> Any:
        return np.exp(x * x / -2) / (2 * self.pi) ** 0.5

    def log_poisson(self, y: Any, mean: Any) -> Any:
        """log P(Poisson(mean) = y), up to a term in `mean` alone."""
        from scipy.special import gammaln

        large = np.maximum(y, 1)  # Stirling's form, in which the terms of size y·log y have cancelled
        stirling = y - mean - y * np.log1p((large - mean) / mean) - np.log(large) / 2 - 1 / (12 * large)
        return np.where(mean > 1e4, stirling, y * np.log(mean) - mean - gammaln(y + 1))

    def legendre(self, n: int) -> tuple[Any, Any]:
        return np.polynomial.legendre.leggauss(n)

    def compile(self, symbols: Symbols, formulas: Formulas) -> Any:
        """A function of the symbols, on arrays, that gives the formulas' values."""
        return for_floats(symbols, formulas)


def _each(function: Any) -> Any:
    return np.frompyfunc(function, 1, 1)


@dataclass(frozen=True)
class Multiprecision(Floats):
    """Use it inside `flint.ctx.workprec(bits)`."""

    bits: int
    max_nodes = 1_500_000

    @property
    def eps(self) -> float:  # type: ignore[override]
        return 2.0 ** (8 - self.bits)

    @property
    def pi(self) -> arb:
        return arb.pi()

    def number(self, value: sp.Expr | mpmath.mpf | float) -> arb:
        return (to_ball(value) if isinstance(value, sp.Expr | mpmath.mpf) else arb(value)).mid()

    def array(self, values: Any) -> Any:
        return _each(arb)(np.asarray(values, dtype=object))

    def floats(self, values: Any) -> Any:
        return np.asarray(values, dtype=float)

    def settle(self, values: Any) -> Any:
        return _each(lambda x: arb(x).mid())(values)

    exp = staticmethod(arb.exp)
    log = staticmethod(arb.log)
    log1p = staticmethod(arb.log1p)
    erf = staticmethod(arb.erf)

    def normal_tail(self, x: Any) -> Any:
        return _each(arb.erfc)(x / arb(2).sqrt()) / 2

    def mills_ratio(self, x: float) -> Any:
        return self.normal_tail(x) / self.normal_density(x)

    def log_poisson(self, y: Any, mean: Any) -> Any:
        return y * np.log(mean) - mean - _each(arb.lgamma)(y + 1)

    def legendre(self, n: int) -> tuple[Any, Any]:
        pairs = np.array([arb.legendre_p_root(n, k, weight=True) for k in range(n)], dtype=object)
        return pairs[:, 0], pairs[:, 1]

    def compile(self, symbols: Symbols, formulas: Formulas) -> Any:
        function, constants = _for_arb(symbols, formulas)
        return functools.partial(function, *map(self.number, constants))


@functools.lru_cache(maxsize=256)
def _for_arb(symbols: Symbols, formulas: Formulas) -> tuple[Any, list[sp.Expr]]:
    # Constants such as 1/3 and log(2) go in as arguments: Python would round the one, and Arb crash on the other.
    numbers = {c for formula in formulas for c in sp.preorder_traversal(formula) if c.is_number}
    constants = {c: sp.Dummy() for c in numbers if not c.is_Integer}
    methods = {name: _each(getattr(arb, name)) for name in function_names(formulas) if hasattr(arb, name)}
    hidden = [formula.xreplace(constants) for formula in formulas]
    arguments = (*constants.values(), *symbols)
    return sp.lambdify(arguments, hidden, [methods, "numpy"], cse=True, dummify=True), list(constants)


FLOATS = Floats()
