"""The ranges that `over` gives to parameters."""

import math
import re
from collections.abc import Mapping, Sequence

import sympy as sp

from symboot.algebra.domain import Domain
from symboot.errors import InputError
from symboot.language.space import Space
from symboot.language.tokens import canonical_name
from symboot.language.values import Scalar, named, symbolic
from symboot.problem.parameters import Point, substitute

WIDEST = 1e100

Over = Mapping[sp.Expr, Domain]
"""Ranges of parameters, and of ratios or products of two."""
Ranges = Mapping[str, Sequence[Scalar]]
"""The same as users give them."""


def ranges_from(
    over: Mapping[str, Sequence[Scalar]], space: Space, products: bool = False
) -> dict[sp.Expr, Domain]:
    """The ranges as users give them, checked. With `products`, one such as alpha*r may have a range too."""
    if not isinstance(over, Mapping):
        raise InputError(f"expected names with their ranges, such as {{'lam': [0.1, 10]}}, not {over!r}")
    symbols, ranges = {symbol.name: symbol for symbol in space.domains}, {}
    for spelling, ends in over.items():
        names = re.split("[/*]" if products else "/", str(spelling), maxsplit=1)
        found = named(dict.fromkeys(names), symbols, space.model.fixed if len(names) == 1 else {})
        above, *below = (symbols[name] for name in found)
        key = above * below[0] ** (-1 if "/" in str(spelling) else 1) if below else above
        if key in ranges or len(found) < len(names):
            raise InputError(f"{key} is given twice")
        ranges[key] = _range(key, ends, Domain(0, includes_low=True) if below else space.domains[above])
    return ranges


def _range(key: sp.Expr, ends: Sequence[Scalar], domain: Domain) -> Domain:
    if isinstance(ends, str | Mapping) or not hasattr(ends, "__len__") or len(ends) != 2:
        raise InputError(f"the range of {key} must be two numbers, as in [0.1, 10], not {ends!r}")
    low, high = (
        sp.oo if canonical_name(str(end).lstrip("+")) == "inf" else symbolic(str(key), end, ())
        for end in ends
    )
    if not (low.is_number and high.is_number and domain.ends[0] <= low < high <= domain.ends[1]):
        raise InputError(f"the range of {key} must run upwards and be {domain}, not [{ends[0]}, {ends[1]}]")
    if any(0 < abs(end) < 1 / WIDEST or WIDEST < abs(end) < math.inf for end in (low, high)):
        raise InputError(
            f"the range of {key} is past the limit of {1 / WIDEST:g} to {WIDEST:g}; use 0 or inf"
        )
    return domain.between(low, high)


def key_with(key: sp.Expr, fixed: Point) -> sp.Expr:
    """What a range is of, once values are set. On its own threshold, a sum must be seen to cancel."""
    value = substitute(key, fixed)
    return value if value == key or not value.has(sp.Add) else sp.cancel(value)
