"""A learning problem: who draws the labels, and what the fit minimises."""

import functools
import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import sympy as sp

from symboot.errors import InputError, UnsupportedError
from symboot.problem import losses
from symboot.problem.covariance import IDENTITY, Covariance
from symboot.problem.labels import LABELS, Labels, u
from symboot.problem.linear_part import LINEAR_PARTS, LinearPart
from symboot.problem.losses import Loss
from symboot.problem.parameters import FRACTION, Domain, alpha, offset, r
from symboot.problem.penalties import ELASTIC_NET, LASSO, RIDGE, Penalty, Teacher
from symboot.problem.second_stage import SecondStage
from symboot.support.hashing import remembers_hash

NORMS = ("coefficients", "predictions")
OFFSET = Domain(-math.inf, default=0, typical=(0.1, 4))


@remembers_hash
@dataclass(frozen=True)
class Problem:
    """x ~ N(0, covariance/d), z = θ*·x, y ~ labels(z + offset). θ̂ minimises Σ pᵢ loss(yᵢ, b + θ·xᵢ) + penalty(θ)."""

    labels: Labels
    loss: Loss
    penalty: Penalty = RIDGE
    second: SecondStage | None = None
    covariance: Covariance = IDENTITY
    norm: str = NORMS[0]
    """In which variances, biases and overlaps are measured: θ·θ/d for coefficients, or θ·Σθ/d for predictions."""
    intercept: bool = False
    """Whether b is fitted; otherwise it is 0."""
    has_offset: bool = False
    """Whether a question has set the offset or named it. Until then it is 0, where other parameters are free."""
    has_light_tail: bool = False
    """Whether a question has set the labels' `tail_index` above 2 and leaves it there, so that they have a variance."""
    typed_loss: Loss | None = field(default=None, compare=False)
    """As it was given, if a built-in loss stands for it. A second stage may have labels on which they differ."""

    def __post_init__(self) -> None:
        labels, loss = self.labels, (self.second and self.typed_loss) or self.loss
        if not (self.is_isotropic or self.penalty.smooth):
            raise UnsupportedError(
                "an l1 penalty with a covariance has no theory here, since it does not act on each eigenvector"
                " alone; use an l2 penalty, or the identity"
            )
        if loss.needs and not loss.accepts(labels.support):
            raise InputError(
                f"the {loss.name} loss needs {loss.needs.value}, which {labels.name} labels are not"
            )
        if loss.expr.has(u):
            raise InputError(f"the loss {loss.name} has u, which only a second stage's loss may")
        built_in = loss.as_built_in if self.second else loss.built_in_on(labels.support)
        object.__setattr__(self, "loss", built_in if built_in.accepts(labels.support) else loss)
        if self.loss is not loss:
            object.__setattr__(self, "typed_loss", loss)
        self.check_loss(self.loss)

    def check_loss(self, loss: Loss) -> None:
        """Refuse a loss that is not convex at this problem's labels."""
        losses.check_convex(loss, self.labels.examples, continuous=self.labels.additive)

    @functools.cached_property
    def predicting_loss(self) -> Loss:
        """The loss whose `mean` turns the last fit's prediction into a label."""
        own = self.second.predicting_loss if self.second and not self.labels.binary else None
        return own or self.loss

    @property
    def key(self) -> Hashable:
        """What models are compared by."""
        second = self.second and self.second.key
        return (
            self.labels,
            self.loss,
            self.penalty,
            second,
            self.covariance,
            self.measures_predictions,
            self.intercept,
        )

    @functools.cached_property
    def plain(self) -> "Problem":
        """Its labels, loss and penalty alone."""
        return Problem(self.labels, self.loss, self.penalty)

    @functools.cached_property
    def with_offset(self) -> "Problem":
        return replace(self, has_offset=True)

    @functools.cached_property
    def is_isotropic(self) -> bool:
        return self.covariance == IDENTITY

    @property
    def measures_predictions(self) -> bool:
        return self.is_isotropic or self.norm == "predictions"

    @property
    def moments(self) -> dict[str, sp.Expr]:
        """The names that the covariance brings to expressions."""
        return {} if self.is_isotropic else self.covariance.moments

    @property
    def features(self) -> list[str]:
        """What it has beyond `plain`, in words."""
        covariance = f"the covariance {self.covariance.name}" + " in predictions" * (
            self.norm == "predictions"
        )
        return [covariance] * (not self.is_isotropic) + ["an intercept"] * self.intercept

    @property
    def is_kinked(self) -> bool:
        return not self.loss.smooth or not self.penalty.smooth

    @functools.cached_property
    def models_its_labels(self) -> bool:
        """Whether the loss is the labels' likelihood up to a term free of z, so that a fit can draw labels."""
        likelihood, loss = self.labels.likelihood, self.loss
        if likelihood is None or not loss.smooth or self.second:
            return False
        return losses.same_slope_on(self.labels.support, loss.expr, likelihood)

    @property
    def is_likelihood(self) -> bool:
        """Whether the fit is a model of its own labels with an l2 penalty."""
        return self.penalty.smooth and self.models_its_labels

    @functools.cached_property
    def linear_part(self) -> LinearPart | None:
        """What makes it ridge with another teacher and noise; None for ridge itself, and for what is not that."""
        is_ridge = (self.loss, self.penalty, self.second) == (losses.SQUARE, RIDGE, None)
        part = LINEAR_PARTS.get(type(self.labels))
        if part is None or not is_ridge or not self.is_isotropic or self.has_offset:
            return None
        if self.labels.tail_index and not self.has_light_tail:
            return None
        return part.with_intercept() if self.intercept else part

    @property
    def has_series(self) -> bool:
        family = self.labels.family
        if not self.is_likelihood or family is None:
            return False
        # Without an intercept, a fit at an offset does not tend to the teacher, about which the series expand.
        return not self.has_offset or (self.intercept and family.shifted is not None)

    @property
    def teacher(self) -> Teacher:
        return self.penalty.teacher

    @functools.cached_property
    def domains(self) -> dict[sp.Symbol, Domain]:
        """Every parameter of the problem, and the subsampling rate, which any quantity may use."""
        parts = self.penalty.domains | self.labels.domains | self.teacher.domains | self.loss.domains
        parts |= self.second.domains if self.second else {}
        return {alpha: Domain(0, typical=(0.1, 100))} | parts | {r: FRACTION, offset: OFFSET}

    def __str__(self) -> str:
        if self.second:
            return f"{self.second.name} on {replace(self, second=None)}"
        named = (name for name, problem in PROBLEMS.items() if problem == self.plain)
        name = next(named, f"{self.labels.name} labels, {self.loss.name} loss, {self.penalty.name} penalty")
        return f"{name} with {' and '.join(self.features)}" if self.features else name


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
