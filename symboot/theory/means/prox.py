"""The proximal point u = ω − c·ℓ′(y, u) of a smooth convex loss, for whole arrays at once."""

import functools
from collections.abc import Sequence

import numpy as np
from flint import ctx
from numpy.typing import NDArray

from symboot.algebra.reals import Real, Reals, most
from symboot.errors import NoAnswerError
from symboot.problem import losses
from symboot.problem.labels import y, z
from symboot.problem.losses import Loss
from symboot.problem.vectorised import Formulas
from symboot.theory.means.arithmetic import FLOATS, Compiled, Floats, Multiprecision

NEWTON_STEPS = 10  # points that need more are bisected,
POLISHING_STEPS = 3  # and then get this many more
BRACKET = 1e-9  # a bisection ends at this width, from which one of Newton's steps is enough
MOST_DOUBLINGS = 80  # of the search for a bracket
ROUNDINGS = 8  # of the terms of a step: what is left of it below this is noise
START_FOR_ARB = 1e-11  # the tolerance of the solve in floats that Arb starts from
LINEAR = 30  # below minus this, log W(eˣ) is x to 13 digits
GENTLE = 4  # below this c, the logistic step is a contraction (ℓ″ ≤ 1/4), and ω is start enough
FAR_LABEL = 1e8  # from here to its square, a slope shows its power
VARIABLES = (y, z, losses.u)


def _log_lambert(x: Reals) -> Reals:
    """log W(eˣ), to within 0.02."""
    soft = np.maximum(x, np.log1p(np.exp(np.clip(x, -LINEAR, LINEAR))))
    return np.log(soft * (1 - np.log1p(soft) / (2 + soft))) + np.minimum(x + LINEAR, 0)


def _logistic_start(labels: Reals, omega: Reals, c: Real | Reals) -> Reals:
    if most(c) < GENTLE:
        return omega
    # The loss is nearly exponential on either side of u = 0, and the two sides mirror each other.
    centred, log_c = labels * omega + c / 2, np.log(np.asarray(c))
    size = log_c - _log_lambert(log_c + c / 2 - abs(centred))
    return labels * np.sign(centred) * np.maximum(size, 0)


def _poisson_start(labels: Reals, omega: Reals, c: Real | Reals) -> Reals:
    log_c = np.log(np.asarray(c))
    return _log_lambert(log_c + omega + c * labels) - log_c


STARTS = {losses.LOGISTIC: _logistic_start, losses.POISSON: _poisson_start}
"""Optional first guesses. Without one, Newton's method starts from ω."""


def derivatives(loss: Loss, arithmetic: Floats, orders: slice = slice(0, 2)) -> Compiled:
    """A function of (y, z, first fit's prediction) that gives ℓ′ and ℓ″, or other orders."""
    formulas = loss.derivatives[orders]
    function = arithmetic.compile(VARIABLES, formulas)
    if arithmetic is FLOATS and not loss.is_built_in:
        return functools.partial(_without_overflow, function, formulas)
    return function


def _without_overflow(function: Compiled, formulas: Formulas, *arguments: Reals) -> Sequence[Reals]:
    """A user's formula may pass through inf/inf on its way to a plain value. Arb's exponents have no limit."""
    values = [np.array(x, dtype=float) for x in np.broadcast_arrays(*function(*arguments), arguments[1])[:-1]]
    lost = ~np.isfinite(sum(values))
    if lost.any():
        wide = Multiprecision(128)
        with ctx.workprec(wide.bits):
            there = (x if x is None else wide.array(np.broadcast_to(x, lost.shape)[lost]) for x in arguments)
            for value, found in zip(values, wide.compile(VARIABLES, formulas)(*there), strict=True):
                value[lost] = wide.floats(found)
    return values


@functools.lru_cache(maxsize=64)
def growth(loss: Loss) -> float:
    """The power of a far label with which its pull g grows: that of ℓ′, but at most 1, as the fit gives way."""
    if not loss.smooth:
        return 0.0
    labels = np.outer([FAR_LABEL, FAR_LABEL**2], [1, -1])
    near, far = abs(derivatives(loss, FLOATS)(labels, 0 * labels, 0 * labels)[0] + 0 * labels).max(axis=1)
    return round(float(np.fmin(np.log(far / near) / np.log(FAR_LABEL), 1)), 4)


class Prox:
    def __init__(self, loss: Loss, arithmetic: Floats) -> None:
        self._loss, self._arithmetic = loss, arithmetic
        self._slopes, self._start = derivatives(loss, arithmetic), STARTS.get(loss)

    def solve(
        self,
        labels: Reals,
        first: Reals | None,
        omega: Reals,
        c: Real | Reals,
        u: Reals | None,
        tolerance: float,
    ) -> tuple[Reals, Reals, Reals]:
        """u, and per unit of weight g = −ℓ′(y, u) and h = −∂g/∂ω. `u` is a guess, or None.

        The arrays broadcast to the shape of `omega`. `first` is the first fit's prediction, if the loss uses it.
        """
        arithmetic = self._arithmetic
        if u is None and arithmetic is not FLOATS:
            floats = arithmetic.floats
            rough = (
                floats(labels),
                first if first is None else floats(first),
                floats(omega),
                floats(np.asarray(c)),
            )
            u = arithmetic.array(prox_for(self._loss, FLOATS).solve(*rough, None, START_FOR_ARB)[0])
        elif u is None:
            u = omega if self._start is None else self._start(labels, omega, c)
        for attempt in range(NEWTON_STEPS + POLISHING_STEPS):
            slope, curvature = self._slopes(labels, u, first)
            moved, stiffness = u - omega, 1 + c * curvature
            step = (moved + c * slope) / stiffness
            size = abs(arithmetic.floats(step))
            if attempt > 2:  # large terms cannot meet an absolute tolerance
                size = size - ROUNDINGS * arithmetic.eps * arithmetic.floats(
                    abs(u) + abs(c * labels) / stiffness
                )
            if size.max() <= tolerance:
                # This form of g includes the last step, and damps the rounding of a large ℓ′.
                return u - step, (curvature * moved - slope) / stiffness, curvature / stiffness
            u = arithmetic.settle(u - step)
            if attempt == NEWTON_STEPS and arithmetic is FLOATS:
                lost = ~(size <= tolerance)
                y_, omega_, c_ = (np.broadcast_to(x, u.shape)[lost] for x in (labels, omega, np.asarray(c)))
                first_ = first if first is None else np.broadcast_to(first, u.shape)[lost]
                u[lost] = self._bracketed(y_, first_, omega_, c_, tolerance)
        raise NoAnswerError(
            f"the proximal point of the loss {self._loss.name} was not found: it overflows or is not convex"
        )

    def _bracketed(
        self, labels: Reals, first: Reals | None, omega: Reals, c: Reals, tolerance: float
    ) -> Reals:
        """Bisection, for the few points at which Newton's method cycles or overflows."""

        def beyond(u: Reals) -> NDArray[np.bool_]:
            return ~(direction * (u - omega + c * self._slopes(labels, u, first)[0]) < 0)

        direction = -np.sign(self._slopes(labels, omega, first)[0] + 0 * omega)
        near, width = omega, np.ones_like(omega)
        for _ in range(MOST_DOUBLINGS):
            reached = beyond(near + direction * width)
            if reached.all():
                break
            near, width = (
                np.where(reached, near, near + direction * width),
                np.where(reached, width, 2 * width),
            )
        while width.max() > max(tolerance, BRACKET):
            width = width / 2
            near = np.where(beyond(near + direction * width), near, near + direction * width)
        return near


prox_for = functools.lru_cache(maxsize=64)(Prox)
