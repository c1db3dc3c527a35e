"""A problem at one point of its parameters, as numbers in one arithmetic."""

import copy
import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from symboot.problem.labels import y
from symboot.problem.parameters import Point, substitute
from symboot.problem.problem import Problem
from symboot.problem.weights import Bernoulli, WeightLaw
from symboot.theory.means.arithmetic import Floats
from symboot.theory.means.quadrature import Level


class State(NamedTuple):
    """A fit's prediction on a sample that it has not seen is ω = a·z + s·ξ; v is its give."""

    a: Any
    s: Any
    v: Any


class WeightNodes:
    """The non-zero values of a weight law, with their probabilities."""

    def __init__(self, values: Any, probabilities: Any) -> None:
        self.values, self.probabilities = values, probabilities
        self.kept = float(probabilities.sum())
        self.mean = float(values @ probabilities)


@functools.lru_cache(maxsize=256)
def _law_weights(law: WeightLaw, level: Level, digits: int) -> WeightNodes:
    rule = zip(*law.rule(digits), strict=True)
    table = level.arithmetic.array(
        [list(map(level.arithmetic.number, pair)) for pair in rule if pair[0] != 0]
    )
    return WeightNodes(table[:, 0], table[:, 1])


@functools.lru_cache(maxsize=256)
def _float_subsample(r: float) -> WeightNodes:
    return WeightNodes(np.ones(1), np.full(1, r))


class Setting:
    def __init__(
        self, problem: Problem, arithmetic: Floats, values: Mapping[str, Any], exact: Callable[[], Point]
    ) -> None:
        self.problem, self.arithmetic, self.values = problem, arithmetic, values
        self.exact = exact
        self.alpha: Any = values.get("alpha")
        self.rho: Any = values.get("rho")
        self.loss = problem.loss
        if self.loss.domains and self.loss.smooth:
            self.loss = self.loss.at(exact())
            problem.check_loss(self.loss)
        self.has_noiseless_labels = values.get(problem.labels.noise_level or "") == 0
        self.folded = problem.labels.symmetric and problem.loss.is_even
        """Whether means may be taken over z > 0 alone."""

    @functools.cached_property
    def l2(self) -> Any:
        return self.number(self.problem.penalty.l2)

    @functools.cached_property
    def l1(self) -> Any:
        return self.number(self.problem.penalty.l1)

    @property
    def is_unpenalised(self) -> bool:
        return bool(self.l2 == 0 and self.l1 == 0)

    def number(self, expr: sp.Expr) -> Any:
        if expr.is_Symbol:
            return self.values[expr.name]
        return self.arithmetic.number(substitute(expr, self.exact()) if not expr.is_Rational else expr)

    def changed(self, **values: Any) -> "Setting":
        return Setting(self.problem, self.arithmetic, {**self.values, **values}, self.exact)

    def with_penalty_times(self, factor: float) -> "Setting":
        return self.changed(**{s.name: factor * self.values[s.name] for s in self.problem.penalty.domains})

    def unfolded(self) -> "Setting":
        setting = copy.copy(self)
        setting.folded = False
        return setting

    def weights(self, law: WeightLaw, level: Level) -> WeightNodes:
        if isinstance(law, Bernoulli) and type(self.arithmetic) is Floats:
            return _float_subsample(self.number(law.args[0]))
        # A kink moves with the weight, so a law with a density needs finer steps for it.
        digits = (int(level.depth / 2.3) + 1) * (1 if self.loss.smooth else 3)
        return _law_weights(law.at(self.exact()) if law.symbols else law, level, digits)

    def corners(self, labels: Any) -> list[tuple[Any, Any]]:
        """The loss's corners (z, ℓ′) at these labels."""
        loss = self.loss
        function = self.arithmetic.compile((y, *loss.domains), sum(loss.corners, ()))
        flat = [x + 0 * labels for x in function(labels, *(self.values[s.name] for s in loss.domains))]
        return list(zip(flat[::2], flat[1::2], strict=True))

    def noise_mixture(self) -> list[tuple[Any, Any]]:
        """Additive Gaussian noise as (share, standard deviation) pairs."""
        sd, share = self.values["Delta"] ** 0.5, self.values.get("outliers", 0)
        parts = [(1 - share, sd), (share, sd * self.values.get("outlier_scale", 1))]
        return [part for part in parts if part[0] > 0]
