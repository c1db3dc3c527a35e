"""Many points of a sweep in one solve, where that is quicker. A point that this does not settle is solved alone."""

import contextlib
import math
from collections.abc import Sequence

import numpy as np
import sympy as sp

from symboot.algebra.reals import Indices
from symboot.engines.formula import compiled_formula
from symboot.engines.ladder import Ladder
from symboot.errors import NoAnswerError
from symboot.problem import atoms
from symboot.problem.calculus import Derivative
from symboot.problem.grid import Column, Floats, Grid
from symboot.problem.parameters import alpha, lam
from symboot.problem.problem import Problem
from symboot.problem.schemes import Source
from symboot.theory.means.arithmetic import FLOATS
from symboot.theory.means.spectrum import spectrum_of
from symboot.theory.solution import Starts

VARYING = (alpha.name, lam.name)  # the quadratures depend on every other parameter
FEWEST, MOST = 5, 160  # points in a batch: fewer are quicker alone, and more are too unlike each other
WIDEST = 2.5  # in logs: a wider batch makes its easy points pay for its hardest
MOST_EIGENVALUES = 5000  # beyond this a point is no longer mostly the cost of calling NumPy
ATOMS = (
    *(atoms.V, atoms.Intercept, atoms.M, atoms.Shrinkage, atoms.S2, atoms.C, atoms.Variance, atoms.Bias2),
    *(atoms.Q, atoms.Q12, atoms.TestError, atoms.TrainError, atoms.BaggedError, Derivative),
)


def suits(problem: Problem, formula: sp.Expr) -> bool:
    """Whether all the equations that it needs can take arrays for α and λ."""
    loss, compiled = problem.loss, compiled_formula(problem, formula, False)
    return (
        problem.labels.binary
        and problem.penalty.l1 == 0
        and problem.penalty.l2 == lam
        and loss.smooth
        and loss.is_built_in  # another may have bends that each point must seek out
        and len(spectrum_of(problem.covariance, problem.norm, FLOATS).sigma) <= MOST_EIGENVALUES
        and bool(compiled.atoms)
        and all(map(_is_batched, compiled.atoms))
        and all(leaf.is_Symbol or leaf.is_number for leaf in compiled.leaves)
    )


def _is_batched(atom: atoms.Atom) -> bool:
    """A batch has no exact α and λ, so no argument of an atom may be worked out from them."""
    arguments = [x for fit in atom.fits for x in fit.weights.args]
    if isinstance(atom, atoms.OfScheme) and atom.resamples is not None:
        arguments.append(atom.resamples)
    return (
        isinstance(atom, ATOMS)
        and all(fit.source is Source.TEACHER for fit in atom.fits)
        and not sp.Tuple(*arguments).has(alpha, lam)
    )


def tiles(grid: Grid) -> list[Indices]:
    """Every point, in groups that differ only in α and λ, and little in those."""
    if grid.size < FEWEST or not set(VARYING) <= grid.floats.keys():
        return [np.arange(grid.size)]
    others = [x for name, x in grid.floats.items() if name not in VARYING and isinstance(x, np.ndarray)]
    is_apart = np.broadcast_to((grid.floats["lam"] == 0) | (grid.floats.get("rho") == 0), grid.size)
    kinds = np.unique([is_apart, *others], axis=1, return_inverse=True)[1].ravel() if others else 1 * is_apart
    order = np.argsort(kinds, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1)
    if len(groups) * FEWEST > grid.size:
        return [np.arange(grid.size)]
    logs = np.log(np.maximum([np.broadcast_to(grid.floats[name], grid.size) for name in VARYING], 1e-300))
    return [tile for group in groups for tile in _halved(group, logs)]


def _halved(points: Indices, logs: Floats) -> list[Indices]:
    spans = np.ptp(logs[:, points], axis=1)
    if len(points) <= MOST and (len(points) < 2 * FEWEST or spans.max() < WIDEST):
        return [np.sort(points)]
    order = points[np.argsort(logs[spans.argmax(), points], kind="stable")]
    return [tile for half in np.array_split(order, 2) for tile in _halved(half, logs)]


def fill(
    problem: Problem, formulas: Sequence[sp.Expr], grid: Grid, columns: list[Column], is_rough: bool
) -> None:
    """Write each value on which the first two levels agree."""
    suited = [
        (compiled_formula(problem, formula, is_rough), column)
        for formula, column in zip(formulas, columns, strict=True)
        if suits(problem, formula)
    ]
    for points in tiles(grid) if suited else ():
        if ladder := _ladder_of(problem, grid.part(points)):
            for formula, column in suited:
                with np.errstate(all="ignore"), contextlib.suppress(NoAnswerError):
                    coarse, fine = (formula.in_floats(ladder, level) for level in formula.promise.levels[:2])
                    fine.error = fine.error + abs(fine.value - coarse.value)
                    column[points] = np.where(fine.within(formula.tolerance), fine.value, math.nan)


def _ladder_of(problem: Problem, tile: Grid) -> Ladder | None:
    """In units of each point's α and λ, so that one relative step serves a derivative at all of them."""
    if tile.size < FEWEST or not all(np.all(tile.floats.get(name, 0) > 0) for name in (*VARYING, "rho")):
        return None
    if any(np.ptp(x) for name, x in tile.floats.items() if name not in VARYING):
        return None
    units = {name: np.full(tile.size, tile.floats[name]) for name in VARYING}
    floats, exact = (
        tile.float_point(0) | dict.fromkeys(units, 1.0),
        tile.exact_point(0) | dict.fromkeys(units, sp.S.One),
    )
    return Ladder(problem, floats, lambda: exact, Starts(), units)
