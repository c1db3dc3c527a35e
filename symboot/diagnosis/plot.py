"""Coefficients with their intervals, one above another."""

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from symboot.api.views.plotting import COLOURS
from symboot.fitting.losses import Array
from symboot.support.lines import one_line

MOST_NAMES, LONGEST_NAME = 60, 40
ROW_INCHES = 0.2


def figure_size(count: int) -> tuple[float, float]:
    return 6.0, 1.5 + ROW_INCHES * min(count, MOST_NAMES)


def draw(ax: Axes | None, names: list[str], values: Array, low: Array, high: Array, label: str) -> Axes:
    """A coefficient without an interval is a cross."""
    ax = ax or pyplot.subplots(figsize=figure_size(len(names)), layout="constrained")[1]
    rows, known = np.arange(len(names)), np.isfinite(low)
    ax.axvline(0, color="grey", linewidth=0.8)
    ax.hlines(rows[known], low[known], high[known], color=COLOURS[0])
    ax.plot(values[known], rows[known], "o", color=COLOURS[0], markersize=3.5)
    ax.plot(values[~known], rows[~known], "x", color=COLOURS[1])
    if len(names) <= MOST_NAMES:
        shown = [name if len(name) <= LONGEST_NAME else name[:LONGEST_NAME] + "…" for name in names]
        ax.set_yticks(rows, list(map(one_line, shown)), parse_math=False)
    else:
        ax.set_ylabel("column")
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.set_xlabel(label)
    ax.grid(axis="x", alpha=0.25)
    return ax
