"""symboot simulate"""

import argparse
import math
from typing import Any

from symboot.api.views.trials import Simulated, rounded, simulate_on
from symboot.cli import options, output
from symboot.cli.sweep import Sweep
from symboot.simulation.data import COVARIATES
from symboot.simulation.support import TRIALS
from symboot.support.lines import complain

FIELDS = ("mean", "stderr", "theory")
INTERRUPTED = 130


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("expressions", nargs="+", metavar="EXPR", help='such as "var_pb / var_true"')
    parser.add_argument("--d", type=int, required=True, help="the dimension; n = round(alpha*d)")
    parser.add_argument(
        "--trials", type=int, default=TRIALS, metavar="T", help=f"data sets (default: {TRIALS})"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
    options.add_model(parser)
    options.add_sweep(parser)
    options.add_resamples(parser)
    parser.add_argument("--covariates", choices=COVARIATES, default="gaussian", help="default: gaussian")
    parser.add_argument("--workers", type=int, metavar="N", help="default: every core, if the run is long")
    options.add_plot(parser)
    options.add_output(parser, "text", "csv", "json")


def run(arguments: argparse.Namespace) -> int:
    sweep = Sweep(arguments)
    sizes = {name: getattr(arguments, name) for name in ("d", "trials", "seed", "covariates", "workers")}
    results = simulate_on(sweep.quantities, sweep.grid, **sizes)
    columns = output.parameter_columns(sweep.grid)
    for text, result in zip(sweep.texts, results, strict=True):
        columns |= _columns(text, result, arguments.format)
    if results[0].trials:
        output.emit(arguments, output.tabulate(columns, arguments.format, digits=6))
    if sweep.axis and results[0].trials > 1:
        from symboot.api.views.plotting import theory_curves

        dense = sweep.axis.refined()
        curves = theory_curves(sweep.quantities, dense, sweep.parameters)
        sweep.save_plot(dense, curves, (sweep.axis.values, results))
    if results[0].interrupted:
        complain(f"interrupted after {results[0].trials} of {arguments.trials} trials")
        return INTERRUPTED
    return 0


def _columns(name: str, result: Simulated, form: str) -> dict[str, list[Any]]:
    points = result.points()
    rows = [
        {key: None if math.isnan(x) else x for key, x in zip(FIELDS, point, strict=True)} for point in points
    ]
    if form == "json":
        return {name: rows}
    if form == "csv":
        return {f"{name} {field}": [row[field] for row in rows] for field in FIELDS}
    shown = [" +- ".join(rounded(mean, stderr)) for mean, stderr, _ in points]
    return {name: shown, f"{name} theory": [row["theory"] for row in rows]}
