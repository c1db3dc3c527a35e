"""Summing the exact series, for differences that cancel in the fixed points' floats."""

import sympy as sp
from flint import ctx

from symboot.errors import SymbootError
from symboot.problem.parameters import Point
from symboot.problem.problem import Problem
from symboot.theory.series.expansion import Expansion
from symboot.theory.series.smooth import SmoothSeries

LEAST_ALPHA = 100  # below this, the few terms that can be afforded do not reach the promised digits
HOPELESS = 100  # times the tolerance: if the trend leaves the last affordable term above this, stop early
BITS = 512  # the coefficients are polynomials whose terms cancel


def summed(problem: Problem, formula: sp.Expr, point: Point, tolerance: float) -> float | None:
    """The value, if there is a series and its terms have fallen below `tolerance`."""
    if not problem.has_series or not point.get("alpha", 0) >= LEAST_ALPHA:
        return None
    alpha, fixed = float(point["alpha"]), {name: value for name, value in point.items() if name != "alpha"}
    try:
        expansion = Expansion(SmoothSeries, problem, formula, fixed, ())
        first = expansion.leading()
        if first is None:
            return 0.0 if expansion.is_exactly_zero else None
        lazy, terms = expansion.lazy, []
        with ctx.workprec(BITS):
            for k in range(lazy.low, expansion.reach * lazy.q + 1):
                if not lazy[k].numerator:
                    continue
                terms.append(float(lazy[k].ball()) * alpha ** (-k / lazy.q))
                if len(terms) < 3:
                    continue
                # The last term may be small by accident, so the trend of the earlier ones has a say.
                ratio = abs(terms[-2] / terms[0]) ** (1 / (len(terms) - 2))
                if abs(terms[-1]) + ratio * abs(terms[-2]) < tolerance * abs(sum(terms)):
                    return sum(terms)
                if ratio ** (expansion.reach - first[0]) > HOPELESS * tolerance:
                    return None
    except SymbootError:
        return None
    return None
