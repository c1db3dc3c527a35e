"""Ridge numbers: floats where their error bound allows it, then `Twofold` numbers, then Arb at rising precision.

λ = 0 is the limit λ → 0⁺, and is taken as one. Every quantity is a power series in √λ, so its values at
two penalties far below every other scale of the problem either agree, or show a zero or a pole.
"""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import mpmath
import numpy as np
import sympy as sp
from flint import arb, ctx

from symboot.algebra.balls import BITS_PER_DIGIT, to_ball, to_mpf
from symboot.algebra.bounded import EPS, UNDERFLOW, Bounded, eps_of
from symboot.algebra.field import factored
from symboot.algebra.moments import J
from symboot.algebra.tape import Tape
from symboot.algebra.twofold import Twofold, halves, nearest
from symboot.errors import NoAnswerError
from symboot.problem.atoms import Placeholder
from symboot.problem.grid import Failures, Grid, left_blank
from symboot.problem.parameters import Point, exact, lam, substitute
from symboot.problem.weights import Bernoulli
from symboot.support.progress import track
from symboot.theory.ridge import solve
from symboot.theory.ridge.identities import vanishes
from symboot.theory.ridge.root import SMALL, Root, parts_in, roots_in, symbols_in
from symboot.theory.ridge.solve import Convert, anywhere

T = TypeVar("T")
TOLERANCE = 1e-12
FLOAT_BITS = 56
J_ROUNDINGS = 64  # of its quadrature in floats
ZERO_BITS, UNDEFINED_BITS = 4096, 256  # beyond what the inputs need: when to call a value zero, or undefined
IRRATIONAL_BITS = 64  # what an irrational number counts for at least
MAX_EXPONENT = 10_000  # an exponential beyond this is no scale that λ could be put below
CHUNK = 16384  # keeps the tape's arrays in the cache
FEW_POINTS = 32  # Arb is as quick for so many as `Twofold` is for one
FLOAT_FLOORS = (2.0**-200, 2.0**-300)
FLOAT_SCALES = 2.0**190  # how far from 1 a power of an input may be, for those floors to lie far below it


class Program:
    """A closed form, compiled."""

    def __init__(self, closed: sp.Expr, hidden: Iterable[Root] = ()) -> None:
        """`hidden` are roots that it needs, though it may name none of their parts."""
        self.closed, self.tape = closed, Tape([closed])
        self.roots = {root: _RootProgram(root, closed) for root in (*roots_in(closed), *hidden)}
        self.constants = [leaf for leaf in self.tape.leaves if leaf.is_number]
        self._constants_in = functools.cache(
            lambda convert: {leaf: Bounded.rounded(convert(leaf)) for leaf in self.constants}
        )
        self.degree = max([4, *(abs(int(node.exp)) for node in closed.atoms(sp.Pow) if node.exp.is_Rational)])
        self._scale = FLOAT_SCALES ** (1 / self.degree)
        self._law_numbers = [
            x
            for root in self.roots
            for x in sp.Tuple(*root.law.args, root.penalty, root.size).atoms(sp.Rational)
        ]
        self._exponents = [node.args[0] for node in closed.atoms(sp.exp)]
        self._modest = not self._exponents and all(
            self._is_modest(float(c)) for c in (*self.constants, *self._law_numbers)
        )
        penalties = [root.penalty for root in self.roots if not root.penalty.is_positive]
        self._approached = {"lam", "rho", *(symbol.name for x in penalties for symbol in x.free_symbols)}
        symbols = symbols_in(closed)
        self._is_always_a_limit = SMALL in symbols or any(
            x == 0 or x.has(sp.Add, sp.Function) for x in penalties
        )
        self._has_inner_limit = {lam, SMALL} <= symbols
        self.law_parameters = {
            s.name for root in self.roots if not isinstance(root.law, Bernoulli) for s in root.law.symbols
        }

    def twofold_chunk(self) -> int:
        return CHUNK // 2

    def needs_limit(self, point: dict[str, Any]) -> bool:
        return self._is_always_a_limit or any(anywhere(point.get(name) == 0) for name in self._approached)

    def floats(self, point: dict[str, Any], convert: Convert = float) -> tuple[Any, Any]:
        """The values in floats, and whether each can be trusted. The point is in `convert`'s arithmetic."""
        given, point = point, point if convert is float else {name: x.high for name, x in point.items()}
        if not self.needs_limit(point):
            result = self._bounded(given, 0.0, convert)
            return result.value, result.within(TOLERANCE)
        near, nearer = (self._bounded(given, floor, convert) for floor in FLOAT_FLOORS)
        ratio = abs(nearer.value / near.value)
        settled = nearer.within(TOLERANCE) & (abs(ratio - 1) < TOLERANCE)
        runs_off = near.within(0.1) & nearer.within(0.1) & ((ratio < 2**-10) | (ratio > 2**10))
        value = np.where(settled, nearer.value, np.where(ratio < 1, 0.0, np.sign(nearer.value) * np.inf))
        modest = functools.reduce(np.logical_and, map(self._is_modest, point.values()), self._modest)
        is_one_limit = point["lam"] != 0 if self._has_inner_limit else True
        return value, (settled | runs_off) & modest & is_one_limit

    def size(self, point: Point) -> int:
        """In bits, how far from 1 the problem's scales at this point may be."""
        numbers = [*point.values(), *self.constants, *self._law_numbers]
        if self.needs_limit(dict(point)):
            # The distance from a threshold is a scale too: e⁻⁷⁰ for 70·n draws at α = 1.
            numbers += [factored(root.at(point).margin) for root in self.roots]
            exponents = (substitute(x, {**point, "lam": sp.S.Zero}) for x in self._exponents)
            numbers += [sp.exp(x) for x in exponents if x.is_number and x.is_finite and abs(x) < MAX_EXPONENT]
        return max(map(_size_in_bits, numbers))

    def _is_modest(self, x: Any) -> Any:
        return (x == 0) | ((abs(x) < self._scale) & (abs(x) > 1 / self._scale))

    def _bounded(self, point: dict[str, Any], floor: float, convert: Convert) -> Bounded:
        point = self._floored(point, floor if convert is float else Twofold(floor)) if floor else point
        known = self._constants_in(convert) | self._floats_of_roots(point, floor, convert)
        (result,) = self.tape(lambda leaf: known.get(leaf) or _float_leaf(leaf, point))
        return Bounded(nearest(result.value), result.error)

    def _floored(self, point: Mapping[str, Any], floor: Any) -> dict[str, Any]:
        signal = {"rho": raised(point["rho"], floor * floor)} if "rho" in point else {}
        return {**point, "lam": raised(point.get("lam", 0), floor), SMALL.name: floor} | signal

    def _floats_of_roots(
        self, point: dict[str, Any], floor: float, convert: Convert
    ) -> dict[sp.Expr, Bounded]:
        known = {}
        for program in self.roots.values():
            known.update(program.floats(point, floor, convert))
        return known

    def _balls_of_roots(self, point: Point, floor: sp.Expr) -> dict[sp.Expr, arb]:
        known = {}
        for root, program in self.roots.items():
            moved = root.at(point)
            parts = solve.ball_parts(
                moved.law, to_ball(moved.size), to_ball(moved.penalty or floor), list(program.wanted)
            )
            known.update(program.named(parts))
        return known

    def ball(self, point: Point, floor: sp.Expr) -> arb:
        # The limit of at(..., lam=0) comes first, so it lies far below any power of λ's.
        inner = floor ** (2 * self.degree) if self._has_inner_limit and point["lam"] == 0 else floor
        point = self._floored(point, floor) | {SMALL.name: inner}
        known = self._balls_of_roots(point, floor)
        (ball,) = self.tape(
            lambda e: (
                known[e] if e in known else to_ball(point[e.name] if e.is_Symbol else substitute(e, point))
            )
        )
        return ball


def _float_leaf(leaf: sp.Expr, point: dict[str, Any]) -> Bounded:
    if not isinstance(leaf, J):
        return Bounded.rounded(point[leaf.name], 2)
    k, variance = leaf.args
    inside = Tape([variance])(lambda x: Bounded.rounded(nearest(point[x.name]) if x.is_Symbol else float(x)))[
        0
    ]
    return Bounded.rounded(J._imp_(k, inside.value), J_ROUNDINGS + inside.error / (EPS * inside.value))


class _RootProgram:
    def __init__(self, root: Root, closed: sp.Expr) -> None:
        self.law = root.law
        self.wanted = {atom.part: atom.symbol for atom in parts_in(closed) if atom.root == root}
        penalty = sp.S.One if root.penalty.has(Placeholder) else root.penalty  # its program solves for that
        inputs = [penalty, root.size, *(root.law.args if isinstance(root.law, Bernoulli) else ())]
        self._inputs, self._may_cancel = Tape(inputs), any(x.has(sp.Add, sp.Function) for x in inputs)
        self._constant = functools.cache(lambda leaf, convert: convert(leaf))
        self._varies = [symbol.name for symbol in root.law.symbols]

    def inputs(self, point: dict[str, Any], convert: Convert) -> tuple[list[Bounded], solve.KeptWeights]:
        def leaf(expr: sp.Expr) -> Bounded:
            value = point[expr.name] if expr.is_Symbol else self._constant(expr, convert)
            return Bounded.rounded(value) if self._may_cancel else Bounded(value, 0.0)

        inputs = self._inputs(leaf)
        if convert is not float:  # an exponential or a log has left a float
            inputs = [Bounded(Twofold(*halves(x.value)), x.error) for x in inputs]
        if isinstance(self.law, Bernoulli):
            return inputs, solve.subsample_weights(inputs[2].value)
        own = {name: exact(point[name]) if convert is float else point[name].exact() for name in self._varies}
        return inputs, solve.float_weights(self.law.at(own) if own else self.law, convert)

    def named(self, parts: Mapping[str, T]) -> dict[sp.Expr, T]:
        return {symbol: parts[part] for part, symbol in self.wanted.items()}

    def floats(self, point: dict[str, Any], floor: float, convert: Convert) -> dict[sp.Expr, Bounded]:
        inputs, weights = self.inputs(point, convert)
        penalty, size = raised(inputs[0].value, floor) if floor else inputs[0].value, inputs[1].value
        parts = solve.float_parts(weights, size, penalty, list(self.wanted))
        if self._may_cancel:  # the parts' errors allow each input a rounding or two
            lost = sum(x.error / (2 * eps_of(size) * abs(x.value) + UNDERFLOW) for x in inputs)
            parts = {name: Bounded(part.value, part.error * lost) for name, part in parts.items()}
        return self.named(parts)


Compiler = Callable[[sp.Expr], Program]
_compiled: Compiler = functools.lru_cache(maxsize=512)(Program)


def raised(penalty: Any, floor: Any) -> Any:
    """With the floor in place of zero."""
    return (
        penalty + floor * (abs(penalty) == 0)
        if isinstance(penalty, np.ndarray | Twofold)
        else penalty or floor
    )


def closed_values(
    closed: sp.Expr, grid: Grid, digits: int | None, failures: Failures = None, compiled: Compiler = _compiled
) -> Any:
    """One value for each point of the grid: floats, or with `digits` mpmath numbers."""
    values = np.zeros(grid.size, dtype=float if digits is None else object)
    trusted = np.zeros(grid.size, dtype=bool)
    if digits is None:
        program = compiled(closed)
        # A law of weights is set up for one point at a time, unless it is subsampling.
        one_by_one = any(isinstance(grid.floats[name], np.ndarray) for name in program.law_parameters)
        _fill(program, float, _float_chunks(grid, 1 if one_by_one else CHUNK), values, trusted)
        count = grid.size - np.count_nonzero(trusted)
        if count > 100 and vanishes(closed):
            return np.zeros(grid.size)
        if count > FEW_POINTS and not one_by_one:
            _fill(
                program, Twofold.of, _twofold_chunks(grid, ~trusted, program.twofold_chunk()), values, trusted
            )
    doubtful = [] if trusted.all() else np.flatnonzero(~trusted).tolist()
    for index in track(doubtful, len(doubtful), "raising the precision"):
        with left_blank(values, index, failures):
            values[index] = value_at(closed, grid.exact_point(index), digits, compiled)
    return values


def _float_chunks(grid: Grid, step: int) -> Iterator[tuple[slice, dict[str, Any]]]:
    for start in range(0, grid.size, step):
        chunk = slice(start, start + step)
        arrays = {name: x[chunk] for name, x in grid.floats.items() if isinstance(x, np.ndarray)}
        yield chunk, grid.floats | arrays if step > 1 else grid.float_point(start)


def _twofold_chunks(grid: Grid, chosen: np.ndarray, step: int) -> Iterator[tuple[np.ndarray, dict[str, Any]]]:
    chunks = np.array_split(np.flatnonzero(chosen), math.ceil(np.count_nonzero(chosen) / step))
    for chunk in track(chunks, len(chunks), "raising the precision"):
        yield chunk, grid.twofold_points(chunk)


@np.errstate(all="ignore")
def _fill(
    program: Program,
    convert: Convert,
    chunks: Iterable[tuple[Any, Any]],
    values: np.ndarray,
    trusted: np.ndarray,
) -> None:
    for chunk, point in chunks:
        try:
            values[chunk], trusted[chunk] = program.floats(point, convert)
        except ArithmeticError:  # Python's floats raise where NumPy's give inf; Arb takes over
            continue


def value_at(closed: sp.Expr, point: Point, digits: int | None, compiled: Compiler = _compiled) -> Any:
    program = compiled(closed)
    bits = FLOAT_BITS if digits is None else int(digits * BITS_PER_DIGIT) + 8
    size = program.size(point)
    if program.needs_limit(dict(point)):
        depth = 2 * bits + 2 * program.degree * size + 64
        floors = (sp.Rational(1, 2**k) for k in (depth, 2 * depth))
        near, nearer = (
            _refined(functools.partial(program.ball, point, f), bits + 2, 2 * depth) for f in floors
        )
        ball = _limit(near, nearer, bits)
    else:
        ball = _refined(functools.partial(program.ball, point, sp.S.Zero), bits, size)
    if ball is None:
        where = ", ".join(f"{name} = {value}" for name, value in point.items())
        raise NoAnswerError(
            f"the expression has no value at {where}: it divides by zero, takes the log or root of a"
            " negative number, or approaches lam = 0 only logarithmically"
        )
    if digits is None:
        return float(ball)
    return to_mpf(ball, digits) if ball.is_finite() else mpmath.mpf(float(ball))


def _size_in_bits(number: sp.Expr) -> int:
    if number.is_Rational:
        return max(int(number.p).bit_length(), int(number.q).bit_length())
    magnitude = abs(mpmath.mag(number.evalf(maxn=MAX_EXPONENT)))
    return max(IRRATIONAL_BITS, magnitude, *map(_size_in_bits, number.atoms(sp.Rational)))


def _refined(compute: Callable[[], arb], bits: int, size: int) -> arb | None:
    """Double the precision until `bits` are right. What still straddles zero at the ceiling is zero."""
    precision, ceiling = 64 * math.ceil((bits + 70) / 64), ZERO_BITS + 2 * bits + 8 * size
    while True:
        with ctx.workprec(precision):
            ball = compute()
        if ball.is_finite() and ball.rel_accuracy_bits() >= bits:
            return ball
        if precision >= ceiling or (
            not ball.is_finite() and precision >= ceiling - ZERO_BITS + UNDEFINED_BITS
        ):
            return arb(0) if ball.is_finite() and ball.contains(0) and ball.rad() < arb((1, -1100)) else None
        precision *= 2


def _limit(near: arb | None, nearer: arb | None, bits: int) -> arb | None:
    if near is None or nearer is None:
        return None
    with ctx.workprec(bits + 20):
        if abs(nearer - near) <= abs(nearer) * arb((1, 2 - bits)):
            return nearer
        if abs(nearer) > 1024 * abs(near):
            return arb.pos_inf() if nearer > 0 else arb.neg_inf()
        return arb(0) if 1024 * abs(nearer) < abs(near) else None
