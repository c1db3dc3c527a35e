import numpy as np
import pytest
import sympy as sp
from scipy.special import expit
from scipy.stats import ks_2samp

import symboot as sb
from symboot.fitting.fits import fit


def refitted(X, y, objective, samples):
    return np.array([X[i] @ fit(np.delete(X, i, 0), np.delete(y, i), objective) for i in range(samples)])


@pytest.mark.parametrize("lam", [0, 1e-10, 0.5])
@pytest.mark.parametrize("alpha", [0.5, 1, 2])
def test_it_is_exact_for_ridge(sample, alpha, lam):
    X, y, objective = sample("ridge", 20, alpha=alpha, lam=lam)
    assert sb.leave_one_out(X, y, lam=lam) == pytest.approx(refitted(X, y, objective, len(X)), abs=1e-8)


@pytest.mark.parametrize("alpha", [0.5, 2])
@pytest.mark.parametrize(
    ("model", "options"), [("logistic", {}), ("poisson", {}), ("huber", {"threshold": 1})], ids=str
)
def test_it_is_near_real_refits(sample, model, options, alpha):
    X, y, objective = sample(model, 120, alpha=alpha, lam=0.5, **options)
    real = refitted(X, y, objective, 25)
    error = sb.leave_one_out(X, y, model, lam=0.5, **options)[:25] - real
    optimism = X[:25] @ fit(X, y, objective) - real
    assert np.linalg.norm(error) < 0.05 * np.linalg.norm(optimism)


def test_a_loss_may_be_an_expression(sample):
    X, y, _ = sample("logistic", 20, alpha=2, lam=1)
    label, z = sp.symbols("y z")
    written = sb.leave_one_out(X, y, sp.log(1 + sp.exp(z)) - (1 + label) * z / 2, lam=0.1)
    assert written == pytest.approx(sb.leave_one_out(X, y, "logistic", lam=0.1), abs=1e-9)


def test_training_predictions_follow_the_proximal_law(logistic_regression):
    """θ̂·xᵢ is distributed as prox of v·ℓ(y, ·) at θ̂·x for a new (x, y), with v = tr(Hessian⁻¹)/d."""
    rng, d, n, lam = np.random.default_rng(0), 400, 1000, 0.2
    teacher = rng.standard_normal(d)
    X, new = np.split(rng.standard_normal((n + 6000, d)) / d**0.5, [n])
    y = np.sign(X @ teacher)
    theta = logistic_regression(lam, fit_intercept=False, tol=1e-8).fit(X, y).coef_[0]
    margins, new_margins = y * (X @ theta), np.sign(new @ teacher) * (new @ theta)
    v = np.mean(1 / (np.linalg.eigvalsh(X.T * expit(margins) * expit(-margins) @ X) + lam))

    def prox(omega):
        u = omega
        for _ in range(100):
            u = (u + omega + v * expit(-u)) / 2
        return u

    left_out = y * sb.leave_one_out(X, y, "logistic", lam=lam)
    assert abs(prox(left_out) - margins).mean() < 0.06 * abs(left_out - margins).mean()
    assert ks_2samp(margins, prox(new_margins)).pvalue > 0.01
    assert ks_2samp(margins, new_margins).pvalue < 1e-10


def test_what_has_no_leave_one_out_step_is_refused(sample):
    X, y, _ = sample("sign", 10, alpha=2, lam=1)
    with pytest.raises(sb.UnsupportedError, match="second derivative"):
        sb.leave_one_out(X, y, "hinge", lam=1)
    with pytest.raises(sb.NoAnswerError, match="separable"):
        sb.leave_one_out(X, y, "logistic", lam=0)
