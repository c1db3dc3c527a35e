"""Frames, estimators and files, as people have them."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model as lm

import symboot as sb


@pytest.fixture
def frame(sample, random):
    X, y = sample("logistic", d=2)
    return pd.DataFrame(
        {
            "âge, net": X[:, 0].round(3),
            "dose": X[:, 1].round(3),
            "city": random.choice(["Zürich", "None", "Paris"], 80),
            "cured": np.where(y, "yes", "no"),
        }
    )


@pytest.fixture
def run(cli, tmp_path):
    def diagnose(content, *options):
        (tmp_path / "data.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return cli("diagnose", tmp_path / "data.csv", "--target", "cured", "--model", "logistic", *options)

    return diagnose


def test_a_frame_keeps_its_names_and_text_becomes_dummies(frame):
    fit, dummies = (
        sb.diagnose(frame, "cured", "logistic"),
        pd.get_dummies(frame, drop_first=True, dtype=float),
    )
    X = dummies.drop(columns="cured_yes")
    plain = sb.diagnose(X.to_numpy(), dummies.cured_yes.to_numpy(), "logistic")
    assert list(fit.stderr.index) == list(X.columns)
    assert_allclose(fit.interval(), plain.interval())
    assert_allclose(fit.predict(frame.iloc[:3, ::-1]).to_frame(), plain.predict(X.to_numpy()[:3]).to_frame())
    assert_allclose(fit.contrast({"dose": 2}).stderr, 2 * fit.stderr["dose"])
    assert "city_None" in sb.diagnose(frame, "cured", "logistic", intercept=False).names
    with pytest.raises(sb.InputError, match="'Rome' in row 0, a level that the fit has not seen"):
        fit.predict(frame.assign(city="Rome"))
    with pytest.raises(sb.InputError, match="did you mean 'dose'"):
        fit.contrast({"dsoe": 1})


@pytest.mark.parametrize(
    "classes", [(0, 1), (-1, 1), (1, 2), ("no", "Yes"), ("FALSE", "TRUE"), (False, True)]
)
def test_two_classes_may_be_written_in_any_way(sample, classes):
    X, y = sample("logistic")
    expected = sb.diagnose(X, y, sb.Logistic(lam=1)).coefficients
    assert expected[0] > 0
    for model in ("logistic", "log(1 + exp(-y*z))"):
        assert_allclose(sb.diagnose(X, [classes[int(i)] for i in y], model, lam=1).coefficients, expected)


@pytest.mark.parametrize(
    ("estimator", "model"),
    [
        (lm.RidgeCV([30]), "ridge"),
        (lm.RidgeClassifier(20, fit_intercept=False), "logistic"),
        (lm.LogisticRegression(C=np.inf, tol=1e-9), "logistic"),
        (lm.LogisticRegression(C=0.1, solver="liblinear", intercept_scaling=2, tol=1e-9), "logistic"),
        (lm.LogisticRegression(solver="liblinear", tol=1e-9), "logistic"),
        (lm.LogisticRegressionCV(cv=2, solver="newton-cholesky", tol=1e-9), "logistic"),
        (lm.PoissonRegressor(alpha=0.3, tol=1e-9), "poisson"),
        (lm.GammaRegressor(alpha=0.3, tol=1e-9), "poisson"),
    ],
)
def test_an_estimators_objective_is_read_from_it(sample, estimator, model):
    X, y = sample(model)
    y = np.where(y, "a", "B") if model == "logistic" else y + 1
    fit = sb.diagnose(X, y, estimator.fit(X, y))
    assert_allclose(
        [fit.intercept, *fit.coefficients], np.append(estimator.intercept_, estimator.coef_), atol=1e-5
    )


def test_an_estimator_that_is_not_that_minimiser_is_refused(sample, frame):
    X, y = sample()
    mixed = {"penalty": "elasticnet"} if "penalty" in lm.LogisticRegression().get_params() else {}
    for estimator, message in [
        (lm.Ridge(), "not fitted"),
        (lm.Ridge().fit(X[:40], y[:40]), "not the minimiser"),
        (lm.Ridge().fit(X[:, 1:], y), "has 5 coefficients"),
        (lm.Ridge(positive=True).fit(X, y), "positive=True"),
        (lm.Lasso().fit(X, y), "Lasso is not one of"),
        (lm.LogisticRegression().fit(X, np.arange(80) % 3), "more than two classes"),
        (lm.LogisticRegression().fit(X, y > 0).set_params(l1_ratio=1, **mixed), "l1 penalty"),
    ]:
        with pytest.raises(sb.SymbootError, match=message):
            sb.diagnose(X, y, estimator)
    lone = np.eye(80, 2)  # no coefficient has a standard error to measure by
    with pytest.raises(sb.NoAnswerError, match="not the minimiser"):
        sb.diagnose(lone, y, lm.LinearRegression(fit_intercept=False).fit(lone, -y))
    with pytest.raises(sb.InputError, match="another order"):
        sb.diagnose(frame.iloc[:, [1, 0]], y, lm.Ridge().fit(frame.iloc[:, :2], y))


def test_bad_arguments_are_refused(sample):
    X, y = sample()
    for call, message in [
        (lambda: sb.diagnose(X, y[1:]), "each of the 80 rows"),
        (lambda: sb.diagnose(pd.DataFrame(X), pd.Series(y)[::-1]), "different orders"),
        (lambda: sb.diagnose(pd.DataFrame(X).drop(3), pd.Series(y).drop(70)), "has rows 70 and 3"),
        (lambda: sb.diagnose(np.ma.masked_equal(X, X[3, 1]), y), "'x1' has a missing value in row 3"),
        (lambda: sb.diagnose(pd.Series(range(80), dtype="category"), y, lam=1), "too many for dummies"),
        (lambda: sb.diagnose(X[:, :2], y).predict({"x0": [1], "x1": [1, 2]}), "equally long"),
        (lambda: sb.diagnose(X, y, "poisson"), "never negative"),
        (lambda: sb.diagnose(X, 0 * y), "same label"),
        (lambda: sb.diagnose(0 * X, y, lam=1), "every covariate is constant"),
        (lambda: sb.diagnose(X * 1e-90, y), "'x0' is all below"),
        (lambda: sb.diagnose(X, y, "logistic"), "two classes"),
        (lambda: sb.diagnose(X, y, "lasso"), "smooth loss"),
        (lambda: sb.diagnose(X, y > 0, "hinge"), "smooth loss"),
        (lambda: sb.diagnose(X, y, "rigde"), "did you mean 'ridge'"),
        (lambda: sb.diagnose(X, y, lam=-1), "at least 0"),
        (lambda: sb.diagnose(X, y, lm.Ridge().fit(X, y), lam=1), "sets the loss"),
        (lambda: sb.diagnose(X, y, resamples=1), "at least 2"),
        (lambda: sb.diagnose(X, y).interval(95), "between 0 and 1"),
    ]:
        with pytest.raises(sb.SymbootError, match=message):
            call()


@pytest.mark.parametrize(
    "saved",
    [
        lambda f: f.to_csv(index=False),
        lambda f: f.to_csv(),
        lambda f: "\ufeff" + f.to_csv(index=False, quoting=csv.QUOTE_ALL, lineterminator="\r\n"),
        lambda f: f.to_csv(index=False, sep=";", decimal=","),
        lambda f: f.to_csv(index=False, sep=";"),
        lambda f: f.to_csv(index=False, sep="\t"),
        lambda f: f.to_csv(index=False, sep="\t", decimal=","),
        lambda f: f.to_csv(index=False, sep=";", decimal=",", quoting=csv.QUOTE_ALL).replace("-", "−"),
        lambda f: f.to_csv(index=False, sep="|").replace("|", " | "),
        lambda f: f.to_csv(index=False).replace("\n", ",\n") + ",,,,\n\n",
        lambda f: f.to_csv(index=False).replace("â", "a\u0302"),
    ],
)
def test_a_file_as_people_save_it(run, frame, saved):
    result = run(saved(frame), "--set", "lam=1/2", "--format", "json").json()
    expected = sb.diagnose(frame, "cured", "logistic", lam=0.5).to_frame().reset_index().to_dict("records")
    assert [result["intercept"], *result["coefficients"]] == list(map(pytest.approx, expected))


def test_a_bad_file_is_refused_by_its_column_and_row(run, frame):
    def with_cell(column, value):
        return frame.assign(**{column: frame[column].astype(object).mask(frame.index == 4, value)}).to_csv(
            index=False
        )

    for content, message in [
        (with_cell("dose", None), "'dose' has a missing value in row 5"),
        (with_cell("city", "NA"), "'city' has a missing value in row 5"),
        (with_cell("dose", "<0.1"), "'dose' has '<0.1' in row 5"),
        (with_cell("dose", "inf"), "'dose' has 'inf' in row 5"),
        (with_cell("cured", "Yes"), "'no', 'Yes' and 'yes'"),
        (frame.rename(columns={"cured": "curde"}).to_csv(), "did you mean 'curde'"),
        (frame.rename(columns={"city": "dose"}).to_csv(), "two columns are called 'dose'"),
        (frame.assign(id=[f"p{i}" for i in range(80)]).to_csv(), "'id' has 80 different values"),
        (frame.to_csv(index=False) + "NA,NA,NA,NA\n", "missing value in row 81"),
        ("a;cured\n0,5;no\n1,5;no\n2,x;yes\n", "'a' has '2,x' in row 3"),
        ("a;b;cured\n900;0,5;no\n1.200;1;no\n800;2;yes\n", "'1.200' in row 2, but this file's decimal mark"),
        (frame.assign(leak=frame.cured).to_csv(), "separable, in some rows or all, by column 'leak_yes'"),
        (frame.to_csv(index_label=False), "Expected 4 fields in line 2, saw 5"),
        (frame.to_csv().encode("cp1252"), "--encoding"),
        ("a;cured\n846;no\n1.234;no\n800;yes\n", "'1.234' may have a decimal mark or count thousands"),
        ("a;cured\n846;no\n1,234;no\n800;yes\n", "give --decimal"),
        ("a,cured\n" + "n.d.,no\n" * 5 + "1.5,no\n2.5,yes\n", "'a' has 'n.d.' in row 1"),
        (frame.to_csv(index=False, sep=" ").replace(",", ""), "give --separator"),
        (frame.rename(columns={"dose": "(intercept)"}).to_csv(), "would be called '(intercept)'"),
        ("My study,,,\n" + frame.to_csv(index=False), "remove any title"),
        ("", "not a table"),
    ]:
        result = run(content)
        assert (result.status, result.out) == (2, "")
        assert message in result.err


def test_the_options_of_the_command(run, frame, tmp_path):
    content = frame.assign(site=np.arange(80) % 2 + 1, zero=0).to_csv(sep=":").encode("cp1252")
    options = "--separator : --encoding cp1252 --drop city --categorical site --no-intercept --level 0.5 --resamples 9"
    result = run(
        content, *options.split(), "--set", "lam=1", "--format", "json", "--plot", tmp_path / "a.png"
    ).json()
    assert [row["name"] for row in result["coefficients"]] == ["âge, net", "dose", "site_1", "site_2", "zero"]
    dose, zero = result["coefficients"][1::3]
    assert dose["high"] - dose["estimate"] == pytest.approx(0.68 * dose["stderr"], rel=0.03)
    assert result["intercept"] is zero["stderr"] is zero["low"] is None
    assert result["methods"]["bootstrap"] > 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_bad_options_are_refused(run, frame):
    assert "unknown parameter 'seed'" in run(frame.to_csv(), "--set", "seed=1").err
    assert "is the target" in run(frame.to_csv(), "--drop", "cured").err
    assert "one character" in run(frame.to_csv(), "--separator", "::").err
    assert run(frame.to_csv(sep="\t"), "--separator", r"\t").status == 0


def test_names_stay_text(run, frame, pdflatex):
    names = {"âge, net": r"[é] 5% $\input{x}$_", "dose": "=1+1", "city": "@a\nb"}
    frame = frame.rename(columns=names)
    rows = list(csv.reader(io.StringIO(run(frame.to_csv(), "--format", "csv").out)))
    assert [row[0] for row in rows[2:5]] == [names["âge, net"], "'=1+1", "'@a\nb_Paris"]
    assert re.search(r"^@a\\nb_Paris ", run(frame.to_csv()).out, re.M)
    ax = sb.diagnose(frame, "cured", "logistic").plot()
    ax.figure.canvas.draw()
    assert ax.get_yticklabels()[0].get_text() == names["âge, net"]
    table = run(frame.to_csv(), "--format", "latex").out
    page = r"\documentclass{article}\usepackage{booktabs}\textwidth=30cm\begin{document}%s\end{document}"
    pdflatex(page % table)


def test_the_plot_shows_the_intervals(sample):
    fit = sb.diagnose(*sample())
    segments = np.array(fit.plot(0.8).collections[0].get_segments())
    assert_allclose(segments[:, :, 0].T, fit.interval(0.8))


def test_points_may_be_columns_in_a_dict_or_a_series(frame):
    fit = sb.diagnose(frame.dose, frame.cured, "logistic")
    for points in (frame.dose[:3], {"dose": list(frame.dose[:3])}):
        assert_allclose(
            fit.predict(points).estimate, fit.intercept + frame.dose[:3] * fit.coefficients["dose"]
        )


def test_a_bare_table_still_says_what_it_covers(run, frame):
    assert "not the true coefficients" in run(frame.to_csv(), "--set", "lam=1", "--format", "csv").err


def test_without_any_standard_error_no_method_is_compared():
    fit = sb.diagnose(np.eye(6, 2), np.arange(6))
    assert "nan" not in str(fit)
    assert set(fit.record()["methods"].values()) == {None}


@pytest.mark.parametrize(("name", "separator"), [("a, kg, net, dry, raw", ";"), ('a|"', ",")])
def test_a_heading_may_hold_other_separators(run, frame, name, separator):
    content = frame.rename(columns={"dose": name}).to_csv(index=False, sep=separator)
    assert run(content, "--format", "json").json()["coefficients"][1]["name"] == name


def test_codes_stay_as_they_are_written(run, frame):
    content = frame.assign(city=["10", "1.10", "02", "1.1"] * 20).to_csv()
    rows = run(content, "--categorical", "city", "--format", "json").json()["coefficients"]
    assert [row["name"] for row in rows[2:]] == ["city_1.10", "city_02", "city_10"]


def test_levels_that_differ_only_in_case_are_noted(frame):
    fit = sb.diagnose(frame.assign(city=["yes", "Yes", "no", "no"] * 20), "dose", "ols")
    assert "Column 'city' has levels 'Yes' and 'yes', which are kept apart." in fit.notes
