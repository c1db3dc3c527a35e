"""One point's solutions on ever finer levels, and the ladders of a sweep."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import sympy as sp

from symboot.errors import NoAnswerError
from symboot.problem.grid import Floats, Grid
from symboot.problem.parameters import Point
from symboot.problem.problem import Problem
from symboot.theory.bounds import BoundedSolution
from symboot.theory.means.arithmetic import FLOATS
from symboot.theory.means.quadrature import Level
from symboot.theory.means.setting import Setting
from symboot.theory.solution import Starts
from symboot.theory.two_stage import TwoStageFits, TwoStageSolution

NEIGHBOUR = 0.7  # in logs: how near the last point of a sweep must be to serve as a start
ELSEWHERE = 1e-9  # the least distance between two points, since 0 says that a start is this point's own
BELOW_A_SECOND_FIT = Level(34)  # single fits are cheap, so they are solved once, as finely as floats allow


class Ladder:
    """Each solution starts from the last one found.

    In a batch, each point has its own `units` of some parameters, and `floats` and `exact` are in those.
    """

    def __init__(
        self,
        problem: Problem,
        floats: dict[str, float],
        exact: Callable[[], Point],
        starts: Starts,
        units: Mapping[str, Floats] | None = None,
    ) -> None:
        self.problem, self.floats, self.exact, self._starts = problem, floats, exact, starts
        self.units = units or {}
        self._solutions: dict[Level, BoundedSolution | TwoStageSolution] = {}
        self._two_stages: TwoStageFits | None = None
        self._others: dict[frozenset[tuple[str, sp.Expr]], Ladder] = {}

    def solution(self, level: Level) -> BoundedSolution | TwoStageSolution:
        if level not in self._solutions:
            if (second := self.problem.second) is None:
                self._solutions[level] = self._single_fits(level)
            else:
                self._two_stages = self._two_stages or TwoStageFits(
                    self._single_fits(BELOW_A_SECOND_FIT), second
                )
                self._solutions[level] = TwoStageSolution(self._two_stages, level)
        return self._solutions[level]

    def _single_fits(self, level: Level) -> BoundedSolution:
        values: Mapping[str, Any] = self.floats | {
            name: self.floats[name] * x for name, x in self.units.items()
        }
        if level.arithmetic is not FLOATS:
            values = {name: level.arithmetic.number(x) for name, x in self.exact().items()}
        return BoundedSolution(
            Setting(self.problem, level.arithmetic, values, self.exact), level, self._starts
        )

    @contextlib.contextmanager
    def moved(self, values: Point) -> Iterator["Ladder"]:
        """The ladder of the point with these values instead. If that is near, each gives the other its starts."""
        floats = self.floats | {name: float(x) for name, x in values.items()}
        distance, key = _distance(self.floats, floats), frozenset(values.items())
        if key not in self._others:
            exact = functools.cache(lambda: {**self.exact(), **values})
            self._others[key] = Ladder(
                self.problem, floats, exact, _carried(self._starts, distance), self.units
            )
        yield self._others[key]
        found = _carried(self._others[key]._starts, distance)
        own = {fit: start for fit, start in self._starts.fits.items() if start[1] == 0}
        self._starts.fits |= found.fits | own
        self._starts.residual_bootstrap = self._starts.residual_bootstrap or found.residual_bootstrap

    @contextlib.contextmanager
    def solving(self) -> Iterator[None]:
        """Solve quietly, since overflow in a far tail is harmless, and say at which point anything fails."""
        try:
            with np.errstate(all="ignore"):
                yield
        except (NoAnswerError, ZeroDivisionError, OverflowError) as error:
            where = ", ".join(f"{name} = {x:g}" for name, x in self.floats.items())
            why = error if isinstance(error, NoAnswerError) else "the equations overflow or degenerate"
            raise NoAnswerError(f"{why} (at {where})") from None


def ladders(problem: Problem, grid: Grid, indices: Iterable[int]) -> Iterator[Ladder]:
    """One for each of these points; each starts from its predecessor's solution if that is near."""
    starts = Starts()
    previous: dict[str, float] = {}
    for index in indices:
        floats = grid.float_point(index)
        starts = _carried(starts, _distance(previous, floats))
        yield Ladder(problem, floats, functools.cache(functools.partial(grid.exact_point, index)), starts)
        previous = floats


def _carried(starts: Starts, distance: float) -> Starts:
    return starts.moved(distance + ELSEWHERE) if distance < NEIGHBOUR else Starts()


def _distance(one: Mapping[str, float], other: Mapping[str, float]) -> float:
    return max((_log_distance(one.get(name, math.nan), x) for name, x in other.items()), default=math.inf)


def _log_distance(x: float, y: float) -> float:
    return 0.0 if x == y else abs(math.log(x / y)) if x * y > 0 else math.inf
