"""Losses ℓ(y, z), each a SymPy expression that is convex in z. A new loss is one entry here."""

import dataclasses
import functools
import math
from dataclasses import InitVar, dataclass, field

import sympy as sp

from symboot.errors import InputError
from symboot.problem.labels import Support, u, y, z
from symboot.problem.parameters import POSITIVE, Domain, Parameter, Point, substitute

threshold = Parameter("threshold", positive=True)
KINKS = (sp.Abs, sp.Max, sp.Min, sp.Piecewise, sp.sign, sp.Heaviside, sp.floor, sp.ceiling, sp.Mod, sp.frac)
PROBE = (1.0, 0.37)  # a label that every law has, and no special prediction
PROBE_ROUNDING = 1e-9  # slopes that differ there by more are not worth comparing in symbols


@dataclass(frozen=True)
class Loss:
    """`name` and `expr` define a smooth loss; the rest are facts for the engines, most of them for speed."""

    name: str
    expr: sp.Expr
    mean: sp.Expr = z
    """The label that a prediction z stands for, when labels are not ±1."""
    strip: float = 1.5
    """How far from the real axis ℓ′ stays analytic, which sets the quadrature's first step."""
    curvature: float = 1.0
    """A typical ℓ″, for the solver's first guess."""
    corners: tuple[tuple[sp.Expr, sp.Expr], ...] = ()
    """Two points (z, ℓ′) between which ℓ′ climbs and beyond which it is flat: exact if `strip` is 0."""
    stable_derivatives: tuple[sp.Expr, ...] = ()
    """ℓ′, ℓ″ and ℓ‴ in forms that do not overflow, where SymPy's own would."""
    domains: dict[sp.Symbol, Domain] = field(default_factory=dict, compare=False)
    needs: Support | None = None
    """The only labels on which the facts above hold; None for any."""
    keeps_falling: bool = False
    """Whether ℓ may never reach its infimum in z, so that an unpenalised fit can run off to infinity."""
    typed: bool = False
    """Whether it is a user's bare expression, which gives way to a built-in loss that it equals."""
    vouched_for: InitVar[bool] = False
    """Skips the checks, for the losses below: the tests check those, so that start-up need not."""

    def __post_init__(self, vouched_for: bool) -> None:
        if vouched_for:
            return
        self._adopt_symbols()
        if not (self.strip >= 0 and self.curvature > 0):
            raise InputError(f"the loss {self.name} needs strip >= 0 and curvature > 0")
        if self.smooth and any(node.has(z) for node in self.expr.atoms(*KINKS)):
            raise InputError(
                f"the loss {self.name} is not smooth; the losses with kinks are 'absolute', 'huber' and 'hinge',"
                " and a `Loss` like them has strip=0 and its `corners`"
            )
        from symboot.problem.convexity import require_sound  # late, as it needs NumPy

        require_sound(self)

    def _adopt_symbols(self) -> None:
        """Go by name: to SymPy, a user's Symbol("z") is not the real z that the engines differentiate in."""
        known = {symbol.name: symbol for symbol in (y, z, u, *self.domains)}

        def adopted(part: object) -> object:
            if isinstance(part, tuple | list):
                return tuple(map(adopted, part))
            if not isinstance(part, sp.Expr | int | float):
                raise InputError(
                    f"the loss {self.name} needs SymPy expressions in sb.y and sb.z, not {part!r}"
                )
            expr = sp.sympify(part)
            if unknown := sorted({symbol.name for symbol in expr.free_symbols} - set(known)):
                raise InputError(f"a loss may depend on nothing but y and z; {self.name} has {unknown[0]}")
            return expr.xreplace({symbol: known[symbol.name] for symbol in expr.free_symbols})

        for name in ("expr", "mean", "corners", "stable_derivatives"):
            object.__setattr__(self, name, adopted(getattr(self, name)))
        if not self.expr.has(z):
            raise InputError(f"a loss must depend on z; {self.name} does not")

    def __hash__(self) -> int:
        return hash(self.name)

    def at(self, point: Point) -> "Loss":
        """A smooth loss with its own parameters set."""
        expr, *stable = (substitute(e, point) for e in (self.expr, *self.stable_derivatives))
        return dataclasses.replace(self, expr=expr, stable_derivatives=tuple(stable), domains={})

    @property
    def is_built_in(self) -> bool:
        return self in BUILT_IN

    @property
    def as_built_in(self) -> "Loss":
        return self.built_in_on(Support.REALS)

    def built_in_on(self, support: Support) -> "Loss":
        """The built-in loss that a typed one equals at these labels, up to a term free of z; otherwise itself."""
        smooth = (loss for loss in BUILT_IN if self.typed and loss.smooth)
        return next((loss for loss in smooth if same_slope_on(support, self.expr, loss.expr)), self)

    def accepts(self, support: Support) -> bool:
        return self.needs in (None, support)

    @property
    def smooth(self) -> bool:
        return self.strip > 0

    @property
    def is_piecewise_linear(self) -> bool:
        return not self.smooth and self.corners[0][0] == self.corners[1][0]

    @functools.cached_property
    def derivatives(self) -> tuple[sp.Expr, ...]:
        if self.stable_derivatives:
            return self.stable_derivatives
        slope = self.expr.diff(z)
        tamed = slope.replace(sp.sinh, lambda x: sp.tanh(x) * sp.cosh(x))  # sinh/cosh overflows
        if tamed != slope and not tamed.has(sp.cosh):
            return tamed, tamed.diff(z), tamed.diff(z, 2)
        return tuple(self.expr.diff(z, k) for k in (1, 2, 3))

    @functools.cached_property
    def is_even(self) -> bool:
        """Whether ℓ(−y, −z) is evidently ℓ(y, z)."""
        return bool(sp.expand(self.expr.xreplace({y: -y, z: -z, u: -u})) == sp.expand(self.expr))

    @functools.cached_property
    def is_of_residual(self) -> bool:
        """Whether ℓ evidently depends on y − z alone."""
        return not sp.expand(self.expr.xreplace({y: y + z})).has(z)


@functools.lru_cache(maxsize=256)
def same_slope(first: sp.Expr, second: sp.Expr) -> bool:
    """Whether two smooth losses evidently differ by a term free of z."""
    if first == second:
        return True
    if not math.isclose(_probed_slope(first), _probed_slope(second), rel_tol=PROBE_ROUNDING):
        return False
    gap = _slope(first) - _slope(second)
    numerator, _ = gap.rewrite(sp.erfc, sp.erf).rewrite(sp.cosh, sp.sinh, sp.tanh, sp.exp).as_numer_denom()
    return bool(sp.expand(numerator) == 0)


def same_slope_on(support: Support, first: sp.Expr, second: sp.Expr) -> bool:
    at_signs = (same_slope(first.subs(y, sign), second.subs(y, sign)) for sign in (1, -1))
    return same_slope(first, second) or (support is Support.SIGNS and all(at_signs))


@functools.lru_cache(maxsize=64)
def _slope(expr: sp.Expr) -> sp.Expr:
    return expr.diff(z)


@functools.lru_cache(maxsize=64)
def _probed_slope(expr: sp.Expr) -> float:
    """In floats, which overflow where SymPy's own numbers would never finish; nan if they give none."""
    try:
        return float(sp.lambdify((y, z), _slope(expr), "math", docstring_limit=0)(*PROBE))
    except (ArithmeticError, NameError, NotImplementedError, TypeError, ValueError):
        return math.nan


_wrong = 1 / (1 + sp.exp(y * z))  # the probability given to the other label
_spread = _wrong * (1 - _wrong)
_by_label = (-(1 + y) / 2, (1 - y) / 2)

SQUARE = Loss("square", (y - z) ** 2 / 2, strip=math.inf, vouched_for=True)
LOGISTIC = Loss(
    "logistic",
    sp.log(1 + sp.exp(-y * z)),
    strip=math.pi,
    curvature=0.2,
    corners=tuple((sp.S.Zero, slope) for slope in _by_label),
    stable_derivatives=(-y * _wrong, y**2 * _spread, y**3 * _spread * (2 * _wrong - 1)),
    needs=Support.SIGNS,
    keeps_falling=True,
    vouched_for=True,
)
POISSON = Loss(
    "poisson",
    sp.exp(z) - y * z,
    mean=sp.exp(z),
    strip=math.pi,
    curvature=1.3,
    needs=Support.COUNTS,
    keeps_falling=True,
    vouched_for=True,
)
HUBER = Loss(
    "huber",
    sp.Piecewise(
        ((y - z) ** 2 / 2, abs(y - z) <= threshold), (threshold * (abs(y - z) - threshold / 2), True)
    ),
    strip=0,
    curvature=0.7,
    corners=((y - threshold, -threshold), (y + threshold, threshold)),
    domains={threshold: POSITIVE},
    vouched_for=True,
)
HINGE = Loss(
    "hinge",
    sp.Piecewise((1 - y * z, y * z < 1), (0, True)),
    strip=0,
    corners=tuple((y, slope) for slope in _by_label),
    needs=Support.SIGNS,
    vouched_for=True,
)
ABSOLUTE = Loss("absolute", abs(y - z), strip=0, corners=((y, -sp.S.One), (y, sp.S.One)), vouched_for=True)

BUILT_IN = (SQUARE, LOGISTIC, POISSON, HUBER, HINGE, ABSOLUTE)
LOSSES = {loss.name: loss for loss in BUILT_IN}


class erfc(sp.erfc):
    """SymPy's own turns erfc(−x) into 2 − erfc(x), which cancels."""

    @classmethod
    def eval(cls, argument: sp.Expr) -> None:
        return None


@functools.lru_cache(maxsize=64)
def user_loss(expr: sp.Expr, second_stage: bool = False) -> Loss:
    """A smooth loss from an expression in symbols named y and z; in a second stage, u too."""
    known = {"y": y, "z": z} | ({"u": u} if second_stage else {})
    expr = sp.nsimplify(expr, rational=True).xreplace({s: known.get(s.name, s) for s in expr.free_symbols})
    if not expr.has(z) or expr.free_symbols - set(known.values()):
        raise InputError(f"a loss must depend on z, and on nothing but {', '.join(known)}; {expr} does not")
    if expr == ABSOLUTE.expr:
        return ABSOLUTE
    # 1 + erf(x) has no digits left in its tail, where erfc(−x) has them all.
    spellings = (lambda x: erfc(-x) - 1, lambda x: 1 - erfc(x))
    expr = min(
        [expr, *(expr.replace(sp.erf, spelling) for spelling in spellings)], key=lambda e: e.count(sp.Add)
    )
    is_quadratic = all(_slope(expr).diff(x).is_number for x in (y, z, u))
    strip = math.inf if is_quadratic and not second_stage else Loss.strip
    return Loss(str(expr), expr, mean=_best_label(expr), strip=strip, typed=True)


def _best_label(expr: sp.Expr) -> sp.Expr:
    """The y at which ℓ′ vanishes, if ℓ′ is linear in y; otherwise z itself."""
    slope = sp.expand(_slope(expr))
    rate = slope.diff(y)
    return z if rate == 0 or rate.has(y) or slope.has(u) else sp.cancel(-slope.subs(y, 0) / rate)


def with_own_link(loss: Loss) -> Loss | None:
    """A second stage's loss with the label that z stands for as its `mean`; None if that depends on u."""
    if not loss.expr.has(u):
        return loss
    mean = _best_label(loss.expr.subs(u, sp.Rational(str(PROBE[1]))))
    is_own = sp.expand(_slope(loss.expr).subs(y, mean)) == 0
    return dataclasses.replace(loss, mean=mean, vouched_for=True) if is_own else None


def check_convex(loss: Loss, labels: tuple[float, ...], continuous: bool = False) -> None:
    """Refuse a loss that is not convex at these labels or, if labels are `continuous`, at others."""
    if loss.smooth and not loss.domains and not loss.is_built_in:
        from symboot.problem.convexity import require_convex  # late, as it needs NumPy

        require_convex(loss, labels, continuous)
