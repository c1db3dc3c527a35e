"""Table 1, laid out as text, Markdown or LaTeX."""

import string
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from symboot.algebra.moments import J
from symboot.api.model import Model, as_model
from symboot.engines.choice import engine_for
from symboot.problem.parameters import lam
from symboot.report.notation import Latex, Markdown, Plain
from symboot.report.rates import Cell, Row, rate_panels
from symboot.support import display
from symboot.theory.series.results import is_irrational_number, json_power

LONGEST_IN_A_CELL = 36  # characters; a longer coefficient is named, and written out under the table


@dataclass
class Layout:
    """The table as strings in one notation."""

    notation: Plain
    coefficients: bool
    panels: dict[str, list[list[str]]] = field(default_factory=dict)
    footnotes: list[str] = field(default_factory=list)
    long_coefficients: dict[sp.Expr, sp.Symbol] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def headings(self) -> list[str]:
        return (
            ["", "Rate", "Coefficient", "Error", "Coefficient"]
            if self.coefficients
            else ["", "Rate", "Error"]
        )

    def row(self, row: Row) -> list[str]:
        entries = [self.notation.math(row.estimate.quantity.formula)]
        for cell in row.cells:
            entries.append(self.notation.rate(cell.rate))
            if self.coefficients:
                entries.append(self.short(cell.rate.coefficient) + self._marks(cell))
        return entries + [self.notation.dash] * (len(self.headings) - len(entries))

    def short(self, expr: sp.Expr) -> str:
        value = self.notation.about(expr) if is_irrational_number(expr) else ""
        if len(display.text(expr)) > LONGEST_IN_A_CELL:
            expr = self.long_coefficients.setdefault(expr, sp.Symbol(f"c{len(self.long_coefficients) + 1}"))
        return self.notation.math(expr) + value

    def _marks(self, cell: Cell) -> str:
        notes = [self._footnote(cell, equation) for equation in cell.special_values(on_edge=False)]
        self.footnotes += [note for note in dict.fromkeys(notes) if note not in self.footnotes]
        letters = sorted({string.ascii_lowercase[self.footnotes.index(note)] for note in notes})
        return self.notation.mark(",".join(letters)) if letters else ""

    def _footnote(self, cell: Cell, equation: sp.Eq) -> str:
        show = self.notation
        if len(display.text(equation)) > 2 * LONGEST_IN_A_CELL:
            factor = sp.numer(sp.together(equation.lhs - equation.rhs))
            symbol = min(factor.free_symbols, key=lambda s: (s != lam, s.name))
            shape = (
                f"a polynomial of degree {sp.degree(factor, symbol)}"
                if factor.is_polynomial(symbol)
                else "a function"
            )
            return f"The rate is faster at a zero of the coefficient's longest factor, {shape} in {show.math(symbol)}."
        if not engine_for(cell.quantity.model.problem).is_exact or not equation.lhs.is_Symbol:
            value = show.about(equation.rhs) if is_irrational_number(equation.rhs) else ""
            return f"The rate is faster at {show.math(equation)}{value}."
        rate = cell.quantity.rate(**{equation.lhs.name: equation.rhs})
        coefficient = "" if rate.exponent is None else f", with coefficient {show.math(rate.coefficient)}"
        return f"At {show.math(equation)} the rate is {show.rate(rate)}{coefficient}."


class Table(display.Displayable):
    """Every entry is derived when the table is made. `latex`, `markdown` and `str` lay it out."""

    def __init__(self, model: Model, coefficients: bool, resamples: int | None) -> None:
        self.model, self.coefficients = model, coefficients
        self.panels = rate_panels(model, resamples)
        self.rows = [row for rows in self.panels.values() for row in rows]

    def records(self) -> list[dict[str, Any]]:
        def entries(prefix: str, cell: Cell | None) -> dict[str, Any]:
            known = cell is not None and cell.rate.zero_through is None
            return {
                f"{prefix}rate": json_power(cell.rate.exponent) if cell else None,
                f"{prefix}coefficient": display.text(cell.rate.coefficient) if cell and known else None,
            }

        return [
            {"quantity": str(row.estimate.quantity)}
            | entries("", row.estimate)
            | entries("error_", row.error)
            for row in self.rows
        ]

    def layout(self, notation: Plain) -> Layout:
        layout = Layout(notation, self.coefficients)
        layout.panels = {title: list(map(layout.row, rows)) for title, rows in self.panels.items()}
        notes = layout.notes
        if self.model.fixed:
            notes.append(f"With {', '.join(map(notation.math, self.model.settings()))}.")
        if not self.coefficients:
            return layout
        cells = [cell for row in self.rows for cell in row.cells]
        notes.append(
            "Each leading term is its coefficient times its rate; the error is estimate minus truth."
        )
        if edges := {notation.math(eq) for cell in cells for eq in cell.special_values(on_edge=True)}:
            notes[-1] += (
                f" A rate also changes where its coefficient vanishes at {' or '.join(sorted(edges))}."
            )
        marked = zip(string.ascii_lowercase, layout.footnotes, strict=False)
        notes += [f"[{letter}] {note}" for letter, note in marked]
        notes += [notation.long_math(name, expr) for expr, name in layout.long_coefficients.items()]
        if any(cell.rate.coefficient.has(J) for cell in cells):
            notes.append(notation.moments)
        return layout

    def latex(self, standalone: bool = False, caption: str | None = None) -> str:
        """A fragment that needs `booktabs`; with a `caption` a float; if `standalone` a whole document."""
        from symboot.report.render import render

        if standalone and caption is None:
            caption = f"Rates of {self.model.problem} regression as α grows, and of each method's error."
        template = "standalone.tex" if standalone else "table.tex"
        return render(template, table=self.layout(Latex()), caption=caption)

    def markdown(self) -> str:
        layout = self.layout(Markdown())
        tables = [
            display.markdown_table([title, *layout.headings[1:]], rows)
            for title, rows in layout.panels.items()
        ]
        return "\n\n".join(tables + layout.notes)

    def __str__(self) -> str:
        layout = self.layout(Plain())
        blank, rows = [""] * len(layout.headings), []
        for title, panel in layout.panels.items():
            heading = [title, *layout.headings[1:]]
            rows += [heading, ["-" * len(word) for word in heading], *panel, blank]
        return "\n".join(display.aligned(rows) + layout.notes).strip()

    def _repr_latex_(self) -> str:
        return f"$${self._latex()}$$"

    def _latex(self, printer: object = None) -> str:
        # MathJax has no tabular: this is an array, in which the words are set off and not the mathematics.
        def as_math(entry: str) -> str:
            return "".join(p if i % 2 else rf"\text{{{p}}}" for i, p in enumerate(entry.split("$")) if p)

        layout, lines = self.layout(_Notebook()), []
        for title, rows in layout.panels.items():
            header, *body = (
                " & ".join(map(as_math, row)) + r" \\" for row in [[title, *layout.headings[1:]], *rows]
            )
            lines += [r"\hline", header, r"\hline", *body]
        table = rf"\begin{{array}}{{{'l' * len(layout.headings)}}} {' '.join(lines)} \hline \end{{array}}"
        notes = "".join(rf" \\ {as_math(note)}" for note in layout.notes)
        return rf"\begin{{array}}{{l}} {table}{notes} \end{{array}}"


class _Notebook(Latex):
    dash = "–"

    def mark(self, letter: str) -> str:
        return f" [{letter}]"


def table(model: Model | str = "ridge", *, coefficients: bool = False, resamples: int | None = None) -> Table:
    """Table 1 for `model`. `coefficients` adds the signed leading terms, and `resamples` makes their number finite.

    >>> import symboot as sb
    >>> "tabular" in sb.table("ridge", coefficients=True).latex()
    True
    """
    return Table(as_model(model), coefficients, resamples)
