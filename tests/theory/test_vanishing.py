"""The existence threshold, and the limits rho -> 0 and lam -> 0 where the fixed point has no solution of its own."""

import math

import numpy as np
import pytest

import symboot as sb

ridge, logistic, hinge = sb.Ridge(), sb.Logistic(), sb.Hinge()
QUARTIC = sb.Ridge(loss="(y - z)^4")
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
    with pytest.raises(sb.NoAnswerError, match=r"length.* exists only for alpha > 2\.278"):
        logistic.var_true.evaluate(alpha=1.5, lam=0)


@pytest.mark.slow
def test_so_does_their_jackknife():
    lams = np.array([1e-4, 1e-6, 1e-8])
    *small, limit = logistic["var_jk/var_true"].evaluate(alpha=1.5, lam=[*lams, 0])
    length = -np.log(lams)
    terms = np.transpose([length**0, 1 / length, np.log(length) / length])
    assert np.linalg.solve(terms, small)[0] == pytest.approx(limit, rel=0.02)


@pytest.mark.parametrize(
    ("model", "text", "alpha"),
    [
        (QUARTIC, "train_error/lam", 0.6),
        (QUARTIC, "(test_error - 2.9)/(m_fr - 0.6)", 0.6),
        (QUARTIC, "lam*log(test_error - 2.9)", 0.6),
        (QUARTIC, "var(weights(1/10: 1/2, 19/10: 1/2))/var(bayesian)", 0.6),
        (QUARTIC, "bias2_jk", 0.6),  # it is infinite, and the square loss's is not
        (sb.Ridge(loss="(y - z)^4", r=1), "bias2_ss", 0.6),
        (QUARTIC, "bias2_pb", 1.2),  # the full fit exists, and depends on the loss
        (sb.Ridge(loss="log(cosh(y - z))", labels="student", dof=1.5), "var_true*(m_fr - 0.6)", 0.6),
        (logistic, "var(bayesian)/var(poisson_mix(1/2))", 1.5),
        (logistic, "bias2_jk/var_true", 1.5),
    ],
    ids=str,
)
def test_what_depends_on_the_pace_is_not_taken_from_another_loss(model, text, alpha):
    with pytest.raises(sb.NoAnswerError, match="is not computed, since"):
        model[text].evaluate(alpha=alpha, lam=0)


@pytest.mark.parametrize("model", [QUARTIC, TWICE_SQUARE, sb.Ridge(loss="absolute"), hinge], ids=str)
def test_weights_that_are_never_zero_do_not_move_a_fit_of_every_sample(model):
    assert model["var(bayesian) + bias2(bayesian)"].evaluate(alpha=0.6, lam=0) == 0
    mixed = model["var(poisson_mix(t))"].evaluate(alpha=0.6, lam=0, t=[0.5, 1])
    assert mixed == pytest.approx([0, model.var_pb.evaluate(alpha=0.6, lam=0)], rel=1e-7, abs=0)


def test_fits_on_both_sides_of_the_threshold():
    below, above = logistic.test_error.evaluate(alpha=[1.5, 5], lam=0)
    difference = logistic["test_error - at(test_error, alpha=5)"]
    assert difference.evaluate(alpha=1.5, lam=0) == pytest.approx(below - above, rel=1e-7)
    with pytest.raises(sb.NoAnswerError, match="nearly cancel"):
        (difference - 0.0578).evaluate(alpha=1.5, lam=0)


def test_the_threshold_without_a_signal():
    with pytest.raises(sb.NoAnswerError, match="alpha > 2;"):
        logistic.var_true.evaluate(alpha=2, lam=0, rho=0)
    limit, small = logistic.var_true.evaluate(alpha=2.003, lam=0, rho=[0, 1e-10])
    assert limit == pytest.approx(small, rel=1e-7)
    with pytest.raises(sb.NoAnswerError, match="sign of 0"):
        sb.Sign(loss="square", noise=0, rho=0).var_true.closed_form()


@pytest.mark.parametrize(
    ("model", "alpha"), [(hinge, 3), (logistic, 1.5), (sb.Lasso(density=0.3), 0.5)], ids=str
)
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
