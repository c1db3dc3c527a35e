"""Weights from a frozen scipy.stats distribution, which is known only in floats.

It is first laid out as many weighted points. A rule then replaces each stretch of them by its own Gauss rule.
"""

import functools
import math
import zlib
from collections.abc import Iterable
from fractions import Fraction

import mpmath
import numpy as np
import sympy as sp
from scipy import stats

from symboot.algebra.gauss import gauss_rule
from symboot.errors import InputError, NoAnswerError
from symboot.problem.weights import MAX_VALUES, Discrete, Frozen, WeightLaw

LEAST, LARGEST = 1e-30, 1e100  # weights, beside a typical one, between which a density is integrated
NODES, WEIGHTS = np.polynomial.legendre.leggauss(20)
MASS_ERROR = 1e-15  # of a panel, times its relative width
MOST_PANELS, MOST_COUNTS = 20_000, 2**20
LOST_TAIL = 1e-7  # the probability beyond the last count, which one value stands for
SMALLEST_DENSITY = 1e-280  # that still has its digits
STRETCH = 4  # the ratio of a stretch's ends, at which each node of its rule gains a digit
MOST_NODES = 48  # of a stretch
SCALES = 1e12, 1e6  # how far below and above the mean a function of the weight may bend, at no loss of digits
ROUNDING, SIMPLE = 1e-13, 10_000  # a number this near a fraction with so small a denominator is that fraction
QUANTILES = np.array([0.001, 0.1, 0.3, 0.5, 0.7, 0.9, 0.999])


def _meant(number: float) -> sp.Rational:
    simple = Fraction(number).limit_denominator(SIMPLE)
    return sp.Rational(simple if abs(simple - number) <= ROUNDING * number else f"{number:.15g}")


class _RandomVariable:
    """One of SciPy's newer interface, under the names of the older."""

    name = "random variable"

    def __init__(self, variable: Frozen) -> None:
        self._variable = variable

    def __getattr__(self, name: str) -> Frozen:
        if name not in ("support", "pdf", "pmf", "cdf", "ppf"):
            raise AttributeError(name)
        return getattr(self._variable, "icdf" if name == "ppf" else name)

    def rvs(self, size: int, random_state: np.random.Generator) -> np.ndarray:
        return np.asarray(self._variable.sample(size, rng=random_state))


def _is_discrete(frozen: Frozen) -> bool:
    if isinstance(frozen, _RandomVariable):
        median = frozen.ppf(0.5)
        return bool(frozen.pdf(median) == math.inf and median % 1 == 0)
    return isinstance(getattr(frozen, "dist", frozen), stats.rv_discrete)


@np.errstate(all="ignore")
def law_from(frozen: Frozen) -> WeightLaw:
    """Few values make a `Discrete` law, with all that it can do."""
    frozen = frozen if hasattr(frozen, "rvs") else _RandomVariable(frozen)
    try:
        low, high = (float(end) for end in frozen.support())
    except (TypeError, ValueError):
        raise InputError(
            "give a distribution with one value for each of its parameters, as in stats.gamma(2)"
        ) from None
    family = getattr(frozen, "dist", frozen)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete | _RandomVariable) or math.isnan(low):
        raise InputError("give a frozen scipy.stats distribution with valid parameters, as in stats.gamma(2)")
    if low < 0:
        raise InputError(f"weights must not be negative, but this distribution reaches down to {low:g}")
    if hasattr(family, "xk"):  # from a table, whose values need not be whole
        values, masses = family.xk + (low - family.xk[0]), family.pk
    elif _is_discrete(frozen):
        count = 2 * MAX_VALUES
        while (
            count < MOST_COUNTS
            and frozen.pmf(low + count) + (frozen.cdf(low + count) < 0.9) > SMALLEST_DENSITY
        ):
            count *= 2
        values = np.arange(low, min(high, low + count) + 1)
        masses = frozen.pmf(values)
    else:
        values, masses = _laid_out(frozen, low, high)
    values, masses = values[masses > SMALLEST_DENSITY], masses[masses > SMALLEST_DENSITY]
    if not abs(masses.sum() - 1) < LOST_TAIL:
        raise InputError("this distribution is too spread out to be summed; give one with a lighter tail")
    if len(values) <= MAX_VALUES and high < math.inf and _is_discrete(frozen):
        shares = [_meant(mass) for mass in masses]
        return Discrete(
            *(x for p, share in zip(values, shares, strict=True) for x in (p, share / sum(shares)))
        )
    return Distribution(frozen, values, masses)


def _laid_out(frozen: Frozen, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Legendre panels, halved until they agree with the distribution function."""
    quantiles = frozen.ppf(QUANTILES)
    doubling = quantiles[3] * 2 ** np.arange(math.log2(LEAST), math.log2(LARGEST), 0.5)
    edges = np.unique(np.clip([low, *quantiles, *doubling], low, high))
    last = np.flatnonzero(frozen.pdf(edges) > SMALLEST_DENSITY).max(initial=0)
    edges = edges[: last + 2]
    while len(edges) < MOST_PANELS:
        halves, true = np.diff(edges) / 2, np.diff(frozen.cdf(edges))
        values = edges[:-1, None] + halves[:, None] * (1 + NODES)
        masses = halves[:, None] * WEIGHTS * np.nan_to_num(frozen.pdf(values), posinf=0)
        errors = abs(masses.sum(axis=1) - true)
        rough = (errors * halves > MASS_ERROR * edges[1:]) & (edges[:-1] > 0)
        if not rough.any():
            left = errors > 10 * MASS_ERROR  # at a jump or a pole, in panels too narrow to matter
            masses[left] += np.outer(true - masses.sum(axis=1), WEIGHTS / 2)[left]
            return values.ravel(), masses.ravel()
        edges = np.union1d(edges, (edges[:-1] + halves)[rough])
    raise InputError(
        "this distribution's pdf and cdf do not agree to a float's digits; give values with their probabilities"
    )


class Distribution(WeightLaw):
    """Two are equal if they print alike, so one that SciPy does not name is named by a checksum."""

    name = "distribution"
    digits = 12

    def __init__(self, frozen: Frozen, values: np.ndarray, masses: np.ndarray) -> None:
        super().__init__()
        family: Frozen = getattr(frozen, "dist", frozen)
        if type(family) is type(getattr(stats, family_name := str(family.name), None)):
            named = (f"{key}={x}" for key, x in sorted(getattr(frozen, "kwds", {}).items()))
            name = f"{family_name}({', '.join([*map(str, getattr(frozen, 'args', ())), *named])})"
        else:
            name = f"distribution({zlib.crc32(values.tobytes() + masses.tobytes())})"
        self._name, self._frozen, self._zero = name, frozen, float(masses[values == 0].sum())
        self._values, self._masses = values[values > 0], masses[values > 0]
        # An unbounded law's density falls as a power at most, which says where its moments end.
        self._index, self._edge, self._height = math.inf, float(values[-1]), 0.0
        if frozen.support()[1] == math.inf:
            is_discrete = _is_discrete(frozen)
            at = values[[np.searchsorted(values, values[-1] / 2), -1]]
            near, far = (frozen.pmf if is_discrete else frozen.pdf)(at)
            self._index = round(math.log(near / far) / math.log(at[1] / at[0]) - 1, 12)
            self._edge += 0.5 if is_discrete else float(masses[-1] / far * (1 + NODES[0]) / WEIGHTS[0])
            self._height = float(far * at[1] * (at[1] / self._edge) ** self._index)
        if not self._index > 1 + LOST_TAIL**0.5:
            raise InputError(f"weights need a finite mean, which {name} has not")
        # SciPy's densities share some of their rounding.
        total = self._zero + self._masses.sum() + self._beyond(0)
        self._zero, self._masses = self._zero / total, self._masses / total
        self._moments: dict[int, sp.Expr] = {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Distribution) and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)

    def __repr__(self) -> str:
        return self._name

    def _beyond(self, k: int) -> float:
        """E[pᵏ] beyond the last point."""
        return self._height and math.exp(
            math.log(self._height / (self._index - k)) + k * math.log(self._edge)
        )

    def moment(self, k: int) -> sp.Expr:
        if k not in self._moments:
            self._moments[k] = self._moment(k)
        return self._moments[k]

    def _moment(self, k: int) -> sp.Expr:
        if k > self._index - LOST_TAIL**0.5:
            raise NoAnswerError(
                f"E[p^{k}] is infinite for {self} weights, and this needs it; ask for a lower order, or evaluate"
            )
        with np.errstate(over="ignore"):
            total = float(np.exp(np.log(self._masses) + k * np.log(self._values)).sum())
        if total == math.inf:
            raise NoAnswerError(f"E[p^{k}] of {self} weights is past a float's range; ask for a lower order")
        return _meant(total + self._beyond(k))

    @functools.cached_property
    def kept(self) -> sp.Expr:
        return _meant(float(self._masses.sum()) + self._beyond(0)) if self._zero else sp.S.One

    @property
    def least(self) -> sp.Expr:
        return _meant(self._values[0] if self._zero else float(self._frozen.support()[0]))

    def _rule(self) -> Iterable[tuple[mpmath.mpf, mpmath.mpf]]:
        values, masses, mean = self._values, self._masses, float(self.moment(1))
        if self._beyond(0) > 0:
            values, masses = (
                np.append(values, self._beyond(1) / self._beyond(0)),
                np.append(masses, self._beyond(0)),
            )
        digits, size = mpmath.mp.dps - 5, values / mean
        importance = masses * np.minimum(size * SCALES[0], np.clip(size, 1, SCALES[1]) ** 2)
        # Each end, where it hardly matters, is one stretch.
        least = 10.0 ** -min(digits + 1, 20)
        matters = (np.cumsum(importance) > least) & (np.cumsum(importance[::-1])[::-1] > least)
        stretch = np.floor(
            np.log(np.clip(size, size[matters][0] / STRETCH, size[matters][-1] * STRETCH)) / math.log(STRETCH)
        )
        rules = []
        for part in np.split(np.arange(len(values)), np.flatnonzero(np.diff(stretch)) + 1):
            count = math.ceil(digits + 1 + math.log10(min(importance[part].sum(), 1) + least))
            count = min(max(count, 1), MOST_NODES) if matters[part].any() else 1
            rules.append(gauss_rule(values[part], masses[part], count))
        nodes, shares = ([mpmath.mpf(x) for x in row] for row in np.hstack(rules))
        # Ridge's formulas rely on the rule's having exactly the stated mass and mean.
        kept = mpmath.mpf(self.kept.p) / self.kept.q
        shares = [share * scale for scale in [kept / mpmath.fsum(shares)] for share in shares]
        scale = mpmath.mpf(self.moment(1).p) / self.moment(1).q / mpmath.fdot(nodes, shares)
        return [
            (mpmath.mpf(0), 1 - kept),
            *((scale * p, share) for p, share in zip(nodes, shares, strict=True)),
        ]

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return np.asarray(self._frozen.rvs(size=n, random_state=rng), dtype=float)
