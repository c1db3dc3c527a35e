"""Losses ℓ(y, z), each a SymPy expression that is convex in z. A new loss is one entry here."""

from dataclasses import dataclass, field

import sympy as sp

from symboot.errors import InputError
from symboot.problem.labels import y, z
from symboot.problem.parameters import POSITIVE, Domain, Parameter

threshold = Parameter("threshold", positive=True)


@dataclass(frozen=True)
class Loss:
    name: str
    expr: sp.Expr
    mean: sp.Expr = z
    """The label that a prediction z stands for, when labels are not ±1."""
    smooth: bool = True
    domains: dict[sp.Symbol, Domain] = field(default_factory=dict, compare=False)


SQUARE = Loss("square", (y - z) ** 2 / 2)
LOGISTIC = Loss("logistic", sp.log(1 + sp.exp(-y * z)))
POISSON = Loss("poisson", sp.exp(z) - y * z, mean=sp.exp(z))
HUBER = Loss(
    "huber",
    sp.Piecewise(
        ((y - z) ** 2 / 2, abs(y - z) <= threshold), (threshold * (abs(y - z) - threshold / 2), True)
    ),
    smooth=False,
    domains={threshold: POSITIVE},
)
HINGE = Loss("hinge", sp.Piecewise((1 - y * z, y * z < 1), (0, True)), smooth=False)

LOSSES = {loss.name: loss for loss in (SQUARE, LOGISTIC, POISSON, HUBER, HINGE)}


def user_loss(expr: sp.Expr) -> Loss:
    """A smooth convex loss from an expression in symbols named y and z."""
    expr = expr.xreplace({s: {"y": y, "z": z}.get(s.name, s) for s in expr.free_symbols})
    if not expr.has(z) or expr.free_symbols - {y, z}:
        raise InputError(f"a loss is an expression in y and z alone, and must depend on z; {expr} is not")
    return Loss(str(expr), expr)
