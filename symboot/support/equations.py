"""Equations that define names, as a list and as a "where" block."""

from collections.abc import Iterator, Sequence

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

    def _rows(self) -> list[columns.Row]:
        return [row for each in self for row in equation_rows(*each.args)]

    def latex(self) -> str:
        """One below the other, without dollar signs."""
        return columns.block(self._rows()) if self else ""

    def _repr_latex_(self) -> str | None:
        return rf"$\displaystyle {self.latex()}$" if self else None

    def clause(self) -> str:
        """As lines of text that follow a formula."""
        return "".join(f"\n  where {display.text(equation)}" for equation in self)

    def under(self, formula: Sequence[columns.Row]) -> str:
        """As a "where" block under the typeset `formula`."""
        rows = self._rows()
        if rows:
            rows[0][0] = rf"\text{{where}}\ {rows[0][0]}"
        return columns.block([*formula, *rows])
