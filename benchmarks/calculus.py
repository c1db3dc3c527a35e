"""What a derivative costs beside its value, and what a search costs, in numbers, series and proofs."""

import time

import numpy as np
from timing import best_of, in_fresh_process, show

import symboot as sb

AT = {"alpha": 2.7, "lam": 0.35}
SWEEP = {"alpha": np.geomspace(0.1, 100, 10_000), "lam": 0.35}
DERIVATIVES = [
    *((sb.Ridge(), name, at) for name in ("var_true", "var_pb", "bias2_pb") for at in (AT, SWEEP)),
    *((sb.Logistic(), name, AT) for name in ("var_true", "var_pb", "bias2_jk", "var_rb")),
    (sb.Poisson(), "var_pb", AT),
    (sb.Lasso(density=0.3), "var_true", AT),
]
SEARCHES = ["argmin(test_error, lam)", "root(var_pb - var_true, lam)"]
CLAIMS = ["argmin(test_error, lam) == Delta/rho", "min(at(test_error(ss), lam=0), r) == min(test_error, lam)"]


def first_time(view, text):
    quantity = sb.Ridge().var_true
    quantity.series(1, limit="lam -> inf"), sb.check("min(lam^2 - lam, lam) < 0")  # the imports
    started = time.perf_counter()
    sb.check(text) if view == "check" else sb.Ridge()[text].series(3).removeO()
    return time.perf_counter() - started


if __name__ == "__main__":
    for model, name, at in DERIVATIVES:
        value, *slopes = (
            best_of(7, lambda quantity=quantity, at=at: quantity.evaluate(**at))
            for quantity in (model[name], model[name].diff("lam"), model[name].diff("alpha"))
        )
        ratios = " and ".join(f"{slope / value:.1f}x" for slope in slopes)
        show(
            f"{model.problem} {name} at {np.size(at['alpha']):,} points", value, f"in lam and alpha: {ratios}"
        )
    for model in (sb.Ridge(), sb.Logistic()):
        for text in SEARCHES:
            show(f"{model.problem} {text}", best_of(3, lambda q=model[text]: q.evaluate(alpha=5)))
    for text in SEARCHES:
        show(f"series of {text}", in_fresh_process(first_time, "series", text))
    for claim in CLAIMS:
        show(claim, in_fresh_process(first_time, "check", claim))
