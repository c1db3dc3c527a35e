"""Differentiating a formula in atoms."""

import functools
from collections.abc import Callable

import sympy as sp

from symboot.problem.atoms import Atom, Placeholder


def chain_rule(formula: sp.Expr, x: sp.Symbol, slope: Callable[[Atom], sp.Expr]) -> sp.Expr:
    """The derivative of a formula, from those of its atoms. Unlike SymPy's, that of abs has no value at 0."""

    @functools.cache
    def d(node: sp.Expr) -> sp.Expr:
        if not node.args:
            return slope(node.atom) if isinstance(node, Placeholder) else sp.S(int(node == x))
        return sp.Add(*(_partial(node, i) * inner for i, inner in enumerate(map(d, node.args)) if inner != 0))

    return d(formula)


def _partial(node: sp.Expr, i: int) -> sp.Expr:
    if node.is_Add or node.is_Mul:
        return sp.Mul(*node.args[:i], *node.args[i + 1 :]) if node.is_Mul else sp.S.One
    if node.is_Pow:
        return node * sp.log(node.base) if i else node.exp * node.base ** (node.exp - 1)
    return node.args[0] / node if isinstance(node, sp.Abs) else node.fdiff(i + 1)
