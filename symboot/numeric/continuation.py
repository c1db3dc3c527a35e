"""A start for a fit that Newton's method misses: follow the solution down from a heavy penalty."""

import math

import numpy as np

from symboot.errors import NoAnswerError
from symboot.numeric.fixed_point import FixedPoint, NotConvergedError, first_guess
from symboot.numeric.quadrature import Level, TooManyNodesError
from symboot.numeric.setting import Setting, State, Weights

DEPTH = 16  # of the quadratures along the way, which only have to lead to a start
STRIDES = (0.01, 1.0, 3.0)  # in the log of the penalty: the least, the first and the longest
MAX_STRIDES = 400
STEPS_IN_A_STRIDE = 12  # Newton's method needs no more unless the stride was too long


def followed(setting: Setting, weights: Weights) -> State:
    """The state reached from a penalty of size 1, in strides that adapt to the path."""
    level, (least, stride, longest) = Level(DEPTH, setting.arithmetic), STRIDES
    excess = max(-math.log(setting.l2 + setting.l1), stride)
    heavy = setting.with_penalty_times(math.exp(excess))
    logs = np.log(FixedPoint(heavy, weights, level, first_guess(heavy, weights), 1.0).state)
    slope = 0 * logs
    for _ in range(MAX_STRIDES):
        stride = min(stride, excess)
        lighter = setting.with_penalty_times(math.exp(excess - stride))
        start = State(*np.exp(logs + stride * slope))
        try:
            state = FixedPoint(lighter, weights, level, start, 0.0, STEPS_IN_A_STRIDE).state
        except (NoAnswerError, ZeroDivisionError, OverflowError) as error:
            stride /= 3
            if stride >= least:
                continue
            if isinstance(error, TooManyNodesError):
                raise
            break
        if stride == excess:
            return state
        logs, slope = np.log(state), (np.log(state) - logs) / stride
        excess, stride = excess - stride, min(1.5 * stride, longest)
    raise NotConvergedError
