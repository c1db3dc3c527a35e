"""A ridge formula at λ = 0, which stands for the limit λ → 0⁺ of the whole formula.

Setting λ to zero would lose λ·v and λ²/bias², so each root is expanded in λ instead. How depends on the sign
of its margin α·P(p > 0) − 1. With w = 1/v, nₖ = E[p⁻ᵏ; p > 0] and Tₖ = α E[(pv₀/(1 + pv₀))ᵏ], its equation is

    margin ≤ 0:   λ = −margin·w + α Σₖ nₖ(−w)ᵏ⁺¹             the fit interpolates, and v is infinite
    margin > 0:   λ = Σₖ (1 − Tₖ₊₁)(−h)ᵏ/v₀,  v = v₀(1 + h)
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import sympy as sp

from symboot.algebra.conditions import divisors_of
from symboot.algebra.field import Element, Field, factored
from symboot.algebra.lazy import LazySeries
from symboot.algebra.signs import Bounds, sign, zeros
from symboot.algebra.tape import Tape
from symboot.errors import DIVIDES_BY_ZERO, NoAnswerError
from symboot.problem.atoms import Placeholder
from symboot.problem.linear_part import LinearPart
from symboot.problem.parameters import POSITIVE, Domain, Point, lam, substitute
from symboot.problem.weights import WeightLaw
from symboot.theory.ridge.identities import vanishes
from symboot.theory.ridge.overlaps import closed_form
from symboot.theory.ridge.root import SMALL, Root, fix, parts_in, roots_in, symbols_in

DEEPEST_ORDER = 12  # in λ: how far a first term is sought
MOST_MOMENTS = 5  # each is one more variable of every coefficient

Regime = Mapping[Root, int]
"""The sign of each unpenalised root's margin. A root that is left out has a positive one, as at large α."""


def inverse_moment_symbol(law: WeightLaw, k: int) -> sp.Symbol:
    return sp.Symbol(f"n{k}[{law}]", positive=True)


class Term(NamedTuple):
    power: Fraction
    coefficient: sp.Expr


class Unpenalised:
    """`formula` with the values in `fixed`, of which a penalty of zero is approached and not set.

    `roots` are those without a penalty. If there are none and λ is not 0, `closed` is simply the closed form.
    """

    def __init__(self, formula: sp.Expr, fixed: Point, bounds: Bounds, labels: LinearPart | None) -> None:
        self.fixed, self.bounds, self._labels = fixed, bounds, labels
        noise = labels and labels.under_sign
        if noise is not None and fixed.get("rho") == 0 and not substitute(noise, fixed).is_positive:
            raise NoAnswerError(
                "at rho = 0 and noise = 0 a label is the sign of 0, and the limit depends on which of them vanishes"
                " first; fix rho > 0 or noise > 0, or evaluate it, which takes noise = 0 first"
            )
        self.closed = self._approached(formula)
        if self.closed.has(sp.zoo, sp.nan) or any(
            vanishes(self._approached(d)) for d in divisors_of(formula)
        ):
            raise NoAnswerError(DIVIDES_BY_ZERO)
        self.roots = [root for root in roots_in(self.closed) if root.penalty == SMALL]
        self._in_step = [r for r in roots_in(self.closed) if r not in self.roots and SMALL in r.symbols]
        self.is_limit = bool(self.roots or self._in_step) or self.closed.has(SMALL)
        self.inverse_moments: dict[sp.Symbol, sp.Expr] = {}
        """What each symbol for an nₖ in the results stands for."""

    def _approached(self, formula: sp.Expr) -> sp.Expr:
        closed, is_approached = closed_form(formula, self._labels), self.fixed.get("lam") == 0
        if is_approached and {lam, SMALL} <= symbols_in(closed):
            raise NoAnswerError("at(..., lam=0) and lam = 0 are two limits, one after the other; evaluate it")
        closed = fix(closed, {**self.fixed, "lam": SMALL} if is_approached else self.fixed)
        noiseless = (part for part in parts_in(closed) if part.root.penalty == 0)  # var_bayes at Δ = 0
        return closed.xreplace({p.symbol: replace(p.root, penalty=SMALL)[p.part] for p in noiseless})

    @property
    def is_zero(self) -> bool:
        """Whether the formula is proved to be zero, before any limit is taken."""
        return vanishes(self.closed)

    @functools.cached_property
    def margins(self) -> dict[Root, sp.Expr]:
        return {root: factored(root.margin) for root in self.roots}

    def regimes(self) -> Iterator[Regime]:
        """Those that may fill an open set within the bounds. Between them lie the `thresholds`."""
        known = (0 if margin == 0 else sign(margin, self.bounds) for margin in self.margins.values())
        for signs in itertools.product(*((1, -1) if side is None else (side,) for side in known)):
            regime = dict(zip(self.roots, signs, strict=True))
            pairs = itertools.permutations(self.roots, 2)
            if not any(regime[one] > regime[other] and _sees_no_more(one, other) for one, other in pairs):
                yield regime

    def thresholds(self) -> list[sp.Eq]:
        return list(
            dict.fromkeys(eq for margin in self.margins.values() for eq in zeros(margin, self.bounds))
        )

    def limit(self, regime: Regime) -> Term:
        """The limit as a term in λ⁰, or if it is infinite the first term, whose power is negative."""
        return self._first(regime, through=0) or Term(Fraction(0), sp.S.Zero)

    def leading(self, regime: Regime) -> Term | None:
        """The first term; None if the formula is zero for every λ."""
        if self.is_zero:
            return None
        if first := self._first(regime, DEEPEST_ORDER):
            return first
        raise NoAnswerError(
            f"at lam = 0 the expression is zero through lam^{DEEPEST_ORDER}, which settles nothing"
        )

    def _first(self, regime: Regime, through: int) -> Term | None:
        if not self.is_limit:
            return Term(Fraction(0), self.closed)
        try:
            if self._in_step:
                raise NoAnswerError("`at` gives a fit a value that moves with lam")
            expansion = _Expansion(self, regime)
            field, terms = expansion.field, (Term(k, c.expr()) for k, c in expansion.series.terms(through))
            if not expansion.has_unknown_root:
                return next(terms, None)
            # The field does not know the equation of a root that has no formula.
            first = next((term for term in terms if not vanishes(term.coefficient)), None)
            if any(vanishes(field.polynomial_expr(factor)) for factor in field.factors):
                raise NoAnswerError("a leading term vanishes, though not evidently")
        except NoAnswerError as error:
            raise NoAnswerError(
                f"the limit lam -> 0 was not found exactly ({error}); evaluate it, or set a small lam"
            ) from None
        return first


def _sees_no_more(one: Root, other: Root) -> bool:
    is_whole = other.law.kept == 1 and one.size == other.size
    return is_whole or bool(sp.factor_terms(other.margin - one.margin).is_nonnegative)


class _Expansion:
    """The formula as a series in λ, in one regime."""

    def __init__(self, whole: Unpenalised, regime: Regime) -> None:
        self._whole, self._regime, self.has_unknown_root = whole, regime, False
        symbols = whole.closed.free_symbols.union(*(root.symbols for root in whole.roots))
        symbols -= {SMALL, *(part.symbol for part in parts_in(whole.closed) if part.root in whole.roots)}
        self._constants = {root: self._constants_of(root) for root in whole.roots}
        constants = tuple(dict.fromkeys(bound for of_root in self._constants.values() for bound in of_root))
        generators = [*sorted(symbols, key=str), *(symbol for symbol, _ in constants)]
        self.field = Field(generators, extensible=True, bounds=whole.bounds + constants)
        self._lam = LazySeries.monomial(self.field.one, 1)
        self._parts = functools.cache(self._parts_of)
        (self.series,) = Tape([whole.closed])(self._leaf)

    def _constants_of(self, root: Root) -> Bounds:
        """The numbers that a root's expansion brings, with their ranges: v₀, T₂, T₃, … or n₁, n₂, …"""
        at_zero, support = replace(root, penalty=sp.S.Zero), root.law.support
        if self._regime.get(root, 1) < 1:
            orders = range(1, MOST_MOMENTS + 1) if support is None else ()
            return tuple((inverse_moment_symbol(root.law, k), POSITIVE) for k in orders)
        if support is not None and sum(value != 0 for value, _ in support) == 1:
            return ()
        self.has_unknown_root = True
        orders = range(2, MOST_MOMENTS + 2) if support is None else ()
        return ((at_zero["v"], POSITIVE), *((at_zero.saturation(k), Domain(0, 1)) for k in orders))

    def _constant(self, root: Root, index: int) -> sp.Expr:
        if index >= len(self._constants[root]):
            raise NoAnswerError(f"it needs more than {MOST_MOMENTS} terms in lam")
        return self._constants[root][index][0]

    def _leaf(self, leaf: sp.Expr) -> LazySeries:
        if isinstance(leaf, Placeholder) and (root := roots_in(leaf)[0]) in self._constants:
            (part,) = parts_in(leaf)
            return self._saturation(root, part.power) if part.power else self._parts(root)[leaf]()
        return self._lam if leaf == SMALL else LazySeries.monomial(self.field(leaf))

    def _parts_of(self, root: Root) -> dict[sp.Expr, Callable[[], LazySeries]]:
        side, one = self._regime.get(root, 1), LazySeries.monomial(self.field.one)
        w = self._determined(root) if side == 1 else self._interpolating(root, side)
        slope = w.derivative()  # dw/dλ = 1/(1 − T)
        u, x = self._lam / w, one / (one + w)
        return {
            root["v"]: lambda: one / w,
            root["u"]: lambda: u,
            root["a"]: lambda: one - u,
            root["x"]: lambda: x,
            root["y"]: lambda: w * x,
            root["slack"]: lambda: one / slope,
            root["excess"]: lambda: LazySeries.monomial(self.field(root.size)) * x + u - one,
        }

    def _saturation(self, root: Root, k: int) -> LazySeries:
        """Tₖ, from v·dTₖ/dv = k(Tₖ − Tₖ₊₁)."""
        v, slack = (self._parts(root)[root[part]]() for part in ("v", "slack"))
        T = LazySeries.monomial(self.field.one) - slack
        for j in range(2, k):
            T += T.derivative() * slack / v * LazySeries.monomial(self.field.number(1, j))
        return T

    def _interpolating(self, root: Root, side: int) -> LazySeries:
        def coefficient(k: int) -> Element:
            if k == 1:
                return -self.field(self._whole.margins[root])
            moment = root.law.inverse_moment(k - 1)
            if root.law.support is None:
                self._whole.inverse_moments[self._constant(root, k - 2)] = moment
                moment = self._constant(root, k - 2)
            return self.field(root.size * moment).scaled((-1) ** k)

        return self._lam.reverted(coefficient, first=1 if side else 2)

    def _determined(self, root: Root) -> LazySeries:
        law, field = root.law, self.field
        if self._constants[root]:
            v0 = self._constant(root, 0)
        else:
            v0 = law.kept / (law.moment(1) * self._whole.margins[root])  # one non-zero weight

        def coefficient(k: int) -> Element:
            T = field(self._constant(root, k) if law.support is None else root.leverage(v0, k + 1))
            return ((field.one - T) / field(v0)).scaled((-1) ** k)

        one = LazySeries.monomial(field.one)
        return LazySeries.monomial(field(1 / v0)) / (one + self._lam.reverted(coefficient, first=1))
