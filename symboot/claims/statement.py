"""What a claim says: two sides and a relation."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sympy as sp

from symboot.algebra.conditions import Condition, conditions_of
from symboot.errors import InputError
from symboot.language.parser import BRACKETS, LIMIT_WORD, Parser, vocabulary
from symboot.language.question import with_resamples
from symboot.language.setup import Setup
from symboot.language.space import Space
from symboot.language.values import Count
from symboot.problem.atoms import atoms_in
from symboot.problem.parameters import alpha
from symboot.support import display, ordering

ORDERS = ("Theta", "O", "o")
INEQUALITIES = ("<", "<=", ">", ">=")
LIMIT = "alpha -> inf"
_LATEX = {"~": r"\sim", "->": r"\to", "==": "=", "<=": r"\le", ">=": r"\ge", "Theta": r"\Theta"}


@dataclass(frozen=True)
class Statement:
    """`left relation right`. For the relations in ORDERS it reads left = right + relation(gauge)."""

    relation: str
    left: sp.Expr
    right: sp.Expr
    gauge: sp.Expr = sp.S.One
    typed_conditions: tuple[Condition, ...] = ()
    """What the text needed in order to have a value, before anything in it cancelled."""

    @property
    def is_asymptotic(self) -> bool:
        return self.relation in ("~", "->", *ORDERS)

    @property
    def sides(self) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        return self.left, self.right if self.right.is_finite is not False else sp.S.Zero, self.gauge

    @property
    def conditions(self) -> list[Condition]:
        """Those that are not met by the parameters' signs alone."""
        conditions = dict.fromkeys([*self.typed_conditions, *conditions_of(*self.sides)])
        return [condition for condition in conditions if not condition.argument.is_positive]

    @property
    def is_strict(self) -> bool:
        return self.relation in ("<", ">")

    @property
    def margin(self) -> sp.Expr:
        """The difference of the sides, in the order that an inequality says is positive."""
        return self.right - self.left if "<" in self.relation else self.left - self.right

    @property
    def needs_its_limit(self) -> bool:
        """Whether it could be about another limit, as O(lam) could be about small λ."""
        symbols = self.gauge.free_symbols
        return bool(symbols) and alpha not in symbols and not atoms_in(self.gauge)

    def but(self, relation: str) -> "Statement":
        return dataclasses.replace(self, relation=relation)

    def with_resamples(self, resamples: Count | None) -> "Statement":
        finite = functools.partial(with_resamples, resamples=resamples)
        conditions = tuple(Condition(finite(x), relation) for x, relation in self.typed_conditions)
        return Statement(self.relation, finite(self.left), finite(self.right), finite(self.gauge), conditions)

    def _written(self, show: Callable[[sp.Expr], str], word: Callable[[str], str], brackets: str) -> str:
        left, right = _by_powers(self.left, show), _by_powers(self.right, show)
        if self.relation not in ORDERS:
            return f"{left} {word(self.relation)} {right}"
        rest = word(self.relation) + brackets.format(show(self.gauge))
        return f"{left} = {rest}" if self.right == 0 else f"{left} = {right} + {rest}"

    def __str__(self) -> str:
        text = re.sub(r"\^\((-\d+)\)", r"^\1", self._written(display.text, str, "({})").replace("**", "^"))
        return f"{text} {LIMIT_WORD} {LIMIT}" if self.needs_its_limit else text

    def latex(self) -> str:
        return self._written(display.latex, lambda word: _LATEX.get(word, word), r"\left({}\right)")


def chain_latex(links: Sequence[Statement]) -> str:
    first, *rest = links
    further = (f"{_LATEX.get(x.relation, x.relation)} {_by_powers(x.right, display.latex)}" for x in rest)
    return " ".join([first.latex(), *further])


def space_of(links: Sequence[Statement], model: Setup) -> Space:
    """Every parameter and scheme of the statements, those that cancel included."""
    return Space(
        model, *(x for link in links for x in (*link.sides, *(each for each, _ in link.typed_conditions)))
    )


def _by_powers(side: sp.Expr, show: Callable[[sp.Expr], str]) -> str:
    if not (side.is_Add and side.has(alpha)):
        return show(side)
    terms = sorted(ordering.terms(side), key=lambda term: -sp.Rational(_power_of_alpha(term)))
    return display.signed_sum(list(map(show, terms)))


def _power_of_alpha(term: sp.Expr) -> sp.Expr:
    power = term.as_powers_dict().get(alpha, sp.S.Zero)
    return power if sp.S(power).is_Rational else sp.S.Zero


def parse_claim(text: str, model: Setup) -> list[Statement]:
    """One statement, or one for each link of a chain such as A <= B < C."""
    parser = Parser(text, vocabulary(model.problem))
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
    has_limit = _read_limit(parser)
    parser.finish(*sides, gauge)
    pairs = zip(relations, itertools.pairwise(sides), strict=True)
    links = [Statement(each, *pair, gauge, tuple(parser.conditions)) for each, pair in pairs]
    _require_sense(links, has_limit)
    return links


def _read_limit(parser: Parser) -> bool:
    if parser.peek(1).text == LIMIT_WORD:
        parser.accept(",")
    if parser.peek().text != LIMIT_WORD:
        return False
    words = []
    while parser.peek().kind != "end":
        words.append(parser.take().text)
    if " ".join(words[1:]).replace("+ ", "").replace("infinity", "inf") != LIMIT:
        raise InputError(f"the only limit that claims can have is `as {LIMIT}`, not `{' '.join(words)}`")
    return True


def _require_sense(links: Sequence[Statement], has_limit: bool) -> None:
    first = links[0]
    if len({link.relation[0] for link in links}) > 1:
        raise InputError("the inequalities of a chain must all point one way; split it into two claims")
    if first.relation == "->" and (first.right.has(alpha) or atoms_in(first.right)):
        raise InputError(
            "a limit cannot depend on alpha, as every quantity does; write A ~ B for a leading term"
        )
    if first.gauge == 0:
        raise InputError(f"{first.relation}(0) has no meaning; write A == B for an identity")
    if has_limit and not first.is_asymptotic:
        raise InputError(
            f"{first.relation} is about every alpha and takes no limit; give alpha a range with `over`,"
            " or write ~, -> or O"
        )
    if first.needs_its_limit and not has_limit:
        raise InputError(
            f"{first.relation}({display.text(first.gauge)}) is ambiguous, since it holds no alpha. Claims are about"
            f" large alpha: if that is meant, end this one with `as {LIMIT}`; for a bound, write an inequality"
        )
