"""What a covariance costs, as a ratio to the identity in the same run, and how that grows with its size."""

import tracemalloc

import numpy as np
from timing import best_of, show

import symboot as sb


def eigenvalues(count, seed=0):
    """Spread over about six decades."""
    return np.random.default_rng(seed).lognormal(-2, 2, count)


def first_value(count, seed):
    """Reading the eigenvalues and the first number, with no cache warm."""
    sb.Logistic(covariance=eigenvalues(count, seed)).var_pb.evaluate(alpha=2, lam=1)


if __name__ == "__main__":
    for name in ("var_true", "var_pb", "bias2_jk", "var_rb"):
        quantities = (sb.Logistic()[name], sb.Logistic(covariance=eigenvalues(1000))[name])
        plain, correlated = (best_of(30, lambda q=q: q.evaluate(alpha=2, lam=1)) for q in quantities)
        show(f"logistic {name}, 1,000 eigenvalues", correlated, f"{correlated / plain:.2f}x the identity")

    ridge, sizes = sb.Ridge(covariance=eigenvalues(1000)), np.geomspace(0.1, 100, 10_000)
    for name in ("var_true", "var_pb", "bias2_pb", "bias2_jk"):
        seconds = best_of(3, lambda name=name: ridge[name].evaluate(alpha=sizes, lam=0.1))
        show(f"10,000 values of ridge {name}, 1,000 eigenvalues", seconds)

    for count in (1_000, 10_000, 100_000):
        seeds = iter(range(1, 5))
        seconds = best_of(3, lambda count=count, seeds=seeds: first_value(count, next(seeds)))
        tracemalloc.start()
        first_value(count, next(seeds))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        show(f"a new model and its first value, {count:,} eigenvalues", seconds, f"{peak / 1e6:.1f} MB")
