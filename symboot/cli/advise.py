"""symboot advise"""

import argparse

from symboot.advice.methods import advise
from symboot.cli import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--n", type=int, required=True, help="the number of samples")
    parser.add_argument("--d", type=int, required=True, help="the number of features")
    options.add_model(parser)
    parser.add_argument(
        "--sklearn", metavar="NAME=VALUE", help="scikit-learn's penalty in place of lam, as C=1 or alpha=100"
    )
    options.add_resamples(parser)
    options.add_output(parser, "text", "json")


def run(arguments: argparse.Namespace) -> None:
    given = {name: getattr(arguments, name) for name in ("n", "d", "resamples", "sklearn")}
    advice = advise(options.fixed_model(arguments), **given)
    output.emit(arguments, output.as_json(advice.record()) if arguments.format == "json" else str(advice))
