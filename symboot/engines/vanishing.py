"""Where the fixed point has no solution of its own, at ρ = 0 or at λ = 0 below the threshold, a value is a limit.

It is extrapolated from ever smaller values of the parameter. A logistic fit to separable labels grows only as log(1/λ),
which is too slow for that; but its direction tends to that of the largest margin, as the hinge's does.
"""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable

import sympy as sp

from symboot.algebra.conditions import divisors_of
from symboot.engines.ladder import Ladder
from symboot.errors import NoAnswerError
from symboot.problem import atoms, losses
from symboot.problem.atoms import Atom, atoms_in
from symboot.problem.calculus import At, Derivative, with_operands
from symboot.problem.parameters import Parameter, exact, lam
from symboot.problem.schemes import Source
from symboot.problem.weights import UNIT
from symboot.theory.existence import threshold
from symboot.theory.means.quadrature import Level
from symboot.theory.solution import Starts

VANISHING = Parameter("vanishing value", positive=True)
DECADES = {"lam": range(3, 14, 2), "rho": range(4, 13, 2)}
NOISE = 1e-6  # of the last value: a floor below this cannot be told from 0
COARSE = Level(20)
STEADY, FAST = (
    0.05,
    3,
)  # a power of the parameter keeps its ratio to this share, and that ratio is beyond this

Solver = Callable[[Ladder, sp.Expr], float]


@functools.lru_cache(maxsize=512)
def _seen(name: str, formula: sp.Expr) -> set[sp.Expr | None]:
    """The values that `at` gives a parameter, and None for an atom that takes the point's."""
    return {atom.point.get(name) if isinstance(atom, At) else None for atom in atoms_in(formula)}


def sees_zero(name: str, ladder: Ladder, formula: sp.Expr) -> bool:
    """Whether some atom sees this parameter at 0."""
    return any((ladder.floats.get(name) if value is None else value) == 0 for value in _seen(name, formula))


def limit(name: str, ladder: Ladder, formula: sp.Expr, solve: Solver, tolerance: float) -> float:
    """By Aitken's method, which needs no knowledge of the power with which it is approached."""
    lifted = {
        atom.symbol: At(
            atom.of, tuple((x, VANISHING if (x.name, y) == (name, 0) else y) for x, y in atom.values)
        ).symbol
        for atom in atoms_in(formula)
        if isinstance(atom, At)
    }
    moving = [VANISHING.name, *[name] * (ladder.floats.get(name) == 0)]
    sizes = [1, 1 / ladder.floats.get("alpha", 1), *(abs(x) for x in ladder.floats.values())]
    if name == "lam":  # a fit near its threshold changes where λ meets the square of the distance
        sizes += [(share - 1) ** 2 for share in _shares_of_threshold(ladder, formula)]
    scale = min(size for size in sizes if size > 0)
    values: list[float] = []
    guesses: list[float] = []
    for decades in DECADES[name]:
        small = exact(float(f"{scale:.1g}")) / 10**decades
        with ladder.moved(dict.fromkeys(moving, small)) as there:
            values.append(solve(there, formula.xreplace(lifted)))
        guesses.append(_extrapolated(values))
        if len(values) > 1 and math.isclose(*guesses[-2:], rel_tol=tolerance):
            return guesses[-1]
    if _tends_to_zero(values):
        return 0.0
    if all(values) and _tends_to_zero([1 / value for value in values]):
        return math.copysign(math.inf, values[-1])
    raise NoAnswerError(f"{formula} does not settle as {name} -> 0, or only slowly; set a small {name}")


def _tends_to_zero(values: list[float]) -> bool:
    """As a steady power, with no sign of a floor below the last value."""
    earlier, last = (b / a if a else math.nan for a, b in itertools.pairwise(values[-3:]))
    before, floor = (abs(_extrapolated(each)) for each in (values[:-1], values))
    has_no_floor = floor < max(before / FAST, NOISE * abs(values[-1]))
    return abs(last / earlier - 1) < STEADY and last < 1 / FAST and has_no_floor


def _shares_of_threshold(ladder: Ladder, formula: sp.Expr) -> list[float]:
    """For each fit, how many of the samples that it needs it has."""
    if "alpha" not in ladder.floats or any(isinstance(atom, At) for atom in atoms_in(formula)):
        return []
    setting = ladder.solution(COARSE).setting
    share = float(setting.alpha) / threshold(setting)
    return [
        share * setting.weights(fit.weights, COARSE).kept for atom in atoms_in(formula) for fit in atom.fits
    ]


def _extrapolated(values: list[float]) -> float:
    earlier, last = [math.nan, math.nan, *(b - a for a, b in itertools.pairwise(values))][-2:]
    return (
        values[-1] + last * (last / (earlier - last))
        if FAST * abs(last) < abs(earlier) < math.inf
        else values[-1]
    )


def _degree(atom: Atom) -> int | None:
    """The power of the fits' common scale in an atom; None if that is not all that it depends on."""
    if isinstance(atom, Derivative):
        return _degree(atom.of.atom)
    if any(fit.source is not Source.TEACHER for fit in atom.fits):
        return None
    if isinstance(atom, atoms.Variance | atoms.Bias2):  # the jackknife takes another limit first
        return 2 if atom.scheme.dropped != 0 and (atom.head == "var" or atom.scheme.is_estimate) else None
    errors = dict.fromkeys(("test_error", "train_error", "var_bayes", "alpha_min"), 0)
    return (errors | {"m": 1, "b": 1, "q": 2, "q12": 2}).get(atom.head)


def _is_free_of_scale(formula: sp.Expr) -> bool:
    degrees, scale = {atom.symbol: _degree(atom) for atom in atoms_in(formula)}, sp.Dummy(positive=True)
    if None in degrees.values():
        return False
    scaled = formula.xreplace({symbol: symbol * scale**degree for symbol, degree in degrees.items()})
    return not sp.expand_log(sp.factor_terms(scaled)).has(scale)


def is_cheap(loss: losses.Loss) -> bool:
    """Whether its means stay cheap as λ → 0, where any other smooth loss acts ever more like a kink."""
    return not loss.smooth or loss.derivatives[2] == 0


def with_simpler_loss(ladder: Ladder, formula: sp.Expr) -> Ladder | None:
    """The ladder of a cheap loss with the same limit, which there may be if no fit in the formula exists."""
    problem, inside = ladder.problem, with_operands(formula)
    if problem.loss == losses.LOGISTIC and _is_free_of_scale(formula):
        loss = losses.HINGE
    elif problem.loss.is_of_residual and problem.loss.is_even and problem.labels.additive:
        loss = losses.SQUARE  # each such loss interpolates
    else:
        return None
    if any(isinstance(atom, At | atoms.V) or lam in getattr(atom, "variables", ()) for atom in inside):
        return None
    # The other loss has the same limits, but comes to them at another pace, which 0/0 would show.
    divided = atoms_in(*divisors_of(formula))
    weighted = (fit for atom in divided for fit in atom.fits if fit.weights != UNIT and fit.weights.kept == 1)
    if formula.has(lam) or any(weighted) or any(isinstance(atom, atoms.TrainError) for atom in divided):
        return None
    if not max(_shares_of_threshold(ladder, formula)) < 1:
        return None
    return Ladder(dataclasses.replace(problem, loss=loss), ladder.floats, ladder.exact, Starts())
