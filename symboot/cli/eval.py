"""symboot eval"""

import argparse
from typing import Any

from symboot.cli import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("expressions", nargs="+", metavar="EXPR", help='such as "var_pb / var_true"')
    options.add_model(parser)
    options.add_sweep(parser)
    options.add_resamples(parser)
    parser.add_argument("--digits", type=int, metavar="N", help="N correct digits instead of a float")
    options.add_plot(parser)
    parser.add_argument(
        "--plot-simulation", type=int, metavar="D", help="add simulated points at dimension D"
    )
    options.add_output(parser, "text", "csv", "json")


def run(arguments: argparse.Namespace) -> None:
    from symboot.engines import promised_digits
    from symboot.evaluation import grid_for, values_on

    typed = options.quantities(arguments)
    quantities = list(typed.values())
    parameters = options.parameters(arguments)
    grid, axis = grid_for(quantities, parameters), options.plot_axis(arguments, parameters)
    curves = values_on(quantities, grid, arguments.digits)
    columns = output.parameter_columns(grid)
    for text, values in zip(typed, curves, strict=True):
        columns[text] = _shown(values.tolist(), arguments.digits)
    digits = promised_digits(quantities[0].model.problem, [quantity.formula for quantity in quantities])
    output.emit(arguments, output.tabulate(columns, arguments.format, digits))
    if axis:
        from symboot import plotting

        simulated = plotting.simulated_points(quantities, axis, parameters, arguments.plot_simulation)
        ax, floats = plotting.new_figure().subplots(), [curve.astype(float) for curve in curves]
        plotting.draw(ax, quantities, axis, floats, parameters, arguments.plot_series, simulated)
        plotting.save(ax, arguments.plot)


def _shown(values: list[Any], digits: int | None) -> list[Any]:
    import mpmath

    if digits is None:
        return values
    return [mpmath.nstr(value, digits, strip_zeros=False).lstrip("+") for value in values]
