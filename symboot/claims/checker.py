"""Checking one claim: read it, hand it to the right judge, and list the exceptions to a proof."""

import math
from collections.abc import Mapping
from typing import Any

import sympy as sp

from symboot import display, engines
from symboot.arithmetic.field import is_rational
from symboot.claims.asymptotic import Asymptotics
from symboot.claims.box import Over, domains_within, narrowed
from symboot.claims.pointwise import Pointwise
from symboot.claims.statement import Statement, parse_statement
from symboot.claims.verdict import PROVED, REFUTED, UNDECIDED, VERDICTS, Verdict
from symboot.errors import InputError, NoAnswerError, SymbootError, UnsupportedError, suggestion
from symboot.model import Model, as_model
from symboot.problem.parameters import Domain, alpha
from symboot.quantity import Quantity
from symboot.settings import check_fixed

AND = " and "


def check(
    claim: str,
    model: Model | str = "ridge",
    *,
    set: Mapping[str, Any] | None = None,
    over: Mapping[str, Any] | None = None,
    expect: str | None = None,
    resamples: Any = None,
    simulate: Mapping[str, Any] | int | None = None,
    **parameters: Any,
) -> Verdict:
    """Check a statement such as "var_jk - var_true ~ Delta/alpha^2"; the result works in an `assert`.

    Parameters are fixed by keyword or in `set`, and given ranges in `over`. The others stay generic:
    no default is ever used. `simulate={"d": 200}` also holds both sides to a simulation.
    """
    if expect is not None and expect not in VERDICTS:
        hint = suggestion(str(expect), VERDICTS) or f"; choose from {', '.join(VERDICTS)}"
        raise InputError(f"expect = '{expect}' is not a verdict{hint}")
    model = as_model(model)
    statement = parse_statement(claim, model)
    whole = statement.whole(model)
    model = whole.fixing(set or {}).fixing(parameters).model
    left, right = (
        Quantity(model, side).with_resamples(resamples).formula for side in (statement.left, statement.right)
    )
    statement = Statement(statement.relation, left, right, statement.gauge)
    box = narrowed(over or {}, statement.whole(model))
    _require_sense(statement, model, box)
    verdict = _decide(statement, model, box)
    if simulate is not None:
        from symboot.claims.by_simulation import confronted

        verdict = confronted(
            verdict, statement, model, box, simulate if isinstance(simulate, Mapping) else {"d": simulate}
        )
    ranges = [(symbol, f"[{domain.low:.12g}, {domain.high:.12g}]") for symbol, domain in box.items()]
    in_words = [*map(display.text, model.settings()), *(f"{symbol} in {ends}" for symbol, ends in ranges)]
    in_words += [] if resamples is None else [f"{resamples} resamples"]
    typeset = [*map(display.latex, model.settings()), *(_range_latex(*bound) for bound in box.items())]
    formula = statement.latex() + (rf"\quad ({', '.join(typeset)})" if typeset else "")
    return verdict.but(
        label=claim, claim=claim, conditions=", ".join(in_words), expect=expect, formula=formula
    )


def _range_latex(symbol: sp.Symbol, domain: Domain) -> str:
    low, high = (sp.latex(sp.Float(end, 12)).removesuffix(".0") for end in (domain.low, domain.high))
    return (
        rf"{display.latex(symbol)} \in {'(['[domain.includes_low]}{low}, {high}{')]'[domain.includes_high]}"
    )


def _require_sense(statement: Statement, model: Model, over: Over) -> None:
    if statement.is_asymptotic and alpha in over and over[alpha].high < math.inf:
        raise InputError("this claim is about alpha -> infinity, so alpha cannot have a bounded range")
    check_fixed(model.fixed, domains_within(statement.whole(model), over))


def _decide(statement: Statement, model: Model, over: Over) -> Verdict:
    try:
        if statement.is_asymptotic:
            series = Asymptotics(statement, model, over)
            verdict = series.decide()
            if verdict.holds:
                series.require_defined()
        else:
            verdict = Pointwise(statement, model, over).decide()
    except (NoAnswerError, UnsupportedError) as error:
        verdict = Verdict(UNDECIDED, str(error))
    if verdict.verdict == PROVED:
        return verdict.but(exceptions=_exceptions(statement, model, over))
    return _with_series(verdict, statement, model, over) if statement.relation == "==" else verdict


def _with_series(verdict: Verdict, statement: Statement, model: Model, over: Over) -> Verdict:
    """A series can refute an identity that numbers could not, and explain one that they did."""
    try:
        series = Asymptotics(statement, model, over)
        difference = series.expansion(statement.left - statement.right)
        first = difference.leading(min(difference.search_order, 8))
        refuted = None if first is None else series.refute((first[0], first[1].expr()))
    except SymbootError:
        return verdict
    if refuted is None or refuted.verdict != REFUTED:
        return verdict
    if verdict.verdict == REFUTED:
        return verdict.but(first_difference=refuted.first_difference, correction=refuted.correction)
    # What differs at large α differs on every range of α, unless it is pieced together.
    pieced = model.fixed.get("lam") == 0 or any(not is_rational(side) for side in statement.sides)
    return verdict if pieced and alpha in over else refuted


def _exceptions(statement: Statement, model: Model, over: Over) -> tuple[str, ...]:
    """The thin sets where a generic proof breaks down, less those on which the claim is proved anew."""
    try:
        doubtful = Asymptotics(statement, model, over).doubtful_values()
    except SymbootError:  # an identity need not have a series
        return ()
    places: list[frozenset[str]] = []  # each is a set of equations that hold together
    for equation in doubtful:
        there, place = _on(equation, statement, model, over), frozenset([display.text(equation)])
        if there is not None and there.verdict == PROVED:
            places += [place.union(further.split(AND)) for further in there.exceptions]
        else:
            places.append(place)
    widest = (place for place in dict.fromkeys(places) if not any(other < place for other in places))
    return tuple(AND.join(sorted(place)) for place in widest)


def _on(equation: sp.Eq, statement: Statement, model: Model, over: Over) -> Verdict | None:
    if model.problem != engines.RIDGE or not equation.lhs.is_Symbol:
        return None
    try:
        special = statement.whole(model).fixing({equation.lhs.name: equation.rhs}).model
        return _decide(statement, special, {s: domain for s, domain in over.items() if s != equation.lhs})
    except SymbootError:
        return None
