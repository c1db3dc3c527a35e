"""Grids and dear values, against the first release in the same run, on one core.

It takes that release from the clone's history. Each side runs in a process of its own, the two take turns, and
the least time counts. The last column is the largest relative difference between their values.
"""

import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
from timing import in_fresh_process, show

RELEASE, ROOT, TURNS = "6c23da1", Path(__file__).parent.parent, 3


def grid(side):
    return {"alpha": np.geomspace(0.1, 100, side)[:, None], "lam": np.geomspace(0.01, 10, side)}


WORK = [
    ("logistic", "var_true", "100 x 100", grid(100)),
    ("logistic", "var_true", "30 x 30", grid(30)),
    ("logistic", "var_pb/var_true", "100 x 100", grid(100)),
    ("logistic", "var_pb/var_true", "30 x 30", grid(30)),
    ("logistic", "test_error", "50 x 50", grid(50)),
    ("logistic", "bias2_pb", "30 x 30", grid(30)),
    ("ridge", "var_pb - var_true", "10,000 values", {"alpha": np.geomspace(0.1, 1000, 10_000), "lam": 1}),
    ("poisson", "var_pb", "20 values", {"alpha": np.geomspace(0.1, 100, 20), "lam": 0.1}),
    ("poisson", "var_rb", "one value", {"alpha": 1.3, "lam": 0.02, "rho": 1.7}),
]


def timed(folder, model, text, at):
    """After a first value elsewhere, which pays for the imports."""
    sys.path.insert(0, folder)
    import joblib

    import symboot as sb

    assert Path(sb.__file__).is_relative_to(folder)
    quantity = sb.Model(model)[text]
    quantity.evaluate(alpha=7, lam=3)
    with joblib.parallel_config(n_jobs=1):
        started = time.perf_counter()
        values = np.asarray(quantity.evaluate(**at))
        return time.perf_counter() - started, values


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    archive = subprocess.run(
        ["git", "archive", "--format=zip", RELEASE, "symboot"], cwd=ROOT, capture_output=True, check=True
    )
    with tempfile.TemporaryDirectory() as released:
        zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(released)
        for model, text, size, at in WORK:
            old, new = [], []
            while len(new) < TURNS:
                if not old or old[0][0] < 5:
                    old.append(in_fresh_process(timed, released, model, text, at))
                new.append(in_fresh_process(timed, str(ROOT.resolve()), model, text, at))
            before, after = (min(seconds for seconds, _ in runs) for runs in (old, new))
            gap = np.max(abs(new[0][1] / old[0][1] - 1))
            show(f"{model} {text}, {size}", after, f"from {before:.3g} s: {before / after:4.1f}x; {gap:.0e}")
