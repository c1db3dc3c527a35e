"""A law of labels that symboot does not have, added in the three places that a law touches."""

import math
from typing import ClassVar

import numpy as np
import pytest
import sympy as sp

import symboot as sb
from symboot.problem.labels import LABELS, Labels, LogisticLabels, Support, y, z
from symboot.problem.parameters import Domain, Parameter
from symboot.simulation.laws import SAMPLERS, Sampler
from symboot.theory.means.laws import LAWS, AdditiveLaw, BinaryLaw, Law, LogisticLaw, SignLaw

AT = {"alpha": 2, "lam": 0.5}


class FlippedLabels(Labels):
    """Logistic labels, of which a share `flip` of the positive ones turn negative."""

    name = "flipped"
    support = Support.SIGNS
    domains: ClassVar = {Parameter("flip", nonnegative=True): Domain(0, 1, includes_low=True)}


class FlippedLaw(BinaryLaw):
    step_width, teacher_rule = LogisticLaw.step_width, LogisticLaw.teacher_rule

    def chance(self, y, z):
        positive = (1 - self.setting.values["flip"]) / (1 + np.exp(-z))
        return (1 - y) / 2 + y * positive


def draw_flipped(z, values, rng):
    positive = (z + rng.logistic(size=z.shape) > 0) & (rng.random(z.shape) >= values["flip"])
    return np.where(positive, 1.0, -1.0)


class ProbitLabels(Labels):
    name = "probit"
    support = Support.SIGNS
    symmetric = True
    likelihood = -sp.log(sp.erfc(-y * z / sp.sqrt(2)) / 2)


class ProbitLaw(BinaryLaw):
    def chance(self, y, z):
        return self.arithmetic.normal_tail(-y * z)

    def step_width(self):
        return 1.5


def draw_probit(z, values, rng):
    return np.sign(z + rng.standard_normal(z.shape))


@pytest.fixture
def register(monkeypatch):
    def add(labels, law=None, draw=None):
        monkeypatch.setitem(LABELS, labels.name, labels())
        if law:
            monkeypatch.setitem(LAWS, labels, law)
        if draw:
            monkeypatch.setitem(SAMPLERS, labels, Sampler(draw))
        return labels.name

    return add


def test_a_new_law_agrees_with_its_simulation(register):
    model = sb.Logistic(labels=register(FlippedLabels, FlippedLaw, draw_flipped), rho=4)
    quantities = [model[name] for name in ("m_fr", "var_true", "bias2_cond", "var_pb", "test_error")]
    at = AT | {"flip": 0.4, "workers": 1}
    small, large = (sb.simulate(quantities, d=d, trials=40, **at) for d in (40, 80))
    for at_half, result in zip(small, large, strict=True):
        stderr = math.hypot(2 * result.stderr, at_half.stderr)
        assert abs(2 * result.mean - at_half.mean - result.theory) < 4 * stderr < 0.3 * result.theory
    assert large[0].theory < 0.7 * sb.Logistic(rho=4).m_fr.evaluate(**AT)


def test_a_new_law_follows_its_own_parameter(register):
    model = sb.Logistic(labels=register(FlippedLabels, FlippedLaw))
    flipped, clean = (model.m_fr.evaluate(flip=flip, **AT) for flip in (0.5, 0))
    assert clean == pytest.approx(sb.Logistic().m_fr.evaluate(**AT), rel=1e-9)
    assert flipped < 0.6 * clean


def test_a_new_law_with_its_likelihood_has_the_residual_bootstrap(register):
    loss = "-log((1 + erf(y*z/sqrt(2)))/2)"
    model = sb.Logistic(labels=register(ProbitLabels, ProbitLaw, draw_probit), loss=loss)
    same = sb.Sign(noise=1, loss=loss)
    assert model.var_true.evaluate(**AT) == pytest.approx(same.var_true.evaluate(**AT), rel=1e-9)
    result = model.var_rb.simulate(d=60, trials=12, resamples=8, workers=1, alpha=2, lam=2)
    assert abs(result.mean - result.theory) < 4 * result.stderr < 0.2 * result.theory
    with pytest.raises(sb.UnsupportedError):
        model.var_true.series(1)
    with pytest.raises(sb.UnsupportedError):
        same.var_rb.evaluate(**AT)


class RenamedLabels(LogisticLabels):
    name = "renamed"


class NoisyLabels(Labels):
    name = "noisy"
    additive = True


class Stepless(BinaryLaw):
    chance = SignLaw.chance


class Chanceless(BinaryLaw):
    step_width = LogisticLaw.step_width


class Tableless(Law):
    step_width = LogisticLaw.step_width


@pytest.mark.parametrize(
    ("labels", "law", "name", "piece"),
    [
        (ProbitLabels, None, "var_true", "theory"),
        (ProbitLabels, None, "var_bayes", "theory"),
        (RenamedLabels, None, "var_true", "theory"),
        (ProbitLabels, ProbitLaw, "var_bayes", "Fisher information"),
        (ProbitLabels, Stepless, "var_true", "rule of quadrature"),
        (ProbitLabels, Chanceless, "var_true", "probabilities"),
        (ProbitLabels, Tableless, "test_error", "table of outcomes"),
        (NoisyLabels, AdditiveLaw, "var_true", "mixture of Gaussians"),
    ],
)
def test_a_missing_piece_of_theory_is_named(register, labels, law, name, piece):
    with pytest.raises(sb.UnsupportedError, match=f"{labels.name} labels have no {piece}.*means/laws.py"):
        sb.Ridge(labels=register(labels, law))[name].evaluate(**AT)


@pytest.mark.parametrize(
    ("draw", "name", "message"),
    [
        (None, "var_true", "probit labels have no sampler"),
        (draw_probit, "var_bayes", "posterior.*not probit"),
    ],
)
def test_a_missing_piece_of_simulation_is_named(register, draw, name, message):
    model = sb.Logistic(labels=register(ProbitLabels, ProbitLaw, draw))
    with pytest.raises(sb.UnsupportedError, match=message):
        model[name].simulate(d=10, trials=2, **AT)


def test_every_declared_law_has_its_theory_and_its_sampler():
    assert set(map(type, LABELS.values())) == set(LAWS) == set(SAMPLERS)
