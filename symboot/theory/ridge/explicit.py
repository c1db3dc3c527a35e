"""Closed forms as plain SymPy, in which `subs`, `evalf` and `lambdify` work without symboot's help."""

import contextlib
import functools
import itertools
import math
import re
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import sympy as sp

from symboot.algebra.field import factored
from symboot.algebra.signs import Bounds, sign, zeros
from symboot.errors import NoAnswerError
from symboot.problem.linear_part import LinearPart
from symboot.problem.notation import fit_latex
from symboot.problem.parameters import alpha, lam, substitute
from symboot.problem.schemes import Fit
from symboot.problem.weights import Bernoulli, WeightLaw
from symboot.support.equations import Equations
from symboot.support.exclusive import exclusive
from symboot.theory.ridge.compact import Unknowns, compact
from symboot.theory.ridge.functions import ComputedFunction
from symboot.theory.ridge.numbers import value_at
from symboot.theory.ridge.root import Root, parts_in, power_of, roots_in
from symboot.theory.ridge.slopes import derivative
from symboot.theory.ridge.unpenalised import Regime, Unpenalised

_WORDS = {"**": "to", "*": "times", "/": "over", "+": "plus", "-": "minus", "(": "of", ")": "end"}


class RootFunction(ComputedFunction):
    """v, u or T of a weight law that has no radical, as a function of α, λ and the law's own parameters."""

    law: ClassVar[WeightLaw]
    part: ClassVar[str]

    def _eval_is_positive(self) -> bool | None:
        return None if self.part == "u" and not self.args[1].is_positive else True

    def _mpmathcode(self, printer: Any) -> str:
        convert = printer._module_format("mpmath.mpmathify")
        return f"{self.func.__name__}({', '.join(f'{convert}({printer._print(x)})' for x in self.args)})"

    @classmethod
    @exclusive
    def _value(cls, args: list[sp.Expr], digits: int | None) -> Any:
        names = ["alpha", "lam", *sorted(symbol.name for symbol in cls.law.symbols)]
        return value_at(Root(cls.law)[cls.part], dict(zip(names, args, strict=True)), digits)

    def _has_value(self) -> bool:
        is_inside = self.args[0].is_positive and all(x.is_nonnegative for x in self.args[1:2])
        return bool(is_inside) and not self.free_symbols

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        own = [alpha, lam, *sorted(self.law.symbols, key=str)]
        slope = _in_functions(compact(derivative(Root(self.law)[self.part], own[argindex - 1])))
        return slope.xreplace(dict(zip(own, self.args, strict=True)))

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        name = f"{self.part}^{{{fit_latex(Fit(self.law))}}}"
        call = rf"{name}\left({', '.join(map(printer._print, self.args))}\right)"
        return call if exp is None else f"{call}^{{{exp}}}"

    def definitions(self) -> list[sp.Eq]:
        """What defines it, at any α and λ."""
        return defining_equations(_named(Root(self.law), self.part))

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _call, (self.law, self.part, type(self).__base__, *self.args)


# Equal calls must be of one class for as long as any expression holds it, and no longer.
_FUNCTIONS: WeakValueDictionary[tuple[WeightLaw, str], type[RootFunction]] = WeakValueDictionary()


@exclusive
def law_function(law: WeightLaw, part: str, kind: type[RootFunction] = RootFunction) -> type[RootFunction]:
    if known := _FUNCTIONS.get((law, part)):
        return known
    # `lambdify` knows a function by its name alone, so no operator may drop out of it.
    head, _, arguments = str(law).removesuffix(")").partition("(")
    words = (_WORDS.get(word, word) for word in re.findall(r"\w+|\*\*|[-+*/()]", arguments))
    function = _FUNCTIONS[law, part] = kind.named("_".join([part, head, *words]), law=law, part=part)
    return function


def _call(law: WeightLaw, part: str, kind: type[RootFunction], *args: sp.Expr) -> sp.Expr:
    return law_function(law, part, kind)(*args)


def _named(root: Root, part: str) -> sp.Expr:
    return law_function(root.law, part)(root.size, root.penalty, *sorted(root.law.symbols, key=str))


def _in_radicals(root: Root) -> dict[str, sp.Expr]:
    """For Bernoulli weights, in forms that have a value at λ = 0 and keep their digits in floats."""
    v, b = sp.S(root.radical()), root.margin + root.penalty
    a = 2 * (root.margin + 1) / (2 / v + 2)
    if b.is_positive:
        u = root.penalty * v  # 0/0 at λ = 0 if b < 0
    elif root.margin.is_nonpositive:
        u = 1 - a  # cancels if b is large
    else:
        # Newton's step on u² + bu = λ leaves its root in place, and squares the rounding error.
        u = (root.penalty + (1 - a) ** 2) / (2 / v - b)
    return {"v": v, "a": a, "u": u}


def _in_functions(short: sp.Expr) -> sp.Expr:
    """A compact form, with each part of a root as a radical or a named function."""

    def written(root: Root, part: str) -> sp.Expr:
        if isinstance(root.law, Bernoulli):
            return _in_radicals(root)[part]
        return 1 - _named(root, "u") if part == "a" else _named(root, part)

    pairs = itertools.permutations(roots_in(short), 2)  # at large α, both a are near 1
    short = short.xreplace({one["a"] - two["a"]: two["u"] - one["u"] for one, two in pairs})
    return short.xreplace({x.symbol: written(x.root, x.part) for x in parts_in(short)})


@exclusive
@functools.lru_cache(maxsize=256)
def explicit(
    formula: sp.Expr,
    values: tuple[tuple[str, sp.Expr], ...],
    bounds: Bounds,
    unknowns: Unknowns,
    labels: LinearPart | None,
) -> sp.Expr:
    """At λ = 0 the result is piecewise: on every interpolation threshold, and on each side of it.

    For other `unknowns`, the parts of roots are left in it, to be named.
    """
    whole = Unpenalised(formula, dict(values), bounds, labels)

    def on(place: sp.Eq) -> tuple[sp.Expr, sp.Eq]:
        piece = sp.nan  # where no exact limit is known, which takes nothing from the other pieces
        if place.lhs.is_Symbol:
            there = {place.lhs.name: place.rhs}
            moved = (*((name, substitute(x, there)) for name, x in values), *there.items())
            with contextlib.suppress(NoAnswerError):
                piece = explicit(
                    formula,
                    moved,
                    tuple(bound for bound in bounds if bound[0] != place.lhs),
                    unknowns,
                    labels,
                )
        return piece, sp.Eq(*place.args)

    pieces = list(map(on, whole.thresholds()))
    for regime in whole.regimes():
        power, c = whole.limit(regime)
        piece = compact(c, unknowns).xreplace(whole.inverse_moments)
        if unknowns is Unknowns.WRITTEN_OUT:
            piece = _in_functions(piece)
        if power < 0:
            edges = [place for place in zeros(c, bounds) if place.rhs.is_number and place.lhs != alpha]
            infinite = sp.oo * (_sign_in(c, whole, regime) or sp.sign(piece))
            piece = sp.Piecewise(*(on(edge) for edge in edges if edge.lhs.is_Symbol), (infinite, True))
        sides = ((sp.Ge if side == 1 else sp.Lt)(root.margin + 1, 1) for root, side in regime.items() if side)
        pieces.append((piece, sp.And(*sides)))
    return sp.Piecewise(*pieces)


def _sign_in(c: sp.Expr, whole: Unpenalised, regime: Regime) -> int | None:
    signs = []
    for factor in sp.Mul.make_args(c):
        multiples = (
            factored(side * factor / whole.margins[root] ** k)
            for root, side in regime.items()
            if side
            for k in (1, -1)
        )
        signs.append(next(filter(None, (sign(x, whole.bounds) for x in (factor, *multiples))), 0))
    return math.prod(signs) or None


def defining_equations(expr: sp.Expr) -> Equations:
    """The equations of the named functions in `expr`."""
    equations = []
    for call in sorted(
        expr.atoms(RootFunction), key=lambda call: (str(call.law), call.part != "v", str(call))
    ):
        root = Root(call.law, call.args[1])
        v = _named(root, "v")
        equations.append(root.equation(v))
        if call.part != "v":
            value = root.leverage(v, k) if (k := power_of(call.part)) else root.penalty * v
            equations.append(sp.Eq(_named(root, call.part), value, evaluate=False))
    return Equations(dict.fromkeys(equations))
