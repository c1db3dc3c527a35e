"""The closed forms of `spectral` as plain SymPy, in which `subs`, `evalf` and `lambdify` work.

They are in each fit's κ and in means over the eigenvalues: `mean` is the plain one, and `mean_t` weighs an
eigenvalue by the teacher's energy σt/ρ. Both leave out eigenvalues that are zero.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any, ClassVar

import mpmath
import numpy as np
import sympy as sp
from sympy.printing.printer import Printer

from symboot.algebra.balls import BITS_PER_DIGIT
from symboot.errors import UnsupportedError
from symboot.problem.atoms import Atom, atoms_in
from symboot.problem.covariance import ANY
from symboot.problem.parameters import Delta, Parameter, Point, alpha, exact, lam, rho, substitute
from symboot.problem.problem import Problem
from symboot.problem.weights import Bernoulli
from symboot.support.equations import Equations
from symboot.support.exclusive import exclusive
from symboot.theory.ridge.numbers import value_at
from symboot.theory.ridge.root import Part, roots_in
from symboot.theory.ridge.spectral import Filter, Mean, forms_for, mean
from symboot.theory.ridge.spectral_numbers import spectral_program

SIGMA, ENERGY = Parameter("sigma", positive=True), Parameter("t", positive=True)
_SERIAL = itertools.count(1)  # `lambdify` knows a function by its name alone


class SpectralFunction(sp.Function):
    """The closed form `closed` of `problem`, as a function of its `parameters`."""

    problem: ClassVar[Problem]
    key: ClassVar[Atom]
    closed: ClassVar[sp.Expr]
    parameters: ClassVar[tuple[sp.Symbol, ...]]
    is_nonnegative = True

    @classmethod
    @exclusive
    def _value(cls, args: list[sp.Expr], digits: int | None) -> Any:
        point = {"alpha": sp.S.One} | {s.name: x for s, x in zip(cls.parameters, args, strict=True)}
        return value_at(
            cls.closed, point, digits, functools.partial(spectral_program, cls.problem, bool(digits))
        )

    @classmethod
    def _called(cls, *args: Any) -> Any:
        if any(isinstance(x, mpmath.mpf) for x in args):
            return +cls._value([sp.Rational(sp.sympify(x)) for x in args], mpmath.mp.dps + 3)
        return np.vectorize(lambda *point: cls._value(list(map(exact, point)), None))(*args)

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        if self.problem.covariance == ANY or not all(x.is_number and x.is_nonnegative for x in self.args):
            return None
        args = [sp.Rational(x) if x.is_Float else x for x in self.args]
        return sp.Float(self._value(args, int(prec / BITS_PER_DIGIT) + 3), precision=prec)

    def written(self, name: Callable[[sp.Symbol, "SpectralFunction"], sp.Expr]) -> sp.Expr:
        """As a mean, or else as `name` has it, given its symbol."""
        key, at = self.key, dict(zip(self.parameters, self.args, strict=True))
        if not isinstance(key, Mean):
            return name(_symbol(key), self)
        poles = (
            (SIGMA * ENERGY / rho if fit.is_bayes else SIGMA)
            + _call(self.problem, fit).xreplace(at).written(name)
            for fit in key.filters
        )
        return sp.Function("mean_t" if key.is_taught else "mean")(SIGMA**key.power / sp.Mul(*poles))

    def _shown(self) -> sp.Expr:
        return self.written(lambda symbol, call: sp.Function(symbol.name)(*call.args))

    def _sympystr(self, printer: Printer) -> str:
        return str(printer._print(self._shown()))

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        return str(printer._print(self._shown())) + ("" if exp is None else f"^{{{exp}}}")

    def definitions(self) -> list[sp.Eq]:
        """Of each κ and T in it."""
        key, at = self.key, dict(zip(self.parameters, self.args, strict=True))
        pairs = []
        if isinstance(key, Part):
            pairs.append((key.symbol, key.root.leverage(key.root["v"])))
        for fit in _filters(key):
            root = fit.root
            if isinstance(fit.law, Bernoulli):
                pairs.append((fit.kappa * (alpha * fit.law.kept - root["a"]), fit.penalty))
            else:
                pairs.append((root["a"], root.leverage(root["v"], 1)))
        sides = ((_in_functions(self.problem, side).xreplace(at) for side in pair) for pair in pairs)
        return [sp.Eq(*pair, evaluate=False) for pair in sides]

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _call, (self.problem, self.key, *self.args)


def _filters(key: Atom) -> list[Filter]:
    if isinstance(key, Part):
        return [key.root.penalty.atom]
    return (
        [key] if isinstance(key, Filter) else [*dict.fromkeys(key.filters)] if isinstance(key, Mean) else []
    )


def _symbol(key: Atom) -> sp.Symbol:
    head = "kappa" if isinstance(key, Filter) else "T" if isinstance(key, Part) else key.head
    return sp.Symbol("_".join([head, *map(str, _filters(key))]), nonnegative=True)


@functools.cache
def _function(problem: Problem, key: Atom) -> type[SpectralFunction]:
    """κ of a `Filter`, T of a `Part`, or any other atom of the closed forms."""
    fits = _filters(key)
    own = sorted({symbol for fit in fits for symbol in fit.law.symbols}, key=str)
    parameters = (alpha, Delta, rho) if any(fit.is_bayes for fit in fits) else (alpha, lam, *own)
    closed = key.kappa if isinstance(key, Filter) else key.symbol
    members = {"problem": problem, "key": key, "closed": closed, "parameters": parameters}
    function: Any = type(f"spectral{next(_SERIAL)}", (SpectralFunction,), members)
    function._imp_ = staticmethod(function._called)
    return function


def _call(problem: Problem, key: Atom, *args: sp.Expr) -> SpectralFunction:
    function = _function(problem, key)
    return function(*(args or function.parameters))


def _in_functions(problem: Problem, closed: sp.Expr) -> sp.Expr:
    values = {atom.symbol: _call(problem, atom) for atom in atoms_in(closed) if not isinstance(atom, Part)}
    for root in roots_in(closed):
        fit = root.penalty.atom
        a = _call(problem, mean(int(not fit.is_bayes), (fit,), fit.is_bayes).atom)
        v = _call(problem, fit) * a / fit.penalty
        x = a / (alpha * fit.law.kept) if isinstance(fit.law, Bernoulli) else v / (1 + v)
        parts = {
            "v": v,
            "a": a,
            "x": x,
            "y": 1 - x,
            "excess": alpha * x - a,
            "T": _call(problem, root["T"].atom),
        }
        values |= {root[part]: value for part, value in parts.items()}
    return closed.xreplace(values)


@exclusive
def explicit(problem: Problem, formula: sp.Expr, fixed: Point) -> sp.Expr:
    if fixed.get("lam") == 0 or (
        fixed.get("Delta") == 0 and any(not atom.fits for atom in atoms_in(formula))
    ):
        raise UnsupportedError(
            "with a covariance or an offset, the closed forms are for a positive penalty;"
            " leave lam and Delta symbolic, or use evaluate, which takes the limit"
        )
    return substitute(_in_functions(problem, forms_for(problem).closed_form(formula)), fixed)


def in_symbols(*exprs: sp.Expr) -> tuple[list[sp.Expr], Equations]:
    """What `explicit` gave, with a symbol for each κ and T, and the equations that define them."""

    def named(expr: sp.Expr) -> sp.Expr:
        return expr.xreplace(
            {call: call.written(lambda symbol, _: symbol) for call in expr.atoms(SpectralFunction)}
        )

    calls = sorted(sp.Tuple(*exprs).atoms(SpectralFunction), key=str)
    where = (sp.Eq(*map(named, each.args), evaluate=False) for call in calls for each in call.definitions())
    return list(map(named, exprs)), Equations(dict.fromkeys(where))
