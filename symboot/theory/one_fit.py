"""One fit's fixed point: the data step takes (a, s, v) to the hats, and the penalty step takes them back.

An intercept is a fourth unknown, which the data step alone moves. It is solved for in units of the size of the
predictions, since under a weak penalty it grows with them.
"""

import functools
import operator

import numpy as np

from symboot.algebra.reals import Arithmetic, Real, least, lesser, longest, most, rounded
from symboot.errors import NoAnswerError
from symboot.solvers.fixed_point import Search, solve
from symboot.solvers.linear import Matrix, Vector
from symboot.solvers.newton import Newton
from symboot.solvers.system import Image, Unknown
from symboot.theory.data_step import DataStep, Hats, Response
from symboot.theory.means.quadrature import Level
from symboot.theory.means.setting import Setting, State, WeightNodes
from symboot.theory.means.spectrum import Profile
from symboot.theory.penalty_step import dead_share, penalty_step

MAX_STEPS = 120
SLACK = 3  # the solution may be off by this many times the level's accuracy, which is itself an estimate
ROUGHEST_PROX = 1e-3  # the tolerance of the proximal points far from the solution
NEARLY_FIXED = 1e-2  # an image nearer than this, relatively, has lost digits to its difference from a
MOSTLY_DEAD = 0.5  # beyond this share of zeros, the other form of that difference cancels more
# These keep a first guess finite without a penalty or noise, and at the interpolation threshold.
TINY, MOST_LEVERAGE, MOST_GIVE = 1e-9, 0.85, 1e3
UNKNOWNS = (Unknown("a", "log"), Unknown("s", "log"), Unknown("v", "log"), Unknown("b", unit=1.0))


class NotConvergedError(NoAnswerError):
    def __init__(self) -> None:
        super().__init__("the solver did not reach this fit's fixed point; try a nearby point, or `simulate`")


def first_guess(setting: Setting, weights: WeightNodes) -> State:
    """The fit under a quadratic loss of the same typical curvature."""
    h = setting.loss.curvature * weights.mean / weights.kept
    rank = setting.spectrum.rank
    samples, lam = rounded(setting.alpha) * weights.kept / rank, setting.strength / (h * rank) + TINY
    b = samples + lam - 1
    give = 2 / (b + (b * b + 4 * lam) ** 0.5)
    a = samples * give / (1 + give)
    leverage = lesser(a * a / samples, MOST_LEVERAGE)
    noise = float(setting.values.get("Delta", 1 / setting.loss.curvature)) + float(setting.rho) * (1 - a) ** 2
    v = lesser(give / h, MOST_GIVE) if most(lam) < 10 * TINY else give / h
    s = (leverage * (noise + TINY) / (1 - leverage)) ** 0.5
    return State(a, s, v, float(setting.offset) * setting.solves_intercept)


def _size(setting: Setting, a: Real, s: Real) -> Real:
    return (1 + setting.rho * a * a + s * s) ** 0.5


def unknowns_of(setting: Setting, state: State) -> Vector:
    return (*state[:3], state.b / _size(setting, state.a, state.s)) if setting.solves_intercept else state[:3]


def state_of(setting: Setting, x: Vector) -> State:
    return State(x[0], x[1], x[2], x[3] * _size(setting, x[0], x[1]) if len(x) > 3 else 0.0)


def _slopes_of_intercept(setting: Setting, state: State) -> Vector:
    """∂b/∂(the unknowns' coordinates)."""
    a, s, _, b = state
    size = _size(setting, a, s)
    return b * setting.rho * (a / size) ** 2, b * (s / size) ** 2, 0, size


class OneFit:
    """The equations, on a quadrature of their own. `hats` and E η′² are those of the last image."""

    def __init__(self, setting: Setting, weights: WeightNodes, level: Level) -> None:
        self.setting, self.data = setting, DataStep(setting, weights, level)
        self.goal = SLACK * level.accuracy
        self.unknowns = UNKNOWNS if setting.solves_intercept else UNKNOWNS[:3]

    def image(self, x: Vector, distance: float) -> Image:
        # The proximal points need be no better than the state that the next step will reach.
        tolerance = min(ROUGHEST_PROX, max(distance**4, self.goal / 10))
        image = self.image_of(state_of(self.setting, x), tolerance)
        image.is_rough = tolerance > self.goal
        return image

    def image_of(self, state: State, tolerance: float) -> Image:
        """`tolerance` is that of the proximal points."""
        setting, a = self.setting, state.a
        hats, data = self.data(state, tolerance)
        if not (least(hats.m) > 0 and least(hats.q) > 0 and least(hats.v) > 0):
            raise NoAnswerError(
                "the fixed point is degenerate: the loss must pull the fit towards noisy labels"
            )
        image, penalty, self.mean_square_gain, l2 = penalty_step(setting, hats)
        self.hats, dead = hats, dead_share(setting, hats)
        moves: dict[int, Real] = {}
        if longest(image.a / a - 1) < NEARLY_FIXED and dead < MOSTLY_DEAD:
            # For separable labels little but the penalty holds a, and beside v̂ it is lost to rounding.
            moves[0] = (self.data.net_pull - a * l2 - dead * hats.m) / (l2 + hats.v)

        def roundings() -> list[float]:
            terms = self.data.gross_pull() + rounded(a * l2 + dead * hats.m)
            of_a = most(terms / rounded(a * (l2 + hats.v))) if dead < MOSTLY_DEAD else 1.0
            return [of_a, *[1.0] * (len(data) - 1)]

        by_log_alpha = [m + q + v for m, q, v in penalty]  # every hat is proportional to α
        self._slopes_of_hats = data
        if not setting.solves_intercept:
            return Image(
                image[:3], _through_hats(penalty, data), {"log alpha": by_log_alpha}, moves, roundings
            )

        *of_b, size = _slopes_of_intercept(setting, state)
        *of_hats, of_imbalance = (
            [*(d + row[3] * slope for d, slope in zip(row, of_b, strict=False)), row[3] * size]
            for row in data
        )
        self._slopes_of_hats = of_hats
        jacobian = [*_through_hats(penalty, of_hats), [*(d / size for d in of_imbalance[:3]), 0.0]]
        move = self.data.imbalance / size
        moves[3] = move / (1 + move * move) ** 0.5  # bounded, since far from the root E h may be tiny
        values = (*image[:3], state.b / size + moves[3])
        return Image(values, jacobian, {"log alpha": [*by_log_alpha, 0.0]}, moves, roundings)

    def hats_after(self, step: Vector, arithmetic: Arithmetic) -> Hats:
        """After Newton's last step, to as many digits as the state then has, without another data step."""
        moves = (sum(map(operator.mul, slopes, step)) for slopes in self._slopes_of_hats)
        return Hats(*(hat * arithmetic.exp(x) for hat, x in zip(self.hats, moves, strict=True)))


def _through_hats(penalty: Matrix, data: Matrix) -> Matrix:
    """The chain rule: [unknown][hat] times [hat][unknown]."""
    columns = list(zip(*data, strict=True))
    return [[m * dm + q * dq + v * dv for dm, dq, dv in columns] for m, q, v in penalty]


class FixedPoint:
    """A solved fit: `state` meets the equations on this level's quadrature, to its accuracy."""

    def __init__(self, equations: OneFit, search: Search) -> None:
        """If the search failed, this raises the reason."""
        self.state = state_of(equations.setting, search.solution(NotConvergedError))
        self._equations, self._image, self.data = equations, search.image, equations.data
        self.setting, self.weights, self.level = self.data.setting, self.data.weights, self.data.level
        self._settled_on: Response | None = None
        self._hats = (
            None
            if self.setting.problem.is_isotropic
            else equations.hats_after(search.step, search.arithmetic)
        )

    @functools.cached_property
    def amplification(self) -> State:
        """By how many roundings each of a, s and v may be off; and b, beside the size of the predictions.

        Comparing levels does not show this: each starts from the last, and stays where its residual rounds to 0.
        """
        return State(*[*self._image.amplification([1.0] * len(self._image.values)), 1.0][:4])

    def settle(self) -> None:
        """Bring the response, the hats and the Jacobian up to the final state."""
        if self._settled_on is not self.data.response:
            self._image = self._equations.image_of(self.state, 0.0)
            self._settled_on = self.data.response

    def final_hats(self) -> Hats:
        self.settle()
        return self._equations.hats

    @functools.cached_property
    def profile(self) -> Profile:
        if self._hats:
            return self.setting.spectrum.profile(self.setting.l2, *self._hats)
        a, s, v, _ = self.state
        return Profile(*np.array([[v], [a], [0 * a], [s]]))

    def mean_square_gain(self) -> Real:
        """E η′², where η takes a coefficient's field to its fitted value."""
        self.settle()
        return self._equations.mean_square_gain

    def growth(self) -> State:
        """The state's derivative in log α."""
        self.settle()
        (a, s, v, _), rates = self.state, self._image.derivative("log alpha")
        slopes = _slopes_of_intercept(self.setting, self.state)
        b_dot = sum(slope * rate for slope, rate in zip(slopes, rates, strict=False))
        return State(a * rates[0], s * rates[1], v * rates[2], b_dot)


def solve_fit(
    setting: Setting,
    weights: WeightNodes,
    level: Level,
    start: State,
    distance: float,
    steps: int = MAX_STEPS,
) -> FixedPoint:
    """`distance` is roughly how far, in logs, `start` may be from the solution."""
    system = OneFit(setting, weights, level)
    method = Newton(system.goal**0.5, steps)
    return FixedPoint(system, solve(system, unknowns_of(setting, start), method, level.arithmetic, distance))
