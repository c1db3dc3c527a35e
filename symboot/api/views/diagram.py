"""A phase diagram: one quantity in colour over two parameters, with a contour where it crosses a level."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from symboot.api.views import figures
from symboot.api.views.axis import Axis
from symboot.support.remarks import remark

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Normalize

TAILS = 0.01  # the share of the values at each end that may run off the colours, as they do near a pole


def _colours(values: np.ndarray, level: float | None) -> tuple[Normalize, str]:
    """Blue below the level and red above it; logarithmic where the values span decades."""
    from matplotlib import colors

    low, high = np.quantile(values, [TAILS, 1 - TAILS])
    is_wide = low > 0 and high > 20 * low
    if level is None or not low < level < high:
        if high < 0 and low < 20 * high:
            return colors.SymLogNorm(-high, vmin=low, vmax=high), "viridis"
        return (colors.LogNorm if is_wide else colors.Normalize)(low, high), "viridis"
    if is_wide:
        reach = max(high / level, level / low)
        return colors.LogNorm(level / reach, level * reach), "RdBu_r"
    return colors.TwoSlopeNorm(level, low, high), "RdBu_r"


def _ticks(norm: Normalize) -> np.ndarray | None:
    """Each half of a bar that is centred on a level has a scale of its own."""
    from matplotlib import colors, ticker

    if not isinstance(norm, colors.TwoSlopeNorm):
        return None
    halves = itertools.pairwise(np.array([norm.vmin, norm.vcenter, norm.vmax], dtype=float))
    return np.unique([x for a, b in halves for x in ticker.MaxNLocator(3).tick_values(a, b) if a <= x <= b])


def draw_diagram(ax: Axes | None, axis: Axis, results: ArrayLike, name: str, title: str) -> Axes:
    assert axis.second is not None
    columns, rows = (np.argsort(each.values) for each in (axis, axis.second))
    x, y, level = axis.values[columns], axis.second.values[rows], axis.level
    values = np.ma.masked_invalid(axis.rows(results)[rows][:, columns])
    norm, palette = _colours(values.compressed() if values.count() else np.zeros(1), level)
    with figures.DRAWING:
        ax = figures.axes(ax)
        ax.set(xlabel=axis.label(), ylabel=axis.second.label(), xscale=axis.scale, yscale=axis.second.scale)
        mesh = ax.pcolormesh(
            axis.edges(), axis.second.edges(), values, norm=norm, cmap=palette, rasterized=True
        )
        ax.figure.colorbar(mesh, ax=ax, label=name, extend="both", ticks=_ticks(norm))
        if level is not None and values.min() < level < values.max():
            ax.clabel(ax.contour(x, y, values, [level], colors="black", linestyles="solid"), fmt="%g")
        elif level is not None:
            remark(
                f"the level {level:g} is not crossed: the values run from {values.min():g} to {values.max():g}"
            )
        ax.set_title(title, fontsize="medium")
    return ax
