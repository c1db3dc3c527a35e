"""Models that fit twice on the same data: by a rule of the user's own, and margin-based active learning."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from symboot.api.model import Model, as_model
from symboot.api.quantity import Quantity
from symboot.api.views.evaluation import evaluate
from symboot.errors import InputError, UnsupportedError, suggestion
from symboot.language.parts import loss_from
from symboot.language.points import grid_for
from symboot.language.values import Values, fixed_with
from symboot.problem.losses import check_convex
from symboot.problem.names import named_atoms
from symboot.problem.parameters import exact
from symboot.problem.rules import Rule, Rules
from symboot.problem.second_stage import MarginSelection, SecondStage
from symboot.simulation.support import MEASURED_RESULTS, TRIALS
from symboot.solvers.minimum import argmin
from symboot.support.progress import track
from symboot.support.record import Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Where the search for the best `initial` looks first, as shares of the budget: evenly, and in logs near zero.
SCAN = np.append(np.geomspace(1e-3, 0.1, 4), np.linspace(0.2, 1, 9))
PLOTTED_POINTS = 40  # a third of what other curves have, since each costs two second fits


class _TwoFits(Model):
    def __init__(self, model: Model | str, second: SecondStage, fixed: Mapping[str, Values]) -> None:
        first = as_model(model)
        if first.problem.second is not None:
            raise UnsupportedError(f"there is no third stage, and {first.problem} has two already")
        if first.problem.is_kinked:
            raise UnsupportedError(
                f"two-stage fits need a smooth loss and the l2 penalty, which {first} lacks"
            )
        for name in sorted(fixed.keys() & {"covariance", "norm", "intercept"}):
            raise InputError(
                f"{name} belongs to the first fit's model; pass one, as in sb.Logistic({name}=...)"
            )
        super().__init__()
        self.problem = dataclasses.replace(first.problem, second=second)
        self._fix(fixed_with(first.fixed, fixed, self.problem.domains))

    @property
    def m(self) -> Quantity:
        """The second fit's overlap with the teacher."""
        return self["m"]

    @property
    def q(self) -> Quantity:
        """The second fit's squared norm, over d."""
        return self["q"]

    @property
    def v(self) -> Quantity:
        """The second fit's susceptibility."""
        return self["v"]

    @property
    def q01(self) -> Quantity:
        """The overlap of the two fits."""
        return self["q01"]

    @property
    def chi(self) -> Quantity:
        """How far a sample's pull on the first fit moves the second fit's prediction on it."""
        return self["chi"]

    def _evaluated(self, names: Sequence[str], parameters: Mapping[str, Values]) -> Record:
        keywords: dict[str, Any] = dict(parameters)  # `evaluate` refuses `digits` and `resamples` itself
        return Record(dict(zip(names, evaluate([self[name] for name in names], **keywords), strict=True)))

    def _simulated(
        self, d: int, trials: int, seed: int, workers: int | None, parameters: Mapping[str, Values]
    ) -> Record:
        from symboot.api.views.trials import simulate  # slow to import, as is the plotting below

        quantities = [self[name] for name in SecondStage.results if name in MEASURED_RESULTS]
        keywords: dict[str, Any] = dict(parameters)  # with `covariates`, if they are given
        results = simulate(quantities, d=d, trials=trials, seed=seed, workers=workers, **keywords)
        means = {str(result.quantity): result.mean for result in results}
        errors = {f"{result.quantity}_stderr": result.stderr for result in results}
        done, shape = results[0].trials, np.shape(results[0].mean)
        return Record(means | errors | {"trials": np.full(shape, done) if shape else done})

    def _ipython_key_completions_(self) -> list[str]:
        return list(named_atoms(self.problem))

    if not TYPE_CHECKING:  # which would let any misspelt name pass

        def __getattr__(self, name: str) -> Quantity:
            raise AttributeError(
                f"a two-stage model has no attribute '{name}'{suggestion(name, MarginSelection.results)}"
            )

    def latex(self) -> str:
        return rf"\text{{{type(self).__name__}: }}{super().latex()}"


class TwoStage(_TwoFits):
    """Fit `model`, then fit again with a rule that sees each sample's first prediction u and its label y.

    `weight` and `label` are functions of the NumPy arrays (u, y). `loss` is a name, or a smooth convex
    expression in y, z and u. `breaks` lists the u at which a rule jumps or bends. The first fit sees a random
    share `initial` of the samples, or with `held_out` as many others; on the rest, `unseen_weight` applies.
    `initial=None` leaves that share a free parameter, and other keywords fix parameters.

    Its quantities are `test_error`, `m`, `q`, `v`, `q01` and `chi`, and any expression in them.
    `test_error` predicts by the second loss's link if it has one, and otherwise by the first's.

    >>> import symboot as sb
    >>> confident = sb.TwoStage(sb.Logistic(), weight=lambda u, y: abs(u))
    >>> round(confident["m/sqrt(q)"].evaluate(alpha=5, lam=1), 4)
    0.6617
    """

    def __init__(
        self,
        model: Model | str,
        *,
        weight: Rule | None = None,
        label: Rule | None = None,
        loss: str | sp.Expr | None = None,
        breaks: Sequence[float] | NDArray[Any] = (0,),
        initial: float | str | None = 1,
        unseen_weight: Rule | None = None,
        held_out: bool = False,
        **fixed: Values,
    ) -> None:
        second_loss = None if loss is None else loss_from(loss, second_stage=True)
        if second_loss is not None and not second_loss.smooth:
            raise UnsupportedError(f"two-stage fits need a smooth loss, which {second_loss.name} is not")
        points = tuple(float(exact(point, "a break")) for point in np.ravel(breaks).tolist())
        rules = Rules(weight, label, second_loss, points, unseen_weight, held_out=held_out)
        super().__init__(model, rules, fixed if initial is None else fixed | {"initial": initial})
        second_loss = second_loss or self.problem.loss
        if label is None:
            self.problem.check_loss(second_loss)
        elif not second_loss.is_built_in:
            check_convex(second_loss, rules.example_labels(self.problem.labels.examples))

    def __getitem__(self, expression: str) -> Quantity:
        # The cached quantity may be an equal model's, whose copy of a rule has captured other values.
        return Quantity(self, super().__getitem__(expression).formula)

    def evaluate(self, **parameters: Values) -> Record:
        """All six named quantities at these parameters, which may be arrays.

        >>> import symboot as sb
        >>> round(sb.TwoStage(sb.Ridge(), loss="(y - z)^2 + (u - z)^2").evaluate(alpha=2, lam=1).q01, 4)
        0.6654
        """
        return self._evaluated(Rules.results, parameters)

    def simulate(
        self, *, d: int, trials: int = TRIALS, seed: int = 0, workers: int | None = None, **parameters: Values
    ) -> Record:
        """`test_error`, `m`, `q` and `q01` in dimension `d`, each with its standard error, such as `m_stderr`.

        The arguments are those of `symboot.simulate`, and the result's `trials` counts the trials done.

        >>> import symboot as sb
        >>> sb.TwoStage(sb.Ridge()).simulate(alpha=2, lam=1, d=10, trials=3).trials
        3
        """
        return self._simulated(d, trials, seed, workers, parameters)


class ActiveLearning(_TwoFits):
    """Label a random share `initial` and fit; label the samples nearest that fit's boundary until the share
    `budget` is reached; fit again on all that is labelled.

    `model` is by default labels sign(z) with the logistic loss, and keywords fix parameters. The quantities are
    those of `TwoStage`, and the baselines `test_error_random` and `test_error_held_out`.

    >>> import symboot as sb
    >>> gain = sb.ActiveLearning(budget=0.3)["test_error_random - test_error"]
    >>> round(gain.evaluate(alpha=8, lam=0.1, initial=0.1), 4)
    0.017
    """

    def __init__(self, model: Model | str = "sign", **fixed: Values) -> None:
        super().__init__(model, MarginSelection(), fixed)
        if not self.problem.labels.binary:
            raise UnsupportedError(f"a margin needs labels ±1, which {model} lacks; try sign or logistic")

    @property
    def test_error_random(self) -> Quantity:
        """The test error of one fit on a random share `budget`."""
        return self["test_error_random"]

    @property
    def test_error_held_out(self) -> Quantity:
        """The test error if the first fit has `initial`·n labels of its own, which cost no budget."""
        return self["test_error_held_out"]

    def evaluate(self, *, baselines: bool = True, **parameters: Values) -> Record:
        """As `TwoStage.evaluate`, with the two `baselines` unless they are declined.

        >>> import symboot as sb
        >>> round(sb.ActiveLearning().evaluate(alpha=8, lam=0.1, budget=0.3, initial=0.1).test_error, 4)
        0.1434
        """
        return self._evaluated((MarginSelection if baselines else SecondStage).results, parameters)

    def best_initial(self, *, baselines: bool = True, **parameters: Values) -> Record:
        """The `initial` with the least test error at the other parameters, and what `evaluate` gives there.

        >>> import symboot as sb
        >>> round(sb.ActiveLearning().best_initial(alpha=4, lam=1, budget=0.5, baselines=False).initial, 2)
        0.29
        """
        if "initial" in parameters:
            raise InputError("initial is to be found, so it cannot be set")
        # A value given as an expression may follow `initial`, so it is fixed in the model.
        if tied := {name: x for name, x in parameters.items() if isinstance(x, str | sp.Expr)}:
            others = {name: x for name, x in parameters.items() if name not in tied}
            return self.fixing(tied).best_initial(baselines=baselines, **others)
        grid, rows = grid_for([self.test_error], {**parameters, "initial": "budget"}), []
        for index in track(range(grid.size), grid.size, "minimising"):
            point = grid.float_point(index)
            free = {name: x for name, x in point.items() if name not in (*self.fixed, "initial")}
            initial = self._best_initial(point["budget"], free)
            rows.append({"initial": initial, **self.evaluate(baselines=baselines, initial=initial, **free)})
        return Record.of_rows(rows, grid.shape)

    def _best_initial(self, budget: float, parameters: Mapping[str, float]) -> float:
        def error(initial: float) -> float:
            return float(
                self._evaluated(["test_error"], {**parameters, "initial": float(initial)}).test_error
            )

        if budget == 1:  # every sample is labelled, whichever come first
            return budget
        return argmin(error, budget * SCAN, np.array(list(map(error, budget * SCAN))), polish=False)

    def simulate(
        self,
        *,
        d: int,
        trials: int = TRIALS,
        seed: int = 0,
        workers: int | None = None,
        held_out: bool = False,
        **parameters: Values,
    ) -> Record:
        """As `TwoStage.simulate`; `held_out` runs that baseline instead.

        >>> import symboot as sb
        >>> result = sb.ActiveLearning().simulate(alpha=8, lam=1, budget=0.5, initial=0.2, d=10, trials=3)
        >>> 0 < result.test_error < 0.5
        True
        """
        model = copy.copy(self)
        model.problem = dataclasses.replace(self.problem, second=MarginSelection(held_out=held_out))
        return model._simulated(d, trials, seed, workers, parameters)

    def plot(self, *, ax: Axes | None = None, **parameters: Values) -> Axes:
        """The test error and its baselines against the parameter that is given as (from, to), on `ax` if given.

        >>> import symboot as sb
        >>> from matplotlib.figure import Figure
        >>> at = {"alpha": 4, "lam": 1, "budget": 0.5}
        >>> sb.ActiveLearning().plot(ax=Figure().subplots(), initial=[0.1, 0.3], **at).get_ylabel()
        'test error'
        """
        from symboot.api.views.axis import Axis
        from symboot.api.views.plotting import draw_active

        axis = Axis.among(
            parameters, PLOTTED_POINTS, log=not {"budget", "initial"} & {*Axis.ranged(parameters)}
        )
        results = self._evaluated(MarginSelection.results, axis.placed(parameters))
        return draw_active(ax, axis, results)
