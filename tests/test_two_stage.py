import contextlib
import copy
import functools
import pickle

import numpy as np
import pytest
import sympy as sp

import symboot as sb
from symboot.claims.box import Box
from symboot.engines.ladder import ladders
from symboot.language.region import Region
from symboot.problem import atoms
from symboot.problem.grid import Grid
from symboot.problem.schemes import FULL
from symboot.simulation.data import Experiment
from symboot.simulation.trial import Trial
from symboot.theory.means.quadrature import Level
from symboot.theory.second_fit import SecondFitMap

RESULTS = ("test_error", "m", "q", "q01")
RULES = {
    "weights": sb.TwoStage(sb.Logistic(), weight=lambda u, y: 4 / (1 + np.exp(y * u))),
    "selection": sb.TwoStage(sb.Logistic(), weight=lambda u, y: u > -0.3, breaks=[-0.3], initial=0.6),
    "labels": sb.TwoStage(sb.Logistic(), label=lambda u, y: np.tanh(u + y)),
    "loss": sb.TwoStage(sb.Ridge(), loss="log(cosh(y - z)) + (u - z)^2/2"),
    "counts": sb.TwoStage(sb.Poisson(rho=0.3), weight=lambda u, y: np.exp(-u), breaks=[]),
}


def distance(theory, simulated):
    """In standard errors."""
    return max(abs(theory[name] - simulated[name]) / simulated[f"{name}_stderr"] for name in RESULTS)


def test_reference_values(active_learning_row):
    results = sb.ActiveLearning().evaluate(baselines=False, **active_learning_row["at"])
    assert dict(results) == pytest.approx(active_learning_row["values"], rel=active_learning_row["rtol"])


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
@pytest.mark.parametrize("alpha", [0.7, pytest.param(3, marks=pytest.mark.slow)])
def test_a_rule_agrees_with_its_simulation(rule, alpha):
    assert (
        distance(rule.evaluate(alpha=alpha, lam=0.4), rule.simulate(alpha=alpha, lam=0.4, d=200, trials=20))
        < 4
    )


def test_simulation_needs_the_extra_term(monkeypatch):
    learning, at = sb.ActiveLearning(), {"alpha": 8, "lam": 0.1, "budget": 0.3, "initial": 0.15}
    simulated = learning.simulate(d=200, trials=30, **at)
    assert distance(learning.evaluate(**at), simulated) < 4
    move = SecondFitMap.move
    monkeypatch.setattr(SecondFitMap, "move", lambda self, second: move(self, second._replace(chi=0.0)))
    assert distance(learning.evaluate(**at), simulated) > 10


def test_the_baselines():
    learning, at = sb.ActiveLearning(), {"alpha": 10, "lam": 0.3, "budget": 0.5, "initial": 0.2}
    theory, held_out = learning.evaluate(**at), learning.simulate(d=150, trials=20, held_out=True, **at)
    assert abs(theory.test_error_held_out - held_out.test_error) < 4 * held_out.test_error_stderr
    assert theory.test_error_random == pytest.approx(
        sb.Sign().test_error.evaluate(alpha=5, lam=0.3), rel=1e-9
    )


@pytest.mark.parametrize(
    ("budget", "initial", "nearby"), [(0.4, 0.4, {"initial": 0.39999}), (1, 0.3, {"budget": 0.99999})]
)
def test_the_edges_are_a_single_fit_and_are_met_continuously(budget, initial, nearby):
    at = {"alpha": 5, "lam": 0.2, "budget": budget, "initial": initial, "baselines": False}
    edge, near = (sb.ActiveLearning().evaluate(**at | change) for change in ({}, nearby))
    assert edge.q == pytest.approx(sb.Sign().q_fr.evaluate(alpha=5 * budget, lam=0.2), rel=1e-9)
    assert dict(near) == pytest.approx(dict(edge), abs=2e-3)


@pytest.mark.slow
def test_an_expression_is_a_quantity_in_every_view():
    learning, at = sb.ActiveLearning(budget=0.3), {"alpha": 8, "lam": 0.1}
    gain, parts = learning["test_error_random - test_error"], learning.evaluate(initial=0.1, **at)
    assert gain == learning.test_error_random - learning.test_error
    assert gain.evaluate(initial=[0.1, 0.3], **at) == pytest.approx(
        [parts.test_error_random - parts.test_error, 0], rel=1e-5, abs=0
    )
    quantities = [gain, learning.test_error_held_out, learning["m/sqrt(q)"]]
    for result in sb.simulate(quantities, initial=0.1, d=150, trials=30, **at):
        assert abs(result.mean - result.theory) < 4 * result.stderr < abs(result.theory)
    best = learning.test_error.minimize(over="initial", **at)
    assert best.initial == pytest.approx(learning.best_initial(**at).initial, rel=1e-3)
    (line,) = gain.plot(initial=[0.1, 0.2], **at).get_lines()
    assert line.get_ydata()[0] == pytest.approx(parts.test_error_random - parts.test_error, rel=1e-5)


@pytest.mark.slow
def test_a_claim_keeps_initial_within_the_budget():
    learning = sb.ActiveLearning(alpha=8, lam=0.1, rho=1, noise=0)
    assert sb.check("test_error <= test_error_random", learning).verdict == "supported"
    assert sb.check("test_error > test_error_random", learning, budget=0.3, initial=0.1).verdict == "refuted"


def test_an_overlap_that_vanishes_has_a_value_but_no_sign():
    same = sb.TwoStage("logistic", alpha=2, lam=1, rho=1)
    blind = sb.TwoStage("logistic", label=lambda u, y: abs(y), alpha=2, lam=1)
    assert (same.evaluate().chi, blind.evaluate().q01, blind["m/sqrt(q)"].evaluate()) == (0, 0, 0)
    assert sb.check("chi == 0", same).verdict != "refuted"
    with pytest.raises(sb.NoAnswerError, match="could not be resolved"):
        same["1/chi"].evaluate()


def test_a_tiny_initial_tends_linearly_to_labelling_at_random():
    results = sb.ActiveLearning().evaluate(alpha=10, budget=0.3, lam=0.01, initial=[1e-4, 1e-5, 1e-9])
    assert results.test_error[2] == pytest.approx(results.test_error_random[2], rel=1e-6)
    for values in (results.test_error, results.chi):
        assert (values[0] - values[2]) / (values[1] - values[2]) == pytest.approx(10, rel=0.02)


def test_a_rules_initial_may_be_left_free():
    def weight(u, y):
        return abs(u)

    swept = sb.TwoStage("logistic", weight=weight, initial=None).m.evaluate(alpha=2, lam=1, initial=[0.5, 1])
    fixed = [sb.TwoStage("logistic", weight=weight, initial=x).m.evaluate(alpha=2, lam=1) for x in (0.5, 1)]
    assert swept == pytest.approx(fixed, rel=1e-6)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.chi.simulate(d=10), "cannot be simulated"),
        (lambda model: model["var(pb)"].simulate(d=10), "cannot be simulated"),
        (lambda model: model["var(pb)"].evaluate(), "not among"),
        (lambda model: model.m.evaluate(digits=20), "floats only"),
        (lambda model: model.m.expr, "closed forms"),
        (sb.TwoStage, "no third stage"),
    ],
)
def test_what_two_stages_lack_is_refused(ask, message):
    with pytest.raises(sb.UnsupportedError, match=message):
        ask(sb.TwoStage(sb.Ridge(alpha=2, lam=1)))


class Unknown(atoms.OfFit):
    head = "unknown"


@pytest.mark.parametrize("atom", [Unknown(FULL), atoms.OfTwoStages("unknown")], ids=str)
@pytest.mark.parametrize("model", [sb.Logistic(), sb.TwoStage("logistic")], ids=str)
def test_an_unknown_atom_is_not_taken_for_another(model, atom):
    point = dict.fromkeys(("alpha", "lam", "rho", "initial"), sp.S.One)
    (ladder,) = ladders(model.problem, Grid(point, {}), [0])
    trial = Trial(Experiment(model.problem, point, d=5), key=0)
    for value_of in (ladder.solution(Level(20)).estimate, trial.value):
        with pytest.raises(sb.UnsupportedError, match="unknown"):
            value_of(atom)


def test_symbols_are_equal_just_when_their_atoms_are():
    one, other = (atoms.Variance(sb.PoissonMix(t)) for t in (sb.t, sp.Symbol("t", positive=True)))
    assert str(one) == str(other)
    assert one.symbol != other.symbol
    assert one.symbol + other.symbol == other.symbol + atoms.Placeholder(one)
    assert pickle.loads(pickle.dumps(one.symbol - other.symbol)) == one.symbol - other.symbol


def test_the_best_initial_beats_its_neighbours():
    at = {"alpha": 6, "lam": 0.5, "budget": 0.4, "baselines": False}
    best = sb.ActiveLearning().best_initial(**at)
    assert np.all(
        sb.ActiveLearning().evaluate(initial=best.initial * np.array([0.98, 1.02]), **at).test_error
        > best.test_error
    )


@pytest.mark.parametrize(
    ("budget", "initial", "message"),
    [(0.2, 0.3, "exceeds"), (1.5, 0.3, "budget must be"), (0.5, 0, "initial must be")],
)
def test_impossible_shares(budget, initial, message):
    with pytest.raises(sb.InputError, match=message):
        sb.ActiveLearning().evaluate(alpha=2, lam=1, budget=budget, initial=initial)


@pytest.mark.parametrize(
    ("weight", "message"),
    [
        (lambda u, y: abs(u) < 0.5, "breaks"),
        (lambda u, y: u, "negative"),
        (lambda u, y: 1 if u > 0 else 2, "np.where"),
        (lambda u, y: 0, "weight zero"),
    ],
)
def test_a_faulty_rule_says_what_to_do(weight, message):
    with pytest.raises(sb.SymbootError, match=message):
        sb.TwoStage(sb.Logistic(), weight=weight).evaluate(alpha=3, lam=0.5)


def window(x, half_width=0.002):
    return abs(x - 0.5) < half_width


@pytest.mark.parametrize(
    ("model", "rules", "message"),
    [
        ("logistic", {"weight": lambda u, y: ~window(u)}, "weight rule .* u = 0.(498|502)"),
        ("logistic", {"weight": lambda u, y: ~window(u), "breaks": [0.498]}, "u = 0.502"),
        ("logistic", {"weight": lambda u, y: ~window(u, 1e-5)}, "u = 0.5"),
        ("logistic", {"weight": lambda u, y: 1 - np.exp(-(((u - 0.5) / 0.002) ** 2))}, "u = 0.5"),
        ("logistic", {"weight": lambda u, y: 1 + np.maximum(u - 0.7, 0)}, "u = 0.7"),
        ("logistic", {"unseen_weight": lambda u, y: ~window(u), "initial": 0.5}, "unseen_weight rule"),
        ("logistic", {"label": lambda u, y: np.where(window(u), -y, y)}, "label rule"),
        ("logistic", {"loss": "log(1 + exp(-y*z))*(1 + abs(u - 0.7))"}, "second loss .* u = 0.7"),
        ("poisson", {"weight": lambda u, y: ~(window(u) & (y == 3))}, "u = 0.(498|502)"),
        ("ridge", {"weight": lambda u, y: ~window(y)}, "y = 0.(498|502)"),
    ],
)
def test_an_unlisted_break_is_named(model, rules, message):
    with pytest.raises(sb.NoAnswerError, match=message):
        sb.TwoStage(model, **rules).evaluate(alpha=3, lam=0.5)


def test_a_break_that_no_sample_reaches_need_not_be_listed():
    second = sb.TwoStage(sb.Logistic(), weight=lambda u, y: u < 8).evaluate(alpha=3, lam=0.5)
    assert second.q == pytest.approx(sb.Logistic().q_fr.evaluate(alpha=3, lam=0.5), rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("power", range(4))
def test_a_faint_unlisted_break_is_refused_or_harmless(power):
    rng = np.random.default_rng(power)
    cases = [(1.124253439780598, 0.0104042, 0.9567197, 0.48686607)]  # two levels agree here by chance
    cases += [(rng.uniform(-2, 2), *10 ** rng.uniform([-5, -1, -1.5], [0, 2, 0.5])) for _ in range(25)]
    for place, height, alpha, lam in cases:

        def weight(u, y, place=place, height=height):
            return 1 + height * (u > place) * abs(u - place) ** power

        listed = sb.TwoStage("logistic", weight=weight, breaks=[place]).evaluate(alpha=alpha, lam=lam)
        with contextlib.suppress(sb.NoAnswerError):
            unlisted = sb.TwoStage("logistic", weight=weight).evaluate(alpha=alpha, lam=lam)
            assert [unlisted[x] for x in RESULTS] == pytest.approx([listed[x] for x in RESULTS], rel=1e-6)


def test_a_parameter_may_follow_the_initial_share_that_is_sought():
    at = {"alpha": 4, "budget": 0.5, "baselines": False}
    given, fixed = sb.ActiveLearning().best_initial(lam="initial", **at), sb.ActiveLearning(lam="initial")
    assert given.initial == fixed.best_initial(**at).initial
    for factor in (0.8, 1.2):
        assert fixed.evaluate(initial=factor * given.initial, **at).test_error > given.test_error


def test_a_two_stage_model_lacks_the_quantities_of_one_fit():
    assert not hasattr(sb.ActiveLearning(), "var_pb")


@pytest.mark.parametrize(
    ("fixed", "window"),
    [
        ({"budget": 0.3}, [(0.003, 0.3)]),
        ({"budget": 0.0101}, [(0.000101, 0.0101)]),
        ({"initial": 0.949}, [(0.949, 1)]),
        ({}, [(0.1, 1), (0.01, 1)]),
    ],
)
def test_a_condition_moves_a_typical_range(fixed, window):
    box = Box(Region(sb.ActiveLearning(alpha=8, lam=0.1, rho=1, noise=0, **fixed).q01, {}), 1e6, typical=True)
    assert np.column_stack([box.low, box.high]) == pytest.approx(np.array(window))


def test_a_claim_that_fails_at_a_small_initial_is_refuted():
    verdict = sb.check("q01 >= 2", sb.ActiveLearning(), rho=1, noise=0, alpha=8, lam=0.1, budget=0.3)
    assert verdict.verdict == "refuted"


def test_resamples_and_advice_are_refused():
    model = sb.ActiveLearning(alpha=8, lam=0.1, budget=0.3, initial=0.1)
    for ask in (
        model.evaluate,
        model.q.evaluate,
        model.q.fix,
        functools.partial(model.simulate, d=10),
        functools.partial(model.q.simulate, d=10),
        functools.partial(sb.check, "q > 0", model),
    ):
        with pytest.raises(sb.InputError, match="no resamples"):
            ask(resamples=5)
    with pytest.raises(sb.UnsupportedError, match="two-stage"):
        sb.advise(sb.ActiveLearning(), n=100, d=10, lam=1)


@pytest.mark.parametrize(
    ("labels", "first", "second", "alone"),
    [
        ("poisson", "poisson", "square", "square"),
        ("poisson", "square", "poisson", "poisson"),
        ("gaussian", "square", "(exp(z) + exp(-z))/2 - y*z", "(exp(z) + exp(-z))/2 - y*z"),
    ],
)
def test_the_second_loss_gives_the_link(labels, first, second, alone):
    at = {"alpha": 2, "lam": 1, "rho": 0.5}
    error = sb.TwoStage(sb.Model(labels=labels, loss=first), loss=second).test_error
    expected = sb.Model(labels=labels, loss=alone).test_error.evaluate(**at)
    assert error.evaluate(**at) == pytest.approx(expected, rel=1e-6)
    simulated = error.simulate(d=100, trials=30, workers=1, **at)
    assert abs(simulated.mean - expected) < 4 * simulated.stderr


@pytest.mark.parametrize(
    ("loss", "link"),
    [
        ("exp(-u)*(y - z)^2", sb.z),
        ("(1 + abs(u))*log(cosh(y - z))", sb.z),
        ("exp(z) - y*z + (u - z)^2", sp.exp(sb.z)),
    ],
)
def test_a_link_that_depends_on_u_gives_way_to_the_first(loss, link):
    assert sb.TwoStage(sb.Poisson(), loss=loss).problem.predicting_loss.mean == link


def test_equal_rules_make_equal_models():
    weight = functools.partial(np.hypot)  # which is unequal to its copies, as a lambda sent by value is
    rules = {"weight": weight, "loss": "(y - z)^2 + (u - z)^2", "breaks": [0, 1]}
    model = sb.TwoStage("ridge", **rules)
    for same in (sb.TwoStage("ridge", **rules), copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert len({model, same}) == 1
        assert str(model.q - same.m) == str(model["q - m"])
    for change in ({"weight": lambda u, y: 1}, {"loss": None}, {"breaks": [0]}, {"held_out": True}):
        assert model != sb.TwoStage("ridge", **rules | change)


def test_a_rule_that_has_changed_is_not_answered_from_memory():
    def weight(u, y):
        return scale

    for scale in (1, 2):
        expected = sb.Ridge().q_fr.evaluate(alpha=2, lam=1 / scale)
        assert sb.TwoStage("ridge", weight=weight).q.evaluate(alpha=2, lam=1) == pytest.approx(expected)


def test_a_copy_is_evaluated_with_its_own_rule():
    weight = functools.partial(lambda u, y, scale: scale, scale=1)
    model = sb.TwoStage("ridge", weight=weight, alpha=2, lam=1)
    for scale in (1, 2):  # as a worker sees a model that is sent twice
        weight.keywords["scale"] = scale
        expected = sb.Ridge().q_fr.evaluate(alpha=2, lam=1 / scale)
        assert copy.deepcopy(model).q.evaluate() == pytest.approx(expected)


def test_a_name_is_not_suggested_for_itself():
    with pytest.raises(sb.InputError, match="unknown name 'm'; `symboot list`"):
        sb.Ridge()["m"]


def test_a_rule_on_ridge_sees_the_prediction_and_not_only_the_residual():
    model = sb.TwoStage("ridge", weight=lambda u, y: 1.0 * (abs(u) < 1), breaks=[-1, 1], alpha=5, lam=0.5)
    result = model.m.simulate(d=100, trials=30, workers=1)
    assert abs(result.mean - result.theory) < 4 * result.stderr < 0.05
