"""The closed forms of `spectral` as plain SymPy, in which `subs`, `evalf` and `lambdify` work.

They are in each fit's κ and in means over the eigenvalues: `mean` is the plain one, and `mean_t` weighs an
eigenvalue by the teacher's energy σt/ρ. Both leave out eigenvalues that are zero.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any, ClassVar

import sympy as sp
from sympy.printing.printer import Printer

from symboot.errors import UnsupportedError
from symboot.problem.atoms import Atom, atoms_in
from symboot.problem.covariance import ANY
from symboot.problem.parameters import Parameter, Point, alpha, lam, rho, substitute
from symboot.problem.problem import Problem
from symboot.problem.weights import Bernoulli
from symboot.support.equations import Equations
from symboot.support.exclusive import exclusive
from symboot.theory.ridge.functions import ComputedFunction
from symboot.theory.ridge.numbers import value_at
from symboot.theory.ridge.root import SMALL, Part, Root, roots_in
from symboot.theory.ridge.spectral import BAYES, Filter, Kappa, Mean, derivative, filters_in, mean
from symboot.theory.ridge.spectral_forms import forms_for
from symboot.theory.ridge.spectral_numbers import spectral_program

SIGMA, ENERGY = Parameter("sigma", positive=True), Parameter("t", positive=True)
_SERIAL = itertools.count(1)


class SpectralFunction(ComputedFunction):
    """The atom `key` of `problem`'s closed forms, as a function of its `parameters`."""

    problem: ClassVar[Problem]
    key: ClassVar[Atom]
    parameters: ClassVar[tuple[sp.Symbol, ...]]

    @classmethod
    @exclusive
    def _value(cls, args: list[sp.Expr], digits: int | None) -> Any:
        point = {s.name: x for s, x in zip(cls.parameters, args, strict=True)}
        return value_at(
            cls.key.symbol, point, digits, functools.partial(spectral_program, cls.problem, bool(digits))
        )

    def _has_value(self) -> bool:
        return self.problem.covariance != ANY and all(x.is_number and x.is_nonnegative for x in self.args)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        if any(fit != BAYES and fit != Filter(fit.law) for fit in filters_in(self.key)):
            raise UnsupportedError("take `diff` of the quantity, and then its expr, if it has `at` in it")
        slope = _in_functions(self.problem, derivative(self.key.symbol, self.parameters[argindex - 1]))
        return slope.xreplace(dict(zip(self.parameters, self.args, strict=True)))

    def written(self, name: Callable[["SpectralFunction"], sp.Expr]) -> sp.Expr:
        """As a mean, or else as `name` has it."""
        key, at = self.key, dict(zip(self.parameters, self.args, strict=True))
        if not isinstance(key, Mean):
            return name(self)
        poles = (
            (SIGMA * ENERGY / rho if fit.is_bayes else SIGMA)
            + _call(self.problem, Kappa(fit)).xreplace(at).written(name)
            for fit in key.filters
        )
        inside = SIGMA**key.power / sp.Mul(*poles)
        if self.problem.is_isotropic:
            return inside.xreplace({SIGMA: 1, ENERGY: rho})
        return sp.Function("mean_t" if key.is_taught else "mean")(inside)

    def _shown(self) -> sp.Expr:
        return self.written(lambda call: sp.Function(_name(call.key, str))(*call.args))

    def _sympystr(self, printer: Printer) -> str:
        return str(printer._print(self._shown()))

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        return str(printer._print(self._shown())) + ("" if exp is None else f"^{{{exp}}}")

    def definitions(self) -> list[sp.Eq]:
        """Of each κ and T in it."""
        key, at = self.key, dict(zip(self.parameters, self.args, strict=True))
        pairs = []
        if isinstance(key, Part):
            pairs.append((key.symbol, key.root.leverage(key.root["v"], key.power or 2)))
        for fit in filters_in(key):
            root = fit.root
            if isinstance(fit.law, Bernoulli):
                pairs.append((fit.kappa * (fit.size * fit.law.kept - root["a"]), fit.penalty))
            else:
                pairs.append((root["a"], root.leverage(root["v"], 1)))
        sides = ((_in_functions(self.problem, side).xreplace(at) for side in pair) for pair in pairs)
        return [sp.Eq(*pair, evaluate=False) for pair in sides]

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _call, (self.problem, self.key, *self.args)


def _name(key: Atom, tag: Callable[[Filter], str]) -> str:
    head = "kappa" if isinstance(key, Kappa) else key.part if isinstance(key, Part) else key.head
    return "_".join([head, *map(tag, filters_in(key))])


@functools.cache
def _function(problem: Problem, key: Atom) -> type[SpectralFunction]:
    used = set().union(*(Root(fit.law, fit.penalty, fit.size).symbols for fit in filters_in(key)))
    parameters = tuple(sorted(used, key=lambda x: (x != alpha, x != lam, x.name)))
    name = f"spectral{next(_SERIAL)}"
    return SpectralFunction.named(name, problem=problem, key=key, parameters=parameters or (alpha,))


def _call(problem: Problem, key: Atom, *args: sp.Expr) -> SpectralFunction:
    function = _function(problem, key)
    return function(*(args or function.parameters))


def _in_functions(problem: Problem, closed: sp.Expr) -> sp.Expr:
    values = {
        atom.symbol: _call(problem, atom)
        for atom in atoms_in(closed)
        if not isinstance(atom, Part) or atom.power
    }
    for root in roots_in(closed):
        if not (fits := filters_in(root["v"].atom)):  # it stands for its own penalty, as u/v
            values |= {root["u"]: root.penalty, root["v"]: sp.S.One}
            continue
        (fit,) = fits
        a = _call(problem, mean(int(not fit.is_bayes), (fit,), fit.is_bayes).atom)
        v = _call(problem, Kappa(fit)) * a / fit.penalty
        x = a / (fit.size * fit.law.kept) if isinstance(fit.law, Bernoulli) else v / (1 + v)
        parts = {"v": v, "a": a, "x": x, "y": 1 - x, "excess": fit.size * x - a}
        values |= {root[part]: value for part, value in parts.items()}
    return closed.xreplace(values)


@exclusive
def explicit(problem: Problem, formula: sp.Expr, fixed: Point) -> sp.Expr:
    closed = forms_for(problem).closed_form(formula)
    penalties = (fit.at(fixed).penalty for fit in filters_in(*atoms_in(closed)))
    if closed.has(SMALL) or {0, SMALL} & {*penalties}:
        raise UnsupportedError(
            "with a covariance or an offset, the closed forms are for a positive penalty;"
            " leave lam and Delta symbolic, or use evaluate, which takes the limit"
        )
    return substitute(_in_functions(problem, closed), fixed)


def in_symbols(*exprs: sp.Expr) -> tuple[list[sp.Expr], Equations]:
    """What `explicit` gave, with a symbol for each κ and T, and the equations that define them."""
    calls = sorted(sp.Tuple(*exprs).atoms(SpectralFunction), key=str)
    nameless = [fit for fit in filters_in(*(call.key for call in calls)) if not str(fit).isidentifier()]

    def symbol(call: SpectralFunction) -> sp.Symbol:
        name = _name(call.key, lambda fit: str(nameless.index(fit) + 1 if fit in nameless else fit))
        return sp.Symbol(name, nonnegative=True)

    def named(expr: sp.Expr) -> sp.Expr:
        return expr.xreplace({call: call.written(symbol) for call in expr.atoms(SpectralFunction)})

    where = (sp.Eq(*map(named, each.args), evaluate=False) for call in calls for each in call.definitions())
    return list(map(named, exprs)), Equations(dict.fromkeys(where))
