"""Series of the errors, of the Bayes-optimal variance and of the paper's residual bootstrap, against quadrature."""

import math

import mpmath
import pytest
import sympy as sp

import symboot as sb
from symboot.algebra.moments import J

ERRORS = ["test_error", "train_error", "test_error(pb, 3)", "test_error(cond)", "test_error(jk)", "var_bayes"]
PLUG_IN = ["var_rb_paper", "bias2_rb_paper", "v_rb_paper", "m_rb_paper", "q_rb_paper", "q12_rb_paper"]
CASES = {
    "logistic": (sb.Logistic(rho=1.5), ERRORS + PLUG_IN),
    "poisson": (sb.Poisson(rho=0.25), ERRORS + PLUG_IN),
    "offset": (sb.Poisson(rho=0.25, intercept=True, offset=0.5), [*ERRORS, *PLUG_IN, "b_rb_paper"]),
    "covariance": (sb.Logistic(rho=1.5, covariance="spectrum(0.5: 0.5: 2, 2: 0.5)"), ERRORS),
}


@pytest.mark.mostly_slow
@pytest.mark.parametrize("label", CASES)
def test_what_the_first_terms_leave_is_the_next_two(label):
    model, names = CASES[label]
    for name in names:
        q, size = model[name].fix(lam=0.7), 2000
        terms = {k: float(c) / size**k for k, c in q.series(4).terms.items()}
        rest = q.evaluate(alpha=size) - sum(x for k, x in terms.items() if k < 3)
        assert rest == pytest.approx(terms[3] + terms[4], rel=0.005, abs=0), name


@pytest.mark.parametrize("rho", [1e-12, 0.3, 5, 1e8])
def test_the_teachers_own_error(rho):
    with mpmath.workdps(30):
        width = mpmath.sqrt(sb.Logistic(rho=rho).fixed["rho"].evalf(40))
        cuts = sorted([0, 1, 10, 100, 1 / width, 10 / width, 100 / width, mpmath.inf])
        expected = 2 * mpmath.quad(lambda x: mpmath.npdf(x) / (1 + mpmath.exp(width * x)), cuts)
    floor = sb.Logistic(rho=rho).test_error.rate().coefficient
    assert abs(floor.evalf(30) / sp.Float(expected, 30) - 1) < 1e-25
    assert math.isclose(sp.lambdify(sb.rho, J(0, sb.rho))(rho), expected, rel_tol=1e-13)


@pytest.mark.parametrize(
    ("model", "loss"),
    [(sb.Logistic, "log(exp(y*z) + 1) - y*z"), (sb.Poisson, "exp(z) - z*y + y"), (sb.Sign, "z^2/2 - y*z")],
)
def test_a_typed_loss_has_the_series_of_the_named_one(model, loss):
    named = model(loss="square") if model is sb.Sign else model()
    assert model(loss=loss).test_error.series(1).expr == named.test_error.series(1).expr


def test_what_has_no_series_says_so():
    for q in (
        sb.Logistic(rho=0).test_error,
        sb.Poisson(rho=0).var_bayes,
        sb.Logistic().test_error.diff("rho"),
    ):
        with pytest.raises(sb.UnsupportedError, match="evaluate"):
            q.series(1)
    with pytest.raises(sb.UnsupportedError, match="evaluate"):
        sb.Logistic(covariance="ar1(0.5)").var_rb_paper.series(1)
