"""Derivatives, values elsewhere, optima, roots and bagging, in every view."""

import pickle
import random
import warnings

import mpmath
import numpy as np
import pytest
import sympy as sp
from matplotlib.figure import Figure

import symboot as sb

ridge, logistic = sb.Ridge(), sb.Logistic()
TWICE_SQUARE = sb.Ridge(loss=(sb.y - sb.z) ** 2)  # ridge at half the penalty, by the engine of other losses
CROSSING = "root(var_pb - var_true, lam)"
ATOMS = (
    "var_true bias2_true var_ss bias2_jk var_pb bias2_pb var_rb bias2_rb_paper var_bayes train_error".split()
)
ATOMS += [
    "var(poisson_mix(r), 7)",
    "q(m_of_n(3*r))",
    "var(weights(0: r, 2: 1 - r))",
    "test_error(bayesian, 3)",
]


def exact_point(rng):
    point = {name: sp.Rational(rng.randint(5, 400), 83) for name in ("alpha", "lam", "Delta", "rho")}
    return point | {"r": sp.Rational(rng.randint(5, 80), 83)}


def by_differences(quantity, name, point, order):
    def value(x):
        return quantity.evaluate(
            digits=mpmath.mp.dps, **point | {name: sp.Rational(sp.Float(x, mpmath.mp.dps))}
        )

    with mpmath.workdps(20):
        return float(mpmath.diff(value, mpmath.mpf(point[name].p) / point[name].q, order))


@pytest.mark.parametrize("text", ATOMS)
def test_ridge_derivatives_are_those_of_the_values(text):
    rng, quantity = random.Random(text), ridge[text]
    for parameter in quantity.parameters:
        point, order = exact_point(rng), rng.choice([1, 1, 2])
        wanted = by_differences(quantity, parameter.name, point, order)
        assert quantity.diff(parameter, order).evaluate(**point) == pytest.approx(
            wanted, rel=1e-12, abs=1e-30
        )


def test_high_derivatives_agree_in_every_view():
    fifth = ridge["diff(var_true, alpha, 5)"]
    assert fifth.evaluate(alpha=3, lam=0) == pytest.approx(-120 / 2**6, rel=1e-12)
    assert fifth.series(7, lam=0).terms == {6: -120 * sb.Delta, 7: -720 * sb.Delta}
    third, point = ridge["diff(diff(var_pb, lam, 2), alpha)"], {"alpha": 2, "lam": 1, "Delta": 1, "rho": 1}
    assert float(third.fix(**point).expr) == pytest.approx(third.evaluate(**point), rel=1e-12)
    assert ridge["diff(var_true, Delta, 3)"].evaluate(alpha=2, lam=1) == 0


@pytest.mark.parametrize("name", ["alpha", "lam", "t"])
def test_sympy_differentiates_the_closed_form(name):
    quantity = ridge["var(poisson_mix(t)) + var_pb"]
    point = {
        sb.alpha: sp.Rational(3, 2),
        sb.lam: sp.Rational(1, 3),
        sb.t: sp.Rational(2, 5),
        sb.Delta: 1,
        sb.rho: 2,
    }
    found = sp.diff(quantity.expr, getattr(sb, name)).subs(point).evalf()
    wanted = by_differences(quantity, name, {x.name: sp.S(value) for x, value in point.items()}, 1)
    assert float(found) == pytest.approx(wanted, rel=1e-12)


@pytest.mark.parametrize("alpha", ["1/2", "4/3", "3"])
def test_a_derivative_at_no_penalty_is_a_limit(alpha):
    slope = ridge["diff(var_pb, lam)"].fix(alpha=alpha, Delta=1, rho=2)
    near = slope.evaluate(lam=1e-14)
    assert slope.evaluate(lam=0) == pytest.approx(near, rel=1e-9)
    assert float(slope.fix(lam=0).expr) == pytest.approx(near, rel=1e-9)


@pytest.mark.parametrize(
    ("text", "at"),
    [
        ("diff(var_true, alpha)", {"lam": 0}),
        ("diff(var_true, lam)", {"lam": 0}),
        ("diff(var_pb, lam)", {"lam": 1e-7}),
        ("diff(var_ss, r)", {"lam": 0.6, "r": 1}),
        ("diff(var(pb, 5)/var_true, rho)", {"lam": 0.6}),
        pytest.param(
            "diff(diff(test_error(ss, 4), r), alpha)", {"lam": 0.6, "r": 0.4}, marks=pytest.mark.slow
        ),
        ("diff(bias2_jk, Delta)", {"lam": 0.6}),
        ("diff(test_error, lam, 3)", {"lam": 0.6}),
        ("at(var_true, alpha=2*alpha) - var_true", {"lam": 0.6}),
    ],
)
def test_other_losses_reach_seven_digits(text, at):
    order = ridge[text].formula.atoms(sp.Symbol).pop().atom
    halvings = getattr(order, "variables", ()).count(sb.lam) if text.count("lam") else 0
    wanted = ridge[text].evaluate(alpha=3.3, **at | {"lam": at["lam"] / 2}) / 2**halvings
    assert TWICE_SQUARE[text].evaluate(alpha=3.3, **at) == pytest.approx(wanted, rel=1e-7)


@pytest.mark.mostly_slow
@pytest.mark.parametrize("model", [logistic, sb.Poisson()])
@pytest.mark.parametrize(
    "text", ["diff(var_pb, rho)", "diff(bias2_true, lam)", "at(diff(var_true, alpha), lam=2*lam)"]
)
def test_smooth_series_of_derivatives_match_the_numbers(model, text):
    quantity = model[text].fix(lam="2/3", rho="4/5")
    series = quantity.series(4).removeO().subs(sb.alpha, 5000)
    assert float(series) == pytest.approx(quantity.evaluate(alpha=5000), rel=1e-5)


def test_values_are_set_last():
    with pytest.raises(sb.InputError, match="set last"):
        sb.Ridge(lam="kappa*alpha").var_true.diff("kappa")
    assert ridge.test_error.minimize("kappa", lam="kappa*alpha", alpha=4).kappa == pytest.approx(1 / 4)
    assert sb.Ridge(lam=1).var_true.diff("lam").evaluate(alpha=2) == ridge["diff(var_true, lam)"].evaluate(
        alpha=2, lam=1
    )
    along, partial = ridge["diff(at(v_fr, lam=alpha), alpha)"], ridge["diff(v_fr, alpha) + diff(v_fr, lam)"]
    assert along.evaluate(alpha=2) == pytest.approx(partial.evaluate(alpha=2, lam="alpha"))
    assert ridge["at(lam*v_fr, lam=0)"].evaluate(alpha=0.25) == pytest.approx(0.75)
    assert ridge["at(lam*v_fr, lam=Delta/rho)"].evaluate(alpha=0.25, Delta=0) == pytest.approx(0.75)
    assert ridge["at(bias2_ss/bias2_true, lam=0, alpha=9)"].evaluate(r=0.5) == pytest.approx(
        ridge["bias2_ss/bias2_true"].evaluate(alpha=9, lam=1e-12, r=0.5)
    )
    # The lam that Delta is given is not the one that is searched.
    assert ridge["at(argmin(test_error, lam), Delta=lam)"].evaluate(alpha=2, lam=7) == pytest.approx(7)
    assert ridge["at(at(var_true, lam=alpha), alpha=2)"] == ridge.var_true.at(alpha=2, lam=2)


@pytest.mark.slow
def test_optima_have_all_their_digits_and_nest():
    best = ridge.test_error.argmin("lam")
    with mpmath.workdps(50):
        assert abs(best.evaluate(alpha=2, Delta="1/3", digits=45) * 3 - 1) < 1e-44
    assert (best - sb.Delta / sb.rho).evaluate(alpha=0.7, Delta=0.3, rho=1.9) == 0
    assert best.diff("rho").evaluate(alpha=2, Delta=3, rho=2) == pytest.approx(-3 / 4)
    assert ridge.test_error.at(lam=best).evaluate(alpha=2) == pytest.approx(2**0.5)
    assert ridge["root(min(test_error, lam) - sqrt(2), alpha)"].evaluate() == pytest.approx(2, rel=1e-9)
    assert best.expr == sb.Delta / sb.rho
    assert pickle.loads(pickle.dumps(best)) == best
    assert TWICE_SQUARE["diff(min(test_error, lam), alpha)"].evaluate(alpha=2) == pytest.approx(
        ridge["diff(var_bayes, alpha)"].evaluate(alpha=2), rel=1e-6
    )


@pytest.mark.parametrize(
    ("text", "at", "message"),
    [
        (CROSSING, {"alpha": 1000, "rho": 25}, r"3 roots, at lam = 0\.754\d+, 150\.58\d+, 252\.5"),
        (CROSSING, {"alpha": 1e5, "rho": 24.02}, "3 roots"),  # two of them between points of the scan
        (CROSSING, {"alpha": 1e8, "rho": 25}, "3 roots"),
        ("argmin(var_cond, lam)", {"alpha": 2, "Delta": 0}, "too flat"),
        ("root(var_true, lam)", {"alpha": 2}, "no root"),
        ("root(1/(var_true - 1/5), lam)", {"alpha": 2}, "jumps across zero"),
        ("root(at(bias2_true, lam=0), alpha)", {}, "zero for every alpha from 1 to"),
        pytest.param(
            "argmax(var_pb - var_true, lam, 1, inf)", {"alpha": 100}, "keeps rising", marks=pytest.mark.slow
        ),
        pytest.param(
            "argmin(abs(var_pb - var_true), lam)",
            {"alpha": 1000, "rho": 25},
            "at each of",
            marks=pytest.mark.slow,
        ),
        ("diff(argmin(abs(var_true - 1/5) + lam/100, lam), alpha)", {"alpha": 2}, "kink"),
        ("diff(argmin(test_error(ss), r), lam)", {"alpha": 2, "lam": 3}, "at an end"),
        ("root(lam - 1.05 + abs(lam - 1.05)/(lam - 1.05)/10^5, lam)", {}, "jumps across zero"),
        ("diff(abs(lam - 1), lam)", {"lam": 1}, "no value"),
    ],
)
def test_what_is_not_one_number_says_so(text, at, message):
    with pytest.raises(sb.NoAnswerError, match=message):
        ridge[text].evaluate(**at)


def test_an_optimum_at_an_end_is_said(cli):
    with pytest.warns(UserWarning, match="at an end of its range, lam = 0") as caught:
        assert ridge.bias2_true.argmin().evaluate(alpha=2) == 0
    assert caught[0].filename == __file__
    assert "at an end" in str(ridge["argmin(test_error, lam, 1, 2)"].series(1, Delta=3, rho=1))
    assert "at an end" in cli("eval", "min(bias2_true, lam)", "--set", "alpha=2").err


@pytest.mark.parametrize(
    "text",
    "diff(var_true); diff(var_true, lamb); diff(var_true, var_pb); diff(var_true, lam, 0); diff(var_true, lam, 1/2);"
    "diff(var_true, lam, 99); at(var_true, lam); at(var_true, lam=-1); at(var_ss, r=2); at(var_true, lam=1, lam=2);"
    "at(var(poisson_mix(t)), t=2); at(var(ss, 5), r=1); min(var_true, r); min(var_true, var_pb);"
    "root(var_true, lam, 1); root(var_true, lam, 2, 1);"
    "argmin(var_ss, r, 0, 2); test_error(bp); test_error(pb, 0)".split(";"),
)
def test_bad_input_is_refused(text):
    with pytest.raises(sb.InputError):
        ridge[text]


SEARCHES = [
    (CROSSING, {"rho": "7/2"}),
    ("root(var_pb - var_true, lam, alpha/5, alpha)", {"rho": 40}),
    ("root(var_rb - var_cond, lam)", {"rho": "7/2"}),
    ("argmax(bias2_jk, lam)", {"rho": 2}),
    ("min(test_error(pb, 3), lam)", {"rho": 2}),
    ("at(var_jk, lam=argmin(test_error(ss, 2), lam))", {"rho": 2, "r": "1/3"}),
    ("argmin(at(test_error(ss), lam=0), r, 0, 1/alpha)", {"rho": 2}),
    ("root(var_ss - 3*var_true, r, 1/10, 1)", {"rho": 2, "lam": "1/4"}),
    ("diff(argmin(test_error(pb), lam), alpha)", {"rho": 2}),
]


@pytest.mark.mostly_slow
@pytest.mark.parametrize(("text", "fixed"), SEARCHES)
def test_the_series_of_a_search_is_that_of_its_numbers(text, fixed):
    quantity, size = ridge[text].fix(Delta="5/7", **fixed), sp.Integer(10**7)
    series, value = quantity.series(3), quantity.evaluate(alpha=size, digits=45)
    assert not series.provisos
    assert (
        abs(series.removeO().subs(sb.alpha, size).evalf(50) - sp.Float(value, 45))
        < 1e5 * size**-series.remainder
    )


def test_a_series_says_where_there_are_more_roots(cli):
    series = ridge[CROSSING].series(1)
    assert series.terms[0] == sp.Rational(3, 4)
    assert "lam of order alpha if rho - 24*Delta > 0" in str(series)
    assert "24*Delta" in cli("series", CROSSING, "--format", "latex").err
    assert not ridge[CROSSING].series(1, over={"rho/Delta": [0, 23]}).provisos
    with pytest.raises(sb.NoAnswerError, match=r"3 roots.*3/4.*alpha/4.*2\*alpha/13"):
        ridge[CROSSING].series(1, Delta=1, rho=25)
    with pytest.raises(sb.NoAnswerError, match="2 roots"):
        ridge["root((lam - 1)*(lam - alpha^7), lam)"].series(1)
    assert "could not be searched" in str(logistic["argmin(var_true + bias2_true, lam)"].rate(rho=1))


@pytest.mark.parametrize(
    ("claim", "options", "verdict"),
    [
        ("argmin(test_error, lam) == Delta/rho", {}, "proved"),
        ("argmin(test_error, lam) == Delta/rho", {"lam": 5, "Delta": 0}, "proved"),
        ("argmax(var_cond, alpha) == 1 + lam", {}, "proved"),
        ("min(lam - 2, lam, 1, 3) == -1", {}, "proved"),
        ("min(at(test_error(ss), lam=0), r) == min(test_error, lam)", {}, "proved"),
        ("diff(min(test_error, lam), alpha) <= 0", {}, "proved"),
        ("at(bias2_true, alpha=2*alpha) <= bias2_true", {}, "proved"),
        ("test_error(pb) <= test_error(pb, 10)", {}, "proved"),
        (
            f"{CROSSING} = 3/4 + (9*rho/(32*Delta) - 3)/alpha + O(1/alpha^2)",
            {"over": {"rho/Delta": [0, 20]}},
            "proved",
        ),
        (f"{CROSSING} -> 3/4", {}, "undecided"),
        (f"{CROSSING} -> 2/3", {"rho": 1, "Delta": 1}, "refuted"),
        ("argmin(test_error, lam) == Delta/rho", {"over": {"lam": [1, 2]}}, "proved"),
        pytest.param("argmin(test_error, lam, 1, 2) == Delta/rho", {}, "refuted", marks=pytest.mark.slow),
        pytest.param("argmax(test_error, lam) == Delta/rho", {}, "refuted", marks=pytest.mark.slow),
        pytest.param(
            "argmin(test_error(pb), lam) == Delta/rho",
            {"Delta": 1, "rho": 2},
            "refuted",
            marks=pytest.mark.slow,
        ),
        ("min(at(test_error(ss), lam=0), r) == test_error", {}, "refuted"),
        ("at(var_pb, lam=0) <= var_true", {"over": {"alpha": [2, "inf"]}}, "refuted"),
        ("at(var_true, lam=2*lam) <= var_true", {}, "refuted"),
        ("diff(var_true, lam) == diff(q_fr - q12_fr, lam)", {"model": "logistic"}, "proved"),
        ("diff(var_true, alpha) ~ -1/(J1*alpha^2)", {"model": "logistic"}, "proved"),
    ],
)
def test_claims(claim, options, verdict):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert sb.check(claim, **options).verdict == verdict


@pytest.mark.parametrize(
    ("claim", "options"),
    [
        ("diff(argmin(test_error, lam, 0, 1), Delta) > 0", {"over": {"Delta": [2, 3]}, "rho": 1, "alpha": 2}),
        ("diff(argmin(test_error, lam, 0, 1), Delta) -> 1", {"Delta": 3, "rho": 1}),
        pytest.param(
            "diff(min(-at(v_fr, lam=lam - Delta), lam), Delta) < 0",
            {"alpha": 2, "Delta": 3, "rho": 1},
            marks=pytest.mark.slow,
        ),
        ("diff(root(lam + Delta + 1, lam), Delta) == -1", {}),
        ("diff(min(Delta - lam, lam), Delta) == 1", {}),
        ("root(test_error, lam) + 1 == 1 + root(test_error, lam)", {}),
        ("(test_error - at(test_error, lam=0))/lam == 0", {"lam": 0, "alpha": 2}),
        ("root((lam - 1)*(1 - (alpha - 1)^3*lam*v_fr^6), lam) -> 1 as alpha -> 1+", {}),
        ("argmin(bias2_true, lam, sqrt(5), 10)^2 > 5", {}),
        ("argmin(bias2_true, lam, 1 + 10^-20, 2) == 1", {}),
        ("argmax(r, r, 1/2, 1 + Delta) -> 1 + Delta", {}),
        ("argmin(bias2_true, lam, Delta - 1, Delta) -> Delta - 1", {}),
        ("argmin(lam*Delta, lam, Delta, 1) == Delta", {}),
        ("at(train_error, lam=Delta - rho) > 0", {"over": {"Delta/rho": [1, 2]}}),
    ],
)
def test_false_claims_at_the_edges_of_a_search_do_not_pass(claim, options):
    assert not sb.check(claim, **options).holds


def test_small_and_nested_limits_keep_their_digits():
    assert ridge["diff(test_error, lam, 3)"].evaluate(alpha=2, lam=1e-10) == pytest.approx(
        ridge["diff(test_error, lam, 3)"].fix(alpha=2, lam=0, Delta=1, rho=1).expr, rel=1e-7
    )
    assert ridge["(test_error - at(test_error, lam=0))/lam"].evaluate(alpha=2, lam=0) == pytest.approx(-4)


@pytest.mark.parametrize(
    ("model", "text"),
    [
        (ridge, "test_error(rb, 2) - test_error(pb) + at(test_error(true, 3), alpha=1)"),
        (logistic, "test_error(ss(1/3), 1) - test_error(ss(1/3))"),
        (sb.Poisson(rho=0.5), "test_error(rb)"),
        (sb.Huber(threshold=1, outliers=0.1, outlier_scale=3), "test_error(pb, 3)"),
    ],
)
def test_bagging_agrees_with_the_real_procedure(model, text):
    result = model[text].simulate(alpha=3, lam=0.3, d=60, trials=12)
    assert abs(result.mean - result.theory) < 4 * result.stderr < result.theory / 2


@pytest.mark.parametrize("scheme", ["true", "cond", "ss(1/3), 4", "jk", "pb, 1"])
def test_bagging_in_both_engines(scheme):
    text = f"test_error({scheme})"
    assert TWICE_SQUARE[text].evaluate(alpha=2, lam=1) == pytest.approx(
        ridge[text].evaluate(alpha=2, lam=0.5), rel=1e-9
    )


def test_points_without_an_answer_are_counted(cli):
    with pytest.warns(UserWarning, match="no answer at 2 of 3 points"):
        values = logistic.var_true.evaluate(alpha=[1, 2, 9], lam=0, errors="nan")
    assert np.isnan(values).tolist() == [True, True, False]
    sweep = ("eval", "log(var_pb - var_true)", "--sweep", "lam=0.1,2", "--set", "alpha=9")
    refused = cli(*sweep)
    assert (refused.status, "--errors nan" in refused.err) == (2, True)
    run = cli(*sweep, "--errors", "nan", "--format", "json")
    assert run.json()[1]["log(var_pb - var_true)"] is None
    assert "1 of 2" in run.err


@pytest.mark.parametrize("order", [1, -1])
def test_a_curve_for_each_listed_value(order):
    ranges = dict([("alpha", (0.1, 100)), ("lam", [0.01, 0.1, 1])][::order])
    ax = ridge.var_true.plot(ax=Figure().subplots(), **ranges)
    for line, lam in zip(ax.lines, ranges["lam"], strict=True):
        assert line.get_label() == rf"$\lambda = {lam}$"
        assert line.get_ydata() == pytest.approx(ridge.var_true.evaluate(alpha=line.get_xdata(), lam=lam))


def test_a_phase_diagram_has_its_contour_and_its_blanks(cli, tmp_path):
    ratio = ridge["var_pb/var_true"]
    ax = ratio.plot(alpha=(2, 100), lam=(0.01, 10), level=1, ax=Figure().subplots())
    alphas, lams = ax.collections[1].get_paths()[0].vertices.T
    assert ratio.evaluate(alpha=alphas, lam=lams) == pytest.approx(1, abs=1e-3)
    assert [text.get_text() for text in ax.texts] == ["1"]
    sweeps = ("--sweep", "alpha=1:10:13", "--sweep", "rho=0.5,1,2", "--set", "lam=0", "--model", "logistic")
    run = cli("eval", "var_true", *sweeps, "--plot", tmp_path / "phase.png", "--plot-level", 3)
    assert run.status == 0
    assert "no answer at" in run.err
    assert (tmp_path / "phase.png").stat().st_size
    with pytest.raises(sb.InputError, match="one quantity"):
        sb.plot([ridge.var_pb, ridge.var_true], alpha=(1, 2), lam=(1, 2))
