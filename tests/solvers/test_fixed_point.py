"""The solver on its own, on systems whose answers are known."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from flint import arb, ctx
from scipy.special import lambertw

from symboot.errors import UnsupportedError
from symboot.solvers.anderson import Anderson
from symboot.solvers.fixed_point import Status, solve
from symboot.solvers.linear import solve_shifted
from symboot.solvers.newton import Newton, Secant
from symboot.solvers.system import Image, Unknown
from symboot.theory.means.arithmetic import Multiprecision

NEWTON = Newton(1e-9)


class Given:
    def __init__(self, unknowns, function):
        self.unknowns, self.function, self.tried = unknowns, function, []

    def image(self, x, distance):
        self.tried.append(list(x))
        return self.function(SimpleNamespace(x=x, distance=distance))


def scalar(function, slope=None, **known):
    return lambda trial: Image([function(*trial.x)], slope and [[slope(*trial.x)]], **known)


class Lambert:
    """x = c·exp(−x) and y = c·x + y/2."""

    unknowns = (Unknown("x", "log"), Unknown("y"))

    def __init__(self, c):
        self.c = c

    def image(self, unknowns, distance):
        c, (x, y) = self.c, unknowns
        return Image([c * np.exp(-x), c * x + y / 2], [[-x, 0], [c * x, 0.5]], {"c": [1 / c, x]})


def test_a_batch_has_values_and_derivatives():
    c = np.geomspace(1e-8, 1e3, 23)
    system, w = Lambert(c), lambertw(c).real
    x = solve(system, [c**0, c**0], Newton(1e-8, longest_step=1e4)).solution(LookupError)
    np.testing.assert_allclose(x, [w, 2 * c * w], rtol=1e-13)
    exact = [1 / (c * (1 + w)), 2 * w + 2 * w / (1 + w)]
    np.testing.assert_allclose(system.image(x, 0).derivative("c"), exact, rtol=1e-13)
    with pytest.raises(UnsupportedError, match="no derivative in d"):
        system.image(x, 0).derivative("d")


def test_the_same_system_runs_in_arb():
    wide = Multiprecision(256)
    with ctx.workprec(wide.bits):
        for c in wide.array([0.5, 3.0]):
            x, w = solve(Lambert(c), [1.0, 1.0], Newton(1e-36, longest_step=10), wide).x, arb.lambertw(c)
            assert abs(x[0] - w) < 1e-70
            assert abs(Lambert(c).image(x, 0).derivative("c")[0] - 1 / (c * (1 + w))) < 1e-70


@pytest.mark.parametrize(
    ("image", "status"),
    [
        (scalar(lambda x: 2 * x, lambda x: 1.0), Status.UNFINISHED),
        (scalar(lambda x: -x, lambda x: 1.0), Status.DIVERGED),
        (scalar(lambda x: math.nan * x, lambda x: 0.0), Status.DIVERGED),
    ],
)
@pytest.mark.parametrize("start", [1.0, np.ones(3)])
def test_a_failure_has_a_status_and_no_solution(image, status, start):
    search = solve(Given([Unknown("x", "log")], image), [start], NEWTON)
    assert search.status is status
    with pytest.raises(LookupError):
        search.solution(LookupError)


def test_a_batch_has_no_solution_while_one_point_has_none():
    image = scalar(lambda x: np.array([3 * x[0] ** 0.5, math.nan]), lambda x: 0.5)
    assert solve(Given([Unknown("x", "log")], image), [np.ones(2)], NEWTON).status is Status.DIVERGED


@pytest.mark.parametrize("n", [1, 2, 3, 4, 7])
def test_linear_systems_of_any_size(n):
    rng = np.random.default_rng(n)
    matrix, sides = rng.normal(size=(n, n)), rng.normal(size=(2, n))
    if n > 1:
        matrix[0, 0] = 1.5  # the first pivot is zero
    solutions, determinant = solve_shifted(matrix.tolist(), 1.5, sides.tolist())
    shifted = 1.5 * np.eye(n) - matrix
    np.testing.assert_allclose(solutions, np.linalg.solve(shifted, sides.T).T, rtol=1e-11)
    assert determinant == pytest.approx(np.linalg.det(shifted), rel=1e-12)
    assert solve_shifted(np.eye(n).tolist(), 1.0, sides.tolist()) == ([], 0)


@pytest.mark.parametrize("method", [NEWTON, Secant(1e-14)])
def test_an_unstable_fixed_point_is_passed_over(method):
    """From 0.1, an undamped step would head for x = 0."""
    system = Given([Unknown("x")], scalar(lambda x: 2 * math.tanh(x), lambda x: 2 / math.cosh(x) ** 2))
    (x,) = solve(system, [0.1], method).solution(LookupError)
    assert x > 1 and x == pytest.approx(2 * math.tanh(x), rel=1e-13)


@pytest.mark.parametrize(("method", "limit"), [(NEWTON, 1.5), (Secant(1e-14), 3)])
def test_steps_are_limited(method, limit):
    system = Given([Unknown("x")], scalar(lambda x: 0.95 * x + 1, lambda x: 0.95))
    assert solve(system, [0.0], method).solution(LookupError)[0] == pytest.approx(20, rel=1e-13)
    assert np.diff(np.ravel(system.tried)).max() <= limit * (1 + 1e-15)


def test_a_cycle_of_newtons_method_is_broken():
    """For the residual −sign(x − 1)·√|x − 1|/4, Newton's method jumps between 0.5 and 1.5 for ever."""

    def image(trial):
        d = trial.x[0] - 1
        return Image([1 + d - math.copysign(abs(d) ** 0.5, d) / 4], [[1 - 1 / (8 * abs(d) ** 0.5)]])

    system = Given([Unknown("x")], image)
    solve(system, [0.5], Newton(1e-9, max_steps=60))
    assert abs(system.tried[20][0] - 1) == pytest.approx(0.5) and abs(system.tried[-1][0] - 1) < 0.1


def test_a_convex_map_is_climbed_to_its_first_fixed_point():
    system = Given([Unknown("x")], scalar(lambda x: x * x + 0.4999 * 0.5001, lambda x: 2 * x))
    assert solve(system, [0.0], NEWTON).solution(LookupError)[0] == pytest.approx(0.4999, rel=1e-11)
    assert (np.diff(np.ravel(system.tried))[:-1] > 0).all()


def test_a_ceiling_is_never_reached():
    concave = scalar(lambda x: 0.1 + 0.99 * x - 0.5 * x * x, lambda x: 0.99 - x)
    system = Given([Unknown("x", ceiling=1.0)], concave)
    solved = solve(system, [0.0], Newton(1e-9, longest_step=math.inf))
    assert system.tried[1] == [0.5]  # Newton's own step ends at 10
    assert solved.solution(LookupError)[0] == pytest.approx(0.2001**0.5 - 0.01, rel=1e-14)


def test_a_solution_at_zero_needs_a_unit():
    noise = np.random.default_rng(0)
    near_zero = scalar(lambda x: x / 2 + 1e-17 * noise.normal(), lambda x: 0.5)
    for unit, status in ((0.0, Status.UNFINISHED), (1.0, Status.CONVERGED)):
        assert solve(Given([Unknown("x", unit=unit)], near_zero), [1.0], NEWTON).status is status


def test_a_rough_image_does_not_end_the_search():
    def image(trial):
        is_rough = trial.distance > 1e-3
        return Image([2.0 + 2.0**-12 * is_rough], [[0.0]], is_rough=is_rough)

    assert solve(Given([Unknown("x")], image), [2.0 + 2.0**-12], NEWTON).solution(LookupError)[0] == 2


def test_a_known_move_keeps_digits_that_the_image_loses():
    def image(trial):
        (x,) = trial.x
        move = 2.0**-44 * (math.pi - x)
        return Image([x + move], [[1 - 2.0**-44]], moves={0: move})

    assert solve(Given([Unknown("x")], image), [3.0], NEWTON).solution(LookupError)[0] == pytest.approx(
        math.pi, 1e-15
    )


def test_noise_ends_the_search_only_where_the_conditioning_explains_it():
    noise = np.random.default_rng(0)

    def noisy(roundings):
        return scalar(
            lambda x: x + 1e-6 * (1 - x) + 1e-13 * noise.normal(),
            lambda x: 1 - 1e-6,
            roundings=lambda: [roundings],
        )

    explained, unexplained = (
        solve(Given([Unknown("x")], noisy(count)), [0.5], Newton(1e-14, max_steps=30))
        for count in (500, 1e-3)
    )
    assert (explained.status, unexplained.status) == (Status.CONVERGED, Status.UNFINISHED)
    assert explained.amplification() == pytest.approx([5e8], rel=1e-5)
    assert explained.x[0] == pytest.approx(1, rel=1e-6)


def test_systems_without_a_jacobian():
    rng = np.random.default_rng(0)
    matrix = np.linalg.qr(rng.normal(size=(5, 5)))[0] * 0.95
    for b in rng.normal(size=(3, 5)) / 10:
        x, converged = Anderson().solve(lambda x, b=b: matrix @ x + b, np.zeros(5), np.ones(5), 1e-12, 40)
        assert converged
        np.testing.assert_allclose(x, np.linalg.solve(np.eye(5) - matrix, b), atol=1e-11)
    with pytest.raises(UnsupportedError, match="needs a Jacobian"):
        solve(Given([Unknown("x")], scalar(math.cos)), [0.0], NEWTON)


def test_anderson_keeps_its_secants_and_steps_back_from_overflow():
    anderson, one = Anderson(), np.ones(1)
    x, converged = anderson.solve(lambda x: 0.99 * x + 0.01, 0.9 * one, one, 1e-12, 10)
    assert converged and x == pytest.approx(1, rel=1e-12)
    x, converged = anderson.solve(lambda x: 0.99 * x + 0.011, x, one, 1e-12, 1)
    assert not converged and x == pytest.approx(1.1, rel=1e-3)
    x, converged = Anderson().solve(lambda x: np.where(x < 1.5, x + 1, math.inf), 0 * one, one, 1e-12, 10)
    assert not converged and x == 1
