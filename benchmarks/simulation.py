"""Resampling against a loop of scikit-learn refits, and the cost of a trial as d grows.

Run `python benchmarks/simulation.py`. Times are CPU seconds on one BLAS thread, the best of a few runs, and
each side pays for everything from X, y and the weights to the coefficients, the bootstrap's full fit too.
"""

import argparse
import functools
import itertools
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import threadpool_limits

import symboot as sb
from symboot.api.views.evaluation import grid_for
from symboot.fitting.fits import Refitter, fit
from symboot.fitting.leave_one_out import jackknife_shifts
from symboot.problem.atoms import atoms_in
from symboot.simulation.data import Experiment, draw_data
from symboot.simulation.trial import measure, trial_bytes

D, RESAMPLES = 200, 50


def timed(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        result = work()
        seconds.append(time.process_time() - started)
    return min(seconds), result


def setting_of(model: str, alpha: float, lam: float, d: int) -> Experiment:
    quantity = sb.Model(model).var_true
    return Experiment(
        quantity.model.problem, grid_for([quantity], {"alpha": alpha, "lam": lam}).exact_point(0), d
    )


def refit_loop(model: str, lam: float, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each fit sees only the samples of non-zero weight, which is scikit-learn's quickest way."""
    strength = {"alpha": lam} if "alpha" in LogisticRegression().get_params() else {"C": 1 / lam}
    estimator = (
        Ridge(alpha=lam, fit_intercept=False)
        if model == "ridge"
        else LogisticRegression(**strength, fit_intercept=False, tol=1e-9, max_iter=100_000)
    )
    return np.array(
        [estimator.fit(X[p > 0], y[p > 0], sample_weight=p[p > 0]).coef_.ravel() for p in weights]
    )


def compare(procedure: str, model: str, alpha: float, lam: float) -> None:
    setting, rng = setting_of(model, alpha, lam, D), np.random.default_rng(0)
    _, X, y = draw_data(setting, rng)
    n, objective = setting.n, setting.objective

    def jackknife() -> np.ndarray:
        full = Refitter(X, y, objective)
        return full.theta + jackknife_shifts(full)

    def bootstrap() -> np.ndarray:
        full = Refitter(X, y, objective)
        return np.vstack([full.refit(weights=weights[:-1]), full.theta])

    if procedure == "bootstrap":
        weights = rng.multinomial(n, [1 / n] * n, size=RESAMPLES)
        weights = np.vstack([weights, np.ones(n)])
        ours, fits = timed(bootstrap, 5)
    else:
        weights = 1 - np.eye(n)
        ours, fits = timed(jackknife, 5)
    theirs, reference = timed(lambda: refit_loop(model, lam, X, y, weights), 3 if len(weights) < n else 1)
    exact = np.array([fit(X, y, objective, p) for p in weights[:RESAMPLES]])
    errors = (abs(each[:RESAMPLES] - exact).max() for each in (fits, reference))
    print(
        f"{procedure:10} {model:9} {alpha:5} {lam:5} {theirs / ours:8.1f}x", *(f"{e:12.0e}" for e in errors)
    )


def scale(model: str, expression: str, sizes: tuple[int, int]) -> None:
    """At fixed α the linear algebra needs time d³ and memory d², so a row should not grow with d."""
    atoms = atoms_in(sb.Model(model)[expression].formula)
    for d in sizes:
        setting = setting_of(model, 2, 1, d)
        X = draw_data(setting, np.random.default_rng(0)).X
        unit, _ = timed(lambda X=X: np.linalg.cholesky(X.T @ X), 2)
        trial = functools.partial(measure, [setting], atoms, np.random.default_rng(0))
        tracemalloc.start()
        seconds, _ = timed(trial, 1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"{model:9} {expression:7} {d:5} {seconds:8.2f} {seconds / unit:10.1f} {peak / 1e6:8.0f}"
            f" {peak / X.nbytes:7.1f} {peak / trial_bytes(setting, atoms):11.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--d", type=int, default=2000, help="the large dimension (default: 2000)")
    large = parser.parse_args().d
    print(f"d = {D}, B = {RESAMPLES}. Targets: 4x for the bootstrap and 50x for the jackknife, to 1e-6.")
    print("procedure  model     alpha   lam  speed-up    our error  their error")
    for model, alpha, lam in itertools.product(("ridge", "logistic"), (2, 10), (1, 0.1, 0.01)):
        compare("bootstrap", model, alpha, lam)
    for alpha in (2, 10):
        compare("jackknife", "ridge", alpha, 1)
    print("\nOne trial at alpha = 2, lam = 1. A solve is one Gram matrix and its Cholesky factor.")
    print("model     of          d  seconds  in solves  peak MB    in X  of estimate")
    for model, expression in itertools.product(("ridge", "logistic"), ("var_pb", "var_jk")):
        scale(model, expression, (large // 4, large))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
