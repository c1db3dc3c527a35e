"""A model: a learning problem with some of its parameters fixed, from which quantities are drawn."""

from __future__ import annotations

import copy
import dataclasses
import functools
from typing import TYPE_CHECKING, ClassVar, Self

from symboot.api.quantity import Quantity
from symboot.errors import InputError, suggestion
from symboot.language.covariance import Given, covariance_from
from symboot.language.parser import parse, vocabulary
from symboot.language.parts import choose, loss_from
from symboot.language.setup import Setup
from symboot.language.values import Count, Scalar, Symbolic
from symboot.problem import atoms
from symboot.problem.labels import LABELS
from symboot.problem.names import QUANTITIES
from symboot.problem.parameters import resample_count
from symboot.problem.penalties import PENALTIES
from symboot.problem.problem import NORMS, PROBLEMS, Problem
from symboot.problem.schemes import FRESH_DATA, NAMED, Scheme, pair_of


class Model(Setup):
    """A named model, with any of its parts replaced.

    `labels`, `loss` and `penalty` are names; `loss` may also be a smooth convex expression in y and z.
    `covariance` is that of the features: "ar1(0.8)", "spectrum(0.1: 0.5, 1.9: 0.5)", "any" for series, or a
    matrix or its eigenvalues, as an array or a file. `norm` says whether variances, biases and overlaps are
    those of the "coefficients" or of the "predictions". `intercept` fits one, without a penalty.

    Other keywords fix parameters, and the rest stay symbolic, but for the teacher's intercept `offset`, which is
    0 until it is named. Index a model with an expression to get a quantity, or use an attribute.

    >>> import symboot as sb
    >>> model = sb.Model("sign", loss="square", lam=1)
    >>> model["var_pb - var_true"] == model.var_pb - model.var_true
    True
    """

    knows_covariance = False
    """Whether one was given, even if it is the identity."""

    # For type checkers and editors. The properties themselves are made from the catalogue, below.
    var_true: Quantity
    bias2_true: Quantity
    var_cond: Quantity
    bias2_cond: Quantity
    var_ss: Quantity
    bias2_ss: Quantity
    var_jk: Quantity
    bias2_jk: Quantity
    var_pb: Quantity
    bias2_pb: Quantity
    var_rb: Quantity
    bias2_rb: Quantity
    var_rb_paper: Quantity
    bias2_rb_paper: Quantity
    var_bayes: Quantity
    test_error: Quantity
    train_error: Quantity
    alpha_min: Quantity
    v_fr: Quantity
    m_fr: Quantity
    q_fr: Quantity
    b_fr: Quantity
    q12_fr: Quantity
    v_rr: Quantity
    m_rr: Quantity
    q_rr: Quantity
    b_rr: Quantity
    q12_rr: Quantity
    v_ss: Quantity
    m_ss: Quantity
    q_ss: Quantity
    b_ss: Quantity
    q12_ss: Quantity
    v_pb: Quantity
    m_pb: Quantity
    q_pb: Quantity
    b_pb: Quantity
    q12_pb: Quantity
    v_rb: Quantity
    m_rb: Quantity
    q_rb: Quantity
    b_rb: Quantity
    q12_rb: Quantity
    v_rb_paper: Quantity
    m_rb_paper: Quantity
    q_rb_paper: Quantity
    b_rb_paper: Quantity
    q12_rb_paper: Quantity
    q12_fr_ss: Quantity
    q12_fr_pb: Quantity

    def __init__(
        self,
        name: str = "ridge",
        /,
        *,
        labels: str | None = None,
        loss: str | Symbolic | None = None,
        penalty: str | None = None,
        covariance: Given | None = None,
        norm: str = NORMS[0],
        intercept: bool = False,
        **fixed: Scalar,
    ) -> None:
        base = choose("model", name, PROBLEMS)
        problem = Problem(
            base.labels if labels is None else choose("labels", labels, LABELS),
            base.loss if loss is None else loss_from(loss),
            base.penalty if penalty is None else choose("penalty", penalty, PENALTIES),
        )
        super().__init__(_with_features(problem, covariance, norm, intercept), fixed)
        self.knows_covariance = covariance is not None

    def with_features(
        self, covariance: Given | None = None, norm: str | None = None, intercept: bool | None = None
    ) -> Self:
        """The same model with another `covariance`, `norm` or `intercept`; None keeps its own.

        >>> import symboot as sb
        >>> sb.Logistic(lam=1).with_features("ar1(0.8)", intercept=True)
        Model(logistic with the covariance ar1(0.8) and an intercept, lam = 1)
        """
        other = copy.copy(self)
        other.problem = _with_features(self.problem, covariance, norm, intercept)
        other.knows_covariance = self.knows_covariance or covariance is not None
        return other

    def __getitem__(self, expression: str) -> Quantity:
        if not isinstance(expression, str):
            raise InputError(f'index a model with text, such as "var_pb - var_true", not {expression!r}')
        return _quantity(self, expression, self.problem, *NAMED.values())

    def variance(self, scheme: Scheme = FRESH_DATA, *, resamples: Count | None = None) -> Quantity:
        """The variance that `scheme` reports; by default the true one. `resamples` makes their number finite.

        >>> import symboot as sb
        >>> sb.Ridge().variance(sb.Subsampling(0.5), resamples=20)
        var(ss(1/2), 20)  [ridge]
        """
        return Quantity(self, atoms.Variance(_scheme(scheme)).symbol).with_resamples(resamples)

    def bias2(self, scheme: Scheme = FRESH_DATA, *, resamples: Count | None = None) -> Quantity:
        """The squared bias that `scheme` reports; by default the true one. `resamples` makes their number finite.

        >>> import symboot as sb
        >>> sb.Ridge().bias2(sb.Jackknife())
        bias2_jk  [ridge]
        """
        return Quantity(self, atoms.Bias2(_scheme(scheme)).symbol).with_resamples(resamples)

    def bagged_error(self, scheme: Scheme, *, resamples: Count | None = None) -> Quantity:
        """The test error of the mean of all of `scheme`'s fits, or of `resamples` of them.

        >>> import symboot as sb
        >>> sb.Logistic().bagged_error(sb.PairBootstrap(), resamples=10)
        test_error(pb, 10)  [logistic]
        """
        count = None if resamples is None else resample_count(resamples)
        return Quantity(self, atoms.BaggedError(_scheme(scheme), count).symbol)

    def overlap(self, first: Scheme = FRESH_DATA, second: Scheme | None = None) -> Quantity:
        """q₁₂ between a draw of `first` and a draw of `second`, or another of `first`.

        >>> import symboot as sb
        >>> sb.Ridge().overlap(sb.FreshData(), sb.PairBootstrap())
        q12_fr_pb  [ridge]
        """
        return Quantity(self, atoms.Q12(pair_of(_scheme(first), _scheme(second or first))).symbol)

    def _ipython_key_completions_(self) -> list[str]:
        return list(QUANTITIES)

    if not TYPE_CHECKING:  # which would let any misspelt name pass

        def __getattr__(self, name: str) -> Quantity:
            raise AttributeError(f"a model has no attribute '{name}'{suggestion(name, QUANTITIES)}")

    def __repr__(self) -> str:
        return f"Model({self})"


def _with_features(
    problem: Problem, covariance: Given | None, norm: str | None, intercept: bool | None
) -> Problem:
    if intercept not in (True, False, None):
        raise InputError(f"intercept must be True or False, not {intercept!r}; the teacher's is `offset`")
    return dataclasses.replace(
        problem,
        covariance=problem.covariance if covariance is None else covariance_from(covariance),
        norm=choose("norm", norm or problem.norm, dict(zip(NORMS, NORMS, strict=True))),
        intercept=problem.intercept if intercept is None else bool(intercept),
    )


def _named_quantity(name: str) -> property:
    def quantity(model: Model) -> Quantity:
        if name not in vocabulary(model.problem):  # a two-stage model has other names
            raise AttributeError(name)
        return model[name]

    return property(quantity, doc=str(QUANTITIES[name]))


for _name in QUANTITIES:
    setattr(Model, _name, _named_quantity(_name))


@functools.lru_cache(maxsize=4096)
def _quantity(model: Model, expression: str, *key: Problem | Scheme) -> Quantity:
    """Equal models may differ in whether the offset is free, and a name may come to mean another scheme."""
    return Quantity(model, parse(expression, model.vocabulary(), problem=model.problem))


def as_model(model: Model | str) -> Model:
    return model if isinstance(model, Model) else Model(model)


def _scheme(scheme: Scheme) -> Scheme:
    if not isinstance(scheme, Scheme):
        raise InputError(f"expected a scheme, such as sb.PairBootstrap(), not {scheme!r}")
    return scheme


class _Named(Model):
    name: ClassVar[str]

    def __init__(
        self,
        *,
        labels: str | None = None,
        loss: str | Symbolic | None = None,
        penalty: str | None = None,
        covariance: Given | None = None,
        norm: str = NORMS[0],
        intercept: bool = False,
        **fixed: Scalar,
    ) -> None:
        super().__init__(
            self.name,
            labels=labels,
            loss=loss,
            penalty=penalty,
            covariance=covariance,
            norm=norm,
            intercept=intercept,
            **fixed,
        )


class Ridge(_Named):
    """y = z + N(0, Delta), the square loss, and the penalty lam·‖θ‖²/2."""

    name = "ridge"


class Logistic(_Named):
    """y = ±1 with probability σ(±z), the logistic loss, and the penalty lam·‖θ‖²/2."""

    name = "logistic"


class Poisson(_Named):
    """y = Poisson(eᶻ), the loss eᶻ − yz, and the penalty lam·‖θ‖²/2."""

    name = "poisson"


class Sign(_Named):
    """y = sign(z + N(0, noise)), the logistic loss, and the penalty lam·‖θ‖²/2."""

    name = "sign"


class Huber(_Named):
    """Gaussian noise with a share of `outliers`, Huber's loss with its `threshold`, and lam·‖θ‖²/2."""

    name = "huber"


class Hinge(_Named):
    """y = sign(z + N(0, noise)), the hinge loss, and the penalty lam·‖θ‖²/2."""

    name = "hinge"


class Lasso(_Named):
    """y = z + N(0, Delta), the square loss, and lam·‖θ‖₁. The teacher is sparse if `density` < 1."""

    name = "lasso"


class ElasticNet(_Named):
    """As the lasso, with the penalty lam·‖θ‖²/2 + l1·‖θ‖₁."""

    name = "elastic-net"
