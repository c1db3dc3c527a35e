"""Why a user's data has no fit, and the columns that are to blame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from symboot.errors import NoAnswerError
from symboot.fitting.design import Design
from symboot.fitting.fits import fit
from symboot.fitting.losses import Array, Objective
from symboot.fitting.newton import FIRM, penalised_qr
from symboot.support.lines import listing

COLLINEAR = 1e-7  # a column this near the span of others, relative to its length, leaves no digits
WEAK_PENALTIES = (1e-5, 1e-8)  # on columns of unit length; what grows between them grows without end
BLAMED = 0.25  # of the largest part in a direction, above which a column is named


def dependent(R: Array) -> Array:
    """Which columns of a QR factorisation add nothing to those before them."""
    return ~(abs(R.diagonal()) > COLLINEAR * np.linalg.norm(R, axis=0))


def failure(design: Design, y: Array, objective: Objective, names: Sequence[str]) -> NoAnswerError:
    X, l2, first = design.matrix, objective.l2, int(design.has_intercept)
    remedy = "raise lam" if l2 else "set lam > 0"
    lengths = np.linalg.norm(X, axis=0)
    R = penalised_qr(X, np.ones(len(X)), l2)[1]
    if dependent(R).any():
        last = int(np.argmax(dependent(R)))
        name = f"column '{names[last - first]}'"
        if not lengths[last]:
            return NoAnswerError(f"{name} is constant; drop it, or {remedy}")
        others = _blamed(
            (np.linalg.solve(R[:last, :last], R[:last, last]) * lengths[:last])[first:], names, FIRM
        )
        return NoAnswerError(f"{name} repeats, or follows from, {others}; drop one, or {remedy}")
    if objective.loss.always_has_fit:
        return NoAnswerError(f"too few residuals are within the threshold; raise it, or {remedy}")
    if l2 or design.interpolates:
        return NoAnswerError(f"no finite fit was found: the labels are separable, or nearly; {remedy}")
    try:
        firm, loose = (fit(X / lengths, y, replace(objective, l2=l2)) for l2 in WEAK_PENALTIES)
    except NoAnswerError:
        return NoAnswerError("no fit was found, even with a penalty; has the loss a minimum at these labels?")
    return NoAnswerError(
        f"no finite fit exists: the labels are separable, in some rows or all, by"
        f" {_blamed((loose - firm)[first:], names, BLAMED)}; {remedy}"
    )


def _blamed(direction: Array, names: Sequence[str], share: float) -> str:
    parts = abs(direction)
    named = [names[j] for j in np.argsort(-parts) if parts[j] > share * parts.max()]
    return listing("column", named) if named else "the intercept"
