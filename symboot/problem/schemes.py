"""Fits, pairs of fits, and the resampling schemes that draw them."""

from __future__ import annotations

import dataclasses
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from numbers import Real
from typing import Any, TypeAlias

import sympy as sp

from symboot.errors import InputError, UnsupportedError
from symboot.problem import parameters
from symboot.problem.weights import (
    UNIT,
    Bernoulli,
    Discrete,
    Exponential,
    Frozen,
    Moments,
    PoissonCounts,
    WeightLaw,
)
from symboot.support.escaping import require_whole
from symboot.support.hashing import remembers_hash
from symboot.support.letters import GREEK

Argument: TypeAlias = float | Real | sp.Expr
"""Of a scheme: a number, or a SymPy expression such as `symboot.r`."""


class Source(Enum):
    """Where a fit's labels come from."""

    TEACHER = "the teacher θ*"
    PARENT_FIT = "the model at the full fit θ̂, on the covariates that θ̂ was fitted on"
    PLUG_IN = "a teacher with the norm of θ̂ but independent of the covariates (Eq. 141)"


class Shared(Enum):
    """What two fits have in common, beside the teacher. Their weights are always independent."""

    NOTHING = 0
    COVARIATES = 1
    DATA = 2


@remembers_hash
@dataclass(frozen=True)
class Fit:
    weights: WeightLaw = UNIT
    source: Source = Source.TEACHER

    @property
    def is_redrawn(self) -> bool:
        """Whether it is a second fit, on labels from the first."""
        return self.source is Source.PARENT_FIT

    def __str__(self) -> str:
        if self.source is not Source.TEACHER:
            return "rb" if self.source is Source.PARENT_FIT else "rb_paper"
        if not isinstance(self.weights, Bernoulli):
            return str(self.weights)
        (r,) = self.weights.args
        return "fr" if r == 1 else "ss" if r == parameters.r else f"ss({r})"


FULL = Fit()


@remembers_hash
@dataclass(frozen=True)
class Pair:
    first: Fit
    second: Fit
    shared: Shared

    def __str__(self) -> str:
        if self.shared is Shared.DATA:
            both: list[Fit | str] = (
                ["ss(1)"] if self.first == self.second == FULL else [self.first, self.second]
            )
        else:
            relabelled = "rr" if self.shared is Shared.COVARIATES else "fr"
            both = [relabelled if fit == FULL else fit for fit in (self.first, self.second)]
        return ", ".join(dict.fromkeys(map(str, both)))


@dataclass(frozen=True, repr=False)
class Scheme:
    """A way to draw the fit again: `fit` is one draw, and any two draws have `shared` in common.

    `dropped` is the share of the data that a rescaled scheme leaves out: its variance is divided by
    `dropped` and its squared bias by `dropped`² (Eqs. 160, 161). Zero stands for the limit, the jackknife.
    """

    fit: Fit
    shared: Shared
    dropped: sp.Expr | None = None
    name: str | None = None
    symbol: str | None = None

    def named(self, name: str, symbol: str | None = None) -> Scheme:
        r"""The same scheme under a `name`, which expressions then know. `symbol` is its subscript in LaTeX.

        >>> import symboot as sb
        >>> half = sb.Subsampling(0.5).named("half", symbol=r"\frac12")
        >>> print(sb.Ridge().variance(half), sb.Ridge()["var_half"].latex())
        var_half {\widehat{\mathrm{Var}}{}_{\frac12}}
        """
        if not self.is_estimate:
            raise InputError(f"{self} is a truth, and keeps its name")
        _require_new(name, symbol)
        NAMED[name] = scheme = dataclasses.replace(self, name=name, symbol=symbol)
        return scheme

    @property
    def as_now_known(self) -> Scheme:
        """Without its name, if that has gone to another scheme."""
        return self if NAMED.get(self.name or "") == self else Scheme(self.fit, self.shared, self.dropped)

    @property
    def pair(self) -> Pair:
        return Pair(self.fit, self.fit, self.shared)

    @property
    def is_estimate(self) -> bool:
        """Whether one data set is enough to run it; the other schemes define the truth."""
        return self.shared is Shared.DATA or self.fit.source is not Source.TEACHER

    @property
    def truth(self) -> Scheme:
        """The scheme whose bias and variance this one estimates."""
        return FRESH_LABELS if self.shared is Shared.COVARIATES else FRESH_DATA

    def __repr__(self) -> str:
        if not self.is_estimate:
            return "true" if self.shared is Shared.NOTHING else "cond"
        return self.name or ("jk" if self.dropped == 0 else str(self.fit))


NAMED: dict[str, Scheme] = {}
"""The schemes that users have named. As with a variable, the last one of a name holds."""
_TAKEN = "true fr cond rr ss jk pb rb rb_paper bayesian m_of_n poisson_mix weights moments".split()
_TAKEN += ["bayes", "bo", "mix", "as", "where", "D", "D|X", "rb,paper"]  # in other names, claims and LaTeX


def _require_new(name: str, symbol: str | None) -> None:
    """Neither may read as another scheme, in text or in LaTeX."""
    is_word = isinstance(name, str) and re.fullmatch("[A-Za-z][A-Za-z0-9_]+", name)
    if not is_word or name in (*_TAKEN, *GREEK):
        raise InputError(f"a scheme's name must be a new word of two or more letters or digits, not {name!r}")
    if symbol is not None:
        if not (isinstance(symbol, str) and _unstyled(symbol)) or "$" in symbol:
            raise InputError(
                rf"a scheme's symbol is LaTeX without dollar signs, such as \mathrm{{h}}, not {symbol!r}"
            )
        require_whole(symbol, "a scheme's symbol")
    others = [other for other in list(NAMED.values()) if other.name != name]
    taken = {*_TAKEN, *(_unstyled(x) for other in others for x in (other.name, other.symbol) if x)}
    for spelling in (name, symbol or name):
        if taken & {_unstyled(spelling), _unstyled(spelling).partition("(")[0]}:
            raise InputError(f"{spelling} already stands for another scheme")


def _unstyled(latex: str) -> str:
    return re.sub(r"\\(?:math[a-z]+|text[a-z]*|rm)|\\(?=_)|[{}\s]", "", latex)


FRESH_DATA = Scheme(FULL, Shared.NOTHING)
FRESH_LABELS = Scheme(FULL, Shared.COVARIATES)


def pair_of(first: Scheme, second: Scheme) -> Pair:
    """One draw of each scheme. Beside another scheme, fresh data stands for the full fit (Eqs. 142-144)."""
    if first.pair == second.pair:
        return first.pair
    fits = sorted((first.fit, second.fit), key=lambda fit: (fit != FULL, str(fit)))
    if any(fit.source is Source.PLUG_IN for fit in fits) and FRESH_DATA not in (first, second):
        raise UnsupportedError("rb_paper overlaps only with itself and with fr; try rb, the real procedure")
    return Pair(fits[0], fits[1], Shared.COVARIATES if FRESH_LABELS in (first, second) else Shared.DATA)


def FreshData() -> Scheme:
    """The truth: new covariates and new labels for each fit.

    >>> import symboot as sb
    >>> round(sb.Ridge(lam=1).variance(sb.FreshData()).evaluate(alpha=2), 4)
    0.2426
    """
    return FRESH_DATA


def FreshLabels() -> Scheme:
    """The conditional truth: the same covariates, new labels.

    >>> import symboot as sb
    >>> round(sb.Ridge(lam=1).variance(sb.FreshLabels()).evaluate(alpha=2), 4)
    0.2071
    """
    return FRESH_LABELS


def Subsampling(r: Argument = parameters.r) -> Scheme:
    """Keep a fraction r of the samples, without replacement. Rescaled by 1 − r; r = 1 is the jackknife.

    >>> import symboot as sb
    >>> round(sb.Ridge(lam=1).variance(sb.Subsampling(r=0.5)).evaluate(alpha=2), 4)
    0.2546
    """
    law = Bernoulli(r)
    return Scheme(Fit(law), Shared.DATA, dropped=1 - law.args[0])


def Jackknife() -> Scheme:
    """Leave out one sample at a time: the exact limit of subsampling as r → 1.

    >>> import symboot as sb
    >>> round(sb.Ridge(lam=1).variance(sb.Jackknife()).evaluate(alpha=2), 4)
    0.2929
    """
    return Subsampling(1)


def Reweighting(law: WeightLaw) -> Scheme:
    """Independent weights of any law, reported without rescaling."""
    if isinstance(law, Bernoulli):  # the closed forms take that law for subsampling, which is rescaled
        law = Discrete(*itertools.chain(*law.support))
    return Scheme(Fit(law), Shared.DATA)


def PairBootstrap() -> Scheme:
    """Draw n samples with replacement: Poisson(1) weights.

    >>> import symboot as sb
    >>> round(sb.Ridge(lam=1).variance(sb.PairBootstrap()).evaluate(alpha=2), 4)
    0.1699
    """
    return MOutOfN(1)


def MOutOfN(ratio: Argument) -> Scheme:
    """Draw m = ratio·n samples with replacement: Poisson(ratio) weights.

    >>> import symboot as sb
    >>> round(sb.Ridge(lam=1).variance(sb.MOutOfN(ratio=0.5)).evaluate(alpha=2), 4)
    0.1748
    """
    return Reweighting(PoissonCounts(ratio, 1))


def PoissonMix(t: Argument = parameters.t) -> Scheme:
    """El Karoui and Purdom's weights 1 − t + t·Poisson(1).

    >>> import symboot as sb
    >>> round(sb.Ridge(lam=1).variance(sb.PoissonMix(t=0.5)).evaluate(alpha=2), 4)
    0.033
    """
    return Reweighting(PoissonCounts(1, t))


def BayesianBootstrap() -> Scheme:
    """Dirichlet weights, which tend to Exponential(1).

    >>> import symboot as sb
    >>> round(sb.Ridge(lam=1).variance(sb.BayesianBootstrap()).evaluate(alpha=2), 4)
    0.11
    """
    return Reweighting(Exponential())


def Weights(
    values: Mapping[Any, Argument] | Sequence[Argument] | Frozen | None = None,
    probabilities: Sequence[Argument] | None = None,
    *,
    moments: Sequence[Argument] | None = None,
) -> Scheme:
    """Any weight law: `Weights({0: 0.5, 2: 0.5})`, `Weights([0, 2], [0.5, 0.5])` or `Weights(moments=[1, 2])`.

    `moments` are E[p], E[p²], …, and give series only. Any entry may be a SymPy expression. `values` may also be a
    frozen scipy.stats distribution that is never negative, as in `Weights(scipy.stats.gamma(4, scale=1/4))`.

    >>> import symboot as sb
    >>> round(sb.Ridge(lam=1).variance(sb.Weights({0: 0.5, 2: 0.5})).evaluate(alpha=2), 4)
    0.2381
    """
    if moments is not None and values is None and probabilities is None:
        return Reweighting(Moments(*moments))
    if hasattr(values, "rvs") or hasattr(values, "icdf"):
        if probabilities is not None or moments is not None:
            raise InputError("give a distribution alone, without probabilities or moments")
        from symboot.problem.distribution import law_from  # SciPy is slow to import

        return Reweighting(law_from(values))
    if isinstance(values, Mapping) and probabilities is None:
        return Weights(list(values), list(values.values()), moments=moments)
    if values is None or probabilities is None or moments is not None or len(values) != len(probabilities):
        raise InputError("give as many probabilities as values, or else moments=[E[p], E[p^2], ...] alone")
    return Reweighting(Discrete(*itertools.chain(*zip(values, probabilities, strict=True))))


def ResidualBootstrap(*, paper: bool = False) -> Scheme:
    """Keep the covariates and draw labels from the fitted model. `paper=True` gives Eq. 141 instead.

    >>> import symboot as sb
    >>> round(sb.Ridge(lam=1).variance(sb.ResidualBootstrap()).evaluate(alpha=2), 4)
    0.1464
    """
    return Scheme(Fit(source=Source.PLUG_IN if paper else Source.PARENT_FIT), Shared.COVARIATES)
