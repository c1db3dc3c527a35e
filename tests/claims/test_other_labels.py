"""Claims about the square loss with other labels are about those labels, and not about Gaussian ones."""

import pytest

import symboot as sb

SIGN, LOGISTIC, POISSON = (model(loss="square") for model in (sb.Sign, sb.Logistic, sb.Poisson))


@pytest.mark.parametrize(
    ("model", "claim", "values", "verdict"),
    [
        (SIGN, "var_cond <= var_true <= var_jk", {}, "proved"),
        (LOGISTIC, "var_cond < var_true", {}, "proved"),
        (POISSON, "var_jk >= var_true", {}, "proved"),
        (POISSON, "var_jk <= 2*var_true", {}, "refuted"),
        (SIGN, "var_cond == 0", {"noise": 0}, "proved"),
        (SIGN, "var_cond > 0", {"noise": 0}, "refuted"),
        (SIGN, "argmin(test_error, lam) == 0.5708", {"noise": 0}, "refuted"),
        (SIGN, "test_error -> atan(sqrt(noise)/sqrt(rho))/pi", {}, "proved"),
        # These hold for Gaussian labels.
        (POISSON, "m_fr <= rho", {}, "refuted"),
        (LOGISTIC, "m_fr == rho*(1 - lam*v_fr)", {}, "refuted"),
        (POISSON, "bias2_true == 0", {"lam": 0, "alpha": 2}, "refuted"),
        (SIGN, "train_error < 0.5", {"alpha": 2, "lam": 1, "rho": 1, "noise": 0}, "supported"),
    ],
)
def test_verdicts(model, claim, values, verdict):
    assert sb.check(claim, model, set=values).verdict == verdict


def test_a_rate_that_needs_noise_says_so():
    assert sb.check("diff(test_error, alpha) = O(alpha^-2)", SIGN).exceptions == ("noise = 0",)


def test_an_atan_of_a_pole():
    assert sb.check("atan(lam*alpha) -> pi/2").exceptions == ("lam = 0",)
    with pytest.raises(sb.InputError, match="two sides"):
        sb.check("atan(1/(alpha - 2)) -> pi/2 as alpha -> 2")
