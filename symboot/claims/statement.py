"""What a claim says: two sides and a relation."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from symboot import display
from symboot.errors import InputError
from symboot.language.parser import BRACKETS, Parser, vocabulary
from symboot.model import Model
from symboot.problem.parameters import alpha
from symboot.quantity import Quantity

ORDERS = ("Theta", "O", "o")
INEQUALITIES = ("<", "<=", ">", ">=")
_LATEX = {"~": r"\sim", "->": r"\to", "==": "=", "<=": r"\le", ">=": r"\ge", "Theta": r"\Theta"}


@dataclass(frozen=True)
class Statement:
    """`left relation right`. For the relations in ORDERS it reads left = right + relation(gauge)."""

    relation: str
    left: sp.Expr
    right: sp.Expr
    gauge: sp.Expr = sp.S.One

    @property
    def is_asymptotic(self) -> bool:
        return self.relation in ("~", "->", *ORDERS)

    @property
    def sides(self) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        return self.left, self.right if self.right.is_finite is not False else sp.S.Zero, self.gauge

    def whole(self, model: Model) -> Quantity:
        """A quantity that has every parameter of the statement; its value means nothing."""
        return Quantity(model, sp.Add(*self.sides, evaluate=False))

    def _written(self, show: Callable[[sp.Expr], str], word: Callable[[str], str], brackets: str) -> str:
        left, right = _by_powers(self.left, show), _by_powers(self.right, show)
        if self.relation not in ORDERS:
            return f"{left} {word(self.relation)} {right}"
        rest = word(self.relation) + brackets.format(show(self.gauge))
        return f"{left} = {rest}" if self.right == 0 else f"{left} = {right} + {rest}"

    def __str__(self) -> str:
        return re.sub(r"\^\((-\d+)\)", r"^\1", self._written(display.text, str, "({})").replace("**", "^"))

    def latex(self) -> str:
        return self._written(display.latex, lambda word: _LATEX.get(word, word), r"\left({}\right)")


def _by_powers(side: sp.Expr, show: Callable[[sp.Expr], str]) -> str:
    if not (side.is_Add and side.has(alpha)):
        return show(side)
    terms = sorted(side.as_ordered_terms(), key=lambda term: -sp.Rational(_power_of_alpha(term)))
    return display.signed_sum(list(map(show, terms)))


def _power_of_alpha(term: sp.Expr) -> sp.Expr:
    power = term.as_powers_dict().get(alpha, sp.S.Zero)
    return power if sp.S(power).is_Rational else sp.S.Zero


def parse_statement(text: str, model: Model) -> Statement:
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
    parser.finish(left, right, gauge)
    if relation == "->" and right.has(alpha):
        raise InputError("a limit cannot depend on alpha; write A ~ B for a leading term")
    if gauge == 0:
        raise InputError(f"{relation}(0) has no meaning; write A == B for an identity")
    return Statement("==" if relation == "=" else relation, left, right, gauge)
