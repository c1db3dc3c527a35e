"""A problem at one point of its parameters, as numbers in one arithmetic."""

import copy
import functools
import math
from collections.abc import Callable, Mapping
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import sympy as sp

from symboot.algebra.gauss import gauss_rule
from symboot.algebra.reals import Real, Reals, most, rounded
from symboot.problem.labels import y
from symboot.problem.parameters import Point, substitute
from symboot.problem.problem import Problem
from symboot.problem.weights import Bernoulli, PoissonCounts, WeightLaw
from symboot.theory.means.arithmetic import Floats
from symboot.theory.means.quadrature import Level
from symboot.theory.means.spectrum import Spectrum, spectrum_of

R = TypeVar("R", bound=Real, covariant=True)
DEPTH_OF_A_DIGIT = 2.3  # log 10
# A kink moves with the weight, so a law with a density needs this many times the digits for it.
KINK_DIGITS = 3
PAIR_BOOTSTRAP = PoissonCounts(1, 1)
DEPTH_PER_WEIGHT, FEWER_UP_TO = 4, 40  # a value that needs deeper levels gets every count


class State(NamedTuple, Generic[R]):
    """A fit's prediction on a sample that it has not seen is ω = b + a·z + s·ξ; v is its give."""

    a: R
    s: R
    v: R
    b: R


class WeightNodes:
    """The non-zero values of a weight law, with their probabilities; both of shape (k,)."""

    def __init__(self, values: Reals, probabilities: Reals) -> None:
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
def _fewer_weights(nodes: WeightNodes, level: Level) -> WeightNodes:
    """A Gauss rule in log p for the pair bootstrap's counts, where each node gains two digits.

    For laws with a tail towards 0, or with little spread, its error is too erratic for two levels to check.
    """
    count = math.ceil(level.depth / DEPTH_PER_WEIGHT)
    logs, probabilities = gauss_rule(np.log(nodes.values), nodes.probabilities, count)
    return WeightNodes(np.exp(logs), probabilities)


@functools.lru_cache(maxsize=256)
def _float_subsample(r: float) -> WeightNodes:
    return WeightNodes(np.ones(1), np.full(1, r))


class Setting:
    def __init__(
        self, problem: Problem, arithmetic: Floats, values: Mapping[str, Real], exact: Callable[[], Point]
    ) -> None:
        self.problem, self.arithmetic, self.values = problem, arithmetic, values
        self.exact = exact
        self.alpha, self.rho = values.get("alpha", math.nan), values.get("rho", math.nan)
        """nan in a formula that has no atom, and so needs neither."""
        self.is_batch = isinstance(self.alpha, np.ndarray)
        self.loss = problem.loss
        if self.loss.domains and self.loss.smooth:
            self.loss = self.loss.at(exact())
            problem.check_loss(self.loss)
        self.has_noiseless_labels = values.get(problem.labels.noise_level or "") == 0
        self.offset: Real = values.get("offset", 0.0)
        self.origin: Real = 0.0
        """What labels and predictions are measured from: the offset, if the intercept just follows it."""
        if (
            problem.intercept
            and problem.labels.additive
            and problem.loss.is_of_residual
            and not problem.second
        ):
            self.origin, self.offset = self.offset, 0.0
        self.folded = problem.labels.symmetric and problem.loss.is_even and self.offset == 0
        """Whether means may be taken over z > 0 alone."""

    @property
    def solves_intercept(self) -> bool:
        """Whether b is an unknown; otherwise it is 0, by choice or by symmetry."""
        return self.problem.intercept and not self.folded

    @functools.cached_property
    def finite_below(self) -> float:
        """The order from which a label's moments are infinite."""
        return self.problem.labels.finite_below(self.values)

    @functools.cached_property
    def spectrum(self) -> Spectrum:
        spectrum = spectrum_of(self.problem.covariance, self.problem.norm, self.arithmetic)
        return spectrum.for_batches if self.is_batch else spectrum

    @functools.cached_property
    def l2(self) -> Real:
        return self.number(self.problem.penalty.l2)

    @functools.cached_property
    def l1(self) -> Real:
        return self.number(self.problem.penalty.l1)

    @property
    def is_unpenalised(self) -> bool:
        return most(self.l2 + self.l1) == 0

    @property
    def strength(self) -> float:
        """Of the penalty, beside a typical eigenvalue."""
        return rounded(self.l2 + self.l1) / float(self.spectrum.typical)

    def number(self, expr: sp.Expr) -> Real:
        if expr.is_Symbol:
            return self.values[expr.name]
        return self.arithmetic.number(substitute(expr, self.exact()) if not expr.is_Rational else expr)

    def changed(self, **values: Real) -> "Setting":
        return Setting(self.problem, self.arithmetic, {**self.values, **values}, self.exact)

    def with_penalty_times(self, factor: float) -> "Setting":
        setting = self.changed(**{s.name: factor * self.values[s.name] for s in self.problem.penalty.domains})
        setting.spectrum = self.spectrum
        return setting

    def unfolded(self) -> "Setting":
        setting = copy.copy(self)
        setting.folded = False
        return setting

    def predicting(self) -> "Setting":
        """For the test error of a second fit, whose link may differ from the first's."""
        if (loss := self.problem.predicting_loss).mean == self.loss.mean:
            return self
        setting = self.unfolded()
        setting.loss = loss
        return setting

    def weights(self, law: WeightLaw, level: Level) -> WeightNodes:
        if isinstance(law, Bernoulli) and type(self.arithmetic) is Floats:
            return _float_subsample(self.number(law.args[0]))
        digits = (int(level.depth / DEPTH_OF_A_DIGIT) + 1) * (1 if self.loss.smooth else KINK_DIGITS)
        nodes = _law_weights(law.at(self.exact()) if law.symbols else law, level, digits)
        is_gentle = self.loss.smooth and self.loss.is_built_in and type(self.arithmetic) is Floats
        is_shallow = level.depth < FEWER_UP_TO
        return _fewer_weights(nodes, level) if is_gentle and is_shallow and law == PAIR_BOOTSTRAP else nodes

    def corners(self, labels: Reals) -> list[tuple[Reals, Reals]]:
        """The loss's corners (z, ℓ′) at these labels, in arrays of their shape."""
        loss = self.loss
        function = self.arithmetic.compile((y, *loss.domains), sum(loss.corners, ()))
        flat = [x + 0 * labels for x in function(labels, *(self.values[s.name] for s in loss.domains))]
        return list(zip(flat[::2], flat[1::2], strict=True))
