"""Claims at any limit."""

import pytest

import symboot as sb


@pytest.mark.parametrize(
    ("claim", "options", "exceptions"),
    [
        ("var_true ~ Delta/(2*sqrt(lam)) as lam -> 0", {"alpha": 1}, ("Delta = 0",)),
        ("var_true -> Delta/(alpha - 1) as λ → 0⁺", {"over": {"alpha": [2, "inf"]}}, ()),
        ("var_true = O(1) as lam -> 0", {}, ("alpha = 1",)),
        ("var_ss = O(1) as lam -> 0", {}, ("alpha = 1/r",)),
        ("var_true ~ Delta/(1 - alpha) as alpha -> 1-", {"lam": 0, "Delta": 1}, ()),
        ("var_true -> inf as alpha -> 1^+", {"lam": 0}, ("Delta = 0",)),
        ("var_pb - var_true ~ -4*Delta*kappa/alpha^(5/2)", {"lam": "kappa*sqrt(alpha)"}, ("Delta = 0",)),
        ("bias2_ss ~ bias2_true", {"r": "1 - kappa", "lam": "kappa*alpha"}, ()),
        ("var_ss ~ var_jk as r -> 1", {}, ("alpha = 1 and lam = 0",)),
        ("var_pb ~ var_true", {"lam": "kappa*alpha"}, ()),
        ("var_true ~ 1/(J1*alpha)", {"model": "logistic", "lam": "kappa*sqrt(alpha)"}, ()),
    ],
)
def test_true_claims_are_proved(claim, options, exceptions):
    verdict = sb.check(claim, **options)
    assert (verdict.verdict, verdict.exceptions) == ("proved", exceptions)


def test_a_claim_that_holds_on_one_side_is_refuted_on_the_other():
    verdict = sb.check("var_true -> Delta/(alpha - 1) as lam -> 0")
    assert (verdict.verdict, verdict.region, verdict.limit) == ("refuted", "alpha < 1", "lam -> 0")
    example = verdict.counterexample
    assert example["at"]["alpha"] < 1
    assert sb.Ridge().var_true.evaluate(**example["at"]) == pytest.approx(example["left"])
    assert r"\lambda \to 0" in verdict.formula


@pytest.mark.parametrize(
    ("claim", "options"),
    [
        ("var_true ~ Delta/(alpha - 1) as alpha -> 1-", {"lam": 0}),
        ("var_true = Delta/2 + O(lam^2) as lam -> 0", {"alpha": 3}),
        ("var_pb - var_true = O(1/alpha^3)", {"lam": "kappa*alpha"}),
        ("bias2_true = O(lam) as lam -> inf", {"alpha": "1/lam^2", "rho": "lam^2"}),
    ],
)
def test_a_correction_is_proved_at_the_same_limit(claim, options):
    verdict = sb.check(claim, **options)
    assert verdict.verdict == "refuted"
    corrected = sb.check(verdict.correction, **options)
    assert (corrected.verdict, corrected.limit) == ("proved", verdict.limit)


def test_a_threshold_needs_a_side():
    for claim in ("var_true -> inf as alpha -> 1", "1/(alpha - 2) -> inf as alpha -> 2"):
        with pytest.raises(sb.InputError, match="two sides"):
            sb.check(claim, lam=0)


def test_other_models_never_use_the_series_at_a_fixed_penalty():
    assert sb.check("bias2_true -> 0", "logistic", lam="kappa*alpha").verdict == "undecided"


def test_a_limit_with_a_parameter_in_it_stays_in_range():
    claim = "var_true = O(1) as lam -> Delta - 2"
    with pytest.raises(sb.InputError, match="give Delta a range"):
        sb.check(claim, alpha=1, over={"Delta": [1, 3]})
    assert sb.check(claim, alpha=1, over={"Delta": [2, 3]}).exceptions == ("Delta = 2",)


def test_a_proof_gives_the_term_on_each_side():
    reason = sb.check("var_jk = Theta(1) as lam -> 0").reason
    assert "if alpha < 1" in reason and "if alpha > 1" in reason
    assert sb.check("var(m_of_n(c)) = O(1) as lam -> 0", Delta=1, rho=1).verdict == "proved"


def test_a_point_outside_the_range_proves_nothing():
    with pytest.raises(sb.InputError, match="r must be in"):
        sb.check("var_ss -> -inf as r -> 1/alpha+", lam=0, Delta=1, over={"alpha": ["1/4", "1/2"]})
    with pytest.raises(sb.InputError, match="alpha must be"):
        sb.check("var_true = O(1) as alpha -> -lam")
    assert sb.check("var_ss -> inf as r -> 1/alpha+", lam=0, Delta=1, over={"alpha": [2, 3]})
    assert sb.check("var_true = O(1) as lam -> (alpha - 1)^2+").exceptions == ("alpha = 1",)


def test_a_side_that_the_ranges_rule_out_is_not_asked():
    claim = "var_ss/var_true ~ alpha/(alpha*r - 1) as lam -> 0"
    assert sb.check(claim, over={"alpha*r": [1, 3]}).verdict == "proved"


def test_a_correction_names_no_constant_that_a_claim_lacks():
    assert sb.check(sb.check("var_pb -> 0 as lam -> 0", alpha=3).correction, alpha=3).verdict == "proved"


def test_a_counterexample_is_near_enough_and_in_range():
    example = sb.check("var_true ~ Delta/alpha", lam="alpha/10^9", Delta=1, rho=1).counterexample
    assert example["difference"] / example["right"] == pytest.approx(-2e-9, rel=0.5)
    example = sb.check("var_true -> 0 as lam -> 0", alpha=2, over={"lam": [0, "1e-9"]}).counterexample
    assert 0 < example["at"]["lam"] <= 1e-9
