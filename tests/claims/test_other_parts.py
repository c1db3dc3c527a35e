"""False claims where other labels, limits and laws meet the proofs."""

import pytest
from scipy import stats

import symboot as sb

SIGNS, STUDENT, AT = sb.Ridge(labels="sign"), sb.Ridge(labels="student"), {"alpha": 2, "lam": 1}


@pytest.mark.parametrize(
    ("claim", "model", "options"),
    [
        ("var_true >= 0.2", SIGNS, AT | {"rho": 0}),
        ("at(var_true, rho=0) > 0.2", SIGNS, AT | {"noise": 0}),
        pytest.param(
            "bias2(ss(rho)) < bias2(ss(1/2))", SIGNS, AT | {"rho": "1/2", "noise": 0}, marks=pytest.mark.slow
        ),
        ("var_pb == 5*var_true", STUDENT, AT | {"dof": 1, "Delta": 1, "rho": 1}),
        ("var_true - var_cond == bias2_cond - bias2_true", STUDENT, AT | {"dof": 1, "Delta": 1, "rho": 1}),
        ("test_error <= 0", STUDENT, AT | {"over": {"dof": [1, 1.5]}, "Delta": 1, "rho": 1}),
        ("at(test_error, dof=1) <= test_error", STUDENT, AT | {"dof": 5, "Delta": 1, "rho": 1}),
    ],
)
def test_they_do_not_pass(claim, model, options):
    assert not sb.check(claim, model, **options).holds


@pytest.mark.parametrize("options", [{"dof": 5}, {"over": {"dof": [3, "inf"]}}])
def test_students_noise_has_proofs_where_it_has_a_variance(options):
    assert sb.check("var_cond <= var_true <= var_jk", STUDENT, **options).verdict == "proved"


def test_two_infinite_sides_are_named_so():
    assert "both sides are infinite" in sb.check("var_pb <= var_true", STUDENT, dof=1, **AT).reason


def test_rounded_moments_prove_and_refute_nothing():
    sb.Weights(stats.lognorm(1)).named("ln1")
    assert sb.check("var_ln1 = Theta(1/alpha)").verdict == "supported"
    assert sb.check("var_ln1 ~ (E - 1)*Delta/alpha").verdict == "undecided"
