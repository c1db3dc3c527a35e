"""One point's solutions on ever finer levels, and the ladders of a sweep."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator

import numpy as np

from symboot.errors import NoAnswerError
from symboot.problem.grid import Grid
from symboot.problem.parameters import Point
from symboot.problem.problem import Problem
from symboot.support.progress import track
from symboot.theory.means.arithmetic import FLOATS
from symboot.theory.means.quadrature import Level
from symboot.theory.means.setting import Setting
from symboot.theory.solution import Solution, Starts

NEIGHBOUR = 0.7  # in logs: how near the last point of a sweep must be to serve as a start


class Ladder:
    """Each solution starts from the last one found."""

    def __init__(
        self, problem: Problem, floats: dict[str, float], exact: Callable[[], Point], starts: Starts
    ) -> None:
        self.problem, self.floats, self.exact, self._starts = problem, floats, exact, starts
        self._solutions: dict[Level, Solution] = {}

    def solution(self, level: Level) -> Solution:
        if level not in self._solutions:
            values = self.floats
            if level.arithmetic is not FLOATS:
                values = {name: level.arithmetic.number(x) for name, x in self.exact().items()}
            setting = Setting(self.problem, level.arithmetic, values, self.exact)
            self._solutions[level] = Solution(setting, level, self._starts)
        return self._solutions[level]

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


def ladders(problem: Problem, grid: Grid) -> Iterator[Ladder]:
    """One for each point; each starts from its predecessor's solution if that is near."""
    starts: Starts = {}
    previous: dict[str, float] = {}
    for index in track(range(grid.size), grid.size, "solving"):
        floats = grid.float_point(index)
        distance = max((_log_distance(x, floats[name]) for name, x in previous.items()), default=math.inf)
        kept = starts.items() if distance < NEIGHBOUR else ()
        starts = {key: (start, distance + 1e-9) for key, (start, _) in kept}
        yield Ladder(problem, floats, functools.cache(functools.partial(grid.exact_point, index)), starts)
        previous = floats


def _log_distance(x: float, y: float) -> float:
    return 0.0 if x == y else abs(math.log(x / y)) if x * y > 0 else math.inf
