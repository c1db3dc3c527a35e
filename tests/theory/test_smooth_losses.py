import math

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special

import symboot as sb
from symboot.api.views.evaluation import grid_for
from symboot.engines import precision
from symboot.problem.names import QUANTITIES


def by_the_solver(model, texts, digits=None, **at):
    quantities = [model[text] for text in texts]
    return [
        column[0]
        for column in precision.solved_values(
            model.problem, [q.formula for q in quantities], grid_for(quantities, at), digits
        )
    ]


def test_reference_values(glm_row):
    model = sb.Model(glm_row["model"])
    for name, value in glm_row["values"].items():
        assert model[name].evaluate(**glm_row["at"]) == pytest.approx(value, rel=glm_row["rtol"]), name


@pytest.mark.parametrize(("alpha", "printed"), [(10, "1.1678 3.3466 0.9605"), (5, "1.499 4.744 3.03")])
def test_the_values_of_sur_and_candes_to_their_last_digit(alpha, printed):
    model = sb.Logistic(lam=0, rho=5)
    values = sb.evaluate([model["m_fr/rho"], model["sqrt(alpha*var_true)"], model.v_fr], alpha=alpha)
    for value, text in zip(values, printed.split(), strict=True):
        assert value == pytest.approx(float(text), abs=10.0 ** (2 - len(text)))


@pytest.mark.parametrize(("rho", "bound"), [(1, 0.438939), (5, 0.325589)])
def test_without_a_penalty_the_error_names_the_threshold(rho, bound):
    model = sb.Logistic(lam=0, rho=rho)
    for name, threshold in (("var_true", 1 / bound), ("var_pb", 1 / bound / (1 - math.exp(-1)))):
        with pytest.raises(sb.NoAnswerError, match=f"alpha > {str(threshold)[:5]}"):
            model[name].evaluate(alpha=0.99 * threshold)
        assert model[name].evaluate(alpha=1.1 * threshold) == pytest.approx(
            sb.Logistic()[name].evaluate(alpha=1.1 * threshold, lam=1e-13, rho=rho), rel=1e-7
        )
    with pytest.raises(sb.NoAnswerError, match="separable"):
        sb.Sign().var_true.evaluate(alpha=50, lam=0)


@pytest.mark.parametrize("at", [{"alpha": 0.6, "lam": 0.05}, {"alpha": 3, "lam": 0}, {"alpha": 40, "lam": 2}])
def test_on_the_square_loss_it_gives_the_closed_forms(at):
    ridge = sb.Ridge(Delta=0.7, rho=1.6, r=0.75)
    texts = [*QUANTITIES, "var(bayesian)", "bias2(m_of_n(2))", "q12(rr, pb)"]
    texts = [text for text in texts if at["lam"] or not text.startswith("bias2")]  # those are exactly zero
    for text, value in zip(texts, by_the_solver(ridge, texts, **at), strict=True):
        tolerance = 1e-6 if text.endswith("_rb") else 1e-7 if text.startswith("bias2") else 1e-9
        assert value == pytest.approx(ridge[text].evaluate(**at), rel=tolerance), text


def test_the_same_equations_run_at_any_precision():
    ridge, texts = (
        sb.Ridge(alpha=1.7, lam=0.3, Delta=0.7, r=0.5),
        ["var_true", "bias2_ss", "bias2_jk", "var_cond", "var_bayes"],
    )
    with mpmath.workdps(30):
        for text, value in zip(texts, by_the_solver(ridge, texts, digits=22), strict=True):
            assert abs(value / ridge[text].evaluate(digits=30) - 1) < 1e-22
        few, many = (sb.Logistic().var_true.evaluate(alpha=2, lam=1, digits=n) for n in (18, 30))
        assert abs(few / many - 1) < 1e-18
    assert sb.Logistic().var_true.evaluate(alpha=2, lam=1) == pytest.approx(float(many), rel=1e-12)


def test_a_sweep_gives_what_its_points_give_alone():
    model, alphas = sb.Logistic(lam=1e-3, r=0.9), np.geomspace(0.5, 8, 12)
    quantities = [model[name] for name in ("var_ss", "bias2_pb", "var_bayes", "var_rb_paper")]
    alone = np.transpose([sb.evaluate(quantities, alpha=alpha) for alpha in alphas])
    assert np.array(sb.evaluate(quantities, alpha=alphas)) == pytest.approx(alone, rel=1e-9)


@pytest.mark.parametrize("model", [sb.Logistic(), sb.Poisson(rho=0.5), sb.Sign(noise=0.2)], ids=str)
def test_the_jackknife_is_the_limit_of_subsampling(model):
    for head in ("var", "bias2"):
        far, near, limit = model[f"{head}_ss"].evaluate(alpha=2.5, lam=0.4, r=[0.998, 0.999, 1])
        assert limit == pytest.approx(2 * near - far, rel=1e-5)
        assert limit == pytest.approx(model[f"{head}_jk"].evaluate(alpha=2.5, lam=0.4), rel=1e-12)


@pytest.mark.parametrize("noise", [0, 0.01, 1])
def test_the_test_error_of_sign_labels_is_an_angle(noise):
    model = sb.Sign(rho=2, noise=noise, alpha=30, lam=0.05)
    m, q, error = sb.evaluate([model.m_fr, model.q_fr, model.test_error])
    assert error == pytest.approx(math.acos(m / math.sqrt(q * (2 + noise))) / math.pi, rel=1e-9)


def test_logistic_errors_against_adaptive_quadrature():
    model = sb.Logistic(alpha=1.5, lam=0.1)
    a, s, v, test, train = sb.evaluate(
        [model[n] for n in ("m_fr", "sqrt(var_true)", "v_fr", "test_error", "train_error")]
    )
    for shift, error in ((0, test), (v / 2, train)):

        def wrong(z, shift=shift):
            return (
                2
                * special.expit(z)
                * special.ndtr(-(a * z + shift) / s)
                * math.exp(-z * z / 2)
                / math.sqrt(2 * math.pi)
            )

        assert error == pytest.approx(integrate.quad(wrong, -12, 12, epsabs=0, epsrel=1e-12)[0], rel=1e-9)


def test_noiseless_labels_have_no_conditional_variance():
    assert sb.Sign().var_cond.evaluate(alpha=2, lam=1) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [sb.Poisson(rho=0.8), sb.Sign(noise=0.3), sb.Huber(threshold=1, outliers=0.2)], ids=str
)
def test_no_penalty_beats_the_bayes_variance_and_at_small_alpha_the_best_nearly_ties(model):
    for alpha in (0.05, 3):
        error, bayes = model["var_true + bias2_true"], model.var_bayes.evaluate(alpha=alpha)
        best = error.minimize(alpha=alpha).value
        assert 0.8 * best < bayes < best
        # A scan as well, so that the bound does not rest on the minimiser.
        assert bayes < error.evaluate(alpha=alpha, lam=np.geomspace(0.01, 1e3, 21)).min()


def test_a_users_loss_gives_what_the_built_in_one_does():
    own = sb.Logistic(loss=sp.log(2 * sp.cosh(sb.z / 2)) - sb.y * sb.z / 2)
    for name in ("var_pb", "bias2_cond", "bias2_jk", "train_error"):
        assert own[name].evaluate(alpha=2, lam=0.3) == pytest.approx(
            sb.Logistic()[name].evaluate(alpha=2, lam=0.3), rel=1e-9
        )
    doubled = sb.Ridge(loss="(y - z)^2").bias2_pb.evaluate(alpha=2, lam=0.6)
    assert doubled == pytest.approx(sb.Ridge().bias2_pb.evaluate(alpha=2, lam=0.3), rel=1e-7)


def test_a_difference_without_digits_is_refused():
    with pytest.raises(sb.NoAnswerError, match="could not be resolved"):
        sb.Logistic()["var_jk - var(ss(r))"].evaluate(alpha=2, lam=1, r=1)


@pytest.mark.parametrize(("alpha", "lam"), [(1e6, 1e-4), (1e14, 1), (2e3, 1e3)])
@pytest.mark.parametrize(
    "name",
    ["bias2_true", "bias2_cond", "bias2_ss", "bias2_jk", pytest.param("bias2_pb", marks=pytest.mark.slow)],
)
def test_a_tiny_squared_bias_is_right_or_refused(name, alpha, lam):
    try:
        value = sb.Ridge(loss="(y - z)^2")[name].evaluate(alpha=alpha, lam=2 * lam, r=0.9)
    except sb.NoAnswerError:
        assert alpha > 1e6
    else:
        assert value == pytest.approx(sb.Ridge()[name].evaluate(alpha=alpha, lam=lam, r=0.9), rel=1e-7, abs=0)


def test_an_unpenalised_symmetric_fit_has_no_bias():
    assert sb.Huber(threshold=1).bias2_true.evaluate(alpha=3, lam=0) == 0
    assert sb.Lasso().bias2_pb.evaluate(alpha=3, lam=0) == 0
    assert sb.Huber(threshold=1).bias2_pb.evaluate(alpha=3, lam=0) > 1e-4


def test_a_typed_loss_predicts_its_own_mean():
    for name in ("test_error", "train_error"):
        thirded, halved = (
            sb.Poisson(loss=f"(exp(z) - y*z)/{k}", alpha=2, lam=1 / k)[name].evaluate() for k in (3, 2)
        )
        assert thirded == pytest.approx(halved, rel=1e-9)
        assert halved == pytest.approx(sb.Poisson()[name].evaluate(alpha=2, lam=1), rel=1e-9)


def test_least_squares_on_counts_is_ridge_on_their_best_linear_fit():
    slope, square = math.exp(0.5), math.exp(0.5) + math.exp(2)
    expected = sb.Ridge(rho=slope**2, Delta=square - slope**2).var_true.evaluate(alpha=2, lam=1)
    assert sb.Poisson(loss="square").var_true.evaluate(alpha=2, lam=1) == pytest.approx(expected, rel=1e-9)
