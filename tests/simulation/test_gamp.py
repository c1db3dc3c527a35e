import numpy as np
import pytest
import sympy as sp
from scipy.stats import poisson

import symboot as sb
from symboot.fitting.fits import fit
from symboot.simulation.data import draw_data

SMOOTH_ABS = sp.sqrt(1 + (sb.y - sb.z) ** 2)


@pytest.mark.parametrize("damping", [0, 0.3])
@pytest.mark.parametrize("alpha", [0.5, 2])
@pytest.mark.parametrize(
    ("model", "loss", "options"),
    [
        ("ridge", "square", {}),
        ("logistic", "logistic", {}),
        ("poisson", "poisson", {}),
        ("hinge", "hinge", {}),
        ("huber", "huber", {"threshold": 0.7}),
        ("elastic-net", "square", {"l1": 0.3}),
        (sb.Ridge(loss=SMOOTH_ABS), SMOOTH_ABS, {}),
    ],
    ids=str,
)
def test_it_reaches_the_direct_fit(sample, model, loss, options, alpha, damping):
    X, y, objective = sample(model, 60, alpha=alpha, lam=0.3, **options)
    weights = np.random.default_rng(1).poisson(1, (2, len(X))).astype(float)
    result = sb.gamp(X, y, loss, lam=0.3, weights=weights, damping=damping, **options)
    assert result.theta == pytest.approx(np.array([fit(X, y, objective, p) for p in weights]), abs=1e-8)


def state_evolution(alpha, lam, steps):
    """m, q and q₁₂ of two ridge resamples with Poisson(1) weights at Δ = ρ = 1, from θ = 0 and Ĉ = 1."""
    p = np.arange(30)
    m, q, q12, v = 0, 0, 0, 1
    for _ in range(steps):
        gain, gain2 = (poisson.pmf(p, 1) @ (p / (1 + p * v)) ** k for k in (1, 2))
        v = 1 / (lam + alpha * gain)
        new_m = v * alpha * gain
        q = new_m**2 + v**2 * alpha * gain2 * (2 - 2 * m + q)
        q12 = new_m**2 + v**2 * alpha * gain**2 * (2 - 2 * m + q12)
        m = new_m
        yield m, q, q12


def test_its_iterates_follow_state_evolution(setting_of):
    setting, rng, runs = setting_of("ridge", 500, alpha=0.5, lam=0.1), np.random.default_rng(0), []
    for _ in range(150):
        teacher, X, y = draw_data(setting, rng)
        weights = rng.poisson(1, (2, len(X)))
        iterates = sb.gamp(X, y, lam=0.1, weights=weights, keep_iterates=True, tolerance=0.01).iterates[:4]
        runs.append([(np.mean(t * teacher), np.mean(t**2), np.mean(t[0] * t[1])) for t in iterates])
    expected = np.array(list(state_evolution(0.5, 0.1, 4)))
    stderr = np.std(runs, axis=0, ddof=1) / len(runs) ** 0.5
    assert (abs(np.mean(runs, axis=0) - expected) < 3.5 * stderr).all()
    assert (abs(np.diff(expected[:, 1])) > 7 * stderr[:-1, 1]).all()  # so a step early or late would fail


def test_the_posterior_variance_is_the_error_of_the_posterior_mean(setting_of):
    setting, rng, gaps = setting_of("logistic", 100, alpha=3, lam=1, rho=9), np.random.default_rng(0), []
    for _ in range(30):
        teacher, X, y = draw_data(setting, rng)
        posterior, mode = (
            sb.gamp(X, y, "logistic", lam=1 / 9, bayes=b, tolerance=1e-4) for b in (True, False)
        )
        error = np.mean((posterior.theta - teacher) ** 2)
        gaps.append([error - posterior.variances.mean(), np.mean((mode.theta - teacher) ** 2) - error])
    gap, advantage = np.mean(gaps, axis=0) / np.std(gaps, axis=0, ddof=1) * len(gaps) ** 0.5
    assert abs(gap) < 3
    assert advantage > 3


def test_it_raises_unless_it_converges(sample):
    X, y, _ = sample("sign", 40, alpha=2, lam=0)
    for arguments, options in [
        ((X, y), {"lam": 1, "max_iterations": 3}),
        ((X + 1, y), {"lam": 1}),
        ((X, y, "logistic"), {"lam": 0, "max_iterations": 200}),
    ]:
        with pytest.raises(sb.NoAnswerError):
            sb.gamp(*arguments, **options)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": np.ones(4)}, "shape"),
        ({"X": [["a", "b"]] * 4}, "real numbers"),
        ({"y": [1, 1, np.nan, 1]}, "finite"),
        ({"y": [0, 1, 0, 1], "loss": "logistic"}, r"2\*y - 1"),
        ({"loss": "poisson"}, "counts"),
        ({"loss": "logistc"}, "did you mean 'logistic'"),
        ({"loss": "huber"}, "threshold"),
        ({"lam": -1}, "at least 0"),
        ({"weights": [1, 1, 1]}, "shape"),
        ({"weights": [1, 1, 1, -1]}, "negative"),
        ({"damping": 1}, "damping"),
        ({"bayes": True, "loss": "hinge"}, "square or the logistic"),
        ({"bayes": True, "lam": 0}, "prior variance"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(sb.SymbootError, match=message):
        sb.gamp(**{"X": np.eye(4, 2), "y": [1, -1, 1, -1], "lam": 1} | changes)
