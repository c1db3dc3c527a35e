import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import symboot as sb
from symboot.problem.names import QUANTITIES

ridge = sb.Ridge()
TEXTS = [
    *QUANTITIES,
    "var_pb - var_true",
    "var(bayesian)",
    "bias2(bayesian)",
    "bias2(m_of_n(1/2))",
    "bias2(poisson_mix(1/3))",
    "q12(rb, pb)",
]


def powers(low, high):
    return st.floats(low, high).map(lambda x: float(f"{10**x:.4g}"))


def test_reference_values(ridge_row):
    with mpmath.workdps(40):
        for name, value in ridge_row["values"].items():
            assert (
                abs(ridge[name].evaluate(digits=31, **ridge_row["at"]) / mpmath.mpf(value) - 1)
                < ridge_row["rtol"]
            )
            assert ridge[name].evaluate(**ridge_row["at"]) == pytest.approx(float(value), rel=1e-12, abs=0)


def test_the_values_of_the_authors_package():
    """It stops at a change of 1e-4, so its own error is of that size."""
    assert sb.evaluate([ridge.q_pb, ridge.q12_pb], alpha=1, lam=0.1) == pytest.approx(
        [1.35642, 0.799808], abs=2e-4
    )


@given(
    st.one_of(powers(-6, 12), powers(-0.3, 0.3)),
    st.one_of(st.just(0), powers(-10, 6)),
    powers(-2, 2),
    powers(-1, 0),
)
def test_floats_have_twelve_digits_everywhere(alpha, lam, Delta, r):
    quantities, at = [ridge[text] for text in TEXTS], {"alpha": alpha, "lam": lam, "Delta": Delta, "r": r}
    precise = list(map(float, sb.evaluate(quantities, digits=20, **at)))
    assert sb.evaluate(quantities, **at) == pytest.approx(precise, rel=1e-12, abs=0)


def test_without_a_penalty_below_the_threshold():
    a, Delta, rho = np.array([0.2, 0.5, 0.999]), 0.7, 1.6
    expected = {
        "var_cond": Delta * a / (1 - a),
        "var_true": Delta * a / (1 - a) + rho * a * (1 - a),
        "bias2_true": rho * (1 - a) ** 2,
        "bias2_cond": rho * (1 - a),
        "var_jk": rho * a + Delta * a / (1 - a) ** 2,
        "bias2_jk": rho * a / (1 - a) + Delta * a * (1 + a) / (1 - a) ** 3,
        "var_rb": 0 * a,
        "bias2_rb": 0 * a,
        "lam*v_fr": 1 - a,
        "v_fr": np.inf + a,
    }
    for text, values in expected.items():
        assert ridge[text].evaluate(alpha=a, lam=0, Delta=Delta, rho=rho) == pytest.approx(
            values, rel=1e-12, abs=0
        )


def test_a_divergence_is_infinite_and_a_difference_of_two_may_not_be():
    assert ridge.var_true.evaluate(alpha=1, lam=0) == math.inf
    assert ridge["var_true - var_jk"].evaluate(alpha=1, lam=0, digits=20) == -mpmath.inf
    assert ridge.var_ss.evaluate(alpha=1.25, lam=0, r=0.8) == math.inf
    assert ridge["var_true - var_cond"].evaluate(alpha=1, lam=0) == 0
    assert ridge.var_true.evaluate(alpha=1, lam=0, Delta=0) == 0


def test_a_cancelling_difference_keeps_its_digits():
    series = (3 - 4 * 0.5) / 1e27 + float(
        ridge["var_pb - var_true"].series(4, lam=0.5, Delta=1, rho=1).coefficient(4)
    ) / 1e36
    assert ridge["var_pb - var_true"].evaluate(alpha=1e9, lam=0.5) == pytest.approx(series, rel=1e-13, abs=0)


LARGE = np.geomspace(1e4, 1e7, 40)


@pytest.mark.parametrize(
    ("quantity", "at"),
    [
        (ridge["var_pb - var_true"], {"alpha": LARGE, "lam": 0.3}),
        (ridge["var_pb - var_true"], {"alpha": LARGE, "lam": 0}),
        (ridge["var_pb - var_true"], {"alpha": LARGE[::5], "lam": np.arange(1, 7)[:, None] / 7}),
        (ridge["var_pb - var_true"], {"alpha": np.arange(5000, 5040), "lam": "1/alpha"}),
        (ridge["var_pb - var_true"], {"alpha": 1000, "lam": np.linspace(0.7472, 0.7474, 40)}),
        (ridge["var_jk/var_true - 1"], {"alpha": LARGE, "lam": 0.3, "rho": "pi"}),
        (ridge["var_ss - var_jk"], {"alpha": 3, "lam": 0.3, "r": 1 - 1 / LARGE}),
        (ridge["var_pb - 2*var_true + var_jk"], {"alpha": LARGE, "lam": 0.3}),
        (ridge["diff(var_pb - var_true, lam)"], {"alpha": LARGE, "lam": 0.3}),
        (ridge["log(var(poisson_mix(t))/var_true/t^2)"], {"alpha": LARGE, "lam": 0.3, "t": "pi/4"}),
        (sb.Ridge(covariance=[0, 1, 2.5, 40])["var_pb - var_true"], {"alpha": LARGE, "lam": 0.3}),
    ],
)
def test_a_sweep_that_cancels_keeps_its_digits_without_arb(monkeypatch, quantity, at):
    precise = np.array(quantity.evaluate(digits=20, **at), float)
    monkeypatch.delattr("symboot.theory.ridge.numbers.value_at")
    assert quantity.evaluate(**at) == pytest.approx(precise, rel=1e-12, abs=0)


@pytest.mark.parametrize("text", ["var_pb - var_true", "at(var_pb - var_true, alpha=alpha*exp(lam))"])
def test_a_sweep_that_cancels_beyond_thirty_digits_keeps_them_too(text):
    quantity, at = ridge[text], {"alpha": np.geomspace(1e7, 1e17, 40), "lam": 0.3}
    precise = np.array(quantity.evaluate(digits=20, **at), float)
    assert quantity.evaluate(**at) == pytest.approx(precise, rel=1e-12, abs=0)


def test_arrays_broadcast_and_agree_with_scalars():
    alphas, lams, ts = np.array([0.5, 1, 1e5]), np.array([[0], [0.3]]), [[[0.5]], [[1]]]
    quantity = ridge["var(poisson_mix(t)) - var_ss + var_bayes"]
    values = quantity.evaluate(alpha=alphas, lam=lams, t=ts, r="3/4")
    for (i, j, k), value in np.ndenumerate(values):
        assert value == pytest.approx(
            quantity.evaluate(alpha=alphas[k], lam=lams[j, 0], t=ts[i][0][0], r=0.75), rel=1e-12
        )


def test_the_bayes_variance_is_that_of_the_best_penalty():
    at = {"alpha": 0.7, "Delta": 0.3, "rho": 1.9}
    assert ridge.var_bayes.evaluate(**at) == pytest.approx(
        0.3 * ridge.v_fr.evaluate(lam="Delta/rho", **at), rel=1e-12
    )
    assert ridge.var_bayes.evaluate(alpha=[0.25, 2], Delta=0) == pytest.approx([0.75, 0])


def test_finite_resamples():
    at = {"alpha": 2, "lam": 0.3, "r": 0.8}
    var, bias2, var_ss, bias2_ss, truth = sb.evaluate(
        [ridge[n] for n in ("var_pb", "bias2_pb", "var_ss", "bias2_ss", "var_true")], **at
    )
    finite = sb.evaluate(
        [ridge[n] for n in ("var_pb - var_true", "bias2_pb", "bias2_ss")], resamples=10, **at
    )
    assert finite == pytest.approx([0.9 * var - truth, bias2 + var / 10, bias2_ss + var_ss / 2], rel=1e-12)
    assert ridge.var_jk.evaluate(resamples=10, **at) == ridge.var_jk.evaluate(**at)


@pytest.mark.parametrize(
    ("at", "message"),
    [
        ({"alpha": float("nan"), "lam": 1}, "nan"),
        ({"alpha": [1, float("nan")], "lam": 1}, "nan"),
        ({"alpha": -1, "lam": 1}, "alpha must be greater than 0"),
        ({"alpha": 1}, "value for lam"),
        ({"alpha": 1, "lamda": 1}, "did you mean 'lam'"),
        ({"alpha": [], "lam": 1}, "empty"),
        ({"alpha": [1, 2], "lam": [1, 2, 3]}, "do not broadcast"),
        ({"alpha": 1, "lam": 1, "r": "1.00000000000000000001"}, r"r must be in \(0, 1\]"),
        ({"alpha": 1, "lam": 1, "digits": 10**6}, "digits"),
        ({"alpha": 1, "lam": "lam + 1"}, "itself"),
        ({"alpha": 1, "lam": 1, "resamples": 2.5}, "whole number"),
    ],
)
def test_bad_parameters(at, message):
    with pytest.raises(sb.InputError, match=message):
        ridge.var_pb.evaluate(**at)


def test_what_has_no_value_raises():
    with pytest.raises(sb.NoAnswerError, match="no value"):
        ridge["log(var_true - var_jk)"].evaluate(alpha=2, lam=1)
    with pytest.raises(sb.UnsupportedError, match="series only"):
        ridge["var(moments(1, 2))"].evaluate(alpha=2, lam=1)


def test_the_square_of_an_exact_zero_is_zero():
    assert ridge["(bias2_jk - bias2_rb*(1 + v_fr)^2)^2"].evaluate(alpha=2, lam=1) == 0


@pytest.mark.parametrize(
    ("text", "alpha"),
    [
        ("var(m_of_n(70))", 1),
        ("var(m_of_n(100))", 1),
        ("var_pb", "E/(E - 1) + 1e-70"),
        ("lam*v(weights(1e-90: 1/2, 1: 1/2))", 1.5),
        ("1 + lam/(lam + exp(-alpha))", 900),
    ],
)
def test_the_limit_lies_below_every_scale_of_the_problem(text, alpha):
    quantity = sb.Ridge()[text]
    tiny = float(
        quantity.fix(alpha=alpha, lam="1e-600").expr.subs({sb.Delta: 1, sb.rho: 1}).evalf(20, maxn=2000)
    )
    assert quantity.evaluate(alpha=alpha, lam=0) == pytest.approx(tiny, rel=1e-12)


@pytest.mark.parametrize(
    ("covariance", "rank"), [("identity", 1), ("spectrum(0: 0.25, 0.5: 0.5, 3: 0.25)", 0.75)]
)
def test_a_sweep_within_a_rounding_of_the_threshold_keeps_to_the_positive_root(covariance, rank):
    v = sb.Ridge(covariance=covariance, lam=0).v_pb
    alpha = rank * (1 + np.arange(-2, 3) * 2.0**-52) / -np.expm1(-1)
    precise = [float(v.evaluate(alpha=x, digits=15)) for x in alpha]
    assert v.evaluate(alpha=np.tile(alpha, 20))[:5] == pytest.approx(precise, rel=1e-12)
