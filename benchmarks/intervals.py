"""How near the standard errors of `diagnose` are to the truth on real data, and what its intervals cover.

Run `python benchmarks/intervals.py`; it needs the extra `bench`, and Fashion-MNIST. Each data set stands for a
population, from which fresh sets of n rows are drawn. The truth is the mean and the variance of their fits.
"""

import argparse

import numpy as np
from real_data import HELD_OUT, SEEN, Task
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.datasets import load_diabetes

import symboot as sb

OTHERS = ("model-based", "sandwich", "jackknife")
ROBUST = [
    Task(
        f"diabetes, threshold {threshold}",
        lambda: load_diabetes(return_X_y=True),
        sb.Model("huber", threshold=threshold),
        n,
        lam,
    )
    for threshold, n, lam in [(1.35, 100, 0), (20, 100, 0), (70, 100, 0), (1.35, 30, 0), (1.35, 30, 0.1)]
]
TASKS = {"seen": SEEN, "held-out": HELD_OUT, "robust": ROBUST}


def fits(draw, model, lam, count):
    """Without the draws that have no fit."""
    for _ in range(count):
        try:
            yield sb.diagnose(*draw(), model, lam=lam)
        except sb.NoAnswerError:
            continue


def show(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def study(task, draws, random):
    X, y = task.population()

    def draw():
        rows = random.integers(len(X), size=task.n)
        return X[rows], y[rows]

    results = [
        (fit.coefficients, *fit.interval(), fit.stderr, *map(fit.methods.stderr, OTHERS))
        for fit in fits(draw, task.model, task.lam, draws)
    ]
    estimates, low, high, *errors = np.swapaxes(results, 0, 1)
    ours, *others = (
        np.nansum(each**2, axis=1).mean() / estimates.var(axis=0, ddof=1).sum() for each in errors
    )
    given, mean = np.isfinite(low), estimates.mean(axis=0)
    covered = given & (low <= mean) & (mean <= high)
    ratios = (f"{ratio:.2f}" for ratio in (*others, ours))
    shares = f"{covered.sum() / given.sum():.1%}", f"{1 - given.mean():.1%}"
    show(
        task.name,
        "huber" if task in ROBUST else task.model,
        f"{task.n} × {X.shape[1]}",
        task.lam,
        *ratios,
        *shares,
    )


def truth_study(name, X, model, n, offset, draws, random):
    """Labels are drawn from the model, with every fourth coefficient non-zero, so that the truth is known."""
    theta = random.choice([-1.0, 1.0], X.shape[1]) * (np.arange(X.shape[1]) % 4 == 0)
    theta *= (2 if model == "logistic" else 0.7) / np.std(X @ theta)

    def draw():
        rows = X[random.integers(len(X), size=n)]
        z = offset + rows @ theta
        return rows, random.random(n) < expit(z) if model == "logistic" else random.poisson(np.exp(z))

    results = [
        (fit.coefficients, fit.debiased.coefficients, *fit.debiased.interval())
        for fit in fits(draw, model, 0, draws)
    ]
    plain, debiased, low, high = np.swapaxes(results, 0, 1)
    covered = (low <= theta) & (theta <= high)
    slopes = (f"{each.mean(axis=0) @ theta / (theta @ theta):.2f}" for each in (plain, debiased))
    shares = (f"{covered[:, part].mean():.1%}" for part in (theta != 0, theta == 0))
    show(name, model, f"{n} × {X.shape[1]}", *slopes, *shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=(*TASKS, "debiased"))
    parser.add_argument("--draws", type=int, default=600)
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    if arguments.part != "debiased":
        show("data", "model", "n × d", "λ", *OTHERS, "ours", "95% covers", "no interval")
        for task in TASKS[arguments.part]:
            study(task, arguments.draws, random)
        return
    show("covariates", "model", "n × d", "fit/truth", "debiased/truth", "covers non-zeros", "covers zeros")
    gaussian, images = lfilter([1], [1, -0.5], random.normal(size=(100_000, 60))), SEEN[1].population()[0]
    for name, X, model, n, offset in [
        ("Gaussian, correlated", gaussian, "logistic", 360, 0),
        ("Gaussian, correlated", gaussian, "logistic", 600, -2),
        ("Gaussian, correlated", gaussian, "poisson", 240, 0),
        ("Fashion-MNIST", images, "logistic", 400, 0.5),
    ]:
        truth_study(name, X, model, n, offset, arguments.draws // 5, random)


if __name__ == "__main__":
    main()
