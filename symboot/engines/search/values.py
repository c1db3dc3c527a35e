"""The numbers of any formula. One that awaits searches gets their results as further parameters."""

import dataclasses
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import mpmath
import numpy as np
import sympy as sp
from mpmath.libmp import to_rational

from symboot.algebra.domain import Domain
from symboot.engines.choice import engine_for
from symboot.engines.neighbours import by_many_digits
from symboot.engines.search import zeros
from symboot.engines.search.curves import Curve, ExactCurve, SolvedCurve
from symboot.engines.search.minimum import MinimumSearch
from symboot.engines.search.scan import zeros_to_approach
from symboot.errors import InputError, NoAnswerError, UnsupportedError
from symboot.language.points import grid_for
from symboot.language.question import Question
from symboot.language.setup import Setup
from symboot.problem.atoms import Placeholder
from symboot.problem.calculus import At, Derivative, Lie, Search, awaited, replaced
from symboot.problem.grid import Column, Failures, Grid, left_blank
from symboot.problem.operations import searched_range
from symboot.problem.parameters import Parameter, Point, exact, substitute
from symboot.support.progress import track
from symboot.support.remarks import remark

SPARE_DIGITS = (0, 30, 90)  # of a closed form's searches. What still cancels at the last is zero.


class Found(NamedTuple):
    value: sp.Expr
    doubt: sp.Expr


class _Located(NamedTuple):
    curve: Curve
    spot: zeros.Spot
    lie: Lie
    end: sp.Expr | None = None
    """Exactly, if it is at one."""
    is_flat: bool = False
    """Whether only values have located it, to their few digits."""


def values_of_any(
    questions: Sequence[Question], grid: Grid, digits: int | None, failures: Failures = None
) -> list[Column]:
    model = questions[0].model.with_fixed({})
    if not any(awaited(question.formula) for question in questions):
        return engine_for(model.problem).values([q.formula for q in questions], grid, digits, failures)
    columns = [np.empty(grid.size, dtype=float if digits is None else object) for _ in questions]
    for index in track(range(grid.size), grid.size, "searching"):
        searches = _AtOnePoint(model, grid.exact_point(index))
        for question, column in zip(questions, columns, strict=True):
            with left_blank(column, index, failures):
                value = searches.find(question.formula, digits).value
                column[index] = float(value) if digits is None else _as_mpf(value, digits)
    return columns


def _as_mpf(value: sp.Expr, digits: int) -> mpmath.mpf:
    return mpmath.mpf(
        sp.Float(value.evalf(digits + 2))._mpf_ if value.is_finite else float(value), dps=digits + 2
    )


def _exactly(number: float | mpmath.mpf) -> sp.Expr:
    if not mpmath.isfinite(number):
        return sp.S(float(number))
    if isinstance(number, mpmath.mpf):
        return sp.Rational(*map(int, to_rational(number._mpf_)))
    return exact(float(number))


class _AtOnePoint:
    """Its formulas share their searches."""

    def __init__(self, model: Setup, point: Point) -> None:
        self._model, self._point, self._engine = model, point, engine_for(model.problem)
        self._places: dict[tuple[Search, bool], _Located] = {}

    def find(self, formula: sp.Expr, digits: int | None) -> Found:
        if isinstance(formula, Placeholder) and isinstance(formula.atom, Search):
            return self._result(formula.atom, digits)
        if awaited(formula) == (formula,):
            return self._high_derivative(formula.atom, digits)
        names = (name for k in itertools.count() if (name := f"found {k}") not in self._point)
        symbols = {x: Parameter(name, real=True) for x, name in zip(awaited(formula), names, strict=False)}
        question = Question(self._model, replaced(formula, symbols))
        tolerance = sp.Rational(self._engine.accuracy(formula)) if digits is None else sp.S(10) ** -digits
        for spare in SPARE_DIGITS if self._engine.is_exact or digits else SPARE_DIGITS[:1]:
            working = digits + 3 + spare if digits else spare or None
            found = {symbol.name: self.find(x, working) for x, symbol in symbols.items()}
            centre = {name: x for name, (x, _) in found.items()}
            value = self._plain(question, centre, working)
            nudged = (centre | {name: x + doubt} for name, (x, doubt) in found.items() if doubt)
            doubt = sum(
                abs(self._plain(question, each, working) - value) for each in nudged if value.is_finite
            )
            if not value.is_finite or doubt <= tolerance * abs(value):
                return Found(value, doubt + self._rounding(question.formula, value, working))
        if self._engine.is_exact and abs(value) <= 2 * doubt:
            return Found(sp.S.Zero, sp.S.Zero)
        raise NoAnswerError(
            f"{formula} could not be resolved here: it is zero, a difference that cancels, or its optimum is too"
            " flat. Try its terms alone"
        )

    def _high_derivative(self, atom: At | Derivative, digits: int | None) -> Found:
        if isinstance(atom, At):
            moved = atom.point_from(self._point)
            return _AtOnePoint(self._model, {**self._point, **moved}).find(atom.of, digits)
        if self._model.problem.second or (
            not self._engine.is_exact and any(fit.is_redrawn for fit in atom.fits)
        ):
            raise UnsupportedError(
                f"a second fit is solved in floats only, which give no {atom}; order 2 is the limit"
            )
        wanted = digits or self._engine.digits([atom.symbol]) + 1
        plain = functools.partial(self._plain, Question(self._model, atom.of))
        for spare in SPARE_DIGITS:
            value, doubt = by_many_digits(plain, self._model.problem, self._point, atom, wanted + spare)
            if value.is_finite and doubt * 10**wanted <= abs(value):
                return Found(value, doubt)
        if self._engine.is_exact and value.is_finite and abs(value) <= doubt < sp.S(10) ** -SPARE_DIGITS[1]:
            return Found(sp.S.Zero, sp.S.Zero)
        raise NoAnswerError(
            f"{atom} could not be resolved here: it is infinite or zero, or has a kink nearby"
        )

    def _rounding(self, formula: sp.Expr, value: sp.Expr, digits: int | None) -> sp.Expr:
        share = sp.Rational(self._engine.accuracy(formula)) / 10 if digits is None else sp.S(10) ** -digits
        return share * abs(value) if value.is_finite else sp.S.Zero

    def _own(self, question: Question) -> dict[str, sp.Expr]:
        return {x.name: self._point[x.name] for x in question.parameters if x.name in self._point}

    def _plain(self, question: Question, found: Mapping[str, sp.Expr], digits: int | None) -> sp.Expr:
        try:
            grid = grid_for([question], self._own(question) | dict(found))
        except InputError as error:  # a quantity has given a parameter a value that it cannot take
            raise NoAnswerError(str(error)) from None
        return _exactly(values_of_any([question], grid, digits)[0][0])

    def _range(self, search: Search, own: Domain) -> Domain:
        if not search.between:
            return own
        ends = (
            self.find(end, None).value if end.has(Placeholder) else substitute(end, self._point)
            for end in search.between
        )
        try:
            given = searched_range(search.variable, tuple(ends), own)
        except InputError as error:  # at this point only
            raise NoAnswerError(str(error)) from None
        return Domain(float(given.low), float(given.high), given.includes_low, given.includes_high)

    def _locate(self, search: Search, must_be_unique: bool) -> _Located:
        question, name = Question(self._model, search.curve), search.variable.name
        point = {other: x for other, x in self._own(question).items() if other != name}
        is_cheap = self._engine.is_exact and not awaited(search.of)
        curve = (ExactCurve if is_cheap else SolvedCurve)(question, name, point, values_of_any)
        own = question.domains[search.variable]
        domain, thresholds = self._range(search, own), zeros_to_approach(question, point)
        try:
            if search.goal == "root":
                return _Located(curve, zeros.only_zero(curve, domain, thresholds, own), Lie.LEVEL)
            left, x, right = MinimumSearch(curve, domain, thresholds, search).minimum(must_be_unique)
        except NoAnswerError as error:
            where = ", ".join(f"{other} = {float(x):g}" for other, x in point.items())
            raise NoAnswerError(
                f"{error} (at {where})" if where and "(at " not in str(error) else error
            ) from None
        if x in (domain.low, domain.high):
            end = (search.between or own.ends)[x == domain.high]
            return _Located(curve, zeros.Spot(x, 0.0, False), Lie.AT_A_FIXED_END, end)
        is_cut_off = np.isnan(curve.signed(np.array([left, right]))).any()
        if is_cut_off and any(substitute(margin, {name: exact(x)}) == 0 for margin in thresholds):
            return _Located(curve, zeros.Spot(x, 0.0, False), Lie.ANYWHERE, exact(x))
        spot = zeros.level_near(curve, left, x, right)
        lie = Lie.LEVEL if spot and spot.is_zero else Lie.ANYWHERE
        return _Located(curve, spot or zeros.Spot(x, abs(x), False), lie, is_flat=spot is None)

    def _located(self, search: Search) -> _Located:
        """A place that is known to be the only one serves for the value too."""
        place = dataclasses.replace(search.place, must_lie=Lie.ANYWHERE)
        must_be_unique = not search.gives_value
        known = self._places.get((place, True)) or self._places.get((place, must_be_unique))
        return known or self._places.setdefault((place, must_be_unique), self._locate(place, must_be_unique))

    def _result(self, search: Search, digits: int | None) -> Found:
        curve, spot, lie, end, is_flat = self._located(search)
        search.require(lie)
        x = Found(exact(spot.x), sp.Rational(spot.doubt))
        if end is not None:
            remark(f"{search.place} is at an end of its range, {search.variable} = {spot.x:g}")
            x = self.find(end, digits) if end.free_symbols else Found(end, sp.S.Zero)
        elif digits and not (is_flat and search.gives_value):
            zero = sp.Rational(zeros.refined(curve if search.goal == "root" else curve.slope, spot, digits))
            x = Found(zero, abs(zero) / 10**digits)
        if not search.gives_value:
            return x
        value, doubt = map(_exactly, zeros.height_at(curve, spot._replace(doubt=0.0) if is_flat else spot))
        if digits and value != 0:
            value, doubt = self._plain(curve.quantity, {curve.over: x.value}, digits), sp.S.Zero
        return Found(
            value if search.goal == "min" else -value, doubt + self._rounding(search.of, value, digits)
        )
