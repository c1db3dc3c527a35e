"""Finding a second fit: Anderson's iteration on quadratures that follow it, or else a path from a heavy penalty."""

import functools
import math

import numpy as np

from symboot.errors import NoAnswerError
from symboot.problem.rules import Rules
from symboot.solvers.anderson import Anderson
from symboot.theory.continuation import follow
from symboot.theory.means.quadrature import Level
from symboot.theory.means.setting import Setting, State
from symboot.theory.one_fit import FixedPoint, NotConvergedError
from symboot.theory.second_fit import Second, SecondFitMap

ROUGH = Level(7)  # three digits: enough to tell which quadrature the solution needs
ON_A_PATH = Level(12)  # five digits, so that a path's next point can be extrapolated
FINEST = 3e-14  # the least step that rounding lets the iteration settle to
MOST_RUNS, STEPS_IN_A_RUN = 12, 30  # short runs, since a quadrature suits only states near its own
RUNS_FROM_A_GUESS = 4  # after these, following the penalty down is the quicker way
SAME_QUADRATURE = 0.2  # the relative change in the fit's noise that one quadrature still serves
LARGEST_LOG = 200  # of v, in an extrapolated step, so that its square is still a float
STEP_SHARE = (
    0.1  # of a level's accuracy: the iteration ends well within it, so that the quadrature's error leads
)


def _first_guess(first: State) -> Second:
    """Half of the first fit's noise is taken to carry over."""
    return Second(first.a, 0.5, first.v / 2, 0.8 * first.s, first.v, first.b)


def _from_path(x: np.ndarray) -> Second:
    """On a path, a fit is held as its shape, the logs of its size and its give, and its intercept: shape (7,)."""
    a, b, chi, s = x[:4] * math.exp(x[4])
    return Second(a, b, chi, abs(s), math.exp(x[5]), x[6] * (1 + math.exp(x[4])))


class SecondFitSolver:
    """Solves on one level after another, each starting from the last. The first fit saw the share `initial`."""

    def __init__(self, rules: Rules, initial: float) -> None:
        self.rules, self.initial, self._anderson = rules, initial, Anderson()
        self.second: Second | None = None

    def solve(self, setting: Setting, level: Level, fit: FixedPoint) -> Second:
        self._fit, first, settled = fit, fit.state, True
        if self.second is None:
            self.second = _first_guess(first)
            settled = self._settle(setting, ROUGH, first, RUNS_FROM_A_GUESS) or setting.is_unpenalised
        if not (settled and self._settle(setting, level, first, MOST_RUNS)):
            if setting.is_unpenalised:
                raise NoAnswerError(
                    "the second fit was not found; at lam = 0 it may not exist, so set lam > 0"
                )
            self.second = _from_path(follow(setting, functools.partial(self._stride, first)))
            if not self._settle(setting, level, first, MOST_RUNS):
                raise NotConvergedError
        return self.second

    def _stride(self, first: State, setting: Setting, start: np.ndarray | None) -> np.ndarray:
        """Only the second fit's penalty moves along the path."""
        self.second, self._anderson = _first_guess(first) if start is None else _from_path(start), Anderson()
        if not self._settle(setting, ON_A_PATH, first, RUNS_FROM_A_GUESS if start is None else 2):
            raise NotConvergedError
        *shape, v, intercept = self.second
        norm = self.second.noise(first)
        return np.array([*np.divide(shape, norm), math.log(norm), math.log(v), intercept / (1 + norm)])

    def _settle(self, setting: Setting, level: Level, first: State, runs: int) -> bool:
        """Iterate in short runs, each on a quadrature built for where the last one ended."""
        for _ in range(runs):
            assert self.second is not None
            near = self.second
            self.second, converged = self._run(setting, level, first, near)
            if converged and abs(self.second.noise(first) / near.noise(first) - 1) < SAME_QUADRATURE:
                return True
        return False

    def _run(self, setting: Setting, level: Level, first: State, near: Second) -> tuple[Second, bool]:
        self.map = SecondFitMap(setting, level, self._fit, self.rules, self.initial, near)
        noise = near.noise(first)
        norm = math.hypot(near.a * setting.rho**0.5, noise)

        count = 5 + setting.problem.intercept

        def unpacked(x: np.ndarray) -> Second:  # x has shape (count,)
            a, b, chi, s2, log_v, *intercept = x.tolist()
            return Second(a, b, chi, math.sqrt(max(s2, 0)), math.exp(min(log_v, LARGEST_LOG)), *intercept)

        def packed(second: Second) -> np.ndarray:
            a, b, chi, s, v, intercept = second
            return np.array([a, b, chi, s**2, math.log(v), intercept][:count])

        scale = np.array(
            [norm / setting.rho**0.5, noise / first.s, first.v * noise / first.s, 2 * noise**2, 1.0, norm]
        )[:count]
        tolerance = max(level.accuracy * (1 if level is ROUGH else STEP_SHARE), FINEST)
        x, converged = self._anderson.solve(
            lambda x: packed(self.map.image(unpacked(x))), packed(near), scale, tolerance, STEPS_IN_A_RUN
        )
        return unpacked(x), converged
