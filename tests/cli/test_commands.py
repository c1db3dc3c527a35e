import csv
import io
import os
import re
import subprocess
import sys
from decimal import Decimal

import pytest

import symboot as sb

AT = ("--set", "alpha=2", "--set", "lam=1")


def test_table_as_json(cli):
    rows = {row.pop("quantity"): row for row in cli("table", "--format", "json").json()}
    assert rows["var_pb"] == {
        "rate": 1,
        "coefficient": "Delta",
        "error_rate": 3,
        "error_coefficient": "Delta*(3 - 4*lam)",
    }
    assert rows["var_true"]["error_rate"] is rows["var_true"]["error_coefficient"] is None
    unpenalised = {
        row["quantity"]: row for row in cli("table", "--format", "json", "--set", "lambda=0").json()
    }
    assert (unpenalised["bias2_true"]["rate"], unpenalised["bias2_true"]["coefficient"]) == (None, "0")


def test_series_as_json(cli):
    run = cli("series", "var_pb - var_true", "--order", 3, "--format", "json")
    terms = [{"power": 3, "coefficient": "Delta*(3 - 4*lam)"}]
    assert run.json() == {"order": 3, "terms": terms, "limit": "alpha -> inf", "small": "1/alpha"}
    run = cli("series", "var_true", "--order", 1, "--model", "logistic", "--set", "rho=1", "--format", "json")
    assert run.json()["terms"] == [{"power": 1, "coefficient": "1/J1", "value": pytest.approx(4.83977995)}]


def test_a_sweep_as_json_and_csv(cli):
    arguments = ("eval", "var_true", "-var_jk", "--set", "lam=0", "--sweep", "alpha=0.1:10:3", "--format")
    rows = cli(*arguments, "json").json()
    assert [row["alpha"] for row in rows] == [0.1, 1, 10]
    assert (rows[1]["var_true"], rows[1]["-var_jk"], rows[2]["var_true"]) == (
        "inf",
        "-inf",
        pytest.approx(1 / 9),
    )
    sheet = list(csv.reader(io.StringIO(cli(*arguments, "csv").out)))
    assert sheet[0][-2:] == ["var_true", " -var_jk"]
    assert float(sheet[3][-2]) == rows[2]["var_true"]


def test_text_shows_only_the_digits_that_are_promised(cli):
    assert cli("eval", "var_true", *AT).out.split()[-1] == "0.242640687119"
    assert cli("eval", "var_true", *AT, "--model", "logistic").out.split()[-1] == "0.178355196"
    assert cli("eval", "var_rb", *AT, "--model", "logistic").out.split()[-1] == "0.179895"


def test_digits_are_strings(cli):
    (row,) = cli("eval", "v_fr", *AT, "--digits", 30, "--format", "json").json()
    assert row["v_fr"] == "0.414213562373095048801688724210"  # sqrt(2) − 1


def test_two_sweeps_make_a_grid(cli):
    run = cli(
        "eval",
        "var(poisson_mix(t))",
        "--set",
        "lam=1",
        "--sweep",
        "alpha=1,2",
        "--sweep",
        "t=0.5:1:3:lin",
        "--format",
        "json",
    )
    assert [(row["alpha"], row["t"]) for row in run.json()] == [
        (a, t) for a in (1, 2) for t in (0.5, 0.75, 1)
    ]
    assert run.json()[-1]["var(poisson_mix(t))"] == pytest.approx(sb.Ridge().var_pb.evaluate(alpha=2, lam=1))


def test_minimize_active_advise_and_list(cli):
    (best,) = cli(
        "minimize", "test_error", "--set", "alpha=2", "--set", "Delta=0.4", "--format", "json"
    ).json()
    assert best["lam"] == pytest.approx(0.4)
    (row,) = cli(
        "active",
        "--set",
        "alpha=4",
        "--set",
        "lam=1",
        "--set",
        "budget=0.5",
        "--set",
        "initial=0.25",
        "--format",
        "json",
    ).json()
    assert [row["test_error"], row["m"], row["q"]] == pytest.approx(
        [0.1895657, 0.4818552, 0.3387921], rel=1e-6
    )
    advice = cli("advise", "--n", 800, "--d", 400, "--set", "lam=1", "--format", "json").json()
    assert advice["methods"]["jk"]["variance_ratio"] == pytest.approx(0.29289321881 / 0.24264068712)
    assert re.search(r"var_pb +Pair-bootstrap variance: q_pb - q12_pb \(Eq. 20\)", cli("list").out)
    assert re.search(r"rho +at least 0", cli("list").out)


@pytest.mark.parametrize(
    "line",
    [
        "eval var_pb bias2_ss --set lam=1 --set r=0.5 --sweep alpha=0.5:50:9 --plot-series 3 --plot-simulation 10",
        "simulate var_pb --set lam=1 --sweep alpha=0.5,2 --d 20 --trials 3",
        "active --set alpha=4 --set lam=1 --set budget=0.5 --sweep initial=0.1:0.5:3:lin",
    ],
)
def test_a_plot_is_written(cli, tmp_path, line):
    assert cli(*line.split(), "--plot", tmp_path / "plot.png").status == 0
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("table --caption 漢", "U+6F22"),
        ("series -h*2", "unknown name 'h'"),
        ("series var(ss(1/(1e1000*1e1000*1e1000*1e1000*1e1000)))", "too large"),
        ("tabel", "did you mean 'table'"),
        ("table --model logit", "did you mean 'logistic'"),
        ("table --model hinge", "try evaluate"),
        ("table --format pdf", "invalid choice"),
        ("table --set r=2", "r must be in"),
        ("table -o /nowhere/table.tex", "cannot write"),
        ("series 9^9^9", "limit"),
        ("series var_pb --order -1", "from 0 to 60"),
        ("series var_pb --set order=3", "unknown parameter 'order'"),
        ("eval var_pb --set lam=1 --set alpha=-2", "greater than 0"),
        ("eval var_pb --set lam=nan --set alpha=2", "finite"),
        ("eval var_pb --set lam --set alpha=2", "as in --set"),
        ("eval var_pb --set lam=1 --sweep alpha=1:10:0", "empty"),
        ("eval var_pb --set lam=1 --sweep alpha=0:10:5", ":lin"),
        ("eval var_pb --set lam=1 --sweep alpha=1:10:99999999999", "exceed"),
        ("eval var_pb --set lam=1 --set alpha=2 --digits 5000", "from 1 to 1000"),
        ("eval var_pb --set lam=1 --set alpha=2 --plot a.png", "by --sweep"),
        ("eval var_pb --model logistic --set lam=0 --set alpha=2", "exists only for alpha > 3.6"),
        ("advise --n 100 --d 0 --set lam=1", "d must be"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(cli, line, message):
    run = cli(*line.split())
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err


def test_a_failed_write_leaves_the_old_file(cli, tmp_path, monkeypatch):
    def full_disk(path, data):
        path.write_text("half", encoding="utf-8")
        raise OSError(28, "No space left on device")

    target = tmp_path / "table.tex"
    target.write_text("old", encoding="utf-8")
    monkeypatch.setattr("pathlib.Path.write_bytes", full_disk)
    assert cli("table", "-o", target).status == 2
    assert [(path.name, path.read_text(encoding="utf-8")) for path in tmp_path.iterdir()] == [
        ("table.tex", "old")
    ]


@pytest.mark.parametrize("typed", ["-2*var_pb", "-.5*var_pb", "-1e3*var_pb", "-omega*var(ss(omega))", "-3"])
def test_an_expression_may_start_with_a_minus(cli, typed):
    assert cli("series", typed, "--order", 1).out == f"{sb.Ridge()[typed].series(1)}\n"


def test_a_value_may_start_with_a_minus_and_o_may_hold_its_file(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    huber = ("--model", "huber", "--set", "threshold=1", "--set", "outliers=0.25", *AT)
    assert cli("eval", "-outliers", *huber).out.split()[-1] == "-0.25"
    assert cli("table", "-o", "-1.tex").status == cli("table", "-oout.tex").status == 0
    assert {path.name for path in tmp_path.iterdir()} == {"-1.tex", "out.tex"}


@pytest.mark.parametrize("form", ["text", "latex", "json"])
def test_a_coefficient_may_have_any_number_of_digits(cli, form):
    run = cli("series", "1/(3 - 3e-1000/alpha)", "--order", 5, "--format", form)
    assert run.status == 0
    assert str(Decimal(3 * 10**5000)) in run.out


def test_an_unexpected_exception_is_not_a_failed_claim(cli, monkeypatch):
    monkeypatch.setattr("symboot.cli.table.run", lambda arguments: {}["key"])
    run = cli("table")
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert "unexpected KeyError" in run.err


def test_redirected_output_is_utf8_in_any_locale():
    command = [sys.executable, "-m", "symboot", "eval", "2×α", "--set", "alpha=2", "--format", "csv"]
    written = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "2×α".encode() in written


def test_a_series_is_latex_in_a_tex_file(cli, tmp_path):
    assert cli("series", "var_true", "--order", 1, "-o", tmp_path / "series.tex").status == 0
    assert (tmp_path / "series.tex").read_text(encoding="utf-8").startswith(r"\frac{\Delta}{\alpha}")
