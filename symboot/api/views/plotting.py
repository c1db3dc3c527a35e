"""Plots of quantities: the exact curves, and on request the series and simulations, or a phase diagram."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from symboot.api.views import figures
from symboot.api.views.axis import CURVE_POINTS, Axis
from symboot.api.views.diagram import draw_diagram
from symboot.api.views.evaluation import values_on
from symboot.api.views.figures import DRAWING, LEGEND, style
from symboot.api.views.partial_sums import partial_sums
from symboot.engines.choice import engine_for
from symboot.errors import InputError, NoAnswerError
from symboot.language.points import grid_for
from symboot.language.question import Question
from symboot.language.space import Space, shared_model
from symboot.language.tokens import canonical_name
from symboot.language.values import Count, Scalar, Values, symbolic
from symboot.problem.calculus import awaited
from symboot.problem.grid import Column, Grid
from symboot.support.remarks import told

if TYPE_CHECKING:  # Matplotlib and the simulation are slow to import
    from matplotlib.axes import Axes

    from symboot.api.views.trials import Simulated

Dots: TypeAlias = "tuple[ArrayLike, Sequence[Simulated]]"
"""Where on the axis the simulations were run, and a result for each quantity."""

SIMULATED_POINTS, LARGEST_SIMULATED_ALPHA = 7, 20
SEARCHED_POINTS = 40  # of a curve each of whose points is a search
SOLVED_SIDE, SEARCHED_SIDE = 36, 16  # of a phase diagram without a closed form


def _scale(ax: Axes, axis: Axis, curves: Sequence[np.ndarray]) -> None:
    """Logarithmic where the values span decades, on both sides of zero if they must be."""
    values = np.concatenate(curves)
    values = values[np.isfinite(values)]
    sizes = abs(values[values != 0])
    if sizes.size and values.min() > 0 and sizes.max() > 20 * sizes.min():
        ax.set_yscale("log")
    elif sizes.size and values.min() < 0 and sizes.max() > 1000 * np.quantile(sizes, 0.05):
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(np.quantile(sizes, 0.02))))
    ax.set_xscale(axis.scale)
    ax.set_xlabel(axis.label())
    ax.grid(alpha=0.25)


def plot(
    quantities: Question | Sequence[Question],
    *,
    series: int | None = None,
    limit: str | None = None,
    simulate: int | Mapping[str, Values] | None = None,
    resamples: Count | None = None,
    level: Scalar | None = None,
    ax: Axes | None = None,
    **parameters: Values,
) -> Axes:
    """Draw against the parameter given as (from, to) or as an array, and return the matplotlib axes.

    A list of up to 12 values of a second parameter gives a curve for each. With two ranges it is a phase diagram,
    with a contour where the quantity crosses the `level`. A point that has no answer is left blank.

    `series=N` adds the expansion at the `limit`, by default α → ∞, through that power of its small variable.
    A parameter given as lam="2*alpha" moves in the series too. `simulate=d`, or a dict of the options of
    `symboot.simulate`, adds points with error bars: seven of them, and against α only up to 20, unless the dict
    lists its own.

    >>> import symboot as sb
    >>> ridge = sb.Ridge(lam=1)
    >>> len(sb.plot([ridge.var_true, ridge.var_pb], alpha=(0.1, 100), series=2).lines)
    4
    >>> sb.Ridge()["var_pb/var_true"].plot(alpha=(0.1, 100), lam=(0.01, 10), level=1).get_yscale()
    'log'
    """
    given = [quantities] if isinstance(quantities, Question) else quantities
    listed = [q.with_resamples(resamples) for q in given]
    if limit is not None and series is None:
        raise InputError("`limit` says where the series is taken; give its order too, as in series=2")
    listed, parameters = _tied(listed, parameters)
    height = None if level is None else float(symbolic("level", level, ()))
    axis = Axis.among(parameters, _points(listed, parameters), level=height).towards(limit)
    check_extras(listed, axis, series, simulate)
    with told():
        curves = values_or_blanks(listed, grid_for(listed, axis.placed(parameters)))
        simulated = simulated_points(listed, axis, parameters, simulate)
        return draw(ax, listed, axis, curves, parameters, series, simulated)


def _points(quantities: Sequence[Question], parameters: Mapping[str, Any]) -> int:
    """How many values a range (from, to) gets."""
    is_searched = any(awaited(q.formula) for q in quantities)
    if sum(isinstance(x, tuple) and len(x) == 2 for x in parameters.values()) < 2:
        return SEARCHED_POINTS if is_searched else CURVE_POINTS
    is_exact = engine_for(quantities[0].model.problem).is_exact
    return SEARCHED_SIDE if is_searched else CURVE_POINTS if is_exact else SOLVED_SIDE


def check_extras(quantities: Sequence[Question], axis: Axis, *extras: object) -> None:
    if axis.is_diagram and (len(quantities) > 1 or any(extra is not None for extra in extras)):
        raise InputError(
            "a phase diagram shows one quantity, without series or simulations; for curves, list a few values of"
            " one parameter"
        )


def values_or_blanks(quantities: Sequence[Question], grid: Grid, digits: int | None = None) -> list[Column]:
    """With nan where there is no answer, unless that would leave nothing to see."""
    columns = values_on(quantities, grid, digits, errors="nan")
    if np.isnan(np.array(columns, dtype=float)).all():
        values_on(quantities, grid, digits)
        raise NoAnswerError("no point of the plot has a value")
    return columns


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

    return list(theory_or_nan(quantities, grid_for(quantities, axis.placed(parameters))))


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
    options = {axis.name: x, **(request if isinstance(request, Mapping) else {"d": request})}
    places = options[axis.name]
    return places, simulate(quantities, **axis.placed({**parameters, **options}, places))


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
    title = figures.title(quantities[0], grid_for(quantities, axis.placed(parameters)))
    names = list(map(figures.mathtext, quantities))
    if axis.is_diagram:
        return draw_diagram(ax, axis, curves[0], names[0], title)
    second = axis.second
    members = [{}] if second is None else [{second.name: x} for x in second.values.tolist()]
    labels = [
        ", ".join(
            [name] * (len(names) > 1 or not member)
            + [figures.setting(canonical_name(n), x) for n, x in member.items()]
        )
        for name in names
        for member in members
    ]
    grids = [grid_for(quantities, {**parameters, axis.name: axis.values, **member}) for member in members]
    truncated = (
        [] if series is None else [partial_sums(q, series, axis.limit, x) for q in quantities for x in grids]
    )
    rows = [row for curve in curves for row in axis.rows(curve)]
    places, results = simulated or ((), ())
    dots = [pair for x in results for pair in zip(axis.rows(x.mean), axis.rows(x.stderr), strict=True)]
    with DRAWING:
        ax = figures.axes(ax)
        _scale(ax, axis, rows)
        for index, (name, row) in enumerate(zip(labels, rows, strict=True)):
            axis.draw(ax, row, label=name, **style(index))
        for index, (mean, stderr) in enumerate(dots):
            label = f"simulated, $d = {results[0].d}$" if index == 0 else None
            figures.draw_points(ax, index, np.ravel(places), mean, stderr, label=label)
        ax.set_ylim(ax.get_ylim())  # a series runs off at small α, and must not take the axes with it
        for index, (words, values) in enumerate(truncated):
            label = words if index == 0 else None
            axis.draw(ax, values, color=style(index)["color"], linestyle=":", label=label)
        if second is not None and len(names) == 1:
            ax.set_ylabel(names[0])
        ax.set_title(title, fontsize="medium")
        ax.legend(**LEGEND)
    return ax


def draw_active(ax: Axes | None, axis: Axis, results: Mapping[str, ArrayLike]) -> Axes:
    names = {
        "test_error": "margin-based",
        "test_error_random": "random labelling",
        "test_error_held_out": "first fit on held-out data",
    }
    if axis.second is not None:
        raise InputError(
            "this plot takes one parameter to vary; for more, plot one quantity, such as test_error"
        )
    curves = {label: np.ravel(results[key]) for key, label in names.items() if key in results}
    with DRAWING:
        ax = figures.axes(ax)
        _scale(ax, axis, list(curves.values()))
        for index, (label, curve) in enumerate(curves.items()):
            axis.draw(ax, curve, label=label, **style(index))
        ax.set_ylabel("test error")
        ax.legend(**LEGEND)
    return ax
