"""Table 1, or a table of the user's own rows, laid out as text, Markdown or LaTeX."""

import functools
import re
import string
from typing import TYPE_CHECKING, Any

import sympy as sp

from symboot.algebra.moments import J
from symboot.algebra.shortest import with_named_factors
from symboot.api.model import Model, as_model
from symboot.engines.choice import engine_for
from symboot.errors import InputError, SymbootError
from symboot.language.moving import limit_from
from symboot.language.ranges import Ranges
from symboot.language.tokens import canonical_name
from symboot.problem.limits import LARGE_ALPHA
from symboot.report.layout import LONGEST_IN_A_CELL, NO_RATE, Layout, letter, words_and_math
from symboot.report.notation import Latex, Markdown, Notebook, Plain
from symboot.report.rates import Cell, Row, Rows, rate_panels
from symboot.support import columns, display
from symboot.support.escaping import require_whole
from symboot.support.exclusive import exclusive
from symboot.support.frames import frame
from symboot.support.remarks import remark, told
from symboot.theory.series.cases import RateCases
from symboot.theory.series.results import Rate, definitions, json_power

if TYPE_CHECKING:
    import pandas

TIGHTER = (
    (LONGEST_IN_A_CELL, False),
    *((longest, True) for longest in (LONGEST_IN_A_CELL, 29, 24, 18, 12, 6)),
)
"""The characters that a cell may hold, and whether the type is small."""


class Table(display.Displayable):
    """Every entry is derived when the table is made. `latex`, `markdown` and `str` lay it out."""

    def __init__(
        self,
        model: Model,
        rows: Rows | None,
        coefficients: bool,
        resamples: int | None,
        limit: str | None,
        over: Ranges | None,
    ) -> None:
        self.model, self.coefficients = model, coefficients
        self._limit, self._is_table_one = limit, rows is None
        self.panels, ranges = rate_panels(model, rows, resamples, limit, over)
        self.rows = [row for rows in self.panels.values() for row in rows]
        self.limit = limit_from(limit, self.rows[0].estimate.quantity)
        self._conditions = [
            relation(key, end, evaluate=False)
            for key, domain in ranges.items()
            for relation, end in zip((sp.Gt, sp.Lt), domain.ends, strict=True)
            if end not in (0, sp.oo)
        ]
        self._cells = [cell for row in self.rows for cell in row.cells]
        self._leading = [cell.rate.coefficient for cell in self._cells if cell.rate]
        self._has_errors = any(row.error for row in self.rows)
        self._is_usual = not (
            any(cell.quantity.moves_in(self.limit) for cell in self._cells) or self._conditions
        )

    def _stem(self, letters: str) -> str:
        """The first of these letters that no parameter has with a number."""
        taken = {
            symbol.name.rstrip(string.digits) for cell in self._cells for symbol in cell.quantity.domains
        }
        return next((x for x in letters if x not in taken), letters)

    @functools.cached_property
    @exclusive
    def _shortened(self) -> tuple[dict[sp.Expr, sp.Expr], list[sp.Eq]]:
        """If any coefficient is long, each in names for the factors that they share, and those names."""
        found = list(dict.fromkeys(self._leading))
        if not (self.coefficients and any(len(display.text(x)) > 2 * LONGEST_IN_A_CELL for x in found)):
            return {x: x for x in found}, []
        written, where = with_named_factors(found, self._stem("KFG"))
        return dict(zip(found, written, strict=True)), where

    def _rate_at(self, cell: Cell, equation: sp.Eq) -> Rate | None:
        """The rate where the coefficient vanishes, if it has one form there."""
        if not engine_for(self.model.problem).is_exact or not equation.lhs.is_Symbol:
            return None
        name = equation.lhs.name
        over = {key: ends for key, ends in cell.over.items() if canonical_name(str(key)) != name}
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
            ({"name": row.name} if any(each.name for each in self.rows) else {})
            | {"quantity": str(row.estimate.quantity)}
            | entries("", row.estimate)
            | entries("error_", row.error)
            | ({} if self._is_usual else context(row))
            for row in self.rows
        ]

    def to_frame(self) -> "pandas.DataFrame":
        """The `records`, a row each."""
        return frame(self.records())

    def layout(self, notation: Plain, longest: int = LONGEST_IN_A_CELL, is_compact: bool = False) -> Layout:
        (shortened, factors), cells = self._shortened, self._cells
        layout = Layout(
            notation,
            self.coefficients,
            self._rate_at,
            shortened,
            stem=self._stem("cCk"),
            has_errors=self._has_errors,
            is_halved=self._is_table_one,
            longest=longest,
            is_compact=is_compact,
        )
        layout.panels = {title: list(map(layout.row, rows)) for title, rows in self.panels.items()}
        notes = layout.notes
        if not self._is_usual:
            given = " and ".join(map(notation.relation, self._conditions))
            notes.append(f"As {notation.limit(self.limit)}{given and f', for {given}'}.")
        if self.model.fixed:
            notes.append(f"With {', '.join(map(notation.math, self.model.settings()))}.")
        reasons = dict.fromkeys(str(cell.refusal) for cell in cells if cell.refusal)
        notes += [notation.words(f"{NO_RATE}: {reason}.") for reason in reasons]
        if not self.coefficients:
            return layout
        error = "; the error is estimate minus truth" * layout.has_errors
        notes.append(f"Each leading term is its coefficient times its rate{error}.")
        if edges := {notation.math(eq) for cell in cells for eq in cell.special_values(on_edge=True)}:
            notes[-1] += (
                f" A rate also changes where its coefficient vanishes at {' or '.join(sorted(edges))}."
            )
        notes += [f"[{letter(i)}] {note}" for i, note in enumerate(layout.footnotes)]
        named = [sp.Eq(name, expr, evaluate=False) for expr, name in layout.long_coefficients.items()]
        notes += notation.listed(named) + notation.listed(factors)
        notes += map(notation.relation, definitions(*self._leading))
        if any(coefficient.has(J) for coefficient in self._leading):
            notes.append(notation.moments)
        return layout

    def _fitted(self, room: float) -> Layout | None:
        """The roomiest layout within that many ems, with as few coefficients moved below it as will do."""
        layouts = (self.layout(Latex(), *choice) for choice in TIGHTER)
        return next((layout for layout in layouts if layout.fits(room)), None)

    def _oversized(self) -> Layout:
        with told():
            remark("this table may not fit a page; give its rows short names, use fewer, or set more values")
        return self.layout(Latex(), *TIGHTER[3])

    @property
    def needs_two_columns(self) -> bool:
        """Whether the LaTeX is too large for one column of a two-column page, however it is set."""
        return self._fitted(columns.COLUMN) is None

    def latex(
        self,
        standalone: bool = False,
        caption: str | None = None,
        *,
        caption_latex: str | None = None,
        label: str | None = None,
        wide: bool = False,
    ) -> str:
        """A fragment that needs `booktabs`, set to fit one column of two; if `standalone`, a whole document.

        Any other option makes it a float. `caption` is text, and `caption_latex` is LaTeX that is used as it is.
        `label` is for \\ref. `wide` makes it a `table*`, as it is anyway if it `needs_two_columns`.
        """
        from symboot.report.render import Typeset, render

        if label is not None and not re.fullmatch(r"[A-Za-z0-9:._+/ -]+", label):
            raise InputError(f"a label may hold letters, digits, spaces and : . _ + / -, so not '{label}'")
        if caption_latex is not None:
            if caption is not None:
                raise InputError("give the caption as text or as LaTeX, not as both")
            require_whole(caption_latex, "the caption")
            caption = Typeset(caption_latex)
        if caption is None and (standalone or label or wide):
            show = Latex()
            where = show.words("α grows") if self.limit == LARGE_ALPHA else show.limit(self.limit)
            errors = ", and of each method's error" * self._has_errors
            caption = Typeset(
                f"Rates of {show.words(str(self.model.problem))} regression as {where}{errors}."
            )
        narrow = None if wide or standalone else self._fitted(columns.COLUMN)
        layout = narrow or self._fitted(columns.PAGE) or self._oversized()
        layout.label, layout.is_wide = label, wide or not (narrow or standalone)
        return render("standalone.tex" if standalone else "table.tex", table=layout, caption=caption)

    def markdown(self) -> str:
        layout = self.layout(Markdown())
        tables = [display.markdown_table(heading, rows) for heading, *rows in layout.headed_panels()]
        return "\n\n".join(tables + layout.notes)

    def __str__(self) -> str:
        layout = self.layout(Plain())
        blank, rows = [""] * len(layout.headings), []
        for heading, *panel in layout.headed_panels():
            rows += [heading, ["-" * len(word) for word in heading], *panel, blank]
        return "\n".join(display.aligned(rows) + layout.notes).strip()

    def _repr_latex_(self) -> str:
        return f"$${self._latex()}$$"

    def _latex(self, printer: object = None) -> str:
        # MathJax has no tabular: this is an array, in which the words are set off and not the mathematics.
        def as_math(entry: str) -> str:
            return "".join(p if i % 2 else rf"\text{{{p}}}" for i, p in enumerate(words_and_math(entry)) if p)

        layout, lines = self.layout(Notebook()), []
        for rows in layout.headed_panels():
            header, *body = (" & ".join(map(as_math, row)) + r" \\" for row in rows)
            lines += [r"\hline", header, r"\hline", *body]
        table = rf"\begin{{array}}{{{'l' * len(layout.headings)}}} {' '.join(lines)} \hline \end{{array}}"
        notes = "".join(rf" \\ {as_math(note)}" for note in layout.notes)
        return rf"\begin{{array}}{{l}} {table}{notes} \end{{array}}"


def table(
    model: Model | str = "ridge",
    *,
    rows: Rows | None = None,
    limit: str | None = None,
    over: Ranges | None = None,
    coefficients: bool = False,
    resamples: int | None = None,
) -> Table:
    """Table 1 for `model`. `coefficients` adds the signed leading terms, and `resamples` makes their number finite.

    `rows` replace its own: schemes, each with its variance and squared bias, or expressions, as objects or as text.
    They come in a list, or in a dict under their names.

    The `limit` is α → ∞ unless given, and the model's values may move with it. Where thresholds split the table,
    `over` must choose a side of each.

    >>> import symboot as sb
    >>> "tabular" in sb.table("ridge", coefficients=True).latex()
    True
    >>> sb.table(sb.Ridge(alpha=1), limit="lam -> 0").records()[0]["rate"]
    -0.5
    >>> sb.table(rows={"Half": "ss(1/2)"}).records()[0]["error_coefficient"]
    'Delta'
    """
    return Table(as_model(model), rows, coefficients, resamples, limit, over)
