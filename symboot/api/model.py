"""A model: a learning problem with some of its parameters fixed, from which quantities are drawn."""

from __future__ import annotations

import functools
from typing import Any, ClassVar

import sympy as sp

from symboot.api.quantity import Quantity
from symboot.errors import InputError, suggestion
from symboot.language.parser import parse, vocabulary
from symboot.language.parts import choose, loss_from
from symboot.language.values import fixed_with
from symboot.problem import atoms
from symboot.problem.labels import LABELS
from symboot.problem.names import QUANTITIES
from symboot.problem.parameters import Parameter, Point
from symboot.problem.penalties import PENALTIES
from symboot.problem.problem import PROBLEMS, Problem
from symboot.problem.schemes import FRESH_DATA, Scheme, pair_of
from symboot.support import display


class Model(display.Displayable):
    """A named model, with any of its parts replaced: `Model("sign", loss="square", lam=1)`.

    `labels`, `loss` and `penalty` are names; `loss` may also be a smooth convex expression in y and z.
    Other keywords fix parameters, and the rest stay symbolic. Index a model with an expression to get a
    quantity, `model["var_pb - var_true"]`, or use an attribute, `model.var_pb`.
    """

    def __init__(
        self,
        name: str = "ridge",
        /,
        *,
        labels: str | None = None,
        loss: str | sp.Expr | None = None,
        penalty: str | None = None,
        **fixed: Any,
    ) -> None:
        base = choose("model", name, PROBLEMS)
        self.problem = Problem(
            base.labels if labels is None else choose("labels", labels, LABELS),
            base.loss if loss is None else loss_from(loss),
            base.penalty if penalty is None else choose("penalty", penalty, PENALTIES),
        )
        self.fixed: Point = fixed_with({}, fixed, self.problem.domains)

    def with_fixed(self, fixed: Point) -> Model:
        model = object.__new__(type(self))
        model.problem, model.fixed = self.problem, fixed
        return model

    def __getitem__(self, expression: str) -> Quantity:
        if not isinstance(expression, str):
            raise InputError(f'index a model with text, such as "var_pb - var_true", not {expression!r}')
        return _quantity(self, expression)

    def variance(self, scheme: Scheme = FRESH_DATA, *, resamples: Any = None) -> Quantity:
        """The variance that `scheme` reports; by default the true one."""
        return Quantity(self, atoms.Variance(_scheme(scheme)).symbol).with_resamples(resamples)

    def bias2(self, scheme: Scheme = FRESH_DATA, *, resamples: Any = None) -> Quantity:
        """The squared bias that `scheme` reports; by default the true one."""
        return Quantity(self, atoms.Bias2(_scheme(scheme)).symbol).with_resamples(resamples)

    def overlap(self, first: Scheme = FRESH_DATA, second: Scheme | None = None) -> Quantity:
        """q₁₂ between a draw of `first` and a draw of `second`, or another of `first`."""
        return Quantity(self, atoms.Q12(pair_of(_scheme(first), _scheme(second or first))).symbol)

    def _ipython_key_completions_(self) -> list[str]:
        return list(QUANTITIES)

    def __getattr__(self, name: str) -> Quantity:
        raise AttributeError(f"a model has no attribute '{name}'{suggestion(name, QUANTITIES)}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and (self.problem, self.fixed) == (other.problem, other.fixed)

    def __hash__(self) -> int:
        return hash((self.problem, frozenset(self.fixed.items())))

    def settings(self) -> list[sp.Eq]:
        return [sp.Eq(Parameter(name), value, evaluate=False) for name, value in self.fixed.items()]

    def __str__(self) -> str:
        return ", ".join([str(self.problem), *map(display.text, self.settings())])

    def __repr__(self) -> str:
        return f"Model({self})"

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
        ]
        return r",\quad ".join([*parts, *map(display.latex, self.settings())])


def _named_quantity(name: str) -> property:
    return property(lambda model: model[name], doc=str(QUANTITIES[name]))


for _name in QUANTITIES:
    setattr(Model, _name, _named_quantity(_name))


@functools.lru_cache(maxsize=4096)
def _quantity(model: Model, expression: str) -> Quantity:
    return Quantity(model, parse(expression, vocabulary(model.problem)))


def as_model(model: Model | str) -> Model:
    return model if isinstance(model, Model) else Model(model)


def _scheme(scheme: Any) -> Scheme:
    if not isinstance(scheme, Scheme):
        raise InputError(f"expected a scheme, such as sb.PairBootstrap(), not {scheme!r}")
    return scheme


class _Named(Model):
    name: ClassVar[str]

    def __init__(self, **parts_and_parameters: Any) -> None:
        super().__init__(self.name, **parts_and_parameters)


class Ridge(_Named):
    """y = z + N(0, Delta), the square loss, and the penalty lam·‖θ‖²/2."""

    name = "ridge"


class Logistic(_Named):
    """y = ±1 with probability σ(±z), the logistic loss, and the penalty lam·‖θ‖²/2."""

    name = "logistic"


class Poisson(_Named):
    """y = Poisson(eᶻ), the loss eᶻ − yz, and the penalty lam·‖θ‖²/2."""

    name = "poisson"


class Sign(_Named):
    """y = sign(z + N(0, noise)), the logistic loss, and the penalty lam·‖θ‖²/2."""

    name = "sign"


class Huber(_Named):
    """Gaussian noise with a share of `outliers`, Huber's loss with its `threshold`, and lam·‖θ‖²/2."""

    name = "huber"


class Hinge(_Named):
    """y = sign(z + N(0, noise)), the hinge loss, and the penalty lam·‖θ‖²/2."""

    name = "hinge"


class Lasso(_Named):
    """y = z + N(0, Delta), the square loss, and lam·‖θ‖₁. The teacher is sparse if `density` < 1."""

    name = "lasso"


class ElasticNet(_Named):
    """As the lasso, with the penalty lam·‖θ‖²/2 + l1·‖θ‖₁."""

    name = "elastic-net"
