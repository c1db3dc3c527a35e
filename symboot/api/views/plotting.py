"""Plots of quantities against one parameter: the exact curve, and on request the series and simulations."""

from __future__ import annotations

import contextlib
import io
import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from symboot.api.views.evaluation import evaluate, grid_for
from symboot.engines import cases
from symboot.errors import InputError
from symboot.language.moving import limit_from
from symboot.language.question import Question
from symboot.language.space import Space, shared_model
from symboot.language.tokens import canonical_name
from symboot.language.values import Count, Values, numeric, symbolic
from symboot.problem.grid import Grid, spaced
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.problem.parameters import Parameter, substitute
from symboot.support import display
from symboot.support.files import write_whole
from symboot.theory.series.cases import SeriesCases

if TYPE_CHECKING:  # Matplotlib and the simulation are slow to import
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from symboot.api.views.trials import Simulated

Dots: TypeAlias = "tuple[ArrayLike, Sequence[Simulated]]"
"""Where on the axis the simulations were run, and a result for each quantity."""

# Okabe and Ito's colours. Each comes with a line style and a marker, so that colour is never the only cue.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
LINES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
MARKERS = "os^Dv<>"
CURVE_POINTS, SIMULATED_POINTS = 120, 7
LARGEST_SIMULATED_ALPHA = 20
LEGEND = {"edgecolor": "none", "framealpha": 0.9}
FORMATS = ("pdf", "png", "svg")
# Matplotlib's settings and its parser of formulas are shared by all threads. Nothing is computed under this lock.
_DRAWING = threading.RLock()


@dataclass(frozen=True)
class Axis:
    name: str
    values: np.ndarray
    limit: str | None = None
    """Where the series that are drawn along it are taken."""

    @staticmethod
    def ranged(parameters: Mapping[str, Any]) -> set[str]:
        return {name for name, value in parameters.items() if not isinstance(value, str) and np.ndim(value)}

    @classmethod
    def among(cls, parameters: Mapping[str, Any], points: int, log: bool = True) -> Axis:
        """The one parameter that is given as a tuple (from, to), or as an array."""
        names = cls.ranged(parameters)
        if len(names) != 1:
            raise InputError(
                "a plot needs exactly one parameter to vary, as in alpha=(0.1, 100), or one --sweep"
            )
        (name,) = names
        values = np.ravel(numeric(name, parameters[name], ())).astype(float)
        if isinstance(parameters[name], tuple) and len(values) == 2:
            values = spaced(values[0], values[1], points, log and values.min() > 0)
        return cls(name, values)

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

    def draw(self, ax: Axes, curve: ArrayLike, **look: Any) -> None:
        order = np.argsort(self.values)
        ax.plot(self.values[order], np.ravel(curve)[order], **look)

    def label(self) -> str:
        name = canonical_name(self.name)
        return r"$\alpha = n/d$" if name == "alpha" else f"${display.latex(Parameter(name))}$"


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


def _scale(ax: Axes, axis: Axis, curves: Sequence[np.ndarray]) -> None:
    """Logarithmic where the values span decades, on both sides of zero if they must be."""
    values = np.concatenate(curves)
    values = values[np.isfinite(values)]
    sizes = abs(values[values != 0])
    if sizes.size and values.min() > 0 and sizes.max() > 20 * sizes.min():
        ax.set_yscale("log")
    elif sizes.size and values.min() < 0 and sizes.max() > 1000 * np.quantile(sizes, 0.05):
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(np.quantile(sizes, 0.02))))
    ax.set_xscale("log" if axis.is_logarithmic else "linear")
    ax.set_xlabel(axis.label())
    ax.grid(alpha=0.25)


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def plot(
    quantities: Question | Sequence[Question],
    *,
    series: int | None = None,
    limit: str | None = None,
    simulate: int | Mapping[str, Values] | None = None,
    resamples: Count | None = None,
    ax: Axes | None = None,
    **parameters: Values,
) -> Axes:
    """Draw against the one parameter given as (from, to) or as an array, and return the matplotlib axes.

    `series=N` adds the expansion at the `limit`, by default α → ∞, through that power of its small variable.
    A parameter given as lam="2*alpha" moves in the series too. `simulate=d`, or a dict of the options of
    `symboot.simulate`, adds points with error bars: seven of them, and against α only up to 20, unless the dict
    lists its own.

    >>> import symboot as sb
    >>> ridge = sb.Ridge(lam=1)
    >>> len(sb.plot([ridge.var_true, ridge.var_pb], alpha=(0.1, 100), series=2).lines)
    4
    """
    listed = [
        q.with_resamples(resamples)
        for q in ([quantities] if isinstance(quantities, Question) else quantities)
    ]
    if limit is not None and series is None:
        raise InputError("`limit` says where the series is taken; give its order too, as in series=2")
    listed, parameters = _tied(listed, parameters)
    axis = Axis.among(parameters, CURVE_POINTS).towards(limit)
    keywords: dict[str, Any] = {**parameters, axis.name: axis.values}
    curves = evaluate(listed, **keywords)
    return draw(
        ax, listed, axis, curves, parameters, series, simulated_points(listed, axis, parameters, simulate)
    )


def _tied(
    quantities: Sequence[Question], parameters: Mapping[str, Any]
) -> tuple[list[Question], dict[str, Any]]:
    """The quantities with the parameters that follow others fixed in them, and the remaining parameters."""
    space = Space(shared_model(quantities), *(q.formula for q in quantities))
    tied = {
        name: value
        for name, value in parameters.items()
        if isinstance(value, str | sp.Expr) and symbolic(name, value, space.domains).free_symbols
    }
    if not tied:
        return list(quantities), dict(parameters)
    model = space.fixing(tied).model
    rest = {name: value for name, value in parameters.items() if name not in tied}
    return [Question(model, q.formula) for q in quantities], rest


def theory_curves(
    quantities: Sequence[Question], axis: Axis, parameters: Mapping[str, Any]
) -> list[np.ndarray]:
    """To go beside a simulation, which is worth showing even where there is no theory."""
    from symboot.api.views.trials import theory_or_nan

    grid = grid_for(quantities, {**parameters, axis.name: axis.values})
    return list(theory_or_nan(quantities, grid))


def simulated_points(
    quantities: Sequence[Question],
    axis: Axis,
    parameters: Mapping[str, Any],
    request: int | Mapping[str, Any] | None,
) -> Dots | None:
    if request is None:
        return None
    from symboot.api.views.trials import simulate

    x = np.sort(axis.values)
    if canonical_name(axis.name) == "alpha":
        x = x[x <= max(LARGEST_SIMULATED_ALPHA, x[0])]
    x = np.unique(x[np.linspace(0, len(x) - 1, SIMULATED_POINTS).round().astype(int)])
    options = {**parameters, axis.name: x, **(request if isinstance(request, Mapping) else {"d": request})}
    return options[axis.name], simulate(quantities, **options)


def draw(
    ax: Axes | None,
    quantities: Sequence[Question],
    axis: Axis,
    curves: Sequence[ArrayLike],
    parameters: Mapping[str, Any],
    series: int | None = None,
    simulated: Dots | None = None,
) -> Axes:
    """`plot`, for values that are already computed."""
    quantities, parameters = _tied(quantities, parameters)
    grid = grid_for(quantities, {**parameters, axis.name: axis.values})
    held = {name: x for name, x in grid.floats.items() if isinstance(x, float)}
    truncated = [] if series is None else [_truncated(q, series, axis.limit, grid) for q in quantities]
    labels = list(map(_mathtext, quantities))
    with _DRAWING:
        ax = _axes(ax)
        _scale(ax, axis, list(map(np.ravel, curves)))
        for index, (name, curve) in enumerate(zip(labels, curves, strict=True)):
            axis.draw(ax, curve, label=name, **style(index))
        places, results = simulated or ((), ())
        for index, result in enumerate(results):
            label = f"simulated, $d = {result.d}$" if index == 0 else None
            draw_points(
                ax, index, np.ravel(places), np.ravel(result.mean), np.ravel(result.stderr), label=label
            )
        ax.set_ylim(ax.get_ylim())  # a series runs off at small α, and must not take the axes with it
        for index, (words, values) in enumerate(truncated):
            label = words if index == 0 else None
            axis.draw(ax, values, color=style(index)["color"], linestyle=":", label=label)
        model = quantities[0].model
        conditions = [f"${display.latex(Parameter(name))} = {x:g}$" for name, x in held.items()]
        conditions += [f"${display.latex(eq)}$" for eq in model.settings() if eq.lhs.name not in held]
        ax.set_title(", ".join([str(model.problem), *conditions]), fontsize="medium")
        ax.legend(**LEGEND)
    return ax


def _mathtext(quantity: Question) -> str:
    """Matplotlib reads only a part of LaTeX; a formula outside it is shown as typed."""
    from matplotlib.mathtext import MathTextParser

    label = f"${quantity.latex()}$"
    try:
        with _DRAWING:
            MathTextParser("path").parse(label)
    except ValueError:
        return str(quantity)
    return label


def _series_label(limit: Limit, order: int) -> str:
    base, power = limit.power(sp.Integer(order))
    shown = f"({display.latex(base)})" if base.is_Add else display.latex(base)
    return f"series through ${shown}^{{{power}}}$" + (
        "" if limit == LARGE_ALPHA else f" as ${limit.latex()}$"
    )


def _truncated(quantity: Question, order: int, typed: str | None, grid: Grid) -> tuple[str, list[float]]:
    """The legend of the series, and its values: each in its own case, and NaN on the wrong side of the limit."""
    limit = limit_from(typed, quantity)
    if unset := sorted(s.name for s in limit.point.free_symbols if s.name not in grid.floats):
        raise InputError(f"the limit {limit} needs a value for {unset[0]}")
    points = [grid.exact_point(index) for index in range(grid.size)]
    free = {symbol.name for symbol in quantity.parameters} - {limit.variable.name}
    held = {name: x for name, x in points[0].items() if name in free and isinstance(grid.floats[name], float)}
    series = cases.series(quantity.fixing(held), {}, limit, order)
    sums = {
        conditions: _with_decimals(case.removeO())
        for conditions, case in (series.cases if isinstance(series, SeriesCases) else {(): series}).items()
    }

    def value(point: Mapping[str, sp.Expr]) -> float:
        if limit.side and substitute(limit.small, point).is_negative:
            return np.nan
        expr = next((sums[case] for case in sums if all(substitute(each, point) for each in case)), sp.nan)
        number = substitute(expr, point).evalf()
        return float(number) if number.is_real else np.nan

    return _series_label(limit, order), list(map(value, points))


def _with_decimals(expr: sp.Expr) -> sp.Expr:
    return expr.xreplace({f: f.evalf(30) for f in expr.atoms(sp.Function) if not f.free_symbols})


def draw_active(ax: Axes | None, axis: Axis, results: Mapping[str, ArrayLike]) -> Axes:
    names = {
        "test_error": "margin-based",
        "test_error_random": "random labelling",
        "test_error_held_out": "first fit on held-out data",
    }
    curves = {label: np.ravel(results[key]) for key, label in names.items() if key in results}
    with _DRAWING:
        ax = _axes(ax)
        _scale(ax, axis, list(curves.values()))
        for index, (label, curve) in enumerate(curves.items()):
            axis.draw(ax, curve, label=label, **style(index))
        ax.set_ylabel("test error")
        ax.legend(**LEGEND)
    return ax


def new_figure(width: float = 6.0, height: float = 4.0) -> Figure:
    """A figure that needs no screen."""
    from matplotlib.figure import Figure

    with _DRAWING:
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
    with _DRAWING, matplotlib.rc_context(dict(look)):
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
