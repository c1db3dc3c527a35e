"""symboot eval"""

import argparse
import math
from typing import Any

from symboot.cli import options, output
from symboot.cli.sweep import Sweep
from symboot.errors import NoAnswerError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("expressions", nargs="+", metavar="EXPR", help='such as "var_pb / var_true"')
    options.add_model(parser)
    options.add_sweep(parser)
    options.add_resamples(parser)
    parser.add_argument("--digits", type=int, metavar="N", help="N correct digits instead of a float")
    parser.add_argument(
        "--errors",
        choices=("raise", "nan"),
        help="nan leaves a point without an answer empty, as --plot does",
    )
    options.add_plot(parser)
    parser.add_argument("--plot-level", type=float, metavar="X", help="a phase diagram's contour")
    parser.add_argument(
        "--plot-simulation", type=int, metavar="D", help="add simulated points at dimension D"
    )
    options.add_output(parser, "text", "csv", "json")


def run(arguments: argparse.Namespace) -> None:
    from symboot.api.views.evaluation import values_on
    from symboot.engines.choice import engine_for

    sweep = Sweep(arguments)
    quantities, axis = sweep.quantities, sweep.axis
    if axis and arguments.errors is None:
        from symboot.api.views.plotting import values_or_blanks

        curves = values_or_blanks(quantities, sweep.grid, arguments.digits)
    else:
        try:
            curves = values_on(quantities, sweep.grid, arguments.digits, arguments.errors or "raise")
        except NoAnswerError as error:
            hint = "; `--errors nan` keeps the rest of the table" * (sweep.grid.size * len(quantities) > 1)
            raise NoAnswerError(f"{error}{hint}") from None
    columns = output.parameter_columns(sweep.grid)
    for text, values in zip(sweep.texts, curves, strict=True):
        columns[text] = _shown(values.tolist(), arguments.digits)
    digits = engine_for(quantities[0].model.problem).digits([quantity.formula for quantity in quantities])
    output.emit(arguments, output.tabulate(columns, arguments.format, digits))
    if axis:
        from symboot.api.views.plotting import simulated_points

        simulated = simulated_points(quantities, axis, sweep.parameters, arguments.plot_simulation)
        sweep.save_plot(axis, [curve.astype(float) for curve in curves], simulated)


def _shown(values: list[Any], digits: int | None) -> list[Any]:
    import mpmath

    if digits is None:
        return [None if math.isnan(value) else value for value in values]
    return [
        None if mpmath.isnan(x) else mpmath.nstr(x, digits, strip_zeros=False).lstrip("+") for x in values
    ]
