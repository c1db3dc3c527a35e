"""Two fits in a row on one data set, run literally: a user's rule, and active learning."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from symboot.errors import InputError
from symboot.fitting.fits import fit
from symboot.fitting.losses import Array, ArrayLoss, array_loss, derivative_at
from symboot.problem import losses
from symboot.problem.grid import Grid
from symboot.problem.problem import Problem
from symboot.problem.refit import Refit
from symboot.simulation.data import Data, Experiment, Rng, draw_data
from symboot.simulation.measures import held_out_error
from symboot.simulation.parallel import run_trials

RESULTS = ("test_error", "m", "q", "q01")
Procedure = Callable[[Experiment, Data, Rng], tuple[Array, Array]]
"""Gives the first fit and the second."""


def _first_fit(
    experiment: Experiment, data: Data, initial: float, held_out: bool, rng: Rng
) -> tuple[Array, Array]:
    """The fit, and which samples it has seen. They are in random order, so the first few are a random share."""
    count = round(initial * experiment.n)
    if count < 1:
        raise InputError(f"initial = {initial:g} of {experiment.n} samples is none; raise d")
    _, X, y = draw_data(experiment, rng, data.teacher) if held_out else data
    return fit(X[:count], y[:count], experiment.objective), np.arange(experiment.n) < (
        0 if held_out else count
    )


@dataclass(frozen=True, eq=False)
class _PerSample(ArrayLoss):
    """A loss of (y, u, z). The solvers pass one number for each sample, so they are given its row here."""

    rows: Array = dataclasses.field(kw_only=True)

    def _at(self, order: int, row: Array, z: Array) -> Array:
        y, u = self.rows[row.astype(int)].T
        return derivative_at(self.expr, order, y, z, u)

    def value(self, y: Array, z: Array) -> Array:
        return self._at(0, y, z)

    def slope(self, y: Array, z: Array) -> Array:
        return self._at(1, y, z)

    def curvature(self, y: Array, z: Array) -> Array:
        return self._at(2, y, z)


def refitted(refit: Refit, experiment: Experiment, data: Data, rng: Rng) -> tuple[Array, Array]:
    first, seen = _first_fit(experiment, data, refit.initial, refit.held_out, rng)
    u, objective = data.X @ first, experiment.objective
    weights = np.where(seen, refit.weights(u, data.y, seen=True), refit.weights(u, data.y, seen=False))
    y, loss = refit.labels(u, data.y), refit.loss or experiment.problem.loss
    if loss.expr.has(losses.u) or refit.label is not None:  # the built-in losses take labels to be ±1
        y, second = np.arange(experiment.n, dtype=float), _PerSample(loss.expr, rows=np.column_stack([y, u]))
        return first, fit(data.X, y, dataclasses.replace(objective, loss=second), weights)
    return first, fit(
        data.X, y, dataclasses.replace(objective, loss=array_loss(loss, experiment.point)), weights
    )


def actively_labelled(held_out: bool, experiment: Experiment, data: Data, rng: Rng) -> tuple[Array, Array]:
    values = experiment.values
    first, seen = _first_fit(experiment, data, values["initial"], held_out, rng)
    priority = np.where(seen, -1, np.abs(data.X @ first))
    labelled = np.argsort(priority)[: max(1, round(values["budget"] * experiment.n))]
    return first, fit(data.X[labelled], data.y[labelled], experiment.objective)


def _trial(procedure: Procedure, experiments: list[Experiment], rng: Rng) -> list[list[float]]:
    rows = []
    for experiment in experiments:
        data = draw_data(experiment, rng)
        first, second = procedure(experiment, data, rng)
        overlaps = np.array([data.teacher, second, first]) @ second / experiment.d
        rows.append([held_out_error(experiment, data.teacher, second, rng), *overlaps])
    return rows


def simulate_two_stage(
    problem: Problem, grid: Grid, procedure: Procedure, *, d: int, trials: int, seed: int, workers: int | None
) -> list[dict[str, float]]:
    """For each point, the mean and standard error of RESULTS, and the number of trials done."""
    experiments = [Experiment(problem, grid.exact_point(index), d) for index in range(grid.size)]
    size = max(8 * (5 * experiment.n + 3 * min(experiment.n, d)) * d for experiment in experiments)
    run = run_trials(functools.partial(_trial, procedure, experiments), trials, seed, workers, size)
    if len(run.results) < 2:
        raise KeyboardInterrupt
    samples = np.array(run.results)
    names = [*RESULTS, *(f"{name}_stderr" for name in RESULTS)]
    table = np.hstack([samples.mean(axis=0), samples.std(axis=0, ddof=1) / len(samples) ** 0.5])
    return [dict(zip(names, row, strict=True)) | {"trials": len(samples)} for row in table.tolist()]
