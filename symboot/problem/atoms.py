"""The atoms that quantities are built from, and the one definition of each bias and variance.

A quantity is a SymPy expression in `Atom.symbol`s. An engine says which atoms it computes itself, and
`resolve` replaces every other atom by its definition. Write a fit as θ̂ = aθ* + noise: at the bottom are
the centred primitives v, 1 − a, s² and c, in which nothing of order one cancels as α grows. An engine may
also take over a derived atom, when it knows a form of it that keeps more digits.

The primitives are always those of the predictions. Under a covariance, the atoms of `IN_NORM` may be measured on
the coefficients instead, and then every engine takes them over.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, SupportsIndex

import sympy as sp

from symboot.errors import UnsupportedError
from symboot.problem.notation import upright
from symboot.problem.parameters import rho
from symboot.problem.schemes import FULL, Fit, Pair, Scheme, Shared, Source
from symboot.support import display

_LATEX = {
    "var": r"\mathrm{Var}",
    "bias2": r"\mathrm{Bias}",
    "q12": "q_{12}",
    "test_error": r"\varepsilon_{\mathrm{test}}",
    "train_error": r"\varepsilon_{\mathrm{train}}",
    "var_bayes": r"\mathrm{Var}_{\mathrm{bo}}",
    "test_error_random": r"\varepsilon_{\mathrm{random}}",
    "test_error_held_out": r"\varepsilon_{\mathrm{held\,out}}",
    "alpha_min": r"\alpha_{\mathrm{min}}",
    "q01": "q_{01}",
    "chi": r"\chi",
}


@dataclass(frozen=True)
class Atom:
    head: ClassVar[str]

    @property
    def fits(self) -> tuple[Fit, ...]:
        return (FULL,)

    @property
    def subject(self) -> str:
        """What the atom is of, as users write it."""
        return ""

    @property
    def is_from_resamples(self) -> bool:
        """Whether it is a bias or a variance from finitely many, which the theory has from their limit."""
        return isinstance(self, Variance | Bias2) and self.resamples is not None

    def definition(self) -> sp.Expr | None:
        """This atom in simpler ones; None for a primitive."""
        return None

    @property
    def symbol(self) -> Placeholder:
        return _placeholder(self)

    def __str__(self) -> str:
        if not self.subject:
            return self.head
        if self.subject.isidentifier() and self.subject != "bayesian":
            return f"{self.head}_{self.subject}"
        if self.subject in ("fr, ss", "fr, pb"):
            return f"{self.head}_{self.subject.replace(', ', '_')}"
        return f"{self.head}({self.subject})"

    def latex(self) -> str:
        """In the paper's notation."""
        if not self.subject:
            return _LATEX.get(name := str(self)) or (name if len(name) == 1 else upright(name))
        return f"{{{_LATEX.get(self.head, self.head)}^{{{upright(self.subject)}}}}}"

    def __lt__(self, other: Atom) -> bool:
        """Any fixed order serves SymPy to sort atoms that share a name."""
        return hash(self) < hash(other)


class Placeholder(sp.Symbol):
    """Stands for an atom inside a SymPy expression. Two atoms may share a name, so the atom is its identity."""

    __slots__ = ("atom",)
    atom: Atom

    def __new__(cls, atom: Atom) -> Placeholder:
        symbol: Placeholder = sp.Symbol.__xnew__(cls, str(atom), real=True)
        symbol.atom = atom
        return symbol

    def _hashable_content(self) -> tuple[str, Atom]:
        return (self.name, self.atom)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[type[Placeholder], tuple[Atom]]:
        return Placeholder, (self.atom,)

    def _latex(self, printer: sp.printing.latex.LatexPrinter) -> str:
        return self._shown().latex()

    def _sympystr(self, printer: object) -> str:
        return str(self._shown()) if isinstance(self.atom, OfScheme) else self.name

    def _shown(self) -> Atom:
        atom = self.atom
        return replace(atom, scheme=atom.scheme.as_now_known) if isinstance(atom, OfScheme) else atom


_placeholder = functools.lru_cache(maxsize=4096)(Placeholder)


@dataclass(frozen=True)
class OfFit(Atom):
    fit: Fit = FULL

    @property
    def fits(self) -> tuple[Fit, ...]:
        return (self.fit,)

    @property
    def subject(self) -> str:
        return str(self.fit)


@dataclass(frozen=True)
class OfPair(Atom):
    pair: Pair

    @property
    def fits(self) -> tuple[Fit, ...]:
        return (self.pair.first, self.pair.second)

    @property
    def subject(self) -> str:
        return str(self.pair)


@dataclass(frozen=True)
class OfScheme(Atom):
    """`resamples` is B, the number of resamples; None is the limit B → ∞."""

    scheme: Scheme
    resamples: sp.Expr | None = None

    @property
    def fits(self) -> tuple[Fit, ...]:
        return (self.scheme.fit,)

    @property
    def subject(self) -> str:
        return str(self.scheme) if self.resamples is None else f"{self.scheme}, {self.resamples}"

    def _resamples_latex(self) -> str:
        return "" if self.resamples is None else f",B={display.latex(self.resamples)}"

    def latex(self) -> str:
        head, square = _LATEX.get(self.head, self.head), "^2" if isinstance(self, Bias2) else ""
        resamples = self._resamples_latex()
        if not self.scheme.is_estimate:
            given = r"\mathcal{D}" if self.scheme.shared is Shared.NOTHING else r"\mathcal{D}|X"
            return f"{{{head}{square}_{{{given}{resamples}}}}}"
        return rf"{{\widehat{{{head}}}{{}}{square}_{{{upright(str(self.scheme))}{resamples}}}}}"


class V(OfFit):
    """v: how far a fit's prediction gives way to a unit force on one sample."""

    head = "v"


class Intercept(OfFit):
    """b: a fit's intercept, which is 0 unless the model fits one."""

    head = "b"


class Shrinkage(OfFit):
    """1 − a, where a = m/ρ."""

    head = "shrinkage"


class S2(OfFit):
    """s² = q − m²/ρ: the squared norm of the part of a fit that is orthogonal to the teacher."""

    head = "s2"


class C(OfPair):
    """c = q₁₂ − m₁m₂/ρ: the overlap of two fits, orthogonal to the teacher."""

    head = "c"


class M(OfFit):
    """m: a fit's overlap with whatever drew its labels, which is θ̂ for the residual bootstrap."""

    head = "m"

    def definition(self) -> sp.Expr | None:
        return rho * (1 - Shrinkage(self.fit).symbol) if self.fit.source is Source.TEACHER else None


class Q(OfFit):
    """q = ‖θ̂‖²/d."""

    head = "q"

    def definition(self) -> sp.Expr | None:
        if self.fit.source is not Source.TEACHER:
            return None
        return M(self.fit).symbol ** 2 / rho + S2(self.fit).symbol


class Q12(OfPair):
    """q₁₂ = θ̂₁·θ̂₂/d."""

    head = "q12"

    def definition(self) -> sp.Expr | None:
        first, second = self.fits
        if first.source is second.source is Source.TEACHER:
            return M(first).symbol * M(second).symbol / rho + C(self.pair).symbol
        return M(second).symbol if first == FULL and self.pair.shared is Shared.DATA else None


class Variance(OfScheme):
    """q − q₁₂ (Eqs. 20, 21, 28, 29, 160). The jackknife's, being a limit, is a primitive."""

    head = "var"

    def definition(self) -> sp.Expr | None:
        scheme = self.scheme
        if self.resamples is not None:
            return (1 - 1 / self.resamples) * Variance(scheme).symbol
        if scheme.dropped == 0:
            return None
        if scheme.fit.source is not Source.TEACHER:
            return Q(scheme.fit).symbol - Q12(scheme.pair).symbol
        return (S2(scheme.fit).symbol - C(scheme.pair).symbol) / (scheme.dropped or 1)


class Bias2(OfScheme):
    """The squared distance from the mean draw to θ* (Eqs. 23, 31) or to θ̂ (Eqs. 22, 30, 161)."""

    head = "bias2"

    def definition(self) -> sp.Expr | None:
        scheme, fit = self.scheme, self.scheme.fit
        if self.resamples is not None:
            return Bias2(scheme).symbol + Variance(scheme).symbol / (self.resamples * (scheme.dropped or 1))
        if scheme.dropped == 0:
            return None
        if fit.source is not Source.TEACHER:
            return Q(FULL).symbol + Q12(scheme.pair).symbol - 2 * M(fit).symbol
        if not scheme.is_estimate:
            return rho * Shrinkage(fit).symbol ** 2 + C(scheme.pair).symbol
        along = rho * (Shrinkage(fit).symbol - Shrinkage(FULL).symbol) ** 2
        across = S2(FULL).symbol + C(scheme.pair).symbol - 2 * C(Pair(FULL, fit, Shared.DATA)).symbol
        return (along + across) / (scheme.dropped or 1) ** 2


class TestError(Atom):
    """The full fit's mean squared error on a new sample; for ±1 labels, its misclassification rate."""

    head = "test_error"
    __test__ = False  # for pytest, which collects any class named Test…


class BaggedError(OfScheme):
    """The test error of the mean of a scheme's fits."""

    head = "test_error"

    def __str__(self) -> str:
        return f"{self.head}({self.subject})"

    def latex(self) -> str:
        return f"{{{_LATEX[self.head]}^{{{upright(str(self.scheme))}{self._resamples_latex()}}}}}"


class TrainError(Atom):
    """The same error on the training samples."""

    head = "train_error"


class BayesVariance(Atom):
    """The posterior variance of the Bayes-optimal estimator (Eq. 182), whatever the loss and penalty."""

    head = "var_bayes"

    @property
    def fits(self) -> tuple[Fit, ...]:
        return ()


class LeastAlpha(Atom):
    """The α below which a fit without a penalty does not exist, or is not the only one."""

    head = "alpha_min"

    @property
    def fits(self) -> tuple[Fit, ...]:
        return ()


@dataclass(frozen=True)
class OfTwoStages(Atom):
    """One of the `results` of a problem's second stage."""

    name: str
    head = "second"

    @property
    def is_signed(self) -> bool:
        """Whether it can pass through zero."""
        return self.name in ("m", "q01", "chi")

    def __str__(self) -> str:
        return self.name


IN_NORM = (M, Q, Q12, Variance, Bias2)


def atoms_in(*formulas: sp.Expr) -> list[Atom]:
    found = {symbol for formula in formulas for symbol in formula.atoms(Placeholder)}
    return [symbol.atom for symbol in sorted(found, key=str)]


def resolve(
    formula: sp.Expr, supports: Callable[[Atom], bool], engine: str, finite_too: bool = False
) -> sp.Expr:
    """`formula` in atoms that an engine supports. `engine` names it in a refusal: "the series of ridge".

    A bias or a variance from B resamples is always put in terms of the limit, unless `finite_too`.
    """

    def resolved(atom: Atom, asked: Atom) -> sp.Expr:
        if (finite_too or not atom.is_from_resamples) and supports(atom):
            return atom.symbol
        definition = atom.definition()
        if definition is None:
            raise UnsupportedError(f"{asked} is not among {engine}; `symboot list` shows what is available")
        return definition.xreplace({part.symbol: resolved(part, asked) for part in atoms_in(definition)})

    return formula.xreplace({atom.symbol: resolved(atom, atom) for atom in atoms_in(formula)})
