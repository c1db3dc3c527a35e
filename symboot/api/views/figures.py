"""What all plots share: their look, their labels, and saving them."""

from __future__ import annotations

import contextlib
import io
import logging
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from symboot.errors import InputError
from symboot.language.question import Question
from symboot.problem.grid import Grid
from symboot.problem.parameters import Parameter
from symboot.support import display
from symboot.support.files import write_whole

if TYPE_CHECKING:  # Matplotlib is slow to import
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours. Each comes with a line style and a marker, so that colour is never the only cue.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
LINES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
MARKERS = "os^Dv<>"
LEGEND = {"edgecolor": "none", "framealpha": 0.9}
FORMATS = ("pdf", "png", "svg")
# Matplotlib's settings and its parser of formulas are shared by all threads. Nothing is computed under this lock.
DRAWING = threading.RLock()


def style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": LINES[index % len(LINES)]}


def draw_points(
    ax: Axes, index: int, x: np.ndarray, mean: np.ndarray, stderr: np.ndarray, **extra: Any
) -> None:
    """On a logarithmic axis, a mean within two standard errors of zero has no place, and is left out."""
    shown = (mean > 2 * stderr) | (ax.get_yscale() != "log")
    marker: dict[str, Any] = {
        "marker": MARKERS[index % len(MARKERS)],
        "markersize": 3.5,
        "capsize": 2,
        "elinewidth": 0.9,
    }
    ax.errorbar(
        x[shown], mean[shown], stderr[shown], color=style(index)["color"], linestyle="none", **marker | extra
    )


def axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def setting(name: str, value: float) -> str:
    return f"${display.latex(Parameter(name))} = {value:g}$"


def title(quantity: Question, grid: Grid) -> str:
    """The model, and the parameters that do not vary."""
    held = {name: x for name, x in grid.floats.items() if isinstance(x, float)}
    tied = (f"${display.latex(eq)}$" for eq in quantity.model.settings() if eq.lhs.name not in held)
    return ", ".join([str(quantity.model.problem), *map(setting, held, held.values()), *tied])


def mathtext(quantity: Question) -> str:
    """Matplotlib reads only a part of LaTeX; a formula outside it is shown as typed."""
    from matplotlib.mathtext import MathTextParser

    label = f"${quantity.latex()}$"
    try:
        with DRAWING:
            MathTextParser("path").parse(label)
    except ValueError:
        return str(quantity)
    return label


def new_figure(width: float = 6.0, height: float = 4.0) -> Figure:
    """A figure that needs no screen."""
    from matplotlib.figure import Figure

    with DRAWING:
        return Figure((width, height), layout="constrained")


def file_format(path: str | Path) -> str:
    form = Path(path).suffix.lstrip(".").lower()
    if form not in FORMATS:
        raise InputError(
            f"a plot's file must end in {' or '.join(f'.{each}' for each in FORMATS)}; {path} does not"
        )
    return form


@contextlib.contextmanager
def styled(look: Mapping[Any, object]) -> Iterator[None]:
    """Matplotlib with these settings, for one thread at a time. Afterwards all is as it was."""
    import matplotlib

    fonts = logging.getLogger("fontTools")  # it remarks on the dates in Matplotlib's own fonts
    with DRAWING, matplotlib.rc_context(dict(look)):
        level = fonts.level
        fonts.setLevel(logging.ERROR)
        try:
            yield
        finally:
            fonts.setLevel(level)


def figure_bytes(figure: Figure, form: str) -> bytes:
    """The same figure gives the same bytes. Fonts are TrueType, since journals refuse Type 3."""
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(form)
    with io.BytesIO() as stream, styled({"svg.hashsalt": "symboot", "pdf.fonttype": 42}):
        figure.savefig(stream, format=form, dpi=160, metadata=undated)
        return stream.getvalue()


def save(ax: Any, path: str | Path) -> None:
    write_whole(path, figure_bytes(ax.figure, file_format(path)))
