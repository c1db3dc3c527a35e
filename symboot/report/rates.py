"""What Table 1 says: each method's rate, the rate of its error, and where those rates change."""

from dataclasses import dataclass

import sympy as sp

from symboot.api.model import Model
from symboot.api.quantity import Quantity
from symboot.problem.atoms import Bias2, Variance
from symboot.problem.names import SCHEMES
from symboot.problem.parameters import r
from symboot.theory.series.results import Rate

PANELS = {"Pair resampling": ("true", "ss", "jk", "pb"), "Residual resampling": ("cond", "rb")}


@dataclass(frozen=True)
class Cell:
    quantity: Quantity
    rate: Rate

    def special_values(self, on_edge: bool) -> list[sp.Eq]:
        """Where the leading term vanishes: on an edge of the parameters' range (λ = 0), or inside it."""
        return [eq for eq in self.rate.vanishes_at if on_edge == self._is_edge(eq)]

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


def _cell(quantity: Quantity) -> Cell:
    return Cell(quantity, quantity.rate())


def rate_panels(model: Model, resamples: int | None = None) -> dict[str, list[Row]]:
    panels: dict[str, list[Row]] = {}
    for title, tags in PANELS.items():
        rows = panels[title] = []
        for statistic in (Variance, Bias2):
            for scheme in map(SCHEMES.__getitem__, tags):
                estimate = Quantity(model, statistic(scheme).symbol).with_resamples(resamples)
                truth = Quantity(model, statistic(scheme.truth).symbol)
                rows.append(Row(_cell(estimate), _cell(estimate - truth) if scheme.is_estimate else None))
    return panels
