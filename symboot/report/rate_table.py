"""Table 1, laid out as text, Markdown or LaTeX."""

import string
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from symboot.algebra.moments import J
from symboot.api.model import Model, as_model
from symboot.engines.choice import engine_for
from symboot.errors import SymbootError
from symboot.language.moving import limit_from
from symboot.language.ranges import Ranges, ranges_from
from symboot.language.tokens import canonical_name
from symboot.problem.parameters import lam
from symboot.report.notation import Latex, Markdown, Plain
from symboot.report.rates import Cell, Row, rate_panels
from symboot.support import display
from symboot.theory.series.cases import RateCases
from symboot.theory.series.results import Rate, definitions, is_irrational_number, json_power

LONGEST_IN_A_CELL = 36  # characters; a longer coefficient is named, and written out under the table
NO_RATE = "n/a"


@dataclass
class Layout:
    """The table as strings in one notation."""

    notation: Plain
    coefficients: bool
    rate_at: Callable[[Cell, sp.Eq], Rate | None]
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
            if cell.rate is None:
                entries += [NO_RATE, ""] if self.coefficients else [NO_RATE]
                continue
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


class Table(display.Displayable):
    """Every entry is derived when the table is made. `latex`, `markdown` and `str` lay it out."""

    def __init__(
        self, model: Model, coefficients: bool, resamples: int | None, limit: str | None, over: Ranges | None
    ) -> None:
        self.model, self.coefficients, self._limit, self._over = model, coefficients, limit, over or {}
        self.panels = rate_panels(model, resamples, limit, over)
        self.rows = [row for rows in self.panels.values() for row in rows]
        first = self.rows[0].estimate.quantity
        self.limit = limit_from(limit, first)
        self._conditions = [
            relation(key, end, evaluate=False)
            for key, domain in ranges_from(self._over, first, products=True).items()
            for relation, end in zip((sp.Gt, sp.Lt), domain.ends, strict=True)
            if end not in (0, sp.oo)
        ]
        self._is_usual = not (first.moves_in(self.limit) or self._conditions)

    def _rate_at(self, cell: Cell, equation: sp.Eq) -> Rate | None:
        """The rate where the coefficient vanishes, if it has one form there."""
        if not engine_for(self.model.problem).is_exact or not equation.lhs.is_Symbol:
            return None
        name = equation.lhs.name
        over = {key: ends for key, ends in self._over.items() if canonical_name(str(key)) != name}
        try:
            rate = cell.quantity.fixing({name: equation.rhs}).rate(limit=self._limit, over=over)
        except SymbootError:
            return None
        return None if isinstance(rate, RateCases) else rate

    def records(self) -> list[dict[str, Any]]:
        def entries(prefix: str, cell: Cell | None) -> dict[str, Any]:
            rate = cell.rate if cell else None
            known = rate is not None and rate.zero_through is None
            return {
                f"{prefix}rate": json_power(rate.exponent) if rate else None,
                f"{prefix}coefficient": display.text(rate.coefficient) if rate and known else None,
            } | ({f"{prefix}refused": str(cell.refusal)} if cell and cell.refusal else {})

        def context(row: Row) -> dict[str, Any]:
            lists = {
                "if": self._conditions,
                "where": definitions(*(cell.rate.coefficient for cell in row.cells if cell.rate)),
            }
            return {"limit": str(self.limit), "small": display.text(self.limit.small)} | {
                key: list(map(display.text, found)) for key, found in lists.items() if found
            }

        return [
            {"quantity": str(row.estimate.quantity)}
            | entries("", row.estimate)
            | entries("error_", row.error)
            | ({} if self._is_usual else context(row))
            for row in self.rows
        ]

    def layout(self, notation: Plain) -> Layout:
        layout = Layout(notation, self.coefficients, self._rate_at)
        layout.panels = {title: list(map(layout.row, rows)) for title, rows in self.panels.items()}
        notes = layout.notes
        cells = [cell for row in self.rows for cell in row.cells]
        if not self._is_usual:
            given = " and ".join(map(notation.relation, self._conditions))
            notes.append(f"As {notation.limit(self.limit)}{given and f', for {given}'}.")
        if self.model.fixed:
            notes.append(f"With {', '.join(map(notation.math, self.model.settings()))}.")
        reasons = dict.fromkeys(str(cell.refusal) for cell in cells if cell.refusal)
        notes += [notation.words(f"{NO_RATE}: {reason}.") for reason in reasons]
        if not self.coefficients:
            return layout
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
        coefficients = [cell.rate.coefficient for cell in cells if cell.rate]
        notes += map(notation.relation, definitions(*coefficients))
        if any(coefficient.has(J) for coefficient in coefficients):
            notes.append(notation.moments)
        return layout

    def latex(self, standalone: bool = False, caption: str | None = None) -> str:
        """A fragment that needs `booktabs`; with a `caption` a float; if `standalone` a whole document."""
        from symboot.report.render import Typeset, render

        if standalone and caption is None:
            show = Latex()
            where = show.words("α grows") if self._is_usual else show.limit(self.limit)
            problem = show.words(str(self.model.problem))
            caption = Typeset(f"Rates of {problem} regression as {where}, and of each method's error.")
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

    def words(self, text: str) -> str:
        return text


def table(
    model: Model | str = "ridge",
    *,
    limit: str | None = None,
    over: Ranges | None = None,
    coefficients: bool = False,
    resamples: int | None = None,
) -> Table:
    """Table 1 for `model`. `coefficients` adds the signed leading terms, and `resamples` makes their number finite.

    The `limit` is α → ∞ unless given, and the model's values may move with it. Where thresholds split the table,
    `over` must choose a side of each.

    >>> import symboot as sb
    >>> "tabular" in sb.table("ridge", coefficients=True).latex()
    True
    >>> sb.table(sb.Ridge(alpha=1), limit="lam -> 0").records()[0]["rate"]
    -0.5
    """
    return Table(as_model(model), coefficients, resamples, limit, over)
