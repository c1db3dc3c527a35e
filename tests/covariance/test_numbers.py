"""Numbers under a covariance or with an intercept, against reference values, one another and plain fits."""

import math
import pickle

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, optimize, stats

import symboot as sb
from symboot.engines.precision import solved_values
from symboot.language.points import grid_for
from symboot.problem.names import QUANTITIES
from symboot.problem.parameters import offset

ALIGNED = "spectrum(0.1: 0.5: 1, 1: 0.25: 3, 4: 0.25: 0.5)"
SINGULAR = "spectrum(0: 0.2: 2, 0.3: 0.3: 0, 1: 0.25, 5: 0.25: 3)"
AT = {"alpha": 1.3, "lam": 0.2, "rho": 1.7, "r": 0.6}


def by_fixed_points(quantity, **at):
    problem = quantity.naming(offset).model.problem
    return solved_values(problem, [quantity.formula], grid_for([quantity], at), None)[0][0]


def test_reference_values(covariance_row):
    row = covariance_row
    model = sb.Model(row["model"], **{key: row[key] for key in ("covariance", "norm", "intercept")})
    values = sb.evaluate([model[name] for name in row["values"]], **row["at"])
    assert values == pytest.approx(list(row["values"].values()), rel=row["rtol"])


@pytest.mark.parametrize(
    ("shift", "expected"),
    [(0.5, [1.51281, 3.12411, 4.83961, 0.75656]), (2, [1.83259, 5.46112, 7.00538, 3.67844])],
)
def test_the_unpenalised_logistic_fit_with_an_intercept(shift, expected):
    model = sb.Logistic(intercept=True, alpha=5, lam=0, rho=5, offset=shift)
    names = ("m_fr/rho", "v_fr", "sqrt(alpha*(q_fr - m_fr^2/rho))", "b_fr")
    assert sb.evaluate([model[name] for name in names]) == pytest.approx(expected, abs=6e-6)


@pytest.mark.parametrize(
    ("covariance", "norm", "intercept"),
    [(SINGULAR, "coefficients", False), ("ar1(0.95)", "predictions", True)],
)
def test_ridges_closed_forms_agree_with_its_fixed_points(covariance, norm, intercept):
    model = sb.Ridge(covariance=covariance, norm=norm, intercept=intercept, Delta=0.6, offset=0.7)
    others = ["bias2(bayesian)", "bias2(m_of_n(1/2))", "q12(rr, pb)", "test_error(pb, 5)", "test_error(rb)"]
    for name in [*QUANTITIES, *others]:
        expected = by_fixed_points(model[name], **AT)
        assert model[name].evaluate(**AT) == pytest.approx(expected, rel=1e-6 if "rb" in name else 1e-9), name


@settings(max_examples=8)
@given(
    st.floats(0.05, 20),
    st.floats(0.3, 8),
    st.floats(0.05, 3),
    st.sampled_from(["ridge", "logistic", "hinge"]),
)
def test_scaling_the_features_rescales_the_penalty(scale, alpha, lam, name):
    scaled, plain = sb.Model(name, covariance=[scale] * 3), sb.Model(name)
    for quantity in ("var_pb", "bias2_true", "bias2_pb", "var_jk", "var_bayes"):
        expected = plain[quantity].evaluate(alpha=alpha, lam=lam / scale) / scale
        assert scaled[quantity].evaluate(alpha=alpha, lam=lam) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("name", ["ridge", "logistic"])
def test_features_that_are_always_zero_only_change_alpha(name):
    half, whole = sb.Model(name, covariance=[0, 2], norm="predictions"), sb.Model(name)
    for quantity in ("var_true", "var_pb", "bias2_jk", "test_error", "var_rb"):
        for lam in (0.3, 0):
            expected = whole[quantity].evaluate(alpha=8, lam=lam)
            assert half[quantity].evaluate(alpha=4, lam=lam) == pytest.approx(expected, rel=2e-6)


def test_without_a_penalty_a_covariance_only_scales_the_variances():
    model, plain = sb.Logistic(covariance="ar1(0.8)", alpha=6, lam=0), sb.Logistic(alpha=6, lam=0)
    assert model["var_pb/S1"].evaluate() == pytest.approx(plain.var_pb.evaluate(), rel=1e-9)


def test_ridge_takes_the_limit_of_no_penalty_on_each_side_of_the_rank():
    model = sb.Ridge(covariance=SINGULAR)
    for alpha in (0.5, 0.9):
        assert model.var_jk.evaluate(alpha=alpha, lam=0) == pytest.approx(
            model.var_jk.evaluate(alpha=alpha, lam=1e-12)
        )
    assert model.var_jk.evaluate(alpha=0.8, lam=0) == math.inf
    assert model.bias2_true.evaluate(alpha=2, lam=0) == pytest.approx(0.2 * 2 / (0.25 + 0.25 * 15))


def test_many_eigenvalues_keep_every_digit():
    values = np.random.default_rng(0).lognormal(0, 3, 600)
    quantity = sb.Ridge(covariance=values)["bias2_pb + var_jk"]
    assert quantity.evaluate(**AT) == pytest.approx(float(quantity.evaluate(digits=20, **AT)), rel=1e-13)


def test_a_difference_that_cancels_sees_every_eigenvalue():
    quantity = sb.Ridge(covariance=np.geomspace(1, 3, 60), alpha=1e13, lam=1)["alpha*var_true - Delta*S1"]
    assert quantity.evaluate() == pytest.approx(float(quantity.evaluate(digits=20)), rel=1e-12, abs=0)


def test_ar1_is_the_limit_of_its_matrices():
    at = {"alpha": 2, "lam": 0.1}
    small, large = (
        sb.Ridge(covariance=linalg.toeplitz(0.7 ** np.arange(d))).v_fr.evaluate(**at) for d in (100, 200)
    )
    assert 2 * large - small == pytest.approx(sb.Ridge(covariance="ar1(-0.7)").v_fr.evaluate(**at), rel=1e-5)


def test_digits_agree_between_the_engines():
    quantity = sb.Ridge(covariance="ar1(0.9)", offset=1).var_jk
    (solved,) = solved_values(quantity.model.problem, [quantity.formula], grid_for([quantity], AT), 20)[0]
    assert abs(quantity.evaluate(digits=20, **AT) - solved) < 1e-18


def test_the_jackknifes_bias_is_subsamplings_limit():
    model = sb.Poisson(covariance=ALIGNED, intercept=True, alpha=2, lam=0.5, rho=0.5, offset=-1)
    near, nearer = model.bias2_ss.evaluate(r=[0.998, 0.999])
    assert model.bias2_jk.evaluate() == pytest.approx(2 * nearer - near, rel=1e-5)


@pytest.mark.parametrize("name", ["logistic", "sign", "hinge"])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_offsets_sign_only_swaps_the_classes(name, intercept):
    model = sb.Model(name, intercept=intercept, alpha=3, lam=0.1)
    for quantity, parity in (("b_fr", -1), ("var_pb", 1), ("test_error", 1), ("var_bayes", 1)):
        above, below = model[quantity].evaluate(offset=[4, -4])
        assert above == pytest.approx(parity * below, rel=1e-6)


def test_a_heavy_penalty_leaves_the_intercept_to_fit_the_base_rate():
    rate = stats.norm.expect(lambda z: 1 / (1 + np.exp(4 - z)), lb=-12, ub=12)
    intercept = sb.Logistic(intercept=True).b_fr.evaluate(alpha=2, lam=1e8, offset=-4)
    assert intercept == pytest.approx(math.log(rate / (1 - rate)), rel=1e-6)


@pytest.mark.parametrize("shift", [1, 4])
def test_the_threshold_with_an_intercept_is_candes_and_surs(shift):
    z, weights = np.polynomial.hermite_e.hermegauss(120)
    chance = 1 / (1 + np.exp(-z - shift))

    def cost(t):
        def square(x):
            return (1 + x * x) * stats.norm.cdf(x) + x * stats.norm.pdf(x)

        x = t[0] + t[1] * z
        return weights @ (chance * square(-x) + (1 - chance) * square(x)) / weights.sum()

    threshold = 1 / optimize.minimize(cost, [0, 0]).fun
    fit = sb.Logistic(intercept=True, lam=0, offset=shift).q_fr
    with pytest.raises(sb.NoAnswerError, match=f"only for alpha > {threshold:.6g}"[:-1]):
        fit.evaluate(alpha=0.999 * threshold)
    assert fit.evaluate(alpha=1.02 * threshold) > 5 * fit.evaluate(alpha=2 * threshold)


@pytest.mark.parametrize(
    "model", [sb.Ridge(covariance=ALIGNED), sb.Logistic(intercept=True), sb.Ridge()], ids=str
)
@pytest.mark.parametrize("name", ["lam", "offset"])
def test_derivatives_are_those_of_the_values(model, name):
    at = AT | {"offset": 0.8}
    below, above = model.var_pb.evaluate(**at | {name: at[name] + np.array([-1e-5, 1e-5])})
    assert model.var_pb.diff(name).evaluate(**at) == pytest.approx((above - below) / 2e-5, rel=1e-6)


@pytest.mark.parametrize(
    "name",
    [
        "diff(bias2_pb, alpha)",
        "diff(var_pb, lam, 2)",
        "diff(diff(bias2_ss, r), lam)",
        "diff(var_bayes, rho) + diff(var_bayes, Delta)",
        "at(var_jk, lam=2, alpha=2*alpha)",
        "at(lam*diff(test_error, offset), lam=1 - r)",
    ],
)
def test_ridges_calculus_agrees_with_its_fixed_points(name):
    quantity, at = sb.Ridge(covariance=SINGULAR)[name], AT | {"Delta": 0.6, "offset": 0.7}
    expected = by_fixed_points(quantity, **at)
    assert quantity.evaluate(**at) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("alpha", [0.5, 2])
def test_the_best_unpenalised_bagging_is_the_best_ridge(alpha):
    model = sb.Ridge(covariance="ar1(0.8)", alpha=alpha)
    bagged, ridge = (
        model[x].evaluate() for x in ("min(at(test_error(ss), lam=0), r)", "min(test_error, lam)")
    )
    assert bagged == pytest.approx(ridge, rel=1e-10)


@pytest.mark.parametrize(
    ("name", "setting", "at"),
    [("lam*v_fr", "lam=0", {}), ("lam*v_pb", "lam=1 - r", {"r": 1}), ("var_bayes", "Delta=0", {})],
)
def test_at_takes_the_limit_of_no_penalty(name, setting, at):
    model = sb.Ridge(covariance=ALIGNED, alpha=0.5, rho=2)
    near = model[name].evaluate(**{setting.partition("=")[0]: 1e-13})
    assert model[f"at({name}, {setting})"].evaluate(**at) == pytest.approx(near, rel=1e-9)


def test_an_offset_in_one_of_several_quantities():
    plain = sb.Ridge(alpha=2, lam=1).var_true
    expected = [plain.evaluate(), plain.evaluate(offset=1)]
    assert sb.evaluate([plain, plain.at(offset=1)]) == pytest.approx(expected)


def test_a_search_sees_the_offset():
    assert sb.Ridge()["argmin(test_error, lam)"].evaluate(alpha=2, offset=1) == pytest.approx(2)


@pytest.mark.parametrize(
    "name", ["var_pb", "bias2_true", "var_bayes", "at(diff(test_error, lam), lam=1 - r)"]
)
def test_the_closed_form_evaluates(name):
    quantity, at = sb.Ridge(covariance=SINGULAR)[name], AT | {"Delta": 0.6}
    expr = pickle.loads(pickle.dumps(quantity.expr))
    symbols = list(expr.free_symbols)
    values = [at[symbol.name] for symbol in symbols]
    assert "mean" in str(expr)
    assert sp.lambdify(symbols, expr)(*values) == pytest.approx(quantity.evaluate(**at), rel=1e-11)
    assert expr.subs(dict(zip(symbols, values, strict=True))).evalf() == pytest.approx(
        quantity.evaluate(**at)
    )


def test_the_closed_form_names_its_unknown():
    quantity = sb.Ridge(covariance="any", norm="predictions").m_fr
    assert str(quantity.closed_form()) == (
        "m_fr = rho*mean_t(sigma/(sigma + kappa_fr))\n"
        "  where kappa_fr*(alpha - mean(sigma/(sigma + kappa_fr))) = lam"
    )
    assert "kappa_1*(alpha - mean(sigma/(sigma + kappa_1))) = 2" in str(quantity.at(lam=2).closed_form())
    assert "mean" not in str(sb.Ridge(offset=1).var_true.closed_form())
    (equation,) = sb.Ridge(covariance=ALIGNED, alpha=2, lam=0.5).m_fr.equations
    assert equation.lhs.evalf() == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: sb.Lasso(covariance="ar1(0.5)"), "l1 penalty with a covariance"),
        (lambda: sb.Ridge(covariance="any").var_true.evaluate(alpha=2, lam=1), "has series only"),
        (lambda: sb.Logistic(covariance="any").var_true.simulate(alpha=2, lam=1, d=9), "has series only"),
        (lambda: sb.Ridge(covariance="any").bias2_true.diff("rho").series(2), "grow with rho"),
        (lambda: sb.check("diff(T1, rho) == 0", sb.Ridge(covariance="any")), "grow with rho"),
        (lambda: sb.check("at(T0, rho=2*rho) ~ T0", sb.Ridge(covariance="any")), "grow with rho"),
        (lambda: sb.Ridge(covariance=SINGULAR).var_true.series(1), "zero eigenvalue"),
        (lambda: sb.Logistic(covariance=SINGULAR).var_true.series(1), "zero eigenvalue"),
        (lambda: sb.Ridge(covariance=ALIGNED).var_true.series(1, limit="lam -> 0"), "no series as lam -> 0"),
        (lambda: sb.Ridge(covariance=ALIGNED, lam=0).var_true.expr, "positive penalty"),
        (lambda: sb.Logistic(intercept=True).var_true.series(1, offset=1), "at an offset"),
        (lambda: sb.Poisson().var_true.series(1, over={"offset": [0, 1]}), "at an offset"),
    ],
)
def test_what_has_no_answer_is_refused_by_name(ask, message):
    with pytest.raises(sb.UnsupportedError, match=message):
        ask()
