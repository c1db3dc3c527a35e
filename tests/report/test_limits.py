"""The series command, Table 1, plots and the report at other limits than α → ∞."""

import re
import shlex

import numpy as np
import pytest

import symboot as sb
from symboot.api.views.figures import figure_bytes, new_figure
from symboot.report.limits import other_limits

ABOVE = {"alpha": [2, "inf"], "alpha*r": [1, "inf"]}


def test_the_series_command_takes_a_limit_and_ranges(cli):
    asked = ("series", "var_jk", "--order", 0, "--limit", "lam -> 0")
    assert cli(*asked, "--over", "alpha=1:inf").out.endswith("O(lam**1)\n")
    assert cli(*asked).out.count("if alpha") == 3
    assert [case["if"] for case in cli(*asked, "--format", "json").json()["cases"]][1] == "alpha = 1"
    assert r"\begin{cases}" in cli(*asked, "--format", "latex").out
    scaled = cli("series", "bias2_true", "--order", 0, "--set", "lam=kappa*alpha")
    assert scaled.out.startswith("kappa**2*rho/(kappa + 1)**2")


@pytest.mark.parametrize("form", ["text", "latex", "json"])
def test_every_format_of_a_series_defines_its_constants(cli, form):
    assert "where" in cli("series", "var_pb", "--order", 0, "--limit", "lam -> 0", "--format", form).out


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("series var_true --limit lam", "write a limit as in"),
        ("series var_true --limit 'lam -> 0' --set lam=1", "both be set and move"),
        ("series var_true --limit 'lam -> 0' --over alpha", "write --over as in"),
        ("table --limit 'alpha -> 1' --set lam=0", "two sides"),
        ("table --limit 'r -> 2'", "cannot tend to"),
        ("table --model logistic --set lam=alpha", "no series"),
        (
            "eval var_true --set lam=1 --sweep alpha=1:9:3 --plot p.svg --plot-limit 'lam -> 0'",
            "--plot-series",
        ),
    ],
)
def test_a_mistake_gets_one_line(cli, line, said):
    run = cli(*shlex.split(line))
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert said in run.err


@pytest.mark.slow
def test_a_split_table_offers_ranges_that_work(cli):
    refused = cli("table", "--limit", "lam -> 0")
    offer = shlex.split(refused.err.partition("as in ")[2])
    rows = cli("table", "--limit", "lam -> 0", *offer, "--format", "json").json()
    assert (rows[3]["limit"], rows[3]["small"], rows[3]["rate"]) == ("lam -> 0", "lam", 0)
    assert "alpha*r > 1" in rows[3]["if"]
    assert any(equation.startswith("M_pb") for equation in rows[3]["where"])


def test_rates_are_powers_of_the_small_variable():
    assert re.search(r"var_pb +1/alpha +1/alpha\^\(5/2\)", str(sb.table(sb.Ridge(lam="kappa*sqrt(alpha)"))))
    peak = sb.table(sb.Ridge(lam=0), limit="alpha -> 1-")
    assert "| `var_jk` | `1/(1 - alpha)^2` |" in peak.markdown()
    assert r"\caption{Rates of ridge regression as $\alpha \to 1^-$," in peak.latex(standalone=True)
    assert re.search(r"bias2_true +lam ", str(sb.table(sb.Ridge(alpha=1), limit="lam -> 0")))


def test_a_footnote_is_derived_at_the_tables_limit():
    table = sb.table(sb.Ridge(alpha=2, r="1/2"), limit="lam -> inf", coefficients=True)
    assert "1/alpha" not in str(table)
    assert "At kappa = 1 - r the rate is 1/alpha," in str(
        sb.table(sb.Ridge(lam="kappa*alpha"), coefficients=True)
    )


def test_an_infinite_row_has_no_rate():
    table = sb.table(sb.Ridge(alpha=1, lam=0), limit="r -> 0")
    true, subsampled = table.records()[:2]
    assert (true["rate"], true["coefficient"], subsampled["rate"]) == (None, None, 1)
    assert "infinite" in true["refused"]
    assert re.search(r"var_true +n/a", str(table))


@pytest.mark.parametrize(
    ("model", "limit", "over"),
    [
        (sb.Ridge(), "lam -> 0", ABOVE),
        (sb.Ridge(lam=0), "alpha -> 1+", None),
        (sb.Ridge(alpha=1, lam=0), "r -> 0", None),
    ],
    ids=str,
)
def test_a_table_at_a_limit_compiles(pdflatex, model, limit, over):
    pdflatex(sb.table(model, limit=limit, over=over, coefficients=True).latex(standalone=True))


def _drawn(quantity, **options):
    ax = quantity.plot(ax=new_figure().subplots(), **options)
    figure_bytes(ax.figure, "svg")
    curve, series = ax.lines
    return curve.get_xdata(), curve.get_ydata(), series.get_ydata(), series.get_label()


@pytest.mark.parametrize(
    ("fixed", "given"),
    [
        ({}, {"lam": "kappa*alpha", "kappa": 0.5}),
        ({"lam": "kappa*alpha"}, {"kappa": 0.5}),
        ({}, {"lam": "alpha/2"}),
    ],
)
def test_a_plotted_series_follows_a_scaled_penalty(fixed, given):
    _, curve, series, _ = _drawn(sb.Ridge(**fixed).var_pb, series=2, alpha=[100, 1000], **given)
    assert series == pytest.approx(curve, rel=1e-3)


@pytest.mark.slow
def test_a_plotted_series_takes_each_case_where_it_holds():
    for name in ("var_rb", "var_pb"):
        _, curve, series, label = _drawn(
            sb.Ridge()[name], series=2, limit="lam -> 0", alpha=[0.5, 1, 3], lam=1e-5
        )
        assert series == pytest.approx(curve, rel=1e-3)
        assert label == r"series through $\lambda^{2}$ as $\lambda \to 0$"


def test_a_plotted_series_keeps_to_its_side():
    _, curve, series, label = _drawn(
        sb.Ridge(lam=0).var_true, series=1, limit="alpha -> 1+", alpha=[0.5, 1.5]
    )
    assert np.isnan(series[0])
    assert series[1] == pytest.approx(curve[1])
    assert r"(\alpha - 1)^{1}" in label
    with pytest.raises(sb.InputError, match="give its order"):
        sb.Ridge().var_true.plot(limit="lam -> 0", alpha=1, lam=(0.1, 1))


def test_the_command_plots_a_series_at_a_limit(cli, tmp_path):
    line = "eval var_jk --set alpha=1 --sweep lam=0.001:1:5 --plot-series 1 --plot-limit 'lam -> 0' --plot"
    assert cli(*shlex.split(line), tmp_path / "peak.svg").status == 0
    assert r"\lambda \to 0" in (tmp_path / "peak.svg").read_text(encoding="utf-8")


def test_the_report_derives_its_ranking():
    def typeset(names):
        return [f"${sb.Ridge()[name].latex()}$" for name in names.split()]

    slow, fast = other_limits()["scaled"]
    assert slow["best"] == typeset("var_pb")
    assert slow["consistent"] == typeset("var_jk var_pb bias2_jk var_rb bias2_rb")
    assert fast["consistent"] == fast["best"] == typeset("var_jk var_pb")
