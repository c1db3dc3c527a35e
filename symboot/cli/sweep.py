"""What `eval` and `simulate` are asked for: expressions on a grid of parameters, and perhaps a plot."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from symboot.cli import options

if TYPE_CHECKING:
    from symboot.api.views.axis import Axis


class Sweep:
    """Everything is checked here, before any work is done. `axis` is None without --plot."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        from symboot.language.points import grid_for

        model, self._arguments = options.model(arguments), arguments
        typed = {text: model[text].with_resamples(arguments.resamples) for text in arguments.expressions}
        self.texts, self.quantities = list(typed), list(typed.values())
        self.parameters = options.parameters(arguments)
        self.grid = grid_for(self.quantities, self.parameters)
        self.axis = options.plot_axis(arguments, self.parameters)
        if self.axis:
            from symboot.api.views.plotting import check_extras

            dimension = vars(arguments).get("d", vars(arguments).get("plot_simulation"))
            check_extras(self.quantities, self.axis, arguments.plot_series, dimension)

    def save_plot(
        self, axis: Axis, curves: Sequence[Any], simulated: tuple[Any, Sequence[Any]] | None
    ) -> None:
        from symboot.api.views import figures, plotting

        ax, series = figures.new_figure().subplots(), self._arguments.plot_series
        plotting.draw(ax, self.quantities, axis, curves, self.parameters, series, simulated)
        figures.save(ax, self._arguments.plot)
