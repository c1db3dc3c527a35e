"""Threads get what serial runs get, and leave the process as they found it."""

import functools
import subprocess
import sys

import pytest

# In a process of its own, so that no cache is warm.
SCRIPT = """
import sys
from concurrent.futures import ThreadPoolExecutor

import flint, mpmath
import symboot as sb

ridge, logistic = sb.Ridge(), sb.Logistic()
calls = [
    *(lambda name=name: ridge[name].series(25, lam=2, rho=1).terms for name in ("var_pb", "bias2_pb", "q_pb")),
    *(lambda n=n: ridge.var_pb.evaluate(alpha=2, lam=1, digits=n).man for n in (900, 20, 400, 30)),
    *(lambda a=a: logistic["var_pb - var_true"].evaluate(alpha=a, lam=1) for a in (1e6, 1e7, 3)),
    lambda: logistic.var_true.evaluate(alpha=2, lam=1, digits=18).man,
    lambda: logistic.var_pb.series(3).terms,
    lambda: str(sb.check("var_pb <= var_true", lam=0.74, Delta=1, rho=1)),
    lambda: str(sb.check("var_jk - var_true ~ Delta/alpha^2")),
    lambda: (ridge.var_pb - ridge.var_jk).rate().vanishes_at,
    lambda: str(sb.table(coefficients=True)),
    lambda: sb.Ridge(lam=0).var_pb.expr.subs({sb.alpha: 2, sb.Delta: 1}).evalf(60),
    lambda: sb.Ridge(loss="log(cosh(y - z))").var_true.evaluate(alpha=2, lam=1),
    lambda: ridge["var(weights(0: 1/3, 2: 2/3))"].simulate(alpha=2, lam=1, d=20, trials=4).mean,
]
mpmath.mp.dps, flint.ctx.prec = 23, 71
sys.setswitchinterval(1e-5)
with ThreadPoolExecutor(int(sys.argv[1])) as pool:
    print(*pool.map(lambda call: call(), calls), sep="\\n")
print(mpmath.mp.dps, flint.ctx.prec)
"""


@functools.cache
def output(threads):
    run = subprocess.run(
        [sys.executable, "-c", SCRIPT, str(threads)], capture_output=True, encoding="utf-8", timeout=120
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


@pytest.mark.slow
@pytest.mark.parametrize("threads", [19, 4])
def test_threads_agree_with_a_serial_run(threads):
    threaded = output(threads)
    assert threaded == output(1)
    assert threaded.endswith("23 71\n")
