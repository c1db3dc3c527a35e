"""Identities and inequalities, which must hold at every point of a box and not only at large α."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from symboot import engines
from symboot.claims.box import Box, Over
from symboot.claims.sampling import Sample
from symboot.claims.statement import Statement
from symboot.claims.verdict import PROVED, REFUTED, SUPPORTED, UNDECIDED, Verdict, counterexample
from symboot.closed_form.identities import regimes, vanishes
from symboot.closed_form.root import Root, fix, roots_in
from symboot.model import Model
from symboot.problem.atoms import resolve
from symboot.problem.parameters import Domain, alpha, substitute

ENOUGH_FOR_A_REGION = 20  # failing points
_OPPOSITE = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass
class Pointwise:
    statement: Statement
    model: Model
    over: Over

    def __post_init__(self) -> None:
        self.whole = self.statement.whole(self.model)
        self.box = Box(self.whole, self.over)
        self.is_ridge = self.model.problem == engines.RIDGE

    def decide(self) -> Verdict:
        relation, identical = self.statement.relation, self._is_identity()
        is_strict = relation in ("<", ">")
        if identical and not is_strict:
            return Verdict(
                PROVED, "the difference of the sides reduces to zero modulo the defining equations"
            )
        sample = Sample(self.statement, self.model, self.box)
        margins = -abs(sample.margins) if relation == "==" else sample.margins
        if np.any(margins < 0):
            return self._refuted(sample, margins)
        ties = np.flatnonzero(margins == 0).tolist() if is_strict else []
        inner_ties = [i for i in ties if np.all((sample.points[i] > 0) & (sample.points[i] < 1))]
        if inner_ties and (self.is_ridge or identical):
            weaker = Statement(relation + "=", self.statement.left, self.statement.right)
            example = self._example(sample, inner_ties[0])
            return Verdict(REFUTED, "the sides are equal", correction=str(weaker), counterexample=example)
        if sample.failure is not None:
            return Verdict(UNDECIDED, f"part of the box has no value: {sample.failure}")
        if inner_ties or (relation != "==" and not self.is_ridge and not np.any(margins > 0)):
            return Verdict(UNDECIDED, "the sides are too close to tell apart")
        tried = f"{len(margins)} points of {self.box}, with its corners" if self.box.ranges else "this point"
        agree = "no proof was found, but the sides agree" if relation == "==" else "it holds"
        places = (self._example(sample, i)["at"].items() for i in ties[:1])
        exceptions = tuple(
            ", ".join(f"{name} = {x:g}" for name, x in at) + ", where the sides are equal" for at in places
        )
        return Verdict(SUPPORTED, f"{agree} numerically at {tried}", exceptions)

    def _is_identity(self) -> bool:
        difference = self.statement.left - self.statement.right
        if not self.is_ridge:
            primitive = resolve(difference, lambda atom: atom.definition() is None, "the definitions")
            return vanishes(substitute(primitive, self.model.fixed))
        closed = engines.closed_form(self.model.problem, difference)
        closed = fix(closed, self.model.fixed)
        roots = roots_in(closed)
        return all(vanishes(closed, chosen) for chosen in regimes(roots) if self._occurs(roots, chosen))

    def _occurs(self, roots: list[Root], interpolating: frozenset[Root]) -> bool:
        """False only if no α in the box can put just these unpenalised fits below their thresholds."""
        span, at = self.over.get(alpha, Domain(0)), self.model.fixed.get("alpha")
        low, high = (at, at) if at is not None and at.is_number else (span.low, span.high)
        for root in roots:
            if root.penalty == 0 and root.law.kept.is_number:
                threshold = 1 / root.law.kept
                if low >= threshold if root in interpolating else high < threshold:
                    return False
        return True

    def _example(self, sample: Sample, row: int) -> dict[str, Any]:
        free = {name: float(column[0]) for name, column in self.box.values(sample.points[[row]]).items()}
        fixed = self.whole.fixing(free).model.fixed
        return counterexample(fixed, ("left", "right", "difference"), sample.values[row].tolist())

    def _refuted(self, sample: Sample, margins: np.ndarray) -> Verdict:
        statement, failed = self.statement, margins < 0
        reason = f"it fails at {failed.sum()} of {len(margins)} points of {self.box}"
        example = self._example(sample, int(np.nanargmin(margins)))
        verdict = Verdict(
            REFUTED, reason if self.box.ranges else "it fails numerically", counterexample=example
        )
        if failed.all() and statement.relation in _OPPOSITE:
            opposite = Statement(_OPPOSITE[statement.relation], statement.left, statement.right)
            return verdict.but(correction=str(opposite))
        if failed.sum() < ENOUGH_FOR_A_REGION:
            return verdict
        hull = zip(
            self.box.values(sample.points[failed]).items(), np.ptp(sample.points[failed], axis=0), strict=True
        )
        narrow = [f"{name} in [{x.min():.4g}, {x.max():.4g}]" for (name, x), span in hull if span < 0.8]
        return verdict.but(region=f"at sampled points with {', '.join(narrow)}" if narrow else None)
