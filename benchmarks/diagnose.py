"""`diagnose` against a bootstrap of 200 scikit-learn fits, and its memory.

Run `python benchmarks/diagnose.py`. Both sides have one BLAS thread and start from X and y. The bootstrap's
time is that of its first few resamples, scaled up. scikit-learn has its default settings, under which a
logistic fit stops far sooner on independent columns than on correlated ones, so both are shown.
"""

import functools
import itertools
import tracemalloc

import numpy as np
from scipy.signal import lfilter
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import threadpool_limits
from timing import best_of, show

import symboot as sb

RESAMPLES = 200
random = np.random.default_rng(0)


def draw(model, n, d, correlation):
    X = lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], random.normal(size=(n, d)))
    z = X @ random.normal(size=d)
    z *= 2 / z.std()
    return X, z + random.normal(size=n) if model == "ridge" else z + random.logistic(size=n) > 0


def bootstrap(model, X, y, count):
    for _ in range(count):
        rows = random.integers(len(X), size=len(X))
        (Ridge() if model == "ridge" else LogisticRegression(max_iter=1000)).fit(X[rows], y[rows])


def main():
    cases = [("ridge", 0), ("logistic", 0), ("logistic", 0.9)]
    for (n, d, timed), (model, correlation) in itertools.product([(1000, 200, 50), (10_000, 1000, 4)], cases):
        X, y = draw(model, n, d, correlation)
        ours = best_of(max(2, timed // 5), functools.partial(sb.diagnose, X, y, model, lam=1))
        theirs = best_of(2, functools.partial(bootstrap, model, X, y, timed)) * RESAMPLES / timed
        show(
            f"{model}, {n:,} × {d:,}, correlation {correlation}", ours, f"{theirs / ours:.0f}× the bootstrap"
        )
    for model in ("ridge", "logistic"):
        X, y = draw(model, 200_000, 100, 0)
        tracemalloc.start()
        seconds = best_of(1, functools.partial(sb.diagnose, X, y, model, lam=1))
        show(
            f"{model}, 200,000 × 100",
            seconds,
            f"memory {tracemalloc.get_traced_memory()[1] / X.nbytes:.1f}× X",
        )
        tracemalloc.stop()


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
