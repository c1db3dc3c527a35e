"""What a claim says: two sides and a relation."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sympy as sp

from symboot.algebra.conditions import Condition, conditions_of
from symboot.engines.proofs import Arguer, Argument
from symboot.language.parser import LIMIT_WORD
from symboot.language.question import with_resamples
from symboot.language.region import Region
from symboot.language.setup import Setup
from symboot.language.space import Space
from symboot.language.values import Count
from symboot.problem.atoms import atoms_in
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.problem.parameters import alpha
from symboot.support import display, ordering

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
    typed_conditions: tuple[Condition, ...] = ()
    """What the text needed in order to have a value, before anything in it cancelled."""
    limit: Limit = LARGE_ALPHA

    @property
    def is_asymptotic(self) -> bool:
        return self.relation in ("~", "->", *ORDERS)

    @property
    def sides(self) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        return self.left, self.right if self.right.is_finite is not False else sp.S.Zero, self.gauge

    @property
    def scale(self) -> sp.Expr:
        """What an asymptotic claim measures the difference of the sides against."""
        return self.right if self.relation == "~" else self.gauge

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
        is_ambiguous = bool(symbols) and alpha not in symbols and not atoms_in(self.gauge)
        return is_ambiguous or self.limit != LARGE_ALPHA

    def but(self, relation: str) -> "Statement":
        return dataclasses.replace(self, relation=relation)

    def with_resamples(self, resamples: Count | None) -> "Statement":
        return self.with_formulas([with_resamples(formula, resamples) for formula in self.formulas])

    @property
    def formulas(self) -> list[sp.Expr]:
        return [self.left, self.right, self.gauge, *(x for x, _ in self.typed_conditions)]

    def with_formulas(self, formulas: Sequence[sp.Expr]) -> "Statement":
        left, right, gauge, *arguments = formulas
        conditions = tuple(map(Condition, arguments, (relation for _, relation in self.typed_conditions)))
        return Statement(self.relation, left, right, gauge, conditions, self.limit)

    def argument(self, arguer: Arguer, region: Region) -> Argument | None:
        """The proof of an inequality, and that it has a value."""
        argument = arguer.positive(self.margin, self.is_strict, region)
        if argument is None or (undefined := arguer.undefined_places(self.conditions, region)) is None:
            return None
        return Argument(argument.parts, argument.exceptions + undefined)

    def _written(self, show: Callable[[sp.Expr], str], word: Callable[[str], str], brackets: str) -> str:
        left, right = (_by_powers(side, show, self.limit) for side in (self.left, self.right))
        if self.relation not in ORDERS:
            return f"{left} {word(self.relation)} {right}"
        rest = word(self.relation) + brackets.format(show(self.gauge))
        return f"{left} = {rest}" if self.right == 0 else f"{left} = {right} + {rest}"

    def __str__(self) -> str:
        text = re.sub(r"\^\((-\d+)\)", r"^\1", self._written(display.text, str, "({})").replace("**", "^"))
        return f"{text} {LIMIT_WORD} {self.limit}" if self.needs_its_limit else text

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


def _by_powers(side: sp.Expr, show: Callable[[sp.Expr], str], limit: Limit = LARGE_ALPHA) -> str:
    """With the largest term first."""
    if not (side.is_Add and side.has(limit.variable)):
        return show(side)
    base, direction = limit.power(1)

    def smallness(term: sp.Expr) -> sp.Expr:
        power = sp.S(term.as_powers_dict().get(base, 0))
        return direction * power if power.is_Rational else sp.S.Zero

    return display.signed_sum(list(map(show, sorted(ordering.terms(side), key=smallness))))
