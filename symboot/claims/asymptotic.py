"""Claims about a limit, decided on exact series."""

import dataclasses
from fractions import Fraction

import sympy as sp

from symboot.algebra.domain import narrowed
from symboot.algebra.moments import J, known_sign
from symboot.algebra.signs import sign
from symboot.api.quantity import Quantity
from symboot.claims import witnesses
from symboot.claims.near_the_limit import example_near
from symboot.claims.statement import Statement
from symboot.claims.verdict import PROVED, REFUTED, SUPPORTED, UNDECIDED, Verdict
from symboot.engines.choice import engine_for
from symboot.errors import DIVIDES_BY_ZERO, NoAnswerError
from symboot.language.region import Coordinates, Region
from symboot.problem.atoms import atoms_in
from symboot.problem.covariance import MeanOf, Moment
from symboot.problem.labels import noise
from symboot.problem.parameters import lam, rho, substitute
from symboot.support import display
from symboot.theory.series.engine import InfiniteError
from symboot.theory.series.expansion import Expansion
from symboot.theory.series.results import Aside, definitions, term

JUST = Fraction(1, 1000)  # less than any gap between two powers
ROUNDING = sp.Rational(1, 10**12)  # of the moments of many eigenvalues
ON_MOMENTS = "; this turns on the numerical value of the moments Jk"


def _on_moments(coefficient: sp.Expr, sign_matters: bool = False) -> str:
    """A remark, unless algebra alone shows that the coefficient is not zero, or what its sign is."""

    def is_evident(expr: sp.Expr) -> bool:
        bases = (factor.as_base_exp()[0] for factor in sp.Mul.make_args(sp.factor_terms(expr)))
        return all(
            not base.has(J) or isinstance(base, J) or known_sign(base) or has_evident_term(base)
            for base in bases
        )

    def has_evident_term(base: sp.Expr) -> bool:
        others = sorted(base.free_symbols - {rho}, key=str)
        if sign_matters or not others or not base.is_polynomial(*others):
            return False
        return any(map(is_evident, sp.Poly(base, *others, domain=sp.EX).coeffs()))

    return "" if is_evident(coefficient) else ON_MOMENTS


class Asymptotics:
    def __init__(self, statement: Statement, region: Region) -> None:
        self.statement, self.region, self.model = statement, region, region.model
        self.limit = dataclasses.replace(
            statement.limit, point=substitute(statement.limit.point, self.model.fixed)
        )
        bounds = dict(region.bounds) | (narrowed({}, region.coupled) if region.moving else {})
        self.bounds = tuple(bound for bound in bounds.items() if not bound[0].has(self.limit.variable))
        # At λ = 0 a ratio is a limit, so the sides are measured in the power of λ that their scale starts with.
        self.unit = self._power_of_lam(statement.scale)
        self.left, self.right, self.gauge = (side / self.unit for side in statement.sides)
        self.gauge = sp.S.One if statement.relation == "~" else self.gauge
        self.scale = statement.scale / self.unit

    def _power_of_lam(self, formula: sp.Expr) -> sp.Expr:
        if self.model.fixed.get("lam") != 0 or not engine_for(self.model.problem).has_closed_forms(formula):
            return sp.S.One
        return lam ** sp.Rational(self.expansion(sp.S.One).power_of_lam(formula))

    def _rescaled(self, formula: sp.Expr) -> sp.Expr:
        return formula / self._power_of_lam(formula)

    def expansion(self, formula: sp.Expr) -> Expansion:
        expansion = Quantity(self.model, formula).expansion(dict(self.bounds), self.limit)
        if doubts := [each for each in expansion.provisos if not isinstance(each, Aside)]:
            raise NoAnswerError(f"{doubts[0]}; narrow the parameters with `over`, or give the search ends")
        return expansion

    def _term(self, coefficient: sp.Expr, power: int | Fraction) -> sp.Expr:
        return term(coefficient, power, self.limit)

    def _order(self, power: Fraction) -> str:
        base, exponent = self.limit.power(power)
        return f"{display.bracketed(base)}^{exponent}"

    def _where(self, signs: witnesses.Signs) -> str:
        return witnesses.describe(signs, self.bounds)

    def leading(self, formula: sp.Expr, through: Fraction | None = None) -> tuple[Fraction, sp.Expr] | None:
        """The first term through that power. Without `through`, None means exactly zero."""
        expansion = self.expansion(formula)
        reach = (
            Fraction(expansion.search_order) if through is None else min(through, Fraction(expansion.reach))
        )
        first = expansion.leading(None if through is None else reach)
        if first is None and reach != through and not expansion.is_exactly_zero:
            raise NoAnswerError(
                f"{display.text(formula)} is zero through order {reach}, which settles nothing"
            )
        if first is None:
            return None
        power, coefficient = first[0], first[1].expr()
        # The series take the named moments of many eigenvalues to be unrelated, but they are numbers.
        if coefficient.has(MeanOf) and self._nonzero_somewhere(coefficient, {}) is None:
            raise NoAnswerError(f"{display.text(coefficient)} could not be told from 0 for this covariance")
        return power, coefficient

    def decide(self) -> Verdict:
        for argument, relation in self.statement.conditions:
            if relation != ">=" and self.leading(self._rescaled(argument)) is None:
                raise NoAnswerError(f"{DIVIDES_BY_ZERO}: {display.text(argument)} is exactly zero")
        try:
            verdict = self._compare()
        except InfiniteError:
            if self.statement.right.is_infinite or (self.statement.relation == "->" and self.right.has(lam)):
                raise
            what = "the left side" if self.unit == 1 else "the ratio of the sides"
            return self._refuted(f"at lam = 0 {what} is infinite")
        if verdict.holds:
            self._require_defined()
        return verdict

    def _compare(self) -> Verdict:
        relation, difference = self.statement.relation, self.left - self.right
        if self.statement.right.is_infinite:
            return self._divergence()
        scale = self.leading(self.scale)
        if scale is None:
            if first := self.leading(difference):
                return self.refute(first)
            raise NoAnswerError(
                "both sides are exactly zero near the limit, so they have no ratio; write A -> 0 or A == 0"
            )
        power = scale[0]
        if first := self.leading(difference, power - JUST if relation in ("O", "Theta") else power):
            return self.refute(first)
        if relation == "Theta":
            return self._exact_order(difference, power)
        if self._vanishing_case(scale[1]) and relation != "->":
            return Verdict(
                UNDECIDED, "the leading term on the right vanishes on an open set; narrow it with `over`"
            )
        reason = f"the exact series agree {'below' if relation == 'O' else 'through'} {self._order(power)}"
        insides = (node.args[0] for side in self.statement.sides for node in side.atoms(sp.Abs))
        under_abs = (self.leading(self._rescaled(inside)) for inside in insides)
        notes = [_on_moments(first[1], sign_matters=True) for first in under_abs if first]
        return Verdict(PROVED, reason + max(notes, default=""))

    def _vanishing_case(self, coefficient: sp.Expr) -> tuple[witnesses.Signs, Coordinates] | None:
        """An open set on which a coefficient with abs in it is zero; None only if there is no such set."""
        for signs, plain in witnesses.cases(coefficient):
            if plain == 0:
                point = witnesses.witness(signs, self.region)
                if point is None:
                    region = self._where(signs)
                    raise NoAnswerError(f"a leading term vanishes if {region}; exclude that with `over`")
                return signs, point
        return None

    def _require_defined(self) -> None:
        """A series is formal: it minds neither a negative radicand, nor a divisor that an abs makes zero."""
        for argument, relation in self.statement.conditions:
            first, shown = self.leading(self._rescaled(argument)), display.text(argument)
            if first and relation != "!=" and sign(first[1], self.bounds) != 1:
                region = self._where({first[1]: -1})
                raise NoAnswerError(
                    f"{shown} is negative under a root or a log if {region}; exclude that with `over`"
                )
            if first and (case := self._vanishing_case(first[1])):
                region = self._where(case[0])
                raise NoAnswerError(f"{shown} may vanish if {region}; exclude that with `over`")

    def _exact_order(self, difference: sp.Expr, power: Fraction) -> Verdict:
        first = self.leading(difference, power)
        reason = f"the term in {self._order(power)} is zero"
        if first is None:
            return self._refuted(reason)
        if case := self._vanishing_case(first[1]):
            return self._refuted(reason, case[1]).but(region=self._where(case[0]), correction=None)
        reason = f"the exact leading term is {display.text(self._term(first[1], power))}"
        if not first[1].has(J):
            return Verdict(PROVED, reason)
        if self._nonzero_somewhere(first[1], {}) is None:
            return Verdict(UNDECIDED, "the leading coefficient is zero wherever it was evaluated")
        return Verdict(PROVED, reason + _on_moments(first[1]))

    def _divergence(self) -> Verdict:
        wanted, first = int(sp.sign(self.statement.right)), self.leading(self.left, -JUST)
        if first is None:
            return self._refuted("the series has no growing term")
        if first[0] % 2 and not self.limit.side:
            raise self.limit.missing_side()
        known = sign(first[1], self.bounds)
        reason = f"the leading term is {display.text(self._term(first[1], first[0]))}"
        reason += _on_moments(first[1], sign_matters=True)
        if case := self._vanishing_case(first[1]):
            where = self._where(case[0])
            if self._is_bounded_at(case[1]):
                return self._refuted(reason, case[1]).but(region=where, correction=None)
            raise NoAnswerError(f"the leading term vanishes if {where}; check that range apart, with `over`")
        if known == wanted:
            return Verdict(PROVED, reason)
        point = witnesses.witness({first[1]: -wanted}, self.region)
        if point is None and first[1].has(Moment):
            return Verdict(UNDECIDED, f"{reason}, whose sign may depend on the covariance; name one")
        if point is None:
            return Verdict(SUPPORTED, f"{reason}; its sign was right at {witnesses.ATTEMPTS} sampled points")
        region = None if known else self._where({first[1]: -wanted})
        return self._refuted(reason, point).but(region=region)

    def _is_bounded_at(self, point: Coordinates) -> bool:
        left = Quantity(self.region.model_at(point), self.left)
        return left.expansion(None, self.limit).leading(-JUST) is None

    def _nonzero_somewhere(self, coefficient: sp.Expr, signs: witnesses.Signs) -> Coordinates | None:
        def nonzero(point: Coordinates) -> bool:
            value = witnesses.value_at(coefficient, point, self.region)
            if not (value.is_real and value.is_comparable):
                return False
            rounded = (coefficient.xreplace({x: x * (1 + ROUNDING)}) for x in coefficient.atoms(MeanOf))
            return bool(
                abs(value) > sum(abs(witnesses.value_at(x, point, self.region) - value) for x in rounded)
            )

        point = witnesses.witness(signs, self.region, nonzero)
        return point if point is not None and nonzero(point) else None

    def refute(self, first: tuple[Fraction, sp.Expr]) -> Verdict:
        """The verdict when left − right has this term, which the claim forbids."""
        power, coefficient = first
        choices = list(witnesses.cases(coefficient))
        everywhere = all(plain != 0 for _, plain in choices)
        asked = [{}] if everywhere else [signs for signs, plain in choices if plain != 0]
        points = ((signs, self._nonzero_somewhere(coefficient, signs)) for signs in asked)
        false = [(signs, point) for signs, point in points if point is not None]
        difference = display.text(self._term(coefficient, power))
        if not false:
            return Verdict(
                UNDECIDED, f"the sides differ by {difference}, but no point was found where that is not 0"
            )
        measured = "left - right" if self.unit == 1 else f"(left - right)/({display.text(self.unit)})"
        reason = f"the series differ at {self._order(power)}" + _on_moments(coefficient)
        return self._refuted(reason, false[0][1], self._term(coefficient, power)).but(
            first_difference=f"{measured} = {difference} + ...",
            region=None if everywhere else " or ".join(self._where(signs) for signs, _ in false),
        )

    def _refuted(
        self, reason: str, point: Coordinates | None = None, first: sp.Expr | None = None
    ) -> Verdict:
        """At the `point`, or at any. `first` is the first term of left − right, if that is what is wrong."""
        try:
            correction = self._correction() if atoms_in(*self.statement.sides) else None
        except NoAnswerError:
            correction = None
        if correction and definitions(correction.right):  # a claim cannot name those constants
            size = self._term(sp.S.One, self.expansion(correction.left).rate().exponent or Fraction(0))
            correction = Statement("Theta", correction.left, sp.S.Zero, size)
        written = str(dataclasses.replace(correction, limit=self.statement.limit)) if correction else None
        if point is None:
            point = witnesses.witness({}, self.region) or {}
        example = example_near(self.limit, self.statement, self.region, point, first, self.unit != 1)
        return Verdict(REFUTED, reason, correction=written, counterexample=example)

    def _correction(self) -> Statement:
        relation, left = self.statement.relation, self.left
        if relation == "==":
            left -= self.right
        elif relation in ("O", "o", "Theta") and self.right != 0:
            power, _ = self.leading(self.gauge) or (Fraction(0), None)
            if relation != "Theta" and power <= self.expansion(left).reach:
                terms = self.expansion(left).lazy.terms(power - JUST if relation == "O" else power)
                return Statement(
                    relation, left, sp.Add(*(self._term(c.expr(), k) for k, c in terms)), self.gauge
                )
            left -= self.right
        first = self.leading(left)
        if first is None:  # at λ = 0 it may be zero near the limit only
            return Statement("->", left, sp.S.Zero)
        if relation in ("O", "o", "Theta"):
            return Statement("Theta", self.left, self.right, self._term(sp.S.One, first[0]))
        if relation == "->" and first[0] >= 0:
            return Statement("->", left, first[1] if first[0] == 0 else sp.S.Zero)
        return Statement("~", left, self._term(first[1], first[0]))

    def doubtful_values(self) -> list[sp.Eq]:
        """Where a leading term vanishes that the proof took to be non-zero."""
        relation = self.statement.relation
        scales = [self.scale]
        if relation == "Theta" or self.statement.right.is_infinite:
            scales.append(self.left - self.right)
        arguments = [argument for argument, _ in self.statement.conditions]
        arguments += [node.args[0] for side in self.statement.sides for node in side.atoms(sp.Abs, sp.atan)]
        scales += map(self._rescaled, arguments)
        found = [equation for scale in scales for equation in self.expansion(scale).rate().vanishes_at]
        # Limits do not commute: λ → 0 comes first even on an edge, and another limit may not be uniform there.
        if self.region.moving or (self.model.fixed.get("lam") == 0 and (arguments or self.unit != 1)):
            found += self.region.edges()
        elif self.model.problem.labels.steep:  # without noise, a sign's error has half powers
            found += (edge for edge in self.region.edges() if edge.lhs == noise)
        if self.region.moving:
            parts = (self.left - self.right, self.gauge, *map(self._rescaled, arguments))
            found += (place for part in parts for place in self.expansion(part).thresholds())
        return sorted(dict.fromkeys(found), key=str)
