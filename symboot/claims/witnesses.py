"""Open sets of parameters, described by signs, and a point in each as a witness."""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Mapping

import sympy as sp

from symboot.algebra.field import is_rational, whole_power
from symboot.algebra.signs import Bounds, sign, zeros
from symboot.errors import InputError
from symboot.language.region import Coordinates, Region
from symboot.problem.covariance import EXAMPLE, Moment
from symboot.problem.parameters import Domain, alpha, rho, substitute
from symboot.support import display

Signs = Mapping[sp.Expr, int]
ATTEMPTS = 40
DRAWS = 25  # of one parameter, to meet the conditions that tie it to those drawn before
MOST_OPEN_SIGNS = 8  # each doubles the cases


def cases(coefficient: sp.Expr) -> Iterator[tuple[Signs, sp.Expr]]:
    """Each choice of signs for what stands under abs, with the coefficient that results."""
    insides = sorted((node.args[0] for node in coefficient.atoms(sp.Abs)), key=str)
    if len(insides) > MOST_OPEN_SIGNS:
        raise InputError(
            f"a leading term has {len(insides)} abs whose signs are open, and the limit is {MOST_OPEN_SIGNS};"
            " settle some with `over`, or split the claim"
        )
    for choice in itertools.product((1, -1), repeat=len(insides)):
        signs = dict(zip(insides, choice, strict=True))
        plain = coefficient.replace(sp.Abs, lambda inside, signs=signs: signs.get(inside, 1) * inside)
        yield signs, sp.expand(sp.numer(sp.together(plain))) if signs else coefficient


def _draw(domain: Domain, rng: random.Random, reach: float) -> sp.Expr:
    start, end = map(float, domain.ends)
    if start < 0:  # a side of zero is drawn first
        side = -1 if end <= 0 else rng.choice((1, -1))
        start, end = sorted(max(side * x, 0) for x in (start, end))
        return side * _draw(Domain(start, end, typical=domain.typical), rng, reach)
    low, high = max(domain.typical[0] / reach, start), min(domain.typical[1] * reach, end)
    if low >= high:  # the range lies to one side of the typical one
        low, high = start or end / (100 * reach), end if end < math.inf else start * 100 * reach
    value = low * (high / low) ** rng.uniform(0.02, 0.98)
    short = sp.Rational(f"{value:.2g}")
    return short if low < short < high else sp.Rational(repr(value))


def _drawn(region: Region, rng: random.Random, reach: float, with_alpha: bool) -> Coordinates | None:
    """A point inside the region, one coordinate after another."""
    coordinates: Coordinates = {}
    for key, domain in region.axes().items():
        if key == alpha and not with_alpha and region.moving is None:
            continue
        for draw in range(DRAWS):
            value = _draw(domain, rng, reach * 2**draw)
            coordinates[key] = sp.ceiling(value) if key in region.space.counts else value
            if not region.coupled or region.admits(region.parameters_at(coordinates), interior=True):
                break
        else:
            return None
    return region.parameters_at(coordinates)


def has_interior(region: Region) -> bool:
    """Whether a point was found. Without one, anything could be proved."""
    rng = random.Random(0)
    return not region.coupled or any(_drawn(region, rng, 1, with_alpha=True) for _ in range(10 * ATTEMPTS))


def _candidates(signs: Signs, region: Region) -> Iterator[Coordinates]:
    rng, bounds = random.Random(0), region.bounds
    borders = [eq for inside in signs for eq in zeros(inside, bounds) if eq.lhs in region.domains]
    for inside in signs:
        is_of_one = len(inside.free_symbols) == 1 and inside.free_symbols <= {*region.domains}
        if is_of_one and inside.is_polynomial() and is_rational(inside):
            (symbol,) = inside.free_symbols
            roots = sp.Poly(inside, symbol).real_roots()
            borders += [sp.Eq(symbol, x.evalf(15), evaluate=False) for x in roots]
    for attempt in range(ATTEMPTS):
        if (point := _drawn(region, rng, 4 ** max(attempt - 10, 0), with_alpha=False)) is None:
            continue
        yield point
        for border in borders:
            value, domain = border.rhs.xreplace(point).evalf(), dict(bounds)[border.lhs]
            if not (value.is_real and value.is_finite):
                continue
            towards_ends = ((value + end) / 2 for end in domain.ends if end.is_finite)
            for nearby in filter(domain.holds, (2 * value, *towards_ends, value * 1.001, value / 1.001)):
                moved = point | {border.lhs: sp.Rational(f"{float(nearby):.12g}")}
                yield from [moved] * (not region.coupled or region.admits(moved))


def value_at(expr: sp.Expr, point: Coordinates, region: Region) -> sp.Expr:
    """The moments of `any` covariance are those of an example, since they cannot be drawn one by one."""
    moments = {x: substitute(EXAMPLE.moments[x.name], region.model.fixed) for x in expr.atoms(Moment)}
    return sp.S(expr.xreplace(moments).xreplace({rho: sp.S.One} | point if moments else point)).evalf(30)


def witness(signs: Signs, region: Region, accept: Callable[[Coordinates], bool] = bool) -> Coordinates | None:
    """A point of the parameters that stay, with these signs; by continuity an open set around it has them too."""
    for point in _candidates(signs, region):
        has_signs = all(
            (side * value_at(inside, point, region)).is_positive for inside, side in signs.items()
        )
        if has_signs and (not point or accept(point)):
            return point
    return None


def describe(signs: Signs, bounds: Bounds) -> str:
    return " and ".join(_inequality(inside, s, bounds) for inside, s in signs.items())


def _inequality(inside: sp.Expr, s: int, bounds: Bounds) -> str:
    changing = [factor for factor in sp.Mul.make_args(inside) if sign(factor, bounds) is None]
    if len(changing) == 1:
        s, inside = s * (sign(inside / changing[0], bounds) or 1), changing[0]
        inside, _ = whole_power(inside)
    for border in zeros(inside, bounds):
        if border.lhs.is_Symbol and not inside.diff(border.lhs).has(border.lhs):
            slope = sign(sp.factor(inside.diff(border.lhs)), bounds)
            if slope is not None:
                return f"{border.lhs} {'>' if s * slope > 0 else '<'} {display.text(border.rhs)}"
    return f"{display.text(inside)} {'>' if s > 0 else '<'} 0"
