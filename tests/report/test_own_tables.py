"""Tables of the user's own rows, their options in LaTeX, and whether they fit the page."""

import re

import pytest
import sympy as sp

import symboot as sb
from symboot.language.parser import parse, vocabulary

ridge = sb.Ridge()
ROWS = {
    "Truth": "true",
    "[Half] 50% & more": sb.Subsampling(0.5),
    "Bayesian": "bayesian",
    "Gap": "var_jk - var_pb",
}
LONG = {"Subsampling at half of the data": "ss(1/2)"}


def test_a_scheme_has_two_rows_and_an_expression_one():
    records = sb.table(rows=ROWS).records()
    assert [row["quantity"] for row in records] == [
        *("var_true", "var(ss(1/2))", "var(bayesian)", "bias2_true", "bias2(ss(1/2))", "bias2(bayesian)"),
        "var_jk - var_pb",
    ]
    assert records[2] == {
        "name": "Bayesian",
        "quantity": "var(bayesian)",
        "rate": 1,
        "coefficient": "Delta",
        "error_rate": 2,
        "error_coefficient": "-2*Delta",
    }
    assert sb.table(rows=[ridge.var_rb]).records() == [sb.table().records()[9]]
    assert "Error" not in str(sb.table(rows=["var_pb/var_true - 1"]))
    assert r"| a\|b |" in sb.table(rows={"a|b": "pb"}).markdown()


def test_rows_on_the_command_line(cli):
    rows = cli("table", "--row", "r = 1/2 (half)=ss(1/2)", "--row", "var(pb, 10)", "--format", "json").json()
    assert [row["name"] for row in rows] == ["r = 1/2 (half)", "r = 1/2 (half)", None]
    run = cli("table", "--row", "pb", "--label", "tab:a_b", "--wide", "--caption-latex", r"As $\alpha$ grows")
    assert "\\begin{table*}" in run.out
    assert r"\caption{As $\alpha$ grows}\label{tab:a_b}" in run.out
    assert r"\$x\$" in cli("table", "--caption", "$x$").out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--row", "A=pbb"], "unknown name 'pbb'"),
        (["--row", "A="], "empty"),
        (["--label", r"a}\input{b"], "a label may hold"),
        *((["--caption-latex", text], "must pair up") for text in ("$x", "a} {b", "5% more")),
        (["--caption", "a", "--caption-latex", "b"], "not as both"),
        (["--wide", "--format", "json"], "--wide is for LaTeX"),
    ],
)
def test_refusals(cli, words, message):
    run = cli("table", *words)
    assert run.status == 2 and message in run.err


def test_a_range_may_be_of_a_parameter_that_one_row_brings():
    assert "for s > 1" in str(sb.table(rows=["jk", "m_of_n(s)"], over={"s": [1, 2]}, coefficients=True))


def test_a_row_must_be_of_the_tables_model():
    for rows in ([sb.Logistic().var_pb], [], "pb", [3]):
        with pytest.raises(sb.InputError):
            sb.table(rows=rows)


def test_a_table_that_is_too_wide_says_so(cli):
    assert not sb.table(coefficients=True).needs_two_columns
    wide = sb.table(rows=LONG, coefficients=True)
    assert wide.needs_two_columns
    assert "% This table needs two columns" in wide.latex()
    assert r"\begin{table*}" in wide.latex(caption="A")
    run = cli("table", "--coefficients", "--row", "=".join(*LONG.items()), "--format", "latex")
    assert (run.status, "needs two columns" in run.err) == (0, True)


@pytest.mark.parametrize("model", [sb.Logistic(), sb.Poisson()], ids=str)
def test_the_coefficients_in_their_names_are_the_derived_ones(model):
    table = sb.table(model, coefficients=True)
    source, names = table.latex(), dict(vocabulary(model.problem))
    for stem in "Kc":
        for index, text in re.findall(rf"\${stem}_\{{(\d+)\}} = (.*?)\$", source):
            assert len(text) < 500
            names[stem + index] = parse(f"${text}$", names)
    cells = [cell for row in table.rows for cell in row.cells]
    lines = (line.split(" & ") for line in source.splitlines() if line.startswith("${"))
    shown = [entry.split("$")[1] for line in lines for entry in line[2::2] if "$" in entry]
    point = {sb.lam: sp.Rational(3, 7), sb.rho: sp.Rational(4, 3), sb.r: sp.Rational(2, 5)}
    for cell, text in zip(cells, shown, strict=True):
        ratio = parse(f"${text}$", names) / cell.rate.coefficient
        assert float(ratio.subs(point).evalf(25)) == pytest.approx(1, rel=1e-14)


def floats():
    models = [ridge, sb.Logistic(), sb.Logistic(lam=1, rho=1), sb.Poisson(), sb.Ridge(lam="kappa*alpha")]
    tables = [sb.table(model, coefficients=True) for model in models]
    tables += [
        sb.table(rows=rows, coefficients=more) for rows in (None, ROWS, LONG) for more in (False, True)
    ]
    tables += [
        sb.table(limit="lam -> 0", over={"alpha": [2, "inf"], "alpha*r": [1, "inf"]}, coefficients=True)
    ]
    return [
        table.latex(label=f"{wide}:{i}", wide=wide)
        for i, table in enumerate(tables)
        for wide in (False, True)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_every_table_fits_the_page(pdflatex, columns):
    body = "".join(rf"Text. {table}\clearpage " for table in floats())
    start = rf"\documentclass[{columns}]{{article}}\usepackage{{booktabs}}\begin{{document}}"
    assert "Float too large" not in pdflatex(rf"{start}{body}\end{{document}}")


def test_a_rows_name_stays_text_in_a_notebook():
    assert r"\text{\$5 \{} & 1/\alpha" in sb.table(rows={"$5 {": "jk"})._repr_latex_()


def test_a_table_that_fits_no_page_says_so():
    with pytest.warns(UserWarning, match="may not fit a page"):
        sb.table(rows={"A very long name " * 6: "jk"}).latex(wide=True)
