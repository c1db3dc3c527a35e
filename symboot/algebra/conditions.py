"""What a formula needs in order to have a value.

SymPy forgets it when it turns x/x into 1, or 0/x into 0, so it is noted before a formula is simplified.
"""

from typing import NamedTuple

import sympy as sp


class Condition(NamedTuple):
    """`argument relation 0`, where the relation is !=, >= or >."""

    argument: sp.Expr
    relation: str


def of_power(base: sp.Expr, exponent: sp.Expr) -> list[Condition]:
    if base.is_positive and not base.free_symbols:
        return []
    if exponent.is_Integer:
        return [Condition(base, "!=")] if exponent < 0 else []
    return [Condition(base, ">=" if exponent.is_Rational and exponent > 0 else ">")]


def of_logarithm(argument: sp.Expr) -> list[Condition]:
    return of_power(argument, -sp.S.Half)


def conditions_of(*formulas: sp.Expr) -> list[Condition]:
    """Inner ones first."""
    found = []
    for node in (node for formula in formulas for node in sp.postorder_traversal(formula)):
        if node.is_Pow:
            found += of_power(*node.args)
        elif isinstance(node, sp.log):
            found += of_logarithm(*node.args)
    return list(dict.fromkeys(found))


def divisors_of(formula: sp.Expr) -> list[sp.Expr]:
    """All that must not be zero."""
    return [argument for argument, relation in conditions_of(formula) if relation != ">="]
