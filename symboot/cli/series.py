"""symboot series"""

import argparse

from symboot.cli import options, output
from symboot.support.remarks import remark


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("expression", metavar="EXPR", help='such as "var_pb - var_true"')
    parser.add_argument(
        "--order",
        type=int,
        default=4,
        metavar="N",
        help="through this power of the small variable (default: 4)",
    )
    options.add_limit(parser)
    options.add_model(parser)
    options.add_resamples(parser)
    options.add_output(parser, "text", "latex", "json")
    parser.set_defaults(format=None)


def run(arguments: argparse.Namespace) -> None:
    quantity = options.model(arguments)[arguments.expression]
    series = quantity.fixing(options.settings(arguments)).series(
        arguments.order, limit=arguments.limit, over=options.ranges(arguments), resamples=arguments.resamples
    )
    form = output.chosen_format(arguments)
    forms = {
        "text": series.__str__,
        "latex": lambda: series.latex(where=True),
        "json": lambda: output.as_json(series.records()),
    }
    for case in getattr(series, "cases", {(): series}).values() if form == "latex" else ():
        for proviso in case.provisos:
            remark(proviso)
    output.emit(arguments, forms[form]())
