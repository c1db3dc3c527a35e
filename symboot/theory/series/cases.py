"""A series or a rate that takes another form on each side of a threshold."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import sympy as sp

from symboot.errors import InputError
from symboot.support import columns, display
from symboot.support.equations import Equations, provided
from symboot.theory.series.results import Rate, Series

Conditions = tuple[sp.Rel, ...]
Result = TypeVar("Result", Series, Rate)


class Cases(Generic[Result]):
    """`cases` has a result for each set of conditions. What only one result has, such as `terms`, raises."""

    def __init__(self, cases: Mapping[Conditions, Result]) -> None:
        self.cases: dict[Conditions, Result] = dict(cases)
        self.limit = next(iter(cases.values())).limit

    def __getstate__(self) -> dict[str, Any]:
        return {"cases": self.cases, "limit": self.limit}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cases) and self.cases == other.cases

    def __hash__(self) -> int:
        return hash(tuple(self.cases))

    def _several(self) -> InputError:
        listed = "; ".join(map(said, self.cases))
        return InputError(f"there are several cases ({listed}); read `cases`, or choose one with `over`")

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> None:
            if name.startswith("_") or name == "cases" or not hasattr(next(iter(self.cases.values())), name):
                raise AttributeError(name)
            raise self._several()

    @property
    def expr(self) -> sp.Expr:
        """Piecewise, and without O-terms."""
        return sp.Piecewise(
            *(
                (case.removeO() if isinstance(case, Series) else case.expr, sp.And(*conditions))
                for conditions, case in self.cases.items()
            )
        )

    def __str__(self) -> str:
        shown = (f"if {said(conditions)}: {case}" for conditions, case in self.cases.items())
        return "\n".join(shown)

    def rows(self) -> list[columns.Row]:
        rows = [(row, conditions) for conditions, case in self.cases.items() for row in case.rows()]
        return [[columns.braced([(row, provided(conditions)) for row, conditions in rows])]]


def said(conditions: Conditions) -> str:
    return " and ".join(map(display.text, conditions))


class SeriesCases(Cases[Series], Series):
    def removeO(self) -> sp.Expr:
        return self.expr

    def records(self) -> dict[str, Any]:
        cases = [{"if": said(conditions)} | case.records() for conditions, case in self.cases.items()]
        return {"limit": str(self.limit), "cases": cases}

    @property
    def terms(self) -> dict[Any, sp.Expr]:
        raise self._several()

    @property
    def equations(self) -> Equations:
        return Equations(dict.fromkeys(eq for case in self.cases.values() for eq in case.equations))


class RateCases(Cases[Rate], Rate):
    _repr_latex_ = display.Displayable._repr_latex_
