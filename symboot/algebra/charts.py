"""Changes of variables that turn a region, given by equations and inequalities, into the positive orthant.

An equation that is linear in a variable removes it. An inequality that is linear in one bounds it, and a new
positive variable then runs over that interval. What is left over stays as a side condition.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from flint import fmpq, fmpq_mpoly

from symboot.algebra.budget import CALL, TERM, Budget
from symboot.algebra.products import Factor, Product, Step, by_powers

BAND = fmpq(1, 2**30)  # the relative width to which an equation is widened if it cannot be solved


@dataclass(frozen=True)
class Chart:
    """The image under `steps` of the orthant's points at which every one of `sides` is positive.

    That image holds the region, but for a set without interior where it has been `split`.
    """

    one: fmpq_mpoly
    """Of the ring, in which the variables that are best replaced come first."""
    budget: Budget
    steps: tuple[Step, ...] = ()
    sides: tuple[Product, ...] = ()
    """In the new variables."""
    is_empty: bool = False
    is_widened: bool = False
    """Whether an equation has been replaced by a narrow band around it."""

    def pulled(self, product: Product, start: int = 0) -> Product:
        """In the new variables, from those that stood after `start` steps."""
        for step in self.steps[start:]:
            product = product.substituted(step)
        return product

    def unsettled(self, product: Product) -> Product:
        """A function of the same sign, without the factors whose signs the side conditions give."""
        known = [(side.doubtful[0], side.constant < 0) for side in self.sides if len(side.doubtful) == 1]
        constant, factors = product.constant, []
        for factor in product.factors:
            negative = next((below for polynomial, below in known if polynomial == factor.polynomial), None)
            if negative is None:
                factors.append(factor)
            elif negative and factor.power % 2:
                constant = -constant
        return Product(constant, tuple(factors))

    def after(self, variable: int, value: Product) -> Chart:
        step = Step(variable, value, self.one, self.budget)
        chart = dataclasses.replace(self, steps=(*self.steps, step), sides=())
        return chart._with([side.substituted(step) for side in self.sides])

    def _with(self, sides: Sequence[Product]) -> Chart:
        chart = self
        for side in sorted(sides, key=lambda side: len(side.doubtful)):
            side = chart.unsettled(side)
            if side.sign == -1:
                return dataclasses.replace(chart, is_empty=True)
            if side.sign is None:
                lean = Product(side.constant, tuple(Factor(f, 1, False) for f in side.doubtful))
                chart = dataclasses.replace(chart, sides=(*chart.sides, lean))
        return chart

    def where(self, positive: Product) -> Chart:
        """The part on which a function of the first variables is positive."""
        return self if self.is_empty else self._with([self.pulled(positive)]).absorbed()

    def on(self, zero: Product) -> Chart:
        """The part on which a function of the first variables is zero."""
        zero = self.pulled(zero)
        factors = [f.polynomial for f in zero.factors if f.power > 0 and not f.evident]
        if not factors:
            return dataclasses.replace(self, is_empty=self.is_empty or zero.constant != 0)
        for variable, slope, offset in self._linear(factors[0]) if len(factors) == 1 else ():
            if any(all(f.evident for f in part.factors) for part in (slope, offset)):  # so never 0 = 0
                return self._with([-offset / slope]).after(variable, -offset / slope).absorbed()
        equation = Product(fmpq(1), tuple(Factor(f, 1, False) for f in factors)).part(1, self.one)
        width = BAND * self.one.context().from_dict({powers: abs(c) for powers, c in equation.terms()})
        band = [Product.of(width + equation), Product.of(width - equation)]
        return dataclasses.replace(self, is_widened=True)._with(band)

    def _linear(self, polynomial: fmpq_mpoly) -> Iterator[tuple[int, Product, Product]]:
        for variable, degree in enumerate(polynomial.degrees()):
            if degree == 1:
                self.budget.spend(TERM * len(polynomial) + CALL)
                offset, slope = map(Product.of, by_powers(polynomial, variable))
                yield variable, slope, offset

    def absorbed(self) -> Chart:
        """With every side condition built into the variables that can be, without taking cases."""
        for index, side in enumerate(self.sides if not self.is_empty else ()):
            others = dataclasses.replace(self, sides=self.sides[:index] + self.sides[index + 1 :])
            for variable, slope, offset in self._linear(side.doubtful[0]) if len(side.doubtful) == 1 else ():
                signs = [others.unsettled(Product(side.constant) * part).sign for part in (slope, offset)]
                if None in signs:
                    continue
                if signs[0] == signs[1]:
                    return dataclasses.replace(others, is_empty=signs[0] == -1).absorbed()
                s = self.one.context().gen(variable)
                beyond = Product.of(1 + s) if signs[0] == 1 else Product.of(s) / Product.of(1 + s)
                return others.after(variable, -offset / slope * beyond).absorbed()
        return self

    def split(self) -> tuple[Chart, Chart] | None:
        """Two cases, by the sign of a polynomial that keeps a side condition from being built in."""
        obstacles = [side.doubtful[0] for side in self.sides if len(side.doubtful) > 1]
        for side in self.sides if not obstacles else ():
            for _, *parts in self._linear(side.doubtful[0]):
                obstacles += [f for part in parts for f in self.unsettled(part).doubtful]
        if not obstacles:
            return None
        positive, bare = Product.of(min(obstacles, key=len)), dataclasses.replace(self, sides=())
        above, below = (bare._with([case, *self.sides]).absorbed() for case in (positive, -positive))
        return above, below
