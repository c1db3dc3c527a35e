"""The parameters that some formulas about one model depend on, and the values that they may take."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Self

import sympy as sp

from symboot.algebra.domain import both
from symboot.errors import InputError
from symboot.language.setup import Setup
from symboot.language.values import Values, fixed_with
from symboot.problem.atoms import BaggedError, OfScheme, Placeholder, atoms_in
from symboot.problem.calculus import At, lifts_penalty, operators_in, parameters_of, searched
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.problem.parameters import POSITIVE, REAL, Domain, alpha, offset, substitute
from symboot.problem.weights import WeightLaw

RESAMPLES = Domain(1, includes_low=True, typical=(2, 200))

Constraint = tuple[str, sp.Expr, Domain]
"""What an expression in the parameters is, the expression, and where it must lie."""


class Space:
    """A formula is a SymPy expression in the parameters and in placeholders for atoms."""

    def __init__(self, model: Setup, *formulas: sp.Expr) -> None:
        self.model, self.formulas = model.naming(*formulas), formulas
        self._atoms = atoms_in(*formulas)
        self._finite = [a for a in self._atoms if isinstance(a, OfScheme) and a.resamples is not None]
        self.laws: list[WeightLaw] = list(dict.fromkeys(fit.weights for a in self._atoms for fit in a.fits))
        self.counts: list[sp.Expr] = [sp.S(atom.resamples) for atom in self._finite]
        """The finite numbers of resamples."""
        self._carried: list[Constraint] = []
        for atom in operators_in(*formulas):
            self._carry(Space(model.with_fixed({}), atom.of), atom.outside)
            self._carry(Space(model.with_fixed({}), *atom.arguments), lambda x: x)
        for law in self.laws:
            law.at(model.fixed)  # checks the law's arguments
        for meaning, expr, domain in self._of_resamples() + self._carried:
            if (value := substitute(expr, model.fixed)).is_number:
                domain.check(meaning, value)

    def _carry(self, inner: Space, outside: Callable[[sp.Expr], sp.Expr | None]) -> None:
        """Take over what an operator's operand requires, as far as it can be said without solving anything."""
        self.counts += [B for B in map(outside, inner.counts) if B is not None]
        for what, expr, domain in [
            *inner.constraints,
            *((x.name, x, inner.domains[x]) for x in inner.parameters),
        ]:
            if (value := outside(expr)) is not None and not value.has(Placeholder):
                is_evident = domain.ends == (0, sp.oo) and (
                    value.is_nonnegative if domain.includes_low else value.is_positive
                )
                self._carried += [(what, value, domain)] * (not is_evident)

    def _of_resamples(self) -> list[Constraint]:
        rescaled = (
            a for a in self._finite if a.scheme.dropped is not None and not isinstance(a, BaggedError)
        )
        return [(f"1 - r in {a} (the jackknife has no B)", a.scheme.dropped, POSITIVE) for a in rescaled]

    @functools.cached_property
    def parameters(self) -> list[sp.Symbol]:
        """Those that the formulas depend on and that are not fixed."""
        problem = self.model.problem
        used = frozenset().union(*(parameters_of(problem, formula) for formula in self.formulas))
        used -= set() if problem.has_offset else {offset}
        free = {s for symbol in used for s in substitute(symbol, self.model.fixed).free_symbols}
        return [s for s in problem.domains if s in free] + sorted(free - set(problem.domains), key=str)

    @functools.cached_property
    def domains(self) -> dict[sp.Symbol, Domain]:
        """The model's parameters and any that the formulas bring, each with the values it may take."""
        in_values = (symbol for x in self.model.fixed.values() for symbol in sorted(x.free_symbols, key=str))
        brought = {symbol: _assumed(symbol) for symbol in (*self.parameters, *in_values)}
        brought |= {B: RESAMPLES for B in self.counts if B.is_Symbol}
        brought |= {x: domain for law in self.laws for _, x, domain in law.requirements() if x.is_Symbol}
        for _, x, domain in self._carried:
            brought |= {x: both(domain, brought[x])} if x in brought else {}
        # The model's own come first, and keep their ranges.
        return self.model.problem.domains | brought | self.model.problem.domains

    @functools.cached_property
    def constraints(self) -> list[Constraint]:
        """What the schemes require beyond `domains`."""
        requirements = [requirement for law in self.laws for requirement in law.requirements()]
        requirements += [("the number of resamples", count, RESAMPLES) for count in self.counts]
        if (second := self.model.problem.second) and len(self._atoms) > len(operators_in(*self.formulas)):
            requirements += second.constraints
        requirements += self._carried
        return self._of_resamples() + [
            (what if x.is_Symbol else f"{what} ({x})", x, domain)
            for what, x, domain in requirements
            if x.free_symbols and domain != self.domains.get(x)
        ]

    def moves_in(self, limit: Limit) -> bool:
        """Whether the limit is any other than α → ∞ with all else held, or another is taken first."""
        values = [*self.model.fixed.values(), *(arg for law in self.laws for arg in law.args)]
        values += [x for atom in self._atoms if isinstance(atom, At) for pair in atom.values for x in pair]
        is_plain = limit == LARGE_ALPHA and not any(searched(x) or lifts_penalty(x) for x in self.formulas)
        return not is_plain or any(alpha in value.free_symbols for value in values)

    def bounds(self, over: Mapping[sp.Expr, Domain] | None = None) -> tuple[tuple[sp.Expr, Domain], ...]:
        """The domain of each parameter that is not fixed, or its range in `over`."""
        free = {
            symbol: domain
            for symbol, domain in self.domains.items()
            if symbol.name not in self.model.fixed and (symbol != offset or self.model.problem.has_offset)
        }
        return tuple((free | dict(over or {})).items())

    def naming(self, *exprs: sp.Expr) -> Self:
        """As `Setup.naming`, for what has a range or tends to a limit."""
        model = self.model.naming(*exprs)
        return self if model is self.model else type(self)(model, *self.formulas)

    def fixing(self, values: Mapping[str, Values]) -> Self:
        """With more parameters fixed, as users give them."""
        if not values:
            return self
        return type(self)(
            self.model.with_fixed(fixed_with(self.model.fixed, values, self.domains)), *self.formulas
        )


def _assumed(symbol: sp.Symbol) -> Domain:
    return Domain(0, includes_low=not symbol.is_positive) if symbol.is_nonnegative else REAL


def shared_model(spaces: Sequence[Space]) -> Setup:
    if not isinstance(spaces, Sequence) or not spaces or not all(isinstance(each, Space) for each in spaces):
        raise InputError(f'expected a list of quantities, such as [sb.Ridge()["var_pb"]], not {spaces!r}')
    model = spaces[0].model
    for other in spaces[1:]:
        if other.model != model:
            raise InputError(
                f"cannot mix two models, ({model}) and ({other.model}); evaluate each on its own"
            )
    return model
