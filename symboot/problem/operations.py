"""Taking `diff`, `at` or a search of a formula.

`diff` and `at` are taken down to single atoms, so that every divisor, root and abs stays in the formula, where claims
can see it. Only a `Search` holds a whole formula.
"""

import dataclasses
import itertools
import math
from collections.abc import Mapping

import sympy as sp

from symboot.errors import InputError, NoAnswerError, UnsupportedError
from symboot.problem.atoms import Atom, Placeholder, atoms_in
from symboot.problem.calculus import (
    MAX_ORDER,
    At,
    Lie,
    Search,
    derivative_of,
    parameters_of,
    searched,
    with_operands,
)
from symboot.problem.chain_rule import chain_rule
from symboot.problem.parameters import REAL, Domain, Parameter, lam, whole_number
from symboot.problem.problem import Problem


def diff(problem: Problem, formula: sp.Expr, x: sp.Symbol, order: int = 1) -> sp.Expr:
    problem.covariance.require_variable(x)

    def slope(atom: Atom) -> sp.Expr:
        if x not in parameters_of(problem, atom.symbol):
            return sp.S.Zero
        if isinstance(atom, Search):
            return _slope_of_search(problem, atom, x)
        if not isinstance(atom, At):
            return derivative_of(atom, x)
        values = dict(atom.values)
        rates = {each: diff(problem, value, x) for each, value in ({x: x} | values).items()}
        moving = {each: rate for each, rate in rates.items() if rate}
        return sp.Add(
            *(rate * at(problem, diff(problem, atom.of, each), values) for each, rate in moving.items())
        )

    for _ in range(whole_number("the order of a derivative", order, 1, MAX_ORDER)):
        formula = chain_rule(formula, x, slope)
    return formula


def _slope_of_search(problem: Problem, atom: Search, x: sp.Symbol) -> sp.Expr:
    """By the implicit function theorem, and for a least value by the envelope theorem."""
    atom = _renamed(problem, atom) if x == atom.variable else atom
    variable = atom.variable
    if atom.gives_value:
        if any(x in parameters_of(problem, end) for end in atom.between):
            raise UnsupportedError(f"{atom} has no derivative in {x}, which moves its ends; fix them")
        place = dataclasses.replace(atom.place, must_lie=Lie.AT_A_FIXED_END)
        slope = diff(problem, atom.of, x)
    else:
        place = atom if atom.goal == "root" else dataclasses.replace(atom, must_lie=Lie.LEVEL)
        zero = atom.of if atom.goal == "root" else diff(problem, atom.of, variable)
        if (below := diff(problem, zero, variable)) == 0:
            raise NoAnswerError(
                f"{atom} is of a straight line, so it is at an end, where it is not differentiated"
            )
        slope = -diff(problem, zero, x) / below
    there = at(problem, slope, {variable: place.symbol})
    return there if place in with_operands(there) else there * place.exists


def _renamed(problem: Problem, atom: Search) -> Search:
    """With a variable that no value from outside can mention."""
    taken = {symbol.name for symbol in parameters_of(problem, atom.of)}
    name = next(name for k in itertools.count(1) if (name := atom.variable.name + "_" * k) not in taken)
    other = Parameter(name, **atom.variable.assumptions0)
    return dataclasses.replace(atom, of=at(problem, atom.of, {atom.variable: other}), variable=other)


def at(problem: Problem, formula: sp.Expr, values: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    problem.covariance.require_variable(*values)
    for x, value in values.items():
        if value.is_number and x in problem.domains:
            problem.domains[x].check(x.name, value)

    def wrapped(leaf: sp.Expr, settings: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
        used = sorted(parameters_of(problem, leaf), key=str)
        kept = tuple((x, settings[x]) for x in used if settings.get(x, x) != x)
        return At(leaf, kept).symbol if kept else leaf

    def argument(expr: sp.Expr) -> sp.Expr:
        return at(problem, expr, values) if expr.has(Placeholder) else sp.S(expr.xreplace(values))

    def moved(atom: Atom) -> sp.Expr:
        if isinstance(atom, At) and atom.of == 1 and searched(atom.symbol):
            return atom.changed(argument).symbol
        if isinstance(atom, At):
            return wrapped(atom.of, {**values, **{x: argument(y) for x, y in atom.values}})
        if not isinstance(atom, Search):
            return wrapped(atom.symbol, values)
        between = tuple(map(argument, atom.between))
        free = {x: value for x, value in values.items() if x != atom.variable}
        if any(atom.variable in parameters_of(problem, value) for value in free.values()):
            atom = _renamed(problem, atom)
        return dataclasses.replace(atom, of=at(problem, atom.of, free), between=between).symbol

    if values.get(lam) == 0 and formula.args and lam in parameters_of(problem, formula):
        for inner in atoms_in(formula):
            if isinstance(inner, At) and ((x := inner.point.get("lam", sp.oo)) == 0 or x.has(lam)):
                raise UnsupportedError(
                    f"{inner} would lose its own way to lam = 0 in this limit; set lam=0 outside"
                )
    leaves = {**values, **{atom.symbol: moved(atom) for atom in atoms_in(formula)}}
    if lam in values and not (values[lam].is_positive or (values[lam] / lam).is_positive):
        leaves[lam] = wrapped(lam, values)
    return sp.S(formula.xreplace(leaves))


def not_a_parameter(name: str) -> str:
    return (
        f"{name} is not a parameter of the expression. Values are set last; to follow one, set it inside,"
        " as in argmin(at(A, lam=kappa*alpha), kappa)"
    )


def searched_range(variable: sp.Symbol, ends: tuple[sp.Expr, ...], own: Domain) -> Domain:
    """It has those of the `ends` that the parameter may take."""
    (low, high), (least, most) = ends, own.ends
    if not (least <= low < high <= most and (math.isfinite(float(high)) or high is sp.oo)):
        raise InputError(
            f"the range of {variable} must run upwards and be {own}, not {float(low):g} to {float(high):g}"
        )
    return own.between(low, high)


def search(
    problem: Problem, goal: str, formula: sp.Expr, variable: sp.Symbol, between: tuple[sp.Expr, ...] = ()
) -> sp.Expr:
    problem.covariance.require_variable(variable)
    if variable not in parameters_of(problem, formula):
        raise InputError(not_a_parameter(variable.name))
    if between and all(end.is_number for end in between):
        searched_range(variable, between, problem.domains.get(variable, REAL))
    return Search(formula, goal, variable, between).symbol
