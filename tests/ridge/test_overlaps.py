"""The closed forms against the paper's printed equations, and against its matrix equations iterated."""

import itertools
import math

import mpmath
import numpy as np
import pytest
import sympy as sp

import symboot as sb
from symboot.problem.atoms import atoms_in
from symboot.problem.names import QUANTITIES
from symboot.problem.schemes import Reweighting
from symboot.problem.weights import Bernoulli

ridge = sb.Ridge()
PRINTED = {
    "132 v": "v_fr == (1 - lam - alpha + sqrt((alpha + lam - 1)^2 + 4*lam))/(2*lam)",
    "132 m": "m_fr == rho*(1 - lam*v_fr)",
    "132 q": "q_fr == m_fr^2*(alpha*rho + rho + Delta - 2*m_fr)/(alpha*rho^2 - m_fr^2)",
    "132 q12": "q12_fr == m_fr^2/rho",
    "133 q12": "q12_rr == m_rr^2*(alpha*rho + rho - 2*m_rr)/(alpha*rho^2 - m_rr^2)",
    "134 v": "v_ss == (1 - lam - alpha*r + sqrt((alpha*r + lam - 1)^2 + 4*lam))/(2*lam)",
    "134 q": "q_ss == m_ss^2*(alpha*rho*r + rho + Delta - 2*m_ss)/(alpha*rho^2*r - m_ss^2)",
    "134 q12": "q12(ss, ss(1/3)) == m_ss*m(ss(1/3))*(alpha*rho + rho + Delta - m_ss - m(ss(1/3)))"
    "/(alpha*rho^2 - m_ss*m(ss(1/3)))",
    "135 q12": "q12_pb == m_pb^2*(alpha*rho + rho + Delta - 2*m_pb)/(alpha*rho^2 - m_pb^2)",
    "141 m": "m_rb_paper == q_fr*(1 - lam*v_fr)",
    "141 q": "q_rb_paper == m_rb_paper^2*(alpha*q_fr + q_fr + train_error - 2*m_rb_paper)"
    "/(alpha*q_fr^2 - m_rb_paper^2)",
    "141 q12": "q12_rb_paper == m_rb_paper^2*(alpha*q_fr + q_fr - 2*m_rb_paper)/(alpha*q_fr^2 - m_rb_paper^2)",
    "141 noise": "train_error == (rho + Delta - 2*m_fr + q_fr)/(1 + v_fr)^2",
    "143": "q12_fr_pb == m_fr*m_pb*(alpha*rho + rho + Delta - m_fr - m_pb)/(alpha*rho^2 - m_fr*m_pb)",
    "144": "q12_fr_ss == m_fr*m_ss*(alpha*rho + rho + Delta - m_fr - m_ss)/(alpha*rho^2 - m_fr*m_ss)",
    "181": "test_error == rho - 2*m_fr + q_fr + Delta",
}
POINT = {
    sb.alpha: sp.Rational(13, 10),
    sb.lam: sp.Rational(2, 7),
    sb.Delta: sp.Rational(3, 5),
    sb.rho: 2,
    sb.r: sp.Rational(5, 9),
}


@pytest.mark.parametrize("equation", PRINTED.values(), ids=PRINTED)
def test_the_printed_equations_hold_in_plain_sympy(equation):
    left, right = (ridge[side].expr.subs(POINT).evalf(40) for side in equation.split("=="))
    assert abs(left / right - 1) < 1e-35


def iterated(joint, alpha, lam, Delta):
    """Eqs. 18 and 19 at ρ = 1, for a list of (p₁, p₂, probability)."""
    m, Q, V, one = np.zeros(2), np.eye(2), np.eye(2), np.ones(2)
    for _ in range(400):
        B = np.outer(one, m) @ np.linalg.inv(Q) - np.eye(2)
        inside = (1 - m @ np.linalg.solve(Q, m) + Delta) * np.outer(one, one) + B @ Q @ B.T
        p = np.array(joint)
        G = p[:, :2] / (1 + p[:, :2] * np.diag(V))
        V_hat, Q_hat = alpha * np.diag(p[:, 2] @ G), alpha * (G.T * p[:, 2]) @ G * inside
        V = np.linalg.inv(lam * np.eye(2) + V_hat)
        m, Q = V @ V_hat @ one, V @ (np.outer(V_hat @ one, V_hat @ one) + Q_hat) @ V
    return m, Q, V


LAWS = {
    "pb": [(k, math.exp(-1) / math.factorial(k)) for k in range(20)],
    "ss(0.7)": [(0, 0.3), (1, 0.7)],
    "ss(0.4)": [(0, 0.6), (1, 0.4)],
    "weights(1/2: 3/4, 4: 1/4)": [(0.5, 0.75), (4, 0.25)],
}


@pytest.mark.parametrize(("first", "second"), list(itertools.combinations_with_replacement(LAWS, 2)))
@pytest.mark.parametrize("alpha", [0.6, 3])
def test_any_two_schemes_solve_the_matrix_equations(first, second, alpha):
    at = {"alpha": alpha, "lam": 0.4, "Delta": 0.7}
    m, Q, V = iterated([(p, q, a * b) for p, a in LAWS[first] for q, b in LAWS[second]], **at)
    texts = [f"m({first})", f"v({second})", f"q({first})", f"q12({first}, {second})"]
    assert sb.evaluate([ridge[text] for text in texts], **at) == pytest.approx(
        [m[0], V[1, 1], Q[0, 0], Q[0, 1]], rel=1e-11
    )


@pytest.mark.parametrize(
    "name", [name for name, entry in QUANTITIES.items() if entry.atom.definition() is not None]
)
def test_the_engine_agrees_with_each_definition(name):
    (atom,) = atoms_in(ridge[name].formula)
    assert sb.Quantity(ridge, atom.symbol - atom.definition()).expansion().is_exactly_zero


@pytest.mark.parametrize(
    "name", [name for name in QUANTITIES if name[:3] in ("var", "bia") and name[-2:] not in ("jk", "es")]
)
def test_the_documented_definitions_are_true(name):
    assert sb.check(f"{name} == {QUANTITIES[name].formula}").verdict == "proved"


def test_the_jackknife_is_the_limit_of_subsampling():
    for head in ("var", "bias2"):
        near, limit = sb.evaluate(
            [ridge[f"{head}_ss"], ridge[f"{head}_jk"]], alpha=1.1, lam=0.02, r=1 - 1e-12
        )
        assert near == pytest.approx(limit, rel=1e-9)


def test_a_named_function_evaluates_and_solves_its_equation():
    expr, (of_v, of_T, of_u) = ridge.var_pb.expr, ridge.var_pb.equations
    assert "u_pb(alpha, lam)" in str(expr)
    expected = ridge.var_pb.evaluate(**{s.name: x for s, x in POINT.items()})
    assert float(expr.subs(POINT).evalf()) == pytest.approx(expected, rel=1e-14)
    assert sp.lambdify(list(POINT), expr)(*map(float, POINT.values())) == pytest.approx(expected, rel=1e-12)
    for equation in (of_v, of_T, of_u):
        gap = (
            (equation.lhs - equation.rhs)
            .subs(POINT)
            .replace(sp.Sum, lambda f, k: sum(f.subs(k[0], i) for i in range(30)))
        )
        assert abs(gap.xreplace({f: f.evalf(30) for f in gap.atoms(sp.Function)})) < 1e-25


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    "name",
    [
        *("var_true", "bias2_jk", "var_pb", "bias2_ss", "var_rb", "bias2_rb", "lam*v_fr", "sqrt(lam)*var_pb"),
        *("bias2_pb/bias2_jk", "lam^2/bias2_true", "var_rb/lam^2", "var(weights(1: 1/2, 3: 1/2))/var_rb"),
    ],
)
@pytest.mark.parametrize("alpha", ["1/2", "1", "5/4", "10/7", "E/(E - 1)", "3"])
def test_the_closed_form_without_a_penalty_is_the_limit(name, alpha):
    quantity = sb.Ridge(lam=0, Delta=0.6, rho=2, r=0.7)[name]
    assert float(quantity.expr.subs(sb.alpha, sp.sympify(alpha))) == pytest.approx(
        quantity.evaluate(alpha=alpha), rel=1e-12
    )


@pytest.mark.parametrize(
    "text",
    ["lam^2*rho/bias2_true", "bias2_pb/bias2_true", "(v_pb - 1/(alpha - 1))*m_pb/lam/v_pb*bias2_jk/lam"],
)
def test_a_series_without_a_penalty_is_that_of_the_limit(text):
    quantity = sb.Ridge(lam=0, Delta=0.6, rho=2)[text]
    assert float(quantity.series(9).removeO().subs(sb.alpha, 10**4)) == pytest.approx(
        quantity.evaluate(alpha=1e4), rel=1e-12, abs=0
    )


@pytest.mark.parametrize("view", [lambda q: q.series(2), lambda q: q.expr])
def test_zero_over_zero_has_no_view(view):
    with pytest.raises(sb.NoAnswerError, match="divides by zero"):
        view(sb.Ridge(Delta=0)["Delta/var_cond"])


def test_lambdify_tells_laws_apart_and_keeps_mpmaths_digits():
    quantity = ridge["v(m_of_n(r/2)) - v(m_of_n(r^2))"]
    arguments, exact = (sb.alpha, sb.lam, sb.r), quantity.evaluate(alpha=2, lam=1, r=0.25, digits=40)
    assert sp.lambdify(arguments, quantity.expr)(2, 1, 0.25) == pytest.approx(float(exact), rel=1e-10)
    with mpmath.workdps(40):
        assert abs(sp.lambdify(arguments, quantity.expr, "mpmath")(2, 1, 0.25) / exact - 1) < 1e-38


@pytest.mark.parametrize("model", [ridge, sb.Ridge(covariance="ar1(0.5)")], ids=str)
def test_bernoulli_weights_are_subsampling_without_its_rescaling(model):
    weights, subsample = Reweighting(Bernoulli(0.75)), sb.Subsampling(0.75)
    ratios = [of(weights) / of(subsample) for of in (model.variance, model.bias2)]
    assert sb.evaluate(ratios, alpha=2, lam=1) == pytest.approx([1 / 4, 1 / 16], rel=1e-9)
