"""Standard errors against statsmodels, refits, the theory and the spread over fresh data."""

import functools
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import linalg
from scipy.optimize import linprog
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from statsmodels.datasets import fair

import symboot as sb
from symboot.diagnosis.debiasing import _distortion

MODELS = ("ridge", "logistic", "poisson")


def test_least_squares_is_near_hc2_and_two_groups_are_welchs(sample):
    X, y = sample(n=400)
    fit, theirs = sb.diagnose(X, y), sm.OLS(y, sm.add_constant(X)).fit(cov_type="HC2")
    assert_allclose(fit.to_frame().estimate, theirs.params)
    assert_allclose(fit.to_frame().stderr, theirs.bse, rtol=0.02)
    group = np.arange(400) < 12
    welch = np.sqrt(y[group].var(ddof=1) / 12 + y[~group].var(ddof=1) / 388)
    assert sb.diagnose(group, y).stderr == pytest.approx(welch, rel=1e-3)


@pytest.mark.parametrize(
    ("model", "family"),
    [("ridge", sm.families.Gaussian), ("logistic", sm.families.Binomial), ("poisson", sm.families.Poisson)],
)
def test_the_textbook_methods_are_statsmodels(sample, model, family):
    X, y = sample(model)
    fit, theirs = sb.diagnose(X, y, model), sm.GLM(1.0 * y, sm.add_constant(X), family())
    assert_allclose(fit.to_frame().estimate, theirs.fit().params, rtol=1e-6)
    for method, kind in (("model-based", "nonrobust"), ("sandwich", "HC0")):
        errors = theirs.fit(cov_type=kind, tol=1e-13).bse[1:]
        assert_allclose(fit.methods.stderr(method), errors, rtol=1e-5)
        assert fit.methods[method] == pytest.approx(errors @ errors / (fit.stderr @ fit.stderr), rel=1e-5)


@pytest.fixture
def true_rank(monkeypatch):
    """LinearRegression of scikit-learn 1.5 takes rounding for rank, and misses the shortest solution."""
    monkeypatch.setattr(linalg, "lstsq", functools.partial(linalg.lstsq, cond=1e-12))


@pytest.mark.usefixtures("true_rank")
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("d", [6, 50])
@pytest.mark.parametrize(
    ("model", "estimator", "tolerance"),
    [
        ("ridge", Ridge(2), 1e-8),
        ("ridge", LinearRegression(), 1e-3),
        ("logistic", LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-10), 0.02),
    ],
)
def test_the_jackknife_and_left_out_predictions_are_those_of_refits(
    sample, model, estimator, tolerance, d, intercept
):
    X, y = sample(model, 30, d)
    estimator.set_params(fit_intercept=intercept)
    fit, refits, predictions = sb.diagnose(X, y, estimator.fit(X, y)), [], []
    assert_allclose(fit.coefficients, estimator.coef_.ravel(), atol=1e-7)
    for i in range(30):
        refits.append(estimator.fit(np.delete(X, i, 0), np.delete(y, i)).coef_.ravel())
        predictions.append(X[i] @ refits[-1] + np.sum(estimator.intercept_))
    assert_allclose(fit.methods.stderr("jackknife"), np.sqrt(29 * np.var(refits, axis=0)), rtol=tolerance)
    assert_allclose(fit.loo_predictions, predictions, atol=2 * tolerance)
    errors = (y - predictions) ** 2 if model == "ridge" else y != (np.array(predictions) > 0)
    assert fit.loo_error == pytest.approx(errors.mean(), rel=tolerance)


def test_the_deletion_of_a_far_outlier_is_its_refit(random):
    X = random.normal(size=(40, 1))
    y = random.poisson(np.exp(1 + X[:, 0]))
    X[0], y[0] = 30, 500_000
    refits = [
        sb.diagnose(np.delete(X, i, 0), np.delete(y, i), "poisson", lam=30).coefficients for i in range(40)
    ]
    jackknife = sb.diagnose(X, y, "poisson", lam=30).methods.stderr("jackknife")
    assert_allclose(jackknife, np.sqrt(39 * np.var(refits)), rtol=0.02)


@pytest.mark.usefixtures("true_rank")
@pytest.mark.parametrize(("d", "lam"), [(6, 0), (6, 2), (50, 0), (50, 2)])
def test_the_bootstrap_is_scikit_learns_on_the_same_rows(sample, d, lam):
    X, y = sample(n=30, d=d)
    X[:, 2], y = np.arange(30) < 2, y + 1000  # many resamples miss this category
    random, estimator = np.random.default_rng(5), Ridge(lam) if lam else LinearRegression()
    refits = [
        estimator.fit(X[rows], y[rows]).coef_ for rows in (random.integers(30, size=30) for _ in range(20))
    ]
    fit = sb.diagnose(X, y, lam=lam, resamples=20, seed=5)
    assert_allclose(fit.methods.stderr("bootstrap"), np.std(refits, axis=0, ddof=1), rtol=1e-6)


def test_resampling_runs_only_when_asked_and_errs_as_the_theory_says(random):
    X = random.normal(size=(160, 80)) / 80**0.5
    fit = sb.diagnose(X, X.sum(axis=1) + random.normal(size=160), lam=0.3, intercept=False)
    assert str(fit).count("not run") == 2
    for method, tag in (("bootstrap", "pb"), ("subsampling", "ss"), ("jackknife", "jk")):
        theory = sb.Ridge(lam=0.3, r=0.8)[f"var_{tag}/var_true"].evaluate(alpha=2)
        assert fit.methods[method] == pytest.approx(theory, rel=0.07)
    assert "not run" not in str(fit)


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    ("model", "alpha", "lam"),
    [
        ("ridge", 1.5, 0),
        ("ridge", 0.5, 0),
        ("ridge", 0.5, 0.3),
        ("logistic", 2, 0.05),
        ("logistic", 0.7, 0.1),
        ("logistic", 8, 0),
        ("poisson", 3, 0.5),
    ],
)
def test_on_gaussian_data_the_variance_is_var_true(random, labels, model, alpha, lam):
    d = round((30_000 / alpha) ** 0.5)
    n, variances = round(alpha * d), []
    for X in random.normal(size=(25, n, d)) / d**0.5:
        fit = sb.diagnose(X, labels(model, X.sum(axis=1)), model, lam=lam, intercept=False)
        variances.append(np.mean(fit.stderr**2))
    assert np.mean(variances) == pytest.approx(
        sb.Model(model).var_true.evaluate(alpha=n / d, lam=lam), rel=0.08
    )


def spread_and_coverage(tables):
    """Of tables from fresh data: the estimated variance over the true one, and how often the mean is covered."""
    estimate, stderr, low, high = np.transpose(tables, (2, 0, 1))
    mean, given = estimate.mean(axis=0), np.isfinite(stderr)
    covered = ((low <= mean) & (mean <= high))[given].mean()
    return np.nansum(stderr**2, axis=1).mean() / estimate.var(axis=0, ddof=1).sum(), covered


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("logistic", {}),
        pytest.param("ridge", {}, marks=pytest.mark.slow),
        pytest.param("poisson", {}, marks=pytest.mark.slow),
        pytest.param("huber", {"threshold": 1}, marks=pytest.mark.slow),
        pytest.param("log(cosh(y - z))", {}, marks=pytest.mark.slow),
    ],
)
def test_coefficients_contrasts_and_predictions_on_real_data(random, model, options):
    survey = fair.load_pandas().data
    X = sm.add_constant(survey.drop(columns="affairs")).to_numpy()
    X = (X[:, :, None] * X[:, None, :])[:, *np.triu_indices(9, 1)]  # with the products of pairs
    X = (X - X.mean(axis=0)) / X.std(axis=0) + 1
    y = survey.affairs.to_numpy() > 0 if model == "logistic" else np.ceil(np.log1p(survey.affairs.to_numpy()))
    sums, tables = random.normal(size=(20, 36)), []
    for rows in random.integers(len(X), size=(250, 110)):
        fit = sb.diagnose(X[rows], y[rows], model, lam=1, **options)
        parts = fit, fit.contrast(sums), fit.predict(X[::200])
        tables.append([np.transpose([each.estimate, each.stderr, *each.interval()]) for each in parts])
    for part in zip(*tables, strict=True):
        ratio, covered = spread_and_coverage(part)
        assert 0.85 < ratio < 1.2
        assert 0.92 < covered < 0.97


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_rare_categories_are_not_falsely_narrow(random, labels, model):
    tables = []
    for _ in range(400):
        X = np.hstack([random.normal(size=(300, 2)), 8 * (random.random((300, 20)) < 0.015)])
        tables.append(sb.diagnose(X, labels(model, X[:, 0] - 2), model, lam=3).to_frame()[3:])
    ratio, covered = spread_and_coverage(tables)
    assert 0.85 < ratio < 1.2
    assert covered > 0.92


@pytest.mark.parametrize(
    ("model", "offset", "intercept", "n", "draws"),
    [
        ("logistic", -1, True, 560, 8),
        pytest.param("logistic", 0, False, 400, 40, marks=pytest.mark.slow),
        pytest.param("logistic", 1.5, True, 640, 40, marks=pytest.mark.slow),
        pytest.param("poisson", -1, True, 480, 40, marks=pytest.mark.slow),
    ],
)
def test_debiased_values_are_for_the_truth(random, labels, model, offset, intercept, n, draws):
    scales = np.geomspace(0.1, 10, 80)
    theta = (np.arange(80) < 10) * (0.6 if model == "logistic" else 0.3) / scales
    fits = []
    for X in random.normal(size=(draws, n, 80)) * scales:
        fits.append(sb.diagnose(X, labels(model, offset + X @ theta), model, intercept=intercept))
    slopes = np.mean(
        [(fit.coefficients[:10] / theta[:10], fit.debiased.coefficients[:10] / theta[:10]) for fit in fits],
        (0, 2),
    )
    assert slopes[0] > 1.2 or model == "poisson"
    assert slopes[1] == pytest.approx(1, abs=0.07)
    assert np.mean([fit.debiased.intercept for fit in fits]) == pytest.approx(offset, abs=0.1)
    low, high = np.transpose([fit.debiased.interval() for fit in fits], (1, 0, 2))
    assert 0.92 < np.mean((low < theta) & (theta < high)) < 0.975
    assert ((low > 0) | (high < 0)).tolist() == [(fit.debiased.pvalues < 0.05).tolist() for fit in fits]


@pytest.mark.parametrize(
    ("offset", "a", "s", "b"), [(0.5, 1.51281, 4.83961, 0.75656), (2, 1.83259, 7.00538, 3.67844)]
)
def test_the_inflation_is_found_from_the_moments_of_the_predictions(offset, a, s, b):
    """At α = ρ = 5, with s in units of 1/√α. The tests of R's brglm2 have these to two decimals."""
    left_out = b + np.sqrt(5 * a**2 + s**2 / 5) * np.tile([-1, 1], 250)
    fit = SimpleNamespace(
        design=SimpleNamespace(has_intercept=True),
        coefficients=np.zeros(101),
        influence=SimpleNamespace(left_out=left_out),
    )
    inflation, shift, _ = _distortion(fit, "logistic")
    assert (inflation, b / inflation + shift) == pytest.approx((a, offset), rel=1e-4)


@pytest.mark.slow
def test_a_dominant_coefficient_is_steadier_once_debiased(random, labels):
    fits = [
        sb.diagnose(X, labels("logistic", 1 + 2 * X[:, 0]), "logistic")
        for X in random.normal(size=(150, 400, 60))
    ]
    estimate, stderr = np.transpose([fit.debiased.to_frame().iloc[:2, :2] for fit in fits], (2, 0, 1))
    assert_allclose(estimate.mean(axis=0), [1, 2], rtol=0.04)
    assert_allclose(stderr.mean(axis=0), estimate.std(axis=0), rtol=0.15)


def test_what_cannot_be_debiased_says_why(sample):
    X, y = sample()
    assert_allclose(sb.diagnose(X, y).debiased.interval(), sb.diagnose(X, y).interval())
    for fit, reason in [
        (sb.diagnose(X, y, lam=1), "penalty"),
        (sb.diagnose(X[:5], y[:5]), "no more rows"),
        (sb.diagnose(X, y > 0, "exp(-y*z)"), "bias is known for"),
    ]:
        with pytest.raises(sb.UnsupportedError, match=reason):
            fit.debiased  # noqa: B018
        assert "not the true coefficients" in " ".join(str(fit).split())


@pytest.mark.parametrize("model", MODELS)
def test_units_and_origins_do_not_matter(sample, model):
    X, y = sample(model)
    scales = np.array([1e9, 1e-9, 1, 1, 1e4, 1])
    fit, other = sb.diagnose(X, y, model), sb.diagnose(X * scales + [0, 0, 1e7, 0, 0, 0], y, model)
    assert_allclose(np.multiply(other.interval(), scales), fit.interval(), rtol=1e-4)


@pytest.mark.parametrize("d", [6, 120])
def test_a_contrast_or_a_prediction_is_a_coefficient_in_other_coordinates(sample, random, d):
    X, y = sample("logistic", d=d)
    rotation = np.linalg.qr(random.normal(size=(d, d)))[0]
    fit, other = (sb.diagnose(each, y, "logistic", lam=2) for each in (X, (X - X[0]) @ rotation.T))
    assert_allclose(fit.contrast(rotation).interval(0.9), other.interval(0.9), rtol=1e-4, atol=1e-6)
    assert_allclose(fit.predict(X[0]).to_frame(), other.to_frame()[:1], rtol=1e-4)


def test_a_row_of_leverage_one_is_named_and_spoils_only_its_own_column(sample):
    X, y = sample()
    fit = sb.diagnose(np.column_stack([np.arange(80) == 7, X]), y)
    assert np.isnan(fit.stderr[0])
    assert [end[0] for end in fit.interval()] == [-np.inf, np.inf]
    assert_allclose(fit.stderr[1:], sb.diagnose(np.delete(X, 7, 0), np.delete(y, 7)).stderr, rtol=1e-6)
    assert "row 7" in fit.notes[0]
    assert "column 'x0'" in fit.notes[1]


@pytest.mark.parametrize("d", [6, 120])
def test_with_a_penalty_constant_and_repeated_columns_are_fitted(sample, d):
    X, y = sample(d=d)
    fit = sb.diagnose(np.column_stack([np.full(80, 0.1), X[:, 0], X]), y, lam=1)
    X[:, 0] *= 2**0.5
    assert np.isnan(fit.stderr[0])
    assert_allclose(
        fit.stderr[2:] * np.r_[2**0.5, np.ones(d - 1)], sb.diagnose(X, y, lam=1).stderr, rtol=1e-5
    )
    assert "constant column 'x0'" in fit.notes[0]


@pytest.mark.parametrize("model", MODELS)
def test_without_a_penalty_they_are_named(sample, model):
    X, y = sample(model)
    for column, message in [
        (0 * X[:, 0] + 0.1, "'x6' is constant"),
        (X[:, 2] - 3 * X[:, 4], "'x6' .* 'x4' and 'x2'"),
    ]:
        with pytest.raises(sb.NoAnswerError, match=message):
            sb.diagnose(np.column_stack([X, column]), y, model)


def test_separation_is_refused_exactly_where_a_linear_programme_finds_it(random, labels):
    outcomes = []
    for _ in range(25):
        X = np.column_stack([random.normal(size=30), np.arange(30) < 4])
        y = labels("logistic", 2 * X[:, 0])
        margins = sm.add_constant(X) * np.where(y, 1, -1)[:, None]
        outcomes.append(linprog(-margins.sum(axis=0), -margins, np.zeros(30), bounds=(-1, 1)).fun < -1e-7)
        if outcomes[-1]:
            with pytest.raises(sb.NoAnswerError, match=r"separable.* by column.*; set lam > 0"):
                sb.diagnose(X, y, "logistic")
        else:
            assert np.isfinite(sb.diagnose(X, y, "logistic").stderr).all()
    assert 0 < sum(outcomes) < 25


@pytest.mark.parametrize("shape", [(20_000, 20), (40, 10_000)])
def test_memory_is_a_small_multiple_of_x(sample, shape):
    X, y = sample("logistic", *shape)
    sb.diagnose(X[:50, :2], y[:50], "logistic", lam=1)  # for the imports
    tracemalloc.start()
    sb.diagnose(X, y, "logistic", lam=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * X.nbytes


@pytest.mark.parametrize("lam", [1e-3, 1, 100])
@pytest.mark.parametrize("model", MODELS)
def test_dummies_without_their_baseline_get_no_interval(sample, model, lam):
    X, y = sample(model, d=2)
    X = np.column_stack([np.eye(3)[np.arange(80) % 3], X * [1, 1e4], np.zeros(80)])
    fit = sb.diagnose(X, y, model, lam=lam)
    assert np.isfinite(fit.interval().low).tolist() == [False, False, False, True, True, False]
    assert any("No interval for columns 'x0', 'x1' and 'x2'" in note for note in fit.notes)
    assert np.isfinite(fit.contrast({"x0": 1, "x1": -1}).interval()).all()
    assert np.isfinite(fit.predict(X).interval()).all()
    for unseen in ([0, 0, 0, 1, 1, 0], [1, 0, 0, 1, 1, 1]):
        assert np.isinf(fit.predict(unseen).interval()).all()
    X[:4, :3] = 0
    assert np.isfinite(sb.diagnose(X, y, model, lam=lam).interval().low[:5]).all()


@pytest.mark.parametrize("lam", [0, 1])
@pytest.mark.parametrize("model", ["logistic", "poisson"])
def test_little_correlated_columns_take_one_hessian_and_lose_no_digits(
    random, labels, monkeypatch, model, lam
):
    X = random.normal(size=(1200, 100))
    y = labels(model, 0.3 + X[:, 0] / 2)
    with monkeypatch.context() as patch:
        patch.delattr("symboot.fitting.regression.Regression._minimiser")
        fit = sb.diagnose(X * 10, y, model, lam=lam)
    monkeypatch.setattr("symboot.fitting.regression.descend", lambda *_: None)
    by_newton = sb.diagnose(X * 10, y, model, lam=lam)
    assert_allclose(fit.coefficients, by_newton.coefficients, atol=1e-10)
    assert_allclose(fit.stderr, by_newton.stderr, rtol=1e-4)


@pytest.mark.parametrize("lam", [0, 1])
@pytest.mark.parametrize(("unit", "twin"), [(1, 1), (1, 1e-3), (1e10, 1), (1e45, 1), (1e-12, 1), (1e-45, 1)])
def test_single_precision_is_used_only_where_it_does_no_harm(sample, monkeypatch, unit, twin, lam):
    X, y = sample("logistic", 300, 20)
    X[:, 1] *= unit
    X[:, 2] = (1 - twin) * X[:, 3] + twin * X[:, 2]
    fit = sb.diagnose(X, y, "logistic", lam=lam)
    monkeypatch.setattr("symboot.fitting.influence.SINGLE_RANGE", 0)
    in_double = sb.diagnose(X, y, "logistic", lam=lam)
    assert_allclose(fit.stderr, in_double.stderr, rtol=2e-6)
    assert_allclose(fit.loo_predictions, in_double.loo_predictions, atol=1e-5)


def test_among_many_columns_a_separating_or_lone_category_is_still_found(sample):
    X, y = sample("logistic", 1200, 100)
    X[:, 5] = y & (np.arange(1200) < 9)
    with pytest.raises(sb.NoAnswerError, match=r"separable.* by column 'x5'"):
        sb.diagnose(X, y, "logistic")
    X[:, 5] = np.arange(1200) == 0
    assert np.flatnonzero(np.isnan(sb.diagnose(X, y + 1, "poisson").stderr)).tolist() == [5]


@pytest.mark.parametrize(
    ("model", "options"),
    [("huber", {"threshold": 1.35}), pytest.param("sqrt(1 + (y - z)^2)", {}, marks=pytest.mark.slow)],
)
def test_a_bend_far_narrower_than_the_noise_is_not_falsely_precise(random, model, options):
    tables = [
        sb.diagnose(X, 50 * (X[:, 0] + random.normal(size=100)), model, **options).to_frame()
        for X in random.normal(size=(150, 100, 10))
    ]
    ratio, covered = spread_and_coverage(tables)
    assert 0.85 < ratio < 1.2
    assert 0.92 < covered < 0.97
