"""The parameters as SymPy symbols, the values each may take, and exact numbers from what users pass."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import sympy as sp

from symboot.algebra.domain import Domain, rational
from symboot.errors import InputError
from symboot.support.letters import name_latex

Point = Mapping[str, sp.Expr]
"""Exact values of parameters, by name."""


class Parameter(sp.Symbol):
    """A symbol that is typed `lam` and typeset λ."""

    __slots__ = ()

    def _latex(self, printer: Any) -> str:
        return name_latex(self.name)


REAL = Domain(-math.inf)
POSITIVE = Domain(0)
NONNEGATIVE = Domain(0, includes_low=True)
FRACTION = Domain(0, 1, includes_high=True, typical=(0.1, 0.95))

alpha = Parameter("alpha", positive=True)
lam = Parameter("lam", nonnegative=True)
Delta = Parameter("Delta", nonnegative=True)
rho = Parameter("rho", positive=True)
r = Parameter("r", positive=True)
t = Parameter("t", positive=True)
offset = Parameter("offset", real=True)

_BY_NAME = {symbol.name: symbol for symbol in (alpha, lam, Delta, rho, r, offset)}


def exact(value: Any, name: str = "a number") -> sp.Expr:
    """`value` as exact SymPy: 0.1 is 1/10, the float 1/3 is a third, and any symbol called `lam` is `lam`."""
    if isinstance(value, sp.Expr):
        floats = {number: exact(float(number), name) for number in value.atoms(sp.Float)}
        value = value.xreplace(floats | {s: _BY_NAME.get(s.name, s) for s in value.free_symbols})
        if value.has(sp.nan, sp.oo, -sp.oo, sp.zoo) or (value.is_number and not value.is_real):
            raise InputError(f"{name} must be real and finite, not {value}")
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Number):
        raise InputError(f"{name} must be a number or a SymPy expression, not {value!r}")
    try:
        return rational(value)
    except ValueError:
        raise InputError(f"{name} must be real and finite, not {value}") from None


def substitute(expr: sp.Expr, point: Point) -> sp.Expr:
    """`expr` with the parameters that `point` names replaced by their values."""
    return expr.xreplace({s: point[s.name] for s in expr.free_symbols if s.name in point})


def resample_count(value: Any) -> sp.Expr:
    """B, checked: a whole number of resamples, or a symbol for one."""
    count = exact(value, "resamples")
    if not count.free_symbols and not (count.is_Integer and count >= 1):
        raise InputError(f"resamples must be a whole number, at least 1, not {value}")
    return count


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return int(value)
