"""What users get from an expansion: a series with its remainder, or a rate."""

import functools
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import sympy as sp

from symboot.algebra.field import Element
from symboot.algebra.radicals import zeros_with_roots
from symboot.algebra.signs import Bounds
from symboot.errors import InputError
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.support import display
from symboot.support.exclusive import exclusive

Power = int | Fraction


def _plain(power: Power) -> Power:
    return int(power) if power.denominator == 1 else power


def term(coefficient: sp.Expr, power: Power, limit: Limit = LARGE_ALPHA) -> sp.Expr:
    scale = sp.Pow(*limit.power(sp.Rational(power)))
    if scale.is_Add and coefficient.is_Rational and coefficient != 1:  # SymPy would multiply 2(α − 1) out
        return sp.Mul(coefficient, scale, evaluate=False)
    return coefficient * scale


def definitions(*exprs: sp.Expr) -> list[sp.Eq]:
    """Of the named constants in them."""
    calls = sorted(set().union(*(expr.atoms(sp.Function) for expr in exprs)), key=str)
    return list(
        dict.fromkeys(eq for call in calls if hasattr(call, "definitions") for eq in call.definitions())
    )


def _where(equations: list[sp.Eq], provisos: tuple[str, ...]) -> str:
    lines = [*(f"where {display.text(equation)}" for equation in equations), *(f"but {x}" for x in provisos)]
    return "".join(f"\n  {line}" for line in lines)


def is_irrational_number(expr: sp.Expr) -> bool:
    """Whether a reader would want its decimals beside it."""
    return not expr.free_symbols and not expr.is_Rational


def written(
    terms: Mapping[Power, sp.Expr],
    remainder: Power | None,
    show: Callable[[sp.Expr], str],
    limit: Limit = LARGE_ALPHA,
) -> str:
    """The terms, largest first, and then their O-term, as `display.text` or `display.latex` shows them."""
    shown = [show(term(coefficient, power, limit)) for power, coefficient in terms.items()]
    if remainder is not None:
        base, power = limit.power(sp.Rational(remainder))
        shown_base = f"({show(base)})" if base.is_Add else show(base)
        if show is display.latex:
            shown.append(rf"O\left({shown_base}^{{{power}}}\right)")
        else:
            shown.append(f"O({shown_base}**{power if power.is_Integer else f'({power})'})")
    return display.signed_sum(shown or ["0"])


class Series(display.Displayable):
    """The terms through the power `order` of the `limit`'s small variable, which is 1/α by default.

    The rest is of the order of the power `remainder`, unless `is_zero` says the sum is exactly 0. `provisos` say
    where an optimum or a root in it may not be the only one.
    """

    def __init__(
        self,
        order: int,
        terms: Mapping[Fraction, Element],
        remainder: Fraction,
        is_zero: bool,
        limit: Limit,
        provisos: tuple[str, ...] = (),
    ) -> None:
        self.limit, self.provisos = limit, provisos
        self.order, self.remainder, self.is_zero = order, _plain(remainder), is_zero
        self._terms = terms

    @functools.cached_property
    @exclusive
    def terms(self) -> dict[Power, sp.Expr]:
        """The non-zero coefficients, factored, keyed by the power of the small variable."""
        return {_plain(power): coefficient.expr() for power, coefficient in self._terms.items()}

    @property
    def equations(self) -> list[sp.Eq]:
        """The definitions of the named constants in the terms."""
        return definitions(*self.terms.values())

    def __getstate__(self) -> dict[str, Any]:
        """In SymPy's terms, since FLINT's polynomials do not pickle."""
        return {
            "limit": self.limit,
            "provisos": self.provisos,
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
        """The coefficient of that power of the small variable."""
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
        rest = sp.Order(term(sp.S.One, self.remainder, self.limit), (self.limit.variable, self.limit.point))
        return sp.Add(*(term(c, power, self.limit) for power, c in self.terms.items()), rest, evaluate=False)

    def removeO(self) -> sp.Expr:
        """As plain SymPy, without the O-term."""
        return sp.Add(*(term(coefficient, power, self.limit) for power, coefficient in self.terms.items()))

    def _sympy_(self) -> sp.Expr:
        return self.expr

    def records(self) -> dict[str, Any]:
        rows = [
            {"power": json_power(power), "coefficient": display.text(c)} for power, c in self.terms.items()
        ]
        for row, coefficient in zip(rows, self.terms.values(), strict=True):
            if not coefficient.free_symbols:
                row["value"] = float(coefficient.evalf(20))
        known = {"order": self.order, "terms": rows} | ({} if rows else {"exactly_zero": self.is_zero})
        known |= {"limit": str(self.limit), "small": display.text(self.limit.small)}
        known |= {"provisos": list(self.provisos)} if self.provisos else {}
        return known | ({"where": list(map(display.text, self.equations))} if self.equations else {})

    def __str__(self) -> str:
        if self.is_zero:
            return "0 (exactly)"
        note = "" if self.terms else f" (zero through order {self.order})"
        exact = written(self.terms, self.remainder, display.text, self.limit) + note
        values = self.terms.values()
        if any(map(is_irrational_number, values)) and not any(c.free_symbols for c in values):
            rounded = {power: coefficient.evalf(10) for power, coefficient in self.terms.items()}
            exact += f"\n  = {written(rounded, self.remainder, display.text, self.limit)}"
        return exact + _where(self.equations, self.provisos)

    def latex(self) -> str:
        return "0" if self.is_zero else written(self.terms, self.remainder, display.latex, self.limit)


class Rate(display.Displayable):
    """The leading term: `coefficient` times the power `exponent` of the `limit`'s small variable.

    Without one, `exponent` is None: the quantity is exactly zero, unless `zero_through` gives the order
    to which it was merely seen to be.
    """

    def __init__(
        self,
        exponent: Power | None,
        coefficient: sp.Expr,
        bounds: Bounds,
        zero_through: int | None = None,
        limit: Limit = LARGE_ALPHA,
        provisos: tuple[str, ...] = (),
    ) -> None:
        self.limit, self.provisos = limit, provisos
        self.exponent = None if exponent is None else _plain(exponent)
        self.coefficient, self.zero_through = coefficient, zero_through
        self._bounds = bounds

    @functools.cached_property
    def vanishes_at(self) -> list[sp.Eq]:
        """Where the coefficient is zero, so that the rate is faster."""
        return zeros_with_roots(self.coefficient, self._bounds)

    @property
    def expr(self) -> sp.Expr:
        return term(self.coefficient, self.exponent or 0, self.limit)

    @property
    def equations(self) -> list[sp.Eq]:
        """The definitions of the named constants in the coefficient."""
        return definitions(self.coefficient)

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
        rounded = f" = {term(self.coefficient.evalf(10), self.exponent, self.limit)}" * is_irrational_number(
            self.coefficient
        )
        return (
            display.text(self.expr)
            + rounded
            + (f"  (vanishes at {where})" if where else "")
            + _where(self.equations, self.provisos)
        )

    def latex(self) -> str:
        if self.exponent is None:
            return rf"\text{{{self._zero()}}}"
        where = r"\text{ or }".join(map(display.latex, self.vanishes_at))
        return display.latex(self.expr) + (rf"\qquad(\text{{vanishes at }}{where})" if where else "")


def json_power(power: Power | None) -> float | None:
    return float(power) if isinstance(power, Fraction) else power
