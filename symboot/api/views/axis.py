"""The parameters that vary in a plot."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from symboot.errors import InputError
from symboot.language.tokens import canonical_name
from symboot.language.values import numeric
from symboot.problem.grid import spaced
from symboot.problem.parameters import Parameter
from symboot.support import display

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CURVE_POINTS = 120
MOST_CURVES = 12


@dataclass(frozen=True)
class Axis:
    """The horizontal one. A second parameter gives a curve for each of its values, or else a phase diagram."""

    name: str
    values: np.ndarray
    limit: str | None = None
    """Where the series that are drawn along it are taken."""
    second: Axis | None = None
    is_first: bool = False
    """Whether it comes before the second in the shape of the grid."""
    level: float | None = None
    """Of a phase diagram's contour."""

    @staticmethod
    def ranged(parameters: Mapping[str, Any]) -> list[str]:
        return [name for name, value in parameters.items() if not isinstance(value, str) and np.ndim(value)]

    @classmethod
    def among(
        cls, parameters: Mapping[str, Any], points: int, log: bool = True, level: float | None = None
    ) -> Axis:
        """Of the parameters that are given as a tuple (from, to), or as an array."""
        axes = []
        for name in cls.ranged(parameters):
            values = np.ravel(numeric(name, parameters[name], ())).astype(float)
            if isinstance(parameters[name], tuple) and len(values) == 2:
                values = spaced(values[0], values[1], points, log and values.min() > 0)
            axes.append(cls(name, values))
        if len(axes) not in (1, 2):
            raise InputError(
                "a plot needs one or two parameters to vary, as in alpha=(0.1, 100), or by --sweep"
            )
        counts = [len(axis.values) for axis in axes]
        if level is not None and (len(axes) == 1 or min(counts) == 1):
            raise InputError("a level is for a phase diagram, which needs two parameters to vary")
        if len(axes) == 1:
            return axes[0]
        if level is None and counts[0] < counts[1] and counts[0] <= MOST_CURVES:
            return replace(axes[1], second=axes[0])
        return replace(axes[0], second=axes[1], is_first=True, level=level)

    @property
    def is_diagram(self) -> bool:
        return self.second is not None and (self.level is not None or len(self.second.values) > MOST_CURVES)

    def placed(self, parameters: Mapping[str, Any], values: ArrayLike | None = None) -> dict[str, Any]:
        """The parameters of the whole grid, with these `values` along this axis instead of its own."""
        along = np.ravel(self.values if values is None else values)
        if self.second is None:
            return {**parameters, self.name: along}
        both = {self.name: along, self.second.name: self.second.values}
        slow = self.name if self.is_first else self.second.name
        return {**parameters, **both, slow: both[slow][:, None]}

    def rows(self, results: ArrayLike) -> np.ndarray:
        """Results on such a grid, in a row for each value of the second parameter."""
        count = 1 if self.second is None else len(self.second.values)
        return np.reshape(results, (-1, count)).T if self.is_first else np.reshape(results, (count, -1))

    def towards(self, limit: str | None) -> Axis:
        return replace(self, limit=limit)

    def refined(self) -> Axis:
        """The same span, in enough points for a smooth curve."""
        return replace(
            self, values=spaced(self.values.min(), self.values.max(), CURVE_POINTS, self.is_logarithmic)
        )

    @property
    def is_logarithmic(self) -> bool:
        steps = np.diff(np.sort(self.values))
        return bool(self.values.min() > 0 and steps.size and np.ptp(steps) > 0.01 * abs(steps).max())

    @property
    def scale(self) -> str:
        return "log" if self.is_logarithmic else "linear"

    def edges(self) -> np.ndarray:
        """Of a cell around each value, in increasing order."""
        x = np.sort(self.values)
        return np.array(
            [x[0], *(np.sqrt(x[:-1] * x[1:]) if self.is_logarithmic else (x[:-1] + x[1:]) / 2), x[-1]]
        )

    def draw(self, ax: Axes, curve: ArrayLike, **look: Any) -> None:
        order = np.argsort(self.values)
        y = np.ravel(curve)[order]
        has_value = np.pad(np.isfinite(y), 1)
        if (alone := has_value[1:-1] & ~has_value[:-2] & ~has_value[2:]).any():  # no line would show them
            look |= {"marker": ".", "markevery": alone.tolist()}
        ax.plot(self.values[order], y, **look)

    def label(self) -> str:
        name = canonical_name(self.name)
        return r"$\alpha = n/d$" if name == "alpha" else f"${display.latex(Parameter(name))}$"
