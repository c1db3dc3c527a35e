"""Seeded points all over the promised ranges: none fails, and a much finer quadrature agrees."""

import numpy as np
import pytest

import symboot as sb
from symboot.api.views.evaluation import grid_for
from symboot.engines.formula import Formula
from symboot.engines.ladder import ladders
from symboot.problem.names import QUANTITIES
from symboot.theory.means.quadrature import Level

SINGLE_STAGE = [name for name in QUANTITIES if not name.endswith("_rb")]
WITHOUT_REFITS = [name for name in QUANTITIES if "_rb" not in name and name != "var_bayes"]
TWO_STAGE = ["var_rb", "bias2_rb", "q12_rb"]
LOGISTIC = {"alpha": (0.01, 1e6), "lam": (1e-4, 1e3), "rho": (0.01, 25)}
POISSON = LOGISTIC | {"lam": (0.01, 1e3), "rho": (0.01, 2)}
KINKED = {"alpha": (0.1, 1e3), "lam": (0.01, 10), "rho": (0.1, 5)}
SWEEPS = {  # model, ranges, names, relative error, points in each of four slow runs
    "logistic": ("logistic", LOGISTIC, SINGLE_STAGE, 1e-9, 250),
    "poisson": ("poisson", POISSON, SINGLE_STAGE, 1e-9, 40),
    "huber": ("huber", KINKED | {"threshold": (0.2, 5), "outliers": (0.01, 0.3)}, WITHOUT_REFITS, 1e-7, 5),
    "hinge": ("hinge", KINKED | {"noise": (1e-3, 2)}, WITHOUT_REFITS, 1e-7, 8),
    "lasso": ("lasso", KINKED | {"Delta": (0.01, 3), "density": (0.05, 1)}, WITHOUT_REFITS, 1e-7, 10),
    "two-stage": ("logistic", LOGISTIC | {"lam": (0.01, 1e3)}, TWO_STAGE, 1e-6, 10),
}
RUNS = [
    pytest.param(name, 0, 1 + sweep[-1] // 25, marks=[pytest.mark.slow] * (name in ("huber", "lasso")))
    for name, sweep in SWEEPS.items()
] + [
    pytest.param(name, seed, sweep[-1], marks=pytest.mark.slow)
    for name, sweep in SWEEPS.items()
    for seed in (1, 2, 3, 4)
]


@pytest.mark.parametrize(("sweep", "seed", "count"), RUNS)
def test_random_points(sweep, seed, count):
    name, ranges, names, tolerance, _ = SWEEPS[sweep]
    rng, model = np.random.default_rng(seed), sb.Model(name)
    quantities = [model[text] for text in names]
    for _ in range(count):
        at = {key: float(np.exp(rng.uniform(*np.log(ends)))) for key, ends in ranges.items()}
        at["r"] = min(rng.uniform(0.05, 1.1), 0.99)
        (ladder,) = ladders(model.problem, grid_for(quantities, at), [0])
        for quantity, value in zip(quantities, sb.evaluate(quantities, **at), strict=True):
            allowed = max(tolerance, 1e-7) if str(quantity).startswith("bias2") else tolerance
            with ladder.solving():
                finer, rounding = Formula(model.problem, quantity.formula).estimate(ladder, Level(50))
            assert value >= 0
            assert value == pytest.approx(finer, rel=allowed, abs=0) or abs(value - finer) <= rounding, (
                quantity,
                at,
            )
