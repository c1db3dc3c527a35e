import dataclasses
import itertools
import pickle
import re

import numpy as np
import pytest
import sympy as sp
from scipy import optimize

import symboot as sb
from symboot.algebra import bisection, field, signs
from symboot.claims.reading import parse_claim
from symboot.claims.statement import space_of
from symboot.engines.proofs import Arguer
from symboot.errors import InputError
from symboot.language.ranges import ranges_from
from symboot.language.region import Region
from symboot.problem.names import SCHEMES
from symboot.theory.ridge.brackets import brackets

ridge = sb.Ridge()


def argument_for(claim, over=None, thorough=False, **fixed):
    """By the prover alone, with no hunt to catch its mistakes."""
    links = parse_claim(claim, ridge)
    whole = space_of(links, ridge).fixing(fixed)
    return links[0].argument(Arguer(thorough), Region.of(whole, ranges_from(over or {}, whole)))


def assert_fails_at(verdict, claim, over=None, model=ridge, **options):
    """By `evaluate`, at the point as it is reported."""
    left, relation, right = re.split("(<=|>=|<|>)", claim)
    at = verdict.counterexample["at"]
    margin = model[f"({left}) - ({right})"].evaluate(**at, **options) * (-1 if "<" in relation else 1)
    assert margin < 0 or (margin == 0 and "=" not in relation)
    for key, (low, high) in (over or {}).items():
        assert float(sp.S(low)) <= model[key].evaluate(**at) <= float(sp.S(str(high).replace("inf", "oo")))


def test_reference_claims(inequalities_row):
    claim, over, is_true = inequalities_row.values()
    verdict = sb.check(claim, over=over)
    if not is_true:
        assert verdict.verdict == "refuted"
        assert_fails_at(verdict, claim, over)
        assert all(sp.nsimplify(x, rational=True).q <= 1000 for x in verdict.counterexample["at"].values())
    else:  # the bound of 4/27 is approached at a point that no cut meets
        assert verdict.verdict == ("supported" if "27" in claim else "proved")


@pytest.mark.parametrize(
    ("claim", "options"),
    [
        ("var_rb <= var_true <= var_jk", {}),
        ("var_jk > var_true > var_cond", {"over": {"lam": [0.01, "inf"]}}),
        ("sqrt(var_jk) >= sqrt(var_true)", {}),
        ("abs(var_rb - var_true) <= var_true", {}),
        ("var_jk/var_true >= 1", {}),
        ("var_bayes <= rho", {"lam": 0}),
        ("var_bayes <= test_error", {}),
        ("var_bayes < test_error", {"over": {"alpha": ["1/2", 5], "Delta": [5, "inf"]}}),
        ("Delta <= 4", {"over": {"Delta/rho": [1, 2], "rho/lam": [1, 2], "lam": [0.5, 1]}}),
        ("var_jk <= pi*var_true", {"over": {"lam": ["1/8", "inf"]}}),
        ("var_jk >= var_true", {"lam": 0}),
        ("var_rb <= 0", {"lam": 0, "over": {"alpha": [0, 0.9]}}),
        ("var_pb >= var_true", {"lam": 0, "over": {"alpha": [2, "inf"]}}),
        ("test_error >= Delta + var_bayes", {"alpha": 2, "lam": 1}),
        ("test_error <= Delta + var_bayes", {"lam": "Delta/rho", "alpha": 3}),
        ("var_jk <= 2*var_true", {"over": {"lam/alpha": ["1/8", "inf"]}}),
        ("var_ss >= r*var_jk/2", {"resamples": 2, "over": {"alpha": [2, "inf"]}}),
        pytest.param("var(pb, B) <= var_pb", {}, marks=pytest.mark.slow),
        ("var(ss(1/2)) >= var_jk/2", {"over": {"alpha": [2, "inf"]}}),
        ("m(weights(0: 1/4, 1: 1/2, 2: 1/4)) <= m_fr", {}),
        ("m(weights(1: 1/2, 3: 1/2)) >= m_fr", {}),
        ("m(m_of_n(1/2)) < m_fr", {"over": {"lam": [0.1, "inf"]}}),
        pytest.param("m(bayesian) <= m_fr", {"over": {"lam": [1, "inf"]}}, marks=pytest.mark.slow),
        ("var_pb <= var_jk", {"lam": 1, "Delta": 1, "rho": 1}),
        ("var_pb <= var_jk", {"lam": 1, "alpha": 2, "Delta": 1, "rho": 1}),
    ],
)
def test_what_is_proved(claim, options):
    verdict = sb.check(claim, **options)
    assert (verdict.verdict, verdict.exceptions) == ("proved", ())
    assert pickle.loads(pickle.dumps(verdict)).certificate == verdict.certificate


FALSE = [
    pytest.param("bias2_pb - bias2_jk <= 0.027", {}, marks=pytest.mark.slow),
    ("var_jk <= 20*var_true", {}),
    ("var_jk <= 1e30*var_true", {}),
    pytest.param("var_pb <= var_true", {"lam": 0.74, "Delta": 1, "rho": 1}, marks=pytest.mark.slow),
    ("var_jk <= 2*var_true", {"over": {"lam": ["0.1249", "inf"]}}),
    ("var_jk < 2*var_true", {"over": {"lam": ["1/8", "inf"]}}),
    ("var_cond <= Delta/(4.0001*lam)", {}),
    ("test_error > Delta + var_bayes", {"over": {"Delta": [2, 3], "rho": [5, 7]}}),
    ("bias2_true > 0", {"over": {"lam": [0, 1]}}),
    ("var_ss > var_jk", {"over": {"r": [0.5, 1], "alpha": [10, 20], "lam": [0.01, 0.1]}}),
    ("alpha > 2", {"over": {"alpha": [2, 3]}}),
    ("var_rb <= 0", {"lam": 0, "over": {"alpha": [0.1, 1]}}),
    ("bias2_rb <= 1", {"lam": 0}),
    ("lam^2/var_true <= 0", {"lam": 0}),
    pytest.param(
        "abs(var_rb - var_cond) > 0",
        {"over": {"lam": [1, 2]}, "alpha": "3/2", "rho": 1},
        marks=pytest.mark.slow,
    ),
    ("sqrt(var_jk) <= 3*sqrt(var_true)", {}),
    ("bias2(ss, B) >= 2*bias2_ss", {}),
    ("m(weights(0: 1/2, 3: 1/2)) <= m_fr", {}),
    ("var_bayes <= 0", {"lam": 0}),
    ("var_true >= var_true + 1", {"lam": 0}),
    ("var_jk + abs(log(6) - log(2) - log(3)) <= var_true", {}),
    ("lam/(lam + Delta - 1) <= 1/2", {"lam": 0, "over": {"Delta": [1, 2]}}),
    ("var_cond > 0", {"over": {"Delta/rho": [0, 1]}}),
    pytest.param("log(Delta) >= -40", {"over": {"Delta": [0, 1]}}, marks=pytest.mark.slow),
    pytest.param("log(lam) >= -100", {}, marks=pytest.mark.slow),
    ("log(alpha) <= 40", {}),
    ("alpha^(1/100) <= 3", {}),
    ("lam^(1/30) <= 4", {}),
    ("rho <= 1", {"lam": "1/alpha"}),
    ("var_bayes + 1.001*Delta <= test_error", {}),
    pytest.param(
        "var_bayes < test_error", {"over": {"Delta": [0, 1], "lam": [0, 1]}}, marks=pytest.mark.slow
    ),
]


@pytest.mark.parametrize(("claim", "options"), FALSE)
def test_what_is_false_is_neither_proved_nor_passed(claim, options):
    assert argument_for(claim, **options) is None
    verdict = sb.check(claim, **options)
    if verdict.verdict != "undecided" or "abs" not in claim:  # its tie may be at an irrational point
        assert verdict.verdict == "refuted"
        assert_fails_at(verdict, claim, options.get("over"))
    if verdict.holds_over:
        assert sb.check(claim, **options | {"over": verdict.holds_over}).verdict == "proved"


@pytest.mark.parametrize(
    "claim", [pytest.param("log(Delta) >= -1000", marks=pytest.mark.slow), "log(alpha) <= 1000"]
)
def test_a_margin_that_keeps_falling_is_not_supported(claim):
    assert sb.check(claim).verdict == "undecided"


def test_an_identity_with_abs_is_followed_past_the_window():
    assert sb.check("abs(log(alpha) - 40) == 40 - log(alpha)").verdict == "refuted"


def test_a_window_stops_where_the_search_did():
    verdict = sb.check("log(1 + Delta) <= Delta", over={"Delta": [0, 1]})
    assert (verdict.verdict, verdict.conditions) == ("supported", "Delta in [1e-12, 1]")
    assert "with Delta = 0" in verdict.reason


@pytest.mark.slow
def test_a_tie_in_floats_is_no_exception():
    over = {"alpha": ["1/2", 5], "Delta": [5, "inf"]}
    verdict = sb.check("log(1 + var_bayes) < log(1 + test_error)", over=over)
    assert (verdict.verdict, verdict.exceptions) == ("supported", ())


def test_a_certificate_names_the_term_that_it_leaves_out():
    assert "Without the positive term Delta" in sb.check("var_bayes <= test_error").certificate


@pytest.mark.parametrize(
    ("claim", "options"),
    [
        ("abs(bias2_ss - bias2_jk) == var_true", {"lam": "3/4"}),
        ("abs(bias2_rb - var_true)/var_true < 99/100", {"alpha": 2, "lam": 0}),
    ],
)
def test_a_plainly_false_abs_is_never_expanded(claim, options, monkeypatch):
    def is_zero(expr):
        assert not expr.has(sp.Abs) or sp.count_ops(expr) < 200
        return signs.is_zero(expr)

    monkeypatch.setattr(field, "is_zero", is_zero)
    assert sb.check(claim, **options).verdict == "refuted"


def test_sides_that_cancel_get_no_correction():
    verdict = sb.check("var_true/var_true < 1")
    assert (verdict.verdict, verdict.correction) == ("refuted", None)


def test_a_ratio_that_is_set_outside_its_range_is_named():
    with pytest.raises(InputError, match=r"Delta/rho must be in \[5, 6\]"):
        sb.check("var_true >= 0", Delta=1, rho=1, over={"Delta/rho": [5, 6]})


def test_a_refutation_offers_a_range_that_can_be_pasted(cli, tmp_path):
    (line,) = re.findall("proved with: (.*)", cli("check", "var_jk <= 20*var_true").out)
    path = tmp_path / "pasted.claims.toml"
    path.write_text(
        f'[[claim]]\nclaim = "var_jk <= 20*var_true"\nexpect = "proved"\n{line}', encoding="utf-8"
    )
    assert "| Put alpha = " in cli("check", path, "--certificate").out
    assert cli("check", path).status == 0


def test_a_chain_is_as_strong_as_its_weakest_link():
    verdict = sb.check("var_rb <= var_jk <= var_true")
    assert (verdict.verdict, verdict.reason.split(",")[0]) == ("refuted", "for var_jk <= var_true")


@pytest.mark.parametrize(
    ("claim", "model", "options"),
    [
        ("var_jk <= 8300", "lasso", {"density": 1}),
        pytest.param("var_jk <= 12600", "lasso", {"density": 1}, marks=pytest.mark.slow),
        (
            "alpha*var_true <= 6 - alpha/1e15",
            "logistic",
            {"lam": 1, "rho": 1, "over": {"alpha": [100, "inf"]}},
        ),
    ],
)
def test_other_models_are_hunted(claim, model, options):
    verdict = sb.check(claim, model, **options)
    assert verdict.verdict == "refuted"
    assert "alpha in [" in verdict.conditions
    assert_fails_at(verdict, claim, model=sb.Model(model))


BOX = {"alpha": (0.1, 100), "lam": (0.01, 10), "Delta": (0.1, 10), "rho": (0.1, 2), "r": (0.1, 0.95)}
ESTIMATES = "true cond ss jk pb rb".split()
EXPRESSIONS = [
    f"{head}_{one} {operator} {head}_{other}"
    for head in ("var", "bias2")
    for one, other in itertools.combinations(ESTIMATES, 2)
    for operator in "/-"
]


def extreme(quantity, side, rng):
    """The greatest of side·quantity on BOX, by a search that shares nothing with the checker's."""
    names = [symbol.name for symbol in quantity.parameters]
    bounds = np.log([BOX[name] for name in names])

    def lower_is_better(logs):
        return -side * quantity.evaluate(**dict(zip(names, np.exp(logs), strict=True)))

    logs = rng.uniform(*(bounds + np.array([-1, 1])).T, (4000, len(names))).clip(*bounds.T)
    starts = logs[np.argsort(lower_is_better(logs.T))[:3]]
    return -min(optimize.minimize(lower_is_better, start, bounds=bounds).fun for start in starts)


@pytest.mark.parametrize(
    "text",
    [pytest.param(text, marks=[pytest.mark.slow] * (i % 26 != 13)) for i, text in enumerate(EXPRESSIONS)],
)
@pytest.mark.parametrize(("side", "relation"), [(1, "<="), (-1, ">=")])
def test_no_bound_just_inside_an_extreme_passes(text, side, relation):
    best = extreme(ridge[text], side, np.random.default_rng(0))
    claim = f"{text} {relation} {side * (best - 0.01 * abs(best)):.6g}"
    over = {symbol.name: BOX[symbol.name] for symbol in ridge[text].parameters}
    verdict = sb.check(claim, over=over)
    assert verdict.verdict == "refuted"
    assert_fails_at(verdict, claim, over)
    assert argument_for(claim, over) is None


@pytest.mark.parametrize(
    ("model", "text"),
    [
        (sb.Logistic(), "var_jk/var_true"),
        pytest.param(sb.Logistic(), "var_pb - var_true", marks=pytest.mark.slow),
        pytest.param(sb.Hinge(noise=0.1), "var_ss/var_true", marks=pytest.mark.slow),
        pytest.param(sb.Lasso(density=0.3), "var_true - var_cond", marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_nor_does_one_for_another_model(model, text):
    rng, quantity = np.random.default_rng(1), model[text]
    names = [symbol.name for symbol in quantity.parameters]
    bounds = np.log([BOX[name] for name in names])

    def negative(logs):
        return -quantity.evaluate(**dict(zip(names, np.exp(logs), strict=True)))

    logs = rng.uniform(*(bounds + np.array([-1, 1])).T, (200, len(names))).clip(*bounds.T)
    best = -optimize.minimize(
        negative, logs[np.argmin(negative(logs.T))], bounds=bounds, options={"eps": 1e-4}
    ).fun
    assert sb.check(f"{text} <= {0.99 * best:.6g}", model).verdict == "refuted"


def test_a_mutated_certificate_fails():
    def is_valid(case):
        return bisection.settles(list(map(bisection.dense, case.polynomials)), case.clauses, case.cuts)

    ((_, proof),) = argument_for("var_pb <= 2*var_true", {"lam": ["1/2", "inf"]}, thorough=True).parts
    (case,) = proof.cases
    assert is_valid(case)
    first, *others = case.polynomials
    powers, c = next(first.terms())
    lowered = first - first.context().term(10**9 * c * case.clauses[0][0][1], powers)
    flipped = [[(index, -sign) for index, sign in clause] for clause in case.clauses]
    last_cut = max(i for i, axis in enumerate(case.cuts) if axis is not None)
    for change in (
        {"polynomials": (-first, *others)},
        {"polynomials": (lowered, *others)},
        {"clauses": flipped},
        {"clauses": case.clauses[:1]},
        {"cuts": (None,)},
        {"cuts": (*case.cuts[:last_cut], *case.cuts[last_cut + 2 :])},
    ):
        assert not is_valid(dataclasses.replace(case, **change))


@pytest.mark.parametrize(
    ("left", "right", "over"),
    [
        ("var_jk", "var_true", {}),
        ("2*var_true", "var_jk", {"lam": ["1/8", "inf"]}),
        ("test_error", "train_error", {}),
    ],
)
def test_the_printed_certificate_is_the_difference(left, right, over):
    """A reader can check it with the substitutions and `evaluate` alone."""
    text = sb.check(f"{left} >= {right}", over=over).certificate
    names = {name: sp.Symbol(name) for name in re.findall(r"\w+", text) if not name.isdigit()}
    values = {names[name]: sp.Rational(k + 2, 7) for k, name in enumerate(sorted(names))}
    for name, value in reversed(re.findall(r"Put (\w+) = (.*)\.", text)):
        values[names[name]] = sp.sympify(value, names).subs(values)
    at = {name: values[names[name]] for name in ("alpha", "lam", "Delta", "rho")}
    printed = sp.sympify(re.search("becomes (.*) >= 0", text)[1], names).subs(values)
    assert float(printed) == pytest.approx(ridge[f"{left} - {right}"].evaluate(**at), rel=1e-12)


@pytest.mark.parametrize("nodes", [2, 3, pytest.param(5, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "scheme",
    [
        SCHEMES["pb"],
        pytest.param(SCHEMES["bayesian"], marks=pytest.mark.slow),
        sb.MOutOfN(2.5),
        sb.PoissonMix(0.3),
    ],
    ids=str,
)
def test_the_rational_bounds_enclose_the_means(scheme, nodes):
    v, law = sp.Symbol("v", positive=True), scheme.fit.weights
    low, high = brackets(law, v, nodes)
    rule = [(sp.Float(p, 35), sp.Float(w, 35)) for p, w in zip(*law.rule(30), strict=True)]
    low_slope, high_slope = low.diff(v), high.diff(v)
    for x in (sp.Rational(1, 20), sp.Rational(1, 2), 7, 10**6):
        assert low.subs(v, x) < sum(w * p * x / (1 + p * x) for p, w in rule) < high.subs(v, x)
        assert low_slope.subs(v, x) < sum(w * p / (1 + p * x) ** 2 for p, w in rule) < high_slope.subs(v, x)
