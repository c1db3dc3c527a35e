"""Newton's polygon: the scales x = κ·tᵍ at which a formula can vanish, where t is the limit's small variable.

At each g the formula starts as c(κ)·tᵖ. Away from the scales at which the fits themselves change, a polynomial in
the atoms is a power series in x and t, so p is concave in g and c is a single power of κ except at its corners. Two
scales whose c join on with one power thus have no zero between them, and otherwise their lines meet at the next to try.
"""

import itertools
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

import sympy as sp

from symboot.algebra.lazy import MAX_RAMIFICATION
from symboot.errors import NoAnswerError
from symboot.problem.atoms import atoms_in
from symboot.problem.calculus import Operator
from symboot.problem.limits import Limit
from symboot.problem.parameters import Point, alpha, lam, substitute
from symboot.problem.weights import Moments

FAR_DECADES = 40
STRIDES = (1, 2, 4, 8)


class Scale(NamedTuple):
    g: Fraction
    power: Fraction
    coefficient: sp.Expr
    below: Fraction
    above: Fraction
    """The powers of κ that the coefficient tends to, as κ → 0 and as κ → ∞."""


def growth(expr: sp.Expr, kappa: sp.Symbol, side: int) -> Fraction:
    """The power of κ, at 0 or at ∞, in an expression that holds no other symbol."""
    near, far = (
        abs(expr.xreplace({kappa: sp.S(10) ** (side * k * FAR_DECADES)}).evalf(maxn=4000)) for k in (1, 2)
    )
    return Fraction(side * float(sp.log(far / near, 10)) / FAR_DECADES).limit_denominator(MAX_RAMIFICATION)


def _sizes(formula: sp.Expr) -> Iterator[list[sp.Expr]]:
    """For each fit, the sizes whose order decides its form."""
    for atom in atoms_in(formula):
        if isinstance(atom, Operator):
            yield from ([x for x in map(atom.outside, each) if x is not None] for each in _sizes(atom.of))
        else:
            for law in (fit.weights for fit in atom.fits):
                yield [sp.S.One, lam, alpha, alpha * law.moment(1), *law.args]
                if not isinstance(law, Moments):  # near its threshold, a fit changes where λ meets this
                    yield [lam, (alpha * law.kept - 1) ** 2]


def structural(formula: sp.Expr, x: sp.Symbol, fixed: Point, limit: Limit) -> set[Fraction]:
    """The g at which two of a fit's sizes are of one order."""
    t, own, found = sp.Dummy(positive=True), sp.Dummy(positive=True), set()
    pairs = {one + other for sizes in _sizes(formula) for one, other in itertools.combinations(sizes, 2)}
    for total in (pair.xreplace({x: own}) for pair in pairs if pair.has(x)):
        moving = substitute(total, fixed).xreplace({limit.variable: limit.at(t)})
        terms = sp.Add.make_args(sp.expand(sp.numer(sp.together(moving))))
        powers = {tuple(term.as_coeff_exponent(symbol)[1] for symbol in (own, t)) for term in terms}
        found |= {
            Fraction((d - b) / (a - c)) for (a, b), (c, d) in itertools.combinations(powers, 2) if a != c
        }
    return found


def between(larger: Scale, smaller: Scale, at: Callable[[Fraction], Scale]) -> Iterator[Scale]:
    """The corners strictly between two scales, the larger of which has the lower g."""
    gap = smaller.power - larger.power - smaller.above * (smaller.g - larger.g)
    if larger.below == smaller.above and gap == 0:
        return
    g = larger.g + gap / (larger.below - smaller.above) if larger.below > smaller.above else larger.g
    if not larger.g < g < smaller.g:
        raise NoAnswerError("the first terms at two scales do not join")
    middle = at(g)
    yield from (*between(larger, middle, at), middle, *between(middle, smaller, at))


def beyond(last: Scale, side: int, final: Fraction, at: Callable[[Fraction], Scale]) -> Iterator[Scale]:
    """The corners on the way to 0, if `side` is 1, or to ∞, where the formula goes as the power `final` of x."""
    for stride in STRIDES:
        if (last.below if side == 1 else last.above) == final:
            return
        further = at(last.g + side * stride)
        yield from (*(between(last, further, at) if side == 1 else between(further, last, at)), further)
        last = further
    raise NoAnswerError("it changes at ever further scales")
