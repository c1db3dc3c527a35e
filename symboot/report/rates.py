"""What Table 1 says: each method's rate, the rate of its error, and where those rates change."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from symboot.api.model import Model
from symboot.api.quantity import Quantity
from symboot.errors import InputError, NoAnswerError, UnsupportedError
from symboot.language.latex import is_scheme
from symboot.language.moving import limit_from
from symboot.language.ranges import Over, Ranges, ranges_from
from symboot.language.space import Space
from symboot.language.tokens import tokenize
from symboot.problem.atoms import Bias2, Variance
from symboot.problem.parameters import r
from symboot.problem.schemes import Scheme
from symboot.support import display
from symboot.theory.series.cases import RateCases
from symboot.theory.series.results import Rate

PANELS = {"Pair resampling": ("true", "ss", "jk", "pb"), "Residual resampling": ("cond", "rb")}
STATISTICS, OTHER = ("Variance", "Squared bias"), "Other quantities"

Entry = Scheme | Quantity | str
Rows = Mapping[str, Entry] | Sequence[Entry | tuple[str, Entry]]


@dataclass(frozen=True)
class Cell:
    quantity: Quantity
    over: Ranges
    """The table's ranges of the parameters that this quantity has."""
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
    name: str | None = None
    """The user's; without one, the row is headed by its quantity."""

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


def _statistics(model: Model, entry: Entry) -> dict[str, Quantity]:
    """What one of the user's rows stands for, by the title of the panel that it goes in."""
    if isinstance(entry, str) and is_scheme(tokenize(entry)[0].text):
        quantities = [model[f"{head}({entry})"] for head in ("var", "bias2")]
    elif isinstance(entry, Scheme):
        quantities = [model.variance(entry), model.bias2(entry)]
    elif isinstance(entry, str | Quantity):
        quantity = model[entry] if isinstance(entry, str) else entry
        if quantity.model != model:
            raise InputError(f"the row {quantity!r} is not of the table's model, {model}")
        return {OTHER: quantity}
    else:
        raise InputError(f'a row must be a scheme, a quantity or text such as "ss(1/2)", not {entry!r}')
    return dict(zip(STATISTICS, quantities, strict=True))


def _chosen(model: Model, rows: Rows | None) -> dict[str, list[tuple[str | None, Quantity]]]:
    if rows is None:
        return {
            title: [(None, model[f"{head}_{tag}"]) for head in ("var", "bias2") for tag in tags]
            for title, tags in PANELS.items()
        }
    if isinstance(rows, str) or not isinstance(rows, Mapping | Sequence) or not rows:
        raise InputError(f'give rows by name, as in {{"Half": "ss(1/2)"}}, or in a list, not {rows!r}')
    panels: dict[str, list[tuple[str | None, Quantity]]] = {title: [] for title in (*STATISTICS, OTHER)}
    for row in rows.items() if isinstance(rows, Mapping) else rows:
        name, entry = row if isinstance(row, tuple) and len(row) == 2 else (None, row)
        for title, quantity in _statistics(model, entry).items():
            panels[title].append((name and " ".join(str(name).split()), quantity))
    filled = {title: panel for title, panel in panels.items() if panel}
    return {"": filled[OTHER]} if list(filled) == [OTHER] else filled


def _truth(estimate: Quantity) -> sp.Expr | None:
    """Of a variance or squared bias that a scheme estimates."""
    atom = getattr(estimate.formula, "atom", None)
    if isinstance(atom, Variance | Bias2) and atom.scheme.is_estimate:
        return type(atom)(atom.scheme.truth).symbol
    return None


def rate_panels(
    model: Model, rows: Rows | None, resamples: int | None, limit: str | None, over: Ranges | None
) -> tuple[dict[str, list[Row]], Over]:
    """The panels, and the ranges as they were read.

    Away from the paper's limit, a quantity without a rate leaves a gap, unless none has one.
    """
    chosen = _chosen(model, rows)
    space = Space(model, *(quantity.formula for panel in chosen.values() for _, quantity in panel))
    ranges = ranges_from(over or {}, space, products=True)

    def cell(quantity: Quantity) -> Cell:
        own = {
            spelling: ends
            for (spelling, ends), key in zip((over or {}).items(), ranges, strict=True)
            if key.free_symbols <= set(quantity.domains)
        }
        try:
            return Cell(quantity, own, quantity.rate(limit=limit, over=own))
        except (NoAnswerError, UnsupportedError) as error:
            if not quantity.moves_in(limit_from(limit, quantity)):
                raise
            return Cell(quantity, own, None, error)

    def row(name: str | None, estimate: Quantity) -> Row:
        estimate, truth = estimate.with_resamples(resamples), _truth(estimate)
        return Row(cell(estimate), None if truth is None else cell(estimate - Quantity(model, truth)), name)

    panels = {title: [row(*each) for each in panel] for title, panel in chosen.items()}
    cells = [each for panel in panels.values() for found in panel for each in found.cells]
    if len(refusals := [each.refusal for each in cells if each.refusal]) == len(cells):
        raise refusals[0]
    _require_one_case(cells)
    return panels, ranges
