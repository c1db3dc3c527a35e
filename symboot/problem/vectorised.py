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
    return sp.lambdify(symbols, formulas, "numpy" if in_numpy else "scipy", cse=True, dummify=True)


def function_names(formulas: Formulas) -> set[str]:
    return {call.func.__name__ for formula in formulas for call in formula.atoms(sp.Function)}
