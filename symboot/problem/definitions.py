"""What follows from the atoms' definitions alone, in either norm."""

from collections.abc import Callable

import sympy as sp

from symboot.problem.atoms import IN_NORM, Atom, atoms_in, resolve
from symboot.problem.calculus import operators_in
from symboot.problem.parameters import rho
from symboot.problem.problem import Problem


def by_definition(formula: sp.Expr, problem: Problem, is_primitive: Callable[[Atom], bool]) -> sp.Expr:
    """`resolve` for proofs. In the norm of coefficients the definitions hold with other primitives, and another ρ."""

    def resolved(expr: sp.Expr) -> sp.Expr:
        return resolve(expr, is_primitive, "the definitions")

    if not problem.measures_predictions:
        measured = {
            atom.symbol: resolved(atom.symbol) for atom in atoms_in(formula) if isinstance(atom, IN_NORM)
        }
        others = {atom.symbol: sp.Dummy(real=True) for atom in atoms_in(*measured.values())}
        others[rho] = problem.covariance.mean(0, 1)
        opaque = {atom.symbol: sp.Dummy(real=True) for atom in operators_in(formula)}
        formula = formula.xreplace(opaque | {symbol: x.xreplace(others) for symbol, x in measured.items()})
    return resolved(formula)
