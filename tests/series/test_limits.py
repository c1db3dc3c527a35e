"""Series at any limit: reference terms, and agreement with many-digit numbers."""

import json
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mpmath
import pytest
import sympy as sp

import symboot as sb
from symboot import Delta, alpha, lam, rho
from symboot.problem.parameters import Parameter

ROWS = json.loads((Path(__file__).parents[1] / "data" / "limits.json").read_text(encoding="utf-8"))
NAMES = {name: getattr(sb, name) for name in ("alpha", "lam", "Delta", "rho", "r")}
NAMES |= {name: Parameter(name, positive=True) for name in ("kappa", "c")}
RIDGE = sb.Ridge()


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['expression']} as {row['limit']}")
def test_reference_terms(row):
    key, relation, end = row.get("assume", "rho > 0").split(" ", 2)
    over = {key: [end, "inf"] if relation == ">" else [0, end]}
    order = max(0, int(sp.ceiling(sp.Rational(row["terms"][-1][0]))))
    values = row.get("set", {}) | row.get("fixed", {})
    quantity, over = RIDGE[row["expression"]], over if "assume" in row else {}
    if "solve_for" in row:  # where there are several roots, ends around the first term choose one
        power, first = row["terms"][0]
        ends = [f"{k}*({first})/alpha^({power})" for k in (0.9, 1.1)] if "fixed" in row else None
        quantity = quantity.root(row["solve_for"], ends)
    if any("log" in coefficient for _, coefficient in row["terms"]):
        with pytest.raises(sb.UnsupportedError, match="logarithms"):
            quantity.series(order, limit=row["limit"], over=over, **values)
        return
    series = quantity.series(order, limit=row["limit"], over=over, **values)
    assert sp.expand(series.limit.small - sp.sympify(row["small"], NAMES)) == 0
    point = {symbol: sp.Rational(5 + k, 13) for k, symbol in enumerate(NAMES.values())}
    point[alpha] *= 10 if relation == ">" else 1
    for (power, found), (wanted_power, wanted) in zip(series.terms.items(), row["terms"], strict=False):
        assert power == sp.Rational(wanted_power)
        assert abs((found / sp.sympify(wanted, NAMES)).xreplace(point).evalf(30) - 1) < 1e-24
    assert len(series.terms) >= len(row["terms"])


ATOMS = [f"{head}_{tag}" for head in ("var", "bias2") for tag in ("true", "cond", "ss", "jk", "pb", "rb")]
ATOMS += ["var_bayes", "test_error", "q12_fr_pb", "var(pb, 7)", "bias2(poisson_mix(1/3))", "bias2_rb_paper"]
ATOMS += ["var(weights(0: 1/4, 1: 1/4, 2: 1/2))", "var(m_of_n(1/2))"]
PATHS = [
    *(("alpha -> inf", {"lam": f"3*alpha^({g})/7"}) for g in ("-1", "1/3", "1/2", "1", "3/2")),
    ("alpha -> inf", {"r": "3/alpha"}),
    ("alpha -> inf", {"r": "1 - 2/alpha", "lam": "0"}),
    ("alpha -> inf", {"r": "1/(2*alpha)", "lam": "1/alpha"}),
    ("alpha -> inf", {"r": "1/alpha", "lam": "1/alpha"}),
    *(("lam -> 0", {"alpha": at}) for at in ("2/5", "1", "4/3", "3/2", "E/(E - 1)", "7/2")),
    ("lam -> 0", {"alpha": "1 - 2*sqrt(lam)"}),
    ("lam -> 0", {"alpha": "1 + lam^(1/3)"}),
    ("lam -> 0", {"alpha": "3/2 - lam"}),
    ("lam -> inf", {}),
    ("lam -> 2/3", {}),
    ("alpha -> 0", {}),
    ("alpha -> 0", {"lam": "0"}),
    ("alpha -> 0", {"lam": "alpha"}),
    ("alpha -> 5/2", {}),
    *((f"alpha -> {at}{side}", {"lam": "0"}) for at in ("1", "3/2", "E/(E - 1)") for side in "+-"),
    ("r -> 0", {}),
    ("r -> 1", {}),
    ("r -> 1", {"lam": "0"}),
    ("Delta -> 0", {}),
    ("rho -> inf", {}),
]


def assert_tends_to(quantity, series, values, small, digits):
    """The error is of the remainder's order: it falls by that power between two small values."""
    errors, limit = [], series.limit
    for size in (small, small / 2**12):
        at = limit.at(size)
        exact = quantity.evaluate(digits=digits, **values, **{limit.variable.name: at})
        errors.append(
            abs(sp.Float(exact, digits) - series.removeO().xreplace({limit.variable: at}).evalf(digits))
        )
    floor = abs(exact) * mpmath.mpf(10) ** (8 - digits)
    assert errors[1] <= max(2 * errors[0] * 2.0 ** (-12 * float(series.remainder)), floor)


@pytest.mark.mostly_slow
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))])
@pytest.mark.parametrize(("limit", "path"), PATHS, ids=str)
def test_random_expressions_agree_with_numbers(limit, path, seed):
    rng = random.Random(f"{seed} {limit} {path}")
    form = rng.choice(["{} - {}", "({})/(1 + {})", "{}*{}", "{} + sqrt(1 + {}^2)"])
    quantity = RIDGE[form.format(*rng.sample(ATOMS, 2))]
    values = (
        {name: f"{rng.randint(3, 30)}/11" for name in ("alpha", "lam", "Delta", "rho")} | {"r": "2/3"} | path
    )
    del values[limit.split()[0]]
    series = quantity.series(2, limit=limit, **values)
    assert_tends_to(quantity, series, values, sp.Rational(1, 2**72), digits=150)


@pytest.mark.parametrize(
    "text",
    [
        "var(m_of_n(1/sqrt(alpha)))",
        "bias2(m_of_n(3/alpha))",
        "var(m_of_n(1/alpha^2))",
        "var(ss(1/sqrt(alpha)))",
    ],
)
def test_a_scheme_may_move(text):
    values = {"lam": "2/3", "Delta": "1/2", "rho": 2}
    series = RIDGE[text].series(2, **values)
    assert series.terms
    assert_tends_to(RIDGE[text], series, values, sp.Rational(1, 2**40), digits=100)


@pytest.mark.parametrize(
    ("model", "name"), [("logistic", "var_pb"), pytest.param("poisson", "bias2_true", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize(
    "penalty",
    [
        "2*sqrt(alpha)",
        pytest.param("3/alpha", marks=pytest.mark.slow),
        pytest.param("1 + alpha^(1/3)", marks=pytest.mark.slow),
    ],
)
def test_smooth_losses_with_a_scaled_penalty(model, name, penalty):
    quantity = sb.Model(model, rho="1/2", lam=penalty)[name]
    series = quantity.series(2)
    errors = [
        abs(quantity.evaluate(alpha=size, digits=20) - series.removeO().subs(alpha, size).evalf(30))
        for size in (10**4, 10**6)
    ]
    assert 0 < errors[1] < 2 * errors[0] * 100.0 ** -float(series.remainder)


@pytest.mark.parametrize(
    "asked", [{"lam": "alpha/2"}, {"limit": "lam -> 0"}, {"r": "2/alpha"}, {"limit": "alpha -> 0"}], ids=str
)
def test_smooth_losses_refuse_other_limits(asked):
    with pytest.raises(sb.UnsupportedError, match="logistic has no series"):
        sb.Logistic().var_ss.series(1, **asked)


def test_each_case_comes_with_its_condition():
    rate = RIDGE.var_true.rate(limit="lam -> 0")
    below, on, above = rate.cases.values()
    assert [str(condition) for (condition,) in rate.cases] == ["alpha < 1", "Eq(alpha, 1)", "alpha > 1"]
    assert (on.exponent, on.coefficient) == (sp.Rational(-1, 2), Delta / 2)
    assert sp.cancel(above.coefficient - Delta / (alpha - 1)) == 0
    assert below == RIDGE.var_true.rate(limit="lam -> 0", over={"alpha": [0, 1]})
    assert rate.expr.subs({alpha: 1, lam: 4}) == Delta / 4
    with pytest.raises(sb.InputError, match="several cases"):
        _ = rate.coefficient


def test_two_thresholds_make_only_the_cases_that_exist():
    series = RIDGE.bias2_ss.series(0, limit="lam -> 0", r="1/2", Delta=1, rho=1)
    assert len(series.cases) == 5
    for size in (sp.Rational(1, 2), sp.Rational(3, 2), 3):
        wanted = RIDGE.bias2_ss.evaluate(alpha=size, lam=0, r="1/2")
        assert float(series.expr.subs(alpha, size)) == pytest.approx(wanted, rel=1e-12)


def test_constants_are_defined_and_have_any_precision():
    series = RIDGE.v_pb.series(0, limit="lam -> 0", alpha=2)
    v = series.coefficient(0).evalf(60)
    assert "where" in str(series) and series.records()["where"]
    (equation,) = series.equations
    assert (
        abs(
            equation.lhs.xreplace({equation.lhs.atoms(type(series.coefficient(0))).pop(): v})
            .subs({alpha: 2, lam: 0})
            .evalf(50)
            - 1
        )
        < 1e-45
    )
    assert pickle.loads(pickle.dumps(series)) == series
    at_the_peak = RIDGE.var_pb.rate(limit="lam -> 0", alpha="E/(E - 1)").coefficient
    assert sp.lambdify(Delta, at_the_peak)(2.0) == pytest.approx(float(at_the_peak.subs(Delta, 2)), rel=1e-13)


def test_zero_so_far_is_not_zero():
    assert not RIDGE.var_rb.series(1, limit="lam -> 0", alpha="1/2").is_zero
    assert RIDGE["var_ss - var_jk"].series(1, limit="lam -> 0", alpha=3, r=1).is_zero
    assert RIDGE.bias2_true.series(1, limit="alpha -> 1+", lam=0).is_zero
    assert RIDGE.bias2_true.series(2, limit="alpha -> 1-", lam=0).terms == {2: rho}


@pytest.mark.parametrize(
    ("text", "asked", "message"),
    [
        ("var_true", {"limit": "alpha -> 1", "lam": 0}, "two sides"),
        ("abs(lam - 2)*var_true", {"limit": "lam -> 2"}, "two sides"),
        ("var_true", {"limit": "lam -> -1"}, "cannot tend"),
        ("var_ss", {"limit": "r -> 1+"}, "cannot tend"),
        ("var_ss", {"limit": "r -> inf"}, "cannot tend"),
        ("var_true", {"limit": "lam -> 0", "lam": 1}, "both be set and move"),
        ("var_true", {"limit": "lam"}, "write a limit"),
        ("var_true", {"limit": "lam -> 0", "over": {"lam": [1, 2]}}, "ends short"),
        ("var_ss", {"r": "1 + 1/alpha"}, "must be in"),
        ("var_true", {"lam": "1 - alpha"}, "must be at least"),
        ("var_true", {"lam": "Detla*alpha"}, "did you mean 'Delta'"),
    ],
)
def test_mistakes_get_one_clear_line(text, asked, message):
    with pytest.raises(sb.InputError, match=message):
        RIDGE[text].series(1, **asked)


def test_limits_in_threads():
    def text(size):
        return str(RIDGE.var_pb.series(1, limit="lam -> 0", alpha=sp.Rational(size, 3)))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(text, range(1, 9))) == list(map(text, range(1, 9)))


def test_a_threshold_inherits_the_ranges_of_its_parameters():
    rate = RIDGE["var_pb - var_ss"].rate(limit="lam -> 0", over={"alpha": [2, 3]}, Delta=1, rho=1)
    assert [case.exponent for case in rate.cases.values()] == [0, sp.Rational(-1, 2), 0]


def test_each_root_of_a_threshold_is_a_case():
    rate = RIDGE.var_true.rate(limit="lam -> 0", alpha="3 + Delta^2 - 3*Delta")
    assert {case.coefficient for case in rate.cases.values() if case.exponent} == {sp.S.Half, 1}


def test_two_spellings_of_a_law_share_their_constants():
    gap = RIDGE["v(weights(1: 1/2, 2: 1/2)) - v(weights(2: 1/2, 1: 1/2))"]
    assert gap.series(1, limit="lam -> 0", alpha=2).is_zero
