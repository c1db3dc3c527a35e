"""The parameter values that a claim is about: all that its quantities allow, less what `over` leaves out."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import sympy as sp

from symboot.algebra.domain import EmptyError, impose, narrowed
from symboot.algebra.signs import Bounds
from symboot.errors import InputError
from symboot.language.ranges import Over, key_with
from symboot.language.setup import Setup
from symboot.language.space import Space
from symboot.problem.parameters import Domain, substitute

Coordinates = dict[sp.Expr, sp.Expr]
Place = frozenset[sp.Eq]
"""A thin set: equations that hold together."""


def margins(expr: sp.Expr, domain: Domain) -> list[sp.Expr]:
    """As `Domain.margins`, without a lower end of 0 that `expr` keeps to by its own sign."""
    is_evident = domain.ends[0] == 0 and expr.is_nonnegative
    return domain.margins(expr)[1 if is_evident else 0 :]


def widest(places: Sequence[Place]) -> list[Place]:
    """Without those that lie inside another."""
    return [place for place in dict.fromkeys(places) if not any(other < place for other in places)]


class Region:
    """`space` has all of a claim's parameters and schemes, and its model has their fixed values.

    `natural` is each free parameter's own range, as far as the schemes let it go, and `domains` is that within
    `over`. `coupled` holds the conditions that are no range of one parameter. A parameter that is `moving` to a
    limit is left out, with every condition on it.
    """

    def __init__(self, space: Space, over: Over, moving: sp.Symbol | None = None) -> None:
        self.space, self.model, self.over, self.moving = space, space.model, over, moving
        fixed = space.model.fixed
        asked = [(key_with(key, fixed), domain) for key, domain in over.items()]
        for key, (value, domain) in zip(over, asked, strict=True):
            if value.is_number and not (value.is_finite and domain.holds(value)):
                raise EmptyError(f"{key} must be {domain}, but the values that are set make it {value}")
        # A set value or a range of a ratio ties the parameters in it to the claim; any other unused range is idle.
        used = set(space.parameters).union(*(x.free_symbols for x in fixed.values()))
        for _ in asked:
            used = used.union(*(x.free_symbols for x, _ in asked if x.free_symbols & used))
        self.natural = {s: domain for s, domain in space.domains.items() if s in used and s != moving}
        required = [(substitute(expr, fixed), domain) for _, expr, domain in space.constraints]
        required += [
            (fixed[s.name], domain.settable) for s, domain in space.domains.items() if s.name in fixed
        ]
        self.coupled: list[tuple[sp.Expr, Domain]] = []
        self._narrow(self.natural, required)
        self.domains = dict(self.natural)
        self._narrow(self.domains, asked)

    def _narrow(self, domains: dict[sp.Symbol, Domain], conditions: Sequence[tuple[sp.Expr, Domain]]) -> None:
        for expr, domain in conditions:
            if expr.free_symbols <= set(domains) and not impose(domains, expr, domain):
                self.coupled.append((expr, domain))

    @classmethod
    def of(cls, space: Space, over: Over, moving: sp.Symbol | None = None) -> Region:
        """With any parameter fixed whose range has shrunk to a point."""
        region = cls(space, over, moving)
        single = [
            (symbol, domain.ends[0]) for symbol, domain in region.domains.items() if domain.low == domain.high
        ]
        return region.on(sp.Eq(*single[0], evaluate=False)) if single else region

    def on(self, place: sp.Eq) -> Region:
        return Region.of(self.space.fixing({place.lhs.name: place.rhs}), self.over, self.moving)

    def within(self, over: Over) -> Region:
        return Region.of(self.space, narrowed(self.over, over.items()), self.moving)

    @property
    def ratios(self) -> dict[sp.Expr, Domain]:
        return {x: domain for x, domain in self.coupled if all(part.is_Symbol for part in sp.fraction(x))}

    @property
    def bounds(self) -> Bounds:
        return (*self.domains.items(), *self.ratios.items())

    def edges(self) -> dict[sp.Eq, bool]:
        """The closed ends of the parameters' own ranges, such as λ = 0, and whether `over` asks for each."""
        return {
            sp.Eq(symbol, end, evaluate=False): any(sp.numer(key) == symbol for key in self.over)
            for symbol, domain in self.natural.items()
            for end in domain.closed_ends
            if self.domains[symbol].holds(end)
            if all(x.holds(0) for ratio, x in self.ratios.items() if end == 0 and sp.numer(ratio) == symbol)
        }

    def axes(self) -> dict[sp.Expr, Domain]:
        """Coordinates for drawing points. A ratio stands in for a parameter in it that has no range itself."""
        axes: dict[sp.Expr, Domain] = dict(self.domains)
        taken: set[sp.Symbol] = set()
        for ratio, domain in self.ratios.items():
            spare = [symbol for symbol in sp.fraction(ratio) if symbol not in self.over and symbol in axes]
            if spare and not taken & ratio.free_symbols:
                taken |= ratio.free_symbols
                axes[ratio] = dataclasses.replace(domain, typical=axes.pop(spare[0]).typical)
        return axes

    def parameters_at(self, coordinates: Coordinates) -> Coordinates:
        point = {key: x for key, x in coordinates.items() if key.is_Symbol}
        for ratio in (key for key in coordinates if not key.is_Symbol):
            above, below = sp.fraction(ratio)
            value = coordinates[ratio]
            point |= {above: value * point[below]} if below in point else {below: point[above] / value}
        return point

    def values_at(self, point: Coordinates) -> dict[str, sp.Expr]:
        """Of the fixed parameters too."""
        values = {name: sp.S(x.xreplace(point)) for name, x in self.model.fixed.items()}
        return {name: x for name, x in values.items() if x.is_number} | {s.name: x for s, x in point.items()}

    def model_at(self, point: Coordinates) -> Setup:
        return self.model.with_fixed(self.values_at(point))

    def admits(self, point: Coordinates, interior: bool = False) -> bool:
        """Whether no condition on the parameters in `point` is broken."""
        for expr, domain in (*self.domains.items(), *self.coupled):
            if expr.free_symbols <= point.keys():
                value = sp.S(expr.xreplace(point))
                if not (value.is_finite and domain.holds(value)) or (interior and value in domain.ends):
                    return False
        try:
            for law in self.space.laws:  # moments have more conditions than can be listed
                law.at(self.values_at(point))
        except InputError:
            return False
        return True
