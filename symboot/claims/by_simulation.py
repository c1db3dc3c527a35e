"""Holding the two sides of a claim to a finite-size simulation."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from symboot.api.quantity import Quantity
from symboot.api.views.trials import simulate
from symboot.claims.box import Box
from symboot.claims.hunt import FIXED_POINTS
from symboot.claims.statement import Statement
from symboot.claims.verdict import UNDECIDED, Verdict
from symboot.errors import InputError
from symboot.language.region import Region
from symboot.language.setup import Setup
from symboot.problem.atoms import atoms_in
from symboot.simulation.support import TRIALS

STANDARD_ERRORS = 4
OPTIONS = {"d": 200, "trials": TRIALS, "seed": 0, "covariates": "gaussian"}


def _in_the_middle(region: Region) -> Setup:
    box = Box(region, FIXED_POINTS.reach, typical=True)
    middle = [float(f"{x:.3g}") for x in np.sqrt(box.low * box.high)]
    return region.model_at(box.exactly(box.clipped(np.array(middle))))


def confronted(
    verdict: Verdict, links: Sequence[Statement], region: Region, request: Mapping[str, Any]
) -> Verdict:
    """A claim stands only if the theory behind each side agrees with the real procedure.

    `request` holds OPTIONS and parameter values; a parameter without one sits in the middle of its range.
    Sizes d and d/2 are extrapolated to d = ∞, which removes the finite-size term of order 1/d.
    """
    options: dict[str, Any] = OPTIONS | {key: value for key, value in request.items() if key in OPTIONS}
    space = region.space.fixing({key: value for key, value in request.items() if key not in OPTIONS})
    over = {key: x for key, x in region.over.items() if not key.is_Symbol or key.name not in request}
    model = _in_the_middle(Region.of(space, over))
    formulas = dict.fromkeys(side for link in links for side in link.sides[:2] if atoms_in(side))
    sides = [Quantity(model, side) for side in formulas]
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
    word = UNDECIDED if verdict.holds and not agrees else verdict.verdict
    return verdict.but(reason=reason, verdict=word, simulation_agrees=bool(agrees))
