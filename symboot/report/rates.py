"""What Table 1 says: each method's rate, the rate of its error, and where those rates change."""

from collections.abc import Iterable
from dataclasses import dataclass

import sympy as sp

from symboot.api.model import Model
from symboot.api.quantity import Quantity
from symboot.errors import InputError, NoAnswerError, UnsupportedError
from symboot.language.moving import limit_from
from symboot.language.ranges import Ranges
from symboot.problem.atoms import Bias2, Variance
from symboot.problem.names import SCHEMES
from symboot.problem.parameters import r
from symboot.support import display
from symboot.theory.series.cases import RateCases
from symboot.theory.series.results import Rate

PANELS = {"Pair resampling": ("true", "ss", "jk", "pb"), "Residual resampling": ("cond", "rb")}


@dataclass(frozen=True)
class Cell:
    quantity: Quantity
    rate: Rate | None
    refusal: NoAnswerError | UnsupportedError | None = None
    """Why there is no rate."""

    def special_values(self, on_edge: bool) -> list[sp.Eq]:
        """Where the leading term vanishes: on an edge of the parameters' range (λ = 0), or inside it."""
        zeros = [] if self.rate is None else self.rate.vanishes_at
        return [eq for eq in zeros if on_edge == self._is_edge(eq)]

    def _is_edge(self, equation: sp.Eq) -> bool:
        return equation.lhs in self.quantity.domains and equation.rhs == int(equation.lhs == r)


@dataclass(frozen=True)
class Row:
    estimate: Cell
    error: Cell | None
    """Estimate minus truth; None in the truth's own row."""

    @property
    def cells(self) -> list[Cell]:
        return [self.estimate] if self.error is None else [self.estimate, self.error]


def _require_one_case(cells: Iterable[Cell]) -> None:
    """The ranges offered lie above every threshold."""
    splits = [cell.rate.cases for cell in cells if isinstance(cell.rate, RateCases)]
    conditions = [condition for cases in splits for case in cases for condition in case]
    places = sorted(
        {(each.lhs, each.rhs) for each in conditions}, key=lambda place: (place[1], str(place[0]))
    )
    if places:
        listed = ", ".join(display.text(sp.Eq(*place, evaluate=False)) for place in places)
        offer = " ".join(
            f'--over "{display.text(key)}={display.text(low)}:inf"' for key, low in dict(places).items()
        )
        raise InputError(
            f"the table changes at {listed}; set these parameters, or choose a side with `over`, as in {offer}"
        )


def rate_panels(
    model: Model, resamples: int | None = None, limit: str | None = None, over: Ranges | None = None
) -> dict[str, list[Row]]:
    """Away from the paper's limit, a quantity without a rate leaves a gap, unless none has one."""

    def cell(quantity: Quantity) -> Cell:
        try:
            return Cell(quantity, quantity.rate(limit=limit, over=over))
        except (NoAnswerError, UnsupportedError) as error:
            if not quantity.moves_in(limit_from(limit, quantity)):
                raise
            return Cell(quantity, None, error)

    panels: dict[str, list[Row]] = {}
    for title, tags in PANELS.items():
        rows = panels[title] = []
        for statistic in (Variance, Bias2):
            for scheme in map(SCHEMES.__getitem__, tags):
                estimate = Quantity(model, statistic(scheme).symbol).with_resamples(resamples)
                truth = Quantity(model, statistic(scheme.truth).symbol)
                rows.append(Row(cell(estimate), cell(estimate - truth) if scheme.is_estimate else None))
    cells = [each for rows in panels.values() for row in rows for each in row.cells]
    if len(refusals := [each.refusal for each in cells if each.refusal]) == len(cells):
        raise refusals[0]
    _require_one_case(cells)
    return panels
