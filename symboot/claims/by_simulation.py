"""Holding the two sides of a claim to a finite-size simulation."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from symboot.claims.box import Box
from symboot.claims.statement import Statement
from symboot.claims.verdict import UNDECIDED, Verdict
from symboot.errors import InputError
from symboot.model import Model
from symboot.problem.atoms import atoms_in
from symboot.problem.parameters import Domain
from symboot.quantity import Quantity
from symboot.simulated import simulate

STANDARD_ERRORS = 4
OPTIONS = {"d": 200, "trials": 40, "seed": 0, "covariates": "gaussian"}


def confronted(
    verdict: Verdict,
    statement: Statement,
    model: Model,
    over: Mapping[sp.Symbol, Domain],
    request: Mapping[str, Any],
) -> Verdict:
    """A claim stands only if the theory behind each side agrees with the real procedure.

    `request` holds OPTIONS and parameter values; a parameter without one sits in the middle of its range.
    Sizes d and d/2 are extrapolated to d = ∞, which removes the finite-size term of order 1/d.
    """
    options: dict[str, Any] = OPTIONS | {key: value for key, value in request.items() if key in OPTIONS}
    whole = statement.whole(model).fixing(
        {key: value for key, value in request.items() if key not in OPTIONS}
    )
    box = Box(whole, over)
    middle = {name: f"{x[0]:.3g}" for name, x in box.values(np.full((1, len(box.ranges)), 0.5)).items()}
    model = whole.fixing(middle).model
    sides = [Quantity(model, side) for side in statement.sides[:2] if atoms_in(side)]
    if not sides:
        raise InputError("there is no quantity in this claim to simulate")
    large = simulate(sides, **options)
    d, seed = options["d"], options["seed"]
    small = simulate(sides, **options | {"d": d // 2, "seed": seed + 1})
    lever = (d // 2) / (d - d // 2)
    notes, agrees = [], True
    for side, at_d, at_half in zip(sides, large, small, strict=True):
        if at_d.interrupted or at_half.interrupted:
            raise KeyboardInterrupt
        mean = at_d.mean + lever * (at_d.mean - at_half.mean)
        stderr = math.hypot((1 + lever) * at_d.stderr, lever * at_half.stderr)
        theory = side.evaluate()
        agrees &= abs(mean - theory) <= STANDARD_ERRORS * stderr + 1e-9 * abs(theory)
        notes.append(f"{side} = {mean:.4g} +- {stderr:.2g} against {theory:.4g}")
    outcome = "agrees" if agrees else f"differs by more than {STANDARD_ERRORS} standard errors"
    reason = f"{verdict.reason}; simulation ({model}, d = {d}) {outcome}: {', '.join(notes)}"
    return verdict.but(reason=reason, verdict=UNDECIDED if verdict.holds and not agrees else verdict.verdict)
