"""A start for a fit that its solver misses: follow the solution down from a heavy penalty."""

import math
from collections.abc import Callable

import numpy as np

from symboot.errors import NoAnswerError
from symboot.theory.means.quadrature import Level, TooManyNodesError
from symboot.theory.means.setting import Setting, State, WeightNodes
from symboot.theory.one_fit import NotConvergedError, first_guess, solve_fit, state_of, unknowns_of

DEPTH = 16  # of the quadratures along the way, which only have to lead to a start
STRIDES = (0.01, 1.0, 3.0)  # in the log of the penalty: the least, the first and the longest
SHORTER, LONGER = 3, 1.5  # what a stride is divided by after a failure, and multiplied by after a success
MAX_STRIDES = 400
STEPS_IN_A_STRIDE = 12  # Newton's method needs no more unless the stride was too long


def follow(setting: Setting, solve: Callable[[Setting, np.ndarray | None], np.ndarray]) -> np.ndarray:
    """The solution reached from a penalty of size 1, in strides that adapt to the path.

    `solve` gets a start [unknown], except at first, in coordinates nearly linear in the log of the penalty.
    """
    least, stride, longest = STRIDES
    excess = max(-math.log(setting.strength), stride)
    last = solve(setting.with_penalty_times(math.exp(excess)), None)
    slope = 0 * last
    for _ in range(MAX_STRIDES):
        stride = min(stride, excess)
        try:
            reached = solve(setting.with_penalty_times(math.exp(excess - stride)), last + stride * slope)
        except TooManyNodesError:
            raise
        except (NoAnswerError, ZeroDivisionError, OverflowError):
            stride /= SHORTER
            if stride < least:
                break
            continue
        if stride == excess:
            return reached
        last, slope = reached, (reached - last) / stride
        excess, stride = excess - stride, min(LONGER * stride, longest)
    raise NotConvergedError


def followed_state(setting: Setting, weights: WeightNodes) -> State:
    level = Level(DEPTH, setting.arithmetic)

    def state(x: np.ndarray) -> State:
        return state_of(setting, [*np.exp(x[:3]), *x[3:]])

    def solve(at: Setting, start: np.ndarray | None) -> np.ndarray:
        if start is None:
            fit = solve_fit(at, weights, level, first_guess(at, weights), 1.0)
        else:
            fit = solve_fit(at, weights, level, state(start), 0.0, STEPS_IN_A_STRIDE)
        x = np.array(unknowns_of(at, fit.state))
        return np.append(np.log(x[:3]), x[3:])

    return state(follow(setting, solve))
