"""A frame of estimates as text, LaTeX or CSV, in which names stay text."""

import re

import numpy as np
import pandas as pd

from symboot.support import display
from symboot.support.escaping import escape_latex
from symboot.support.lines import one_line


def as_text(frame: pd.DataFrame, level: float) -> list[str]:
    return display.aligned([list(map(one_line, row)) for row in _cells(frame, level)], left=1)


def as_latex(frame: pd.DataFrame, level: float) -> str:
    heading, *rows = _cells(frame, level)
    # Braces keep a name such as [a] from passing for an option of the line before.
    rows = [[f"{{{escape_latex(name)}}}", *map(_latex_number, row)] for name, *row in rows]
    head, *body = (" & ".join(row) + r" \\" for row in [heading, *rows])
    begin = rf"\begin{{tabular}}{{l{'r' * frame.shape[1]}}}"
    return "\n".join([begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])


def as_csv(frame: pd.DataFrame) -> str:
    # An apostrophe keeps a spreadsheet from running a name as a formula.
    return str(frame.rename(index=lambda name: re.sub(r"^(?=[-+=@])", "'", name)).to_csv(lineterminator="\n"))


def _cells(frame: pd.DataFrame, level: float) -> list[list[str]]:
    words = {"estimate": "coef", "stderr": "std err", "pvalue": "p-value"}
    words |= {"low": f"[{(1 - level) / 2:.6g}", "high": f"{(1 + level) / 2:.6g}]"}
    heading = ["", *(words.get(name.removeprefix("debiased_"), name) for name in frame)]
    rows = frame.itertuples(name=None)
    return [heading, *([name, *(f"{x:.4g}" if np.isfinite(x) else "-" for x in row)] for name, *row in rows)]


def _latex_number(cell: str) -> str:
    return "--" if cell == "-" else re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", f"${cell}$")
