"""What the series engines share: running a formula on the series of its atoms."""

import functools
from abc import ABC, abstractmethod
from typing import ClassVar

import sympy as sp

from symboot.algebra.field import Field
from symboot.algebra.lazy import LazySeries
from symboot.algebra.signs import Bounds
from symboot.algebra.tape import Tape
from symboot.errors import NoAnswerError, UnsupportedError
from symboot.problem.atoms import Atom, Placeholder
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.problem.parameters import Point, substitute
from symboot.problem.problem import Problem
from symboot.theory.ridge.unpenalised import Regime, Unpenalised

# Far more than a whole report needs. Each factor that a field has met also lengthens its later sums.
MOST_ATOMS, MOST_FACTORS = 1000, 100


class InfiniteError(NoAnswerError):
    """The formula is infinite everywhere near the limit."""


class SeriesEngine(ABC):
    max_order: ClassVar[int]
    """The highest order that users may ask to see."""
    deepest_order: ClassVar[int]
    """How far a proof or a sum may go, which need not show the coefficients."""
    search_order: ClassVar[int]
    """How far to look for a leading term before saying "zero through this order"."""

    field_type: ClassVar[type[Field]] = Field

    def __init__(self, problem: Problem, fixed: Point, field: Field, limit: Limit = LARGE_ALPHA) -> None:
        self.problem, self.fixed, self.field, self.limit = problem, fixed, field, limit
        self.atom = functools.cache(self._atom)

    @property
    def is_crowded(self) -> bool:
        """Whether it has kept so much from earlier formulas that a fresh one should take its place."""
        return self.atom.cache_info().currsize > MOST_ATOMS or len(self.field.factors) > MOST_FACTORS

    @staticmethod
    def constants(problem: Problem, fixed: Point) -> list[sp.Expr]:
        """What the coefficients are rational in, beside the parameters."""
        return []

    @staticmethod
    def adjoins(problem: Problem, formula: sp.Expr) -> bool:
        """Whether its atoms may bring roots or constants beyond those."""
        return problem.linear_part is not None

    @staticmethod
    def supports(atom: Atom) -> bool:
        """Whether it has the atom's series, without going through its definition."""
        return True

    @staticmethod
    def approaches(fixed: Point) -> bool:
        """Whether `with_values` takes a limit at these values, in which a divisor may vanish."""
        return False

    @staticmethod
    def with_values(problem: Problem, formula: sp.Expr, fixed: Point, bounds: Bounds) -> sp.Expr:
        """The formula with its own parameters set, as `run` takes it."""
        return substitute(formula, fixed)

    @abstractmethod
    def _atom(self, atom: Atom) -> LazySeries: ...

    @abstractmethod
    def vanishes(self, formula: sp.Expr) -> bool:
        """Whether `formula` is provably zero everywhere near the limit."""

    def regime(self, whole: Unpenalised) -> Regime:
        """The side of its threshold that each unpenalised fit is on, near the limit."""
        return {}

    def thresholds(self, formula: sp.Expr) -> list[sp.Eq]:
        """Values of the other parameters at which the expansion takes another form."""
        return []

    def provisos(self, formula: sp.Expr) -> list[str]:
        """What an expanded formula's optima and roots are taken on trust for, in words."""
        return []

    def expand(self, formula: sp.Expr) -> LazySeries:
        """The series of what `with_values` gave."""
        return self.run(formula)

    def run(self, formula: sp.Expr) -> LazySeries:
        """The series of a formula whose own parameters are already set."""
        return Tape([formula])(self._leaf)[0]

    def _leaf(self, leaf: sp.Expr) -> LazySeries:
        if isinstance(leaf, Placeholder):
            return self.atom(leaf.atom)
        limit = self.limit
        if leaf == limit.variable:
            if limit.point is sp.oo:
                return LazySeries.monomial(self.field.one, -1)
            return self.run(limit.point) + LazySeries.monomial(self.field.number(limit.side or 1), 1)
        if leaf.args and leaf.has(limit.variable):
            raise UnsupportedError(f"{leaf} has no series as {limit}; use `eval`")
        return LazySeries.monomial(self.field(leaf))
