import mpmath
import pytest
import sympy as sp

import symboot as sb
from symboot.api.views.evaluation import grid_for
from symboot.engines import precision
from symboot.theory.series.expansion import Expansion
from symboot.theory.series.smooth import SmoothSeries

NAMES = [f"{head}_{tag}" for head in ("var", "bias2") for tag in ("true", "cond", "ss", "jk", "pb", "rb")]
MORE = ["var(bayesian)", "bias2(m_of_n(1/2))", "q12(ss, pb)", "m_rb", "q_rb", "v_pb"]


def test_reference_coefficients(glm_series_row):
    model = sb.Model(glm_series_row["model"], **glm_series_row["at"])
    for name, expected in glm_series_row["coefficients"].items():
        series = model[name].series(4)
        assert [float(series.coefficient(k)) for k in range(5)] == pytest.approx(
            expected, rel=glm_series_row["rtol"]
        )


@pytest.mark.parametrize("text", NAMES + MORE)
def test_given_a_square_it_reproduces_the_ridge_series_exactly(text):
    quantity = sb.Ridge()[text]
    ridge = quantity.expansion()
    general = Expansion(SmoothSeries, quantity.model.problem, quantity.formula, {}, ridge.bounds)
    assert sp.expand(general.series(4).removeO() - ridge.series(4).removeO()) == 0


@pytest.mark.mostly_slow
@pytest.mark.parametrize("text", NAMES + MORE)
@pytest.mark.parametrize(
    ("model", "alphas"),
    [(sb.Logistic(lam=0.6, rho=1.3, r=0.7), (400, 800)), (sb.Poisson(lam=0.8, rho=0.2, r=0.7), (200, 400))],
    ids=str,
)
def test_the_remainder_falls_at_the_next_order(model, alphas, text):
    quantity = model[text]
    (values,) = precision.solved_values(
        model.problem, [quantity.formula], grid_for([quantity], {"alpha": alphas}), None, use_series=False
    )
    order = 2 if text.startswith(("q", "m", "v")) else 3
    series = quantity.series(order + 2)
    for alpha, value in zip(alphas, values, strict=True):
        terms = [float(series.coefficient(k)) / alpha**k for k in range(order + 3)]
        assert value - sum(terms[:-2]) == pytest.approx(
            terms[-2], abs=2 * abs(terms[-1]) + 2e-3 * abs(terms[-2])
        )


def test_published_errors_of_the_logistic_methods():
    model = sb.Logistic(lam=1, rho=1)
    expected = {
        "var_pb - var_true": 10.1338,
        "var_jk - var_true": 5.0828,
        "bias2_pb": 1.0961,
        "var_rb - var_cond": -5.0669,
        "bias2_rb - bias2_cond": -476.056,
    }
    for text, coefficient in expected.items():
        assert float(model[text].rate().coefficient) == pytest.approx(coefficient, rel=5e-5)


def test_numbers_fall_back_on_the_series_where_they_cancel():
    error = sb.Logistic(lam=1, rho=1)["var_pb - var_true"]
    assert error.evaluate(alpha=1e9) == pytest.approx(
        float(error.series(3).removeO().subs(sb.alpha, 10**9)), rel=1e-9, abs=0
    )
    # At a moderate α, multiprecision quadrature checks the fallback.
    assert error.evaluate(alpha=3e4) == pytest.approx(
        float(error.evaluate(alpha=3e4, digits=12)), rel=1e-9, abs=0
    )


def test_a_zero_is_recognised():
    assert sb.check("var_cond - var_true = O(alpha^-3)", "logistic").verdict == "proved"
    assert sb.check("var_rb - var_cond = O(alpha^-3)", "poisson", lam="1/(2*rho)").verdict == "proved"


def test_a_coefficient_evaluates_to_any_precision():
    coefficient = sb.Logistic(rho=2).var_true.rate().coefficient
    with mpmath.workdps(50):
        assert (
            abs(mpmath.mpf(coefficient.evalf(50)) * sb.Logistic()["J1"].evaluate(rho=2, digits=45) - 1)
            < 1e-44
        )


@pytest.mark.parametrize(
    ("model", "text", "order", "message"),
    [
        ("logistic", "var_pb", 7, "from 0 to 6"),
        ("huber", "var_pb", 2, "try evaluate"),
        ("poisson", "test_error(rb)", 2, "not among the series"),
    ],
)
def test_refusals(model, text, order, message):
    with pytest.raises(sb.SymbootError, match=message):
        sb.Model(model)[text].series(order)
