"""A table's entries and footnotes, as strings in one notation."""

import itertools
import math
import re
import string
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import sympy as sp

from symboot.problem.parameters import lam
from symboot.report.notation import NOTE_SCALE, Plain
from symboot.report.rates import Cell, Row
from symboot.support import columns, display
from symboot.theory.series.results import Rate, is_irrational_number

LONGEST_IN_A_CELL = 36  # characters; a longer coefficient is named, and written out under the table
NO_RATE = "n/a"
MOST_LINES = 42  # of notes, on a page that also has a caption and headings
_LETTERS = {
    c: ems for ems, word in {0: "{}\\", 0.32: " .,:()[]fijlt", 0.85: "mwMW%&=+"}.items() for c in word
}


def letter(index: int) -> str:
    """A footnote's mark: a to z, and then aa, bb, …"""
    return string.ascii_lowercase[index % 26] * (index // 26 + 1)


def words_and_math(entry: str) -> list[str]:
    """They alternate at each dollar sign."""
    return re.split(r"(?<!\\)\$", entry)


def _width(entry: str) -> float:
    parts = words_and_math(entry.replace(r"\enspace{\footnotesize", " {"))
    words = re.sub(r"\\[A-Za-z]+", "M", "".join(parts[::2]))
    letters = (_LETTERS.get(c, 0.8 if c.isupper() else 0.52) for c in words)
    return sum(letters) + sum(map(columns.width, parts[1::2]))


@dataclass
class Layout:
    """The table as strings in one notation."""

    notation: Plain
    coefficients: bool
    rate_at: Callable[[Cell, sp.Eq], Rate | None]
    shortened: Mapping[sp.Expr, sp.Expr]
    """Each coefficient as it is written."""
    stem: str
    """Of the names of long coefficients."""
    has_errors: bool
    is_halved: bool
    """Whether each panel has variances and then as many biases, as in Table 1."""
    longest: int = LONGEST_IN_A_CELL
    is_compact: bool = False
    """Whether LaTeX sets it in smaller type and closer columns."""
    is_wide: bool = False
    """Whether it spans both columns of a page that has two."""
    label: str | None = None
    panels: dict[str, list[list[str]]] = field(default_factory=dict)
    footnotes: list[str] = field(default_factory=list)
    long_coefficients: dict[sp.Expr, sp.Symbol] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def headings(self) -> list[str]:
        more = ["Coefficient"] * self.coefficients
        return ["", "Rate", *more, *["Error", *more] * self.has_errors]

    def headed_panels(self) -> list[list[list[str]]]:
        """Each with its headings as a first row, which starts with its title."""
        return [[[title, *self.headings[1:]], *rows] for title, rows in self.panels.items()]

    def fits(self, room: float) -> bool:
        """Whether the LaTeX stays within that many ems, and with its notes within the height of a page."""
        lines = sum(
            math.ceil(NOTE_SCALE * _width(note) / room) + (r"\sum" in note) / 2 for note in self.notes
        )
        return self._width() <= room and (
            not lines or lines + 1.3 * sum(map(len, self.panels.values())) <= MOST_LINES
        )

    def _width(self) -> float:
        rows = [self.headings, *itertools.chain(*self.panels.values())]
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        scale, gap = (0.925, 0.6) if self.is_compact else (1, 1.2)
        side_by_side = len(self.panels) if self.is_halved and not self.coefficients else 1
        return side_by_side * (scale * sum(widths) + gap * (len(widths) - 1) + 1) - 1

    def row(self, row: Row) -> list[str]:
        entries = [
            self.notation.words(row.name) if row.name else self.notation.math(row.estimate.quantity.formula)
        ]
        for cell in row.cells:
            if cell.rate is None:
                entries += [NO_RATE, ""] if self.coefficients else [NO_RATE]
                continue
            entries.append(self.notation.rate(cell.rate))
            if self.coefficients:
                entries.append(self.short(cell.rate.coefficient) + self._marks(cell))
        return entries + [self.notation.dash] * (len(self.headings) - len(entries))

    def short(self, expr: sp.Expr) -> str:
        value = self.notation.about(expr) if is_irrational_number(expr) else ""
        expr = self.shortened[expr]
        if len(display.text(expr).replace(" ", "")) + len(value) // 2 > self.longest and not expr.is_Atom:
            expr = self.long_coefficients.setdefault(
                expr, sp.Symbol(f"{self.stem}{len(self.long_coefficients) + 1}")
            )
        return self.notation.math(expr) + value

    def _marks(self, cell: Cell) -> str:
        notes = [self._footnote(cell, equation) for equation in cell.special_values(on_edge=False)]
        self.footnotes += [note for note in dict.fromkeys(notes) if note not in self.footnotes]
        letters = sorted({letter(self.footnotes.index(note)) for note in notes})
        return self.notation.mark(",".join(letters)) if letters else ""

    def _footnote(self, cell: Cell, equation: sp.Eq) -> str:
        show = self.notation
        diverges = cell.rate is not None and (cell.rate.exponent or 0) < 0
        changes = "The divergence is weaker" if diverges else "The rate is faster"
        if len(display.text(equation)) > 2 * LONGEST_IN_A_CELL:
            factor = sp.numer(sp.together(equation.lhs - equation.rhs))
            symbol = min(factor.free_symbols, key=lambda s: (s != lam, s.name))
            shape = (
                f"a polynomial of degree {sp.degree(factor, symbol)}"
                if factor.is_polynomial(symbol)
                else "a function"
            )
            return f"{changes} at a zero of the coefficient's longest factor, {shape} in {show.math(symbol)}."
        if (rate := self.rate_at(cell, equation)) is None:
            value = show.about(equation.rhs) if is_irrational_number(equation.rhs) else ""
            return f"{changes} at {show.math(equation)}{value}."
        coefficient = "" if rate.exponent is None else f", with coefficient {show.math(rate.coefficient)}"
        return f"At {show.math(equation)} the rate is {show.rate(rate)}{coefficient}."
