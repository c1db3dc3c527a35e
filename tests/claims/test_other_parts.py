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
        ("bias2(ss(rho)) < bias2(ss(1/2))", SIGNS, AT | {"rho": "1/2", "noise": 0}),
        ("var_pb == 5*var_true", STUDENT, AT | {"dof": 1, "Delta": 1, "rho": 1}),
        ("var_true - var_cond == bias2_cond - bias2_true", STUDENT, AT | {"dof": 1, "Delta": 1, "rho": 1}),
    ],
)
def test_they_do_not_pass(claim, model, options):
    assert not sb.check(claim, model, **options).holds


def test_rounded_moments_prove_and_refute_nothing():
    sb.Weights(stats.lognorm(1)).named("ln1")
    assert sb.check("var_ln1 = Theta(1/alpha)").verdict == "supported"
    assert sb.check("var_ln1 ~ (E - 1)*Delta/alpha").verdict == "undecided"
