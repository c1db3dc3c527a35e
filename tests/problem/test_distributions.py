"""Weights from scipy.stats."""

import math

import pytest
import sympy as sp
from scipy import integrate, stats

import symboot as sb


@pytest.mark.parametrize(
    ("frozen", "scheme"),
    [
        (stats.expon(), sb.BayesianBootstrap()),
        (stats.poisson(0.5), sb.MOutOfN(0.5)),
        (stats.binom(2, 0.5), sb.Weights({0: 0.25, 1: 0.5, 2: 0.25})),
        (stats.rv_discrete(values=([0.5, 1.5], [0.5, 0.5])), sb.Weights({0.5: 0.5, 1.5: 0.5})),
    ],
)
def test_a_known_law_has_its_numbers_and_series(frozen, scheme):
    for model, tolerance in ((sb.Ridge(), 1e-12), (sb.Logistic(), 1e-9), (sb.Ridge(loss="absolute"), 1e-7)):
        got, known = (model.variance(s).evaluate(alpha=2, lam=0.5) for s in (sb.Weights(frozen), scheme))
        assert got == pytest.approx(known, rel=tolerance)
    assert str(sb.Ridge().bias2(sb.Weights(frozen)).series(5)) == str(sb.Ridge().bias2(scheme).series(5))


@pytest.mark.skipif(not hasattr(stats, "Binomial"), reason="this SciPy has no such random variables")
def test_the_newer_interface_gives_the_same_laws():
    assert sb.Weights(stats.Binomial(n=2, p=0.5)) == sb.Weights({0: 0.25, 1: 0.5, 2: 0.25})
    pairs = [(stats.Uniform(a=0, b=2), stats.uniform(0, 2)), (stats.exp(stats.Normal()), stats.lognorm(1))]
    for newer, older in pairs:
        result = sb.Ridge(alpha=2, lam=1).variance(sb.Weights(newer)).simulate(d=60, trials=6, workers=1)
        assert result.theory == pytest.approx(
            sb.Ridge(alpha=2, lam=1).variance(sb.Weights(older)).evaluate(), rel=1e-11
        )
        assert abs(result.mean - result.theory) < 4 * result.stderr


@pytest.mark.parametrize(
    "frozen", [stats.beta(0.5, 0.5), stats.triang(0.3, 0, 2), stats.lognorm(1), stats.pareto(1.5)]
)
@pytest.mark.parametrize(("alpha", "lam"), [(0.5, 1e-4), (2, 0.5), (1e4, 1)])
def test_v_solves_its_equation(frozen, alpha, lam):
    v = sb.Ridge()[f"v({sb.Weights(frozen).named('drawn')})"].evaluate(alpha=alpha, lam=lam)

    def over_log_tail(s, quantile):
        return math.exp(s) / (1 + 1 / (quantile(math.exp(s)) * v))

    halves = [(frozen.ppf, 0.3), (frozen.isf, 0.7)]  # the triangle's peak is at its quantile 0.3
    mean = sum(
        integrate.quad(over_log_tail, -60, math.log(end), args=(quantile,), epsabs=0, epsrel=1e-13)[0]
        for quantile, end in halves
    )
    assert lam * v + alpha * mean == pytest.approx(1, abs=1e-12)


def test_a_series_stops_at_the_first_infinite_moment():
    variance = sb.Ridge(Delta=1).variance(sb.Weights(stats.pareto(2.5)))
    assert variance.series(1).expr.removeO() == sp.Rational(4, 5) / sb.alpha  # Var p/(E p)²
    with pytest.raises(sb.NoAnswerError, match=r"E\[p\^3\] is infinite"):
        variance.series(2)


def test_a_series_at_a_small_penalty_is_that_of_the_same_law():
    got, known = (
        sb.Ridge(alpha=3, Delta=1, rho=1).variance(scheme).series(0, limit="lam -> 0").expr.removeO()
        for scheme in (sb.Weights(stats.expon()), sb.BayesianBootstrap())
    )
    assert float(got) == pytest.approx(float(known), rel=1e-12)


def test_no_digits_are_given_that_floats_do_not_have():
    with pytest.raises(sb.InputError, match="at most 12"):
        sb.Ridge().variance(sb.Weights(stats.expon())).evaluate(alpha=2, lam=1, digits=20)


def test_simulation_draws_from_it():
    result = sb.Ridge().variance(sb.Weights(stats.geom(0.4))).simulate(alpha=2, lam=0.5, d=60, trials=10)
    assert abs(result.mean - result.theory) < 4 * result.stderr


def test_two_are_equal_only_if_they_are_the_same_law():
    flat, peaked = (sb.Weights(stats.rv_histogram((counts, [0, 1, 2]))) for counts in ([1, 1], [1, 2]))
    assert flat != peaked
    assert sb.Weights(stats.gamma(2)) == sb.Weights(stats.gamma(2)) != sb.Weights(stats.gamma(3))


@pytest.mark.parametrize(
    ("frozen", "message"),
    [
        (stats.norm(1), "negative"),
        (stats.halfcauchy(), "finite mean"),
        (stats.gamma, "each of its parameters"),
        (stats.gamma([1, 2]), "each of its parameters"),
        (stats.gamma(-1), "valid parameters"),
    ],
)
def test_what_is_no_law_of_weights_is_refused(frozen, message):
    with pytest.raises(sb.InputError, match=message):
        sb.Weights(frozen)
