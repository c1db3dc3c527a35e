"""Each model's numbers against the real procedures, extrapolated in 1/d."""

import math

import pytest

import symboot as sb

COMMON = (
    "var_true bias2_true var_cond bias2_cond var_ss bias2_ss var_pb bias2_pb"
    " m_fr v_fr q12_fr_pb test_error train_error"
).split()
REFITS = ["var_rb", "bias2_rb", "m_rb", "q_rb", "var_rb_paper", "bias2_rb_paper"]
JACKKNIFE = ["var_jk", "bias2_jk"]
CASES = [
    (sb.Logistic(rho=2), COMMON + REFITS + JACKKNIFE + ["var_bayes", "var(bayesian)"], False),
    (sb.Poisson(rho=0.4), COMMON + REFITS + JACKKNIFE, False),
    (sb.Sign(noise=0.2), COMMON + JACKKNIFE, True),
    (sb.Sign(loss="-log((1 + erf(y*z))/2)", noise=0.5), COMMON, True),
    (sb.Poisson(loss="(y + 1)*log(1 + exp(z)) - y*z", rho=0.4), COMMON, True),
    (sb.Logistic(loss="square"), COMMON + JACKKNIFE, True),
    (sb.Ridge(loss="sqrt(1 + (y - z)^2)"), COMMON + JACKKNIFE, True),
    (sb.Huber(threshold=0.8, outliers=0.1), [*COMMON, "var_jk"], False),
    (sb.Lasso(density=0.25, Delta=0.3), [*COMMON, "var_jk"], True),
    (sb.ElasticNet(l1=0.4), [*COMMON, "var(m_of_n(2))"], True),
    (sb.Hinge(noise=0.2), [*COMMON, "var_jk"], True),
    (sb.Logistic(penalty="lasso", rho=4), COMMON, True),
]


@pytest.mark.parametrize("alpha", [0.6, pytest.param(2.5, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("model", "texts"),
    [pytest.param(m, t, id=str(m), marks=[pytest.mark.slow] * slow) for m, t, slow in CASES],
)
def test_theory_is_within_a_few_standard_errors(model, texts, alpha):
    quantities, at = [model[text] for text in texts], {"alpha": alpha, "lam": 0.4, "r": 0.7, "workers": 1}
    small, large = (sb.simulate(quantities, d=d, trials=trials, **at) for d, trials in ((40, 40), (80, 24)))
    for at_half, result in zip(small, large, strict=True):
        stderr = math.hypot(2 * result.stderr, at_half.stderr)
        assert abs(2 * result.mean - at_half.mean - result.theory) < 4 * stderr, result


def test_the_real_logistic_residual_bootstrap_is_not_the_papers():
    model, at = sb.Logistic(), {"alpha": 0.5, "lam": 0.01}
    result = model.var_rb.simulate(d=200, trials=12, **at)
    assert (
        abs(result.mean - result.theory)
        < 4 * result.stderr
        < abs(result.mean - model.var_rb_paper.evaluate(**at)) / 5
    )
