"""SymPy functions whose values are computed here, so that `evalf` and `lambdify` work on them."""

import functools
from typing import Any, Self

import mpmath
import numpy as np
import sympy as sp

from symboot.algebra.balls import BITS_PER_DIGIT
from symboot.problem.parameters import exact

BITS_A_STEP = 64  # SymPy asks for one value at many precisions near each other


class ComputedFunction(sp.Function):
    is_nonnegative = True

    @classmethod
    def named(cls, name: str, **members: object) -> type[Self]:
        """A subclass. `lambdify` knows a function by its name alone."""
        function: Any = type(name, (cls,), members)
        function._imp_ = staticmethod(function._called)
        return function

    @classmethod
    def _value(cls, args: list[sp.Expr], digits: int | None) -> Any:
        """At exact arguments: a float, or with `digits` an mpmath number."""
        raise NotImplementedError

    def _has_value(self) -> bool:
        raise NotImplementedError

    @classmethod
    def _called(cls, *args: Any) -> Any:
        """What `lambdify` calls: on mpmath numbers at mpmath's precision, and otherwise on floats or arrays."""
        if any(isinstance(arg, mpmath.mpf) for arg in args):
            return +cls._value([sp.Rational(sp.sympify(arg)) for arg in args], mpmath.mp.dps + 3)
        return np.vectorize(lambda *point: cls._value(list(map(exact, point)), None))(*args)

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        if not self._has_value():
            return None
        return sp.Float(_to_bits(self, BITS_A_STEP * (prec // BITS_A_STEP + 1)), precision=prec)


@functools.lru_cache(maxsize=1024)
def _to_bits(call: ComputedFunction, bits: int) -> mpmath.mpf:
    digits = int(bits / BITS_PER_DIGIT) + 3
    return call._value([sp.Rational(x) if x.is_Float else x for x in call.args], digits)
