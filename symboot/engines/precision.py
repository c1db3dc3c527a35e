"""Numbers that can be trusted: refine until two quadratures agree on the expression that was asked for.

If rounding spoils a difference first, the large-α series takes over where it has converged, and Arb
elsewhere. What none of them reaches is refused.
"""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import mpmath
import numpy as np
import sympy as sp
from flint import arb, ctx
from numpy.typing import NDArray

from symboot.algebra.balls import BITS_PER_DIGIT, to_mpf
from symboot.algebra.reals import Real
from symboot.engines import batches, vanishing
from symboot.engines.formula import FLOAT_LEVELS, LEAST_FLOAT, ROUGH, Formula, compiled_formula, magnitude
from symboot.engines.ladder import Ladder, ladders
from symboot.errors import InputError, NoAnswerError, UnsupportedError
from symboot.problem.grid import Failures, Grid, left_blank
from symboot.problem.problem import Problem
from symboot.problem.rules import Rules
from symboot.support.progress import track
from symboot.theory.existence import NoFitError
from symboot.theory.means.arithmetic import Multiprecision
from symboot.theory.means.quadrature import Level, TooManyNodesError
from symboot.theory.one_fit import NotConvergedError

STALLED = 1e-5  # a change below this that a finer level does not lessen is rounding
# What longer steps may save a derivative in rounding, and the refinement from which they grow no longer.
LONGER_STEPS, LAST_STEP = 1000, 3
NEARLY_NOISE = 0.1  # of the tolerance: with more rounding at its longest step, a slope has no sign
BEFORE_SERIES = 2  # further refinements, which are cheaper than a series of high order
SERIES_FIRST = 5e4  # but not for a second fit beyond this α
RESCUE_DIGITS = (24, 34)  # in Arb, for a float: a difference may cancel 15 of them, and then 25
SPARE_DIGITS = (0, 10, 25)  # the same, for a value whose digits were asked for
GUARD_DIGITS, GUARD_BITS = 3, 50  # for what the sums over nodes and the solver lose
NEXT_LEVEL = 1.12  # in Arb: deep levels are dear, and an eighth more depth already gains several digits
MAX_DIGITS = 100  # the nodes grow as the square of the digits or faster


def _refinements(
    ladder: Ladder, formula: Formula, levels: Iterable[Level], tolerance: float
) -> Iterator[tuple[Real, float, float]]:
    """On each level that has coarser ones to go by: the value, its relative change and rounding error."""
    earlier: list[Real] = []
    for level in levels:
        solved = ladder.solution(level)
        value, rounding = formula.estimate(ladder, level)
        if math.isnan(value):
            raise NoAnswerError("the expression is undefined here: it has 0/0, inf - inf or the like")
        if len(earlier) >= solved.witnesses:
            change = max(0.0 if value == x else magnitude(value - x) for x in earlier[-solved.witnesses :])
            slack = formula.slack(ladder, level)
            size = magnitude(value) + slack
            relative = [float(x / size) if size != 0 else math.inf for x in (change, rounding)]
            if not sum(relative) <= tolerance and formula.is_negligible(magnitude(value) + change + rounding):
                yield 0.0, 0.0, 0.0
            else:  # below the error that is allowed it, a value has not even a sign
                yield 0.0 if magnitude(value) < tolerance * slack else value, relative[0], relative[1]
        earlier.append(value)


def _in_floats(ladder: Ladder, formula: Formula) -> Iterator[Real | None]:
    """After each refinement, the value if it is settled. It ends once finer levels cannot help."""
    least = math.inf
    steps = _refinements(ladder, formula, formula.promise.levels, formula.tolerance)
    for count, (value, change, rounding) in enumerate(steps):
        yield value if change + rounding <= formula.tolerance else None
        stalled = (
            count > 1 and least < STALLED and change > least and not (formula.has_second_fit or formula.order)
        )
        # A finer level also gives a derivative a longer step, and so less rounding.
        hope: float = LONGER_STEPS if formula.order and count < LAST_STEP else 1
        if formula.order and formula.tolerance == ROUGH and count >= LAST_STEP - 1:
            hope = NEARLY_NOISE
        if rounding > hope * formula.tolerance or stalled:
            return
        least = min(least, change)


def _by_series(ladder: Ladder, formula: Formula) -> float | None:
    from symboot.engines.large_alpha import summed  # the series are slow to import, and seldom needed

    return summed(ladder.problem, formula.asked, ladder.exact(), formula.tolerance)


def _in_arb(ladder: Ladder, formula: Formula, digits: int, tolerance: float, levels: int) -> Real | None:
    """The value from quadratures built for this many digits, or None if they do not agree."""
    arithmetic = Multiprecision(64 * math.ceil((digits * BITS_PER_DIGIT + GUARD_BITS) / 64))
    finer = (Level(math.log(10) * (digits + GUARD_DIGITS) * NEXT_LEVEL**k, arithmetic) for k in range(levels))
    with ctx.workprec(arithmetic.bits):
        steps = _refinements(ladder, formula, track(finer, levels, f"solving to {digits} digits"), tolerance)
        return next((value for value, change, rounding in steps if change + rounding <= tolerance), None)


def _first(values: Iterable[Real | None]) -> Real | None:
    """The first that is not None; running out of nodes or of digits on the way is as good as finding none."""
    with contextlib.suppress(TooManyNodesError, NotConvergedError):
        return next((value for value in values if value is not None), None)
    return None


def float_value(ladder: Ladder, formula: Formula, use_series: bool) -> float:
    refinements = _in_floats(ladder, formula)
    try:
        value = next(refinements)
    except NotConvergedError:  # floats cannot hold a fit that is within a rounding of the teacher
        if formula.has_second_fit or not ladder.solution(FLOAT_LEVELS[0]).setting.has_noiseless_labels:
            raise
        value = _in_arb(ladder, formula, RESCUE_DIGITS[0], formula.tolerance, levels=2)
    if value is None and not (formula.has_second_fit and ladder.floats.get("alpha", 0) > SERIES_FIRST):
        value = _first(itertools.islice(refinements, BEFORE_SERIES))
    if value is None and use_series:
        value = _by_series(ladder, formula)
    if value is None:
        value = _first(refinements)
    if value is None and not formula.has_second_fit and formula.tolerance < ROUGH:
        value = _first(
            _in_arb(ladder, formula, digits, formula.tolerance, levels=2) for digits in RESCUE_DIGITS
        )
    if value is None:
        advice = "; if a rule jumps or bends, list each such u in `breaks`" * isinstance(
            ladder.problem.second, Rules
        )
        raise NoAnswerError(
            f"{formula.asked} could not be resolved to a relative {formula.tolerance:.0e} here: it is zero,"
            " a difference that cancels, or too sharp for the quadrature. Try its terms alone, or `simulate`"
            + advice
        )
    if value in (0, math.inf, -math.inf) or LEAST_FLOAT <= abs(float(value)) < math.inf:
        return float(value)
    if formula.is_negligible(magnitude(value)):
        return 0.0
    raise NoAnswerError("the value is outside the range of a float here; ask for `digits`")


def _value_or_limit(ladder: Ladder, formula: Formula, use_series: bool) -> float:
    def solve(there: Ladder, moved: sp.Expr) -> float:
        return _value_or_limit(
            there, compiled_formula(there.problem, moved, formula.tolerance == ROUGH), use_series
        )

    if vanishing.sees_zero("rho", ladder, formula.asked):
        return vanishing.limit("rho", ladder, formula.asked, solve, formula.tolerance)
    try:
        return float_value(ladder, formula, use_series)
    except NoFitError as error:
        problem = ladder.problem
        if problem.second or formula.has_second_fit or not vanishing.sees_zero("lam", ladder, formula.asked):
            raise
        return vanishing.without_penalty(ladder, formula.asked, solve, formula.tolerance, error)


def precise_value(ladder: Ladder, formula: Formula, digits: int) -> mpmath.mpf:
    if formula.has_second_fit:
        what = ladder.problem if ladder.problem.second else "the residual bootstrap of this model"
        raise UnsupportedError(f"{what} is solved in floats only; drop `digits`")
    if vanishing.sees_zero("rho", ladder, formula.asked):
        raise UnsupportedError(
            f"for {ladder.problem}, rho = 0 is a limit that is taken in floats; drop `digits`"
        )
    with contextlib.suppress(NotConvergedError):
        formula.estimate(ladder, FLOAT_LEVELS[1])  # the floats' solution is the start
    for spare in SPARE_DIGITS:
        depth = math.ceil(digits * (1 + formula.order / 2)) + spare  # a finite difference loses a share
        value = _in_arb(ladder, formula, depth, 10.0**-digits / 2, levels=3)
        if value is not None:
            return to_mpf(value, digits) if isinstance(value, arb) else mpmath.mpf(value)
    raise NoAnswerError(f"{formula.asked} could not be resolved to {digits} digits; ask for fewer")


def solved_values(
    problem: Problem,
    formulas: Sequence[sp.Expr],
    grid: Grid,
    digits: int | None,
    failures: Failures = None,
    is_rough: bool = False,
    use_series: bool = True,
) -> list[NDArray[np.float64 | np.object_]]:
    """For each formula its values, of shape (grid.size,): floats, or with `digits` mpmath numbers."""
    if digits is not None and digits > MAX_DIGITS:
        raise InputError(
            f"digits is limited to {MAX_DIGITS} for {problem}, where each one costs quadrature nodes"
        )
    compiled = [compiled_formula(problem, formula, is_rough) for formula in formulas]
    columns = [np.full(grid.size, math.nan, dtype=float if digits is None else object) for _ in formulas]
    if digits is None and grid.size >= batches.FEWEST:
        batches.fill(problem, formulas, grid, columns, is_rough)
    is_open = np.isnan(np.array(columns, dtype=float))
    points = np.flatnonzero(is_open.any(axis=0)).tolist()
    for index, ladder in zip(
        track(points, len(points), "solving"), ladders(problem, grid, points), strict=True
    ):
        for formula, column in itertools.compress(zip(compiled, columns, strict=True), is_open[:, index]):
            with left_blank(column, index, failures), ladder.solving():
                if digits is None:
                    column[index] = _value_or_limit(ladder, formula, use_series)
                else:
                    column[index] = precise_value(ladder, formula, digits)
    return columns
