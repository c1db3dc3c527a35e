"""Numbers that can be trusted: refine until two quadratures agree on the expression that was asked for.

If rounding spoils a difference first, the large-α series takes over where it has converged, and Arb
elsewhere. What none of them reaches is refused.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from flint import arb, ctx

from symboot.arithmetic.balls import BITS_PER_DIGIT, to_ball, to_mpf
from symboot.arithmetic.bounded import Bounded
from symboot.arithmetic.tape import Tape
from symboot.errors import InputError, NoAnswerError, UnsupportedError
from symboot.numeric import solution
from symboot.numeric.arithmetic import FLOATS, Multiprecision
from symboot.numeric.quadrature import Level, TooManyNodesError
from symboot.numeric.setting import Setting
from symboot.numeric.solution import Solution, Starts
from symboot.problem.atoms import Bias2, Placeholder, atoms_in, resolve
from symboot.problem.grid import Grid
from symboot.problem.parameters import Point, substitute
from symboot.problem.problem import Problem
from symboot.problem.schemes import Source
from symboot.progress import track

FLOAT_LEVELS = tuple(Level(depth) for depth in (27, 34, 44, 58, 80, 120, 200))
KINKED_LEVELS = (Level(21), *FLOAT_LEVELS)  # seven digits are promised there, not nine
RESCUE_DIGITS = (24, 34)
MAX_DIGITS = 100
ROUNDINGS = 8  # what an atom is taken to have lost, beside what two levels reveal
NEGLIGIBLE = 1e-150
NEIGHBOUR = 0.7  # in logs: how near the last point of a sweep must be to serve as a start


class Formula:
    """A formula in the solver's atoms, with the relative error that it is promised."""

    def __init__(self, problem: Problem, formula: sp.Expr) -> None:
        self.asked = formula
        refits = [a for a in atoms_in(formula) if any(fit.source is not Source.TEACHER for fit in a.fits)]
        if refits and not problem.is_likelihood:
            raise UnsupportedError(
                f"{refits[0]} needs a loss that is a model of the labels and an l2 penalty, as in ridge,"
                f" logistic and poisson; for {problem}, try the pair bootstrap, subsampling or the jackknife"
            )
        resolved = resolve(
            formula, functools.partial(solution.supports, problem), f"the numbers of {problem}"
        )
        self.tape, atoms = Tape([resolved]), atoms_in(resolved)
        self.two_stage = any(fit.source is Source.PARENT_FIT for atom in atoms for fit in atom.fits)
        rough = (
            any(isinstance(atom, Bias2) for atom in atoms)
            or not problem.loss.smooth
            or problem.penalty.l1 != 0
        )
        self.levels = FLOAT_LEVELS if problem.loss.smooth and problem.penalty.l1 == 0 else KINKED_LEVELS
        self.tolerance = 5e-7 if self.two_stage else 5e-8 if rough else 8e-10

    def estimate(self, solved: Solution, exact: Callable[[], Point]) -> tuple[Any, float]:
        """The value, and a bound on what rounding in its atoms can do to it."""
        arithmetic, values = solved.level.arithmetic, solved.setting.values

        def leaf(expr: sp.Expr) -> Any:
            if not isinstance(expr, Placeholder):
                return (
                    values[expr.name]
                    if expr.is_Symbol
                    else arithmetic.number(substitute(expr, exact()) if expr.free_symbols else expr)
                )
            value = solved.value(expr.atom)
            return value if not abs(float(value)) < NEGLIGIBLE else 0.0

        leaves = list(map(leaf, self.tape.leaves))
        if arithmetic is not FLOATS:
            (ball,) = self.tape.run(
                [arb(x).mid() * arb(1, arithmetic.eps) if math.isfinite(x) else arb(x) for x in leaves]
            )
            if not all(map(math.isfinite, leaves)):
                return self.tape.run([Bounded(np.float64(x), 0.0) for x in leaves])[0].value, 0.0
            return ball.mid(), float(ball.rad())
        (result,) = self.tape.run([Bounded.rounded(np.float64(x), ROUNDINGS) for x in leaves])
        diverges = math.isinf(result.value) and any(map(math.isinf, leaves))
        return float(result.value), 0.0 if diverges or result.error < NEGLIGIBLE**1.9 else float(result.error)


_formula = functools.lru_cache(maxsize=512)(Formula)


class Ladder:
    """One point's solutions on ever finer levels, each started from the last."""

    def __init__(
        self, problem: Problem, floats: dict[str, float], exact: Callable[[], Point], starts: Starts
    ) -> None:
        self.problem, self.floats, self.exact, self.starts = problem, floats, exact, starts
        self._solutions: dict[Level, Solution] = {}

    def solution(self, level: Level) -> Solution:
        if level not in self._solutions:
            arithmetic = level.arithmetic
            values = (
                self.floats
                if arithmetic is FLOATS
                else {k: to_ball(x).mid() for k, x in self.exact().items()}
            )
            self._solutions[level] = Solution(
                Setting(self.problem, arithmetic, values, self.exact), level, self.starts
            )
        return self._solutions[level]

    def _refinements(self, formula: Formula, levels: Sequence[Level]) -> Iterator[tuple[Any, float, float]]:
        """From the second level on: the value, its relative change, and its relative rounding error."""
        previous = None
        for level in levels:
            value, rounding = formula.estimate(self.solution(level), self.exact)
            if math.isnan(value):
                raise NoAnswerError("the expression is undefined here: it has 0/0, inf - inf or the like")
            if previous is not None:
                size = max(abs(float(value)), 1e-300)
                yield (
                    value,
                    0.0 if value == previous else abs(float(value - previous)) / size,
                    rounding / size,
                )
            previous = value

    def float_value(self, formula: Formula, series: Callable[[Formula, Point], float | None]) -> float:
        best, tried_series, levels = math.inf, False, self._refinements(formula, formula.levels)
        try:
            for value, change, rounding in levels:
                if change + rounding <= formula.tolerance:
                    return float(value)
                if not tried_series and (found := series(formula, self.exact())) is not None:
                    return found
                # Once finer rules stop helping, what is left is rounding.
                if rounding > formula.tolerance or (
                    change > best / 2 and not formula.two_stage and best < 1e-5
                ):
                    break
                best, tried_series = min(best, change), True
        except TooManyNodesError:
            if not tried_series and best == math.inf:
                raise
        for digits in () if formula.two_stage else RESCUE_DIGITS:
            try:
                return float(self._precise(formula, digits, formula.tolerance, attempts=2))
            except TooManyNodesError:
                break
            except _Unresolved:
                continue
        raise NoAnswerError(
            f"{formula.asked} could not be resolved to a relative {formula.tolerance:.0e} here: it is zero, or a"
            " difference that cancels. Evaluate its terms separately, or try `series`"
        )

    def _precise(self, formula: Formula, digits: int, tolerance: float, attempts: int) -> Any:
        arithmetic = Multiprecision(64 * math.ceil((digits * BITS_PER_DIGIT + 50) / 64))
        depths = (math.log(10) * (digits + 3) * 1.12**k for k in range(attempts))
        with ctx.workprec(arithmetic.bits):
            for value, change, rounding in self._refinements(formula, [Level(d, arithmetic) for d in depths]):
                if change + rounding <= tolerance:
                    return value
        raise _Unresolved(f"{formula.asked} could not be resolved to the digits asked for; ask for fewer")

    def precise_value(self, formula: Formula, digits: int) -> mpmath.mpf:
        if formula.two_stage:
            raise UnsupportedError(
                "the residual bootstrap of this model is solved in floats only; drop `digits`"
            )
        formula.estimate(self.solution(FLOAT_LEVELS[1]), self.exact)  # the floats' solution is the start
        for extra in (0, 10, 25):
            try:
                value = self._precise(formula, digits + extra, 10.0**-digits / 2, attempts=3)
                return to_mpf(value, digits) if isinstance(value, arb) else mpmath.mpf(value)
            except _Unresolved:
                if extra == 25:
                    raise
        raise AssertionError


class _Unresolved(NoAnswerError):
    pass


def ladders(problem: Problem, grid: Grid) -> Iterator[Ladder]:
    """One for each point; each starts from its predecessor's solution if that is near."""
    starts: Starts = {}
    previous: dict[str, float] = {}
    for index in track(range(grid.size), grid.size, "solving"):
        floats = grid.float_point(index)
        ratios = (
            abs(math.log((x + 1e-300) / (previous[name] + 1e-300)))
            for name, x in floats.items()
            if x >= 0 and previous
        )
        distance = max(ratios, default=math.inf)
        starts = (
            {key: (start, distance + 1e-9) for key, (start, _) in starts.items()}
            if distance < NEIGHBOUR
            else {}
        )
        yield Ladder(problem, floats, functools.cache(functools.partial(grid.exact_point, index)), starts)
        previous = floats


def values_on(
    problem: Problem, formulas: Sequence[sp.Expr], grid: Grid, digits: int | None, use_series: bool = True
) -> list[Any]:
    if digits is not None and digits > MAX_DIGITS:
        raise InputError(
            f"digits is limited to {MAX_DIGITS} for {problem}, where each one costs quadrature nodes"
        )
    compiled = [_formula(problem, formula) for formula in formulas]
    columns = [np.empty(grid.size, dtype=float if digits is None else object) for _ in formulas]

    def series(formula: Formula, point: Point) -> float | None:
        from symboot.numeric.large_alpha import summed

        return summed(problem, formula.asked, point, formula.tolerance) if use_series else None

    for index, ladder in enumerate(ladders(problem, grid)):
        with explained(ladder):
            for formula, column in zip(compiled, columns, strict=True):
                column[index] = (
                    ladder.float_value(formula, series)
                    if digits is None
                    else ladder.precise_value(formula, digits)
                )
    return columns


@contextlib.contextmanager
def explained(ladder: Ladder) -> Iterator[None]:
    """Solve quietly, since overflow in a far tail is harmless, and say at which point anything fails."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (NoAnswerError, ZeroDivisionError, OverflowError) as error:
        where = ", ".join(f"{name} = {x:g}" for name, x in ladder.floats.items())
        why = error if isinstance(error, NoAnswerError) else "the equations overflow or degenerate"
        raise NoAnswerError(f"{why} (at {where})") from None
