"""The slowest single values: each model's quantities at the corners of its tested range, and inside it."""

import itertools
import time

import numpy as np
from timing import show

import symboot as sb
from symboot.problem.names import QUANTITIES

KINKED = {"alpha": (0.1, 1000), "lam": (0.01, 10)}
MODELS = [
    (sb.Ridge(), {"alpha": (1e-6, 1e12), "lam": (1e-10, 1e6)}),
    (sb.Logistic(), {"alpha": (0.01, 1e6), "lam": (1e-4, 1e3), "rho": (0.01, 25)}),
    (sb.Poisson(), {"alpha": (0.01, 1e6), "lam": (0.01, 1e3), "rho": (0.01, 2)}),
    (sb.Huber(threshold=1, outliers=0.1), KINKED),
    (sb.Hinge(), KINKED),
    (sb.Lasso(density=0.3), KINKED),
]
NAMES = [name for name in QUANTITIES if name.startswith(("var", "bias2", "test", "train"))]
GOAL, INSIDE = 0.5, 20


def points(ranges):
    logs = np.log(list(ranges.values()))
    inside = np.exp(np.random.default_rng(0).uniform(*logs.T, (INSIDE, len(ranges))))
    for values in [*itertools.product(*ranges.values()), *inside]:
        yield {name: float(f"{x:.3g}") for name, x in zip(ranges, values, strict=True)}


def seconds(quantity, at):
    started = time.perf_counter()
    quantity.evaluate(**at)
    return time.perf_counter() - started


if __name__ == "__main__":
    for model, ranges in MODELS:
        times = {}
        for name in NAMES:
            fixed = {"r": 0.99} if name.endswith("_ss") else {}
            try:
                model[name].evaluate(alpha=3, lam=1, **fixed)  # it pays for the imports
            except sb.UnsupportedError:
                continue
            for at in points(ranges):
                if name.endswith("_rb") and model.problem.loss.name != "square":
                    at["lam"] = max(at["lam"], 0.01)
                times[f"{name} at {at}"] = seconds(model[name], at | fixed)
        slow = sorted((what for what in times if times[what] > GOAL), key=times.get)
        summary = (
            f"the median of {len(times)}; at most {max(times.values()):.2f} s, {len(slow)} over {GOAL} s"
        )
        show(str(model.problem), np.median(list(times.values())), summary)
        for what in slow:
            show(f"  {what}", times[what])
