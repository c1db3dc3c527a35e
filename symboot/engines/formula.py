"""An expression in the solver's atoms: its value on one solution, and what rounding may have done to it."""

import functools
import math
import sys
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import arb, ctx

from symboot.algebra.balls import to_ball
from symboot.algebra.bounded import Bounded
from symboot.algebra.reals import Real
from symboot.algebra.tape import Tape
from symboot.engines import neighbours
from symboot.engines.ladder import Ladder
from symboot.errors import NoAnswerError, UnsupportedError
from symboot.problem.atoms import Atom, Bias2, OfTwoStages, Placeholder, atoms_in, resolve
from symboot.problem.calculus import Operator, order_of, with_operands
from symboot.problem.problem import Problem
from symboot.problem.schemes import Source
from symboot.theory import solution
from symboot.theory.bounds import UNDERFLOW
from symboot.theory.means.arithmetic import FLOATS
from symboot.theory.means.quadrature import Level
from symboot.theory.two_stage import TwoStageSolution


class Promise(NamedTuple):
    """A float has `digits` digits. It is taken once two of `levels` agree to the share `margin` of that."""

    digits: int
    margin: float
    levels: tuple[Level, ...]


# Levels are a quarter or more apart, so that the finer of two has digits to spare. The first of each promise is
# the coarsest that usually keeps it, since most values then cost two solves.
FLOAT_LEVELS = tuple(map(Level, (27, 34, 44, 58, 80, 120, 200)))
SMOOTH = Promise(9, 0.8, FLOAT_LEVELS)
SQUARED_BIAS = Promise(7, 0.5, FLOAT_LEVELS)  # a small difference between fits
KINKED = Promise(7, 0.5, (Level(21), *FLOAT_LEVELS))  # each kink needs panels of its own
RESIDUAL_BOOTSTRAP = Promise(6, 0.5, FLOAT_LEVELS)  # it coarsens them for its second fit
TWO_STAGES = Promise(6, 0.5, tuple(map(Level, (15, 19, 25, 33, 46, 65, 95))))  # four nested sums
SLOPE, SLOPE_OF_TWO_FITS = Promise(7, 0.5, FLOAT_LEVELS), Promise(5, 0.5, ())  # differences of close points
ROUGH = 0.1

# A result known to be below this may be returned as 0. Its square is still a float, and it is so far above
# UNDERFLOW that an atom lost there stays below it under any ordinary factor.
NEGLIGIBLE = 1e-150
LEAST_FLOAT = sys.float_info.min
FLOAT_BITS = 64  # of the balls that stand in for floats: one word, a little more than a float has
DIVERGENT = arb((1, 2**2000))  # stands for inf, which a ball cannot divide by; even its log is past any float
VANISHING = arb((1, -(2**1000)))  # only a division by DIVERGENT leads below this


class Formula:
    """`tolerance` is the relative error allowed, a little under what is promised; if `is_rough`, a tenth."""

    def __init__(self, problem: Problem, formula: sp.Expr, is_rough: bool = False) -> None:
        self.asked = formula
        relabelled = [a for a in atoms_in(formula) if any(fit.source is not Source.TEACHER for fit in a.fits)]
        if relabelled and not problem.is_likelihood:
            raise UnsupportedError(
                f"{relabelled[0]} needs a loss that is a model of the labels and an l2 penalty, as in ridge,"
                f" logistic and poisson; for {problem}, try the pair bootstrap, subsampling or the jackknife"
            )
        resolved = resolve(formula, functools.partial(_supports, problem), f"the numbers of {problem}")
        self._tape, self.atoms = Tape([resolved]), with_operands(resolved)
        self.leaves = self._tape.leaves
        self.order = order_of(resolved)
        redraws = any(fit.is_redrawn for atom in self.atoms for fit in atom.fits)
        self.has_second_fit = redraws or problem.second is not None
        if self.has_second_fit:
            self.promise = RESIDUAL_BOOTSTRAP if redraws else TWO_STAGES
        elif problem.is_kinked:
            self.promise = KINKED
        else:
            self.promise = SQUARED_BIAS if any(isinstance(atom, Bias2) for atom in self.atoms) else SMOOTH
        if self.order:
            self.promise = (
                SLOPE_OF_TWO_FITS._replace(levels=self.promise.levels) if self.has_second_fit else SLOPE
            )
        self.tolerance: float = ROUGH if is_rough else self.promise.margin * 10.0**-self.promise.digits

        self.magnifies = any(abs(number) * NEGLIGIBLE > 1 for number in formula.atoms(sp.Rational))
        """Whether it scales a tiny value up to be seen. Then only an exact zero is returned as 0."""
        signed = [
            atom.symbol for atom in atoms_in(resolved) if isinstance(atom, OfTwoStages) and atom.is_signed
        ]
        is_linear = resolved.is_Symbol or not any(resolved.diff(x).has(*signed) for x in signed)
        self._has_slack = bool(signed) and is_linear and not self.magnifies

    def slack(self, ladder: Ladder, level: Level) -> float:
        """What to add to the value's size, when errors are measured against it, for overlaps near zero.

        A formula that is not linear in them, such as 1/chi, needs their digits and gets none.
        """
        if not (self._has_slack and isinstance(solved := ladder.solution(level), TwoStageSolution)):
            return 0.0
        slacks = [solved.slack(x.atom) if isinstance(x, Placeholder) else 0.0 for x in self.leaves]
        if not any(slacks):
            return 0.0
        values = (np.float64(neighbours.estimate(ladder, level, expr)[0]) for expr in self.leaves)
        return float(self._tape.run(list(map(Bounded, values, slacks)))[0].error)

    def in_floats(self, ladder: Ladder, level: Level) -> Bounded:
        return self._from([neighbours.estimate(ladder, level, expr) for expr in self.leaves])

    def _from(self, leaves: list[tuple[Real, float]]) -> Bounded:
        return self._tape.run([Bounded(np.float64(value), error) for value, error in leaves])[0]

    def estimate(self, ladder: Ladder, level: Level) -> tuple[Real, Real]:
        """The value, and a bound on its rounding error; as Arb numbers where floats would not hold them."""
        leaves = [neighbours.estimate(ladder, level, expr) for expr in self.leaves]
        in_floats = level.arithmetic is FLOATS
        rough = self._from(leaves)
        value: Real = float(rough.value)
        error: Real = float(rough.error)
        if in_floats and rough.within(self.tolerance):
            return value, error
        atoms = [x for (x, _), expr in zip(leaves, self.leaves, strict=True) if isinstance(expr, Placeholder)]
        if any(map(math.isinf, atoms)) and not math.isfinite(value):
            return value, 0.0
        with ctx.workprec(FLOAT_BITS if in_floats else ctx.prec):
            (ball,) = self._tape.run(list(map(_ball, self.leaves, leaves)))
        if ball.is_finite():
            is_over_inf = abs(ball) < VANISHING
            value, error = (0.0, 0.0) if is_over_inf else (ball.mid(), ball.rad())
        elif math.isnan(error):
            error = math.inf
        is_lost = not (
            error <= self.tolerance * magnitude(value) or self.is_negligible(magnitude(value) + error)
        )
        if is_lost and any(x == UNDERFLOW for x in atoms):
            raise NoAnswerError(
                f"the expression depends on a quantity that is too small to resolve here (below {UNDERFLOW:g}),"
                " but is not exactly zero; evaluate its quantities alone, or try a smaller lam"
            )
        return value, error

    def is_negligible(self, bound: Real) -> bool:
        """Whether a value known only to be within `bound` of zero may be returned as 0."""
        return bool(bound == 0 or (bound < NEGLIGIBLE and not self.magnifies))


compiled_formula = functools.lru_cache(maxsize=512)(Formula)


def magnitude(value: Real) -> Real:
    """`abs`, whose result type checkers cannot infer for a union."""
    return value.__abs__()


def _supports(problem: Problem, atom: Atom) -> bool:
    if isinstance(atom, Operator):
        return all(_supports(problem, inner) and not inner.is_from_resamples for inner in atoms_in(atom.of))
    return solution.supports(problem, atom)


def _ball(expr: sp.Expr, leaf: tuple[Real, float]) -> arb:
    if expr.is_Rational:
        return to_ball(expr)
    value, error = leaf
    return DIVERGENT if math.isinf(value) else arb(arb(value).mid(), error)
