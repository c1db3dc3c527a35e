"""The expansion of one formula: choose its field and engine, then read off series and rates."""

import dataclasses
import functools
import math
from fractions import Fraction

import sympy as sp

from symboot.algebra.conditions import divisors_of
from symboot.algebra.domain import EmptyError, impose, narrowed
from symboot.algebra.field import Element, FieldFullError, is_arithmetic, is_rational
from symboot.algebra.lazy import LazySeries, LogarithmError
from symboot.algebra.moments import J
from symboot.algebra.signs import Bounds, sign
from symboot.errors import DIVIDES_BY_ZERO, InputError, NoAnswerError
from symboot.language.ranges import key_with
from symboot.problem.atoms import atoms_in
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.problem.parameters import Point, substitute
from symboot.problem.problem import Problem
from symboot.support.exclusive import exclusive
from symboot.theory.ridge.unpenalised import Unpenalised
from symboot.theory.series.engine import SeriesEngine
from symboot.theory.series.results import Rate, Series


@functools.lru_cache(maxsize=64)
def _engine(
    kind: type[SeriesEngine],
    problem: Problem,
    fixed: tuple[tuple[str, sp.Expr], ...],
    bounds: Bounds,
    extensible: bool,
    limit: Limit,
) -> SeriesEngine:
    """One engine for all formulas with the same parameters, so that they share their atoms' series."""
    generators = [symbol for symbol, _ in bounds if symbol.is_Symbol] + kind.constants(problem, dict(fixed))
    return kind(problem, dict(fixed), kind.field_type(generators, extensible, bounds), limit)


def _of_the_others(bounds: Bounds, fixed: Point, limit: Limit) -> Bounds:
    """The ranges of what stays symbolic. That of a fixed parameter passes to those in its value."""
    domains = {key: domain for key, domain in bounds if key.is_Symbol and key.name not in fixed}
    for key, domain in [bound for bound in bounds if bound[0] not in domains]:
        value = key_with(key, fixed)
        if not value.has(limit.variable) and not impose(domains, value, domain):
            domains = narrowed(domains, [(value, domain)])
        if any(each.low == each.high for each in domains.values()):
            raise EmptyError(f"the range of {key} leaves another parameter one value only; set that instead")
    alone = tuple(bound for bound in domains.items() if bound[0].is_Symbol)
    for key, domain in (bound for bound in domains.items() if not bound[0].is_Symbol):
        if any(sign(margin, alone) == -1 for margin in domain.margins(key)):
            raise EmptyError(f"the other ranges leave no room for {key} to be {domain}")
    return tuple(bound for bound in domains.items() if bound[0] != limit.variable)


class Expansion:
    """`bounds` lists the parameters that stay symbolic, each with the interval that decides signs."""

    @exclusive
    def __init__(
        self,
        kind: type[SeriesEngine],
        problem: Problem,
        formula: sp.Expr,
        fixed: Point,
        bounds: Bounds,
        limit: Limit = LARGE_ALPHA,
    ) -> None:
        if (name := limit.variable.name) in fixed:
            raise InputError(f"a series is taken as {limit}, so {name} cannot be set")
        self.limit = limit = dataclasses.replace(limit, point=substitute(limit.point, fixed))
        self.bounds = _of_the_others(bounds, fixed, limit)
        arguments = [arg for atom in atoms_in(formula) for fit in atom.fits for arg in fit.weights.args]
        self._set = kind.with_values(problem, formula, fixed, self.bounds)
        if self._set.has(sp.zoo, sp.nan):
            raise NoAnswerError(DIVIDES_BY_ZERO)
        parts = (part.replace(J, lambda *_: sp.Dummy()) for part in (self._set, *fixed.values(), *arguments))
        extensible = kind.adjoins(problem, formula) or not all(map(is_rational, parts))
        key = (kind, problem, tuple(sorted(fixed.items())), self.bounds, extensible, limit)
        if _engine(*key).is_crowded:
            _engine.cache_clear()
        try:
            self._engine = _engine(*key)
            self.lazy = self._expand()
        except FieldFullError:  # earlier formulas have used up the shared field's generators
            _engine.cache_clear()
            self._engine = _engine(*key)
            self.lazy = self._expand()
        # A value of zero above a fraction bar takes with it what stood below.
        lost = {substitute(divisor, fixed) for divisor in divisors_of(formula)} if fixed else set()
        for divisor in lost - set(divisors_of(self._set)):
            if atoms_in(divisor) and not kind.approaches(fixed) and self._engine.vanishes(divisor):
                raise NoAnswerError(DIVIDES_BY_ZERO)
        if not limit.side:
            self._require_one_series(self._set, *fixed.values(), *arguments)
        # A product that starts late, such as var_true^30, is no dearer for it.
        head_start = max(0, self.lazy.start // self.lazy.q - 2)
        self.search_order, self.reach = kind.search_order + head_start, kind.deepest_order + head_start
        self.max_order = kind.max_order
        self.provisos = tuple(self._engine.provisos(self._set))

    def _require_one_series(self, *exprs: sp.Expr) -> None:
        """An abs, a root or a log of what vanishes at the limit differs on its two sides, as does a pole's atan."""
        for node in sp.Tuple(*exprs).atoms(sp.Abs, sp.Pow, sp.log):
            if not is_arithmetic(node) and self._engine.expand(node.args[0]).leading(0) != 0:
                raise self.limit.missing_side()
        for node in sp.Tuple(*exprs).atoms(sp.atan):
            if (self._engine.expand(node.args[0]).leading(0) or 0) < 0:
                raise self.limit.missing_side()

    @exclusive
    def thresholds(self) -> list[sp.Eq]:
        return self._engine.thresholds(self._set)

    @exclusive
    def power_of_lam(self, formula: sp.Expr) -> Fraction:
        """For ridge at λ = 0, the power of λ that another formula starts with, near the limit."""
        whole = Unpenalised(formula, self._engine.fixed, self.bounds, self._engine.problem.linear_part)
        first = whole.leading(self._engine.regime(whole))
        return first.power if first else Fraction(0)

    def _expand(self) -> LazySeries:
        try:
            return self._engine.expand(self._set)
        except LogarithmError:  # the log α of log(A) − log(B) may cancel
            return self._engine.expand(sp.logcombine(self._set, force=True))

    @property
    @exclusive
    def is_exactly_zero(self) -> bool:
        return self._engine.vanishes(self._set)

    @exclusive
    def leading(self, through: float | Fraction | None = None) -> tuple[Fraction, Element] | None:
        """The first term, if there is one through that power of the small variable."""
        if through is None:  # a finite sum, such as alpha^-99, is searched to its end
            through = self.lazy.stop if self.lazy.stop < math.inf else self.search_order
        # Most leading terms come early, and an exact zero is quicker to prove than to search.
        power = self.lazy.leading(min(through, 4))
        if power is None and through > 4 and not self.is_exactly_zero:
            power = self.lazy.leading(through)
        return None if power is None else (power, self.lazy[self.lazy.low])

    @exclusive
    def series(self, order: int) -> Series:
        if isinstance(order, bool) or not hasattr(order, "__index__") or not 0 <= order <= self.max_order:
            raise InputError(f"the order must be a whole number from 0 to {self.max_order}, not {order}")
        terms = dict(self.lazy.terms(order)) if self.leading(order) else {}
        remainder = order + Fraction(1, self.lazy.q)
        return Series(
            int(order), terms, remainder, not terms and self.is_exactly_zero, self.limit, self.provisos
        )

    @exclusive
    def rate(self) -> Rate:
        first = self.leading()
        if first is not None:
            return Rate(first[0], first[1].expr(), self.bounds, limit=self.limit, provisos=self.provisos)
        zero_through = None if self.is_exactly_zero else self.search_order
        return Rate(None, sp.S.Zero, self.bounds, zero_through, self.limit, self.provisos)
