"""A numerical search for a point at which a statement fails. It counts its steps, and never the time."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Iterable
from typing import NamedTuple

import mpmath
import numpy as np
import sympy as sp
from numpy.typing import NDArray

from symboot.api.quantity import Quantity
from symboot.api.views.evaluation import columns_at
from symboot.claims.box import Box, Points
from symboot.claims.statement import Statement
from symboot.engines.choice import SpectralRidge, engine_for
from symboot.engines.engine import View
from symboot.engines.formula import ROUGH
from symboot.errors import InputError, NoAnswerError, SymbootError
from symboot.language.points import grid_for
from symboot.language.region import Coordinates, Region
from symboot.problem.atoms import atoms_in
from symboot.problem.calculus import awaited
from symboot.problem.weights import Bernoulli
from symboot.theory.ridge.numbers import value_at
from symboot.theory.ridge.spectral_numbers import spectral_program


class Effort(NamedTuple):
    reach: float
    """How far a range is followed towards 0 and ∞."""
    scattered: int
    starts: int
    rounds: int
    finest_step: float
    """As a share of a range, in logs."""
    zeros: int
    """After how many differences that stay unresolved to take no more, since they cost an engine its utmost."""


CLOSED_FORMS = Effort(1e12, 3000, 48, 120, 1e-5, 12)
VARYING_LAW = Effort(1e12, 300, 6, 40, 1e-3, 12)  # where each point has a rule of weights of its own
FIXED_POINTS = Effort(1e6, 120, 4, 40, 4e-3, 2)
TWO_STAGE = Effort(1e6, 36, 2, 20, 2e-2, 1)  # where a value can take a second
TWO_STAGE_DIGITS = 6
PLAIN_VALUES = (1, 2, 1 / 2, 10, 1 / 10, 1 / 100)
MOST_FAILURES = 12
ABS_BATCH = 100  # for more, the engine may first ask if a formula is exactly zero, which an abs makes dear
TINIEST = 1e-300
MAGNIFIER = (
    sp.Integer(10) ** 300
)  # a value that underflowed shows under it, or is refused; an exact zero stays


class Hunt:
    """`margins` has an entry for each of `points`: how far the statement is from failing there.

    It is negative where it fails, 0 where the sides could not be told apart, and nan without a value.
    """

    def __init__(self, statement: Statement, region: Region) -> None:
        self.statement, self.region, model = statement, region, region.model
        engine = engine_for(model.problem)
        self.is_exact = engine.has_closed_forms(*statement.formulas)
        self._has_balls = not any(engine.refusal(View.CLOSED_FORM, x) for x in statement.formulas)
        self.digits = engine.digits([statement.left, statement.right])
        self.resolution = 10.0 ** (1 - self.digits)
        """Sides that are nearer than this tie in floats."""
        self.effort = (
            TWO_STAGE
            if self.digits <= TWO_STAGE_DIGITS or any(map(awaited, statement.formulas))
            else FIXED_POINTS
        )
        if self.is_exact:
            laws = (law.at(model.fixed) for law in region.space.laws if not isinstance(law, Bernoulli))
            self.effort = VARYING_LAW if any(law.symbols for law in laws) else CLOSED_FORMS
        self.box = Box(region, self.effort.reach, typical=not engine.is_exact)
        self._terms = _opposed_terms(statement.margin)
        self._conditions = [(x, relation) for x, relation in statement.conditions if relation != "!="]
        self._zeros_left, self._failures = self.effort.zeros, 0
        self.has_unresolved = False
        """Whether the sides could not be told apart at some point inside the box."""
        self.failure: str | None = None
        """Why some point inside the box has no value."""
        self.still_falling: str | None = None
        """Where, as far out as floats go, the margin shows no sign of levelling off."""
        self.points, self.margins = np.zeros((0, len(self.box.axes))), np.zeros(0)

    @property
    def has_found(self) -> bool:
        return bool(np.any(self.margins < 0))

    def glance(self) -> None:
        self.add(self.box.plain(PLAIN_VALUES, self.effort.scattered // 2), resolve=False)

    def scan(self, resolve: bool = True) -> None:
        box = self.box
        corners, scattered = box.corners(), box.scattered(self.effort.scattered if box.axes else 3)
        special = box.on_thresholds(np.vstack([corners, scattered[::10]]))
        self.add(np.vstack([corners, special, scattered]) if box.axes else scattered, resolve)

    def add(self, points: Points, resolve: bool = True) -> Points:
        """The margins at these points, which join the others."""
        margins, inside = np.full(len(points), math.nan), self.box.admitted(points)
        if inside.any() and self._failures < MOST_FAILURES:
            margins[inside] = self._margins(points[inside], resolve)
        self.record(points[~np.isnan(margins)], margins[~np.isnan(margins)])
        return margins

    def record(self, points: Points, margins: Points) -> None:
        self.points, self.margins = np.vstack([self.points, points]), np.append(self.margins, margins)

    def values(self, formulas: list[sp.Expr], points: Points) -> Points:
        """A row for each formula, with nan where there is no value."""
        if len(points) > ABS_BATCH and any(formula.has(sp.Abs) for formula in formulas):
            batches = np.array_split(points, -(-len(points) // ABS_BATCH))
            return np.hstack([self.values(formulas, batch) for batch in batches])
        quantities = [Quantity(self.region.model, formula) for formula in formulas]
        known = {symbol for quantity in quantities for symbol in quantity.domains}
        columns = {s.name: x for s, x in self.box.columns(points).items() if s in known}
        if self.is_exact or len(points) == 1:
            try:
                return np.array([np.broadcast_to(x, len(points)) for x in columns_at(quantities, columns)])
            except (NoAnswerError, InputError) as error:
                if len(points) == 1 and (rough := self._far_apart(quantities, columns)) is not None:
                    return rough
                if len(points) == 1:
                    self._fail(points[0], error)
                    return np.full((len(formulas), 1), math.nan)
        if self._failures >= MOST_FAILURES:
            return np.full((len(formulas), len(points)), math.nan)
        return np.hstack([self.values(formulas, half) for half in np.array_split(points, 2)])

    def _far_apart(self, quantities: list[Quantity], columns: dict[str, Points]) -> Points | None:
        """Rough values, if they tell the sides apart. A side such as abs(A - 3.07136) may have no more digits."""
        formulas = [quantity.formula for quantity in quantities]
        if self.is_exact or formulas[:2] != self._terms or any(map(awaited, formulas)):
            return None
        with contextlib.suppress(SymbootError):
            engine, grid = engine_for(self.region.model.problem), grid_for(quantities, columns)
            rough = np.array([engine.rough_values(formula, grid, None) for formula in formulas])
            if np.isfinite(rough[:2]).any() and abs(rough[0] - rough[1]) > 3 * ROUGH * abs(rough[:2]).max():
                return rough
        return None

    def _fail(self, point: Points, error: Exception | str) -> None:
        if np.all(point > 0) and not isinstance(
            error, InputError
        ):  # an edge such as Δ = 0 may well be singular
            self.failure, self._failures = self.failure or str(error), self._failures + 1

    def _margins(self, points: Points, resolve: bool) -> Points:
        above, below, *arguments = self.values([*self._terms, *(x for x, _ in self._conditions)], points)
        with np.errstate(all="ignore"):
            scale = np.sqrt(abs(above)) * np.sqrt(abs(below))
            scale = np.where((scale > 0) & (scale < math.inf), scale, 1)
            margins: Points = (above - below) / scale
            apart = abs(above - below) > self.resolution * np.minimum(abs(above), abs(below))
        has_value = ~np.isnan(above)
        for (argument, _), values in zip(self._conditions, arguments, strict=True):
            for row in np.flatnonzero(values < 0)[:1]:
                self._fail(points[row], f"{argument} is negative, under a root or a log")
            has_value &= values >= 0
        ties = np.flatnonzero(~apart & has_value)
        suspicion = margins[ties] if self.statement.relation != "==" else -abs(margins[ties])
        margins[ties] = 0
        # On an edge the sides are often equal, and if they differ there they do so beside it too.
        ties = ties[np.argsort(suspicion, kind="stable")] if resolve or not self.is_exact else ties[:0]
        for row in ties[~self.on_edges(points[ties], self.region.edges())].tolist():
            difference = self.difference(self.box.exactly(points[row])) if self._zeros_left > 0 else None
            if difference:
                margins[row] = np.sign(difference) * max(abs(difference) / scale[row], TINIEST)
                if not self.is_exact and (difference < 0 or self.statement.relation == "=="):
                    break  # one is enough, where each is dear
            elif not self.is_exact and np.isinf(above[row]) and np.all(points[row] > 0):
                self._fail(points[row], "both sides are infinite")
            else:
                self.has_unresolved = True
                # Without balls, underflow is quick to see.
                self._zeros_left -= self._has_balls or above[row] != 0 or below[row] != 0
        margins[~has_value] = math.nan
        return -abs(margins) if self.statement.relation == "==" else margins

    def on_edges(self, points: Points, edges: Iterable[sp.Eq]) -> NDArray[np.bool_]:
        columns = self.box.columns(points)
        return np.any(
            [np.zeros(len(points), dtype=bool), *(columns[x.lhs] == float(x.rhs) for x in edges)], axis=0
        )

    def difference(self, point: Coordinates) -> float | None:
        """The statement's margin at an exact point, with the right sign. None if that is not known.

        For ridge it is enclosed in a ball, which has no underflow. For other models 0 is an exact zero.
        """
        with contextlib.suppress(NoAnswerError):
            if self._has_balls:
                value = self._in_balls(self.region.values_at(point))
                return float(value) or (TINIEST if value > 0 else -TINIEST if value else 0.0)
            margin = Quantity(self.region.model_at(point), self.statement.margin)
            return float(margin.evaluate() or np.sign((MAGNIFIER * margin).evaluate()) * TINIEST)
        sides = self._far_apart([Quantity(self.region.model_at(point), term) for term in self._terms], {})
        return None if sides is None else (sides[0] - sides[1]).item()

    def _in_balls(self, point: dict[str, sp.Expr]) -> mpmath.mpf:
        engine = engine_for(self.region.model.problem)
        closed = engine.in_roots(self.statement.margin)
        if isinstance(engine, SpectralRidge):
            return value_at(
                closed, point, self.digits, functools.partial(spectral_program, engine.problem, False)
            )
        return value_at(closed, point, self.digits)


def _opposed_terms(margin: sp.Expr) -> list[sp.Expr]:
    """What is added and what is subtracted. Their ratio tells a search more than their difference does."""
    sums = [factor for factor in sp.Mul.make_args(margin) if factor.is_Add and atoms_in(factor)]
    terms = [term * (margin / sums[0]) for term in sums[0].args] if sums else sp.Add.make_args(margin)
    subtracted = [term for term in terms if term.could_extract_minus_sign()]
    return [sp.Add(*(term for term in terms if term not in subtracted)), -sp.Add(*subtracted)]
