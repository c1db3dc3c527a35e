"""A sweep gives what its points give alone, however it is batched, cut up or shared out."""

import threading

import joblib
import numpy as np
import pytest
from scipy import stats

import symboot as sb
from symboot.engines import batches, precision
from symboot.problem.grid import Grid
from symboot.support import workers
from symboot.theory import data_step
from symboot.theory.means import laws, setting

QUANTITIES = """var_true bias2_cond var_pb bias2_pb var_ss bias2_ss var_jk bias2_jk test_error train_error
    test_error(pb,3) var(bayesian) alpha*q12_pb+lam*pi""".split()


@pytest.fixture
def nothing_alone(monkeypatch):
    """Called, it makes any point that a batch has left an error."""
    return lambda: monkeypatch.delattr(precision, "_value_or_limit")


@pytest.mark.parametrize(
    "model",
    [
        sb.Logistic(rho=2.3),
        sb.Logistic(intercept=True, offset=1.5),
        sb.Sign(noise=0.3),
        sb.Logistic(covariance="ar1(0.7)"),
    ],
    ids=["plain", "intercept", "sign", "covariance"],
)
def test_a_batch_has_the_values_of_its_points(model, nothing_alone):
    rng, quantities = np.random.default_rng(0), [model[text] for text in QUANTITIES]
    alpha, lam = rng.uniform(0.5, 6, 6), rng.uniform(0.3, 2, 6)
    alone = [sb.evaluate(quantities, alpha=alpha[k], lam=lam[k], r=0.7) for k in (0, 5)]
    nothing_alone()
    together = np.transpose(sb.evaluate(quantities, alpha=alpha, lam=lam, r=0.7))
    np.testing.assert_allclose(together[[0, 5]], alone, rtol=1e-10)


@pytest.mark.parametrize("text", ["diff(var_pb, lam)", "diff(var_true, alpha)", "diff(var_true, rho)"])
def test_a_batch_has_derivatives(text, nothing_alone):
    slope, alpha = sb.Logistic()[text], np.linspace(3, 9, 6)
    alone = slope.evaluate(alpha=9, lam=0.4)
    nothing_alone()
    assert slope.evaluate(alpha=alpha, lam=0.4)[-1] == pytest.approx(alone, rel=1e-7)


def test_points_that_no_batch_serves_are_solved_alone():
    """Among them λ = 0, above and below the threshold, and a difference that cancels."""
    gap, alpha, lam = sb.Logistic()["var_jk - var_true"], [1, 3, 4, 5, 6, 7, 1e6], [0, 0.5]
    with pytest.warns(UserWarning, match="no answer at 1 of 14 points"):
        found = gap.evaluate(alpha=np.array(alpha)[:, None], lam=lam, errors="nan")
    assert np.isnan(found[0, 0])
    for i, j in ((0, 1), (2, 0), (6, 1)):
        assert found[i, j] == pytest.approx(gap.evaluate(alpha=alpha[i], lam=lam[j]), rel=1e-9)


def test_other_parameters_may_vary_or_follow():
    ss, alpha = sb.Logistic().var_ss, np.linspace(2, 4, 6)
    found = ss.evaluate(alpha=alpha[:, None], r=[0.3, 0.8], rho=[2, 0.5], lam="1/alpha")
    assert found[5, 0] == pytest.approx(ss.evaluate(alpha=4, r=0.3, rho=2, lam=0.25), rel=1e-10)
    assert found[0, 1] == pytest.approx(ss.evaluate(alpha=2, r=0.8, rho=0.5, lam=0.5), rel=1e-10)
    shrinking = sb.Logistic()["var(ss(1/alpha))"].evaluate(alpha=alpha, lam=1)
    assert shrinking[5] == pytest.approx(ss.evaluate(alpha=4, r=0.25, lam=1), rel=1e-10)


def test_tiles_hold_each_point_once():
    rng = np.random.default_rng(0)
    values = {name: np.exp(rng.normal(0, 3, 2000)) for name in ("alpha", "lam")}
    grid = Grid(values | {"rho": rng.choice([0.0, 1.0, 2.0], 2000)}, {})
    tiles = batches.tiles(grid)
    assert sorted(np.concatenate(tiles)) == list(range(2000))
    assert all(len(tile) <= batches.MOST and np.ptp(grid.floats["rho"][tile]) == 0 for tile in tiles)


@pytest.mark.parametrize(
    ("quantity", "at"),
    [
        (sb.Logistic().bias2_pb, {"alpha": 3, "lam": 0.03, "rho": 4}),
        (sb.Poisson().bias2_jk, {"alpha": 0.7, "lam": 0.1, "rho": 1.8}),
        (sb.Poisson().var_cond, {"alpha": 30, "lam": 50, "rho": 1.5}),
        (sb.Poisson().var_pb, {"alpha": 2, "lam": 0.2, "rho": 0.5}),
    ],
    ids=str,
)
def test_lattices_and_gauss_rules_change_no_digit(quantity, at, monkeypatch):
    quick = quantity.evaluate(**at)
    monkeypatch.setattr(data_step, "OVERLAPPING", 0)
    monkeypatch.setattr(setting, "_fewer_weights", lambda nodes, level: nodes)
    monkeypatch.setattr(laws.PoissonLaw, "outcomes", laws.PoissonLaw._whole_counts)
    at = at | {"rho": at["rho"] * (1 + 1e-14)}  # past the cache of sites
    assert quick == pytest.approx(quantity.evaluate(**at), rel=1e-10)


@pytest.mark.parametrize("backend", ["threading", pytest.param("loky", marks=pytest.mark.slow)])
def test_workers_give_the_same_values_blanks_and_remarks(backend, monkeypatch):
    def swept():
        with pytest.warns(UserWarning) as told:
            found = sb.Poisson(rho=0.3).var_true.evaluate(alpha=np.linspace(9, 0.2, 33), lam=0, errors="nan")
        return found, [str(warning.message) for warning in told if issubclass(warning.category, UserWarning)]

    here, moved, elsewhere = swept(), [], workers._elsewhere
    monkeypatch.setattr(workers, "WORTH_WORKERS_SECONDS", 0)
    monkeypatch.setattr(workers, "_elsewhere", lambda *arguments: moved.append(1) or elsewhere(*arguments))
    with joblib.parallel_config(backend=backend, n_jobs=2):
        there = swept()
    np.testing.assert_array_equal(there[0], here[0])
    assert moved and there[1] == here[1] and 0 < np.isnan(here[0]).sum() < 33


def test_a_claim_does_not_wait_for_threads_that_wait_for_it(monkeypatch):
    monkeypatch.setattr(workers, "WORTH_WORKERS_SECONDS", 0)
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert sb.check("v_fr > 0", "hinge", noise=0.1, rho=1, lam=1).verdict == "supported"


def test_what_cannot_be_sent_to_a_worker_stays_here():
    lock = threading.Lock()
    doubled = workers.in_order(lambda x: (lock, 2 * x)[1], range(4), 4, workers=2, at_once=True)
    assert list(doubled) == [0, 2, 4, 6]


def test_a_count_of_resamples_may_follow_alpha():
    found = sb.Logistic()["test_error(pb, 2*alpha)"].evaluate(alpha=np.arange(2, 8), lam=1)
    assert found[5] == pytest.approx(sb.Logistic()["test_error(pb, 14)"].evaluate(alpha=7, lam=1), rel=1e-10)


def test_a_weight_may_be_listed_more_than_once():
    many = sb.Logistic()[f"var(weights(0: 1/2{', 2: 1/10' * 5}))"].evaluate(alpha=2, lam=1)
    assert many == pytest.approx(
        sb.Logistic()["var(weights(0: 1/2, 2: 1/2))"].evaluate(alpha=2, lam=1), 1e-10
    )


def test_gauss_rules_keep_the_digits_of_a_close_fit_to_large_counts(monkeypatch):
    quantity = sb.Poisson(intercept=True, offset=18, alpha=1.5, lam=1).var_true
    quick = quantity.evaluate(rho=0.1)
    monkeypatch.setattr(laws.PoissonLaw, "outcomes", laws.PoissonLaw._whole_counts)
    summed = quantity.evaluate(rho=0.1 + 1e-15)  # past the cache of sites
    assert quick == pytest.approx(summed, rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("model", "alpha"),
    [
        (sb.Logistic(rho=0.013, lam=0.0096), 0.001),
        (sb.Sign(rho=0.013, noise=0.24, lam=0.01, loss="square", covariance=[0.1, 1, 5]), 0.0025),
    ],
    ids=["logistic", "square"],
)
def test_a_lengthened_step_is_still_checked(model, alpha):
    step = alpha / 100
    errors = model.test_error.evaluate(alpha=alpha + step * np.array([-2, -1, 1, 2]))
    slope = errors @ [1, -8, 8, -1] / (12 * step)
    assert model["diff(test_error, alpha)"].evaluate(alpha=alpha) == pytest.approx(slope, rel=1e-7)


def test_rare_weights_add_nothing_to_a_tiny_bias():
    """Under a covariance that is nearly the identity, so that the fixed points meet a closed form."""
    at = {"loss": "square", "alpha": 1000, "lam": 0.3, "rho": 27}
    solved = sb.Logistic(covariance=[1 - 1e-7, 1 + 1e-7], **at).bias2_pb.evaluate()
    assert solved == pytest.approx(sb.Logistic(**at).bias2_pb.evaluate(), rel=1e-8, abs=0)


def test_a_batch_that_is_too_dear_is_solved_point_by_point(monkeypatch):
    variance, alpha = sb.Logistic(lam=0.1).var_pb, np.arange(1, 7)
    together = variance.evaluate(alpha=alpha)
    monkeypatch.setattr(data_step, "WORTH_A_BATCH", 0)
    np.testing.assert_allclose(variance.evaluate(alpha=alpha), together, rtol=1e-10)


@pytest.mark.parametrize(
    ("scheme", "at", "exact"),
    [
        (sb.Weights(stats.gamma(4, scale=0.25)), {"alpha": 2, "lam": 0.01}, 0.06797500474),
        (sb.PoissonMix(1 / 14), {"alpha": 70, "lam": 1, "covariance": "ar1(0.9)"}, 2.67655318e-10),
    ],
    ids=["a tail towards 0", "little spread"],
)
def test_laws_that_no_short_rule_suits_keep_their_digits(scheme, at, exact):
    """The values are from `digits`, which takes every weight."""
    assert sb.Logistic(**at).bias2(scheme).evaluate() == pytest.approx(exact, rel=1e-8)
