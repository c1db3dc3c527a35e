"""What the user's fit minimises, and how a model or a loss says so."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import sympy as sp

from symboot.api.model import Model
from symboot.errors import InputError, UnsupportedError
from symboot.fitting.losses import Array
from symboot.language.parts import choose, loss_from
from symboot.language.values import Scalar, fixed_with
from symboot.problem import losses
from symboot.problem.labels import y, z
from symboot.problem.losses import LOSSES, Loss
from symboot.problem.parameters import NONNEGATIVE, Point, lam
from symboot.problem.problem import PROBLEMS, Problem

NOT_SMOOTH = "standard errors from one fit need a smooth loss, and an l2 penalty or none"


@dataclass(frozen=True)
class Recipe:
    """`intercept` is as for `Regression`. `fitted` is an estimator's own intercept and coefficients."""

    loss: Loss
    lam: float
    intercept: bool | float
    threshold: float | None = None
    fitted: Array | None = None
    classes: Array | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def is_binary(self) -> bool:
        """A loss of the margin y·z ignores a label 0, so it must be meant for ±1."""
        return self.classes is not None or not self.loss.expr.xreplace({y: sp.S.Zero}).has(z)


def from_model(
    model: Model | str | sp.Expr, loss: str | sp.Expr | None, intercept: bool, values: Mapping[str, Scalar]
) -> Recipe:
    chosen, fixed = _parts(model)
    chosen = (chosen if loss is None else loss_from(loss)).as_built_in
    if not (chosen.smooth or chosen == losses.HUBER):
        raise UnsupportedError(f"{NOT_SMOOTH}; the {chosen.name} loss has a corner")
    domains = {lam: NONNEGATIVE} | chosen.domains
    fixed = fixed_with({s.name: fixed[s.name] for s in domains if s.name in fixed}, values, domains)
    if symbolic := [name for name, value in fixed.items() if not value.is_number]:
        raise InputError(f"{symbolic[0]} must be a number, not {fixed[symbolic[0]]}")
    threshold = float(fixed["threshold"]) if "threshold" in fixed else None
    return Recipe(chosen, float(fixed.get("lam", 0)), intercept, threshold)


def _parts(model: Model | str | sp.Expr) -> tuple[Loss, Point]:
    """The loss and the fixed values of a model, or of a loss that stands for one."""
    if isinstance(model, str) and re.fullmatch(r"[A-Za-z]{2,}([-_][Nn]et)?", model.strip()):
        part = choose("model", model, LOSSES | PROBLEMS | dict.fromkeys(("ols", "linear"), losses.SQUARE))
        return (part if isinstance(part, Loss) else _loss_of(part)), {}
    return (_loss_of(model.problem), model.fixed) if isinstance(model, Model) else (loss_from(model), {})


def _loss_of(problem: Problem) -> Loss:
    if problem.second or not problem.penalty.smooth:
        raise UnsupportedError(f"{NOT_SMOOTH}; {problem} is no such fit")
    return problem.loss
