import _thread
import pickle
import threading
from fractions import Fraction

import mpmath
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import symboot as sb
from symboot import Delta, alpha, lam, r, rho

ridge = sb.Ridge()
LEADING = {
    "var_true": (1, Delta),
    "bias2_cond": (2, rho * lam**2),
    "var_ss - var_true": (1, Delta * (1 - r) / r),
    "bias2_ss - bias2_true": (2, rho * lam**2 * (1 - r**2) / r**2),
    "var_jk - var_true": (2, Delta),
    "bias2_jk - bias2_true": (3, lam**2 * (Delta + 3 * rho - 2 * lam * rho)),
    "var_pb - var_true": (3, Delta * (3 - 4 * lam)),
    "bias2_pb": (4, rho * lam**2),
    "var_rb - var_cond": (2, -Delta),
    "bias2_rb - bias2_cond": (3, lam**2 * (Delta - 2 * lam * rho)),
    "var(bayesian) - var_true": (2, -2 * Delta),
    "1/(var_pb - var_true)": (-3, 1 / (Delta * (3 - 4 * lam))),
    "sqrt(var_jk) - sqrt(var_true)": (Fraction(3, 2), sp.sqrt(Delta) / 2),
    "log(var_jk) - log(var_true)": (1, 1),
    "abs(bias2_true - bias2_ss)": (2, rho * lam**2 * (1 - r**2) / r**2),
}


@pytest.mark.parametrize("text", LEADING)
def test_leading_terms(text):
    rate, (exponent, coefficient) = ridge[text].rate(), LEADING[text]
    assert rate.exponent == exponent
    assert sp.cancel(rate.coefficient - coefficient) == 0


def test_a_rate_changes_where_it_says():
    error = ridge["var_pb - var_true"]
    assert {(eq.lhs, eq.rhs) for eq in error.rate().vanishes_at} == {(lam, sp.Rational(3, 4)), (Delta, 0)}
    assert sp.expand(error.rate(lam=0.75).expr - (9 * rho / 8 - 12 * Delta) / alpha**4) == 0
    assert ridge["bias2_rb - bias2_cond"].rate(lam=Delta / (2 * rho)).exponent == 4
    assert sb.Ridge(Delta=0).var_true.rate().expr == rho * lam**2 / alpha**3


names = st.sampled_from(
    "var_true var_pb var_ss var_jk var_rb bias2_pb bias2_ss bias2_jk bias2_rb bias2_rb_paper q_pb var(bayesian)".split()
)
shapes = st.sampled_from(
    [
        "{} - {}/2",
        "{}/{}",
        "sqrt({})*{}",
        "exp({})/(1 + {})",
        "log(1 + {}) + {}^2",
        "abs({} - 2*{})",
        "(1 + {})^(1/3 + {})",
    ]
)
fractions = st.fractions(Fraction(1, 5), Fraction(9, 10), max_denominator=12)


@given(shapes, names, names, fractions, fractions)
def test_the_remainder_is_as_small_as_its_o_term(shape, first, second, penalty, rate):
    quantity = sb.Ridge(lam=penalty, r=rate, Delta="3/2", rho="5/7")[shape.format(first, second)]
    series, large = quantity.series(5), sp.Integer(10) ** 20
    with mpmath.workdps(220):
        rest = quantity.evaluate(alpha=large, digits=220) - mpmath.mpf(
            series.removeO().subs(alpha, large).evalf(220)
        )
        assert abs(rest) < 1e14 * mpmath.mpf(large) ** -float(series.remainder)


def test_sympys_own_series_agrees():
    x, model = sp.Symbol("x", positive=True), sb.Ridge(lam=2, Delta=3, rho=5)
    theirs = sp.series(model.v_fr.expr.subs(alpha, 1 / x), x, 0, 6).removeO()
    assert sp.expand(theirs.subs(x, 1 / alpha) - model.v_fr.series(5).removeO()) == 0


def test_more_terms_leave_the_earlier_ones():
    quantity = ridge["var_jk/(var_pb - var_true)"]
    few, many = quantity.series(1).terms, quantity.series(4).terms
    assert min(few) == -2
    assert few == {power: c for power, c in many.items() if power <= 1}


def test_zero_so_far_is_not_zero():
    so_far = ridge["var_pb - var_true"].series(2)
    assert not so_far.is_zero
    assert "zero through order 2" in str(so_far)
    with pytest.raises(sb.InputError, match="stops at order 2"):
        so_far.coefficient(3)
    assert sb.Ridge(lam=0).bias2_true.series(3).is_zero
    assert str(ridge["bias2_jk - bias2_rb*(1 + v_fr)^2"].rate()) == "exactly zero"
    assert ridge["var_true^30"].rate().exponent == 30
    assert (
        str(ridge["exp(2*log(1 + v_fr)) - (1 + v_fr)*sqrt(1 + 2*v_fr + v_fr^2)"].rate())
        == "zero through order 24"
    )


def test_a_series_is_plain_sympy_on_request():
    series = ridge.var_true.series(1)
    assert sp.sympify(series).doit() == Delta / alpha + sp.Order(alpha**-2, (alpha, sp.oo))


def test_symbolic_moments_give_just_the_orders_they_determine():
    m2 = sp.Symbol("m2")
    scheme = sb.Weights(moments=[1, m2])
    assert sp.solve((ridge.variance(scheme) - ridge.var_true).rate().coefficient, m2) == [2]
    assert ridge.bias2(scheme).series(4).terms == {4: rho * lam**2 * (1 - m2) ** 2}
    with pytest.raises(sb.InputError, match=r"too few moments.*E\[p\^3\]"):
        ridge.variance(scheme).series(2)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("var_true", {"lam": "-1/alpha"}, "must be at least 0"),
        ("var_true", {"alpha": 2}, "cannot be set"),
        ("var_true", {"order": 1000}, "from 0 to 60"),
        ("log(var_true)", {}, "log\\(alpha\\)"),
        ("exp(1/var_true)", {}, "grows"),
        ("sqrt(var_true - var_jk)", {}, "negative"),
        ("1/bias2_true", {"lam": 0}, "denominator is zero"),
        ("var_true/Delta", {"Delta": 0}, "divides by zero"),
    ],
)
def test_refusals(text, options, message):
    with pytest.raises(sb.SymbootError, match=message):
        ridge[text].series(**options)


def test_an_interrupted_expansion_resumes_correctly():
    interrupted, fresh = (sb.Ridge(rho=rho_)["bias2_ss/var_pb"] for rho_ in ("17/19", "34/19"))
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.02, _thread.interrupt_main).start()
        interrupted.series(60)
    scaled = fresh.series(9).removeO().subs(Delta, 2 * Delta)  # the ratio depends on Δ/ρ alone
    at = {alpha: 7, lam: 3, Delta: 2, r: sp.Rational(1, 2)}
    assert interrupted.series(9).removeO().subs(at) == scaled.subs(at)


def test_a_series_and_a_rate_survive_a_pickle():
    error = ridge["var_pb - var_true"]
    series, rate = pickle.loads(pickle.dumps((error.series(4), error.rate())))
    assert (series, rate) == (error.series(4), error.rate())
    assert series.coefficient(3) == rate.coefficient
