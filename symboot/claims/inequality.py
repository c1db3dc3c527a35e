"""Inequalities: proved by a certificate, refuted by an exact point, or else supported by a hunt."""

import contextlib
from collections.abc import Callable, Sequence

import numpy as np
import sympy as sp

from symboot.claims import certificate, witnesses
from symboot.claims.asymptotic import Asymptotics
from symboot.claims.descent import best_starts, descend, follow_ends
from symboot.claims.identity import Identity, reduces_to_zero
from symboot.claims.offers import offer, where_false
from symboot.claims.pointwise import Pointwise
from symboot.claims.simplest import ties
from symboot.claims.statement import Statement
from symboot.claims.verdict import PROVED, REFUTED, UNDECIDED, Verdict
from symboot.engines.proofs import Arguer, unpenalised
from symboot.errors import NoAnswerError, SymbootError
from symboot.language.ranges import Over
from symboot.language.region import Coordinates, Region
from symboot.problem.limits import LARGE_ALPHA
from symboot.problem.parameters import alpha
from symboot.theory.ridge.identities import vanishes
from symboot.theory.ridge.unpenalised import Unpenalised

OPPOSITE = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
FAR_ALPHAS = 10.0 ** np.arange(2, 31)


class Inequality(Pointwise):
    def __init__(self, statement: Statement, region: Region, chain: Sequence[Statement] = ()) -> None:
        """`chain` holds every link of the claim, for all of which an offered range must do."""
        super().__init__(statement, region)
        self._chain = chain or [statement]

    def decide(self, helpful: bool = True) -> Verdict:
        """If `helpful`, a refutation comes with what does hold."""
        verdict = self._decide()
        return self._with_help(verdict) if helpful and verdict.verdict == REFUTED else verdict

    def _decide(self) -> Verdict:
        """What is cheap comes first, be it a proof or a refutation."""
        quick, thorough = Arguer(thorough=False), Arguer(thorough=True)
        is_dear = any(law.support is None for law in self.region.space.laws)
        steps: list[Callable[[], Verdict | None]] = [
            self._as_identity,
            self._scan,
            self._follow_series,
            self._descend,
        ]
        if self.is_exact:
            steps = [
                lambda: None if is_dear else self.proof(quick),
                lambda: self.hunt.glance(),
                self._tie,
                lambda: self._follow(quick),
                self._corners,
                lambda: self.hunt.scan(resolve=False),
                lambda: self._descend(resolve=False),
                lambda: None if self.hunt.failure else self.proof(thorough),
                self._scan,
                self._follow_series,
                lambda: self._follow(thorough),
                self._descend,
                self._hit_thresholds,
                lambda: follow_ends(self.hunt),
                self._resolve_edges,
            ]
        for step in (*steps, self._tie):
            if (verdict := step()) is not None or (verdict := self.refutation()) is not None:
                return verdict
        return self._unproved()

    def _corners(self) -> None:
        self.hunt.add(self.hunt.box.corners())

    def _scan(self) -> None:
        self.hunt.scan()

    def _descend(self, resolve: bool = True) -> None:
        descend(self.hunt, best_starts(self.hunt), resolve)

    def _as_identity(self) -> Verdict | None:
        identity = Identity(self.statement, self.region)
        verdict = None if self.statement.is_strict else identity.proof()
        self.exceptions = identity.exceptions
        return verdict

    def proof(self, arguer: Arguer) -> Verdict | None:
        statement, region = self.statement, self.region
        unpenalised(statement.margin, region)  # raises if it has no value anywhere
        if (argument := statement.argument(arguer, region)) is None:
            return None
        if any(not equation.lhs.is_Symbol for place in argument.exceptions for equation in place):
            self.require_divisors()
        self.exceptions = argument.exceptions
        return Verdict(PROVED, certificate.summary(argument), certificate=certificate.certificate(argument))

    def _follow(self, arguer: Arguer) -> None:
        """Search from where a proof got stuck, which may be far outside the window."""
        suspects = self.hunt.box.at(arguer.proofs.suspects())
        best = np.argsort(self.hunt.add(suspects))[: self.hunt.effort.starts // 4]
        descend(self.hunt, self.hunt.box.clipped(suspects[best]), resolve=False)

    def _follow_series(self) -> None:
        """If α has no upper end, look far out wherever the leading term has the wrong sign."""
        if alpha not in self.hunt.box.axes or self.region.domains[alpha].high < sp.oo:
            return
        if self.region.space.moves_in(LARGE_ALPHA) or any(x.has(alpha) for x, _ in self.region.coupled):
            return
        if not (self.is_exact or alpha in self.region.over):
            return
        with contextlib.suppress(SymbootError):
            region = self.region if self.is_exact else self.region.within(self._window_but_alpha())
            first = Asymptotics(self.statement, region).leading(self.statement.margin)
            if first and (point := witnesses.witness({first[1]: -1}, region)) is not None:
                at = {symbol.name: float(x) for symbol, x in point.items()}
                for size in FAR_ALPHAS.tolist():
                    probe = self.hunt.box.at([at | {"alpha": size}])
                    if (self.hunt.difference(self.hunt.box.exactly(probe[0])) or 0) < 0:
                        self.hunt.record(probe, np.array([-1.0]))
                        return

    def _window_but_alpha(self) -> Over:
        return {key: domain for key, domain in self.hunt.box.window().items() if key != alpha}

    def _hit_thresholds(self) -> Verdict | None:
        """At λ = 0 a threshold has values of its own, and it may lie between two floats."""
        whole = unpenalised(self.statement.margin, self.region)
        for place in whole.thresholds():
            with contextlib.suppress(SymbootError):
                there = Inequality(self.statement, self.region.on(place)) if place.lhs.is_Symbol else None
                if there and (verdict := there.decide(helpful=False)).verdict == REFUTED:
                    return verdict
        return None

    def _resolve_edges(self) -> None:
        """A tie on an edge becomes an exception, so it must be more than a tie in floats."""
        hunt = self.hunt
        for edge in self.region.edges() if self.statement.is_strict else ():
            tied = (hunt.margins == 0) & hunt.on_edges(hunt.points, [edge])
            for point in np.unique(hunt.points[tied], axis=0):
                if not (difference := hunt.difference(hunt.box.exactly(point))):
                    break
                hunt.margins[(hunt.points == point).all(axis=1)] = np.sign(difference) * hunt.resolution

    def _tie(self) -> Verdict | None:
        """A strict inequality is false where the sides are exactly equal, unless on an edge that is not asked for."""
        if not self.statement.is_strict:
            return None
        unasked = [edge for edge, is_asked_for in self.region.edges().items() if not is_asked_for]
        for point in ties(self.hunt, unasked):
            is_excused = any(point[edge.lhs] == edge.rhs for edge in unasked)
            if not is_excused and self.region.admits(point) and self._is_tie(point):
                return Verdict(
                    REFUTED, "the sides are equal at an exact point", counterexample=self.example(point)
                )
        return None

    def _is_tie(self, point: Coordinates) -> bool:
        if not self.is_exact:
            return reduces_to_zero(self.statement.margin, self.region) or self.hunt.difference(point) == 0
        with contextlib.suppress(NoAnswerError):
            labels = self.region.model.problem.linear_part
            whole = Unpenalised(self.statement.margin, self.region.values_at(point), (), labels)
            return all(vanishes(whole.limit(regime).coefficient) for regime in whole.regimes())
        return False

    def _unproved(self) -> Verdict:
        hunt, statement = self.hunt, self.statement
        verdict = self.by_numbers("it holds")
        if not verdict.holds:
            return verdict
        if not np.any(hunt.margins > 0) and (statement.is_strict or not self.is_exact):
            exactly = not statement.is_strict and hunt.difference(hunt.box.exactly(hunt.points[-1])) == 0
            return verdict if exactly else Verdict(UNDECIDED, "the sides are too close to tell apart")
        if statement.is_strict:
            if hunt.has_unresolved or self._may_touch_zero() or self._is_only_weakly_proved():
                return Verdict(
                    UNDECIDED,
                    f"the sides may be equal somewhere; if that will do, write {statement.relation}=",
                )
            tied = hunt.points[hunt.margins == 0]
            self.exceptions = [
                frozenset([edge]) for edge in self.region.edges() if hunt.on_edges(tied, [edge]).any()
            ]
        if hunt.has_unresolved:
            return verdict.but(
                reason=f"{verdict.reason}; at some of them the sides were too close to tell apart"
            )
        return verdict

    def _is_only_weakly_proved(self) -> bool:
        """A proof that fails only by being strict hints at a tie."""
        weak = self.is_exact and Arguer(thorough=False).positive(self.statement.margin, False, self.region)
        return bool(weak)

    def _may_touch_zero(self) -> bool:
        """A square or an abs is zero where its inside changes sign, which no point may happen to meet."""
        factors = (factor.as_base_exp()[0] for factor in sp.Mul.make_args(sp.factor(self.statement.margin)))
        points = self.hunt.points[:: -(-len(self.hunt.points) // self.hunt.effort.scattered)]
        for inside in (x.args[0] if isinstance(x, sp.Abs) else x for x in factors if x.free_symbols):
            if inside not in (self.statement.margin, -self.statement.margin):
                (values,) = self.hunt.values([inside], points)
                if np.any(values < 0) and np.any(values > 0):
                    return True
        return False

    def _with_help(self, verdict: Verdict) -> Verdict:
        statement, hunt = self.statement, self.hunt
        if not hunt.has_found:  # a tie
            nearby = statement.but(statement.relation.rstrip("=") + "=")
        else:
            # Fresh points, since those so far are crowded around the counterexample.
            box, nearby = hunt.box, statement.but(OPPOSITE[statement.relation])
            spread = box.scattered(hunt.effort.scattered // 5)
            margins = hunt.add(spread, resolve=False)
            if np.any(hunt.margins > 0):
                holds_over = offer(hunt, self._chain, spread) if self.is_exact else None
                return verdict.but(region=where_false(hunt, spread, margins), holds_over=holds_over)
        if statement.left == statement.right:  # they have cancelled, and 1 <= 1 corrects nothing
            return verdict
        other = Inequality(nearby, self.region)
        with contextlib.suppress(NoAnswerError):
            if other.proof(Arguer(thorough=False)) if self.is_exact else other.decide(helpful=False).holds:
                return verdict.but(correction=str(nearby))
        return verdict
