"""Steep and nearly kinked losses, against a solver that bisects for each proximal point."""

import numpy as np
import pytest

import symboot as sb

from .losses import OfResidual
from .penalty import Penalty
from .resampling import Regression

KINKS = np.outer([-1, 1], 0.005 * 2.0 ** np.arange(9)).ravel()
DERIVATIVES = {
    "(y - z)^4": (lambda t: 4 * t * t * t, lambda t: 12 * t * t),
    "sqrt(1/10000 + (y - z)^2)": (lambda t: t / np.hypot(0.01, t), lambda t: 1e-4 / np.hypot(0.01, t) ** 3),
    "log(cosh(20*(y - z)))/20": (lambda t: np.tanh(20 * t), lambda t: 20 * (1 - np.tanh(20 * t) ** 2)),
}


def reference(loss, alpha, lam):
    return Regression(alpha, OfResidual(1, 1, *DERIVATIVES[loss], KINKS), Penalty(1, l2=lam))


@pytest.mark.parametrize("loss", DERIVATIVES)
def test_one_fit(loss):
    slow = reference(loss, alpha=2, lam=0.5)
    full, model = slow.fit([1], [1]), sb.Ridge(loss=loss, alpha=2, lam=0.5)
    expected = [full.q, slow.jackknife_variance(full), full.q - slow.overlap(full, full, same_labels=False)]
    assert [model[name].evaluate() for name in ("q_fr", "var_jk", "var_cond")] == pytest.approx(
        expected, rel=1e-9
    )


@pytest.mark.slow
@pytest.mark.parametrize("loss", DERIVATIVES)
@pytest.mark.parametrize(("alpha", "lam"), [(2, 0.5), (0.6, 0.1)])
def test_reweighted_fits(loss, alpha, lam):
    slow, weights, chances = reference(loss, alpha, lam), [0, 1, 4], [0.375, 0.5, 0.125]
    full, resample = slow.fit([1], [1]), slow.fit(weights, chances)
    q12 = slow.overlap(resample, resample)
    model, scheme = sb.Ridge(loss=loss, alpha=alpha, lam=lam), sb.Weights(weights, chances)
    assert model.variance(scheme).evaluate() == pytest.approx(resample.q - q12, rel=1e-9)
    expected = full.q + q12 - 2 * slow.overlap(full, resample)
    assert model.bias2(scheme).evaluate() == pytest.approx(expected, rel=1e-7)


@pytest.mark.slow
def test_resamples_that_give_nearly_the_same_fit():
    slow, weights, chances = reference("(y - z)^4", 0.6, 0.01), [0.5, 1.5], [0.5, 0.5]
    resample = slow.fit(weights, chances)
    variance = sb.Ridge(loss="(y - z)^4").variance(sb.Weights(weights, chances)).evaluate(alpha=0.6, lam=0.01)
    assert variance == pytest.approx(resample.q - slow.overlap(resample, resample), rel=1e-9)


@pytest.mark.parametrize("name", ["var_pb", "bias2_jk"])
def test_a_sharp_margin_is_a_gentle_one_at_another_scale(name):
    sharp = sb.Logistic(loss="log(1 + exp(-30*y*z))/30", lam=0.3)[name].evaluate(alpha=2.7)
    assert sharp == pytest.approx(sb.Logistic(lam=0.01)[name].evaluate(alpha=2.7) / 900, rel=1e-9)


def test_each_label_has_its_own_bends():
    loss, at = "(3 + y)*log(1 + exp(30*(1 - y*z)))/30", {"alpha": 2.7, "lam": 0.3}
    result = sb.Sign(loss=loss).var_true.simulate(d=80, trials=12, workers=1, **at)
    assert abs(result.mean - result.theory) < 4 * result.stderr


def test_the_jackknife_is_the_limit_of_subsampling():
    model, dropped = sb.Ridge(loss="(y - z)^4", alpha=5, lam=2), np.array([0.01, 0.02, 0.03, 0.04])
    limit = np.polyfit(dropped, model.bias2_ss.evaluate(r=1 - dropped), 3)[-1]
    assert limit == pytest.approx(model.bias2_jk.evaluate(), rel=1e-3)
