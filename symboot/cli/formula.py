"""symboot formula"""

import argparse

from symboot.cli import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("expression", metavar="EXPR", help='such as "var_pb - var_true"')
    parser.add_argument("--paper", action="store_true", help="in the paper's unknowns m and v")
    options.add_model(parser)
    options.add_resamples(parser)
    options.add_output(parser, "text", "latex", "json")
    parser.set_defaults(format=None)


def run(arguments: argparse.Namespace) -> None:
    quantity = options.model(arguments)[arguments.expression].fixing(options.settings(arguments))
    form = quantity.closed_form(paper=arguments.paper, resamples=arguments.resamples)
    forms = {"text": form.__str__, "latex": form.latex, "json": lambda: output.as_json(form.record())}
    output.emit(arguments, forms[output.chosen_format(arguments)]())
