"""Each feature through Python, the command line and pytest, at its usual size and at ten times that.

Python calls are timed after a first call has paid for imports. They keep to one process, while commands may use
every core. Pass --report to time the full report too.
"""

import re
import shlex
import sys
import tempfile
from pathlib import Path

import joblib
import numpy as np
from timing import best_of, command, show

import symboot as sb
from symboot.problem.names import QUANTITIES

DERIVATIONS = Path(__file__).parents[1] / "derivations"
PAPER = DERIVATIONS / "paper.claims.toml"


def python(what, work, repeats=3):
    show(what, best_of(repeats, work))


def ridge_numbers():
    ridge = sb.Ridge()
    for name, count in [
        ("var_true", 10**6),
        ("var_true", 10**7),
        ("var_pb", 10**5),
        ("var_pb", 10**6),
        ("var_pb - var_true", 10**4),
        ("var_pb - var_true", 10**5),
    ]:
        alphas = np.geomspace(0.1, 1000, count)
        python(
            f"ridge {name}, {count:,} values", lambda n=name, a=alphas: ridge[n].evaluate(alpha=a, lam=0.3)
        )
    python("ridge var_pb, one value", lambda: ridge.var_pb.evaluate(alpha=2.7, lam=0.3), 200)
    python(
        "ridge var_pb - var_true at alpha = 1e9",
        lambda: ridge["var_pb - var_true"].evaluate(alpha=1e9, lam=0.3),
    )
    python("ridge var_pb, 1,000 digits", lambda: ridge.var_pb.evaluate(alpha=2.7, lam=0.3, digits=1000))


def fixed_points():
    logistic = sb.Logistic(r=0.8)
    everything = [logistic[name] for name in QUANTITIES]
    for lam, count in [(1, 50), (0.01, 50), (1, 500)]:
        alphas = np.geomspace(0.1, 1000, count)
        python(
            f"all logistic quantities, {count} values of alpha, lam = {lam}",
            lambda lam=lam, a=alphas: sb.evaluate(everything, alpha=a, lam=lam),
            2,
        )
    python(
        "logistic var_true, 30 digits", lambda: logistic.var_true.evaluate(alpha=2.7, lam=0.3, digits=30), 2
    )
    python("the lam that minimises the logistic test error", lambda: logistic.test_error.minimize(alpha=2.7))
    cases = {
        "poisson": (sb.Poisson(), ["var_true", "bias2_pb", "var_rb"]),
        "logistic": (logistic, ["var_rb"]),
        "huber": (sb.Huber(threshold=1.3, outliers=0.1), ["var_true", "bias2_pb"]),
        "hinge": (sb.Hinge(), ["bias2_pb"]),
        "lasso": (sb.Lasso(density=0.2), ["bias2_pb"]),
        "log cosh": (sb.Ridge(loss="log(cosh(y - z))"), ["var_pb"]),
        "quartic": (sb.Ridge(loss="(y - z)^4"), ["var_pb"]),
        "absolute, Student": (sb.Ridge(loss="absolute", labels="student", dof=3), ["var_pb"]),
    }
    for label, (model, names) in cases.items():
        for name in names:
            for lam in (1, 0.01):
                python(
                    f"{label} {name}, lam = {lam}",
                    lambda q=model[name], lam=lam: q.evaluate(alpha=2.7, lam=lam),
                    2,
                )
    for lam in (1, 0.01):
        curve = {"alpha": 7, "lam": lam, "budget": 0.4, "initial": np.linspace(0.01, 0.4, 40)}
        python(
            f"active learning, 40 points with baselines, lam = {lam}",
            lambda c=curve: sb.ActiveLearning().evaluate(**c),
            2,
        )


def grids():
    at = {"alpha": np.geomspace(0.13, 90, 20)[:, None], "lam": np.geomspace(0.02, 7, 20)}
    correlated = sb.Logistic(covariance="ar1(0.7)", intercept=True, offset=1)
    for model in (sb.Logistic(), correlated, sb.Poisson(), sb.Huber(threshold=1.3), sb.Hinge(), sb.Lasso()):
        python(f"{model}, var_pb/var_true on 20 x 20", lambda m=model: m["var_pb/var_true"].evaluate(**at), 1)


def own_data(folder, n, d):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    path, names = Path(folder, f"{n}.csv"), ",".join(["y", *(f"x{k}" for k in range(d))])
    table = np.column_stack([X[:, :5].sum(axis=1) / 2 > rng.logistic(size=n), X])
    np.savetxt(path, table, "%.5g", ",", header=names, comments="")
    return str(path)


def many_claims(folder, count):
    """The paper's asymptotic claims, each copy at a penalty of its own so that no series is shared."""
    claims = re.findall(r'claim = "(.* = .*O\(.*)"\nexpect = "proved"', PAPER.read_text(encoding="utf-8"))
    entries = (
        f'[[claim]]\nlabel = "c{i}"\nclaim = "{claims[i % len(claims)]}"\nset = {{ lam = "{i + 1}/97" }}\n'
        for i in range(count)
    )
    path = Path(folder, f"{count}.claims.toml")
    path.write_text("\n".join(entries), encoding="utf-8")
    return str(path)


def processes(folder):
    lines = [
        "--help",
        "table",
        "table --coefficients --format latex",
        "table --coefficients --model logistic",
        "table --coefficients --model poisson",
        "series bias2_ss --order 20",
        "series bias2_rb --model logistic --order 4",
        "series bias2_jk --model logistic --order 6",
        "eval var_pb --set alpha=2.7 --set lam=0.3",
        "eval var_pb --set lam=0.3 --sweep alpha=0.1:1000:100000 --format csv",
        "eval var_pb --model logistic --set alpha=2.7 --set lam=0.3",
        "eval bias2_pb --model poisson --set alpha=2.7 --set lam=0.3",
        "simulate var_pb --model logistic --set alpha=2.7 --set lam=0.3 --d 200",
        "advise --n 2700 --d 400 --set lam=0.3 --model logistic",
        "table --coefficients --covariance any",
        "table --coefficients --covariance any --model logistic",
        "table --coefficients --set lam=kappa*alpha",
        "formula bias2_pb --format latex",
        "minimize test_error --model logistic --sweep alpha=0.3:30:20",
    ]
    for line in lines:
        show(f"symboot {line}", command(*shlex.split(line), repeats=2))
    for side in (32, 100, 316):
        sweeps = ["--sweep", f"alpha=0.1:100:{side}", "--sweep", f"lam=0.01:10:{side}"]
        diagram = ["eval", "var_pb/var_true", "--model", "logistic", *sweeps, "--plot", f"{folder}/phase.png"]
        show(f"symboot eval --plot, a logistic phase diagram of side {side}", command(*diagram, repeats=1))
    for n, d in ((700, 90), (7000, 900)):
        fit = ["diagnose", own_data(folder, n, d), "--target", "y", "--model", "logistic", "--set", "lam=1"]
        show(f"symboot diagnose, {n:,} x {d}", command(*fit, repeats=2))
    for name in ("paper", "inequalities", "literature"):
        path = str(DERIVATIONS / f"{name}.claims.toml")
        show(f"symboot check {name}.claims.toml", command("check", path, repeats=2))
        show(f"pytest {name}.claims.toml", command(path, module="pytest", repeats=2))
    for count in (100, 1000):
        show(f"symboot check, {count:,} claims", command("check", many_claims(folder, count), repeats=1))
    show("pytest, 1,000 claims", command(many_claims(folder, 1000), module="pytest", repeats=1))
    Path(folder, "test_other.py").write_text("def test_other():\n    assert True\n", encoding="utf-8")
    for flags in ([], ["-p", "no:symboot"]):
        show(
            f"pytest, another project {' '.join(flags)}",
            command(f"{folder}/test_other.py", *flags, module="pytest", repeats=5),
        )
    show("symboot report --no-simulation", command("report", "-o", folder, "--no-simulation", repeats=1))
    if "--report" in sys.argv:
        show("symboot report", command("report", "-o", folder, repeats=1))


if __name__ == "__main__":
    with joblib.parallel_config(n_jobs=1):
        ridge_numbers()
        fixed_points()
        grids()
    with tempfile.TemporaryDirectory() as scratch:
        processes(scratch)
