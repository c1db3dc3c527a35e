"""Signs of polynomials on the positive orthant, by cutting it until their coefficients show them.

A cut sends a variable s to s/(2 + s) and to 1 + 2s, which is Bernstein's subdivision. Floats search for the
cuts, and `settles` repeats them in integers, so only that function has to be trusted.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq_mpoly, fmpz, fmpz_mat, fmpz_poly
from numpy.typing import NDArray

from symboot.algebra.budget import CALL, EXACT_COEFFICIENT, Budget

Clauses = Sequence[Sequence[tuple[int, int]]]
"""A goal: in some clause, sign·polynomial ≥ 0 for each (index of the polynomial, sign)."""
Cuts = tuple[int | None, ...]
"""A tree, root first: the variable that is cut and then both halves, or None for a box that is left whole."""
Floats = NDArray[np.float64]
Integers = NDArray[np.object_]

DEEPEST = 48  # cuts on one path; a search that goes deeper is closing in on a zero


class Outcome(NamedTuple):
    cuts: Cuts | None
    stuck_at: Floats | None = None
    """Without cuts, a point of the box that could not be settled."""
    is_false: bool = False
    """Whether the goal was seen to fail there."""


def shape_of(polynomial: fmpq_mpoly) -> tuple[int, ...]:
    return tuple(max(int(degree), 0) + 1 for degree in polynomial.degrees())


def dense(polynomial: fmpq_mpoly) -> Integers:
    """A positive multiple of the polynomial, with one axis for each variable."""
    coefficients = polynomial.coeffs()
    denominator = functools.reduce(fmpz.lcm, (c.q for c in coefficients), fmpz(1))
    array = np.zeros(shape_of(polynomial), dtype=object)
    for powers, c in zip(polynomial.monoms(), coefficients, strict=True):
        array[powers] = int((c * denominator).p)
    return array


@functools.lru_cache(maxsize=256)
def _halves(size: int) -> tuple[Integers, Integers]:
    """The matrices that take coefficients to those on the lower half, and on the upper."""
    columns = [(fmpz_poly([1, 2]) ** k).coeffs() + [0] * (size - 1 - k) for k in range(size)]
    upper = np.array([list(map(int, column)) for column in columns], dtype=object).T
    return upper[::-1, ::-1], upper


def _exact_half(array: Integers, axis: int, half: int) -> Integers:
    moved = np.moveaxis(array, axis, 0)
    columns = fmpz_mat(len(moved), moved[0].size, moved.ravel().tolist())
    product = np.empty(moved.size, dtype=object)
    product[:] = (fmpz_mat(_halves(len(moved))[half].tolist()) * columns).entries()
    return np.moveaxis(product.reshape(moved.shape), 0, axis)


def _signs(array: Floats | Integers) -> set[int]:
    return {sign for sign, extreme in ((1, array.min()), (-1, array.max())) if sign * extreme >= 0}


def _still_open(clauses: Clauses, signs: dict[int, set[int]]) -> Clauses | None:
    """The clauses less what the coefficients show; None once one of them is met."""
    rest = [[(index, sign) for index, sign in clause if sign not in signs[index]] for clause in clauses]
    if not all(rest):
        return None
    return [clause for clause in rest if not any(-sign in signs[index] for index, sign in clause)]


def settles(arrays: Sequence[Integers], clauses: Clauses, cuts: Cuts) -> bool:
    """Whether the cuts leave only boxes on which the coefficients meet a clause."""
    pending = iter(cuts)

    def settled(box: dict[int, Integers], clauses: Clauses) -> bool:
        axis, rest = next(pending, None), _still_open(clauses, {i: _signs(a) for i, a in box.items()})
        if axis is None or rest is None:
            return axis is None and rest is None
        used = {index for clause in rest for index, _ in clause}
        return all(settled({i: _exact_half(box[i], axis, half) for i in used}, rest) for half in (0, 1))

    return settled(dict(enumerate(arrays)), clauses)


class _Box(NamedTuple):
    arrays: dict[int, Floats]
    clauses: Clauses | None
    corner: Floats
    """The lowest one, with each variable measured as s/(1 + s)."""
    widths: Floats

    @classmethod
    def of(cls, arrays: dict[int, Floats], clauses: Clauses, corner: Floats, widths: Floats) -> _Box:
        rest = _still_open(clauses, {i: _signs(a) for i, a in arrays.items()})
        return cls({i: arrays[i] for clause in rest or () for i, _ in clause}, rest, corner, widths)

    def halves(self, axis: int) -> Iterator[_Box]:
        step = np.eye(len(self.widths))[axis] * self.widths / 2
        for half in (0, 1):
            arrays = {i: _float_half(a, axis, half) for i, a in self.arrays.items()}
            yield _Box.of(arrays, self.clauses or (), self.corner + half * step, self.widths - step)

    def axes(self) -> list[int]:
        """Those worth cutting: a lone polynomial is settled by its two ends in a variable that it is linear in."""
        sizes = np.array([array.shape for array in self.arrays.values()])
        return np.flatnonzero((sizes.max(axis=0) > 2) | ((sizes > 1).sum(axis=0) > 1)).tolist()

    def failing_corner(self) -> Floats | None:
        """A place beside a corner at which every clause is false, so that no cut can help."""
        ends = {i: a[np.ix_(*([0, -1][:size] for size in a.shape))] for i, a in self.arrays.items()}
        fails = np.ones((1,) * len(self.widths), dtype=bool)
        for clause in self.clauses or ():
            fails = fails & functools.reduce(np.logical_or, (sign * ends[i] < 0 for i, sign in clause))
        if not fails.any():
            return None
        return self.corner + self.widths * np.clip(np.argwhere(fails)[0], 2.0**-10, 1 - 2.0**-10)

    def doubt(self) -> float:
        """From 0 for a settled box to 1: the share of the coefficients against its likeliest clause."""
        if self.clauses is None:
            return 0.0
        against = (
            sum(np.count_nonzero(sign * self.arrays[i] < 0) / self.arrays[i].size for i, sign in clause)
            for clause in self.clauses
        )
        return min(against, default=1.0)


@functools.lru_cache(maxsize=256)
def _float_matrix(size: int, half: int) -> Floats:
    return _halves(size)[half].astype(float)


def _float_half(array: Floats, axis: int, half: int) -> Floats:
    size = array.shape[axis]
    if size == 1:
        return array
    grouped = array.reshape(math.prod(array.shape[:axis]), size, -1)
    result = (_float_matrix(size, half) @ grouped).reshape(array.shape)
    return np.ldexp(result, -math.frexp(abs(result).max())[1])  # by a power of two, so that exact zeros stay


def search(arrays: Sequence[Integers], clauses: Clauses, budget: Budget) -> Outcome:
    count = arrays[0].ndim
    floats = {i: (a / 2 ** int(abs(a).max()).bit_length()).astype(float) for i, a in enumerate(arrays)}
    boxes, cuts = [_Box.of(floats, clauses, np.zeros(count), np.ones(count))], list[int | None]()
    while boxes:
        box = boxes.pop()
        if box.clauses is None:
            cuts.append(None)
            continue
        corner = box.failing_corner() if box.clauses else None
        axes = box.axes() if box.clauses else []
        size = sum(a.size for a in box.arrays.values())
        cost = 2 * len(axes) * (size + CALL * (2 + len(box.arrays)))
        cost += 3 * EXACT_COEFFICIENT * size  # for repeating this cut in integers
        if corner is not None or not axes or cost > budget.left or box.widths.prod() < 2.0**-DEEPEST:
            place = box.corner + box.widths / 2 if corner is None else corner
            return Outcome(None, place / (1 - place), is_false=corner is not None)
        budget.spend(cost)
        options = {axis: list(box.halves(axis)) for axis in axes}
        axis = min(options, key=lambda axis: _cost(options[axis], axis))
        cuts.append(axis)
        boxes += reversed(options[axis])
    return Outcome(tuple(cuts))


def _cost(halves: Sequence[_Box], axis: int) -> float:
    # A variable that has been cut often must promise more, so that none is left uncut for ever.
    return sum(half.doubt() ** 0.5 for half in halves) * halves[0].widths[axis] ** -0.25
