import csv
import json

import pytest

import symboot as sb
from symboot.api.views import trials as trials_view
from symboot.cli import main

SMALL = ["--d", "12", "--trials", "4", "--seed", "3", "--set", "lam=1"]


def run(capsys, *words):
    status = main(["simulate", *SMALL, *words])
    return status, *capsys.readouterr()


def test_json_rows_hold_what_python_gives(capsys):
    options = ["--sweep", "alpha=0.5,2", "--resamples", "5", "--covariates", "rademacher", "--workers", "1"]
    status, out, err = run(capsys, "var_pb", "-var_true", *options, "--format", "json")
    result = sb.Ridge().var_pb.simulate(
        alpha=2, lam=1, d=12, trials=4, seed=3, resamples=5, covariates="rademacher"
    )
    first, second = json.loads(out)
    assert (status, err, first["alpha"], second["alpha"]) == (0, "", 0.5, 2)
    assert second["var_pb"] == {
        "mean": result.mean,
        "stderr": result.stderr,
        "theory": pytest.approx(result.theory),
    }
    assert second["-var_true"]["mean"] < 0


def test_a_missing_theory_is_null_empty_or_a_dash(capsys, monkeypatch):
    def refuse(*_):
        raise sb.UnsupportedError

    monkeypatch.setattr(trials_view, "values_on", refuse)
    words = ["var_pb", "--model", "hinge", "--set", "alpha=2", "--format"]
    (row,) = json.loads(run(capsys, *words, "json")[1])
    (line,) = csv.DictReader(run(capsys, *words, "csv")[1].splitlines())
    text = run(capsys, *words, "text")[1].split()
    assert (row["var_pb"]["theory"], line["var_pb theory"], text[-1]) == (None, "", "-")
    assert float(line["var_pb mean"]) == row["var_pb"]["mean"] == pytest.approx(float(text[-4]), rel=0.05)
    assert float(line["var_pb stderr"]) == row["var_pb"]["stderr"] == pytest.approx(float(text[-2]), rel=0.05)


@pytest.mark.parametrize("done", [0, 2])
def test_ctrl_c_reports_the_trials_done(capsys, monkeypatch, done):
    measure, calls = trials_view.measure, iter(range(4))

    def interrupted(*arguments):
        if next(calls) == done:
            raise KeyboardInterrupt
        return measure(*arguments)

    monkeypatch.setattr(trials_view, "measure", interrupted)
    status, out, err = run(capsys, "var_pb", "--set", "alpha=2", "--workers", "1")
    assert (status, err) == (130, f"symboot: interrupted after {done} of 4 trials\n")
    assert ("+-" in out) == (done > 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["var_pb"], "a value for alpha"),
        (["var_pb", "--set", "alpha=2", "--d", "10000000"], "GB of memory"),
        (["var_pb", "--set", "alpha=2", "--trials", "0"], "trials must be"),
        (["var_rb", "--set", "alpha=2", "--model", "hinge"], "try the pair bootstrap"),
    ],
)
def test_a_refusal_is_one_line_and_status_2(capsys, words, message):
    status, out, err = run(capsys, *words)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
