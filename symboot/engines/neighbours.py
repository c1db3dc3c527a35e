"""`at` and `diff` for fixed points, from the solutions at other points.

A derivative is a finite difference whose step changes with the level. So two levels agree only if quadrature,
truncation and rounding are all small, and the refinement that settles any other number settles this one too.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any

import sympy as sp

from symboot.algebra.bounded import UNDERFLOW
from symboot.algebra.domain import Domain
from symboot.algebra.reals import Real, longest, most, rounded
from symboot.engines.ladder import Ladder
from symboot.errors import NoAnswerError
from symboot.language.setup import Setup
from symboot.language.space import Space
from symboot.problem.atoms import Placeholder
from symboot.problem.calculus import At, Derivative, parameters_of
from symboot.problem.parameters import Point, substitute
from symboot.problem.problem import Problem
from symboot.solvers.stencils import stencil
from symboot.theory.means.arithmetic import FLOATS
from symboot.theory.means.quadrature import Level
from symboot.theory.second_solver import FINEST

NOISE = 1e-14  # of a solution in floats
THREE_POINTS, FIVE_POINTS = 40, 50  # the depths up to which a first derivative takes so few
DROWNED = 1e-8  # a difference with more rounding than this needs a longer step
HIGH_ACCURACY = 4  # the order of the error of a difference of values with many digits


def estimate(ladder: Ladder, level: Level, leaf: sp.Expr) -> tuple[Real, float]:
    """The value of an atom, a parameter or a number, and a bound on its rounding error."""
    atom = leaf.atom if isinstance(leaf, Placeholder) else None
    if isinstance(atom, At):
        with ladder.moved(atom.point_from(ladder.exact())) as there:
            return estimate(there, level, atom.of)
    if isinstance(atom, Derivative):
        return _derivative(ladder, level, atom)
    if atom is not None:
        return ladder.solution(level).estimate(atom)
    value = ladder.solution(level).setting.number(leaf)
    return value, abs(rounded(value)) * level.arithmetic.eps + (UNDERFLOW if leaf.is_Rational else 0)


def _derivative(ladder: Ladder, level: Level, atom: Derivative) -> tuple[Real, float]:
    if not parameters_of(ladder.problem, atom.of).issuperset(atom.variables):
        return 0.0, 0.0
    sizes = {x: abs(ladder.floats[x.name]) or 1.0 for x in atom.orders}
    value, error = _difference(ladder, level, atom, sizes)
    # A small parameter, such as a penalty that hardly matters, may act on a scale far above itself.
    while level.arithmetic is FLOATS and min(sizes.values()) < 0.1:
        if not (excess := most(error / (DROWNED * abs(rounded(value)) + UNDERFLOW))) > 1:
            break
        # By whole decades: a factor in step with the excess would give every level the same step, and error.
        factor = 10 ** math.ceil(math.log10(min(3 * excess, 1e3)))
        sizes = {x: min(size * factor, max(size, 1.0)) for x, size in sizes.items()}
        value, error = _difference(ladder, level, atom, sizes)
    unit: Any = math.prod(ladder.units.get(x.name, 1) for x in atom.variables)
    return value / unit, error / unit


def _accuracy_and_step(ladder: Ladder, level: Level, atom: Derivative) -> tuple[int, float]:
    """The order of the truncation error, and the relative step at which it meets the noise."""
    order = len(atom.variables)
    if level.arithmetic is not FLOATS:
        return 2, math.exp(-level.depth / (order + 2))
    is_rough = ladder.problem.second is not None or any(fit.is_redrawn for fit in atom.fits)
    accuracy = 2 if order == 1 and level.depth < THREE_POINTS and not is_rough else 4
    accuracy = 8 if level.depth > FIVE_POINTS and not is_rough else accuracy
    noise = FINEST if is_rough else NOISE
    by_level = (100 / level.depth) ** (2 / accuracy)  # so that the truncation falls as the depth squared
    return accuracy, by_level * noise ** (1 / (order + accuracy))


def _difference(
    ladder: Ladder, level: Level, atom: Derivative, sizes: dict[sp.Symbol, float]
) -> tuple[Real, float]:
    accuracy, step = _accuracy_and_step(ladder, level, atom)
    steps = {x: Fraction(f"{step * size:.2g}") for x, size in sizes.items()}
    total, rounding = level.arithmetic.number(sp.S.Zero), 0.0
    for values, weight in _samples(ladder.problem, ladder.exact(), atom, steps, accuracy):
        with ladder.moved(values) as there:
            value, error = estimate(there, level, atom.of)
        if not longest(value) < math.inf:
            raise NoAnswerError(f"{atom.of} is infinite, so it has no derivative")
        total += level.arithmetic.number(weight) * value
        rounding += abs(float(weight)) * error
    return total, rounding


def by_many_digits(
    value_at: Callable[[Point, int], sp.Expr], problem: Problem, point: Point, atom: Derivative, digits: int
) -> tuple[sp.Expr, sp.Expr]:
    """A derivative of any order, and a bound on its error, from values at other points to any number of digits."""
    decades = digits // HIGH_ACCURACY + 3
    working, sums = digits + 3 + decades * len(atom.variables), []
    for step in (Fraction(2, 10**decades), Fraction(1, 10**decades)):
        steps = {x: step * Fraction(abs(float(point[x.name])) or 1) for x in atom.orders}
        terms = [
            w * value_at(values, working)
            for values, w in _samples(problem, point, atom, steps, HIGH_ACCURACY)
        ]
        sums.append(sp.Add(*terms))
    return sums[1], abs(sums[1] - sums[0]) + sp.Add(*map(abs, terms)) / 10**working


def _samples(
    problem: Problem, point: Point, atom: Derivative, steps: Mapping[sp.Symbol, Fraction], accuracy: int
) -> Iterator[tuple[Point, sp.Rational]]:
    """The values at which a difference needs the atom, with their weights. Near an end it keeps to one side."""
    axes = []
    for x, order in atom.orders.items():
        h, sided = steps[x], (stencil(order, accuracy, side) for side in (0, 1, -1))
        weights = next(
            (w for w in sided if _admits(problem, point, atom.of, x, (min(w) * h, max(w) * h))), None
        )
        if weights is None:
            raise NoAnswerError(f"{x} has no room to vary, so {atom} has no value")
        axes.append([(x.name, point[x.name] + k * h, weight / h**order) for k, weight in weights.items()])
    for corner in itertools.product(*axes):
        yield {name: value for name, value, _ in corner}, sp.Rational(math.prod(w for *_, w in corner))


@functools.lru_cache(maxsize=256)
def _conditions(problem: Problem, formula: sp.Expr, x: sp.Symbol) -> list[tuple[sp.Expr, Domain]]:
    space = Space(Setup(problem, {}), formula)
    return [(x, space.domains[x]), *((expr, domain) for _, expr, domain in space.constraints if expr.has(x))]


def _admits(
    problem: Problem, point: Point, formula: sp.Expr, x: sp.Symbol, shifts: tuple[Fraction, ...]
) -> bool:
    ends = [{**point, x.name: point[x.name] + shift} for shift in shifts]
    values = (
        (substitute(expr, end), domain) for expr, domain in _conditions(problem, formula, x) for end in ends
    )
    # SymPy is slow to compare a number with a float.
    return all(domain.holds(Fraction(y.p, y.q) if y.is_Rational else y) for y, domain in values)
