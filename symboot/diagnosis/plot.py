"""Coefficients with their intervals, one above another."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from symboot.api.views import figures
from symboot.fitting.losses import Array
from symboot.support.lines import one_line

if TYPE_CHECKING:  # Matplotlib is slow to import
    from matplotlib.axes import Axes

MOST_NAMES, LONGEST_NAME = 60, 40
ROW_INCHES, MARGIN_INCHES = 0.2, 1.5


def height(count: int) -> float:
    return MARGIN_INCHES + ROW_INCHES * min(count, MOST_NAMES)


def draw(given: Axes | None, names: list[str], values: Array, low: Array, high: Array, level: float) -> Axes:
    """A coefficient without an interval is a cross."""
    rows, known, (blue, red, *_) = np.arange(len(names)), np.isfinite(low), figures.COLOURS
    with figures.DRAWING:
        ax = figures.axes(given)
        if given is None:
            ax.figure.set(figheight=height(len(names)))
        ax.axvline(0, color="grey", linewidth=0.8)
        ax.hlines(rows[known], low[known], high[known], color=blue)
        ax.plot(values[known], rows[known], "o", color=blue, markersize=3.5)
        ax.plot(values[~known], rows[~known], "x", color=red)
        if len(names) <= MOST_NAMES:
            shown = [name if len(name) <= LONGEST_NAME else name[:LONGEST_NAME] + "…" for name in names]
            ax.set_yticks(rows, list(map(one_line, shown)), parse_math=False)
        else:
            ax.set_ylabel("column")
        ax.set_ylim(len(names) - 0.5, -0.5)
        ax.set_xlabel(f"coefficient, with its {100 * level:g}% interval")
        ax.grid(axis="x", alpha=0.25)
    return ax
