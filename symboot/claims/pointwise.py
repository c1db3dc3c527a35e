"""Identities and inequalities, which must hold at every point of a box and not only at large α."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from symboot import engines
from symboot.claims.box import Box
from symboot.claims.statement import Statement
from symboot.claims.verdict import PROVED, REFUTED, SUPPORTED, UNDECIDED, Verdict
from symboot.closed_form.identities import regimes, vanishes
from symboot.closed_form.root import Root, fix, roots_in
from symboot.errors import NoAnswerError
from symboot.evaluation import evaluate
from symboot.model import Model
from symboot.problem.atoms import resolve
from symboot.problem.parameters import Domain, alpha, substitute
from symboot.quantity import Quantity

ROUNDS = 8
_OPPOSITE = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass
class Pointwise:
    statement: Statement
    model: Model
    over: Mapping[sp.Symbol, Domain]

    def __post_init__(self) -> None:
        self.whole = self.statement.whole(self.model)
        self.box = Box(self.whole, self.over)
        left, right, _ = self.statement.sides
        self.sides = [Quantity(self.model, side) for side in (left, right, left - right)]
        # Closed forms are quick and carry twelve digits; the least accurate fixed points carry six.
        self.is_ridge = self.model.problem == engines.RIDGE
        self.count, self.resolution = (640, 1e-10) if self.is_ridge else (48, 1e-5)
        self.failure: str | None = None
        self._zeros_left = (
            40 if self.is_ridge and self.statement.relation != "==" else 4 if self.is_ridge else 1
        )

    def decide(self) -> Verdict:
        relation = self.statement.relation
        identical = self._is_identity()
        if identical and relation not in ("<", ">"):
            return Verdict(
                PROVED, "the difference of the sides reduces to zero modulo the defining equations"
            )
        points, values = self._search()
        gaps = self._gaps(values)
        excess = -abs(gaps) if relation == "==" else gaps
        strict_ties = np.flatnonzero(gaps == 0) if relation in ("<", ">") else np.array([], dtype=int)
        open_ties = [i for i in strict_ties if identical or np.all((points[i] > 0) & (points[i] < 1))]
        if np.any(excess < 0) or (open_ties and (self.is_ridge or identical)):
            worst = int(np.nanargmin(excess)) if np.any(excess < 0) else int(open_ties[0])
            return self._refuted(points, values, worst, excess)
        if self.failure is not None:
            return Verdict(UNDECIDED, f"part of the box has no value: {self.failure}")
        if open_ties or (relation != "==" and not self.is_ridge and not np.any(gaps > 0)):
            return Verdict(UNDECIDED, "the sides are too close to tell apart")
        tried = f"{len(points)} points of {self.box}, with its corners" if self.box.ranges else "this point"
        exceptions = tuple(self._place(points[i]) + " (the sides are equal)" for i in strict_ties[:1])
        agree = "no proof was found, but the sides agree" if relation == "==" else "it holds"
        return Verdict(SUPPORTED, f"{agree} numerically at {tried}", exceptions)

    def _is_identity(self) -> bool:
        difference = self.sides[2].formula
        if not self.is_ridge:
            primitive = resolve(difference, lambda atom: atom.definition() is None, "the definitions")
            return vanishes(substitute(primitive, self.model.fixed))
        closed = engines.closed_form(self.model.problem, difference)
        closed = fix(closed, self.model.fixed)
        roots = roots_in(closed)
        return all(vanishes(closed, chosen) for chosen in regimes(roots) if self._occurs(roots, chosen))

    def _occurs(self, roots: list[Root], interpolating: frozenset[Root]) -> bool:
        """False only if no α in the box can put just these unpenalised fits below their thresholds."""
        span, at = self.over.get(alpha, Domain(0)), self.model.fixed.get("alpha")
        low, high = (at, at) if at is not None and at.is_number else (span.low, span.high)
        for root in roots:
            if root.penalty == 0 and root.law.kept.is_number:
                threshold = 1 / root.law.kept
                if low >= threshold if root in interpolating else high < threshold:
                    return False
        return True

    def _evaluate(self, points: np.ndarray) -> np.ndarray:
        """Rows of left, right and their difference, which is 0 if it cannot be resolved."""
        columns, values = self.box.values(points), np.full((len(points), 3), np.nan)

        def fill(rows: Any, which: slice) -> None:
            known = {symbol.name for side in self.sides[which] for symbol in side.domains}
            results = evaluate(self.sides[which], **{n: x[rows] for n, x in columns.items() if n in known})
            values[rows, which] = np.column_stack(
                [np.broadcast_to(x, np.shape(rows)).ravel() for x in results]
            )

        batches = [np.arange(len(points))]
        while batches:
            rows = batches.pop()
            try:
                fill(rows, slice(0, 2))
            except NoAnswerError as error:
                if len(rows) > 1:
                    batches += np.array_split(rows, len(rows))
                elif (
                    np.all(points[rows] > 0) or len(points) == 1
                ):  # an edge such as Δ = 0 may well be singular
                    self.failure = str(error)
        with np.errstate(invalid="ignore"):
            values[:, 2] = values[:, 0] - values[:, 1]
            close = ~(abs(values[:, 2]) > self.resolution * abs(values[:, :2]).min(axis=1)) & ~np.isnan(
                values[:, 0]
            )
        values[close, 2] = 0
        # The engines resolve a difference unasked, but a true zero costs them their utmost, so few are tried.
        for row in np.flatnonzero(close):
            if self._zeros_left <= 0:
                break
            with contextlib.suppress(NoAnswerError):
                fill(np.array([row]), slice(2, 3))
            self._zeros_left -= values[row, 2] == 0
        return values

    def _gaps(self, values: np.ndarray) -> np.ndarray:
        """The relative margin, positive where an inequality holds."""
        left, right, difference = values.T
        with np.errstate(invalid="ignore", divide="ignore"):
            relative = difference / (abs(left) + abs(right))
        relative = np.where(np.isfinite(relative) & (relative != 0), relative, np.sign(difference) * 1e-300)
        return -relative if "<" in self.statement.relation else relative

    def _search(self) -> tuple[np.ndarray, np.ndarray]:
        """Scatter points over the box, then close in on where the margin is thinnest."""
        box = self.box
        points = np.vstack([box.scattered(self.count), box.corners()]) if box.ranges else np.zeros((1, 0))
        values = self._evaluate(points)
        for step in range(ROUNDS if box.ranges and self.statement.relation != "==" else 0):
            gaps = self._gaps(values)
            if np.any(gaps < 0) or np.isnan(gaps).all():
                break
            centres = {int(np.nanargmin(gaps)), int(np.nanargmin(abs(values[:, 2])))}
            more = np.vstack([box.around(points[i], 0.3 * 0.4**step, self.count // 24) for i in centres])
            points, values = np.vstack([points, more]), np.vstack([values, self._evaluate(more)])
        return points, values

    def _at(self, point: np.ndarray) -> dict[str, float]:
        free = {name: float(column[0]) for name, column in self.box.values(point[None]).items()}
        fixed = self.whole.fix(**free).model.fixed
        return {name: float(value) for name, value in sorted(fixed.items()) if value.is_number}

    def _place(self, point: np.ndarray) -> str:
        return ", ".join(f"{name} = {value:g}" for name, value in self._at(point).items())

    def _refuted(self, points: np.ndarray, values: np.ndarray, worst: int, excess: np.ndarray) -> Verdict:
        statement, failed = self.statement, excess < 0
        numbers = dict(zip(("left", "right", "difference"), values[worst].tolist(), strict=True))
        verdict = Verdict(
            REFUTED, "it fails numerically", counterexample={"at": self._at(points[worst])} | numbers
        )
        if not failed.any():
            return verdict.but(
                reason="the sides are equal",
                correction=str(Statement(statement.relation + "=", statement.left, statement.right)),
            )
        if self.box.ranges:
            verdict = verdict.but(reason=f"it fails at {failed.sum()} of {len(points)} points of {self.box}")
        if np.any(excess > 0) or (statement.relation == "==" and np.any(excess == 0)):
            spans = np.ptp(points[failed], axis=0)
            hull = zip(self.box.values(points[failed]).items(), spans, strict=True)
            narrow = [f"{name} in [{x.min():.4g}, {x.max():.4g}]" for (name, x), span in hull if span < 0.9]
            return verdict.but(region=f"at sampled points with {', '.join(narrow)}" if narrow else None)
        if statement.relation in _OPPOSITE:
            return verdict.but(
                correction=str(Statement(_OPPOSITE[statement.relation], statement.left, statement.right))
            )
        return verdict
