"""The numbers that show a claim about a limit to be false."""

from typing import Any

import sympy as sp

from symboot.api.quantity import Quantity
from symboot.api.views.evaluation import evaluate
from symboot.claims.statement import ORDERS, Statement
from symboot.claims.verdict import counterexample
from symboot.errors import SymbootError
from symboot.language.region import Coordinates, Region
from symboot.language.setup import Setup
from symboot.problem.limits import Limit
from symboot.problem.parameters import POSITIVE
from symboot.support import display

NEARNESS = 10_000  # a counterexample has the small variable at one over this, or less
FARTHEST, FINEST = 10**100, 10**14  # what a float can show of a distance from 0 or ∞, and from another point


def example_near(
    limit: Limit,
    statement: Statement,
    region: Region,
    point: Coordinates,
    first: sp.Expr | None,
    is_rescaled: bool,
) -> dict[str, Any] | None:
    """Where parameters move, near enough for the `first` term of left − right to lead, if floats allow.

    If the statement `is_rescaled` by a power of λ, that term is not the difference's own.
    """
    left, right, _ = statement.sides
    sides = {"left": left, "right": right, "difference": left - right}
    if statement.relation in ORDERS or is_rescaled:
        sides[f"difference/({display.text(statement.scale)})"] = (left - right) / statement.scale
    size, example = _first_size(limit, region, point), None
    while True:
        at = point | {limit.variable: limit.at(1 / size).xreplace(point)}
        example = _example_at(region.model_at(at), sides) or example
        if first is None or example is None or not region.moving or is_rescaled:
            return example
        size, wanted = size**2, float(first.xreplace(at).evalf())
        is_last = size > (FARTHEST if limit.point in (0, sp.oo) else FINEST)
        if is_last or abs(example["difference"] - wanted) < abs(wanted) / 2:
            return example


def _first_size(limit: Limit, region: Region, point: Coordinates) -> sp.Expr:
    """One over the small variable: far beyond the other parameters, and inside its own range."""
    extremes = [*point.values(), *(1 / x for x in point.values() if region.moving and x)]
    size = sp.Integer(NEARNESS * 10 ** len(str(int(max([1, *extremes])))))
    ends = (end for end in region.over.get(limit.variable, POSITIVE).ends if end.is_finite)
    distances = (abs(limit.small.subs(limit.variable, end).xreplace(point)) for end in ends)
    return max([size, *(10 / distance for distance in distances if distance.is_positive)])


def _example_at(model: Setup, sides: dict[str, sp.Expr]) -> dict[str, Any] | None:
    try:
        values = evaluate([Quantity(model, side) for side in sides.values()])
    except SymbootError:  # a law known only by its moments has no numbers
        return None
    return counterexample(model.fixed, sides, values)
