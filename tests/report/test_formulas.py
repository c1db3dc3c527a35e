"""Closed forms in named unknowns: their values, their length, and how they are typeset."""

import mpmath
import pytest
import sympy as sp

import symboot as sb
from symboot.claims.reading import parse_claim
from symboot.problem.names import QUANTITIES

ridge = sb.Ridge()
POINT = {"alpha": "7/5", "lam": "3/11", "Delta": "2/3", "rho": "2", "r": "5/9"}
OTHERS = [
    "var_pb - var_true",
    "sqrt(var_jk)*log(1 + bias2_ss) + lam*v_ss",
    "bias2(bayesian)/var_bayes",
    "bias2(weights(1/2: 3/4, 4: 1/4)) - q12(ss(1/3), m_of_n(2))",
    "bias2(rb_paper, 7) - bias2_rb",
    "min(test_error, lam)",
    "diff(q_pb, lam) + diff(m_rb_paper, alpha)",
    "test_error(ss) - at(test_error, lam=2*lam, alpha=alpha/2) + at(q_fr, lam=1)",
]


def exactly(point):
    return {getattr(sb, name): sp.Rational(value) for name, value in point.items()}


def value(form, point):
    """From `expr` and `where` alone. A sum over Poisson weights is cut off, and a root is found anew."""
    known = exactly(point)
    for equation in reversed(form.where):
        left, right = (
            side.xreplace(known).replace(sp.Sum, lambda f, k: sp.Add(*(f.subs(k[0], i) for i in range(25))))
            for side in equation.args
        )
        if equation.lhs.is_Symbol:
            known[left] = right.evalf(20)
        else:
            (v,) = left.free_symbols
            gap = sp.lambdify(v, left - right, "mpmath")
            known[v] = sp.Float(mpmath.findroot(gap, (1e-3, 1e3), solver="anderson", tol=1e-26))
    return float(form.expr.xreplace(known))


@pytest.mark.mostly_slow
@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("text", [*(name for name in QUANTITIES if "_rr" not in name), *OTHERS])
def test_a_closed_form_has_the_quantitys_value(text, paper):
    form = ridge[text].closed_form(paper=paper)
    assert value(form, POINT) == pytest.approx(ridge[text].evaluate(**POINT), rel=1e-10)


@pytest.mark.mostly_slow
@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize(
    "fixed", [{"lam": 0}, {"alpha": 2, "rho": 3}, {"lam": "Delta/rho"}, {"r": 1}], ids=str
)
@pytest.mark.parametrize("text", ["q_rb_paper + bias2_ss", "var_pb + var_bayes"])
def test_with_values_set(text, fixed, paper):
    quantity = ridge[text].fixing(fixed)
    point = {name: x for name, x in (POINT | {"alpha": "3"}).items() if name not in fixed}
    assert value(quantity.closed_form(paper=paper), point) == pytest.approx(
        quantity.evaluate(**point), rel=1e-10
    )


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("q_fr", "m**2*(alpha*rho + rho + Delta - 2*m)/(alpha*rho**2 - m**2)"),
        ("q12_fr", "m**2/rho"),
        ("q12_rr", "m**2*(alpha*rho + rho - 2*m)/(alpha*rho**2 - m**2)"),
        ("q_ss", "m**2*(alpha*rho*r + rho + Delta - 2*m)/(alpha*rho**2*r - m**2)"),
        ("q12_pb", "m**2*(alpha*rho + rho + Delta - 2*m)/(alpha*rho**2 - m**2)"),
        ("q12_fr_ss", "m_fr*m_ss*(alpha*rho + rho + Delta - m_fr - m_ss)/(alpha*rho**2 - m_fr*m_ss)"),
        ("m_fr", "rho*(1 - lam*v)"),
    ],
)
def test_the_papers_equations_come_out_as_printed(name, printed):
    assert str(ridge[name].closed_form(paper=True).expr).count("*") == printed.count("*")
    assert sp.sympify(str(ridge[name].closed_form(paper=True).expr)) == sp.sympify(printed)
    assert sp.count_ops(ridge[name].closed_form().expr) <= sp.count_ops(sp.sympify(printed))


def test_an_unknown_never_takes_a_parameters_name():
    form = ridge["var(weights(a: 1/2, T: 1/2))"].closed_form()
    assert {str(equation.lhs) for equation in form.where} >= {"a0", "T0", "u"}


@pytest.mark.mostly_slow
@pytest.mark.parametrize("name", [*QUANTITIES, "lam*v_fr", "lam*v_pb", "lam^2/bias2_true", "var_rb/lam^2"])
def test_expr_is_regular_without_a_penalty(name):
    for alpha in ("1/2", "3"):
        point = POINT | {"alpha": alpha, "lam": "0"}
        if (expected := ridge[name].evaluate(**point)) != float("inf"):
            assert float(ridge[name].expr.xreplace(exactly(point))) == pytest.approx(
                expected, rel=1e-12, abs=1e-14
            )


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    "name", [x for x in QUANTITIES if x.startswith(("var", "bias2")) and x != "bias2_pb"]
)
@pytest.mark.parametrize(("alpha", "lam"), [(1e8, 0.3), (1e4, 1e-6), (3.0, 1e-9)])
def test_expr_keeps_its_digits_in_floats(name, alpha, lam):
    quantity = ridge[name].fix(Delta=1, rho=1, r=0.6)
    expected = pytest.approx(quantity.evaluate(alpha=alpha, lam=lam), rel=1e-12, abs=0)
    for form in (quantity, quantity.fix(alpha=alpha), quantity.fix(lam=lam)):
        assert sp.lambdify([sb.alpha, sb.lam], form.expr)(alpha, lam) == expected


def test_two_fits_that_nearly_agree_lose_only_the_digits_that_they_share():
    function = sp.lambdify([sb.alpha, sb.lam], ridge.bias2_pb.fix(Delta=1, rho=1).expr)
    assert function(1e6, 0.3) == pytest.approx(ridge.bias2_pb.evaluate(alpha=1e6, lam=0.3), rel=1e-8, abs=0)


@pytest.mark.parametrize(("alpha", "expected"), [("1/2", "1/4"), ("1", "0"), ("3", "0")])
def test_expr_has_its_limit_without_a_penalty(alpha, expected):
    point = exactly({"alpha": alpha, "rho": 1})
    assert sp.limit(ridge.bias2_true.expr.subs(point), sb.lam, 0) == sp.Rational(expected)
    assert ridge.bias2_true.fix(alpha=alpha, rho=1).expr.subs(sb.lam, 0) == sp.Rational(expected)


def test_expr_is_short_and_has_its_limit():
    assert [str(ridge[name].expr).count("sqrt") for name in ("q_ss", "bias2_rb_paper", "bias2_jk")] == [
        3,
        4,
        3,
    ]
    at_half = ridge.var_true.expr.subs({sb.alpha: sp.S.Half, sb.rho: 1, sb.Delta: 1})
    assert sp.limit(at_half, sb.lam, 0) == sp.Rational(5, 4)
    assert ridge["var_rb - var_rb_paper"].expr == ridge["var_rb - var_rb_paper"].closed_form().expr == 0


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("name", ["q_ss", "bias2_jk", "q_rb_paper", "q12_fr_ss"])
def test_a_closed_form_reads_back_with_its_where_block(name, paper):
    source = ridge[name].closed_form(paper=paper).latex()
    (read,) = parse_claim(source, ridge)
    assert (read.left, read.relation) == (ridge[name].formula, "==")
    assert float(read.right.xreplace(exactly(POINT))) == pytest.approx(
        ridge[name].evaluate(**POINT), rel=1e-12
    )


def test_the_command(cli, tmp_path):
    assert cli("formula", "q_ss", "--paper", "--set", "rho=1").out.startswith(
        "q_ss = m**2*(Delta + alpha*r - 2*m + 1)/(alpha*r - m**2)\n  where m = 1 - lam*v\n"
    )
    assert cli("formula", "var_pb", "--format", "json").json()["where"][1] == "a = 1 - lam*v"
    assert cli("formula", "var_jk", "-o", tmp_path / "jk.tex").status == 0
    assert r"\text{where}" in (tmp_path / "jk.tex").read_text(encoding="utf-8")
    assert "only ridge has closed forms" in cli("formula", "var_pb", "--model", "logistic").err


def test_equations_are_typeset_and_a_rate_is_bare():
    assert r"\sum" in ridge.var_pb.equations._repr_latex_()
    rate = ridge["var_pb - var_true"].rate()
    assert rate.latex() == r"\frac{\Delta \left(3 - 4 \lambda\right)}{\alpha^{3}}"
    assert r"\lambda = \frac{3}{4}" in rate.vanishes_at.latex()
    assert r"\text{or}\ \Delta = 0" in rate.vanishes_at.latex()


def test_a_closed_form_states_the_values_that_it_is_for():
    form = ridge.var_true.closed_form(alpha=2, lam=1)
    assert str(form).endswith("with alpha = 2, lam = 1")
    assert sb.check(form.latex())


def test_no_line_ends_between_an_unknown_and_its_value():
    assert "\n&a = " in ridge.q_ss.closed_form().latex()


def displays():
    forms = [
        ridge[text].closed_form(paper=paper) for text in [*QUANTITIES, *OTHERS] for paper in (False, True)
    ]
    forms += [ridge[name].closed_form(lam=0) for name in ("var_true", "var_pb", "bias2_ss")]
    series = [ridge[name].series(5) for name in ("var_pb", "bias2_ss", "bias2_jk")]
    series += [sb.Logistic().bias2_jk.series(3), sb.Poisson().var_pb.series(3)]
    series += [ridge[name].series(k, limit="lam -> 0") for name, k in (("var_jk", 1), ("var_pb", 0))]
    rates = [sb.Logistic()["bias2_rb - bias2_cond"].rate(), ridge.var_ss.rate(limit="lam -> 0")]
    others = [ridge.var_pb.equations, sb.check("var_pb - var_true ~ Delta*(3 - 4*lam)/alpha^3")]
    others += [ridge.var_pb.simulate(alpha=alpha, lam=1, d=5, trials=3) for alpha in (2, [1, 2])]
    return [
        *(x.latex() for x in (*forms, *rates, *others)),
        *(x.latex(where=True) for x in series),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_every_display_fits_a_column(pdflatex, columns):
    body = "\n".join(rf"Text. \begin{{equation}} {display} \end{{equation}}" for display in displays())
    pdflatex(
        rf"\documentclass[{columns}]{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
