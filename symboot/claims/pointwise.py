"""What identities and inequalities share: when no proof is found, a hunt gives the verdict."""

import contextlib
import functools

import numpy as np
import sympy as sp

from symboot.api.quantity import Quantity
from symboot.api.views.evaluation import evaluate
from symboot.claims.hunt import Hunt
from symboot.claims.ranges import ranges_text
from symboot.claims.simplest import counterexamples
from symboot.claims.statement import Statement
from symboot.claims.verdict import REFUTED, SUPPORTED, UNDECIDED, Verdict, counterexample
from symboot.engines.choice import engine_for
from symboot.errors import DIVIDES_BY_ZERO, NoAnswerError
from symboot.language.region import Coordinates, Place, Region
from symboot.support import display


class Pointwise:
    def __init__(self, statement: Statement, region: Region) -> None:
        if signed := [symbol for symbol, domain in region.domains.items() if domain.low < 0]:
            raise NoAnswerError(
                f"{signed[0]} may be negative, which no proof or hunt covers; declare it positive"
            )
        self.statement, self.region = statement, region
        self.is_exact = engine_for(region.model.problem).has_closed_forms(*statement.formulas)
        self.exceptions: list[Place] = []

    @functools.cached_property
    def hunt(self) -> Hunt:
        return Hunt(self.statement, self.region)

    def require_divisors(self) -> None:
        """An analytic divisor that is not zero at one point is zero on a thin set at most."""
        if all(relation == ">=" for _, relation in self.statement.conditions):
            return
        hunt = self.hunt
        points = hunt.box.scattered(30)
        points = points[hunt.box.admitted(points)]
        for divisor in (argument for argument, relation in self.statement.conditions if relation != ">="):
            # At λ = 0 a ridge divisor may tend to zero, as long as its reciprocal has a limit.
            probe = Hunt(Statement(">", 1 / divisor if self.is_exact else divisor, sp.S.Zero), self.region)
            values = (
                probe.difference(hunt.box.exactly(point)) for point in points[: 10 if self.is_exact else 4]
            )
            found = (value is not None and (self.is_exact or value != 0) for value in values)
            if not (all if divisor.has(sp.Abs) else any)(found):
                raise NoAnswerError(f"{DIVIDES_BY_ZERO}, or may: {display.text(divisor)} was not told from 0")

    def example(self, point: Coordinates) -> dict[str, object]:
        model, (left, right, _) = self.region.model_at(point), self.statement.sides
        values = []
        for side in (left, right, left - right):
            values.append(float("nan"))
            # A side may cancel past resolving where the difference does not.
            with contextlib.suppress(NoAnswerError):
                values[-1] = evaluate([Quantity(model, side)])[0]
        return counterexample(model.fixed, ("left", "right", "difference"), values)

    def refutation(self) -> Verdict | None:
        point = next(counterexamples(self.hunt), None) if self.hunt.has_found else None
        if point is None:
            return None
        example = self.example(point)
        how = (
            "confirmed in ball arithmetic"
            if self.is_exact
            else "by sides that are far apart, though they have few digits"
            if str(example["difference"]) == "nan"
            else f"by a difference that is right to {self.hunt.digits} digits"
        )
        return Verdict(REFUTED, f"it fails at an exact point, {how}", counterexample=example)

    def by_numbers(self, finding: str) -> Verdict:
        """For a statement that the hunt has not refuted."""
        hunt = self.hunt
        if hunt.failure is not None or not len(hunt.margins):
            return Verdict(
                UNDECIDED, f"part of the box has no value: {hunt.failure or 'no point of it has one'}"
            )
        if hunt.has_found:
            return Verdict(UNDECIDED, "it seems to fail, but no exact point was found that confirms it")
        if hunt.still_falling:
            return Verdict(
                UNDECIDED, f"the difference of the sides is still heading for 0 at {hunt.still_falling}"
            )
        self.require_divisors()
        count, window = len(np.unique(hunt.points, axis=0)), hunt.box.window()
        tried = f"{count} points of {ranges_text(window)}" if window else "this point"
        zeros = [f"{key} = 0" for key, x in zip(window, hunt.points.T, strict=True) if not x.all()]
        tried += f", and with {' or '.join(zeros)}" * bool(zeros)
        return Verdict(SUPPORTED, f"no proof was found, but {finding} at {tried}")
