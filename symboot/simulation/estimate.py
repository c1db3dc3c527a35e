"""A formula of the atoms' means over trials, with its standard error."""

import math
from collections.abc import Sequence

import numpy as np
import sympy as sp

from symboot.errors import NoAnswerError
from symboot.fitting.losses import Array
from symboot.problem.atoms import Atom

CANCELLED = 1e-14  # a sum this small beside its terms is their rounding

_Sum = sp.Function("resolved_sum")


def _resolved_sum(*terms: Array) -> Array:
    stacked = np.array(np.broadcast_arrays(*terms))
    total = stacked.sum(axis=0)
    return np.where(abs(total) < CANCELLED * abs(stacked).sum(axis=0), 0.0, total)


def estimate(formula: sp.Expr, atoms: Sequence[Atom], samples: Array) -> tuple[float, float]:
    """`samples` has a row for each trial and a column for each atom; too few rows give nan.

    The error is the jackknife's over trials. For a linear formula that is the usual error of a mean, and
    for any formula it counts the correlation of atoms that share a trial.
    """
    trials = len(samples)
    if trials == 0:
        return math.nan, math.nan
    columns = {atom.symbol: index for index, atom in enumerate(atoms) if formula.has(atom.symbol)}
    variables = {symbol: sp.Dummy(real=True) for symbol in columns}
    finite = formula.xreplace(variables | dict.fromkeys((sp.zoo, sp.oo, -sp.oo), sp.nan))
    function = sp.lambdify(
        list(variables.values()), finite.replace(sp.Add, _Sum), [{"resolved_sum": _resolved_sum}, "numpy"]
    )
    with np.errstate(all="ignore"):
        samples = samples[:, list(columns.values())]
        means = np.array([column.mean() for column in samples.T])
        without_each = means + (means - samples) / max(trials - 1, 1)
        value, others = function(*means), function(*without_each.T)
        error = math.sqrt((trials - 1) * np.var(others))
    if np.iscomplexobj(value) or not math.isfinite(value + error):
        raise NoAnswerError(
            f"{formula} has no finite real value at the simulated means, or within their error: it divides"
            " by zero, or takes the log or root of what is not positive; simulate its parts, or run more trials"
        )
    return float(value), error if trials > 1 else math.nan
