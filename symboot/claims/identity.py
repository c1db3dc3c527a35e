"""Identities, which must hold at every point of a region and not only at large α."""

import contextlib

import mpmath
import numpy as np
import sympy as sp

from symboot.algebra.field import is_rational
from symboot.api.quantity import Quantity
from symboot.api.views.evaluation import evaluate
from symboot.claims.asymptotic import Asymptotics
from symboot.claims.descent import follow_ends
from symboot.claims.pointwise import Pointwise
from symboot.claims.verdict import PROVED, REFUTED, UNDECIDED, Verdict
from symboot.engines.choice import engine_for
from symboot.engines.engine import View
from symboot.engines.proofs import Arguer, unpenalised, zero_set
from symboot.errors import NoAnswerError, SymbootError
from symboot.language.region import EmptyError, Place, Region
from symboot.problem.definitions import by_definition
from symboot.problem.limits import LARGE_ALPHA
from symboot.problem.parameters import alpha, substitute
from symboot.theory.ridge.identities import vanishes

BY_REDUCTION = "the difference of the sides reduces to zero modulo the defining equations"
AGREED_DIGITS = (
    18  # what sides without a closed form must share at one point, beside floats' digits at the rest
)
SERIES_ORDER = 8


def reduces_to_zero(difference: sp.Expr, region: Region) -> bool:
    """For all but isotropic ridge: by the definitions, or by closed forms whose means are taken as unrelated."""
    model, engine = region.model, engine_for(region.model.problem)
    if engine.refusal(View.CLOSED_FORM, difference) is None and vanishes(engine.in_roots(difference)):
        return True
    primitive = by_definition(difference, model.problem, lambda atom: atom.definition() is None)
    if vanishes(primitive):
        return True
    # A value of zero could take with it an atom that is infinite, as some are with a kink or without a penalty.
    set_, is_tame = (
        substitute(primitive, model.fixed),
        not model.problem.is_kinked and model.fixed.get("lam") != 0,
    )
    return (is_tame or 0 not in model.fixed.values()) and vanishes(set_)


class Identity(Pointwise):
    def decide(self) -> Verdict:
        is_pieced = self.is_exact and self.statement.margin.has(sp.Abs)
        if is_pieced:  # reducing an abs is dear, and in vain if the sides differ at a random point
            self.hunt.add(self.hunt.box.scattered(30), resolve=False)
        if not (is_pieced and self.hunt.has_found) and (verdict := self.proof()):
            return verdict
        if self.is_exact:
            self.hunt.glance()
        if not self.hunt.has_found:
            self.hunt.scan()
        if is_pieced and not self.hunt.has_found:
            follow_ends(self.hunt)
        verdict = self.refutation()
        return self._with_series(self._agreement() if verdict is None else verdict)

    def proof(self) -> Verdict | None:
        statement, region = self.statement, self.region
        places = self._ridge_exceptions(region) if self.is_exact else self._exceptions_by_definition()
        reason = BY_REDUCTION
        if places is None and self.is_exact and not is_rational(statement.margin):
            arguer = Arguer(thorough=False)
            both = [arguer.positive(sign * statement.margin, False, region) for sign in (1, -1)]
            places = None if None in both else [place for each in both if each for place in each.exceptions]
            reason = "each side is at least the other, by exact certificates"
        if places is None:
            return None
        if self.is_exact and statement.conditions:
            if (undefined := Arguer(thorough=True).undefined_places(statement.conditions, region)) is None:
                return None
            places += undefined
        self.require_divisors()
        self.exceptions = places
        return Verdict(PROVED, reason)

    def _exceptions_by_definition(self) -> list[Place] | None:
        conditions = self.statement.conditions
        if any(relation != "!=" or x.has(sp.Abs) for x, relation in conditions):
            return None
        if self._may_be_infinite() or not reduces_to_zero(self.statement.margin, self.region):
            return None
        return [place for divisor, _ in conditions for place in zero_set(divisor, self.region)]

    def _may_be_infinite(self) -> bool:
        """Whether the labels may have no variance, so that terms which cancel by definition are inf − inf."""
        model = self.region.model
        least = {x.name: domain.low for x, domain in self.region.domains.items() if x.name != "Delta"}
        least |= {name: x if x.is_number else 0 for name, x in model.fixed.items()}
        return model.problem.labels.finite_below(least) <= 2

    def _ridge_exceptions(self, region: Region) -> list[Place] | None:
        """The thin sets off which the difference is zero; None if it was not seen to be."""
        whole = unpenalised(self.statement.margin, region)
        if whole.is_zero:
            return []
        try:
            if not whole.is_limit or not all(vanishes(whole.limit(x).coefficient) for x in whole.regimes()):
                return None
        except NoAnswerError:
            return None
        places: list[Place] = []
        for place in (*whole.thresholds(), *region.edges()):
            further = None
            try:
                further = self._ridge_exceptions(region.on(place)) if place.lhs.is_Symbol else None
            except EmptyError:
                continue
            except NoAnswerError:
                pass
            places += [frozenset([place])] if further is None else [each | {place} for each in further]
        return places

    def _agreement(self) -> Verdict:
        verdict = self.by_numbers(f"the sides agree to {self.hunt.digits - 1} digits")
        if verdict.holds and not self.is_exact and not self._agrees_closely():
            return Verdict(
                UNDECIDED, "the sides could not be told apart in floats, which does not make them equal"
            )
        return verdict

    def _agrees_closely(self) -> bool:
        """At the point where floats disagree most. Coordinates that underflow agree with anything."""
        hunt = self.hunt
        points = hunt.points[np.linspace(0, len(hunt.points) - 1, 16).astype(int)]
        left, right = hunt.values([self.statement.left, self.statement.right], points)
        with np.errstate(all="ignore"):
            point = hunt.box.exactly(points[np.argmax(np.nan_to_num(abs(left / right - 1), nan=-1))])
        if not (left.any() or right.any()):
            return all(hunt.difference(hunt.box.exactly(each)) == 0 for each in points)
        model = self.region.model_at(point)
        with contextlib.suppress(SymbootError):
            sides = [Quantity(model, side) for side in self.statement.sides[:2]]
            one, other = evaluate(sides, digits=AGREED_DIGITS)
            return bool(mpmath.isfinite(one)) and bool(
                one == other or abs(mpmath.fsub(one, other, exact=True) / one) < 10 ** (1 - AGREED_DIGITS)
            )
        return False

    def _with_series(self, verdict: Verdict) -> Verdict:
        """A series can refute an identity that numbers could not, and explain one that they did."""
        statement, region = self.statement, self.region
        # Then α cannot grow alone.
        if any(expr.has(alpha) for expr, _ in region.coupled) or region.space.moves_in(LARGE_ALPHA):
            return verdict
        try:
            series = Asymptotics(statement, region)
            difference = series.expansion(statement.margin)
            first = difference.leading(min(difference.search_order, SERIES_ORDER))
            refuted = None if first is None else series.refute((first[0], first[1].expr()))
        except SymbootError:
            return verdict
        if refuted is None or refuted.verdict != REFUTED:
            return verdict
        if verdict.verdict == REFUTED:
            return verdict.but(first_difference=refuted.first_difference, correction=refuted.correction)
        # What differs at large α differs on every range of α, unless it is pieced together.
        pieced = region.model.fixed.get("lam") == 0 or not is_rational(statement.margin)
        return verdict if pieced and alpha in region.over else refuted
