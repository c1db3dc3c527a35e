"""The numbers that equations are solved in: floats, or Arb numbers used as multiprecision floats.

In a *batch*, one `Real` is an array of floats with an entry for each point, and any other array has the points as
its first axis. The same equations then solve all the points in step, and each decision goes by the worst of them.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from flint import arb
from numpy.typing import NDArray

Real: TypeAlias = float | arb
Reals: TypeAlias = NDArray[Any]
"""An array of `Real`, of dtype float or object. NumPy's stubs have no arithmetic for a union of the two."""
Indices: TypeAlias = NDArray[np.intp]


def most(x: Real | Reals) -> float:
    return float(x.max() if isinstance(x, np.ndarray) else x)


def least(x: Real | Reals) -> float:
    return float(x.min() if isinstance(x, np.ndarray) else x)


def longest(x: Real | Reals) -> float:
    return float(abs(x).max()) if isinstance(x, np.ndarray) else math.fabs(x)


def rounded(x: Real | Reals) -> Any:
    """A float, or one for each point of a batch."""
    return x if isinstance(x, np.ndarray) else float(x)


def lesser(x: Any, y: Any) -> Any:
    return np.minimum(x, y) if isinstance(x, np.ndarray) or isinstance(y, np.ndarray) else min(x, y)


def greater(x: Any, y: Any) -> Any:
    return -lesser(-x, -y)


def column(x: Real) -> Any:
    """Ready to meet an array with one more axis."""
    return x[..., None] if isinstance(x, np.ndarray) else x


class Arithmetic:
    """What a solver needs of its numbers beside + − × /. These are floats; a subclass may give Arb's."""

    @property
    def eps(self) -> float:
        return 2.0**-52

    def number(self, value: Real) -> Real:
        return float(value)

    exp: Callable[[Real], Real] = staticmethod(math.exp)
    log: Callable[[Real], Real] = staticmethod(math.log)
    log1p: Callable[[Real], Real] = staticmethod(math.log1p)


class Batches(Arithmetic):
    exp: Callable[[Any], Any] = staticmethod(np.exp)
    log: Callable[[Any], Any] = staticmethod(np.log)
    log1p: Callable[[Any], Any] = staticmethod(np.log1p)

    def number(self, value: Real) -> Real:
        return value
