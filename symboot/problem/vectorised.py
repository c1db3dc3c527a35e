"""Formulas as functions of NumPy arrays."""

import functools
from collections.abc import Callable

import numpy as np
import sympy as sp

Symbols = tuple[sp.Symbol, ...]
Formulas = tuple[sp.Expr, ...]


@functools.lru_cache(maxsize=256)
def for_floats(symbols: Symbols, formulas: Formulas) -> Callable[..., tuple[np.ndarray, ...]]:
    """A function of one array for each symbol. Each result has the shape of those that its formula uses."""
    in_numpy = all(hasattr(np, name) for name in function_names(formulas))  # SciPy is slow to import
    return sp.lambdify(symbols, formulas, "numpy" if in_numpy else "scipy", cse=_shared, dummify=True)


def _shared(formulas: Formulas) -> tuple[list[tuple[sp.Symbol, sp.Expr]], Formulas]:
    """Common subexpressions. A lone 1/x would be written x**-1.0, which takes NumPy three times as long."""
    steps, results = sp.cse(formulas, list=False)
    return [(x, sp.Mul(1, y, evaluate=False) if y.is_Pow and y.exp == -1 else y) for x, y in steps], results


def function_names(formulas: Formulas) -> set[str]:
    return {call.func.__name__ for formula in formulas for call in formula.atoms(sp.Function)}
