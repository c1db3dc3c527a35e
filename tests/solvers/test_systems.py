"""One fit as a system: several points at once, and the derivative in α."""

import numpy as np
import pytest
from flint import ctx

import symboot as sb
from symboot.errors import NoAnswerError
from symboot.problem.weights import UNIT
from symboot.theory.means.arithmetic import Multiprecision
from symboot.theory.means.quadrature import Level, TooManyNodesError
from symboot.theory.means.setting import Setting
from symboot.theory.one_fit import first_guess, solve_fit
from symboot.theory.posterior import Posterior

LEVEL = Level(34)
OTHERS = {"rho": 1.0, "Delta": 0.5, "noise": 0.1, "density": 0.3}


def point(model, alpha, lam, level=LEVEL):
    values = {"alpha": alpha, "lam": lam} | OTHERS
    numbers = {name: x if np.ndim(x) else level.arithmetic.number(x) for name, x in values.items()}
    setting = Setting(sb.Model(model).problem, level.arithmetic, numbers, dict)
    return setting, setting.weights(UNIT, level)


def fit(model, alpha, lam, level=LEVEL):
    at = point(model, alpha, lam, level)
    return solve_fit(*at, level, first_guess(*at), 1.0)


def test_a_batch_is_solved_as_its_points_are():
    alpha, lam = np.repeat([0.3, 2.0, 50.0], 2), np.tile([0.2, 3.0], 3)
    alone, together = (
        [fit("logistic", *at) for at in zip(alpha, lam, strict=True)],
        fit("logistic", alpha, lam),
    )
    np.testing.assert_allclose(np.transpose(together.state[:3]), [x.state[:3] for x in alone], rtol=1e-12)
    np.testing.assert_allclose(
        np.transpose(together.growth()[:3]), [x.growth()[:3] for x in alone], rtol=1e-9
    )


@pytest.mark.parametrize("model", ["logistic", "poisson", "hinge", "lasso"])
def test_the_derivative_in_alpha_is_that_of_the_solution(model):
    h = 1e-4
    below, at, above = (fit(model, 2 * np.exp(k * h), 0.5) for k in (-1, 0, 1))
    difference = np.log(np.divide(above.state[:3], below.state[:3])) / (2 * h)
    np.testing.assert_allclose(np.divide(at.growth()[:3], at.state[:3]), difference, atol=1e-8)


def test_a_fit_that_fails_gives_its_reason():
    at = point("logistic", 2.0, 1.0)
    with pytest.raises(TooManyNodesError):
        solve_fit(*at, LEVEL, first_guess(*at)._replace(s=1e9), 1.0)


@pytest.mark.parametrize("alpha", [0.5, 3.0])
def test_a_fit_in_arb_agrees_with_floats(alpha):
    with ctx.workprec(128):
        state = np.array(fit("logistic", alpha, 1.0, Level(50, Multiprecision(128))).state[:3])
    assert state.dtype == object
    np.testing.assert_allclose(state.astype(float), fit("logistic", alpha, 1.0).state[:3], rtol=1e-12)


@pytest.mark.parametrize("alpha", [0.01, 1.0, 1e4])
def test_the_posterior_of_gaussian_labels_solves_a_quadratic(alpha):
    identity = point("ridge", alpha, 1.0)[0].spectrum
    V, _ = Posterior(alpha, 2.0, identity, lambda q, V: 1 / (0.1 + V)).solve(LEVEL)
    assert pytest.approx(1 / 2 + alpha / (0.1 + V), rel=1e-12) == 1 / V
    with pytest.raises(NoAnswerError, match="did not converge"):
        Posterior(alpha, 2.0, identity, lambda q, V: 0.0).solve(LEVEL)
