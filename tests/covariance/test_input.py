"""A covariance as users give it, and advice with and without one."""

import pickle

import numpy as np
import pandas as pd
import pytest

import symboot as sb

MATRIX = np.array([[2, 0.5, 0.25], [0.5, 1, -0.125], [0.25, -0.125, 3]])
NAMED = pd.DataFrame(MATRIX, index=list("abc"), columns=list("abc"))


def variance(covariance):
    return sb.Ridge(covariance=covariance).var_true.evaluate(alpha=2, lam=0.5)


@pytest.mark.parametrize(
    "covariance", ["identity", "ar1(0)", "spectrum(1: 1: 3)", np.eye(4), [1, 1]], ids=str
)
def test_the_identity_however_it_is_written(covariance):
    assert sb.Lasso(covariance=covariance, norm="predictions") == sb.Lasso()


@pytest.mark.parametrize(
    "text",
    [
        NAMED.to_csv(),
        NAMED.to_csv(index=False),
        NAMED.to_csv(sep=";", decimal=",", lineterminator="\r\n"),
        "\ufeffCovariance of the features\n\n" + NAMED.to_csv(sep="\t") + "\n\n",
        pd.DataFrame(MATRIX).to_csv(),
        pd.DataFrame(MATRIX).to_csv(index=False),
        pd.DataFrame(MATRIX).to_csv(header=False),
        pd.DataFrame(MATRIX).to_string(),
        "# by numpy\n" + "\n".join("  " + "   ".join(map(str, row)) for row in MATRIX),
        pd.Series(np.linalg.eigvalsh(MATRIX), name="eigenvalue").to_csv(),
        ",".join(map(str, np.linalg.eigvalsh(MATRIX))),
    ],
)
def test_a_file_gives_what_its_matrix_does(tmp_path, text):
    (tmp_path / "covariance.csv").write_bytes(text.encode())
    assert variance(tmp_path / "covariance.csv") == pytest.approx(variance(MATRIX), rel=1e-12)


def test_a_missing_eigenvalue_does_not_pass_for_a_heading(tmp_path):
    (tmp_path / "a.csv").write_text("eigenvalue\nn/a\n1\n2\n", encoding="utf-8")
    with pytest.raises(sb.InputError, match="line 2 has 'n/a'"):
        variance(tmp_path / "a.csv")


def test_a_heading_of_zero_does_not_pass_for_an_eigenvalue(tmp_path):
    pd.Series([1.0, 2, 3]).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(sb.InputError, match="line 1 is 0, which may be a heading"):
        variance(tmp_path / "a.csv")


def test_a_model_with_many_eigenvalues_reaches_other_processes():
    quantity = sb.Ridge(covariance=np.geomspace(0.1, 5, 40))["var_true/S1"]
    assert pickle.loads(pickle.dumps(quantity)) == quantity


def test_arrays_frames_and_the_command_line(tmp_path, cli):
    np.save(tmp_path / "a.npy", MATRIX)
    run = cli(
        *"eval var_true --set alpha=2 --set lam=0.5 --format json --covariance".split(), tmp_path / "a.npy"
    )
    assert run.json()[0]["var_true"] == variance(NAMED) == variance(MATRIX.tolist())


@pytest.mark.parametrize(
    "rounded",
    [
        np.float32,
        np.float16,
        lambda x: x.round(4),
        lambda x: x.round(2),
        np.vectorize(lambda x: float(f"{x:.4g}")),
    ],
)
def test_rounding_in_a_singular_sample_covariance_is_forgiven(rounded):
    matrix = np.cov(np.random.default_rng(0).standard_normal((60, 30)))
    with pytest.warns(Warning, match="rounding hides 31 of the covariance's 60"):
        models = [sb.Ridge(covariance=each, norm="predictions") for each in (matrix, rounded(matrix))]
    for model in models:
        assert model.var_true.evaluate(alpha=1, lam=0) == pytest.approx(29 / 31)  # the rank is 29 of 60


@pytest.mark.parametrize(
    ("covariance", "message"),
    [
        (np.ones((2, 3)), "square, not 2 by 3"),
        ([[1, 0.5], [0.4, 1]], "symmetric, but row 1, column 2"),
        ([[1, 2], [2, 1]], "not positive semi-definite"),
        ([[1, 1.001], [1.001, 1]], "not positive semi-definite"),
        (np.diag([1e7, 1, 1, -1]), "row 4 has the variance -1"),
        ([[1, 0.9, -0.9], [0.9, 1, 0.25], [-0.9, 0.25, 1]], "more than rounding explains"),
        ([1, -0.1], "must not be negative"),
        ([[1, np.nan], [np.nan, 1]], "has nan in row 1, column 2"),
        ([0, 0], "every eigenvalue"),
        ([[1, 2], [3]], "rows of the same length"),
        (0.8, "square matrix or a list"),
        ("ar1(1)", "between -1 and 1"),
        ("ar1(nan)", "finite"),
        ("spectrum(1: 0.5, 2: 0.4)", "sum to 1, not 0.9"),
        ("spectrum(-1: 0.5, 2: 0.5)", "an eigenvalue must not be negative"),
        ("spectrum(0: 0.5: 1, 2: 0.5: 0)", "rho would be zero"),
        ("spectrum(1, 2)", "eigenvalue: share"),
        ("ar2(0.5)", "no file, and no name"),
    ],
)
def test_a_bad_covariance_gets_its_cause(covariance, message):
    with pytest.raises(sb.InputError, match=message):
        sb.Ridge(covariance=covariance)


def test_advice_without_a_covariance_prescribes_only_what_correlation_leaves_alone():
    advice = sb.advise("logistic", n=600, d=196, sklearn="C=1")
    bootstrap = advice.methods["pb"]
    assert bootstrap.variance_ratio > 4 and bootstrap.correlated_ratios[0.99] < 1
    assert bootstrap.se_multiplier is None and "multiply its" not in str(advice)
    assert advice.to_frame().loc[0, "variance_ratio_at_0.99"] == bootstrap.correlated_ratios[0.99]
    assert sb.advise(n=400, d=200, lam=0).methods["jk"].se_multiplier == pytest.approx(0.5**0.5)


def test_a_two_stage_model_says_where_its_covariance_goes():
    with pytest.raises(sb.InputError, match="belongs to the first fit's model"):
        sb.ActiveLearning(covariance="ar1(0.5)")


def test_advice_says_when_the_covariance_has_another_size():
    texts = [str(sb.advise(n=100, d=d, lam=1, covariance=MATRIX)) for d in (3, 50)]
    assert ["has 3 eigenvalues, but d =" in text for text in texts] == [False, True]


def test_advice_with_a_covariance_and_an_intercept(cli):
    line = "advise --model logistic --n 600 --d 200 --set lam=1 --set offset=-2 --intercept --format json"
    advice = cli(*line.split(), "--covariance", "ar1(0.8)").json()
    ratio = sb.Logistic(covariance="ar1(0.8)", intercept=True)["var_pb/var_true"]
    assert advice["methods"]["pb"]["se_multiplier"] == pytest.approx(
        ratio.evaluate(alpha=3, lam=1, offset=-2) ** -0.5
    )
