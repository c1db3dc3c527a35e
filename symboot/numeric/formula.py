"""An expression in the solver's atoms: its value on one solution, and what rounding may have done to it."""

import functools
import math
from typing import Any

import numpy as np
import sympy as sp
from flint import arb

from symboot.arithmetic.bounded import Bounded
from symboot.arithmetic.tape import Tape
from symboot.errors import UnsupportedError
from symboot.numeric import solution
from symboot.numeric.arithmetic import FLOATS
from symboot.numeric.solution import Solution
from symboot.problem.atoms import Bias2, Placeholder, atoms_in, resolve
from symboot.problem.problem import Problem
from symboot.problem.schemes import Source

NEGLIGIBLE = 1e-150


class Formula:
    """`tolerance` is the relative error allowed, a little under what is promised."""

    def __init__(self, problem: Problem, formula: sp.Expr) -> None:
        self.asked = formula
        refits = [a for a in atoms_in(formula) if any(fit.source is not Source.TEACHER for fit in a.fits)]
        if refits and not problem.is_likelihood:
            raise UnsupportedError(
                f"{refits[0]} needs a loss that is a model of the labels and an l2 penalty, as in ridge,"
                f" logistic and poisson; for {problem}, try the pair bootstrap, subsampling or the jackknife"
            )
        supports = functools.partial(solution.supports, problem)
        resolved = resolve(formula, supports, f"the numbers of {problem}")
        self._tape, atoms = Tape([resolved]), atoms_in(resolved)
        self.two_stage = any(fit.source is Source.PARENT_FIT for atom in atoms for fit in atom.fits)
        self.kinked = problem.is_kinked
        has_bias = any(isinstance(atom, Bias2) for atom in atoms)
        self.tolerance = 5e-7 if self.two_stage else 5e-8 if self.kinked or has_bias else 8e-10

    def estimate(self, solved: Solution) -> tuple[Any, float]:
        """The value, and a bound on its rounding error."""
        leaves = [_leaf(solved, expr) for expr in self._tape.leaves]
        diverges = any(math.isinf(value) for value, _ in leaves)
        if solved.level.arithmetic is not FLOATS and not diverges:
            (ball,) = self._tape.run([arb(arb(value).mid(), error) for value, error in leaves])
            return ball.mid(), float(ball.rad())
        (result,) = self._tape.run([Bounded(np.float64(value), error) for value, error in leaves])
        is_exact = (diverges and not math.isfinite(result.error)) or result.error < NEGLIGIBLE**1.9
        return float(result.value), 0.0 if is_exact else float(result.error)


compiled_formula = functools.lru_cache(maxsize=512)(Formula)


def _leaf(solved: Solution, expr: sp.Expr) -> tuple[Any, float]:
    if not isinstance(expr, Placeholder):
        value = solved.setting.number(expr)
        return value, abs(float(value)) * solved.level.arithmetic.eps
    value, error = solved.estimate(expr.atom)
    return (0.0, 0.0) if abs(float(value)) + error < NEGLIGIBLE else (value, error)
