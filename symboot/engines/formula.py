"""An expression in the solver's atoms: its value on one solution, and what rounding may have done to it."""

import functools
import math
import sys
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx

from symboot.algebra.balls import to_ball
from symboot.algebra.bounded import Bounded
from symboot.algebra.tape import Tape
from symboot.errors import NoAnswerError, UnsupportedError
from symboot.problem.atoms import Bias2, Placeholder, atoms_in, resolve
from symboot.problem.problem import Problem
from symboot.problem.schemes import Source
from symboot.theory import solution
from symboot.theory.means.arithmetic import FLOATS
from symboot.theory.solution import UNDERFLOW, Solution

NEGLIGIBLE = 1e-150  # a result known to be below this may be returned as 0
LEAST_FLOAT = sys.float_info.min
FLOAT_BITS = 64
DIVERGENT = arb((1, 2**2000))  # stands for inf, which a ball cannot divide by; even its log is past any float
VANISHING = arb((1, -(2**1000)))  # only a division by DIVERGENT leads below this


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

        self.magnifies = any(abs(number) * NEGLIGIBLE > 1 for number in formula.atoms(sp.Rational))
        """Whether it scales a tiny value up to be seen. Then only an exact zero is returned as 0."""

    def estimate(self, solved: Solution) -> tuple[Any, Any]:
        """The value, and a bound on its rounding error; as Arb numbers where floats would not hold them."""
        leaves = [_leaf(solved, expr) for expr in self._tape.leaves]
        in_floats = solved.level.arithmetic is FLOATS
        (rough,) = self._tape.run([Bounded(np.float64(value), error) for value, error in leaves])
        value: Any = float(rough.value)
        error: Any = float(rough.error)
        if in_floats and rough.within(self.tolerance):
            return value, error
        atoms = [
            x for (x, _), expr in zip(leaves, self._tape.leaves, strict=True) if isinstance(expr, Placeholder)
        ]
        if any(map(math.isinf, atoms)) and not math.isfinite(value):
            return value, 0.0
        with ctx.workprec(FLOAT_BITS if in_floats else ctx.prec):
            (ball,) = self._tape.run(list(map(_ball, self._tape.leaves, leaves)))
        if ball.is_finite():
            is_over_inf = abs(ball) < VANISHING
            value, error = (0.0, 0.0) if is_over_inf else (ball.mid(), ball.rad())
        elif math.isnan(error):
            error = math.inf
        is_lost = not (error <= self.tolerance * abs(value) or self.is_negligible(abs(value) + error))
        if is_lost and any(x == UNDERFLOW for x in atoms):
            raise NoAnswerError(
                f"the expression depends on a quantity that is too small to resolve here (below {UNDERFLOW:g}),"
                " but is not exactly zero; evaluate its quantities alone, or try a smaller lam"
            )
        return value, error

    def is_negligible(self, bound: float | arb) -> bool:
        """Whether a value known only to be within `bound` of zero may be returned as 0."""
        return bool(bound == 0 or (bound < NEGLIGIBLE and not self.magnifies))


compiled_formula = functools.lru_cache(maxsize=512)(Formula)


def _leaf(solved: Solution, expr: sp.Expr) -> tuple[Any, float]:
    if isinstance(expr, Placeholder):
        return solved.estimate(expr.atom)
    value = solved.setting.number(expr)
    return value, abs(float(value)) * solved.level.arithmetic.eps + (LEAST_FLOAT if expr.is_Rational else 0)


def _ball(expr: sp.Expr, leaf: tuple[Any, float]) -> arb:
    if expr.is_Rational:
        return to_ball(expr)
    value, error = leaf
    return DIVERGENT if math.isinf(value) else arb(arb(value).mid(), error)
