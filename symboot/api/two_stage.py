"""Two fits in a row on the same data: a rule of the user's own, and margin-based active learning."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import sympy as sp

from symboot.api.model import Model, as_model
from symboot.api.quantity import Quantity
from symboot.api.views.evaluation import grid_for
from symboot.engines import second_results
from symboot.engines.ladder import Ladder, ladders
from symboot.errors import InputError, UnsupportedError
from symboot.language.parts import loss_from
from symboot.language.values import symbolic
from symboot.problem.grid import Grid
from symboot.problem.losses import check_convex
from symboot.problem.parameters import FRACTION, Parameter, exact
from symboot.problem.refit import Refit, Rule
from symboot.solvers.minimum import argmin
from symboot.support import display
from symboot.support.exclusive import exclusive
from symboot.support.record import Record

LEAST_INITIAL = 1e-3  # as a share of the budget: where the search for the best `initial` starts


class _Iterated(display.Displayable):
    own_parameters: tuple[str, ...] = ()

    def __init__(self, model: Model | str) -> None:
        model = as_model(model)
        if model.problem.is_kinked:
            raise UnsupportedError(
                f"two-stage fits need a smooth loss and the l2 penalty, which {model} lacks"
            )
        self.model = model

    def grid(self, parameters: Mapping[str, Any]) -> Grid:
        own = sum(Parameter(name, positive=True) for name in self.own_parameters)
        return grid_for([Quantity(self.model, self.model["test_error"].formula + own)], parameters)

    @exclusive
    def _solve(self, grid: Grid, at: Callable[[Ladder], Mapping[str, float]]) -> Record:
        rows = []
        for ladder in ladders(self.model.problem, grid):
            with ladder.solving():
                rows.append({name: float(value) for name, value in at(ladder).items()})
        return Record.of_rows(rows, grid.shape)

    def _simulate(self, grid: Grid, trial: Callable[..., Any], options: Mapping[str, Any]) -> Record:
        from symboot.simulation.two_stage import simulate_two_stage

        return Record.of_rows(simulate_two_stage(self.model.problem, grid, trial, **options), grid.shape)

    def __str__(self) -> str:
        return f"{type(self).__name__}({self.model})"

    def latex(self) -> str:
        return rf"\text{{{type(self).__name__}: }}{self.model.latex()}"


class TwoStage(_Iterated):
    """Fit `model`, then fit again with a rule that sees each sample's first prediction u and its label y.

    `weight` and `label` are functions of the NumPy arrays (u, y). `loss` is a name, or a smooth convex
    expression in y, z and u. `breaks` lists the u at which a rule jumps or bends. The first fit sees a random
    share `initial` of the samples, or with `held_out` as many others; on the rest, `unseen_weight` applies.
    """

    def __init__(
        self,
        model: Model | str,
        *,
        weight: Rule | None = None,
        label: Rule | None = None,
        loss: str | sp.Expr | None = None,
        breaks: Sequence[float] = (0,),
        initial: float | str = 1,
        unseen_weight: Rule | None = None,
        held_out: bool = False,
    ) -> None:
        super().__init__(model)
        share = symbolic("initial", initial, ())
        FRACTION.check("initial", share)
        second_loss = None if loss is None else loss_from(loss, second_stage=True)
        if second_loss is not None and not second_loss.smooth:
            raise UnsupportedError(f"two-stage fits need a smooth loss, which {second_loss.name} is not")
        points = tuple(float(exact(point, "a break")) for point in np.ravel(breaks).tolist())
        self.refit = Refit(weight, label, second_loss, points, float(share), unseen_weight, held_out)
        problem = self.model.problem
        if label is None:
            problem.check_loss(second_loss or problem.loss)
        elif not (second_loss or problem.loss).is_built_in:
            check_convex(second_loss or problem.loss, self.refit.example_labels(problem.labels.examples))

    def evaluate(self, **parameters: Any) -> Record:
        """The second fit's `test_error`, `m`, `q` and `v`, its overlap `q01` with the first, and `chi`."""
        refit = self.refit
        return self._solve(
            self.grid(parameters), lambda at: second_results.second_fit(at, refit.initial, lambda _: refit)
        )

    def simulate(
        self, *, d: int, trials: int = 40, seed: int = 0, workers: int | None = None, **parameters: Any
    ) -> Record:
        """`test_error`, `m`, `q` and `q01` at finite size, each with its standard error, such as `m_stderr`."""
        from symboot.simulation.two_stage import refitted

        options = {"d": d, "trials": trials, "seed": seed, "workers": workers}
        return self._simulate(self.grid(parameters), functools.partial(refitted, self.refit), options)


class ActiveLearning(_Iterated):
    """Label a random share `initial` and fit; label the samples nearest that fit's boundary until the share
    `budget` is reached; fit again on all that is labelled. By default, labels sign(z) and the logistic loss.
    """

    own_parameters = ("budget", "initial")

    def __init__(self, model: Model | str = "sign") -> None:
        super().__init__(model)
        if not self.model.problem.labels.binary:
            raise UnsupportedError(
                f"a margin needs labels ±1, which {self.model} lacks; try sign or logistic"
            )

    def grid(self, parameters: Mapping[str, Any]) -> Grid:
        grid = super().grid(parameters)
        budget, initial = np.broadcast_arrays(
            *(np.atleast_1d(grid.floats[name]) for name in self.own_parameters)
        )
        for name, values in (("budget", budget), ("initial", initial)):
            FRACTION.check(name, values.max())
        if (initial > budget).any():
            worst = np.argmax(initial - budget)
            raise InputError(
                f"initial = {initial[worst]:g} exceeds budget = {budget[worst]:g}, which pays for it"
            )
        return grid

    @staticmethod
    def _results(ladder: Ladder, initial: float, baselines: bool) -> dict[str, float]:
        budget = ladder.floats["budget"]
        results = second_results.active_learning(ladder, budget, initial)
        return results | (second_results.baselines(ladder, budget, initial) if baselines else {})

    def evaluate(self, *, baselines: bool = True, **parameters: Any) -> Record:
        """As `TwoStage.evaluate`. The baselines are `test_error_random`, which labels at random, and
        `test_error_held_out`, whose first fit has `initial`·n labels of its own that cost no budget.
        """
        return self._solve(
            self.grid(parameters), lambda at: self._results(at, at.floats["initial"], baselines)
        )

    def best_initial(self, *, baselines: bool = True, **parameters: Any) -> Record:
        """The `initial` with the least test error for the budget, and the results there."""
        if "initial" in parameters:
            raise InputError("initial is to be found, so it cannot be set")

        def best(ladder: Ladder) -> dict[str, float]:
            def error(initial: float) -> float:
                return self._results(ladder, initial, baselines=False)["test_error"]

            scan = ladder.floats["budget"] * np.append(
                np.geomspace(LEAST_INITIAL, 0.1, 4), np.linspace(0.2, 1, 9)
            )
            initial = (
                scan[-1]
                if scan[-1] == 1
                else argmin(error, scan, np.array(list(map(error, scan))), polish=False)
            )
            return {"initial": initial} | self._results(ladder, initial, baselines)

        return self._solve(self.grid({**parameters, "initial": "budget"}), best)

    def simulate(
        self,
        *,
        d: int,
        trials: int = 40,
        seed: int = 0,
        workers: int | None = None,
        held_out: bool = False,
        **parameters: Any,
    ) -> Record:
        """As `TwoStage.simulate`; `held_out` runs that baseline instead."""
        from symboot.simulation.two_stage import actively_labelled

        options = {"d": d, "trials": trials, "seed": seed, "workers": workers}
        return self._simulate(self.grid(parameters), functools.partial(actively_labelled, held_out), options)

    def plot(self, *, ax: Any = None, **parameters: Any) -> Any:
        """The test error and its baselines against the parameter that is given as (from, to)."""
        from symboot.api.views.plotting import Axis, draw_active

        axis = Axis.among(parameters, points=40, log=not {"budget", "initial"} & Axis.ranged(parameters))
        return draw_active(ax, axis, self.evaluate(**{**parameters, axis.name: axis.values}))
