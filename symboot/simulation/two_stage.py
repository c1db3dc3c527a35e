"""Two fits in a row on one data set, run literally: a user's rule, and active learning."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from symboot.errors import InputError
from symboot.fitting.fits import fit
from symboot.fitting.losses import Array, ArrayLoss, array_loss, derivative_at
from symboot.problem import losses
from symboot.problem.rules import Rules
from symboot.problem.second_stage import SecondStage
from symboot.simulation.data import Data, Experiment, Rng, draw_data


def both_fits(stage: SecondStage, experiment: Experiment, data: Data, rng: Rng) -> tuple[Array, Array]:
    """The first fit and the second, each of shape (d,).

    The samples are in random order, so the first few are a random share.
    """
    count = round(experiment.values["initial"] * experiment.n)
    if count < 1:
        raise InputError(
            f"initial = {experiment.values['initial']:g} of {experiment.n} samples is none; raise d"
        )
    _, X, y = draw_data(experiment, rng, data.teacher) if stage.held_out else data
    first = fit(X[:count], y[:count], experiment.objective)
    u, seen = data.X @ first, np.arange(experiment.n) < (0 if stage.held_out else count)
    if isinstance(stage, Rules):
        return first, _by_rules(stage, experiment, data, u, seen)
    return first, within_budget(experiment, data, np.argsort(np.where(seen, -1, abs(u))))


def within_budget(experiment: Experiment, data: Data, order: NDArray[np.intp]) -> Array:
    """The fit on the samples that the budget pays for, when they are labelled in this order, of shape (n,)."""
    labelled = order[: max(1, round(experiment.values["budget"] * experiment.n))]
    return fit(data.X[labelled], data.y[labelled], experiment.objective)


@dataclass(frozen=True, eq=False)
class _PerSample(ArrayLoss):
    """A loss of (y, u, z). The solvers pass one number for each sample, so they are given its row here."""

    rows: Array = dataclasses.field(kw_only=True)
    """Shape (n, 2): each sample's y and u."""

    def _at(self, order: int, row: Array, z: Array) -> Array:
        y, u = self.rows[row.astype(int)].T
        return derivative_at(self.expr, order, y, z, u)

    def value(self, y: Array, z: Array) -> Array:
        return self._at(0, y, z)

    def slope(self, y: Array, z: Array) -> Array:
        return self._at(1, y, z)

    def curvature(self, y: Array, z: Array) -> Array:
        return self._at(2, y, z)


def _by_rules(rules: Rules, experiment: Experiment, data: Data, u: Array, seen: NDArray[np.bool_]) -> Array:
    """`u` and `seen` have shape (n,): the first fit's predictions, and which samples it was fitted on."""
    weights = np.where(seen, rules.weights(u, data.y, seen=True), rules.weights(u, data.y, seen=False))
    y, loss = rules.labels(u, data.y), rules.loss or experiment.problem.loss
    second: ArrayLoss
    if loss.expr.has(losses.u) or rules.label is not None:  # the built-in losses take labels to be ±1
        y, second = np.arange(experiment.n, dtype=float), _PerSample(loss.expr, rows=np.column_stack([y, u]))
    else:
        second = array_loss(loss, experiment.point)
    return fit(data.X, y, dataclasses.replace(experiment.objective, loss=second), weights)
