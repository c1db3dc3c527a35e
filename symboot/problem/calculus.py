"""Derivatives, values at other parameters, optima and roots, as atoms, and which of them a formula holds.

All come before any value is set. `operations` builds them.
"""

from __future__ import annotations

import dataclasses
import functools
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum

import sympy as sp

from symboot.errors import InputError, NoAnswerError
from symboot.problem.atoms import Atom, LeastAlpha, OfScheme, Placeholder, atoms_in
from symboot.problem.chain_rule import chain_rule
from symboot.problem.covariance import Moment
from symboot.problem.parameters import Parameter, Point, alpha, offset, r, substitute
from symboot.problem.problem import Problem
from symboot.problem.schemes import Fit
from symboot.support import display

MAX_ORDER = 20
# A higher derivative is a difference of values with many digits, which costs less than its formula.
ENGINES_ORDER = 2
GOALS = ("argmin", "min", "argmax", "max", "root")
Change = Callable[[sp.Expr], sp.Expr]


class Lie(IntEnum):
    """Where an optimum is. A derivative's formula holds only up to some place in this list."""

    LEVEL = 0
    AT_A_FIXED_END = 1
    ANYWHERE = 2


@dataclass(frozen=True)
class Operator(Atom):
    of: sp.Expr

    @property
    def arguments(self) -> tuple[sp.Expr, ...]:
        """Its other expressions, which see the parameters as the formula around it does."""
        return ()

    @property
    def varied(self) -> tuple[sp.Symbol, ...]:
        """The parameters that it moves or sets."""
        return ()

    def outside(self, expr: sp.Expr) -> sp.Expr | None:
        """An expression in the parameters that `of` sees, in those around it. None if it has no value there."""
        return expr

    def changed(self, change: Change) -> Operator:
        return dataclasses.replace(self, of=change(self.of))

    def _inner_definition(self) -> sp.Expr | None:
        return self.of.atom.definition() if isinstance(self.of, Placeholder) else None


@dataclass(frozen=True)
class Derivative(Operator):
    """Of one atom. A parameter stands in `variables` once for each order."""

    variables: tuple[sp.Symbol, ...]
    head = "diff"

    @property
    def fits(self) -> tuple[Fit, ...]:
        return tuple(self.of.atom.fits)

    @property
    def varied(self) -> tuple[sp.Symbol, ...]:
        return self.variables

    @property
    def orders(self) -> Counter[sp.Symbol]:
        return Counter(self.variables)

    def definition(self) -> sp.Expr | None:
        formula = self._inner_definition()
        for x in self.variables if formula is not None else ():
            formula = chain_rule(formula, x, functools.partial(derivative_of, x=x))
        return formula

    def __str__(self) -> str:
        text = str(self.of)
        for x, order in self.orders.items():
            text = f"diff({text}, {x}{f', {order}' * (order > 1)})"
        return text

    def latex(self) -> str:
        signs = (rf"\partial_{{{display.latex(x)}}}" + f"^{{{n}}}" * (n > 1) for x, n in self.orders.items())
        return rf"{{\left({''.join(signs)} {display.latex(self.of)}\right)}}"


@dataclass(frozen=True)
class At(Operator):
    """Of one atom, or of λ itself where its new value may be 0, which is a limit. All `values` are set at once."""

    values: tuple[tuple[sp.Symbol, sp.Expr], ...]
    head = "at"

    @property
    def varied(self) -> tuple[sp.Symbol, ...]:
        return tuple(x for x, _ in self.values)

    @property
    def point(self) -> dict[str, sp.Expr]:
        return {x.name: value for x, value in self.values}

    def point_from(self, outer: Point) -> dict[str, sp.Expr]:
        """`point`, worked out from the values outside."""
        return {x.name: substitute(value, outer) for x, value in self.values}

    @property
    def arguments(self) -> tuple[sp.Expr, ...]:
        return tuple(self.point.values())

    @property
    def fits(self) -> tuple[Fit, ...]:
        known = {name: value for name, value in self.point.items() if not value.has(Placeholder)}
        return tuple(Fit(f.weights.at(known), f.source) for atom in atoms_in(self.of) for f in atom.fits)

    def outside(self, expr: sp.Expr) -> sp.Expr:
        return expr.xreplace(dict(self.values))

    def changed(self, change: Change) -> At:
        return At(change(self.of), tuple((x, change(value)) for x, value in self.values))

    def definition(self) -> sp.Expr | None:
        if (formula := self._inner_definition()) is None:
            return None
        return formula.xreplace(
            dict(self.values)
            | {atom.symbol: At(atom.symbol, self.values).symbol for atom in atoms_in(formula)}
        )

    def __str__(self) -> str:
        return f"at({self.of}, {', '.join(f'{x}={display.text(value)}' for x, value in self.values)})"

    def latex(self) -> str:
        settings = ", ".join(f"{display.latex(x)} = {display.latex(y, slashes=True)}" for x, y in self.values)
        return rf"{{\left.{display.latex(self.of)}\right|_{{{settings}}}}}"


@dataclass(frozen=True)
class Search(Operator):
    """One of GOALS, over the `variable`'s whole range or `between` two ends."""

    goal: str
    variable: sp.Symbol
    between: tuple[sp.Expr, ...] = ()
    must_lie: Lie = Lie.ANYWHERE
    may_tie: bool = False
    """Whether any one of several equal optima will do."""

    @property
    def fits(self) -> tuple[Fit, ...]:
        return ()

    @property
    def arguments(self) -> tuple[sp.Expr, ...]:
        return self.between

    @property
    def varied(self) -> tuple[sp.Symbol, ...]:
        return (self.variable,)

    @property
    def gives_value(self) -> bool:
        return self.goal in ("min", "max")

    @property
    def curve(self) -> sp.Expr:
        """What is to be least, or zero."""
        return -self.of if self.goal.endswith("max") else self.of

    @property
    def place(self) -> Search:
        """The search for where, if this is one for how much."""
        return dataclasses.replace(self, goal=f"arg{self.goal}") if self.gives_value else self

    @property
    def exists(self) -> sp.Expr:
        """1, if it has a value. A formula that it has cancelled from keeps this."""
        return At(sp.S.One, ((Parameter("value", real=True), self.symbol),)).symbol

    def require(self, lie: Lie) -> None:
        if lie > self.must_lie:
            is_at_an_end = lie is Lie.AT_A_FIXED_END
            where = "at an end of its range" if is_at_an_end else "at a kink or a moving end, or is too flat"
            raise NoAnswerError(
                f"{self.place} is {where}, where it is not differentiated; try two nearby values"
            )

    def outside(self, expr: sp.Expr) -> sp.Expr | None:
        return None if expr.has(self.variable) else expr

    def changed(self, change: Change) -> Search:
        return dataclasses.replace(self, of=change(self.of), between=tuple(map(change, self.between)))

    def __str__(self) -> str:
        return f"{self.goal}({', '.join(map(display.text, (self.of, self.variable, *self.between)))})"

    def latex(self) -> str:
        ends = ", ".join(display.latex(end, slashes=True) for end in self.between)
        over = display.latex(self.variable) + rf" \in [{ends}]" * bool(ends)
        return rf"{{\operatorname{{{self.goal}}}_{{{over}}}\left({display.latex(self.of)}\right)}}"


def derivative_of(atom: Atom, x: sp.Symbol) -> sp.Expr:
    of, variables = (atom.of, atom.variables) if isinstance(atom, Derivative) else (atom.symbol, ())
    if len(variables) == MAX_ORDER:
        raise InputError(f"a derivative is past the limit of order {MAX_ORDER}")
    return Derivative(of, tuple(sorted((*variables, x), key=str))).symbol


def operators_in(*formulas: sp.Expr) -> list[Operator]:
    return [atom for atom in atoms_in(*formulas) if isinstance(atom, Operator)]


def with_operands(*formulas: sp.Expr) -> list[Atom]:
    """The atoms, and those inside their operators."""
    inside = (atom for each in operators_in(*formulas) for atom in with_operands(each.of, *each.arguments))
    return [*atoms_in(*formulas), *inside]


def lifts_penalty(formula: sp.Expr) -> bool:
    """Whether it sets λ to 0, which for ridge is a limit of the whole formula."""
    return any(isinstance(atom, At) and atom.point.get("lam") == 0 for atom in atoms_in(formula))


@functools.lru_cache(maxsize=4096)
def searched(formula: sp.Expr) -> tuple[sp.Expr, ...]:
    """What no closed form holds: the searches, and any quantity that a parameter is set to."""
    found: list[sp.Expr] = []
    for atom in operators_in(formula):
        is_search = isinstance(atom, Search)
        found += [atom.symbol] if is_search else [x for x in atom.arguments if x.has(Placeholder)]
    return tuple(dict.fromkeys(found))


def order_of(formula: sp.Expr) -> int:
    """Of its highest derivative."""
    return max((len(a.variables) for a in with_operands(formula) if isinstance(a, Derivative)), default=0)


@functools.lru_cache(maxsize=4096)
def awaited(formula: sp.Expr) -> tuple[sp.Expr, ...]:
    """What must be computed before an engine is asked for a number."""
    high = (atom.symbol for atom in operators_in(formula) if order_of(atom.symbol) > ENGINES_ORDER)
    return searched(formula) or tuple(high)


def replaced(formula: sp.Expr, values: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
    """With `values` for what it has `awaited`."""

    def new(atom: Operator) -> sp.Expr:
        if isinstance(atom, At) and atom.symbol not in values:
            return At(atom.of, tuple((x, values.get(value, value)) for x, value in atom.values)).symbol
        return values.get(atom.symbol, atom.symbol)

    return formula.xreplace({atom.symbol: new(atom) for atom in operators_in(formula)})


@functools.lru_cache(maxsize=4096)
def parameters_of(problem: Problem, formula: sp.Expr) -> frozenset[sp.Symbol]:
    """Those that it depends on, before any is set."""
    used = {symbol for symbol in formula.free_symbols if not isinstance(symbol, Placeholder | Moment)}
    for atom in atoms_in(formula):
        if isinstance(atom, Operator):
            parts = (*map(atom.outside, parameters_of(problem, atom.of)), *atom.arguments)
            used = used.union(*(parameters_of(problem, part) for part in parts if part is not None))
        elif atom.fits:
            used = used.union(set(problem.domains) - {r}, *(fit.weights.symbols for fit in atom.fits))
        else:
            used |= set(problem.loss.domains) if isinstance(atom, LeastAlpha) else {alpha}
            used |= {*problem.labels.domains, *problem.teacher.domains}
            used |= set() if problem.labels.additive else {offset}
        if isinstance(atom, OfScheme) and atom.resamples is not None:
            used |= atom.resamples.free_symbols
    return frozenset(used)


def has_offset(formula: sp.Expr) -> bool:
    """Whether it names the offset: as a term, or as what an operator varies or sets."""
    return offset in formula.free_symbols or any(
        offset in atom.varied or any(map(has_offset, (atom.of, *atom.arguments)))
        for atom in operators_in(formula)
    )
