"""The solver on its own, on systems whose answers are known."""

import math

import numpy as np
import pytest
from flint import arb, ctx
from scipy.special import lambertw

from symboot.errors import NoAnswerError, UnsupportedError
from symboot.solvers.anderson import Anderson, AndersonSteps
from symboot.solvers.fixed_point import Status, solve
from symboot.solvers.linear import solve_shifted
from symboot.solvers.newton import Newton, Secant
from symboot.solvers.system import Image, Pointwise, Unknown
from symboot.theory.means.arithmetic import Multiprecision

NEWTON = Newton(1e-9)


class Given(Pointwise):
    """One function from a trial to its image for each point."""

    def __init__(self, unknowns, *functions):
        self.unknowns, self.functions, self.tried = unknowns, functions, []

    def image_at(self, trial):
        self.tried.append(list(trial.x))
        return self.functions[trial.point](trial)


def scalar(function, slope=None, **known):
    return lambda trial: Image([function(*trial.x)], slope and [[slope(*trial.x)]], **known)


class Lambert:
    """x = c·exp(−x) and y = c·x + y/2, for all the points in one array operation."""

    unknowns = (Unknown("x", "log"), Unknown("y"))

    def __init__(self, c):
        self.c, self.batches = c, []

    def image(self, trials):
        self.batches.append(len(trials))
        c, (x, y) = self.c[[trial.point for trial in trials]], np.array([trial.x for trial in trials]).T
        values = np.stack([c * np.exp(-x), c * x + y / 2], axis=1)
        jacobian = np.array([[-x, 0 * x], [c * x, 0 * x + 0.5]]).transpose(2, 0, 1)
        by_c = np.stack([1 / c, x], axis=1)
        return [Image(*parts, {"c": d}) for *parts, d in zip(values, jacobian, by_c, strict=True)]


def test_a_grid_has_values_jacobians_and_derivatives():
    c = np.geomspace(1e-8, 1e3, 23)
    system, w = Lambert(c), lambertw(c).real
    solved = solve(system, np.ones((len(c), 2)), Newton(1e-8, longest_step=1e4))
    assert solved.status == [Status.CONVERGED] * len(c)
    assert system.batches[0] == len(c) > system.batches[-1]  # solved points drop out
    np.testing.assert_allclose(solved.values, np.stack([w, 2 * c * w], axis=1), rtol=1e-13)
    np.testing.assert_allclose(solved.jacobian()[:, :, 0], np.stack([-w, c * w], axis=1), rtol=1e-13)
    exact = np.stack([1 / (c * (1 + w)), 2 * w + 2 * w / (1 + w)], axis=1)
    np.testing.assert_allclose(solved.derivative("c"), exact, rtol=1e-13)
    with pytest.raises(UnsupportedError, match="no derivative in d"):
        solved.derivative("d")


def test_the_same_system_runs_in_arb():
    wide = Multiprecision(256)
    with ctx.workprec(wide.bits):
        c = wide.array([0.5, 3.0])
        solved = solve(Lambert(c), [[1.0, 1.0]] * 2, Newton(1e-36, longest_step=10), wide)
        for k, w in enumerate(map(arb.lambertw, c)):
            assert abs(solved.values[k, 0] - w) < 1e-70
            assert abs(solved.derivative("c")[k, 0] - 1 / (c[k] * (1 + w))) < 1e-70


def test_failing_points_leave_the_others_alone():
    def refuse(_):
        raise NoAnswerError("not here")

    good = scalar(lambda x: 3 * x**0.5, lambda x: 0.5, by_parameter={"log c": [1.0]})
    bad = {
        scalar(lambda x: 2 * x, lambda x: 1.0): Status.UNFINISHED,
        scalar(lambda x: -x, lambda x: 1.0): Status.DIVERGED,
        scalar(lambda x: math.nan, lambda x: 0.0): Status.DIVERGED,
        scalar(lambda x: 1 / (x - x), lambda x: 0.0): Status.UNDEFINED,
        refuse: Status.UNDEFINED,
    }
    solved = solve(Given([Unknown("x", "log")], good, *bad, good), np.ones((7, 1)), NEWTON)
    assert solved.status == [Status.CONVERGED, *bad.values(), Status.CONVERGED]
    for table, value in ((solved.values, 9), (solved.jacobian(), 0.5), (solved.derivative("log c"), 2)):
        np.testing.assert_allclose(table.ravel(), [value, *[math.nan] * 5, value], rtol=1e-14)
    with pytest.raises(NoAnswerError, match="not here"):
        solved.searches[5].solution(LookupError)
    with pytest.raises(LookupError):
        solved.searches[1].solution(LookupError)


def test_a_grid_may_be_empty_or_fail_everywhere():
    assert solve(Lambert(np.ones(0)), [], NEWTON).values.shape == (0, 2)
    assert np.isnan(solve(Lambert(-np.ones(2)), np.ones((2, 2)), NEWTON).jacobian()).all()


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
    ((x,),) = solve(system, [[0.1]], method).values
    assert x > 1 and x == pytest.approx(2 * math.tanh(x), rel=1e-13)


@pytest.mark.parametrize(("method", "limit"), [(NEWTON, 1.5), (Secant(1e-14), 3)])
def test_steps_are_limited(method, limit):
    system = Given([Unknown("x")], scalar(lambda x: 0.95 * x + 1, lambda x: 0.95))
    assert solve(system, [[0.0]], method).values[0, 0] == pytest.approx(20, rel=1e-13)
    assert np.diff(np.ravel(system.tried)).max() <= limit * (1 + 1e-15)


def test_a_cycle_of_newtons_method_is_broken():
    """For the residual −sign(x − 1)·√|x − 1|/4, Newton's method jumps between 0.5 and 1.5 for ever."""

    def image(trial):
        d = trial.x[0] - 1
        return Image([1 + d - math.copysign(abs(d) ** 0.5, d) / 4], [[1 - 1 / (8 * abs(d) ** 0.5)]])

    system = Given([Unknown("x")], image)
    solve(system, [[0.5]], Newton(1e-9, max_steps=60))
    assert abs(system.tried[20][0] - 1) == pytest.approx(0.5) and abs(system.tried[-1][0] - 1) < 0.1


def test_a_convex_map_is_climbed_to_its_first_fixed_point():
    system = Given([Unknown("x")], scalar(lambda x: x * x + 0.4999 * 0.5001, lambda x: 2 * x))
    assert solve(system, [[0.0]], NEWTON).values[0, 0] == pytest.approx(0.4999, rel=1e-11)
    assert (np.diff(np.ravel(system.tried))[:-1] > 0).all()


def test_a_ceiling_is_never_reached():
    concave = scalar(lambda x: 0.1 + 0.99 * x - 0.5 * x * x, lambda x: 0.99 - x)
    system = Given([Unknown("x", ceiling=1.0)], concave)
    solved = solve(system, [[0.0]], Newton(1e-9, longest_step=math.inf))
    assert system.tried[1] == [0.5]  # Newton's own step ends at 10
    assert solved.values[0, 0] == pytest.approx(0.2001**0.5 - 0.01, rel=1e-14)


def test_a_solution_at_zero_needs_a_unit():
    noise = np.random.default_rng(0)
    near_zero = scalar(lambda x: x / 2 + 1e-17 * noise.normal(), lambda x: 0.5)
    for unit, status in ((0.0, Status.UNFINISHED), (1.0, Status.CONVERGED)):
        assert solve(Given([Unknown("x", unit=unit)], near_zero), [[1.0]], NEWTON).status == [status]


def test_a_rough_image_does_not_end_the_search():
    def image(trial):
        is_rough = trial.distance > 1e-3
        return Image([2.0 + 2.0**-12 * is_rough], [[0.0]], is_rough=is_rough)

    assert solve(Given([Unknown("x")], image), [[2.0 + 2.0**-12]], NEWTON).values[0, 0] == 2


def test_a_known_move_keeps_digits_that_the_image_loses():
    def image(trial):
        (x,) = trial.x
        move = 2.0**-44 * (math.pi - x)
        return Image([x + move], [[1 - 2.0**-44]], moves={0: move})

    assert solve(Given([Unknown("x")], image), [[3.0]], NEWTON).values[0, 0] == pytest.approx(math.pi, 1e-15)


def test_noise_ends_the_search_only_where_the_conditioning_explains_it():
    noise = np.random.default_rng(0)

    def noisy(roundings):
        return scalar(
            lambda x: x + 1e-6 * (1 - x) + 1e-13 * noise.normal(),
            lambda x: 1 - 1e-6,
            roundings=lambda: [roundings],
        )

    solved = solve(Given([Unknown("x")], noisy(500), noisy(1e-3)), [[0.5]] * 2, Newton(1e-14, max_steps=30))
    assert solved.status == [Status.CONVERGED, Status.UNFINISHED]
    assert solved.searches[0].amplification() == pytest.approx([5e8], rel=1e-5)
    assert solved.values[0, 0] == pytest.approx(1, rel=1e-6)


def test_systems_without_a_jacobian():
    rng = np.random.default_rng(0)
    matrix, offsets = np.linalg.qr(rng.normal(size=(5, 5)))[0] * 0.95, rng.normal(size=(3, 5)) / 10
    maps = [lambda trial, b=b: Image((matrix @ trial.x + b).tolist()) for b in offsets]
    system = Given([Unknown(name) for name in "abcde"], *maps)
    solved = solve(system, np.zeros((3, 5)), AndersonSteps(np.ones(5), 1e-12, max_steps=40))
    np.testing.assert_allclose(solved.values, np.linalg.solve(np.eye(5) - matrix, offsets.T).T, atol=1e-11)
    assert np.isnan(solved.jacobian()).all()
    with pytest.raises(UnsupportedError, match="needs a Jacobian"):
        solve(system, np.zeros((3, 5)), NEWTON)


def test_anderson_keeps_its_secants_and_steps_back_from_overflow():
    anderson, one = Anderson(), np.ones(1)
    x, converged = anderson.solve(lambda x: 0.99 * x + 0.01, 0.9 * one, one, 1e-12, 10)
    assert converged and x == pytest.approx(1, rel=1e-12)
    x, converged = anderson.solve(lambda x: 0.99 * x + 0.011, x, one, 1e-12, 1)
    assert not converged and x == pytest.approx(1.1, rel=1e-3)
    x, converged = Anderson().solve(lambda x: np.where(x < 1.5, x + 1, math.inf), 0 * one, one, 1e-12, 10)
    assert not converged and x == 1
