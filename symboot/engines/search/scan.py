"""Where to look: at every scale, and ever closer to each point at which the quantity may change abruptly."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import sympy as sp
from scipy.optimize import brentq

from symboot.algebra.domain import SIMPLE_DENOMINATOR, Domain
from symboot.engines.search.curves import Array, Curve, Effort
from symboot.language.question import Question
from symboot.problem.atoms import atoms_in
from symboot.problem.calculus import operators_in
from symboot.problem.parameters import Delta, Point, alpha, lam, rho, substitute

SPARSE_PER_DECADE = 2
BAND = 2  # decades


def zeros_to_approach(quantity: Question, point: Point) -> set[sp.Expr]:
    """Expressions in the one parameter that `point` lacks, which vanish where a fit starts to interpolate
    or where a constraint starts to fail.
    """
    zeros = [alpha - 1, *(alpha * law.kept - 1 for law in quantity.laws)]
    for atom in operators_in(quantity.formula):
        zeros += [
            atom.outside(alpha * kept - 1) or sp.S.Zero
            for kept in (1, *(fit.weights.kept for inner in atoms_in(atom.of) for fit in inner.fits))
        ]
    zeros += [margin for _, x, domain in quantity.constraints for margin in domain.margins(x)]
    at_point = (substitute(zero, point) for zero in zeros)
    varying = {symbol for symbol in quantity.parameters if symbol.name not in point}
    return {zero for zero in at_point if zero.free_symbols == varying}


def other_scales(curve: Curve) -> Array:
    """A dense scan around each place at which the penalty is of the order of α, or the noise of the signal's."""
    sizes = [alpha, *(alpha * law.moment(1) for law in curve.quantity.laws)]
    margins = [*(lam - size for size in sizes), Delta - rho, lam * rho - Delta]
    at_point, effort = (substitute(margin, curve.point) for margin in margins), curve.effort
    varying = {margin for margin in at_point if list(map(str, margin.free_symbols)) == [curve.over]}
    centres = np.log10(_roots(varying, np.geomspace(1e-30, 1e30, 7)))
    steps = np.arange(-BAND * effort.per_decade, BAND * effort.per_decade + 1)
    lattice = np.unique(np.add.outer(np.round(centres * effort.per_decade), steps)) / effort.per_decade
    return 10.0 ** lattice[abs(lattice) > effort.dense]


def scales(domain: Domain, effort: Effort, reach: float) -> Array:
    """The domain's ends, and points in it up to `reach` decades either side of 1, or of its lower end."""
    sparse = np.arange(-reach * SPARSE_PER_DECADE, reach * SPARSE_PER_DECADE + 1) / SPARSE_PER_DECADE
    dense = np.arange(-effort.dense * effort.per_decade, effort.dense * effort.per_decade + 1)
    steps = 10.0 ** np.union1d(sparse, dense / effort.per_decade)
    low, high = domain.low, domain.high
    if low > 0 and high < math.inf:
        count = math.ceil(effort.per_decade * max(math.log10(high) - math.log10(low), 2))
        return within(domain, np.geomspace(low, high, count + 1))
    if low < 0:
        return within(domain, -steps, steps, [low, 0, high])
    return within(domain, low + steps * min(high, 1), [low, high])


def landmarks(zeros: set[sp.Expr], domain: Domain, effort: Effort) -> list[float]:
    """The points to approach: the roots of `zeros`, and a finite upper end."""
    return _roots(zeros, scales(domain, effort, effort.farthest)) + [domain.high] * math.isfinite(domain.high)


def _roots(zeros: set[sp.Expr], scan: Array) -> list[float]:
    """The roots of `zeros` that the scan brackets."""
    roots = []
    for zero in zeros:
        function = sp.lambdify(list(zero.free_symbols), zero, "numpy", dummify=True)
        with np.errstate(all="ignore"):
            signs = np.sign(function(scan))
            for i in np.flatnonzero((signs[:-1] * signs[1:] <= 0) & (signs[:-1] != signs[1:])):
                root = brentq(function, scan[i], scan[i + 1], xtol=1e-300, disp=False)
                simple = float(Fraction(root).limit_denominator(SIMPLE_DENOMINATOR))
                roots.append(simple if math.isclose(simple, root, rel_tol=1e-14) else root)
    return roots


def around(marks: Sequence[float], effort: Effort) -> Array:
    return np.outer(marks, 1 + np.concatenate([-effort.approach, [0], effort.approach])).ravel()


def within(domain: Domain, *points: Array | Sequence[float]) -> Array:
    """Increasing, and without a near copy of a point, which would pass for the side of a dip."""
    scan = np.unique(np.concatenate(points))
    scan = scan[domain.holds(scan)]
    apart = np.diff(scan, prepend=-math.inf) > 1e-14 * abs(scan)
    return scan[apart]
