import dataclasses
import tracemalloc

import numpy as np
import pytest

import symboot as sb
from symboot.api.views import trials as simulated
from symboot.problem import atoms
from symboot.problem.names import QUANTITIES
from symboot.problem.schemes import FULL, Pair, Shared

RIDGE = sb.Ridge()
POINT = {"alpha": 2, "lam": 1}

# The limits d → ∞ from an independent brute-force implementation, at rho = 1 unless given, and r = 0.8.
REFERENCE = [
    (
        sb.Logistic(alpha=2, lam=1),
        "m_fr .252526 q_fr .242124 v_fr .715498 var_true .178355 bias2_true .558718 var_cond .160848"
        " bias2_cond .576225 var_rb_paper .182918 bias2_rb_paper .128093 var_pb .129216 bias2_pb .00161258"
        " var_ss .163576 bias2_ss .158441 var_bayes .736564 var_jk .185925 bias2_jk .144889 var_rb .179895"
        " bias2_rb .103325",
    ),
    (
        sb.Logistic(alpha=0.5, lam=1),
        "m_fr .0769849 q_fr .0744068 v_fr .911013 var_true .0684801 bias2_true .851957 var_cond .0582915"
        " bias2_cond .862146 var_rb_paper .0692244 bias2_rb_paper .0624698 var_pb .0423063"
        " bias2_pb .00109508 var_ss .0571308 bias2_ss .0668826 var_bayes .920334 var_jk .0695837"
        " bias2_jk .0653532 var_rb .0670513 bias2_rb .0435005",
    ),
    (
        sb.Logistic(alpha=2, lam=0.01),
        "m_fr 1.9972 q_fr 22.2107 v_fr 11.9184 var_true 18.2219 bias2_true .994402 var_cond 18.17"
        " bias2_cond 1.04624 var_rb_paper 7.23513 bias2_rb_paper 2.43651 var_pb 11.8854 bias2_pb 2.37119"
        " var_ss 34.8612 bias2_ss 20.599 var_jk 39.5623 bias2_jk 16.897",
    ),
    (
        sb.Poisson(alpha=3, lam=1, rho=0.25),
        "m_fr .174382 q_fr .306459 v_fr .289506 var_true .184823 bias2_true .0228726 var_cond .179516"
        " bias2_cond .0281796 var_pb .144799 bias2_pb .00494227 var_ss .235249 bias2_ss .0837312"
        " var_jk .229882 bias2_jk .0649053",
    ),
]


@pytest.fixture
def no_theory(monkeypatch):
    monkeypatch.setattr(
        simulated, "values_on", lambda each, grid, *_: np.full((len(each), grid.size), np.nan)
    )


def disagreements(quantities, expected=None, *, d, trials, precision=0.1, **options):
    """The quantities whose extrapolation in 1/d, from d and d/4, is four standard errors from the limit.

    `precision` bounds the median relative error, so that noise alone cannot pass.
    """
    large = sb.simulate(quantities, d=d, trials=trials, workers=1, **options)
    small = sb.simulate(quantities, d=d // 4, trials=trials, workers=1, **options)
    expected = np.array(expected or [result.theory for result in large])
    limits = np.array([(4 * a.mean - b.mean) / 3 for a, b in zip(large, small, strict=True)])
    errors = np.array([np.hypot(4 * a.stderr, b.stderr) / 3 for a, b in zip(large, small, strict=True)])
    assert np.mean(errors < precision * abs(expected)) > 0.5
    scores = (limits - expected) / errors
    return {str(q): score for q, score in zip(quantities, scores, strict=True) if not abs(score) < 4}


SIZES = [
    {"d": 80, "trials": 30},
    pytest.param({"d": 200, "trials": 150, "precision": 0.02}, marks=pytest.mark.slow),
]


@pytest.mark.parametrize("size", SIZES, ids=["quick", "fine"])
@pytest.mark.parametrize(
    "point",
    [
        {"alpha": 0.5, "lam": 0.1},
        {"alpha": 3, "lam": 0.7, "Delta": 1.3, "rho": 1.9},
        {"alpha": 2, "lam": 0.2, "covariates": "rademacher"},
    ],
    ids=str,
)
def test_every_named_ridge_quantity_matches_its_theory(point, size):
    varying = [
        RIDGE[name]
        for name, entry in QUANTITIES.items()
        if not isinstance(entry.atom, atoms.Intercept | atoms.LeastAlpha)
    ]
    assert not disagreements(varying, r=0.8, **point, **size)


@pytest.mark.parametrize("size", SIZES, ids=["quick", "fine"])
@pytest.mark.parametrize(
    ("model", "values"),
    [
        pytest.param(*case, id=str(case[0]), marks=[pytest.mark.slow] * bool(i))
        for i, case in enumerate(REFERENCE)
    ],
)
def test_logistic_and_poisson_match_an_independent_implementation(model, values, size, no_theory):
    words = values.split()
    assert not disagreements(
        [model[name] for name in words[::2]], list(map(float, words[1::2])), r=0.8, **size
    )


@pytest.mark.parametrize("alpha", [0.5, pytest.param(2.5, marks=pytest.mark.slow)])
def test_other_weights_pairs_and_centred_overlaps_match_their_theory(alpha):
    schemes = [sb.BayesianBootstrap(), sb.MOutOfN(0.5), sb.PoissonMix(0.7), sb.Weights({0: 0.25, 3: 0.75})]
    pb = sb.PairBootstrap()
    centred = [
        atoms.Shrinkage(pb.fit),
        atoms.S2(pb.fit),
        atoms.C(pb.pair),
        atoms.C(Pair(FULL, FULL, Shared.NOTHING)),
    ]
    quantities = [
        *(view(scheme) for scheme in schemes for view in (RIDGE.variance, RIDGE.bias2)),
        *(RIDGE.overlap(other, pb) for other in (sb.Subsampling(0.5), sb.FreshLabels())),
        *(sb.Quantity(RIDGE, atom.symbol) for atom in centred),
    ]
    assert not disagreements(quantities, alpha=alpha, lam=0.3, d=80, trials=30)


@pytest.mark.parametrize("alpha", [0.4, 4])
def test_ridgeless_fits_match_their_theory(alpha):
    names = ["var_true", "bias2_true", "var_cond", "var_pb", "bias2_pb", "var_jk", "var_ss", "test_error"]
    assert not disagreements([RIDGE[name] for name in names], alpha=alpha, lam=0, r=0.6, d=60, trials=30)


def test_the_real_residual_bootstrap_is_not_the_papers():
    real, paper = sb.simulate([RIDGE.bias2_rb, RIDGE.bias2_rb_paper], alpha=0.5, lam=0.01, d=200, trials=60)
    assert (real.theory, paper.theory) == pytest.approx((0.0021373989, 0.70433879))
    assert abs(real.mean - real.theory) < 3 * real.stderr < 0.2 * real.theory
    assert abs(paper.mean - paper.theory) < 3 * paper.stderr < 0.2 * paper.theory


def test_few_resamples_give_what_a_user_would_see():
    quantities = [RIDGE[name] for name in ("var_pb", "bias2_pb", "var_ss", "bias2_ss", "var_rb", "bias2_rb")]
    results = sb.simulate(quantities, resamples=3, r=0.5, d=100, trials=100, **POINT)
    for quantity, result in zip(quantities, results, strict=True):
        assert abs(result.mean - result.theory) < 3.5 * result.stderr
        assert abs(result.mean - quantity.evaluate(**POINT, r=0.5)) > 8 * result.stderr


def test_subsampling_ends_in_the_jackknife():
    at_one, jackknife = sb.simulate(
        [RIDGE["var_ss + bias2_ss"], RIDGE["var_jk + bias2_jk"]], r=1, d=10, **POINT
    )
    assert at_one.mean == jackknife.mean


@pytest.mark.parametrize(
    "model", [sb.Huber(threshold=1e3), sb.ElasticNet(l1=0), sb.Ridge(loss="(y-z)^2/2 + z^4/1e15")], ids=str
)
def test_limits_of_other_models_are_ridge(model, no_theory):
    text = "var_jk + bias2_jk + v_fr + train_error"
    result, ridge = (each[text].simulate(d=10, trials=3, **POINT) for each in (model, RIDGE))
    assert result.mean == pytest.approx(ridge.mean, rel=1e-6)


def test_the_test_error_of_sign_labels_is_the_angle_to_the_teacher(no_theory):
    model = sb.Sign(lam=0.5)
    error, cosine = sb.simulate([model.test_error, model["m_fr / sqrt(q_fr)"]], alpha=2, d=100, trials=20)
    assert error.mean == pytest.approx(np.arccos(cosine.mean) / np.pi, abs=0.003)


def test_standard_errors_match_the_scatter_over_seeds():
    quantities = [RIDGE[text] for text in ("q_fr", "q_fr - m_fr", "log(q_fr / m_fr^2)")]
    runs = [sb.simulate(quantities, d=20, trials=12, seed=seed, **POINT) for seed in range(60)]
    for results in zip(*runs, strict=True):
        quoted = np.mean([result.stderr**2 for result in results]) ** 0.5
        assert np.std([result.mean for result in results], ddof=1) == pytest.approx(quoted, rel=0.25)


def test_terms_that_cancel_in_each_trial_leave_no_error():
    result = RIDGE["q_pb - q12_pb - var_pb"].simulate(d=10, trials=5, **POINT)
    assert abs(result.mean) + result.stderr < 1e-14


def test_a_result_is_the_same_alone_in_company_and_in_a_sweep():
    options = {"d": 10, "trials": 4}
    alone = RIDGE.var_pb.simulate(**POINT, **options)
    _, swept = sb.simulate([RIDGE.var_rb, RIDGE.var_pb], alpha=[[1], [2]], lam=[0.5, 1, 2], **options)
    assert swept.mean.shape == swept.stderr.shape == swept.theory.shape == (2, 3)
    assert (swept.mean[1, 1], swept.stderr[1, 1]) == (alone.mean, alone.stderr)
    assert swept.theory[1, 1] == pytest.approx(alone.theory)


def test_theory_is_missing_only_where_there_is_none(monkeypatch):
    def only_above_one(quantities, grid, digits, errors):
        return [np.where(np.atleast_1d(grid.floats["alpha"]) < 1, np.nan, 7.0)]

    monkeypatch.setattr(simulated, "values_on", only_above_one)
    options = {"lam": 1, "d": 10, "trials": 2}
    assert RIDGE.q_fr.simulate(alpha=0.5, **options).theory is None
    np.testing.assert_equal(RIDGE.q_fr.simulate(alpha=[0.5, 2], **options).theory, [np.nan, 7])


@pytest.mark.parametrize("done", [0, 1, 3])
def test_ctrl_c_returns_the_trials_done(monkeypatch, done):
    complete, measure, calls = RIDGE.q_fr.simulate(d=10, trials=3, **POINT), simulated.measure, iter(range(9))

    def interrupted(*arguments):
        if next(calls) == done:
            raise KeyboardInterrupt
        return measure(*arguments)

    monkeypatch.setattr(simulated, "measure", interrupted)
    result = RIDGE.q_fr.simulate(d=10, trials=9, workers=1, **POINT)
    assert (result.trials, result.interrupted, complete.interrupted) == (done, True, False)
    assert (np.isnan(result.mean), np.isnan(result.stderr)) == (done < 1, done < 2)
    assert (result.mean == complete.mean) == (done == 3)
    assert f"interrupted after {done} trials" in repr(result)


def test_a_result_reads_well_and_is_frozen():
    result = simulated.Simulated(
        RIDGE.var_pb, 1.23456e-5, 2.04e-7, 1.25e-5, d=200, trials=40, interrupted=False
    )
    assert repr(result) == "var_pb = 1.235e-05 ± 2.0e-07  (theory 1.25e-05)  [ridge, d = 200, 40 trials]"
    assert r"1.235 \cdot 10^{-5} \pm 2.0 \cdot 10^{-7}" in result._repr_latex_()
    sweep = dataclasses.replace(result, mean=np.ones(2), stderr=np.array([0.1, 0.01]), theory=None)
    assert repr(sweep).splitlines()[1:] == ["  1.00 ± 0.10", "  1.000 ± 0.010"]
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.mean = 0


@pytest.mark.parametrize(
    "size", [{"d": 10**7, "alpha": 2}, {"d": 100, "alpha": 1e12}, {"d": 100, "alpha": 1e300}]
)
def test_a_size_past_memory_is_refused_before_any_allocation(size):
    tracemalloc.start()
    with pytest.raises(sb.InputError, match="GB of memory"):
        RIDGE.var_pb.simulate(lam=1, **size)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7


@pytest.mark.parametrize(
    ("quantity", "options", "message"),
    [
        (RIDGE.var_pb, {"d": 1}, "d must be a whole number"),
        (RIDGE.var_pb, {"d": 10.5}, "d must be a whole number"),
        (RIDGE.var_pb, {"trials": 1}, "trials must be"),
        (RIDGE.var_pb, {"seed": -1}, "seed must be"),
        (RIDGE.var_pb, {"workers": 0}, "workers must be"),
        (RIDGE.var_pb, {"resamples": 10**9}, "resamples must be"),
        (RIDGE.var_pb, {"covariates": "radermacher"}, "did you mean 'rademacher'"),
        (RIDGE.var_pb, {"alpha": 0.01}, "raise d or alpha"),
        (RIDGE.var_pb, {"alpha": np.ones(2000)}, "at most 1,000 points"),
        (RIDGE.var_ss, {"r": 0.999}, "keeps 20 of 20"),
        (RIDGE.var_ss, {"r": 1, "resamples": 5}, "jackknife"),
        (RIDGE.variance(sb.Weights(moments=[1, 2])), {}, "moments"),
        (RIDGE["alpha * lam"], {}, "evaluate it"),
        (RIDGE["log(m_fr - 5)"], {}, "no finite real value"),
        (RIDGE.v_fr, {"alpha": 0.5, "lam": 0}, "infinite"),
        (sb.Logistic().var_pb, {"lam": 0}, "separable"),
        ("var_pb", {}, "takes quantities"),
        ([RIDGE.var_pb, sb.Logistic().var_pb], {}, "two models"),
    ],
)
def test_what_has_no_answer_says_why(quantity, options, message):
    with pytest.raises(sb.SymbootError, match=message):
        sb.simulate(quantity, **POINT | {"d": 10, "trials": 3} | options)


@pytest.mark.parametrize(
    ("model", "text", "at"),
    [
        ("ridge", "var_pb/var_true", {"alpha": 4, "lam": 0, "Delta": 0}),
        ("ridge", "var_jk/var_cond", {"alpha": 1, "lam": 0, "Delta": 0}),
        ("ridge", "bias2_pb/bias2_jk", {"alpha": 4, "lam": 0, "Delta": 0}),
        ("ridge", "log(test_error)", {"alpha": 4, "lam": 0, "Delta": 0}),
        ("ridge", "1/(rho - m_fr)", {"alpha": 4, "lam": 0, "Delta": 0}),
        ("ridge", "log(var_cond)", {"alpha": 2, "lam": 1, "Delta": 0}),
        ("ridge", "var_true/var_rb", {"alpha": 0.5, "lam": 0}),
        ("ridge", "1/(q_rb - q12_rb)", {"alpha": 0.5, "lam": 0}),
        ("ridge", "log(train_error)", {"alpha": 0.5, "lam": 0}),
        ("sign", "log(var_cond)", {"alpha": 2, "lam": 1}),
    ],
)
def test_rounding_is_not_taken_for_a_number(model, text, at):
    with pytest.raises(sb.NoAnswerError, match="divides by zero"):
        sb.Model(model)[text].simulate(d=20, trials=5, **at)


def test_what_is_only_small_is_not_taken_for_rounding():
    def ratio(**at):
        return sb.Ridge()["var_pb/var_true"].simulate(alpha=4, d=20, trials=5, **at).mean

    assert ratio(lam=0, Delta=1e-20) == pytest.approx(ratio(lam=0, Delta=1), rel=1e-3)
    assert ratio(lam=1e-10, Delta=0) == pytest.approx(ratio(lam=1e-5, Delta=0), rel=1e-3)
    assert ratio(lam=1e18) == pytest.approx(ratio(lam=1e6), rel=1e-3)
