"""The numbers of any formula. One that awaits searches gets their results as further parameters."""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import mpmath
import numpy as np
import sympy as sp
from mpmath.libmp import to_rational

from symboot.algebra.domain import Domain
from symboot.engines.choice import engine_for
from symboot.engines.neighbours import samples
from symboot.engines.search import zeros
from symboot.engines.search.curves import Curve, ExactCurve, SolvedCurve
from symboot.engines.search.minimum import MinimumSearch
from symboot.engines.search.scan import zeros_to_approach
from symboot.errors import InputError, NoAnswerError
from symboot.language.points import grid_for
from symboot.language.question import Question
from symboot.language.setup import Setup
from symboot.problem.atoms import Placeholder
from symboot.problem.calculus import At, Derivative, Search, awaited, replaced, searched_range
from symboot.problem.grid import Column, Failures, Grid, left_blank
from symboot.problem.parameters import Parameter, Point, exact, substitute
from symboot.support.progress import track
from symboot.support.remarks import remark

SPARE_DIGITS = (0, 30, 90)  # of a closed form's searches. What still cancels at the last is zero.
ACCURACY = 4  # the order of the error of a high derivative's difference


class Found(NamedTuple):
    value: sp.Expr
    doubt: sp.Expr


def values_with_searches(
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
    return (
        sp.Rational(*map(int, to_rational(number._mpf_)))
        if isinstance(number, mpmath.mpf)
        else exact(float(number))
    )


class _AtOnePoint:
    """Its formulas share their searches."""

    def __init__(self, model: Setup, point: Point) -> None:
        self._model, self._point, self._engine = model, point, engine_for(model.problem)
        self._places: dict[tuple[Search, bool], tuple[Curve, Domain, zeros.Place]] = {}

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
        """A difference of values with many digits. Another with twice the step gives the doubt."""
        if isinstance(atom, At):
            moved = {name: substitute(x, self._point) for name, x in atom.point.items()}
            return _AtOnePoint(self._model, {**self._point, **moved}).find(atom.of, digits)
        question, problem = Question(self._model, atom.of), self._model.problem
        wanted = digits or self._engine.digits([atom.symbol]) + 1
        for spare in SPARE_DIGITS:
            decades = (wanted + spare) // ACCURACY + 3
            working, sums = wanted + spare + 3 + decades * len(atom.variables), []
            for step in (Fraction(1, 10**decades), Fraction(2, 10**decades)):
                steps = {x: step * Fraction(abs(float(self._point[x.name])) or 1) for x in atom.orders}
                terms = samples(problem, self._point, atom, steps, ACCURACY)
                sums.append(sp.Add(*(weight * self._plain(question, at, working) for at, weight in terms)))
            if sums[0].is_finite and abs(sums[1] - sums[0]) * 10**wanted <= abs(sums[0]):
                return Found(sums[0], abs(sums[0]) / 10**wanted)
        if self._engine.is_exact and sums[0].is_finite and abs(sums[0]) < sp.S(10) ** -SPARE_DIGITS[-1]:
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
        return _exactly(values_with_searches([question], grid, digits)[0][0])

    def _range(self, search: Search, own: Domain) -> Domain:
        if not search.between:
            return own
        ends = (
            self.find(end, None).value if end.has(Placeholder) else substitute(end, self._point)
            for end in search.between
        )
        return searched_range(search.variable, tuple(ends), own)

    def _locate(self, search: Search, must_be_unique: bool) -> tuple[Curve, Domain, zeros.Place]:
        question, name = Question(self._model, search.curve), search.variable.name
        point = {other: x for other, x in self._own(question).items() if other != name}
        is_cheap = self._engine.is_exact and not awaited(search.of)
        curve = (ExactCurve if is_cheap else SolvedCurve)(question, name, point, values_with_searches)
        own = question.domains[search.variable]
        domain, thresholds = self._range(search, own), zeros_to_approach(question, point)
        try:
            if search.goal == "root":
                return curve, domain, zeros.only_zero(curve, domain, thresholds, own)
            left, x, right = MinimumSearch(curve, domain, thresholds, search).minimum(must_be_unique)
        except NoAnswerError as error:
            where = ", ".join(f"{other} = {float(x):g}" for other, x in point.items())
            raise NoAnswerError(
                f"{error} (at {where})" if where and "(at " not in str(error) else error
            ) from None
        is_cut_off = np.isnan(curve.signed(np.array([left, right]))).any() and any(
            substitute(margin, {name: exact(x)}) == 0 for margin in thresholds
        )
        if x in (domain.low, domain.high) or is_cut_off:
            return curve, domain, zeros.Place(x, 0.0, False)
        return curve, domain, zeros.bottom(curve, left, x, right) or zeros.Place(x, math.inf, False)

    def _located(self, search: Search, must_be_unique: bool) -> tuple[Curve, Domain, zeros.Place]:
        known = self._places.get((search, True)) or self._places.get((search, must_be_unique))
        return known or self._places.setdefault(
            (search, must_be_unique), self._locate(search, must_be_unique)
        )

    def _result(self, search: Search, digits: int | None) -> Found:
        asked = search.place
        curve, domain, place = self._located(
            dataclasses.replace(asked, is_level=False), not search.gives_value
        )
        is_at_an_end = search.goal != "root" and place.doubt == 0
        if is_at_an_end:
            remark(f"{asked} is at an end of its range, {search.variable} = {place.x:g}")
        if search.is_level and not (place.is_zero or is_at_an_end):
            raise NoAnswerError(f"{asked} is at a kink, or too flat, so it has no derivative here")
        is_flat = place.doubt == math.inf  # then only values have located it, to their few digits
        x = Found(exact(place.x), abs(exact(place.x)) if is_flat else sp.Rational(place.doubt))
        if is_at_an_end and search.between and place.x in (domain.low, domain.high):
            x = self.find(search.between[place.x == domain.high], digits)
        elif digits and not is_at_an_end and not (is_flat and search.gives_value):
            zero = sp.Rational(zeros.refined(curve if search.goal == "root" else curve.slope, place, digits))
            x = Found(zero, abs(zero) / 10**digits)
        if not search.gives_value:
            return x
        if digits or is_flat:
            value, doubt = self._plain(curve.quantity, {curve.over: x.value}, digits), sp.S.Zero
        else:
            value, doubt = map(_exactly, zeros.height_at(curve, place))
        doubt += self._rounding(search.of, value, digits)
        return Found(value if search.goal == "min" else -value, doubt)
