"""Exact proofs of a ridge statement on a whole region: its interior, its edges and its thresholds."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp

from symboot.algebra.conditions import Condition
from symboot.algebra.domain import EmptyError
from symboot.algebra.field import factored
from symboot.algebra.signs import zeros
from symboot.errors import NoAnswerError
from symboot.language.region import Place, Region, margins
from symboot.problem.atoms import atoms_in
from symboot.problem.parameters import Delta, alpha, lam, rho, substitute
from symboot.theory.ridge.attempts import Proofs
from symboot.theory.ridge.inequalities import Proof, Question
from symboot.theory.ridge.overlaps import closed_form
from symboot.theory.ridge.root import fix, roots_in
from symboot.theory.ridge.unpenalised import Unpenalised


class Argument(NamedTuple):
    parts: list[tuple[tuple[sp.Basic, ...], Proof]]
    """Each proof, with the equations and inequalities that set its part of the region apart."""
    exceptions: list[Place]


def unpenalised(formula: sp.Expr, region: Region) -> Unpenalised:
    return Unpenalised(formula, region.model.fixed, region.bounds, region.model.problem.linear_part)


class Arguer:
    def __init__(self, thorough: bool) -> None:
        self.proofs = Proofs(thorough)
        self._spare = Proofs(thorough=False)
        self._known: dict[object, Argument | None] = {}

    def positive(
        self, formula: sp.Expr, strict: bool, region: Region, leading: bool = False
    ) -> Argument | None:
        """That `formula` is above zero, or at least zero. With `leading`, at λ = 0 that is said of its first term.

        A strict claim may tie on an edge such as Δ = 0 that `over` does not ask for, which is then an exception.
        """
        key = (formula, strict, region.model, frozenset(region.over.items()), leading)
        if key not in self._known:
            try:
                self._known[key] = self._positive(formula, strict, region, leading)
            except NoAnswerError:
                self._known[key] = None
        return self._known[key]

    def _positive(self, formula: sp.Expr, strict: bool, region: Region, leading: bool) -> Argument | None:
        whole, argument = unpenalised(formula, region), Argument([], [])
        for sides, question in _questions(whole, formula, strict, region, leading):
            proof = (
                self._without_roots(question) or self.proofs.of(question) or self._without_a_term(question)
            )
            if proof is None and not strict and question.values and whole.is_zero:
                proof = self.proofs.of(Question(sp.S.Zero, strict))  # a widened equation hides an identity
            if proof is None:
                return None
            argument.parts.append((sides, proof))
        # What is not strict reaches the edges by continuity, unless a limit in λ has been taken first.
        edges = region.edges() if (strict and not leading) or whole.is_limit else {}
        # No chart reaches a fit whose penalty is zero, as one that `at` has set may be inside the region.
        penalties = (
            factored(root.penalty) for root in roots_in(whole.closed) if strict and root.penalty.has(sp.Add)
        )
        inside = whole.thresholds() + [
            eq for x in penalties for eq in zeros(x, tuple(region.domains.items()))
        ]
        for place, is_asked_for in (edges | dict.fromkeys(inside, True)).items():
            if not place.lhs.is_Symbol:
                return None
            try:
                there = region.on(place)
            except EmptyError:
                continue
            inner = self.positive(formula, strict, there, leading)
            if inner is not None:
                argument.parts.extend(((place, *sides), proof) for sides, proof in inner.parts)
                argument.exceptions.extend(further | {place} for further in inner.exceptions)
            elif self._is_excused(formula, strict and not is_asked_for, there, whole.is_limit):
                argument.exceptions.append(frozenset([place]))
            else:
                return None
        return argument

    def _without_roots(self, question: Question) -> Proof | None:
        """The slope of an angle is over a square root, which is cheaper to prove positive apart than to square away."""
        factors = sp.Mul.make_args(question.closed)
        roots = [f for f in factors if f.is_Pow and f.exp == -sp.S.Half and roots_in(f)]
        if not roots or not all(
            self._spare.of(dataclasses.replace(question, closed=root.base, strict=True)) for root in roots
        ):
            return None
        rest = sp.Mul(*(f for f in factors if f not in roots and not (f.is_number and f.is_positive)))
        proof = self._spare.of(dataclasses.replace(question, closed=rest))
        note = (
            "Positive constants, and square roots that are proved positive in the same way, are divided out"
        )
        return proof and proof._replace(legend=[*proof.legend, note])

    def _without_a_term(self, question: Question) -> Proof | None:
        """A term such as Δ can hide that the rest is a square, whose zeros no cut would meet."""
        for term in question.closed.args if question.closed.is_Add else ():
            factor, symbol = term.as_coeff_Mul()
            if factor > 0 and symbol in (Delta, rho):
                rest = dataclasses.replace(question, closed=question.closed - term, strict=False)
                if proof := self._spare.of(rest):
                    return proof._replace(left_out=term)
        return None

    def _is_excused(self, formula: sp.Expr, may_tie: bool, there: Region, is_limit: bool) -> bool:
        try:
            unpenalised(formula, there)
        except NoAnswerError:  # it has no value there
            return True
        return may_tie and (not is_limit or self.positive(formula, False, there) is not None)

    def undefined_places(self, conditions: Sequence[Condition], region: Region) -> list[Place] | None:
        """The thin sets on which a formula with these conditions has no value; None if there may be more."""
        places: list[Place] = []
        for argument, relation in conditions:
            if relation != ">=":
                unpenalised(1 / argument, region)  # raises if it is zero throughout
            signs = (1, -1) if relation == "!=" else (1,)
            shown = (
                self.positive(sign * argument, relation != ">=", region, relation != ">=") for sign in signs
            )
            if (found := next(filter(None, shown), None)) is not None:
                places += found.exceptions + _edges_at_zero(argument, region) * (relation != ">=")
            elif relation == "!=" and _is_analytic(argument, region):
                places += zero_set(argument, region)
            else:
                return None
        return places


def _is_analytic(divisor: sp.Expr, region: Region) -> bool:
    """Then it is zero on a thin set at most. At λ = 0 a quotient may have a limit of its own on that set."""
    is_limit = unpenalised(divisor, region).is_limit
    return not (is_limit or divisor.has(sp.Abs)) and all(x.exp.is_Integer for x in divisor.atoms(sp.Pow))


def zero_set(divisor: sp.Expr, region: Region) -> list[Place]:
    divisor = substitute(divisor, region.model.fixed)
    if atoms_in(divisor):
        return [frozenset([sp.Eq(divisor, 0, evaluate=False)])]
    return [frozenset([equation]) for equation in zeros(factored(divisor), region.bounds)]


def _edges_at_zero(divisor: sp.Expr, region: Region) -> list[Place]:
    """λ = 0 is not among them, being a limit."""
    closed = fix(closed_form(divisor, region.model.problem.linear_part), region.model.fixed)
    return [
        frozenset([edge])
        for edge in region.edges()
        if edge.lhs != lam and closed.xreplace({edge.lhs: edge.rhs}) == 0
    ]


def _questions(
    whole: Unpenalised, formula: sp.Expr, strict: bool, region: Region, leading: bool
) -> list[tuple[tuple[sp.Basic, ...], Question]]:
    """One for each side of the thresholds."""
    fixed = region.model.fixed
    inside = tuple(x for bound in region.natural.items() for x in margins(*bound))
    bounds = (
        *((s, domain) for s, domain in region.domains.items() if domain != region.natural[s]),
        *region.coupled,
    )
    closed_ends = tuple(x for bound in bounds for x in margins(*bound) if x not in inside)
    if (labels := region.model.problem.linear_part) and fixed.get("rho") != 0:
        # A proof takes their functions of ρ for any positive numbers, and must be told what else holds.
        used = whole.closed.atoms(sp.Function)
        variances = (fix(x, fixed) for x in (labels.noise, labels.kept))
        inside += tuple(x for x in variances if x.has(sp.Function) and x.atoms(sp.Function) <= used)
    # The roots depend on α and λ, so those stay in the formula, and their values are further equations.
    values = tuple((s, fixed[s.name]) for s in (alpha, lam) if fixed.get(s.name, 0) != 0)
    if not whole.is_limit:
        closed = fix(
            closed_form(formula, region.model.problem.linear_part),
            {name: x for name, x in fixed.items() if name not in ("alpha", "lam")},
        )
        return [((), Question(closed, strict, values, inside, closed_ends))]
    questions = []
    for regime in whole.regimes():
        power, coefficient = (leading and whole.leading(regime)) or whole.limit(regime)
        signed = tuple(dict.fromkeys(side * whole.margins[root] for root, side in regime.items() if side))
        # An infinite limit has the sign of its first coefficient only where that is not zero.
        question = Question(coefficient, strict or power < 0, values, inside + signed, closed_ends)
        questions.append((tuple(sp.Gt(x, 0, evaluate=False) for x in signed if x.free_symbols), question))
    return questions
