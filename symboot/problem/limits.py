"""Where an expansion is taken: one parameter tends to a point, perhaps from one side."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

import sympy as sp

from symboot.errors import InputError
from symboot.problem.parameters import Parameter, alpha
from symboot.support import display


@dataclass(frozen=True)
class Limit:
    """`side` is 1 from above, −1 from below, and 0 from both. `is_evident` if the range leaves only that side."""

    variable: Parameter
    point: sp.Expr
    side: int
    is_evident: bool = False

    @property
    def small(self) -> sp.Expr:
        """What the powers of a series count."""
        if self.point is sp.oo:
            return 1 / self.variable
        return (self.side or 1) * (self.variable - self.point)

    def at(self, small: sp.Expr) -> sp.Expr:
        """The variable, where the small one has this value."""
        return 1 / small if self.point is sp.oo else self.point + (self.side or 1) * small

    def power(self, power: int | Fraction) -> tuple[sp.Expr, sp.Expr]:
        """The base and the exponent with which that power of the small variable is written."""
        exponent = sp.Rational(power)
        return (self.variable, -exponent) if self.point is sp.oo else (self.small, exponent)

    def missing_side(self) -> InputError:
        return InputError(f"{self} has two sides, whose series may differ; write {self}+ or {self}-")

    def _sign(self) -> str:
        return "" if self.is_evident else ("", "+", "-")[self.side]

    @property
    def target(self) -> str:
        return ("inf" if self.point is sp.oo else display.typed(self.point)) + self._sign()

    def __str__(self) -> str:
        return f"{self.variable} -> {self.target}"

    def latex(self) -> str:
        point = display.latex(self.point, slashes=True)
        if self._sign():
            point = (point if self.point.is_Integer else f"({point})") + f"^{self._sign()}"
        return rf"{display.latex(self.variable)} \to {point}"


LARGE_ALPHA = Limit(alpha, sp.oo, -1, is_evident=True)
