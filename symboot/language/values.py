"""Parameter values as users give them: numbers, text such as "3/4", SymPy expressions or arrays."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Collection, Mapping, Sequence, Set
from fractions import Fraction
from typing import TYPE_CHECKING, Protocol, TypeAlias, TypeVar

import sympy as sp

from symboot.algebra.signs import sign
from symboot.errors import InputError, suggestion
from symboot.language.parser import CONSTANTS, MOMENTS, parse
from symboot.language.tokens import canonical_name
from symboot.problem.atoms import Placeholder
from symboot.problem.parameters import POSITIVE, Domain, Point, exact, substitute

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

T = TypeVar("T")


class Symbolic(Protocol):
    """A SymPy expression. Type checkers would take SymPy's own class for anything at all."""

    @property
    def free_symbols(self) -> Set[sp.Basic]: ...


Domains = Mapping[sp.Symbol, Domain]
Scalar: TypeAlias = float | str | Fraction | Symbolic
"""One value of a parameter, such as 0.5, "3/4" or `sb.Delta / sb.rho`."""
Values: TypeAlias = "Scalar | Sequence[Values] | NDArray[np.number]"
"""One value, or an array of them."""
Count: TypeAlias = int | Symbolic
"""A number of resamples."""


def named(given: Mapping[str, T], known: Collection[str], fixed: Point) -> dict[str, T]:
    """`given` under canonical names, each checked to be a parameter that is still free."""
    if not isinstance(given, Mapping):
        raise InputError(f"expected names with their values, such as {{'lam': ...}}, not {given!r}")
    values = {}
    for spelling, value in given.items():
        name = spelling if type(spelling) is str and spelling in known else canonical_name(str(spelling))
        if name in fixed:
            raise InputError(f"{name} is already fixed at {fixed[name]}; make a new model to change it")
        if name not in known:
            hint = suggestion(name, known) or f"; the parameters are {', '.join(known)}"
            raise InputError(f"unknown parameter '{spelling}'{hint}")
        if name in values:
            raise InputError(f"{name} is given twice")
        values[name] = value
    return values


def symbolic(name: str, value: Values, symbols: Collection[sp.Symbol]) -> sp.Expr:
    """One exact value, which may involve other parameters."""
    if isinstance(value, str):
        if value.strip().lower().lstrip("+-") in ("nan", "inf", "infinity"):
            raise InputError(f"{name} must be real and finite, not {value}")
        try:
            value = _parsed(value, tuple(symbols))
        except InputError as error:
            raise InputError(f"in the value of {name}: {error}") from None
    checked = exact(value, name)
    if checked.has(Placeholder):
        raise InputError(f"{name} cannot be set to a quantity")
    return checked


@functools.lru_cache(maxsize=1024)
def _parsed(text: str, symbols: tuple[sp.Symbol, ...]) -> sp.Expr:
    return parse(text, {symbol.name: symbol for symbol in symbols} | CONSTANTS | MOMENTS, may_declare=True)


def numeric(name: str, value: Values, symbols: Collection[sp.Symbol]) -> float | sp.Expr | np.ndarray:
    """A value for a `Grid`. Plain numbers and arrays of them pass through, to be made exact only if need be."""
    if type(value) in (float, int):
        return value
    if isinstance(value, str | sp.Basic) or not hasattr(value, "__len__"):
        return symbolic(name, value, symbols)
    import numpy as np

    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{name} is not a rectangular array of numbers") from None
    if array.dtype.kind in "iuf":
        return array.astype(float, copy=False) if array.dtype.kind == "f" else array
    entries = [symbolic(name, entry, ()) for entry in array.ravel().tolist()]
    if any(entry.free_symbols for entry in entries):
        raise InputError(f"an array of {name} must hold numbers only")
    return np.array(entries, dtype=object).reshape(array.shape)


def untangled(values: Point) -> dict[str, sp.Expr]:
    """`values` with each one substituted into those that mention it."""
    values = dict(values)
    for name in values:
        if any(symbol.name == name for symbol in values[name].free_symbols):
            raise InputError(f"{name} is defined in terms of itself")
        values.update({other: substitute(value, {name: values[name]}) for other, value in values.items()})
    return values


def with_readable(fixed: Point, given: Mapping[str, Values], domains: Domains) -> dict[str, sp.Expr]:
    """With each text that can be read on its own, for the new parameters in it. The others may need those."""
    values = dict(fixed)
    for name, value in given.items() if isinstance(given, Mapping) else ():
        if isinstance(value, str):
            with contextlib.suppress(InputError):
                values[name] = symbolic(name, value, domains)
    return values


def with_declared(domains: Domains, fixed: Point, given: Mapping[str, Values]) -> dict[sp.Symbol, Domain]:
    brought = (symbol for x in with_readable(fixed, given, domains).values() for symbol in x.free_symbols)
    return {**domains, **{symbol: POSITIVE for symbol in brought if symbol not in domains}}


def fixed_with(fixed: Point, given: Mapping[str, Values], domains: Domains) -> dict[str, sp.Expr]:
    domains = with_declared(domains, fixed, given)
    by_name = {symbol.name: domain for symbol, domain in domains.items()}
    new = {name: symbolic(name, value, domains) for name, value in named(given, by_name, fixed).items()}
    values = untangled({**fixed, **new})
    check_fixed(values, domains)
    return values


def check_fixed(values: Point, domains: Domains) -> None:
    """Refuse a value that lies outside its domain wherever the parameters in it may be."""
    for symbol, domain in domains.items():
        value = values.get(symbol.name) if symbol.is_Symbol else None
        if value is not None and not exact(value, symbol.name).free_symbols:
            domain.check(symbol.name, value)
        elif value is not None:
            margins = map(sp.factor, domain.margins(value))
            if any(sign(margin, tuple(domains.items())) == -1 for margin in margins):
                raise InputError(f"{symbol} must be {domain}, which {value} is not")
