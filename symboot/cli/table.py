"""symboot table"""

import argparse

from symboot.cli import options, output
from symboot.errors import InputError
from symboot.support.lines import complain

LATEX_OPTIONS = ("standalone", "caption", "caption_latex", "label", "wide")


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_limit(parser)
    parser.add_argument("--coefficients", action="store_true", help="add the signed leading terms")
    parser.add_argument("--standalone", action="store_true", help="a whole LaTeX document, not a fragment")
    parser.add_argument("--caption", metavar="TEXT", help="make the LaTeX a float with this caption")
    parser.add_argument("--caption-latex", metavar="LATEX", help="the same, with mathematics; used as it is")
    parser.add_argument("--label", help=r"the float's \label, such as tab:rates")
    parser.add_argument("--wide", action="store_true", help="a table*, across both columns of a page")
    parser.add_argument(
        "--row",
        action="append",
        metavar="NAME=SCHEME",
        help='a row of your own: a scheme such as "Half=ss(1/2)", or an expression; NAME= may be left out',
    )
    options.add_resamples(parser)
    options.add_output(parser, "text", "latex", "markdown", "json")
    parser.set_defaults(format=None)


def _row(word: str) -> str | tuple[str, str]:
    """The name ends at the last = outside brackets, so that both sides may hold others."""
    depth = 0
    for place in reversed(range(len(word))):
        depth += (word[place] in ")]}") - (word[place] in "([{")
        if word[place] == "=" and not depth:
            return word[:place].strip(), word[place + 1 :]
    return word


def run(arguments: argparse.Namespace) -> None:
    from symboot.report.rate_table import table

    typeset = {name: getattr(arguments, name) for name in LATEX_OPTIONS if getattr(arguments, name)}
    form = arguments.format or ("latex" if typeset else output.chosen_format(arguments))
    if typeset and form != "latex":
        raise InputError(f"--{next(iter(typeset)).replace('_', '-')} is for LaTeX, not for --format {form}")
    model = options.fixed_model(arguments)
    rates = table(
        model,
        rows=arguments.row and list(map(_row, arguments.row)),
        limit=arguments.limit,
        over=options.ranges(arguments),
        coefficients=arguments.coefficients,
        resamples=arguments.resamples,
    )
    forms = {
        "text": rates.__str__,
        "latex": lambda: rates.latex(**typeset),
        "markdown": rates.markdown,
        "json": lambda: output.as_json(rates.records()),
    }
    output.emit(arguments, forms[form]())
    if form == "latex" and not (arguments.wide or arguments.standalone) and rates.needs_two_columns:
        complain("this table needs two columns; in a two-column document it must be a table*")
