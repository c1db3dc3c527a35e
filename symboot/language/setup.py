"""A learning problem with some of its parameters fixed: all that the engines need to know of a model."""

import copy
from collections.abc import Mapping
from typing import Self

import sympy as sp

from symboot.language.parser import vocabulary_with
from symboot.language.values import Values, fixed_with
from symboot.problem.calculus import has_offset
from symboot.problem.parameters import Parameter, Point, offset
from symboot.problem.problem import Problem
from symboot.support import display


class Setup(display.Displayable):
    def __init__(self, problem: Problem, values: Mapping[str, Values]) -> None:
        self.problem = problem
        self._fix(fixed_with({}, values, problem.domains))

    def _fix(self, fixed: Point) -> None:
        self.fixed = fixed
        if fixed.get(offset.name, 0) != 0 or any(offset in x.free_symbols for x in fixed.values()):
            self.problem = self.problem.with_offset

    def naming(self, *exprs: sp.Expr) -> Self:
        """With the offset a parameter like any other, if one of `exprs` has it."""
        if self.problem.has_offset or not any(map(has_offset, exprs)):
            return self
        other = copy.copy(self)
        other.problem = self.problem.with_offset
        return other

    def with_fixed(self, fixed: Point) -> Self:
        """With these values, which are already checked, in place of its own."""
        other = copy.copy(self)
        other._fix(fixed)
        return other

    def fixing(self, values: Mapping[str, Values]) -> Self:
        """With more of the problem's parameters fixed, as users give them."""
        return self.with_fixed(fixed_with(self.fixed, values, self.problem.domains))

    def vocabulary(self, fixed: Point | None = None) -> dict[str, sp.Expr]:
        """The names in expressions about it, given its own values or those in `fixed`."""
        return vocabulary_with(self.problem, self.fixed if fixed is None else fixed) | self.problem.moments

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Setup) and (self.problem.key, self.fixed) == (other.problem.key, other.fixed)

    def __hash__(self) -> int:
        return hash((self.problem.key, frozenset(self.fixed.items())))

    def settings(self) -> list[sp.Eq]:
        return [sp.Eq(Parameter(name), value, evaluate=False) for name, value in self.fixed.items()]

    def __str__(self) -> str:
        return ", ".join([str(self.problem), *map(display.text, self.settings())])

    def latex(self) -> str:
        problem = self.problem
        norms = {r"\|\theta\|_2^2": problem.penalty.l2 / 2, r"\|\theta\|_1": problem.penalty.l1}
        penalty = " + ".join(
            f"{display.latex(weight)} {norm}" for norm, weight in norms.items() if weight != 0
        )
        parts = [
            rf"\text{{{problem.labels.name} labels}}",
            rf"\ell(y, z) = {display.latex(problem.loss.expr)}",
            rf"\text{{penalty }} {penalty}",
            *(rf"\text{{{feature}}}" for feature in problem.features),
        ]
        return r",\quad ".join([*parts, *map(display.latex, self.settings())])
