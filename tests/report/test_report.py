import csv
import shutil

import pytest

import symboot as sb
from symboot.report import figures
from symboot.report.document import report_source
from symboot.report.render import render

STALE = "reports/ is stale; run `make reports`"
PAPERS_TABLE = {
    "var_true": (1, None), "var_ss": (1, 1), "var_jk": (1, 2), "var_pb": (1, 3),
    "bias2_true": (2, None), "bias2_ss": (2, 2), "bias2_jk": (2, 3), "bias2_pb": (4, 2),
    "var_cond": (1, None), "var_rb": (1, 2), "bias2_cond": (2, None), "bias2_rb": (2, 3),
}  # fmt: skip


def test_the_table_has_the_papers_rates():
    assert {row["quantity"]: (row["rate"], row["error_rate"]) for row in sb.table().records()} == PAPERS_TABLE


def test_footnotes_give_the_rate_at_each_special_value():
    assert "At lam = 3/4 the rate is 1/alpha^4, with coefficient 9*rho/8 - 12*Delta" in str(
        sb.table(coefficients=True)
    )
    assert "lam = 1/(2*rho)" in sb.table(sb.Poisson(), coefficients=True).markdown()


@pytest.mark.parametrize(
    ("name", "model", "coefficients"),
    [
        ("table1", "ridge", False),
        ("table1_coefficients", "ridge", True),
        ("table_logistic", "logistic", True),
        ("table_poisson", "poisson", True),
    ],
)
def test_the_committed_tables_are_current(root, name, model, coefficients):
    assert (root / "reports" / f"{name}.tex").read_text(encoding="utf-8") == sb.table(
        sb.Model(model), coefficients=coefficients
    ).latex(), STALE


@pytest.mark.mostly_slow
@pytest.mark.parametrize(
    "model", [sb.Ridge(), sb.Ridge(lam=0), sb.Logistic(), sb.Logistic(rho=1, lam=1), sb.Poisson()], ids=str
)
def test_a_table_compiles_alone_and_as_a_fragment(pdflatex, model):
    assert "1 page" in pdflatex(
        sb.table(model, coefficients=True).latex(standalone=True, caption="5% of α & #1_{x} \\ ~")
    )
    fragment = r"\documentclass{article}\usepackage{booktabs}\begin{document}\begin{table}%s\end{table}\end{document}"
    assert "1 page" in pdflatex(fragment % ("\n" + sb.table(model).latex()))


@pytest.mark.slow
def test_the_committed_report_is_current(root):
    assert (root / "reports/report/report.tex").read_text(encoding="utf-8") == report_source(
        simulation=True
    ), STALE
    for figure in figures.FIGURES:
        rows = list(
            csv.DictReader(
                (root / f"reports/report/{figure.name}.csv").read_text(encoding="utf-8").splitlines()
            )
        )
        theory = [row for row in rows if row["source"] == "theory"][::37]
        for row in theory:
            value = sb.Model(figure.model)[row["quantity"]].evaluate(
                alpha=row["alpha"], lam=row["lam"], r=figures.RATE
            )
            assert float(row["value"]) == pytest.approx(value, rel=1e-5), STALE
        assert len(theory) > 20
        assert {row["quantity"] for row in rows if row["source"] == "simulation"} == set(figure.simulated)


def test_the_committed_report_compiles(root, tmp_path, pdflatex):
    shutil.copytree(root / "reports/report", tmp_path, dirs_exist_ok=True)
    assert "Output written" in pdflatex((tmp_path / "report.tex").read_text(encoding="utf-8"))


@pytest.mark.slow
def test_a_report_repeats_and_leaves_other_files_alone(tmp_path, pdflatex):
    (tmp_path / "notes.txt").write_text("mine", encoding="utf-8")
    first, second = (
        {path.name: path.read_bytes() for path in sb.write_report(tmp_path, simulation=False, pdf=True)}
        for _ in range(2)
    )
    assert first == second
    assert {path.name for path in tmp_path.iterdir()} == {*first, "notes.txt"}


def test_a_file_of_the_users_is_never_overwritten(tmp_path):
    (tmp_path / "report.tex").write_text("mine", encoding="utf-8")
    with pytest.raises(sb.InputError, match="not written by symboot"):
        sb.write_report(tmp_path, simulation=False)
    assert (tmp_path / "report.tex").read_text(encoding="utf-8") == "mine"


def test_without_tex_it_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(sb.InputError, match="install TeX Live"):
        sb.write_report(tmp_path, pdf=True)


def test_a_template_can_be_replaced_and_is_strict(tmp_path):
    (tmp_path / "differences.tex").write_text("Mine: $<@= differences.pb_error @>$", encoding="utf-8")
    assert r"Mine: $\frac{\Delta \left(3 - 4 \lambda\right)}" in report_source(False, tmp_path)
    (tmp_path / "table.tex").write_text("<@= misspelt @>", encoding="utf-8")
    with pytest.raises(sb.InputError, match=r"table\.tex, line 1: 'misspelt' is undefined"):
        render("table.tex", tmp_path)
