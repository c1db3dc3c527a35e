import math
import pickle

import mpmath
import numpy as np
import pytest
import sympy as sp

import symboot as sb
from symboot.algebra.moments import J
from symboot.problem import losses
from symboot.problem.names import QUANTITIES

LAWS = [
    sb.PairBootstrap(),
    sb.BayesianBootstrap(),
    sb.MOutOfN(2.5),
    sb.PoissonMix(0.3),
    sb.Subsampling(0.4),
    sb.Weights({0.5: 0.8, 3: 0.2}),
]


@pytest.mark.parametrize("scheme", LAWS, ids=str)
def test_a_law_has_the_same_moments_exactly_by_rule_and_by_sampling(scheme):
    law = scheme.fit.weights
    values, probabilities = (np.array(part, dtype=float) for part in law.rule(16))
    draws = law.sample(np.random.default_rng(0), 200_000)
    for k in (1, 2, 3):
        assert probabilities @ values**k == pytest.approx(float(law.moment(k)), rel=1e-13)
        assert abs(np.mean(draws**k) - float(law.moment(k))) < 4 * np.std(draws**k) / math.sqrt(len(draws))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sb.Weights([0, 2], [0.5, 0.4]), "sum to 1.*9/10"),
        (lambda: sb.Weights([-1, 2], [0.5, 0.5]), "a weight must be at least 0"),
        (lambda: sb.Weights([0, 2], [1]), "as many probabilities"),
        (lambda: sb.Weights({0: 1}), "positive value"),
        (lambda: sb.Weights(moments=[1, 0.5]), "no law"),
        (lambda: sb.Subsampling(1.2), r"in \(0, 1\]"),
        (lambda: sb.PoissonMix(float("nan")), "finite"),
        (lambda: sb.Ridge(loss="logistic"), "needs labels"),
        (lambda: sb.Ridge(loss="-(y - z)^2"), "not convex"),
        (lambda: sb.Ridge(loss="log(1 + (y - z)^2)"), "not convex"),
        (lambda: sb.Ridge(loss="abs(y - 2*z)"), "not smooth"),
        (lambda: sb.Ridge(loss="y*z"), "linear"),
        (lambda: sb.Ridge(loss="log(z)"), "not (defined|convex)"),
    ],
)
def test_a_malformed_part_says_why(build, message):
    with pytest.raises(sb.InputError, match=message):
        build()


@pytest.mark.parametrize("loss", losses.LOSSES.values(), ids=lambda loss: loss.name)
def test_a_loss_agrees_with_its_own_declarations(loss):
    for label in (1, -1):
        at = {sb.y: label, losses.threshold: sp.Rational(3, 2)}
        for k, declared in enumerate(loss.stable_derivatives, start=1):
            assert abs((declared - loss.expr.diff(sb.z, k)).subs(at).subs(sb.z, 0.7)) < 1e-14
        for (place, slope), beyond in zip(loss.corners, (-40, 40), strict=False):
            assert abs((loss.expr.diff(sb.z) - slope).subs(at).subs(sb.z, place.subs(at) + beyond)) < 1e-14


@pytest.mark.parametrize(("k", "rho"), [(1, 1), (3, "1/100"), (2, 25)])
def test_a_moment_to_forty_digits(k, rho):
    with mpmath.workdps(45):
        sd = mpmath.sqrt(mpmath.mpf(sp.Rational(rho)))
        expected = mpmath.quad(
            lambda x: mpmath.npdf(x) / (2 + 2 * mpmath.cosh(sd * x)) ** k, mpmath.linspace(-16, 16, 65)
        )
        assert abs(mpmath.mpf(J(k, sp.Rational(rho)).evalf(45)) / expected - 1) < 1e-40


@pytest.mark.parametrize("name", QUANTITIES)
def test_a_quantity_reads_back_from_its_name_and_from_a_pickle(name):
    quantity = sb.Ridge()[name]
    assert sb.Ridge()[str(quantity)] == quantity == pickle.loads(pickle.dumps(quantity))


def test_pythons_fractions_are_meant_exactly():
    assert sb.Weights({0: 1 / 3, 1: 1 / 3, 2: 1 / 3}).fit.weights.moment(1) == 1
    assert sb.Ridge().var_ss.evaluate(alpha=3, lam=0, r=1 / 3) == math.inf
