"""One fit's fixed point: Newton's method on the logs of (a, s, v), through the data and penalty steps."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from symboot.errors import NoAnswerError
from symboot.theory.data_step import DataStep, Hats, Matrix
from symboot.theory.means.quadrature import Level
from symboot.theory.means.setting import Setting, State, WeightNodes
from symboot.theory.penalty_step import dead_share, penalty_step

MAX_STEPS = 120
PATIENCE = 6  # steps, after which rounding is suspected of keeping Newton's method from its goal
DAMPINGS = (0, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100)
NEARLY_FIXED = 1e-2  # a residual below this has lost digits to the ratio in its log
STALL = 8  # roundings: a step no longer than this is noise


class NotConvergedError(NoAnswerError):
    def __init__(self) -> None:
        super().__init__("the solver did not reach this fit's fixed point; try a nearby point, or `simulate`")


def first_guess(setting: Setting, weights: WeightNodes) -> State:
    """The fit under a quadratic loss of the same typical curvature."""
    h = setting.loss.curvature * weights.mean / weights.kept
    samples, lam = float(setting.alpha) * weights.kept, float(setting.l2 + setting.l1) / h + 1e-9
    b = samples + lam - 1
    root = math.sqrt(b * b + 4 * lam)
    give = 2 / (b + root) if b > 0 else (root - b) / (2 * lam)
    a = samples * give / (1 + give)
    leverage = min(a * a / samples, 0.85)
    noise = float(setting.values.get("Delta", 1 / setting.loss.curvature)) + float(setting.rho) * (1 - a) ** 2
    return State(
        a,
        math.sqrt(leverage * (noise + 1e-9) / (1 - leverage)),
        min(give / h, 1e3 if lam < 1e-8 else math.inf),
    )


def _adjugate(m: Matrix, shift: float) -> tuple[Matrix, Any]:
    """The adjugate and the determinant of shift − m."""
    (p, q, r), (s, t, u), (v, w, x) = m
    p, t, x = p - shift, t - shift, x - shift
    adjugate = (
        (t * x - u * w, r * w - q * x, q * u - r * t),
        (u * v - s * x, p * x - r * v, r * s - p * u),
        (s * w - t * v, q * v - p * w, p * t - q * s),
    )
    return adjugate, -(p * adjugate[0][0] + q * adjugate[1][0] + r * adjugate[2][0])


def _solve_shifted(m: Matrix, shift: float, b: Sequence[Any]) -> tuple[list[Any], Any]:
    """x with (shift − m)x = b, and the determinant. Cramer's rule works in either arithmetic, and is quick."""
    adjugate, determinant = _adjugate(m, shift)
    return [(row[0] * b[0] + row[1] * b[1] + row[2] * b[2]) / determinant for row in adjugate], determinant


class FixedPoint:
    """`state` solves the equations on this level's quadrature, to its accuracy."""

    def __init__(
        self,
        setting: Setting,
        weights: WeightNodes,
        level: Level,
        start: State,
        distance: float,
        steps: int = MAX_STEPS,
    ) -> None:
        """`distance` is roughly how far, in logs, `start` may be from the solution."""
        self.setting, self.weights, self.level = setting, weights, level
        self.data = DataStep(setting, weights, level)
        self._settled_on: object = None
        arithmetic, goal = level.arithmetic, 3 * level.accuracy
        state = State(*map(arithmetic.number, start))
        for count in range(steps):
            # The proximal points need be no better than the state that this step will reach.
            tolerance = min(1e-3, max(distance**4, goal / 10))
            residual = self._linearise(state, tolerance)
            step, newton = self._step(
                residual, max(1.5, max(abs(float(x)) for x in residual)) * 0.9 ** max(count - 25, 0)
            )
            state = State(
                *(arithmetic.number(x * arithmetic.exp(dx)) for x, dx in zip(state, step, strict=True))
            )
            distance = max(abs(float(dx)) for dx in step)
            if not all(0 < float(x) < math.inf for x in state):
                break
            converged = distance * distance < goal and tolerance <= goal
            if newton and (converged or (count > PATIENCE and self._is_noise(distance))):
                self.state = state
                return
        raise NotConvergedError

    def _linearise(self, state: State, tolerance: float) -> list[Any]:
        self.hats, data = self.data(state, tolerance)
        if not (self.hats.m > 0 and self.hats.q > 0 and self.hats.v > 0):
            raise NoAnswerError(
                "the fixed point is degenerate: the loss must pull the fit towards noisy labels"
            )
        image, self._penalty, self.mean_square_gain = penalty_step(self.setting, self.hats)
        columns = list(zip(*data, strict=True))
        self._jacobian = [[a * x + b * y + c * z for x, y, z in columns] for a, b, c in self._penalty]
        residual = [self.level.arithmetic.log(new / old) for new, old in zip(image, state, strict=True)]
        self._linearised_at, self._dead = state, dead_share(self.setting, self.hats)
        if abs(residual[0]) < NEARLY_FIXED and self._dead < 0.5:
            # For separable labels little but the penalty holds a, and beside v̂ it is lost to rounding.
            surplus = self.data.net_pull - state.a * self.setting.l2 - self._dead * self.hats.m
            residual[0] = self.level.arithmetic.log1p(surplus / (state.a * (self.setting.l2 + self.hats.v)))
        return residual

    def _amplification(self) -> State:
        a, l2, dead = float(self._linearised_at.a), float(self.setting.l2), float(self._dead)
        terms = self.data.gross_pull() + a * l2 + dead * float(self.hats.m)
        roundings = (terms / (a * (l2 + float(self.hats.v))) if dead < 0.5 else 1.0, 1.0, 1.0)
        adjugate, determinant = _adjugate(self._jacobian, 1)
        return State(
            *(
                max(1.0, sum(abs(float(x / determinant)) * n for x, n in zip(row, roundings, strict=True)))
                for row in adjugate
            )
        )

    def _is_noise(self, step: float) -> bool:
        return step < NEARLY_FIXED and step < STALL * max(self._amplification()) * self.level.arithmetic.eps

    @functools.cached_property
    def amplification(self) -> State:
        """By how many roundings each of a, s and v may be off.

        Comparing levels does not show this: each starts from the last, and stays where its residual rounds to 0.
        """
        return self._amplification()

    def _step(self, residual: list[Any], limit: float) -> tuple[list[Any], bool]:
        """Newton's step, or if that is too long or points uphill, one damped towards plain iteration."""
        for damping in DAMPINGS:
            step, determinant = _solve_shifted(self._jacobian, 1 + damping, residual)
            if determinant > 0 and max(abs(float(x)) for x in step) <= limit:
                break
        return step, damping == 0

    def settle(self) -> None:
        """Bring the response, the hats and the Jacobian up to the final state."""
        if self._settled_on is not self.data.response:
            self._linearise(self.state, 0.0)
            self._settled_on = self.data.response

    def final_hats(self) -> Hats:
        self.settle()
        return self.hats

    def growth(self) -> list[Any]:
        """d log(a, s, v)/d log α, after `settle`. Every hat is proportional to α."""
        return _solve_shifted(self._jacobian, 1, [sum(row) for row in self._penalty])[0]
