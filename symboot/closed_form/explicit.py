"""Closed forms as plain SymPy, in which `subs`, `evalf` and `lambdify` work without symboot's help."""

import functools
from typing import Any, ClassVar

import numpy as np
import sympy as sp

from symboot.arithmetic.balls import BITS_PER_DIGIT
from symboot.arithmetic.field import factored
from symboot.closed_form.identities import regimes
from symboot.closed_form.numbers import value_at
from symboot.closed_form.root import Root, roots_in
from symboot.problem.notation import fit_latex
from symboot.problem.parameters import alpha, exact
from symboot.problem.schemes import Fit
from symboot.problem.weights import WeightLaw


class RootFunction(sp.Function):
    """v or T of a weight law that has no radical, as a function of α, λ and the law's own parameters."""

    law: ClassVar[WeightLaw]
    part: ClassVar[str]
    is_positive = True

    @classmethod
    def _value(cls, args: list[sp.Expr], digits: int | None) -> Any:
        names = ["alpha", "lam", *sorted(symbol.name for symbol in cls.law.symbols)]
        return value_at(Root(cls.law)[cls.part], dict(zip(names, args, strict=True)), digits)

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        if self.free_symbols or not (self.args[0].is_positive and self.args[1].is_nonnegative):
            return None
        args = [sp.Rational(arg) if arg.is_Float else arg for arg in self.args]
        return sp.Float(self._value(args, int(prec / BITS_PER_DIGIT) + 3), precision=prec)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        name = f"{self.part}^{{{fit_latex(Fit(self.law))}}}"
        call = rf"{name}\left({', '.join(map(printer._print, self.args))}\right)"
        return call if exp is None else f"{call}^{{{exp}}}"

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _call, (self.law, self.part, *self.args)


@functools.cache
def _function(law: WeightLaw, part: str) -> Any:
    name = "_".join("".join(c if c.isalnum() else " " for c in f"{part} {law}").split())
    function: Any = type(name, (RootFunction,), {"law": law, "part": part})
    function._imp_ = staticmethod(np.vectorize(lambda *args: function._value(list(map(exact, args)), None)))
    return function


def _call(law: WeightLaw, part: str, *args: sp.Expr) -> sp.Expr:
    return _function(law, part)(*args)


def _named(root: Root, part: str) -> sp.Expr:
    return _call(root.law, part, alpha, root.penalty, *sorted(root.law.symbols, key=str))


def explicit(closed: sp.Expr) -> sp.Expr:
    """At λ = 0 the result is piecewise in α, with a piece on each side of every interpolation threshold."""
    roots = roots_in(closed)
    unpenalised = [root for root in roots if root.penalty == 0]
    pieces = []
    for interpolating in regimes(roots):
        piece = closed
        for root in roots:
            regular = root.parts(root.radical() or _named(root, "v"), _named(root, "T"))
            piece = piece.xreplace(root.interpolating_parts() if root in interpolating else regular)
        if unpenalised and not piece.has(sp.oo, -sp.oo, sp.zoo, sp.nan):
            piece = factored(piece)
        sides = (
            (sp.Lt if root in interpolating else sp.Ge)(alpha * root.law.kept, 1) for root in unpenalised
        )
        pieces.append((piece, sp.And(*sides)))
    return sp.Piecewise(*pieces)


def defining_equations(closed: sp.Expr) -> list[sp.Eq]:
    """The equations of the named functions in `explicit(closed)`."""
    equations = []
    for root in roots_in(closed):
        if root.radical() is None:
            v = _named(root, "v")
            equations.append(root.equation(v))
            if root.law.support is None and closed.has(root["T"], root["slack"]):
                equations.append(sp.Eq(_named(root, "T"), root.leverage(v), evaluate=False))
    return equations
