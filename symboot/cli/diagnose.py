"""symboot diagnose"""

import argparse

from symboot.api.views import figures
from symboot.cli import options, output
from symboot.diagnosis import plot, tables
from symboot.diagnosis.diagnose import diagnose
from symboot.diagnosis.files import read_table, read_text, tidy
from symboot.diagnosis.result import Diagnosis
from symboot.errors import InputError
from symboot.language.parts import choose
from symboot.support.lines import complain

PARAMETERS = {"lam": "lam", "threshold": "threshold"}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a table with a header, such as a CSV file; - is standard input")
    add("--target", required=True, metavar="COLUMN", help="the labels; all other columns are covariates")
    add("--drop", action="append", default=[], metavar="COLUMN", help="leave a column out")
    add("--categorical", action="append", default=[], metavar="COLUMN", help="make dummies of its values")
    add("--model", default="ridge", help="ridge, logistic, poisson or huber (default: ridge)")
    add("--loss", help="replace its loss, by name or as a convex expression in y and z")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="lam (default: 0), or threshold")
    add("--intercept", action=argparse.BooleanOptionalAction, help="fit an unpenalised one (default: yes)")
    add("--level", type=float, default=0.95, help="of the intervals (default: 0.95)")
    add("--resamples", type=int, metavar="B", help="also run the bootstrap and subsampling, to compare")
    add("--seed", type=int, default=0, help="of the resamples (default: 0)")
    add("--separator", help="of the fields (default: one of , ; tab and |)")
    add("--decimal", choices=(".", ","), metavar="MARK", help=". or , (default: as its numbers show)")
    add("--encoding", default="utf-8", help="of FILE (default: utf-8)")
    add("--plot", metavar="FILE", help="draw the intervals as a .pdf, .png or .svg")
    options.add_output(parser, "text", "csv", "json", "latex")
    parser.set_defaults(format=None)


def run(arguments: argparse.Namespace) -> None:
    if arguments.plot:
        figures.file_format(arguments.plot)
    target, dropped = tidy(arguments.target), list(map(tidy, arguments.drop))
    if target in dropped:
        raise InputError(f"column '{target}' is the target, so it cannot be dropped")
    content = read_text(arguments.file, encoding=arguments.encoding)
    categorical = list(map(tidy, arguments.categorical))
    frame = read_table(content, target, arguments.separator, arguments.decimal, dropped, categorical)
    given = {name: getattr(arguments, name) for name in ("loss", "intercept", "resamples", "seed")}
    settings = {choose("parameter", name, PARAMETERS): x for name, x in options.settings(arguments).items()}
    result = diagnose(frame, target, arguments.model, **given, **settings)
    form = output.chosen_format(arguments)
    text = _written(result, form, arguments.level)
    if arguments.plot:
        ax = figures.new_figure(height=plot.height(result.d)).subplots()
        figures.save(result.plot(arguments.level, ax=ax), arguments.plot)
    output.emit(arguments, text)
    if form in ("csv", "latex"):  # which hold the table alone
        for note in result.remarks():
            complain(note)


def _written(result: Diagnosis, form: str, level: float) -> str:
    if form == "json":
        return output.as_json(result.record(level))
    if form == "csv":
        return tables.as_csv(result.table(level))
    return result.latex(level) if form == "latex" else result.summary(level)
