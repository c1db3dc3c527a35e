"""Proofs that a rational function is positive on a chart, or else places where it may not be."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq, fmpq_mpoly

from symboot.algebra import bisection
from symboot.algebra.bisection import Clauses, Cuts, Floats
from symboot.algebra.budget import EXACT_COEFFICIENT, PRODUCT, TERM, Budget
from symboot.algebra.charts import Chart
from symboot.algebra.field import Element
from symboot.algebra.products import Factor, Product, by_powers

Goal = list[list[Product]]
"""In some clause, every function is at least zero."""

MOST_SPLITS = 5  # on one path
SLIVER = fmpq(1, 2**200)  # of a monomial: what a strictly positive function must exceed
SUSPECT_SCALES = (0.5, 1.5, 5, 15, 50)  # the spread of the logs of the variables
MOST_SUSPECT_TERMS = 20_000
SUSPECTS_PER_SCALE, TRIALS_PER_SCALE = 4, 200


class Radical(NamedTuple):
    """The variable w ≥ 0 with w² = p·w + q, where q ≥ 0."""

    variable: int
    p: Element
    q: Element


def goal_of(function: Element, radicals: Sequence[Radical], strict: bool, budget: Budget) -> Goal:
    """A goal without the radicals that implies `function` ≥ 0; if `strict`, read each ≥ as >.

    The function is A + B·w in the last radical. Its sign is A's or B's, whichever has the larger part.
    """
    budget.spend(TERM * len(function.numerator))
    product, field = Product.of_element(function), function.field
    if not radicals:
        return [[product]]
    (w, p, q), inner = radicals[-1], radicals[:-1]
    zero: dict[str | int, int] = dict.fromkeys((radical.variable for radical in radicals), 0)
    # An evident factor is positive, unless it vanishes with the radicals.
    kept = (f for f in product.factors if not (f.evident and f.polynomial.subs(zero)))
    unsure = Product(product.constant, tuple(Factor(f.polynomial, f.power, False) for f in kept))
    polynomial = _like(unsure, field.one.numerator, strict)
    A, B = field.zero, field.zero
    for part in reversed(by_powers(polynomial, w)):
        A, B = (B * q + Element(field, part)).reduced(), (A + B * p).reduced()
    if not B.numerator:
        return goal_of(A, inner, strict, budget)
    budget.spend(PRODUCT * (len(A.numerator) + len(B.numerator)) ** 2)
    larger = A * A + p * A * B - q * B * B
    a, b, by_a, by_b = (goal_of(x, inner, strict, budget) for x in (A, B, larger, -larger))
    pairs = itertools.chain(*(itertools.product(*both) for both in ((a, b), (a, by_a), (b, by_b))))
    return [first + second for first, second in pairs]


def _like(product: Product, one: fmpq_mpoly, same_zeros: bool = False) -> fmpq_mpoly:
    """A polynomial with the sign of the product."""
    squares = (f.polynomial**2 for f in product.factors if f.power > 0 and not f.power % 2 and not f.evident)
    sign = (product.constant > 0) - (product.constant < 0)
    return math.prod([*product.doubtful, *(squares if same_zeros else ())], start=one * sign)


def _with_room(product: Product, one: fmpq_mpoly) -> Product:
    """A function that is at least zero only where the product is positive, at positive variables."""
    polynomial = _like(product, one, same_zeros=True)
    if polynomial.is_constant():
        return product if polynomial else Product(fmpq(-1))
    powers = np.array(polynomial.monoms(), dtype=int)
    # A central monomial is negligible at every end.
    central = powers[np.argmin(np.square(powers - powers.mean(axis=0)).sum(axis=1))]
    return Product.of(polynomial - one.context().term(SLIVER, tuple(central.tolist())))


@dataclass(frozen=True)
class Case:
    """One chart of a proof: the goal there, and the cuts that show it."""

    chart: Chart
    goal: Goal
    polynomials: tuple[fmpq_mpoly, ...] = ()
    clauses: Clauses = ((),)
    cuts: Cuts = (None,)


class Prover:
    """`suspects` gives values of the first variables near which a proof failed."""

    def __init__(self, takes_cases: bool) -> None:
        self._splits = MOST_SPLITS * takes_cases
        self._failures: list[tuple[Case, Floats | None]] = []
        self.left_sides = False
        """Whether a failure had side conditions, so that taking cases might help."""
        self.saw_false = False
        """Whether the goal failed at a point of the region itself, so that no other chart can help."""

    def prove(self, goal: Goal, chart: Chart, closed: Sequence[Product], strict: bool) -> list[Case] | None:
        """That the goal is met on the chart wherever each of `closed` is at least zero.

        If `strict`, the chart's variables must be positive on the whole region.
        """
        if chart.is_empty:
            return []
        goal = _mapped(goal, chart, 0)
        if strict:
            goal = [[_with_room(product, chart.one) for product in clause] for clause in goal]
        if _is_evident(goal):
            return [Case(chart, goal)]
        start = len(chart.steps)
        for product in closed:
            chart = chart.where(product)
        return self._on(goal, chart, start, self._splits)

    def _on(self, goal: Goal, chart: Chart, start: int, splits: int) -> list[Case] | None:
        if chart.is_empty:
            return []
        goal = _mapped(goal, chart, start)
        if _is_evident(goal):
            return [Case(chart, goal)]
        if splits and (halves := chart.split()):
            first = self._on(goal, halves[0], len(chart.steps), splits - 1)
            second = None if first is None else self._on(goal, halves[1], len(chart.steps), splits - 1)
            return None if first is None or second is None else first + second
        case, outcome = _stated(goal, chart), bisection.Outcome(None)
        if case.polynomials:
            chart.budget.spend(
                2 * EXACT_COEFFICIENT * sum(math.prod(bisection.shape_of(p)) for p in case.polynomials)
            )
            arrays = list(map(bisection.dense, case.polynomials))
            outcome = bisection.search(arrays, case.clauses, chart.budget)
            if outcome.cuts and bisection.settles(arrays, case.clauses, outcome.cuts):
                return [Case(chart, goal, case.polynomials, case.clauses, outcome.cuts)]
        self._failures.append((case, outcome.stuck_at))
        self.left_sides |= bool(chart.sides)
        self.saw_false |= outcome.is_false and not chart.is_widened
        return None

    def suspects(self) -> Iterator[list[float]]:
        for case, stuck_at in self._failures:
            for point in itertools.chain([] if stuck_at is None else [stuck_at], _failing_points(case)):
                values = [fmpq(*x.as_integer_ratio()) for x in point.tolist()]
                for step in reversed(case.chart.steps):
                    values[step.variable] = step.above(*values) / (step.below(*values) or 1)
                yield [float(arb(x)) for x in values]


def _mapped(goal: Goal, chart: Chart, start: int) -> Goal:
    distinct = {id(product): product for clause in goal for product in clause}
    pulled = {key: chart.pulled(product, start) for key, product in distinct.items()}
    clauses = ([pulled[id(product)] for product in clause] for clause in goal)
    return [clause for clause in clauses if not any(product.sign == -1 for product in clause)]


def _is_evident(goal: Goal) -> bool:
    return any(all(product.sign in (0, 1) for product in clause) for clause in goal)


def _stated(goal: Goal, chart: Chart) -> Case:
    """As polynomials. A box that lies outside the region needs no proof, which is one more clause."""
    polynomials: list[fmpq_mpoly] = []
    clauses = []
    inside = [[chart.unsettled(x) for x in clause] for clause in goal]
    for clause in inside + [[-side] for side in chart.sides]:
        entries = []
        for product in clause:
            sign = -1 if product.constant < 0 else 1
            if (polynomial := _like(product, chart.one) * sign) not in polynomials:
                polynomials.append(polynomial)
            entries.append((polynomials.index(polynomial), sign))
        clauses.append(entries)
    return Case(chart, goal, tuple(_dehomogenised(polynomials)), clauses)


def _dehomogenised(polynomials: list[fmpq_mpoly]) -> list[fmpq_mpoly]:
    """With one of two variables set to 1, if signs depend on their ratio alone."""
    powers = [np.array(p.monoms(), dtype=int) for p in polynomials if p]
    varying = np.flatnonzero(sum(np.ptp(each, axis=0) for each in powers)).tolist() if powers else []
    for i, j in itertools.combinations(varying, 2):
        if not any(np.ptp(each[:, i] + each[:, j]) for each in powers):
            return [p.subs({j: 1}) for p in polynomials]
    return polynomials


def _failing_points(case: Case) -> Iterator[Floats]:
    """Far out, a polynomial has the sign of a vertex of its Newton polytope, which some direction finds."""
    if sum(map(len, case.polynomials)) > MOST_SUSPECT_TERMS:
        return
    rng, count = np.random.default_rng(0), case.chart.one.context().nvars()
    terms = [(np.array(p.monoms(), dtype=float).reshape(-1, count), p.coeffs()) for p in case.polynomials]
    sizes = [np.array([math.log(abs(int(c.p))) - math.log(int(c.q)) for c in cs]) for _, cs in terms]
    signs = [np.array([1.0 if c > 0 else -1.0 for c in cs]) for _, cs in terms]
    absent = ~sum((powers.any(axis=0) for powers, _ in terms), np.zeros(count)).astype(bool)
    for scale in SUSPECT_SCALES:
        logs = scale * rng.standard_normal((TRIALS_PER_SCALE, count)) * ~absent
        values = []
        for (powers, _), size, sign in zip(terms, sizes, signs, strict=True):
            exponents = logs @ powers.T + size
            values.append(np.exp(exponents - exponents.max(axis=1, keepdims=True, initial=-np.inf)) @ sign)
        fails = np.ones(len(logs), dtype=bool)
        for clause in case.clauses:
            fails &= np.any([sign * values[index] < 0 for index, sign in clause], axis=0)
        yield from np.exp(logs[fails][:SUSPECTS_PER_SCALE])
