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

COMMANDS = {
    "table": "Table 1: the large-alpha rates of each method and of its error",
    "series": "expand an expression exactly at large alpha",
    "eval": "numbers, at a point or along a sweep",
    "minimize": "find the lam, or another parameter, that minimises an expression",
    "check": "check claims, from files or from the command line",
    "simulate": "run the real procedure at finite size",
    "active": "margin-based active learning against its baselines",
    "advise": "which method to trust for n samples and d features",
    "report": "write a LaTeX report with tables and figures",
    "list": "the names of quantities, schemes, models and parameters",
}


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


def _run(argv: Sequence[str]) -> int:
    if not argv or argv[0].startswith("-"):
        _overview().parse_args(argv or ["--help"])
    name, *rest = argv
    if name not in COMMANDS:
        raise InputError(f"unknown command '{name}'{suggestion(name, COMMANDS) or '; see `symboot --help`'}")
    command = importlib.import_module(f"symboot.cli.{name}")
    parser = _Parser(prog=f"symboot {name}", description=COMMANDS[name], allow_abbrev=False)
    command.configure(parser)
    # A space keeps argparse from taking an expression such as -var_true for an option.
    rest = [f" {word}" if re.match(r"-(?![-ho\d.]|$)", word) else word for word in rest]
    arguments = parser.parse_intermixed_args(rest)
    if empty := [name for name, value in vars(arguments).items() if value == "" and name != "expression"]:
        raise InputError(f"--{empty[0]} is empty")  # an unset shell variable, most likely
    return command.run(arguments) or 0


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _run(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (SymbootError, OSError, UnicodeError) as error:
        print(f"symboot: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("symboot: interrupted", file=sys.stderr)
        return 130
    return status
