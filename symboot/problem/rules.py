"""A second stage given by rules: each sample's weight, label and loss, from its first prediction and label."""

import uuid
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike, NDArray

from symboot.errors import InputError
from symboot.problem import labels
from symboot.problem.losses import Loss, with_own_link
from symboot.problem.second_stage import SecondStage

PerSample = NDArray[np.float64]
"""One number for each sample: shape (n,)."""
Rule = Callable[[PerSample, PerSample], ArrayLike]
"""A function of the first fit's predictions u, and the labels y."""
PROBES = 2000
EXAMPLE_PREDICTIONS = (-3.0, -0.5, 0.5, 3.0)  # near the boundary and far from it, on either side

_TAGS: weakref.WeakKeyDictionary[Rule, uuid.UUID] = weakref.WeakKeyDictionary()


def _tag(rule: Rule | None) -> Hashable:
    """What a rule is compared by. A copy of a lambda or a partial is unequal to it, but a copy of its tag is not."""
    if rule is None or isinstance(rule, np.ufunc):
        return rule
    try:
        return _TAGS.setdefault(rule, uuid.uuid4())
    except TypeError:  # it has no hash, or takes no weak reference
        return uuid.uuid4()


@dataclass(frozen=True, eq=False)
class Rules(SecondStage):
    """Whatever is left as None stays as in the first stage.

    `unseen_weight` replaces `weight` on the samples that the first fit did not see. `breaks` lists the u at
    which a rule jumps or bends, or is None if the rules are analytic.
    """

    name = "a second fit"

    weight: Rule | None = None
    label: Rule | None = None
    loss: Loss | None = None
    breaks: Sequence[float] | None = (0.0,)
    unseen_weight: Rule | None = None
    redraws_labels: bool = False
    """Whether labels are drawn anew from the model at u, as in the residual bootstrap."""
    symmetric: bool = False
    """Whether the rules treat (−u, −y) as they do (u, y), which halves the work."""
    _tags: tuple[Hashable, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_tags", tuple(map(_tag, (self.weight, self.label, self.unseen_weight))))

    @property
    def key(self) -> Hashable:
        """Not `==`, which the engines' caches go by: a copy of a rule may have captured other values."""
        return self._tags, self.loss, self.breaks, self.held_out, self.redraws_labels

    @property
    def predicting_loss(self) -> Loss | None:
        return self.loss and with_own_link(self.loss)

    def weights(self, u: PerSample, y: PerSample, seen: bool) -> PerSample:
        rule = self.weight if seen or self.unseen_weight is None else self.unseen_weight
        weights = np.ones_like(u) if rule is None else _applied("weight", rule, u, y)
        if (weights < 0).any():
            raise InputError(f"the weight rule gives a negative weight at u = {u[np.argmin(weights)]:.3g}")
        return weights

    def labels(self, u: PerSample, y: PerSample) -> PerSample:
        return y if self.label is None else _applied("label", self.label, u, y)

    @property
    def is_of_differences(self) -> bool:
        """Whether adding one number to y, u and z is seen to change nothing but the second label, by as much."""
        if self.loss:
            shift, variables = sp.Dummy(), (labels.y, labels.z, labels.u)
            if sp.expand(self.loss.expr.xreplace({x: x + shift for x in variables})).has(shift):
                return False
        u, y, shifts = np.random.default_rng(0).standard_normal((3, PROBES))

        def seen_at(shift: PerSample | float) -> list[PerSample]:
            weights = (self.weights(u + shift, y + shift, seen) for seen in (True, False))
            return [*weights, self.labels(u + shift, y + shift) - shift]

        return np.allclose(seen_at(0.0), seen_at(2 * shifts), rtol=1e-9, atol=1e-12)

    def example_labels(self, examples: Sequence[float]) -> tuple[float, ...]:
        """What the label rule makes of these labels."""
        u, y = np.meshgrid(EXAMPLE_PREDICTIONS, np.array(examples, dtype=float))
        return tuple(np.unique(self.labels(u.ravel(), y.ravel())).tolist())


def _applied(name: str, rule: Rule, u: PerSample, y: PerSample) -> PerSample:
    try:
        values = np.broadcast_to(np.asarray(rule(u.copy(), y.copy()), dtype=float), u.shape)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the {name} rule must map two NumPy arrays (u, y) to one of their shape; use np.where for a"
            f" condition ({error})"
        ) from error
    if not np.isfinite(values).all():
        raise InputError(f"the {name} rule is not finite at u = {u[np.argmin(np.isfinite(values))]:.3g}")
    return values
