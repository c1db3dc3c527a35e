"""What users get from an expansion: a series with its remainder, or a rate."""

import functools
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import sympy as sp

from symboot.algebra.field import Element
from symboot.algebra.radicals import zeros_with_roots
from symboot.algebra.shortest import Shortener
from symboot.algebra.signs import Bounds
from symboot.errors import InputError
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.support import columns, display
from symboot.support.equations import Alternatives, Equations
from symboot.support.exclusive import exclusive

Power = int | Fraction


class Aside(str):
    """Among the provisos, one that only informs."""


def _plain(power: Power) -> Power:
    return int(power) if power.denominator == 1 else power


def term(coefficient: sp.Expr, power: Power, limit: Limit = LARGE_ALPHA) -> sp.Expr:
    scale = sp.Pow(*limit.power(power))
    if scale.is_Add and coefficient.is_Rational and coefficient != 1:  # SymPy would multiply 2(α − 1) out
        return sp.Mul(coefficient, scale, evaluate=False)
    return coefficient * scale


def definitions(*exprs: sp.Expr) -> Equations:
    """Of the named constants in them."""
    calls = sorted(sp.Tuple(*exprs).atoms(sp.Function), key=str)
    return Equations(
        dict.fromkeys(eq for call in calls if hasattr(call, "definitions") for eq in call.definitions())
    )


def _where(equations: Equations, provisos: tuple[str, ...]) -> str:
    return equations.clause() + "".join(f"\n  but {proviso}" for proviso in provisos)


def is_irrational_number(expr: sp.Expr) -> bool:
    """Whether a reader would want its decimals beside it."""
    return not expr.free_symbols and not expr.is_Rational


def _order(power: Power, limit: Limit, typeset: bool = False) -> str:
    """What goes inside an O: always a power, in brackets."""
    base, exponent = limit.power(power)
    shown = display.bracketed(base, display.latex if typeset else display.text)
    if typeset:
        return rf"\left({shown}^{{{exponent}}}\right)"
    return f"({shown}**{exponent if exponent.is_Integer else f'({exponent})'})"


def _shortened(coefficient: sp.Expr) -> sp.Expr:
    """With its long factors in powers of a parameter, if it would fill several lines."""
    is_long = columns.width(display.latex(coefficient)) > 3 * columns.LINE
    return Shortener([coefficient]).shortest(coefficient) if is_long else coefficient


def written(terms: Mapping[Power, sp.Expr], remainder: Power | None, limit: Limit = LARGE_ALPHA) -> str:
    """The terms as text, largest first, and then their O-term."""
    shown = [display.text(term(coefficient, power, limit)) for power, coefficient in terms.items()]
    return display.signed_sum(
        shown + ([] if remainder is None else [f"O{_order(remainder, limit)}"]) or ["0"]
    )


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
    def equations(self) -> Equations:
        """The definitions of the named constants in the terms."""
        return definitions(*self.terms.values())

    def __getstate__(self) -> dict[str, Any]:
        """In SymPy's terms, since FLINT's polynomials do not pickle."""
        return vars(self) | {"terms": self.terms, "_terms": {}}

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
        exact = written(self.terms, self.remainder, self.limit) + note
        values = self.terms.values()
        if any(map(is_irrational_number, values)) and not any(c.free_symbols for c in values):
            rounded = {power: coefficient.evalf(10) for power, coefficient in self.terms.items()}
            exact += f"\n  = {written(rounded, self.remainder, self.limit)}"
        return exact + _where(self.equations, self.provisos)

    def latex(self, where: bool = False) -> str:
        """In lines that fit one column of two, without dollar signs. `where` adds the `equations`."""
        return columns.block(self.rows() + (self.equations.rows(where=True) if where else []))

    def rows(self) -> list[columns.Row]:
        """Typeset, in pieces between which a line may break."""
        if self.is_zero:
            return [["0"]]
        pieces = columns.of_sum([term(_shortened(c), power, self.limit) for power, c in self.terms.items()])
        rest = f"{'+ ' * bool(pieces)}O{_order(self.remainder, self.limit, typeset=True)}"
        return [[*pieces, rest]]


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
    def vanishes_at(self) -> Alternatives:
        """Where the coefficient is zero, so that the rate is faster."""
        return Alternatives(zeros_with_roots(self.coefficient, self._bounds))

    @property
    def expr(self) -> sp.Expr:
        return term(self.coefficient, self.exponent or 0, self.limit)

    @property
    def equations(self) -> Equations:
        """The definitions of the named constants in the coefficient."""
        return definitions(self.coefficient)

    def _sympy_(self) -> sp.Expr:
        return self.expr

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rate) and (self.expr, self.zero_through) == (other.expr, other.zero_through)

    def __hash__(self) -> int:
        return hash(self.expr)

    def __str__(self) -> str:
        if self.exponent is None:
            return "exactly zero" if self.zero_through is None else f"zero through order {self.zero_through}"
        where = " or ".join(map(display.text, self.vanishes_at))
        text = display.text(self.expr)
        if is_irrational_number(self.coefficient):
            text += f" = {term(self.coefficient.evalf(10), self.exponent, self.limit)}"
        if where:
            text += f"  (vanishes at {where})"
        return text + _where(self.equations, self.provisos)

    def latex(self) -> str:
        """The bare term, without dollar signs. Its exceptions are in `vanishes_at`."""
        return columns.block(self.rows())

    def rows(self) -> list[columns.Row]:
        """Typeset, in pieces between which a line may break."""
        if self.zero_through is not None:
            return [[f"o{_order(self.zero_through, self.limit, typeset=True)}"]]
        return [columns.pieces(term(_shortened(self.coefficient), self.exponent or 0, self.limit))]

    def _repr_latex_(self) -> str:
        zeros = [] if self.exponent is None else self.vanishes_at
        where = r"\text{ or }".join(map(display.latex, zeros))
        note = where and rf"\qquad(\text{{vanishes at }}{where})"
        return rf"$\displaystyle {self.latex()}{note}$"


def json_power(power: Power | None) -> float | None:
    return float(power) if isinstance(power, Fraction) else power
