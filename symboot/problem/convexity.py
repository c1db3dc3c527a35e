"""Checks of a user's loss: that it is convex in z, and that what it declares is true of its expression.

This is a search, not a proof. Floats look for negative curvature, and mpmath confirms what they find.
"""

import functools
import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Protocol

import mpmath
import numpy as np
import sympy as sp

from symboot.errors import InputError
from symboot.problem.labels import u, y, z
from symboot.problem.parameters import Domain
from symboot.problem.vectorised import for_floats
from symboot.support.exclusive import exclusive

Curve = Callable[[np.ndarray], np.ndarray]

_DISTANCES = np.geomspace(1e-9, 1e15, 600)  # each 10% beyond the last
OFFSETS = np.concatenate([-_DISTANCES[::-1], [0.0], _DISTANCES])
TRIAL_LABELS = (1.0, 0.5, 2.0, -1.0)  # a loss that is convex at none of these is refused for any labels
TRIAL_PREDICTIONS = (-40.3, -2.3, -0.7, 0.3, 1.7, 40.3)  # in both tails, and off any round corner
FAR_LABELS = (-100.0, -20.0, 100.0)  # where outliers fall
FIRST_PREDICTIONS = (0.5, -0.5, 3.0, -3.0)  # of u, on both sides of the labels ±1
MOST_DIPS = 12  # that are followed on one curve; rounding makes many more in a flat tail
ZOOMS, ZOOM_POINTS = 6, 65  # each narrows a dip 32 times
CONFIRMED = 4  # suspects of each kind that mpmath looks at, for one label
DEFINED_WITHIN = 30  # farther out, 1 + tanh(z) and the like round to 0 at any precision
NEAR_A_CENTRE = (1e-9, 1e-4, 1e-2, 1.0)  # where mpmath looks instead of floats, if they overflow there
DIGITS = (60, 400)  # negative curvature must show at both, so that it is not cancellation
NOISE = 1e-30  # a curvature this small is rounding, at half the fewer of those digits
BESIDE_A_LABEL = 0.03  # a loss of y − z may be flat at z = y itself, and underflow far from it
AGREEMENT = 1e-9  # between a declaration and the expression, either of which may hold floats


class Declared(Hashable, Protocol):
    """What these checks read of a `Loss`, which runs them as it is made."""

    @property
    def name(self) -> str: ...
    @property
    def expr(self) -> sp.Expr: ...
    @property
    def derivatives(self) -> tuple[sp.Expr, ...]: ...
    @property
    def stable_derivatives(self) -> tuple[sp.Expr, ...]: ...
    @property
    def corners(self) -> tuple[tuple[sp.Expr, sp.Expr], ...]: ...
    @property
    def domains(self) -> Mapping[sp.Symbol, Domain]: ...
    @property
    def smooth(self) -> bool: ...
    @property
    def is_of_residual(self) -> bool: ...


def _curve(formula: sp.Expr, label: float, first: float, variable: sp.Symbol = z) -> Curve:
    function = for_floats((y, z, u), (formula,))

    def values(x: np.ndarray) -> np.ndarray:
        at = (np.float64(label), x) if variable == z else (x, np.float64(0))
        return np.asarray(np.real_if_close(function(*at, np.float64(first))[0]) + 0 * x, dtype=float)

    return values


def _dips(curve: Curve, grid: np.ndarray) -> np.ndarray:
    """Where the curve has its most marked local minima, found between the points of the grid."""
    values = curve(grid)
    left, middle, right = values[:-2], values[1:-1], values[2:]
    found = np.flatnonzero((middle < left) & (middle <= right))
    depth = (left + right - 2 * middle)[found] / (abs(left) + abs(right))[found]
    found = found[np.argsort(-depth)[:MOST_DIPS]]
    centres, radii = grid[found + 1], grid[found + 2] - grid[found]
    for _ in range(ZOOMS if len(found) else 0):
        points = centres[:, None] + radii[:, None] * np.linspace(-1, 1, ZOOM_POINTS)
        centres = points[np.arange(len(points)), np.argmin(curve(points), axis=1)]
        radii = radii * 2 / (ZOOM_POINTS - 1)
    return centres


def _centres(sums: Iterable[sp.Expr], label: float, first: float, variable: sp.Symbol) -> np.ndarray:
    """A formula can change within a narrow stretch only near where one of its sums is nearest to zero."""
    dips = [_dips(_curve(sp.Abs(part, evaluate=False), label, first, variable), OFFSETS) for part in sums]
    return np.unique(np.concatenate([np.zeros(1), *dips]).round(12))


def _spread(points: np.ndarray) -> np.ndarray:
    """A few of them, from the nearest to the farthest."""
    picks = np.linspace(0, len(points) - 1, min(len(points), CONFIRMED)).astype(int)
    return points[np.argsort(abs(points))[picks]]


@functools.lru_cache(maxsize=64)
def _precise(formula: sp.Expr) -> Callable[..., mpmath.mpf]:
    function: Callable[..., mpmath.mpf] = sp.lambdify((y, z, u), formula, "mpmath", dummify=True)
    return function


def _value(formula: sp.Expr, point: tuple[float, float, float], digits: int) -> mpmath.mpf:
    """At (y, z, u); nan where it is not a finite real number."""
    with mpmath.workdps(digits):
        try:
            value = _precise(formula)(*map(mpmath.mpf, point))
        except ZeroDivisionError:
            return mpmath.nan
    return mpmath.re(value) if mpmath.im(value) == 0 and mpmath.isfinite(value) else mpmath.nan


@functools.lru_cache(maxsize=1024)
@np.errstate(all="ignore")
def _is_curved(loss: Declared, label: float, first: float) -> bool:
    """Whether the curvature is positive somewhere. It raises if it is anywhere negative or undefined."""
    formula = loss.derivatives[1]
    curvature = _curve(formula, label, first)
    centres = _centres((part for part in loss.expr.atoms(sp.Add) if part.has(z)), label, first, z)
    grid = np.unique(centres[:, None] + OFFSETS)
    grid = np.append(grid, _dips(curvature, grid))
    # At a centre itself a harmless formula may read 0/0.
    grid = grid[~np.isin(grid, centres) | np.isfinite(curvature(grid))]
    exponents = [_curve(call.args[0], label, first) for call in formula.atoms(sp.exp, sp.cosh, sp.sinh)]
    values = curvature(grid)
    order = np.argsort(np.nan_to_num(values, nan=0, posinf=0, neginf=0))
    lowest, overflows = order[:CONFIRMED], ~np.isfinite(values)
    suspects = [
        grid[lowest[values[lowest] < 0]],
        _spread(grid[values < 0]),
        _spread(grid[overflows]),
        _spread(grid[overflows & (abs(grid) < DEFINED_WITHIN)]),
        np.add.outer(centres[~np.isfinite(curvature(centres))], NEAR_A_CENTRE).ravel(),
    ]
    for prediction in np.concatenate(suspects):
        if any(np.isinf(exponent(prediction)) for exponent in exponents):  # mpmath would never finish
            continue
        rough, fine = (functools.partial(_value, formula, (label, prediction, first), n) for n in DIGITS)
        if not rough() >= -NOISE:
            is_undefined = mpmath.isnan(fine()) and abs(prediction) < DEFINED_WITHIN
            if is_undefined or abs(rough() - fine()) < -fine():
                fault = "defined" if is_undefined else "convex"
                raise InputError(
                    f"the loss {loss.name} is not {fault} at y = {label:g}, z = {prediction:.6g}"
                )
    return any(
        _value(formula, (label, x, first), DIGITS[0]) > NOISE
        for x in (grid[order[-1]], label + BESIDE_A_LABEL)
    )


def _firsts(loss: Declared) -> tuple[float, ...]:
    return FIRST_PREDICTIONS if loss.expr.has(u) else FIRST_PREDICTIONS[:1]


@functools.lru_cache(maxsize=64)
@exclusive
def require_convex(loss: Declared, labels: tuple[float, ...], continuous: bool = False) -> None:
    if continuous and loss.is_of_residual:
        labels = TRIAL_LABELS[:1]  # any other only shifts it
    elif continuous:
        of_labels = (part for part in loss.expr.atoms(sp.Add) if part.free_symbols == {y})
        with np.errstate(all="ignore"):
            labels = (*labels, *FAR_LABELS, *_centres(of_labels, 0.0, 0.0, y).tolist())
    curved = [_is_curved(loss, label, first) for label in labels for first in _firsts(loss)]
    if not any(curved):
        raise InputError(f"the loss {loss.name} is linear in z, so it is not strictly convex anywhere")


def require_sound(loss: Declared) -> None:
    """What can be asked of a loss before its labels are known."""
    _require_true_declarations(loss)
    if not loss.smooth or loss.domains:  # a ramp is convex; parameters are checked once they are set
        return
    faults = []
    for label in TRIAL_LABELS:
        try:
            require_convex(loss, (label,))
        except InputError as fault:
            faults.append(fault)
        else:
            return
    raise faults[0]


def _require_true_declarations(loss: Declared) -> None:
    """The engines use the declared corners or derivatives in place of the expression."""
    has_corners = len(loss.corners) == 2 or (loss.smooth and not loss.corners)
    if not has_corners or len(loss.stable_derivatives) not in (0, 3):
        raise InputError(
            f"the loss {loss.name} may have three `stable_derivatives`, and two `corners`, which strip=0 needs"
        )
    typical = {symbol: sum(domain.typical) / 2 for symbol, domain in loss.domains.items()}
    for label, prediction in itertools.product((1, -1), TRIAL_PREDICTIONS):
        at = typical | {y: label, z: prediction, u: FIRST_PREDICTIONS[0]}
        declared = loss.stable_derivatives if loss.smooth else (_ramp(loss, at),)
        for order, formula in enumerate(declared, start=1):
            said, true = (e.evalf(DIGITS[0], subs=at) for e in (formula, loss.expr.diff(z, order)))
            if true.is_real and not (said.is_real and abs(said - true) <= AGREEMENT * (1 + abs(true))):
                part = "stable_derivatives" if loss.smooth else "corners"
                raise InputError(
                    f"the `{part}` of the loss {loss.name} disagree with it at y = {label}, z = {prediction}"
                )


def _ramp(loss: Declared, at: dict[sp.Symbol, float]) -> sp.Expr:
    """ℓ′ as the corners describe it."""
    (left, low), (right, high) = ((x.subs(at) for x in corner) for corner in loss.corners)
    if left > right or low > high:
        raise InputError(f"the loss {loss.name} is not convex: its `corners` must rise from left to right")
    return (
        low if at[z] <= left else high if at[z] >= right else low + (high - low) * (z - left) / (right - left)
    )
