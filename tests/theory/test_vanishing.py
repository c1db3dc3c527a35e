"""The existence threshold, and the limits rho -> 0 and lam -> 0 where the fixed point has no solution of its own."""

import math

import pytest

import symboot as sb

ridge, logistic, hinge = sb.Ridge(), sb.Logistic(), sb.Hinge()
TWICE_SQUARE = sb.Ridge(loss=(sb.y - sb.z) ** 2)  # ridge at half the penalty, by the engine of other losses


@pytest.mark.parametrize(
    ("model", "least"),
    [
        (sb.Logistic(rho=5), 3.0713605),  # Candès and Sur
        (sb.Logistic(rho=0), 2),  # Cover
        (sb.Hinge(noise=0), math.inf),
        (sb.Huber(threshold=1), 1),
        (ridge, 1),
        (sb.Ridge(covariance="spectrum(0: 0.25, 1: 0.75)"), 0.75),
        (sb.Poisson(intercept=True, offset=6), 1),  # no count is zero
    ],
    ids=str,
)
def test_the_threshold(model, least):
    assert model.alpha_min.evaluate() == pytest.approx(least, rel=2e-7)


def test_the_threshold_is_where_the_fit_ends():
    model = sb.Logistic(intercept=True, offset=-2, rho=2, lam=0)
    least = model.alpha_min.evaluate()
    assert model.var_true.evaluate(alpha=1.01 * least) > 10 * model.var_true.evaluate(alpha=1.5 * least)
    with pytest.raises(sb.NoAnswerError, match=f"{least:.6g}"):
        model.var_true.evaluate(alpha=0.99 * least)
    assert logistic["at(alpha_min, rho=root(alpha_min - 3, rho))"].evaluate() == pytest.approx(3)


@pytest.mark.parametrize("text", ["var_true", "bias2_true", "var_pb", "bias2_jk", "var_bayes", "m_fr/rho"])
def test_no_signal(text):
    exact = ridge[text].evaluate(alpha=2.5, lam=0.3, rho=0)
    assert exact == pytest.approx(ridge[text].evaluate(alpha=2.5, lam=0.3, rho=1e-14), abs=1e-13)
    assert TWICE_SQUARE[text].evaluate(alpha=2.5, lam=0.6, rho=0) == pytest.approx(exact, rel=1e-8, abs=0)


def test_no_signal_in_the_other_views():
    assert logistic.var_true.rate(rho=0).coefficient == 4
    assert logistic["10^99*10^99*(test_error - 1/2)"].evaluate(alpha=1, lam=0.25, rho=0) == 0
    assert sb.check("bias2_true == 0", rho=0).verdict == "proved"
    assert sb.check("bias2_true > 0", over={"lam": [1, 2]}).exceptions == ()
    result = logistic.var_pb.simulate(alpha=3, lam=1, rho=0, d=40, trials=10)
    assert abs(result.mean - result.theory) < 4 * result.stderr
    with pytest.raises(sb.InputError, match="at least 0"):
        logistic.var_true.evaluate(alpha=3, lam=1, rho=[0, -1])


@pytest.mark.parametrize("text", ["var_true", "at(test_error(ss(1/3)), lam=0)", "v_fr", "train_error"])
def test_the_fit_of_least_norm(text):
    assert TWICE_SQUARE[text].evaluate(alpha=0.6, lam=0) == pytest.approx(
        ridge[text].evaluate(alpha=0.6, lam=0), rel=1e-8, abs=0
    )


def test_any_even_loss_interpolates_alike():
    value = sb.Ridge(loss="log(cosh(y - z))").var_pb.evaluate(alpha=0.6, lam=0)
    assert value == pytest.approx(ridge.var_pb.evaluate(alpha=0.6, lam=0), rel=1e-8)


@pytest.mark.parametrize("model", [hinge, sb.Sign()], ids=str)
def test_the_largest_margin(model):
    assert model["alpha*test_error"].evaluate(alpha=1e4, lam=0) == pytest.approx(0.5005, abs=5e-5)


def test_separable_logistic_fits_turn_towards_it():
    *small, limit = logistic.test_error.evaluate(alpha=1.5, lam=[1e-2, 1e-5, 0])
    assert 0 < limit - small[1] < (limit - small[0]) / 4
    for text in ("var_true", "var_jk/var_true"):
        with pytest.raises(sb.NoAnswerError, match=r"exists only for alpha > 2\.278"):
            logistic[text].evaluate(alpha=1.5, lam=0)


@pytest.mark.parametrize(("model", "alpha"), [(hinge, 3), (sb.Lasso(density=0.3), 0.5)], ids=str)
def test_the_real_procedure_takes_the_same_limit(model, alpha):
    result = model.test_error.simulate(alpha=alpha, lam=0, d=60, trials=12)
    assert abs(result.mean - result.theory) < 4 * result.stderr


def test_a_small_limit_is_not_taken_for_zero():
    assert logistic.q_fr.evaluate(alpha=1e9, lam=1, rho=0) == pytest.approx(4e-9, rel=1e-6)
    with pytest.raises(sb.NoAnswerError, match="exists only"):
        sb.Ridge(loss="log(cosh(2*(y - z)))")["train_error/lam^2"].evaluate(alpha=0.5, lam=0)


def test_a_one_sided_loss_needs_two_samples_a_dimension():
    assert sb.Ridge(loss="exp(y - z)").alpha_min.evaluate() == pytest.approx(2)


@pytest.mark.parametrize(("value", "holds"), [("3.0713605", True), ("3.071361", False)])
def test_a_claim_needs_no_more_digits_than_tell_its_sides_apart(value, holds):
    verdict = sb.check(f"abs(alpha_min - {value}) < 1e-7", "logistic", rho=5).verdict
    assert verdict == ("supported" if holds else "refuted")


def test_basis_pursuit_recovers_a_sparse_teacher():
    error = sb.Lasso(density=0.2, Delta=0, lam=0).test_error  # Donoho and Tanner's threshold is near 0.51
    assert error.evaluate(alpha=0.55) == 0
    assert error.evaluate(alpha=0.48) > 1e-3
