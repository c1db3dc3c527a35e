"""Types as a user's own script sees them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import symboot as sb
from symboot.problem.names import QUANTITIES

SCRIPT = """
from typing import assert_type

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

import symboot as sb

model = sb.Ridge(lam="3/4")
gap = 2 * model.var_pb - model["var_true"]
assert_type(gap, sb.Quantity)
assert_type(gap.evaluate(alpha=2), float)
curve: NDArray[np.float64] = gap.evaluate(alpha=np.linspace(1, 2))
values: list[float] = sb.evaluate([gap], alpha=2)
gap.evaluate(alpha=np.linspace(1, 2)).to_frame()
assert_type(gap.series(3), sb.Series)
assert_type(gap.rate(), sb.Rate)
assert_type(gap.simulate(d=50, alpha=2), sb.Simulated)
assert_type(gap.minimize(alpha=2).lam, float | NDArray[np.float64])
results: list[sb.Simulated] = sb.simulate([gap], d=50, alpha=2)
assert_type(sb.plot(gap, alpha=(1, 2)), Axes)
assert_type(model.variance(sb.Subsampling(0.5)), sb.Quantity)
assert_type(sb.ActiveLearning().q01, sb.Quantity)
assert_type(sb.check("var_jk >= var_true").holds, bool)
law = {0: 0.5, 2: 0.5}
sb.Weights(law)
sb.TwoStage(model, breaks=np.array([-1.0, 1.0]))
sb.Rigde()  # wrong
model.var_bp  # wrong
sb.ActiveLearning().q10  # wrong
gap.evalute()  # wrong
gap.series("three")  # wrong
gap.simulate(alpha=2)  # wrong
sb.simulate(gap, d=50, trials="many")  # wrong
model.variance("pb")  # wrong
"""


@pytest.mark.slow
def test_mypy_knows_the_results_and_finds_the_mistakes(tmp_path, monkeypatch):
    (tmp_path / "script.py").write_text(SCRIPT, encoding="utf-8")
    monkeypatch.setenv("MYPYPATH", str(Path(sb.__file__).parents[1]))
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "script.py"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8").stdout
    wrong = {str(number) for number, line in enumerate(SCRIPT.splitlines(), 1) if "# wrong" in line}
    assert set(re.findall(r"script.py:(\d+): error", output)) == wrong, output


def test_every_named_quantity_is_declared():
    assert set(sb.Model.__annotations__) == set(QUANTITIES)
