"""Losses on arrays: their derivatives in the prediction z, and their proximal step."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import sympy as sp

from symboot.errors import NoAnswerError, UnsupportedError
from symboot.problem import labels, losses
from symboot.problem.parameters import Point, substitute

Array = np.ndarray
MAX_PROXIMAL_STEPS = 200  # enough to bisect a bracket of 1e40 down to rounding
LAST_PROXIMAL_STEP = 1e-12  # relative; Newton's method then leaves only rounding
MAX_PRIOR_VARIANCE = 1000  # the nodes for a posterior grow as its square root
POSTERIOR_STEP = 0.6  # in z: with poles at ±iπ, the trapezoid rule then errs by 1e-14
POSTERIOR_REACH = 9  # standard deviations, beyond which a Gaussian weighs less than rounding
LARGEST_EXPONENT = 300  # its exponential can still be squared in a float


@functools.lru_cache(maxsize=256)
def _compiled(expr: sp.Expr, order: int) -> Callable[..., Array]:
    derivative = sp.diff(expr, labels.z, order).replace(sp.DiracDelta, lambda *_: sp.S.Zero)
    derivative = derivative.replace(sp.sinh, lambda x: sp.tanh(x) * sp.cosh(x))  # sinh/cosh overflows
    variables = (labels.y, labels.z, labels.u)
    function: Callable[..., Array] = sp.lambdify(variables, derivative, ["scipy", "numpy"], cse=True)
    return function


def derivative_at(expr: sp.Expr, order: int, y: Array, z: Array, u: Array | None = None) -> Array:
    with np.errstate(all="ignore"):
        return _compiled(expr, order)(y, z, u) + np.zeros(np.broadcast_shapes(np.shape(y), np.shape(z)))


@dataclass(frozen=True)
class ArrayLoss:
    """A loss of any form, differentiated by SymPy. The subclasses are quicker, and keep their digits in the tails.

    The arrays that a method takes broadcast together, and its results have their shape.
    """

    expr: sp.Expr
    mean: sp.Expr = labels.z
    is_quadratic: ClassVar[bool] = False
    is_piecewise_linear: ClassVar[bool] = False
    """Whether it has no curvature for Newton's method to use."""
    always_has_fit: ClassVar[bool] = False
    """Whether an unpenalised fit is known to exist on any data."""
    has_posterior: ClassVar[bool] = False
    """Whether `posterior_pull` is written."""

    def value(self, y: Array, z: Array) -> Array:
        return derivative_at(self.expr, 0, y, z)

    def slope(self, y: Array, z: Array) -> Array:
        return derivative_at(self.expr, 1, y, z)

    def curvature(self, y: Array, z: Array) -> Array:
        return np.maximum(derivative_at(self.expr, 2, y, z), 0)

    def predicted_label(self, z: Array) -> Array:
        return derivative_at(self.mean, 0, z, z)

    def pull(self, y: Array, omega: Array, v: Array, weights: Array) -> tuple[Array, Array]:
        """g = (u − ω)/v and −∂g/∂ω, where u minimises (u − ω)²/(2v) + weights·ℓ(y, u)."""
        u = self._proximal_point(y, omega, v * weights)
        stiffness = weights * self.curvature(y, u)
        # Where u is pinned to the loss's own minimum, the slope there has lost its digits.
        g = np.where(v * stiffness > 1, (u - omega) / v, -weights * self.slope(y, u))
        return g, stiffness / (1 + v * stiffness)

    def posterior_pull(self, y: Array, omega: Array, v: Array, weights: Array) -> tuple[Array, Array]:
        """As `pull`, where u is the mean of exp(−(u − ω)²/(2v) − ℓ(y, u)) and not its mode."""
        raise NotImplementedError

    def _proximal_point(self, y: Array, omega: Array, reach: Array) -> Array:
        """Newton's method, which bisects whenever a step would leave the bracket or shrink too slowly."""
        explicit = omega - reach * self.slope(y, omega)
        low, high = np.minimum(omega, explicit), np.maximum(omega, explicit)
        u, last_step = omega, np.full_like(low, np.inf)
        for _ in range(MAX_PROXIMAL_STEPS):
            excess = u - omega + reach * self.slope(y, u)
            low, high = np.where(excess < 0, u, low), np.where(excess > 0, u, high)
            step = excess / (1 + reach * self.curvature(y, u))
            settled = abs(step) <= LAST_PROXIMAL_STEP * (abs(u) + abs(omega))
            if settled.all():
                return u - step
            trusted = settled | ((low <= u - step) & (u - step <= high) & (abs(step) < last_step / 2))
            step = np.where(trusted, step, u - (low + high) / 2)
            u, last_step = u - step, abs(step)
        raise NoAnswerError(
            f"the proximal point of {self.expr} was not found; is the loss convex and finite?"
        )


class SquareLoss(ArrayLoss):
    is_quadratic = always_has_fit = has_posterior = True
    posterior_pull = ArrayLoss.pull  # a Gaussian's mean is its mode

    def slope(self, y: Array, z: Array) -> Array:
        return z - y

    def curvature(self, y: Array, z: Array) -> Array:
        return np.ones_like(z)


class LogisticLoss(ArrayLoss):
    has_posterior = True

    def value(self, y: Array, z: Array) -> Array:
        return np.logaddexp(0, -y * z)

    def slope(self, y: Array, z: Array) -> Array:
        with np.errstate(over="ignore"):
            return y / (-1 - np.exp(y * z))

    def curvature(self, y: Array, z: Array) -> Array:
        odds = np.exp(-abs(z))
        return odds / (1 + odds) ** 2

    def posterior_pull(self, y: Array, omega: Array, v: Array, weights: Array) -> tuple[Array, Array]:
        """∂ log Z/∂ω and −∂² log Z/∂ω² for Z = E σ(yz), z ~ N(ω, v), by the trapezoid rule."""
        step = POSTERIOR_STEP / math.sqrt(np.clip(v.max(), 1, 10 * MAX_PRIOR_VARIANCE))
        margin, spread = y * omega, np.sqrt(v)
        Z, first, second = np.zeros((3, *margin.shape))
        count = math.ceil(POSTERIOR_REACH / step)
        for node in step * np.arange(-count, count + 1):
            odds = np.exp(np.minimum(-margin - spread * node, LARGEST_EXPONENT))
            right = 1 / (1 + odds)
            mass, wrong = math.exp(-(node**2) / 2) * right, odds * right
            Z += mass
            first += mass * wrong
            second += mass * wrong * (wrong - right)
        return y * first / Z, (first / Z) ** 2 - second / Z


class PoissonLoss(ArrayLoss):
    def slope(self, y: Array, z: Array) -> Array:
        return np.exp(z) - y

    def curvature(self, y: Array, z: Array) -> Array:
        return np.exp(z)


@dataclass(frozen=True)
class HuberLoss(ArrayLoss):
    threshold: float = 1.0
    always_has_fit = True

    def slope(self, y: Array, z: Array) -> Array:
        return np.clip(z - y, -self.threshold, self.threshold)

    def curvature(self, y: Array, z: Array) -> Array:
        return (abs(z - y) <= self.threshold).astype(float)


class HingeLoss(ArrayLoss):
    """max(gap, floor·gap), where the gap is the target less the margin, sign·z."""

    is_piecewise_linear = True
    floor: ClassVar[float] = 0.0

    def signs_and_targets(self, y: Array) -> tuple[Array, Array]:
        return y, np.ones_like(y)

    def curvature(self, y: Array, z: Array) -> Array:
        name, smooth = ("absolute", "huber") if self.floor else ("hinge", "logistic")
        raise UnsupportedError(f"the {name} loss has no second derivative; refit, or use the {smooth} loss")

    def pull(self, y: Array, omega: Array, v: Array, weights: Array) -> tuple[Array, Array]:
        signs, targets = self.signs_and_targets(y)
        to_margin, least = (targets - signs * omega) / v, self.floor * weights
        on_margin = (to_margin > least) & (to_margin < weights)
        return signs * np.clip(to_margin, least, weights), np.where(on_margin, 1 / v, 0)


class AbsoluteLoss(HingeLoss):
    floor = -1.0
    always_has_fit = True

    def signs_and_targets(self, y: Array) -> tuple[Array, Array]:
        return np.ones_like(y), y


_WRITTEN_OUT: Mapping[losses.Loss, type[ArrayLoss]] = {
    losses.SQUARE: SquareLoss,
    losses.LOGISTIC: LogisticLoss,
    losses.POISSON: PoissonLoss,
    losses.HUBER: HuberLoss,
    losses.HINGE: HingeLoss,
    losses.ABSOLUTE: AbsoluteLoss,
}
"""Each takes its loss's own parameters by name."""


def array_loss(loss: losses.Loss, point: Point) -> ArrayLoss:
    """`loss` with its own parameters set from `point`."""
    is_checked = loss.smooth and loss.domains  # `at` checks it at these values
    expr = loss.at(point).expr if is_checked else substitute(loss.expr, point)
    if loss not in _WRITTEN_OUT:
        return ArrayLoss(expr, loss.mean)
    return _WRITTEN_OUT[loss](expr, loss.mean, **{s.name: float(point[s.name]) for s in loss.domains})


@dataclass(frozen=True)
class Objective:
    """Σ pᵢ loss(yᵢ, θ·xᵢ) + l2·‖θ‖²/2 + l1·‖θ‖₁."""

    loss: ArrayLoss
    l2: float
    l1: float = 0.0
    lasso: bool = False
    """Whether, without any penalty, ties go to the least ‖θ‖₁ and not to the least ‖θ‖₂."""

    @property
    def is_smooth(self) -> bool:
        """Whether Newton's method applies, as it does to the Huber loss."""
        return not (self.l1 or self.lasso or self.loss.is_piecewise_linear)

    @property
    def is_quadratic(self) -> bool:
        return self.is_smooth and self.loss.is_quadratic


def soft_threshold(x: Array, level: float) -> Array:
    return x - np.clip(x, -level, level)
