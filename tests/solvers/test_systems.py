"""One fit as a system: several points at once, and the derivative in α."""

import numpy as np
import pytest
from flint import ctx

import symboot as sb
from symboot.errors import NoAnswerError
from symboot.problem.weights import UNIT
from symboot.solvers.fixed_point import Status
from symboot.theory.means.arithmetic import Multiprecision
from symboot.theory.means.quadrature import Level, TooManyNodesError
from symboot.theory.means.setting import Setting
from symboot.theory.one_fit import FixedPoint, OneFit, first_guess, solve_fit, solve_fits
from symboot.theory.posterior import Posterior

LEVEL = Level(34)
OTHERS = {"rho": 1.0, "Delta": 0.5, "noise": 0.1, "density": 0.3}


def point(model, alpha, lam, level=LEVEL):
    values = {"alpha": alpha, "lam": lam} | OTHERS
    numbers = {name: level.arithmetic.number(x) for name, x in values.items()}
    setting = Setting(sb.Model(model).problem, level.arithmetic, numbers, dict)
    return setting, setting.weights(UNIT, level)


def together(points, level=LEVEL):
    starts = [first_guess(*at) for at in points]
    return solve_fits(OneFit(points, level), starts, [1.0] * len(points))


@pytest.mark.parametrize("model", ["logistic", "poisson", "hinge", "lasso"])
def test_a_grid_is_solved_as_its_points_are(model):
    points = [point(model, alpha, lam) for alpha in (0.3, 2.0, 50.0) for lam in (0.2, 3.0)]
    alone = [solve_fit(*at, LEVEL, first_guess(*at), 1.0) for at in points]
    solved = together(points)
    np.testing.assert_array_equal(solved.values, [fit.state[:3] for fit in alone])
    growth = solved.values * solved.derivative("log alpha")
    np.testing.assert_allclose(growth, [fit.growth()[:3] for fit in alone], rtol=1e-9)


@pytest.mark.parametrize("model", ["logistic", "hinge", "lasso"])
def test_the_derivative_in_alpha_is_that_of_the_solution(model):
    h = 1e-4
    solved = together([point(model, 2 * np.exp(k * h), 0.5) for k in (-1, 0, 1)])
    below, _, above = np.log(solved.values)
    np.testing.assert_allclose(solved.derivative("log alpha")[1], (above - below) / (2 * h), atol=1e-8)


def test_a_point_that_fails_keeps_its_reason():
    points = [point("logistic", 2.0, 1.0), point("logistic", 2.0, 1.0), point("logistic", 5.0, 1.0)]
    system, start = OneFit(points, LEVEL), first_guess(*points[0])
    solved = solve_fits(system, [start, start._replace(s=1e9), start], [1.0] * 3)
    assert solved.status == [Status.CONVERGED, Status.UNDEFINED, Status.CONVERGED]
    assert solved.values[2, 2] == pytest.approx(sb.Logistic().v_fr.evaluate(alpha=5, lam=1), rel=1e-9)
    with pytest.raises(TooManyNodesError):
        FixedPoint(system.equations[1], solved.searches[1])


def test_a_grid_in_arb_agrees_with_floats():
    level, alphas = Level(50, Multiprecision(128)), (0.5, 3.0)
    with ctx.workprec(128):
        values = together([point("logistic", alpha, 1.0, level) for alpha in alphas], level).values
    assert values.dtype == object
    in_floats = together([point("logistic", alpha, 1.0) for alpha in alphas]).values
    np.testing.assert_allclose(values.astype(float), in_floats, rtol=1e-12)


@pytest.mark.parametrize("alpha", [0.01, 1.0, 1e4])
def test_the_posterior_of_gaussian_labels_solves_a_quadratic(alpha):
    identity = point("ridge", alpha, 1.0)[0].spectrum
    V, _ = Posterior(alpha, 2.0, identity, lambda q, V: 1 / (0.1 + V)).solve(LEVEL)
    assert pytest.approx(1 / 2 + alpha / (0.1 + V), rel=1e-12) == 1 / V
    with pytest.raises(NoAnswerError, match="did not converge"):
        Posterior(alpha, 2.0, identity, lambda q, V: 0.0).solve(LEVEL)
