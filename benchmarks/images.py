"""The bootstrap's and the jackknife's variance over the true one on real images, beside the theory.

    python benchmarks/images.py FOLDER FIGURE

FOLDER holds Fashion-MNIST's training files, as from Debian's dataset-fashion-mnist. Images are pooled to 14 × 14
and standardised. The truth is the spread of fits over fresh samples of them.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import symboot as sb
from symboot.fitting.arrays import checked_problem
from symboot.fitting.fits import Refitter, fit
from symboot.fitting.leave_one_out import jackknife_shifts
from symboot.simulation.data import CONSTANT

FRESH_SAMPLES, ESTIMATES, RESAMPLES = 150, 8, 32
STRENGTHS = (1, 3, 10, 30, 100, 300)  # scikit-learn's alpha or 1/C, which is lam·d
METHODS = {"var_pb": ("bootstrap", "C0"), "var_jk": ("jackknife", "C1")}


def images(folder):
    pixels, labels = (
        np.frombuffer(gzip.decompress(Path(folder, f"train-{name}-ubyte.gz").read_bytes()), np.uint8)[start:]
        for name, start in (("images-idx3", 16), ("labels-idx1", 8))
    )
    return pixels.reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4)).reshape(len(labels), -1), labels


def measured(X, y, objective, n, rng):
    """For each method, the mean ratio and its standard error. X ends with the intercept's column."""
    samples = rng.integers(len(y), size=(FRESH_SAMPLES, n))
    truth = np.var([fit(X[rows], y[rows], objective)[:-1] for rows in samples], axis=0, ddof=1).sum()
    ratios = []
    for rows in samples[:ESTIMATES]:
        full = Refitter(X[rows], y[rows], objective)
        refits = full.refit(weights=rng.multinomial(n, np.full(n, 1 / n), RESAMPLES).astype(float))
        variances = refits.var(axis=0, ddof=1), (n - 1) * jackknife_shifts(full).var(axis=0)
        ratios.append([variance[:-1].sum() / truth for variance in variances])
    return np.mean(ratios, axis=0), np.std(ratios, axis=0, ddof=1) / ESTIMATES**0.5


def panel(ax, title, model, loss, pixels, y, n):
    d = pixels.shape[1]
    features = (pixels - pixels.mean(axis=0)) / pixels.std(axis=0)
    X = np.column_stack([features / d**0.5, np.full(len(y), CONSTANT)])
    z = X @ fit(*checked_problem(X, y, loss, 1 / d))  # the fit on every image stands for the teacher
    at = {"alpha": n / d, "rho": z.var()} | ({"Delta": np.mean((y - z) ** 2)} if model == "ridge" else {})
    rng, fine = np.random.default_rng(0), np.geomspace(STRENGTHS[0], STRENGTHS[-1], 25)
    rows = [measured(*checked_problem(X, y, loss, strength / d), n, rng) for strength in STRENGTHS]
    means, errors = np.transpose(rows, (1, 2, 0))
    for (name, (method, colour)), mean, error in zip(METHODS.items(), means, errors, strict=True):
        ax.errorbar(STRENGTHS, mean, error, fmt="o", color=colour, label=f"{method}, measured")
        print(f"{title}, {method}, at {STRENGTHS}\n  {'measured':<22}{mean.round(2)}")
        for covariance, style, label in (
            (np.cov(features.T), "-", "theory"),
            (None, ":", "isotropic theory"),
        ):
            ratio = sb.Model(model, covariance=covariance, intercept=True)[f"{name}/var_true"]
            ax.plot(fine, ratio.evaluate(lam=fine / d, **at), style, color=colour, label=f"{method}, {label}")
            print(f"  {label:<22}{ratio.evaluate(lam=np.divide(STRENGTHS, d), **at).round(2)}")
    ax.axhline(1, color="grey", linewidth=0.5)
    ax.set(xscale="log", xlabel="scikit-learn's alpha, or 1/C", title=f"{title}, n = {n}")


if __name__ == "__main__":
    pixels, labels = images(sys.argv[1])
    figure = Figure(figsize=(10.5, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    two = np.isin(labels, (2, 4))
    panel(left, "Logistic: pullover or coat", "logistic", "logistic", pixels[two], labels[two] - 3.0, 600)
    panel(right, "Ridge: odd or even class", "ridge", "square", pixels, 2.0 * (labels % 2) - 1, 400)
    left.set_ylabel("estimated / true variance")
    figure.legend(*right.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(sys.argv[2], dpi=100)
