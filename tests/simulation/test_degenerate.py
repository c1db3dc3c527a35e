"""Dependent or badly scaled columns, and samples of leverage 1, against refits in 150 digits."""

import mpmath
import numpy as np
import pytest
import sympy as sp

import symboot as sb
from symboot.fitting.fits import Refitter, fit
from symboot.fitting.leave_one_out import jackknife_shifts
from symboot.simulation.data import draw_data
from symboot.simulation.measures import response

VANISHING = "1e-70"  # in place of lam = 0


def with_a_lone_sample(X, rng):
    return np.column_stack([X[:, 1:], np.arange(len(X)) == 1])


def with_dummies(X, rng):
    return np.column_stack([np.ones(len(X)), np.eye(3)[rng.permutation(len(X)) % 3], X[:, 4:]])


DESIGNS = {
    "plain": lambda X, rng: X,
    "repeated column": lambda X, rng: np.column_stack([X[:, 1:], 2 * X[:, 1]]),
    "sum of columns": lambda X, rng: np.column_stack([X[:, 1:], X[:, 1] + X[:, 2]]),
    "zero column": lambda X, rng: X * (np.arange(X.shape[1]) != 2),
    "repeated row": lambda X, rng: np.vstack([X[1:], X[1]]),
    "zero row": lambda X, rng: X * (np.arange(len(X)) != 2)[:, None],
    "rank two": lambda X, rng: X[:, :2] @ rng.integers(-3, 4, (2, X.shape[1])),
    "dummies": with_dummies,
    "lone sample": with_a_lone_sample,
    "all at once": lambda X, rng: with_dummies(with_a_lone_sample(X, rng), rng),
}


def drawn(design, n, d, scaled, seed=0):
    """Few bits and scales of 2^±27, about 1e±8, keep each dependence exact."""
    rng = np.random.default_rng([seed, n, d])
    X = DESIGNS[design](np.round(1024 * rng.standard_normal((n, d))) / 1024, rng)
    return X * 2.0 ** (27 * scaled * rng.integers(-1, 2, d)), rng.standard_normal(n)


def ridge(X, y, weights, lam):
    X, y = mpmath.matrix(X.tolist()), mpmath.matrix(list(y))
    weighted = X.T * mpmath.diag(list(weights))
    return mpmath.lu_solve(weighted * X + mpmath.mpf(lam or VANISHING) * mpmath.eye(X.cols), weighted * y)


@mpmath.workdps(150)
def refitted(X, y, weights, lam):
    fits = (ridge(X, y, weights * (np.arange(len(X)) != i), lam) for i in range(len(X)))
    return np.array([float(mpmath.fdot(x.tolist(), theta)) for x, theta in zip(X, fits, strict=True)])


def test_a_repeated_column():
    left_out = sb.leave_one_out([[1, 1], [2, 2], [3, 3], [4, 4]], [1, 3, 2, 5], lam=0)
    assert left_out == pytest.approx([32 / 29, 27 / 13, 27 / 7, 26 / 7], rel=1e-13)


@pytest.mark.mostly_slow
@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("design", DESIGNS)
def test_the_square_loss_is_exact(design, scaled):
    for n, lam in [(9, 0), (9, 1e-12), (6, 0), (6, 1), (4, 0), (4, 1e-16)]:
        X, y = drawn(design, n, 6, scaled)
        assert sb.leave_one_out(X, y, lam=lam) == pytest.approx(refitted(X, y, np.ones(n), lam), rel=1e-7)


def test_a_dependence_that_is_rounded_counts_as_one():
    X, y = drawn("plain", 9, 3, scaled=False)
    redundant = np.column_stack([X, X @ [0.1, 0.7, 1 / 3]])
    assert sb.leave_one_out(redundant, y, lam=0) == pytest.approx(refitted(X, y, np.ones(9), 0), rel=1e-10)


@pytest.mark.parametrize("lam", [0, 1e-13])
@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("design", ["repeated column", "dummies", "all at once"])
def test_other_losses_take_the_exact_newton_step(setting_of, design, scaled, lam):
    X, noise = drawn(design, 12, 6, scaled)
    counts = 1 + np.round(3 * abs(noise))
    z = X @ fit(X, counts, setting_of("poisson", 6, alpha=2, lam=lam).objective)
    assert lam or abs((np.exp(z) - counts) @ (X / np.linalg.norm(X, axis=0))).max() < 1e-9
    expected = refitted(X, z + counts * np.exp(-z) - 1, np.exp(z), lam)
    assert sb.leave_one_out(X, counts, "poisson", lam=lam) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("loss", "options"),
    [("logistic", {}), ("huber", {"threshold": 1}), (sp.sqrt(1 + (sb.y - sb.z) ** 2), {})],
    ids=str,
)
def test_without_a_penalty_only_the_span_of_the_columns_matters(loss, options):
    X, noise = drawn("plain", 60, 3, scaled=False)
    y = np.sign(noise) if loss == "logistic" else noise
    expected = sb.leave_one_out(X, y, loss, lam=0, **options)
    for same in (X[:, [0, 1, 2, 1]], X * [1e8, 1, 1e-8], X[:, [0, 1, 2, 0]] * [1e8, 1, 1e-8, 3]):
        assert sb.leave_one_out(same, y, loss, lam=0, **options) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("lam", [0, 1e-14])
def test_gamp_gives_the_fit_of_least_norm(lam):
    X, y = drawn("repeated column", 200, 20, scaled=False)
    assert sb.gamp(X, y, lam=lam, damping=0.5).theta == pytest.approx(np.linalg.pinv(X) @ y, abs=1e-9)


@pytest.mark.parametrize("lam", [0, 1e-12])
@pytest.mark.parametrize("alpha", [0.75, 1, 2])
def test_rademacher_samples_may_lose_rank(setting_of, alpha, lam):
    setting, rng = setting_of("ridge", 4, "rademacher", alpha=alpha, lam=lam), np.random.default_rng(0)
    for _ in range(30):
        _, X, y = draw_data(setting, rng)
        full, n = Refitter(X, y, setting.objective), len(X)
        weights = np.vstack([1 - np.eye(n), rng.multinomial(n, [1 / n] * n, 8)])
        expected = np.array([np.linalg.pinv(X * p[:, None], 1e-9) @ (y * p) for p in np.sqrt(weights)])
        assert full.refit(weights=weights) == pytest.approx(expected, abs=1e-5)
        assert full.theta + jackknife_shifts(full) == pytest.approx(expected[:n], abs=1e-8)


def test_v_is_infinite_along_a_direction_that_no_sample_sees(setting_of):
    X, y = drawn("sum of columns", 9, 4, scaled=False)
    with pytest.raises(sb.NoAnswerError, match="infinite"):
        response(setting_of("ridge", 4, alpha=2, lam=0), X, y, np.ones(9), np.ones(4))


@pytest.mark.parametrize("lam", [0, 1e-14, 1e-8])
def test_gamp_interpolates_with_the_least_norm(lam):
    X, y = drawn("plain", 30, 60, scaled=False)
    assert sb.gamp(X, y, lam=lam, damping=0.3).theta == pytest.approx(np.linalg.pinv(X) @ y, abs=1e-8)


@pytest.mark.parametrize("lam", [0, 1e-13])
def test_tied_huber_fits_go_to_the_least_norm(setting_of, lam):
    """Any coefficient from 3 to 9 suits the labels 2 and 10, and any from −4 to 6 the labels −5 and 7."""
    X, y = np.repeat(np.eye(3), 2, axis=0), np.array([2, 10, -5, 7, 1, 2.0])
    objective = setting_of("huber", 3, alpha=2, lam=lam, threshold=1).objective
    assert fit(X, y, objective) == pytest.approx([3, 0, 1.5], abs=1e-8)
    assert sb.leave_one_out(X, y, "huber", lam=lam, threshold=1) == pytest.approx([10, 2, 7, -5, 2, 1])


@pytest.mark.parametrize(
    ("model", "options"), [("logistic", {}), ("poisson", {}), ("huber", {"threshold": 1})]
)
def test_rademacher_samples_may_cancel_to_a_fit_of_zero(model, options):
    quantity = sb.Model(model)["var_pb + var_jk + var_true"]
    assert quantity.simulate(alpha=0.75, lam=1, d=4, trials=10, covariates="rademacher", **options).mean > 0
