"""The two sides of a statement at many points of a box, crowded where they come closest."""

import contextlib
from typing import Any

import numpy as np

from symboot import engines
from symboot.claims.box import Box
from symboot.claims.statement import Statement
from symboot.errors import NoAnswerError
from symboot.evaluation import evaluate
from symboot.model import Model
from symboot.problem.atoms import atoms_in
from symboot.problem.parameters import substitute
from symboot.quantity import Quantity

MOST_FAILURES = 12


class Sample:
    """`values` has a row of left, right and their difference for each row of `points`.

    A difference is 0 where it could not be resolved, and nan where a side has no value; `failure` says why.
    """

    def __init__(self, statement: Statement, model: Model, box: Box) -> None:
        left, right, _ = statement.sides
        self._sides = [Quantity(model, side) for side in (left, right, left - right)]
        self._box, self._relation, self._model = box, statement.relation, model
        # Closed forms are quick and carry twelve digits; the least accurate fixed points carry six.
        is_ridge = model.problem == engines.RIDGE
        count, rounds, self._resolution = (640, 16, 1e-10) if is_ridge else (48, 6, 1e-5)
        # The engines resolve a difference unasked, but a true zero costs them their utmost.
        self._zeros_left = 12 if is_ridge else 1
        self._failures = 0
        self.failure: str | None = None
        self.points, self.values = np.zeros((0, len(box.ranges))), np.zeros((0, 3))

        scattered = box.scattered(count if box.ranges else 1)
        self._add(
            np.vstack(
                [
                    scattered,
                    box.corners(),
                    self._on_thresholds(np.vstack([scattered[:3], self._without_penalty(scattered[:1])])),
                ]
            )
            if box.ranges
            else scattered
        )
        for step in range(rounds if box.ranges and self._relation != "==" else 0):
            if np.any(self.margins < 0) or self.failure:
                break
            centres = {int(np.nanargmin(self.margins)), int(np.nanargmin(abs(self.values[:, 2])))}
            self._add(
                np.vstack([box.around(self.points[i], 0.3 * 0.4**step, 4 + count // 32) for i in centres])
            )

    @property
    def margins(self) -> np.ndarray:
        """The relative difference, positive where an inequality holds."""
        left, right, difference = self.values.T
        with np.errstate(invalid="ignore", divide="ignore"):
            relative = difference / (abs(left) + abs(right))
        relative = np.where(np.isfinite(relative) & (relative != 0), relative, np.sign(difference) * 1e-300)
        return -relative if "<" in self._relation else relative

    def _without_penalty(self, points: np.ndarray) -> np.ndarray:
        return points * [name != "lam" for name in self._box.ranges]

    def _on_thresholds(self, points: np.ndarray) -> np.ndarray:
        """The points moved in α to where each fit interpolates, since peaks there can be very narrow."""
        moved = [points[:0]]
        laws = {
            fit.weights for atom in atoms_in(*(side.formula for side in self._sides)) for fit in atom.fits
        }
        columns = self._box.values(points)
        for law in sorted(laws, key=str) if "alpha" in columns else ():
            kept = substitute(law.kept, self._model.fixed)
            at_points = ({s: columns[s.name][i] for s in kept.free_symbols} for i in range(len(points)))
            moved.append(self._box.moved(points, "alpha", [1 / float(kept.subs(at)) for at in at_points]))
        return np.vstack(moved)

    def _add(self, points: np.ndarray) -> None:
        columns, values = self._box.values(points), np.full((len(points), 3), np.nan)

        def fill(rows: Any, which: slice) -> None:
            known = {symbol.name for side in self._sides[which] for symbol in side.domains}
            results = evaluate(
                self._sides[which], **{name: x[rows] for name, x in columns.items() if name in known}
            )
            values[rows, which] = np.column_stack([np.broadcast_to(x, len(rows)) for x in results])

        try:
            fill(np.arange(len(points)), slice(0, 2))
        except NoAnswerError:
            for row, point in enumerate(points):
                try:
                    fill([row], slice(0, 2))
                except NoAnswerError as error:
                    if np.all(point > 0):  # a lower edge such as Δ = 0 may well be singular
                        self.failure, self._failures = str(error), self._failures + 1
                if self._failures >= MOST_FAILURES:
                    break

        with np.errstate(invalid="ignore"):
            values[:, 2] = values[:, 0] - values[:, 1]
            apart = abs(values[:, 2]) > self._resolution * abs(values[:, :2]).min(axis=1)
        for row in np.flatnonzero(~apart & ~np.isnan(values[:, 0])).tolist():
            values[row, 2] = 0
            if self._zeros_left > 0:
                with contextlib.suppress(NoAnswerError):
                    fill([row], slice(2, 3))
                self._zeros_left -= values[row, 2] == 0
        self.points, self.values = np.vstack([self.points, points]), np.vstack([self.values, values])
