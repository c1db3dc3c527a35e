"""An expansion in each case of the parameters that decide its form."""

from collections.abc import Callable, Iterator

import sympy as sp

from symboot.algebra.domain import EmptyError, both
from symboot.engines.choice import engine_for
from symboot.errors import SymbootError
from symboot.language.question import Question
from symboot.language.ranges import Over
from symboot.problem.limits import Limit
from symboot.theory.series.cases import Conditions, RateCases, Result, SeriesCases, said
from symboot.theory.series.expansion import Expansion
from symboot.theory.series.moving import OpenSignError
from symboot.theory.series.results import Rate, Series


def series(question: Question, over: Over, limit: Limit, order: int) -> Series:
    cases = dict(_cases(question, over, limit, lambda expansion: expansion.series(order)))
    return cases[()] if () in cases else SeriesCases(cases)


def rate(question: Question, over: Over, limit: Limit) -> Rate:
    cases = dict(_cases(question, over, limit, Expansion.rate))
    return cases[()] if () in cases else RateCases(cases)


def _cases(
    question: Question, over: Over, limit: Limit, read: Callable[[Expansion], Result], given: Conditions = ()
) -> Iterator[tuple[Conditions, Result]]:
    question = question.naming(*over, limit.variable, limit.point)
    try:
        yield given, read(engine_for(question.model.problem).expansion(question, over, limit))
        return
    except OpenSignError as error:
        split = error
    except SymbootError as error:
        if given and isinstance(error, EmptyError):
            return
        if given:
            raise type(error)(f"if {said(given)}: {error} (`over` can leave this case out)") from None
        raise
    bounds = dict(question.bounds(over))
    below, above = (
        (question, {**over, split.key: both(bounds.get(split.key, side), side)}, condition)
        for condition, side in split.sides().items()
    )
    between: list[tuple[Question, Over, sp.Rel]] = []
    for place in (place for place in split.places if place.lhs.is_Symbol):
        condition = split.equality if len(split.places) == 1 else place
        between.append((question.fixing({place.lhs.name: place.rhs}), over, condition))
    for there, ranges, condition in (below, *between, above):
        yield from _cases(there, ranges, limit, read, (*given, condition))
