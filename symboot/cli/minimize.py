"""symboot minimize"""

import argparse

import numpy as np

from symboot.api.views.minimize import minimize
from symboot.cli import options, output
from symboot.engines.choice import engine_for


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("expression", metavar="EXPR", help='such as "test_error"')
    parser.add_argument(
        "--over", default="lam", metavar="NAME[=FROM:TO]", help="the parameter to find (default: lam)"
    )
    options.add_model(parser)
    options.add_sweep(parser)
    options.add_resamples(parser)
    options.add_output(parser, "text", "csv", "json")


def run(arguments: argparse.Namespace) -> None:
    quantity = options.model(arguments)[arguments.expression].with_resamples(arguments.resamples)
    over, _, ends = arguments.over.partition("=")
    grid, best = minimize(quantity, over, ends.split(":") if ends else None, options.parameters(arguments))
    (name, found), (_, value) = ((key, np.ravel(values).tolist()) for key, values in best.items())
    columns = output.parameter_columns(grid) | {name: found, arguments.expression: value}
    digits = engine_for(quantity.model.problem).digits([quantity.min(over).formula])
    output.emit(arguments, output.tabulate(columns, arguments.format, min(digits + 1, 7)))
