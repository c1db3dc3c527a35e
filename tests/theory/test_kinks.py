import math

import numpy as np
import pytest
from scipy import optimize, special

import symboot as sb

TEXTS = (
    "var_true bias2_true var_cond bias2_cond var_ss bias2_ss var_pb bias2_pb"
    " var_jk var(bayesian) test_error train_error var_bayes"
).split()
KINKED = [
    sb.Huber(threshold=0.8, outliers=0.1),
    sb.Hinge(noise=0.1),
    sb.Lasso(density=0.3),
    sb.ElasticNet(l1=0.5),
]


@pytest.mark.parametrize(
    "model", [sb.Huber(threshold=60), sb.ElasticNet(l1=0), sb.ElasticNet(l1=1e-10, density=1)], ids=str
)
@pytest.mark.parametrize("alpha", [0.5, 4])
def test_the_limits_that_are_ridge(model, alpha):
    at = {"alpha": alpha, "lam": 0.3, "Delta": 0.6, "rho": 1.5, "r": 0.7}
    values, expected = (sb.evaluate([each[text] for text in TEXTS], **at) for each in (model, sb.Ridge()))
    assert values == pytest.approx(expected, rel=1e-7)


def test_huber_against_its_two_classical_equations():
    """Donoho and Montanari's equations for the unpenalised M-estimator."""
    alpha, k = 3, 1.2

    def equations(x):
        v, s2 = x
        edge = k * (1 + v) / math.sqrt(1 + s2)
        inside = special.erf(edge / math.sqrt(2))
        clipped = (
            inside - 2 * edge * math.exp(-(edge**2) / 2) / math.sqrt(2 * math.pi) + edge**2 * (1 - inside)
        )
        return [alpha * v / (1 + v) * inside - 1, alpha * (v / (1 + v)) ** 2 * (1 + s2) * clipped - s2]

    model = sb.Huber(threshold=k, alpha=alpha, lam=0)
    assert sb.evaluate([model.v_fr, model.var_true]) == pytest.approx(
        optimize.fsolve(equations, [1, 1], xtol=1e-13), rel=1e-8
    )


@pytest.mark.slow
@pytest.mark.parametrize("model", KINKED, ids=str)
def test_the_jackknifes_variance_is_a_limit_and_its_squared_bias_diverges(model):
    at, rates = {"alpha": 2, "lam": 0.5}, 1 - np.array([0.016, 0.008, 0.004, 0.002, 0.001])
    variances, biases = sb.evaluate([model.var_ss, model.bias2_ss], r=rates, **at)
    # var_ss is a series in sqrt(1 − r), and bias2_ss starts at its inverse.
    assert np.polyfit(np.sqrt(1 - rates), variances, 4)[-1] == pytest.approx(
        model.var_jk.evaluate(**at), rel=1e-5
    )
    assert (biases[4] - biases[2]) / (biases[2] - biases[0]) == pytest.approx(2, rel=0.1)
    assert model.bias2_jk.evaluate(**at) == model.bias2_ss.evaluate(r=1, **at) == math.inf


@pytest.mark.parametrize("model", KINKED, ids=str)
def test_the_sum_of_squares_is_the_squared_bias_as_defined(model):
    at = {"alpha": 1.5, "lam": 0.4}
    stable, *overlaps = sb.evaluate(
        [model[name] for name in ("bias2_pb", "q_fr", "q12_pb", "q12_fr_pb")], **at
    )
    assert stable == pytest.approx(np.dot(overlaps, [1, 1, -2]), rel=1e-6)


@pytest.mark.parametrize("model", [sb.Hinge(), sb.Lasso(density=0.3)], ids=str)
def test_floats_have_seven_digits(model):
    for name in ("var_true", "var_jk", "bias2(ss(1/2))"):
        assert model[name].evaluate(alpha=2, lam=0.3) == pytest.approx(
            float(model[name].evaluate(alpha=2, lam=0.3, digits=14)), rel=1e-8
        )


def test_a_heavy_l1_penalty_leaves_nothing():
    assert sb.evaluate([sb.Lasso().var_true, sb.Lasso().bias2_true], alpha=1, lam=500, rho=2) == [
        0,
        pytest.approx(2),
    ]


@pytest.mark.parametrize(
    ("quantity", "message"),
    [
        (sb.Hinge().var_rb, "needs a loss that is a model of the labels"),
        (sb.Lasso(density=0.5).var_bayes, "Gaussian teacher"),
    ],
)
def test_what_has_no_meaning_or_no_implementation_says_so(quantity, message):
    with pytest.raises(sb.UnsupportedError, match=message):
        quantity.evaluate(alpha=2, lam=1)


def test_a_heavily_penalised_hinge_sums_its_samples():
    assert sb.Hinge().var_true.evaluate(alpha=1, lam=100) == pytest.approx(1e-4, rel=1e-9)
    assert sb.Hinge().var_ss.evaluate(alpha=0.1, lam=10, r=0.5) == pytest.approx(0.05 / 100, rel=1e-9)


def test_without_noise_or_a_penalty_the_teacher_is_recovered():
    assert sb.Lasso(Delta=0).var_pb.evaluate(alpha=2, lam=0) == 0


def test_a_lasso_deep_in_its_dead_zone():
    """The values are from a direct two-dimensional quadrature."""
    lasso = sb.Lasso(alpha=0.1)
    values = sb.evaluate([lasso.var_ss, lasso.bias2_ss, lasso.q12_fr_ss], lam=8, r=0.99)
    assert values == pytest.approx([5.2708e-68, 2.5181e-65, 9.327e-70], rel=1e-4, abs=0)
    assert lasso.bias2_pb.evaluate(lam=7) == pytest.approx(2.4011266e-37, rel=1e-7, abs=0)
