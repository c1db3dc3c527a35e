"""The `symboot` command. Each subcommand is a module with `configure(parser)` and `run(arguments)`.

Only the chosen module is imported, so that `symboot --help` waits for no library.
"""

import argparse
import importlib
import io
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

import symboot
from symboot.errors import InputError, SymbootError, suggestion
from symboot.support.lines import complain, explained
from symboot.support.remarks import told

COMMANDS = {
    "table": "Table 1: the rates of each method and of its error",
    "formula": "the closed form of a ridge expression, in a few named unknowns",
    "series": "expand an expression exactly, at large alpha or another limit",
    "eval": "numbers, at a point or along a sweep",
    "minimize": "find the lam, or another parameter, that minimises an expression",
    "check": "check claims, from files or from the command line",
    "simulate": "run the real procedure at finite size",
    "active": "margin-based active learning against its baselines",
    "advise": "which method to trust for n samples and d features",
    "diagnose": "standard errors and intervals for your own data, from one fit",
    "report": "write a LaTeX report with tables and figures",
    "list": "the names of quantities, schemes, models and parameters",
}
# Any other word that starts with a minus is an expression or a value. Of those that could be -oFILE,
# an expression starts with the parameter outliers or outlier_scale, or has a bracket or a product.
_OPTION = re.compile(r"--.*|-h|-o(?!utlier)[^(*]*", re.DOTALL)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def _overview() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="symboot",
        description=(symboot.__doc__ or "").splitlines()[0],
        epilog="Exit status: 0 done, 1 a claim failed, 2 bad input or no answer.",
    )
    parser.add_argument("--version", action="version", version=f"symboot {symboot.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _parsed(parser: argparse.ArgumentParser, words: Sequence[str]) -> argparse.Namespace:
    """For the time of parsing, a space keeps argparse from taking a word such as -2*var_pb for an option."""
    shields = {word: f" {word}" for word in words if word.startswith("-") and not _OPTION.fullmatch(word)}

    def restored(value: object) -> object:
        if isinstance(value, str):
            return value[1:] if value in shields.values() else value
        return [restored(word) for word in value] if isinstance(value, Sequence) else value

    arguments = parser.parse_intermixed_args([shields.get(word, word) for word in words])
    return argparse.Namespace(**{name: restored(value) for name, value in vars(arguments).items()})


def _run(argv: Sequence[str]) -> int:
    if not argv or argv[0].startswith("-"):
        _overview().parse_args(argv or ["--help"])
    name, *rest = argv
    if name not in COMMANDS:
        raise InputError(f"unknown command '{name}'{suggestion(name, COMMANDS) or '; see `symboot --help`'}")
    command = importlib.import_module(f"symboot.cli.{name}")
    parser = _Parser(prog=f"symboot {name}", description=COMMANDS[name], allow_abbrev=False)
    command.configure(parser)
    arguments = _parsed(parser, rest)
    if empty := [name for name, value in vars(arguments).items() if value == "" and name != "expression"]:
        raise InputError(f"--{empty[0].replace('_', '-')} is empty")  # an unset shell variable, most likely
    return command.run(arguments) or 0


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # What is redirected has the bytes that -o would write, whatever the locale.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        with told(complain):
            status = _run(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (SymbootError, OSError, UnicodeError) as error:
        complain(error)
        return 2
    except Exception as error:  # Python would exit with 1, which says that a claim failed
        complain(explained(error))
        return 2
    except KeyboardInterrupt:
        complain("interrupted")
        return 130
    return status
