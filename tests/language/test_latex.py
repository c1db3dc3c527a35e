"""LaTeX as input, and the round trip of what symboot typesets."""

import contextlib
import itertools
import random

import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import symboot as sb
from symboot.language.parser import parse
from symboot.problem import names
from symboot.problem.names import QUANTITIES
from symboot.problem.parameters import Parameter
from symboot.problem.schemes import NAMED
from symboot.support import columns, display
from symboot.support.letters import GREEK

ridge = sb.Ridge()


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        (r"$\dfrac{\Delta\,(3-4\lambda)}{\alpha^3}$", "Delta*(3 - 4*lam)/alpha^3"),
        (r"\[ \frac12\rho + \tfrac{1}\alpha r. \]", "rho/2 + r/alpha"),
        (r"\frac{1}{\alpha}\left[1 - r\right]\bigl\{2\!\rho\bigr\}", "2*rho*(1 - r)/alpha"),
        (r"\sqrt[3]{8} \sqrt[r]\alpha \sqrt2 \sqrt{\rho}^3", "2*alpha^(1/r)*sqrt(2)*rho^(3/2)"),
        (r"\left| \left|\rho - 1\right| - \lvert r - 2\rvert \right|", "abs(abs(rho - 1) - abs(r - 2))"),
        (r"e^{-\rho/2} + \mathrm{e}^2 - 2 e - 1 + 1e-3", "exp(-rho/2) + exp(2) - 2*E - 0.999"),
        (r"\log\alpha^2 + \ln^2(\rho) r + \exp\left(r\right)", "log(alpha^2) + r*log(rho)^2 + exp(r)"),
        (r"2^{r} 3^{r} \times 10^{-3} \cdot \alpha^-2 \lambda^\frac12", "6^r*sqrt(lam)/(1000*alpha^2)"),
        (r"\operatorname{abs}\left(r - 1\right)^2 \operatorname{var}(pb)", "abs(r - 1)^2*var_pb"),
        (r"\widehat{\text{Var}_{\text{pb}}} \operatorname{Var}_{\mathcal D|\mathbf X}", "var_pb*var_cond"),
        (
            r"\widehat{\mathrm{Bias}}^2_{ss(\frac12)} - \mathrm{Bias}_{\mathcal{D}}^{2}",
            "bias2(ss(1/2)) - bias2_true",
        ),
        (r"Q_{11}^{\rm ss} - (m_1^{\rm ss})^2 + q_{1,2}^{\rm fr,pb}", "q_ss - m_ss^2 + q12_fr_pb"),
        (
            r"\partial_\lambda {\text{q\_fr}}^2 + \arg\min_\lambda \varepsilon_{test}",
            "diff(q_fr^2, lam) + argmin(test_error, lam)",
        ),
        (
            r"\left(\rho \right. \\ \left. + 1\right) \operatorname{diff}\left(q_fr, \lambda\right)",
            "(rho + 1)*diff(q_fr, lam)",
        ),
        (r"\alpha*var_pb + \text{var\_jk}^2", "alpha*var_pb + var_jk^2"),
        ("\\begin{equation}\\label{a} \\rho % why\n \\\\ &\\quad + r \\nonumber\\end{equation}", "rho + r"),
        (r"a^2 \text{ where } a = 1 - u,\quad u = \lambda/2", "(1 - lam/2)^2"),
    ],
)
def test_spellings(typed, plain):
    assert sp.simplify(ridge[typed].formula - ridge[plain].formula) == 0


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (r"\sum_k \alpha", r"'\\sum'"),
        (r"\input{/etc/passwd}", r"'\\input'"),
        (r"\alpha \pm 1", r"'\\pm'"),
        (r"\alpha \approx 1", r"'\\approx'"),
        (r"\mathbb{E}[\rho]", r"'\\mathbb'"),
        (r"\mathrm{E}[\rho]", r"mathrm\{E\}"),
        (r"\mathcal{N}", r"mathcal\{N\}"),
        (r"\begin{cases} 1 \end{cases}", "cases"),
        (r"\hat\theta", "only on Var and Bias"),
        (r"\widehat{\mathrm{Var}}_{\mathcal{D}}", "marks an estimate"),
        (r"\mathrm{Bias}_{\mathrm{pb}}", "write Bias as"),
        (r"\mathrm{Var}_{\mathcal{D}}(\lambda)", "takes no argument"),
        (r"\mathrm{Var}_{\mathcal{D}}\left(\lambda\right)", "takes no argument"),
        (r"var_pb(\lambda)", "takes no argument"),
        (r"\operatorname{tr}\left(\rho\right)", "unknown name 'tr'"),
        (r"\log_2(\alpha)", "scripts"),
        (r"1/2\alpha", "ambiguous"),
        (r"\Delta/2^{r} 3^{r}", "ambiguous|operator is missing"),
        *(
            (typed, "two ways")
            for typed in [r"3\frac12", r"\log 2\alpha", r"\min_r q_ss - r", r"\frac{2e-1}{3}", r"\rho^2^3"]
        ),
        (r"\frac{1}", "needs an argument"),
        (r"\left(\alpha", "unbalanced"),
        (r"\alpha}", "unbalanced"),
        (r"\alpha \\ \rho", "on its own"),
        (r"$\alpha$ $\rho$", "on its own"),
        (r"a \text{ where } a = 1 + a", "in terms of itself"),
        (
            "a \\text{ where } "
            + ", ".join(f"{x} = {y} {y} {y} {y}" for x, y in zip("abcfghij", "bcfghijk", strict=True)),
            "limit",
        ),
        (r"\sqrt" * 2000 + "2", "nested"),
        (r"\log" * 2000 + "2", "nested"),
        (r"\hat" * 2000 + "2", "nested"),
        (r"\frac{1}{0}", "divides by zero"),
        (r"\rho^{10^{9}}", "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_the_cause_in_one_line(typed, message):
    with pytest.raises(sb.InputError, match=message) as refusal:
        ridge[typed]
    assert "\n" not in str(refusal.value)


WORDS = r"\frac \sqrt \left \right \log \mathrm \hat \operatorname \rho \\ { } { } ( ) [ ] _ ^ | + / , 2 e Var pb m $"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=10).map(" ".join))
def test_any_latex_is_read_or_refused(text):
    quantity = None
    with contextlib.suppress(sb.SymbootError):
        quantity = ridge[text]
    assert quantity is None or ridge[quantity.latex()] == quantity


SCHEMES = (
    "ss(1/2)|ss(r^2)|m_of_n(kappa)|m_of_n(2*t^(1/2))|poisson_mix(t)|bayesian|weights(0: 1/2, 2: 1/2)|rb_paper"
    "|moments(1, m2, m_3, my_moment)|m_of_n(E/pi)|m_of_n(Gamma + e)|m_of_n(mix)"
).split("|")
LEAVES = [
    *QUANTITIES,
    *(f"{head}({scheme})" for head in "var bias2 v m q q12".split() for scheme in SCHEMES),
    *("var(pb, 20)", "bias2(ss(1/3), B)", "var(true, 5)", "q12(ss(1/2), pb)", "q12(rr, rb)", "q12(jk)"),
    *(
        "diff(var_pb, lam, 2)",
        "diff(diff(var_ss, r), lam)",
        "at(var_jk, lam=0, alpha=2*alpha)",
        "test_error(pb, 3)",
    ),
    *(
        "argmin(test_error, lam)",
        "max(abs(var_pb - var_jk), alpha, 1/2, inf)",
        "root(var_pb - var_true, lam)",
    ),
    *(
        "at(diff(q_fr, lam), lam=1/2)",
        "diff(at(q_fr, lam=alpha), alpha)",
        "test_error(ss(1/2))",
        "min(at(v_fr, rho=2), lam)",
    ),
    *"alpha lam Delta rho r 2 3 7/4 1/3 E pi 1e-7 -1234567/2".split() * 10,
]
SHAPES = "A+B A-B A*B A*B A/B A^2 A^-3 A^(2/3) 2^r*A*3^rho sqrt(A) log(A) exp(A) abs(A) -A".split()


def expression(rng, depth):
    if depth == 0 or rng.random() < 0.1:
        return rng.choice(LEAVES)
    parts = (f"({expression(rng, depth - 1)})" for _ in range(2))
    return rng.choice(SHAPES).replace("A", "{0}").replace("B", "{1}").format(*parts)


@pytest.mark.parametrize("seed", range(3))
def test_an_expression_reads_back_however_its_lines_are_broken(seed):
    rng, quantities = random.Random(seed), []
    while len(quantities) < 40:
        with contextlib.suppress(sb.InputError):
            quantities.append(ridge[expression(rng, 3)])
    for quantity, room in itertools.product(quantities, (1000, 9, 4)):
        back = ridge[columns.block([columns.pieces(quantity.formula, room)], room)]
        if back != quantity:  # print does not show whether SymPy had multiplied a number in, or split an abs
            point = {
                x: sp.Rational(rng.randint(1, 96), 97) for x in sorted(quantity.formula.free_symbols, key=str)
            }
            assert abs((back.formula / quantity.formula).xreplace(point).evalf(30) - 1) < 1e-20, (
                quantity.latex()
            )


def test_every_quantity_reads_back():
    learning = sb.ActiveLearning()
    staged = [learning[name] for name in (*learning.problem.second.results, "budget*m/q^2")]
    for quantity in [*(ridge[leaf] for leaf in set(LEAVES)), *staged, sb.Huber()["outlier_scale*threshold"]]:
        assert quantity.model[quantity.latex()] == quantity


@pytest.mark.parametrize(
    "name", [*GREEK, "S1", "T12", "kappa2", "kappa_1", "m_2", "c_max", "e", "ab", "rho_tilde"]
)
def test_a_letter_is_typeset_as_one_and_reads_back(name):
    symbol = Parameter(name, positive=True)
    assert parse(f"${display.latex(2 * symbol**2)}$", {name: symbol}) == 2 * symbol**2
    for spelling in GREEK.get(name, ()):
        assert parse(spelling, {name: symbol}) == symbol
        assert f"{{{name}}}" not in display.latex(symbol)


def test_greek_letters_are_parameters():
    model = sb.Ridge(lam="γ α + κ₁")
    assert model == sb.Ridge(lam=r"\gamma\alpha + \kappa_1") == sb.Ridge(lam="gamma*alpha + kappa1")
    assert model.var_true.evaluate(alpha=2, **{"γ": 1, r"\kappa_1": 1}) == ridge.var_true.evaluate(
        alpha=2, lam=3
    )
    assert r"m\,of\,n(\kappa)" in ridge["var(m_of_n(κ))"].latex()


@pytest.mark.parametrize(
    ("model", "text", "order"),
    [
        (ridge, "var_pb - var_true", 5),
        (ridge, "bias2_ss", 3),
        (sb.Logistic(), "var_pb", 2),
        (sb.Poisson(), "var_jk", 2),
    ],
    ids=str,
)
def test_a_series_and_a_rate_read_back_as_claims(model, text, order):
    quantity = model[text]
    assert sb.check(f"{quantity.latex()} = {quantity.series(order).latex()}", model).verdict == "proved"
    assert sp.expand(model[quantity.rate().latex()].formula - quantity.rate().expr) == 0


@pytest.mark.parametrize(
    ("claim", "options"),
    [
        ("var_pb - var_true ~ (3 - 4*lam)/alpha^3", {"Delta": 1}),
        ("var_rb <= var_true <= var_jk", {}),
        ("var_jk <= 2*var_true", {"over": {"lam": ["1/8", "inf"], "Delta/rho": [0, 1e6]}}),
        ("var_true ~ Delta/(alpha - 1) as alpha -> 1+", {"lam": 0}),
        ("var_true = Theta(1/alpha)", {"lam": "kappa*sqrt(alpha)"}),
        ("alpha*var_pb -> Delta", {"resamples": 4}),
    ],
)
def test_a_verdict_reads_back_with_its_conditions(claim, options):
    verdict = sb.check(claim, **options)
    again = sb.check(verdict.formula)
    assert (again.verdict, again.formula) == (verdict.verdict, verdict.formula)


def test_claims_in_latex_on_the_command_line(cli):
    assert cli("check", r"$\mathrm{Var}_{\mathcal{D}} \sim \frac{\Delta}{\alpha}$").status == 0
    assert cli("check", r"\widehat{\mathrm{Var}}_{jk} \le \mathrm{Var}_{\mathcal{D}}").status == 1
    assert (
        cli(
            "check", r"var_true~=~\Delta/\alpha + \mathcal{O}(\alpha^{-2}) \text{ as } \alpha \to \infty"
        ).status
        == 0
    )
    assert cli("check", r"var_true \sim \Delta/\sqrt{4\lambda}, \quad \lambda \to 0, \alpha = 1.").status == 0
    assert "is not a limit" in cli("check", r"var_jk \le 2 \quad (\lambda \in (1, 2))").err


def test_a_named_scheme_is_printed_and_read_by_its_name(request):
    request.addfinalizer(NAMED.clear)
    for share in (0.25, 0.5):  # the name is given anew
        half = sb.Subsampling(share).named("half", symbol=r"\mathrm{h}/2")
        quantity = ridge.variance(half) + ridge.bias2(half, resamples=3)
        assert str(quantity) == "bias2(half, 3) + var_half"
        quantity += ridge["test_error(half)"]
        assert r"_{\mathrm{h}/2}" in quantity.latex()
        assert ridge[str(quantity)] == ridge[quantity.latex()] == quantity
        assert sb.check(f"var_half == var(ss({share}))").verdict == "proved"
    for name, symbol in (("pb", None), ("two words", None), ("ok", "}{"), ("other", r"\mathrm{h}/2")):
        with pytest.raises(sb.InputError):
            sb.PairBootstrap().named(name, symbol)


@pytest.mark.parametrize("name", [r"\lambda", r"\Delta", "r"])
def test_where_cannot_set_a_parameter_behind_the_quantities_back(name):
    with pytest.raises(sb.InputError, match="cannot set the parameter"):
        sb.check(rf"{name} \cdot var_ss = \frac12 var_ss \text{{ where }} {name} = \frac12")


def test_a_definition_without_effect_is_refused():
    with pytest.raises(sb.InputError, match="does not use it"):
        sb.check(r"var_pb \sim var_true \text{ where } B = 2")


def test_where_tells_an_unknown_from_the_overlap_of_that_letter():
    assert ridge[r"m^{\mathrm{ss}} + m(1 + \alpha) \text{ where } m = 2"] == ridge["m_ss + 2*(1 + alpha)"]


@pytest.mark.parametrize(
    "text",
    [
        *(r"\log{\alpha}^2", r"\log{\alpha + 1}", r"\Delta - {\alpha - 1}", r"{2\alpha}^2", r"\alpha^23"),
        *(
            r"\mathrm{\alpha + 1}\lambda",
            r"\alpha - \\ - \lambda",
            r"\min_\lambda (\lambda - 2)(\lambda - 3)",
        ),
        r"\begin{align} 0 &\ge \alpha \\ -2\alpha &\ge -3\alpha \end{align}",
    ],
)
def test_what_the_page_shows_otherwise_is_refused(text):
    with pytest.raises(sb.InputError, match="two ways"):
        ridge[text]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        (r"\partial_\lambda (\lambda + 1)^2", "2*(lam + 1)"),
        (r"\arg\min_\lambda (\lambda - 2)^2", "argmin((lam - 2)^2, lam)"),
        (r"\min_\lambda (\varepsilon_{test}) - 1", "min(test_error, lam) - 1"),
        (r"\[ \Delta/\alpha \qquad (24) \]", "Delta/alpha"),
        (r"1 - 2e^{-1}", "1 - 2*exp(-1)"),
    ],
)
def test_it_is_read_as_the_page_is(text, meant):
    assert ridge[text] == ridge[meant]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (r"\mathrm{Var}_{D}\!\left(2\alpha\right)", "takes no argument"),
        ("\frac{1}{alpha}", "read as an escape"),
    ],
)
def test_the_cause_is_named(text, message):
    with pytest.raises(sb.InputError, match=message):
        ridge[text]


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (r"(\lambda - 1)^2 > 0 \quad (\lambda \ne 1)", "undecided"),
        (r"(\lambda - 1)^2 > 0 \quad (\lambda \ne 2)", "refuted"),
        (r"\lambda > 0 \quad (\lambda \in (0, 1])", "undecided"),
        (r"\lambda > 0 \quad (\lambda \in [0, 1])", "refuted"),
        (r"var_true \sim 2\Delta/\alpha \quad (\Delta \ne 0)", "refuted"),
        (r"\[ \lambda > 2 \quad (\lambda = 3) \]", "proved"),
        (r"\lambda > 2 \quad (\Delta \ne 0 \text{ and } \lambda = 3) \qquad (7)", "proved"),
        (r"var_true \sim \Delta/\alpha, \quad \text{as } \alpha \to \infty", "proved"),
        (r"\lambda~<~\lambda + 1", "proved"),
        (r"\begin{equation} \lambda > 2 \quad (\lambda = 1). \label{eq:a} \end{equation}", "refuted"),
    ],
)
def test_a_claim_is_refuted_only_within_its_conditions(claim, verdict):
    assert sb.check(claim).verdict == verdict


@pytest.mark.parametrize("link", [r"\text{ and }", r";\ ", r"\text{ or }", r"\quad"])
def test_no_condition_is_dropped_along_with_an_exception(link):
    with pytest.raises(sb.InputError, match="is not a limit"):
        sb.check(rf"var_true \sim \Delta/\alpha \quad (\Delta \ne 0 {link} \lambda \ge \alpha)")


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        *((name, None) for name in (*names.SCHEMES, *names.FAMILIES, "lam", "hh")),
        *(("mine", x) for x in (r"\mathrm{pb}", r"\mathcal{D}", r"\text{ss(1/2)}", "first", "$x$", "", 3)),
    ],
)
def test_a_new_name_or_symbol_cannot_take_over_anothers(request, name, symbol):
    request.addfinalizer(NAMED.clear)
    sb.Subsampling(0.25).named("first", r"\mathrm{hh}")
    with pytest.raises(sb.InputError):
        sb.Subsampling(0.5).named(name, symbol)
    assert ridge[ridge.var_pb.latex()] == ridge.var_pb


def test_a_scheme_that_lost_its_name_is_printed_without_it(request):
    request.addfinalizer(NAMED.clear)
    old, new = (ridge.variance(sb.Subsampling(r).named("half", "h")) for r in (0.5, 0.25))
    assert (str(old), str(new)) == ("var(ss(1/2))", "var_half")
    assert ridge[old.latex()] == ridge["var(ss(1/2))"]
