"""Laws of the sample weights p (Eq. 15). A new law is one subclass here.

Series need only `moment`. Numbers need `rule`, and simulation `sample`; both are called on a law whose
arguments are numbers, which `at` provides.
"""

from __future__ import annotations

import functools
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

import mpmath
import sympy as sp
from flint import arb, fmpq, fmpq_mat, fmpz

from symboot.errors import InputError, NoAnswerError, UnsupportedError
from symboot.problem.parameters import FRACTION, NONNEGATIVE, POSITIVE, Domain, Point, exact, substitute
from symboot.support.exclusive import exclusive

if TYPE_CHECKING:
    import numpy as np

Rule = tuple[tuple[mpmath.mpf, ...], tuple[mpmath.mpf, ...]]
Frozen: TypeAlias = Any
"""A scipy.stats distribution with its parameters set, for which SciPy has no public type."""
MAX_VALUES = 200
PROBABILITY = Domain(0, 1, includes_low=True, includes_high=True, typical=(0.05, 0.95))


@dataclass(frozen=True, init=False, repr=False)
class WeightLaw(ABC):
    args: tuple[sp.Expr, ...]
    name: ClassVar[str]
    digits: ClassVar[float] = math.inf
    """To how many the law is known."""

    def __init__(self, *args: Any) -> None:
        object.__setattr__(self, "args", tuple(exact(arg, f"an argument of {self.name}") for arg in args))
        for meaning, arg, domain in self.requirements():
            if arg.is_number:
                domain.check(meaning, arg)

    def requirements(self) -> list[tuple[str, sp.Expr, Domain]]:
        """What each argument means, and where it must lie."""
        return []

    @property
    def symbols(self) -> set[sp.Symbol]:
        return {symbol for arg in self.args for symbol in arg.free_symbols}

    def at(self, point: Point) -> Self:
        return type(self)(*(substitute(arg, point) for arg in self.args)) if self.symbols else self

    @abstractmethod
    def moment(self, k: int) -> sp.Expr:
        """E[pᵏ], for k ≥ 1."""

    @property
    def support(self) -> list[tuple[sp.Expr, sp.Expr]] | None:
        """Each value with its probability, if there are finitely many."""
        return None

    @property
    def kept(self) -> sp.Expr:
        """P(p > 0): the share of the samples that a fit sees."""
        return sp.Add(*(probability for value, probability in self.support or () if value != 0))

    @property
    def least(self) -> sp.Expr:
        """A number that no positive weight is below; the nearer, the tighter the bounds in proofs."""
        return sp.S.Zero

    def inverse_moment(self, k: int) -> sp.Expr:
        """E[p⁻ᵏ; p > 0], which only limits at λ = 0 need."""
        if self.support is None:
            raise NoAnswerError(f"E[1/p] is infinite or unknown for {self} weights")
        return self.mean(lambda p: sp.S.Zero if p == 0 else p**-k)

    def mean(self, f: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
        """E f(p), as a sum or an integral that SymPy can evaluate."""
        if self.support is None:
            return sp.Function("E")(f(sp.Symbol("p")))
        return sp.Add(*(probability * f(value) for value, probability in self.support))

    def rule(self, digits: int) -> Rule:
        """Values and probabilities that give E f(p) to 10^-digits, for f analytic off the negative axis."""
        return _cached_rule(self, digits)

    def _rule(self) -> Iterable[tuple[mpmath.mpf, mpmath.mpf]]:
        return [(_mpf(value), _mpf(probability)) for value, probability in self.support or ()]

    def saturation(self, v: arb) -> tuple[arb, arb] | None:
        """E[x] and E[x²] for x = pv/(1 + pv), where a special function is quicker than `rule`."""
        return None

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        """The weights of n samples, drawn as the finite procedure draws them."""
        values, probabilities = self.rule(17)
        return rng.choice([float(p) for p in values], size=n, p=[float(w) for w in probabilities])

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.args))})" if self.args else self.name


def _mpf(number: sp.Expr) -> mpmath.mpf:
    return mpmath.mpf(number.evalf(mpmath.mp.dps + 5))


def _touchard(k: int, mean: sp.Expr) -> sp.Expr:
    """The k-th moment of a Poisson law: the Bell numbers when its mean is 1."""
    return sp.Add(*(int(fmpz.stirling_s2(k, j)) * mean**j for j in range(k + 1)))


@functools.lru_cache(maxsize=256)
@exclusive
def _cached_rule(law: WeightLaw, digits: int) -> Rule:
    with mpmath.workdps(digits + 5):
        values, probabilities = zip(*law._rule(), strict=True)
    return values, probabilities


class Bernoulli(WeightLaw):
    """Keep each sample with probability r. Bernoulli(1) is the plain fit."""

    name = "bernoulli"

    def requirements(self) -> list[tuple[str, sp.Expr, Domain]]:
        return [("the subsampling rate r", self.args[0], FRACTION)]

    def moment(self, k: int) -> sp.Expr:
        return self.args[0]

    @property
    def support(self) -> list[tuple[sp.Expr, sp.Expr]]:
        (r,) = self.args
        return [(sp.S.One, r)] if r == 1 else [(sp.S.Zero, 1 - r), (sp.S.One, r)]

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return (rng.permutation(n) < round(float(self.args[0]) * n)).astype(float)


class PoissonCounts(WeightLaw):
    """p = 1 − t + t·Poisson(ratio): the counts of ratio·n draws with replacement, shrunk towards 1."""

    name = "poisson"
    RATIO = Domain(0, 100, includes_high=True, typical=(0.2, 5))

    def requirements(self) -> list[tuple[str, sp.Expr, Domain]]:
        return [("the ratio m/n", self.args[0], self.RATIO), ("the mixing weight t", self.args[1], FRACTION)]

    def moment(self, k: int) -> sp.Expr:
        ratio, t = self.args
        terms = (sp.binomial(k, j) * (1 - t) ** (k - j) * t**j * _touchard(j, ratio) for j in range(k + 1))
        return sp.Add(*terms) if t != 1 else _touchard(k, ratio)

    @property
    def kept(self) -> sp.Expr:
        ratio, t = self.args
        return 1 - sp.exp(-ratio) if t == 1 else sp.S.One

    @property
    def least(self) -> sp.Expr:
        return 1 - self.args[1] or sp.S.One

    def inverse_moment(self, k: int) -> sp.Expr:
        return self.mean(lambda p: p**-k, first=int(self.args[1] == 1))

    def mean(self, f: Callable[[sp.Expr], sp.Expr], first: int = 0) -> sp.Expr:
        (ratio, t), k = self.args, sp.Symbol("k", integer=True, nonnegative=True)
        return sp.exp(-ratio) * sp.Sum(f(1 - t + t * k) * ratio**k / sp.factorial(k), (k, first, sp.oo))

    def _rule(self) -> Iterable[tuple[mpmath.mpf, mpmath.mpf]]:
        ratio, t = map(_mpf, self.args)
        count, probability = 0, mpmath.exp(-ratio)
        negligible = min(ratio, 1) * mpmath.mpf(10) ** (5 - mpmath.mp.dps)
        while count <= ratio + 1 or probability * count**2 > negligible:
            yield 1 - t + t * count, probability
            count += 1
            probability *= ratio / count

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        ratio, t = map(float, self.args)
        return 1 - t + t * rng.multinomial(round(ratio * n), [1 / n] * n)

    def __repr__(self) -> str:
        ratio, t = self.args
        return f"poisson_mix({t})" if t != 1 else "pb" if ratio == 1 else f"m_of_n({ratio})"


class Exponential(WeightLaw):
    """Exponential(1): the limit of n·Dirichlet(1, …, 1), the weights of the Bayesian bootstrap."""

    name = "bayesian"

    def moment(self, k: int) -> sp.Expr:
        return sp.factorial(k)

    @property
    def kept(self) -> sp.Expr:
        return sp.S.One

    def mean(self, f: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
        p = sp.Symbol("p", positive=True)
        return sp.Integral(f(p) * sp.exp(-p), (p, 0, sp.oo))

    def _rule(self) -> Iterable[tuple[mpmath.mpf, mpmath.mpf]]:
        # Trapezoids in log p, whose error does not depend on the scale at which f varies.
        depth = (mpmath.mp.dps - 5) * mpmath.log(10)
        step = 8 / (depth + 8)
        for k in range(-int(depth / step), int(mpmath.log(depth + 15) / step) + 2):
            p = mpmath.exp(k * step)
            yield p, step * p * mpmath.exp(-p)

    def saturation(self, v: arb) -> tuple[arb, arb]:
        mean_inverse = (1 / v).hypgeom_u(1, 1) / v  # E[1/(1 + pv)]
        return 1 - mean_inverse, 1 - 2 * mean_inverse + (1 - mean_inverse) / v

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        weights = rng.exponential(size=n)
        return weights / weights.mean()


class Discrete(WeightLaw):
    """Finitely many values; the arguments are value, probability, value, probability, …"""

    name = "weights"

    def __init__(self, *args: Any) -> None:
        if not args or len(args) % 2 or len(args) > 2 * MAX_VALUES:
            raise InputError(f"a weight law needs 1 to {MAX_VALUES} values, each with its probability")
        super().__init__(*args)
        total = sp.cancel(sp.Add(*self.args[1::2]))
        if total != 1:
            raise InputError(f"the probabilities must sum to 1, but they sum to {total}")
        if self.moment(1) == 0:
            raise InputError("a weight law needs a positive value with a positive probability")

    def requirements(self) -> list[tuple[str, sp.Expr, Domain]]:
        values = [("a weight", value, NONNEGATIVE) for value in self.args[::2]]
        return values + [("a probability", share, PROBABILITY) for share in self.args[1::2]]

    def moment(self, k: int) -> sp.Expr:
        return sp.Add(*(probability * value**k for value, probability in self.support))

    @property
    def support(self) -> list[tuple[sp.Expr, sp.Expr]]:
        return [pair for pair in zip(self.args[::2], self.args[1::2], strict=True) if pair[1] != 0]

    def __repr__(self) -> str:
        pairs = zip(self.args[::2], self.args[1::2], strict=True)
        return f"weights({', '.join(f'{value}: {probability}' for value, probability in pairs)})"


class Moments(WeightLaw):
    """A law known only through E[p], E[p²], …, which is enough for a series of matching order."""

    name = "moments"

    def __init__(self, *args: Any) -> None:
        if not args:
            raise InputError("give at least the first moment E[p]")
        super().__init__(*args)
        # Stieltjes: the Hankel matrices of the moments, from E[p⁰] and from E[p¹], are positive semidefinite.
        known = [sp.S.One, *itertools.takewhile(lambda moment: moment.is_Rational, self.args)]
        for count in range(3, len(known) + 1):
            size, shift = (count + 1) // 2, 1 - count % 2
            entries = [known[shift + i + j] for i in range(size) for j in range(size)]
            if fmpq_mat(size, size, [fmpq(int(x.p), int(x.q)) for x in entries]).det() < 0:
                raise InputError(
                    f"no law of weights has these moments: E[p^{count - 1}] is too small for those before it"
                    " (give raw moments E[p], E[p^2], ..., not central ones)"
                )

    def requirements(self) -> list[tuple[str, sp.Expr, Domain]]:
        m = (sp.S.One, *self.args)
        positive = [(f"the moment E[p^{k}]", m[k], POSITIVE) for k in range(1, len(m))]
        return positive + [
            (f"E[p^{k - 1}]*E[p^{k + 1}] - E[p^{k}]^2", m[k - 1] * m[k + 1] - m[k] ** 2, NONNEGATIVE)
            for k in range(1, len(m) - 1)
            if not all(moment.is_Rational for moment in m[: k + 2])
        ]

    def moment(self, k: int) -> sp.Expr:
        if k > len(self.args):
            raise InputError(
                f"too few moments: this order needs E[p^{k}], and {self} stops at E[p^{len(self.args)}];"
                " give more moments or ask for a lower order"
            )
        return self.args[k - 1]

    @property
    def kept(self) -> sp.Expr:
        raise self._series_only()

    def _rule(self) -> Iterable[tuple[mpmath.mpf, mpmath.mpf]]:
        raise self._series_only()

    def _series_only(self) -> UnsupportedError:
        return UnsupportedError(
            f"{self} gives series only; for numbers or a simulation, give values with their probabilities"
        )


UNIT = Bernoulli(1)
