"""The square loss with labels that are not Gaussian: its closed forms against the fixed points and simulation."""

import numpy as np
import pytest
import sympy as sp

import symboot as sb
from symboot.engines import choice
from symboot.engines.engine import View

MODELS = {
    "sign": sb.Sign(loss="square", noise=0),
    "noisy sign": sb.Sign(loss="square", noise=0.4),
    "logistic": sb.Logistic(loss="square"),
    "poisson": sb.Poisson(loss="square"),
    "poisson with an intercept": sb.Poisson(loss="square", intercept=True),
    "contaminated": sb.Huber(loss="square", outliers=0.2, outlier_scale=3, Delta=0.7),
}
OF_FITS = (
    "var_true bias2_true var_cond bias2_cond var_pb bias2_pb var_jk bias2_jk m_pb q_fr q12_rr b_fr".split()
)
OF_FITS += ["q12(rr, ss(1/2))", "var(pb, 5)", "diff(bias2_cond, rho)", "at(m_fr, alpha=2*alpha)"]
ERRORS = ["test_error", "test_error(pb, 3)", "test_error(cond)", "test_error(ss(1/2), 2)"]


def names(label):
    return (
        OF_FITS + ERRORS * (label != "logistic") + ["train_error"] * (not MODELS[label].problem.labels.binary)
    )


@pytest.mark.parametrize("label", MODELS)
def test_closed_forms_agree_with_the_fixed_points(label, monkeypatch):
    model, rng = MODELS[label], np.random.default_rng(len(label))
    at = {"alpha": rng.uniform(0.5, 4), "lam": rng.uniform(0.2, 2), "rho": rng.uniform(0.3, 1.5)}
    quantities = [model[name] for name in names(label)]
    assert not any(choice.engine_for(model.problem).refusal(View.CLOSED_FORM, q.formula) for q in quantities)
    closed = [q.evaluate(**at) for q in quantities]
    monkeypatch.setattr(choice.SquareLoss, "_for", lambda self, _: self._solved)
    assert closed == pytest.approx([q.evaluate(**at) for q in quantities], rel=1e-7, abs=1e-14)


@pytest.mark.mostly_slow
@pytest.mark.parametrize("label", MODELS)
def test_formulas_series_and_digits_agree(label):
    q = MODELS[label]["var_pb + bias2_cond" + " + test_error" * (label != "logistic")].fix(rho="1/2", lam=2)
    precise = sp.Float(q.evaluate(alpha=1000, digits=30), 30)
    assert abs(q.expr.subs(sb.alpha, 1000).evalf(30) / precise - 1) < 1e-25
    assert abs(q.series(4).expr.removeO().subs(sb.alpha, 1000).evalf(30) / precise - 1) < 1e-10


@pytest.mark.parametrize("label", ["noisy sign", "poisson with an intercept"])
def test_closed_forms_agree_with_simulation(label):
    for name in ("var_cond", "bias2_cond", "test_error"):
        q = MODELS[label][name].fix(alpha=2, lam=0.5, rho=0.5)
        measured = q.simulate(d=100, trials=12, seed=1)
        assert abs(measured.mean - q.evaluate()) < 4 * measured.stderr + 0.02 * q.evaluate()


def test_the_error_of_sign_labels():
    error = MODELS["sign"].test_error
    assert error.rate().exponent == sp.S.Half
    assert float(error.rate().coefficient) == pytest.approx(0.2405, abs=5e-5)
    assert sp.simplify(error.argmin("lam").expr - (sp.pi / 2 - 1)) == 0
    at_the_peak = error.series(0, limit="lam -> 0", alpha=1)
    assert float(at_the_peak.terms[0]) == 0.5 == error.evaluate(alpha=1, lam=0)


def test_what_is_not_ridge_goes_to_the_fixed_points():
    sign = MODELS["noisy sign"]
    others = [
        sign.train_error,
        sign.var_bayes,
        sign["test_error - train_error"],
        MODELS["logistic"].test_error,
    ]
    others += [sb.Sign(loss="square", **more).var_pb for more in ({"offset": 1}, {"covariance": "ar1(0.5)"})]
    for q in others:
        assert q.evaluate(alpha=2, lam=1) > 0
        with pytest.raises(sb.UnsupportedError):
            _ = q.expr
        with pytest.raises(sb.UnsupportedError):
            q.series(1)
    with pytest.raises(sb.UnsupportedError):
        sign.var_rb.evaluate(alpha=2, lam=1)


def test_a_moment_at_another_rho_is_not_printed_as_the_same_one():
    variance = MODELS["logistic"].var_true.fix(lam=1)
    assert variance.at(rho=2).evaluate(alpha=2) == pytest.approx(variance.evaluate(alpha=2, rho=2), rel=1e-9)
    with pytest.raises(sb.UnsupportedError, match="another rho"):
        (variance.at(rho=2) - variance).series(1)
