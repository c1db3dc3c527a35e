"""The numbers that equations are solved in: floats, or Arb numbers used as multiprecision floats."""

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
