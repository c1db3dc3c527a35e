"""Equations that define names, as a list and as a "where" block."""

from collections.abc import Iterator

import sympy as sp

from symboot.support import columns, display

Conditions = tuple[sp.Basic, ...]


def cases(expr: sp.Expr, given: Conditions = ()) -> Iterator[tuple[sp.Expr, Conditions]]:
    """Each piece with its conditions. The first that holds is meant."""
    if not isinstance(expr, sp.Piecewise):
        yield expr, given
        return
    for value, condition in expr.args:
        for alternative in sorted(sp.Or.make_args(condition), key=str):
            clauses = sorted(set(sp.And.make_args(alternative)) - {sp.true}, key=str)
            yield from cases(value, (*given, *clauses))


def provided(conditions: Conditions) -> columns.Row:
    """What follows one of several cases."""
    said = [rf"\quad\text{{{'and' if i else 'if'} }} {display.latex(x)}" for i, x in enumerate(conditions)]
    return said or [r"\quad\text{otherwise}"]


def equation_rows(left: sp.Expr, right: sp.Expr) -> list[columns.Row]:
    """A row for each case of the right side."""
    rows = []
    for value, conditions in cases(right):
        first, *rest = columns.pieces(value, columns.LINE - 1)
        rows.append(
            [*columns.pieces(left), f"= {first}", *rest, *(provided(conditions) if value != right else [])]
        )
    return rows


class Equations(list[sp.Eq]):
    """A list that Jupyter typesets."""

    def rows(self, where: bool = False) -> list[columns.Row]:
        """`where` puts that word first, on a line of its own if the first equation has no room for it."""
        rows = [row for each in self for row in equation_rows(*each.args)]
        if not (rows and where):
            return rows
        start = rf"\text{{where}}\ {' '.join(rows[0][:2])}"
        if columns.width(start) > columns.LINE + 1:
            return [[r"\text{where}"], *rows]
        return [[start, *rows[0][2:]], *rows[1:]]

    def latex(self) -> str:
        """One below the other, without dollar signs."""
        return columns.block(self.rows()) if self else ""

    def _repr_latex_(self) -> str | None:
        return rf"$\displaystyle {self.latex()}$" if self else None

    def clause(self) -> str:
        """As lines of text that follow a formula."""
        return "".join(f"\n  where {display.text(equation)}" for equation in self)


class Alternatives(Equations):
    """Equations of which any one will do."""

    def rows(self, where: bool = False) -> list[columns.Row]:
        rows = super().rows()
        for row in rows[1:]:
            row[0] = rf"\text{{or}}\ {row[0]}"
        return rows
