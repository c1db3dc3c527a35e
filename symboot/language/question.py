"""One formula about one model. It is what the views and the engines are asked."""

from __future__ import annotations

import dataclasses
import numbers
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Self

import sympy as sp

from symboot.errors import InputError
from symboot.language.setup import Setup
from symboot.language.space import Space, shared_model
from symboot.language.values import Count, Scalar, Symbolic
from symboot.problem.atoms import OfScheme, OfTwoStages, atoms_in
from symboot.problem.parameters import exact, resample_count
from symboot.support import display
from symboot.support.escaping import escape_latex


def with_resamples(formula: sp.Expr, resamples: Count | None) -> sp.Expr:
    """Each estimate as it comes out of B resamples. The truths and the jackknife have no B."""
    if resamples is None:
        return formula
    if any(isinstance(atom, OfTwoStages) for atom in atoms_in(formula)):
        raise InputError("a two-stage model draws no resamples, so `resamples` cannot be set")
    count = resample_count(resamples)
    finite = {
        atom.symbol: dataclasses.replace(atom, resamples=count).symbol
        for atom in atoms_in(formula)
        if isinstance(atom, OfScheme) and atom.resamples is None
        if atom.scheme.is_estimate and atom.scheme.dropped != 0
    }
    return formula.xreplace(finite)


class Question(Space, display.Displayable):
    _op_priority = 20.0  # SymPy then leaves `lam * question` to us

    def __init__(self, model: Setup, formula: sp.Expr) -> None:
        super().__init__(model, formula)
        self.formula = formula

    def _about(self, formula: sp.Expr) -> Self:
        return type(self)(self.model, formula)

    def _combined(
        self, operation: Callable[[sp.Expr, sp.Expr], sp.Expr], other: Operand, side: int = 1
    ) -> Self:
        if isinstance(other, Question):
            shared_model([self, other])
        elif not isinstance(other, numbers.Number | sp.Expr):
            return NotImplemented
        operands = (self.formula, other.formula if isinstance(other, Question) else exact(other))
        return self._about(exact(operation(*operands[::side]), "the result"))

    def __add__(self, other: Operand) -> Self:
        return self._combined(operator.add, other)

    def __sub__(self, other: Operand) -> Self:
        return self._combined(operator.sub, other)

    def __mul__(self, other: Operand) -> Self:
        return self._combined(operator.mul, other)

    def __truediv__(self, other: Operand) -> Self:
        return self._combined(operator.truediv, other)

    def __pow__(self, other: Operand) -> Self:
        return self._combined(operator.pow, other)

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: Operand) -> Self:
        return self._combined(operator.sub, other, side=-1)

    def __rtruediv__(self, other: Operand) -> Self:
        return self._combined(operator.truediv, other, side=-1)

    def __rpow__(self, other: Operand) -> Self:
        return self._combined(operator.pow, other, side=-1)

    def __neg__(self) -> Self:
        return self._about(-self.formula)

    def __abs__(self) -> Self:
        return self._about(sp.Abs(self.formula))

    def sqrt(self) -> Self:
        """Its square root, such as a standard error."""
        return self._about(sp.sqrt(self.formula))

    def log(self) -> Self:
        """Its natural logarithm."""
        return self._about(sp.log(self.formula))

    def exp(self) -> Self:
        """Its exponential."""
        return self._about(sp.exp(self.formula))

    def fix(self, *, resamples: Count | None = None, **parameters: Scalar) -> Self:
        """The same with more `parameters` fixed, and with a finite number of `resamples`.

        >>> import symboot as sb
        >>> sb.Ridge().var_pb.fix(lam="3/4", resamples=20)
        var(pb, 20)  [ridge, lam = 3/4]
        """
        return self.fixing(parameters).with_resamples(resamples)

    def with_resamples(self, resamples: Count | None) -> Self:
        return self if resamples is None else self._about(with_resamples(self.formula, resamples))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Question) and (self.model, self.formula) == (other.model, other.formula)

    def __hash__(self) -> int:
        return hash((self.model, self.formula))

    def __str__(self) -> str:
        return display.text(self.formula)

    def __repr__(self) -> str:
        return f"{self}  [{self.model}]"

    def latex(self) -> str:
        """In the paper's notation, without dollar signs."""
        return display.latex(self.formula)

    def _repr_latex_(self) -> str:
        context = [
            rf"\text{{{escape_latex(self.model.problem)}}}",
            *map(display.latex, self.model.settings()),
        ]
        return rf"$\displaystyle {self.latex()}\qquad[{', '.join(context)}]$"


Operand = Question | float | Fraction | Symbolic
