"""symboot table"""

import argparse

from symboot.cli import options, output
from symboot.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_limit(parser)
    parser.add_argument("--coefficients", action="store_true", help="add the signed leading terms")
    parser.add_argument("--standalone", action="store_true", help="a whole LaTeX document, not a fragment")
    parser.add_argument("--caption", metavar="TEXT", help="make the LaTeX a float with this caption")
    options.add_resamples(parser)
    options.add_output(parser, "text", "latex", "markdown", "json")
    parser.set_defaults(format=None)


def run(arguments: argparse.Namespace) -> None:
    from symboot.report.rate_table import table

    latex_only = arguments.standalone or arguments.caption is not None
    form = arguments.format or ("latex" if latex_only or str(arguments.output).endswith(".tex") else "text")
    if latex_only and form != "latex":
        raise InputError(f"--standalone and --caption are for LaTeX, not for --format {form}")
    model = options.fixed_model(arguments)
    rates = table(
        model,
        limit=arguments.limit,
        over=options.ranges(arguments),
        coefficients=arguments.coefficients,
        resamples=arguments.resamples,
    )
    forms = {
        "text": rates.__str__,
        "latex": lambda: rates.latex(arguments.standalone, arguments.caption),
        "markdown": rates.markdown,
        "json": lambda: output.as_json(rates.records()),
    }
    output.emit(arguments, forms[form]())
