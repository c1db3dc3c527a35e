"""The series of an optimum or a root, and of any formula that holds one."""

import functools
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import sympy as sp

from symboot.algebra.conditions import divisors_of
from symboot.algebra.field import factored
from symboot.algebra.lazy import LazySeries
from symboot.algebra.signs import Bounds, sign, zeros
from symboot.errors import InputError, NoAnswerError
from symboot.language.question import Question
from symboot.language.setup import Setup
from symboot.problem.atoms import Atom, Placeholder
from symboot.problem.calculus import Lie, Search, parameters_of, replaced, searched, with_operands
from symboot.problem.limits import Limit
from symboot.problem.operations import diff
from symboot.problem.parameters import Domain, Point, substitute
from symboot.problem.problem import Problem
from symboot.support import display
from symboot.theory.series.branches import Branch, Branches
from symboot.theory.series.engine import SeriesEngine
from symboot.theory.series.expansion import Expansion
from symboot.theory.series.nested import Nested
from symboot.theory.series.results import Aside

Choice = Callable[[Question, Limit], type[SeriesEngine]]


class _Found(NamedTuple):
    series: LazySeries
    provisos: list[str]
    deciding: list[sp.Expr]
    """What must not vanish."""


class SearchSeries(Nested):
    max_order = deepest_order = 8
    search_order = 4
    choose: ClassVar[Choice]

    @staticmethod
    @functools.cache
    def over(choose: Choice) -> type["SearchSeries"]:
        """The kind whose inner expansions are by the engines that `choose` names."""
        return type("SearchSeries", (SearchSeries,), {"choose": staticmethod(choose)})

    @functools.cached_property
    def _searches(self) -> dict[Search, _Found]:
        return {}

    @staticmethod
    def with_values(problem: Problem, formula: sp.Expr, fixed: Point, bounds: Bounds) -> sp.Expr:
        return formula  # a value of zero must not take an infinite atom with it

    @staticmethod
    def approaches(fixed: Point) -> bool:
        return True

    def _question(self, formula: sp.Expr, fixed: Point) -> Question:
        return Question(Setup(self.problem, {}).with_fixed(fixed), formula)

    def expansion(self, formula: sp.Expr, fixed: Point, bounds: Bounds, limit: Limit) -> Expansion:
        kind = type(self).choose(self._question(formula, fixed), limit)
        return Expansion(kind, self.problem, formula, fixed, bounds, limit)

    def vanishes(self, formula: sp.Expr) -> bool:
        return bool(formula == 0)

    def _known(self, formula: sp.Expr) -> list[_Found]:
        places = (atom.place for atom in with_operands(formula) if isinstance(atom, Search))
        return [self._searches[place] for place in places if place in self._searches]

    def provisos(self, formula: sp.Expr) -> list[str]:
        return list(dict.fromkeys(text for _, texts, _ in self._known(formula) for text in texts))

    def thresholds(self, formula: sp.Expr) -> list[sp.Eq]:
        # Without the ranges of ratios, whose own ends would be missed.
        bounds = tuple(bound for bound in self.field.bounds if bound[0].is_Symbol)
        deciding = (factored(x) for _, _, each in self._known(formula) for x in each)
        return super().thresholds(formula) + [place for x in deciding for place in zeros(x, bounds)]

    def _leaf(self, leaf: sp.Expr) -> LazySeries:
        value = leaf if isinstance(leaf, Placeholder) else substitute(leaf, self.fixed)
        return super()._leaf(leaf) if value == leaf else self.run(value)

    def _atom(self, atom: Atom) -> LazySeries:
        if isinstance(atom, Search):
            if atom.place not in self._searches:
                self._searches[atom.place] = self._search(atom.place)
            place = self._searches[atom.place].series
            return self.with_series(atom.of, atom.variable, place) if atom.gives_value else place
        for value in searched(atom.symbol):
            x = sp.Dummy(positive=True)
            return self.with_series(replaced(atom.symbol, {value: x}), x, self.run(value))
        return self.composed(self.inner(atom.symbol), LazySeries.monomial(self.field.one))

    def _search(self, search: Search) -> _Found:
        x, known = search.variable, len(self.inner_provisos)
        own = self._question(search.of, {}).domains[x]
        ends = search.between or own.ends
        if ends[0].is_negative or ends[0].is_infinite:
            raise InputError(
                f"a series needs {x} to be positive; give ends, as in {search.goal}(A, {x}, 0, inf)"
            )
        low, high = self.run(ends[0]), None if ends[1] is sp.oo else self.run(ends[1])
        is_root = search.goal == "root"
        formula = search.of if is_root else diff(self.problem, search.curve, x)
        if not is_root and any(x in parameters_of(self.problem, node) for node in search.of.atoms(sp.Abs)):
            raise NoAnswerError(
                f"{search} may be at a kink, where it has no slope; for a zero of abs(A), use root"
            )
        branches = Branches(self, formula, x, low, high)
        if search.between:
            for gap in (ends[0] - own.ends[0], ends[1] - ends[0], own.ends[1] - ends[1]):
                self._require_positive(gap, branches)
        for divisor in () if is_root else divisors_of(search.of):
            if x in parameters_of(self.problem, divisor):
                poles = Branches(self, divisor, x, low, high)
                branches.doubts += [f"{display.text(divisor)} may vanish"] * bool(poles.found or poles.doubts)
        branch = self._only(search, branches)
        if branch is None:
            search.require(Lie.AT_A_FIXED_END)
            place = self._end(search, branches, formula, own, (low, high))
        else:
            place = branch.series
            self._require_fit_for(search, branches, formula, branch)
        others = [branches.shown(each) for each in branches.found if each is not branch]
        notes = [f"this needs {branches.condition(branch)}"] if branch and branch.needs else []
        notes += [f"there are more {self._word(search)}, with {text}" for text in dict.fromkeys(others)]
        provisos = [f"for {search}, {note}" for note in (*notes, *dict.fromkeys(branches.doubts))]
        provisos += [Aside(f"{search} is at an end of its range")] * (branch is None)
        return _Found(place, provisos + self.inner_provisos[known:], branches.deciding)

    def _require_positive(self, gap: sp.Expr, branches: Branches) -> None:
        """Of a distance between two ends, which the parameters may not reverse."""
        if gap.is_finite is False or gap is sp.nan or (series := self.run(gap)).has_no_terms():
            return
        first = series.first_coefficient("a value")
        if first.sign() == -1:
            raise NoAnswerError(f"the ends of a search must run upwards, in its range; {gap} is negative")
        branches.doubts += [f"this needs {display.text(gap)} > 0"] * (first.sign() is None)
        branches.deciding.append(first.expr())

    @staticmethod
    def _word(search: Search) -> str:
        return "roots" if search.goal == "root" else "stationary points"

    def _only(self, search: Search, branches: Branches) -> Branch | None:
        """The one that is sure to exist, or else the one that may."""
        chosen = [branch for branch in branches.found if not branch.needs] or branches.found
        subject, advice = display.text(search.of), f"{search.goal}(A, {search.variable}, FROM, TO)"
        if len(chosen) > 1:
            has = "may have" if chosen[0].needs else "has"
            listed = "; ".join(dict.fromkeys(map(branches.shown, chosen)))
            raise NoAnswerError(
                f"{subject} {has} {len(chosen)} {self._word(search)} as {self.limit}: {listed}. Choose one with"
                f" {advice}, whose ends may hold {self.limit.variable}"
            )
        if not chosen and branches.doubts:
            raise NoAnswerError(f"{search} was not found as {self.limit}: {branches.doubts[0]}; try {advice}")
        if not chosen and search.goal == "root":
            raise NoAnswerError(f"{search} does not exist as {self.limit}: there is no root in its range")
        return next(iter(chosen), None)

    def _require_fit_for(self, search: Search, branches: Branches, formula: sp.Expr, branch: Branch) -> None:
        """A root must not be the denominator's too, and a stationary point must be of the kind that is sought."""
        if search.goal == "root":
            below = sp.denom(sp.together(formula))
            series = self.with_series(below, search.variable, branch.series)
            branches.deciding.append(series.first_coefficient("a denominator").expr())
            return
        first = self._first(branches, formula, branch.scale.g)
        bend = self.field(first.diff(self.kappa).xreplace({self.kappa: branch.start}))
        if bend.is_zero() or (known := bend.sign()) is None:
            raise NoAnswerError(f"{search} may be a minimum or a maximum; narrow the parameters with `over`")
        if known == -1:
            raise NoAnswerError(
                f"{search} lies at an end of the range as {self.limit}, or is never reached: the only stationary"
                f" point, {branches.shown(branch)}, is of the other kind"
            )

    @staticmethod
    def _first(branches: Branches, formula: sp.Expr, g: sp.Rational) -> sp.Expr:
        return branches.expansion(formula, g).first_coefficient("the slope").expr()

    def _end(
        self,
        search: Search,
        branches: Branches,
        slope: sp.Expr,
        own: Domain,
        ends: tuple[LazySeries, LazySeries | None],
    ) -> LazySeries:
        """Where a monotone curve is least."""
        g = min((scale.g for scale in branches.scales), key=abs)
        rises = sign(
            self._first(branches, slope, g), (*self.field.bounds, (self.kappa, branches.range_at(g)))
        )
        if rises is None:
            raise NoAnswerError(
                f"{search} lies at one end of the range or the other; narrow the parameters with `over`"
            )
        end, series = (search.between or own.ends)[rises == -1], ends[rises == -1]
        if series is None or (end.is_number and not own.holds(end)):
            raise NoAnswerError(
                f"{search} is never reached as {self.limit}: it runs off to {search.variable} = {end}"
            )
        return series
