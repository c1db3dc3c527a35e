"""Exact proofs that a ridge formula is positive: its roots become variables of a chart.

Every formula is rational in the parameters and in v, Φ(v) and Φ′(v) of its fits. A law with infinitely many
values has no rational Φ, so Φ and Φ′ are left free between two bounds. A proof there is a proof, but a negative
value is only a suspect.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import sympy as sp

from symboot.algebra.budget import Budget
from symboot.algebra.charts import Chart
from symboot.algebra.field import Field
from symboot.algebra.positivity import Case, Prover, Radical, goal_of
from symboot.algebra.products import Product
from symboot.algebra.tape import Tape
from symboot.errors import NoAnswerError
from symboot.problem.atoms import Placeholder
from symboot.problem.parameters import Delta, alpha, lam, rho
from symboot.problem.schemes import Fit
from symboot.problem.weights import Bernoulli
from symboot.theory.ridge.brackets import brackets
from symboot.theory.ridge.overlaps import BAYES_ROOT, FULL_ROOT
from symboot.theory.ridge.root import Root, parts_in, roots_in

MOST_RADICALS = 2  # each doubles the degrees
CONSTANT_DIGITS = 12  # to which an irrational number is known in a proof


class Style(Enum):
    """How the roots' equations are met."""

    BY_PENALTY = "each is solved for a parameter, and λ stays free"
    BY_ROOT = "the same, but v stays free"
    BETWEEN = "two are solved for α and λ, with the full fit's v/(1 + v) between Φ and v/(1 + v) of the other"
    RADICALS = "quadratic ones are kept, so that α and λ stay free"


@dataclass(frozen=True)
class Question:
    """Is `closed` at least zero, or above it, where the parameters meet these conditions?"""

    closed: sp.Expr
    strict: bool
    values: tuple[tuple[sp.Symbol, sp.Expr], ...] = ()
    """Of α and λ, which the roots depend on even where `closed` does not show them."""
    positive: tuple[sp.Expr, ...] = ()
    nonnegative: tuple[sp.Expr, ...] = ()

    @functools.cached_property
    def roots(self) -> list[Root]:
        """The full fit's first."""
        return sorted(roots_in(self.closed), key=lambda root: (root != FULL_ROOT, root.penalty != lam))

    @functools.cached_property
    def rigid(self) -> Root | None:
        """A root whose equation is not a quadratic, or has no parameter of its own to be solved for."""
        others = [root for root in self.roots[FULL_ROOT in self.roots :] if root.penalty in (lam, 0)]
        without_rate = (root for root in others if not root.law.symbols and len(self.roots) > 1)
        not_quadratic = (root for root in others if not isinstance(root.law, Bernoulli))
        return next(itertools.chain(not_quadratic, without_rate), None)

    @property
    def has_bounds(self) -> bool:
        return any(root.law.support is None for root in self.roots)

    def styles(self) -> list[Style]:
        beside_full = (
            self.rigid is not None and self.rigid == Root(self.rigid.law) and FULL_ROOT in self.roots
        )
        between = [Style.BETWEEN] * beside_full
        solved = [] if between and self.has_bounds else [Style.BY_PENALTY, Style.BY_ROOT]
        quadratic = any(root != self.rigid and _is_quadratic(root) for root in self.roots)
        return [*between, *solved, *[Style.RADICALS] * quadratic] if self.roots else solved[:1]


def _is_quadratic(root: Root) -> bool:
    return isinstance(root.law, Bernoulli) and root.penalty != 0


class Proof(NamedTuple):
    cases: list[Case]
    names: list[str]
    """Of the variables."""
    legend: list[str]
    strict: bool
    left_out: sp.Expr | None = None
    """A positive term that the proof does without."""


@dataclass
class System:
    """A question as rational functions of positive variables."""

    question: Question
    style: Style
    nodes: int
    """Of the rules that bound Φ."""
    _definitions: list[tuple[sp.Symbol, sp.Expr]] = field(default_factory=list)
    _brackets: list[sp.Expr] = field(default_factory=list)
    _equations: list[sp.Expr] = field(default_factory=list)
    _radicals: list[tuple[sp.Symbol, sp.Expr, sp.Expr]] = field(default_factory=list)
    _standing_for: dict[sp.Expr, sp.Symbol] = field(default_factory=dict)
    _legend: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        """Raises NoAnswerError for a formula that is not algebraic."""
        question = self.question
        self._parts: dict[sp.Expr, sp.Expr] = {}
        self._unknowns = {root: _variable("v", root) for root in question.roots}
        values = [symbol - value for symbol, value in question.values]
        for root in sorted(
            question.roots, key=lambda root: self.style is Style.RADICALS and root != question.rigid
        ):
            self._add(root)
        # With radicals, α and λ are set before the one equation that is left takes one of them.
        self._equations = (
            values + self._equations if self.style is Style.RADICALS else self._equations + values
        )
        self._closed = self._rational(question.closed)
        self._equations, self._positive, self._nonnegative = (
            list(map(self._rational, each))
            for each in (self._equations, question.positive, question.nonnegative)
        )
        if len(self._radicals) > MOST_RADICALS:
            raise NoAnswerError("too many roots and abs")
        used = [self._closed, *self._equations, *self._positive, *self._nonnegative, *self._brackets]
        used += [*self._parts.values(), *(sp.Tuple(*each) for each in (*self._definitions, *self._radicals))]
        symbols = {s for expr in used for s in expr.free_symbols if s not in self._parts}
        if any(isinstance(symbol, Placeholder) for symbol in symbols):
            raise NoAnswerError("the formula needs higher moments of a root")
        self.variables = sorted(symbols, key=self._rank)
        self._field = Field(self.variables)

    def _rank(self, symbol: sp.Symbol) -> tuple[int, str]:
        """Which variable an equation or a bound replaces first."""
        if symbol in self._unknowns.values():
            return (4 if self.style is Style.BY_ROOT else 2), symbol.name
        own = symbol in self._standing_for.values() or symbol.is_Dummy
        return {alpha: 0, Delta: 1, lam: 3, rho: 3}.get(symbol, 5 if own else 1), symbol.name

    def _add(self, root: Root) -> None:
        v, law = self._unknowns[root], root.law
        self._legend.append(f"{v.name} solves lam*v + alpha*E[p*v/(1 + p*v)] = 1 for {_subject(root)}")
        if law.support is None:
            mean, slope = _variable("Phi", root), _variable("dPhi", root)
            low, high = brackets(law, v, self.nodes)
            self._brackets += [mean - low, high - mean, slope - low.diff(v), high.diff(v) - slope]
            self._legend.append(
                f"{mean.name} = E[p*v/(1 + p*v)] and its derivative {slope.name} lie between their"
                f" {self.nodes}-point Gauss and Radau rules"
            )
            self._add_higher(root, [mean / v, slope], (low.diff(v), high.diff(v)))
        else:
            mean, slope = law.mean(lambda p: p * v / (1 + p * v)), sp.S.Zero
        self._parts |= root.parts(v, root.size * (mean - v * slope))
        if self.style is Style.RADICALS and root != self.question.rigid and _is_quadratic(root):
            self._radicals.append((v, -root.margin / root.penalty - 1, 1 / root.penalty))
        elif self.style is Style.BETWEEN and root == self.question.rigid:
            # Subtracting the two equations gives λ(v₂ − v) = α(x − Φ), so x lies between Φ and x₂.
            s, x2 = self._unknowns[FULL_ROOT], v / (1 + v)
            x, share = (mean + s * x2) / (1 + s), s / (1 + s)
            scale = x * (1 - share * x2)
            self._definitions += [
                (s, x / (1 - x)),
                (alpha, (1 - share) / scale),
                (lam, share * (1 - x) * (1 - x2) / scale),
            ]
        elif self.style is not Style.BETWEEN or root != FULL_ROOT:
            self._equations.append(root.penalty * v + root.size * mean - 1)

    def _add_higher(self, root: Root, G: list[sp.Expr], rules: tuple[sp.Expr, ...]) -> None:
        """T₃, T₄, … in Gₖ = E[p/(1 + pv)ᵏ], which the same `rules` bound. G₁ and G₂ are given."""
        v = self._unknowns[root]
        highest = max(part.power or 0 for part in parts_in(self.question.closed) if part.root == root)
        for k in range(2, highest):
            low, high = rules = tuple(sp.cancel(rule + v * rule.diff(v) / k) for rule in rules)
            G.append(_variable(f"G{k + 1}", root))
            self._brackets += [G[k] - low, high - G[k]]
            self._legend.append(f"{G[k].name} = E[p/(1 + p*v)^{k + 1}] lies between the same rules")
            terms = (sp.binomial(k, j) * (-1) ** j * each for j, each in enumerate(G))
            self._parts[root.saturation(k + 1)] = root.size * v * sp.Add(*terms)

    def _rational(self, expr: sp.Expr) -> sp.Expr:
        """With a variable for each root, abs, exponential and irrational number."""
        if expr.is_Rational or expr.is_Symbol:
            return expr
        base, exponent = expr.as_base_exp()
        halves = [
            f
            for f in sp.Mul.make_args(expr)
            if f.is_Pow and f.exp.is_Rational and f.exp.q == 2 and f.free_symbols
        ]
        if len(halves) > 1:  # SymPy splits the root of a product, and each radical is dear
            whole = sp.Mul(*(f.base ** (f.exp - sp.S.Half) if f in halves else f for f in expr.args))
            return self._rational(whole) * self._stand_in(
                sp.sqrt(sp.Mul(*(f.base for f in halves)), evaluate=False)
            )
        if expr.is_Add or expr.is_Mul:
            parts = tuple(map(self._rational, expr.args))
            return expr if parts == expr.args else expr.func(*parts)
        if exponent.is_Integer and exponent != 1:
            return self._rational(base) ** exponent
        if exponent.is_Rational and exponent.q == 2 and exponent.p != 1:
            return self._rational(sp.sqrt(base)) ** exponent.p
        if expr.is_number and expr.is_negative:
            return -self._stand_in(-expr)
        return self._stand_in(expr)

    def _stand_in(self, expr: sp.Expr) -> sp.Symbol:
        if expr in self._standing_for:
            return self._standing_for[expr]
        is_radical = not expr.is_number and (
            isinstance(expr, sp.Abs) or (expr.is_Pow and expr.exp is sp.S.Half)
        )
        inner = self._rational(expr.args[0]) if is_radical else None
        symbol = self._standing_for[expr] = sp.Dummy(f"w{len(self._standing_for) + 1}", positive=True)
        if inner is not None:
            self._radicals.append((symbol, sp.S.Zero, inner if expr.is_Pow else inner**2))
        elif expr.is_number:
            if not (expr.is_positive and expr.evalf(CONSTANT_DIGITS + 3).is_comparable):
                raise NoAnswerError(f"{expr} is not told from zero")
            value, error = sp.Rational(str(expr.evalf(CONSTANT_DIGITS + 3))), sp.S(10) ** -CONSTANT_DIGITS
            self._brackets += [symbol - value * (1 - error), value * (1 + error) - symbol]
        elif not (isinstance(expr, sp.exp) or _is_positive_inside(expr)):
            raise NoAnswerError(f"{expr.func} is not algebraic")
        kind = "a square root" if expr.is_Pow else "an abs" if is_radical else "a positive function"
        self._legend.append(f"{symbol.name} is {expr if not expr.has(Placeholder) else kind}")
        return symbol

    def prove(self, prover: Prover, budget: Budget) -> Proof | None:
        field, index, strict = self._field, self.variables.index, self.question.strict
        element = functools.cache(lambda leaf: field(self._parts.get(leaf, leaf)))

        def product(expr: sp.Expr) -> Product:
            return Product.of_element(field(expr))

        chart = Chart(field.one.numerator, budget)
        for symbol, value in self._definitions:
            chart = chart.after(index(symbol), product(value))
        for bracket in self._brackets:
            chart = chart.where(product(bracket))
        for equation in self._equations:
            chart = chart.on(product(equation))
        if chart.is_empty:  # the roots exist everywhere, so nothing may follow from their not doing so
            raise NoAnswerError("the equations leave no point")
        for positive in self._positive:
            chart = chart.where(product(positive))
        radicals = [Radical(index(w), *Tape([p, q])(element)) for w, p, q in self._radicals]
        goal = goal_of(Tape([self._closed])(element)[0], radicals, strict, budget)
        cases = prover.prove(goal, chart, list(map(product, self._nonnegative)), strict)
        return None if cases is None else Proof(cases, [s.name for s in self.variables], self._legend, strict)

    def suspects(self, prover: Prover) -> Iterator[dict[str, float]]:
        for values in prover.suspects():
            yield {s.name: x for s, x in zip(self.variables, values, strict=False) if not s.is_Dummy}


def _is_positive_inside(expr: sp.Expr) -> bool:
    """Where every parameter is, as on a chart."""
    inside = {x: sp.Dummy(positive=True) for x in expr.free_symbols if x.is_nonnegative}
    return bool((expr.xreplace(inside) if isinstance(expr, sp.atan) else expr).is_positive)


def _subject(root: Root) -> str:
    fit = "the full fit" if root.law == FULL_ROOT.law else f"the weights p of {Fit(root.law)}"
    return ", at ".join([fit, *_settings(root)])


def _settings(root: Root) -> list[str]:
    return [f"{x} = {value}" for x, value in ((lam, root.penalty), (alpha, root.size)) if value != x]


@functools.lru_cache(maxsize=256)
def _variable(name: str, root: Root) -> sp.Symbol:
    fit = str(Fit(root.law))
    tag = "bo" if root == BAYES_ROOT else ", ".join([fit, *_settings(root)])
    return sp.Dummy(f"{name}_{tag}" if tag.isidentifier() else f"{name}({tag})", positive=True)
