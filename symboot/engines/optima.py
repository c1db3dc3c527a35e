"""Ridge optima and roots in closed form. A factor of the slope names a candidate, and a proof makes it the only one."""

from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp

from symboot.algebra.conditions import conditions_of
from symboot.algebra.constants import FieldOfConstants
from symboot.algebra.domain import Domain
from symboot.algebra.field import factored
from symboot.algebra.radicals import positive_zeros
from symboot.engines.proofs import Arguer, unpenalised
from symboot.errors import SymbootError
from symboot.language.ranges import Over
from symboot.language.region import Place, Region, margins, widest
from symboot.language.space import Space
from symboot.problem.calculus import At, Lie, Search, operators_in, parameters_of, searched
from symboot.problem.operations import at, diff, searched_range
from symboot.problem.parameters import substitute
from symboot.support.remarks import remark
from symboot.theory.ridge.identities import explicit_factors
from symboot.theory.ridge.root import roots_in
from symboot.theory.ridge.unpenalised import Regime, Unpenalised

SIDES = {1: (Domain(1), Domain(0, 1, includes_high=True)), -1: (Domain(0, 1), Domain(1, includes_low=True))}
"""For each sign of a fit's margin, the range of α·P(p > 0) on that side and off it."""
Settled = tuple[sp.Expr, list[Place]]
"""A formula, and the thin sets of parameters on which it may not be what it stands for."""


class _Candidate(NamedTuple):
    root: sp.Expr
    inside: list[sp.Expr]
    """What is positive if it lies in the range."""
    rising: sp.Expr
    """The factor that it is a zero of, with the sign that makes it rise there."""
    others: list[sp.Expr]
    """That factor's other positive zeros."""
    regime: Regime


def without_searches(formula: sp.Expr, region: Region) -> Settled | None:
    """None unless every search in it has a closed form that is proved throughout the region."""
    values, places = {}, []
    for atom in (atom for atom in operators_in(formula) if searched(atom.symbol)):
        if isinstance(atom, At):
            if (inner := without_searches(sp.Tuple(*atom.arguments), region)) is None:
                return None
            settings = {x: value for (x, _), value in zip(atom.values, inner[0], strict=True)}
            found: Settled | None = at(region.model.problem, atom.of, settings), inner[1]
        else:
            assert isinstance(atom, Search)
            try:
                found = _Solver(atom, region).solve()
            except SymbootError:
                found = None
        if found is None or searched(found[0]):
            return None
        values[atom.symbol] = found[0]
        places += found[1]
    return formula.xreplace(values), places


class _Solver:
    def __init__(self, search: Search, outer: Region) -> None:
        self._search, self._x, self._problem = search, search.variable, outer.model.problem
        self._outer, self._arguer = outer, Arguer(thorough=False)

    def solve(self) -> Settled | None:
        search, x, outer = self._search, self._x, self._outer
        fixed = {name: value for name, value in outer.model.fixed.items() if name != x.name}
        ends = tuple(substitute(end, outer.model.fixed) for end in search.between)
        if any(value.has(x) for value in fixed.values()) or not all(end.is_number for end in ends):
            return None
        space = Space(outer.model.with_fixed(fixed), search.of)
        over = {key: domain for key, domain in outer.over.items() if not key.has(x)}
        over |= {x: searched_range(x, ends, space.domains[x])} if ends else {}
        self._ends = ends or space.domains[x].ends
        self._region = region = Region.of(space, over)
        if x not in region.domains or any(expr.has(x) for expr, _ in region.coupled):
            return None
        if (inner := without_searches(search.curve, region)) is None:
            return None
        curve, places = inner
        undefined = self._arguer.undefined_places(conditions_of(curve), region)
        found = None if undefined is None else self._solve(curve)
        if found is None or undefined is None:
            return None
        # A curve in one piece reaches the ends of x by continuity. Any other place of it is a gap in the proof.
        ends_of_x = {sp.Eq(x, end, evaluate=False) for end in region.natural[x].ends}
        places = [place for place in widest(places + undefined + found[1]) if not place & ends_of_x]
        if any(x in parameters_of(self._problem, eq.lhs - eq.rhs) for place in places for eq in place):
            return None
        return found[0], places

    def _solve(self, curve: sp.Expr) -> Settled | None:
        search, x = self._search, self._x
        zero = curve if search.goal == "root" else diff(self._problem, curve, x)
        is_pieced = any(place.has(x) for place in self._unpenalised(curve).thresholds())
        if found := None if is_pieced else self._place(zero):
            return (at(self._problem, search.of, {x: found[0]}) if search.gives_value else found[0]), found[1]
        if search.gives_value and (found := self._least(curve, zero)):
            return (found[0] if search.goal == "min" else -found[0]), found[1]
        return None

    def _unpenalised(self, formula: sp.Expr) -> Unpenalised:
        return unpenalised(formula, self._region)

    def _positive(
        self, *formulas: sp.Expr, strict: bool = True, over: Over | None = None
    ) -> list[Place] | None:
        places: list[Place] = []
        for formula in formulas:
            if (argument := self._arguer.positive(formula, strict, self._region.within(over or {}))) is None:
                return None
            places += argument.exceptions
        return places

    def _candidates(self, zero: sp.Expr) -> Iterator[_Candidate]:
        """The zeros of factors that hold no fit."""
        whole, x = self._unpenalised(zero), self._x
        for regime in whole.regimes():
            for factor in explicit_factors(whole.limit(regime).coefficient):
                zeros = (positive_zeros(factor, x, self._region.bounds) if factor.has(x) else None) or []
                for k, (root, needs) in enumerate(zeros):
                    rising = factor / sp.Poly(factor, x).LC() * (-1) ** (len(zeros) - 1 - k)
                    inside = [*needs, *margins(root, self._region.domains[x]), root]
                    yield _Candidate(
                        root, inside, rising, [other for other, _ in zeros if other != root], regime
                    )

    def _place(self, zero: sp.Expr) -> Settled | None:
        """Where the slope changes its sign, once and upwards, or the end of the range that it points away from."""
        is_root, domain = self._search.goal == "root", self._region.domains[self._x]
        for root, inside, rising, others, _ in self._candidates(zero):
            for side in (1, -1) if is_root else (1,):
                quotient = side * zero / (self._x - root if others else rising)
                if (places := self._positive(*inside, quotient)) is not None:
                    return root, places
        for side, end in () if is_root else zip((1, -1), domain.ends, strict=True):
            if end in domain.closed_ends and (places := self._positive(side * zero)) is not None:
                self._search.require(Lie.AT_A_FIXED_END if end in self._ends else Lie.ANYWHERE)
                remark(f"{self._search.place} is at an end of its range")
                return end, places
        return None

    def _least(self, curve: sp.Expr, slope: sp.Expr) -> Settled | None:
        """Of a curve in two pieces: the one turning point of one, below whose end the other never goes."""
        whole, x = self._unpenalised(curve), self._x
        for root, inside, rising, others, regime in self._candidates(slope) if len(whole.roots) == 1 else ():
            ((fit, side),), (power, piece) = regime.items(), whole.limit(regime)
            margin = sp.numer(factored(fit.margin))
            ends = (positive_zeros(margin, x, self._region.bounds) if margin.has(x) else None) or []
            if power or roots_in(piece) or whole.inverse_moments or len(ends) != 1:
                continue
            own, other = ({fit.margin + 1: domain} for domain in SIDES[side])
            proofs = (
                self._positive(*inside, side * fit.margin.xreplace({x: root})),
                self._positive(*(-side * fit.margin.xreplace({x: each}) for each in others), strict=False),
                self._positive(factored(piece.diff(x) * rising), strict=False, over=own),
                self._positive(curve - factored(piece.xreplace({x: ends[0][0]})), strict=False, over=other),
            )
            if None not in proofs:
                places = [place for each in proofs for place in each or ()]
                field = FieldOfConstants(sorted(piece.free_symbols, key=str), bounds=self._region.bounds)
                value = field(piece.xreplace({x: root})).expr()
                # Unlike a curve in one piece, this may jump at an end of x, so the rest of such a place stays.
                return value, [frozenset(eq for eq in place if not eq.has(x)) or place for place in places]
        return None
