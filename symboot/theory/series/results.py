"""What users get from an expansion: a series with its remainder, or a rate."""

import functools
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import sympy as sp

from symboot.algebra.field import Element
from symboot.algebra.signs import Bounds, zeros
from symboot.errors import InputError
from symboot.problem.parameters import alpha
from symboot.support import display
from symboot.support.exclusive import exclusive

Power = int | Fraction


def _plain(power: Power) -> Power:
    return int(power) if power.denominator == 1 else power


def term(coefficient: sp.Expr, power: Power) -> sp.Expr:
    return coefficient * alpha ** -sp.Rational(power)


def is_irrational_number(expr: sp.Expr) -> bool:
    """Whether a reader would want its decimals beside it."""
    return not expr.free_symbols and not expr.is_Rational


def written(terms: Mapping[Power, sp.Expr], remainder: Power | None, show: Callable[[sp.Expr], str]) -> str:
    """Terms in falling powers of α and then their O-term, as `display.text` or `display.latex` shows them."""
    shown = [show(term(coefficient, power)) for power, coefficient in terms.items()]
    if remainder is not None and show is display.latex:
        shown.append(rf"O\left(\alpha^{{{-remainder}}}\right)")
    elif remainder is not None:
        shown.append(f"O(alpha**{-remainder})" if remainder.denominator == 1 else f"O(alpha**({-remainder}))")
    return display.signed_sum(shown or ["0"])


class Series(display.Displayable):
    """The terms through α^−order. The rest is O(α^−remainder), unless `is_zero` says the sum is exactly 0."""

    def __init__(
        self, order: int, terms: Mapping[Fraction, Element], remainder: Fraction, is_zero: bool
    ) -> None:
        self.order, self.remainder, self.is_zero = order, _plain(remainder), is_zero
        self._terms = terms

    @functools.cached_property
    def terms(self) -> dict[Power, sp.Expr]:
        """The non-zero coefficients, factored, keyed by k in α⁻ᵏ."""
        return {_plain(power): coefficient.expr() for power, coefficient in self._terms.items()}

    def __getstate__(self) -> dict[str, Any]:
        """In SymPy's terms, since FLINT's polynomials do not pickle."""
        return {
            "order": self.order,
            "remainder": self.remainder,
            "is_zero": self.is_zero,
            "terms": self.terms,
            "_terms": {},
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Series) and self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash((self.order, *self.terms))

    @exclusive
    def coefficient(self, power: Power) -> sp.Expr:
        """The coefficient of α^−power."""
        if power >= self.remainder and not self.is_zero:
            raise InputError(f"this series stops at order {self.order}; ask for series({power}) instead")
        if power in self._terms:
            return self._terms[Fraction(power)].expr()
        return sp.S.Zero if self._terms else self.terms.get(power, sp.S.Zero)

    @property
    def expr(self) -> sp.Expr:
        """As plain SymPy, with the O-term."""
        if self.is_zero:
            return sp.S.Zero
        rest = sp.Order(term(sp.S.One, self.remainder), (alpha, sp.oo))
        return sp.Add(*(term(c, power) for power, c in self.terms.items()), rest, evaluate=False)

    def removeO(self) -> sp.Expr:
        """As plain SymPy, without the O-term."""
        return sp.Add(*(term(coefficient, power) for power, coefficient in self.terms.items()))

    def _sympy_(self) -> sp.Expr:
        return self.expr

    def records(self) -> dict[str, Any]:
        rows = [
            {"power": json_power(power), "coefficient": display.text(c)} for power, c in self.terms.items()
        ]
        for row, coefficient in zip(rows, self.terms.values(), strict=True):
            if not coefficient.free_symbols:
                row["value"] = float(coefficient.evalf(20))
        return {"order": self.order, "terms": rows} | ({} if rows else {"exactly_zero": self.is_zero})

    def __str__(self) -> str:
        if self.is_zero:
            return "0 (exactly)"
        note = "" if self.terms else f" (zero through order {self.order})"
        exact = written(self.terms, self.remainder, display.text) + note
        if not any(map(is_irrational_number, self.terms.values())) or self.removeO().free_symbols - {alpha}:
            return exact
        rounded = {power: coefficient.evalf(10) for power, coefficient in self.terms.items()}
        return f"{exact}\n  = {written(rounded, self.remainder, display.text)}"

    def latex(self) -> str:
        return "0" if self.is_zero else written(self.terms, self.remainder, display.latex)


class Rate(display.Displayable):
    """The leading term coefficient·α^−exponent.

    Without one, `exponent` is None: the quantity is exactly zero, unless `zero_through` gives the order
    to which it was merely seen to be.
    """

    def __init__(
        self, exponent: Power | None, coefficient: sp.Expr, bounds: Bounds, zero_through: int | None = None
    ) -> None:
        self.exponent = None if exponent is None else _plain(exponent)
        self.coefficient, self.zero_through = coefficient, zero_through
        self._bounds = bounds

    @functools.cached_property
    def vanishes_at(self) -> list[sp.Eq]:
        """Where the coefficient is zero, so that the rate is faster."""
        return zeros(self.coefficient, self._bounds)

    @property
    def expr(self) -> sp.Expr:
        return term(self.coefficient, self.exponent or 0)

    def _sympy_(self) -> sp.Expr:
        return self.expr

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rate) and (self.expr, self.zero_through) == (other.expr, other.zero_through)

    def __hash__(self) -> int:
        return hash(self.expr)

    def _zero(self) -> str:
        return "exactly zero" if self.zero_through is None else f"zero through order {self.zero_through}"

    def __str__(self) -> str:
        if self.exponent is None:
            return self._zero()
        where = " or ".join(map(display.text, self.vanishes_at))
        rounded = f" = {term(self.coefficient.evalf(10), self.exponent)}" * is_irrational_number(
            self.coefficient
        )
        return display.text(self.expr) + rounded + (f"  (vanishes at {where})" if where else "")

    def latex(self) -> str:
        if self.exponent is None:
            return rf"\text{{{self._zero()}}}"
        where = r"\text{ or }".join(map(display.latex, self.vanishes_at))
        return display.latex(self.expr) + (rf"\qquad(\text{{vanishes at }}{where})" if where else "")


def json_power(power: Power | None) -> float | None:
    return float(power) if isinstance(power, Fraction) else power
