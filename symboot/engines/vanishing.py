"""Where the fixed point has no solution of its own, at ρ = 0 or at λ = 0 below the threshold, a value is a limit.

It is extrapolated from ever smaller values of the parameter. A logistic fit to separable labels grows only as log(1/λ),
which is too slow for that; but its direction tends to that of the largest margin, as the hinge's does.
"""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import replace

import sympy as sp

from symboot.algebra.conditions import divisors_of
from symboot.engines.ladder import Ladder
from symboot.errors import NoAnswerError
from symboot.problem import atoms, losses
from symboot.problem.atoms import Atom, Placeholder, atoms_in
from symboot.problem.calculus import At, Derivative, Operator, with_operands
from symboot.problem.labels import y, z
from symboot.problem.parameters import Parameter, exact, lam
from symboot.problem.schemes import FULL, Fit, Source
from symboot.theory.existence import NoFitError, threshold
from symboot.theory.means.quadrature import Level
from symboot.theory.means.setting import Setting
from symboot.theory.solution import Starts

VANISHING = Parameter("vanishing value", positive=True)
DECADES = {"lam": range(3, 14, 2), "rho": range(4, 13, 2)}
TINY, NEAR = sp.Rational(1, 10**12), 0.01  # a ρ that hardly moves the threshold, and a share of that
NOISE = 1e-6  # of the last value: a floor below this cannot be told from 0
COARSE = Level(20)
STEADY, FAST = 0.05, 3  # a power keeps its ratio to this share, and that ratio is beyond this
OWN_ERROR, MIXED_ERROR = 1e-9, 5e-8  # of a fit that exists, and what that may do to a limit beside it

Solver = Callable[[Ladder, sp.Expr], float]


class _NoShortcutError(Exception):
    """Why a limit cannot be taken from simpler fits."""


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
            atom.of, tuple((x, VANISHING if (x.name, to) == (name, 0) else to) for x, to in atom.values)
        ).symbol
        for atom in atoms_in(formula)
        if isinstance(atom, At)
    }
    moving = [VANISHING.name, *[name] * (ladder.floats.get(name) == 0)]
    moved, steps = formula.xreplace(lifted), DECADES[name]
    sizes = [1, 1 / ladder.floats.get("alpha", 1), *(abs(x) for x in ladder.floats.values())]
    with ladder.moved(dict.fromkeys(moving, sp.S.Zero if name == "lam" else TINY)) as there:
        gaps = [abs(x - 1) for atom in atoms_in(moved) for x in _shares_of_threshold(there, atom)]
    if name == "lam":  # a fit near its threshold changes where λ meets the square of the distance
        sizes += [gap**2 for gap in gaps]
    elif min(gaps, default=1) < NEAR:  # there floats give out before the least ρ
        steps = range(steps.start, steps.stop)
    scale = min(size for size in sizes if size > 0)
    values: list[float] = []
    guesses: list[float] = []
    for decades in steps:
        small = exact(float(f"{scale:.1g}")) / 10**decades
        try:
            with ladder.moved(dict.fromkeys(moving, small)) as there:
                values.append(solve(there, moved))
        except NoFitError:  # the threshold moves with ρ, and only the last is that of ρ = 0
            if values or decades == steps[-1]:
                raise
            continue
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
    if len(values) < 3:
        return False
    earlier, last = (b / a if a else math.nan for a, b in itertools.pairwise(values[-3:]))
    before, floor = (abs(_extrapolated(each)) for each in (values[:-1], values))
    has_no_floor = floor < max(before / FAST, NOISE * abs(values[-1]))
    return abs(last / earlier - 1) < STEADY and last < 1 / FAST and has_no_floor


def _extrapolated(values: list[float]) -> float:
    earlier, last = [math.nan, math.nan, *(b - a for a, b in itertools.pairwise(values))][-2:]
    return (
        values[-1] + last * (last / (earlier - last))
        if FAST * abs(last) < abs(earlier) < math.inf
        else values[-1]
    )


def _placed(ladder: Ladder, atom: Atom) -> tuple[Setting, Atom]:
    """The atom inside any operators, with the values that it sees."""
    if isinstance(atom, At):
        with ladder.moved(atom.point_from(ladder.exact())) as there:
            ladder = there
    if isinstance(atom, Operator) and isinstance(atom.of, Placeholder):
        return _placed(ladder, atom.of.atom)
    return ladder.solution(COARSE).setting, atom


def _shares_of_threshold(ladder: Ladder, whole: Atom) -> list[float]:
    """For each fit that it needs, how many of the samples that this needs it has; none under a penalty."""
    setting, atom = _placed(ladder, whole)
    centre = [FULL] * (isinstance(atom, atoms.Bias2) and atom.scheme.is_estimate)
    if not (atom.fits and setting.is_unpenalised):
        return []
    share = float(setting.alpha) / threshold(setting)
    return [share * setting.weights(fit.weights, COARSE).kept for fit in (*atom.fits, *centre)]


def without_penalty(
    ladder: Ladder, formula: sp.Expr, solve: Solver, tolerance: float, cause: NoFitError
) -> float:
    """The limit λ → 0 of a formula in which some fit does not exist, as `cause` says."""
    problem, loss = ladder.problem, ladder.problem.loss
    is_cheap = not loss.smooth or loss.derivatives[2] == 0  # any other acts ever more like a kink
    interpolates = loss.is_of_residual and loss.is_even and problem.labels.additive
    # A heavy tail reaches past a kink at any λ, so that the limit is slow or infinite.
    is_slow = not is_cheap or (problem.labels.tail_index and not loss.smooth)
    is_weighted = any(_unweighted(ladder, atom) != atom for atom in atoms_in(formula))
    try:
        if loss == losses.LOGISTIC:
            return _as_with(losses.HINGE, ladder, formula, solve)
        if interpolates and is_slow:
            return _as_with(losses.SQUARE, ladder, formula, solve)
        if (interpolates or loss.is_built_in) and is_cheap and is_weighted:
            return _as_with(loss, ladder, formula, solve)
        raise _NoShortcutError("this loss comes to it too slowly")
    except _NoShortcutError as reason:
        if not is_cheap:
            raise NoFitError(f"the limit lam -> 0 is not computed, since {reason}; {cause}") from None
    return limit("lam", ladder, formula, solve, tolerance)


def _as_with(loss: losses.Loss, ladder: Ladder, formula: sp.Expr, solve: Solver) -> float:
    """The fits that do not exist have the same limits under `loss`, and with any positive weights.

    They come to them at another pace, so the formula must be continuous there.
    """
    problem, lost, kept = ladder.problem, [], []
    for atom in atoms_in(formula):
        shares = _shares_of_threshold(ladder, atom)
        if min(shares, default=math.inf) > 1:
            kept.append(atom.symbol)
        elif max(shares) >= 1:
            raise _NoShortcutError(f"{atom} has a fit that is not below its threshold")
        elif _depends_on_pace(ladder, atom):
            raise _NoShortcutError(f"{atom} depends on how the fits come to it")
        else:
            lost.append(atom)
    if not lost:
        raise _NoShortcutError("the fits themselves exist, but not one that they lead to")
    if problem.loss == losses.LOGISTIC and not _is_free_of_scale(formula, lost):
        raise _NoShortcutError("the expression depends on the fits' length, which grows as log(1/lam)")

    other = Ladder(replace(problem, loss=loss), ladder.floats, ladder.exact, Starts())
    limits = {atom.symbol: _unweighted(ladder, atom).symbol for atom in lost}
    own = {symbol: solve(ladder, symbol) for symbol in kept}
    if not formula.is_Symbol and not all(
        map(math.isfinite, [*own.values(), *(solve(other, symbol) for symbol in limits.values())])
    ):
        raise _NoShortcutError("a term of the expression is infinite")

    def value(part: sp.Expr, numbers: dict[sp.Expr, float] = own) -> float:
        return solve(other, part.xreplace(limits | {key: sp.Rational(x) for key, x in numbers.items()}))

    for part in (*divisors_of(formula), *(step.args[0] for step in formula.atoms(sp.sign))):
        with contextlib.suppress(NoAnswerError):
            if value(part):
                continue
        raise _NoShortcutError(f"{part} may tend to 0, and then its pace matters")
    whole = value(formula)
    doubts = (abs(value(formula, own | {key: x * (1 + OWN_ERROR)}) - whole) for key, x in own.items())
    if sum(doubts) > MIXED_ERROR * abs(whole):
        raise _NoShortcutError("fits above and below the threshold nearly cancel")
    return whole


def _differentiated(atom: Atom) -> set[sp.Symbol]:
    return {x for each in with_operands(atom.symbol) if isinstance(each, Derivative) for x in each.variables}


def _depends_on_pace(ladder: Ladder, whole: Atom) -> bool:
    (setting, atom), loss = _placed(ladder, whole), ladder.problem.loss
    if lam in _differentiated(whole) or any(fit.source is not Source.TEACHER for fit in atom.fits):
        return True
    dropped = atom.scheme.dropped if isinstance(atom, atoms.Bias2) else None
    if dropped is not None and setting.number(dropped) == 0:  # the jackknife sees how the loss bends at 0
        return not (
            loss.is_of_residual and loss.smooth and loss.derivatives[1].subs({y: 0, z: 0}).is_positive
        )
    # Without a variance, the few outliers that are not yet fitted let the weights have a say.
    return isinstance(atom, atoms.V) or (setting.finite_below <= 2 and _unweighted(ladder, whole) != whole)


def _unweighted(ladder: Ladder, whole: Atom) -> Atom:
    """With the full fit for any that leaves no sample out, since it is the same once all are fitted."""
    point, moving = _placed(ladder, whole)[0].exact(), _differentiated(whole)

    def plain(fit: Fit) -> Fit:
        return FULL if fit.weights.at(point).kept == 1 and not fit.weights.symbols & moving else fit

    def changed(atom: Atom) -> Atom:
        match atom:
            case Operator(Placeholder(atom=inner)):
                return replace(atom, of=changed(inner).symbol)
            case atoms.OfFit(fit):
                return replace(atom, fit=plain(fit))
            case atoms.OfPair(pair):
                return replace(atom, pair=replace(pair, first=plain(pair.first), second=plain(pair.second)))
            case atoms.OfScheme(scheme) if scheme.dropped is None:
                return replace(atom, scheme=replace(scheme, fit=plain(scheme.fit)))
        return atom

    return changed(whole)


def _degree(atom: Atom) -> int | None:
    """The power of the fits' common scale in an atom; None if that is not all that it depends on."""
    if isinstance(atom, Derivative | At):
        return _degree(atom.of.atom)
    if isinstance(atom, atoms.Bias2):  # a true bias is measured from θ*, which does not grow
        return 2 if atom.scheme.is_estimate else None
    return {"test_error": 0, "train_error": 0, "m": 1, "b": 1, "q": 2, "q12": 2, "var": 2}.get(atom.head)


def _is_free_of_scale(formula: sp.Expr, growing: list[Atom]) -> bool:
    degrees, scale = {atom.symbol: _degree(atom) for atom in growing}, sp.Dummy(positive=True)
    if None in degrees.values():
        return False
    scaled = formula.xreplace({symbol: symbol * scale**degree for symbol, degree in degrees.items()})
    return not sp.expand_log(sp.factor_terms(scaled)).has(scale)
