import numpy as np
import pytest
import sympy as sp
from scipy.optimize import LinearConstraint, minimize
from sklearn import linear_model
from sklearn.svm import LinearSVC

import symboot as sb
from symboot.fitting import fits as fits_module
from symboot.fitting.fits import Refitter, fit
from symboot.fitting.leave_one_out import jackknife_shifts

D = 30
PLAIN = {"fit_intercept": False, "tol": 1e-13, "max_iter": 1_000_000}
LIBRARY = {
    "ridge": lambda lam, total: linear_model.Ridge(lam, solver="svd", fit_intercept=False),
    "poisson": lambda lam, total: linear_model.PoissonRegressor(
        alpha=lam / total, solver="newton-cholesky", **PLAIN
    ),
    "lasso": lambda lam, total: linear_model.Lasso(lam / total, **PLAIN),
    "elastic-net": lambda lam, total: linear_model.ElasticNet(2 * lam / total, l1_ratio=0.5, **PLAIN),
    "hinge": lambda lam, total: LinearSVC(C=1 / lam, loss="hinge", random_state=0, **PLAIN | {"tol": 1e-10}),
}


def counts(n, rows=3):
    return np.random.default_rng(1).multinomial(n, [1 / n] * n, size=rows).astype(float)


@pytest.mark.parametrize("lam", [1, 0.01])
@pytest.mark.parametrize("alpha", [0.5, 1.3, 8])
@pytest.mark.parametrize("model", [*LIBRARY, "logistic"])
def test_a_bootstrap_matches_scikit_learn(sample, logistic_regression, model, alpha, lam):
    library = LIBRARY | {
        "logistic": lambda lam, total: logistic_regression(lam, solver="newton-cholesky", **PLAIN)
    }
    X, y, objective = sample(
        model, D, alpha=alpha, lam=lam, **({"l1": lam} if model == "elastic-net" else {})
    )
    weights = counts(len(X))
    for theta, p in zip(fit(X, y, objective, weights), weights, strict=True):
        refit = library[model](lam, p.sum()).fit(X[p > 0], y[p > 0], sample_weight=p[p > 0]).coef_.ravel()
        assert np.linalg.norm(theta - refit) <= 1e-6 * np.linalg.norm(refit)


@pytest.mark.parametrize("model", ["ridge", "logistic", "poisson"])
@pytest.mark.parametrize("alpha", [0.5, 2, 10])
def test_a_well_conditioned_batch_needs_no_fit_of_its_own(sample, monkeypatch, model, alpha):
    X, y, objective = sample(model, D, alpha=alpha, lam=1)
    full, weights = Refitter(X, y, objective), counts(len(X), rows=70)
    last = fit(X, y, objective, weights[-1])
    assert full.theta.any()
    monkeypatch.delattr(fits_module, "_single_fit")
    assert full.refit(weights=weights)[-1] == pytest.approx(last, abs=1e-6)


@pytest.mark.parametrize(("alpha", "lam"), [(0.7, 1e-8), (1, 0.01), (1.6, 1e-3)])
def test_ridge_resamples_that_nearly_interpolate_need_no_iterations(sample, monkeypatch, alpha, lam):
    X, y, objective = sample("ridge", 100, alpha=alpha, lam=lam)
    weights = counts(len(X))
    monkeypatch.delattr(fits_module, "Batch")
    for theta, p in zip(fit(X, y, objective, weights), weights, strict=True):
        refit = LIBRARY["ridge"](lam, None).fit(X[p > 0], y[p > 0], sample_weight=p[p > 0]).coef_
        assert np.linalg.norm(theta - refit) <= fits_module.TOLERANCE * np.linalg.norm(refit)


@pytest.mark.parametrize(
    ("scale", "lam"), [(1, 1e-7), (1, 1e-12), (1e-6, 1e-15), (1e25, 1e47), (1e-25, 1e-53)]
)
def test_those_beyond_single_precision_are_still_right(sample, scale, lam):
    X, y, objective = sample("ridge", 100, alpha=2, lam=lam)
    X, weights = scale * X, counts(len(X))
    for theta, p in zip(fit(X, y, objective, weights), weights, strict=True):
        design = np.vstack([X * np.sqrt(p)[:, None], np.sqrt(lam) * np.eye(100)])
        refit = np.linalg.lstsq(design, np.append(y * np.sqrt(p), np.zeros(100)))[0]
        assert np.linalg.norm(theta - refit) <= fits_module.TOLERANCE * np.linalg.norm(refit)


@pytest.mark.parametrize("model", ["ridge", "logistic", "lasso"])
@pytest.mark.parametrize("weighted", [False, True])
def test_labels_may_vary_across_a_batch(sample, model, weighted):
    X, y, objective = sample(model, D, alpha=2, lam=0.1)
    labels = np.array([y, np.roll(y, 1), -y])
    weights = counts(len(X)) if weighted else np.ones_like(labels)
    expected = [fit(X, row, objective, p) for row, p in zip(labels, weights, strict=True)]
    assert fit(X, labels, objective, weights if weighted else None) == pytest.approx(
        np.array(expected), abs=2e-6
    )


def slsqp(X, y, p, objective):
    """The minimiser, with each kink as a pair of linear constraints on a new variable."""
    (n, d), hinge = X.shape, "Hinge" in type(objective.loss).__name__
    loss = sp.lambdify((sb.y, sb.z), objective.loss.expr)

    def value(x):
        theta, sizes, slacks = np.split(x, [d, 2 * d])
        losses = slacks if hinge else loss(y, X @ theta)
        return p @ losses + objective.l2 * theta @ theta / 2 + objective.l1 * sizes.sum()

    theta, sizes, slacks = np.split(np.eye(2 * d + n * hinge), [d, 2 * d])
    constraints = [LinearConstraint(np.vstack([sizes - theta, sizes + theta]), lb=0)]
    if hinge:
        constraints += [
            LinearConstraint(slacks, lb=0),
            LinearConstraint(slacks + y[:, None] * X @ theta, lb=1),
        ]
    start, options = np.zeros(theta.shape[1]), {"ftol": 1e-14, "maxiter": 2000}
    return minimize(value, start, method="SLSQP", jac="3-point", constraints=constraints, options=options).x[
        :d
    ]


@pytest.mark.parametrize("alpha", [0.75, 3])
@pytest.mark.parametrize(
    "model",
    [
        sb.Huber(threshold=0.5, outliers=0.2),
        sb.Huber(threshold=0.5, penalty="lasso"),
        sb.Logistic(penalty="lasso"),
        sb.Poisson(penalty="elastic-net", l1=0.2),
        sb.Hinge(penalty="lasso", noise=1),
        sb.Hinge(penalty="elastic-net", l1=0.2),
        sb.Ridge(loss=sp.sqrt(1 + (sb.y - sb.z) ** 2)),
        sb.Sign(loss=sp.exp(-sb.y * sb.z)),
    ],
    ids=str,
)
def test_other_objectives_match_a_general_solver(sample, model, alpha):
    X, y, objective = sample(model, 8, alpha=alpha, lam=0.1)
    weights = counts(len(X), rows=2)
    for theta, p in zip(fit(X, y, objective, weights), weights, strict=True):
        assert theta == pytest.approx(slsqp(X, y, p, objective), abs=2e-5)


@pytest.mark.parametrize("lam", [0, 1e-13, 1e-9])
@pytest.mark.parametrize("alpha", [0.5, 1.2, 3])
def test_ridgeless_resamples_have_the_least_norm(sample, alpha, lam):
    X, y, objective = sample("ridge", D, alpha=alpha, lam=lam)
    weights = counts(len(X))
    expected = [np.linalg.pinv(X * p[:, None] ** 0.5) @ (y * p**0.5) for p in weights]
    assert fit(X, y, objective, weights) == pytest.approx(np.array(expected), abs=1e-6)


@pytest.mark.parametrize("alpha", [0.5, 6])
@pytest.mark.parametrize(
    "model",
    [sb.Lasso(), sb.Huber(threshold=0.3), sb.Hinge(), sb.Hinge(noise=2), sb.Hinge(penalty="lasso")],
    ids=str,
)
def test_no_penalty_is_the_limit_of_a_small_one(sample, model, alpha):
    limit, near = (fit(*sample(model, 12, alpha=alpha, lam=lam)) for lam in (0, 1e-6))
    assert limit == pytest.approx(near, abs=1e-3)


@pytest.mark.parametrize("lam", [1, 0.01])
def test_a_hinge_fit_copes_with_dependent_samples_on_the_margin(sample, lam):
    X, y, objective = sample(sb.Hinge(noise=0.3), 5, covariates="rademacher", alpha=8, lam=lam)
    weights = counts(len(X))
    for theta, p in zip(fit(X, y, objective, weights), weights, strict=True):
        assert theta == pytest.approx(slsqp(X, y, p, objective), abs=2e-5)


def test_separable_samples_have_no_logistic_fit(sample):
    X, y, objective = sample("logistic", D, alpha=3, lam=0)
    assert np.isfinite(fit(X, y, objective)).all()
    first_half = np.arange(len(X))[None] < 1.3 * D
    with pytest.raises(sb.NoAnswerError, match="separable"):
        fit(X, y, objective, first_half.astype(float))
    with pytest.raises(sb.NoAnswerError, match="separable"):
        fit(*sample("sign", D, alpha=10, lam=0))


@pytest.mark.parametrize(
    ("model", "alpha", "lam"),
    [
        *((model, alpha, 0.1) for model in ("ridge", "logistic", "poisson", "hinge") for alpha in (0.5, 5)),
        *(("ridge", alpha, 0) for alpha in (0.5, 1, 2)),
        ("lasso", 2, 0.1),
        (sb.Huber(threshold=0.5), 2, 0.1),
    ],
    ids=str,
)
def test_the_jackknife_deletes_each_sample(sample, model, alpha, lam):
    X, y, objective = sample(model, 16, alpha=alpha, lam=lam)
    full = Refitter(X, y, objective)
    refits = np.array([fit(np.delete(X, i, 0), np.delete(y, i), objective) for i in range(len(X))])
    assert full.theta + jackknife_shifts(full) == pytest.approx(refits, abs=1e-7)
