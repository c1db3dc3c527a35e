"""Series and claims under a covariance or with an intercept."""

import numpy as np
import pytest
import sympy as sp

import symboot as sb
from symboot.engines.precision import solved_values
from symboot.language.points import grid_for

SPECTRUM = "spectrum(0.5: 0.5: 2, 1: 0.25, 3: 0.25: 3)"
ANY = sb.Ridge(covariance="any")
MEAN_OF_ONE = f"spectrum({', '.join(f'{k}/7: 1/13' for k in range(1, 14))})"  # too many for fractions


@pytest.mark.parametrize(
    ("name", "term"),
    [
        ("var_true", "Delta*S1/alpha"),
        ("bias2_ss", "lam^2*T2/(r*alpha)^2"),
        ("var_jk - var_true", "Delta*S1/alpha^2"),
        ("bias2_jk - bias2_true", "lam^2*(Delta*S3 + 2*T2 + T1*S1 - 2*lam*T3)/alpha^3"),
        ("var_pb - var_true", "Delta*(3*S1 - 2*lam*(S1^2 + S2))/alpha^3"),
        ("bias2_pb", "lam^2*T2/alpha^4"),
        ("var_rb - var_cond", "-Delta*S1/alpha^2"),
        ("bias2_rb - bias2_cond", "lam^2*(Delta*S3 - 2*lam*T3)/alpha^3"),
    ],
)
def test_table_one_for_every_covariance(name, term):
    assert sp.expand(ANY[name].rate().expr - ANY[term].formula) == 0


def test_the_table_from_the_command_line(cli):
    assert "T2*lam^2" in cli("table", "--coefficients", "--covariance", "any").out
    assert cli("table", "--covariance", "any", "--model", "poisson").status == 0


@pytest.mark.parametrize(
    "covariance", [SPECTRUM, "ar1(0.5)", np.geomspace(0.3, 4, 40)], ids=["few", "ar1", "many"]
)
def test_ridges_series_sum_to_its_numbers(covariance):
    model = sb.Ridge(covariance=covariance, lam=0.7, Delta=0.5, rho=2, offset=0.3)
    for name in ("var_pb", "bias2_pb", "bias2_jk", "bias2_rb", "bias2_rb_paper", "var_bayes", "test_error"):
        summed = model[name].series(8).expr.removeO().subs(sb.alpha, 10**5)
        assert float(summed) == pytest.approx(model[name].evaluate(alpha=1e5), rel=1e-11), name


@pytest.mark.parametrize(
    "model",
    [
        sb.Logistic(covariance=SPECTRUM),
        sb.Logistic(covariance="ar1(0.5)", norm="predictions", intercept=True),
        pytest.param(sb.Poisson(covariance=SPECTRUM, intercept=True, offset=0.5), marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_a_smooth_series_leaves_an_error_of_the_next_order(model):
    for name in ("m_fr", "var_cond", "bias2_true", "var_pb", "bias2_pb", "bias2_jk", "var_rb", "bias2_rb"):
        quantity = model[name].fix(lam=1.5, rho=0.5)
        series, sizes = quantity.series(3).expr.removeO(), [300, 600]
        grid = grid_for([quantity], {"alpha": sizes})
        (values,) = solved_values(model.problem, [quantity.formula], grid, None, use_series=False)
        errors = values - [float(series.subs(sb.alpha, size)) for size in sizes]
        assert errors[0] / errors[1] > 13, name  # 16 for an error of order four, and 8 for a wrong term


def test_the_offset_is_zero_until_it_is_named():
    poisson = sb.Poisson(intercept=True)
    assert "offset" not in str(poisson.b_fr.series(1))
    summed = poisson.b_fr.series(3, lam=2, rho=0.5).expr.removeO().subs(sb.alpha, 1000)
    assert float(summed) == pytest.approx(poisson.b_fr.evaluate(alpha=1000, lam=2, rho=0.5), rel=1e-4)
    assert sb.check("b_fr -> offset", poisson).verdict == "proved"
    assert sb.check("var_true ~ Delta/alpha").verdict == "proved"
    assert sb.check("var_true ~ Delta/alpha", over={"offset": [-2, -1]}).verdict == "refuted"
    assert sb.check("var_true ~ (Delta + offset^2)/alpha").verdict == "proved"


@pytest.mark.parametrize(
    ("claim", "options", "verdict"),
    [
        ("var_true ~ Delta/alpha", {"covariance": "ar1(0.8)"}, "refuted"),
        ("var_true ~ Delta/alpha", {"covariance": "any"}, "refuted"),
        ("var_true ~ Delta*S1/alpha", {"covariance": "any"}, "proved"),
        ("m_fr == rho*(1 - lam*v_fr)", {"covariance": SPECTRUM}, "refuted"),
        ("m_fr == rho*(1 - lam*v_fr)", {"intercept": True}, "proved"),
        ("bias2_true == rho - 2*m_fr + q12_fr", {"covariance": SPECTRUM}, "refuted"),
        ("bias2_true == T0 - 2*m_fr + q12_fr", {"covariance": SPECTRUM}, "proved"),
        ("bias2_true == rho - 2*m_fr + q12_fr", {"covariance": SPECTRUM, "norm": "predictions"}, "proved"),
        pytest.param(
            "diff(bias2_true + 2*m_fr - q12_fr, rho) == 1",
            {"covariance": SPECTRUM},
            "refuted",
            marks=pytest.mark.slow,
        ),
        ("q12_fr == m_fr^2/rho", {"covariance": "ar1(0.8)"}, "refuted"),
        ("var_jk >= var_true", {"covariance": SPECTRUM}, "supported"),
        ("var_jk >= var_true", {"covariance": "any"}, "undecided"),
        ("train_error*(1 + v_fr)^2 == test_error", {"covariance": "any"}, "proved"),
        ("train_error*(1 + v_fr) == test_error", {"covariance": SPECTRUM}, "refuted"),
        ("lam*v_fr == 0", {"covariance": "ar1(0.5)", "lam": 0}, "refuted"),
        ("alpha^2*(var_true - Delta/alpha) -> inf", {"covariance": "any"}, "undecided"),
        ("alpha*(rho*T1 - T0^2) -> inf", {"covariance": "any", "rho": 0.01}, "undecided"),
        ("m_fr - rho = Theta(1)", {"covariance": MEAN_OF_ONE}, "undecided"),
        ("1/alpha = O(T0 - rho) as alpha -> inf", {"covariance": MEAN_OF_ONE}, "undecided"),
        ("m_fr = Theta(1)", {"covariance": MEAN_OF_ONE}, "proved"),
        ("T0 == 2*rho", {"covariance": SPECTRUM}, "refuted"),
        ("b_fr == abs(offset)", {"intercept": True}, "refuted"),
        ("alpha*(b_fr + offset^2) -> inf", {"intercept": True}, "refuted"),
    ],
)
def test_verdicts(claim, options, verdict):
    assert sb.check(claim, sb.Ridge(**options)).verdict == verdict


@pytest.mark.parametrize("d", [5, 30])
def test_a_correlation_matrix_has_a_mean_eigenvalue_of_one(d):
    model = sb.Ridge(covariance=np.corrcoef(np.random.default_rng(0).standard_normal((d, 90))))
    assert sb.check("bias2_true ~ lam^2*rho*S2/alpha^2", model).verdict == "proved"


def test_rounding_in_a_moment_refutes_nothing():
    values = np.geomspace(0.1, 7, 20)
    model = sb.Ridge(covariance=values * np.mean(1 / values))
    assert sb.check("var_true ~ Delta/alpha", model).verdict == "undecided"


def test_naming_the_offset_frees_it_for_no_other_model():
    sb.Ridge()["offset"].model["7*var_true"]
    assert str(sb.Ridge()["7*var_true"].rate().expr) == "7*Delta/alpha"


@pytest.mark.parametrize(
    ("claim", "flags", "status"),
    [
        ("var_true ~ Delta/alpha", ["--covariance", "ar1(0.8)"], 1),
        ("var_true ~ Delta/alpha", ["--covariance", "ar1(0.8)", "--norm", "predictions"], 0),
        ("b_fr -> offset", ["--intercept"], 0),
    ],
)
def test_the_command_checks_the_model_of_its_flags(cli, claim, flags, status):
    assert cli("check", claim, *flags).status == status


def test_a_claims_file_finds_its_covariance_beside_it(tmp_path):
    (tmp_path / "eigenvalues.csv").write_text("0.5\n2\n", encoding="utf-8")
    (tmp_path / "a.claims.toml").write_text(
        """covariance = "eigenvalues.csv"
        [[claim]]
        claim = "var_true ~ 5*Delta/(4*alpha)"
        [[claim]]
        claim = "var_true ~ Delta/alpha"
        covariance = [[2, 1], [1, 2]]
        norm = "predictions"
        intercept = true
        set = { offset = 3 }
        """,
        encoding="utf-8",
    )
    assert [each.verdict for each in sb.check_file(tmp_path / "a.claims.toml")] == ["proved", "proved"]
