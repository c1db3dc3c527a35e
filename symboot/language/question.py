"""One formula about one model. It is what the views and the engines are asked."""

from __future__ import annotations

import dataclasses
import functools
import numbers
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Self

import sympy as sp

from symboot.errors import InputError
from symboot.language.parser import parse
from symboot.language.setup import Setup
from symboot.language.space import Space, shared_model
from symboot.language.values import Count, Scalar, Symbolic, named
from symboot.problem import calculus, operations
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
    inside = functools.partial(with_resamples, resamples=resamples)
    return formula.xreplace(
        finite | {atom.symbol: atom.changed(inside).symbol for atom in calculus.operators_in(formula)}
    )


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

    def variable(self, name: str | Symbolic) -> sp.Symbol:
        """The parameter of that name, among the model's and those that the formula brings."""
        if not isinstance(name, str | sp.Symbol):
            raise InputError(f"name one parameter, such as 'lam', not {name!r}")
        own = (*self.model.problem.domains, *calculus.parameters_of(self.model.problem, self.formula))
        symbols = {symbol.name: symbol for symbol in (*self.domains, *own)}
        (found,) = named({name: None}, symbols, {})
        if symbols[found] not in own:
            raise InputError(operations.not_a_parameter(found))
        return symbols[found]

    def _value(self, name: str, value: Operand | str) -> sp.Expr:
        if isinstance(value, Question):
            shared_model([self, value])
            return value.formula
        if not isinstance(value, str):
            return exact(value, name)
        problem = self.model.problem
        names = {x.name: x for x in self.domains} | self.model.vocabulary()
        return parse(value, names, may_declare=True, problem=problem)

    def diff(self, parameter: str | Symbolic, order: int = 1) -> Self:
        """The partial derivative of that `order` in a `parameter`, taken before any value is set.

        >>> import symboot as sb
        >>> sb.Ridge().var_true.diff("lam").rate()
        -2*Delta/alpha**2  (vanishes at Delta = 0)
        """
        return self._about(operations.diff(self.model.problem, self.formula, self.variable(parameter), order))

    def at(self, **values: Operand | str) -> Self:
        """The same at other `values`, which may be expressions or quantities. Unlike `fix`, it keeps its model.

        >>> import symboot as sb
        >>> error = sb.Ridge().test_error
        >>> round((error.at(lam=0) - error).evaluate(alpha=2, lam=1), 6)
        0.585786
        """
        settings = {self.variable(name): self._value(name, value) for name, value in values.items()}
        return self._about(exact(operations.at(self.model.problem, self.formula, settings), "the result"))

    def _search(self, goal: str, parameter: str | Symbolic, between: Between) -> Self:
        x, ends = self.variable(parameter), getattr(between, "tolist", lambda: between)()
        if ends is not None and not (isinstance(ends, list | tuple | range | sp.Tuple) and len(ends) == 2):
            raise InputError(f"the range of {x} must be two numbers, the smaller first, not {between!r}")
        ends = (
            sp.oo if str(end) in ("inf", "oo") else self._value(f"an end of {x}", end) for end in ends or ()
        )
        return self._about(operations.search(self.model.problem, goal, self.formula, x, tuple(ends)))

    def argmin(self, parameter: str | Symbolic = "lam", between: Between = None) -> Self:
        """The value of a `parameter` at which this is least, over its whole range or `between` two ends.

        >>> import symboot as sb
        >>> round(sb.Ridge().test_error.argmin("lam").evaluate(alpha=2, Delta=0.3), 12)
        0.3
        """
        return self._search("argmin", parameter, between)

    def min(self, parameter: str | Symbolic = "lam", between: Between = None) -> Self:
        """Its least value over a `parameter`'s whole range, or `between` two ends.

        >>> import symboot as sb
        >>> round(sb.Ridge().test_error.min("lam").evaluate(alpha=2), 6)
        1.414214
        """
        return self._search("min", parameter, between)

    def argmax(self, parameter: str | Symbolic = "lam", between: Between = None) -> Self:
        """The value of a `parameter` at which this is greatest, over its whole range or `between` two ends.

        >>> import symboot as sb
        >>> round(sb.Ridge().var_cond.argmax("alpha").evaluate(lam=0.1), 9)
        1.1
        """
        return self._search("argmax", parameter, between)

    def max(self, parameter: str | Symbolic = "lam", between: Between = None) -> Self:
        """Its greatest value over a `parameter`'s whole range, or `between` two ends.

        >>> import symboot as sb
        >>> round(sb.Ridge().var_cond.max("alpha").evaluate(lam=0.1), 6)
        1.158312
        """
        return self._search("max", parameter, between)

    def root(self, parameter: str | Symbolic = "lam", between: Between = None) -> Self:
        """The value of a `parameter` at which this is zero. If there are several, `between` must choose one.

        >>> import symboot as sb
        >>> round(sb.Ridge()["var_pb - var_true"].root("lam").evaluate(alpha=100), 4)
        0.7237
        """
        return self._search("root", parameter, between)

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
Between = Sequence[Operand | str] | None
