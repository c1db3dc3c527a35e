"""Open sets of parameters, described by signs, and a point in each as a witness."""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Mapping

import sympy as sp

from symboot import display
from symboot.arithmetic.field import is_rational
from symboot.arithmetic.signs import Bounds, sign, zeros
from symboot.problem.parameters import Domain

Signs = Mapping[sp.Expr, int]
Witness = dict[sp.Symbol, sp.Expr]
ATTEMPTS = 40


def cases(coefficient: sp.Expr) -> Iterator[tuple[Signs, sp.Expr]]:
    """Each choice of signs for what stands under abs, with the coefficient that results."""
    insides = sorted((node.args[0] for node in coefficient.atoms(sp.Abs)), key=str)
    for choice in itertools.product((1, -1), repeat=len(insides)):
        signs = dict(zip(insides, choice, strict=True))
        plain = coefficient.replace(sp.Abs, lambda inside, signs=signs: signs.get(inside, 1) * inside)
        yield signs, sp.expand(sp.numer(sp.together(plain))) if signs else coefficient


def _draw(domain: Domain, rng: random.Random, reach: float) -> sp.Expr:
    low, high = domain.typical
    low, high = max(low / reach, domain.low), min(high * reach, domain.high)
    value = low * (high / low) ** rng.uniform(0.1, 0.9) if low > 0 else rng.uniform(low, high)
    short = sp.Rational(f"{value:.2g}")
    return short if low < short < high else sp.Rational(repr(value))


def _candidates(signs: Signs, bounds: Bounds) -> Iterator[Witness]:
    rng = random.Random(0)
    borders = [eq for inside in signs for eq in zeros(inside, bounds) if eq.lhs.is_Symbol]
    for inside in signs:
        if len(inside.free_symbols) == 1 and inside.is_polynomial() and is_rational(inside):
            (symbol,) = inside.free_symbols
            borders += [
                sp.Eq(symbol, x.evalf(15), evaluate=False) for x in sp.Poly(inside, symbol).real_roots()
            ]
    for attempt in range(ATTEMPTS):
        point = {symbol: _draw(domain, rng, 4 ** max(attempt - 10, 0)) for symbol, domain in bounds}
        yield point
        for border in borders:
            value, domain = border.rhs.xreplace(point).evalf(), dict(bounds)[border.lhs]
            if not (value.is_real and value.is_finite):
                continue
            towards_ends = ((value + end) / 2 for end in (domain.low, domain.high) if math.isfinite(end))
            for nearby in filter(domain.holds, (2 * value, *towards_ends, value * 1.001, value / 1.001)):
                yield point | {border.lhs: sp.Rational(f"{float(nearby):.12g}")}


def value_at(expr: sp.Expr, point: Witness) -> sp.Expr:
    return sp.S(expr.xreplace(point)).evalf(30)


def witness(signs: Signs, bounds: Bounds, accept: Callable[[Witness], bool] = bool) -> Witness | None:
    """A point that has these signs, and by continuity an open set around it that does."""
    for point in _candidates(signs, bounds):
        values = {inside: value_at(inside, point) for inside in signs}
        if all((x * signs[inside]).is_positive for inside, x in values.items()) and (
            not point or accept(point)
        ):
            return point
    return None


def describe(signs: Signs, bounds: Bounds) -> str:
    return " and ".join(_inequality(inside, s, bounds) for inside, s in signs.items())


def _inequality(inside: sp.Expr, s: int, bounds: Bounds) -> str:
    changing = [factor for factor in sp.Mul.make_args(inside) if sign(factor, bounds) is None]
    if len(changing) == 1:
        s, inside = s * (sign(inside / changing[0], bounds) or 1), changing[0]
        inside = inside.base if inside.is_Pow and inside.exp.is_Integer else inside
    for border in zeros(inside, bounds):
        if border.lhs.is_Symbol and not inside.diff(border.lhs).has(border.lhs):
            slope = sign(sp.factor(inside.diff(border.lhs)), bounds)
            if slope is not None:
                return f"{border.lhs} {'>' if s * slope > 0 else '<'} {display.text(border.rhs)}"
    return f"{display.text(inside)} {'>' if s > 0 else '<'} 0"
