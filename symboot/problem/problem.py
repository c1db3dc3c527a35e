"""A learning problem: who draws the labels, and what the fit minimises."""

import functools
from dataclasses import dataclass

import sympy as sp

from symboot.errors import InputError
from symboot.problem import losses
from symboot.problem.labels import LABELS, Labels
from symboot.problem.losses import Loss
from symboot.problem.parameters import FRACTION, Domain, alpha, r
from symboot.problem.penalties import (
    ELASTIC_NET,
    GAUSSIAN_TEACHER,
    LASSO,
    RIDGE,
    SPARSE_TEACHER,
    Penalty,
    Teacher,
)


@dataclass(frozen=True)
class Problem:
    """x ~ N(0, I/d), z = θ*·x, y ~ labels(z), and θ̂ minimises Σ pᵢ loss(yᵢ, θ·xᵢ) + penalty(θ)."""

    labels: Labels
    loss: Loss
    penalty: Penalty = RIDGE

    def __post_init__(self) -> None:
        if self.loss in (losses.LOGISTIC, losses.HINGE) and not self.labels.binary:
            raise InputError(f"the {self.loss.name} loss needs labels ±1, which {self.labels.name} are not")
        if self.loss == losses.POISSON and self.labels != LABELS["poisson"]:
            raise InputError(f"the poisson loss needs counts, which {self.labels.name} labels are not")
        if self.loss.expr.has(losses.u):
            raise InputError(f"the loss {self.loss.name} has u, which only a second stage's loss may")
        self.check_loss(self.loss)

    def check_loss(self, loss: Loss) -> None:
        """Refuse a loss that is not convex at this problem's labels."""
        losses.check_convex(loss, self.labels.examples, continuous=self.labels.additive)

    @property
    def is_kinked(self) -> bool:
        return not self.loss.smooth or self.penalty.l1 != 0

    @property
    def is_likelihood(self) -> bool:
        """Whether the fit is a model of its own labels with an l2 penalty, and so can draw new ones."""
        return self in (PROBLEMS["ridge"], PROBLEMS["logistic"], PROBLEMS["poisson"])

    @property
    def teacher(self) -> Teacher:
        return GAUSSIAN_TEACHER if self.penalty.l1 == 0 else SPARSE_TEACHER

    @functools.cached_property
    def domains(self) -> dict[sp.Symbol, Domain]:
        """Every parameter of the problem, and the subsampling rate, which any quantity may use."""
        parts = self.penalty.domains | self.labels.domains | self.teacher.domains | self.loss.domains
        return {alpha: Domain(0, typical=(0.1, 100))} | parts | {r: FRACTION}

    def __str__(self) -> str:
        named = (name for name, problem in PROBLEMS.items() if problem == self)
        return next(named, f"{self.labels.name} labels, {self.loss.name} loss, {self.penalty.name} penalty")


PROBLEMS = {
    "ridge": Problem(LABELS["gaussian"], losses.SQUARE),
    "logistic": Problem(LABELS["logistic"], losses.LOGISTIC),
    "poisson": Problem(LABELS["poisson"], losses.POISSON),
    "sign": Problem(LABELS["sign"], losses.LOGISTIC),
    "huber": Problem(LABELS["contaminated"], losses.HUBER),
    "hinge": Problem(LABELS["sign"], losses.HINGE),
    "lasso": Problem(LABELS["gaussian"], losses.SQUARE, LASSO),
    "elastic-net": Problem(LABELS["gaussian"], losses.SQUARE, ELASTIC_NET),
}
