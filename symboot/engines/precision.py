"""Numbers that can be trusted: refine until two quadratures agree on the expression that was asked for.

If rounding spoils a difference first, the large-α series takes over where it has converged, and Arb
elsewhere. What none of them reaches is refused.
"""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from flint import arb, ctx

from symboot.algebra.balls import BITS_PER_DIGIT, to_mpf
from symboot.engines.formula import LEAST_FLOAT, Formula, compiled_formula
from symboot.engines.ladder import Ladder, ladders
from symboot.errors import InputError, NoAnswerError, UnsupportedError
from symboot.problem.grid import Grid
from symboot.problem.problem import Problem
from symboot.support.progress import track
from symboot.theory.means.arithmetic import Multiprecision
from symboot.theory.means.quadrature import Level, TooManyNodesError
from symboot.theory.one_fit import NotConvergedError

FLOAT_LEVELS = tuple(Level(depth) for depth in (27, 34, 44, 58, 80, 120, 200))
KINKED_LEVELS = (Level(21), *FLOAT_LEVELS)  # seven digits are promised there, not nine
STALLED = 1e-5  # a change below this that a finer level does not lessen is rounding
BEFORE_SERIES = 2  # further refinements, which are cheaper than a series of high order
RESCUE_DIGITS = (24, 34)
SPARE_DIGITS = (0, 10, 25)
MAX_DIGITS = 100


def _refinements(
    ladder: Ladder, formula: Formula, levels: Iterable[Level], tolerance: float
) -> Iterator[tuple[Any, float, float]]:
    """From the second level on: the value, its relative change, and its relative rounding error."""
    previous = None
    for level in levels:
        value, rounding = formula.estimate(ladder.solution(level))
        if math.isnan(value):
            raise NoAnswerError("the expression is undefined here: it has 0/0, inf - inf or the like")
        if previous is not None:
            change = 0.0 if value == previous else abs(value - previous)
            relative = [float(x / abs(value)) if value != 0 else math.inf for x in (change, rounding)]
            if not sum(relative) <= tolerance and formula.is_negligible(abs(value) + change + rounding):
                yield 0.0, 0.0, 0.0
            else:
                yield value, relative[0], relative[1]
        previous = value


def _in_floats(ladder: Ladder, formula: Formula) -> Iterator[float | None]:
    """After each refinement, the value if it is settled. It ends once finer levels cannot help."""
    least = math.inf
    for value, change, rounding in _refinements(
        ladder, formula, KINKED_LEVELS if formula.kinked else FLOAT_LEVELS, formula.tolerance
    ):
        yield value if change + rounding <= formula.tolerance else None
        stalled = least < STALLED and change > least and not formula.two_stage
        if rounding > formula.tolerance or stalled:
            return
        least = min(least, change)


def _by_series(ladder: Ladder, formula: Formula) -> float | None:
    from symboot.engines.large_alpha import summed

    return summed(ladder.problem, formula.asked, ladder.exact(), formula.tolerance)


def _in_arb(ladder: Ladder, formula: Formula, digits: int, tolerance: float, levels: int) -> Any:
    """The value from quadratures built for this many digits, or None if they do not agree."""
    arithmetic = Multiprecision(64 * math.ceil((digits * BITS_PER_DIGIT + 50) / 64))
    finer = (Level(math.log(10) * (digits + 3) * 1.12**k, arithmetic) for k in range(levels))
    with ctx.workprec(arithmetic.bits):
        steps = _refinements(ladder, formula, track(finer, levels, f"solving to {digits} digits"), tolerance)
        return next((value for value, change, rounding in steps if change + rounding <= tolerance), None)


def _first(values: Iterable[Any]) -> Any:
    """The first that is not None; running out of nodes or of digits on the way is as good as finding none."""
    with contextlib.suppress(TooManyNodesError, NotConvergedError):
        return next((value for value in values if value is not None), None)
    return None


def float_value(ladder: Ladder, formula: Formula, use_series: bool) -> float:
    refinements = _in_floats(ladder, formula)
    try:
        value = next(refinements)
    except NotConvergedError:  # floats cannot hold a fit that is within a rounding of the teacher
        if formula.two_stage or not ladder.solution(FLOAT_LEVELS[0]).setting.has_noiseless_labels:
            raise
        value = _in_arb(ladder, formula, RESCUE_DIGITS[0], formula.tolerance, levels=2)
    if value is None:
        value = _first(itertools.islice(refinements, BEFORE_SERIES))
    if value is None and use_series:
        value = _by_series(ladder, formula)
    if value is None:
        value = _first(refinements)
    if value is None and not formula.two_stage:
        value = _first(
            _in_arb(ladder, formula, digits, formula.tolerance, levels=2) for digits in RESCUE_DIGITS
        )
    if value is None:
        raise NoAnswerError(
            f"{formula.asked} could not be resolved to a relative {formula.tolerance:.0e} here: it is zero,"
            " a difference that cancels, or too sharp for the quadrature. Try its terms alone, or `simulate`"
        )
    if value in (0, math.inf, -math.inf) or LEAST_FLOAT <= abs(float(value)) < math.inf:
        return float(value)
    if formula.is_negligible(abs(value)):
        return 0.0
    raise NoAnswerError("the value is outside the range of a float here; ask for `digits`")


def precise_value(ladder: Ladder, formula: Formula, digits: int) -> mpmath.mpf:
    if formula.two_stage:
        raise UnsupportedError("the residual bootstrap of this model is solved in floats only; drop `digits`")
    with contextlib.suppress(NotConvergedError):
        formula.estimate(ladder.solution(FLOAT_LEVELS[1]))  # the floats' solution is the start
    for spare in SPARE_DIGITS:
        value = _in_arb(ladder, formula, digits + spare, 10.0**-digits / 2, levels=3)
        if value is not None:
            return to_mpf(value, digits) if isinstance(value, arb) else mpmath.mpf(value)
    raise NoAnswerError(f"{formula.asked} could not be resolved to {digits} digits; ask for fewer")


def solved_values(
    problem: Problem, formulas: Sequence[sp.Expr], grid: Grid, digits: int | None, use_series: bool = True
) -> list[Any]:
    if digits is not None and digits > MAX_DIGITS:
        raise InputError(
            f"digits is limited to {MAX_DIGITS} for {problem}, where each one costs quadrature nodes"
        )
    compiled = [compiled_formula(problem, formula) for formula in formulas]
    columns = [np.empty(grid.size, dtype=float if digits is None else object) for _ in formulas]
    for index, ladder in enumerate(ladders(problem, grid)):
        with ladder.solving():
            for formula, column in zip(compiled, columns, strict=True):
                if digits is None:
                    column[index] = float_value(ladder, formula, use_series)
                else:
                    column[index] = precise_value(ladder, formula, digits)
    return columns
