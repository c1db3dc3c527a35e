"""symboot series"""

import argparse

from symboot.cli import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("expression", metavar="EXPR", help='such as "var_pb - var_true"')
    parser.add_argument("--order", type=int, default=4, metavar="N", help="through alpha^-N (default: 4)")
    options.add_model(parser)
    options.add_resamples(parser)
    options.add_output(parser, "text", "latex", "json")


def run(arguments: argparse.Namespace) -> None:
    quantity = options.model(arguments)[arguments.expression]
    series = quantity.fixing(options.settings(arguments)).series(
        arguments.order, resamples=arguments.resamples
    )
    forms = {"text": series.__str__, "latex": series.latex, "json": lambda: output.as_json(series.records())}
    output.emit(arguments, forms[arguments.format]())
