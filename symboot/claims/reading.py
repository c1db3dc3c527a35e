"""From the text of a claim to its statements."""

import dataclasses
import functools
import itertools
from collections.abc import Mapping, Sequence

import sympy as sp

from symboot.claims.statement import INEQUALITIES, ORDERS, Statement, space_of
from symboot.errors import InputError
from symboot.language.moving import limit_in
from symboot.language.parser import BRACKETS, LIMIT_WORD, Parser
from symboot.language.setup import Setup
from symboot.language.space import Space
from symboot.language.tokens import Token
from symboot.language.values import Scalar, with_readable
from symboot.problem.calculus import parameters_of
from symboot.problem.limits import LARGE_ALPHA
from symboot.problem.parameters import substitute
from symboot.support import display


def parse_claim(text: str, model: Setup, *given: Mapping[str, Scalar]) -> list[Statement]:
    """One statement, or one for each link of a chain such as A <= B < C. `given` are the values to be set."""
    known = model.fixed
    for values in given:
        known = with_readable(known, values, model.problem.domains)
    parser = Parser(text, model.vocabulary(known), problem=model.problem)
    left, gauge = parser.sum(), sp.S.One
    relation = parser.accept("~", "->", "==", "=", *INEQUALITIES)
    if relation is None:
        parser.finish(left)
        raise InputError("a claim needs a relation: ~, ->, ==, <, <=, >, >=, or = with O, o or Theta")

    def order_at(ahead: int) -> bool:
        return parser.peek(ahead).text in ORDERS and parser.peek(ahead + 1).kind in BRACKETS

    if relation == "->" and "inf" in (parser.peek().text, parser.peek(1).text):
        right = -sp.oo if parser.accept("+", "-") == "-" else sp.oo
        if parser.take().text != "inf":
            raise InputError("an infinite limit is written -> inf or -> -inf")
    else:
        right = sp.S.Zero if order_at(0) else parser.sum(stop=lambda: order_at(1))
    if order_at(0) or (order_at(1) and parser.accept("+", "-")):
        if relation not in ("=", "==", "~"):
            raise InputError(f"{parser.peek().text}(...) goes with =, not with {relation}")
        relation = parser.take().text
        with parser.brackets():
            gauge = parser.sum()
    relations, sides = ["==" if relation == "=" else relation], [left, right]
    while relation in INEQUALITIES and (further := parser.accept(*INEQUALITIES)):
        relations.append(further)
        sides.append(parser.sum())
    suffix = _read_limit(parser)
    parser.finish(*sides, gauge)
    pairs = zip(relations, itertools.pairwise(sides), strict=True)
    links = [Statement(each, *pair, gauge, tuple(parser.conditions)) for each, pair in pairs]
    space = functools.reduce(Space.fixing, given, space_of(links, model))
    if suffix is not None:
        links = [dataclasses.replace(link, limit=limit_in(suffix, space)) for link in links]
    _require_sense(links, suffix is not None, space.model)
    return links


def _read_limit(parser: Parser) -> list[Token] | None:
    if parser.peek(1).text == LIMIT_WORD:
        parser.accept(",")
    if parser.peek().text != LIMIT_WORD:
        return None
    tokens = []
    while parser.peek().kind != "end":
        tokens.append(parser.take())
    return tokens[1:]


def _require_sense(links: Sequence[Statement], has_limit: bool, model: Setup) -> None:
    first, variable, problem, fixed = links[0], links[0].limit.variable, model.problem, model.fixed
    if len({link.relation[0] for link in links}) > 1:
        raise InputError("the inequalities of a chain must all point one way; split it into two claims")
    if first.relation == "->" and any(
        substitute(x, fixed).has(variable) for x in parameters_of(problem, first.right)
    ):
        raise InputError(
            f"a limit cannot depend on {variable}, as every quantity does; write A ~ B for a leading term"
        )
    if first.gauge == 0:
        raise InputError(f"{first.relation}(0) has no meaning; write A == B for an identity")
    if has_limit and not first.is_asymptotic:
        raise InputError(
            f"{first.relation} is about every {variable} and takes no limit; give {variable} a range with `over`,"
            " or write ~, -> or O"
        )
    if first.needs_its_limit and not has_limit:
        raise InputError(
            f"{first.relation}({display.text(first.gauge)}) is ambiguous, since it holds no alpha. End the claim with"
            f" its limit, such as `as {LARGE_ALPHA}` or `as lam -> 0`; for a bound, write an inequality"
        )
