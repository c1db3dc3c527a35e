"""symboot report"""

import argparse

from symboot.report.document import write_report
from symboot.report.render import copy_templates
from symboot.support.lines import one_line


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the folder to write to")
    parser.add_argument("--pdf", action="store_true", help="also compile it with pdflatex")
    parser.add_argument("--no-simulation", action="store_true", help="leave the simulated points out")
    parser.add_argument("--templates", metavar="DIR", help="templates here replace the packaged ones by name")
    parser.add_argument(
        "--copy-templates", action="store_true", help="write the packaged templates instead, to edit"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="of the simulations (default: 0)")


def run(arguments: argparse.Namespace) -> None:
    if arguments.copy_templates:
        written = copy_templates(arguments.output)
    else:
        options = {"pdf": arguments.pdf, "templates": arguments.templates, "seed": arguments.seed}
        written = write_report(arguments.output, simulation=not arguments.no_simulation, **options)
    print(*map(one_line, written), sep="\n")
