"""A learning problem with some of its parameters fixed: all that the engines need to know of a model."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import sympy as sp

from symboot.language.parser import vocabulary_with
from symboot.language.values import Values, fixed_with
from symboot.problem.calculus import At, Search, has_offset, with_operands
from symboot.problem.parameters import Domain, Parameter, Point, offset
from symboot.problem.problem import Problem
from symboot.support import display


def _moved(exprs: tuple[sp.Expr, ...]) -> set[str]:
    return {x.name for atom in with_operands(*exprs) if isinstance(atom, At | Search) for x in atom.varied}


class Setup(display.Displayable):
    def __init__(self, problem: Problem, values: Mapping[str, Values]) -> None:
        self.problem = problem
        self._fix(fixed_with({}, values, problem.domains))

    def _fix(self, fixed: Point) -> None:
        self.fixed = fixed
        if fixed.get(offset.name, 0) != 0 or any(offset in x.free_symbols for x in fixed.values()):
            self.problem = self.problem.with_offset
        if (index := fixed.get(self.problem.labels.tail_index or "")) is not None:
            self.problem = replace(self.problem, has_light_tail=bool((index - 2).is_positive))

    def within(self, ranges: Mapping[sp.Expr, Domain]) -> Self:
        """For a claim about these ranges, which may leave out the tails that have no variance."""
        index = next((x for key, x in ranges.items() if str(key) == self.problem.labels.tail_index), None)
        if index is None or index.low < 2 or index.holds(2):
            return self
        return self._with(replace(self.problem, has_light_tail=True))

    def _with(self, problem: Problem) -> Self:
        other = copy.copy(self)
        other.problem = problem
        return other

    def naming(self, *exprs: sp.Expr) -> Self:
        """With the offset a parameter like any other, if one of `exprs` has it, and with any tail if one moves that."""
        problem = self.problem
        if not problem.has_offset and any(map(has_offset, exprs)):
            problem = problem.with_offset
        if problem.has_light_tail and problem.labels.tail_index in _moved(exprs):
            problem = replace(problem, has_light_tail=False)
        return self if problem is self.problem else self._with(problem)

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
