"""The parameters that some formulas about one model depend on, and the values that they may take."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Self

import sympy as sp

from symboot.errors import InputError
from symboot.language.setup import Setup
from symboot.language.values import Values, fixed_with
from symboot.problem.atoms import OfScheme, Placeholder, atoms_in
from symboot.problem.covariance import Moment
from symboot.problem.limits import LARGE_ALPHA, Limit
from symboot.problem.parameters import POSITIVE, REAL, Domain, alpha, offset, r, substitute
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
        for law in self.laws:
            law.at(model.fixed)  # checks the law's arguments
        for meaning, expr, domain in self._of_resamples():
            if (value := substitute(expr, model.fixed)).is_number:
                domain.check(meaning, value)

    def _of_resamples(self) -> list[Constraint]:
        rescaled = (atom for atom in self._finite if atom.scheme.dropped is not None)
        return [(f"1 - r in {a} (the jackknife has no B)", a.scheme.dropped, POSITIVE) for a in rescaled]

    @functools.cached_property
    def parameters(self) -> list[sp.Symbol]:
        """Those that the formulas depend on and that are not fixed."""
        problem = self.model.problem
        used = {
            s
            for formula in self.formulas
            for s in formula.free_symbols
            if not isinstance(s, Placeholder | Moment)
        }
        if any(atom.fits for atom in self._atoms):
            used |= set(problem.domains) - {r, offset}
        elif self._atoms:
            used |= {alpha, *problem.labels.domains, *problem.teacher.domains}
        used |= {offset} if self._atoms and problem.has_offset else set()
        used = used.union(*(law.symbols for law in self.laws), *(B.free_symbols for B in self.counts))
        free = {s for symbol in used for s in substitute(symbol, self.model.fixed).free_symbols}
        return [s for s in problem.domains if s in free] + sorted(free - set(problem.domains), key=str)

    @functools.cached_property
    def domains(self) -> dict[sp.Symbol, Domain]:
        """The model's parameters and any that the formulas bring, each with the values it may take."""
        in_values = (symbol for x in self.model.fixed.values() for symbol in sorted(x.free_symbols, key=str))
        brought = {symbol: _assumed(symbol) for symbol in (*self.parameters, *in_values)}
        brought |= {B: RESAMPLES for B in self.counts if B.is_Symbol}
        brought |= {x: domain for law in self.laws for _, x, domain in law.requirements() if x.is_Symbol}
        return self.model.problem.domains | brought | self.model.problem.domains

    @functools.cached_property
    def constraints(self) -> list[Constraint]:
        """What the schemes require beyond `domains`."""
        requirements = [requirement for law in self.laws for requirement in law.requirements()]
        requirements += [("the number of resamples", count, RESAMPLES) for count in self.counts]
        if (second := self.model.problem.second) and self._atoms:
            requirements += second.constraints
        return self._of_resamples() + [
            (what if x.is_Symbol else f"{what} ({x})", x, domain)
            for what, x, domain in requirements
            if x.free_symbols and domain != self.domains.get(x)
        ]

    def moves_in(self, limit: Limit) -> bool:
        """Whether the limit is any other than α → ∞ with all else held."""
        values = (*self.model.fixed.values(), *(arg for law in self.laws for arg in law.args))
        return limit != LARGE_ALPHA or any(alpha in value.free_symbols for value in values)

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
