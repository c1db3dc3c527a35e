"""The two arithmetics in which the same equations run: NumPy floats, and arrays of Arb numbers.

NumPy applies + − × /, exp, log and sqrt to either. What it cannot is here. Arb serves as a fast
multiprecision float: its radii are dropped, since the error that matters is the quadrature's.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import TypeVar

import mpmath
import numpy as np
import sympy as sp
from flint import arb
from numpy.typing import ArrayLike, NDArray

from symboot.algebra.balls import to_ball
from symboot.algebra.reals import Arithmetic, Real, Reals
from symboot.problem.vectorised import Formulas, Symbols, for_floats, function_names

RealOrReals = TypeVar("RealOrReals", Real, Reals)
Compiled = Callable[..., Sequence[Reals]]

STIRLING = 1e4  # the Poisson mean from which Stirling's series has more digits than the plain form
SPENT_BITS = 8  # of Arb's precision, which a chain of operations is taken to lose


@functools.cache
def _special() -> ModuleType:
    """SciPy is slow to import, and many models never need it."""
    import scipy.special

    return scipy.special


class Floats(Arithmetic):
    bits = 53
    max_nodes = 40_000_000  # a few arrays of this many floats take about a gigabyte

    @property
    def pi(self) -> Real:
        return math.pi

    def array(self, values: ArrayLike | Sequence[Real] | Sequence[Sequence[Real]]) -> Reals:
        return np.asarray(values, dtype=float)

    def floats(self, values: Reals) -> NDArray[np.float64]:
        return values

    def settle(self, values: Reals) -> Reals:
        """Without the radii, which would grow from step to step of an iteration."""
        return values

    erf: Callable[[Real], Real] = staticmethod(math.erf)

    def normal_tail(self, x: RealOrReals) -> RealOrReals:
        """P(N(0, 1) > x)."""
        return _special().ndtr(-x)

    def mills_ratio(self, x: Real) -> Real:
        """The normal tail over the density, free of the x² roundings that each of them has."""
        return _special().erfcx(float(x) / 2**0.5) * (math.pi / 2) ** 0.5

    def normal_density(self, x: RealOrReals) -> RealOrReals:
        return np.exp(np.asarray(x * x * -0.5)) / (2.0 * self.pi) ** 0.5

    def log_poisson(self, y: Reals, mean: Reals) -> Reals:
        """log P(Poisson(mean) = y), up to a term in `mean` alone."""
        large = np.maximum(y, 1)  # Stirling's form, in which the terms of size y·log y have cancelled
        stirling = y - mean - y * np.log1p((large - mean) / mean) - np.log(large) / 2 - 1 / (12 * large)
        return np.where(mean > STIRLING, stirling, y * np.log(mean) - mean - _special().gammaln(y + 1))

    def legendre(self, n: int) -> tuple[Reals, Reals]:
        return np.polynomial.legendre.leggauss(n)

    def compile(self, symbols: Symbols, formulas: Formulas) -> Compiled:
        """A function of the symbols, on arrays, that gives the formulas' values."""
        return for_floats(symbols, formulas)


def _each(function: Callable[[arb], arb]) -> np.ufunc:
    return np.frompyfunc(function, 1, 1)


@dataclass(frozen=True)
class Multiprecision(Floats):
    """Use it inside `flint.ctx.workprec(bits)`."""

    bits: int = field()
    max_nodes = 1_500_000  # an Arb number takes far more memory and time than a float

    @property
    def eps(self) -> float:
        return 2.0 ** (SPENT_BITS - self.bits)

    @property
    def pi(self) -> arb:
        return arb.pi()

    def number(self, value: sp.Expr | mpmath.mpf | Real) -> arb:
        return (to_ball(value) if isinstance(value, sp.Expr | mpmath.mpf) else arb(value)).mid()

    def array(self, values: ArrayLike | Sequence[Real] | Sequence[Sequence[Real]]) -> Reals:
        return _each(arb)(np.asarray(values, dtype=object))

    def floats(self, values: Reals) -> NDArray[np.float64]:
        return np.asarray(values, dtype=float)

    def settle(self, values: Reals) -> Reals:
        return _each(lambda x: arb(x).mid())(values)

    exp = staticmethod(lambda x: arb(x).exp())
    log = staticmethod(lambda x: arb(x).log())
    log1p = staticmethod(lambda x: arb(x).log1p())
    erf = staticmethod(lambda x: arb(x).erf())

    def normal_tail(self, x: RealOrReals) -> RealOrReals:
        return _each(arb.erfc)(x / arb(2).sqrt()) / 2

    def mills_ratio(self, x: Real) -> Real:
        return self.normal_tail(x) / self.normal_density(x)

    def log_poisson(self, y: Reals, mean: Reals) -> Reals:
        return y * np.log(mean) - mean - _each(arb.lgamma)(y + 1)

    def legendre(self, n: int) -> tuple[Reals, Reals]:
        pairs = np.array([arb.legendre_p_root(n, k, weight=True) for k in range(n)], dtype=object)
        return pairs[:, 0], pairs[:, 1]

    def compile(self, symbols: Symbols, formulas: Formulas) -> Compiled:
        function, constants = _for_arb(symbols, formulas)
        return functools.partial(function, *map(self.number, constants))


@functools.lru_cache(maxsize=256)
def _for_arb(symbols: Symbols, formulas: Formulas) -> tuple[Compiled, list[sp.Expr]]:
    # Constants such as 1/3 and log(2) go in as arguments: Python would round the one, and Arb crash on the other.
    numbers = {c for formula in formulas for c in sp.preorder_traversal(formula) if c.is_number}
    constants = {c: sp.Dummy() for c in numbers if not c.is_Integer}
    methods = {name: _each(getattr(arb, name)) for name in function_names(formulas) if hasattr(arb, name)}
    hidden = [formula.xreplace(constants) for formula in formulas]
    arguments = (*constants.values(), *symbols)
    return sp.lambdify(arguments, hidden, [methods, "numpy"], cse=True, dummify=True), list(constants)


FLOATS = Floats()
