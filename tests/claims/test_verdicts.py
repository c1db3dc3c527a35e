import math
import re

import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import symboot as sb

VERDICTS = [
    ("var_pb - var_true ~ Δ(3−4λ)/α³", {}, "proved"),
    ("var_pb - var_true ~ Delta*(3 - 4*lam)/(rho*alpha^3)", {}, "refuted"),  # true at the numeric default
    ("var_pb - var_true = Theta(alpha^-3)", {}, "proved"),
    ("var_pb - var_true = Theta(alpha^-3)", {"lam": "3/4"}, "refuted"),
    ("var_pb - var_true = Theta(alpha^-2)", {}, "refuted"),
    ("var_pb - var_true = O(alpha^-2)", {}, "proved"),
    ("var_pb - var_true = o(alpha^-3)", {}, "refuted"),
    ("var_pb = var_true + o(alpha^-2)", {}, "proved"),
    ("var_jk = var_true + Theta(var_true^2)", {}, "proved"),
    ("var_ss/var_true -> 1/r", {}, "proved"),
    ("alpha*var_ss -> Delta", {}, "refuted"),
    ("1/bias2_pb -> inf", {}, "proved"),
    ("1/(var_pb - var_true) -> inf", {}, "refuted"),
    ("abs(var_pb - var_true) ~ Delta*(3 - 4*lam)/alpha^3", {"over": {"lam": [0, "3/4"]}}, "proved"),
    ("abs(var_pb - var_true) ~ Delta*(3 - 4*lam)/alpha^3", {"over": {"lam": [0, 0.7501]}}, "refuted"),
    ("abs(lam - 10^6)*var_true ~ (10^6 - lam)*Delta/alpha", {}, "refuted"),
    pytest.param(
        "abs(var_pb - var_true) + var_pb - var_true = Theta(alpha^-3)", {}, "refuted", marks=pytest.mark.slow
    ),
    ("var_true*(abs(lam^3 - 3*lam + 1.99) + lam^3 - 3*lam + 1.99) = Theta(1/alpha)", {}, "refuted"),
    ("sqrt(var_pb - var_true) = O(1/alpha)", {}, "undecided"),
    ("sqrt(var_pb - var_true) = O(1/alpha)", {"over": {"lam": [0, 0.7]}}, "proved"),
    (
        "var_jk <= var_true",
        {"model": "logistic", "lam": 1, "rho": 1, "over": {"alpha": [1e7, 1e8]}},
        "refuted",
    ),
    ("var_pb <= 10^7", {"lam": 0, "over": {"alpha": [1.1, 3]}}, "refuted"),  # only near the threshold
    ("sqrt(var_pb - var_true) >= 0", {}, "undecided"),
    ("log(alpha^2*bias2_true) -> log(rho) + 2*log(lam)", {}, "proved"),
    ("var(ss(1/2)) == 2*var(weights(0: 1/2, 1: 1/2))", {}, "proved"),
    ("alpha^4*(abs(var_pb - var_true) + var_pb - var_true) -> inf", {}, "refuted"),
    ("var_true < 1000", {"over": {"alpha": [0.1, 10], "lam": [0, 1]}}, "refuted"),
    ("var_true/(abs(lam - 1) + lam - 1) -> 0", {}, "undecided"),
    ("var_true ~ 1/(sqrt(2)*alpha)", {"model": "poisson", "rho": "log(2)"}, "proved"),
    ("var_rb == var_jk/(1 + v_fr)^2", {}, "proved"),
    ("var_true == var_true + alpha^-40", {}, "refuted"),
    ("var_true == var_true*(1 + exp(-alpha))", {}, "refuted"),
    ("var_true == var_true*(1 + 10^-60)", {}, "refuted"),
    ("abs(var_jk - var_true) == var_jk - var_true", {}, "proved"),
    ("bias2_true == 0", {"lam": 0}, "refuted"),
    ("bias2_true == 0", {"lam": 0, "over": {"alpha": [1, "inf"]}}, "proved"),
    ("var_jk >= var_true", {}, "proved"),
    pytest.param(
        "var_pb >= var_true",
        {"over": {"alpha": [1e5, 1e7], "lam": [0.01, 0.7], "rho": [1, 2], "Delta": [1, 2]}},
        "supported",
        marks=pytest.mark.slow,
    ),
    pytest.param(
        "var_pb >= var_true",
        {"over": {"alpha": [1e5, 1e7], "lam": [0.01, 0.76]}},
        "refuted",
        marks=pytest.mark.slow,
    ),
    ("(alpha - 7)^2 + var_true/10^4 >= 1/1000", {"lam": 1}, "refuted"),
    ("var_true > var_true", {}, "refuted"),
    ("var_true = O(alpha^-70)", {}, "refuted"),
    ("var_true^30 = O(alpha^-70)", {}, "refuted"),
    ("sqrt(1 + 2*v_fr + v_fr^2) = 1 + v_fr + O(alpha^-70)", {"lam": 1}, "undecided"),
    ("log(var_true) ~ -log(alpha)", {}, "undecided"),
    pytest.param(
        "var_pb - var_true ~ 10.13/alpha^2",
        {"model": "logistic", "rho": 1},
        "refuted",
        marks=pytest.mark.slow,
    ),
    (
        "abs(var_pb - var_true) ~ (6*J2 - J1)/(J1^2*(J1 + rho*(J1 - 6*J2))*alpha^2)",
        {"model": "logistic"},
        "proved",
    ),
    ("var_pb == q_pb - q12_pb", {"model": "logistic"}, "proved"),
    ("var_rb == var_rb_paper", {"model": "logistic", "rho": 1, "lam": 1}, "refuted"),
    ("var_jk >= var_true", {"model": "logistic"}, "supported"),
    ("var_jk >= var_true", {"model": "logistic", "lam": 0, "rho": 1}, "undecided"),
    ("var_true ~ 1/alpha", {"model": "hinge"}, "undecided"),
    # Resamples reach every part of a statement.
    ("bias2_true = Theta(bias2_ss)", {"resamples": 10}, "refuted"),
    ("bias2_pb = O(bias2_pb)", {"resamples": 10}, "proved"),
    ("var_pb/var_pb -> 1", {"resamples": 1}, "undecided"),
    # λ = 0 is a limit.
    ("lam*v_fr == 0", {"lam": 0, "alpha": "1/2"}, "refuted"),
    ("lam*v_fr == 1 - alpha", {"lam": 0, "over": {"alpha": [0, 1]}}, "proved"),
    pytest.param(
        "lam*v_fr == 0",
        {"model": "lasso", "lam": 0, "alpha": "1/2", "Delta": 1, "rho": 1},
        "refuted",
        marks=pytest.mark.slow,
    ),
    ("lam^2*rho/bias2_true -> 0", {"lam": 0}, "refuted"),
    ("lam^2*rho/bias2_true == (alpha - 1)^2", {"lam": 0, "over": {"alpha": [1, "inf"]}}, "proved"),
    ("bias2_rb == 0", {"lam": 0, "alpha": 1}, "refuted"),
    ("m_pb == rho", {"lam": 0, "over": {"alpha": ["E/(E - 1)", "inf"]}}, "proved"),
    # Zero has no ratio but its limit's.
    ("bias2_pb ~ 7*bias2_true", {"lam": 0}, "refuted"),
    ("bias2_jk ~ bias2_true", {"lam": 0}, "proved"),
    ("bias2_true = o(bias2_true)", {"lam": 0}, "refuted"),
    ("var_true = O(bias2_true)", {"lam": 0}, "refuted"),
    ("var_cond ~ 7*var_cond", {"Delta": 0}, "undecided"),
    ("var_cond/var_cond -> 1", {"Delta": 0}, "undecided"),
    ("Delta/var_cond -> 0", {"Delta": 0}, "undecided"),
    ("exp(log(var_cond)) -> 0", {"Delta": 0}, "undecided"),
    pytest.param("sqrt(var_pb - var_true)^2 == var_pb - var_true", {}, "undecided", marks=pytest.mark.slow),
    ("(var_rb - var_rb_paper)/(var_rb - var_rb_paper) == 1", {}, "undecided"),
    ("(var_rb - var_rb_paper)/(2*var_rb - 2*var_rb_paper) == 1/2", {}, "undecided"),
    ("var_cond/var_cond == 1", {"model": "sign", "noise": 0}, "undecided"),
    ("var_true = O(lam) as α → ∞", {"over": {"lam": [0, 0.001]}}, "proved"),
    # Underflow is no equality, nor are a few digits.
    ("exp(-10*alpha) > 0", {}, "proved"),
    pytest.param(
        "exp(-1000*alpha)*var_true == 0", {"over": {"alpha": [5, 10]}}, "refuted", marks=pytest.mark.slow
    ),
    (
        "var_true == 0",
        {"model": "lasso", "lam": 10, "alpha": 0.1, "Delta": 0.1, "rho": 0.1, "density": 1},
        "undecided",
    ),
    pytest.param(
        "var_cond == 0",
        {"model": "sign", "noise": 0, "rho": 1, "lam": 1},
        "supported",
        marks=pytest.mark.slow,
    ),
    ("test_error == Delta + var_true + bias2_true", {"model": "lasso", "density": 1, "lam": 1}, "supported"),
    pytest.param(
        "test_error == (Delta + var_true + bias2_true)*(1 + 1e-13)",
        {"model": "lasso", "density": 1, "lam": 1},
        "refuted",
        marks=pytest.mark.slow,
    ),
    ("var_jk == var_true", {"over": {"lam/alpha": [1, 2]}}, "refuted"),
    ("v(weights(1: 1/3, 1: 1/3, 2: 1/3)) == v(weights(1: 1/3, 2: 1/3, 2: 1/3))", {}, "refuted"),
    ("v(weights(1: 1/3, 1: 1/3, 2: 1/3)) == v(weights(1: 2/3, 2: 1/3))", {}, "proved"),
    ("Delta >= 1", {"Delta": 1 + sp.Symbol("k", real=True)}, "undecided"),
    # Only laws that exist.
    ("alpha^2*var(moments(1, m2)) -> inf", {}, "proved"),
    ("var(moments(1, m2, m3, m4)) ~ 1/alpha", {}, "refuted"),
    ("var(ss(t/2)) >= 0", {}, "proved"),
    ("var(ss(t/2)) > var_true", {}, "refuted"),
    ("abs(var_pb - var_true) ~ (12*Delta - 9*rho/8)/alpha^4", {"lam": "3/4"}, "refuted"),
    (
        "abs(var_pb - var_true) ~ (12*Delta - 9*rho/8)/alpha^4",
        {"lam": "3/4", "over": {"Delta/rho": [1, 5]}},
        "proved",
    ),
]


@pytest.mark.parametrize(("claim", "options", "verdict"), VERDICTS)
def test_verdicts(claim, options, verdict):
    result = sb.check(claim, **options)
    assert result.verdict == verdict, result
    assert bool(result) == (verdict in ("proved", "supported"))
    if result.correction is not None:
        assert sb.check(result.correction, **options), result


def test_expect_passes_only_on_that_verdict():
    assert sb.check("var_true ~ 1/alpha", expect="refuted")
    assert sb.check("var_jk >= var_true", expect="supported").verdict == "proved"
    assert sb.check("var_jk >= var_true", expect="supported")
    assert not sb.check("var_jk >= var_true", "logistic", lam=1, rho=1, expect="proved")
    assert not sb.check("var_jk <= var_true", expect="supported")


@pytest.mark.parametrize(
    ("claim", "exceptions"),
    [
        ("var_pb - var_true = Theta(alpha^-3)", {"lam = 3/4", "Delta = 0"}),
        ("var_ss/var_true -> 1/r", {"Delta = 0"}),  # there the limit is 1/r³
        ("var_pb - var_true = O(alpha^-3)", set()),
        ("var_jk ~ var_true", set()),
        ("var_cond/var_cond -> 1", {"Delta = 0"}),
        ("var_cond/var_cond == 1", {"Delta = 0"}),
        ("(alpha - 2)*var_true/(alpha - 2) == var_true", {"alpha = 2"}),
        ("var_jk > var_true", {"Delta = 0 and lam = 0"}),
    ],
)
def test_a_proof_lists_its_exceptions(claim, exceptions):
    assert set(sb.check(claim).exceptions) == exceptions


def test_a_threshold_is_an_exception_without_a_penalty():
    assert sb.check("bias2_rb == 0", lam=0).exceptions == ("alpha = 1",)
    assert sb.check("bias2_rb == 0", lam=0, over={"alpha": [2, 3]}).exceptions == ()


def test_a_verdict_and_its_macro_state_all_that_they_rest_on():
    rate = sb.check("var_pb - var_true = Theta(alpha^-3)", Delta=1)
    assert rate.limit == "alpha -> inf"
    assert "as alpha -> inf" in rate.headline()
    assert rate.formula.endswith(r"(\alpha \to \infty, \Delta = 1, \lambda \ne 3 / 4)")
    searched = sb.check("var_jk <= 20*var_true", "logistic", rho=1, over={"alpha": ["1/3", "inf"]})
    assert searched.conditions == "rho = 1, alpha in [1/3, 1e+06], lam in [0.01, 10]"
    assert searched.formula.endswith(r"\alpha \in [1 / 3, 10^{6}], \lambda \in [0.01, 10])")


PLAIN = [
    "var_true",
    "var_jk",
    "var_ss",
    "var_pb",
    "var_cond",
    "bias2_true",
    "bias2_pb",
    "bias2_rb",
    "lam*v_fr",
    "lam^2",
]


@given(
    st.tuples(*[st.sampled_from(PLAIN)] * 3),
    st.sampled_from(
        [{}, {"lam": 0}, {"Delta": 0}, {"lam": 0, "Delta": 0}, {"resamples": 7}, {"lam": 0, "resamples": 7}]
    ),
    st.integers(-2, 3),
)
def test_a_verdict_on_a_rate_agrees_with_evaluate(names, options, power):
    left, gauge = f"{names[0]} - {names[1]}", f"({names[2]})/alpha^{power}"
    verdict = sb.check(f"{left} = O({gauge}) as alpha -> inf", **options).verdict
    at = {"lam": 0.37, "Delta": 0.61, "rho": 1.3, "r": 0.43} | options
    try:
        sb.Ridge()[f"1/({gauge})"].evaluate(alpha=1e6, **at)
        near, far = abs(sb.Ridge()[f"({left})/({gauge})"].evaluate(alpha=[1e6, 1e9], **at))
    except sb.NoAnswerError:
        assert verdict != "proved"
    else:
        assert verdict == ("proved" if far <= 2 * near < math.inf else "refuted")


def test_a_refutation_is_useful():
    result = sb.check("abs(var_pb - var_true) ~ Delta*(3 - 4*lam)/alpha^3")
    at = result.counterexample["at"]
    assert result.region == "lam > 3/4"
    assert at["lam"] > 0.75
    assert "alpha**3" in result.first_difference
    assert (
        result.counterexample["left"]
        == sb.Ridge()["abs(var_pb - var_true)"].evaluate(**at)
        > 0
        > result.counterexample["right"]
    )


def test_evidence_says_what_was_tried():
    assert re.search(
        r"\d+ points of alpha in \[1, 5\], lam in .*rho in",
        sb.check("var_jk >= var_true", "logistic", over={"alpha": (1, 5)}).reason,
    )


def test_a_verdict_that_rests_on_the_moments_says_so():
    assert (
        "numerical value of the moments"
        in sb.check("bias2_true = Theta(alpha^-2)", "logistic", lam=1, rho=1).reason
    )
    assert "numerical value" not in sb.check("var_jk - var_true = Theta(alpha^-2)", "logistic").reason


def test_a_claim_can_ask_for_simulation(monkeypatch):
    claim, request = "var_jk >= var_true", {"d": 60, "trials": 20, "alpha": 2, "lam": 0.5}
    assert re.search("simulation.*agrees", sb.check(claim, simulate=request, expect="supported").reason)
    evaluate = sb.Quantity.evaluate
    monkeypatch.setattr(sb.Quantity, "evaluate", lambda self: 2 * evaluate(self))
    assert sb.check(claim, simulate=request).verdict == "undecided"


TRUE = [
    "var_pb - var_true",
    "bias2_jk - bias2_true",
    "bias2_ss",
    "q12_fr_ss",
    "var_rb - var_cond",
    "m_pb",
    "bias2_pb",
]
MUTATIONS = {
    "coefficient": lambda term, k: term * (1 + sp.Rational(1, k)),
    "sign": lambda term, k: -term,
    "exponent": lambda term, k: term * sb.alpha ** (-1) ** k,
    "parameter": lambda term, k: term * [sb.rho, sb.Delta, sb.lam, sb.rho / sb.Delta][k % 4],
}


@pytest.mark.slow
@given(st.sampled_from(TRUE), st.sampled_from(sorted(MUTATIONS)), st.integers(1, 10**9), st.booleans())
def test_every_mutant_of_a_true_claim_is_refuted(text, mutation, k, leading_only):
    quantity = sb.Ridge()[text]
    terms = [c / sb.alpha**power for power, c in quantity.series(5).terms.items()][
        : 1 if leading_only else None
    ]

    def claim():
        return f"{text} ~ {terms[0]}" if leading_only else f"{text} = {sp.Add(*terms)} + O(alpha^-6)"

    assert sb.check(claim()).verdict == "proved"
    terms[k % len(terms)] = MUTATIONS[mutation](terms[k % len(terms)], k)
    mutant = sb.check(claim())
    assert mutant.verdict == "refuted"
    assert mutant.counterexample["difference"] != 0


@pytest.mark.parametrize(
    ("claim", "options", "message"),
    [
        ("var_true", {}, "needs a relation"),
        ("var_true -> 1/alpha", {}, "cannot depend on alpha"),
        ("var_true < O(1)", {}, "goes with ="),
        ("0 < var_true > 1", {}, "point one way"),
        ("var_pb -> 2*var_true", {}, "write A ~ B"),
        ("var_true = O(lam)", {"over": {"lam": [0, 0.001]}}, "ambiguous"),
        ("var_true = O(lam) as lam", {}, "write a limit"),
        ("var_jk >= var_true as alpha -> inf", {}, "takes no limit"),
        ("var_ss == var_jk", {"r": 1, "resamples": 10}, "jackknife has no B"),
        ("var_ss ~ var_jk", {"model": sb.Ridge(r=1), "resamples": 10}, "jackknife has no B"),
        ("var(jk, 10) ~ var_jk", {}, "jackknife has no B"),
        ("1/(1/(lam - lam)) == 0", {}, "divides by zero"),
        ("var(moments(1, 2, 5, 12.6)) -> 0", {}, "no law of weights"),
        pytest.param(
            "var_true > 0",
            {"over": {"Delta": [1, 2], "rho": [1, 2], "Delta/rho": [2, 3]}},
            "no parameters",
            marks=pytest.mark.slow,
        ),
        ("var_true > 0", {"Delta": 1, "rho": 2, "over": {"Delta/rho": [2, 3]}}, "must be in"),
        (
            f"({' + '.join(f'abs(lam - {k})' for k in range(1, 19))})*var_true = Theta(1/alpha)",
            {},
            "limit is 8",
        ),
        ("var_true > 0", {"over": {"alpha": [5, 1]}}, "run upwards"),
        ("var_true > 0", {"over": {"lam": [0, 1]}, "lam": 1}, "already fixed"),
        ("var_true -> 0", {"over": {"alpha": [1, 2]}}, "bounded range"),
        (
            "var_true -> 0",
            {"lam": "Delta - rho", "over": {"Delta": [0, 1], "rho": [1, 2]}},
            "lam must be at least 0",
        ),
        ("var_ss -> 0", {"r": "1 + lam"}, "r must be in"),
        ("var_true > 0", {"expect": "proven"}, "did you mean 'proved'"),
    ],
)
def test_a_malformed_claim_raises(claim, options, message):
    with pytest.raises(sb.InputError, match=message):
        sb.check(claim, **options)
