import math
import subprocess
import sys

import numpy as np
import pytest
import sympy as sp

import symboot as sb

ridge = sb.Ridge()


def test_schemes_and_text_name_the_same_quantities():
    assert ridge.variance(sb.PairBootstrap()) - ridge.variance() == ridge["var_pb - var_true"]
    assert ridge.bias2(sb.ResidualBootstrap(paper=True)) == ridge.bias2_rb_paper
    assert ridge.overlap(sb.Subsampling(0.5), sb.PairBootstrap()) == ridge["q12(ss(1/2), pb)"]
    assert (
        ridge.variance(sb.Weights({0: 0.5, 2: 0.5}), resamples=9) == ridge["var(weights(0: 1/2, 2: 1/2), 9)"]
    )


def test_arithmetic_with_numbers_and_sympy():
    assert sb.alpha * ridge.var_pb - 0.1 == ridge["alpha*var_pb - 1/10"]
    assert sp.Symbol("lam") / abs(-ridge.var_pb) ** 0.5 == ridge["lam/sqrt(abs(var_pb))"]
    assert np.float64(2) * ridge.var_pb == 2 * ridge.var_pb
    k = sp.Symbol("k")
    assert sp.solve((k * ridge.var_ss - ridge.var_true).rate().coefficient, k) == [sb.r]


def test_models_do_not_mix_and_fixed_parameters_stay():
    with pytest.raises(sb.InputError, match="two models"):
        ridge.var_pb - sb.Ridge(lam=1).var_true
    with pytest.raises(sb.InputError, match="already fixed"):
        sb.Ridge(lam=1).var_pb.evaluate(alpha=1, lam=2)
    with pytest.raises(sb.InputError, match="unknown parameter 'Delta'"):
        sb.Logistic(Delta=1)


def test_a_parameter_may_follow_others():
    tied = sb.Ridge(lam="alpha*Delta/10").var_pb.evaluate(alpha=[2, 5], Delta=3)
    assert tied == pytest.approx(ridge.var_pb.evaluate(alpha=[2, 5], lam=[0.6, 1.5], Delta=3), rel=1e-12)


def test_minimize():
    for alpha, Delta in ((100, 0.001), (3e3, 0.5), (1e6, 0.5)):  # dips of a few parts in 1e12
        assert ridge.test_error.minimize(sb.lam, alpha=alpha, Delta=Delta).lam == pytest.approx(
            Delta, rel=1e-6
        )
    assert ridge.test_error.minimize(alpha=[0.5, 3], Delta=0.3, rho=1.7).lam == pytest.approx(
        0.3 / 1.7, rel=1e-7
    )
    assert sb.Logistic().bias2_true.minimize(alpha=10).lam == pytest.approx(0.126117, abs=1e-6)
    assert ridge["abs(var_pb - var_true)"].minimize(alpha=1e7, between=(0.1, 10)).lam == pytest.approx(
        0.75, rel=1e-5
    )
    assert ridge.bias2_true.minimize(alpha=2).lam == 0
    assert ridge["abs(var_ss/var_jk - 2)"].minimize("r", alpha=1e6, lam=1).r == pytest.approx(0.5, rel=1e-4)
    with pytest.raises(sb.NoAnswerError, match="keeps falling"):
        ridge.var_true.minimize(alpha=2)


def test_a_plot_shows_the_curve_the_series_and_the_simulation():
    ax = ridge.var_pb.plot(alpha=(0.5, 200), lam=1, series=3, simulate={"d": 30, "trials": 4})
    curves = {line.get_label(): line.get_data() for line in ax.get_lines()}
    alphas, values = curves[f"${ridge.var_pb.latex()}$"]
    assert values == pytest.approx(ridge.var_pb.evaluate(alpha=alphas, lam=1))
    assert curves[r"series through $\alpha^{-3}$"][1][-1] == pytest.approx(values[-1], rel=1e-4)
    assert len(ax.containers) == 1
    assert ax.get_xscale() == "log"
    ax.figure.canvas.draw()


def test_advice_is_borne_out_by_simulated_intervals():
    n, d, lam, resamples, rng = 300, 100, 1.5, 12, np.random.default_rng(0)
    covered = []
    for _ in range(60):
        teacher, X = rng.standard_normal(d), rng.standard_normal((n, d)) / math.sqrt(d)
        y = X @ teacher + rng.standard_normal(n)
        weights = np.vstack([np.ones(n), rng.multinomial(n, [1 / n] * n, resamples)])
        fit, *refits = (np.linalg.solve(X.T * p @ X + lam * np.eye(d), X.T @ (p * y)) for p in weights)
        covered.append(np.mean(abs(fit - teacher) < 1.959964 * np.std(refits, axis=0)))
    method = sb.advise(n=n, d=d, lam=lam, covariance="identity", resamples=resamples).methods["pb"]
    assert abs(np.mean(covered) - method.coverage) < 3 * np.std(covered) / math.sqrt(len(covered))
    assert method.se_multiplier**2 * method.variance_ratio == pytest.approx(1)


def test_advice_counts_the_least_resamples_that_do():
    at, method = {"alpha": 3, "lam": 1.5, "r": 0.8}, sb.advise(n=300, d=100, lam=1.5).methods["ss"]
    for quantity, needed in (
        (ridge.var_ss, method.resamples_for_variance),
        (ridge.bias2_ss, method.resamples_for_bias2),
    ):
        errors = [
            abs(quantity.evaluate(resamples=B, **at) / quantity.evaluate(**at) - 1)
            for B in (needed - 1, needed)
        ]
        assert errors[0] > 0.05 - 1e-12 > errors[1]


@pytest.mark.parametrize(
    ("model", "estimator"),
    [("ridge", "Ridge"), ("logistic", "LogisticRegression"), ("poisson", "PoissonRegressor")],
)
def test_the_conversion_from_scikit_learn_gives_the_same_fit(model, estimator):
    from sklearn import linear_model

    n, d, rng = 200, 50, np.random.default_rng(0)
    X, y = rng.standard_normal((n, d)), rng.choice([-1.0, 1.0] if model == "logistic" else [0.0, 1.0, 3.0], n)
    machine = getattr(linear_model, estimator)(fit_intercept=False, tol=1e-10)
    strength = {"alpha" if "alpha" in machine.get_params() else "C": 0.2}
    theirs = machine.set_params(**strength).fit(X, y).coef_.ravel()
    lam = sb.advise(sb.Model(model), n=n, d=d, sklearn=strength, rho=0.2).parameters["lam"]
    ours = sb.gamp(X / math.sqrt(d), y, model.replace("ridge", "square"), lam=lam, damping=0.3).theta
    assert ours / math.sqrt(d) == pytest.approx(theirs, abs=1e-6)


def test_scikit_learns_parameter_is_named_where_it_is_ambiguous(cli):
    size = ("advise", "--n", 300, "--d", 50, "--format", "json")
    for model, given in [
        ("logistic", "C=0.01"),
        ("logistic", "alpha=100"),
        ("ridge", "100"),
        ("hinge", "1/100"),
    ]:
        assert cli(*size, "--model", model, "--sklearn", given).json()["parameters"]["lam"] == 2
    for model, given, message in [
        ("logistic", 100, "C=100 or alpha=100"),
        ("sign", "100", "C=100 or alpha=100"),
        ("ridge", "C=1", "named alpha, not 'C'"),
        ("hinge", {"alpha": 1}, "named C, not 'alpha'"),
        ("logistic", {"C": 1, "alpha": 1}, "one value"),
        ("logistic", {}, "one value"),
        ("logistic", "C=0", "positive"),
        ("logistic", "C=", "value of C"),
        ("ridge", [1], "a number"),
    ]:
        with pytest.raises(sb.InputError, match=message):
            sb.advise(model, n=300, d=50, sklearn=given)


def test_importing_symboot_and_its_plugin_loads_no_library():
    code = "import sys, symboot.cli, symboot.claims.plugin; assert not {'sympy', 'numpy', 'flint'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
