"""Rows of results as an aligned table, CSV or JSON."""

from __future__ import annotations

import argparse
import csv
import io
import json
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from symboot.support import display
from symboot.support.files import write_whole
from symboot.support.lines import one_line

if TYPE_CHECKING:
    from symboot.problem.grid import Grid

Columns = Mapping[str, Sequence[Any]]


def emit(arguments: argparse.Namespace, text: str) -> None:
    text = text if text.endswith("\n") else text + "\n"
    if arguments.output:
        write_whole(arguments.output, text)
    else:
        print(text, end="")


def chosen_format(arguments: argparse.Namespace) -> str:
    """Without --format, text, or LaTeX for a .tex file."""
    return arguments.format or ("latex" if str(arguments.output).endswith(".tex") else "text")


def as_json(value: Any) -> str:
    # GitHub Actions obeys ##[ anywhere in a line.
    return json.dumps(_finite(value), indent=2, allow_nan=False).replace("##[", r"##\u005b")


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def parameter_columns(grid: Grid) -> dict[str, list[Any]]:
    """One column for each parameter, α first, with whole numbers as integers."""
    from symboot.api.views.sweeps import parameters_of  # NumPy, which a table does without

    def plain(x: float) -> float:
        return int(x) if x.is_integer() and abs(x) < 1e15 else x

    return {
        name: [plain(x)] * grid.size if isinstance(x, float) else list(map(plain, x.tolist()))
        for name, x in parameters_of(grid).items()
    }


def tabulate(columns: Columns, form: str, digits: int) -> str:
    """`digits` shortens floats in the text form; CSV and JSON keep them whole."""
    rows = zip(*columns.values(), strict=True)
    if form == "json":
        lines = (json.dumps(_finite(dict(zip(columns, row, strict=True)))) for row in rows)
        return "[\n  " + ",\n  ".join(lines) + "\n]"
    if form == "csv":
        sheet = io.StringIO()
        # A leading space keeps a spreadsheet from running a heading such as -var_true as a formula.
        headings = [f" {name}" if name.startswith(("+", "-")) else name for name in columns]
        csv.writer(sheet, lineterminator="\n").writerows([headings, *rows])
        return sheet.getvalue()
    cells = ([_cell(x, digits) for x in row] for row in rows)
    return "\n".join(display.aligned([list(map(one_line, columns)), *cells], left=0))


def _cell(value: Any, digits: int) -> str:
    return f"{value:.{digits}g}" if isinstance(value, float) else "-" if value is None else str(value)
