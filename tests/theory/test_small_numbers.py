"""Small penalties, small differences and underflow."""

import math

import numpy as np
import pytest
import sympy as sp

import symboot as sb

DEAD_LASSO = sb.Lasso(lam=10, alpha=0.1, Delta=0.1, rho=0.1)  # its coefficients' variance is near 1e-1000


@pytest.mark.parametrize(
    ("name", "alpha", "lam"),
    [
        ("bias2_ss", 51500, 0.01),
        ("var_true", 1e5, 1e-8),
        pytest.param("bias2_pb", 51500, 0.01, marks=pytest.mark.slow),
    ],
)
def test_a_fit_held_only_by_its_penalty_keeps_its_digits(name, alpha, lam):
    quantity = sb.Sign(alpha=alpha, lam=lam, rho=3, r=0.5)[name]
    expected = float(quantity.evaluate(digits=12))
    assert quantity.evaluate() == pytest.approx(expected, rel=1e-7 if "bias" in name else 1e-9, abs=0)


def test_a_small_squared_bias_is_smooth_in_alpha():
    """A rounding error that the levels share is another one at each point."""
    values = [sb.Sign().bias2_pb.evaluate(alpha=51500 + k * 1e-5, lam=0.01, rho=3) for k in range(6)]
    assert values == pytest.approx([3.7663956e-9] * 6, rel=1e-7, abs=0)


@pytest.mark.parametrize("alpha", [150, 230, 400, 650, 1000])
def test_the_hinge_at_the_lam_that_it_advises(alpha):
    assert alpha * sb.Hinge().test_error.evaluate(alpha=alpha, lam=1e-8) == pytest.approx(0.5005, abs=1e-4)


@pytest.mark.parametrize(
    "model", [sb.Hinge(), sb.Hinge(noise=0.1), sb.Sign(), sb.Lasso(), sb.Huber(threshold=1)], ids=str
)
@pytest.mark.parametrize("seed", [0, *(pytest.param(k, marks=pytest.mark.slow) for k in range(1, 6))])
def test_with_a_penalty_the_fixed_point_is_found(model, seed):
    rng = np.random.default_rng(seed)
    for _ in range(3):
        alpha, lam = 10 ** rng.uniform(-2, 5), 10 ** rng.uniform(-11, -5)
        # A subsample is a smaller data set.
        assert model.q_ss.evaluate(alpha=2 * alpha, lam=lam, r=0.5) == pytest.approx(
            model.q_fr.evaluate(alpha=alpha, lam=lam), rel=1e-7
        )


@pytest.mark.slow
def test_a_cold_start_finds_what_a_sweep_leads_to():
    model, lams = sb.Sign(alpha=100), np.geomspace(1e-3, 1e-6, 13)
    assert model.var_true.evaluate(lam=1e-6) == pytest.approx(model.var_true.evaluate(lam=lams)[-1], rel=1e-9)


def test_a_hard_margin_does_not_see_its_weights():
    model = sb.Hinge(alpha=0.2, noise=0.1)
    expected = model.var_ss.evaluate(lam=1e-5, r=1 - math.exp(-1)) * math.exp(-1)
    assert model.var_pb.evaluate(lam=1e-11) == pytest.approx(expected, rel=1e-7)


@pytest.mark.slow
def test_a_fit_within_a_rounding_of_the_teacher():
    model = sb.Lasso(Delta=0, density=0.2, alpha=100)  # the error is then proportional to lam
    assert model.var_true.evaluate(lam=1e-12) * 1e16 == pytest.approx(
        model.var_true.evaluate(lam=1e-4), rel=1e-4, abs=0
    )


@pytest.mark.slow
def test_a_residual_bootstrap_whose_resamples_are_separable():
    model, lams = sb.Logistic(alpha=3), np.geomspace(1e-3, 1e-5, 12)
    assert model.var_rb.evaluate(lam=1e-5) == pytest.approx(model.var_rb.evaluate(lam=lams)[-1], rel=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "1e200*var_true",
        "1e300*var_true^3",
        "1e300*(var_pb - var_true)",
        "var_true^(1/100)",
        "log(var_true)",
        "var_true/var_pb",
        "1e200*m_fr + 1/bias2_jk",
    ],
)
def test_an_underflowed_quantity_is_not_an_exact_zero(text):
    with pytest.raises(sb.NoAnswerError, match="too small to resolve"):
        DEAD_LASSO[text].evaluate()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("10*var_true", 0),
        ("var_pb - var_true", 0),
        ("1 + sqrt(var_true)", 1),
        ("var_true*bias2_jk", math.inf),
    ],
)
def test_an_underflow_that_does_not_matter(text, expected):
    assert DEAD_LASSO[text].evaluate() == expected


@pytest.mark.slow
def test_a_lasso_just_short_of_underflow_keeps_its_digits():
    quantity = sb.Lasso(lam=3.8, alpha=0.1, Delta=0.1, rho=0.1)["1e200*var_true"]
    assert quantity.evaluate() == pytest.approx(float(quantity.evaluate(digits=12)), rel=1e-8)


@pytest.mark.parametrize(
    "quantity",
    [
        sb.Sign(alpha=2, lam=1).var_cond,
        sb.Sign(alpha=2, lam=1)["sqrt(var_cond)/var_true"],
        sb.Hinge(alpha=2, lam=1)["var_jk/bias2_jk"],
        sb.Huber(threshold=1, alpha=3, lam=0).bias2_true,
        sb.Lasso(alpha=3, lam=0, Delta=0)["var_pb + var_bayes"],
    ],
    ids=str,
)
def test_an_exact_zero_stays_exact(quantity):
    assert (sp.Integer(10) ** 300 * quantity).evaluate() == 0


def test_underflow_inside_the_expression():
    model, tiny = sb.Logistic(alpha=2, lam=1), "exp(-1000*alpha)*var_true"
    logarithm = math.log(model.var_true.evaluate()) - 2000
    assert model[tiny].evaluate() == 0
    for text, expected in {
        f"log({tiny})": logarithm,
        f"({tiny})^(1/100)": math.exp(logarithm / 100),
        f"1e900*{tiny}": math.exp(logarithm + 900 * math.log(10)),
    }.items():
        assert model[text].evaluate() == pytest.approx(expected, rel=1e-9, abs=0)
    with pytest.raises(sb.NoAnswerError, match="range of a float"):
        model[f"1e300*{tiny}"].evaluate()
