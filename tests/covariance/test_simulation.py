"""The theory under a covariance or with an intercept, against real fits."""

import numpy as np
import pytest
from scipy import linalg
from sklearn.datasets import load_digits
from sklearn.linear_model import Ridge

import symboot as sb
from symboot.problem.names import QUANTITIES
from symboot.simulation.support import supports

SPECTRUM = "spectrum(0: 0.1: 2, 0.2: 0.4, 1: 0.25: 0.2, 5: 0.25: 3)"
NAMES = (
    "b_fr v_fr m_fr q_pb q12_fr_pb var_true bias2_true var_cond var_pb bias2_pb var_ss bias2_ss test_error"
)
SMOOTH = " var_jk bias2_jk train_error var_rb bias2_rb b_rb m_rb var_rb_paper bias2_rb_paper var_bayes"


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def assert_agreement(results, finite_size):
    for result in results:
        assert abs(result.mean - result.theory) <= 4 * result.stderr + finite_size * abs(result.theory), (
            result
        )
    assert np.median([result.stderr / abs(result.theory) for result in results if result.theory]) < 0.05


@pytest.mark.parametrize(
    "model",
    [
        sb.Ridge(covariance=SPECTRUM, offset=1),
        sb.Logistic(covariance=SPECTRUM, intercept=True, offset=-2.5),
        slow(sb.Poisson(covariance="ar1(0.7)", norm="predictions", intercept=True, offset=1, rho=0.5)),
        slow(sb.Sign(covariance="ar1(0.7)", intercept=True, offset=1, noise=0.2)),
        slow(sb.Hinge(covariance=SPECTRUM, intercept=True, offset=0.7, noise=0.1)),
        slow(sb.Huber(covariance=SPECTRUM, offset=1, threshold=1, outliers=0.1)),
        slow(sb.Lasso(intercept=True, offset=3, density=0.3)),
        slow(sb.ElasticNet(offset=1, l1=0.2, density=0.3)),
    ],
    ids=str,
)
def test_every_scheme(model):
    names = (NAMES + SMOOTH * model.problem.is_likelihood).split()
    quantities = [model[name] for name in names if supports(model.problem, QUANTITIES[name].atom)]
    assert_agreement(sb.simulate(quantities, d=60, trials=16, alpha=3, lam=0.4, r=0.6, workers=1), 0.02)


def test_a_rare_class():
    model = sb.Logistic(intercept=True, offset=-4, alpha=20, lam=1)
    assert_agreement(sb.simulate([model.b_fr, model.var_pb, model.q_fr], d=50, trials=20, workers=1), 0.02)


@pytest.mark.parametrize(
    "stages",
    [
        sb.ActiveLearning(sb.Logistic(covariance=SPECTRUM, intercept=True), budget=0.5, initial=0.25),
        pytest.param(
            sb.TwoStage(sb.Ridge(covariance="ar1(0.7)", intercept=True), weight=lambda u, y: 1 / (1 + u * u)),
            marks=pytest.mark.slow,
        ),
    ],
    ids=["active", "rule"],
)
def test_two_stages(stages):
    quantities = [stages[name] for name in ("m", "q", "q01", "test_error")]
    assert_agreement(sb.simulate(quantities, d=80, trials=40, alpha=5, lam=0.5, offset=1, workers=1), 0.02)


def test_scikit_learn_on_correlated_features():
    """Nothing of symboot's own simulation, which draws along the eigenvectors and has its own intercept."""
    n, d, rng = 150, 100, np.random.default_rng(0)
    root = linalg.cholesky(linalg.toeplitz(0.8 ** np.arange(d))) / d**0.5
    spreads = []
    for teacher in rng.standard_normal((30, d)):
        samples = (rng.standard_normal((n, d)) @ root for _ in range(4))
        fits = [Ridge(0.2).fit(X, X @ teacher + 3 + rng.standard_normal(n)).coef_ for X in samples]
        spreads.append(np.var(fits, axis=0, ddof=1).mean())
    theory = sb.Ridge(covariance="ar1(0.8)", intercept=True).var_true.evaluate(alpha=n / d, lam=0.2, offset=3)
    assert np.mean(spreads) == pytest.approx(theory, rel=0.04)


def test_on_real_images_the_covariance_turns_the_bootstraps_error_round():
    X, digits = load_digits(return_X_y=True)
    X, y, n, strength, rng = (X - X.mean(axis=0)) / X.std(), digits % 2, 120, 1, np.random.default_rng(0)

    def variance(rows):
        fits = [Ridge(strength).fit(X[each], y[each]).coef_ for each in rng.choice(rows, (20, n))]
        return np.var(fits, axis=0, ddof=1).sum()

    bootstrap = np.mean([variance(rows) for rows in rng.integers(len(y), size=(12, n))])
    measured = bootstrap / np.mean([variance(len(y)) for _ in range(8)])
    z = Ridge(strength).fit(X, y).predict(X)
    at = {"n": n, "d": 64, "sklearn": strength, "rho": z.var(), "Delta": np.var(y - z), "intercept": True}
    theory, isotropic = (
        sb.advise(covariance=c, **at).methods["pb"].variance_ratio for c in (np.cov(X.T), "identity")
    )
    assert theory == pytest.approx(measured, rel=0.12)
    assert isotropic != pytest.approx(measured, rel=0.12)


@pytest.mark.parametrize("scale", [1e-14, 1e8])
def test_the_features_units_do_not_matter(scale):
    def means(unit):
        model = sb.Ridge(covariance=[unit, 3 * unit], intercept=True, offset=5, lam=unit / 1000, alpha=0.5)
        names = ("var_pb", "q12_pb", "var_bayes", "b_fr", "v_fr")
        results = sb.simulate([model[name] for name in names], d=20, trials=3, seed=0, workers=1)
        return [result.mean * unit**power for result, power in zip(results, (1, 1, 1, 0, 0), strict=True)]

    assert means(scale) == pytest.approx(means(1), rel=1e-6)
