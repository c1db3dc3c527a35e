"""What a problem asks of a second fit, made on the same samples once the first fit's predictions are known."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import sympy as sp

from symboot.problem.losses import Loss
from symboot.problem.parameters import FRACTION, Domain, Parameter

initial = Parameter("initial", positive=True)
"""The first fit sees this random share of the samples or, if it is held out, as many other ones."""
budget = Parameter("budget", positive=True)
"""The share of the samples that get a label."""
# Both reach 1, since in a claim either typical range may stand for that of initial/budget.
_INITIAL, _BUDGET = replace(FRACTION, typical=(0.01, 1)), replace(FRACTION, typical=(0.1, 1))


@dataclass(frozen=True, eq=False, kw_only=True)
class SecondStage:
    """`results` are the names of its quantities, and `constraints` are as a weight law's requirements."""

    name: ClassVar[str]
    results: ClassVar[tuple[str, ...]] = ("test_error", "m", "q", "q01", "v", "chi")
    domains: ClassVar[Mapping[sp.Symbol, Domain]] = {initial: _INITIAL}
    constraints: ClassVar[tuple[tuple[str, sp.Expr, Domain], ...]] = ()

    held_out: bool = False

    @property
    def key(self) -> Hashable:
        """What models are compared by."""
        return self

    @property
    def predicting_loss(self) -> Loss | None:
        """The second fit's loss, if it has a link of its own."""
        return None


@dataclass(frozen=True)
class MarginSelection(SecondStage):
    """Label the samples nearest the first fit's boundary until the budget is spent; fit on all labels."""

    name = "active learning"
    results = (*SecondStage.results, "test_error_random", "test_error_held_out")
    domains: ClassVar = {budget: _BUDGET, initial: _INITIAL}
    constraints = (("initial exceeds budget, which pays for it: their ratio", initial / budget, FRACTION),)
