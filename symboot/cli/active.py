"""symboot active"""

import argparse

import numpy as np

from symboot.api.two_stage import ActiveLearning
from symboot.api.views import figures, plotting
from symboot.cli import options, output
from symboot.engines.choice import engine_for
from symboot.language.points import grid_for


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Set or sweep alpha, lam, budget and initial; without initial, the best one is found."
    options.add_model(parser, default="sign")
    options.add_sweep(parser)
    parser.add_argument(
        "--no-baselines", action="store_true", help="skip random labelling and the held-out fit"
    )
    parser.add_argument("--plot", metavar="FILE", help="draw the test errors along the sweep")
    options.add_output(parser, "text", "csv", "json")


def run(arguments: argparse.Namespace) -> None:
    learning, parameters = ActiveLearning(options.model(arguments)), options.parameters(arguments)
    # This checks the names, before they are keywords.
    grid = grid_for([learning.test_error], {"initial": "budget"} | parameters)
    axis = options.plot_axis(arguments, parameters)
    solve = learning.evaluate if "initial" in parameters else learning.best_initial
    results = solve(baselines=not arguments.no_baselines, **parameters)
    columns = output.parameter_columns(grid)
    columns |= {name: np.ravel(values).tolist() for name, values in results.items()}
    digits = engine_for(learning.problem).digits([learning.test_error.formula])
    output.emit(arguments, output.tabulate(columns, arguments.format, digits=digits))
    if axis:
        figures.save(plotting.draw_active(figures.new_figure().subplots(), axis, results), arguments.plot)
