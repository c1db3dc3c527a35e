"""A limit as users type it, such as "lam -> 0" or "alpha -> 1+"."""

import sympy as sp

from symboot.errors import InputError
from symboot.language.ranges import Over
from symboot.language.space import Space
from symboot.language.tokens import Token, tokenize
from symboot.language.values import named, symbolic
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.problem.parameters import Point, substitute

SIDES = {"+": 1, "-": -1}


def limit_from(text: str | None, space: Space) -> Limit:
    if text is None:
        return LARGE_ALPHA
    if not isinstance(text, str):
        raise InputError(f'give a limit as text, such as "lam -> 0", not {text!r}')
    return limit_in(tokenize(text)[:-1], space)


def _side(tokens: list[Token]) -> tuple[list[Token], int]:
    """What is left without a last +, ^+ or ^{+}, and the side that it names."""
    for sign, side in SIDES.items():
        for ending in (["^", "{", sign, "}"], ["^", sign], [sign]):
            if [token.kind for token in tokens[-len(ending) :]] == ending:
                return tokens[: -len(ending)], side
    return tokens, 0


def limit_in(tokens: list[Token], space: Space) -> Limit:
    typed = " ".join(token.text for token in tokens)
    if [token.kind for token in tokens[:2]] != ["name", "->"] or len(tokens) < 3:
        raise InputError(f"write a limit as in `lam -> 0`, `alpha -> 1+` or `alpha -> inf`, not `{typed}`")
    fixed, symbols = space.model.fixed, {symbol.name: symbol for symbol in space.domains}
    (name,) = named({tokens[0].text: None}, symbols, {})
    rest, side = _side(tokens[2:])
    written, variable = " ".join(token.text for token in rest), symbols[name]
    is_infinite = written.removeprefix("+ ") in ("inf", "infinity")
    point = (
        sp.oo if is_infinite else substitute(symbolic(f"the limit of {name}", written, space.domains), fixed)
    )
    if name in fixed:
        raise InputError(f"{name} cannot both be set and move in the limit `{typed}`; drop one of the two")
    if point.has(variable):
        raise InputError(f"the limit of {name} cannot hold {name}")
    if variable in space.counts:
        raise InputError(f"{name} counts resamples, so it cannot move; leave it out for infinitely many")
    domain = space.domains[variable]
    low, high = domain.ends
    only = 1 if point == low else -1 if point == high else 0
    if not (only or _is_inside(point, low, high)) or only * side < 0:
        raise InputError(
            f"{name} must be {domain}, so it cannot tend to {Limit(variable, point, side).target}"
        )
    return Limit(variable, point, only or side, is_evident=bool(only))


def _is_inside(point: sp.Expr, low: sp.Expr, high: sp.Expr) -> bool:
    """Of a point with parameters in it, only that it is not evidently outside."""
    return not ((point - low).is_extended_negative or (high - point).is_extended_negative)


def require_reachable(limit: Limit, ranges: Over, fixed: Point) -> None:
    variable = limit.variable
    if any(substitute(key, fixed).has(variable) and not key.is_Symbol for key in ranges):
        raise InputError(f"this is about {limit}, so no ratio or product with {variable} can have a range")
    if variable in ranges:
        low, high = ranges[variable].ends
        above, below = (limit.point == end for end in (low, high))
        is_inside = limit.point.is_number and low < limit.point < high
        if not (is_inside or (above and limit.side == 1) or (below and limit.side == -1)):
            raise InputError(
                f"this is about {limit}, so {variable} cannot have a bounded range that ends short of it"
            )
