"""The package against the reference in this folder, to the digits that docs/accuracy.md promises."""

import re
from pathlib import Path

import pytest

import symboot as sb

from . import resampling, residual_bootstrap, tiny_values

WITH_A_KINK, TWO_STAGE = 1e-7, 1e-6


def quick(model, **at):
    return pytest.param(model, at, id=",".join([model, *(f"{name}={x}" for name, x in at.items())]))


def slow(model, **at):
    case = quick(model, **at)
    return pytest.param(*case.values, id=case.id, marks=pytest.mark.slow)


def assert_agree(model, at, expected, tolerance):
    """Each value is asked for alone, since one that is hard to resolve would refine the others."""
    values = {name: sb.Model(model)[name].evaluate(**at) for name in expected}
    assert values == pytest.approx(expected, rel=tolerance, abs=0)


@pytest.mark.parametrize(
    ("model", "at"),
    [
        quick("huber", alpha=1.5, lam=0.2, r=0.7, rho=1.3, Delta=0.6, threshold=0.8),
        slow("huber", alpha=3, lam=0.3, r=0.6, Delta=0.5, threshold=1.345, outliers=0.2, outlier_scale=4),
        slow("huber", alpha=0.1, lam=0.01, r=0.99, threshold=1),
        slow("huber", alpha=1.2, lam=0.01, r=0.9, rho=3, threshold=0.1),
        slow("huber", alpha=5, lam=10, r=0.3, rho=2, threshold=2),
        slow("huber", alpha=200, lam=1, r=0.8, threshold=1),
        quick("hinge", alpha=2, lam=0.5, r=0.8, rho=1.5, noise=0.2),
        slow("hinge", alpha=0.1, lam=0.01, r=0.99),
        slow("hinge", alpha=3.4, lam=7, r=0.2, rho=3.5),
        slow("hinge", alpha=10, lam=0.01, r=0.5),
        slow("hinge", alpha=30, lam=0.015, r=0.95, rho=0.5, noise=1),
        slow("hinge", alpha=200, lam=1, r=0.5, noise=0.3),
        quick("lasso", alpha=2, lam=0.5, r=0.8, rho=1.4, Delta=0.7, density=0.3),
        slow("lasso", alpha=0.1, lam=0.01, r=0.99, density=0.2),
        slow("lasso", alpha=0.1, lam=2, r=0.9),
        slow("lasso", alpha=1, lam=0.01, r=0.95, rho=2),
        slow("lasso", alpha=0.7, lam=0.1, r=0.6, Delta=0.05, density=0.1),
        slow("lasso", alpha=40, lam=10, r=0.5, density=0.3),
        quick("elastic-net", alpha=0.7, lam=0.5, r=0.6, l1=0.4, density=0.3),
        slow("elastic-net", alpha=0.1, lam=10, r=0.8, l1=0.5),
        slow("elastic-net", alpha=1, lam=0.01, r=0.99, l1=0.5, rho=2, Delta=0.3),
        slow("elastic-net", alpha=200, lam=1, r=0.8, l1=0.5),
    ],
)
def test_biases_and_variances_with_a_kink(model, at):
    assert_agree(model, at, getattr(resampling, model.replace("-", "_"))(**at), WITH_A_KINK)


@pytest.mark.parametrize(
    ("model", "at"),
    [
        slow("huber", alpha=1000, lam=0.01, threshold=1),
        slow("huber", alpha=1000, lam=0.01, threshold=0.3, rho=2, outliers=0.1),
        slow("lasso", alpha=1000, lam=0.01, density=0.2),
        slow("lasso", alpha=0.1, lam=10, Delta=1.5),
    ],
)
def test_tiny_values_with_a_kink(model, at):
    assert_agree(model, at, getattr(tiny_values, model)(**at), WITH_A_KINK)


@pytest.mark.parametrize(
    ("model", "at"),
    [
        slow("poisson", alpha=8, lam=3, rho=0.1),
        slow("poisson", alpha=0.5, lam=0.1, rho=0.5),
        slow("poisson", alpha=2, lam=1),
        slow("poisson", alpha=4, lam=2, rho=2),
        slow("poisson", alpha=100, lam=0.01, rho=0.5),
        quick("logistic", alpha=2, lam=1, rho=1.5),
        slow("logistic", alpha=0.5, lam=0.01),
        slow("logistic", alpha=10, lam=0.1, rho=4),
        slow("logistic", alpha=100, lam=1),
    ],
)
def test_the_residual_bootstrap(model, at):
    assert_agree(model, at, getattr(residual_bootstrap, model)(**at), TWO_STAGE)


def test_the_package_gives_the_stored_robust_values(robust_row):
    model, stored = sb.Ridge(labels=robust_row["labels"], loss=robust_row["loss"]), robust_row["values"]
    values = {name: model[name].evaluate(**robust_row["at"]) for name in stored}
    assert values == pytest.approx(stored, rel=robust_row["rtol"], abs=0)


@pytest.mark.slow
def test_the_reference_gives_the_stored_huber_values(robust_row):
    if (robust_row["labels"], robust_row["loss"]) != ("contaminated", "huber"):
        pytest.skip("the reference has Huber's loss on contaminated labels")
    values, stored = resampling.huber(**robust_row["at"]), robust_row["values"]
    assert {name: values[name] for name in stored} == pytest.approx(stored, rel=robust_row["rtol"], abs=0)


def test_the_reference_does_not_import_the_package():
    for path in set(Path(__file__).parent.glob("*.py")) - set(Path(__file__).parent.glob("test_*.py")):
        assert not re.search(r"(from|import) symboot", path.read_text(encoding="utf-8")), path
